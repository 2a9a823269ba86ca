// A result format with its rounding and overflow modes.
#pragma once
#include "abi/types.h"

enum : u32 { ROUND_NEAREST_EVEN, ROUND_NEAREST_AWAY, ROUND_TOWARD_ZERO, ROUND_UP, ROUND_DOWN };

// The index of the magnitude n * 2^(e - mantissa_bits) is ((e - min_exponent) << mantissa_bits) + n. For a signed float,
// that is its code without the sign. An integer has both exponents equal to `mantissa_bits`.
// src/number/rounding.rs writes the fields in this order.
struct RoundingRule {
    // The largest finite number, and its index.
    double max_value;
    u64 max_index;
    // The sign bit. It is 0 for e8m0, which has no zero either, so that its code is its index minus 1.
    u64 sign;
    // The codes for NaN, and for a positive and a negative overflow that do not saturate.
    u64 nan_result, overflow_result[2];
    // `padding_bits` is the number of zero bits below the code in memory.
    int mantissa_bits, min_exponent, max_exponent, padding_bits;
    u32 rounding, saturates, is_integer, has_nan;
};
