// Adds the summaries of regular runs to a warp's totals, and decides which runs the general evaluator must take.
//
// A run is regular for a path if it has no event to classify, and cannot hold a maximum or violate a limit.
#pragma once
#include "accuracy/atomics.cuh"
#include "accuracy/limits.cuh"
#include "common/ptx.cuh"
#include "runs/inputs.cuh"

constexpr int SUM_COUNT = HAS_MOMENTS ? SUM_KINDS : SUM_SIGNED;
// The buckets of the distances from 1 to 2^31. A further row of counters takes the distance 0, and is never read.
constexpr u32 DISTANCE_BUCKETS = 32;
// A lane's counts of one bucket share words.
constexpr u32 COUNT_BITS = 10, COUNTS_PER_WORD = 3, COUNT_WORDS = (PATH_COUNT + COUNTS_PER_WORD - 1) / COUNTS_PER_WORD;
// The maximum of a binade is stored as 0 under 10^-6 ULP, and else rounded up to three digits. See `Binades` in Rust.
constexpr double MIN_STORED_BINADE_ULPS = 0.99e-6;
constexpr float BINADE_DIGITS = 3, BINADE_SLACK = 1 - 0x1p-15f;
// With more deferred runs than this, the general evaluator is faster on the whole tile.
constexpr int MAX_DEFERRED_RUNS = LANES / 2;

// The outputs of a run that are zero where RN(r) is not. A position is an index in the run, above its distance from the end.
struct ZeroOutputs {
    static constexpr u32 FIRST_POSITION = RUN_LENGTH - 1, POSITION_STEP = (1 << 16) - 1;
    u32 count, max_position;

    INLINE void add(u32 position) { *this = {count + 1, __vmaxu2(max_position, position)}; }
    INLINE u32 get_first_index() const { return RUN_LENGTH - 1 - (max_position & 0xffff); }
    INLINE u32 get_last_index() const { return max_position >> 16; }
};

// One path's outputs on one run.
struct RunSummary {
    double sums[SUM_KINDS];
    u64 hash;
    ErrorBounds lower, upper;
    u32 max_distance, flags;
    // If it is false, the other fields mean nothing.
    bool is_regular;
    ZeroOutputs zeros;
};

struct PathTotals {
    // Recent values of `RunParameters::thresholds`.
    u64 thresholds[RUN_MAXIMA];
    double sums[SUM_KINDS];
    u64 hash;
    u32 pair_count, relative_count, histogram[DISTANCE_BUCKETS];
};

// Only lane 0 writes `paths`.
struct WarpTotals {
    PathTotals paths[PATH_COUNT];
    u32 run_counts[HAS_RECURRENCES ? COUNT_WORDS : 1][DISTANCE_BUCKETS + 1][LANES];
};

INLINE WarpTotals& get_totals() {
    __shared__ WarpTotals totals[RUN_BLOCK_THREADS / LANES];
    return totals[threadIdx.x / LANES];
}

INLINE void clear_totals() {
    for (u32 i = lane_index(); i < sizeof(WarpTotals) / sizeof(u32); i += LANES) ((u32*)&get_totals())[i] = 0;
    __syncwarp();
}

// One lane's counts of the distances in its current run.
struct DistanceCounter {
    SharedCounters counters = {&get_totals().run_counts[0][1][lane_index()]};

    INLINE void count(u32 path, u32 distance) const {
        const int row = path / COUNTS_PER_WORD * (DISTANCE_BUCKETS + 1) + find_highest_bit(distance - 1);
        counters.add(row * LANES, 1u << path % COUNTS_PER_WORD * COUNT_BITS);
    }
};

