// Warp-wide votes and reductions. All lanes must call them together.
#pragma once
#include "abi/types.h"
#include "common/qualifiers.cuh"

constexpr int LANES = 32;
constexpr u32 ALL_LANES = 0xffffffff;

INLINE u32 lane_index() { return threadIdx.x % LANES; }
INLINE bool warp_any(bool condition) { return __any_sync(ALL_LANES, condition); }

template <class T, class F> INLINE T warp_reduce(T v, F combine) {
    UNROLL for (int step = LANES / 2; step > 0; step /= 2) v = combine(v, __shfl_xor_sync(ALL_LANES, v, step));
    return v;
}
template <class T> INLINE T warp_sum(T v) { return warp_reduce(v, [](T a, T b) { return a + b; }); }
template <class T> INLINE T warp_max(T v) { return warp_reduce(v, [](T a, T b) { return a > b ? a : b; }); }
template <class T> INLINE T warp_or(T v) { return warp_reduce(v, [](T a, T b) { return a | b; }); }
#if __CUDA_ARCH__ >= 800
INLINE u32 warp_sum(u32 v) { return __reduce_add_sync(ALL_LANES, v); }
INLINE u32 warp_max(u32 v) { return __reduce_max_sync(ALL_LANES, v); }
INLINE u32 warp_or(u32 v) { return __reduce_or_sync(ALL_LANES, v); }
#endif
