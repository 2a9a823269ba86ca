// exp f32 on every input: 0.5 ULP at -0x1.d2259ap+3; 0.28 times as fast as precise.
// exp f32: for all inputs, in f64, at level 4, with exceptions.
//
// Range: every input. Budget: correct rounding, which is met.
// Error: 0.5 ULP at -0x1.d2259ap+3; absolute 1.0142e31; relative 5.9605e-8; misrounded 0; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 4294967296 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 881; precise 3158; through-f64 794.
// Valid for all inputs.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388600 ULP, with 0 of the wrong class.
// Made by: ulpscope generate exp --correctly-rounded --out reports/h100/kernels/exp-rounded --overwrite

#ifndef ULPSCOPE_CLAMP_DEFINED
#define ULPSCOPE_CLAMP_DEFINED
__device__ __forceinline__ float ulpscope_clamp(float x, float limit) {
#if __CUDA_ARCH__ >= 860
    asm("min.NaN.xorsign.abs.f32 %0, %0, %1;" : "+f"(x) : "f"(limit));
    return x;
#else
    return fabsf(x) > limit ? copysignf(limit, x) : x;
#endif
}
#endif

__device__ __forceinline__ float generated_exp(float x) {
    double t = double(ulpscope_clamp(x, 110.0f));
    double biased = fma(t, 1.4426950408889634, 6755399441055744.0);
    double n = biased - 6755399441055744.0;
    double r = fma(n, -0.6931471805599453, t);
    double poly = fma(2.749202737886062e-7, r, 2.763918076283546e-6);
    poly = fma(poly, r, 2.480190015892958e-5);
    poly = fma(poly, r, 0.00019841173114813496);
    poly = fma(poly, r, 0.0013888888529224384);
    poly = fma(poly, r, 0.008333333382905931);
    poly = fma(poly, r, 0.041666666668201735);
    poly = fma(poly, r, 0.16666666666564817);
    poly = fma(poly, r, 0.49999999999997985);
    poly = fma(poly, r, 1.0000000000000056);
    t = fma(poly, r, 1.0);
    float result = float(__hiloint2double(int(unsigned(__double2hiint(t)) + int(unsigned(__double2loint(biased)) << 20)), __double2loint(t)));
    result = x == 68.28939f ? 4.546796e29f : result;
    return x == -14.56709f ? 4.7162106e-7f : result;
}
