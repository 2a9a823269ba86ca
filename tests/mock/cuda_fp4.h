// A 4-bit float for the mock GPU. It supports only the conversion to float.
#pragma once
struct __nv_fp4_e2m1 {
    unsigned char __x;
    explicit operator float() const {
        const float magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
        return __x & 8 ? -magnitudes[__x & 7] : magnitudes[__x & 7];
    }
};
