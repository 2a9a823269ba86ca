// cos f32 on -0x1.921fb6p+1..0x1.921fb6p+1: 1.4338 ULP at 0x1.22fdeep-1; 2.56 times as fast as precise.
// cos f32: reflection about pi/2, square last; 4 terms, tuned.
//
// Range: -0x1.921fb6p+1..0x1.921fb6p+1. Budget: at most 1.439088099955328 ULP, which is met.
// Error: 1.4338 ULP at 0x1.22fdeep-1; absolute 8.5461e-8; relative 1.1514e-7; misrounded 64574640; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2157060024 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 2938; precise 1148.
// Outside the range: there is no guard, so any result is possible. The budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 4.4605e51 ULP, with 1875409548 of the wrong class.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate cos --range -pi..pi --max-ulp 1.439088099955328 --assume-range --out reports/h100/kernels/cos --overwrite

__device__ __forceinline__ float generated_cos(float x) {
    float r = (-fabsf(x) + 1.5707964f) + -4.371139e-8f;
    float square = __fmul_rn(r, r);
    float poly = fmaf(2.6083574e-6f, square, -0.00019811551f);
    poly = fmaf(poly, square, 0.008333118f);
    return fmaf(fmaf(r, -0.16666664f, __fmul_rn(__fmul_rn(poly, square), r)), square, r);
}