// Moves each lane's counts to the totals, except those of its `deferred_paths`.
INLINE void flush_run_counts(u32 max_distance, u32 deferred_paths) {
    WarpTotals& totals = get_totals();
    const u32 bucket_count = warp_max(max_distance ? min(u32(find_highest_bit(max_distance - 1) + 2), DISTANCE_BUCKETS) : 0);
    ROLLED for (u32 bucket = 0; bucket < bucket_count; bucket++) {
        UNROLL for (u32 path = 0; path < PATH_COUNT; path++) {
            const u32 word = totals.run_counts[path / COUNTS_PER_WORD][bucket][lane_index()];
            const u32 own_count = (word >> path % COUNTS_PER_WORD * COUNT_BITS) % (1 << COUNT_BITS);
            const u32 count = warp_sum(deferred_paths >> path & 1 ? 0 : own_count);
            if (lane_index() == 0) totals.paths[path].histogram[bucket] += count;
        }
        UNROLL for (u32 word = 0; word < COUNT_WORDS; word++) totals.run_counts[word][bucket][lane_index()] = 0;
    }
}

// Raises `*threshold` to the highest `lower` of the warp, and returns its new value.
template <class T> OUTLINE T raise_threshold(T* threshold, T lower) {
    lower = warp_max(lower);
    return max(lower, warp_max(lane_index() == 0 ? atomicMax(threshold, lower) : T(0)));
}

// Whether an error with the high word `larger` is certain to be stored as one with the high word `smaller` is.
INLINE bool has_same_stored_digits(u32 smaller, u32 larger) {
    const float value = __hiloint2double(smaller, 0), last_digit = exp10f(floorf(log10f(value)) + 1 - BINADE_DIGITS);
    return __hiloint2double(larger, 0) < ceilf(value * BINADE_SLACK / last_digit) * last_digit * BINADE_SLACK;
}

// Whether the run may hold a maximum of the path or of its binade. Ties go to the lowest input.
INLINE bool may_hold_maximum(const RunParameters& parameters, u32 path, u32 first_code, const RunSummary& summary) {
    const u32 flags = summary.is_regular ? summary.flags : 0, sweep_path = parameters.first_path + path;
    const struct {
        u32 required_flag, lower, upper;
    } maxima[RUN_MAXIMA] = {{RUN_IS_FINITE, summary.lower.ulps, summary.upper.ulps},
                            {RUN_COUNTS_AS_NORMAL, summary.lower.ulps, summary.upper.ulps},
                            {RUN_IS_FINITE, summary.lower.abs, summary.upper.abs},
                            {RUN_HAS_RELATIVE_ERROR, summary.lower.rel, summary.upper.rel},
                            {RUN_IS_FINITE, summary.max_distance, summary.max_distance}};
    bool is_candidate = false;
    UNROLL for (u32 s = 0; s < RUN_MAXIMA; s++) {
        const bool is_included = flags & maxima[s].required_flag;
        auto get_key = [&](u32 value) { return is_included ? u64(value) << 32 | ~first_code : 0; };
        u64& threshold = get_totals().paths[path].thresholds[s];
        if (!warp_any(is_included && get_key(maxima[s].upper) >= threshold)) continue;
        const u64 raised = raise_threshold(&parameters.thresholds[sweep_path * RUN_MAXIMA + s], get_key(maxima[s].lower));
        is_candidate |= is_included && get_key(maxima[s].upper) >= raised;
        __syncwarp();
        if (lane_index() == 0) threshold = raised;
        __syncwarp();
    }
    u32* binade_maximum = parameters.sweep.binade_maxima + sweep_path * AxisFormat::BINADES + AxisFormat::binade(first_code);
    const bool is_finite_run = flags & RUN_IS_FINITE;
    const u32 upper = summary.upper.ulps < __double2hiint(MIN_STORED_BINADE_ULPS) ? 0 : summary.upper.ulps + 1;
    if (!warp_any(is_finite_run && upper >= *binade_maximum)) return is_candidate;
    const u32 raised = raise_threshold(binade_maximum, is_finite_run ? summary.lower.ulps + 1 : 0);
    return is_candidate || (is_finite_run && upper >= raised && !has_same_stored_digits(raised - 1, upper));
}

