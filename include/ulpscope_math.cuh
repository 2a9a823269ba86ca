// Drop-in device functions, such as ulpscope::gelu(x), for float, __half, __half2, __nv_bfloat16 and __nv_bfloat162.
// The maximum error of each was checked against MPFR on every input, and no result has the wrong class.
// Errors and speeds were measured on NVIDIA H100 80GB HBM3, with default compiler flags. --use_fast_math and --ftz flush subnormals.
// `ulpscope header` wrote this file. Do not edit it. MIT license.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#ifndef ULPSCOPE_RCP_DEFINED
#define ULPSCOPE_RCP_DEFINED
__device__ __forceinline__ float ulpscope_rcp(float x) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

#ifndef ULPSCOPE_RCP64_DEFINED
#define ULPSCOPE_RCP64_DEFINED
__device__ __forceinline__ double ulpscope_rcp64(double x) { asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x)); return x; }
#endif

#ifndef ULPSCOPE_SQRT_DEFINED
#define ULPSCOPE_SQRT_DEFINED
__device__ __forceinline__ float ulpscope_sqrt(float x) { asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

#ifndef ULPSCOPE_RSQRT_DEFINED
#define ULPSCOPE_RSQRT_DEFINED
__device__ __forceinline__ float ulpscope_rsqrt(float x) { asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

#ifndef ULPSCOPE_EX2_DEFINED
#define ULPSCOPE_EX2_DEFINED
__device__ __forceinline__ float ulpscope_ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

#ifndef ULPSCOPE_LG2_DEFINED
#define ULPSCOPE_LG2_DEFINED
__device__ __forceinline__ float ulpscope_lg2(float x) { asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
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

#ifndef ULPSCOPE_MIN_NAN_DEFINED
#define ULPSCOPE_MIN_NAN_DEFINED
__device__ __forceinline__ float ulpscope_min_nan(float x, float y) {
#if __CUDA_ARCH__ >= 800
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
#else
    return x != x || y != y ? x + y : fminf(x, y);
#endif
}
#endif

#ifndef ULPSCOPE_MAX_NAN_DEFINED
#define ULPSCOPE_MAX_NAN_DEFINED
__device__ __forceinline__ float ulpscope_max_nan(float x, float y) {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
#else
    return x != x || y != y ? x + y : fmaxf(x, y);
#endif
}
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

#ifndef ULPSCOPE_WIDEN_DEFINED
#define ULPSCOPE_WIDEN_DEFINED
__device__ __forceinline__ float ulpscope_widen(__nv_bfloat16 x) {
#ifdef __CUDA_ARCH__
    // One PRMT, where __bfloat162float takes two instructions for the high half of a register.
    float wide;
    asm("mov.b32 %0, {0, %1};" : "=f"(wide) : "h"(__bfloat16_as_ushort(x)));
    return wide;
#else
    return float(x);
#endif
}
#endif

namespace ulpscope_detail {

__device__ __forceinline__ float rcp_f32(float x) {
    float scale = fabsf(x) < 7.888609e-31f ? 16777216.0f : 0.125f;
    float inverse = ulpscope_rcp(__fmul_rn(x, scale));
    return __fmul_rn(inverse, scale);
}

__device__ __forceinline__ float rcp_f16(float x) {
    return ulpscope_rcp(x);
}

__device__ __forceinline__ float rcp_bf16(float x) {
    float scale = fabsf(x) < 7.888609e-31f ? 16777216.0f : 0.125f;
    float inverse = ulpscope_rcp(__fmul_rn(x, scale));
    return __fmul_rn(inverse, scale);
}

__device__ __forceinline__ float exp_f32(float x) {
    float clamped = ulpscope_clamp(x, 105.35837f);
    float biased = fmaf(clamped, 1.442695f, 12583039.0f);
    float n = biased - 12583039.0f;
    float r = fmaf(n, 1.9046542e-9f, fmaf(n, -0.6931472f, clamped));
    float poly = fmaf(0.0013821458f, r, 0.008368663f);
    poly = fmaf(poly, r, 0.041668255f);
    poly = fmaf(poly, r, 0.16666521f);
    poly = fmaf(poly, r, 0.49999994f);
    poly = fmaf(fmaf(poly, r, 1.0f), r, 1.0f);
    float half_exponent = fmaf(clamped, 0.7213475f, 12583039.0f);
    float scaled = __int_as_float(int(unsigned(__float_as_int(poly)) + int(unsigned(__float_as_int(__int_as_float(int(unsigned(__float_as_int(biased)) - __float_as_int(half_exponent))))) << 23)));
    float scale = __int_as_float(int(unsigned(__float_as_int(half_exponent)) << 23));
    return __fmul_rn(scaled, scale);
}

__device__ __forceinline__ float exp_f16(float x) {
    return ulpscope_ex2(__fmul_rn(x, 1.442695f));
}

__device__ __forceinline__ float exp_bf16(float x) {
    float root = ulpscope_ex2(__fmul_rn(x, 0.7213475f));
    return __fmul_rn(root, root);
}

__device__ __forceinline__ float log_f32(float x) {
    bool is_subnormal = fabsf(x) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
    float biased = ulpscope_lg2(normal) + 12582912.0f;
    float n = biased - 12582912.0f;
    n = is_subnormal ? (n - 24.0f) : n;
    float mantissa = __int_as_float(int(unsigned(__float_as_int(normal)) + int(unsigned(__float_as_int(biased)) * int(0xff800000))));
    float f = fminf(mantissa - 1.0f, 1.0f);
    float poly = fmaf(-0.076190375f, f, 0.12912765f);
    poly = fmaf(poly, f, -0.13247953f);
    poly = fmaf(poly, f, 0.14180848f);
    poly = fmaf(poly, f, -0.1660842f);
    poly = fmaf(poly, f, 0.20002006f);
    poly = fmaf(poly, f, -0.2500161f);
    poly = fmaf(poly, f, 0.33333325f);
    poly = fmaf(poly, f, -0.49999988f);
    poly = fmaf(poly, __fmul_rn(f, f), f);
    return fmaf(n, 0.6931472f, poly);
}

__device__ __forceinline__ float log_f16(float x) {
    return __fmul_rn(ulpscope_lg2(x), 0.6931472f);
}

__device__ __forceinline__ float log_bf16(float x) {
    bool is_subnormal = fabsf(x) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
    float value = ulpscope_lg2(normal);
    value = is_subnormal ? (value - 24.0f) : value;
    return __fmul_rn(value, 0.6931472f);
}

__device__ __forceinline__ float sin_f32(float x) {
    double wide = double(x);
    double biased = fma(wide, 0.31830988618379064, 6755399441055744.0);
    double n = biased - 6755399441055744.0;
    double r = fma(wide, 3.583247455607534e-17, fma(wide, 0.31830988618379064, -n));
    double square = __dmul_rn(r, r);
    double poly = fma(0.07756040127369337, square, -0.598242133859538);
    poly = fma(poly, square, 2.5500697276170348);
    poly = fma(poly, square, -5.1677096848757635);
    poly = fma(poly, square, 3.1415926368960485);
    float result = float(__dmul_rn(poly, r));
    result = __int_as_float(int(unsigned(__float_as_int(result)) + int(unsigned(__double2loint(biased)) << 31)));
    if (__builtin_expect(fabsf(x) > 1048576.0f, 0)) {
        double product = __dmul_rn(wide, 0.3183098863810301);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        double n_2 = ((0.0 + product) + 6755399441055744.0) - 6755399441055744.0;
        double quotient = 6755399441055744.0 + n_2;
        double remainder = (0.0 - n_2) + product;
        product = __dmul_rn(wide, -1.9723941100183162e-10);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -1.6303757055673703e-19);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, 1.1332989034063007e-28);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -9.278033933895533e-38);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -3.5157194303846246e-47);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, 5.256679930034082e-57);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -1.5602765922093442e-66);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        double r_2 = (remainder - n_2) + product;
        double square_2 = __dmul_rn(r_2, r_2);
        double poly_2 = fma(0.07756040127369337, square_2, -0.598242133859538);
        poly_2 = fma(poly_2, square_2, 2.5500697276170348);
        poly_2 = fma(poly_2, square_2, -5.1677096848757635);
        poly_2 = fma(poly_2, square_2, 3.1415926368960485);
        float result_2 = float(__dmul_rn(poly_2, r_2));
        result = __int_as_float(int(unsigned(__float_as_int(result_2)) + int(unsigned(__double2loint(quotient)) << 31)));
    }
    return result;
}

__device__ __forceinline__ float sin_f16(float x) {
    float biased = fmaf(x, 0.31830987f, 12582912.0f);
    float n = biased - 12582912.0f;
    float r = fmaf(x, 1.28412765e-8f, fmaf(x, 0.31830987f, -n));
    r = __int_as_float(int(unsigned(__float_as_int(r)) + int(unsigned(__float_as_int(biased)) << 31)));
    float square = __fmul_rn(r, r);
    float poly = fmaf(-0.55808616f, square, 2.543506f);
    poly = fmaf(poly, square, -5.1673603f);
    poly = fmaf(poly, square, 3.1415896f);
    return __fmul_rn(poly, r);
}

__device__ __forceinline__ float sin_bf16(float x) {
    float biased = fmaf(x, 0.31830987f, 12582912.0f);
    float n = biased - 12582912.0f;
    float r = fmaf(x, 1.28412765e-8f, fmaf(x, 0.31830987f, -n));
    r = __int_as_float(int(unsigned(__float_as_int(r)) + int(unsigned(__float_as_int(biased)) << 31)));
    if (__builtin_expect(fabsf(x) > 65536.0f, 0)) {
        double wide = double(x);
        double product = __dmul_rn(wide, 0.31830988618379763);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        double n_2 = ((0.0 + product) + 6755399441055744.0) - 6755399441055744.0;
        double quotient = 6755399441055744.0 + n_2;
        double remainder = (0.0 - n_2) + product;
        product = __dmul_rn(wide, -6.958572580582322e-15);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -8.861850148872864e-29);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -6.595212469671709e-43);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        r = __int_as_float(int(unsigned(__float_as_int(float(remainder))) + int(unsigned(__double2loint(quotient)) << 31)));
    }
    float square = __fmul_rn(r, r);
    float poly = fmaf(2.339063f, square, -5.148079f);
    poly = fmaf(poly, square, 3.1413198f);
    return __fmul_rn(poly, r);
}

__device__ __forceinline__ float cos_f32(float x) {
    double wide = double(x);
    double biased = fma(wide, 0.31830988618379064, 6755399441055744.0);
    double n = biased - 6755399441055744.0;
    double r = fma(wide, 3.583247455607534e-17, fma(wide, 0.31830988618379064, -n));
    double square = fma(-r, r, 0.25);
    double poly = fma(0.02415409970740809, square, 0.2045844436900578);
    poly = fma(poly, square, 1.1154936452172726);
    poly = fma(poly, square, 3.1415920107493847);
    poly = fma(poly, square, 3.1415926566746775);
    float result = float(__dmul_rn(poly, square));
    result = __int_as_float(int(unsigned(__float_as_int(result)) + int(unsigned(__double2loint(biased)) << 31)));
    if (__builtin_expect(fabsf(x) > 1048576.0f, 0)) {
        double product = __dmul_rn(wide, 0.3183098863810301);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        double n_2 = ((0.0 + product) + 6755399441055744.0) - 6755399441055744.0;
        double quotient = 6755399441055744.0 + n_2;
        double remainder = (0.0 - n_2) + product;
        product = __dmul_rn(wide, -1.9723941100183162e-10);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -1.6303757055673703e-19);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, 1.1332989034063007e-28);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -9.278033933895533e-38);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -3.5157194303846246e-47);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, 5.256679930034082e-57);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -1.5602765922093442e-66);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        double r_2 = (remainder - n_2) + product;
        double square_2 = fma(-r_2, r_2, 0.25);
        double poly_2 = fma(0.02415409970740809, square_2, 0.2045844436900578);
        poly_2 = fma(poly_2, square_2, 1.1154936452172726);
        poly_2 = fma(poly_2, square_2, 3.1415920107493847);
        poly_2 = fma(poly_2, square_2, 3.1415926566746775);
        float result_2 = float(__dmul_rn(poly_2, square_2));
        result = __int_as_float(int(unsigned(__float_as_int(result_2)) + int(unsigned(__double2loint(quotient)) << 31)));
    }
    return result;
}

__device__ __forceinline__ float cos_f16(float x) {
    float biased = __fmaf_rd(fabsf(x), 0.31830987f, 8388608.0f);
    float n = biased - 8388607.5f;
    float r = fmaf(fabsf(x), -1.28412765e-8f, fmaf(fabsf(x), -0.31830987f, n));
    r = __int_as_float(int(unsigned(__float_as_int(r)) + int(unsigned(__float_as_int(biased)) << 31)));
    float square = __fmul_rn(r, r);
    float poly = fmaf(-0.55808616f, square, 2.543506f);
    poly = fmaf(poly, square, -5.1673603f);
    poly = fmaf(poly, square, 3.1415896f);
    return __fmul_rn(poly, r);
}

__device__ __forceinline__ float cos_bf16(float x) {
    float biased = __fmaf_rd(fabsf(x), 0.31830987f, 8388608.0f);
    float n = biased - 8388607.5f;
    float r = fmaf(fabsf(x), -1.28412765e-8f, fmaf(fabsf(x), -0.31830987f, n));
    r = __int_as_float(int(unsigned(__float_as_int(r)) + int(unsigned(__float_as_int(biased)) << 31)));
    if (__builtin_expect(fabsf(x) > 65536.0f, 0)) {
        double wide = double(x);
        double product = __dmul_rn(wide, 0.31830988618379763);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        double n_2 = ((0.5 + product) + 6755399441055744.0) - 6755399441055744.0;
        double quotient = 6755399441055744.0 + n_2;
        double remainder = (0.5 - n_2) + product;
        product = __dmul_rn(wide, -6.958572580582322e-15);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -8.861850148872864e-29);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -6.595212469671709e-43);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        r = __int_as_float(int(unsigned(__float_as_int(float(remainder))) + int(unsigned(__double2loint(quotient)) << 31)));
    }
    float square = __fmul_rn(r, r);
    float poly = fmaf(2.3408659f, square, -5.148391f);
    poly = fmaf(poly, square, 3.1413229f);
    return __fmul_rn(poly, r);
}

__device__ __forceinline__ float sqrt_f32(float x) {
    bool is_subnormal = fabsf(x) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
    float value = ulpscope_sqrt(normal);
    return is_subnormal ? __fmul_rn(value, 0.00024414063f) : value;
}

__device__ __forceinline__ float sqrt_f16(float x) {
    return ulpscope_sqrt(x);
}

__device__ __forceinline__ float sqrt_bf16(float x) {
    bool is_subnormal = fabsf(x) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
    float value = ulpscope_sqrt(normal);
    return is_subnormal ? __fmul_rn(value, 0.00024414063f) : value;
}

