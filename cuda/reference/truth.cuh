// Rounds a ball to the result's format, or marks it as unresolved for MPFR.
#pragma once
#include "reference/ball.cuh"

// The exact value r, as RN(r) = `base` and the residual `miss`. ulp(r) is 2^unit, and `margin` is in ULP.
// `miss` is in ULP for f64, where it could underflow, and else absolute. Unless FINITE, both are 0.
template <class Format> struct Truth {
    double base, miss;
    typename Format::Code rounded;
    int unit;
    float margin;
    u32 flags;
};

// v * 2^e for a shift that may exceed the range of one double.
INLINE double scale_full_range(double v, int e) { return v * power_of_two(e / 2) * power_of_two(e - e / 2); }
// v * 2^e for a shift within the format's exponent range.
template <class Format> INLINE double scale_in_format(double v, int e) {
    if constexpr (sizeof(typename Format::Code) == 8) return scale_full_range(v, e);
    else return v * power_of_two(e);
}

template <class Format> INLINE Truth<Format> make_nonfinite(typename Format::Code rounded, u32 flags = 0) {
    return {0, 0, rounded, 0, 0, flags};
}

// `signed_value` is y - r, and `abs` is its magnitude.
struct Error {
    double ulps, abs, signed_value;
};
template <class Format> INLINE Error compute_error(double base, double miss, int unit, typename Format::Code y) {
    double difference = Format::widen(y) - base;
    if constexpr (sizeof(y) == 8) {
        double ulps = scale_in_format<Format>(difference, -unit) - miss;
        // An f64 error can overflow in ULP while the absolute error is finite.
        double error = is_finite(ulps) ? scale_in_format<Format>(ulps, unit) : difference;
        return {fabs(ulps), fabs(error), error};
    } else {
        double error = difference - miss;
        return {scale_in_format<Format>(fabs(error), -unit), fabs(error), error};
    }
}

// The error of RN(r) itself.
template <class Format> INLINE Error compute_rounding_error(double miss, int unit) {
    if constexpr (sizeof(typename Format::Code) == 8) {
        double error = scale_in_format<Format>(-miss, unit);
        return {fabs(miss), fabs(error), error};
    } else {
        return {scale_in_format<Format>(fabs(miss), -unit), fabs(miss), -miss};
    }
}

INLINE Truth<I32> decide_integer(Ball r) {
    bool is_in_i32_range = r.v >= -0x1p31 && r.v < 0x1p31;
    if (!is_exact(r)) return make_nonfinite<I32>(0, UNRESOLVED);
    if (!is_in_i32_range) return make_nonfinite<I32>(I32::SIGN - 1);
    return {r.v, 0, I32::code(int(r.v)), 0, 0, FINITE | REPRESENTABLE};
}

// The common case for a format narrower than f64, in integer arithmetic: a tight ball in the normal range that contains
// no representable value or midpoint, or is centered on a representable value with a known side.
template <class Format> INLINE bool decide_fast_path(Ball r, Truth<Format>& truth) {
    constexpr int EXTRA_BITS = 52 - Format::MANTISSA;
    constexpr u64 HALF = 1ull << (EXTRA_BITS - 1);
    // The least distance from a representable value or a midpoint, in f64 ULP.
    constexpr u64 CLEARANCE = 128;
    u64 bits = bits_of(r.v);
    int high = __double2hiint(r.v) & 0x7fffffff, e = (high >> 20) - 1023;
    // The margin is under 2^-46 |v|, and so under the clearance.
    bool is_tight = __double2hiint(r.m) < high - (47 << 20);
    bool is_clear = ((bits + CLEARANCE) & (HALF - 1)) > 2 * CLEARANCE;
    bool has_known_side = (bits & (2 * HALF - 1)) == 0 && r.side != UNKNOWN;
    if (!(e > Format::EMIN && e < Format::EMAX && is_tight && (is_clear || has_known_side))) return false;

    u64 nearest = (bits + HALF) & ~(2 * HALF - 1);
    u32 magnitude = u32(nearest >> EXTRA_BITS) - (u32(1023 - Format::EMAX) << Format::MANTISSA);
    u32 rounded = (magnitude & (Format::SIGN - 1)) | (is_negative(r.v) ? Format::SIGN : 0);
    bool is_below_power_of_two = (bits << 12) == 0 && r.side == (is_negative(r.v) ? ABOVE : BELOW);
    truth = {double_of(nearest), (r.v - double_of(nearest)) + r.lo, rounded, e - is_below_power_of_two - Format::MANTISSA,
            0,
             has_known_side && is_exact(r) ? FINITE | REPRESENTABLE : FINITE};
    return true;
}

#include "reference/rounding.cuh"

