// Expands the reference over each run of consecutive inputs, as a cubic with a rigorous margin.
//
// The preceding source defines the formats, ARITY and AXIS, and IS_SINUSOID: whether r is sin or cos of the axis. It also
// defines four functions of the arguments. `enclose_value` and `enclose_derivatives` give r and its derivatives up to
// the third at one input. `bound_value` and `bound_fourth_derivative` take a ball that covers a run.
#include "reference/truth.cuh"
#include "runs/inputs.cuh"
#include "runs/support.cuh"

// The index in a run of the center of the expansion.
constexpr int CENTER = RUN_LENGTH / 2;
// An error below this affects no statistic, so its variation over a run does not matter.
constexpr double NEGLIGIBLE_RADIUS = 0x1p-400;
// From this spacing of the inputs on, a rotation is more accurate than a cubic.
constexpr double MIN_ROTATION_SPACING = 0x1p-17;
// With a larger margin, relative to r, so many runs have an ambiguous input that a recurrence saves no time.
constexpr double MAX_RECURRENCE_MARGIN = 0x1p-38;
// The rounding errors of RUN_LENGTH steps of forward differences, relative to the value and to its variation.
constexpr double VALUE_DRIFT = 272 * 0x1p-53, VARIATION_DRIFT = 2100 * 0x1p-53;
// The rounding errors of one rotation of a unit vector.
constexpr double ROTATION_DRIFT = 0x1.8p-52;
// The rounding errors of a few operations, relative to their terms.
constexpr double ROUNDING_SLACK = 0x1p-49;
// Under this many ULP from RN(r), a recurrence would be ambiguous at every input.
constexpr double MAX_ANCHORED_ULPS = 0x1p-20;
constexpr double MAX_STEP = 4096;

// Calls `function` on the arguments of `x`, with `axis` in place of that argument.
template <class Function> INLINE auto call_at(Function function, Input x, Ball axis) {
    return function(AXIS == 0 ? axis : exact(Arg0::widen(x.at[0])), AXIS == 1 ? axis : exact(Arg1::widen(x.at[1])),
                    AXIS == 2 ? axis : exact(Arg2::widen(x.at[2])));
}

// At t inputs from the center, r is `center.v` + `center.lo` + `line_slope` * t + the cubic of `terms`, within `margin`.
struct Expansion {
    Ball center;
    // A whole number of ULP.
    double line_slope;
    double terms[3], margin;

    INLINE double evaluate_cubic(double t) const { return t * fma(t, fma(t, terms[2], terms[1]), terms[0]); }
    INLINE double bound_cubic() const {
        return CENTER * (fabs(terms[0]) + CENTER * (fabs(terms[1]) + CENTER * fabs(terms[2]))) * (1 + ROUNDING_SLACK);
    }
};

INLINE bool is_normal_result(double value) { return exponent_of(value) >= Result::EMIN && exponent_of(value) < Result::EMAX; }
INLINE double get_ulp(double value) { return power_of_two(exponent_of(value) - Result::MANTISSA); }

// Taylor's formula, with Lagrange's remainder.
INLINE Expansion expand_reference(Input x, Ball domain, double spacing) {
    const auto derivatives = call_at(enclose_derivatives, x, exact(domain.v));
    Ball terms[4];
    double power = 1;
    UNROLL for (int k = 0; k < 4; k++) {
        const Ball derivative = k < 3 ? derivatives.at[k + 1] : call_at(bound_fourth_derivative, x, domain).at[0];
        terms[k] = call_outlined<screen::mul>(derivative, exact(power *= spacing));
    }
    const Ball center = derivatives.at[0];
    const double step = is_normal_result(center.v) ? rint(terms[0].v / get_ulp(center.v)) : 0;
    const double line_slope = step != 0 && fabs(step) < MAX_STEP ? step * get_ulp(center.v) : 0;
    terms[0] = call_outlined<screen::add>(terms[0], exact(-line_slope));
    const double remainder = get_radius(terms[2]) / 6 + CENTER * max_magnitude(terms[3]) / 24;
    const double margin = center.m + CENTER * (get_radius(terms[0]) + CENTER * (get_radius(terms[1]) / 2 + CENTER * remainder));
    Expansion expansion = {center, line_slope, {terms[0].v, terms[1].v / 2, terms[2].v / 6}};
    expansion.margin = margin * MARGIN_INFLATION + expansion.bound_cubic() * ROUNDING_SLACK;
    return expansion;
}

// Whether the expansion agrees with the screen at `t`. That guards against a wrong derivative.
INLINE bool check_expansion(const Expansion& expansion, Input x, double center, double spacing, double t) {
    const Ball actual = call_at(enclose_value, x, exact(center + t * spacing)).at[0];
    const double change = (actual.v - expansion.center.v) - expansion.line_slope * t;
    const double difference = change + (actual.lo - expansion.center.lo) - expansion.evaluate_cubic(t);
    const double terms = fabs(actual.v - expansion.center.v) + fabs(change) + fabs(actual.lo) + fabs(expansion.center.lo);
    return fabs(difference) <= expansion.margin + actual.m + terms * ROUNDING_SLACK;
}

