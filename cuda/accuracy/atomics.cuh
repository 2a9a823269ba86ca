// Atomic updates of maxima and extents in global memory.
#pragma once
#include "abi/accuracy.h"
#include "common/warp.cuh"

// A stale read costs only a redundant atomic.
template <class T> INLINE void update_maximum(T* maximum, T value) {
    if (value > *maximum) atomicMax(maximum, value);
}

// Each lane passes `count` inputs, from `first` to `last`.
template <class AxisCode> INLINE Extent reduce_extent(u32 count, AxisCode first, AxisCode last) {
    u64 lowest = AxisCode(~warp_max(count ? AxisCode(~first) : AxisCode(0)));
    return {warp_sum(count), warp_max(count ? last : AxisCode(0)), ~lowest};
}

INLINE void merge_global_extent(Extent& extent, const Extent& other) {
    atomicAdd(&extent.count, other.count);
    update_maximum(&extent.last, other.last);
    update_maximum(&extent.not_first, other.not_first);
}

// The next index of `*counter`, for the whole warp. Some tiles take ten times as long as others, so warps claim them.
INLINE u32 claim_tile(u32* counter) { return warp_max(lane_index() == 0 ? atomicAdd(counter, 1u) : 0); }
