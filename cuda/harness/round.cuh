// Converts a kernel's result in software, where CUDA has no conversion. It shares no code with the reference.
namespace ulpscope_rounding {
#include "abi/rounding.h"

struct Rounded {
    // The result as memory holds it.
    u64 bits;
    bool is_exact;
};

__device__ __forceinline__ double make_power_of_two(int exponent) { return __hiloint2double((exponent + 1023) << 20, 0); }

// The rule's format is narrower than f64.
__device__ __forceinline__ Rounded round_value(RoundingRule rule, double value) {
    if (value != value) return {rule.nan_result << rule.padding_bits, rule.has_nan != 0};
    if (rule.sign == 0 && !rule.saturates && !(value > 0)) return {rule.nan_result, false};
    const bool is_negative = rule.sign != 0 && __double2hiint(value) < 0, is_infinite = fabs(value) > 0x1.fffffffffffffp1023;
    const bool is_nearest = rule.rounding == ROUND_NEAREST_EVEN || rule.rounding == ROUND_NEAREST_AWAY;
    const bool rounds_away = rule.rounding == (is_negative ? ROUND_DOWN : ROUND_UP);
    const bool has_extra_index = rule.is_integer && is_negative;
    double magnitude = rule.sign != 0 ? fabs(value) : fmax(fabs(value), make_power_of_two(rule.min_exponent));
    if (rule.saturates || (!is_nearest && !rounds_away && !is_infinite)) magnitude = fmin(magnitude, rule.max_value + has_extra_index);

    const int exponent = min(max((__double2hiint(magnitude) >> 20) - 1023, rule.min_exponent), rule.max_exponent + 1);
    const double scaled = fmin(magnitude * make_power_of_two(rule.mantissa_bits - exponent), 0x1p40);
    // The product may underflow to zero.
    const double significand = rule.rounding == ROUND_NEAREST_EVEN ? rint(scaled)
            : is_nearest ? round(scaled) : rounds_away ? fmax(ceil(scaled), double(magnitude != 0)) : floor(scaled);
    const u64 index = (u64(exponent - rule.min_exponent) << rule.mantissa_bits) + u64(significand);
    if (index > rule.max_index + has_extra_index) {
        const u64 code = is_negative ? rule.overflow_result[1] : rule.overflow_result[0];
        return {code << rule.padding_bits, is_infinite && rule.has_nan && code != rule.nan_result};
    }
    const u64 bits = rule.sign == 0 ? index - 1 : !is_negative ? index : rule.is_integer ? 0 - index : rule.sign | index;
    const double rounded = significand * make_power_of_two(exponent - rule.mantissa_bits);
    return {bits << rule.padding_bits, (is_negative ? -rounded : rounded) == value};
}

// Encodes the result of a cast of `input` that returned a wider type. Rounding it would hide the cast's fault, so a
// value that the format cannot hold becomes NaN or, if there is none, the extreme value of the sign that `input` lacks.
__device__ __forceinline__ u64 encode_exactly(RoundingRule rule, double value, double input) {
    rule.saturates = false;
    const Rounded rounded = round_value(rule, value);
    if (rounded.is_exact) return rounded.bits;
    return rule.has_nan ? rule.nan_result << rule.padding_bits : input < 0 ? rule.max_index : rule.sign | (rule.is_integer ? 0 : rule.max_index);
}
} // namespace ulpscope_rounding
