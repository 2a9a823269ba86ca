// The reference functions on balls, from CUDA's f64 functions.
//
// Where a result would round to a representable value such as 1 or x, the function is written as that value plus a
// small term, whose sign gives the side.
// The host defines, from MPFR: PI, LN2 and LN10 as balls; PER_PI; and SINPI_TERMS.
#pragma once
#include "reference/ball.cuh"

namespace screen {

// Margins in f64 ULP: CUDA's documented error plus one.
constexpr double EXP_ULPS = 2, EXPM1_ULPS = 2, LOG_ULPS = 2, POW_ULPS = 3, CBRT_ULPS = 2;
constexpr double TAN_ULPS = 3, SINPI_ULPS = 3, INVERSE_TRIG_ULPS = 3;
constexpr double SINH_ULPS = 3, COSH_ULPS = 2, TANH_ULPS = 2, ASINH_ULPS = 4, ACOSH_ULPS = 4, ATANH_ULPS = 3;
constexpr double ERF_ULPS = 3, ERFC_ULPS = 6, TGAMMA_ULPS = 11, LGAMMA_ULPS = 5;
// The bound of `compute_f32_sine` plus one, which exceeds CUDA's.
constexpr double SIN_ULPS = 5;
// One f64 ULP is at most this fraction of the value.
constexpr double EPSILON = 0x1p-52;
// The relative error of a derivative.
constexpr double SLOPE_MARGIN = 0x1p-44;
// The relative error of a series' tail that is truncated to one term.
constexpr double SERIES_MARGIN = 0x1p-27;

// f(a), from f(a.v) within `ulps` and from f'(a.v). f has no singularity within `radius` of a.v,
// and its magnitude changes little over that distance. A zero `value` must be exact.
template <class Slope> INLINE Ball enclose_smooth(Ball a, double value, double ulps, double radius, Slope compute_slope) {
    double m = fabs(value) * (ulps * EPSILON);
    if (is_exact(a) && is_in_range(value)) return {value, 0, m, UNKNOWN};
    if (is_exact(a)) return is_finite(value) ? normalize_ball(value, 0, m, UNKNOWN) : exact(value);
    double t = get_radius(a), variation = t / radius;
    if (!(variation < MAX_RELATIVE_RADIUS) || is_overflow(a)) return make_unbounded();
    if (!is_finite(value)) return value != value ? exact(value) : make_unbounded();
    double slope = compute_slope();
    m += fabs(slope) * (a.m + fabs(a.lo) * SLOPE_MARGIN) + 4 * variation * (fabs(slope) * t + fabs(value) * variation);
    return normalize_ball(value, slope * a.lo, m * MARGIN_INFLATION + UNDERFLOW_MARGIN, UNKNOWN);
}
#define ENCLOSE_SMOOTH(value, ulps, radius, slope) enclose_smooth(a, value, ulps, radius, [&] { return slope; })

// a + term, where `term` is the tail of a series with a relative error of 2^-28, and is under 2^-29 |a|.
INLINE Ball add_series_tail(Ball a, double term) {
    if (is_exact(a) && is_in_range(a.v) && fabs(term) < fabs(a.v) * 0x1p-55)
        return {a.v, term, fabs(term) * SERIES_MARGIN + UNDERFLOW_MARGIN, sign_bit_of(term)};
    if (a.v == 0) return {a.v, 0, a.m * MARGIN_INFLATION, a.side};
    u32 side = min_magnitude(a) > 0 ? a.side | sign_bit_of(term) : UNKNOWN;
    return normalize_ball(a.v, a.lo + term, a.m + (fabs(term) + get_radius(a)) * SERIES_MARGIN + UNDERFLOW_MARGIN, side);
}
// Whether x + c x^2, or x + c x^3, is accurate enough for `add_series_tail`.
INLINE bool is_quadratic(Ball a) { return max_magnitude(a) < 0x1p-30; }
INLINE bool is_cubic(Ball a) { return max_magnitude(a) < 0x1p-15; }
INLINE Ball add_cubic_term(Ball a, double c) { return add_series_tail(a, c * a.v * a.v * a.v); }
INLINE bool is_integer(Ball a) { return is_exact(a) && is_finite(a.v) && ::rint(a.v) == a.v; }
INLINE double distance_to_one(Ball a) { return fabs(1 - fabs(a.v)); }

// Beyond this magnitude of x, exp(x) is under 2^-890 or over 2^890.
constexpr double EXP_LIMIT = 620;

INLINE Ball expm1_near_zero(Ball a) {
    if (is_quadratic(a)) return add_series_tail(a, 0.5 * a.v * a.v);
    double value = ::expm1(a.v);
    return ENCLOSE_SMOOTH(value, EXPM1_ULPS, 1, value + 1);
}
INLINE Ball exp_away_from_zero(Ball a) {
    if (is_finite(a.v) || !is_exact(a)) {
        if (is_above(a, EXP_LIMIT)) return make_overflow(ABOVE, 0x1p890);
        if (is_below(a, -EXP_LIMIT)) return make_underflow(ABOVE, 0x1p-890);
    }
    double value = ::exp(a.v);
    return ENCLOSE_SMOOTH(value, EXP_ULPS, 1, value);
}
// 1 + term, where `term` has a relative error under 2^-51 and has not underflowed.
INLINE Ball add_to_one(double term) {
    Ball r = {1, term, fabs(term) * 0x1p-51, sign_of(term)};
    return fabs(term) < 0x1p-54 ? r : normalize_ball(r.v, r.lo, r.m, r.side);
}
INLINE Ball exp(Ball a) {
    if (is_exact(a) && is_quadratic(a)) return add_to_one(fma(0.5 * a.v, a.v, a.v));
    return fabs(a.v) < 0.25 ? add(exact(1), expm1_near_zero(a)) : exp_away_from_zero(a);
}
INLINE Ball expm1(Ball a) { return fabs(a.v) < 1 ? expm1_near_zero(a) : sub(exp_away_from_zero(a), exact(1)); }
INLINE Ball exp2(Ball a) {
    if (is_integer(a) && fabs(a.v) < 890) return exact(power_of_two(int(a.v)));
    return exp(mul(a, LN2));
}
INLINE Ball exp10(Ball a) { return exp(mul(a, LN10)); }

INLINE Ball log1p(Ball a) {
    if (!is_exact(a) && is_below(a, -2)) return exact(QUIET_NAN);
    if (is_quadratic(a)) return add_series_tail(a, -0.5 * a.v * a.v);
    return ENCLOSE_SMOOTH(::log1p(a.v), LOG_ULPS, fabs(1 + a.v), 1 / (1 + a.v));
}
INLINE Ball log(Ball a) {
    if (!is_exact(a) && get_signs(a) == BELOW) return exact(QUIET_NAN);
    if (!is_exact(a) && fabs(a.v - 1) < 0.25) return log1p(sub(a, exact(1)));
    return ENCLOSE_SMOOTH(::log(a.v), LOG_ULPS, fabs(a.v), 1 / a.v);
}
INLINE Ball log2(Ball a) { return ENCLOSE_SMOOTH(::log2(a.v), LOG_ULPS, fabs(a.v), 1 / (a.v * LN2.v)); }
INLINE Ball log10(Ball a) { return ENCLOSE_SMOOTH(::log10(a.v), LOG_ULPS, fabs(a.v), 1 / (a.v * LN10.v)); }

// Whether x is finite and has at most the precision of an f32. CUDA's reduction, which handles 53 bits, is several times slower.
INLINE bool has_f32_precision(double x) { return bits_of(x) << 35 == 0 && exponent_of(x) < 128; }
// sin(x + pi * phase) for an x of f32 precision and a phase of 0 or 1/2. The reduction adds up to 1.5 ULP, and the series 2.5.
// The worst of all f32 from 2^-17 up is 1.79, for cos(0x1.99e00ep+71).
INLINE double compute_f32_sine(double x, double phase) {
    constexpr double ROUNDING_BIAS = 0x1.8p52;
    const double(&inverse_pi)[3] = PER_PI[::max(exponent_of(x), 0)];
    double biased = __dadd_rn(fma(x, inverse_pi[0], phase), ROUNDING_BIAS);
    // The first step is exact wherever the next two can cancel it.
    double r = fma(x, inverse_pi[2],
            fma(x, inverse_pi[1], fma(x, inverse_pi[0], phase - __dadd_rn(biased, -ROUNDING_BIAS))));
    double squared = r * r, sum = SINPI_TERMS[10];
    UNROLL for (int k = 9; k >= 0; k--) sum = fma(sum, squared, SINPI_TERMS[k]);
    return double_of(bits_of(sum * r) ^ bits_of(biased) << 63);
}
INLINE Ball sin(Ball a) {
    if (is_cubic(a)) return add_cubic_term(a, -1.0 / 6);
    return ENCLOSE_SMOOTH(has_f32_precision(a.v) ? compute_f32_sine(a.v, 0) : ::sin(a.v), SIN_ULPS, 1, ::cos(a.v));
}
INLINE Ball tan(Ball a) {
    if (is_cubic(a)) return add_cubic_term(a, 1.0 / 3);
    double value = ::tan(a.v);
    return ENCLOSE_SMOOTH(value, TAN_ULPS, 1 / (1 + fabs(value)), 1 + value * value);
}
// 1 + 2 sign half^2: cos and cosh from the odd function of half the argument.
INLINE Ball apply_half_angle(Ball half, double sign) { return add(exact(1), mul(exact(2 * sign), mul(half, half))); }
INLINE Ball cos(Ball a) {
    if (is_exact(a) && is_cubic(a) && fabs(a.v) > 0x1p-400) return add_to_one(a.v * a.v * fma(a.v * a.v, 1.0 / 24, -0.5));
    if (max_magnitude(a) < 0.25) return apply_half_angle(sin(mul(a, exact(0.5))), -1);
    return ENCLOSE_SMOOTH(has_f32_precision(a.v) ? compute_f32_sine(a.v, 0.5) : ::cos(a.v), SIN_ULPS, 1, -::sin(a.v));
}
INLINE bool is_half_integer(Ball a) { return is_exact(a) && is_integer(exact(2 * a.v)); }
INLINE Ball sinpi(Ball a) {
    if (is_integer(a)) return exact(copysign(0.0, a.v));
    if (is_half_integer(a)) return exact(copysign(1.0, ::sinpi(a.v)));
    if (is_cubic(a) && !is_exact(a)) return sin(mul(a, PI));
    return ENCLOSE_SMOOTH(::sinpi(a.v), SINPI_ULPS, 0.25, PI.v * ::cospi(a.v));
}
INLINE Ball cospi(Ball a) {
    if (is_half_integer(a)) return exact(is_integer(a) ? copysign(1.0, ::cospi(a.v)) : 0);
    if (max_magnitude(a) < 0.0625) return apply_half_angle(sinpi(mul(a, exact(0.5))), -1);
    return ENCLOSE_SMOOTH(::cospi(a.v), SINPI_ULPS, 0.25, -PI.v * ::sinpi(a.v));
}

INLINE Ball asin(Ball a) {
    return is_cubic(a) ? add_cubic_term(a, 1.0 / 6)
            : ENCLOSE_SMOOTH(::asin(a.v), INVERSE_TRIG_ULPS, distance_to_one(a), 1 / ::sqrt((1 - a.v) * (1 + a.v)));
}
INLINE Ball acos(Ball a) {
    return ENCLOSE_SMOOTH(::acos(a.v), INVERSE_TRIG_ULPS, distance_to_one(a), -1 / ::sqrt((1 - a.v) * (1 + a.v)));
}
INLINE Ball atan(Ball a) {
    return is_cubic(a) ? add_cubic_term(a, -1.0 / 3)
            : ENCLOSE_SMOOTH(::atan(a.v), INVERSE_TRIG_ULPS, 1 + fabs(a.v), 1 / (1 + a.v * a.v));
}
INLINE Ball atan2(Ball y, Ball x) {
    if (y.v != y.v || x.v != x.v) return exact(QUIET_NAN);
    if (is_above(x, 0) && max_magnitude(y) < min_magnitude(x) * 0x1p-16) return add_cubic_term(div(y, x), -1.0 / 3);
    double value = ::atan2(y.v, x.v), m = fabs(value) * (INVERSE_TRIG_ULPS * EPSILON);
    if (is_exact(x) && is_exact(y)) return normalize_ball(value, 0, m, UNKNOWN);
    double variation = (get_radius(x) + get_radius(y)) / fmax(fabs(x.v), fabs(y.v));
    bool is_usable = variation < MAX_RELATIVE_RADIUS && get_signs(y) != UNKNOWN && is_finite(x.v) && is_finite(y.v);
    return is_usable ? normalize_ball(value, 0, m + 2 * variation + UNDERFLOW_MARGIN, UNKNOWN) : make_unbounded();
}

INLINE bool overflows_exp(Ball a) { return !is_special(a) && min_magnitude(a) > EXP_LIMIT; }
INLINE Ball sinh(Ball a) {
    if (overflows_exp(a)) return make_overflow(get_signs(a), 0x1p890);
    return is_cubic(a) ? add_cubic_term(a, 1.0 / 6) : ENCLOSE_SMOOTH(::sinh(a.v), SINH_ULPS, 1, ::cosh(a.v));
}
INLINE Ball cosh(Ball a) {
    if (overflows_exp(a)) return make_overflow(ABOVE, 0x1p890);
    if (max_magnitude(a) < 0.25) return apply_half_angle(sinh(mul(a, exact(0.5))), 1);
    return ENCLOSE_SMOOTH(::cosh(a.v), COSH_ULPS, 1, ::sinh(a.v));
}
INLINE Ball tanh(Ball a) {
    if (is_cubic(a)) return add_cubic_term(a, -1.0 / 3);
    if (!(min_magnitude(a) > 1)) {
        double value = ::tanh(a.v);
        return ENCLOSE_SMOOTH(value, TANH_ULPS, 1, 1 - value * value);
    }
    Ball e = exp_away_from_zero(mul(abs(a), exact(-2)));
    Ball complement = e.v == 0 ? e : div(e, add(exact(1), e));
    return with_sign(sub(exact(1), mul(exact(2), complement)), a.v < 0);
}
INLINE Ball asinh(Ball a) {
    return is_cubic(a) ? add_cubic_term(a, -1.0 / 6)
            : ENCLOSE_SMOOTH(::asinh(a.v), ASINH_ULPS, 1 + fabs(a.v), 1 / ::hypot(1.0, a.v));
}
INLINE Ball acosh(Ball a) {
    return ENCLOSE_SMOOTH(::acosh(a.v), ACOSH_ULPS, fabs(a.v - 1), 1 / (::sqrt(a.v - 1) * ::sqrt(a.v + 1)));
}
INLINE Ball atanh(Ball a) {
    return is_cubic(a) ? add_cubic_term(a, 1.0 / 3)
            : ENCLOSE_SMOOTH(::atanh(a.v), ATANH_ULPS, distance_to_one(a), 1 / ((1 - a.v) * (1 + a.v)));
}

INLINE Ball cbrt(Ball a) {
    double value = ::cbrt(a.v);
    // The root of an exact cube has at most 17 bits.
    double root = double_of((bits_of(value) + (1ull << 35)) & (~0ull << 36));
    if (is_exact(a) && root * root * root == a.v) return exact(root);
    return ENCLOSE_SMOOTH(value, CBRT_ULPS, fabs(a.v), value / (3 * a.v));
}

INLINE double erf_derivative(double x) { return 2 / ::sqrt(PI.v) * ::exp(-x * x); }
INLINE Ball erf_near_zero(Ball a) {
    // An underflowed argument keeps its side, and the slope is under 2.
    if (a.v == 0) return {a.v, 0, 2 * a.m, a.side};
    return ENCLOSE_SMOOTH(::erf(a.v), ERF_ULPS, 1, erf_derivative(a.v));
}
INLINE Ball erfc_of_positive(Ball a) {
    if (!is_special(a) && is_above(a, 24.5)) return make_underflow(ABOVE, 0x1p-870);
    return ENCLOSE_SMOOTH(::erfc(a.v), ERFC_ULPS, 1 / (1 + a.v), -erf_derivative(a.v));
}
INLINE Ball erf(Ball a) {
    if (!(min_magnitude(a) > 1)) return erf_near_zero(a);
    return with_sign(sub(exact(1), erfc_of_positive(abs(a))), a.v < 0);
}
INLINE Ball erfc(Ball a) {
    if (!(min_magnitude(a) > 0.25)) return sub(exact(1), erf_near_zero(a));
    Ball complement = erfc_of_positive(abs(a));
    return a.v < 0 ? sub(exact(2), complement) : complement;
}

// The largest change of log|gamma| within the radius of `a`, from a bound on digamma.
INLINE double bound_log_gamma_change(Ball a) {
    if (is_exact(a)) return 0;
    double pole_distance = a.v > 0 ? a.v : fabs(a.v - ::rint(a.v));
    return get_radius(a) < pole_distance * MAX_RELATIVE_RADIUS
            ? get_radius(a) * (::log(2 + fabs(a.v)) + 2 + 2 / pole_distance) : INF;
}
INLINE Ball tgamma(Ball a) {
    if (!is_special(a) && is_above(a, 145)) return make_overflow(ABOVE, 0x1p820);
    double variation = bound_log_gamma_change(a);
    if (!(variation < MAX_RELATIVE_RADIUS)) return make_unbounded();
    if (is_integer(a) && a.v < 0) return exact(QUIET_NAN);
    if (is_finite(a.v) && a.v < -160) return make_underflow(sign_of(::sinpi(a.v)), 0x1p-890);
    double value = ::tgamma(a.v);
    if (!is_finite(value)) return is_exact(a) ? exact(value) : make_unbounded();
    return normalize_ball(value, 0, fabs(value) * (TGAMMA_ULPS * EPSILON + 2 * variation), UNKNOWN);
}
INLINE Ball lgamma(Ball a) {
    double value = ::lgamma(a.v), variation = bound_log_gamma_change(a);
    if (!is_finite(value)) return is_exact(a) ? exact(value) : make_unbounded();
    // Near its negative zeros the value is a difference of logarithms, so the error is absolute.
    double terms = a.v < -2 && a.v > -24 ? a.v * a.v / 8 : 0;
    return normalize_ball(value, 0, (fabs(value) + terms) * (LGAMMA_ULPS * EPSILON) + variation, UNKNOWN);
}

// x^y where that is a double, else 0. x is positive and not 1.
OUTLINE double find_exact_power(double x, double y) {
    while (y != ::rint(y)) {
        double root = ::sqrt(x);
        if (fma(root, root, -x) != 0) return 0;
        x = root;
        y *= 2;
    }
    if (x == power_of_two(exponent_of(x)))
        return fabs(exponent_of(x) * y) < 890 ? power_of_two(int(exponent_of(x) * y)) : 0;
    if (y < 0 || y > 40) return 0;
    double product = x;
    for (int n = int(y); n > 1; n--) {
        if (fma(product, x, -__dmul_rn(product, x)) != 0) return 0;
        product = __dmul_rn(product, x);
    }
    return product;
}
// The special cases of pow in IEEE 754, all of which are exact.
INLINE bool is_special_power(double x, double y) {
    return !is_finite(x) || !is_finite(y) || x == 0 || y == 0 || fabs(x) == 1 || (x < 0 && y != ::rint(y));
}
INLINE double get_special_power(double x, double y) {
    if (y == 0 || x == 1) return 1;
    bool is_integral = y == ::rint(y), is_odd = is_integral && y / 2 != ::rint(y / 2);
    if (x != x || y != y || (x < 0 && is_finite(x) && !is_integral)) return QUIET_NAN;
    double magnitude = fabs(x) == 1 ? 1 : (fabs(x) > 1) == (y > 0) ? INF : 0;
    return is_odd ? copysign(magnitude, x) : magnitude;
}
// Whether a is finite and below zero, and b is not an integer.
INLINE bool has_no_real_power(Ball a, Ball b) {
    return get_signs(a) == BELOW && !is_special(a) && fabs(b.v - ::rint(b.v)) > get_radius(b);
}
// Whether x is zero, infinite or NaN, and b is no integer. Only the sign of b then matters, so b may be inexact.
INLINE bool is_special_root(double x, Ball b) { return (x == 0 || !is_finite(x)) && has_no_real_power(exact(-1), b); }
INLINE double get_special_root(double x, Ball b) { return get_special_power(x, copysign(0.5, b.v)); }

INLINE Ball pow(Ball a, Ball b) {
    bool are_exact = is_exact(a) && is_exact(b);
    if (are_exact && is_special_power(a.v, b.v)) return exact(get_special_power(a.v, b.v));
    if (!are_exact && is_exact(a) && is_special_root(a.v, b)) return exact(get_special_root(a.v, b));
    if (is_exact(b) && b.v == 0) return exact(1);
    if (is_exact(a) && a.v == 1) return a;
    if (get_signs(a) != ABOVE && !(get_signs(a) == BELOW && is_integer(b)))
        return has_no_real_power(a, b) ? exact(QUIET_NAN) : make_unbounded();
    bool is_negated = get_signs(a) == BELOW && b.v / 2 != ::rint(b.v / 2);
    double value = are_exact ? ::pow(fabs(a.v), b.v) : 1;
    if (fabs(value - 1) < 0x1p-10) {
        Ball power = mul(b, log(abs(a)));
        return with_sign(are_exact ? add(exact(1), expm1_near_zero(power)) : exp(power), is_negated);
    }
    if (value > 0x1p890) return make_overflow(is_negated ? BELOW : ABOVE, 0x1p889);
    if (value < 0x1p-890) return make_underflow(is_negated ? BELOW : ABOVE, 0x1p-889);
    // Only a value within its margin of a 26-bit number can be an exact result or a tie.
    bool may_be_exact = ((bits_of(value) + 8) & ((1 << 27) - 1)) < 16;
    double exact_result = may_be_exact ? find_exact_power(fabs(a.v), b.v) : 0;
    return with_sign(exact_result != 0 ? exact(exact_result) : Ball{value, 0, value * (POW_ULPS * EPSILON), UNKNOWN},
            is_negated);
}

INLINE Ball root(Ball a, Ball degree) { return exp(div(log(a), degree)); }

INLINE Ball fmod(Ball a, Ball b) { return is_exact(a) && is_exact(b) ? exact(::fmod(a.v, b.v)) : make_unbounded(); }

// A step function of `a`, if the function is constant on the ball.
template <class Step> INLINE Ball enclose_step_function(Ball a, Step step) {
    if (is_exact(a)) return exact(step(a.v));
    // At a discontinuity, the side selects the step.
    if (a.side != UNKNOWN && fabs(a.v) < 0x1p50 && get_radius(a) < 0.25 && is_half_integer(exact(a.v)))
        return exact(step(a.v + (a.side == ABOVE ? 0.25 : -0.25)));
    double radius = get_radius(a) + fabs(a.v) * EPSILON, value = step(a.v);
    return bits_of(step(a.v - radius)) == bits_of(step(a.v + radius)) && is_finite(a.v) ? exact(value) : make_unbounded();
}
INLINE Ball floor(Ball a) { return enclose_step_function(a, [](double v) { return ::floor(v); }); }
INLINE Ball ceil(Ball a) { return enclose_step_function(a, [](double v) { return ::ceil(v); }); }
INLINE Ball trunc(Ball a) { return enclose_step_function(a, [](double v) { return ::trunc(v); }); }
INLINE Ball round(Ball a) { return enclose_step_function(a, [](double v) { return ::round(v); }); }
INLINE Ball rint(Ball a) { return enclose_step_function(a, [](double v) { return ::rint(v); }); }

} // namespace screen
