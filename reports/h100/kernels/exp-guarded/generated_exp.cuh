// Use precise instead: it meets the budget with 1.9057 ULP, and this kernel is only 0.82 times as fast as precise.
// exp f32 on -0x1.4p+3..0x1.4p+3: 1.9057 ULP at 0x1.55055ep+0; 0.82 times as fast as precise.
// exp f32: ex2 of the fraction.
//
// Range: -0x1.4p+3..0x1.4p+3. Budget: at most 1.9056985033416747 ULP, which is met.
// Error: 1.9057 ULP at 0x1.55055ep+0; absolute 0.0025395; relative 1.5094e-7; misrounded 138181489; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2185232386 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 2617; precise 3186.
// Outside the range: a branch calls a kernel for all inputs. The budget holds too. On all 4294967296 inputs of the type, it reaches 1.9057 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate exp --range -10..10 --max-ulp 1.9056985033416747 --out reports/h100/kernels/exp-guarded --overwrite

#ifndef ULPSCOPE_EX2_DEFINED
#define ULPSCOPE_EX2_DEFINED
__device__ __forceinline__ float ulpscope_ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

#ifndef ULPSCOPE_CLAMP_DEFINED
#define ULPSCOPE_CLAMP_DEFINED
__device__ __forceinline__ float ulpscope_clamp(float x, float limit) {
#if __CUDA_ARCH__ >= 860
    asm("min.NaN.xorsign.abs.f32 %0, %0, %1;" : "+f"(x) : "f"(limit));
    return x;
#else
    return fabsf(x) > limit ? copysignf(limit, x) : x;
#endif
}
#endif

__device__ __forceinline__ float generated_exp(float x) {
    float biased = __fmaf_rd(x, 1.442695f, 12582912.0f);
    float fraction = fmaf(x, 1.925963e-8f, fmaf(x, 1.442695f, -(biased - 12582912.0f)));
    float result = __int_as_float(int(unsigned(__float_as_int(ulpscope_ex2(fraction))) + int(unsigned(__float_as_int(biased)) << 23)));
    if (__builtin_expect(!(fabsf(x) <= 10.0f), 0)) {
        float clamped = ulpscope_clamp(x, 105.35837f);
        float biased_2 = fmaf(clamped, 1.442695f, 12583039.0f);
        float n = biased_2 - 12583039.0f;
        float r = fmaf(n, 1.9046542e-9f, fmaf(n, -0.6931472f, clamped));
        float poly = fmaf(0.0013821458f, r, 0.008368663f);
        poly = fmaf(poly, r, 0.041668255f);
        poly = fmaf(poly, r, 0.16666521f);
        poly = fmaf(poly, r, 0.49999994f);
        poly = fmaf(fmaf(poly, r, 1.0f), r, 1.0f);
        float half_exponent = fmaf(clamped, 0.7213475f, 12583039.0f);
        float scaled = __int_as_float(int(unsigned(__float_as_int(poly)) + int(unsigned(__float_as_int(__int_as_float(int(unsigned(__float_as_int(biased_2)) - __float_as_int(half_exponent))))) << 23)));
        float scale = __int_as_float(int(unsigned(__float_as_int(half_exponent)) << 23));
        result = __fmul_rn(scaled, scale);
    }
    return result;
}
