// The asymptotic forms of mish. They decide 46% of the f32 values in a few instructions.
#pragma once
#include "reference/ball.cuh"

// From |x| = 640 on, mish is below max(x, 0) by under 2^-910. The ball is unbounded for any other x.
INLINE Ball enclose_mish_tails(double x) {
    constexpr double TAIL_MARGIN = 0x1p-890;
    if (fabs(x) < 640 || !is_finite(x)) return make_unbounded();
    return x < 0 ? make_underflow(BELOW, TAIL_MARGIN) : Ball{x, 0, TAIL_MARGIN, BELOW};
}
