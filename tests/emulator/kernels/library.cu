// CUDA's math library, in f32, or in f64 if DOUBLE is defined.
#include "common.cuh"

#ifdef DOUBLE
typedef double Real;
#define TEST(name, ...) KERNEL_BODY(f64_##name, Real, __VA_ARGS__)
#define FUNCTION(name) name
#else
typedef float Real;
#define TEST(name, ...) KERNEL_BODY(f32_##name, Real, __VA_ARGS__)
#define FUNCTION(name) name##f
#endif
#define CALL(name, ...) TEST(name, return FUNCTION(name)(__VA_ARGS__);)
#define UNARY(name) CALL(name, x)
#define BINARY(name) CALL(name, x, y)

UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt) UNARY(ceil) UNARY(cos)
UNARY(cosh) UNARY(cospi) UNARY(cyl_bessel_i0) UNARY(cyl_bessel_i1) UNARY(erf) UNARY(erfc) UNARY(erfcinv) UNARY(erfcx)
UNARY(erfinv) UNARY(exp) UNARY(exp10) UNARY(exp2) UNARY(expm1) UNARY(fabs) UNARY(floor) UNARY(ilogb) UNARY(j0)
UNARY(j1) UNARY(lgamma) UNARY(llrint) UNARY(llround) UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(logb)
UNARY(nearbyint) UNARY(normcdf) UNARY(normcdfinv) UNARY(rcbrt) UNARY(round) UNARY(rsqrt) UNARY(sin) UNARY(sinh)
UNARY(sinpi) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(tgamma) UNARY(trunc) UNARY(y0) UNARY(y1)
BINARY(atan2) BINARY(copysign) BINARY(fdim) BINARY(fmax) BINARY(fmin) BINARY(fmod) BINARY(hypot) BINARY(nextafter)
BINARY(pow) BINARY(remainder) BINARY(rhypot)
CALL(fma, x, y, z) CALL(norm3d, x, y, z) CALL(rnorm3d, x, y, z) CALL(norm4d, x, y, z, x)
CALL(ldexp, x, int(y)) CALL(scalbn, x, i % 600 - 300) CALL(jn, i % 5, x) CALL(yn, i % 5, x)

TEST(divide, return x / y;)
TEST(divide_by_constant, return x / 3;)
TEST(reciprocal, return 1 / x;)
TEST(negate, return -x;)
TEST(integer_power, return pow(x, i % 17 - 8);)
TEST(frexp, int exponent; return cast_bits<u64>(frexp(x, &exponent)) + 977ull * exponent;)
TEST(modf, Real whole; u64 fraction = cast_bits<u64>(modf(x, &whole)); return fraction + 3 * cast_bits<u64>(whole);)
TEST(remquo, int quotient; u64 rest = cast_bits<u64>(remquo(x, y, &quotient)); return rest + 977ull * quotient;)
TEST(sincos, Real s, c; FUNCTION(sincos)(x, &s, &c); return cast_bits<u64>(s) + 3 * cast_bits<u64>(c);)
TEST(classify, return isnan(x) + 2 * isinf(x) + 4 * isfinite(x) + 8 * signbit(x);)
TEST(compare, return (x < y) + 2 * (x <= z) + 4 * (x == y) + 8 * (y != z) + 16 * !(x > z) + 32 * !(y >= z);)
TEST(select, return x > y && y > z ? x : x < 0 || z != z ? -y : fabs(z);)
TEST(gelu, return Real(0.5) * x * (1 + tanh(Real(0.7978845608) * (x + Real(0.044715) * x * x * x)));)
TEST(softplus, return x > 20 ? x : log1p(exp(x));)
