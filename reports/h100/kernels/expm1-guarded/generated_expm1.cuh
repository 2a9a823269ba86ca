// expm1 f32 on -0x1p+0..0x1p+0: 1.2989 ULP at 0x1.d82c6cp-1; 2.36 times as fast as precise.
// expm1 f32: no reduction, x added last; 7 terms, tuned.
//
// Range: -0x1p+0..0x1p+0. Budget: at most 1.3265912199420056 ULP, which is met.
// Error: 1.2989 ULP at 0x1.d82c6cp-1; absolute 1.5484e-7; relative 1.2246e-7; misrounded 15107790; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2130706434 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 2403; precise 1019.
// Outside the range: a branch calls a kernel for all inputs. The budget holds too. On all 4294967296 inputs of the type, it reaches 1.2989 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate expm1 --range -1..1 --max-ulp 1.3265912199420056 --out reports/h100/kernels/expm1-guarded --overwrite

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

__device__ __forceinline__ float generated_expm1(float x) {
    float poly = fmaf(2.4630568e-5f, x, 0.00020388525f);
    poly = fmaf(poly, x, 0.0013897937f);
    poly = fmaf(poly, x, 0.008330019f);
    poly = fmaf(poly, x, 0.04166614f);
    poly = fmaf(poly, x, 0.16666727f);
    poly = fmaf(poly, x, 0.50000006f);
    poly = fmaf(poly, x, 0.0f);
    float result = fmaf(poly, x, x);
    if (__builtin_expect(!(fabsf(x) <= 1.0f), 0)) {
        double wide = double(ulpscope_clamp(x, 100.0f));
        double biased = fma(wide, 1.4426950408889634, 6755399441055744.0);
        double n = biased - 6755399441055744.0;
        double r = fma(wide, 1.4426950408889634, -n);
        double scale = __hiloint2double(int(unsigned(int(unsigned(__double2loint(biased)) << 20)) + 0x3ff00000), __double2loint(1.0));
        double poly_2 = fma(0.0001540351216270731, r, 0.0013390735845447838);
        poly_2 = fma(poly_2, r, 0.009618237492277436);
        poly_2 = fma(poly_2, r, 0.055503574327804193);
        poly_2 = fma(poly_2, r, 0.2402264979505619);
        poly_2 = fma(poly_2, r, 0.6931471879265351);
        result = float(fma(scale, __dmul_rn(poly_2, r), -(-scale + 1.0)));
    }
    return result;
}
