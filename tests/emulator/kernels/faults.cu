// Kernels that the emulator must reject or stop, and some whose launch parameters the tests check.
#include "common.cuh"

#define FAULTY(name, ...) extern "C" __global__ void name(u32* data, int index) { __VA_ARGS__ }

__constant__ u32 constant_table[4] = {1, 2, 3, 4};
__device__ u32 launch_count;

FAULTY(global_load, data[0] = data[index];)
FAULTY(global_store, data[index + threadIdx.x] = 1;)
FAULTY(misaligned_load, data[0] = *(u32*)((char*)data + index);)
FAULTY(constant_load, data[0] = constant_table[index];)
__device__ __noinline__ void copy_words(u32* to, const u32* from) { for (int k = 0; k < from[0]; k++) to[k] = from[k]; }
FAULTY(local_load, u32 local[64]; copy_words(local, data); data[0] = local[index];)
FAULTY(shared_load, __shared__ u32 shared[32]; shared[threadIdx.x] = 1; __syncthreads(); data[0] = shared[index];)
FAULTY(infinite_loop, while (((volatile u32*)data)[threadIdx.x] != index) {})
FAULTY(trap, if (threadIdx.x == index) __trap();)
FAULTY(read_clock, if (index == 12345) data[0] = clock();)
FAULTY(atomic_add, atomicAdd(data, index);)
FAULTY(racing_stores, ((u8*)data)[threadIdx.x * 5 % 7] = index;)
FAULTY(count_launches, data[0] = ++launch_count;)

__device__ __noinline__ u32 square(u32 value) { return value * value; }
FAULTY(divergent_shuffle,
    u32 value = data[threadIdx.x];
    if (threadIdx.x & index) data[0] = __shfl_xor_sync(~0u, square(value), 1) + 1;
    else data[1] = __shfl_xor_sync(~0u, value, 1) * value;)

extern "C" __global__ void __launch_bounds__(128) write_indices(u32* data, int offset, short scale) {
    u32 i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = i + offset + scale * i;
}
