// Ball arithmetic: a real is enclosed by a double-double midpoint and a margin, with the sign of its offset from the
// leading double where that is known.
#pragma once
#include "abi/reference.h"
#include "common/formats.cuh"

// Products and quotients inside this range have exact residuals.
constexpr double MIN_MAGNITUDE = 0x1p-900, MAX_MAGNITUDE = 0x1p900;
// Covers the underflow of a low word or a margin.
constexpr double UNDERFLOW_MARGIN = 0x1p-1000;
// Covers the rounding of the margins themselves.
constexpr double MARGIN_INFLATION = 1 + 0x1p-16;
// The largest relative radius of an argument for which first-order error bounds are used.
constexpr double MAX_RELATIVE_RADIUS = 0x1p-20;
// The lower bound that an overflow needs. It is far above the largest f32, so no later step needs the value's digits.
constexpr double MIN_OVERFLOW = 0x1p200;
// The rounding errors of the low word of a product, and of a quotient or root, relative to its terms.
constexpr double PRODUCT_MARGIN = 0x1p-51, QUOTIENT_MARGIN = 0x1p-50;

INLINE bool is_in_range(double v) { return u32((__double2hiint(v) & 0x7fffffff) - (123 << 20)) < 1800u << 20; }
INLINE u32 sign_of(double v) { return v == 0 ? EXACT : v < 0 ? BELOW : ABOVE; }
INLINE u32 sign_bit_of(double v) { return is_negative(v) ? BELOW : ABOVE; }
INLINE u32 negate_signs(u32 s) { return (s >> 1) | (s << 1 & ABOVE); }
INLINE u32 multiply_signs(u32 a, u32 b) { return ((a & ABOVE) ? b : 0) | ((a & BELOW) ? negate_signs(b) : 0); }

INLINE Ball exact(double v) { return {v, 0, 0, EXACT}; }
INLINE Ball make_unbounded() { return {0, 0, INF, UNKNOWN}; }
INLINE Ball make_underflow(u32 side, double margin) { return {side == BELOW ? -0.0 : 0.0, 0, margin, side}; }
INLINE Ball make_overflow(u32 sign, double lower_bound) {
    bool is_usable = sign != UNKNOWN && lower_bound > MIN_OVERFLOW;
    return is_usable ? Ball{sign == BELOW ? -INF : INF, fmin(lower_bound, MAX_MAGNITUDE), 0, UNKNOWN} : make_unbounded();
}

INLINE bool is_exact(Ball a) { return a.side == EXACT; }
INLINE bool is_unbounded(Ball a) { return !is_finite(a.m); }
INLINE bool is_overflow(Ball a) { return !is_finite(a.v) && !is_exact(a); }
INLINE bool is_special(Ball a) { return !is_finite(a.v) && is_exact(a); }
// A bound on |r - v|.
INLINE double get_radius(Ball a) { return is_exact(a) ? 0 : (fabs(a.lo) + a.m) * MARGIN_INFLATION; }
// Bounds on the magnitude, valid up to a rounding error.
INLINE double max_magnitude(Ball a) { return fabs(a.v) + get_radius(a); }
INLINE double min_magnitude(Ball a) { return is_overflow(a) ? a.lo : fabs(a.v) - get_radius(a); }
INLINE bool is_above(Ball a, double bound) { return a.v > 0 && min_magnitude(a) > bound; }
INLINE bool is_below(Ball a, double bound) { return a.v < 0 && min_magnitude(a) > -bound; }
// The signs that r itself may have.
INLINE u32 get_signs(Ball a) { return min_magnitude(a) > 0 ? sign_of(a.v) : sign_of(a.v) | a.side; }

INLINE double sum_residual(double a, double b, double sum) {
    double b_part = __dadd_rn(sum, -a);
    return __dadd_rn(__dadd_rn(a, -__dadd_rn(sum, -b_part)), __dadd_rn(b, -b_part));
}
// A bound on the rounding error of a + b.
INLINE double bound_sum_error(double a, double b) { return a == 0 || b == 0 ? 0 : (fabs(a) + fabs(b)) * 0x1p-53; }

