// Classifies and ranks single outputs. All lanes call these together, and only for the few outputs that need it.
// The MPFR evaluator implements the same rules independently, and must give the same results.
#pragma once
#include "accuracy/accumulators.cuh"

INLINE bool is_same_value(Code a, Code b) {
    return Result::canonical(a) == Result::canonical(b) || (Result::zero(a) && Result::zero(b));
}
// A kernel may propagate a NaN with its payload, so poison in the output proves nothing if the input could be poison.
INLINE bool is_unwritten(Input x, Code y) {
    Code poison = Result::code(Result::POISON);
    if (!Result::HAS_POISON || y != poison) return false;
    if (Result::INTEGER) return x.at[0] != poison;
    return !(Arg0::nan(x.at[0]) || Arg1::nan(x.at[1]) || Arg2::nan(x.at[2]));
}

// The event mask of an output that is not the correctly rounded bit pattern.
INLINE u32 compute_events(Input x, Code rounded, u32 flags, Code y) {
    u32 events = is_unwritten(x, y) ? event_bit(UNWRITTEN) : 0;
    if (is_same_value(y, rounded))
        return events | (Result::zero(y) && !(flags & SIDE_UNKNOWN) ? event_bit(WRONG_ZERO_SIGN) : 0);
    if (!(flags & FINITE) || !Result::finite(y)) events |= event_bit(WRONG_CLASS);
    if (flags & REPRESENTABLE) events |= event_bit(MISSED_EXACT);
    if (!Result::INTEGER) {
        if (!Result::finite(y)) events |= extent_bit(Result::nan(y) ? EXTENT_NAN : EXTENT_INFINITE);
        if (Result::zero(y)) events |= extent_bit(EXTENT_ZERO);
    }
    if (flags & SUBNORMAL_ARG) {
        Exact flushed = evaluate_reference(flush_subnormals(x));
        if (flushed.flags & UNRESOLVED) return extent_bit(EXTENT_UNRESOLVED);
        if (is_same_value(y, flushed.rounded)) return events | event_bit(FLUSHED_INPUT);
    }
    return events | (Result::subnormal(rounded) && Result::zero(y) ? event_bit(FLUSHED_OUTPUT) : 0);
}

INLINE double compute_error_or_infinity(const Exact& truth, Code y) {
    if (is_same_value(y, truth.rounded) || (Result::zero(y) && (truth.flags & UNDERFLOWS))) return 0;
    return (truth.flags & FINITE) && Result::finite(y)
            ? compute_error<Result>(truth.base, truth.miss, truth.unit, y).ulps : INF;
}

// The rank of an output that flushing subnormals does not explain, and that `max_ulp_normal` does not cover.
INLINE u64 rank_unflushed_error(Input x, u32 flags, Code y, u32 events) {
    if (counts_as_normal(flags)) return events & (event_bit(WRONG_CLASS) | event_bit(WRONG_ZERO_SIGN)) ? get_rank(INF) : 0;
    if ((events & (event_bit(FLUSHED_INPUT) | event_bit(WRONG_ZERO_SIGN))) || (Result::zero(y) && (flags & UNDERFLOWS)))
        return 0;
    double error = compute_error_or_infinity(evaluate_reference(x), y);
    if (flags & SUBNORMAL_ARG) error = fmin(error, compute_error_or_infinity(evaluate_reference(flush_subnormals(x)), y));
    return error > 0 ? get_rank(error) : 0;
}

// Records the events of an output. Returns true if it is left to MPFR.
OUTLINE bool classify_output(Warp warp, u32 path, Input x, Code rounded, u32 flags, Code y) {
    constexpr u32 UNRESOLVED_EVENT = extent_bit(EXTENT_UNRESOLVED);
    bool is_unresolved = (flags & UNRESOLVED) || (IS_FORMULA && needs_side(flags, y) && !is_same_value(y, rounded));
    if ((flags & WIDE_MARGIN) && Result::finite(y)) {
        Exact truth = evaluate_reference(x);
        is_unresolved |= truth.margin > TOLERANCE * compute_error<Result>(truth.base, truth.miss, truth.unit, y).ulps;
    }
    u32 events = is_unresolved ? UNRESOLVED_EVENT
            : y != rounded && !(flags & PADDING) ? compute_events(x, rounded, flags, y) : 0;
    record_events(warp, path, x, y, events);
    const bool is_misrounded = events != UNRESOLVED_EVENT && Result::canonical(y) != rounded && !(flags & PADDING);
    const u64 rank = is_misrounded && !Result::INTEGER ? rank_unflushed_error(x, flags, y, events) : 0;
    if (warp_any(rank != 0 && rank >= warp.paths[path].get_rank_threshold(MAX_ULP_FTZ, get_prefix(x.at[AXIS]))))
        set_worst_case(warp, path, MAX_ULP_FTZ, rank, x, y);
    return events == UNRESOLVED_EVENT;
}

