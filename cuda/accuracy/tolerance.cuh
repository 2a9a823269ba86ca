// Tests |y - r| <= atol + rtol * |r|. An output within the screen's uncertainty of that limit is left to MPFR.
// src/number/tolerance.rs implements the same rule independently.
#pragma once
#include "accuracy/sample.cuh"

// Bounds on the error of base + miss, in ULP: for a tight ball, and for any ball that decides the rounding.
constexpr double TIGHT_MARGIN_ULPS = 2 * TOLERANCE, WIDE_MARGIN_ULPS = 1;
// Bounds on the rounding errors of the comparison: relative to the limit, and absolute where an f64 underflows.
constexpr double LIMIT_MARGIN = 0x1p-48, SUBNORMAL_MARGIN = 0x1p-1070;

// The results of `rank_tolerance_failure` that are not the rank of a failure.
constexpr u64 WITHIN_TOLERANCE = 0, NEAR_TOLERANCE = 1;

// An error below `value - uncertainty` passes, and one above `value + uncertainty` fails.
struct ErrorLimit {
    double value, uncertainty;
};

INLINE ErrorLimit compute_error_limit(const SweepParameters& sweep, const Sample& sample) {
    double value = fma(sweep.rtol, fabs(sample.get_reference()), sweep.atol);
    double margin_ulps = (sample.flags & WIDE_MARGIN) ? WIDE_MARGIN_ULPS : TIGHT_MARGIN_ULPS;
    double margin = scale_in_format<Result>(margin_ulps, int(sample.flags) >> 16) + SUBNORMAL_MARGIN;
    return {value, fma(1 + sweep.rtol, margin, value * LIMIT_MARGIN)};
}

INLINE bool is_clearly_within(const SweepParameters& sweep, const Sample& sample, Error error) {
    ErrorLimit limit = compute_error_limit(sweep, sample);
    return error.abs < limit.value - limit.uncertainty;
}

// The ratio is rounded to 24 bits, so that ratios that differ only by rounding errors tie.
INLINE u64 rank_error_ratio(double ratio) { return ((bits_of(fmax(ratio, 1.0)) + (1u << 28)) >> 29 << 29) + 1; }

// The rank of a failing output's error as a multiple of its limit, or else WITHIN_TOLERANCE or NEAR_TOLERANCE.
OUTLINE u64 rank_tolerance_failure(const SweepParameters& sweep, Sample sample, Code y) {
    if (sample.flags & (PADDING | UNRESOLVED)) return WITHIN_TOLERANCE;
    if (!(sample.flags & FINITE) || !Result::finite(y))
        return Result::canonical(y) == sample.rounded ? WITHIN_TOLERANCE : rank_error_ratio(INF);

    // These cases are decided with no margin, since they often hold on whole binades.
    const bool is_rounded = Result::widen(y) == sample.base;
    if ((is_rounded && (sample.flags & REPRESENTABLE)) || (Result::zero(y) && sweep.rtol >= 1)) return WITHIN_TOLERANCE;
    if (sweep.atol == 0 && (sweep.rtol == 0 || Result::zero(y)))
        return is_rounded && (sample.flags & SIDE_UNKNOWN) ? NEAR_TOLERANCE : rank_error_ratio(1 / sweep.rtol);

    const Error error = sample.compute_error(y);
    if (is_clearly_within(sweep, sample, error)) return WITHIN_TOLERANCE;
    const ErrorLimit limit = compute_error_limit(sweep, sample);
    // A wide ball does not give the ratio's digits.
    const bool is_clear_failure = error.abs > limit.value + limit.uncertainty && !(sample.flags & WIDE_MARGIN);
    return is_clear_failure ? rank_error_ratio(error.abs / limit.value) : NEAR_TOLERANCE;
}
