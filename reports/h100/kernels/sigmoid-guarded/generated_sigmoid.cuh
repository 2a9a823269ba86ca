// sigmoid f32 on -0x1.4p+4..0x1.4p+4: 3.3612 ULP at -0x1.195b88p+0; 1.23 times as fast as precise.
// sigmoid f32: reduction by log(2) in 2 step(s), then rcp; 5 terms, tuned.
//
// Range: -0x1.4p+4..0x1.4p+4. Budget: at most 3.432615139426723 ULP, which is met.
// Error: 3.3612 ULP at -0x1.195b88p+0; absolute 1.1709e-7; relative 2.7947e-7; misrounded 186840477; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2202009602 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1777; precise 1440.
// Outside the range: a branch calls a kernel for all inputs. The budget holds too. On all 4294967296 inputs of the type, it reaches 3.3612 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate sigmoid --range -20..20 --max-ulp 3.432615139426723 --out reports/h100/kernels/sigmoid-guarded --overwrite

#ifndef ULPSCOPE_RCP_DEFINED
#define ULPSCOPE_RCP_DEFINED
__device__ __forceinline__ float ulpscope_rcp(float x) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

#ifndef ULPSCOPE_RCP64_DEFINED
#define ULPSCOPE_RCP64_DEFINED
__device__ __forceinline__ double ulpscope_rcp64(double x) { asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x)); return x; }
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

__device__ __forceinline__ float generated_sigmoid(float x) {
    float t = fmaf(x, -1.442695f, 12582912.0f);
    float n = t - 12582912.0f;
    float r = fmaf(n, 1.9046542e-9f, fmaf(n, -0.6931472f, -x));
    float poly = fmaf(0.0082789315f, r, 0.04188099f);
    poly = fmaf(poly, r, 0.16667564f);
    poly = fmaf(poly, r, 0.49999297f);
    poly = fmaf(poly, r, 0.9999999f);
    float result = ulpscope_rcp(__int_as_float(int(unsigned(__float_as_int(fmaf(poly, r, 1.0f))) + int(unsigned(__float_as_int(t)) << 23))) + 1.0f);
    if (__builtin_expect(!(fabsf(x) <= 20.0f), 0)) {
        float clamped = ulpscope_clamp(x, 110.0f);
        float biased = fmaf(clamped, -1.442695f, 12582912.0f);
        float n_2 = biased - 12582912.0f;
        float r_2 = fmaf(n_2, 1.9046542e-9f, fmaf(n_2, -0.6931472f, -clamped));
        double wide = double(r_2);
        double poly_2 = fma(0.0013843643980077924, wide, 0.008374163315376578);
        poly_2 = fma(poly_2, wide, 0.041668002608697234);
        poly_2 = fma(poly_2, wide, 0.1666643117237864);
        poly_2 = fma(poly_2, wide, 0.49999994205179954);
        poly_2 = fma(poly_2, wide, 1.000000032181699);
        double scale = __hiloint2double(int(unsigned(int(unsigned(__float_as_int(biased)) << 20)) + 0x3ff00000), __double2loint(1.0));
        double denominator = fma(fma(poly_2, wide, 1.0), scale, 1.0);
        double inverse = ulpscope_rcp64(denominator);
        double residual = fma(-denominator, inverse, 1.0);
        double sigmoid = fma(residual, inverse, inverse);
        result = float(sigmoid);
    }
    return result;
}
