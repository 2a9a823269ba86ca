// Accumulates the statistics of regular runs, and lists the others for the general evaluator.
//
// The preceding source defines the formats, ARITY, AXIS, HAS_MOMENTS, HAS_TOLERANCE, PATH_COUNT and IS_FUSED, and
// declares `call_path`. A fused kernel computes the outputs with that; any other reads one path's from memory.
#include "runs/loops.cuh"

// What one lane leaves to the general evaluator, as masks of the sweep's paths.
struct DeferredPaths {
    u32 masks[DEFERRED_LISTS];

    INLINE void add(u32 sweep_path, u32 deferred_lanes) {
        masks[DEFERRED_TILES] |= u32(deferred_lanes == ALL_LANES) << sweep_path;
        masks[DEFERRED_RUNS] |= u32(deferred_lanes != ALL_LANES && (deferred_lanes >> lane_index() & 1)) << sweep_path;
    }
};

INLINE DeferredPaths accumulate_tile(const RunParameters& parameters, u32 run_index) {
    const Run run = load_run(parameters, run_index);
    const u32 start = run_index * RUN_LENGTH, first_code = get_consecutive_argument(parameters.sweep.args, AXIS, start);
    const u32 flags = run.flags;
    DeferredPaths deferred = {};
    if (__popc(__ballot_sync(ALL_LANES, flags == 0)) > MAX_DEFERRED_RUNS) {
        deferred.masks[DEFERRED_TILES] = ((1 << PATH_COUNT) - 1) << parameters.first_path;
        return deferred;
    }
    bool needs_recurrence = warp_any((flags & (RUN_IS_LINEAR | RUN_HAS_RECURRENCE)) == RUN_HAS_RECURRENCE);
    u64 hash = 0;
    const u32 differing_paths = compare_linear_run(parameters, run, start, hash, needs_recurrence);
    if (!needs_recurrence) {
        ROLLED for (u32 path = 0; path < PATH_COUNT; path++) {
            const RunSummary summary = summarize_linear_run(run, hash, flags != 0 && !(differing_paths >> path & 1));
            deferred.add(parameters.first_path + path, add_runs(parameters, path, first_code, summary));
        }
    } else if constexpr (HAS_RECURRENCES) {
        const RunErrors errors = measure_run(parameters, run, start);
        // Loading it again frees its registers in the loop.
        const Run reloaded = load_run(parameters, run_index);
        u32 max_distance = 0;
        UNROLL for (u32 path = 0; path < PATH_COUNT; path++) {
            const RunSummary summary = summarize_errors(reloaded, errors, errors.paths[path]);
            deferred.add(parameters.first_path + path, add_runs(parameters, path, first_code, summary));
            max_distance = max(max_distance, errors.paths[path].max_distance);
        }
        flush_run_counts(max_distance, (deferred.masks[DEFERRED_RUNS] | deferred.masks[DEFERRED_TILES]) >> parameters.first_path);
    }
    return deferred;
}

INLINE void append_deferred(const RunParameters& parameters, u32 list, u32 index, u32 paths) {
    if (paths != 0) parameters.deferred[list][atomicAdd(&parameters.counters->deferred[list], 1u)] = index << MAX_PATHS | paths;
}

extern "C" __global__ void __launch_bounds__(RUN_BLOCK_THREADS) accumulate_runs(const __grid_constant__ RunParameters parameters) {
    const u32 tile_count = parameters.sweep.count / RUN_TILE;
    clear_totals();
    ROLLED for (u32 i; (i = claim_tile(&parameters.counters->next_tile[parameters.first_path])) < tile_count;) {
        const u32 tile = permute_tile_index(i, tile_count), run_index = tile * LANES + lane_index();
        const DeferredPaths deferred = accumulate_tile(parameters, run_index);
        append_deferred(parameters, DEFERRED_RUNS, run_index, deferred.masks[DEFERRED_RUNS]);
        constexpr u32 TILE_RUNS = DEFERRED_TILE / RUN_LENGTH;
        if (run_index % TILE_RUNS == 0)
            append_deferred(parameters, DEFERRED_TILES, run_index / TILE_RUNS, deferred.masks[DEFERRED_TILES]);
    }
    flush_totals(parameters);
}