// A lane with no failure passes a `rank` of 0.
OUTLINE void record_tolerance_failure(Warp warp, u32 path, Input x, Code y, u64 rank) {
    count_event(warp, path, TOLERANCE_FAILURE, rank, x, y);
    record_events(warp, path, x, y, rank ? extent_bit(EXTENT_TOLERANCE) : 0);
}

// The rank of the amount by which an output exceeds a documented bound, or 0 if it is within the bound.
INLINE u64 rank_violation(const BoundRule& bound, const Sample& sample, Error error, Code y) {
    double argument = bound.argument ? Arg1::widen(sample.x.at[1]) : Arg0::widen(sample.x.at[0]);
    double position = bound.by_magnitude ? fabs(argument) : argument;
    bool is_inside = position >= bound.lo && position <= bound.hi;
    if ((bound.domain == DOMAIN_INSIDE && !is_inside) || (bound.domain == DOMAIN_OUTSIDE && is_inside)) return 0;
    if (bound.flushes && !counts_as_normal(sample.flags)) return 0;
    bool is_wrong_class = !((sample.flags & FINITE) && Result::finite(y));
    if (is_wrong_class && is_same_value(y, sample.rounded)) return 0;
    double value = bound.measure == MEASURE_ABSOLUTE ? error.abs : compute_relative_error(sample, error);
    if constexpr (!Result::INTEGER) {
        if (bound.measure == MEASURE_DISTANCE) {
            // Infinity follows the largest finite value, and a flushed result was at most the largest subnormal.
            bool was_flushed = bound.flushes && Result::zero(y) && !Result::zero(sample.rounded);
            Code unflushed = was_flushed ? (sample.rounded & Result::SIGN) | (Result::MIN_NORMAL - 1) : y;
            value = double(Result::distance(unflushed, sample.rounded));
            is_wrong_class &= Result::nan(y) || Result::nan(sample.rounded);
        }
    }
    double limit = bound.limit + (bound.growth != 0 && is_finite(argument) ? floor(fabs(bound.growth * argument)) : 0);
    return is_wrong_class ? get_rank(INF) : value > limit ? get_rank(value - limit) : 0;
}

// Updates the maxima with an output, and checks it against the documented bounds.
OUTLINE void update_ranking(Warp warp, u32 path, Sample sample, Code y, bool is_resolved) {
    bool is_finite_pair = is_resolved && (sample.flags & FINITE) && Result::finite(y);
    Error error = sample.compute_error(y);
    const u64 ranks[] = {
        get_rank(error.ulps),
        counts_as_normal(sample.flags) ? get_rank(error.ulps) : 0,
        get_rank(error.abs),
        (sample.flags & HAS_RELATIVE_ERROR) ? get_rank(compute_relative_error(sample, error)) : 0,
        u64(Result::distance(y, sample.rounded)) + 1};
    UNROLL for (u32 s = 0; s <= MAX_DISTANCE; s++)
        if (warp_any(is_finite_pair && ranks[s] >= warp.paths[path].ranks[s]))
            set_worst_case(warp, path, s, is_finite_pair ? ranks[s] : 0, sample.x, y);
    const PathParameters& parameters = warp.sweep->paths[path];
    ROLLED for (u32 b = 0; b < parameters.bound_count; b++) {
        u64 rank = is_resolved ? rank_violation(parameters.bounds[b], sample, error, y) : 0;
        if (warp_any(rank != 0)) count_event(warp, path, FIRST_BOUND + b, rank, sample.x, y);
    }
}
