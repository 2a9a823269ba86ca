// Kernels whose parameters, blocks or buffers differ from the default. Each computes a correctly rounded result.
#include <assert.h>
#include <stdio.h>
#define N 1024
#define WIDTH 4

// In place, with four inputs per thread and an assertion.
extern "C" __global__ void root_in_place(float scale, float* values, int count) {
    assert(count % WIDTH == 0);
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * WIDTH;
    for (int i = first; i < first + WIDTH && i < count; i++) values[i] = sqrtf(values[i] * scale);
}

// One block for each row, which holds `d` numerators and then `d` denominators.
extern "C" __global__ void divide_rows(float* out, const float* rows, int d) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    for (int i = threadIdx.x; i < d; i += blockDim.x)
        out[blockIdx.x * d + i] = rows[2 * blockIdx.x * d + i] / rows[2 * blockIdx.x * d + d + i];
}

// The result replaces the second argument.
extern "C" __global__ void divide_into(const float* numerators, float* denominators) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    denominators[i] = numerators[i] / denominators[i];
}

__device__ void root_by_reference(float& result, float x) { result = sqrtf(x); }
