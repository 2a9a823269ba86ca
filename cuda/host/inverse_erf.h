// CUDA's erfinv and erfcinv for a CPU, within 2 ULP, by Newton's method on libm's erf and erfc.
#pragma once
#include <math.h>

// After a step under this fraction of the value, the error is about the square of that fraction.
constexpr double HOST_NEWTON_TOLERANCE = 0x1p-30;

// For 0 < x <= 1/2. The iteration is on log(erfc), which is concave, and starts from Winitzki's approximation.
template <class Real> static inline double host_solve_erfc(double x) {
    const double logarithm = log(x * (2 - x)), offset = 2 / (M_PI * 0.147) + logarithm / 2;
    for (Real y = sqrt(sqrt(offset * offset - logarithm / 0.147) - offset);;) {
        const Real value = erfc(y), step = log(value / x) * (value * exp(y * y)) / M_2_SQRTPI;
        y += step;
        if (!(fabs(step) > y * HOST_NEWTON_TOLERANCE)) return y;
    }
}

// For x <= 1/2. Between the limits, the inverse divides erfc's relative error by at least 9, so double is enough.
static inline double host_invert_erfc_tail(double x) {
    if (!(x > 0)) return x == 0 ? INFINITY : NAN;
    return x > 1e-300 && x < 0x1p-8 ? host_solve_erfc<double>(x) : host_solve_erfc<long double>(x);
}

static inline double erfinv(double x) {
    if (!(fabs(x) <= 0.5)) return copysign(host_invert_erfc_tail(1 - fabs(x)), x);
    long double y = x * (1 + M_PIl / 12 * x * x) / M_2_SQRTPIl;
    if (fabs(x) < 0x1p-15) return y;
    for (;;) {
        const long double step = (x - erfl(y)) * expl(y * y) / M_2_SQRTPIl;
        y += step;
        if (fabsl(step) < fabsl(y) * HOST_NEWTON_TOLERANCE) return y;
    }
}

static inline double erfcinv(double x) { return x < 0.5 ? host_invert_erfc_tail(x) : erfinv(1 - x); }
