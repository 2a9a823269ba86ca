// The reference functions on wide balls, such as a run of inputs. The screen's own functions need a narrow argument.
//
// A result is bounded only if the function is analytic inside the ball. src/expr/expansion.rs chooses each one's form.
#pragma once
#include "reference/screen.cuh"

namespace ranges {

// The least ball that contains the results `a` and `b` of a monotonic function, and all between them.
INLINE Ball enclose_both(Ball a, Ball b) {
    if (a.v != a.v && b.v != b.v) return a;
    if (is_overflow(a) && is_overflow(b) && a.v == b.v) return a.lo < b.lo ? a : b;
    if (!is_finite(a.v) || !is_finite(b.v)) return make_unbounded();
    if (a.v == b.v) return {a.v, 0, fmax(get_radius(a), get_radius(b)), a.side | b.side};
    double center = 0.5 * (a.v + b.v), radius = 0.5 * fabs(a.v - b.v) + fmax(get_radius(a), get_radius(b));
    return normalize_ball(center, 0, radius * MARGIN_INFLATION + fabs(center) * screen::EPSILON, UNKNOWN);
}

// FUNCTION is monotonic on its domain, which is an interval at least 1 wide. It is NaN elsewhere.
template <auto FUNCTION> OUTLINE Ball monotonic(Ball a) {
    // These are the screen's own cases: no width, an overflow or an underflow.
    if (is_exact(a) || !is_finite(a.v) || a.v == 0) return call_outlined<FUNCTION>(a);
    const double radius = get_radius(a) + fabs(a.v) * screen::EPSILON;
    if (!(radius < fmax(0.25, fabs(a.v) / 4))) return make_unbounded();
    return enclose_both(call_outlined<FUNCTION>(exact(a.v - radius)), call_outlined<FUNCTION>(exact(a.v + radius)));
}

// FUNCTION is monotonic on each side of 0, where it may have a pole, a kink or a minimum.
template <auto FUNCTION> INLINE Ball monotonic_by_sign(Ball a) {
    return is_exact(a) || get_signs(a) != UNKNOWN ? monotonic<FUNCTION>(a) : make_unbounded();
}

// FUNCTION is analytic everywhere, with a slope of at most 4.
template <auto FUNCTION> OUTLINE Ball lipschitz(Ball a) {
    if (is_exact(a) || !is_finite(a.v)) return call_outlined<FUNCTION>(a);
    const Ball center = call_outlined<FUNCTION>(exact(a.v));
    return normalize_ball(center.v, 0, get_radius(center) + 4 * get_radius(a), UNKNOWN);
}

INLINE Ball reciprocal(Ball a) { return screen::div(exact(1), a); }
OUTLINE Ball div(Ball a, Ball b) {
    if (is_exact(b) || !is_finite(b.v) || b.v == 0) return call_outlined<screen::div>(a, b);
    return call_outlined<screen::mul>(a, monotonic_by_sign<reciprocal>(b));
}

INLINE Ball abs(Ball a) { return is_exact(a) || get_signs(a) != UNKNOWN ? screen::abs(a) : make_unbounded(); }

INLINE Ball tan(Ball a) {
    // With a pole inside, the ends have opposite signs, and each is over 1 in magnitude.
    const Ball r = is_exact(a) || get_radius(a) < 0.25 ? monotonic<screen::tan>(a) : make_unbounded();
    return is_exact(a) || get_radius(r) < 1 ? r : make_unbounded();
}

OUTLINE Ball pow(Ball a, Ball b) {
    if ((is_exact(a) && is_exact(b)) || get_signs(a) != ABOVE || is_special(a) || is_special(b))
        return call_outlined<screen::pow>(a, b);
    return monotonic<screen::exp>(call_outlined<screen::mul>(b, monotonic<screen::log>(a)));
}

} // namespace ranges
