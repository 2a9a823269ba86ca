// The description of a family of inputs, and the parameters of the kernels that fill buffers.
#pragma once
#include "abi/types.h"

enum : u32 {
    FAMILY_ALL, FAMILY_BITS, FAMILY_UNIFORM, FAMILY_WORKING, FAMILY_SPECIAL, FAMILY_EQUAL, FAMILY_EXACT_QUOTIENT,
    FAMILY_SHORT, FAMILY_INTEGER_POWER, FAMILY_HUGE_DIVISOR, FAMILY_NEAR_ONE, FAMILY_CANCELLING, FAMILY_NORMAL,
};
constexpr u32 SPECIAL_VALUE_COUNT = 42;

// The values of one argument: a run of positive codes, then a run of negative ones. `lo..hi` bounds the draws that
// are uniform in value. An i32 has no exponent bits.
struct Axis {
    u64 first[2], count[2];
    double lo, hi;
    // The highest magnitude that is not NaN.
    u64 max_magnitude;
    // In memory, a code takes `byte_count` bytes, and is above `padding_bits` zero bits.
    int exponent_bits, mantissa_bits, byte_count, padding_bits;
};

struct Plan {
    Axis axes[3];
    u64 seed;
    // The parameters of FAMILY_NORMAL.
    double mean, stddev;
    u32 family;
    int arity;
};

// Element i gets the input of index `first + step * i`. With several plans, each has `per_plan` consecutive indices.
struct FillParameters {
    const Plan* plans;
    void* args[3];
    u64 first, step, per_plan;
    u32 count, padded_count;
};

constexpr u32 SORT_THREADS = 256, SORT_TILE = 4096;

// Sorts inputs by the binade of the first of `sources`.
struct SortParameters {
    const void* sources[2];
    void* destinations[2];
    // By binade: the count of inputs, and later the next index to write. If it is null, each tile in which the last of
    // `sources` has one binade is sorted by itself, and the values that are not normal come first.
    u32* offsets;
    u32 count, arity;
};

struct PatternParameters {
    u64* words;
    u64 count, pattern;
};

struct ByteSumParameters {
    const u64* words;
    u64* sum;
    u64 count;
};
