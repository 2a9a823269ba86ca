// The loops over one run, which reduce each path's outputs to a summary in registers.
#pragma once
#include "runs/totals.cuh"

// The inputs of one iteration. From memory, that is 64 bytes of f32 outputs, which DRAM transfers together.
constexpr u32 LINEAR_GROUP = !IS_FUSED ? 16 : PATH_COUNT == 1 ? 4 : PATH_COUNT <= 4 ? 2 : 1;
constexpr u32 RECURRENCE_GROUP = !IS_FUSED ? 16 : PATH_COUNT == 1 ? 2 : 1;
// The inputs between two tests of whether a linear run needs its recurrence.
constexpr u32 MISMATCH_INTERVAL = 16;

// Calls `visit` with the hash key and every path's output, for each of COUNT inputs from `index` on.
template <u32 COUNT, class Visit> INLINE void visit_outputs(const RunParameters& parameters, u32 index, Visit visit) {
    const auto& args = parameters.sweep.args;
    Pack<Result::Stored, COUNT> stored;
    if constexpr (!IS_FUSED)
        stored = *(const decltype(stored)*)((const Result::Stored*)parameters.sweep.paths[parameters.first_path].outputs + index);
    UNROLL for (u32 k = 0; k < COUNT; k++) {
        Code ys[PATH_COUNT];
        UNROLL for (int path = 0; path < PATH_COUNT; path++) {
            if constexpr (IS_FUSED)
                stored.at[k] = call_path(path, get_consecutive_argument(args, 0, index + k),
                        get_consecutive_argument(args, 1, index + k), get_consecutive_argument(args, 2, index + k));
            ys[path] = Result::code(stored.at[k]);
        }
        visit(compute_hash_key(get_consecutive_input(args, index + k)), ys);
    }
}

// The summary of a path whose outputs are all RN(r).
INLINE RunSummary summarize_linear_run(const Run& run, u64 hash, bool is_regular) {
    RunSummary summary = {{}, hash, run.lower, run.upper, 0, run.flags, is_regular};
    UNROLL for (int kind = 0; kind < SUM_COUNT; kind++) summary.sums[kind] = run.sums[kind];
    return summary;
}

// Compares the outputs with RN(r), and returns the paths that differ. Stops early if `needs_recurrence` becomes true.
INLINE u32 compare_linear_run(const RunParameters& parameters, const Run& run, u32 start, u64& hash, bool& needs_recurrence) {
    const u32 step = run.step, compared_bits = (run.flags & RUN_IS_LINEAR) ? run.compared_bits : 0;
    const u32 recoverable_bits = (run.flags & RUN_HAS_RECURRENCE) ? compared_bits : 0;
    u32 expected = run.first_code, differences[PATH_COUNT] = {};
    ROLLED for (u32 offset = 0; offset < RUN_LENGTH && !needs_recurrence;) {
        ROLLED do {
            visit_outputs<LINEAR_GROUP>(parameters, start + offset, [&](u64 key, const Code(&ys)[PATH_COUNT]) {
                UNROLL for (int path = 0; path < PATH_COUNT; path++) differences[path] |= ys[path] ^ expected;
                hash += key * (expected + 1);
                expected += step;
            });
        } while ((offset += LINEAR_GROUP) % MISMATCH_INTERVAL != 0);
        u32 any_differences = 0;
        UNROLL for (int path = 0; path < PATH_COUNT; path++) any_differences |= differences[path];
        needs_recurrence = warp_any(any_differences & recoverable_bits);
    }
    u32 differing_paths = 0;
    UNROLL for (int path = 0; path < PATH_COUNT; path++) differing_paths |= (differences[path] & compared_bits) ? 1 << path : 0;
    return differing_paths;
}

// Generates r for consecutive inputs, by forward differences or by rotation.
struct Recurrence {
    double value, slope, curvature, third_difference, cosine, value_gain, slope_gain;

    INLINE explicit Recurrence(const Run& run) : value(run.value), slope(run.differences[0]) {
        const bool is_rotation = run.flags & RUN_IS_ROTATION;
        curvature = is_rotation ? 0 : run.differences[1];
        third_difference = is_rotation ? 0 : run.differences[2];
        cosine = is_rotation ? run.differences[1] : 1;
        value_gain = is_rotation ? run.differences[2] : 1;
        slope_gain = is_rotation ? -run.differences[2] : 0;
    }
    INLINE double advance() {
        const double current = value;
        value = fma(cosine, current, value_gain * slope);
        slope = fma(cosine, slope, fma(slope_gain, current, curvature));
        curvature += third_difference;
        return current;
    }
};

// One path's statistics over a run, in f32. A unit error is (y - r) / u, where u is r's sign and power of two. A scaled
// error is y - r times the run's scale.
struct PathErrors {
    float max_unit, max_scaled, max_rel, sums[SUM_SQUARED_REFERENCE];
    u32 max_distance;
    ZeroOutputs zeros;
    u64 hash;
};

struct RunErrors {
    PathErrors paths[PATH_COUNT];
    // The least |u|, and the least distance from r to a representable value or a midpoint, times the run's scale.
    float min_unit = __uint_as_float(F32::INFINITE), min_clearance = __uint_as_float(F32::INFINITE);
    float sum_squared_reference;
};

