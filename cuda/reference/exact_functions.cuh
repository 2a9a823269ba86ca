// copysign, remainder and next_up, whose results are exact for exact arguments.
#pragma once
#include "reference/screen.cuh"

// The least value above x in the IEEE 754 format with the given field widths.
INLINE double find_next_up(double x, int mantissa_bits, int exponent_bits) {
    const int max_exponent = (1 << (exponent_bits - 1)) - 1;
    const double max_finite = (2 - power_of_two(-mantissa_bits)) * power_of_two(max_exponent);
    if (!(x >= -max_finite && x < max_finite)) return x < 0 ? -max_finite : x * INF;
    // The spacing above a negative power of two is that of the lower binade.
    const int ulp_exponent = max(exponent_of(double_of(bits_of(x) - (x < 0))), 1 - max_exponent) - mantissa_bits;
    const double result = ldexp(floor(ldexp(x, -ulp_exponent)) + 1, ulp_exponent);
    return result == 0 ? -0.0 : result;
}

namespace screen {

INLINE Ball copysign(Ball a, Ball b) {
    const u32 sign = is_exact(b) ? sign_bit_of(b.v) : get_signs(b);
    return sign == UNKNOWN || get_signs(a) == UNKNOWN ? make_unbounded() : with_sign(abs(a), sign == BELOW);
}

INLINE Ball remainder(Ball a, Ball b) {
    if (is_exact(a) && is_exact(b)) return exact(::remainder(a.v, b.v));
    const Ball quotient = rint(div(a, b));
    if (!is_exact(quotient)) return make_unbounded();
    if (!is_finite(quotient.v)) return exact(QUIET_NAN);
    const Ball result = quotient.v == 0 ? a : sub(a, mul(quotient, b));
    return is_exact(result) && result.v == 0 ? exact(::copysign(0.0, a.v)) : result;
}

INLINE Ball next_up(Ball a, Ball mantissa_bits, Ball exponent_bits) {
    const auto find_next = [&](double x) { return find_next_up(x, int(mantissa_bits.v), int(exponent_bits.v)); };
    if (is_exact(a)) return exact(find_next(a.v));
    // The function is constant from each f64 up to the next.
    const bool is_adjacent = get_radius(a) < fabs(a.v) * (EPSILON / 2);
    const double radius = get_radius(a) + fabs(a.v) * EPSILON, previous = nextafter(a.v, -INF);
    const double lowest = find_next(a.side == ABOVE ? a.v : is_adjacent ? previous : a.v - radius);
    const double highest = find_next(a.side == BELOW ? previous : is_adjacent ? a.v : a.v + radius);
    return lowest == highest && is_finite(a.v) && !is_unbounded(a) ? exact(lowest) : make_unbounded();
}

} // namespace screen

#ifdef HAS_WIDE_SCREEN
namespace wide {

INLINE Wide copysign(Wide a, Wide b) { return widen(screen::copysign(a.b, b.b), a.e); }

INLINE Wide remainder(Wide a, Wide b) {
    if (is_double(a) && is_double(b)) return of(::remainder(to_double(a), to_double(b)));
    const int exponent = ::max(a.e, b.e);
    return widen(screen::remainder(scale_ball(a.b, a.e - exponent), scale_ball(b.b, b.e - exponent)), exponent);
}

INLINE Wide next_up(Wide a, Wide mantissa_bits, Wide exponent_bits) {
    const Ball value = is_double(a) ? exact(to_double(a)) : to_ball(a);
    const Ball result = screen::next_up(value, to_ball(mantissa_bits), to_ball(exponent_bits));
    return is_exact(result) ? of(result.v) : make_unknown();
}

} // namespace wide
#endif
