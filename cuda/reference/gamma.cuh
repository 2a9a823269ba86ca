// The gamma functions in double-double, and digamma and trigamma in both precisions, by Stirling's series.
//
// The recurrence shifts a small argument up, and the reflection formula negates a large negative one. The error of a
// truncated series is under its first omitted term (DLMF 5.11(ii)).
#pragma once
#include "reference/wide_screen.cuh"

// The numerators and denominators of the Bernoulli numbers B_2, B_4, ..., B_32.
constexpr int BERNOULLI_COUNT = 16;
__device__ constexpr double BERNOULLI_NUMBERS[BERNOULLI_COUNT][2] = {
    {1, 6}, {-1, 30}, {1, 42}, {-1, 30}, {5, 66}, {-691, 2730}, {7, 6}, {-3617, 510}, {43867, 798}, {-174611, 330},
    {854513, 138}, {-236364091, 2730}, {8553103, 6}, {-23749461029, 870}, {8615841276005, 14322}, {-7709321041217, 510}};

// The divisor of B_2k in Stirling's series for the derivative of log gamma of `order` 0, 1 or 2.
INLINE int get_stirling_divisor(int k, int order) { return (order < 2 ? 2 * k : 1) * (order < 1 ? 2 * k - 1 : 1); }

namespace wide {

// The least argument of Stirling's series, and from there up a bound on B_34 / s^32, for the first omitted term.
constexpr double STIRLING_MIN = 16, STIRLING_MARGIN = 0x1p-89;

// The sum of B_2k / `get_stirling_divisor(k, order)` / s^(2k - 2) over k >= 1.
OUTLINE Wide sum_stirling_series(Wide inverse_square, int order) {
    const Ball w = to_ball(inverse_square);
    if (!(max_magnitude(w) < 1.01 / (STIRLING_MIN * STIRLING_MIN))) return make_unknown();
    DoubleDouble sum = {0, 0};
    ROLLED for (int k = BERNOULLI_COUNT; k > 0; k--) {
        const double denominator = BERNOULLI_NUMBERS[k - 1][1] * get_stirling_divisor(k, order);
        sum = multiply_add(sum, {w.v, w.lo}, divide({BERNOULLI_NUMBERS[k - 1][0], 0}, {denominator, 0}));
    }
    return make_enclosure(sum, STIRLING_MARGIN / get_stirling_divisor(BERNOULLI_COUNT + 1, order) + POLYNOMIAL_MARGIN + w.m);
}

// The argument s of Stirling's series for the argument x: -x if `is_reflected`, and else x + `shift`.
struct StirlingArgument {
    Wide s;
    int shift;
    bool is_reflected;
};
INLINE StirlingArgument reduce_gamma_argument(Wide a) {
    const double x = to_double(a);
    if (fabs(x) >= STIRLING_MIN) return {abs(a), 0, x < 0};
    const int shift = int(::ceil(STIRLING_MIN - x));
    return {add(a, of(shift)), shift, false};
}
INLINE bool is_negative_integer(Wide a) { return a.b.v < 0 && is_integer(a); }

// gamma(x) = exp(exponent) / divisor.
struct GammaQuotient {
    Wide exponent, divisor;
};
// `a` is finite and not a pole.
OUTLINE GammaQuotient split_gamma(Wide a) {
    const auto [s, shift, is_reflected] = reduce_gamma_argument(a);
    const Wide inverse = div(ONE, s), correction = mul(inverse, sum_stirling_series(square(inverse), 0));
    const Wide exponent = add(sub(mul(sub(s, of(0.5)), log(s)), s), correction);
    const Wide root_two_pi = sqrt(scale_exponent(widen(PI), 1));
    // gamma(x) gamma(-x) = -pi / (x sin(pi x)).
    if (is_reflected) return {neg(exponent), div(mul(mul(s, sinpi(a)), root_two_pi), widen(PI))};
    const Ball x = to_ball(a);
    Ball product = exact(1);
    ROLLED for (int k = 1; k < shift; k++) product = screen::mul(product, screen::add(x, exact(k)));
    return {exponent, div(shift == 0 ? ONE : mul(a, widen(product)), root_two_pi)};
}
INLINE Wide tgamma(Wide a) {
    if (is_zero_or_special(a)) return widen(screen::tgamma(a.b));
    if (is_negative_integer(a)) return of(QUIET_NAN);
    const GammaQuotient quotient = split_gamma(a);
    return div(exp(quotient.exponent), quotient.divisor);
}
// Its margin is absolute, about 2^-89, so MPFR takes the inputs nearest to its zeros.
INLINE Wide lgamma(Wide a) {
    if (is_zero_or_special(a)) return widen(screen::lgamma(a.b));
    if (is_negative_integer(a)) return of(INF);
    const GammaQuotient quotient = split_gamma(a);
    return sub(quotient.exponent, log(abs(quotient.divisor)));
}

// digamma at a zero, an infinity, a NaN or a negative integer.
INLINE double get_special_digamma(double x) { return x == 0 ? -1 / x : x > 0 ? x : QUIET_NAN; }

OUTLINE Wide digamma(Wide a) {
    if (is_unbounded(a.b)) return a;
    if (is_zero_or_special(a) || is_negative_integer(a)) return of(get_special_digamma(a.b.v));
    const auto [s, shift, is_reflected] = reduce_gamma_argument(a);
    const Wide inverse = div(ONE, s), w = square(inverse);
    const Wide value = sub(log(s), add(scale_exponent(inverse, -1), mul(w, sum_stirling_series(w, 1))));
    if (is_reflected) return sub(add(value, inverse), mul(widen(PI), div(cospi(a), sinpi(a))));
    const Ball x = to_ball(a);
    Ball sum = exact(0);
    ROLLED for (int k = 1; k < shift; k++) sum = screen::add(sum, screen::div(exact(1), screen::add(x, exact(k))));
    return shift == 0 ? value : sub(sub(value, widen(sum)), div(ONE, a));
}

// trigamma at a zero, an infinity, a NaN or a negative integer.
INLINE double get_special_trigamma(double x) { return is_finite(x) ? INF : x > 0 ? 0 : QUIET_NAN; }

OUTLINE Wide trigamma(Wide a) {
    if (is_unbounded(a.b)) return a;
    if (is_zero_or_special(a) || is_negative_integer(a)) return of(get_special_trigamma(a.b.v));
    const auto [s, shift, is_reflected] = reduce_gamma_argument(a);
    const Wide inverse = div(ONE, s), w = square(inverse);
    const Wide value = add(inverse, mul(w, add(of(0.5), mul(inverse, sum_stirling_series(w, 2)))));
    if (is_reflected) return sub(square(div(widen(PI), sinpi(a))), sub(value, w));
    const Ball x = to_ball(a);
    Ball sum = exact(0);
    ROLLED for (int k = 1; k < shift; k++) {
        const Ball reciprocal = screen::div(exact(1), screen::add(x, exact(k)));
        sum = screen::add(sum, screen::mul(reciprocal, reciprocal));
    }
    return shift == 0 ? value : add(add(value, widen(sum)), div(ONE, square(a)));
}

} // namespace wide

