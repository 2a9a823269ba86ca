// The parameters of the kernels that wrap a path's function.
#pragma once
#include "abi/types.h"

constexpr u32 HARNESS_THREADS = 256;
// The bytes of its widest argument that one thread of the map kernel reads.
constexpr Index MAP_BYTES_PER_THREAD = 16;
// The independent calls in the throughput loop, and the dependent calls in one round of the latency loop.
constexpr u32 CHAIN_LENGTH = 8;
// The throughput loop packs results into registers of this size, as an elementwise kernel does.
constexpr Index REGISTER_BYTES = 4;

// One argument of a run of inputs: a buffer, or else the bit patterns `first + step * i`.
struct ArgumentSource {
    const void* data;
    u64 first, step;
};

struct MapParameters {
    ArgumentSource args[3];
    void* out;
    u32 count, padding;
};

// Copies consecutive rows to rows that are `destination_stride` bytes apart.
struct RowCopy {
    const void* source;
    void* destination;
    u32 row_count, row_bytes, destination_stride, padding;
};

struct LoopParameters {
    const void* args[3];
    // The latency loop's cycle count, or the throughput loop's end and negated start as (cycle, nanosecond) pairs.
    u64* cycles;
    u32 count, rounds;
    // Always 0, which the compiler cannot know.
    u32 zero;
    u32 padding;
};
