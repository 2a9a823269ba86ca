// The PTX instructions that generated kernels call. The emitter copies each paragraph that a kernel needs.

__device__ __forceinline__ float ulpscope_rcp(float x) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }

__device__ __forceinline__ double ulpscope_rcp64(double x) { asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x)); return x; }

__device__ __forceinline__ float ulpscope_sqrt(float x) { asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }

__device__ __forceinline__ float ulpscope_rsqrt(float x) { asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }

__device__ __forceinline__ float ulpscope_ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }

__device__ __forceinline__ float ulpscope_lg2(float x) { asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }

__device__ __forceinline__ float ulpscope_sin(float x) { asm("sin.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }

__device__ __forceinline__ float ulpscope_cos(float x) { asm("cos.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }

__device__ __forceinline__ float ulpscope_tanh(float x) {
#if __CUDA_ARCH__ >= 750
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return tanhf(x);
#endif
}

__device__ __forceinline__ float ulpscope_min_nan(float x, float y) {
#if __CUDA_ARCH__ >= 800
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
#else
    return x != x || y != y ? x + y : fminf(x, y);
#endif
}

__device__ __forceinline__ float ulpscope_max_nan(float x, float y) {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
#else
    return x != x || y != y ? x + y : fmaxf(x, y);
#endif
}

__device__ __forceinline__ float ulpscope_clamp(float x, float limit) {
#if __CUDA_ARCH__ >= 860
    asm("min.NaN.xorsign.abs.f32 %0, %0, %1;" : "+f"(x) : "f"(limit));
    return x;
#else
    return fabsf(x) > limit ? copysignf(limit, x) : x;
#endif
}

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