// The units, as fractions of u, of r's bits below an f32's last, and below the bit after that.
constexpr float FRACTION_UNIT = 0x1p-55f, CLEARANCE_UNIT = 0x1p-56f;
// The rounding errors of an error in f32: relative to it, and as a fraction of u.
constexpr double ERROR_SLACK = 0x1p-20, UNIT_ERROR_SLACK = 0x1p-46;

// The position of an f32 among all values, with both zeros at 0.
INLINE int get_ordinal(u32 code) { return int(code) < 0 ? F32::SIGN - code : code; }

INLINE RunErrors measure_run(const RunParameters& parameters, const Run& run, u32 start) {
    RunErrors errors = {};
    Recurrence recurrence(run);
    const DistanceCounter counter;
    const float run_scale = run.scale;
    u32 position = ZeroOutputs::FIRST_POSITION;
    ROLLED for (u32 offset = 0; offset < RUN_LENGTH; offset += RECURRENCE_GROUP) {
        visit_outputs<RECURRENCE_GROUP>(parameters, start + offset, [&](u64 key, const Code(&ys)[PATH_COUNT]) {
            const double reference = recurrence.advance();
            const u32 truncated = __float_as_uint(__double2float_rz(reference)), fraction_bits = __double2loint(reference) << 3;
            const u32 rounded = truncated + (fraction_bits >> 31), unit_bits = truncated & ~(F32::MIN_NORMAL - 1);
            const float inverse_unit = __uint_as_float(2 * __float_as_uint(1) - unit_bits), fraction = float(fraction_bits);
            const float significand = __uint_as_float(truncated) * inverse_unit, unit = __uint_as_float(unit_bits) * run_scale;
            const float inverse_significand = approximate_reciprocal(significand);
            errors.min_unit = fminf(errors.min_unit, fabsf(unit));
            errors.min_clearance = fminf(errors.min_clearance, fabsf(float(int(fraction_bits << 1)) * unit));
            if (HAS_MOMENTS) errors.sum_squared_reference += (significand * unit) * (significand * unit);
            UNROLL for (int path = 0; path < PATH_COUNT; path++) {
                PathErrors& own = errors.paths[path];
                const float y = __uint_as_float(ys[path]);
                const float error = fmaf(fraction, -FRACTION_UNIT, fmaf(y, inverse_unit, -significand));
                const float scaled = error * unit, rel = fabsf(error) * inverse_significand;
                own.max_unit = fmaxf(own.max_unit, fabsf(error));
                own.max_scaled = fmaxf(own.max_scaled, fabsf(scaled));
                own.max_rel = fmaxf(own.max_rel, rel);
                const float values[] = {fabsf(scaled), rel, scaled, scaled * scaled};
                UNROLL for (int kind = 0; kind < (HAS_MOMENTS ? SUM_SQUARED_REFERENCE : SUM_COUNT); kind++)
                    own.sums[kind] += values[kind];
                const u32 distance = __sad(get_ordinal(ys[path]), get_ordinal(rounded), 0);
                own.max_distance = max(own.max_distance, distance);
                counter.count(path, distance);
                if (y == 0) own.zeros.add(position);
                own.hash += key * (ys[path] + 1);
            }
            position += ZeroOutputs::POSITION_STEP;
        });
    }
    return errors;
}

// `shared` has only the fields that are common to all paths.
INLINE RunSummary summarize_errors(const Run& run, const RunErrors& shared, const PathErrors& own) {
    // The sums are NaN or infinite if an output is.
    const bool is_finite_sum = is_finite(own.sums[SUM_ABS] + own.sums[SUM_REL] + own.sums[SUM_SQUARED_ERROR]);
    // Two finite values of one sign are less than half of all codes apart.
    const bool is_counted = own.max_distance <= F32::SIGN;
    const bool is_regular = (run.flags & RUN_HAS_RECURRENCE) && shared.min_clearance > run.clearance / CLEARANCE_UNIT &&
                            is_finite_sum && is_counted;
    // The errors of RN(r) may be far below the recurrence's margin.
    if (own.max_distance == 0 && (run.flags & RUN_IS_LINEAR)) return summarize_linear_run(run, own.hash, is_regular);

    const double unscale = 1 / run.scale, ulps_per_unit = F32::MIN_NORMAL;
    const double unit_margin = run.margin / shared.min_unit * (1 + ERROR_SLACK) + UNIT_ERROR_SLACK;
    const double scaled_margin = run.margin + UNIT_ERROR_SLACK;
    auto bound = [&](float error, double margin, double sign) { return fmax(error + sign * (error * ERROR_SLACK + margin), 0.0); };
    return {{own.sums[SUM_ABS] * unscale, own.sums[SUM_REL], own.sums[SUM_SIGNED] * unscale,
             own.sums[SUM_SQUARED_ERROR] * unscale * unscale, shared.sum_squared_reference * unscale * unscale},
            own.hash,
            round_down(bound(own.max_unit, unit_margin, -1) * ulps_per_unit, bound(own.max_scaled, scaled_margin, -1) * unscale,
                       bound(own.max_rel, unit_margin * (1 + own.max_rel), -1)),
            round_up(bound(own.max_unit, unit_margin, 1) * ulps_per_unit, bound(own.max_scaled, scaled_margin, 1) * unscale,
                     bound(own.max_rel, unit_margin * (1 + own.max_rel), 1)),
            own.max_distance, RUN_IS_FINITE | RUN_COUNTS_AS_NORMAL | RUN_HAS_RELATIVE_ERROR, is_regular, own.zeros};
}
