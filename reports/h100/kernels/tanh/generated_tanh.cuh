// Use precise instead: it meets the budget with 1.8149 ULP, and this kernel is only 0.97 times as fast as precise.
// tanh f32 on -0x1.4p+2..0x1.4p+2: 1.8024 ULP at 0x1.85acbp-1; 0.97 times as fast as precise.
// tanh f32: a polynomial up to 0.55, and beyond it 6 terms in ex2; 4 terms, tuned.
//
// Range: -0x1.4p+2..0x1.4p+2. Budget: at most 1.8148424404469716 ULP, which is met.
// Error: 1.8024 ULP at 0x1.85acbp-1; absolute 1.0744e-7; relative 2.0806e-7; misrounded 40789080; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2168455170 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1765; precise 1815.
// Outside the range: there is no guard, so any result is possible. The budget holds too. On all 4294967296 inputs of the type, it reaches 1.8024 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate tanh --range -5..5 --max-ulp 1.8148424404469716 --assume-range --out reports/h100/kernels/tanh --overwrite

#ifndef ULPSCOPE_EX2_DEFINED
#define ULPSCOPE_EX2_DEFINED
__device__ __forceinline__ float ulpscope_ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

__device__ __forceinline__ float generated_tanh(float x) {
    float x2 = __fmul_rn(x, x);
    float poly = fmaf(0.016465778f, x2, -0.052690234f);
    poly = fmaf(poly, x2, 0.13321158f);
    poly = fmaf(poly, x2, -0.33332983f);
    poly = fmaf(poly, x2, 0.0f);
    float small = fmaf(poly, x, x);
    float e = ulpscope_ex2(__fmul_rn(fabsf(x), -2.88539f));
    poly = fmaf(0.68827546f, e, -1.510909f);
    poly = fmaf(poly, e, 1.8980695f);
    poly = fmaf(poly, e, -1.9885491f);
    poly = fmaf(poly, e, 1.9993805f);
    poly = fmaf(poly, e, -1.9999883f);
    float large = copysignf(fmaf(poly, e, 1.0f), x);
    return fabsf(x) > 0.55f ? large : small;
}
