// Rounds a ball by a RoundingRule: in any mode, with or without saturation, to any format. truth.cuh includes this.
// src/number/truth.rs implements the same rules independently.
#pragma once
#include "abi/rounding.h"

// The code of the magnitude with `index`.
INLINE u64 encode_index(const RoundingRule& rule, u64 index, bool is_negated) {
    if (rule.sign == 0) return index - 1;
    if (rule.is_integer && is_negated) return index == 0 ? 0 : rule.sign | (index - 1);
    return is_negated ? rule.sign | index : index;
}

// Rounds the real r * 2^scale. On a GPU the rule is constant, so only its own cases are compiled.
template <class Format, bool ALLOWS_UNKNOWN_SIDE> INLINE Truth<Format> decide_by_rule(Ball r, int scale) {
    typedef typename Format::Code Code;
    const RoundingRule rule = Format::get_rule();
    const int M = rule.mantissa_bits;
    const Truth<Format> unresolved = make_nonfinite<Format>(0, UNRESOLVED);
    if (r.v != r.v) return make_nonfinite<Format>(Code(rule.nan_result));
    const bool has_sign_bit = r.v == 0 && !is_exact(r) ? r.side == BELOW : is_negative(r.v);
    if (rule.sign == 0) {
        if (get_signs(r) == UNKNOWN) return unresolved;
        if (!rule.saturates && get_signs(r) != ABOVE) return make_nonfinite<Format>(Code(rule.nan_result));
    }

    // From here on, magnitudes: ABOVE is away from zero.
    const bool is_negated = has_sign_bit && rule.sign != 0;
    const bool is_nearest = rule.rounding == ROUND_NEAREST_EVEN || rule.rounding == ROUND_NEAREST_AWAY;
    const bool rounds_away = rule.rounding == (is_negated ? ROUND_DOWN : ROUND_UP);
    const bool clamps = rule.saturates || (!is_nearest && !rounds_away && !is_special(r));
    // The lowest integer has a larger magnitude than the highest.
    const bool has_extra_index = rule.is_integer && is_negated;
    const u64 max_index = rule.max_index + has_extra_index;
    const double limit = has_extra_index ? rule.max_value + 1 : rule.max_value;
    const Truth<Format> overflowed =
        clamps ? Truth<Format>{is_negated ? -limit : limit, 0, Code(encode_index(rule, max_index, is_negated)),
                               rule.max_exponent - M, 0, FINITE | REPRESENTABLE | SATURATED}
               : make_nonfinite<Format>(Code(is_negated ? rule.overflow_result[1] : rule.overflow_result[0]));
    if (!is_finite(r.v)) return overflowed;

    const double abs_value = fabs(r.v);
    const u32 side = has_sign_bit ? negate_signs(r.side) : r.side;
    int e = abs_value == 0 ? rule.min_exponent - 1 : exponent_of(abs_value) + scale;
    if (e > rule.max_exponent + 1) return r.m < abs_value / 4 ? overflowed : unresolved;
    const bool is_unscaled = sizeof(Code) == 4 && scale == 0;
    if (is_unscaled && is_exact(r) && abs_value != 0 && e < rule.min_exponent - M - 1 && rule.sign != 0) {
        // Almost half of the inputs of a cast to a small format are below half of its smallest number.
        const double base = copysign(rounds_away ? power_of_two(rule.min_exponent - M) : 0, r.v);
        return {rule.is_integer && !rounds_away ? 0 : base, r.v - base, Code(encode_index(rule, rounds_away, is_negated)),
                rule.min_exponent - M, 0, FINITE | (rule.is_integer ? 0u : UNDERFLOWS) | (rounds_away ? 0u : TOTAL_UNDERFLOW)};
    }
    if (side == BELOW && (bits_of(abs_value) << 12) == 0) e--;
    const bool is_tiny = e < rule.min_exponent;
    e = max(e, rule.min_exponent);

    const int shift = max(min(M - e + scale, 2000), -2000);
    const double significand = is_unscaled ? abs_value * power_of_two(M - e) : scale_full_range(abs_value, shift);
    const double low = is_exact(r) ? 0 : scale_full_range(has_sign_bit ? -r.lo : r.lo, shift);
    const double margin = is_exact(r) ? 0 : scale_full_range(r.m, shift) * MARGIN_INFLATION, radius = fabs(low) + margin;
    // Adding 2^52 leaves the nearest integer, ties to even, in the low bits.
    const bool is_integral = sizeof(Code) == 8 && significand >= 0x1p52;
    const double biased = __dadd_rn(significand, 0x1p52);
    double nearest = is_integral ? significand : __dadd_rn(biased, -0x1p52);
    const double remainder = __dadd_rn(significand, -nearest);
    u64 index = (u64(e - rule.min_exponent) << M) + (is_integral ? u64(significand) : bits_of(biased) - bits_of(0x1p52));

    // The side of `nearest` that r is on. The significand of a nonzero v may have underflowed.
    u32 direction = remainder != 0 ? (radius < fabs(remainder) ? sign_of(remainder) : UNKNOWN) : side;
    if (significand == 0 && abs_value != 0) direction = min_magnitude(r) > 0 ? ABOVE : UNKNOWN;
    u32 flags = direction == EXACT ? FINITE | REPRESENTABLE : FINITE;
    int step = 0;
    if (direction == UNKNOWN) {
        // Below a power of two, the midpoint is only a quarter of an ULP away.
        if (!(ALLOWS_UNKNOWN_SIDE && is_nearest && fabs(remainder) + radius < 0.125)) return unresolved;
        flags |= SIDE_UNKNOWN | ((index & ((1ull << M) - 1)) == 0 ? ULP_UNKNOWN : 0);
    } else if (!is_nearest) {
        if (!(radius < 1)) return unresolved;
        step = rounds_away ? int(direction == ABOVE) : -int(direction == BELOW);
    } else if (fabs(remainder) == 0.5) {
        if (side == UNKNOWN) return unresolved;
        if (side == direction) step = direction == ABOVE ? 1 : -1;
        if (side == EXACT && direction == ABOVE && rule.rounding == ROUND_NEAREST_AWAY) step = 1;
    } else if (!(radius < 0.5 - fabs(remainder))) {
        // For f64, an exact low word can be half an ULP, and v is then the even neighbor.
        if (!(remainder == 0 && r.m == 0 && radius == 0.5)) return unresolved;
        step = int(direction == ABOVE && rule.rounding == ROUND_NEAREST_AWAY);
    }

    if (clamps && (index > max_index || (index == max_index && direction == ABOVE))) return overflowed;
    if (rule.sign == 0 && is_tiny && direction != UNKNOWN)
        return {power_of_two(e), 0, 0, e, 0, FINITE | REPRESENTABLE | TOTAL_UNDERFLOW};
    index += step;
    if (index > max_index) return overflowed;
    if (rule.sign == 0 && index == 0) return unresolved;
    if (is_tiny && !rule.is_integer && rule.sign != 0 && !(abs_value == 0 && side == EXACT)) flags |= UNDERFLOWS;
    if (index == 0 && (direction == ABOVE || step != 0)) flags |= TOTAL_UNDERFLOW;
    nearest += step;
    const double base = scale_in_format<Format>(nearest, e - M), fraction = (remainder - step) + low;
    const double miss = sizeof(Code) == 8 ? fraction : scale_in_format<Format>(fraction, e - M);
    return {is_negated && !(rule.is_integer && index == 0) ? -base : base, is_negated ? -miss : miss,
            Code(encode_index(rule, index, is_negated)), e - M, float(margin), flags};
}
