// log f32 on 0x1.0624dep-10..0x1.f4p+9: 0.85747 ULP at 0x1.6eef1cp+0; 1.20 times as fast as precise.
// log f32: reduction to 0.67..1.33; 9 terms, tuned.
//
// Range: 0x1.0624dep-10..0x1.f4p+9. Budget: at most 0.8641616009865785 ULP, which is met.
// Error: 0.85747 ULP at 0x1.6eef1cp+0; absolute 2.8054e-7; relative 8.2522e-8; misrounded 8927583; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 167177618 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1352; precise 1127.
// Outside the range: a branch calls a kernel for all inputs. The budget holds too. On all 4294967296 inputs of the type, it reaches 0.85747 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate log --range 0.001..1000 --max-ulp 0.8641616009865785 --out reports/h100/kernels/log-guarded --overwrite

#ifndef ULPSCOPE_LG2_DEFINED
#define ULPSCOPE_LG2_DEFINED
__device__ __forceinline__ float ulpscope_lg2(float x) { asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

__device__ __forceinline__ float generated_log(float x) {
    int exponent = int(unsigned(__float_as_int(x)) - 0x3f2aaaab) & int(0xff800000);
    float t = __int_as_float(int(unsigned(__float_as_int(x)) - exponent)) - 1.0f;
    float poly = fmaf(-0.10287568f, t, 0.14513828f);
    poly = fmaf(poly, t, -0.1291637f);
    poly = fmaf(poly, t, 0.13887164f);
    poly = fmaf(poly, t, -0.16613194f);
    poly = fmaf(poly, t, 0.20018633f);
    poly = fmaf(poly, t, -0.2500201f);
    poly = fmaf(poly, t, 0.33333045f);
    poly = fmaf(poly, t, -0.49999982f);
    poly = fmaf(poly, t, 0.0f);
    float result = fmaf(float(exponent), 8.262958e-8f, fmaf(poly, t, t));
    if (__builtin_expect(!((x >= 0.001f) && (x <= 1000.0f)), 0)) {
        bool is_subnormal = fabsf(x) < 1.1754944e-38f;
        float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
        float biased = ulpscope_lg2(normal) + 12582912.0f;
        float n = biased - 12582912.0f;
        n = is_subnormal ? (n - 24.0f) : n;
        float mantissa = __int_as_float(int(unsigned(__float_as_int(normal)) + int(unsigned(__float_as_int(biased)) * int(0xff800000))));
        float f = fminf(mantissa - 1.0f, 1.0f);
        float poly_2 = fmaf(-0.076190375f, f, 0.12912765f);
        poly_2 = fmaf(poly_2, f, -0.13247953f);
        poly_2 = fmaf(poly_2, f, 0.14180848f);
        poly_2 = fmaf(poly_2, f, -0.1660842f);
        poly_2 = fmaf(poly_2, f, 0.20002006f);
        poly_2 = fmaf(poly_2, f, -0.2500161f);
        poly_2 = fmaf(poly_2, f, 0.33333325f);
        poly_2 = fmaf(poly_2, f, -0.49999988f);
        poly_2 = fmaf(poly_2, __fmul_rn(f, f), f);
        result = fmaf(n, 0.6931472f, poly_2);
    }
    return result;
}
