// Evaluates a full batch of a single-binade tile from summaries alone. Most batches take this path.
#pragma once
#include "accuracy/accumulators.cuh"
#include "accuracy/outputs.cuh"
#include "accuracy/thresholds.cuh"

// In a FINITE_NORMAL batch, a zero output causes no event other than its extent.
INLINE Extent find_zero_extent(const Batch& batch, const Code (&ys)[BATCH]) {
    u32 count = 0;
    ArgCode first = ~ArgCode(0), last = 0;
    UNROLL for (int k = 0; k < BATCH; k++) {
        if (!Result::zero(ys[k])) continue;
        first = min(first, batch.samples[k].x.at[AXIS]);
        last = max(last, batch.samples[k].x.at[AXIS]);
        count++;
    }
    return reduce_extent(count, first, last);
}

// Whether a correctly rounded batch of finite values may replace a worst case of one of `paths`. Thresholds cannot
// exclude an error that equals a maximum, and most batches of some casts have one, so this compares whole ranks.
INLINE bool may_replace_worst_case(const Warp& warp, const Batch& batch, u32 paths) {
    u64 ulps = 0, absolute = 0, relative = 0;
    UNROLL for (int k = 0; k < BATCH; k++) {
        const Sample& sample = batch.samples[k];
        const Error error = compute_rounding_error<Result>(sample.miss, int(sample.flags) >> 16);
        ulps = max(ulps, get_rank(error.ulps));
        absolute = max(absolute, get_rank(error.abs));
        relative = max(relative, get_rank(compute_relative_error(sample, error)));
    }
    const u64 ranks[] = {ulps, counts_as_normal(batch.all_flags) ? ulps : 0, absolute,
                         (batch.all_flags & HAS_RELATIVE_ERROR) ? relative : 0, 1};
    bool may_replace = false;
    FOR_EACH_PATH(path, paths) {
        may_replace |= warp.sweep->paths[path].bound_count != 0;
        UNROLL for (u32 s = 0; s <= MAX_DISTANCE; s++)
            may_replace |= ranks[s] != 0 && ranks[s] >= warp.paths[path].get_rank_threshold(s, batch.lowest_prefix);
    }
    return may_replace;
}

// Adds the correctly rounded paths to `sums`, unless the batch exceeds a threshold. Returns the remaining paths.
INLINE u32 evaluate_correct_paths(const Warp& warp, const Batch& batch, u32 paths, CorrectlyRoundedSums& sums) {
    Code ys[BATCH];
    UNROLL for (int k = 0; k < BATCH; k++) ys[k] = batch.samples[k].rounded;
    u32 correct_paths = find_matching_paths(warp, paths, ys);
    if (correct_paths == 0) return paths;
    BatchSummary summary = summarize_batch<OutputClass::CORRECTLY_ROUNDED>(warp, 0, batch, ys, 0);
    if (warp_any(exceeds_thresholds(summary, warp.paths[0].shared_thresholds)) &&
            (Result::IS_PLAIN || warp_any(summary.may_exceed_tolerance || may_replace_worst_case(warp, batch, correct_paths))))
        return paths;
    sums.add(warp, correct_paths, summary);
    return paths & ~correct_paths;
}

// Evaluates the first of `paths` and those with the same outputs, in a FINITE_NORMAL batch. Those that need the general
// path are added to `deferred_paths`. Returns the remaining paths.
INLINE u32 evaluate_matching_paths(const Warp& warp, const Batch& batch, u32 paths, u32& deferred_paths) {
    Code ys[BATCH];
    read_outputs(warp, __ffs(paths) - 1, ys);
    const u32 matching_paths = (paths & paths - 1) ? find_matching_paths(warp, paths, ys) : paths;
    bool all_finite = true, any_zero = false;
    UNROLL for (int k = 0; k < BATCH; k++) {
        all_finite &= Result::finite(ys[k]);
        any_zero |= !Result::INTEGER && Result::zero(ys[k]);
    }
    const BatchSummary summary = summarize_batch<OutputClass::FINITE_NORMAL>(warp, 0, batch, ys, 0);
    const Extent zeros = warp_any(any_zero) ? find_zero_extent(batch, ys) : Extent{};
    FOR_EACH_PATH(path, matching_paths) {
        PathState& state = warp.paths[path];
        if (warp_any(!all_finite | exceeds_thresholds(summary, state.tile_thresholds))) {
            deferred_paths |= 1u << path;
            continue;
        }
        add_summary(state, summary);
        update_histogram(state, summary);
        if (zeros.count) merge_tile_extent(state.tile_extents[EXTENT_ZERO], zeros);
    }
    return paths & ~matching_paths;
}

// It makes no call while the batch is live, and so needs few registers. Returns the paths that need the general path.
INLINE u32 evaluate_fast_path(const Warp& warp, u32 index, u32 paths, CorrectlyRoundedSums& sums) {
    constexpr u32 UNIFORM_FLAGS = FINITE | HAS_RELATIVE_ERROR | UNDERFLOWS | SUBNORMAL_ARG;
    constexpr u32 SPECIAL_FLAGS = REPRESENTABLE | UNDERFLOWS | SUBNORMAL_ARG | SIDE_FLAG;
    ReferenceBatch references = evaluate_references(*warp.sweep, index, UNBOUNDED_COUNT);
    wait_for_copies();
    u32 any_flags = 0;
    UNROLL for (int k = 0; k < BATCH; k++) any_flags |= references.truths[k].flags;
    if (!warp_any(any_flags != 0)) {
        // Often half of all inputs give NaN or infinity. Constant fields let the compiler eliminate all but the hash.
        UNROLL for (int k = 0; k < BATCH; k++) references.truths[k] = make_nonfinite<Result>(references.truths[k].rounded);
        return evaluate_correct_paths(warp, prepare_batch(references, index, UNBOUNDED_COUNT), paths, sums);
    }
    const Batch batch = prepare_batch(references, index, UNBOUNDED_COUNT);
    if (warp_any((batch.any_flags & (UNRESOLVED | WIDE_MARGIN)) | ((batch.any_flags ^ batch.all_flags) & UNIFORM_FLAGS)))
        return paths;
    bool is_special = warp_any((batch.any_flags & SPECIAL_FLAGS) || !(batch.all_flags & HAS_RELATIVE_ERROR));
    // The test for correctly rounded paths is only an optimization, and rarely succeeds if it failed on a tile's first
    // two batches.
    bool is_tile_start = (index & warp.sweep->tile - 1) < 2 * LANES * BATCH;
    if (is_special || is_tile_start || sums.paths != 0) paths = evaluate_correct_paths(warp, batch, paths, sums);
    if (paths == 0 || is_special) return paths;
    u32 deferred_paths = 0;
    ROLLED while (paths != 0) paths = evaluate_matching_paths(warp, batch, paths, deferred_paths);
    return deferred_paths;
}
