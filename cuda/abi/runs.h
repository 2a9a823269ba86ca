// The expansion of the reference over a run of consecutive inputs, and the parameters of the kernels that use it.
#pragma once
#include "abi/accuracy.h"

// A lane takes one run at a time, so a warp takes RUN_TILE inputs.
constexpr u32 RUN_LENGTH = 256, RUN_TILE = 32 * RUN_LENGTH;
// The general evaluator takes a whole RUN_TILE in parts of this size, which spread over more warps.
constexpr u32 DEFERRED_TILE = 2048;
constexpr u32 RUN_BLOCK_THREADS = 64;

// The flags of a run. One that is neither linear nor has a recurrence is left to the general evaluator.
enum : u32 {
    // RN(r) at index k is the code `first_code` + k * `step`.
    RUN_IS_LINEAR = 1,
    RUN_HAS_RECURRENCE = 2,
    RUN_IS_ROTATION = 4,
    // These hold for every input of the run: RN(r) is finite; r does not underflow; r is normal.
    RUN_IS_FINITE = 8,
    RUN_COUNTS_AS_NORMAL = 16,
    RUN_HAS_RELATIVE_ERROR = 32,
};

// The high words of a bound on the largest errors of a run.
struct ErrorBounds {
    u32 ulps, abs, rel;
};

// The sums of |y - r|, of |y - r| / |r|, of y - r, of its square, and of r squared.
enum : Index { SUM_ABS, SUM_REL, SUM_SIGNED, SUM_SQUARED_ERROR, SUM_SQUARED_REFERENCE, SUM_KINDS };

struct Run {
    u32 flags, first_code, step;
    // The bits in which an output must equal RN(r). Those of a NaN leave out its sign and payload.
    u32 compared_bits;
    // The errors of RN(r), if the run is linear.
    ErrorBounds lower, upper;
    double sums[SUM_KINDS];
    // r at index 0, and its forward differences. A rotation has the slope, and the cosine and sine of the spacing.
    double value, differences[3];
    // A power of two that brings each |r| below 2. The next two fields are multiplied by it.
    float scale;
    // A bound on the error of the recurrence.
    float margin;
    // A value that is no farther than this from a representable value or a midpoint is ambiguous.
    float clearance;
    u32 padding;
};

// The maxima that decide which runs the general evaluator must rank. They are the first statistics.
constexpr Index RUN_MAXIMA = MAX_DISTANCE + 1;

// The lists of what is left to the general evaluator, and the counters that start at 0 in each chunk.
enum : Index { DEFERRED_RUNS, DEFERRED_TILES, DEFERRED_LISTS };
struct RunCounters {
    u32 deferred[DEFERRED_LISTS], next_tile[MAX_PATHS];
};

struct RunParameters {
    // Its arguments are consecutive, and start at a multiple of RUN_TILE. Its count is such a multiple too.
    SweepParameters sweep;
    Run* runs;
    // By path and maximum: a value that some run reaches, above the complement of that run's first input.
    u64* thresholds;
    RunCounters* counters;
    // In the form of `SweepParameters::tile_list`.
    u32* deferred[DEFERRED_LISTS];
    // The index in `sweep` of the kernel's first path.
    u32 first_path, padding;
};

// Writes the inputs of listed tiles side by side.
struct TileGather {
    const u32* tile_list;
    // It takes the same list, with each tile's new index.
    u32* gathered_list;
    u32* inputs;
    u32 first_input, tile, count, padded_count;
};

struct HashParameters {
    ArgumentSource args[3];
    const void* outputs;
    u64* hash;
    u32 count, padding;
};
