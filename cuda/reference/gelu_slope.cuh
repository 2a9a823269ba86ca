// The asymptotic forms of gelu_grad and gelu_tanh_grad. They decide 85% of the f32 values in a few instructions.
#pragma once
#include "reference/screen.cuh"

// Both functions are 1/2 + sqrt(2/pi) x + c x^3 with |c| < 1/3 near 0. From |x| = 36 on, both are within 2^-930 of
// the unit step, and outside [0, 1]. The ball is unbounded for any other x. x has at most the range of an f32.
INLINE Ball enclose_gelu_slope(double x) {
    constexpr double SQRT_8_OVER_PI = 0x1.9884533d43651p0, TAIL_MARGIN = 0x1p-890;
    if (fabs(x) < 0x1p-30) {
        const Ball doubled = screen::add_to_one(SQRT_8_OVER_PI * x);
        return {doubled.v / 2, doubled.lo / 2, doubled.m / 2, doubled.side};
    }
    if (fabs(x) < 36 || !is_finite(x)) return make_unbounded();
    return x < 0 ? make_underflow(BELOW, TAIL_MARGIN) : Ball{1, 0, TAIL_MARGIN, ABOVE};
}
