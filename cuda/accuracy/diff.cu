// Compares the outputs of two paths bit for bit. The preceding source is the same as for evaluate.cu.
#include "accuracy/atomics.cuh"
#include "accuracy/sample.cuh"
#include "common/warp.cuh"

// A sort key: lower is closer to the exact value. An output of the wrong class sorts last.
INLINE double get_error_order(const Truth<Result>& truth, Result::Code y) {
    if (Result::canonical(y) == truth.rounded) return -2;
    if (Result::zero(y) && Result::zero(truth.rounded)) return -1;
    if (!(truth.flags & FINITE) || !Result::finite(y)) return INF;
    return compute_error<Result>(truth.base, truth.miss, truth.unit, y).ulps;
}

// One thread's largest differences, and the extent of its latest differing inputs in one binade.
struct DifferenceAccumulator {
    DiffMaximum maxima[DIFF_MEASURES] = {};
    Extent extent = {};
    u64 class_mismatch_count = 0;

    INLINE void flush_extent(const DiffParameters& parameters) {
        if (extent.count) merge_global_extent(parameters.extents[AxisFormat::binade(extent.last)], extent);
        extent = {};
    }

    // A thread's indices ascend, so its first maximum is at the lowest.
    INLINE void add(const DiffParameters& parameters, u64 index, u64 axis_code, Code first, Code second) {
        if (AxisFormat::binade(axis_code) != AxisFormat::binade(extent.last)) flush_extent(parameters);
        extent = {extent.count + 1, max(extent.last, axis_code), max(extent.not_first, ~axis_code)};
        if (!Result::finite(first) || !Result::finite(second)) {
            class_mismatch_count++;
            return;
        }
        const u64 ranks[DIFF_MEASURES] = {u64(Result::distance(first, second)) + 1,
                                          bits_of(fabs(Result::widen(first) - Result::widen(second))) + 1};
        UNROLL for (u32 k = 0; k < DIFF_MEASURES; k++)
            if (ranks[k] > maxima[k].rank) maxima[k] = {ranks[k], ~index};
    }

    INLINE void flush(const DiffParameters& parameters) {
        flush_extent(parameters);
        u64 count = warp_sum(class_mismatch_count);
        if (lane_index() == 0 && count) atomicAdd(&parameters.differences->class_mismatch_count, count);
        UNROLL for (u32 k = 0; k < DIFF_MEASURES; k++) {
            u64 rank = warp_max(maxima[k].rank), not_index = warp_max(maxima[k].rank == rank ? maxima[k].not_index : 0);
            // What an earlier launch stored has a lower index, and so wins a tie.
            DiffMaximum& stored = parameters.maxima[(blockIdx.x * blockDim.x + threadIdx.x) / LANES * DIFF_MEASURES + k];
            if (lane_index() == 0 && rank > stored.rank) stored = {rank, not_index};
        }
    }
};

template <class Format> INLINE typename Format::Code load_code(const DiffParameters& parameters, int argument, u32 index) {
    return Format::code(load_arguments<typename Format::Stored, 1>(parameters.args[argument], index, parameters.count).at[0]);
}

extern "C" __global__ void __launch_bounds__(256) diff(const __grid_constant__ DiffParameters parameters) {
    const auto outputs = (const Result::Stored* const*)parameters.outputs;
    u64 counts[DIFF_OUTCOMES] = {};
    DifferenceAccumulator accumulator;
    // Each block takes consecutive inputs, so that a thread rarely changes binade.
    const u32 grid_size = gridDim.x * blockDim.x, inputs_per_block = (parameters.count + grid_size - 1) / grid_size * blockDim.x;
    const u32 end = min((blockIdx.x + 1) * inputs_per_block, parameters.count);
    for (u32 i = blockIdx.x * inputs_per_block + threadIdx.x; i < end; i += blockDim.x) {
        const Input input = {load_code<Arg0>(parameters, 0, i), load_code<Arg1>(parameters, 1, i), load_code<Arg2>(parameters, 2, i)};
        double x = Arg0::widen(input.at[0]), y = Arg1::widen(input.at[1]), z = Arg2::widen(input.at[2]);
        for (int k = 0; k < 2; k++)
            if (Result::HAS_POISON && outputs[k][i] == Result::POISON && x == x && y == y && z == z &&
                    !(Result::INTEGER && x == int(Result::POISON)))
                parameters.differences->unwritten[k] = 1;
        Result::Code first = Result::code(outputs[0][i]), second = Result::code(outputs[1][i]);
        if (Result::canonical(first) == Result::canonical(second)) continue;
        accumulator.add(parameters, parameters.first_index + i, input.at[AXIS], first, second);

        const Exact truth = compute_truth(x, y, z);
        double first_order = get_error_order(truth, first), second_order = get_error_order(truth, second);
        u32 outcome = first_order < second_order ? FIRST_CLOSER
                : second_order < first_order ? SECOND_CLOSER : NEITHER_CLOSER;
        if (truth.flags & UNRESOLVED) outcome = DIFF_UNRESOLVED;
        UNROLL for (u32 k = 0; k < DIFF_UNRESOLVED; k++) counts[k] += outcome == k;
        if (~(parameters.first_index + i) > parameters.differences->not_first_index[outcome])
            atomicMax(&parameters.differences->not_first_index[outcome], ~(parameters.first_index + i));
        if (outcome != DIFF_UNRESOLVED) continue;
        u64 slot = atomicAdd(&parameters.differences->counts[DIFF_UNRESOLVED], 1ull);
        if (slot < parameters.unresolved_capacity) parameters.unresolved_indices[slot] = parameters.first_index + i;
    }
    accumulator.flush(parameters);
    UNROLL for (u32 k = 0; k < DIFF_UNRESOLVED; k++) {
        u64 count = warp_sum(counts[k]);
        if (lane_index() == 0 && count) atomicAdd(&parameters.differences->counts[k], count);
    }
}