INLINE bool may_exceed_limits(const SweepParameters& sweep, u32 sweep_path, u32 first_code, const RunSummary& summary) {
    const double max_abs = __hiloint2double(summary.upper.abs, 0), max_rel = __hiloint2double(summary.upper.rel, 0);
    const bool is_within_rtol = (summary.flags & RUN_HAS_RELATIVE_ERROR) && max_rel <= sweep.rtol;
    bool may_exceed = HAS_TOLERANCE && !(max_abs <= sweep.atol || is_within_rtol);
    const PathParameters& path = sweep.paths[sweep_path];
    ROLLED for (u32 b = 0; b < path.bound_count; b++) {
        const BoundRule& bound = path.bounds[b];
        const double value = bound.measure == MEASURE_ABSOLUTE ? max_abs
                           : bound.measure == MEASURE_RELATIVE ? max_rel : summary.max_distance;
        may_exceed |= value > get_minimum_limit(bound, {first_code, first_code + RUN_LENGTH - 1});
    }
    return may_exceed && (summary.flags & RUN_IS_FINITE);
}

// Adds each lane's run to the totals of `path`, or else leaves it out. Returns the lanes that are left out.
OUTLINE u32 add_runs(const RunParameters& parameters, u32 path, u32 first_code, RunSummary summary) {
    const SweepParameters& sweep = parameters.sweep;
    const u32 sweep_path = parameters.first_path + path;
    const bool is_deferred = may_hold_maximum(parameters, path, first_code, summary) || !summary.is_regular ||
                             may_exceed_limits(sweep, sweep_path, first_code, summary);
    const u32 deferred_lanes = __ballot_sync(ALL_LANES, is_deferred);
    if (__popc(deferred_lanes) > MAX_DEFERRED_RUNS) return ALL_LANES;

    PathTotals& totals = get_totals().paths[path];
    const u32 flags = is_deferred ? 0 : summary.flags, finite_lanes = __ballot_sync(ALL_LANES, flags & RUN_IS_FINITE);
    const u32 relative_lanes = __ballot_sync(ALL_LANES, flags & RUN_HAS_RELATIVE_ERROR);
    const u64 hash = warp_sum(is_deferred ? 0 : summary.hash);
    if (lane_index() == 0) {
        totals.hash += hash;
        totals.pair_count += __popc(finite_lanes) * RUN_LENGTH;
        totals.relative_count += __popc(relative_lanes) * RUN_LENGTH;
    }
    if (finite_lanes == 0) return deferred_lanes;
    UNROLL for (int kind = 0; kind < SUM_COUNT; kind++) {
        const double sum = warp_sum((flags & RUN_IS_FINITE) ? summary.sums[kind] : 0);
        if (lane_index() == 0) totals.sums[kind] += sum;
    }
    const u32 zero_count = is_deferred ? 0 : summary.zeros.count;
    if (sweep.has_intervals && warp_any(zero_count != 0)) {
        const Extent zeros =
            reduce_extent(zero_count, first_code + summary.zeros.get_first_index(), first_code + summary.zeros.get_last_index());
        const u32 binade_index = sweep_path * AxisFormat::BINADES + AxisFormat::binade(first_code);
        if (lane_index() == 0) merge_global_extent(sweep.extents[binade_index * EXTENT_KINDS + EXTENT_ZERO], zeros);
    }
    return deferred_lanes;
}

INLINE void flush_totals(const RunParameters& parameters) {
    __syncwarp();
    ROLLED for (u32 path = 0; path < PATH_COUNT; path++) {
        const PathTotals& totals = get_totals().paths[path];
        RawStatistics& statistics = parameters.sweep.statistics[parameters.first_path + path];
        const u32 count = totals.histogram[lane_index()], misrounded_count = warp_sum(count);
        if (count) atomicAdd(&statistics.histogram[1 + lane_index()], u64(count));
        if (lane_index() != 0) continue;
        double* const sums[SUM_KINDS] = {&statistics.sum_abs, &statistics.sum_rel, &statistics.sum_signed,
                                         &statistics.sum_squared_error, &statistics.sum_squared_reference};
        UNROLL for (int kind = 0; kind < SUM_COUNT; kind++) atomicAdd(sums[kind], totals.sums[kind]);
        atomicAdd(&statistics.hash, totals.hash);
        atomicAdd(&statistics.relative_count, u64(totals.relative_count));
        atomicAdd(&statistics.histogram[0], u64(totals.pair_count - misrounded_count));
    }
}
