// CUDA's precise FUNCTION on the bit patterns first + step * i.
struct Run {
    float* out;
    unsigned first, step;
};

extern "C" __global__ void outputs(const Run run) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    run.out[i] = FUNCTION(__uint_as_float(run.first + run.step * i));
}