// Two-point Gauss quadrature over the run, which is exact for a cubic.
INLINE void set_linear_sums(Run& run, const Expansion& expansion, const Truth<Result>& truth) {
    const double node_distance = sqrt((double(RUN_LENGTH) * RUN_LENGTH - 1) / 12);
    UNROLL for (int sign = -1; sign <= 1; sign += 2) {
        const double t = sign * node_distance - 0.5, miss = truth.miss + expansion.evaluate_cubic(t);
        const double reference = truth.base + expansion.line_slope * t + miss;
        const double relative_error = (run.flags & RUN_HAS_RELATIVE_ERROR) ? fabs(miss / reference) : 0;
        const double values[SUM_KINDS] = {fabs(miss), relative_error, -miss, miss * miss, reference * reference};
        UNROLL for (int kind = 0; kind < SUM_KINDS; kind++) run.sums[kind] += values[kind] * (RUN_LENGTH / 2);
    }
}

// A recurrence for an r that is too near RN(r) for a cubic to resolve. It stays one f64 ULP from RN(r), on r's side.
INLINE void set_anchored_recurrence(Run& run, const Expansion& expansion, double base, u32 side, double max_miss) {
    const double scale = power_of_two(-exponent_of(base)), first = base - expansion.line_slope * CENTER;
    run.flags |= RUN_HAS_RECURRENCE;
    run.value = double_of(bits_of(first) + (side == sign_of(base) ? 1 : -1));
    run.differences[0] = expansion.line_slope;
    run.scale = scale;
    run.margin = (max_miss * scale + screen::EPSILON) * MARGIN_INFLATION;
}

// Makes the run linear, if r less the line stays in `enclosure`, and that decides the rounding.
INLINE void set_linear_run(Run& run, const Expansion& expansion, Ball enclosure) {
    const Truth<Result> truth = decide<Result, true>(enclosure, 0);
    const Code magnitude = Result::magnitude(truth.rounded);
    const double ulp = power_of_two(truth.unit), max_miss = (fabs(truth.miss) + enclosure.m) * MARGIN_INFLATION;
    const bool is_side_unknown = truth.flags & SIDE_UNKNOWN;
    if (truth.flags & UNRESOLVED) return;
    if (is_side_unknown && (magnitude <= Result::MIN_NORMAL || max_miss > MAX_ANCHORED_ULPS * ulp)) return;
    int step = 0;
    if (expansion.line_slope != 0) {
        if (!(truth.flags & FINITE)) return;
        step = int(expansion.line_slope / (truth.base < 0 ? -ulp : ulp));
        const u32 reach = abs(step) * CENTER + 1;
        // Exact ties round by parity, which a step changes.
        const bool may_be_tie = is_exact(enclosure) && !(truth.flags & REPRESENTABLE);
        if (may_be_tie || Result::binade(magnitude - reach) != Result::binade(magnitude + reach)) return;
    }
    run.flags = RUN_IS_LINEAR;
    run.first_code = truth.rounded - step * CENTER;
    run.step = step;
    run.compared_bits = Result::nan(truth.rounded) ? Result::QUIET_NAN_BITS : ~0u;
    if (!(truth.flags & FINITE)) return;

    const bool is_relative = !(truth.flags & UNDERFLOWS) && magnitude != 0;
    run.flags |= RUN_IS_FINITE | ((truth.flags & UNDERFLOWS) ? 0 : RUN_COUNTS_AS_NORMAL) |
                 (is_relative ? RUN_HAS_RELATIVE_ERROR : 0);
    if (!Result::IS_PLAIN)
        run.flags |= (truth.flags & SATURATED) ? RUN_IS_SATURATED : (truth.flags & TOTAL_UNDERFLOW) ? RUN_UNDERFLOWS_TOTALLY : 0;
    const double min_miss = fmax(fabs(truth.miss) - expansion.margin, 0.0) / MARGIN_INFLATION;
    const double min_reference = fabs(truth.base) - fabs(expansion.line_slope) * CENTER - max_miss;
    run.lower = round_down(min_miss / ulp, min_miss, is_relative ? min_miss / (fabs(truth.base) + max_miss) : 0);
    run.upper = round_up(max_miss / ((truth.flags & ULP_UNKNOWN) ? ulp / 2 : ulp), max_miss,
                         is_relative ? max_miss / min_reference : 0);
    set_linear_sums(run, expansion, truth);
    const bool is_off_grid = !is_side_unknown && !(truth.flags & REPRESENTABLE);
    if (HAS_RECURRENCES && is_off_grid && max_miss < MAX_ANCHORED_ULPS * ulp && is_normal_result(truth.base / 2)) {
        const u32 side = enclosure.v == truth.base ? enclosure.side : sign_of(truth.miss);
        set_anchored_recurrence(run, expansion, truth.base, side, max_miss);
    }
}

