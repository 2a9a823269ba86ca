// One input, as the codes of its arguments, and its key in the hash of outputs.
#pragma once
#include "abi/accuracy.h"
#include "common/formats.cuh"

typedef Result::Code Code;
typedef Arg0::Code ArgCode;
template <int N> struct Argument { typedef Arg0 Format; };
template <> struct Argument<1> { typedef Arg1 Format; };
template <> struct Argument<2> { typedef Arg2 Format; };
typedef Argument<AXIS>::Format AxisFormat;

struct Input {
    ArgCode at[3];
};

INLINE bool has_subnormal(Input x) {
    return Arg0::subnormal(x.at[0]) || (ARITY > 1 && Arg1::subnormal(x.at[1])) || (ARITY > 2 && Arg2::subnormal(x.at[2]));
}

// An output adds key * (output + 1) to the hash.
INLINE u64 compute_hash_key(Input x) {
    u64 z = (x.at[0] + x.at[1] * 0x9e3779b97f4a7c15ull + x.at[2] * 0xd1b54a32d192ed03ull) * 0xbf58476d1ce4e5b9ull + 0x2545f4914f6cdd1dull;
    z = (z ^ z >> 32) * 0x94d049bb133111ebull;
    return (z ^ z >> 32) | 1;
}

// Errors often grow with the input. In a permuted order, few tiles hold a new worst case.
INLINE u32 permute_tile_index(u32 index, u32 tile_count) {
    constexpr u64 PRIME_STRIDE = 2654435761;
    return u32(index * PRIME_STRIDE % tile_count);
}
