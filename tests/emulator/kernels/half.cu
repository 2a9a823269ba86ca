// f16 and bf16 arithmetic, on single values and on pairs.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common.cuh"

#define BOTH(name, ...) F16(name, __VA_ARGS__) BF16(name, __VA_ARGS__)
#define SCALAR_AND_PAIR(macro, opcode) pack_pair(macro(h, h, opcode), macro(r, r, opcode "x2"))
#define INSTRUCTION(name, macro, opcode) \
    F16(name, SCALAR_AND_PAIR(macro, opcode ".f16")) BF16(name, SCALAR_AND_PAIR(macro, opcode ".bf16"))
INSTRUCTION(add, PTX2, "add.rn") INSTRUCTION(sub, PTX2, "sub.rn") INSTRUCTION(mul, PTX2, "mul.rn")
INSTRUCTION(fma, PTX3, "fma.rn") INSTRUCTION(fma_relu, PTX3, "fma.rn.relu")
INSTRUCTION(neg, PTX1, "neg") INSTRUCTION(abs, PTX1, "abs") INSTRUCTION(tanh_approx, PTX1, "tanh.approx")
INSTRUCTION(min, PTX2, "min") INSTRUCTION(max, PTX2, "max") INSTRUCTION(min_nan, PTX2, "min.NaN")
INSTRUCTION(max_xorsign, PTX2, "max.xorsign.abs") INSTRUCTION(min_nan_xorsign, PTX2, "min.NaN.xorsign.abs")
#define F16_ONLY(name, macro, opcode) F16(name, SCALAR_AND_PAIR(macro, opcode ".f16"))
F16_ONLY(add_ftz, PTX2, "add.rn.ftz") F16_ONLY(mul_ftz, PTX2, "mul.rn.ftz") F16_ONLY(fma_ftz, PTX3, "fma.rn.ftz")
F16_ONLY(add_sat, PTX2, "add.rn.sat") F16_ONLY(mul_sat, PTX2, "mul.rn.sat") F16_ONLY(fma_sat, PTX3, "fma.rn.ftz.sat")
F16_ONLY(max_ftz, PTX2, "max.ftz") F16_ONLY(neg_ftz, PTX1, "neg.ftz") F16_ONLY(ex2_approx, PTX1, "ex2.approx")
F16(set_ftz, pack_pair(PTX2(r, r, "set.lt.ftz.f16x2.f16x2"), PTX2(r, r, "set.equ.ftz.u32.f16x2")))
BF16(ex2_approx, SCALAR_AND_PAIR(PTX1, "ex2.approx.ftz.bf16"))

#define COMPARE(name) \
    BOTH(name, pack_pair(__h##name##2(x, y), __h##name##2_mask(x, z))) \
    BOTH(name##_predicates, __hb##name##2(x, y) + 2 * __h##name(x.x, z.y) + 4 * (__h##name(x.y, y.x) && i & 1))
COMPARE(eq) COMPARE(ne) COMPARE(lt) COMPARE(ge) COMPARE(leu) COMPARE(gtu)

#define UNARY(name) BOTH(name, pack_pair(h##name(y.y), h2##name(x)))
UNARY(ceil) UNARY(cos) UNARY(exp) UNARY(exp10) UNARY(exp2) UNARY(floor) UNARY(log) UNARY(log10) UNARY(log2) UNARY(rcp)
UNARY(rint) UNARY(rsqrt) UNARY(sin) UNARY(sqrt) UNARY(tanh) UNARY(trunc)
BOTH(divide, pack_pair(__hdiv(x.x, z.y), __h2div(x, y)))
BOTH(classify, pack_pair(__hisnan2(x), __hisinf(x.y) + 4 * __hisnan(y.x)))
BOTH(complex, __hcmadd(x, y, z))
BOTH(swizzle, pack_pair(__hfma2(decltype(x)(x.x, x.x), __lowhigh2highlow(y), __hneg2(z)),
    __hadd2(__habs2(x), decltype(x)(y.y, y.y))))
BOTH(immediates, pack_pair(__hfma2(x, decltype(x)(1.5f, -0.1f), y), __hfma2(x, z, decltype(x)(-3.f, 1e-6f))))
BOTH(immediate_operands, pack_pair(__hmax2(x * decltype(x)(3.f, 0.7f), decltype(x)(1.f, -2.f)),
    y + decltype(x)(INFINITY, 0.3f)))
BOTH(immediate_compare, pack_pair(__hgt2(x, decltype(x)(1.f, -2.f)), int(__hblt2(y, decltype(x)(0.5f, 3.f)))))
BOTH(parameter, __hfma2(x, cast_bits<decltype(x)>(n * 0x18001), y) + cast_bits<decltype(x)>(n))
BOTH(polynomial, ((x * y + z) * x + y) * x - z * z + x * y)
BOTH(through_f32, decltype(x)(erff(float(x.x)), float(x.y) * float(y.y) - float(z.x)))
KERNEL_BODY(f16_near_underflow, u32,
    x = (0x0400 + (i & 7)) * 0x10001 ^ 0x8000, y = (0x3c00 - (i >> 3 & 15)) * 0x10001, z = i >> 7 & 1 ? 0x88000800 : 0;
    return pack_pair(PTX2(r, r, "mul.rn.ftz.f16x2"), PTX3(r, r, "fma.rn.ftz.f16x2"));)
BOTH(pair_predicates, PTX(r, "{ .reg .pred p, q; setp.lt.f16x2 p|q, %1, %2; and.pred p, p, q; selp.u32 %0, 5, 9, p; }",
    OPERAND(r, x), OPERAND(r, y)))
BOTH(select, pack_pair(x.x > y.x ? -x.y : __habs(z.x), __hmin_nan(x.y, __hneg(y.y))))
BOTH(widen_modifiers, pack_pair(-float(x.y), fabsf(float(__hneg(y.x))) + float(__habs(z.y))))
BOTH(narrow_modifiers, decltype(x)(-float(x.x) * 3, fabsf(float(y.x) * float(z.y))))
