// f32 and f64 instructions with each rounding mode and modifier.
#include "common.cuh"

#define BOTH(macro, opcode) pack_pair(macro(f, f, opcode ".f32"), macro(f, f, opcode ".ftz.f32"))
#define ARITHMETIC(mode) \
    F32(add_##mode, BOTH(PTX2, "add." #mode)) \
    F32(mul_##mode, BOTH(PTX2, "mul." #mode)) \
    F32(fma_##mode, BOTH(PTX3, "fma." #mode)) \
    F32(div_##mode, BOTH(PTX2, "div." #mode)) \
    F32(rcp_##mode, BOTH(PTX1, "rcp." #mode)) \
    F32(sqrt_##mode, BOTH(PTX1, "sqrt." #mode)) \
    F32(saturate_##mode, pack_pair(PTX2(f, f, "sub." #mode ".sat.f32"), PTX3(f, f, "fma." #mode ".ftz.sat.f32"))) \
    F64(add_##mode, PTX2(d, d, "add." #mode ".f64")) \
    F64(sub_##mode, PTX2(d, d, "sub." #mode ".f64")) \
    F64(mul_##mode, PTX2(d, d, "mul." #mode ".f64")) \
    F64(fma_##mode, PTX3(d, d, "fma." #mode ".f64")) \
    F64(div_##mode, PTX2(d, d, "div." #mode ".f64")) \
    F64(rcp_##mode, PTX1(d, d, "rcp." #mode ".f64")) \
    F64(sqrt_##mode, PTX1(d, d, "sqrt." #mode ".f64"))
FOR_EACH_ROUNDING(ARITHMETIC)

#define APPROXIMATE(name) F32(name##_approx, BOTH(PTX1, #name ".approx"))
APPROXIMATE(rcp) APPROXIMATE(sqrt) APPROXIMATE(rsqrt)
APPROXIMATE(ex2) APPROXIMATE(lg2) APPROXIMATE(sin) APPROXIMATE(cos)
F32(tanh_approx, PTX1(f, f, "tanh.approx.f32"))
F32(div_approx, BOTH(PTX2, "div.approx"))
F32(div_full, BOTH(PTX2, "div.full"))
F32(frsqrt_rn, __frsqrt_rn(x))
F32(sfu_modifiers, pack_pair(__log2f(-fabsf(x)), __saturatef(__expf(-x))))
F64(rcp_approx, PTX1(d, d, "rcp.approx.ftz.f64"))
F64(rsqrt_approx, PTX1(d, d, "rsqrt.approx.f64"))
F64(rsqrt_approx_ftz, PTX1(d, d, "rsqrt.approx.ftz.f64"))

// ptxas folds the second factor into FMUL's scale modifier.
F32(scale_by_two, pack_pair(x * y * 2, x * z * 0.5f))
F32(scale_by_four, pack_pair(x * y * 4, x * z * 0.25f))
F32(scale_by_eight, pack_pair(x * y * 8, x * z * 0.125f))

// Products within a few ulps of the smallest normal number tell at which step .FTZ flushes.
#define NEAR_UNDERFLOW(mode) \
    KERNEL_BODY(f32_near_underflow_##mode, float, \
        x = __int_as_float(0x00800000 + (i & 7) + (i << 28 & 1 << 31)); \
        y = __int_as_float(0x3f800000 - (i >> 4 & 15)); \
        z = __int_as_float(i >> 8 & 1 ? 0x81000000 : 0); \
        return pack_pair(PTX2(f, f, "mul." #mode ".ftz.f32"), PTX3(f, f, "fma." #mode ".ftz.f32"));)
FOR_EACH_ROUNDING(NEAR_UNDERFLOW)
F32(fma_cancellation, pack_pair(__fmaf_rd(x, y, -__fmul_rn(x, y)), __fmaf_ru(x, y, -__fmul_rz(x, y))))
F64(fma_cancellation, __fma_rd(x, y, -__dmul_ru(x, y)))
F32(uniform_select, pack_pair(blockIdx.x & 1 ? -x : fabsf(y), fminf(fmaxf(z, -1.5f), __int_as_float(n << 17))))
F32(saturate, pack_pair(__saturatef(x), PTX2(f, f, "mul.sat.f32")))
F32(operand_modifiers, pack_pair(fmaf(-fabsf(x), y, -z), -fabsf(x) - fabsf(y)))
F32(immediates, pack_pair(fmaf(x, -1e-40f, y), fmaf(x, z, __int_as_float(0xffc12345)) + y * INFINITY))
F32(select_nan, x > y ? __int_as_float(0x7fa12345) : z)
F32(parameter, fmaf(x, __int_as_float(n << 16), y) + __int_as_float(n))
F64(operand_modifiers, fma(-fabs(x), -y, -fabs(z)))
F64(multiply_modifiers, -fabs(x) * y)
F64(immediate_factor, fma(x, 1.5, y))
F64(immediate_addend, fma(x, y, -0.25))
F64(constants, fma(x, 0.1, y) * 0.3 + 0.7)
F64(nan_factor, fma(x, __hiloint2double(0x7ff80000 + n, 0), y))
F64(nan_addend, fma(x, y, __hiloint2double(0x7ff80000 + n, 0)))

#define EXTREMUM(name) \
    F32(name, BOTH(PTX2, #name)) \
    F32(name##_nan, pack_pair(PTX2(f, f, #name ".NaN.f32"), PTX2(f, f, #name ".xorsign.abs.f32"))) \
    F32(name##_nan_xorsign, PTX2(f, f, #name ".ftz.NaN.xorsign.abs.f32")) \
    F64(name, PTX2(d, d, #name ".f64"))
EXTREMUM(min) EXTREMUM(max)

#define COMPARE(name) \
    F32(set_##name, pack_pair(PTX2(f, f, "set." #name ".f32.f32"), PTX2(r, f, "set." #name ".ftz.u32.f32"))) \
    F64(set_##name, PTX2(r, d, "set." #name ".u32.f64"))
COMPARE(eq) COMPARE(ne) COMPARE(lt) COMPARE(le) COMPARE(gt) COMPARE(ge) COMPARE(num)
COMPARE(equ) COMPARE(neu) COMPARE(ltu) COMPARE(leu) COMPARE(gtu) COMPARE(geu) COMPARE(nan)
F32(slct, pack_pair(PTX3(f, f, "slct.f32.f32"), PTX3(f, f, "slct.ftz.f32.f32")))
F32(predicate_logic, float((x < y) != (y < z)) + float(x > 1 && z < 1) * 2 + float(x == z || y != y) * 4)
