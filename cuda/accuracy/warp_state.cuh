// The layout of a warp's state during a sweep, in shared and in global memory.
#pragma once
#include "accuracy/sample.cuh"
#include "common/warp.cuh"

typedef Pack<Result::Stored, BATCH> Outputs;

// Two 16-bit counts in one word: finite pairs, and in the upper half those with a relative error.
constexpr u32 ONE_PAIR = 1, ONE_RELATIVE_PAIR = 0x10001;

struct alignas(16) ErrorSums {
    double abs, rel;
};
struct alignas(16) ErrorMoments {
    double signed_error, squared_error;
};
struct alignas(16) LaneCounters {
    u64 hash;
    int tile_max_ulps; // the high word of the tile's largest error, or -1
    u32 pair_counts;   // in the tile
};

// The smallest high words, and the smallest distance, that can be a new worst case or violate a bound.
// Each is reduced by 1 for an input up to the matching prefix, which would win the lowest-input tie-break.
struct alignas(16) Thresholds {
    int ulps, normal_ulps, abs, rel;
    u32 zero_prefix, normal_prefix, rel_prefix, distance_prefix;
    u64 distance;
};

// Thresholds for the remaining inputs of a single-binade tile. Each is reduced by 1 if those inputs could win the
// lowest-input tie-break.
struct alignas(16) TileThresholds {
    int ulps, abs, rel;
    u32 distance;
};

// One warp's state for one path, in shared memory.
struct PathState {
    Outputs outputs[LANES];
    ErrorSums sums[LANES];
    ErrorMoments moments[HAS_MOMENTS ? LANES : 1];
    LaneCounters counters[LANES];
    Thresholds thresholds;
    TileThresholds tile_thresholds;
    // The minimum over all paths, for correctly rounded outputs. Only that of path 0 is used.
    TileThresholds shared_thresholds;
    double squared_references[HAS_MOMENTS ? LANES : 1];
    u64 ranks[STATISTICS];
    u32 prefixes[STATISTICS];
    // A plain result uses neither this count nor `underflowed_count`. Each fills what would be padding.
    u32 saturated_count;
    Extent tile_extents[EXTENT_KINDS];
    u32 histogram[BUCKETS], counts[STATISTICS], pair_count, relative_count, underflowed_count;

    // The lowest rank that can replace the worst case. A tie needs a lower input.
    INLINE u64 get_rank_threshold(u32 statistic, u32 prefix) const {
        return ranks[statistic] + (prefix > prefixes[statistic]);
    }
};

static_assert(sizeof(PathState) == PATH_STATE_BYTES + HAS_MOMENTS * MOMENT_STATE_BYTES + LANES * sizeof(Outputs),
              "the host sizes the shared memory by PATH_STATE_BYTES");

// A warp's states, by path. Unlike a pointer, an index lets outlined functions use shared-memory instructions.
struct PathStates {
    u32 first_index;

    INLINE PathState& operator[](u32 path) const {
#ifdef __CUDA_ARCH__
        extern __shared__ PathState states[];
#else
        static PathState states[WARPS_PER_BLOCK * MAX_PATHS];
#endif
        return states[first_index + path];
    }
};

// The `tile_binade` of a tile that is not known to lie in a single binade.
constexpr u32 MIXED_BINADES = ~0u;

struct Warp {
    const SweepParameters* sweep;
    PathStates paths;
    u32 tile_binade;

    INLINE u32 index() const { return blockIdx.x * WARPS_PER_BLOCK + threadIdx.x / LANES; }
    INLINE WorstCase& worst_case(u32 path, u32 statistic) const {
        return sweep->warp_worst_cases[(index() * sweep->path_count + path) * STATISTICS + statistic];
    }
    // The highest rank of any warp so far.
    INLINE u64* global_rank(u32 path, u32 statistic) const { return &sweep->statistics[path].worst_cases[statistic].rank; }
    INLINE u32* binade_maximum(u32 path, u32 binade) const {
        return sweep->binade_maxima + path * AxisFormat::BINADES + binade;
    }
    INLINE Extent& extent(u32 path, u32 binade, u32 kind) const {
        return sweep->extents[(path * AxisFormat::BINADES + binade) * EXTENT_KINDS + kind];
    }
};

// Loops over the set bits of `mask`.
#define FOR_EACH_PATH(path, mask) \
    ROLLED for (u32 remaining = mask, path; path = __ffs(remaining) - 1, remaining != 0; remaining &= remaining - 1)
