// The entry point of the audit. The preceding source is the same as for evaluate.cu.
#include "accuracy/sample.cuh"

// Writes the reference's enclosure and rounding at the given inputs, which the host checks against MPFR.
extern "C" __global__ void audit(const AuditParameters parameters) {
    u32 i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= parameters.count) return;
    AuditSample& sample = parameters.samples[i];
    const Input x = {ArgCode(sample.args[0]), ArgCode(sample.args[1]), ArgCode(sample.args[2])};
    int scale;
    const Ball ball = split_scale(first_stage(Arg0::widen(x.at[0]), Arg1::widen(x.at[1]), Arg2::widen(x.at[2])), scale);
    const Exact truth = evaluate_reference(x);
    sample = {ball.v, ball.lo, ball.m, ball.side, scale, {x.at[0], x.at[1], x.at[2]}, truth.rounded, truth.flags};
}
