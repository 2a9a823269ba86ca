// The inverse error functions, and the scaled complementary error function erfcx(x) = exp(x^2) erfc(x).
#pragma once
#include "reference/screen.cuh"

namespace screen {

// Margins in f64 ULP: CUDA's documented error plus one.
constexpr double ERFINV_ULPS = 6, ERFCINV_ULPS = 7, ERFCX_ULPS = 5;
// The largest relative change of erfcx within a ball for which its margin is valid.
constexpr double MAX_ERFCX_VARIATION = 0x1p-6;

// The second derivative of both inverses is under the first, divided by the distance to the edge of the domain.
INLINE Ball enclose_erfinv(Ball a) {
    // An underflowed argument keeps its side, and the slope is under 1.
    if (a.v == 0) return a.m < 0.25 ? a : make_unbounded();
    const double value = ::erfinv(a.v);
    return ENCLOSE_SMOOTH(value, ERFINV_ULPS, distance_to_one(a), 1 / erf_derivative(value));
}
// `a` is exact or below 1.
INLINE Ball enclose_erfcinv(Ball a) {
    if (get_signs(a) == BELOW) return exact(QUIET_NAN);
    const double value = ::erfcinv(a.v);
    return ENCLOSE_SMOOTH(value, ERFCINV_ULPS, fabs(a.v), -1 / erf_derivative(value));
}
// An inexact argument near an edge of the domain is first subtracted from it, which keeps the digits of its low word.
INLINE Ball erfinv(Ball a) {
    if (is_exact(a) || !(min_magnitude(a) > 0.5)) return enclose_erfinv(a);
    return with_sign(enclose_erfcinv(sub(exact(1), abs(a))), a.v < 0);
}
INLINE Ball erfcinv(Ball a) {
    if (is_exact(a) ? a.v == 1 : fabs(a.v - 1) < 0.5) return enclose_erfinv(sub(exact(1), a));
    const bool is_reflected = !is_exact(a) && a.v > 1;
    return with_sign(enclose_erfcinv(is_reflected ? sub(exact(2), a) : a), is_reflected);
}

INLINE Ball erfcx(Ball a) {
    if (is_special(a)) return exact(a.v > 0 ? 0 : -a.v);
    if (is_below(a, -24.5)) return make_overflow(ABOVE, 0x1p860);
    if (is_overflow(a)) return make_underflow(ABOVE, 1 / a.lo);
    // erfcx(x) = 1 - x (2/sqrt(pi) - x + O(x^2)).
    if (is_quadratic(a)) return sub(exact(1), mul(a, {2 / ::sqrt(PI.v) - a.v, 0, 0x1p-50 + 2 * get_radius(a), UNKNOWN}));
    // The factor bounds the logarithmic derivative.
    const double value = ::erfcx(a.v), variation = get_radius(a) * (a.v > 0 ? 1.2 / fmax(1.0, a.v) : 1.2 - 2 * a.v);
    return variation < MAX_ERFCX_VARIATION
            ? normalize_ball(value, 0, value * (ERFCX_ULPS * EPSILON + 1.1 * variation), UNKNOWN) : make_unbounded();
}

} // namespace screen

#ifdef HAS_WIDE_SCREEN
namespace wide {

// The y with erf(y) = a, or erfc(y) = a, by a Newton step h from an f64 estimate. Its error is under (2|y| + 1) h^2.
OUTLINE Wide invert_error_function(Wide a, bool is_complement) {
    const double estimate = is_complement ? ::erfcinv(to_double(a)) : ::erfinv(to_double(a));
    if (!is_finite(estimate)) return make_unknown();
    const Wide y = of(estimate), step = div(is_complement ? sub(erfc(y), a) : sub(a, erf(y)), erf_derivative(y));
    if (!(max_magnitude(to_ball(step)) < MAX_RELATIVE_RADIUS)) return make_unknown();
    return add(y, add(step, within(mul(square(step), of(2 * fabs(estimate) + 1)))));
}
// For a <= 1/2.
INLINE Wide invert_erfc_tail(Wide a) {
    if (is_zero(a)) return of(INF);
    return get_signs(a.b) == BELOW ? of(QUIET_NAN) : invert_error_function(a, true);
}
INLINE Wide erfinv(Wide a) {
    if (is_zero(a) || a.b.v != a.b.v) return a;
    if (fabs(to_double(a)) <= 0.5) return invert_error_function(a, false);
    return with_sign(invert_erfc_tail(sub(ONE, abs(a))), a.b.v < 0);
}
INLINE Wide erfcinv(Wide a) {
    const double x = to_double(a);
    return x < 0.5 ? invert_erfc_tail(a) : x > 1.5 ? neg(invert_erfc_tail(sub(TWO, a))) : erfinv(sub(ONE, a));
}

INLINE Wide erfcx(Wide a) {
    if (is_special(a.b)) return widen(screen::erfcx(a.b));
    const Wide root_pi = sqrt(widen(PI));
    if (is_below_power(a, -100)) return sub(ONE, div(mul(a, make_enclosure({2, 0}, 0x1p-98)), root_pi));
    if (!(get_radius(a.b) < MAX_RELATIVE_RADIUS && is_finite(a.b.v))) return make_unknown();
    return to_double(a) >= 2.5 ? div(ONE, mul(root_pi, laplace_fraction(a))) : mul(exp(square(a)), erfc(a));
}

} // namespace wide
#endif
