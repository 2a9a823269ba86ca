// Stages the paths' outputs in shared memory, compares them, and poisons them after use.
#pragma once
#include "accuracy/warp_state.cuh"

INLINE Outputs* get_output_address(const SweepParameters& sweep, u32 path, u32 index) {
    return (Outputs*)((Result::Stored*)sweep.paths[path].outputs + index);
}

// Calls `visit` for every index up to the highest bit of `paths`, and possibly for the next one. A branch after every
// call would prevent the calls from overlapping.
template <class Visit> INLINE void visit_paths_in_pairs(u32 paths, Visit visit) {
    UNROLL for (u32 first = 0; first < MAX_PATHS; first += 2) {
        if (first > 0 && paths >> first == 0) break;
        visit(first);
        visit(first + 1);
    }
}

// `wait_for_copies` must be called before `read_outputs`.
INLINE void prefetch_outputs(const Warp& warp, u32 paths, u32 index) {
    const SweepParameters& sweep = *warp.sweep;
    visit_paths_in_pairs(paths, [&](u32 path) {
        if (path < sweep.path_count)
            start_copy(&warp.paths[path].outputs[lane_index()], get_output_address(sweep, path, index));
    });
}

INLINE void read_outputs(const Warp& warp, u32 path, Code (&ys)[BATCH]) {
    const Outputs outputs = warp.paths[path].outputs[lane_index()];
    UNROLL for (int k = 0; k < BATCH; k++) ys[k] = Result::code(outputs.at[k]);
    // If no NaN is the poison, a canonical NaN lets every overflow to NaN match its reference.
    if constexpr (!Result::HAS_POISON) {
        UNROLL for (int k = 0; k < BATCH; k++) ys[k] = Result::canonical(ys[k]);
    }
}

// The subset of `paths` whose outputs equal `ys` in every lane.
INLINE u32 find_matching_paths(const Warp& warp, u32 paths, const Code (&ys)[BATCH]) {
    u32 differing_paths = 0;
    visit_paths_in_pairs(paths, [&](u32 path) {
        Code outputs[BATCH], differences = 0;
        read_outputs(warp, min(path, warp.sweep->path_count - 1), outputs);
        UNROLL for (int k = 0; k < BATCH; k++) differences |= ys[k] ^ outputs[k];
        differing_paths |= differences ? 1u << path : 0;
    });
    return paths & ~warp_or(differing_paths);
}

INLINE void poison_outputs(const SweepParameters& sweep, u32 index) {
    Outputs poison;
    UNROLL for (int k = 0; k < BATCH; k++) poison.at[k] = Result::POISON;
    FOR_EACH_PATH(path, sweep.poisoned_paths) *get_output_address(sweep, path, index) = poison;
}
