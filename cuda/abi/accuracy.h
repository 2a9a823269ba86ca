// The statistics that the evaluator accumulates, and the parameters of its kernels.
#pragma once
#include "abi/harness.h"

constexpr Index MAX_PATHS = 8, MAX_BOUNDS = 6, BUCKETS = 66;
constexpr Index WARPS_PER_BLOCK = 2;
// The shared memory of one warp for one path, without its staged outputs, of which each lane has BATCH.
constexpr Index PATH_STATE_BYTES = 1840, BATCH = 4;
// What an evaluator with HAS_MOMENTS adds to that.
constexpr Index MOMENT_STATE_BYTES = 736;

// Each statistic keeps the input of the highest rank. Those from WRONG_CLASS on are also counted, and rank every input
// alike unless they are bounds or TOLERANCE_FAILURE.
enum : Index {
    MAX_ULP, MAX_ULP_NORMAL, MAX_ABS, MAX_REL, MAX_DISTANCE, MAX_ULP_FTZ,
    WRONG_CLASS, MISSED_EXACT, WRONG_ZERO_SIGN, FLUSHED_INPUT, FLUSHED_OUTPUT, UNWRITTEN, TOLERANCE_FAILURE,
    FIRST_BOUND, STATISTICS = FIRST_BOUND + MAX_BOUNDS,
};
// The kinds of input whose extent is kept for each binade.
enum : Index { EXTENT_NAN, EXTENT_INFINITE, EXTENT_ZERO, EXTENT_UNRESOLVED, EXTENT_TOLERANCE, EXTENT_KINDS };

// A rank is the bits of a nonnegative value plus one, so that zeroed memory means "no input yet".
struct WorstCase {
    u64 rank, args[3], result;
};

// `count` codes, from the complement of `not_first` to `last`. Every field grows from zero.
struct Extent {
    u64 count, last, not_first;
};

struct RawStatistics {
    u64 hash, relative_count;
    double sum_abs, sum_rel;
    // The sums of y - r, of its square, and of r squared. The GPU computes them only with HAS_MOMENTS.
    double sum_signed, sum_squared_error, sum_squared_reference;
    u64 histogram[BUCKETS], counts[STATISTICS];
    WorstCase worst_cases[STATISTICS];
    // The exact values with the flags SATURATED and TOTAL_UNDERFLOW.
    u64 saturated_count, underflowed_count;
};

enum : u32 { MEASURE_DISTANCE, MEASURE_ABSOLUTE, MEASURE_RELATIVE };
enum : u32 { DOMAIN_ALL, DOMAIN_INSIDE, DOMAIN_OUTSIDE };

// A documented bound: the measure is at most `limit` + floor(|`growth` * argument|) on its domain.
struct BoundRule {
    double limit, growth, lo, hi;
    u32 measure, domain, argument, by_magnitude, flushes, padding;
};

// An output that is left to MPFR.
struct UnresolvedSample {
    u64 args[3], result, path;
};

struct PathParameters {
    void* outputs;
    u64 bound_count;
    BoundRule bounds[MAX_BOUNDS];
};

// What never decreases from one input to the next, within a tile: nothing, the axis, or only its binade.
enum : u32 { ORDER_NONE, ORDER_ASCENDING, ORDER_BY_BINADE };

struct SweepParameters {
    ArgumentSource args[3];
    PathParameters paths[MAX_PATHS];
    RawStatistics* statistics;
    // By path and binade: one more than the high word of the largest error.
    u32* binade_maxima;
    // By path, binade and kind.
    Extent* extents;
    // By warp, path and statistic.
    WorstCase* warp_worst_cases;
    UnresolvedSample* unresolved;
    u64* unresolved_count;
    // If set, only the unresolved samples of the binades that it marks are kept.
    const u32* selected_binades;
    // If set, it takes the same as `binade_maxima` for each tile of the first path.
    u32* tile_maxima;
    // `tile_maxima` leaves out subnormal inputs and results.
    u64 tile_maxima_are_normal;
    u64 unresolved_capacity;
    // If set, only these tiles are evaluated. Each entry is a tile's index, above a bit for each path to evaluate.
    const u32* tile_list;
    u64 listed_count;
    // It starts at 0 in each launch.
    u32* next_tile;
    // Read only if the evaluator was compiled with HAS_TOLERANCE.
    double atol, rtol;
    u32 count, path_count;
    // The inputs of one warp at a time: a power of two from 128 to 32768.
    u32 tile;
    // A bit for each path whose outputs are poisoned again once they are read.
    u32 poisoned_paths;
    u32 order;
    // No other argument varies.
    u32 has_intervals;
};

struct GatherParameters {
    const WorstCase* warp_worst_cases;
    RawStatistics* statistics;
    u32 warp_count, path_count;
};

// How two different outputs compare with the exact value.
enum : Index { FIRST_CLOSER, SECOND_CLOSER, NEITHER_CLOSER, DIFF_UNRESOLVED, DIFF_OUTCOMES };

struct DiffCounts {
    u64 counts[DIFF_OUTCOMES], not_first_index[DIFF_OUTCOMES], unwritten[2], class_mismatch_count;
};

// The measures of the difference between two finite outputs.
enum : Index { DIFF_DISTANCE, DIFF_ABSOLUTE, DIFF_MEASURES };

// The largest difference, and the complement of the lowest index that has it. `rank` is one more than a distance, or
// than the bits of an absolute difference.
struct DiffMaximum {
    u64 rank, not_index;
};

struct DiffParameters {
    ArgumentSource args[3];
    const void* outputs[2];
    DiffCounts* differences;
    // By warp and measure.
    DiffMaximum* maxima;
    // The inputs with different outputs, by binade.
    Extent* extents;
    u64* unresolved_indices;
    u64 unresolved_capacity, first_index;
    u32 count, padding;
};
