// The Bessel functions J, Y and I of orders 0 and 1, by their power series and by Hankel's asymptotic series.
//
// CUDA bounds only the absolute error of J and Y beyond 8, so nothing here calls its Bessel functions. Small and large
// arguments are computed in f64, and the rest, where the power series cancels, in double-double.
#pragma once
#include "reference/wide_screen.cuh"

namespace bessel {

// The templates below take a Ball or a Wide.
using namespace screen;
using namespace wide;

enum Kind { J, Y, I };

// The f64 power series applies below SMALL_LIMIT, and the f64 asymptotic series from LARGE_LIMIT up.
constexpr double SMALL_LIMIT = 0.25, LARGE_LIMIT = 64;
constexpr int SMALL_TERMS = 7, LARGE_TERM_PAIRS = 7;
// The error of the f64 power series, whose sums are between 1/2 and 1.01.
constexpr double SMALL_MARGIN = 0x1p-50;
// The error of the f64 asymptotic series, relative to the sum of its terms' magnitudes. A sine adds up to 4 ULP, its
// factor 3, and the amplitude 2. The omitted terms are under 2^-58 of those.
constexpr double LARGE_ULPS = 10;

// The double-double power series applies below these. At 26, its cancellation costs J and Y as many bits as the
// asymptotic series lacks.
constexpr double OSCILLATING_SERIES_LIMIT = 26, MODIFIED_SERIES_LIMIT = 40;
// The error of that series, relative to the sum of (k + 8) |term k|. A step adds 2^-102 to the relative error of a term.
constexpr double SERIES_TERM_MARGIN = 0x1p-100;
// The term at which a double-double series ends, for a result in f64 and for a narrower one.
constexpr double WIDE_CUTOFF = 0x1p-104, NARROW_CUTOFF = 0x1p-76;
// The terms of the asymptotic series decrease up to index 2x, and their sums have at most this rounding error.
constexpr int MAX_ASYMPTOTIC_TERMS = 50;
constexpr double ASYMPTOTIC_MARGIN = 0x1p-97;

// `constant` in the type of the first parameter.
INLINE Ball convert_like(Ball, Ball constant) { return constant; }
INLINE Wide convert_like(Wide, Ball constant) { return widen(constant); }
INLINE DoubleDouble add_double_doubles(DoubleDouble a, DoubleDouble b) { return multiply_add(a, {1, 0}, b); }

// With the order n and the harmonic numbers H, the sums over k >= 1 of t_k = z^(k - 1) / (k! (k + n)!), and of
// t_k (H_k + H_(k + n)) / 2. Only Y needs the second.
struct PowerSums {
    Ball plain, harmonic;
};

// |z| is at most SMALL_LIMIT^2 / 4.
template <int ORDER> INLINE PowerSums sum_short_power_series(Ball z) {
    double coefficient = 1, harmonic = 0.5 * ORDER, plain_terms[SMALL_TERMS], harmonic_terms[SMALL_TERMS];
    UNROLL for (int k = 1; k <= SMALL_TERMS; k++) {
        plain_terms[k - 1] = coefficient /= k * (k + ORDER);
        harmonic += 0.5 / k + 0.5 / (k + ORDER);
        harmonic_terms[k - 1] = coefficient * harmonic;
    }
    PowerSums sums = {{0, 0, SMALL_MARGIN + get_radius(z), UNKNOWN}, {0, 0, SMALL_MARGIN + get_radius(z), UNKNOWN}};
    UNROLL for (int k = SMALL_TERMS - 1; k >= 0; k--) {
        sums.plain.v = fma(sums.plain.v, z.v, plain_terms[k]);
        sums.harmonic.v = fma(sums.harmonic.v, z.v, harmonic_terms[k]);
    }
    return sums;
}

// The series ends after the first term under `cutoff`, which exceeds the sum of the rest.
template <Kind KIND, int ORDER> INLINE PowerSums sum_power_series(Ball z, double cutoff) {
    DoubleDouble term = {1.0 / (1 + ORDER), 0}, harmonic = {0.5 * ORDER, 0}, plain_sum = {0, 0}, harmonic_sum = {0, 0};
    double weight = 0;
    ROLLED for (int k = 1;; k++) {
        plain_sum = add_double_doubles(term, plain_sum);
        if constexpr (KIND == Y) {
            harmonic = add_double_doubles(divide({k + 0.5 * ORDER, 0}, {double(k * (k + ORDER)), 0}), harmonic);
            harmonic_sum = multiply_add(term, harmonic, harmonic_sum);
        }
        weight += (k + 8) * fabs(term.hi);
        if (!(fabs(term.hi) > cutoff)) break;
        term = divide(multiply(term, {z.v, z.lo}), {double((k + 1) * (k + 1 + ORDER)), 0});
    }
    const double margin = weight * (SERIES_TERM_MARGIN + z.m / fmax(1.0, fabs(z.v))) + fabs(term.hi);
    return {normalize_ball(plain_sum.hi, plain_sum.lo, margin, UNKNOWN),
            normalize_ball(harmonic_sum.hi, harmonic_sum.lo, margin * (harmonic.hi + 1), UNKNOWN)};
}

// DLMF 10.2.2, 10.25.2 and 10.8.1, with z = -x^2/4, or x^2/4 for I. The leading term is apart, which gives the side.
template <Kind KIND, int ORDER, class Value, class Sum> INLINE Value evaluate_power_series(Value x, Sum compute_sums) {
    const auto convert = [&](Ball constant) { return convert_like(x, constant); };
    const Value half = mul(x, convert(exact(0.5))), z = with_sign(mul(half, half), KIND != I);
    const PowerSums sums = compute_sums(z);
    Value value = add(convert(exact(1)), mul(z, convert(sums.plain)));
    if constexpr (KIND == Y) {
        value = sub(mul(value, add(log(half), convert(EULER_GAMMA))), mul(z, convert(sums.harmonic)));
        if constexpr (ORDER == 1) value = sub(mul(half, sub(value, convert(exact(0.5)))), div(convert(exact(1)), x));
        return mul(value, convert(div(exact(2), PI)));
    } else {
        return ORDER == 1 ? mul(half, value) : value;
    }
}

// With term k = a_k(n) / x^k of DLMF 10.17.1, the ratio of term k to term k - 1, times 8 k x.
template <int ORDER> INLINE double get_asymptotic_factor(int k) { return 4 * ORDER - (2 * k - 1) * (2 * k - 1); }
// J and Y are cos(x - pi/4 - QUARTER_TURNS * pi/2) in the limit, times their amplitude.
template <Kind KIND, int ORDER> constexpr u32 QUARTER_TURNS = ORDER + (KIND == Y);

// DLMF 10.17.3, 10.17.4 and 10.40.1. For J and Y, the error of each sum is under its first omitted term (10.17(iii)).
// For I it is under 64 times that term (10.40(iii)).
template <Kind KIND, int ORDER> INLINE Wide evaluate_asymptotic_series(Wide x, double cutoff) {
    const Ball inverse = to_ball(div(ONE, x));
    DoubleDouble term = {1, 0}, even_sum = {1, 0}, odd_sum = {0, 0};
    ROLLED for (int k = 1; k < MAX_ASYMPTOTIC_TERMS && fabs(term.hi) > cutoff; k += 2) {
        const auto advance = [&](int index, double sign) {
            const DoubleDouble ratio = divide({sign * get_asymptotic_factor<ORDER>(index), 0}, {8.0 * index, 0});
            return term = multiply(multiply(term, {inverse.v, inverse.lo}), ratio);
        };
        odd_sum = add_double_doubles(advance(k, 1), odd_sum);
        even_sum = add_double_doubles(advance(k + 1, KIND == I ? 1 : -1), even_sum);
    }
    const double margin = ASYMPTOTIC_MARGIN + inverse.m + (KIND == I ? 64 : 1) * fabs(term.hi);
    const Wide p = make_enclosure(even_sum, margin), q = make_enclosure(odd_sum, margin), pi_x = mul(x, widen(PI));
    if constexpr (KIND == I) {
        return div(mul(exp(x), sub(p, q)), sqrt(scale_exponent(pi_x, 1)));
    } else {
        ReducedAngle angle = to_angle(x);
        angle.quarters -= QUARTER_TURNS<KIND, ORDER>;
        return div(add(mul(add(p, q), sine(add_quarter_turn(angle))), mul(sub(p, q), sine(angle))), sqrt(pi_x));
    }
}

// The same in f64, for an exact x >= LARGE_LIMIT. J and Y need an x of f32 precision.
template <Kind KIND, int ORDER> INLINE Ball evaluate_short_asymptotic_series(double x) {
    const double inverse = __drcp_rn(x), w = (KIND == I ? inverse : -inverse) * inverse;
    double coefficients[2 * LARGE_TERM_PAIRS] = {1}, p = 0, q = 0;
    UNROLL for (int k = 1; k < 2 * LARGE_TERM_PAIRS; k++)
        coefficients[k] = coefficients[k - 1] * get_asymptotic_factor<ORDER>(k) / (8 * k);
    UNROLL for (int k = LARGE_TERM_PAIRS - 1; k >= 0; k--)
        p = fma(p, w, coefficients[2 * k]), q = fma(q, w, coefficients[2 * k + 1]);
    q *= inverse;
    if constexpr (KIND != I) {
        constexpr double PHASE = -0.25 - 0.5 * QUARTER_TURNS<KIND, ORDER>;
        p *= compute_f32_sine(x, PHASE + 0.5), q *= compute_f32_sine(x, PHASE);
    }
    const double amplitude = KIND == I ? ::exp(x) * ::sqrt(inverse * (0.5 / PI.v)) : ::sqrt(inverse * (2 / PI.v));
    return {amplitude * (p - q), 0, amplitude * (fabs(p) + fabs(q)) * (LARGE_ULPS * EPSILON), UNKNOWN};
}

// Whether the value is a NaN or a limit, which `get_special_value` returns.
template <Kind KIND> INLINE bool has_special_value(Ball a) {
    return is_special(a) || (KIND == Y && (get_signs(a) == BELOW || get_signs(a) == EXACT));
}
template <Kind KIND, int ORDER> INLINE double get_special_value(Ball a) {
    if (a.v != a.v || (KIND == Y && get_signs(a) == BELOW)) return QUIET_NAN;
    return a.v == 0 ? -INF : ::copysign(KIND == I ? INF : 0.0, ORDER == 1 ? a.v : 1.0);
}

template <Kind KIND, int ORDER> OUTLINE Wide evaluate_wide(Wide a, double cutoff) {
    if (has_special_value<KIND>(a.b)) return of(get_special_value<KIND, ORDER>(a.b));
    const Ball x = screen::abs(to_ball(a));
    const bool is_negated = ORDER == 1 && a.b.v < 0, is_small = max_magnitude(x) < 2 * SMALL_LIMIT;
    if (min_magnitude(x) > (KIND == I ? MODIFIED_SERIES_LIMIT : OSCILLATING_SERIES_LIMIT))
        return with_sign(evaluate_asymptotic_series<KIND, ORDER>(abs(a), cutoff), is_negated);
    if (!is_small && !(x.m < 0x1p-6)) return make_unknown();
    // Cancellation would amplify the margin of the argument, so the series takes the midpoint unless that is small.
    const Wide argument = is_small ? a : Wide{{a.b.v, a.b.lo, 0, sign_of(a.b.lo)}, a.e};
    const Wide value = evaluate_power_series<KIND, ORDER>(
            argument, [&](Wide z) { return sum_power_series<KIND, ORDER>(to_ball(z), cutoff); });
    if (is_small || a.b.m == 0) return value;
    const double max_slope = KIND == J ? 1 : (2 + 2 / (x.v * x.v)) * (KIND == I ? fabs(to_double(value)) : 1);
    return add(value, widen({0, 0, max_slope * x.m, UNKNOWN}));
}

template <Kind KIND, int ORDER> INLINE Ball evaluate(Ball a) {
    if (has_special_value<KIND>(a)) return exact(get_special_value<KIND, ORDER>(a));
    if (max_magnitude(a) < SMALL_LIMIT)
        return evaluate_power_series<KIND, ORDER>(a, [](Ball z) { return sum_short_power_series<ORDER>(z); });
    const bool is_negated = ORDER == 1 && a.v < 0;
    if (KIND == I && overflows_exp(a)) return make_overflow(is_negated ? BELOW : ABOVE, 0x1p880);
    if (is_exact(a) && fabs(a.v) >= LARGE_LIMIT && (KIND == I || has_f32_precision(a.v)))
        return with_sign(evaluate_short_asymptotic_series<KIND, ORDER>(fabs(a.v)), is_negated);
    return to_ball(evaluate_wide<KIND, ORDER>(widen(a), NARROW_CUTOFF));
}

} // namespace bessel

#define DEFINE_BESSEL(name, kind, order) \
    namespace screen { \
    INLINE Ball name(Ball a) { return bessel::evaluate<bessel::kind, order>(a); } \
    } \
    namespace wide { \
    INLINE Wide name(Wide a) { return bessel::evaluate_wide<bessel::kind, order>(a, bessel::WIDE_CUTOFF); } \
    }
DEFINE_BESSEL(j0, J, 0) DEFINE_BESSEL(j1, J, 1) DEFINE_BESSEL(y0, Y, 0) DEFINE_BESSEL(y1, Y, 1)
DEFINE_BESSEL(i0, I, 0) DEFINE_BESSEL(i1, I, 1)
