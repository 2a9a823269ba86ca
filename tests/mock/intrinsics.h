// The CUDA intrinsics and math functions that cuda/reference/ needs on a CPU.
#pragma once
#include <math.h>
#include <string.h>

#include "host/inverse_erf.h"

#define __device__
#define __constant__
#define __forceinline__ inline
#define __noinline__

template <class To, class From> inline To mock_cast(From from) { return __builtin_bit_cast(To, from); }
#define __double_as_longlong mock_cast<long long, double>
#define __longlong_as_double mock_cast<double, long long>
#define __uint_as_float mock_cast<float, unsigned>
#define __int_as_float mock_cast<float, int>
#define __float_as_int mock_cast<int, float>
#define __float_as_uint mock_cast<unsigned, float>
inline int __double2hiint(double v) { return __double_as_longlong(v) >> 32; }
inline int __double2loint(double v) { return __double_as_longlong(v); }
inline double __hiloint2double(int high, unsigned low) { return __longlong_as_double((unsigned long long)high << 32 | low); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __drcp_rn(double a) { return 1 / a; }
inline int __clz(unsigned v) { return v ? __builtin_clz(v) : 32; }
inline int __clzll(unsigned long long v) { return v ? __builtin_clzll(v) : 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
template <class T> inline T min(T a, T b) { return a < b ? a : b; }
template <class T> inline T max(T a, T b) { return a > b ? a : b; }

// libm's f64 functions that are less accurate than CUDA's are taken from long double.
#define VIA_LONG_DOUBLE(name) inline double mock_##name(double x) { return name##l(x); }
VIA_LONG_DOUBLE(cbrt) VIA_LONG_DOUBLE(erfc) VIA_LONG_DOUBLE(tgamma) VIA_LONG_DOUBLE(lgamma) VIA_LONG_DOUBLE(tanh) VIA_LONG_DOUBLE(cosh) VIA_LONG_DOUBLE(log10)
#define cbrt mock_cbrt
#define erfc mock_erfc
#define tgamma mock_tgamma
#define lgamma mock_lgamma
#define tanh mock_tanh
#define cosh mock_cosh
#define log10 mock_log10
inline double erfcx(double argument) {
    long double x = argument, fraction = x;
    if (x < 8) return expl(x * x) * erfcl(x);
    for (int n = 40; n > 0; n--) fraction = x + n / (2 * fraction);
    return 1 / (sqrtl(M_PIl) * fraction);
}
inline double mock_sinpi(long double x) {
    long double reduced = remainderl(x, 2);
    return sinl(M_PIl * (fabsl(reduced) > 0.5 ? copysignl(1, reduced) - reduced : reduced));
}
inline double mock_cospi(double x) { return mock_sinpi(0.5L - fabsl(remainderl(x, 2))); }
#define sinpi mock_sinpi
#define cospi mock_cospi
