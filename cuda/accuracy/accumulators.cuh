// Updates a warp's worst cases, counts and extents, and flushes them to global memory.
#pragma once
#include "accuracy/atomics.cuh"
#include "accuracy/warp_state.cuh"
#include "accuracy/worst_case.cuh"

// An event mask has a bit for each statistic, and above those a bit for each kind of extent.
INLINE constexpr u32 event_bit(u32 statistic) { return 1u << statistic; }
INLINE constexpr u32 extent_bit(u32 kind) { return 1u << (STATISTICS + kind); }

// A value whose high word is zero, which is under 2^-1042, ranks as zero.
INLINE u64 get_rank(double value) { return __double2hiint(value) ? bits_of(value) + 1 : 1; }

// Each lane passes a candidate for the worst case of `statistic`, or a rank of 0 for none.
OUTLINE void set_worst_case(Warp warp, u32 path, u32 statistic, u64 rank, Input x, Code y) {
    PathState& state = warp.paths[path];
    bool is_best = rank != 0 && rank >= state.get_rank_threshold(statistic, get_prefix(x.at[AXIS]));
    if (!warp_any(is_best)) return;
    is_best &= rank == warp_max(is_best ? rank : 0);
    UNROLL for (int k = 0; k < ARITY; k++) is_best &= ~x.at[k] == warp_max(is_best ? ArgCode(~x.at[k]) : ArgCode(0));
    if (lane_index() + 1 == __ffs(__ballot_sync(ALL_LANES, is_best))) {
        WorstCase candidate = {rank, {x.at[0], x.at[1], x.at[2]}, y}, &current = warp.worst_case(path, statistic);
        if (rank > state.ranks[statistic] || outranks(candidate, current)) {
            current = candidate;
            state.ranks[statistic] = rank;
            state.prefixes[statistic] = get_prefix(x.at[AXIS]);
        }
    }
    __syncwarp();
}

INLINE void count_event(Warp warp, u32 path, u32 statistic, u64 rank, Input x, Code y) {
    if (rank) atomicAdd(&warp.paths[path].counts[statistic], 1u);
    if (warp_any(rank != 0 && rank >= warp.paths[path].get_rank_threshold(statistic, get_prefix(x.at[AXIS]))))
        set_worst_case(warp, path, statistic, rank, x, y);
}

INLINE void merge_tile_extent(Extent& extent, const Extent& other) {
    if (lane_index() == 0)
        extent = {extent.count + other.count, max(extent.last, other.last), max(extent.not_first, other.not_first)};
}

// Counts each lane's `events`, and appends an unresolved sample to the buffer for MPFR.
INLINE void record_events(Warp warp, u32 path, Input x, Code y, u32 events) {
    const SweepParameters& sweep = *warp.sweep;
    ArgCode code = x.at[AXIS];
    u32 binade = AxisFormat::binade(code);
    constexpr u32 ALWAYS_RECORDED = (extent_bit(0) - 1) | extent_bit(EXTENT_UNRESOLVED);
    for (u32 pending = warp_or(events) & (sweep.has_intervals ? ~0u : ALWAYS_RECORDED); pending; pending &= pending - 1) {
        u32 bit = __ffs(pending) - 1;
        bool has_event = events >> bit & 1;
        if (bit < STATISTICS) count_event(warp, path, bit, has_event, x, y);
        else if (warp.tile_binade != MIXED_BINADES)
            merge_tile_extent(warp.paths[path].tile_extents[bit - STATISTICS], reduce_extent(has_event, code, code));
        else if (has_event) merge_global_extent(warp.extent(path, binade, bit - STATISTICS), {1, code, ~u64(code)});
    }
    if (events == extent_bit(EXTENT_UNRESOLVED) &&
        (!sweep.selected_binades || sweep.selected_binades[path * AxisFormat::BINADES + binade])) {
        // The count stops once it exceeds the capacity, which tells the host to run another pass.
        if (*(volatile u64*)sweep.unresolved_count > sweep.unresolved_capacity) return;
        u64 slot = atomicAdd(sweep.unresolved_count, 1ull);
        if (slot < sweep.unresolved_capacity) sweep.unresolved[slot] = {{x.at[0], x.at[1], x.at[2]}, y, path};
    }
}

