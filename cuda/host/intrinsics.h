// The CUDA intrinsics and math functions that cuda/reference/ needs on a CPU.
#pragma once
#include <math.h>
#include <string.h>

#include "host/inverse_erf.h"

#define __device__
#define __constant__
#define __forceinline__ inline
#define __noinline__

template <class To, class From> static inline To host_bit_cast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}
#define __double_as_longlong host_bit_cast<long long, double>
#define __longlong_as_double host_bit_cast<double, long long>
#define __uint_as_float host_bit_cast<float, unsigned>
#define __int_as_float host_bit_cast<float, int>
#define __float_as_int host_bit_cast<int, float>
#define __float_as_uint host_bit_cast<unsigned, float>
static inline int __double2hiint(double v) { return __double_as_longlong(v) >> 32; }
static inline int __double2loint(double v) { return __double_as_longlong(v); }
static inline double __hiloint2double(int high, unsigned low) { return __longlong_as_double((unsigned long long)high << 32 | low); }
static inline double __dadd_rn(double a, double b) { return a + b; }
static inline double __dsub_rn(double a, double b) { return a - b; }
static inline double __dmul_rn(double a, double b) { return a * b; }
static inline double __drcp_rn(double a) { return 1 / a; }
static inline int __clz(unsigned v) { return v ? __builtin_clz(v) : 32; }
static inline int __clzll(unsigned long long v) { return v ? __builtin_clzll(v) : 64; }
static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
template <class T> static inline T min(T a, T b) { return a < b ? a : b; }
template <class T> static inline T max(T a, T b) { return a > b ? a : b; }

// The margins assume CUDA's documented errors. These functions of glibc exceed them, so they are computed in long double.
#define VIA_LONG_DOUBLE(name) static inline double host_##name(double x) { return name##l(x); }
VIA_LONG_DOUBLE(cbrt) VIA_LONG_DOUBLE(erfc) VIA_LONG_DOUBLE(tgamma) VIA_LONG_DOUBLE(tanh) VIA_LONG_DOUBLE(cosh) VIA_LONG_DOUBLE(log10)
static inline double host_lgamma(double x) {
    int sign;
    return lgammal_r(x, &sign);
}
#define cbrt host_cbrt
#define erfc host_erfc
#define tgamma host_tgamma
#define lgamma host_lgamma
#define tanh host_tanh
#define cosh host_cosh
#define log10 host_log10

// From 8 up it is Laplace's continued fraction.
static inline double erfcx(double argument) {
    long double x = argument, fraction = x;
    if (x < 8) return expl(x * x) * erfcl(x);
    for (int n = x < 1e10 ? 40 : 0; n > 0; n--) fraction = x + n / (2 * fraction);
    return 1 / (sqrtl(M_PIl) * fraction);
}
static inline double host_sinpi(long double x) {
    long double reduced = remainderl(x, 2);
    return sinl(M_PIl * (fabsl(reduced) > 0.5 ? copysignl(1, reduced) - reduced : reduced));
}
static inline double host_cospi(double x) { return host_sinpi(0.5L - fabsl(remainderl(x, 2))); }
#define sinpi host_sinpi
#define cospi host_cospi
