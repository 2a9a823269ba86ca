// A 16-bit float for the mock GPU. It supports conversions only.
#pragma once
struct __half {
#ifdef __aarch64__
    __fp16 value;
#else
    _Float16 value;
#endif
    __half() = default;
    __half(double v) : value(v) {}
    operator float() const { return value; }
};
struct __half2 {
    __half x, y;
};
inline float __half2float(__half x) { return x; }
inline __half __float2half_rn(float x) { return x; }
inline __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
