// The inline PTX of ulpscope's own kernels. Each function has a fallback for the mock driver.
#pragma once
#include "abi/types.h"
#include "common/qualifiers.cuh"

// Starts an asynchronous copy from global to shared memory. `wait_for_copies` completes it.
template <class T> INLINE void start_copy(T* to, const T* from) {
#if __CUDA_ARCH__ >= 800
    constexpr int COPY_BYTES = sizeof(T) < 16 ? sizeof(T) : 16;
    UNROLL for (int offset = 0; offset < sizeof(T); offset += COPY_BYTES)
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                     ::"r"(u32(__cvta_generic_to_shared(to)) + offset), "l"((const char*)from + offset), "n"(COPY_BYTES)
                     : "memory");
#else
    *to = *from;
#endif
}
INLINE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// 1 / v with a relative error of 2^-40, for a normal v.
INLINE double approximate_reciprocal(double v) {
    double estimate = v;
#ifdef __CUDA_ARCH__
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(estimate));
#else
    estimate = 1 / v;
#endif
    return fma(fma(-v, estimate, 1.0), estimate, estimate);
}

// 1 / v with a relative error of 2^-23, for a normal v.
INLINE float approximate_reciprocal(float v) {
#ifdef __CUDA_ARCH__
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(v));
    return v;
#else
    return 1 / v;
#endif
}

// The index of the highest set bit, or -1 for 0.
INLINE int find_highest_bit(u32 bits) {
#ifdef __CUDA_ARCH__
    asm("bfind.u32 %0, %0;" : "+r"(bits));
    return bits;
#else
    return 31 - __clz(bits);
#endif
}

// Words in shared memory. The compiler keeps their address in a register, where it would recompute a pointer's.
struct SharedCounters {
#ifdef __CUDA_ARCH__
    u32 address;
    INLINE SharedCounters(u32* words) { address = __shfl_xor_sync(~0u, u32(__cvta_generic_to_shared(words)), 0); }
    INLINE void add(int index, u32 value) const {
        asm volatile("red.shared.add.u32 [%0], %1;" ::"r"(address + index * int(sizeof(u32))), "r"(value) : "memory");
    }
#else
    u32* words;
    INLINE void add(int index, u32 value) const { words[index] += value; }
#endif
};

// Returns `argument` unchanged if `mask` is 0, but with a data dependency on `result`, in one instruction. A timing
// loop thus has no call that can be hoisted or eliminated, and its arguments stay in their range.
INLINE u32 add_dependency(u32 argument, u32 result, u32 mask) {
#ifdef __CUDA_ARCH__
    asm volatile("lop3.b32 %0, %0, %1, %2, 0x78;" : "+r"(argument) : "r"(result), "r"(mask));
    return argument;
#else
    return argument ^ (result & mask);
#endif
}

INLINE u64 read_nanoseconds() {
    u64 now = clock64();
#ifdef __CUDA_ARCH__
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
#endif
    return now;
}

INLINE u32 read_multiprocessor_index() {
    u32 index = 0;
#ifdef __CUDA_ARCH__
    asm volatile("mov.u32 %0, %%smid;" : "=r"(index));
#endif
    return index;
}
