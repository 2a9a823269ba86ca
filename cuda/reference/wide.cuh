// Double-double balls with a separate exponent, so that no low word underflows.
#pragma once
#include "reference/ball.cuh"

// The real b * 2^e. The ball's v lies in [1, 2) in magnitude, unless it is zero or not finite.
struct Wide {
    Ball b;
    int e;
};

// Below every other exponent, so that a zero or a special value never sets the scale of a sum.
constexpr int NO_EXPONENT = -(1 << 26);

INLINE Ball scale_ball(Ball a, int e) {
    if (e == 0 || is_special(a) || is_unbounded(a) || (is_exact(a) && a.v == 0)) return a;
    if (is_overflow(a)) return e < -800 ? make_unbounded() : make_overflow(get_signs(a), a.lo * power_of_two(min(e, 100)));
    if (e < -800) return make_underflow(get_signs(a), max_magnitude(a) * 0x1p-800);
    if (e > 800) return min_magnitude(a) > 0.5 ? make_overflow(get_signs(a), 0x1p799) : make_unbounded();
    double factor = power_of_two(e);
    bool may_underflow = a.m > 0 || (a.lo != 0 && fabs(a.lo * factor) < UNDERFLOW_MARGIN);
    return {a.v * factor, a.lo * factor, a.m * factor + (may_underflow ? UNDERFLOW_MARGIN : 0), a.side};
}

INLINE Wide widen(Ball a, int e = 0) {
    if (is_special(a) || is_unbounded(a) || (is_exact(a) && a.v == 0)) return {a, NO_EXPONENT};
    if (is_overflow(a)) return {a, max(min(e, 1 << 20), -(1 << 20))};
    if (e > 1 << 20)
        return {min_magnitude(a) > 0x1p-800 ? make_overflow(get_signs(a), MAX_MAGNITUDE) : make_unbounded(), 1 << 20};
    if (e < -(1 << 20)) return {make_underflow(get_signs(a), 1), -(1 << 19)};
    int ball_exponent = exponent_of(a.v == 0 ? get_radius(a) : a.v);
    double factor = power_of_two(-ball_exponent);
    return {{a.v * factor, a.lo * factor, a.m * factor, a.side}, e + ball_exponent};
}

// Converts to a ball, which saturates beyond 2^±800.
INLINE Ball to_ball(Wide a) { return scale_ball(a.b, a.e); }

INLINE bool is_true(Wide condition) { return is_true(condition.b); }
// An overflow is usable only if it is beyond every double.
INLINE Ball split_scale(Wide a, int& scale) {
    scale = a.e == NO_EXPONENT ? 0 : a.e;
    return is_overflow(a.b) && exponent_of(a.b.lo) + a.e < 1030 ? make_unbounded() : a.b;
}