// Renormalizes v + lo, derives the side from lo if possible, and turns an out-of-range v into an underflow or overflow.
INLINE Ball normalize_ball(double v, double lo, double m, u32 side) {
    if (lo != 0 && __dadd_rn(v, lo) != v) {
        double sum = __dadd_rn(v, lo);
        lo = sum_residual(v, lo, sum);
        v = sum;
        side = UNKNOWN;
    }
    if (m == 0 || fabs(lo) > m * MARGIN_INFLATION) side = sign_of(lo);
    Ball r = {v, lo, m, side};
    if (v == 0 || is_in_range(v)) return r;
    if (fabs(v) < 1) return make_underflow(get_signs(r), max_magnitude(r) + UNDERFLOW_MARGIN);
    return m < fabs(v) / 2 ? make_overflow(sign_of(v), MAX_MAGNITUDE / 2) : make_unbounded();
}

// If the other operand is an infinity, a NaN or a zero, only the sign of an inexact operand affects the result.
INLINE double get_representative(Ball a) { return is_exact(a) ? a.v : get_signs(a) == BELOW ? -1 : 1; }
INLINE Ball make_special_result(double result, Ball a, Ball b) {
    bool has_nan = a.v != a.v || b.v != b.v;
    return has_nan || (get_signs(a) != UNKNOWN && get_signs(b) != UNKNOWN) ? exact(result) : make_unbounded();
}

// Whether a comparison is known to hold.
INLINE bool is_true(Ball condition) { return condition.v != 0; }
// `a` as a ball times 2^scale.
INLINE Ball split_scale(Ball a, int& scale) { return scale = 0, a; }
template <auto FUNCTION, class... Args> OUTLINE auto call_outlined(Args... args) { return FUNCTION(args...); }