__device__ __forceinline__ float tanh_f32(float x) {
    float a = fminf(fabsf(x), 10.0f);
    float biased = fmaf(a, -2.88539f, 12582912.0f);
    float r = fmaf(biased - 12582912.0f, 0.3465736f, a);
    float poly = fmaf(0.08845732f, r, -0.2677972f);
    poly = fmaf(poly, r, 0.6666921f);
    poly = fmaf(poly, r, -1.3333217f);
    poly = fmaf(poly, r, 1.9999998f);
    poly = fmaf(poly, r, -2.0f);
    poly = fmaf(poly, r, 1.0f);
    float e = __int_as_float(int(unsigned(__float_as_int(poly)) + int(unsigned(__float_as_int(biased)) << 23)));
    float estimate = ulpscope_tanh(a);
    float residual = fmaf(-estimate, e, (-estimate + 1.0f) - e);
    float large = copysignf(fmaf(residual, fmaf(estimate, 0.5f, 0.5f), estimate), x);
    float x2 = __fmul_rn(x, x);
    poly = fmaf(-0.0051404648f, x2, 0.020094335f);
    poly = fmaf(poly, x2, -0.053559963f);
    poly = fmaf(poly, x2, 0.13329132f);
    poly = fmaf(poly, x2, -0.3333319f);
    float small = fmaf(fmaf(poly, x2, 0.0f), x, x);
    return fabsf(x) > 0.7f ? large : small;
}

__device__ __forceinline__ float tanh_f16(float x) {
    return ulpscope_tanh(x);
}

__device__ __forceinline__ float tanh_bf16(float x) {
    return ulpscope_tanh(x);
}

__device__ __forceinline__ float rsqrt_f32(float x) {
    bool is_subnormal = fabsf(x) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
    float estimate = ulpscope_rsqrt(normal);
    float residual = fminf(fmaf(-__fmul_rn(normal, estimate), estimate, 1.0f), 1.0f);
    float refined = fmaf(__fmul_rn(estimate, 0.5f), residual, estimate);
    return is_subnormal ? __fmul_rn(refined, 4096.0f) : refined;
}

__device__ __forceinline__ float rsqrt_f16(float x) {
    return ulpscope_rsqrt(x);
}

__device__ __forceinline__ float rsqrt_bf16(float x) {
    bool is_subnormal = fabsf(x) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
    float value = ulpscope_rsqrt(normal);
    return is_subnormal ? __fmul_rn(value, 4096.0f) : value;
}

__device__ __forceinline__ float inv_sqrt_f32(float x) {
    bool is_subnormal = fabsf(x) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
    float estimate = ulpscope_rsqrt(normal);
    float residual = fminf(fmaf(-__fmul_rn(normal, estimate), estimate, 1.0f), 1.0f);
    float refined = fmaf(__fmul_rn(estimate, 0.5f), residual, estimate);
    return is_subnormal ? __fmul_rn(refined, 4096.0f) : refined;
}

__device__ __forceinline__ float inv_sqrt_f16(float x) {
    return ulpscope_rsqrt(x);
}

__device__ __forceinline__ float inv_sqrt_bf16(float x) {
    bool is_subnormal = fabsf(x) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
    float value = ulpscope_rsqrt(normal);
    return is_subnormal ? __fmul_rn(value, 4096.0f) : value;
}

__device__ __forceinline__ float exp2_f32(float x) {
    float clamped = ulpscope_clamp(x, 152.0f);
    float biased = fmaf(clamped, 1.0f, 12583039.0f);
    float n = biased - 12583039.0f;
    float r = clamped - n;
    float poly = fmaf(0.00015326473f, r, 0.0013390806f);
    poly = fmaf(poly, r, 0.009618506f);
    poly = fmaf(poly, r, 0.0555036f);
    poly = fmaf(poly, r, 0.24022648f);
    poly = fmaf(poly, r, 0.6931472f);
    poly = fmaf(poly, r, 1.0f);
    float half_exponent = fmaf(clamped, 0.5f, 12583039.0f);
    float scaled = __int_as_float(int(unsigned(__float_as_int(poly)) + int(unsigned(__float_as_int(__int_as_float(int(unsigned(__float_as_int(biased)) - __float_as_int(half_exponent))))) << 23)));
    float scale = __int_as_float(int(unsigned(__float_as_int(half_exponent)) << 23));
    return __fmul_rn(scaled, scale);
}

__device__ __forceinline__ float exp2_f16(float x) {
    return ulpscope_ex2(x);
}

__device__ __forceinline__ float exp2_bf16(float x) {
    float root = ulpscope_ex2(__fmul_rn(x, 0.5f));
    return __fmul_rn(root, root);
}

__device__ __forceinline__ float exp10_f16(float x) {
    return ulpscope_ex2(__fmul_rn(x, 3.321928f));
}

__device__ __forceinline__ float exp10_bf16(float x) {
    float root = ulpscope_ex2(__fmul_rn(x, 1.660964f));
    return __fmul_rn(root, root);
}

__device__ __forceinline__ float expm1_f32(float x) {
    double wide = double(ulpscope_clamp(x, 100.0f));
    double biased = fma(wide, 1.4426950408889634, 6755399441055744.0);
    double n = biased - 6755399441055744.0;
    double r = fma(wide, 1.4426950408889634, -n);
    double scale = __hiloint2double(int(unsigned(int(unsigned(__double2loint(biased)) << 20)) + 0x3ff00000), __double2loint(1.0));
    double poly = fma(0.0001540351216270731, r, 0.0013390735845447838);
    poly = fma(poly, r, 0.009618237492277436);
    poly = fma(poly, r, 0.055503574327804193);
    poly = fma(poly, r, 0.2402264979505619);
    poly = fma(poly, r, 0.6931471879265351);
    return float(fma(scale, __dmul_rn(poly, r), -(-scale + 1.0)));
}

__device__ __forceinline__ float expm1_f16(float x) {
    float far = ulpscope_ex2(__fmul_rn(x, 1.442695f)) - 1.0f;
    float poly = fmaf(0.5f, x, 1.0000051f);
    float near = __fmul_rn(poly, x);
    return fabsf(x) < 0.0078125f ? near : far;
}

__device__ __forceinline__ float expm1_bf16(float x) {
    float far = ulpscope_ex2(__fmul_rn(x, 1.442695f)) - 1.0f;
    float poly = fmaf(0.5f, x, 1.0000051f);
    float near = __fmul_rn(poly, x);
    return fabsf(x) < 0.0078125f ? near : far;
}

__device__ __forceinline__ float log2_f32(float x) {
    bool is_subnormal = fabsf(x) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
    float biased = ulpscope_lg2(normal) + 12582912.0f;
    float n = biased - 12582912.0f;
    n = is_subnormal ? (n - 24.0f) : n;
    float mantissa = __int_as_float(int(unsigned(__float_as_int(normal)) + int(unsigned(__float_as_int(biased)) * int(0xff800000))));
    float f = fminf(mantissa - 1.0f, 1.0f);
    float poly = fmaf(-0.11025585f, f, 0.18708825f);
    poly = fmaf(poly, f, -0.19139086f);
    poly = fmaf(poly, f, 0.20448658f);
    poly = fmaf(poly, f, -0.23956735f);
    poly = fmaf(poly, f, 0.28857142f);
    poly = fmaf(poly, f, -0.36069867f);
    poly = fmaf(poly, f, 0.4808982f);
    poly = fmaf(poly, f, -0.72134733f);
    poly = fmaf(poly, f, 1.925963e-8f);
    poly = fmaf(f, 1.442695f, __fmul_rn(poly, f));
    return poly + n;
}

__device__ __forceinline__ float log2_f16(float x) {
    return ulpscope_lg2(x);
}

__device__ __forceinline__ float log2_bf16(float x) {
    bool is_subnormal = fabsf(x) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
    float value = ulpscope_lg2(normal);
    return is_subnormal ? (value - 24.0f) : value;
}

__device__ __forceinline__ float log10_f16(float x) {
    return __fmul_rn(ulpscope_lg2(x), 0.30103f);
}

__device__ __forceinline__ float log10_bf16(float x) {
    bool is_subnormal = fabsf(x) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(x, 16777216.0f) : x;
    float value = ulpscope_lg2(normal);
    value = is_subnormal ? (value - 24.0f) : value;
    return __fmul_rn(value, 0.30103f);
}

__device__ __forceinline__ float log1p_f32(float x) {
    float biased = fmaf(ulpscope_lg2(fmaf(x, 0.94280905f, 0.94280905f)), 0.9999962f, 12582912.0f);
    float negated_n = -biased + 12582912.0f;
    float scaled = __int_as_float(int(unsigned(__float_as_int(x)) + int(unsigned(__float_as_int(biased)) * int(0xff800000))));
    float f = fminf(scaled - (-ulpscope_ex2(negated_n) + 1.0f), 1.0f);
    float poly = fmaf(-0.04505562f, f, 0.10463728f);
    poly = fmaf(poly, f, -0.13163269f);
    poly = fmaf(poly, f, 0.14478858f);
    poly = fmaf(poly, f, -0.16647114f);
    poly = fmaf(poly, f, 0.19990808f);
    poly = fmaf(poly, f, -0.250001f);
    poly = fmaf(poly, f, 0.3333345f);
    poly = fmaf(poly, f, -0.5f);
    poly = fmaf(poly, __fmul_rn(f, f), f);
    return fmaf(negated_n, -0.6931472f, poly);
}

__device__ __forceinline__ float log1p_f16(float x) {
    float far = __fmul_rn(ulpscope_lg2(__fadd_rn(x, 1.0f)), 0.6931472f);
    float poly = fmaf(-0.5000102f, x, 1.0000101f);
    float near = __fmul_rn(poly, x);
    return fabsf(x) < 0.0078125f ? near : far;
}

__device__ __forceinline__ float log1p_bf16(float x) {
    float far = __fmul_rn(ulpscope_lg2(__fadd_rn(x, 1.0f)), 0.6931472f);
    float poly = fmaf(-0.5000102f, x, 1.0000101f);
    float near = __fmul_rn(poly, x);
    return fabsf(x) < 0.0078125f ? near : far;
}

__device__ __forceinline__ float tan_f16(float x) {
    float biased = fmaf(x, 0.63661975f, 12582912.0f);
    float n = biased - 12582912.0f;
    float r = fmaf(x, 2.5682553e-8f, fmaf(x, 0.63661975f, -n));
    float square = __fmul_rn(r, r);
    float poly = fmaf(2.5668633f, square, 0.94649076f);
    poly = fmaf(poly, square, 1.3064185f);
    poly = fmaf(poly, square, 1.2909099f);
    poly = fmaf(poly, square, 1.5708015f);
    float tangent = __fmul_rn(poly, r);
    return (__float_as_int(biased) & 1) == 0 ? tangent : ulpscope_rcp(-tangent);
}

__device__ __forceinline__ float tan_bf16(float x) {
    float biased = fmaf(x, 0.63661975f, 12582912.0f);
    float n = biased - 12582912.0f;
    float r = fmaf(x, 2.5682553e-8f, fmaf(x, 0.63661975f, -n));
    float square = __fmul_rn(r, r);
    float poly = fmaf(2.2322161f, square, 1.1056411f);
    poly = fmaf(poly, square, 1.3009028f);
    poly = fmaf(poly, square, 1.5707244f);
    float tangent = __fmul_rn(poly, r);
    tangent = (__float_as_int(biased) & 1) == 0 ? tangent : ulpscope_rcp(-tangent);
    if (__builtin_expect(fabsf(x) > 65536.0f, 0)) {
        double wide = __dmul_rn(double(x), 2.0);
        double product = __dmul_rn(wide, 0.31830988618379763);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        double n_2 = ((0.0 + product) + 6755399441055744.0) - 6755399441055744.0;
        double quotient = 6755399441055744.0 + n_2;
        double remainder = (0.0 - n_2) + product;
        product = __dmul_rn(wide, -6.958572580582322e-15);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -8.861850148872864e-29);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        product = __dmul_rn(wide, -6.595212469671709e-43);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n_2 = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n_2;
        remainder = (remainder - n_2) + product;
        float r_2 = float(remainder);
        float square_2 = __fmul_rn(r_2, r_2);
        float poly_2 = fmaf(2.5668633f, square_2, 0.94649076f);
        poly_2 = fmaf(poly_2, square_2, 1.3064185f);
        poly_2 = fmaf(poly_2, square_2, 1.2909099f);
        poly_2 = fmaf(poly_2, square_2, 1.5708015f);
        float tangent_2 = __fmul_rn(poly_2, r_2);
        tangent_2 = (__double2loint(quotient) & 1) == 0 ? tangent_2 : ulpscope_rcp(-tangent_2);
        tangent = tangent_2;
    }
    return tangent;
}

__device__ __forceinline__ float asin_f16(float x) {
    float cosine = ulpscope_sqrt(fmaf(-x, x, 1.0f));
    float poly = fmaf(-0.03893855f, cosine, 0.193396f);
    poly = fmaf(poly, cosine, -0.4515522f);
    poly = fmaf(poly, cosine, 0.715358f);
    poly = fmaf(poly, cosine, -0.9883728f);
    poly = fmaf(poly, cosine, 1.5701096f);
    return __fmul_rn(poly, x);
}

__device__ __forceinline__ float asin_bf16(float x) {
    float cosine = ulpscope_sqrt(fmaf(-x, x, 1.0f));
    float poly = fmaf(0.10740791f, cosine, -0.39318427f);
    poly = fmaf(poly, cosine, 0.7064387f);
    poly = fmaf(poly, cosine, -0.9911859f);
    poly = fmaf(poly, cosine, 1.5706296f);
    return __fmul_rn(poly, x);
}

__device__ __forceinline__ float acos_f16(float x) {
    float root = ulpscope_sqrt(-fabsf(x) + 1.0f);
    float poly = fmaf(0.008591898f, fabsf(x), -0.03564362f);
    poly = fmaf(poly, fabsf(x), 0.08459668f);
    poly = fmaf(poly, fabsf(x), -0.21411084f);
    poly = fmaf(poly, fabsf(x), 1.5707874f);
    float angle = __fmul_rn(root, poly);
    return x < 0.0f ? (-angle + 3.1415927f) : angle;
}

__device__ __forceinline__ float acos_bf16(float x) {
    float root = ulpscope_sqrt(-fabsf(x) + 1.0f);
    float poly = fmaf(-0.018616488f, fabsf(x), 0.074093334f);
    poly = fmaf(poly, fabsf(x), -0.21205254f);
    poly = fmaf(poly, fabsf(x), 1.5707254f);
    float angle = __fmul_rn(root, poly);
    return x < 0.0f ? (-angle + 3.1415927f) : angle;
}

__device__ __forceinline__ float atan_f16(float x) {
    float clamped = ulpscope_clamp(x, 1073741800.0f);
    float cosine = ulpscope_rsqrt(fmaf(clamped, clamped, 1.0f));
    float sine = __fmul_rn(clamped, cosine);
    float poly = fmaf(0.042214908f, cosine, -0.19423133f);
    poly = fmaf(poly, cosine, 0.41996303f);
    poly = fmaf(poly, cosine, -0.617164f);
    poly = fmaf(poly, cosine, 0.7779952f);
    poly = fmaf(poly, cosine, -0.99956733f);
    poly = fmaf(poly, cosine, 1.5707921f);
    return __fmul_rn(sine, poly);
}