namespace screen {

// The errors in f64, relative to the sum of the terms' magnitudes. For digamma, ten reciprocals add up to 6 ULP, the
// cotangent 6.5, and the final sums 1.5. For trigamma, their squares add 7.5 and 8.
constexpr double DIGAMMA_ULPS = 8, TRIGAMMA_ULPS = 10;
// Where the terms cancel and the relative margin exceeds this, digamma is computed again in double-double.
constexpr double MAX_DIGAMMA_MARGIN = 0x1p-46;

// For t > 0: the first s = t + n that is at least 10, and the sum of (t + k)^-ORDER for k from 1 to n.
template <int ORDER> INLINE double shift_gamma_argument(double t, double& sum) {
    double s = t;
    ROLLED for (int k = 1; s < 10; k++) s = t + k, sum += __drcp_rn(ORDER == 1 ? s : s * s);
    return s;
}
// `wide::sum_stirling_series` for w = 1 / s^2 and s >= 10. The omitted terms are under 2^-53 of the function.
template <int ORDER> INLINE double sum_stirling_series(double w) {
    double sum = 0;
    UNROLL for (int k = 8; k > 0; k--)
        sum = fma(sum, w, BERNOULLI_NUMBERS[k - 1][0] / (BERNOULLI_NUMBERS[k - 1][1] * get_stirling_divisor(k, ORDER)));
    return sum;
}
INLINE bool is_gamma_pole_or_special(Ball a) { return is_special(a) || (a.v <= 0 && is_integer(a)); }

// digamma(x) = digamma(|x| + 1) - 1/x for x > 0, and digamma(|x| + 1) - pi cot(pi x) for x < 0.
INLINE Ball digamma(Ball a) {
    if (is_gamma_pole_or_special(a)) return exact(wide::get_special_digamma(a.v));
    if (is_exact(a)) {
        double value = -EULER_GAMMA.v, magnitude = 0;
        const bool is_tiny = is_quadratic(a);
        if (!is_tiny) {
            const double s = shift_gamma_argument<1>(fabs(a.v), magnitude);
            const double inverse = __drcp_rn(s), w = inverse * inverse, logarithm = ::log(s);
            value = logarithm + fma(-w, sum_stirling_series<1>(w), 0.5 * inverse) - magnitude;
            magnitude += logarithm;
        }
        const double pole = a.v > 0 || is_tiny ? __drcp_rn(a.v) : PI.v * ::cospi(a.v) / ::sinpi(a.v);
        const double margin = (magnitude + fabs(pole)) * (DIGAMMA_ULPS * EPSILON);
        if (margin < fabs(value - pole) * MAX_DIGAMMA_MARGIN) return normalize_ball(value - pole, 0, margin, UNKNOWN);
    }
    return to_ball(wide::digamma(widen(a)));
}

// trigamma(x) = 1/x^2 + trigamma(|x| + 1) for x > 0, and (pi / sin(pi x))^2 - trigamma(|x| + 1) for x < 0.
INLINE Ball trigamma(Ball a) {
    if (is_gamma_pole_or_special(a)) return exact(wide::get_special_trigamma(a.v));
    if (!is_exact(a) || fabs(a.v) < 0x1p-400) return to_ball(wide::trigamma(widen(a)));
    double value = 0;
    const bool is_tiny = is_quadratic(a);
    if (!is_tiny) {
        const double inverse = __drcp_rn(shift_gamma_argument<2>(fabs(a.v), value)), w = inverse * inverse;
        value += fma(w, fma(inverse, sum_stirling_series<2>(w), -0.5), inverse);
    }
    const double root = a.v > 0 || is_tiny ? __drcp_rn(a.v) : PI.v / ::sinpi(a.v);
    return normalize_ball(fma(root, root, a.v > 0 ? value : -value), 0, fma(root, root, value) * (TRIGAMMA_ULPS * EPSILON),
            UNKNOWN);
}

} // namespace screen
