// Conversions between floating-point and integer formats.
#include <cuda_fp8.h>

#include "common.cuh"

#define TO_INTEGERS(TEST, mode, operand, type) \
    TEST(to_32_##mode, pack_pair(PTX1(r, operand, "cvt." #mode "i.s32" type), \
        PTX1(r, operand, "cvt." #mode "i.u32" type))) \
    TEST(to_16_##mode, pack_pair(PTX1(h, operand, "cvt." #mode "i.s16" type), \
        PTX1(h, operand, "cvt." #mode "i.u16" type))) \
    TEST(to_s64_##mode, PTX1(l, operand, "cvt." #mode "i.s64" type)) \
    TEST(to_u64_##mode, PTX1(l, operand, "cvt." #mode "i.u64" type)) \
    TEST(round_##mode, PTX1(operand, operand, "cvt." #mode "i" type type))
#define FROM_INTEGER(TEST, mode, operand, type) \
    TEST(type##_narrow_##mode, pack_pair(PTX1(f, operand, "cvt." #mode ".f32." #type), \
        PTX1(h, operand, "cvt." #mode ".f16." #type) | PTX1(h, operand, "cvt." #mode ".bf16." #type) << 16)) \
    TEST(type##_to_f64_##mode, PTX1(d, operand, "cvt." #mode ".f64." #type))
#define CONVERT(mode) \
    TO_INTEGERS(F32, mode, f, ".f32") TO_INTEGERS(F64, mode, d, ".f64") \
    TO_INTEGERS(F16, mode, h, ".f16") TO_INTEGERS(BF16, mode, h, ".bf16") \
    FROM_INTEGER(I32, mode, r, s32) FROM_INTEGER(I32, mode, r, u32) \
    FROM_INTEGER(I64, mode, l, s64) FROM_INTEGER(I64, mode, l, u64) \
    F32(ftz_##mode, pack_pair(PTX1(r, f, "cvt." #mode "i.ftz.s32.f32"), PTX1(f, f, "cvt." #mode "i.ftz.f32.f32"))) \
    F32(to_half_##mode, pack_pair(PTX1(h, f, "cvt." #mode ".f16.f32"), PTX1(h, f, "cvt." #mode ".bf16.f32"))) \
    F32(to_half_ftz_##mode, pack_pair(PTX1(h, f, "cvt." #mode ".ftz.f16.f32"), \
        PTX1(h, f, "cvt." #mode ".ftz.bf16.f32"))) \
    F64(to_f32_##mode, pack_pair(PTX1(f, d, "cvt." #mode ".f32.f64"), PTX1(f, d, "cvt." #mode ".ftz.f32.f64"))) \
    F64(to_half_##mode, pack_pair(PTX1(h, d, "cvt." #mode ".f16.f64"), PTX1(h, d, "cvt." #mode ".bf16.f64"))) \
    F16(to_bf16_##mode, PTX1(h, h, "cvt." #mode ".bf16.f16")) \
    BF16(to_f16_##mode, PTX1(h, h, "cvt." #mode ".f16.bf16"))
FOR_EACH_ROUNDING(CONVERT)

#define TO_BYTES(TEST, operand, type) \
    TEST(to_8, pack_pair(PTX1(r, operand, "cvt.rzi.s8" type), PTX1(r, operand, "cvt.rni.u8" type)))
TO_BYTES(F32, f, ".f32") TO_BYTES(F64, d, ".f64") TO_BYTES(F16, h, ".f16")
FROM_INTEGER(I32, rn, h, s16) FROM_INTEGER(I32, rz, h, u16)
I32(from_8, pack_pair(PTX1(h, r, "cvt.rn.f16.s8"), PTX1(f, r, "cvt.rn.f32.u8")))
I32(from_8_to_f64, PTX1(d, r, "cvt.rn.f64.s8"))
I32(bytes_to_f32, pack_pair(float(u8(x >> 8)) + float((signed char)(x >> 24)),
    float(short(x >> 16)) + float(u8(x >> 16))))
F16(high_to_integer, pack_pair(__half2int_rn(x.y), __half2int_rz(__hneg(__habs(x.x)))))
F16(high_round, pack_pair(h2floor(x), h2rint(y)))
F32(modifiers, pack_pair(__float2int_rd(-x), floorf(-fabsf(y))))
F64(modifiers, pack_pair(float(-x), __double2int_ru(fabs(y))))
F32(to_f64, PTX1(d, f, "cvt.f64.f32"))
F32(to_f64_ftz, PTX1(d, f, "cvt.ftz.f64.f32"))
F32(to_f64_negated, double(-fabsf(x)))
F32(saturate_conversion, pack_pair(PTX1(h, f, "cvt.rn.sat.f16.f32"), PTX1(f, f, "cvt.rni.sat.f32.f32")))
F64(saturate_conversion, PTX1(d, d, "cvt.sat.f64.f64"))
F64(saturate_to_f32, PTX1(f, d, "cvt.rn.sat.f32.f64"))
F16(to_f32, __half22float2(x))
F16(to_f64, PTX1(d, h, "cvt.f64.f16"))
BF16(to_f32, pack_pair(PTX1(f, h, "cvt.f32.bf16"), PTX1(f, h, "cvt.ftz.f32.bf16")))
BF16(to_f64, PTX1(d, h, "cvt.f64.bf16"))

#define PACK(name, modifiers) \
    F32(pack_##name, pack_pair(PTX2(r, f, "cvt" modifiers ".f16x2.f32"), PTX2(r, f, "cvt" modifiers ".bf16x2.f32")))
PACK(rn, ".rn") PACK(rz, ".rz") PACK(relu, ".rn.relu") PACK(rz_relu, ".rz.relu") PACK(finite, ".rn.satfinite")
PACK(relu_finite, ".rz.relu.satfinite")
F32(tf32_away, pack_pair(PTX1(r, f, "cvt.rna.tf32.f32"), PTX1(r, f, "cvt.rna.satfinite.tf32.f32")))
F32(tf32, pack_pair(PTX1(r, f, "cvt.rn.tf32.f32"), PTX1(r, f, "cvt.rz.tf32.f32")))
F32(tf32_relu, pack_pair(PTX1(r, f, "cvt.rn.relu.tf32.f32"), PTX1(r, f, "cvt.rz.relu.tf32.f32")))

#define FP8(type) \
    F32(to_##type, pack_pair(PTX2(h, f, "cvt.rn.satfinite." #type "x2.f32"), \
        PTX2(h, f, "cvt.rn.satfinite.relu." #type "x2.f32"))) \
    F16(to_##type, pack_pair(PTX1(h, r, "cvt.rn.satfinite." #type "x2.f16x2"), \
        PTX1(h, r, "cvt.rn.satfinite.relu." #type "x2.f16x2"))) \
    I32(from_##type, pack_pair(PTX1(r, h, "cvt.rn.f16x2." #type "x2"), PTX1(r, h, "cvt.rn.relu.f16x2." #type "x2"))) \
    F32(quantize_##type, float(__nv_fp8_##type(x))) \
    F32(quantize_four_##type, __nv_fp8x4_##type(make_float4(x, y, z, -x)).__x) \
    F64(quantize_##type, __nv_fp8_##type(x)) \
    I32(from_four_##type, [&] { \
        __nv_fp8x4_##type q; q.__x = x; float4 v = q.operator float4(); return pack_pair(v.x + v.w, v.y - v.z); }())
FP8(e4m3) FP8(e5m2)

I32(saturate_16, pack_pair(PTX1(h, r, "cvt.sat.s16.s32"), PTX1(h, r, "cvt.sat.u16.s32")))
I32(saturate_8, pack_pair(PTX1(r, r, "cvt.sat.s8.s32"), PTX1(r, r, "cvt.sat.u8.s32")))
I32(saturate_unsigned, pack_pair(PTX1(r, r, "cvt.sat.s8.u32"), PTX1(r, r, "cvt.sat.u32.s32")))
I64(saturate_32, pack_pair(PTX1(r, l, "cvt.sat.s32.s64"), PTX1(r, l, "cvt.sat.u32.u64")))
I32(pack_16, pack_pair(PTX2(r, r, "cvt.pack.sat.s16.s32"), PTX2(r, r, "cvt.pack.sat.u16.s32")))
I32(pack_8, pack_pair(PTX3(r, r, "cvt.pack.sat.s8.s32.b32"), PTX3(r, r, "cvt.pack.sat.u8.s32.b32")))