__device__ __forceinline__ float atan_bf16(float x) {
    float clamped = ulpscope_clamp(x, 1073741800.0f);
    float cosine = ulpscope_rsqrt(fmaf(clamped, clamped, 1.0f));
    float sine = __fmul_rn(clamped, cosine);
    float poly = fmaf(0.10740791f, cosine, -0.39318427f);
    poly = fmaf(poly, cosine, 0.7064387f);
    poly = fmaf(poly, cosine, -0.9911859f);
    poly = fmaf(poly, cosine, 1.5706296f);
    return __fmul_rn(sine, poly);
}

__device__ __forceinline__ float sinpi_f16(float x) {
    float r = fmaf(rintf(__fmul_rn(fabsf(x), 0.5f)), -2.0f, fabsf(x));
    float square = __fmul_rn(r, r);
    float factor = __fmul_rn(r, fmaf(-r, r, 1.0f));
    float poly = fmaf(0.0058543435f, square, -0.0742612f);
    poly = fmaf(poly, square, 0.52368325f);
    poly = fmaf(poly, square, -2.0260713f);
    poly = fmaf(poly, square, 3.1415915f);
    float sine = fmaf(factor, poly, 0.0f);
    return __int_as_float(__float_as_int(sine) ^ (__float_as_int(x) & int(0x80000000)));
}

__device__ __forceinline__ float sinpi_bf16(float x) {
    float r = fmaf(rintf(__fmul_rn(fabsf(x), 0.5f)), -2.0f, fabsf(x));
    float square = __fmul_rn(r, r);
    float factor = __fmul_rn(r, fmaf(-r, r, 1.0f));
    float poly = fmaf(-0.062068325f, square, 0.5156221f);
    poly = fmaf(poly, square, -2.024318f);
    poly = fmaf(poly, square, 3.1415284f);
    float sine = fmaf(factor, poly, 0.0f);
    return __int_as_float(__float_as_int(sine) ^ (__float_as_int(x) & int(0x80000000)));
}

__device__ __forceinline__ float cospi_f16(float x) {
    float r = fmaf(rintf(__fmul_rn(fabsf(x), 0.5f)), -2.0f, fabsf(x));
    r = -fabsf(r) + 0.5f;
    float square = __fmul_rn(r, r);
    float poly = fmaf(-0.55808616f, square, 2.543506f);
    poly = fmaf(poly, square, -5.1673603f);
    poly = fmaf(poly, square, 3.1415896f);
    return __fmul_rn(poly, r);
}

__device__ __forceinline__ float cospi_bf16(float x) {
    float r = fmaf(rintf(__fmul_rn(fabsf(x), 0.5f)), -2.0f, fabsf(x));
    r = -fabsf(r) + 0.5f;
    float square = __fmul_rn(r, r);
    float poly = fmaf(2.331841f, square, -5.1455483f);
    poly = fmaf(poly, square, 3.1410887f);
    return __fmul_rn(poly, r);
}

__device__ __forceinline__ float sinh_f16(float x) {
    float half_exp = ulpscope_ex2(fmaf(fabsf(x), 1.442695f, -1.0f));
    float far = copysignf(fmaf(ulpscope_rcp(half_exp), -0.25f, half_exp), x);
    float near = __fmul_rn(1.0000051f, x);
    return fabsf(x) < 0.0078125f ? near : far;
}

__device__ __forceinline__ float sinh_bf16(float x) {
    float half_exp = ulpscope_ex2(fmaf(fabsf(x), 1.442695f, -1.0f));
    float far = copysignf(fmaf(ulpscope_rcp(half_exp), -0.25f, half_exp), x);
    float near = __fmul_rn(1.0000051f, x);
    return fabsf(x) < 0.0078125f ? near : far;
}

__device__ __forceinline__ float cosh_f16(float x) {
    float half_exp = ulpscope_ex2(fmaf(fabsf(x), 1.442695f, -1.0f));
    return fmaf(ulpscope_rcp(half_exp), 0.25f, half_exp);
}

__device__ __forceinline__ float cosh_bf16(float x) {
    float half_exp = ulpscope_ex2(fmaf(fabsf(x), 1.442695f, -1.0f));
    return fmaf(ulpscope_rcp(half_exp), 0.25f, half_exp);
}

__device__ __forceinline__ float asinh_f16(float x) {
    float root = ulpscope_sqrt(fmaf(x, x, 1.0f));
    float sum = fabsf(x) + root;
    float far = copysignf(__fmul_rn(ulpscope_lg2(sum), 0.6931472f), x);
    float near = __fmul_rn(0.99999493f, x);
    return fabsf(x) < 0.0078125f ? near : far;
}

__device__ __forceinline__ float asinh_bf16(float x) {
    float root = ulpscope_sqrt(fmaf(x, x, 1.0f));
    float sum = fabsf(x) + root;
    bool is_large = fabsf(x) > 1.1529215e18f;
    float logarithm = ulpscope_lg2(is_large ? fabsf(x) : sum);
    float far = copysignf(__fmul_rn(is_large ? (logarithm + 1.0f) : logarithm, 0.6931472f), x);
    float near = __fmul_rn(0.99999493f, x);
    return fabsf(x) < 0.0078125f ? near : far;
}

__device__ __forceinline__ float acosh_f16(float x) {
    float root = ulpscope_min_nan(ulpscope_sqrt(fmaf(x, x, -1.0f)), x);
    float sum = __fadd_rn(x, root);
    return __fmul_rn(ulpscope_lg2(sum), 0.6931472f);
}

__device__ __forceinline__ float acosh_bf16(float x) {
    float root = ulpscope_min_nan(ulpscope_sqrt(fmaf(x, x, -1.0f)), x);
    float sum = __fadd_rn(x, root);
    bool is_large = x > 1.1529215e18f;
    float logarithm = ulpscope_lg2(is_large ? x : sum);
    return __fmul_rn(is_large ? (logarithm + 1.0f) : logarithm, 0.6931472f);
}

__device__ __forceinline__ float atanh_f16(float x) {
    float difference = ulpscope_lg2(__fadd_rn(x, 1.0f)) - ulpscope_lg2(__fadd_rn(-x, 1.0f));
    float far = __fmul_rn(difference, 0.3465736f);
    float near = __fmul_rn(1.0000101f, x);
    return fabsf(x) < 0.0078125f ? near : far;
}

__device__ __forceinline__ float atanh_bf16(float x) {
    float difference = ulpscope_lg2(__fadd_rn(x, 1.0f)) - ulpscope_lg2(__fadd_rn(-x, 1.0f));
    float far = __fmul_rn(difference, 0.3465736f);
    float near = __fmul_rn(1.0000101f, x);
    return fabsf(x) < 0.0078125f ? near : far;
}

__device__ __forceinline__ float cbrt_f16(float x) {
    return copysignf(ulpscope_ex2(__fmul_rn(ulpscope_lg2(fabsf(x)), 0.33333334f)), x);
}

__device__ __forceinline__ float cbrt_bf16(float x) {
    bool is_subnormal = fabsf(fabsf(x)) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(fabsf(x), 16777216.0f) : fabsf(x);
    float value = ulpscope_lg2(normal);
    value = is_subnormal ? (value - 24.0f) : value;
    return copysignf(ulpscope_ex2(__fmul_rn(value, 0.33333334f)), x);
}

__device__ __forceinline__ float erf_f32(float x) {
    float x2 = fmaf(x, x, -0.5f);
    float poly = fmaf(6.933368e-5f, x2, -0.00056382327f);
    poly = fmaf(poly, x2, 0.0034841641f);
    poly = fmaf(poly, x2, -0.018283827f);
    poly = fmaf(poly, x2, 0.07940956f);
    poly = fmaf(poly, x2, -0.28107217f);
    poly = fmaf(poly, x2, -0.034531254f);
    float small = fmaf(poly, x, x);
    float r = fminf(fabsf(x), 4.0f) - 1.125f;
    poly = fmaf(0.00024564695f, r, -0.0023498423f);
    poly = fmaf(poly, r, 0.012574116f);
    poly = fmaf(poly, r, -0.053076215f);
    poly = fmaf(poly, r, -1.2375422f);
    poly = fmaf(poly, r, -4.1140122f);
    poly = fmaf(poly, r, -0.16343895f);
    float large = copysignf(fmaf(ulpscope_ex2(poly), -0.125f, 1.0f), x);
    return fabsf(x) > 1.125f ? large : small;
}

__device__ __forceinline__ float erf_f16(float x) {
    float square = __fmul_rn(x, x);
    float poly = fmaf(3.5934907e-5f, square, -0.00044943317f);
    poly = fmaf(poly, square, -0.00040255545f);
    poly = fmaf(poly, square, 0.1028494f);
    poly = fmaf(poly, square, 1.128375f);
    return ulpscope_tanh(__fmul_rn(poly, x));
}

__device__ __forceinline__ float erf_bf16(float x) {
    float r = ulpscope_clamp(x, 2.3314679f);
    float square = __fmul_rn(r, r);
    float poly = fmaf(-0.0016163631f, square, 0.10364223f);
    poly = fmaf(poly, square, 1.1283138f);
    return ulpscope_tanh(__fmul_rn(poly, r));
}

__device__ __forceinline__ float erfc_f16(float x) {
    float a = ulpscope_min_nan(fabsf(x), 4.004132f);
    float poly = fmaf(0.0002673273f, a, -0.0043022954f);
    poly = fmaf(poly, a, 0.03199524f);
    poly = fmaf(poly, a, -0.15039583f);
    poly = fmaf(poly, a, -0.9181066f);
    poly = fmaf(poly, a, -1.6278702f);
    poly = fmaf(poly, a, -5.364134e-6f);
    float tail = ulpscope_ex2(poly);
    return x < 0.0f ? (-tail + 2.0f) : tail;
}

__device__ __forceinline__ float erfc_bf16(float x) {
    float a = ulpscope_min_nan(fabsf(x), 9.525915f);
    float poly = fmaf(2.9261685e-7f, a, -1.2391668e-5f);
    poly = fmaf(poly, a, 0.00022663795f);
    poly = fmaf(poly, a, -0.0023698036f);
    poly = fmaf(poly, a, 0.015923416f);
    poly = fmaf(poly, a, -0.074290395f);
    poly = fmaf(poly, a, -0.46001214f);
    poly = fmaf(poly, a, -0.81370616f);
    poly = fmaf(poly, a, -7.202205e-6f);
    float root = ulpscope_ex2(poly);
    float tail = __fmul_rn(root, root);
    return x < 0.0f ? (-tail + 2.0f) : tail;
}

__device__ __forceinline__ float tgamma_f16(float x) {
    bool is_negative = x < 0.0f;
    float z = fminf(fabsf(x), 64.0f) + 1.0f;
    float inverse = ulpscope_rcp(z);
    float poly = fmaf(-0.0015687932f, inverse, -0.0008866555f);
    poly = fmaf(poly, inverse, 0.083516896f);
    poly = fmaf(poly, inverse, 0.41893274f);
    float logarithm = fmaf(z - 0.5f, fmaf(ulpscope_lg2(z), 0.6931472f, -1.0f), poly);
    logarithm = is_negative ? -logarithm : logarithm;
    float r = fmaf(rintf(__fmul_rn(fabsf(x), 0.5f)), -2.0f, fabsf(x));
    float square = __fmul_rn(r, r);
    float factor = __fmul_rn(r, fmaf(-r, r, 1.0f));
    poly = fmaf(0.0058543435f, square, -0.0742612f);
    poly = fmaf(poly, square, 0.52368325f);
    poly = fmaf(poly, square, -2.0260713f);
    poly = fmaf(poly, square, 3.1415915f);
    float sine = fmaf(factor, poly, 0.0f);
    bool is_pole = is_negative && !(fabsf(sine) > 0.0f);
    float divisor = is_negative ? __fmul_rn(sine, -0.31830987f) : ulpscope_min_nan(x, 64.0f);
    float root = __fmul_rn(ulpscope_ex2(__fmul_rn(logarithm, 0.7213475f)), 1.0f);
    float gamma = __fmul_rn(__fmul_rn(ulpscope_rcp(__fmul_rn(divisor, 1.0f)), root), root);
    return is_pole ? __int_as_float(0x7fc00000) : gamma;
}

__device__ __forceinline__ float tgamma_bf16(float x) {
    bool is_negative = x < 0.0f;
    float z = fminf(fabsf(x), 64.0f) + 1.0f;
    float inverse = ulpscope_rcp(z);
    float poly = fmaf(-0.0031932131f, inverse, 0.08435384f);
    poly = fmaf(poly, inverse, 0.41888896f);
    float logarithm = fmaf(z - 0.5f, fmaf(ulpscope_lg2(z), 0.6931472f, -1.0f), poly);
    logarithm = is_negative ? -logarithm : logarithm;
    float r = fmaf(rintf(__fmul_rn(fabsf(x), 0.5f)), -2.0f, fabsf(x));
    float square = __fmul_rn(r, r);
    float factor = __fmul_rn(r, fmaf(-r, r, 1.0f));
    poly = fmaf(0.0058543435f, square, -0.0742612f);
    poly = fmaf(poly, square, 0.52368325f);
    poly = fmaf(poly, square, -2.0260713f);
    poly = fmaf(poly, square, 3.1415915f);
    float sine = fmaf(factor, poly, 0.0f);
    bool is_pole = is_negative && !(fabsf(sine) > 0.0f);
    float divisor = is_negative ? __fmul_rn(sine, -0.31830987f) : ulpscope_min_nan(x, 64.0f);
    float root = __fmul_rn(ulpscope_ex2(__fmul_rn(logarithm, 0.7213475f)), 4096.0f);
    float gamma = __fmul_rn(__fmul_rn(ulpscope_rcp(__fmul_rn(divisor, 16777216.0f)), root), root);
    return is_pole ? __int_as_float(0x7fc00000) : gamma;
}

