// exp f32 on -0x1.4p+3..0x1.4p+3: 1.9057 ULP at 0x1.55055ep+0; 1.13 times as fast as precise.
// exp f32: ex2 of the fraction.
//
// Range: -0x1.4p+3..0x1.4p+3. Budget: at most 1.9056985033416747 ULP, which is met.
// Error: 1.9057 ULP at 0x1.55055ep+0; absolute 0.0025395; relative 1.5094e-7; misrounded 138181489; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2185232386 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 3583; precise 3184.
// Outside the range: there is no guard, so any result is possible. The budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 2.4284e83 ULP, with 1044559771 of the wrong class.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate exp --range -10..10 --max-ulp 1.9056985033416747 --assume-range --out reports/h100/kernels/exp --overwrite

#ifndef ULPSCOPE_EX2_DEFINED
#define ULPSCOPE_EX2_DEFINED
__device__ __forceinline__ float ulpscope_ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

__device__ __forceinline__ float generated_exp(float x) {
    float biased = __fmaf_rd(x, 1.442695f, 12582912.0f);
    float fraction = fmaf(x, 1.925963e-8f, fmaf(x, 1.442695f, -(biased - 12582912.0f)));
    return __int_as_float(int(unsigned(__float_as_int(ulpscope_ex2(fraction))) + int(unsigned(__float_as_int(biased)) << 23)));
}
