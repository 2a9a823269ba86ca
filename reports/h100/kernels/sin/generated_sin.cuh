// sin f32 on -0x1.921fb6p+1..0x1.921fb6p+1: 1.4324 ULP at 0x1.6b269ep+0; 2.19 times as fast as precise.
// sin f32: reflection about pi/2; 4 terms, the lowest last, tuned.
//
// Range: -0x1.921fb6p+1..0x1.921fb6p+1. Budget: at most 1.4489923087169063 ULP, which is met.
// Error: 1.4324 ULP at 0x1.6b269ep+0; absolute 8.5373e-8; relative 1.1522e-7; misrounded 9518704; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2157060024 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 2654; precise 1213.
// Outside the range: there is no guard, so any result is possible. The budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 4.9949e51 ULP, with 1875406620 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate sin --range -pi..pi --max-ulp 1.4489923087169063 --assume-range --out reports/h100/kernels/sin --overwrite

__device__ __forceinline__ float generated_sin(float x) {
    float r = __int_as_float(__float_as_int(fminf(fabsf(x), (-fabsf(x) + 3.1415927f) + -8.742278e-8f)) ^ (__float_as_int(x) & int(0x80000000)));
    float r2 = __fmul_rn(r, r);
    float poly = fmaf(2.6054558e-6f, r2, -0.00019811232f);
    poly = fmaf(poly, r2, 0.008333133f);
    poly = fmaf(r2, -0.16666666f, __fmul_rn(__fmul_rn(poly, r2), r2));
    return fmaf(poly, r, r);
}
