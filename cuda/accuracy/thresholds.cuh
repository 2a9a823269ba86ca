// Thresholds that tell from a batch's summary whether it may hold a new worst case or violate a bound.
#pragma once
#include "accuracy/limits.cuh"
#include "accuracy/summary.cuh"

INLINE AxisRange get_axis_range(const SweepParameters& sweep, u32 first_index, u32 last_index) {
    auto load_code = [&](u32 index) {
        return AxisFormat::code(load_arguments<AxisFormat::Stored, 1>(sweep.args[AXIS], index, sweep.count).at[0]);
    };
    const AxisFormat::Code varying_bits = sweep.order == ORDER_BY_BINADE ? AxisFormat::MIN_NORMAL - 1 : 0;
    return {load_code(min(first_index, last_index)) & ~varying_bits, load_code(last_index) | varying_bits};
}

OUTLINE void update_thresholds(Warp warp, u32 path, AxisRange remaining) {
    PathState& state = warp.paths[path];
    __syncwarp();
    // High words have rounding errors and cannot detect ties, unless the worst error is zero.
    auto high_word = [&](u32 s) {
        return state.ranks[s] <= 1 ? int(state.ranks[s]) : max(int((state.ranks[s] - 1) >> 32) - 1, 0);
    };
    auto prefix = [&](u32 s) { return state.ranks[s] == 1 ? state.prefixes[s] : 0; };
    Thresholds thresholds = {high_word(MAX_ULP), high_word(MAX_ULP_NORMAL), high_word(MAX_ABS), high_word(MAX_REL),
                             max(prefix(MAX_ULP), prefix(MAX_ABS)), prefix(MAX_ULP_NORMAL), prefix(MAX_REL),
                             state.prefixes[MAX_DISTANCE], state.ranks[MAX_DISTANCE]};
    const PathParameters& parameters = warp.sweep->paths[path];
    ROLLED for (u32 b = 0; b < parameters.bound_count; b++) {
        const BoundRule& bound = parameters.bounds[b];
        double limit = warp.tile_binade == MIXED_BINADES ? bound.limit : get_minimum_limit(bound, remaining);
        if (bound.measure == MEASURE_ABSOLUTE) thresholds.abs = min(thresholds.abs, __double2hiint(limit) - 1);
        if (bound.measure == MEASURE_RELATIVE) thresholds.rel = min(thresholds.rel, __double2hiint(limit) - 1);
        if (bound.measure == MEASURE_DISTANCE && limit < 0x1p62 && u64(limit) + 1 < thresholds.distance) {
            thresholds.distance = u64(limit) + 1;
            thresholds.distance_prefix = 0;
        }
    }
    auto wins_tie = [&](u32 worst_prefix) { return int(get_prefix(remaining.first) <= worst_prefix); };
    TileThresholds tile_thresholds = {
        min(thresholds.ulps - wins_tie(thresholds.zero_prefix),
                thresholds.normal_ulps - wins_tie(thresholds.normal_prefix)),
        thresholds.abs - wins_tie(thresholds.zero_prefix), thresholds.rel - wins_tie(thresholds.rel_prefix),
        u32(min(thresholds.distance - (thresholds.distance ? wins_tie(thresholds.distance_prefix) : 0), u64(~0u)))};
    if (lane_index() == 0) {
        state.thresholds = thresholds;
        state.tile_thresholds = tile_thresholds;
    }
    __syncwarp();
}

INLINE void update_shared_thresholds(const Warp& warp) {
    TileThresholds lowest = warp.paths[0].tile_thresholds;
    ROLLED for (u32 path = 0; path < warp.sweep->path_count; path++) {
        const TileThresholds thresholds = warp.paths[path].tile_thresholds;
        // If a distance of 0 can be the worst case, then so can every finite pair.
        lowest = {min(lowest.ulps, thresholds.distance ? thresholds.ulps : 0), min(lowest.abs, thresholds.abs),
                  min(lowest.rel, thresholds.rel), ~0u};
    }
    if (lane_index() == 0) warp.paths[0].shared_thresholds = lowest;
    __syncwarp();
}

INLINE bool exceeds_thresholds(const BatchSummary& summary, const Thresholds thresholds, u32 lowest_prefix) {
    int wins_zero_tie = lowest_prefix <= thresholds.zero_prefix;
    return (summary.max_ulps + wins_zero_tie >= thresholds.ulps) | (summary.max_abs + wins_zero_tie >= thresholds.abs) |
           (summary.max_normal_ulps + (lowest_prefix <= thresholds.normal_prefix) >= thresholds.normal_ulps) |
           (summary.max_rel + (lowest_prefix <= thresholds.rel_prefix) >= thresholds.rel) |
           ((summary.pair_counts != 0) &
            (summary.max_distance + (lowest_prefix <= thresholds.distance_prefix) >= Code(thresholds.distance)));
}
INLINE bool exceeds_thresholds(const BatchSummary& summary, const TileThresholds thresholds) {
    return (summary.max_ulps >= thresholds.ulps) | (summary.max_abs >= thresholds.abs) |
           (summary.max_rel >= thresholds.rel) | (summary.max_distance >= thresholds.distance) |
           summary.may_exceed_tolerance;
}
