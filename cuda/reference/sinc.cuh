// sinc(x) = sin(pi x) / (pi x), with its limits at zero and at infinity.
#pragma once
#include "reference/screen.cuh"

namespace screen {

INLINE Ball sinc(Ball a) {
    if (is_special(a)) return exact(a.v != a.v ? a.v : 0);
    if (!is_cubic(a)) return div(sinpi(a), mul(a, PI));
    // sinc(x) = 1 - x^2 (pi^2/6 - pi^4/120 x^2 + O(x^4)).
    const Ball square = mul(a, a);
    const double pi_squared = PI.v * PI.v, factor = pi_squared * fma(square.v, pi_squared / -120, 1.0 / 6);
    return sub(exact(1), mul(square, {factor, 0, 0x1p-49 + get_radius(square), UNKNOWN}));
}

} // namespace screen

#ifdef HAS_WIDE_SCREEN
namespace wide {

INLINE Wide sinc(Wide a) {
    if (is_zero_or_special(a)) return widen(screen::sinc(a.b));
    const Wide angle = mul(a, widen(PI));
    if (!is_below_power(a, -2)) return div(sinpi(a), angle);
    const Wide z = neg(square(angle));
    return add(ONE, mul(z, series<2, 7, 13>(z, INVERSE_FACTORIALS + 3)));
}

} // namespace wide
#endif
