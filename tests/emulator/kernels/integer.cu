// Integer arithmetic and bit manipulation.
#include "common.cuh"

#define SIGNED_AND_UNSIGNED(name, macro, opcode) \
    I32(name, pack_pair(macro(r, r, opcode ".s32"), macro(r, r, opcode ".u32"))) \
    I32(name##_16, pack_pair(macro(h, h, opcode ".s16"), macro(h, h, opcode ".u16"))) \
    I64(name##_signed, macro(l, l, opcode ".s64")) I64(name##_unsigned, macro(l, l, opcode ".u64"))
SIGNED_AND_UNSIGNED(mul_lo, PTX2, "mul.lo") SIGNED_AND_UNSIGNED(mul_hi, PTX2, "mul.hi")
SIGNED_AND_UNSIGNED(mad_hi, PTX3, "mad.hi") SIGNED_AND_UNSIGNED(div, PTX2, "div") SIGNED_AND_UNSIGNED(rem, PTX2, "rem")
SIGNED_AND_UNSIGNED(min, PTX2, "min") SIGNED_AND_UNSIGNED(max, PTX2, "max") SIGNED_AND_UNSIGNED(sad, PTX3, "sad")

#define BOTH(name, ...) I32(name, __VA_ARGS__) I64(name, __VA_ARGS__)
BOTH(add, x + y + z) BOTH(subtract, x - y - z) BOTH(negate, -x) BOTH(multiply_add, x * y - z)
BOTH(logic, (x & y | ~x & z) ^ (y | 0x1234) >> 3) BOTH(scaled_add, (x << 5) + y - (z << 9) + (x >> 7))
BOTH(divide_by_constant, x / 7 + y % 1000 + i64(z) / -13) BOTH(rotate, x << 13 | x >> 8 * sizeof x - 13)
BOTH(compare, (x < y) + 2 * (i64(x) >= i64(z)) + 4 * (x == z) + 8 * (y != z && x > 5) +
    16 * (int(y) <= int(z) || x <= y))
BOTH(uniform, x + (u64(n) * n * blockIdx.x >> blockIdx.x % 40) + (blockIdx.x < n / 999 ? __popc(n - 1) : __clz(n)))
I32(abs, abs(int(x))) I64(abs, llabs(i64(x)))
I32(wide, i64(int(x)) * int(y) + u64(y) * z)
I32(mul24, pack_pair(__mul24(x, y), __umul24(x, z)))
I32(saturate, pack_pair(PTX2(r, r, "add.sat.s32"), PTX3(r, r, "mad.hi.sat.s32")))
I32(halving_add, pack_pair(__hadd(int(x), int(y)), __urhadd(x, z)))
I32(count, __popc(x) | __clz(x) << 8 | __ffs(x) << 16 | u64(__brev(x)) << 32)
I64(count, (__popcll(x) | __clzll(x) << 8 | __ffsll(x) << 16) ^ __brevll(y))
I32(find, pack_pair(PTX1(r, r, "bfind.s32"), PTX1(r, r, "bfind.shiftamt.u32")))
I64(find, pack_pair(PTX1(r, l, "bfind.shiftamt.s64"), PTX1(r, l, "bfind.u64")))
I32(extract, pack_pair(PTX3(r, r, "bfe.s32"), PTX3(r, r, "bfe.u32")))
I32(insert, PTX(r, "bfi.b32 %0, %1, %2, %3, %4;", "r"(x), "r"(y), "r"(z & 63), "r"(z >> 6 & 63)))
I32(mask, pack_pair(PTX2(r, r, "bmsk.clamp.b32"), PTX2(r, r, "bmsk.wrap.b32")))
I32(extend_clamp, pack_pair(PTX2(r, r, "szext.clamp.s32"), PTX2(r, r, "szext.clamp.u32")))
I32(extend_wrap, pack_pair(PTX2(r, r, "szext.wrap.s32"), PTX2(r, r, "szext.wrap.u32")))
I32(extend, pack_pair(short(x) + (signed char)y, int(z << 9) >> 20))
I32(shift_right, pack_pair(PTX2(r, r, "shr.s32"), PTX2(r, r, "shr.u32")))
I32(shift_left, PTX2(r, r, "shl.b32"))
#define SHIFT_64(name, opcode) I64(name, PTX(l, opcode " %0, %1, %2;", "l"(x), "r"(u32(i & 1 ? y : y & 127))))
SHIFT_64(shift_left, "shl.b64") SHIFT_64(shift_signed, "shr.s64") SHIFT_64(shift_unsigned, "shr.u64")
I32(funnel_left, pack_pair(__funnelshift_l(x, y, z), __funnelshift_lc(x, y, z)))
I32(funnel_right, pack_pair(__funnelshift_r(x, y, z), __funnelshift_rc(x, y, z)))
I32(permute, pack_pair(PTX3(r, r, "prmt.b32"), __byte_perm(x, y, 0x5170)))
I32(permute_funnel, pack_pair(PTX3(r, r, "prmt.b32.f4e"), PTX3(r, r, "prmt.b32.b4e")))
I32(permute_replicate, pack_pair(PTX3(r, r, "prmt.b32.rc8"), PTX3(r, r, "prmt.b32.rc16")))
I32(permute_clamp, pack_pair(PTX3(r, r, "prmt.b32.ecl"), PTX3(r, r, "prmt.b32.ecr")))
I32(dot_4, pack_pair(PTX3(r, r, "dp4a.s32.u32"), PTX3(r, r, "dp4a.u32.s32")))
I32(dot_2, pack_pair(PTX3(r, r, "dp2a.lo.s32.s32"), PTX3(r, r, "dp2a.hi.u32.u32")))
I32(add_extremum, pack_pair(__viaddmax_s32(x, y, z), __viaddmin_u32(x, y, z)))
I32(extremum_relu, pack_pair(__vimax3_s32_relu(x, y, z), __viaddmin_s32_relu(x, y, z)))
I32(packed_extremum, pack_pair(__vimin3_u16x2(x, y, z), __viaddmax_s16x2_relu(x, y, z)))
I32(packed_add, pack_pair(__vadd2(x, y), __vsub4(x, z)))
I32(packed_difference, pack_pair(__vabsdiffu4(x, y), __vsads4(x, z)))
I32(packed_compare, pack_pair(__vcmpgts2(x, y), __vaddss4(x, z)))
I64(multiply_128, u64(((unsigned __int128)x * y + ((unsigned __int128)z << 40) - x) >> 50))
KERNEL_BODY(i32_bits_to_predicates, u32,
    for (int bit = 0; bit < 14; bit++) if (x >> bit & 1) y = y * 3 + (z ^ bit);
    return y;)
KERNEL_BODY(i32_extremum_predicates, u32,
    bool is_first, is_high, is_low;
    u32 maximum = __vibmax_s32(x, y, &is_first), minimum = __vibmin_u16x2(x, z, &is_high, &is_low);
    return pack_pair(maximum + is_first, minimum + is_high + 2 * is_low);)
I32(packed_sum_of_differences, pack_pair(__vsadu4(x, y) + z, __vabsdiffs4(x, z)))
I32(constant_shifts, pack_pair((x << 31) + (y >> 31) + (int(z) >> 1),
    __funnelshift_r(x, y, 9) + __funnelshift_l(y, z, 1)))
I64(constant_shifts, (x << 33) ^ (y >> 32) ^ (i64(z) >> 47) ^ (x >> 5) ^ (y << 63))
