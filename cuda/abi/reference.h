// The enclosures that the reference computes, and what the audit reads of them.
#pragma once
#include "abi/types.h"

// The signs that a quantity may have, as a set. Sums take the union.
enum : u32 { EXACT = 0, BELOW = 1, ABOVE = 2, UNKNOWN = 3 };

// The real r with |r - (v + lo)| <= m, where `side` is the sign of r - v.
// An infinite v with a side is an overflow: a finite r whose magnitude is at least lo.
// An infinite m means that nothing is known.
struct Ball {
    double v, lo, m;
    u32 side;
};

// The flags of an exact value r, rounded to the result's format.
enum : u32 {
    // RN(r) is finite.
    FINITE = 1,
    // r = RN(r), and it is finite.
    REPRESENTABLE = 2,
    // r is nonzero and below the smallest normal.
    UNDERFLOWS = 4,
    // The ball covers a number of the format or a midpoint. No other flag is set.
    UNRESOLVED = 8,
    // Only for a user's formula: the ball covers RN(r), so whether r is representable is unknown.
    SIDE_UNKNOWN = 256,
    // As SIDE_UNKNOWN, and RN(r) is zero or a power of two.
    ULP_UNKNOWN = 512,
    // Only a RoundingRule sets these two. r was beyond the largest finite number, and is clamped to it.
    SATURATED = 1024,
    // r is nonzero and rounds to zero; or, in e8m0, r was below the smallest number, and is clamped to it.
    TOTAL_UNDERFLOW = 2048,
};

// An error in ULP may be off by this fraction of max(1, error), or else MPFR evaluates it. It is 2^-21.
constexpr float TOLERANCE = 1.0 / 2097152.0;

// The first stage's ball, times 2^scale, and the final rounding at one input.
struct AuditSample {
    double v, lo, m;
    u32 side;
    int scale;
    u64 args[3], rounded;
    u32 flags, padding;
};

struct AuditParameters {
    AuditSample* samples;
    u64 count;
};
