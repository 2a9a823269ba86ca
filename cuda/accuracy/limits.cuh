// The limit that a documented bound sets on a range of inputs.
#pragma once
#include "accuracy/input.cuh"

// The first and last code on the axis of some inputs of one binade.
struct AxisRange {
    AxisFormat::Code first, last;
};

// The lowest limit of `bound` on `range`, or infinity if its domain excludes the range.
INLINE double get_minimum_limit(const BoundRule& bound, AxisRange range) {
    if (bound.argument != AXIS) return bound.limit;
    double first = AxisFormat::widen(range.first), last = AxisFormat::widen(range.last);
    if (bound.domain == DOMAIN_INSIDE && !bound.by_magnitude &&
            (fmax(first, last) < bound.lo || fmin(first, last) > bound.hi))
        return INF;
    return bound.limit + (is_finite(first) ? floor(fabs(bound.growth * first)) : 0);
}
