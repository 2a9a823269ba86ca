// silu f32 on -0x1.4p+4..0x1.4p+4: 3.4128 ULP at -0x1.0c1ebcp+3; 1.33 times as fast as precise.
// silu f32: ex2 of the fraction, then rcp with a correction.
//
// Range: -0x1.4p+4..0x1.4p+4. Budget: at most 3.4240546708648747 ULP, which is met.
// Error: 3.4128 ULP at -0x1.0c1ebcp+3; absolute 9.5368e-7; relative 2.3921e-7; misrounded 105635556; wrong class 0; wrong sign of zero 1.
// Checked against MPFR on all 2202009602 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1594; precise 1194.
// Outside the range: a branch calls a kernel for all inputs. The budget holds too. On all 4294967296 inputs of the type, it reaches 3.4128 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate silu --range -20..20 --max-ulp 3.4240546708648747 --out reports/h100/kernels/silu-guarded --overwrite

#ifndef ULPSCOPE_RCP_DEFINED
#define ULPSCOPE_RCP_DEFINED
__device__ __forceinline__ float ulpscope_rcp(float x) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

#ifndef ULPSCOPE_RCP64_DEFINED
#define ULPSCOPE_RCP64_DEFINED
__device__ __forceinline__ double ulpscope_rcp64(double x) { asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x)); return x; }
#endif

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

__device__ __forceinline__ float generated_silu(float x) {
    float biased = __fmaf_rd(x, -1.442695f, 12582912.0f);
    float fraction = fmaf(x, -1.925963e-8f, fmaf(x, -1.442695f, -(biased - 12582912.0f)));
    float r = ulpscope_rcp(__int_as_float(int(unsigned(__float_as_int(ulpscope_ex2(fraction))) + int(unsigned(__float_as_int(biased)) << 23))) + 1.0f);
    float t = __fmul_rn(x, r);
    float result = fmaf(fmaf(-t, __int_as_float(int(unsigned(__float_as_int(ulpscope_ex2(fraction))) + int(unsigned(__float_as_int(biased)) << 23))), __fsub_rn(x, t)), r, t);
    if (__builtin_expect(!(fabsf(x) <= 20.0f), 0)) {
        float clamped = ulpscope_clamp(x, 110.0f);
        float biased_2 = fmaf(clamped, -1.442695f, 12582912.0f);
        float n = biased_2 - 12582912.0f;
        float r_2 = fmaf(n, 1.9046542e-9f, fmaf(n, -0.6931472f, -clamped));
        double wide = double(r_2);
        double poly = fma(0.0013843643980077924, wide, 0.008374163315376578);
        poly = fma(poly, wide, 0.041668002608697234);
        poly = fma(poly, wide, 0.1666643117237864);
        poly = fma(poly, wide, 0.49999994205179954);
        poly = fma(poly, wide, 1.000000032181699);
        double scale = __hiloint2double(int(unsigned(int(unsigned(__float_as_int(biased_2)) << 20)) + 0x3ff00000), __double2loint(1.0));
        double denominator = fma(fma(poly, wide, 1.0), scale, 1.0);
        double inverse = ulpscope_rcp64(denominator);
        double residual = fma(-denominator, inverse, 1.0);
        double sigmoid = fma(residual, inverse, inverse);
        result = float(__dmul_rn(sigmoid, double(fmaxf(x, -110.0f))));
    }
    return result;
}