namespace screen {

// Any value within the magnitude of `a`.
INLINE Ball within(Ball a) {
    return is_finite(a.v) ? Ball{0, 0, max_magnitude(a) * MARGIN_INFLATION + UNDERFLOW_MARGIN, UNKNOWN} : make_unbounded();
}
INLINE Ball neg(Ball a) { return {-a.v, is_overflow(a) ? a.lo : -a.lo, a.m, negate_signs(a.side)}; }
INLINE Ball with_sign(Ball a, bool is_negated) { return is_negated ? neg(a) : a; }
INLINE Ball abs(Ball a) {
    if (is_exact(a)) return exact(fabs(a.v));
    if (get_signs(a) == UNKNOWN) return {0, 0, max_magnitude(a), UNKNOWN};
    return with_sign(a, get_signs(a) == BELOW);
}

INLINE Ball add(Ball a, Ball b) {
    if (!is_finite(a.v) || !is_finite(b.v)) {
        if (is_special(a) || is_special(b)) return make_special_result(get_representative(a) + get_representative(b), a, b);
        Ball overflowed = is_overflow(a) ? a : b, other = is_overflow(a) ? b : a;
        return make_overflow(get_signs(overflowed),
                overflowed.lo - (get_signs(other) == get_signs(overflowed) ? 0 : max_magnitude(other)));
    }
    double v = __dadd_rn(a.v, b.v), residual = sum_residual(a.v, b.v, v), low_sum = a.lo + b.lo;
    double m = a.m + b.m + bound_sum_error(a.lo, b.lo) + bound_sum_error(residual, low_sum);
    return normalize_ball(v, residual + low_sum, m, sign_of(residual) | a.side | b.side);
}
INLINE Ball sub(Ball a, Ball b) { return add(a, neg(b)); }

INLINE Ball mul(Ball a, Ball b) {
    double v = __dmul_rn(a.v, b.v);
    if (!is_in_range(v)) {
        bool has_zero = (is_exact(a) && a.v == 0) || (is_exact(b) && b.v == 0);
        if (is_special(a) || is_special(b) || has_zero)
            return make_special_result(get_representative(a) * get_representative(b), a, b);
        u32 sign = multiply_signs(get_signs(a), get_signs(b));
        if (fabs(v) < 1) return make_underflow(sign, max_magnitude(a) * max_magnitude(b) + UNDERFLOW_MARGIN);
        return make_overflow(sign, fmax(min_magnitude(a), 0.0) * fmax(min_magnitude(b), 0.0));
    }
    double residual = fma(a.v, b.v, -v);
    if (is_exact(a) && is_exact(b)) return {v, residual, 0, sign_of(residual)};
    double p = a.v * b.lo, q = b.v * a.lo;
    double m = fabs(a.v) * b.m + fabs(b.v) * a.m + get_radius(a) * get_radius(b);
    m += (fabs(residual) + fabs(p) + fabs(q)) * PRODUCT_MARGIN + UNDERFLOW_MARGIN;
    return normalize_ball(v, residual + p + q, m,
            sign_of(residual) | multiply_signs(get_signs(a), b.side) | multiply_signs(sign_of(b.v), a.side));
}

INLINE Ball div(Ball a, Ball b) {
    double v = a.v / b.v;
    if (!is_in_range(v)) {
        bool has_zero = (is_exact(a) && a.v == 0) || (is_exact(b) && b.v == 0);
        if (is_special(a) || is_special(b) || has_zero)
            return make_special_result(get_representative(a) / get_representative(b), a, b);
        if (get_signs(b) == UNKNOWN) return make_unbounded();
        u32 sign = multiply_signs(get_signs(a), get_signs(b));
        if (fabs(v) < 1)
            return min_magnitude(b) > 0 ? make_underflow(sign, max_magnitude(a) / min_magnitude(b) + UNDERFLOW_MARGIN)
                    : make_unbounded();
        return make_overflow(sign, min_magnitude(a) / max_magnitude(b));
    }
    double residual = fma(-v, b.v, a.v), inverse = __drcp_rn(b.v);
    if (is_exact(a) && is_exact(b)) {
        double lo = residual * inverse;
        return {v, lo, fabs(lo) * PRODUCT_MARGIN, sign_of(lo)};
    }
    double relative_radius = get_radius(b) * fabs(inverse), p = v * b.lo;
    if (!(relative_radius < MAX_RELATIVE_RADIUS)) return make_unbounded();
    double m = a.m + fabs(v) * b.m + (fabs(residual) + fabs(a.lo) + fabs(p)) * (QUOTIENT_MARGIN + 2 * relative_radius);
    u32 side = multiply_signs(sign_of(residual) | a.side | multiply_signs(sign_of(-v), b.side), sign_of(b.v));
    return normalize_ball(v, (residual + a.lo - p) * inverse, m * fabs(inverse) * MARGIN_INFLATION + UNDERFLOW_MARGIN,
            side);
}

INLINE Ball sqrt(Ball a) {
    double v = ::sqrt(a.v);
    if (!(a.v > 0 && is_finite(a.v))) {
        if (is_exact(a)) return exact(v);
        if (get_signs(a) != ABOVE) return get_signs(a) == BELOW ? exact(QUIET_NAN) : make_unbounded();
        return a.v == 0 ? make_underflow(ABOVE, ::sqrt(get_radius(a))) : make_overflow(ABOVE, ::sqrt(a.lo));
    }
    double residual = fma(-v, v, a.v), slope = 0.5 * __drcp_rn(v);
    if (is_exact(a)) return {v, residual * slope, fabs(residual * slope) * QUOTIENT_MARGIN, sign_of(residual)};
    if (!(get_radius(a) < a.v * MAX_RELATIVE_RADIUS)) return make_unbounded();
    double shift = (fabs(residual) + get_radius(a)) * slope;
    double m = a.m * slope * MARGIN_INFLATION + shift * (QUOTIENT_MARGIN + 4 * shift * slope) + UNDERFLOW_MARGIN;
    return normalize_ball(v, (residual + a.lo) * slope, m, sign_of(residual) | a.side);
}

// The sign of a - b, or UNKNOWN. Neither is NaN.
INLINE u32 get_difference_sign(Ball a, Ball b) {
    if (is_exact(a) && is_exact(b)) return a.v == b.v ? EXACT : a.v < b.v ? BELOW : ABOVE;
    return get_signs(sub(a, b));
}
INLINE Ball compare(Ball a, Ball b, bool if_less, bool if_equal) {
    if (a.v != a.v || b.v != b.v) return exact(0);
    u32 sign = get_difference_sign(a, b);
    return sign == UNKNOWN ? make_unbounded() : exact(sign == BELOW ? if_less : sign == EXACT && if_equal);
}
INLINE Ball lt(Ball a, Ball b) { return compare(a, b, true, false); }
INLINE Ball le(Ball a, Ball b) { return compare(a, b, true, true); }
INLINE Ball eq(Ball a, Ball b) { return compare(a, b, false, true); }
INLINE Ball select(Ball condition, Ball a, Ball b) {
    return is_unbounded(condition) ? make_unbounded() : condition.v != 0 ? a : b;
}
// As C's fmin: a NaN operand is ignored. -0 is below +0.
INLINE Ball min(Ball a, Ball b) {
    if (a.v != a.v || b.v != b.v) return a.v != a.v ? b : a;
    u32 sign = get_difference_sign(a, b);
    return sign == UNKNOWN ? make_unbounded() : sign == BELOW || (sign == EXACT && is_negative(a.v)) ? a : b;
}
INLINE Ball max(Ball a, Ball b) { return neg(min(neg(a), neg(b))); }

} // namespace screen
