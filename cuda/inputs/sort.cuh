// Groups random inputs by binade, so that a warp of the evaluator takes one branch of the reference, and the fast path.
// No statistic depends on the order of the inputs.
#pragma once
#include "abi/inputs.h"
#include "common/formats.cuh"
#include "common/warp.cuh"

constexpr u32 SORT_ITEMS = SORT_TILE / SORT_THREADS;

template <class Format> INLINE void count_binades(const SortParameters& sort, u32* counts) {
    const auto* keys = (const typename Format::Stored*)sort.sources[0];
    for (u32 i = threadIdx.x; i < Format::BINADES; i += SORT_THREADS) counts[i] = 0;
    __syncthreads();
    for (u32 start = blockIdx.x * SORT_TILE; start < sort.count; start += gridDim.x * SORT_TILE) {
        typename Format::Stored own[SORT_ITEMS];
        UNROLL for (u32 k = 0; k < SORT_ITEMS; k++) own[k] = keys[start + k * SORT_THREADS + threadIdx.x];
        UNROLL for (u32 k = 0; k < SORT_ITEMS; k++) atomicAdd(&counts[Format::binade(own[k])], 1u);
    }
    __syncthreads();
    for (u32 i = threadIdx.x; i < Format::BINADES; i += SORT_THREADS) atomicAdd(&sort.offsets[i], counts[i]);
}

// The sum of `value` over the earlier threads of the block.
INLINE u32 sum_earlier_threads(u32 value, u32* warp_totals) {
    u32 earlier = 0, total = value;
    UNROLL for (int step = 1; step < LANES; step *= 2) {
        const u32 other = __shfl_xor_sync(ALL_LANES, total, step);
        earlier += (lane_index() & step) ? other : 0;
        total += other;
    }
    if (lane_index() == 0) warp_totals[threadIdx.x / LANES] = total;
    __syncthreads();
    for (u32 warp = 0; warp < threadIdx.x / LANES; warp++) earlier += warp_totals[warp];
    return earlier;
}

// A counting sort of one tile in shared memory. With `sort.offsets`, each bucket then joins that of the whole chunk.
template <class Format> INLINE void sort_tile(const SortParameters& sort, u32* offsets, typename Format::Stored* staged) {
    typedef typename Format::Stored Stored;
    constexpr u32 OWN_BUCKETS = Format::BINADES / SORT_THREADS;
    const u32 start = blockIdx.x * SORT_TILE;
    auto load = [&](u32 argument, u32 k) { return ((const Stored*)sort.sources[argument])[start + k * SORT_THREADS + threadIdx.x]; };
    if (!sort.offsets) {
        // The evaluator finds a tile's binade from its ends.
        const Stored* axis = (const Stored*)sort.sources[sort.arity - 1] + start;
        if (Format::binade(axis[0]) != Format::binade(axis[SORT_TILE - 1])) return;
    }
    UNROLL for (u32 b = 0; b < OWN_BUCKETS; b++) offsets[b * SORT_THREADS + threadIdx.x] = 0;
    __syncthreads();
    // A slot is first a bucket above a rank in it, and then an index in the sorted tile.
    u32 slots[SORT_ITEMS];
    UNROLL for (u32 k = 0; k < SORT_ITEMS; k++)
        slots[k] = sort.offsets || Format::normal(load(0, k)) ? Format::binade(load(0, k)) : 0;
    UNROLL for (u32 k = 0; k < SORT_ITEMS; k++) slots[k] = slots[k] * SORT_TILE + atomicAdd(&offsets[slots[k]], 1u);
    __syncthreads();
    u32 shifts[OWN_BUCKETS], total = 0;
    UNROLL for (u32 b = 0; b < OWN_BUCKETS; b++) total += shifts[b] = offsets[threadIdx.x * OWN_BUCKETS + b];
    u32 offset = sum_earlier_threads(total, (u32*)staged);
    UNROLL for (u32 b = 0; b < OWN_BUCKETS; b++) {
        const u32 bucket = threadIdx.x * OWN_BUCKETS + b, count = shifts[b];
        shifts[b] = sort.offsets && count ? atomicAdd(&sort.offsets[bucket], count) - offset : 0;
        offsets[bucket] = offset;
        offset += count;
    }
    __syncthreads();
    UNROLL for (u32 k = 0; k < SORT_ITEMS; k++) slots[k] = offsets[slots[k] / SORT_TILE] + slots[k] % SORT_TILE;
    __syncthreads();
    UNROLL for (u32 b = 0; b < OWN_BUCKETS; b++) offsets[threadIdx.x * OWN_BUCKETS + b] = shifts[b];
    u32 destinations[SORT_ITEMS];
    ROLLED for (u32 argument = 0; argument < sort.arity; argument++) {
        UNROLL for (u32 k = 0; k < SORT_ITEMS; k++) staged[slots[k]] = load(argument, k);
        __syncthreads();
        UNROLL for (u32 k = 0; k < SORT_ITEMS; k++) {
            const u32 slot = k * SORT_THREADS + threadIdx.x;
            if (argument == 0) destinations[k] = slot + (sort.offsets ? offsets[Format::binade(staged[slot])] : start);
            ((Stored*)sort.destinations[argument])[destinations[k]] = staged[slot];
        }
        __syncthreads();
    }
}

#define DEFINE_SORT_KERNELS(Format, suffix) \
    extern "C" __global__ void __launch_bounds__(SORT_THREADS) count_binades_##suffix(const __grid_constant__ SortParameters sort) { \
        __shared__ u32 counts[Format::BINADES]; \
        count_binades<Format>(sort, counts); \
    } \
    extern "C" __global__ void __launch_bounds__(SORT_THREADS) sort_tiles_##suffix(const __grid_constant__ SortParameters sort) { \
        __shared__ u32 offsets[Format::BINADES]; \
        __shared__ Format::Stored staged[SORT_TILE]; \
        sort_tile<Format>(sort, offsets, staged); \
    }
DEFINE_SORT_KERNELS(F32, f32)
DEFINE_SORT_KERNELS(F64, f64)
