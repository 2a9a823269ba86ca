// Use precise instead: it meets the budget with 1.8149 ULP, and this kernel is only 0.88 times as fast as precise.
// tanh f32 on -0x1.4p+2..0x1.4p+2: 1.8149 ULP at 0x1.405748p-1; 0.88 times as fast as precise.
// tanh f32: a polynomial up to 0.6, and beyond it ex2 and rcp; 4 terms, tuned.
//
// Range: -0x1.4p+2..0x1.4p+2. Budget: at most 1.8148424404469716 ULP, which is met.
// Error: 1.8149 ULP at 0x1.405748p-1; absolute 1.0818e-7; relative 1.9547e-7; misrounded 43136234; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2168455170 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1603; precise 1814.
// Outside the range: a branch calls a kernel for all inputs. The budget holds too. On all 4294967296 inputs of the type, it reaches 1.8149 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate tanh --range -5..5 --max-ulp 1.8148424404469716 --out reports/h100/kernels/tanh-guarded --overwrite

#ifndef ULPSCOPE_RCP_DEFINED
#define ULPSCOPE_RCP_DEFINED
__device__ __forceinline__ float ulpscope_rcp(float x) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

#ifndef ULPSCOPE_EX2_DEFINED
#define ULPSCOPE_EX2_DEFINED
__device__ __forceinline__ float ulpscope_ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

#ifndef ULPSCOPE_TANH_DEFINED
#define ULPSCOPE_TANH_DEFINED
__device__ __forceinline__ float ulpscope_tanh(float x) {
#if __CUDA_ARCH__ >= 750
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return tanhf(x);
#endif
}
#endif

__device__ __forceinline__ float generated_tanh(float x) {
    float x2 = __fmul_rn(x, x);
    float poly = fmaf(0.015699523f, x2, -0.052268013f);
    poly = fmaf(poly, x2, 0.13314265f);
    poly = fmaf(poly, x2, -0.33332676f);
    poly = fmaf(poly, x2, 0.0f);
    float small = fmaf(poly, x, x);
    float large = copysignf(fmaf(ulpscope_rcp(ulpscope_ex2(__fmul_rn(fabsf(x), 2.88539f)) + 1.0f), -2.0f, 1.0f), x);
    float result = fabsf(x) > 0.6f ? large : small;
    if (__builtin_expect(!(fabsf(x) <= 5.0f), 0)) {
        float a = fminf(fabsf(x), 10.0f);
        float biased = fmaf(a, -2.88539f, 12582912.0f);
        float r = fmaf(biased - 12582912.0f, 0.3465736f, a);
        float poly_2 = fmaf(0.08845732f, r, -0.2677972f);
        poly_2 = fmaf(poly_2, r, 0.6666921f);
        poly_2 = fmaf(poly_2, r, -1.3333217f);
        poly_2 = fmaf(poly_2, r, 1.9999998f);
        poly_2 = fmaf(poly_2, r, -2.0f);
        poly_2 = fmaf(poly_2, r, 1.0f);
        float e = __int_as_float(int(unsigned(__float_as_int(poly_2)) + int(unsigned(__float_as_int(biased)) << 23)));
        float estimate = ulpscope_tanh(a);
        float residual = fmaf(-estimate, e, (-estimate + 1.0f) - e);
        float large_2 = copysignf(fmaf(residual, fmaf(estimate, 0.5f, 0.5f), estimate), x);
        float x2_2 = __fmul_rn(x, x);
        poly_2 = fmaf(-0.0051404648f, x2_2, 0.020094335f);
        poly_2 = fmaf(poly_2, x2_2, -0.053559963f);
        poly_2 = fmaf(poly_2, x2_2, 0.13329132f);
        poly_2 = fmaf(poly_2, x2_2, -0.3333319f);
        float small_2 = fmaf(fmaf(poly_2, x2_2, 0.0f), x, x);
        result = fabsf(x) > 0.7f ? large_2 : small_2;
    }
    return result;
}