__device__ __forceinline__ float lgamma_f16(float x) {
    bool is_negative = x < 0.0f;
    float z = fabsf(x) + 1.0f;
    float inverse = ulpscope_rcp(z);
    float poly = fmaf(-0.00015343328f, inverse, 0.00039554617f);
    poly = fmaf(poly, inverse, 0.00038744227f);
    poly = fmaf(poly, inverse, -0.0029246376f);
    poly = fmaf(poly, inverse, 2.469595e-5f);
    poly = fmaf(poly, inverse, 0.08333182f);
    poly = fmaf(poly, inverse, 0.41893855f);
    float logarithm = fmaf(z - 0.5f, fmaf(ulpscope_lg2(z), 0.6931472f, -1.0f), poly);
    logarithm = is_negative ? -logarithm : logarithm;
    float r = fmaf(rintf(__fmul_rn(fabsf(x), 0.5f)), -2.0f, fabsf(x));
    float square = __fmul_rn(r, r);
    float factor = __fmul_rn(r, fmaf(-r, r, 1.0f));
    poly = fmaf(-0.00041626667f, square, 0.0069398787f);
    poly = fmaf(poly, square, -0.07526156f);
    poly = fmaf(poly, square, 0.524065f);
    poly = fmaf(poly, square, -2.0261235f);
    poly = fmaf(poly, square, 3.1415927f);
    float sine = fmaf(factor, poly, 0.0f);
    bool is_pole = is_negative && !(fabsf(sine) > 0.0f);
    float divisor = is_negative ? __fmul_rn(sine, -0.31830987f) : ulpscope_min_nan(x, 3.4028235e38f);
    float far = is_pole ? __int_as_float(0x7f800000) : fmaf(ulpscope_lg2(fabsf(divisor)), -0.6931472f, logarithm);
    r = __fsub_rn(x, 1.625f);
    factor = __fmul_rn(__fsub_rn(x, 1.0f), __fsub_rn(x, 2.0f));
    poly = fmaf(0.0025478008f, r, -0.004117997f);
    poly = fmaf(poly, r, 0.0016707224f);
    poly = fmaf(poly, r, -0.004145496f);
    poly = fmaf(poly, r, 0.012642528f);
    poly = fmaf(poly, r, -0.024823958f);
    poly = fmaf(poly, r, 0.052492615f);
    poly = fmaf(poly, r, -0.13152902f);
    poly = fmaf(poly, r, 0.46581146f);
    float near = fmaf(factor, poly, 0.0f);
    float result = fabsf(r) < 1.0f ? near : far;
    result = x == -2.4570313f ? -9.894371e-6f : result;
    return x == -2.75f ? 0.004486084f : result;
}

__device__ __forceinline__ float lgamma_bf16(float x) {
    bool is_negative = x < 0.0f;
    float z = fabsf(x) + 1.0f;
    float inverse = ulpscope_rcp(z);
    float poly = fmaf(-0.00015343328f, inverse, 0.00039554617f);
    poly = fmaf(poly, inverse, 0.00038744227f);
    poly = fmaf(poly, inverse, -0.0029246376f);
    poly = fmaf(poly, inverse, 2.469595e-5f);
    poly = fmaf(poly, inverse, 0.08333182f);
    poly = fmaf(poly, inverse, 0.41893855f);
    float logarithm = fmaf(z - 0.5f, fmaf(ulpscope_lg2(z), 0.6931472f, -1.0f), poly);
    logarithm = is_negative ? -logarithm : logarithm;
    float r = fmaf(rintf(__fmul_rn(fabsf(x), 0.5f)), -2.0f, fabsf(x));
    float square = __fmul_rn(r, r);
    float factor = __fmul_rn(r, fmaf(-r, r, 1.0f));
    poly = fmaf(-0.00041626667f, square, 0.0069398787f);
    poly = fmaf(poly, square, -0.07526156f);
    poly = fmaf(poly, square, 0.524065f);
    poly = fmaf(poly, square, -2.0261235f);
    poly = fmaf(poly, square, 3.1415927f);
    float sine = fmaf(factor, poly, 0.0f);
    bool is_pole = is_negative && !(fabsf(sine) > 0.0f);
    float divisor = is_negative ? __fmul_rn(sine, -0.31830987f) : ulpscope_min_nan(x, 3.4028235e38f);
    bool is_subnormal = fabsf(fabsf(divisor)) < 1.1754944e-38f;
    float normal = is_subnormal ? __fmul_rn(fabsf(divisor), 16777216.0f) : fabsf(divisor);
    float value = ulpscope_lg2(normal);
    value = is_subnormal ? (value - 24.0f) : value;
    float far = is_pole ? __int_as_float(0x7f800000) : fmaf(value, -0.6931472f, logarithm);
    r = __fsub_rn(x, 1.625f);
    factor = __fmul_rn(__fsub_rn(x, 1.0f), __fsub_rn(x, 2.0f));
    poly = fmaf(0.006770739f, r, -0.011356602f);
    poly = fmaf(poly, r, 0.009451771f);
    poly = fmaf(poly, r, -0.02121506f);
    poly = fmaf(poly, r, 0.053131435f);
    poly = fmaf(poly, r, -0.13198078f);
    poly = fmaf(poly, r, 0.4657915f);
    float near = fmaf(factor, poly, 0.0f);
    return fabsf(r) < 1.0f ? near : far;
}

__device__ __forceinline__ float abs_f16(float x) {
    return fabsf(x);
}

__device__ __forceinline__ float abs_bf16(float x) {
    return fabsf(x);
}

__device__ __forceinline__ float floor_f16(float x) {
    return floorf(x);
}

__device__ __forceinline__ float floor_bf16(float x) {
    return floorf(x);
}

__device__ __forceinline__ float ceil_f16(float x) {
    return ceilf(x);
}

__device__ __forceinline__ float ceil_bf16(float x) {
    return ceilf(x);
}

__device__ __forceinline__ float trunc_f16(float x) {
    return truncf(x);
}

__device__ __forceinline__ float trunc_bf16(float x) {
    return truncf(x);
}

__device__ __forceinline__ float round_f16(float x) {
    return truncf(__fadd_rn(x, copysignf(0.49999997f, x)));
}

__device__ __forceinline__ float round_bf16(float x) {
    return truncf(__fadd_rn(x, copysignf(0.49999997f, x)));
}

__device__ __forceinline__ float rint_f16(float x) {
    return rintf(x);
}

__device__ __forceinline__ float rint_bf16(float x) {
    return rintf(x);
}

__device__ __forceinline__ float sigmoid_f32(float x) {
    float clamped = ulpscope_clamp(x, 110.0f);
    float biased = fmaf(clamped, -1.442695f, 12582912.0f);
    float n = biased - 12582912.0f;
    float r = fmaf(n, 1.9046542e-9f, fmaf(n, -0.6931472f, -clamped));
    double wide = double(r);
    double poly = fma(0.0013843643980077924, wide, 0.008374163315376578);
    poly = fma(poly, wide, 0.041668002608697234);
    poly = fma(poly, wide, 0.1666643117237864);
    poly = fma(poly, wide, 0.49999994205179954);
    poly = fma(poly, wide, 1.000000032181699);
    double scale = __hiloint2double(int(unsigned(int(unsigned(__float_as_int(biased)) << 20)) + 0x3ff00000), __double2loint(1.0));
    double denominator = fma(fma(poly, wide, 1.0), scale, 1.0);
    double inverse = ulpscope_rcp64(denominator);
    double residual = fma(-denominator, inverse, 1.0);
    double sigmoid = fma(residual, inverse, inverse);
    return float(sigmoid);
}

__device__ __forceinline__ float sigmoid_f16(float x) {
    float clamped = ulpscope_max_nan(x, -21.06966f);
    float exponent = __fmul_rn(clamped, -1.442695f);
    float denominator = ulpscope_ex2(exponent) + 1.0f;
    float estimate = __int_as_float(int(unsigned(0x7eb504f3) - __float_as_int(denominator)));
    float product = __fmul_rn(denominator, estimate);
    float poly = fmaf(2.7040079f, product, -5.8230534f);
    poly = fmaf(poly, product, 4.179729f);
    return __fmul_rn(poly, estimate);
}

__device__ __forceinline__ float sigmoid_bf16(float x) {
    float clamped = ulpscope_max_nan(x, -98.16148f);
    float exponent = fmaf(clamped, -1.442695f, -40.0f);
    float denominator = ulpscope_ex2(exponent) + 9.094947e-13f;
    float estimate = __int_as_float(int(unsigned(0x7eb504f3) - __float_as_int(denominator)));
    float product = __fmul_rn(denominator, estimate);
    float poly = fmaf(-1.7650899e-12f, product, 2.5342183e-12f);
    return __fmul_rn(poly, estimate);
}

__device__ __forceinline__ float silu_f32(float x) {
    float clamped = ulpscope_clamp(x, 110.0f);
    float biased = fmaf(clamped, -1.442695f, 12582912.0f);
    float n = biased - 12582912.0f;
    float r = fmaf(n, 1.9046542e-9f, fmaf(n, -0.6931472f, -clamped));
    double wide = double(r);
    double poly = fma(0.0013843643980077924, wide, 0.008374163315376578);
    poly = fma(poly, wide, 0.041668002608697234);
    poly = fma(poly, wide, 0.1666643117237864);
    poly = fma(poly, wide, 0.49999994205179954);
    poly = fma(poly, wide, 1.000000032181699);
    double scale = __hiloint2double(int(unsigned(int(unsigned(__float_as_int(biased)) << 20)) + 0x3ff00000), __double2loint(1.0));
    double denominator = fma(fma(poly, wide, 1.0), scale, 1.0);
    double inverse = ulpscope_rcp64(denominator);
    double residual = fma(-denominator, inverse, 1.0);
    double sigmoid = fma(residual, inverse, inverse);
    return float(__dmul_rn(sigmoid, double(fmaxf(x, -110.0f))));
}

__device__ __forceinline__ float silu_f16(float x) {
    float clamped = ulpscope_max_nan(x, -21.06966f);
    float exponent = __fmul_rn(clamped, -1.442695f);
    float denominator = ulpscope_ex2(exponent) + 1.0f;
    float estimate = __int_as_float(int(unsigned(0x7eb504f3) - __float_as_int(denominator)));
    float product = __fmul_rn(denominator, estimate);
    float poly = fmaf(2.7040079f, product, -5.8230534f);
    poly = fmaf(poly, product, 4.179729f);
    float sigmoid = __fmul_rn(poly, estimate);
    return __fmul_rn(sigmoid, clamped);
}

__device__ __forceinline__ float silu_bf16(float x) {
    float clamped = ulpscope_max_nan(x, -98.16148f);
    float exponent = fmaf(clamped, -1.442695f, -40.0f);
    float denominator = ulpscope_ex2(exponent) + 9.094947e-13f;
    float estimate = __int_as_float(int(unsigned(0x7eb504f3) - __float_as_int(denominator)));
    float product = __fmul_rn(denominator, estimate);
    float poly = fmaf(-1.7656998e-12f, product, 2.5346348e-12f);
    float sigmoid = __fmul_rn(poly, estimate);
    return __fmul_rn(sigmoid, clamped);
}

__device__ __forceinline__ float gelu_f32(float x) {
    double a = double(fminf(fabsf(x), 14.5f));
    double a2 = __dmul_rn(a, a);
    double biased = fma(a2, -0.7213475204444817, 6755399441055744.0);
    double n = biased - 6755399441055744.0;
    double r = fma(a2, -0.7213475204444817, -n);
    double poly = fma(0.00015353361470643093, r, 0.00133988743183963);
    poly = fma(poly, r, 0.00961843736663699);
    poly = fma(poly, r, 0.05550332471862653);
    poly = fma(poly, r, 0.2402264791343493);
    poly = fma(poly, r, 0.6931472028536318);
    poly = fma(poly, r, 1.0);
    double gaussian = __hiloint2double(int(unsigned(__double2hiint(poly)) + int(unsigned(__double2loint(biased)) << 20)), __double2loint(poly));
    poly = fma(0.004116521909581356, a, 0.040634574830466584);
    poly = fma(poly, a, 0.18323900273620639);
    poly = fma(poly, a, 0.4382999539011199);
    poly = fma(poly, a, 0.5000000029579372);
    double numerator = __dmul_rn(poly, gaussian);
    poly = fma(0.010318470489179563, a, 0.10186222026109477);
    poly = fma(poly, a, 0.4694808710491421);
    poly = fma(poly, a, 1.2025188525024912);
    poly = fma(poly, a, 1.674484889397551);
    double denominator = fma(poly, a, 1.0);
    double inverse = ulpscope_rcp64(denominator);
    double estimate = __dmul_rn(numerator, inverse);
    double residual = fma(-denominator, inverse, 1.0);
    double tail = fma(residual, estimate, estimate);
    return float(fma(-a, tail, double(ulpscope_max_nan(x, -0.0f))));
}

__device__ __forceinline__ float gelu_f16(float x) {
    float a = fminf(fabsf(x), 5.8438845f);
    float poly = fmaf(3.2464875e-5f, a, -0.00074868f);
    poly = fmaf(poly, a, 0.007943477f);
    poly = fmaf(poly, a, -0.053054206f);
    poly = fmaf(poly, a, -0.45916873f);
    poly = fmaf(poly, a, -1.1510367f);
    poly = fmaf(poly, a, -1.0000076f);
    float tail = ulpscope_ex2(poly);
    return fmaf(-a, tail, ulpscope_max_nan(x, -0.0f));
}

__device__ __forceinline__ float gelu_bf16(float x) {
    float a = fminf(fabsf(x), 13.612538f);
    float poly = fmaf(2.121866e-8f, a, -1.2425603e-6f);
    poly = fmaf(poly, a, 3.1274314e-5f);
    poly = fmaf(poly, a, -0.00044871564f);
    poly = fmaf(poly, a, 0.00414099f);
    poly = fmaf(poly, a, -0.026702385f);
    poly = fmaf(poly, a, -0.22949529f);
    poly = fmaf(poly, a, -0.57553846f);
    poly = fmaf(poly, a, -0.5000001f);
    float root = ulpscope_ex2(poly);
    float tail = __fmul_rn(root, root);
    return fmaf(-a, tail, ulpscope_max_nan(x, -0.0f));
}

__device__ __forceinline__ float gelu_tanh_f16(float x) {
    float clamped = ulpscope_max_nan(x, -5.381031f);
    float x2 = __fmul_rn(clamped, clamped);
    float poly = fmaf(-0.10294324f, x2, -2.3022082f);
    float exponent = __fmul_rn(clamped, poly);
    float denominator = ulpscope_ex2(exponent) + 1.0f;
    float estimate = __int_as_float(int(unsigned(0x7eb504f3) - __float_as_int(denominator)));
    float product = __fmul_rn(denominator, estimate);
    poly = fmaf(2.7040079f, product, -5.8230534f);
    poly = fmaf(poly, product, 4.179729f);
    float sigmoid = __fmul_rn(poly, estimate);
    return __fmul_rn(sigmoid, clamped);
}

__device__ __forceinline__ float gelu_tanh_bf16(float x) {
    float clamped = ulpscope_max_nan(x, -10.361584f);
    float x2 = __fmul_rn(clamped, clamped);
    float poly = fmaf(-0.10294324f, x2, -2.3022082f);
    float exponent = fmaf(clamped, poly, -40.0f);
    float denominator = ulpscope_ex2(exponent) + 9.094947e-13f;
    float estimate = __int_as_float(int(unsigned(0x7eb504f3) - __float_as_int(denominator)));
    float product = __fmul_rn(denominator, estimate);
    poly = fmaf(2.4592808e-12f, product, -5.296036e-12f);
    poly = fmaf(poly, product, 3.8014414e-12f);
    float sigmoid = __fmul_rn(poly, estimate);
    return __fmul_rn(sigmoid, clamped);
}

