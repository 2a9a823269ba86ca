// The reference functions in double-double, with a relative error of 2^-80 or less. Each is a short series or a
// Newton step inside ball arithmetic, which propagates the margins and the sides.
//
// The host defines, from MPFR: PI, LN2, LN10 and EULER_GAMMA; INVERSE_FACTORIALS; and INVERSE_ODDS, 1/(2n + 1).
#pragma once
#include "reference/screen.cuh"
#include "reference/turns.cuh"
#include "reference/wide.cuh"

// The optional headers beside this one define their double-double functions only after it.
#define HAS_WIDE_SCREEN

namespace wide {

// Relative margins of the double-double kernels.
constexpr double EXP_MARGIN = 0x1p-96, LOG_MARGIN = 0x1p-95, SINE_MARGIN = 0x1p-95;
constexpr double ERF_SERIES_MARGIN = 0x1p-96, ERFC_FRACTION_MARGIN = 0x1p-92;
// The error of a product with a double-double constant, per unit of the other factor.
constexpr double REDUCTION_MARGIN = 0x1p-101;
// The absolute error of the Payne-Hanek reduction, in radians.
constexpr double ANGLE_MARGIN = 0x1p-135;
// The relative error of a series' tail that is one term in f64.
constexpr double TERM_MARGIN = 0x1p-50;
// exp(±2^16) is beyond 2^±SATURATED_EXPONENT.
constexpr int SATURATED_EXPONENT = 90000;

#define ONE (Wide{{1, 0, 0, EXACT}, 0})
#define TWO (Wide{{1, 0, 0, EXACT}, 1})
INLINE Wide square(Wide a) { return mul(a, a); }
INLINE bool is_zero(Wide a) { return is_exact(a.b) && a.b.v == 0; }
// Zeros, infinities and NaN, for which the f64 functions are exact.
INLINE bool is_zero_or_special(Wide a) { return a.e == NO_EXPONENT; }
INLINE bool is_integer(Wide a) { return is_double(a) && screen::is_integer(exact(to_double(a))); }

// Below 2^-24, x + c x^3 approximates an odd function to 2^-96, and a longer formula would lose its side.
INLINE bool is_cubic(Wide a) { return is_below_power(a, -24); }
// An exact `a` plus a term, in the scale of `a`, that is within `relative_margin` or has underflowed.
INLINE Wide add_small_term(Wide a, double term, double relative_margin) {
    return {{a.b.v, term, fabs(term) * relative_margin + MIN_MAGNITUDE, sign_bit_of(term)}, a.e};
}
INLINE Wide add_cubic_term(Wide a, double thirds) {
    double x = a.b.v * power_of_two(::max(a.e, -500));
    if (is_exact(a.b) && a.e < -28) return add_small_term(a, thirds / 3 * a.b.v * x * x, TERM_MARGIN);
    Wide c = div(of(thirds), of(3));
    c.b.m += 8 * max_magnitude(to_ball(square(a))) + UNDERFLOW_MARGIN;
    c.b.side = UNKNOWN;
    return add(a, mul(mul(a, square(a)), c));
}

// |a| is at most 0.36.
INLINE Wide expm1_near_zero(Wide a) { return add(a, mul(square(a), series<1, 11, 21>(a, INVERSE_FACTORIALS + 2))); }
OUTLINE Wide exp(Wide a) {
    Ball x = to_ball(a);
    if (is_zero_or_special(a)) return widen(screen::exp(a.b));
    if (min_magnitude(x) > 0x1p16)
        return x.v > 0 ? Wide{make_overflow(ABOVE, MAX_MAGNITUDE), SATURATED_EXPONENT}
                : Wide{make_underflow(ABOVE, 1), -SATURATED_EXPONENT};
    double k = ::rint(x.v / LN2.v);
    if (!(get_radius(x) < MAX_RELATIVE_RADIUS)) return make_unknown();
    if (is_exact(a.b) && a.e < -55) return add_small_term(ONE, a.b.v * power_of_two(::max(a.e, -1000)), 0x1p-52);
    if (!is_exact(a.b) && k == 0) return add(ONE, expm1_near_zero(a));
    DoubleDouble r = multiply_add({-k, 0}, {LN2.v, LN2.lo}, {x.v, x.lo});
    return make_enclosure(evaluate_polynomial<1, 13, 23>(r, INVERSE_FACTORIALS),
            EXP_MARGIN + fabs(k) * REDUCTION_MARGIN + 2 * x.m, int(k));
}
// A zero or an underflow, which x + c x^2 leaves unchanged.
INLINE bool is_zero_or_underflow(Wide a) { return a.b.v == 0 && is_below_power(a, -60); }
OUTLINE Wide expm1(Wide a) {
    return is_zero_or_underflow(a) ? a : max_magnitude(to_ball(a)) < 0.35 ? expm1_near_zero(a) : sub(exp(a), ONE);
}
INLINE Wide exp2(Wide a) {
    return is_integer(a) && is_below_power(a, 18) ? scale_exponent(ONE, int(to_double(a))) : exp(mul(a, widen(LN2)));
}
INLINE Wide exp10(Wide a) { return exp(mul(a, widen(LN10))); }

// 1 + a lies between 0.7 and 1.42. log(1 + a) = 2 atanh(s) = a - s (a - 2 s^2 P(s^2)), with s = a / (2 + a).
OUTLINE Wide log1p_near_zero(Wide a) {
    Wide s = div(a, add(TWO, a)), z = square(s);
    return sub(a, mul(s, sub(a, scale_exponent(mul(z, series<1, 9, 20>(z, INVERSE_ODDS + 1)), 1))));
}
// log(a) = exponent * log(2) + remainder.
struct SplitLogarithm {
    Wide remainder;
    int exponent;
};
OUTLINE SplitLogarithm logarithm(Wide a) {
    if (is_zero_or_special(a)) return {widen(screen::log(a.b)), 0};
    if (get_signs(a.b) == BELOW) return {of(QUIET_NAN), 0};
    if (!(get_radius(a.b) < MAX_RELATIVE_RADIUS && a.b.v > 0 && is_finite(a.b.v))) return {make_unknown(), 0};
    int is_halved = a.b.v > 1.4142;
    Wide offset = sub({a.b, -is_halved}, ONE);
    return {is_zero(offset) ? offset : log1p_near_zero(offset), a.e + is_halved};
}
OUTLINE Wide log(Wide a) {
    int is_halved = a.b.v > 1.4142;
    double near_one = is_halved ? a.b.v / 2 : a.b.v, exponent = a.e + is_halved;
    if (is_exact(a.b) && !is_zero_or_special(a) && (exponent != 0 || fabs(near_one - 1) > 0x1p-30)) {
        if (a.b.v < 0) return of(QUIET_NAN);
        DoubleDouble s = divide({near_one - 1, 0}, fast_two_sum(2, near_one - 1));
        DoubleDouble remainder = multiply({2 * s.hi, 2 * s.lo}, evaluate_polynomial<1, 10,
                21>(multiply(s, s), INVERSE_ODDS));
        DoubleDouble sum = multiply_add({exponent, 0}, {LN2.v, LN2.lo}, remainder);
        return make_enclosure(sum, fabs(sum.hi) * LOG_MARGIN);
    }
    SplitLogarithm parts = logarithm(a);
    return add(widen(screen::mul(exact(parts.exponent), LN2)), parts.remainder);
}
INLINE Wide log2(Wide a) {
    SplitLogarithm parts = logarithm(a);
    return add(of(parts.exponent), div(parts.remainder, widen(LN2)));
}
INLINE Wide log10(Wide a) { return div(log(a), widen(LN10)); }
OUTLINE Wide log1p(Wide a) {
    return is_zero_or_underflow(a) ? a : max_magnitude(to_ball(a)) < 0.29 ? log1p_near_zero(a) : log(add(ONE, a));
}

// r + quarters * pi/2, where |r| is at most pi/4.
struct ReducedAngle {
    Wide r;
    u32 quarters;
};
OUTLINE Wide sine(ReducedAngle a) {
    bool is_cosine = a.quarters & 1;
    if (a.r.e > -20 && a.r.b.m < MAX_RELATIVE_RADIUS) {
        double scale = power_of_two(a.r.e);
        DoubleDouble r = {a.r.b.v * scale, a.r.b.lo * scale};
        DoubleDouble sum = evaluate_polynomial<2, 8, 14>(multiply(r, {-r.hi, -r.lo}), INVERSE_FACTORIALS + !is_cosine);
        DoubleDouble result = multiply(sum, is_cosine ? DoubleDouble{1, 0} : r);
        return with_sign(make_enclosure(result, fabs(result.hi) * SINE_MARGIN + a.r.b.m * scale), a.quarters & 2);
    }
    if (is_exact(a.r.b) && a.r.e < -28 && !is_zero_or_special(a.r)) {
        double x = a.r.b.v * power_of_two(::max(a.r.e, -500));
        return with_sign(is_cosine ? add_small_term(ONE, -0.5 * x * x, TERM_MARGIN) : add_cubic_term(a.r, -0.5),
                a.quarters & 2);
    }
    Wide z = neg(square(a.r)), leading_term = is_cosine ? ONE : a.r;
    Wide result = is_zero(a.r) ? leading_term
            : add(leading_term, mul(mul(leading_term, z), series<2, 7, 13>(z, INVERSE_FACTORIALS + (is_cosine ? 2 : 3))));
    return with_sign(result, a.quarters & 2);
}
OUTLINE ReducedAngle to_angle(Wide a) {
    if (is_special(a.b)) return {of(QUIET_NAN), 0};
    if (is_below_power(a, 0) || (a.e == -1 && max_magnitude(a.b) < 1.56)) return {a, 0};
    if (!is_finite(a.b.v) || a.b.v == 0 || a.e > 1023) return {make_unknown(), 0};
    QuarterTurns t = reduce_to_quarter_turns(a.b.v * power_of_two(a.e));
    // Splits the fraction into exact doubles of the same sign.
    bool is_complemented = t.high < 0;
    u64 high = is_complemented ? ~t.high : t.high, middle = is_complemented ? ~t.middle : t.middle,
            low = is_complemented ? ~t.low : t.low;
    double first = double(high >> 11) * 0x1p-53, second = double((high & 0x7ff) << 42 | middle >> 22) * 0x1p-106;
    DoubleDouble fraction = fast_two_sum(first, second);
    fraction = fast_two_sum(fraction.hi, fraction.lo + double((middle & 0x3fffff) << 31 | low >> 33) * 0x1p-159);
    DoubleDouble magnitude = multiply(fraction, {PI.v / 2, PI.lo / 2});
    bool is_negated = a.b.v < 0;
    Wide r = with_sign(make_enclosure(magnitude, magnitude.hi * REDUCTION_MARGIN + ANGLE_MARGIN),
            is_complemented != is_negated);
    if (!is_exact(a.b)) {
        Wide remainder = widen(normalize_ball(0, a.b.lo, a.b.m, UNKNOWN), a.e);
        r = max_magnitude(to_ball(remainder)) < 0x1p-10 ? add(r, remainder) : make_unknown();
    }
    return {r, is_negated ? 0 - t.quarters : t.quarters};
}
INLINE ReducedAngle add_quarter_turn(ReducedAngle a) { return {a.r, a.quarters + 1}; }
INLINE Wide sin(Wide a) { return sine(to_angle(a)); }
INLINE Wide cos(Wide a) { return sine(add_quarter_turn(to_angle(a))); }
INLINE Wide tan(Wide a) {
    if (is_cubic(a)) return is_zero(a) ? a : add_cubic_term(a, 1);
    ReducedAngle angle = to_angle(a);
    return div(sine(angle), sine(add_quarter_turn(angle)));
}
OUTLINE ReducedAngle from_half_turns(Wide a) {
    if (is_special(a.b)) return {of(QUIET_NAN), 0};
    if (a.e > 54) return {is_double(a) ? of(0) : make_unknown(), 0};
    double quarters = ::rint(2 * to_double(a));
    Wide r = quarters == 0 ? a : sub(a, of(quarters / 2));
    return {max_magnitude(to_ball(r)) < 0.251 ? mul(r, widen(PI)) : make_unknown(),
            is_finite(quarters) ? u32(i64(quarters)) : 0};
}
INLINE Wide sinpi(Wide a) {
    Wide result = sine(from_half_turns(a));
    return is_zero(result) ? of(copysign(0.0, a.b.v)) : result;
}
INLINE Wide cospi(Wide a) { return add(sine(add_quarter_turn(from_half_turns(a))), of(0)); }

OUTLINE Wide atan2(Wide y, Wide x) {
    if (y.b.v != y.b.v || x.b.v != x.b.v) return of(QUIET_NAN);
    AlignedPair pair = align_exponents(y, x);
    if (get_signs(y.b) == UNKNOWN || is_unbounded(x.b)) return make_unknown();
    if (is_zero_or_special(y) || is_zero_or_special(x)) {
        if (get_signs(x.b) == UNKNOWN) return make_unknown();
        double eighths = ::rint(::atan2(get_representative(y.b), get_representative(x.b)) * 4 / PI.v);
        return mul(of(eighths), scale_exponent(widen(PI), -2));
    }
    if (get_signs(x.b) == ABOVE && max_magnitude(pair.a) < min_magnitude(pair.b) * 0x1p-26)
        return add_cubic_term(div(y, x), -1);
    // The angle t between the estimate and (x, y) equals tan(t) to within |t|^3.
    Wide estimate = of(::atan2(pair.a.v == 0 ? get_representative(y.b) * MIN_MAGNITUDE : pair.a.v, pair.b.v));
    ReducedAngle angle = to_angle(estimate);
    Wide s = sine(angle), c = sine(add_quarter_turn(angle));
    Ball remainder = to_ball(div(sub(mul(y, c), mul(x, s)), add(mul(x, c), mul(y, s))));
    if (!(max_magnitude(remainder) < MAX_RELATIVE_RADIUS)) return make_unknown();
    return add(estimate, widen({remainder.v, remainder.lo,
            remainder.m + max_magnitude(remainder) * max_magnitude(remainder) * max_magnitude(remainder) + UNDERFLOW_MARGIN,
                    UNKNOWN}));
}
INLINE Wide atan(Wide a) { return atan2(a, ONE); }
INLINE Wide sqrt_one_minus_square(Wide a) { return sqrt(mul(sub(ONE, a), add(ONE, a))); }
INLINE Wide asin(Wide a) {
    return is_cubic(a) && !is_zero(a) ? add_cubic_term(a, 0.5) : atan2(a, sqrt_one_minus_square(a));
}
INLINE Wide acos(Wide a) { return atan2(sqrt_one_minus_square(a), a); }

// An odd function from its values for positive arguments. Its cubic coefficient is `thirds` / 3.
template <class Function> INLINE Wide extend_odd_function(Wide a, double thirds, Function function) {
    if (is_zero(a) || a.b.v != a.b.v) return a;
    if (is_cubic(a)) return add_cubic_term(a, thirds);
    return get_signs(a.b) == UNKNOWN ? make_unknown() : with_sign(function(abs(a)), get_signs(a.b) == BELOW);
}
INLINE Wide sinh(Wide a) {
    return extend_odd_function(a, 0.5, [](Wide x) { return scale_exponent(sub(expm1(x), expm1(neg(x))), -1); });
}
INLINE Wide cosh(Wide a) { return add(ONE, scale_exponent(square(sinh(scale_exponent(a, -1))), 1)); }
INLINE Wide tanh(Wide a) {
    return extend_odd_function(a, -1, [](Wide x) {
        if (is_below_power(x, 1)) return div(expm1(scale_exponent(x, 1)), add(expm1(scale_exponent(x, 1)), TWO));
        Wide e = exp(neg(scale_exponent(x, 1)));
        return sub(ONE, scale_exponent(div(e, add(ONE, e)), 1));
    });
}
INLINE Wide asinh(Wide a) {
    return extend_odd_function(a, -0.5, [](Wide x) { return is_special(x.b)
            ? x : log1p(add(x, div(square(x), add(ONE, sqrt(add(ONE, square(x))))))); });
}
INLINE Wide acosh(Wide a) {
    Wide excess = sub(a, ONE);
    return log1p(add(excess, mul(sqrt(excess), sqrt(add(a, ONE)))));
}
INLINE Wide atanh(Wide a) {
    return extend_odd_function(a, 1, [](Wide x) { return scale_exponent(log1p(div(scale_exponent(x, 1), sub(ONE, x))),
            -1); });
}

INLINE Wide cbrt(Wide a) {
    if (is_zero_or_special(a)) return a;
    if (!(get_radius(a.b) < MAX_RELATIVE_RADIUS && a.b.v != 0 && is_finite(a.b.v))) return make_unknown();
    int root_exponent = (a.e + 3 * (1 << 22)) / 3 - (1 << 22);
    Ball x = scale_ball(a.b, a.e - 3 * root_exponent), estimate = screen::cbrt(exact(x.v));
    Ball root = exact(estimate.v), squared = screen::mul(root, root);
    Ball step = screen::div(screen::sub(x, screen::mul(squared, root)), screen::mul(exact(3), squared));
    if (!is_exact(step))
        step = {step.v, step.lo, step.m + 2 * max_magnitude(step) * max_magnitude(step) + UNDERFLOW_MARGIN, UNKNOWN};
    return widen(screen::add(root, step), root_exponent);
}

INLINE Wide pow(Wide a, Wide b) {
    double x = to_double(a), y = to_double(b);
    bool are_exact = is_double(a) && is_double(b);
    if (are_exact && screen::is_special_power(x, y)) return of(screen::get_special_power(x, y));
    if (!are_exact && is_double(a) && screen::is_special_root(x, to_ball(b))) return of(screen::get_special_root(x, to_ball(b)));
    if (is_zero(b) || (is_double(a) && x == 1)) return ONE;
    if (get_signs(a.b) != ABOVE && !(get_signs(a.b) == BELOW && is_integer(b)))
        return screen::has_no_real_power(a.b, to_ball(b)) ? of(QUIET_NAN) : make_unknown();
    bool is_negated = get_signs(a.b) == BELOW && y / 2 != ::rint(y / 2);
    if (are_exact && fabs(a.b.v) == 1 && a.e * y == ::rint(a.e * y) && fma(double(a.e), y, -a.e * y) == 0 &&
            fabs(a.e * y) < 0x1p16)
        return with_sign(scale_exponent(ONE, int(a.e * y)), is_negated);
    double exact_result = are_exact && y * 64 == ::rint(y * 64) && ::abs(a.e) < 800
            ? screen::find_exact_power(fabs(x), y) : 0;
    return with_sign(exact_result > MIN_MAGNITUDE ? of(exact_result) : exp(mul(b, log(abs(a)))), is_negated);
}

// 2/sqrt(pi) exp(-x^2).
INLINE Wide erf_derivative(Wide x) { return div(scale_exponent(exp(neg(square(x))), 1), sqrt(widen(PI))); }
// For 0 <= x <= 2.5: erf_derivative(x) x times the sum of (2 x^2)^n / (2n + 1)!!, whose terms are all positive.
OUTLINE Wide erf_by_series(Wide x) {
    Ball z = to_ball(scale_exponent(square(x), 1));
    DoubleDouble sum = {1, 0};
    ROLLED for (int n = 63; n > 0; n--) sum = multiply_add(multiply_add(sum, INVERSE_ODDS[n], {0, 0}), {z.v, z.lo}, {1, 0});
    return mul(mul(erf_derivative(x), x), widen(normalize_ball(sum.hi, sum.lo, sum.hi * (ERF_SERIES_MARGIN + z.m),
            UNKNOWN)));
}
// 1 / (sqrt(pi) erfcx(x)) for x >= 2.5, by Laplace's continued fraction. From 2^60 up it is x to 2^-120.
OUTLINE Wide laplace_fraction(Wide x) {
    if (x.e >= 60) return mul(x, make_enclosure({1, 0}, 0x1p-119));
    Ball argument = to_ball(x);
    DoubleDouble denominator = {argument.v, argument.lo};
    ROLLED for (int n = 12 + int((700 / argument.v + 70) / argument.v); n > 0; n--) {
        denominator = multiply_add(divide({0.5 * n, 0}, denominator), {1, 0}, {argument.v, argument.lo});
    }
    return widen(normalize_ball(denominator.hi, denominator.lo, denominator.hi * ERFC_FRACTION_MARGIN + 2 * argument.m,
            UNKNOWN));
}
// For x >= 2.5.
OUTLINE Wide erfc_by_fraction(Wide x) {
    if (!is_below_power(x, 10))
        return is_special(x.b) ? of(0) : min_magnitude(to_ball(x)) > 250
                ? Wide{make_underflow(ABOVE, 1), -SATURATED_EXPONENT} : make_unknown();
    return div(scale_exponent(erf_derivative(x), -1), laplace_fraction(x));
}
INLINE bool is_in_tail(Wide a) { return !(fabs(to_double(a)) < 2.5); }
INLINE Wide erf(Wide a) {
    if (is_zero(a) || a.b.v != a.b.v || is_unbounded(a.b)) return a;
    return is_in_tail(a) ? with_sign(sub(ONE, erfc_by_fraction(abs(a))), a.b.v < 0) : erf_by_series(a);
}
INLINE Wide erfc(Wide a) {
    if (a.b.v != a.b.v || !is_in_tail(a)) return sub(ONE, erf(a));
    return a.b.v < 0 ? sub(TWO, erfc_by_fraction(abs(a))) : erfc_by_fraction(a);
}

INLINE Wide root(Wide a, Wide degree) { return exp(div(log(a), degree)); }

INLINE Wide fmod(Wide a, Wide b) {
    return is_double(a) && is_double(b) ? of(::fmod(to_double(a), to_double(b))) : make_unknown();
}
#define STEPPED(name) \
    INLINE Wide name(Wide a) { return is_double(a) ? of(::name(to_double(a))) : widen(screen::name(to_ball(a))); }
STEPPED(floor) STEPPED(ceil) STEPPED(trunc) STEPPED(round) STEPPED(rint)

} // namespace wide
