// A bfloat16 for the mock GPU. It supports conversions only.
#pragma once
struct __nv_bfloat16 {
    unsigned short bits;
    __nv_bfloat16() = default;
    __nv_bfloat16(float v) : bits(v != v ? 0x7fff : (__float_as_uint(v) + 0x7fff + (__float_as_uint(v) >> 16 & 1)) >> 16) {}
    operator float() const { return __uint_as_float(unsigned(bits) << 16); }
};
struct __nv_bfloat162 {
    __nv_bfloat16 x, y;
};
inline __nv_bfloat16 __float2bfloat16_rn(float x) { return x; }
inline __nv_bfloat162 __floats2bfloat162_rn(float x, float y) { return {x, y}; }
