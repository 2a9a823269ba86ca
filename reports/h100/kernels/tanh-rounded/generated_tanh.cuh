// tanh f32 on every input: 0.5 ULP at 0x1.86fbc4p-10; 0.19 times as fast as precise.
// tanh f32: for all inputs, in f64, at level 4.
//
// Range: every input. Budget: correct rounding, which is met.
// Error: 0.5 ULP at 0x1.86fbc4p-10; absolute 2.9803e-8; relative 5.9598e-8; misrounded 0; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 4294967296 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 348; precise 1815; through-f64 282.
// Valid for all inputs.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate tanh --correctly-rounded --out reports/h100/kernels/tanh-rounded --overwrite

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

__device__ __forceinline__ float generated_tanh(float x) {
    double t = __dmul_rn(double(ulpscope_clamp(x, 10.0f)), 2.0);
    double biased = fma(t, 1.4426950408889634, 6755399441055744.0);
    double n = biased - 6755399441055744.0;
    double r = fma(n, -0.6931471805599453, t);
    t = __hiloint2double(int(unsigned(int(unsigned(__double2loint(biased)) << 20)) + 0x3ff00000), __double2loint(1.0));
    double poly = fma(2.755414811769582e-7, r, 2.7630660978063678e-6);
    poly = fma(poly, r, 2.480169604508787e-5);
    poly = fma(poly, r, 0.0001984119591530241);
    poly = fma(poly, r, 0.0013888888764599606);
    poly = fma(poly, r, 0.008333333362677125);
    poly = fma(poly, r, 0.04166666666710519);
    poly = fma(poly, r, 0.16666666666630497);
    poly = fma(poly, r, 0.49999999999999634);
    t = fma(t, fma(poly, __dmul_rn(r, r), r), t - 1.0);
    double t_2 = t + 2.0;
    int exponent = int(unsigned(__double2hiint(t_2)) - 0x3ff00000) & int(0xfff00000);
    double mantissa = __hiloint2double(int(unsigned(__double2hiint(t_2)) - exponent), __double2loint(t_2));
    poly = fma(0.15224698348437132, mantissa, -1.141849812197981);
    poly = fma(poly, mantissa, 3.377964069733933);
    poly = fma(poly, mantissa, -4.924202289246655);
    poly = fma(poly, mantissa, 3.535543723079486);
    double inverse = fma(fma(-mantissa, poly, 1.0), poly, poly);
    inverse = fma(fma(-mantissa, inverse, 1.0), inverse, inverse);
    double t_3 = __hiloint2double(int(unsigned(__double2hiint(inverse)) - exponent), __double2loint(inverse));
    double t_4 = __dmul_rn(t, t_3);
    return x == 0.0f ? x : float(fma(fma(-t_4, t_2, t), t_3, t_4));
}
