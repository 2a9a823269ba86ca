// The nearest number of a format with no largest exponent, ties to even.
#pragma once
#include "reference/wide.cuh"

namespace screen {

// The last two operands are exact integers.
INLINE Ball round_to(Ball a, Ball mantissa_bits, Ball min_exponent) {
    if (is_special(a) || (is_exact(a) && a.v == 0)) return a;
    const int shift = int(mantissa_bits.v) - ::max(exponent_of(a.v), int(min_exponent.v));
    if (is_overflow(a) || get_signs(a) == UNKNOWN || shift > 1000) return make_unbounded();
    // The addition of the two words rounds to f64.
    if (a.m == 0 && shift + exponent_of(a.v) == 52) return exact(__dadd_rn(a.v, a.lo));

    // From here on, the unit is one ULP of the format.
    const double scaled = a.v * power_of_two(shift), radius = get_radius(a) * power_of_two(shift);
    double nearest = ::rint(scaled);
    if (fabs(scaled - nearest) == 0.5 && a.side != UNKNOWN && radius < 0.25) {
        nearest = ::rint(scaled + (is_exact(a) ? 0 : a.side == ABOVE ? 0.25 : -0.25));
    } else {
        // Below a power of two, the midpoint is only a quarter of an ULP away.
        const bool may_pass_lower_midpoint = fabs(nearest) == power_of_two(int(mantissa_bits.v)) && radius >= 0.25;
        if (may_pass_lower_midpoint || !(fabs(scaled - nearest) + radius < 0.5)) return make_unbounded();
    }
    return exact(::copysign(nearest * power_of_two(-shift), get_signs(a) == BELOW ? -1.0 : 1.0));
}

} // namespace screen

namespace wide {

INLINE Wide round_to(Wide a, Wide mantissa_bits, Wide min_exponent) {
    // The ball's magnitude is near 1, so a relative exponent beyond this has the same effect as this.
    constexpr double MAX_RELATIVE_EXPONENT = 200;
    const double relative = fmax(fmin(to_double(min_exponent) - a.e, MAX_RELATIVE_EXPONENT), -MAX_RELATIVE_EXPONENT);
    return widen(screen::round_to(a.b, exact(to_double(mantissa_bits)), exact(relative)), a.e);
}

} // namespace wide
