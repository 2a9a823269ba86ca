// The approximate instructions for which some toolkits have no intrinsic.
#pragma once

#define ULPSCOPE_APPROX(name, type, constraint, instruction) \
    __device__ __forceinline__ type name(type x) { \
        asm(instruction " %0, %0;" : constraint(x)); \
        return x; \
    }

// Inline PTX is not affected by --ftz, so the host defines ULPSCOPE_FTZ.
#ifdef ULPSCOPE_FTZ
#define ULPSCOPE_F32 ".ftz.f32"
#else
#define ULPSCOPE_F32 ".f32"
#endif

ULPSCOPE_APPROX(rcp_approx, float, "+f", "rcp.approx" ULPSCOPE_F32)
ULPSCOPE_APPROX(sqrt_approx, float, "+f", "sqrt.approx" ULPSCOPE_F32)
ULPSCOPE_APPROX(rsqrt_approx, float, "+f", "rsqrt.approx" ULPSCOPE_F32)
ULPSCOPE_APPROX(ex2_approx, float, "+f", "ex2.approx" ULPSCOPE_F32)
ULPSCOPE_APPROX(tanh_approx, float, "+f", "tanh.approx.f32")
ULPSCOPE_APPROX(rcp_approx, double, "+d", "rcp.approx.ftz.f64")
ULPSCOPE_APPROX(rsqrt_approx, double, "+d", "rsqrt.approx.f64")

#define ULPSCOPE_APPROX_16(name, type, bits, constraint, instruction) \
    __device__ __forceinline__ type name(type x) { \
        asm(instruction " %0, %0;" : constraint(*(bits*)&x)); \
        return x; \
    }

#ifdef __CUDA_FP16_TYPES_EXIST__
ULPSCOPE_APPROX_16(tanh_approx, __half, unsigned short, "+h", "tanh.approx.f16")
ULPSCOPE_APPROX_16(tanh_approx, __half2, unsigned, "+r", "tanh.approx.f16x2")
ULPSCOPE_APPROX_16(ex2_approx, __half, unsigned short, "+h", "ex2.approx.f16")
ULPSCOPE_APPROX_16(ex2_approx, __half2, unsigned, "+r", "ex2.approx.f16x2")
#endif
#ifdef __CUDA_BF16_TYPES_EXIST__
ULPSCOPE_APPROX_16(tanh_approx, __nv_bfloat16, unsigned short, "+h", "tanh.approx.bf16")
ULPSCOPE_APPROX_16(tanh_approx, __nv_bfloat162, unsigned, "+r", "tanh.approx.bf16x2")
ULPSCOPE_APPROX_16(ex2_approx, __nv_bfloat16, unsigned short, "+h", "ex2.approx.ftz.bf16")
ULPSCOPE_APPROX_16(ex2_approx, __nv_bfloat162, unsigned, "+r", "ex2.approx.ftz.bf16x2")
#endif