__device__ __forceinline__ float softplus_f16(float x) {
    float e = ulpscope_ex2(fmaf(fabsf(x), -1.442695f, 0.0f));
    float poly = fmaf(-0.023868904f, e, 0.101221904f);
    poly = fmaf(poly, e, -0.21004856f);
    poly = fmaf(poly, e, 0.3252067f);
    poly = fmaf(poly, e, -0.49936137f);
    poly = fmaf(poly, e, 0.9999916f);
    return fmaf(e, poly, fmaxf(x, 0.0f));
}

__device__ __forceinline__ float softplus_bf16(float x) {
    float e = ulpscope_ex2(fmaf(fabsf(x), -1.442695f, 13.0f));
    float poly = fmaf(1.1207156e-21f, e, -3.4955776e-17f);
    poly = fmaf(poly, e, 5.571577e-13f);
    poly = fmaf(poly, e, -7.405546e-9f);
    poly = fmaf(poly, e, 0.000122063386f);
    return fmaf(e, poly, fmaxf(x, 0.0f));
}

__device__ __forceinline__ float logsigmoid_f16(float x) {
    float e = ulpscope_ex2(fmaf(fabsf(x), -1.442695f, 0.0f));
    float poly = fmaf(-0.023868904f, e, 0.101221904f);
    poly = fmaf(poly, e, -0.21004856f);
    poly = fmaf(poly, e, 0.3252067f);
    poly = fmaf(poly, e, -0.49936137f);
    poly = fmaf(poly, e, 0.9999916f);
    return fmaf(-e, poly, fminf(x, -0.0f));
}

__device__ __forceinline__ float logsigmoid_bf16(float x) {
    float e = ulpscope_ex2(fmaf(fabsf(x), -1.442695f, 13.0f));
    float poly = fmaf(1.1207156e-21f, e, -3.4955776e-17f);
    poly = fmaf(poly, e, 5.571577e-13f);
    poly = fmaf(poly, e, -7.405546e-9f);
    poly = fmaf(poly, e, 0.000122063386f);
    return fmaf(-e, poly, fminf(x, -0.0f));
}

__device__ __forceinline__ float elu_f16(float x) {
    float far = ulpscope_ex2(__fmul_rn(x, 1.442695f)) - 1.0f;
    float poly = fmaf(0.5f, x, 1.0000051f);
    float near = __fmul_rn(poly, x);
    return x > 0.0f ? x : (fabsf(x) < 0.0078125f ? near : far);
}

__device__ __forceinline__ float elu_bf16(float x) {
    float far = ulpscope_ex2(__fmul_rn(x, 1.442695f)) - 1.0f;
    float poly = fmaf(0.5f, x, 1.0000051f);
    float near = __fmul_rn(poly, x);
    return x > 0.0f ? x : (fabsf(x) < 0.0078125f ? near : far);
}

__device__ __forceinline__ float mish_f16(float x) {
    float clamped = ulpscope_max_nan(x, -21.06966f);
    float e = ulpscope_ex2(__fmul_rn(fminf(clamped, 10.0f), 1.442695f));
    float n = __fmul_rn(e + 2.0f, e);
    return __fmul_rn(__fmul_rn(ulpscope_rcp(n + 2.0f), n), clamped);
}

__device__ __forceinline__ float mish_bf16(float x) {
    float clamped = ulpscope_max_nan(x, -98.16148f);
    float root = ulpscope_ex2(__fmul_rn(fminf(clamped, 10.0f), 0.7213475f));
    float e = __fmul_rn(root, root);
    float n = __fmul_rn(e + 2.0f, e);
    return __fmul_rn(__fmul_rn(ulpscope_rcp(n + 2.0f), n), clamped);
}

__device__ __forceinline__ float hardswish_f16(float x) {
    float clamped = ulpscope_max_nan(x, -3.0f);
    return __fmul_rn(fminf(__fmul_rn(clamped + 3.0f, 0.16666667f), 1.0f), clamped);
}

__device__ __forceinline__ float hardswish_bf16(float x) {
    float clamped = ulpscope_max_nan(x, -3.0f);
    return __fmul_rn(fminf(__fmul_rn(clamped + 3.0f, 0.16666667f), 1.0f), clamped);
}

__device__ __forceinline__ float quick_gelu_f16(float x) {
    float clamped = ulpscope_max_nan(x, -12.051106f);
    float exponent = __fmul_rn(clamped, -2.455467f);
    float denominator = ulpscope_ex2(exponent) + 1.0f;
    float estimate = __int_as_float(int(unsigned(0x7eb504f3) - __float_as_int(denominator)));
    float product = __fmul_rn(denominator, estimate);
    float poly = fmaf(2.7040079f, product, -5.8230534f);
    poly = fmaf(poly, product, 4.179729f);
    float sigmoid = __fmul_rn(poly, estimate);
    return __fmul_rn(sigmoid, clamped);
}

__device__ __forceinline__ float quick_gelu_bf16(float x) {
    float clamped = ulpscope_max_nan(x, -57.358513f);
    float exponent = fmaf(clamped, -2.455467f, -40.0f);
    float denominator = ulpscope_ex2(exponent) + 9.094947e-13f;
    float estimate = __int_as_float(int(unsigned(0x7eb504f3) - __float_as_int(denominator)));
    float product = __fmul_rn(denominator, estimate);
    float poly = fmaf(-1.7652464e-12f, product, 2.534294e-12f);
    float sigmoid = __fmul_rn(poly, estimate);
    return __fmul_rn(sigmoid, clamped);
}

__device__ __forceinline__ float softcap_f16(float x) {
    return __fmul_rn(ulpscope_tanh(__fmul_rn(x, 0.02f)), 50.0f);
}

__device__ __forceinline__ float softcap_bf16(float x) {
    return __fmul_rn(ulpscope_tanh(__fmul_rn(x, 0.02f)), 50.0f);
}

__device__ __forceinline__ float tanh_grad_f16(float x) {
    float e = ulpscope_ex2(__fmul_rn(fabsf(x), -2.88539f));
    float inverse = ulpscope_rcp(e + 1.0f);
    return __fmul_rn(__fmul_rn(__fmul_rn(e, inverse), inverse), 4.0f);
}

__device__ __forceinline__ float tanh_grad_bf16(float x) {
    float root = ulpscope_ex2(__fmul_rn(fabsf(x), -1.442695f));
    float e = __fmul_rn(root, root);
    float inverse = ulpscope_rcp(e + 1.0f);
    return __fmul_rn(__fmul_rn(__fmul_rn(e, inverse), inverse), 4.0f);
}

__device__ __forceinline__ float sigmoid_grad_f16(float x) {
    float e = ulpscope_ex2(__fmul_rn(fabsf(x), -1.442695f));
    float inverse = ulpscope_rcp(e + 1.0f);
    return __fmul_rn(__fmul_rn(e, inverse), inverse);
}

__device__ __forceinline__ float sigmoid_grad_bf16(float x) {
    float root = ulpscope_ex2(__fmul_rn(fabsf(x), -0.7213475f));
    float e = __fmul_rn(root, root);
    float inverse = ulpscope_rcp(e + 1.0f);
    return __fmul_rn(__fmul_rn(e, inverse), inverse);
}

__device__ __forceinline__ float silu_grad_f16(float x) {
    float a = ulpscope_min_nan(fabsf(x), 21.018482f);
    float e = ulpscope_ex2(__fmul_rn(a, -1.442695f));
    float inverse = ulpscope_rcp(e + 1.0f);
    float factor = fmaf(-a, 1.0f, 1.0f) + e;
    float tail = __fmul_rn(__fmul_rn(__fmul_rn(factor, inverse), inverse), e);
    return x > 0.0f ? (-tail + 1.0f) : tail;
}

__device__ __forceinline__ float silu_grad_bf16(float x) {
    float a = ulpscope_min_nan(fabsf(x), 98.15114f);
    float root = ulpscope_ex2(__fmul_rn(a, -0.7213475f));
    float e = __fmul_rn(root, root);
    float inverse = ulpscope_rcp(e + 1.0f);
    float factor = fmaf(-a, 1.0f, 1.0f) + e;
    float tail = __fmul_rn(__fmul_rn(__fmul_rn(factor, inverse), inverse), e);
    return x > 0.0f ? (-tail + 1.0f) : tail;
}

__device__ __forceinline__ float gelu_grad_f16(float x) {
    float a = ulpscope_min_nan(fabsf(x), 6.146982f);
    float poly = fmaf(-9.302487e-6f, a, 0.0002134411f);
    poly = fmaf(poly, a, -0.0021542173f);
    poly = fmaf(poly, a, 0.012875244f);
    poly = fmaf(poly, a, -0.05237789f);
    poly = fmaf(poly, a, -0.56218505f);
    poly = fmaf(poly, a, -0.38284272f);
    poly = fmaf(poly, a, -0.58841765f);
    float distance = (-a + 0.75179154f) + -1.211445e-8f;
    float tail = __fmul_rn(ulpscope_ex2(poly), distance);
    return x > 0.0f ? (-tail + 1.0f) : tail;
}

__device__ __forceinline__ float gelu_grad_bf16(float x) {
    float a = ulpscope_min_nan(fabsf(x), 13.804032f);
    float poly = fmaf(-1.9612323e-9f, a, 1.3524473e-7f);
    poly = fmaf(poly, a, -4.0154996e-6f);
    poly = fmaf(poly, a, 6.738792e-5f);
    poly = fmaf(poly, a, -0.0007075618f);
    poly = fmaf(poly, a, 0.0048876987f);
    poly = fmaf(poly, a, -0.022988578f);
    poly = fmaf(poly, a, -0.28411025f);
    poly = fmaf(poly, a, -0.19041726f);
    poly = fmaf(poly, a, -0.2942568f);
    float root = ulpscope_ex2(poly);
    float distance = (-a + 0.75179154f) + -1.211445e-8f;
    float tail = __fmul_rn(__fmul_rn(root, root), distance);
    return x > 0.0f ? (-tail + 1.0f) : tail;
}

__device__ __forceinline__ float gelu_tanh_grad_f16(float x) {
    float a = ulpscope_min_nan(fabsf(x), 5.6472545f);
    float a2 = __fmul_rn(a, a);
    float poly = fmaf(-0.10294324f, a2, -2.3022082f);
    float e = ulpscope_ex2(__fmul_rn(a, poly));
    float inverse = ulpscope_rcp(e + 1.0f);
    poly = fmaf(0.21406445f, a2, 1.5957692f);
    float factor = fmaf(-a, poly, 1.0f) + e;
    float tail = __fmul_rn(__fmul_rn(__fmul_rn(factor, inverse), inverse), e);
    float result = x > 0.0f ? (-tail + 1.0f) : tail;
    return x == -0.7524414f ? 8.6426735e-6f : result;
}

__device__ __forceinline__ float gelu_tanh_grad_bf16(float x) {
    float a = ulpscope_min_nan(fabsf(x), 10.491626f);
    float a2 = __fmul_rn(a, a);
    float poly = fmaf(-0.05147162f, a2, -1.1511041f);
    float root = ulpscope_ex2(__fmul_rn(a, poly));
    float e = __fmul_rn(root, root);
    float inverse = ulpscope_rcp(e + 1.0f);
    poly = fmaf(0.21406445f, a2, 1.5957692f);
    float factor = fmaf(-a, poly, 1.0f) + e;
    float tail = __fmul_rn(__fmul_rn(__fmul_rn(factor, inverse), inverse), e);
    return x > 0.0f ? (-tail + 1.0f) : tail;
}

__device__ __forceinline__ float softplus_grad_f32(float x) {
    float clamped = ulpscope_clamp(x, 110.0f);
    float biased = fmaf(clamped, -1.442695f, 12582912.0f);
    float n = biased - 12582912.0f;
    float r = fmaf(n, 1.9046542e-9f, fmaf(n, -0.6931472f, -clamped));
    double wide = double(r);
    double poly = fma(0.0013843643980077924, wide, 0.008374163315376578);
    poly = fma(poly, wide, 0.041668002608697234);
    poly = fma(poly, wide, 0.1666643117237864);
    poly = fma(poly, wide, 0.49999994205179954);
    poly = fma(poly, wide, 1.000000032181699);
    double scale = __hiloint2double(int(unsigned(int(unsigned(__float_as_int(biased)) << 20)) + 0x3ff00000), __double2loint(1.0));
    double denominator = fma(fma(poly, wide, 1.0), scale, 1.0);
    double inverse = ulpscope_rcp64(denominator);
    double residual = fma(-denominator, inverse, 1.0);
    double sigmoid = fma(residual, inverse, inverse);
    return float(sigmoid);
}

__device__ __forceinline__ float softplus_grad_f16(float x) {
    float clamped = ulpscope_max_nan(x, -21.06966f);
    float exponent = __fmul_rn(clamped, -1.442695f);
    float denominator = ulpscope_ex2(exponent) + 1.0f;
    float estimate = __int_as_float(int(unsigned(0x7eb504f3) - __float_as_int(denominator)));
    float product = __fmul_rn(denominator, estimate);
    float poly = fmaf(2.7040079f, product, -5.8230534f);
    poly = fmaf(poly, product, 4.179729f);
    return __fmul_rn(poly, estimate);
}

__device__ __forceinline__ float softplus_grad_bf16(float x) {
    float clamped = ulpscope_max_nan(x, -98.16148f);
    float exponent = fmaf(clamped, -1.442695f, -40.0f);
    float denominator = ulpscope_ex2(exponent) + 9.094947e-13f;
    float estimate = __int_as_float(int(unsigned(0x7eb504f3) - __float_as_int(denominator)));
    float product = __fmul_rn(denominator, estimate);
    float poly = fmaf(-1.7650899e-12f, product, 2.5342183e-12f);
    return __fmul_rn(poly, estimate);
}

} // namespace ulpscope_detail

