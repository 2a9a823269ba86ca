// Payne-Hanek range reduction of an angle of any magnitude to multiples of pi/2.
// The host defines TWO_OVER_PI: two zero words, and then the bits of 2/pi after the point.
#pragma once
#include "common/formats.cuh"

// |x| * 2/pi = `quarters` + (high * 2^64 + middle + low / 2^64) / 2^128, modulo 4, to within 2^-137.
// The fraction is signed, and at most a half.
struct QuarterTurns {
    u32 quarters;
    i64 high;
    u64 middle, low;
};

// x is finite and at least 2^-30.
INLINE QuarterTurns reduce_to_quarter_turns(double x) {
    u64 significand = (bits_of(x) & ((1ull << 52) - 1)) | 1ull << 52;
    // More significant bits only add multiples of 4.
    int skipped_bits = exponent_of(x) - 52 - 2 + 128, word = skipped_bits / 64, shift = skipped_bits % 64;
    u64 window[3];
    UNROLL for (int k = 0; k < 3; k++)
        window[k] = TWO_OVER_PI[word + k] << shift | TWO_OVER_PI[word + k + 1] >> 1 >> (63 - shift);
    u64 low = significand * window[2], carry = __umul64hi(significand, window[2]);
    u64 middle = significand * window[1] + carry;
    u64 high = significand * window[0] + __umul64hi(significand, window[1]) + (middle < carry);
    return {u32((high + (1ull << 61)) >> 62), i64(high << 2 | middle >> 62), middle << 2 | low >> 62, low << 2};
}
