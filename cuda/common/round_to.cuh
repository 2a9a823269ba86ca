// round_to of a formula, for the formats that CUDA has no C++ type for on every toolkit.
#pragma once

// The nearest number with MANTISSA_BITS and an exponent of at least MIN_EXPONENT, ties to even. It overflows as an f32.
template <int MANTISSA_BITS, int MIN_EXPONENT, class Real> __device__ __forceinline__ float round_to(Real value) {
    const int ulp_exponent = max(ilogb(value), MIN_EXPONENT) - MANTISSA_BITS;
    return scalbn(rint(scalbn(value, -ulp_exponent)), ulp_exponent);
}
