// Evaluates any batch, with classification and ranking of the outputs that need them.
#pragma once
#include "accuracy/classify.cuh"
#include "accuracy/outputs.cuh"
#include "accuracy/thresholds.cuh"

// The batch starts at index `start`, in a tile that ends before index `end`.
INLINE void evaluate_general_path(const Warp& warp, u32 start, u32 end, u32 paths) {
    const u32 index = start + lane_index() * BATCH, count = warp.sweep->count;
    const Batch batch = prepare_batch(evaluate_references(*warp.sweep, index, count), index, count);
    wait_for_copies();
    FOR_EACH_PATH(path, paths) {
        Code ys[BATCH];
        read_outputs(warp, path, ys);
        u32 unresolved_mask = 0;
        bool has_wrong_class = false;
        UNROLL for (int k = 0; k < BATCH; k++) {
            const Sample& sample = batch.samples[k];
            bool differs = Result::canonical(ys[k]) != sample.rounded ||
                    (Result::HAS_POISON && ys[k] == Result::code(Result::POISON));
            bool is_finite_pair = (sample.flags & FINITE) && Result::finite(ys[k]);
            bool is_special = !is_finite_pair ||
                    (sample.flags & (REPRESENTABLE | SUBNORMAL_ARG | UNDERFLOWS | SIDE_FLAG)) ||
                    Result::zero(ys[k]);
            u64 tolerance_rank = WITHIN_TOLERANCE;
            if (HAS_TOLERANCE && !(is_finite_pair && is_clearly_within(*warp.sweep, sample, sample.compute_error(ys[k]))))
                tolerance_rank = rank_tolerance_failure(*warp.sweep, sample, ys[k]);
            const u32 flags = sample.flags | (tolerance_rank == NEAR_TOLERANCE ? UNRESOLVED : 0);
            if (warp_any((flags & (UNRESOLVED | WIDE_MARGIN)) || (differs && is_special))) {
                unresolved_mask |= classify_output(warp, path, sample.x, sample.rounded, flags, ys[k]) << k;
                has_wrong_class |= differs && !is_finite_pair;
            }
            if (HAS_TOLERANCE && warp_any(tolerance_rank > NEAR_TOLERANCE))
                record_tolerance_failure(warp, path, sample.x, ys[k], (unresolved_mask >> k & 1) ? 0 : tolerance_rank);
        }
        PathState& state = warp.paths[path];
        const BatchSummary summary = summarize_batch<OutputClass::GENERAL>(warp, path, batch, ys, unresolved_mask);
        add_summary(state, summary, warp.sweep->tile_maxima_are_normal);
        if (warp_any(summary.buckets != 0)) update_histogram(state, summary);
        if (warp_any(exceeds_thresholds(summary, state.thresholds, batch.lowest_prefix) ||
                     (has_wrong_class && warp.sweep->paths[path].bound_count))) {
            UNROLL for (int k = 0; k < BATCH; k++)
                update_ranking(warp, path, batch.samples[k], ys[k],
                        !(unresolved_mask >> k & 1) && !(batch.samples[k].flags & PADDING));
            update_thresholds(warp, path, warp.tile_binade == MIXED_BINADES
                    ? AxisRange{} : get_axis_range(*warp.sweep, start + LANES * BATCH, end - 1));
            if (warp.tile_binade != MIXED_BINADES) update_shared_thresholds(warp);
        }
    }
}
