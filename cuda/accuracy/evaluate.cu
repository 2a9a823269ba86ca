// The evaluator's entry points. It computes the reference once for each input, and compares every path with it.
//
// The preceding source defines the formats Arg0, Arg1, Arg2 and Result; ARITY; AXIS, the argument whose binades are
// reported; HAS_MOMENTS and HAS_TOLERANCE, which add statistics; and what reference/stages.cuh needs.
//
// Each warp processes one tile at a time, independently of the others. A lane reduces a batch of a path's outputs to a
// summary, and outputs are ranked individually only if that exceeds a threshold. Paths with equal outputs share one
// summary, and correctly rounded paths share running sums.
#include "accuracy/fast_path.cuh"
#include "accuracy/general_path.cuh"

// Limits the kernel to 128 registers a thread.
constexpr int MIN_RESIDENT_BLOCKS = 8;

INLINE void evaluate_batch(const Warp& warp, u32 start, u32 end, u32 paths, CorrectlyRoundedSums& sums) {
    const SweepParameters& sweep = *warp.sweep;
    u32 index = start + lane_index() * BATCH;
    // The copies overlap with the computation of the reference.
    prefetch_outputs(warp, paths, index);
    if (warp.tile_binade != MIXED_BINADES && start + LANES * BATCH <= end)
        paths = evaluate_fast_path(warp, index, paths, sums);
    if (paths != 0) {
        // Flushing frees the registers of the sums.
        sums.flush(warp);
        evaluate_general_path(warp, start, end, paths);
    }
    poison_outputs(sweep, index);
}

INLINE void begin_tile(const Warp& warp, AxisRange range) {
    ROLLED for (u32 path = 0; path < warp.sweep->path_count; path++) {
        initialize_tile(warp, path);
        update_thresholds(warp, path, range);
    }
    update_shared_thresholds(warp);
}

extern "C" __global__ void __launch_bounds__(WARPS_PER_BLOCK * LANES, MIN_RESIDENT_BLOCKS) evaluate(const __grid_constant__ SweepParameters sweep) {
    Warp warp = initialize_warp(sweep);
    u32 tile_count = sweep.tile_list ? sweep.listed_count : (sweep.count + sweep.tile - 1) / sweep.tile;
    ROLLED for (u32 i; (i = claim_tile(sweep.next_tile)) < tile_count;) {
        u32 tile = permute_tile_index(i, tile_count), paths = (1u << sweep.path_count) - 1;
        if (sweep.tile_list) {
            paths &= sweep.tile_list[tile];
            tile = sweep.tile_list[tile] >> MAX_PATHS;
        }
        u32 start = tile * sweep.tile, end = min(start + sweep.tile, sweep.count);
        const AxisRange range = get_axis_range(sweep, start, end - 1);
        warp.tile_binade = sweep.order != ORDER_NONE && AxisFormat::binade(range.first) == AxisFormat::binade(range.last)
                               ? AxisFormat::binade(range.first)
                               : MIXED_BINADES;
        begin_tile(warp, range);
        CorrectlyRoundedSums sums;
        ROLLED for (; start < end; start += LANES * BATCH) evaluate_batch(warp, start, end, paths, sums);
        sums.flush(warp);
        flush_tile(warp, tile);
    }
    flush_warp(warp);
}

// Writes the reference's enclosure and rounding at the given inputs, which the host checks against MPFR.
extern "C" __global__ void audit(const AuditParameters parameters) {
    u32 i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= parameters.count) return;
    AuditSample& sample = parameters.samples[i];
    const Input x = {ArgCode(sample.args[0]), ArgCode(sample.args[1]), ArgCode(sample.args[2])};
    int scale;
    const Ball ball = split_scale(first_stage(Arg0::widen(x.at[0]), Arg1::widen(x.at[1]), Arg2::widen(x.at[2])), scale);
    const Exact truth = evaluate_reference(x);
    sample = {ball.v, ball.lo, ball.m, ball.side, scale, {x.at[0], x.at[1], x.at[2]}, truth.rounded, truth.flags};
}
