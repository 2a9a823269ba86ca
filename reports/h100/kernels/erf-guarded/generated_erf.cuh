// erf f32 on -0x1p+2..0x1p+2: 0.93663 ULP at 0x1.1df4fcp+0; 1.28 times as fast as precise.
// erf f32: the kernel for all inputs.
//
// Range: -0x1p+2..0x1p+2. Budget: at most 1.03722862436554 ULP, which is met.
// Error: 0.93663 ULP at 0x1.1df4fcp+0; absolute 5.5828e-8; relative 8.1079e-8; misrounded 35651612; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2164260866 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1464; precise 1144.
// Outside the range: the same code applies. The budget holds too. On all 4294967296 inputs of the type, it reaches 0.93663 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 9465600 ULP, with 0 of the wrong class.
// Made by: ulpscope generate erf --range -4..4 --max-ulp 1.03722862436554 --out reports/h100/kernels/erf-guarded --overwrite

#ifndef ULPSCOPE_EX2_DEFINED
#define ULPSCOPE_EX2_DEFINED
__device__ __forceinline__ float ulpscope_ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

__device__ __forceinline__ float generated_erf(float x) {
    float x2 = fmaf(x, x, -0.5f);
    float poly = fmaf(6.933368e-5f, x2, -0.00056382327f);
    poly = fmaf(poly, x2, 0.0034841641f);
    poly = fmaf(poly, x2, -0.018283827f);
    poly = fmaf(poly, x2, 0.07940956f);
    poly = fmaf(poly, x2, -0.28107217f);
    poly = fmaf(poly, x2, -0.034531254f);
    float small = fmaf(poly, x, x);
    float r = fminf(fabsf(x), 4.0f) - 1.125f;
    poly = fmaf(0.00024564695f, r, -0.0023498423f);
    poly = fmaf(poly, r, 0.012574116f);
    poly = fmaf(poly, r, -0.053076215f);
    poly = fmaf(poly, r, -1.2375422f);
    poly = fmaf(poly, r, -4.1140122f);
    poly = fmaf(poly, r, -0.16343895f);
    float large = copysignf(fmaf(ulpscope_ex2(poly), -0.125f, 1.0f), x);
    return fabsf(x) > 1.125f ? large : small;
}
