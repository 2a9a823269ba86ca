// log1p f32 on -0x1p-1..0x1p+0: 0.85226 ULP at -0x1.6ecbd2p-2; 1.31 times as fast as precise.
// log1p f32: reduction to 0.75..1.50, square first; 9 terms, tuned.
//
// Range: -0x1p-1..0x1p+0. Budget: at most 0.8862833544971092 ULP, which is met.
// Error: 0.85226 ULP at -0x1.6ecbd2p-2; absolute 3.9333e-8; relative 8.0089e-8; misrounded 7845775; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2122317826 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1289; precise 985.
// Outside the range: a branch calls a kernel for all inputs. The budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 0.92268 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate log1p --range -0.5..1 --max-ulp 0.8862833544971092 --out reports/h100/kernels/log1p-guarded --overwrite

#ifndef ULPSCOPE_EX2_DEFINED
#define ULPSCOPE_EX2_DEFINED
__device__ __forceinline__ float ulpscope_ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

#ifndef ULPSCOPE_LG2_DEFINED
#define ULPSCOPE_LG2_DEFINED
__device__ __forceinline__ float ulpscope_lg2(float x) { asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

__device__ __forceinline__ float generated_log1p(float x) {
    float twice = fmaf(x, 2.666626f, 2.6666667f);
    int inverse = (__float_as_int(twice) ^ 0x7f800000) & 0x7f800000;
    float f = fmaf(x, __int_as_float(inverse), -(-__int_as_float(inverse) + 1.0f));
    float poly = fmaf(-0.045409836f, f, 0.10570406f);
    poly = fmaf(poly, f, -0.13232559f);
    poly = fmaf(poly, f, 0.14478916f);
    poly = fmaf(poly, f, -0.16636623f);
    poly = fmaf(poly, f, 0.19989078f);
    poly = fmaf(poly, f, -0.250005f);
    poly = fmaf(poly, f, 0.3333354f);
    poly = fmaf(poly, f, -0.49999997f);
    float result = fmaf(float(inverse) - 1065353200.0f, -8.262958e-8f, fmaf(poly, __fmul_rn(f, f), f));
    if (__builtin_expect(!((x >= -0.5f) && (x <= 1.0f)), 0)) {
        float biased = fmaf(ulpscope_lg2(fmaf(x, 0.94280905f, 0.94280905f)), 0.9999962f, 12582912.0f);
        float negated_n = -biased + 12582912.0f;
        float scaled = __int_as_float(int(unsigned(__float_as_int(x)) + int(unsigned(__float_as_int(biased)) * int(0xff800000))));
        float f_2 = fminf(scaled - (-ulpscope_ex2(negated_n) + 1.0f), 1.0f);
        float poly_2 = fmaf(-0.04505562f, f_2, 0.10463728f);
        poly_2 = fmaf(poly_2, f_2, -0.13163269f);
        poly_2 = fmaf(poly_2, f_2, 0.14478858f);
        poly_2 = fmaf(poly_2, f_2, -0.16647114f);
        poly_2 = fmaf(poly_2, f_2, 0.19990808f);
        poly_2 = fmaf(poly_2, f_2, -0.250001f);
        poly_2 = fmaf(poly_2, f_2, 0.3333345f);
        poly_2 = fmaf(poly_2, f_2, -0.5f);
        poly_2 = fmaf(poly_2, __fmul_rn(f_2, f_2), f_2);
        result = fmaf(negated_n, -0.6931472f, poly_2);
    }
    return result;
}