// Rounds the real r * 2^scale.
template <class Format, bool ALLOWS_UNKNOWN_SIDE> INLINE Truth<Format> decide(Ball r, int scale) {
    if constexpr (!Format::IS_PLAIN) {
        return decide_by_rule<Format, ALLOWS_UNKNOWN_SIDE>(r, scale);
    } else if constexpr (Format::INTEGER) {
        return decide_integer(r);
    } else {
        typedef typename Format::Code Code;
        constexpr int M = Format::MANTISSA;
        if constexpr (M < 52) {
            Truth<Format> truth;
            if (scale == 0 && decide_fast_path<Format>(r, truth)) return truth;
        }
        if (r.v != r.v) return make_nonfinite<Format>(Format::NOT_A_NUMBER);
        bool has_sign_bit = r.v == 0 && !is_exact(r) ? r.side == BELOW : is_negative(r.v);
        Code sign = has_sign_bit ? Format::SIGN : 0;
        const Truth<Format> infinite = make_nonfinite<Format>(sign | Format::INFINITE),
                unresolved = make_nonfinite<Format>(0, UNRESOLVED);
        if (!is_finite(r.v)) return infinite;
        if (r.v == 0 && r.side != UNKNOWN && scale == 0 && M < 52 && r.m < 0x1p-300)
            return {0, 0, sign, Format::EMIN - M, 0, FINITE | (is_exact(r) ? REPRESENTABLE : UNDERFLOWS)};

        // From here on, magnitudes: ABOVE is away from zero.
        double abs_value = fabs(r.v);
        u32 side = has_sign_bit ? negate_signs(r.side) : r.side;
        int e = abs_value == 0 ? Format::EMIN - 1 : exponent_of(abs_value) + scale;
        if (e > Format::EMAX + 1) return r.m < abs_value / 4 ? infinite : unresolved;
        if (side == BELOW && (bits_of(abs_value) << 12) == 0) e--;
        u32 flags = FINITE | (e < Format::EMIN && !(abs_value == 0 && side == EXACT) ? UNDERFLOWS : 0);
        e = max(e, Format::EMIN);

        int shift = max(min(M - e + scale, 2000), -2000);
        double significand = scale_full_range(abs_value, shift), low = scale_full_range(has_sign_bit ? -r.lo : r.lo, shift);
        double margin = scale_full_range(r.m, shift) * MARGIN_INFLATION;
        // Adding 2^52 leaves the nearest integer, ties to even, in the low bits.
        bool is_integral = M == 52 && significand >= 0x1p52;
        double biased = is_integral ? significand : __dadd_rn(significand, 0x1p52);
        double remainder = is_integral ? 0 : __dadd_rn(significand, -__dadd_rn(biased, -0x1p52));
        Code n = is_integral ? Code(significand) : Code(bits_of(biased) - bits_of(0x1p52));

        double radius = fabs(low) + margin;
        // Below a power of two, the midpoint is only a quarter of an ULP away.
        const bool is_near_representable = ALLOWS_UNKNOWN_SIDE && fabs(remainder) + radius < 0.125;
        if (!(fabs(fabs(remainder) - 0.25) + radius + 0x1p-54 < 0.25)) {
            if (remainder == 0 && side == EXACT && (significand != 0 || abs_value == 0)) {
                flags |= REPRESENTABLE;
            } else if (remainder == 0) {
                // v is representable, or has underflowed. For f64, r.v is already r.v + r.lo rounded.
                bool has_known_side = side != UNKNOWN || (significand == 0 && min_magnitude(r) > 0);
                if (!has_known_side && is_near_representable) flags |= SIDE_UNKNOWN;
                else if (!has_known_side || !(radius < 0.5 || r.m == 0)) return unresolved;
            } else if (fabs(remainder) == 0.5) {
                if (side == UNKNOWN || !(radius < 0.5)) return unresolved;
                int step = side == ABOVE && remainder > 0 ? 1 : side == BELOW && remainder < 0 ? -1 : 0;
                n += step;
                remainder -= step;
            } else if (!(radius < fabs(remainder) && radius < 0.5 - fabs(remainder))) {
                if (!is_near_representable) return unresolved;
                flags |= SIDE_UNKNOWN;
            }
        }
        if (e > Format::EMAX) return infinite;
        Code magnitude = (Code(e - Format::EMIN) << M) + n;
        if (magnitude >= Format::INFINITE) return infinite;
        if ((flags & SIDE_UNKNOWN) && magnitude % Format::MIN_NORMAL == 0) flags |= ULP_UNKNOWN;
        double fraction = has_sign_bit ? -(remainder + low) : remainder + low;
        double miss = M == 52 ? fraction : scale_in_format<Format>(fraction, e - M);
        return {Format::widen(sign | magnitude), miss, sign | magnitude, e - M, float(margin), flags};
    }
}
