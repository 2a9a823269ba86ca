// erf f32 on -0x1p+2..0x1p+2: 1.0347 ULP at 0x1.c7b84ep-1; 1.37 times as fast as precise.
// erf f32: a polynomial up to 0.92, and beyond it ex2 of 7 terms; 6 terms.
//
// Range: -0x1p+2..0x1p+2. Budget: at most 1.03722862436554 ULP, which is met.
// Error: 1.0347 ULP at 0x1.c7b84ep-1; absolute 6.1673e-8; relative 8.0162e-8; misrounded 358697728; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2164260866 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1563; precise 1144.
// Outside the range: there is no guard, so any result is possible. The budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 1.4272e45 ULP, with 2087158800 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 9465600 ULP, with 0 of the wrong class.
// Made by: ulpscope generate erf --range -4..4 --max-ulp 1.03722862436554 --assume-range --out reports/h100/kernels/erf --overwrite

#ifndef ULPSCOPE_EX2_DEFINED
#define ULPSCOPE_EX2_DEFINED
__device__ __forceinline__ float ulpscope_ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

__device__ __forceinline__ float generated_erf(float x) {
    float x2 = __fmul_rn(x, x);
    float poly = fmaf(-0.00060038f, x2, 0.0049958536f);
    poly = fmaf(poly, x2, -0.02676858f);
    poly = fmaf(poly, x2, 0.11281877f);
    poly = fmaf(poly, x2, -0.376125f);
    poly = fmaf(poly, x2, 0.12837915f);
    float small = fmaf(poly, x, x);
    float t = fabsf(x) - 1.0f;
    poly = fmaf(0.0002939489f, t, -0.0027325088f);
    poly = fmaf(poly, t, 0.014396164f);
    poly = fmaf(poly, t, -0.05994089f);
    poly = fmaf(poly, t, -1.2163484f);
    poly = fmaf(poly, t, -3.8072252f);
    poly = fmaf(poly, t, -0.6684167f);
    float large = copysignf(fmaf(ulpscope_ex2(poly), -0.25f, 1.0f), x);
    return fabsf(x) > 0.92f ? large : small;
}