// `max_value` bounds |r|.
INLINE void set_recurrence_margin(Run& run, u32 flags, double max_value, double margin) {
    if (!is_normal_result(max_value) || !(margin < max_value * MAX_RECURRENCE_MARGIN)) return;
    run.flags |= RUN_HAS_RECURRENCE | flags;
    run.scale = power_of_two(-exponent_of(max_value));
    run.margin = run.clearance = margin * run.scale * MARGIN_INFLATION;
}

INLINE void set_cubic_recurrence(Run& run, Expansion expansion) {
    expansion.terms[0] += expansion.line_slope;
    const double t = -CENTER, variation = expansion.bound_cubic(), max_value = fabs(expansion.center.v) + variation;
    const auto [linear, quadratic, cubic] = expansion.terms;
    run.value = expansion.center.v + expansion.evaluate_cubic(t);
    run.differences[0] = linear + quadratic * (2 * t + 1) + cubic * (3 * t * (t + 1) + 1);
    run.differences[1] = 2 * quadratic + cubic * (6 * t + 6);
    run.differences[2] = 6 * cubic;
    set_recurrence_margin(run, 0, max_value, expansion.margin + max_value * VALUE_DRIFT + variation * VARIATION_DRIFT);
}

// Each step rotates (r, r') by the spacing. That preserves the norm of an error, so the errors add up.
INLINE void set_rotation(Run& run, Input x, double spacing) {
    const auto first = call_at(enclose_derivatives, x, exact(AxisFormat::widen(x.at[AXIS])));
    const Ball cosine = call_outlined<screen::cos>(exact(spacing)), sine = call_outlined<screen::sin>(exact(spacing));
    run.value = first.at[0].v;
    run.differences[0] = first.at[1].v;
    run.differences[1] = cosine.v;
    run.differences[2] = sine.v;
    const double step_error = sqrt(get_radius(cosine) * get_radius(cosine) + get_radius(sine) * get_radius(sine));
    const double margin = get_radius(first.at[0]) + get_radius(first.at[1]) + RUN_LENGTH * (step_error + ROTATION_DRIFT);
    set_recurrence_margin(run, RUN_IS_ROTATION, 1, margin);
}

// `x` is the run's first input.
INLINE Run expand_run(Input x) {
    Run run = {};
    const u32 code = x.at[AXIS];
    if (has_subnormal(x) || !(AxisFormat::normal(code) || AxisFormat::nan(code))) return run;
    const double center = AxisFormat::widen(code + CENTER), spacing = AxisFormat::widen(code + 1) - AxisFormat::widen(code);
    if constexpr (IS_SINUSOID && HAS_RECURRENCES) {
        if (fabs(spacing) >= MIN_ROTATION_SPACING) return set_rotation(run, x, spacing), run;
    }
    const Ball domain = AxisFormat::nan(code) ? exact(center) : Ball{center, 0, fabs(spacing) * CENTER, UNKNOWN};
    const Ball range = call_at(bound_value, x, domain).at[0];
    if (is_unbounded(range)) return run;
    const bool is_constant = !is_finite(range.v) || get_radius(range) < NEGLIGIBLE_RADIUS;
    Expansion expansion = {range, 0, {}, range.m};
    Ball enclosure = range;
    if (!is_constant) {
        expansion = expand_reference(x, domain, spacing);
        const double radius = expansion.margin + expansion.bound_cubic();
        if (!is_finite(radius + expansion.center.v) || !check_expansion(expansion, x, center, spacing, -CENTER) ||
                !check_expansion(expansion, x, center, spacing, CENTER - 1))
            return run;
        enclosure = normalize_ball(expansion.center.v, expansion.center.lo, radius, UNKNOWN);
    }
    if constexpr (!Result::IS_PLAIN) {
        // The limit replaces r, so it does not vary over the run.
        if (decide<Result, true>(enclosure, 0).flags & SATURATED) expansion = {enclosure = exact(enclosure.v)};
    }
    set_linear_run(run, expansion, enclosure);
    if (HAS_RECURRENCES && !is_constant && !(run.flags & RUN_HAS_RECURRENCE)) set_cubic_recurrence(run, expansion);
    return run;
}

extern "C" __global__ void __launch_bounds__(RUN_BLOCK_THREADS) expand_runs(const __grid_constant__ RunParameters parameters) {
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= parameters.sweep.count / RUN_LENGTH) return;
    store_run(parameters, index, expand_run(get_consecutive_input(parameters.sweep.args, index * RUN_LENGTH)));
}