INLINE Warp initialize_warp(const SweepParameters& sweep) {
    Warp warp = {&sweep, {threadIdx.x / LANES * sweep.path_count}, MIXED_BINADES};
    ROLLED for (u32 path = 0; path < sweep.path_count; path++) {
        PathState& state = warp.paths[path];
        state.sums[lane_index()] = {};
        if (HAS_MOMENTS) {
            state.moments[lane_index()] = {};
            state.squared_references[lane_index()] = 0;
        }
        state.counters[lane_index()] = {0, -1, 0};
        state.pair_count = state.relative_count = 0;
        if (!Result::IS_PLAIN) state.saturated_count = state.underflowed_count = 0;
        for (u32 b = lane_index(); b < BUCKETS; b += LANES) state.histogram[b] = 0;
        for (u32 s = lane_index(); s < STATISTICS; s += LANES) {
            const WorstCase& current = warp.worst_case(path, s);
            state.counts[s] = 0;
            state.ranks[s] = current.rank;
            state.prefixes[s] = current.rank ? get_prefix(current.args[AXIS]) : ~0u;
        }
    }
    return warp;
}

// Clears the tile's extents, and adopts any higher rank that another warp has reached.
INLINE void initialize_tile(const Warp& warp, u32 path) {
    PathState& state = warp.paths[path];
    for (u32 kind = lane_index(); kind < EXTENT_KINDS; kind += LANES) state.tile_extents[kind] = {};
    for (u32 s = lane_index(); s < STATISTICS; s += LANES) {
        u64 global_rank = *(volatile u64*)warp.global_rank(path, s);
        if (global_rank <= state.ranks[s]) continue;
        state.ranks[s] = global_rank;
        state.prefixes[s] = ~0u;
    }
}

INLINE void flush_tile(const Warp& warp, u32 tile) {
    __syncwarp();
    ROLLED for (u32 path = 0; path < warp.sweep->path_count; path++) {
        PathState& state = warp.paths[path];
        LaneCounters& counters = state.counters[lane_index()];
        u32 pair_counts = warp_sum(counters.pair_counts);
        u32 maximum = warp_max(u32(counters.tile_max_ulps + 1));
        counters = {counters.hash, -1, 0};
        if (lane_index() == 0) {
            state.pair_count += pair_counts & 0xffff;
            state.relative_count += pair_counts >> 16;
            if (warp.sweep->tile_maxima && path == 0) warp.sweep->tile_maxima[tile] = maximum;
            if (warp.tile_binade != MIXED_BINADES) update_maximum(warp.binade_maximum(path, warp.tile_binade), maximum);
        }
        for (u32 kind = lane_index(); kind < EXTENT_KINDS; kind += LANES)
            if (state.tile_extents[kind].count)
                merge_global_extent(warp.extent(path, warp.tile_binade, kind), state.tile_extents[kind]);
        for (u32 s = lane_index(); s < STATISTICS; s += LANES) update_maximum(warp.global_rank(path, s), state.ranks[s]);
    }
}

INLINE void flush_moments(const PathState& state, RawStatistics& statistics) {
    const ErrorMoments own = state.moments[lane_index()];
    double signed_error = warp_sum(own.signed_error), squared_error = warp_sum(own.squared_error);
    double squared_reference = warp_sum(state.squared_references[lane_index()]);
    if (lane_index() != 0) return;
    atomicAdd(&statistics.sum_signed, signed_error);
    atomicAdd(&statistics.sum_squared_error, squared_error);
    atomicAdd(&statistics.sum_squared_reference, squared_reference);
}

INLINE void flush_warp(const Warp& warp) {
    __syncwarp();
    ROLLED for (u32 path = 0; path < warp.sweep->path_count; path++) {
        const PathState& state = warp.paths[path];
        RawStatistics& statistics = warp.sweep->statistics[path];
        ErrorSums sums = {warp_sum(state.sums[lane_index()].abs), warp_sum(state.sums[lane_index()].rel)};
        if (HAS_MOMENTS) flush_moments(state, statistics);
        u64 hash = warp_sum(state.counters[lane_index()].hash);
        u32 misrounded_count = 0;
        for (u32 b = 1 + lane_index(); b < BUCKETS; b += LANES) {
            misrounded_count += state.histogram[b];
            if (state.histogram[b]) atomicAdd(&statistics.histogram[b], u64(state.histogram[b]));
        }
        misrounded_count = warp_sum(misrounded_count);
        if (lane_index() == 0) {
            atomicAdd(&statistics.sum_abs, sums.abs);
            atomicAdd(&statistics.sum_rel, sums.rel);
            atomicAdd(&statistics.hash, hash);
            atomicAdd(&statistics.relative_count, u64(state.relative_count));
            atomicAdd(&statistics.histogram[0], u64(state.pair_count - misrounded_count));
            if (!Result::IS_PLAIN) {
                atomicAdd(&statistics.saturated_count, u64(state.saturated_count));
                atomicAdd(&statistics.underflowed_count, u64(state.underflowed_count));
            }
        }
        for (u32 s = lane_index(); s < STATISTICS; s += LANES)
            if (state.counts[s]) atomicAdd(&statistics.counts[s], u64(state.counts[s]));
    }
}
