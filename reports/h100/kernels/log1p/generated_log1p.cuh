// log1p f32 on -0x1p-1..0x1p+0: 0.85408 ULP at 0x1.23ad3p-1; 1.68 times as fast as precise.
// log1p f32: reduction to 0.75..1.50; 9 terms, tuned.
//
// Range: -0x1p-1..0x1p+0. Budget: at most 0.8862833544971092 ULP, which is met.
// Error: 0.85408 ULP at 0x1.23ad3p-1; absolute 3.9209e-8; relative 8.1987e-8; misrounded 8498385; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2122317826 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1654; precise 985.
// Outside the range: there is no guard, so any result is possible. The budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 2148400 ULP, with 1073741825 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate log1p --range -0.5..1 --max-ulp 0.8862833544971092 --assume-range --out reports/h100/kernels/log1p --overwrite

__device__ __forceinline__ float generated_log1p(float x) {
    float twice = fmaf(x, 2.666626f, 2.6666667f);
    int inverse = (__float_as_int(twice) ^ 0x7f800000) & 0x7f800000;
    float f = fmaf(x, __int_as_float(inverse), -(-__int_as_float(inverse) + 1.0f));
    float poly = fmaf(-0.04438046f, f, 0.104636915f);
    poly = fmaf(poly, f, -0.13225722f);
    poly = fmaf(poly, f, 0.1450018f);
    poly = fmaf(poly, f, -0.16640459f);
    poly = fmaf(poly, f, 0.1998766f);
    poly = fmaf(poly, f, -0.2500024f);
    poly = fmaf(poly, f, 0.3333357f);
    poly = fmaf(poly, f, -0.5f);
    poly = fmaf(poly, f, 0.0f);
    return fmaf(float(inverse) - 1065353200.0f, -8.262958e-8f, fmaf(poly, f, f));
}
