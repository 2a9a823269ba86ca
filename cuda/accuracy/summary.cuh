// Reduces one lane's outputs of one path to sums and to the high words of its largest errors.
#pragma once
#include "accuracy/tolerance.cuh"
#include "accuracy/warp_state.cuh"

// The high word of a maximum over no outputs. It stays below a threshold of 0 even after a tie-break adds 1.
constexpr int NO_ERROR = -2;

struct BatchSums {
    double abs, rel;
    // These are dead code without HAS_MOMENTS.
    double signed_error, squared_error, squared_reference;
};

struct BatchSummary {
    BatchSums sums;
    u64 hash;
    int max_ulps, max_normal_ulps, max_abs, max_rel;
    Code max_distance;
    u32 pair_counts;
    u32 buckets; // one byte for each output
    bool may_exceed_tolerance; // not set for OutputClass::GENERAL
    u32 range_counts; // two 16-bit counts: saturated values, and in the upper half those that underflow totally
};

// What the caller knows about a lane's outputs.
enum class OutputClass {
    // All are correctly rounded, and their samples have the same flags.
    CORRECTLY_ROUNDED,
    // All outputs and exact values are finite, and no input or exact value is subnormal.
    FINITE_NORMAL,
    GENERAL,
};

// The histogram's buckets hold the distances 1, 2, 3-4, 5-8 and so on.
INLINE u32 get_bucket(u32 distance) { return 33 - __clz(distance - 1); }
INLINE u32 get_bucket(u64 distance) { return 65 - __clzll(distance - 1); }

// `unresolved_mask` has a bit for each output that is left to MPFR.
template <OutputClass CLASS>
INLINE BatchSummary summarize_batch(const Warp& warp, u32 path, const Batch& batch, const Code (&ys)[BATCH],
        u32 unresolved_mask) {
    constexpr bool IS_GENERAL = CLASS == OutputClass::GENERAL, IS_CORRECT = CLASS == OutputClass::CORRECTLY_ROUNDED;
    BatchSummary summary = {{}, batch.key_sum, NO_ERROR, NO_ERROR, NO_ERROR, NO_ERROR};
    u32 binade_maxima[BATCH];
    UNROLL for (int k = 0; k < BATCH; k++)
        binade_maxima[k] = IS_GENERAL && warp.tile_binade == MIXED_BINADES
                               ? *warp.binade_maximum(path, AxisFormat::binade(batch.samples[k].x.at[AXIS]))
                               : ~0u;
    UNROLL for (int k = 0; k < BATCH; k++) {
        const Sample& sample = batch.samples[k];
        Code y = ys[k], hashed = IS_GENERAL ? Result::canonical(y) : y;
        summary.hash += batch.keys[k] * (u64(hashed) ^ u64(hashed) >> 32);
        if (!Result::IS_PLAIN && !(unresolved_mask >> k & 1))
            summary.range_counts += (sample.flags & SATURATED) ? 1 : (sample.flags & TOTAL_UNDERFLOW) ? 0x10000 : 0;
        if (IS_GENERAL && !((sample.flags & FINITE) && Result::finite(y) && !(unresolved_mask >> k & 1))) continue;
        Error error = IS_CORRECT ? compute_rounding_error<Result>(sample.miss, int(sample.flags) >> 16)
                : sample.compute_error(y);
        double rel = compute_relative_error(sample, error);
        BatchSums& sums = summary.sums;
        sums = {sums.abs + error.abs, sums.rel + rel, sums.signed_error + error.signed_value,
                fma(error.abs, error.abs, sums.squared_error),
                fma(sample.get_reference(), sample.get_reference(), sums.squared_reference)};
        if (HAS_TOLERANCE && !IS_GENERAL)
            summary.may_exceed_tolerance |= (sample.flags & FINITE) && !is_clearly_within(*warp.sweep, sample, error);
        bool is_relative = !IS_GENERAL || (sample.flags & HAS_RELATIVE_ERROR);
        summary.pair_counts += is_relative ? ONE_RELATIVE_PAIR : ONE_PAIR;
        int ulps = __double2hiint(error.ulps);
        summary.max_ulps = max(summary.max_ulps, ulps);
        if (!IS_GENERAL || counts_as_normal(sample.flags)) summary.max_normal_ulps = max(summary.max_normal_ulps, ulps);
        summary.max_abs = max(summary.max_abs, __double2hiint(error.abs));
        if (is_relative) summary.max_rel = max(summary.max_rel, __double2hiint(rel));
        if (!IS_CORRECT) {
            Code distance = Result::distance(y, sample.rounded);
            summary.max_distance = max(summary.max_distance, distance);
            summary.buckets |= (distance ? get_bucket(distance) : 0) << 8 * k;
        }
        if (IS_GENERAL && u32(ulps) >= binade_maxima[k])
            atomicMax(warp.binade_maximum(path, AxisFormat::binade(sample.x.at[AXIS])), u32(ulps) + 1);
    }
    if (IS_CORRECT) {
        bool is_finite = batch.all_flags & FINITE, is_relative = batch.all_flags & HAS_RELATIVE_ERROR;
        summary.max_ulps = is_finite ? summary.max_ulps : NO_ERROR;
        summary.max_abs = is_finite ? summary.max_abs : NO_ERROR;
        summary.max_normal_ulps = counts_as_normal(batch.all_flags) ? summary.max_ulps : NO_ERROR;
        summary.max_rel = is_relative ? summary.max_rel : NO_ERROR;
        summary.pair_counts = is_relative ? summary.pair_counts : is_finite ? BATCH * ONE_PAIR : 0;
    }
    return summary;
}

