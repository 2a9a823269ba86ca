// expm1 f32 on -0x1p+0..0x1p+0: 1.2989 ULP at 0x1.d82c6cp-1; 3.23 times as fast as precise.
// expm1 f32: no reduction, x added last; 7 terms, tuned.
//
// Range: -0x1p+0..0x1p+0. Budget: at most 1.3265912199420056 ULP, which is met.
// Error: 1.2989 ULP at 0x1.d82c6cp-1; absolute 1.5484e-7; relative 1.2246e-7; misrounded 15107790; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2130706434 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 3295; precise 1020.
// Outside the range: there is no guard, so any result is possible. The budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 5.709e45 ULP, with 1020169573 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate expm1 --range -1..1 --max-ulp 1.3265912199420056 --assume-range --out reports/h100/kernels/expm1 --overwrite

__device__ __forceinline__ float generated_expm1(float x) {
    float poly = fmaf(2.4630568e-5f, x, 0.00020388525f);
    poly = fmaf(poly, x, 0.0013897937f);
    poly = fmaf(poly, x, 0.008330019f);
    poly = fmaf(poly, x, 0.04166614f);
    poly = fmaf(poly, x, 0.16666727f);
    poly = fmaf(poly, x, 0.50000006f);
    poly = fmaf(poly, x, 0.0f);
    return fmaf(poly, x, x);
}