namespace wide {

INLINE Wide of(double v) {
    int e = exponent_of(v);
    if (e > -1023 && e < 1024) return {exact(__hiloint2double(__double2hiint(v) - e * (1 << 20), __double2loint(v))), e};
    // A product need not keep the sign of a NaN.
    return widen(exact(e == 1024 ? v : v * 0x1p100), -100);
}
INLINE Wide make_unknown() { return {make_unbounded(), NO_EXPONENT}; }
INLINE Wide scale_exponent(Wide a, int shift) { return {a.b, a.e == NO_EXPONENT ? a.e : a.e + shift}; }
// The nearest double, except that subnormals are rounded twice.
INLINE double to_double(Wide a) { return ldexp(a.b.v, max(min(a.e, 4000), -4000)); }
INLINE bool is_double(Wide a) {
    return is_exact(a.b) && (a.e == NO_EXPONENT || (a.e < 1024 && ldexp(to_double(a), -a.e) == a.b.v));
}
// Whether the magnitude is provably under 2^e.
INLINE bool is_below_power(Wide a, int e) { return max_magnitude(a.b) < 4 && a.e + 1 < e; }

INLINE Wide neg(Wide a) { return {screen::neg(a.b), a.e}; }
INLINE Wide abs(Wide a) { return {screen::abs(a.b), a.e}; }
INLINE Wide with_sign(Wide a, bool is_negated) { return is_negated ? neg(a) : a; }
OUTLINE Wide add(Wide a, Wide b) {
    int e = ::max(a.e, b.e);
    return widen(screen::add(scale_ball(a.b, a.e - e), scale_ball(b.b, b.e - e)), e);
}
INLINE Wide sub(Wide a, Wide b) { return add(a, neg(b)); }
OUTLINE Wide mul(Wide a, Wide b) { return widen(screen::mul(a.b, b.b), a.e + b.e); }
OUTLINE Wide div(Wide a, Wide b) { return widen(screen::div(a.b, b.b), a.e - b.e); }
OUTLINE Wide sqrt(Wide a) { return widen(screen::sqrt(scale_ball(a.b, a.e & 1)), a.e >> 1); }

// Two values scaled to a common exponent.
struct AlignedPair {
    Ball a, b;
};
INLINE AlignedPair align_exponents(Wide a, Wide b) {
    int e = ::max(a.e, b.e);
    return {scale_ball(a.b, a.e - e), scale_ball(b.b, b.e - e)};
}
INLINE Wide compare(Wide a, Wide b, bool if_less, bool if_equal) {
    AlignedPair pair = align_exponents(a, b);
    return widen(screen::compare(pair.a, pair.b, if_less, if_equal));
}
INLINE Wide lt(Wide a, Wide b) { return compare(a, b, true, false); }
INLINE Wide le(Wide a, Wide b) { return compare(a, b, true, true); }
INLINE Wide eq(Wide a, Wide b) { return compare(a, b, false, true); }
INLINE Wide select(Wide condition, Wide a, Wide b) {
    return is_unbounded(condition.b) ? make_unknown() : condition.b.v != 0 ? a : b;
}
INLINE Wide min(Wide a, Wide b) {
    if (a.b.v != a.b.v || b.b.v != b.b.v) return a.b.v != a.b.v ? b : a;
    if (a.e == NO_EXPONENT && b.e == NO_EXPONENT) return widen(screen::min(a.b, b.b));
    return select(lt(a, b), a, b);
}
INLINE Wide max(Wide a, Wide b) { return neg(min(neg(a), neg(b))); }

INLINE Wide within(Wide a) { return widen(screen::within(a.b), a.e); }

// A double-double with no margin, for the inner loops.
struct DoubleDouble {
    double hi, lo;
};
INLINE DoubleDouble fast_two_sum(double hi, double lo) {
    double sum = __dadd_rn(hi, lo);
    return {sum, __dadd_rn(lo, -__dadd_rn(sum, -hi))};
}
// a * b + c to about 2^-103 of the larger term.
INLINE DoubleDouble multiply_add(DoubleDouble a, DoubleDouble b, DoubleDouble c) {
    double product = __dmul_rn(a.hi, b.hi), sum = __dadd_rn(product, c.hi);
    double low = fma(a.hi, b.lo, fma(a.lo, b.hi, fma(a.hi, b.hi, -product)));
    return fast_two_sum(sum, sum_residual(product, c.hi, sum) + (low + c.lo));
}

INLINE DoubleDouble multiply(DoubleDouble a, DoubleDouble b) {
    double hi = __dmul_rn(a.hi, b.hi);
    return fast_two_sum(hi, fma(a.hi, b.lo, fma(a.lo, b.hi, fma(a.hi, b.hi, -hi))));
}
INLINE DoubleDouble divide(DoubleDouble a, DoubleDouble b) {
    double inverse = __drcp_rn(b.hi), hi = __dmul_rn(a.hi, inverse);
    return fast_two_sum(hi, (fma(-hi, b.hi, a.hi) + fma(-hi, b.lo, a.lo)) * inverse);
}

// The absolute error of `evaluate_polynomial`.
constexpr double POLYNOMIAL_MARGIN = 0x1p-97;

// The sum of z^n * table[n * STRIDE] for n below TERMS, by Horner's rule. The terms must decrease, those from
// DOUBLE_DOUBLE_TERMS on must be under 2^-47, and the omitted ones under 2^-100.
template <int STRIDE, int DOUBLE_DOUBLE_TERMS,
        int TERMS> INLINE DoubleDouble evaluate_polynomial(DoubleDouble z, const DoubleDouble* table) {
    DoubleDouble sum = {0, 0};
    UNROLL for (int n = TERMS - 1; n >= DOUBLE_DOUBLE_TERMS; n--) sum.hi = fma(sum.hi, z.hi, table[n * STRIDE].hi);
    UNROLL for (int n = DOUBLE_DOUBLE_TERMS - 1; n >= 0; n--) {
        // The new sum is within a factor of two of the coefficient, so their difference is exact.
        DoubleDouble c = table[n * STRIDE];
        double hi = fma(sum.hi, z.hi, c.hi), residual = fma(sum.hi, z.hi, __dadd_rn(c.hi, -hi));
        sum = {hi, fma(sum.hi, z.lo, fma(sum.lo, z.hi, residual + c.lo))};
    }
    return fast_two_sum(sum.hi, sum.lo);
}

// An approximation with a margin. The side is known only if the low word exceeds the margin.
INLINE Wide make_enclosure(DoubleDouble value, double margin, int e = 0) {
    return widen({value.hi, value.lo, margin, fabs(value.lo) > margin * MARGIN_INFLATION ? sign_of(value.lo) : UNKNOWN}, e);
}

// `evaluate_polynomial` of a ball. The sum and its derivative must be under 1 in magnitude.
template <int STRIDE, int DOUBLE_DOUBLE_TERMS, int TERMS> OUTLINE Wide series(Wide z, const DoubleDouble* table) {
    Ball argument = to_ball(z);
    return max_magnitude(argument) < 1 ? make_enclosure(evaluate_polynomial<STRIDE, DOUBLE_DOUBLE_TERMS,
            TERMS>({argument.v, argument.lo}, table), POLYNOMIAL_MARGIN + argument.m) : make_unknown();
}

} // namespace wide
