// The kernels that do not depend on the op: input generation and copies, poisoning, the final reduction, and a timing baseline.
#include "abi/harness.h"
#include "accuracy/worst_case.cuh"
#include "common/formats.cuh"
#include "common/ptx.cuh"
#include "common/warp.cuh"
#include "inputs/generator.cuh"

// The indices that one thread writes.
struct Elements {
    u32 start, end, stride;
};

INLINE Elements get_strided_elements(const FillParameters& parameters) {
    return {blockIdx.x * blockDim.x + threadIdx.x, parameters.padded_count, gridDim.x * blockDim.x};
}

// `get_plan` maps an index to its plan, and reduces it to an index in that plan.
template <class GetPlan>
INLINE void fill_elements(const FillParameters& parameters, Elements elements, GetPlan get_plan) {
    for (u32 i = elements.start; i < elements.end; i += elements.stride) {
        u64 index = parameters.first + parameters.step * min(i, parameters.count - 1), codes[3];
        const Plan* plan = get_plan(index);
        input_at(plan, index, codes);
        UNROLL for (int k = 0; k < 3; k++) {
            if (k >= plan->arity) break;
            const Axis& axis = plan->axes[k];
            if (axis.byte_count == 8) ((u64*)parameters.args[k])[i] = codes[k];
            else if (axis.byte_count == 2) ((u16*)parameters.args[k])[i] = u16(codes[k]);
            else if (axis.byte_count == 1) ((unsigned char*)parameters.args[k])[i] = (unsigned char)codes[k];
            else ((u32*)parameters.args[k])[i] = axis.exponent_bits ? u32(codes[k]) << axis.padding_bits : I32::code(u32(codes[k]));
        }
    }
}

// With one plan in registers and a constant family, the compiler removes most of the generator from the loop.
template <u32 FAMILY> INLINE void fill_family(const FillParameters& parameters, Elements elements, u64 plan_index = 0) {
    Plan plan = parameters.plans[plan_index];
    plan.family = FAMILY;
    fill_elements(parameters, elements, [&](u64& index) {
        index -= plan_index * parameters.per_plan;
        return &plan;
    });
}

// Only sampled inputs need these kernels, which are slow to compile, so they are a module of their own.
#ifdef ULPSCOPE_GENERAL_FILL

extern "C" __global__ void __launch_bounds__(256) fill(const __grid_constant__ FillParameters parameters) {
    fill_elements(parameters, get_strided_elements(parameters), [&](u64& index) {
        if (!parameters.per_plan) return parameters.plans;
        const u64 plan_index = index / parameters.per_plan;
        index -= plan_index * parameters.per_plan;
        return parameters.plans + plan_index;
    });
}

// For the plans of a search. Each block writes one tile, which must have one plan, of either of these families.
extern "C" __global__ void __launch_bounds__(256) fill_tiles(const __grid_constant__ FillParameters parameters) {
    const u32 size = parameters.padded_count / gridDim.x, start = blockIdx.x * size;
    const u64 plan_index = (parameters.first + start) / parameters.per_plan;
    const Elements elements = {start + threadIdx.x, start + size, blockDim.x};
    if (parameters.plans[plan_index].family == FAMILY_ALL) fill_family<FAMILY_ALL>(parameters, elements, plan_index);
    else fill_family<FAMILY_BITS>(parameters, elements, plan_index);
}

#else

#include "inputs/sort.cuh"

extern "C" __global__ void __launch_bounds__(256) fill_bits(const __grid_constant__ FillParameters parameters) {
    fill_family<FAMILY_BITS>(parameters, get_strided_elements(parameters));
}
extern "C" __global__ void __launch_bounds__(256) fill_all(const __grid_constant__ FillParameters parameters) {
    fill_family<FAMILY_ALL>(parameters, get_strided_elements(parameters));
}
extern "C" __global__ void __launch_bounds__(256) fill_uniform(const __grid_constant__ FillParameters parameters) {
    fill_family<FAMILY_UNIFORM>(parameters, get_strided_elements(parameters));
}

extern "C" __global__ void fill_pattern(const PatternParameters parameters) {
    for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < parameters.count; i += gridDim.x * blockDim.x) parameters.words[i] = parameters.pattern;
}

// Adds the bytes of `words` to `*sum`.
extern "C" __global__ void sum_bytes(const ByteSumParameters parameters) {
    u64 sum = 0;
    for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < parameters.count; i += gridDim.x * blockDim.x) {
        const u64 word = parameters.words[i], pairs = (word & 0x00ff00ff00ff00ffull) + (word >> 8 & 0x00ff00ff00ff00ffull);
        sum += pairs * 0x0001000100010001ull >> 48;
    }
    sum = warp_sum(sum);
    if (lane_index() == 0) atomicAdd(parameters.sum, sum);
}

template <class Unit> INLINE void copy_rows_as(const RowCopy& copy) {
    u32 row_length = copy.row_bytes / sizeof(Unit), stride = copy.destination_stride / sizeof(Unit);
    for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < copy.row_count * row_length; i += gridDim.x * blockDim.x)
        ((Unit*)copy.destination)[i / row_length * stride + i % row_length] = ((const Unit*)copy.source)[i];
}

extern "C" __global__ void copy_rows(const RowCopy copy) {
    if (copy.row_bytes % sizeof(u16) == 0) copy_rows_as<u16>(copy);
    else copy_rows_as<unsigned char>(copy);
}

// One warp for each path and statistic reduces the worst cases of the evaluator's warps.
extern "C" __global__ void gather(const GatherParameters parameters) {
    WorstCase best = {};
    for (u32 warp = lane_index(); warp < parameters.warp_count; warp += LANES) {
        WorstCase other = parameters.warp_worst_cases[warp * parameters.path_count * STATISTICS + blockIdx.x];
        if (outranks(other, best)) best = other;
    }
    WorstCase& merged = parameters.statistics[blockIdx.x / STATISTICS].worst_cases[blockIdx.x % STATISTICS];
    for (u32 lane = 0; lane < LANES; lane++) {
        if (lane == lane_index() && (lane == 0 || outranks(best, merged))) merged = best;
        __syncwarp();
    }
}

// The latency loop's dependency chain without calls. The masks differ so that the compiler cannot merge two steps.
extern "C" __global__ void time_empty_chain(const LoopParameters loop) {
    u32 a = loop.count, b = loop.rounds, masks[CHAIN_LENGTH];
    UNROLL for (int k = 0; k < CHAIN_LENGTH; k++) masks[k] = ((const u32*)loop.args[0])[k];
    i64 start = clock64();
    ROLLED for (u32 round = 0; round < loop.rounds; round++) {
        UNROLL for (int k = 0; k < CHAIN_LENGTH; k += 2) {
            a = add_dependency(a, b, masks[k]);
            b = add_dependency(b, a, masks[k + 1]);
        }
    }
    *loop.cycles = clock64() - start;
    if (loop.zero) *(u32*)loop.args[0] = a + b;
}

#endif
