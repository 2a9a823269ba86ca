// The 8-bit floats for the mock GPU. The only conversions are from float to e4m3, and to float.
#pragma once
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3 };

struct __nv_fp8_e4m3 {
    unsigned char __x;
    explicit operator float() const {
        const int exponent = __x >> 3 & 15;
        const float magnitude = (__x & 0x7f) == 0x7f ? NAN : exponent ? ldexpf(8 + (__x & 7), exponent - 10) : ldexpf(__x & 7, -9);
        return __x >> 7 ? -magnitude : magnitude;
    }
};
struct __nv_fp8_e8m0 {
    unsigned char __x;
    explicit operator float() const { return __x == 0xff ? NAN : ldexpf(1, __x - 127); }
};

inline unsigned char __nv_cvt_float_to_fp8(float x, __nv_saturation_t saturation, __nv_fp8_interpretation_t) {
    if (x != x) return 0x7f;
    const float magnitude = fminf(fabsf(x), saturation == __NV_SATFINITE ? 448 : 480);
    const int exponent = max(ilogbf(magnitude), -6);
    return (signbit(x) ? 0x80 : 0) | ((exponent + 6 << 3) + int(rintf(ldexpf(magnitude, 3 - exponent))));
}
