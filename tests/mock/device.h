// What device code needs to compile for the CPU. The build precompiles this header.
#include <time.h>

#include <utility>

#include "intrinsics.h"
#include "runtime.h"

// compile.sh finds the kernels by this attribute.
#define __global__ __attribute__((used))
#define __grid_constant__
#define __shared__ static
#define __launch_bounds__(...)
// The approximate instructions return their argument, which gives the tests a very inaccurate kernel.
#define asm(...)

namespace ulpscope_harness {}

static MockRuntime* mock_runtime;
#define threadIdx (mock_runtime->thread_index)
#define blockIdx (mock_runtime->block_index)
#define blockDim (mock_runtime->block_size)
#define gridDim (mock_runtime->grid_size)

template <class... P, size_t... K> void mock_call_kernel(void (*kernel)(P...), void** parameters, std::index_sequence<K...>) {
    kernel(*(P*)parameters[K]...);
}
template <class... P> void mock_run_thread(void (*kernel)(P...), MockRuntime* runtime, void** parameters) {
    mock_runtime = runtime;
    mock_call_kernel(kernel, parameters, std::index_sequence_for<P...>());
}

// The member masks are ignored: every lane that has not exited takes part.
template <class T> inline T __shfl_xor_sync(unsigned, T value, int lane_mask) {
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = mock_runtime->exchange(bits)->values[(threadIdx.x ^ lane_mask) % MOCK_WARP_SIZE];
    memcpy(&value, &bits, sizeof value);
    return value;
}
inline unsigned __ballot_sync(unsigned, bool predicate) { return mock_runtime->exchange(predicate)->nonzero_lanes; }
inline bool __any_sync(unsigned mask, bool predicate) { return __ballot_sync(mask, predicate); }
inline void __syncthreads() { mock_runtime->wait_for_block(); }
inline void __syncwarp() { mock_runtime->exchange(0); }

// Lanes switch only inside warp-level primitives, so plain accesses are atomic.
template <class T> inline T atomicAdd(T* address, T value) { return std::exchange(*address, *address + value); }
template <class T> inline T atomicMax(T* address, T value) { return std::exchange(*address, max(*address, value)); }

// The clock runs at 1 GHz.
inline long long clock64() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ll + now.tv_nsec;
}

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __double2float_rz(double v) { return fabs(float(v)) > fabs(v) ? nextafterf(v, 0) : v; }
inline unsigned __sad(int a, int b, unsigned c) { return unsigned(max(a, b)) - min(a, b) + c; }
inline unsigned __vmaxu2(unsigned a, unsigned b) { return max(a >> 16, b >> 16) << 16 | max(a & 0xffff, b & 0xffff); }
#define __fma_rn fma
#define __fmaf_rn fmaf
#define __ffs __builtin_ffs
#define __popc __builtin_popcount
#define __trap __builtin_trap
#define sinpif(x) float(mock_sinpi(x))
#define cospif(x) float(mock_cospi(x))
#define rsqrtf(x) (1 / sqrtf(x))
#define rsqrt(x) (1 / sqrt(x))

// Intrinsics with the same kinds of defect as the real ones: lost precision, flushed subnormals, a reduced domain.
inline float mock_flush(float x) { return fabsf(x) < 0x1p-126f ? copysignf(0, x) : x; }
#define __expf(x) mock_flush(exp2f((x) * 1.442695f))
#define __exp10f(x) exp2f((x) * 3.321928f)
#define __logf(x) (log2f(mock_flush(x)) * 0.6931472f)
#define __log2f(x) log2f(mock_flush(x))
#define __log10f(x) (log2f(x) * 0.30103f)
#define __sinf(x) (rintf(sinf(x) * 0x1p19f) * 0x1p-19f)
#define __cosf(x) (rintf(cosf(x) * 0x1p19f) * 0x1p-19f)
#define __tanf(x) (sinf(x) / cosf(x))
#define __powf(x, y) exp2f((y) * log2f(x))
#define __fdividef(x, y) (mock_flush(x) * mock_flush(1 / (y)))