INLINE void add_summary(PathState& state, const BatchSummary& summary, bool is_maximum_over_normals = false) {
    ErrorSums sums = state.sums[lane_index()];
    LaneCounters counters = state.counters[lane_index()];
    state.sums[lane_index()] = {sums.abs + summary.sums.abs, sums.rel + summary.sums.rel};
    if (HAS_MOMENTS) {
        ErrorMoments moments = state.moments[lane_index()];
        state.moments[lane_index()] = {moments.signed_error + summary.sums.signed_error,
                                       moments.squared_error + summary.sums.squared_error};
        state.squared_references[lane_index()] += summary.sums.squared_reference;
    }
    state.counters[lane_index()] = {
        counters.hash + summary.hash,
        max(counters.tile_max_ulps, is_maximum_over_normals ? summary.max_normal_ulps : summary.max_ulps),
        counters.pair_counts + summary.pair_counts};
    if (!Result::IS_PLAIN && summary.range_counts != 0) {
        atomicAdd(&state.saturated_count, summary.range_counts & 0xffff);
        atomicAdd(&state.underflowed_count, summary.range_counts >> 16);
    }
}

INLINE void update_histogram(PathState& state, const BatchSummary& summary) {
    UNROLL for (int k = 0; k < BATCH; k++) atomicAdd(&state.histogram[summary.buckets >> 8 * k & 0xff], 1u);
}

// The sums, in registers, of consecutive batches in which the same set of paths rounded correctly.
struct CorrectlyRoundedSums {
    BatchSummary total = {{}, 0, NO_ERROR};
    u32 paths = 0;

    INLINE void flush(const Warp& warp) {
        FOR_EACH_PATH(path, paths) add_summary(warp.paths[path], total);
        *this = {};
    }
    INLINE void add(const Warp& warp, u32 correct_paths, const BatchSummary& summary) {
        if (correct_paths != paths) flush(warp);
        paths = correct_paths;
        const BatchSums &own = total.sums, &other = summary.sums;
        total.sums = {own.abs + other.abs, own.rel + other.rel, own.signed_error + other.signed_error,
                      own.squared_error + other.squared_error, own.squared_reference + other.squared_reference};
        total.hash += summary.hash;
        total.max_ulps = max(total.max_ulps, summary.max_ulps);
        total.pair_counts += summary.pair_counts;
        if (!Result::IS_PLAIN) total.range_counts += summary.range_counts;
    }
};