namespace ulpscope {

// rcp f32: 0.98481 ULP at 0x1.03bffep+126.
// Speed in G results/s, in registers: 3996; precise 2778.
__device__ __forceinline__ float rcp(float x) {
    return ulpscope_detail::rcp_f32(x);
}

// rcp f16: 0.49976 ULP at 0x1.ffcp-14.
// Speed in G results/s, in registers: 4100; packed 4082; precise 4100.
__device__ __forceinline__ __half rcp(__half x) {
    return __float2half_rn(ulpscope_detail::rcp_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 rcp(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::rcp_f16(__half2float(x.x)), ulpscope_detail::rcp_f16(__half2float(x.y)));
}

// rcp bf16: 0.49804 ULP at 0x1.fep-126.
// Speed in G results/s, in registers: 3589; packed 3699; precise 2709.
__device__ __forceinline__ __nv_bfloat16 rcp(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::rcp_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 rcp(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::rcp_bf16(ulpscope_widen(x.x)), ulpscope_detail::rcp_bf16(ulpscope_widen(x.y)));
}

// exp f32: 0.89133 ULP at -0x1.765026p+2.
// Speed in G results/s, in registers: 1832; precise 3189.
__device__ __forceinline__ float exp(float x) {
    return ulpscope_detail::exp_f32(x);
}

// exp f16: 0.50031 ULP at -0x1.7bcp+1.
// Speed in G results/s, in registers: 4064; packed 4036; precise 2533.
__device__ __forceinline__ __half exp(__half x) {
    return __float2half_rn(ulpscope_detail::exp_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 exp(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::exp_f16(__half2float(x.x)), ulpscope_detail::exp_f16(__half2float(x.y)));
}

// exp bf16: 0.50025 ULP at 0x1.c8p+5.
// Speed in G results/s, in registers: 4028; packed 3971; precise 3518.
__device__ __forceinline__ __nv_bfloat16 exp(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::exp_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 exp(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::exp_bf16(ulpscope_widen(x.x)), ulpscope_detail::exp_bf16(ulpscope_widen(x.y)));
}

// log f32: 0.91938 ULP at 0x1.91059cp+0.
// Speed in G results/s, in registers: 1373; precise 1127.
__device__ __forceinline__ float log(float x) {
    return ulpscope_detail::log_f32(x);
}

// log f16: 0.50878 ULP at 0x1.02cp+0.
// Speed in G results/s, in registers: 4066; packed 4061; precise 2483.
__device__ __forceinline__ __half log(__half x) {
    return __float2half_rn(ulpscope_detail::log_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 log(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::log_f16(__half2float(x.x)), ulpscope_detail::log_f16(__half2float(x.y)));
}

// log bf16: 0.5 ULP at 0x1.d8p-53.
// Speed in G results/s, in registers: 3874; packed 3949; precise 3636.
__device__ __forceinline__ __nv_bfloat16 log(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::log_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 log(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::log_bf16(ulpscope_widen(x.x)), ulpscope_detail::log_bf16(ulpscope_widen(x.y)));
}

// sin f32: 0.58905 ULP at 0x1.ef59e8p+90.
// Speed in G results/s, in registers: 1084; precise 1212.
__device__ __forceinline__ float sin(float x) {
    return ulpscope_detail::sin_f32(x);
}

// sin f16: 0.5017 ULP at 0x1.d18p+3.
// Speed in G results/s, in registers: 2604; packed 2597; precise 881.
__device__ __forceinline__ __half sin(__half x) {
    return __float2half_rn(ulpscope_detail::sin_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 sin(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::sin_f16(__half2float(x.x)), ulpscope_detail::sin_f16(__half2float(x.y)));
}

// sin bf16: 0.51751 ULP at 0x1.64p+82.
// Speed in G results/s, in registers: 2080; packed 2108; precise 1124.
__device__ __forceinline__ __nv_bfloat16 sin(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::sin_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 sin(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::sin_bf16(ulpscope_widen(x.x)), ulpscope_detail::sin_bf16(ulpscope_widen(x.y)));
}

// cos f32: 0.53966 ULP at 0x1.9a48dep+15.
// Speed in G results/s, in registers: 1080; precise 1147.
__device__ __forceinline__ float cos(float x) {
    return ulpscope_detail::cos_f32(x);
}

// cos f16: 0.50113 ULP at 0x1.4d4p-2.
// Speed in G results/s, in registers: 2606; packed 2600; precise 1131.
__device__ __forceinline__ __half cos(__half x) {
    return __float2half_rn(ulpscope_detail::cos_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 cos(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::cos_f16(__half2float(x.x)), ulpscope_detail::cos_f16(__half2float(x.y)));
}

// cos bf16: 0.51694 ULP at 0x1.acp+23.
// Speed in G results/s, in registers: 2080; packed 2108; precise 1074.
__device__ __forceinline__ __nv_bfloat16 cos(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::cos_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 cos(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::cos_bf16(ulpscope_widen(x.x)), ulpscope_detail::cos_bf16(ulpscope_widen(x.y)));
}

// sqrt f32: 0.94382 ULP at 0x1.753a04p-127.
// Speed in G results/s, in registers: 3967; precise 2791.
__device__ __forceinline__ float sqrt(float x) {
    return ulpscope_detail::sqrt_f32(x);
}

// sqrt f16: 0.49994 ULP at 0x1.ffcp-13.
// Speed in G results/s, in registers: 4100; packed 4082; precise 4099.
__device__ __forceinline__ __half sqrt(__half x) {
    return __float2half_rn(ulpscope_detail::sqrt_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 sqrt(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::sqrt_f16(__half2float(x.x)), ulpscope_detail::sqrt_f16(__half2float(x.y)));
}

// sqrt bf16: 0.49952 ULP at 0x1.fep-125.
// Speed in G results/s, in registers: 4045; packed 3972; precise 3742.
__device__ __forceinline__ __nv_bfloat16 sqrt(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::sqrt_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 sqrt(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::sqrt_bf16(ulpscope_widen(x.x)), ulpscope_detail::sqrt_bf16(ulpscope_widen(x.y)));
}

// tanh f32: 0.89958 ULP at 0x1.04b3d4p-1.
// Speed in G results/s, in registers: 1085; precise 1815.
__device__ __forceinline__ float tanh(float x) {
    return ulpscope_detail::tanh_f32(x);
}

// tanh f16: 0.51179 ULP at 0x1.158p+0.
// Speed in G results/s, in registers: 4090; packed 4074; precise 1721.
__device__ __forceinline__ __half tanh(__half x) {
    return __float2half_rn(ulpscope_detail::tanh_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 tanh(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::tanh_f16(__half2float(x.x)), ulpscope_detail::tanh_f16(__half2float(x.y)));
}

// tanh bf16: 0.49845 ULP at 0x1.72p-4.
// Speed in G results/s, in registers: 4116; packed 4112; precise 4014.
__device__ __forceinline__ __nv_bfloat16 tanh(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::tanh_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 tanh(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::tanh_bf16(ulpscope_widen(x.x)), ulpscope_detail::tanh_bf16(ulpscope_widen(x.y)));
}

// rsqrt f32: 1 ULP at 0x1.00000cp-126.
// Speed in G results/s, in registers: 2714; precise 3966.
__device__ __forceinline__ float rsqrt(float x) {
    return ulpscope_detail::rsqrt_f32(x);
}

// rsqrt f16: 0.49964 ULP at 0x1.ff8p-15.
// Speed in G results/s, in registers: 4091; packed 4073; precise 4088.
__device__ __forceinline__ __half rsqrt(__half x) {
    return __float2half_rn(ulpscope_detail::rsqrt_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 rsqrt(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::rsqrt_f16(__half2float(x.x)), ulpscope_detail::rsqrt_f16(__half2float(x.y)));
}

// rsqrt bf16: 0.49932 ULP at 0x1.36p-125.
// Speed in G results/s, in registers: 4046; packed 3973; precise 3743.
__device__ __forceinline__ __nv_bfloat16 rsqrt(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::rsqrt_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 rsqrt(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::rsqrt_bf16(ulpscope_widen(x.x)), ulpscope_detail::rsqrt_bf16(ulpscope_widen(x.y)));
}

// inv_sqrt f32: 1 ULP at 0x1.00000cp-126.
// Speed in G results/s, in registers: 2714; precise 1468.
__device__ __forceinline__ float inv_sqrt(float x) {
    return ulpscope_detail::inv_sqrt_f32(x);
}

// inv_sqrt f16: 0.49964 ULP at 0x1.ff8p-15.
// Speed in G results/s, in registers: 4100; packed 4082; precise 2052.
__device__ __forceinline__ __half inv_sqrt(__half x) {
    return __float2half_rn(ulpscope_detail::inv_sqrt_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 inv_sqrt(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::inv_sqrt_f16(__half2float(x.x)), ulpscope_detail::inv_sqrt_f16(__half2float(x.y)));
}

// inv_sqrt bf16: 0.49932 ULP at 0x1.36p-125.
// Speed in G results/s, in registers: 4045; packed 3973; precise 1306.
__device__ __forceinline__ __nv_bfloat16 inv_sqrt(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::inv_sqrt_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 inv_sqrt(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::inv_sqrt_bf16(ulpscope_widen(x.x)), ulpscope_detail::inv_sqrt_bf16(ulpscope_widen(x.y)));
}

// exp2 f32: 0.87837 ULP at -0x1.f9fc6ap+6.
// Speed in G results/s, in registers: 1974; precise 3965.
__device__ __forceinline__ float exp2(float x) {
    return ulpscope_detail::exp2_f32(x);
}

// exp2 f16: 0.50013 ULP at -0x1.fc8p-9.
// Speed in G results/s, in registers: 4099; packed 4083; precise 4060.
__device__ __forceinline__ __half exp2(__half x) {
    return __float2half_rn(ulpscope_detail::exp2_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 exp2(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::exp2_f16(__half2float(x.x)), ulpscope_detail::exp2_f16(__half2float(x.y)));
}

// exp2 bf16: 0.5 ULP at -0x1.0cp+7.
// Speed in G results/s, in registers: 4019; packed 3973; precise 3733.
__device__ __forceinline__ __nv_bfloat16 exp2(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::exp2_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 exp2(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::exp2_bf16(ulpscope_widen(x.x)), ulpscope_detail::exp2_bf16(ulpscope_widen(x.y)));
}

// exp10 f16: 0.50015 ULP at -0x1.71p-6.
// Speed in G results/s, in registers: 4072; packed 4045; precise 2328.
__device__ __forceinline__ __half exp10(__half x) {
    return __float2half_rn(ulpscope_detail::exp10_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 exp10(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::exp10_f16(__half2float(x.x)), ulpscope_detail::exp10_f16(__half2float(x.y)));
}

// exp10 bf16: 0.5 ULP at -0x1.2ap-6.
// Speed in G results/s, in registers: 4028; packed 3972; precise 2199.
__device__ __forceinline__ __nv_bfloat16 exp10(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::exp10_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 exp10(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::exp10_bf16(ulpscope_widen(x.x)), ulpscope_detail::exp10_bf16(ulpscope_widen(x.y)));
}

// expm1 f32: 0.70967 ULP at 0x1.62ec7p-2.
// Speed in G results/s, in registers: 1095; precise 1019.
__device__ __forceinline__ float expm1(float x) {
    return ulpscope_detail::expm1_f32(x);
}

// expm1 f16: 0.51344 ULP at 0x1.0ecp-7.
// Speed in G results/s, in registers: 3701; packed 3647; precise 1007.
__device__ __forceinline__ __half expm1(__half x) {
    return __float2half_rn(ulpscope_detail::expm1_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 expm1(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::expm1_f16(__half2float(x.x)), ulpscope_detail::expm1_f16(__half2float(x.y)));
}

// expm1 bf16: 0.50022 ULP at 0x1.f2p+4.
// Speed in G results/s, in registers: 3574; packed 3683; precise 563.
__device__ __forceinline__ __nv_bfloat16 expm1(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::expm1_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 expm1(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::expm1_bf16(ulpscope_widen(x.x)), ulpscope_detail::expm1_bf16(ulpscope_widen(x.y)));
}

// log2 f32: 0.96494 ULP at 0x1.676d24p+0.
// Speed in G results/s, in registers: 1379; precise 1040.
__device__ __forceinline__ float log2(float x) {
    return ulpscope_detail::log2_f32(x);
}

// log2 f16: 0.50556 ULP at 0x1.fb4p-1.
// Speed in G results/s, in registers: 4100; packed 4082; precise 3416.
__device__ __forceinline__ __half log2(__half x) {
    return __float2half_rn(ulpscope_detail::log2_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 log2(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::log2_f16(__half2float(x.x)), ulpscope_detail::log2_f16(__half2float(x.y)));
}

// log2 bf16: 0.49985 ULP at 0x1.4cp-63.
// Speed in G results/s, in registers: 3984; packed 3972; precise 3742.
__device__ __forceinline__ __nv_bfloat16 log2(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::log2_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 log2(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::log2_bf16(ulpscope_widen(x.x)), ulpscope_detail::log2_bf16(ulpscope_widen(x.y)));
}

// log10 f16: 0.50004 ULP at 0x1.674p+13.
// Speed in G results/s, in registers: 4066; packed 4073; precise 2483.
__device__ __forceinline__ __half log10(__half x) {
    return __float2half_rn(ulpscope_detail::log10_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 log10(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::log10_f16(__half2float(x.x)), ulpscope_detail::log10_f16(__half2float(x.y)));
}

// log10 bf16: 0.49997 ULP at 0x1.92p+13.
// Speed in G results/s, in registers: 3876; packed 3949; precise 3634.
__device__ __forceinline__ __nv_bfloat16 log10(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::log10_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 log10(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::log10_bf16(ulpscope_widen(x.x)), ulpscope_detail::log10_bf16(ulpscope_widen(x.y)));
}

// log1p f32: 0.92344 ULP at -0x1.7d9a7ep-2.
// Speed in G results/s, in registers: 1373; precise 989.
__device__ __forceinline__ float log1p(float x) {
    return ulpscope_detail::log1p_f32(x);
}

// log1p f16: 0.51967 ULP at -0x1.f5cp-12.
// Speed in G results/s, in registers: 3694; packed 3638; precise 969.
__device__ __forceinline__ __half log1p(__half x) {
    return __float2half_rn(ulpscope_detail::log1p_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 log1p(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::log1p_f16(__half2float(x.x)), ulpscope_detail::log1p_f16(__half2float(x.y)));
}

// log1p bf16: 0.49992 ULP at 0x1.34p+89.
// Speed in G results/s, in registers: 3571; packed 3682; precise 953.
__device__ __forceinline__ __nv_bfloat16 log1p(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::log1p_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 log1p(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::log1p_bf16(ulpscope_widen(x.x)), ulpscope_detail::log1p_bf16(ulpscope_widen(x.y)));
}

// tan f16: 0.50525 ULP at 0x1.cf8p-6.
// Speed in G results/s, in registers: 1970; packed 2051; precise 1217.
__device__ __forceinline__ __half tan(__half x) {
    return __float2half_rn(ulpscope_detail::tan_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 tan(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::tan_f16(__half2float(x.x)), ulpscope_detail::tan_f16(__half2float(x.y)));
}

// tan bf16: 0.50672 ULP at 0x1.ep-3.
// Speed in G results/s, in registers: 1718; packed 1736; precise 1209.
__device__ __forceinline__ __nv_bfloat16 tan(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::tan_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 tan(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::tan_bf16(ulpscope_widen(x.x)), ulpscope_detail::tan_bf16(ulpscope_widen(x.y)));
}

// asin f16: 0.51968 ULP at 0x1.f2p-1.
// Speed in G results/s, in registers: 2875; packed 2944; precise 1210.
__device__ __forceinline__ __half asin(__half x) {
    return __float2half_rn(ulpscope_detail::asin_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 asin(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::asin_f16(__half2float(x.x)), ulpscope_detail::asin_f16(__half2float(x.y)));
}

// asin bf16: 0.51377 ULP at 0x1.ccp-4.
// Speed in G results/s, in registers: 3083; packed 3234; precise 1172.
__device__ __forceinline__ __nv_bfloat16 asin(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::asin_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 asin(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::asin_bf16(ulpscope_widen(x.x)), ulpscope_detail::asin_bf16(ulpscope_widen(x.y)));
}

// acos f16: 0.51024 ULP at 0x1.c6cp-1.
// Speed in G results/s, in registers: 2724; packed 2776; precise 1231.
__device__ __forceinline__ __half acos(__half x) {
    return __float2half_rn(ulpscope_detail::acos_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 acos(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::acos_f16(__half2float(x.x)), ulpscope_detail::acos_f16(__half2float(x.y)));
}

// acos bf16: 0.50725 ULP at 0x1.1cp-8.
// Speed in G results/s, in registers: 2782; packed 2935; precise 1130.
__device__ __forceinline__ __nv_bfloat16 acos(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::acos_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 acos(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::acos_bf16(ulpscope_widen(x.x)), ulpscope_detail::acos_bf16(ulpscope_widen(x.y)));
}

// atan f16: 0.50407 ULP at 0x1.f5cp-5.
// Speed in G results/s, in registers: 2319; packed 2304; precise 1489.
__device__ __forceinline__ __half atan(__half x) {
    return __float2half_rn(ulpscope_detail::atan_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 atan(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::atan_f16(__half2float(x.x)), ulpscope_detail::atan_f16(__half2float(x.y)));
}

// atan bf16: 0.51493 ULP at 0x1.d4p+7.
// Speed in G results/s, in registers: 2531; packed 2655; precise 1396.
__device__ __forceinline__ __nv_bfloat16 atan(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::atan_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 atan(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::atan_bf16(ulpscope_widen(x.x)), ulpscope_detail::atan_bf16(ulpscope_widen(x.y)));
}

// sinpi f16: 0.50068 ULP at 0x1.2fcp-9.
// Speed in G results/s, in registers: 2106; packed 2126; precise 1145.
__device__ __forceinline__ __half sinpi(__half x) {
    return __float2half_rn(ulpscope_detail::sinpi_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 sinpi(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::sinpi_f16(__half2float(x.x)), ulpscope_detail::sinpi_f16(__half2float(x.y)));
}

// sinpi bf16: 0.50155 ULP at 0x1.a8p-9.
// Speed in G results/s, in registers: 2237; packed 2204; precise 1084.
__device__ __forceinline__ __nv_bfloat16 sinpi(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::sinpi_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 sinpi(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::sinpi_bf16(ulpscope_widen(x.x)), ulpscope_detail::sinpi_bf16(ulpscope_widen(x.y)));
}

// cospi f16: 0.50136 ULP at 0x1.31p-6.
// Speed in G results/s, in registers: 2537; packed 2650; precise 1310.
__device__ __forceinline__ __half cospi(__half x) {
    return __float2half_rn(ulpscope_detail::cospi_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 cospi(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::cospi_f16(__half2float(x.x)), ulpscope_detail::cospi_f16(__half2float(x.y)));
}

// cospi bf16: 0.51898 ULP at 0x1.26p-4.
// Speed in G results/s, in registers: 2763; packed 2854; precise 1255.
__device__ __forceinline__ __nv_bfloat16 cospi(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::cospi_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 cospi(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::cospi_bf16(ulpscope_widen(x.x)), ulpscope_detail::cospi_bf16(ulpscope_widen(x.y)));
}

// sinh f16: 0.50028 ULP at 0x1.86cp-3.
// Speed in G results/s, in registers: 1990; packed 2010; precise 1117.
__device__ __forceinline__ __half sinh(__half x) {
    return __float2half_rn(ulpscope_detail::sinh_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 sinh(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::sinh_f16(__half2float(x.x)), ulpscope_detail::sinh_f16(__half2float(x.y)));
}

// sinh bf16: 0.50022 ULP at 0x1.f2p+4.
// Speed in G results/s, in registers: 1897; packed 1956; precise 1114.
__device__ __forceinline__ __nv_bfloat16 sinh(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::sinh_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 sinh(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::sinh_bf16(ulpscope_widen(x.x)), ulpscope_detail::sinh_bf16(ulpscope_widen(x.y)));
}

// cosh f16: 0.50005 ULP at 0x1p-5.
// Speed in G results/s, in registers: 2044; packed 2050; precise 1326.
__device__ __forceinline__ __half cosh(__half x) {
    return __float2half_rn(ulpscope_detail::cosh_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 cosh(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::cosh_f16(__half2float(x.x)), ulpscope_detail::cosh_f16(__half2float(x.y)));
}

// cosh bf16: 0.50022 ULP at 0x1.f2p+4.
// Speed in G results/s, in registers: 2037; packed 2040; precise 1318.
__device__ __forceinline__ __nv_bfloat16 cosh(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::cosh_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 cosh(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::cosh_bf16(ulpscope_widen(x.x)), ulpscope_detail::cosh_bf16(ulpscope_widen(x.y)));
}

// asinh f16: 0.50134 ULP at 0x1.71p-5.
// Speed in G results/s, in registers: 2014; packed 2000; precise 797.
__device__ __forceinline__ __half asinh(__half x) {
    return __float2half_rn(ulpscope_detail::asinh_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 asinh(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::asinh_f16(__half2float(x.x)), ulpscope_detail::asinh_f16(__half2float(x.y)));
}

// asinh bf16: 0.49992 ULP at 0x1.34p+88.
// Speed in G results/s, in registers: 1960; packed 1920; precise 791.
__device__ __forceinline__ __nv_bfloat16 asinh(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::asinh_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 asinh(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::asinh_bf16(ulpscope_widen(x.x)), ulpscope_detail::asinh_bf16(ulpscope_widen(x.y)));
}

// acosh f16: 0.49996 ULP at 0x1.39p+0.
// Speed in G results/s, in registers: 2040; packed 2039; precise 783.
__device__ __forceinline__ __half acosh(__half x) {
    return __float2half_rn(ulpscope_detail::acosh_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 acosh(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::acosh_f16(__half2float(x.x)), ulpscope_detail::acosh_f16(__half2float(x.y)));
}

// acosh bf16: 0.49992 ULP at 0x1.34p+88.
// Speed in G results/s, in registers: 2028; packed 2022; precise 768.
__device__ __forceinline__ __nv_bfloat16 acosh(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::acosh_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 acosh(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::acosh_bf16(ulpscope_widen(x.x)), ulpscope_detail::acosh_bf16(ulpscope_widen(x.y)));
}

// atanh f16: 0.50116 ULP at 0x1.d0cp-6.
// Speed in G results/s, in registers: 2006; packed 2009; precise 914.
__device__ __forceinline__ __half atanh(__half x) {
    return __float2half_rn(ulpscope_detail::atanh_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 atanh(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::atanh_f16(__half2float(x.x)), ulpscope_detail::atanh_f16(__half2float(x.y)));
}

// atanh bf16: 0.49855 ULP at 0x1.bap-2.
// Speed in G results/s, in registers: 1998; packed 2007; precise 872.
__device__ __forceinline__ __nv_bfloat16 atanh(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::atanh_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 atanh(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::atanh_bf16(ulpscope_widen(x.x)), ulpscope_detail::atanh_bf16(ulpscope_widen(x.y)));
}

// cbrt f16: 0.50006 ULP at 0x1.f24p-7.
// Speed in G results/s, in registers: 2056; packed 2060; precise 1624.
__device__ __forceinline__ __half cbrt(__half x) {
    return __float2half_rn(ulpscope_detail::cbrt_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 cbrt(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::cbrt_f16(__half2float(x.x)), ulpscope_detail::cbrt_f16(__half2float(x.y)));
}

// cbrt bf16: 0.4997 ULP at 0x1.3ap-124.
// Speed in G results/s, in registers: 1960; packed 2013; precise 1608.
__device__ __forceinline__ __nv_bfloat16 cbrt(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::cbrt_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 cbrt(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::cbrt_bf16(ulpscope_widen(x.x)), ulpscope_detail::cbrt_bf16(ulpscope_widen(x.y)));
}

// erf f32: 0.93663 ULP at 0x1.1df4fcp+0.
// Speed in G results/s, in registers: 1465; precise 1144.
__device__ __forceinline__ float erf(float x) {
    return ulpscope_detail::erf_f32(x);
}

// erf f16: 0.51503 ULP at 0x1.b04p-6.
// Speed in G results/s, in registers: 3150; packed 3135; precise 1097.
__device__ __forceinline__ __half erf(__half x) {
    return __float2half_rn(ulpscope_detail::erf_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 erf(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::erf_f16(__half2float(x.x)), ulpscope_detail::erf_f16(__half2float(x.y)));
}

// erf bf16: 0.51066 ULP at 0x1.7ep-7.
// Speed in G results/s, in registers: 3575; packed 3245; precise 1054.
__device__ __forceinline__ __nv_bfloat16 erf(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::erf_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 erf(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::erf_bf16(ulpscope_widen(x.x)), ulpscope_detail::erf_bf16(ulpscope_widen(x.y)));
}

// erfc f16: 0.50744 ULP at 0x1.bfp-13.
// Speed in G results/s, in registers: 2430; packed 2540; precise 616.
__device__ __forceinline__ __half erfc(__half x) {
    return __float2half_rn(ulpscope_detail::erfc_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 erfc(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::erfc_f16(__half2float(x.x)), ulpscope_detail::erfc_f16(__half2float(x.y)));
}

// erfc bf16: 0.51261 ULP at 0x1.bap+0.
// Speed in G results/s, in registers: 1892; packed 2017; precise 621.
__device__ __forceinline__ __nv_bfloat16 erfc(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::erfc_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 erfc(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::erfc_bf16(ulpscope_widen(x.x)), ulpscope_detail::erfc_bf16(ulpscope_widen(x.y)));
}

// tgamma f16: 0.51123 ULP at 0x1.0c8p-13.
// Speed in G results/s, in registers: 911; packed 886; precise 257.
__device__ __forceinline__ __half tgamma(__half x) {
    return __float2half_rn(ulpscope_detail::tgamma_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 tgamma(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::tgamma_f16(__half2float(x.x)), ulpscope_detail::tgamma_f16(__half2float(x.y)));
}

// tgamma bf16: 0.51058 ULP at -0x1.24p-11.
// Speed in G results/s, in registers: 915; packed 903; precise 259.
__device__ __forceinline__ __nv_bfloat16 tgamma(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::tgamma_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 tgamma(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::tgamma_bf16(ulpscope_widen(x.x)), ulpscope_detail::tgamma_bf16(ulpscope_widen(x.y)));
}

// lgamma f16: 0.51767 ULP at 0x1.2d4p+1.
// Speed in G results/s, in registers: 694; packed 698; precise 258.
__device__ __forceinline__ __half lgamma(__half x) {
    return __float2half_rn(ulpscope_detail::lgamma_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 lgamma(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::lgamma_f16(__half2float(x.x)), ulpscope_detail::lgamma_f16(__half2float(x.y)));
}

// lgamma bf16: 0.51338 ULP at 0x1.6p-1.
// Speed in G results/s, in registers: 729; packed 734; precise 255.
__device__ __forceinline__ __nv_bfloat16 lgamma(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::lgamma_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 lgamma(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::lgamma_bf16(ulpscope_widen(x.x)), ulpscope_detail::lgamma_bf16(ulpscope_widen(x.y)));
}

// abs f16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 7758; packed 28905; precise 7758.
__device__ __forceinline__ __half abs(__half x) {
    return __habs(x);
}
__device__ __forceinline__ __half2 abs(__half2 x) {
    return __habs2(x);
}

// abs bf16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 26204; packed 28883; precise 26204.
__device__ __forceinline__ __nv_bfloat16 abs(__nv_bfloat16 x) {
    return __habs(x);
}
__device__ __forceinline__ __nv_bfloat162 abs(__nv_bfloat162 x) {
    return __habs2(x);
}

// floor f16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 4050; packed 4058; precise 4052.
__device__ __forceinline__ __half floor(__half x) {
    return __float2half_rn(ulpscope_detail::floor_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 floor(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::floor_f16(__half2float(x.x)), ulpscope_detail::floor_f16(__half2float(x.y)));
}

// floor bf16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 4088; packed 4097; precise 4053.
__device__ __forceinline__ __nv_bfloat16 floor(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::floor_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 floor(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::floor_bf16(ulpscope_widen(x.x)), ulpscope_detail::floor_bf16(ulpscope_widen(x.y)));
}

// ceil f16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 4050; packed 4048; precise 4052.
__device__ __forceinline__ __half ceil(__half x) {
    return __float2half_rn(ulpscope_detail::ceil_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 ceil(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::ceil_f16(__half2float(x.x)), ulpscope_detail::ceil_f16(__half2float(x.y)));
}

// ceil bf16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 4088; packed 4097; precise 4054.
__device__ __forceinline__ __nv_bfloat16 ceil(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::ceil_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 ceil(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::ceil_bf16(ulpscope_widen(x.x)), ulpscope_detail::ceil_bf16(ulpscope_widen(x.y)));
}

// trunc f16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 4051; packed 4058; precise 4053.
__device__ __forceinline__ __half trunc(__half x) {
    return __float2half_rn(ulpscope_detail::trunc_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 trunc(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::trunc_f16(__half2float(x.x)), ulpscope_detail::trunc_f16(__half2float(x.y)));
}

// trunc bf16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 4088; packed 4097; precise 4052.
__device__ __forceinline__ __nv_bfloat16 trunc(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::trunc_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 trunc(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::trunc_bf16(ulpscope_widen(x.x)), ulpscope_detail::trunc_bf16(ulpscope_widen(x.y)));
}

// round f16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 3957; packed 3974; precise 3956.
__device__ __forceinline__ __half round(__half x) {
    return __float2half_rn(ulpscope_detail::round_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 round(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::round_f16(__half2float(x.x)), ulpscope_detail::round_f16(__half2float(x.y)));
}

// round bf16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 4018; packed 4034; precise 3882.
__device__ __forceinline__ __nv_bfloat16 round(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::round_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 round(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::round_bf16(ulpscope_widen(x.x)), ulpscope_detail::round_bf16(ulpscope_widen(x.y)));
}

// rint f16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 4050; packed 4059; precise 4053.
__device__ __forceinline__ __half rint(__half x) {
    return __float2half_rn(ulpscope_detail::rint_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 rint(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::rint_f16(__half2float(x.x)), ulpscope_detail::rint_f16(__half2float(x.y)));
}

// rint bf16: 0 ULP at 0x0p+0.
// Speed in G results/s, in registers: 4087; packed 4097; precise 4053.
__device__ __forceinline__ __nv_bfloat16 rint(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::rint_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 rint(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::rint_bf16(ulpscope_widen(x.x)), ulpscope_detail::rint_bf16(ulpscope_widen(x.y)));
}

// sigmoid f32: 0.70318 ULP at -0x1.76563p+2.
// Speed in G results/s, in registers: 1025; precise 1436.
__device__ __forceinline__ float sigmoid(float x) {
    return ulpscope_detail::sigmoid_f32(x);
}

// sigmoid f16: 0.50156 ULP at -0x1.72p-3.
// Speed in G results/s, in registers: 2697; packed 2752; precise 1362.
__device__ __forceinline__ __half sigmoid(__half x) {
    return __float2half_rn(ulpscope_detail::sigmoid_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 sigmoid(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::sigmoid_f16(__half2float(x.x)), ulpscope_detail::sigmoid_f16(__half2float(x.y)));
}

// sigmoid bf16: 0.51664 ULP at -0x1.f4p+4.
// Speed in G results/s, in registers: 2751; packed 2894; precise 1336.
__device__ __forceinline__ __nv_bfloat16 sigmoid(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::sigmoid_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 sigmoid(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::sigmoid_bf16(ulpscope_widen(x.x)), ulpscope_detail::sigmoid_bf16(ulpscope_widen(x.y)));
}

// silu f32: 0.7492 ULP at -0x1.87b4dp+5.
// Speed in G results/s, in registers: 864; precise 1195.
__device__ __forceinline__ float silu(float x) {
    return ulpscope_detail::silu_f32(x);
}

// silu f16: 0.50147 ULP at -0x1.ff4p-12.
// Speed in G results/s, in registers: 2496; packed 2526; precise 1146.
__device__ __forceinline__ __half silu(__half x) {
    return __float2half_rn(ulpscope_detail::silu_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 silu(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::silu_f16(__half2float(x.x)), ulpscope_detail::silu_f16(__half2float(x.y)));
}

// silu bf16: 0.51935 ULP at -0x1.f6p-9.
// Speed in G results/s, in registers: 2525; packed 2563; precise 1123.
__device__ __forceinline__ __nv_bfloat16 silu(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::silu_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 silu(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::silu_bf16(ulpscope_widen(x.x)), ulpscope_detail::silu_bf16(ulpscope_widen(x.y)));
}

// gelu f32: 0.63136 ULP at -0x1.185024p+1.
// Speed in G results/s, in registers: 535; precise 990.
__device__ __forceinline__ float gelu(float x) {
    return ulpscope_detail::gelu_f32(x);
}

// gelu f16: 0.50995 ULP at 0x1.eecp-11.
// Speed in G results/s, in registers: 2349; packed 2355; precise 997.
__device__ __forceinline__ __half gelu(__half x) {
    return __float2half_rn(ulpscope_detail::gelu_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 gelu(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::gelu_f16(__half2float(x.x)), ulpscope_detail::gelu_f16(__half2float(x.y)));
}

// gelu bf16: 0.51743 ULP at -0x1.ap+3.
// Speed in G results/s, in registers: 1946; packed 1945; precise 969.
__device__ __forceinline__ __nv_bfloat16 gelu(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::gelu_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 gelu(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::gelu_bf16(ulpscope_widen(x.x)), ulpscope_detail::gelu_bf16(ulpscope_widen(x.y)));
}

// gelu_tanh f16: 0.50144 ULP at -0x1.dep-6.
// Speed in G results/s, in registers: 2171; packed 2166; precise 1281.
__device__ __forceinline__ __half gelu_tanh(__half x) {
    return __float2half_rn(ulpscope_detail::gelu_tanh_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 gelu_tanh(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::gelu_tanh_f16(__half2float(x.x)), ulpscope_detail::gelu_tanh_f16(__half2float(x.y)));
}

// gelu_tanh bf16: 0.5 ULP at 0x1p-133.
// Speed in G results/s, in registers: 2102; packed 2150; precise 1231.
__device__ __forceinline__ __nv_bfloat16 gelu_tanh(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::gelu_tanh_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 gelu_tanh(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::gelu_tanh_bf16(ulpscope_widen(x.x)), ulpscope_detail::gelu_tanh_bf16(ulpscope_widen(x.y)));
}

// softplus f16: 0.51184 ULP at -0x1.b7p-15.
// Speed in G results/s, in registers: 2543; packed 2619; precise 924.
__device__ __forceinline__ __half softplus(__half x) {
    return __float2half_rn(ulpscope_detail::softplus_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 softplus(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::softplus_f16(__half2float(x.x)), ulpscope_detail::softplus_f16(__half2float(x.y)));
}

// softplus bf16: 0.51062 ULP at -0x1.3p+4.
// Speed in G results/s, in registers: 2631; packed 2890; precise 898.
__device__ __forceinline__ __nv_bfloat16 softplus(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::softplus_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 softplus(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::softplus_bf16(ulpscope_widen(x.x)), ulpscope_detail::softplus_bf16(ulpscope_widen(x.y)));
}

// logsigmoid f16: 0.51184 ULP at 0x1.b7p-15.
// Speed in G results/s, in registers: 2543; packed 2620; precise 877.
__device__ __forceinline__ __half logsigmoid(__half x) {
    return __float2half_rn(ulpscope_detail::logsigmoid_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 logsigmoid(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::logsigmoid_f16(__half2float(x.x)), ulpscope_detail::logsigmoid_f16(__half2float(x.y)));
}

// logsigmoid bf16: 0.51062 ULP at 0x1.3p+4.
// Speed in G results/s, in registers: 2631; packed 2888; precise 858.
__device__ __forceinline__ __nv_bfloat16 logsigmoid(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::logsigmoid_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 logsigmoid(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::logsigmoid_bf16(ulpscope_widen(x.x)), ulpscope_detail::logsigmoid_bf16(ulpscope_widen(x.y)));
}

// elu f16: 0.50827 ULP at -0x1.bccp-10.
// Speed in G results/s, in registers: 2375; packed 2256; precise 842.
__device__ __forceinline__ __half elu(__half x) {
    return __float2half_rn(ulpscope_detail::elu_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 elu(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::elu_f16(__half2float(x.x)), ulpscope_detail::elu_f16(__half2float(x.y)));
}

// elu bf16: 0.49976 ULP at -0x1.3cp+0.
// Speed in G results/s, in registers: 2311; packed 2232; precise 829.
__device__ __forceinline__ __nv_bfloat16 elu(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::elu_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 elu(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::elu_bf16(ulpscope_widen(x.x)), ulpscope_detail::elu_bf16(ulpscope_widen(x.y)));
}

// mish f16: 0.50011 ULP at -0x1.38cp+1.
// Speed in G results/s, in registers: 1884; packed 1914; precise 616.
__device__ __forceinline__ __half mish(__half x) {
    return __float2half_rn(ulpscope_detail::mish_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 mish(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::mish_f16(__half2float(x.x)), ulpscope_detail::mish_f16(__half2float(x.y)));
}

// mish bf16: 0.49988 ULP at -0x1.4p-8.
// Speed in G results/s, in registers: 1963; packed 1924; precise 610.
__device__ __forceinline__ __nv_bfloat16 mish(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::mish_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 mish(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::mish_bf16(ulpscope_widen(x.x)), ulpscope_detail::mish_bf16(ulpscope_widen(x.y)));
}

// hardswish f16: 0.50001 ULP at 0x1p-24.
// Speed in G results/s, in registers: 4312; packed 4394; precise 523.
__device__ __forceinline__ __half hardswish(__half x) {
    return __float2half_rn(ulpscope_detail::hardswish_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 hardswish(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::hardswish_f16(__half2float(x.x)), ulpscope_detail::hardswish_f16(__half2float(x.y)));
}

// hardswish bf16: 0.5 ULP at 0x1p-133.
// Speed in G results/s, in registers: 3694; packed 3674; precise 534.
__device__ __forceinline__ __nv_bfloat16 hardswish(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::hardswish_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 hardswish(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::hardswish_bf16(ulpscope_widen(x.x)), ulpscope_detail::hardswish_bf16(ulpscope_widen(x.y)));
}

// quick_gelu f16: 0.50132 ULP at -0x1.a5cp+0.
// Speed in G results/s, in registers: 2495; packed 2526; precise 1254.
__device__ __forceinline__ __half quick_gelu(__half x) {
    return __float2half_rn(ulpscope_detail::quick_gelu_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 quick_gelu(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::quick_gelu_f16(__half2float(x.x)), ulpscope_detail::quick_gelu_f16(__half2float(x.y)));
}

// quick_gelu bf16: 0.51632 ULP at -0x1.82p-9.
// Speed in G results/s, in registers: 2526; packed 2564; precise 1242.
__device__ __forceinline__ __nv_bfloat16 quick_gelu(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::quick_gelu_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 quick_gelu(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::quick_gelu_bf16(ulpscope_widen(x.x)), ulpscope_detail::quick_gelu_bf16(ulpscope_widen(x.y)));
}

// softcap f16: 0.51004 ULP at 0x1.d2cp+4.
// Speed in G results/s, in registers: 4027; packed 4019; precise 978.
__device__ __forceinline__ __half softcap(__half x) {
    return __float2half_rn(ulpscope_detail::softcap_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 softcap(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::softcap_f16(__half2float(x.x)), ulpscope_detail::softcap_f16(__half2float(x.y)));
}

// softcap bf16: 0.4994 ULP at 0x1.6p+6.
// Speed in G results/s, in registers: 4030; packed 3973; precise 963.
__device__ __forceinline__ __nv_bfloat16 softcap(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::softcap_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 softcap(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::softcap_bf16(ulpscope_widen(x.x)), ulpscope_detail::softcap_bf16(ulpscope_widen(x.y)));
}

// tanh_grad f16: 0.50009 ULP at 0x1p-6.
// Speed in G results/s, in registers: 2017; packed 1998; precise 1619.
__device__ __forceinline__ __half tanh_grad(__half x) {
    return __float2half_rn(ulpscope_detail::tanh_grad_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 tanh_grad(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::tanh_grad_f16(__half2float(x.x)), ulpscope_detail::tanh_grad_f16(__half2float(x.y)));
}

// tanh_grad bf16: 0.49968 ULP at 0x1.e4p+0.
// Speed in G results/s, in registers: 2007; packed 1978; precise 1505.
__device__ __forceinline__ __nv_bfloat16 tanh_grad(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::tanh_grad_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 tanh_grad(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::tanh_grad_bf16(ulpscope_widen(x.x)), ulpscope_detail::tanh_grad_bf16(ulpscope_widen(x.y)));
}

// sigmoid_grad f16: 0.50009 ULP at 0x1p-5.
// Speed in G results/s, in registers: 2033; packed 2030; precise 1264.
__device__ __forceinline__ __half sigmoid_grad(__half x) {
    return __float2half_rn(ulpscope_detail::sigmoid_grad_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 sigmoid_grad(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::sigmoid_grad_f16(__half2float(x.x)), ulpscope_detail::sigmoid_grad_f16(__half2float(x.y)));
}

// sigmoid_grad bf16: 0.49968 ULP at 0x1.e4p+1.
// Speed in G results/s, in registers: 2032; packed 2033; precise 1228.
__device__ __forceinline__ __nv_bfloat16 sigmoid_grad(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::sigmoid_grad_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 sigmoid_grad(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::sigmoid_grad_bf16(ulpscope_widen(x.x)), ulpscope_detail::sigmoid_grad_bf16(ulpscope_widen(x.y)));
}

// silu_grad f16: 0.50015 ULP at -0x1.fp-8.
// Speed in G results/s, in registers: 1769; packed 1816; precise 1218.
__device__ __forceinline__ __half silu_grad(__half x) {
    return __float2half_rn(ulpscope_detail::silu_grad_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 silu_grad(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::silu_grad_f16(__half2float(x.x)), ulpscope_detail::silu_grad_f16(__half2float(x.y)));
}

// silu_grad bf16: 0.50001 ULP at 0x1p-8.
// Speed in G results/s, in registers: 1876; packed 1805; precise 1176.
__device__ __forceinline__ __nv_bfloat16 silu_grad(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::silu_grad_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 silu_grad(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::silu_grad_bf16(ulpscope_widen(x.x)), ulpscope_detail::silu_grad_bf16(ulpscope_widen(x.y)));
}

// gelu_grad f16: 0.51847 ULP at -0x1.35p-13.
// Speed in G results/s, in registers: 1866; packed 1953; precise 749.
__device__ __forceinline__ __half gelu_grad(__half x) {
    return __float2half_rn(ulpscope_detail::gelu_grad_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 gelu_grad(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::gelu_grad_f16(__half2float(x.x)), ulpscope_detail::gelu_grad_f16(__half2float(x.y)));
}

// gelu_grad bf16: 0.5192 ULP at -0x1.b4p+2.
// Speed in G results/s, in registers: 1593; packed 1601; precise 712.
__device__ __forceinline__ __nv_bfloat16 gelu_grad(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::gelu_grad_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 gelu_grad(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::gelu_grad_bf16(ulpscope_widen(x.x)), ulpscope_detail::gelu_grad_bf16(ulpscope_widen(x.y)));
}

// gelu_tanh_grad f16: 0.5003 ULP at -0x1.b1cp-6.
// Speed in G results/s, in registers: 1531; packed 1536; precise 1033.
__device__ __forceinline__ __half gelu_tanh_grad(__half x) {
    return __float2half_rn(ulpscope_detail::gelu_tanh_grad_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 gelu_tanh_grad(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::gelu_tanh_grad_f16(__half2float(x.x)), ulpscope_detail::gelu_tanh_grad_f16(__half2float(x.y)));
}

// gelu_tanh_grad bf16: 0.4999 ULP at -0x1.fap+1.
// Speed in G results/s, in registers: 1599; packed 1578; precise 984.
__device__ __forceinline__ __nv_bfloat16 gelu_tanh_grad(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::gelu_tanh_grad_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 gelu_tanh_grad(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::gelu_tanh_grad_bf16(ulpscope_widen(x.x)), ulpscope_detail::gelu_tanh_grad_bf16(ulpscope_widen(x.y)));
}

// softplus_grad f32: 0.70318 ULP at -0x1.76563p+2.
// Speed in G results/s, in registers: 1029; precise 1440.
__device__ __forceinline__ float softplus_grad(float x) {
    return ulpscope_detail::softplus_grad_f32(x);
}

// softplus_grad f16: 0.50156 ULP at -0x1.72p-3.
// Speed in G results/s, in registers: 2700; packed 2751; precise 1365.
__device__ __forceinline__ __half softplus_grad(__half x) {
    return __float2half_rn(ulpscope_detail::softplus_grad_f16(__half2float(x)));
}
__device__ __forceinline__ __half2 softplus_grad(__half2 x) {
    return __floats2half2_rn(ulpscope_detail::softplus_grad_f16(__half2float(x.x)), ulpscope_detail::softplus_grad_f16(__half2float(x.y)));
}

// softplus_grad bf16: 0.51664 ULP at -0x1.f4p+4.
// Speed in G results/s, in registers: 2748; packed 2890; precise 1335.
__device__ __forceinline__ __nv_bfloat16 softplus_grad(__nv_bfloat16 x) {
    return __float2bfloat16_rn(ulpscope_detail::softplus_grad_bf16(ulpscope_widen(x)));
}
__device__ __forceinline__ __nv_bfloat162 softplus_grad(__nv_bfloat162 x) {
    return __floats2bfloat162_rn(ulpscope_detail::softplus_grad_bf16(ulpscope_widen(x.x)), ulpscope_detail::softplus_grad_bf16(ulpscope_widen(x.y)));
}

} // namespace ulpscope
