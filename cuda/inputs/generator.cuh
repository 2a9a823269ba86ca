// Generates input i of a family, as one code per argument (see common/formats.cuh).
//
// build.rs compiles this for the CPU too, so that both generate identical inputs.
#pragma once
#include "abi/inputs.h"

#ifdef __CUDACC_RTC__
#define HOST_DEVICE static __device__ __forceinline__
#define MULTIPLY_HIGH(a, b) __umul64hi(a, b)
#else
#include <math.h>
#include <string.h>
#define HOST_DEVICE static inline
#define MULTIPLY_HIGH(a, b) ((u64)(((unsigned __int128)(a) * (b)) >> 64))
#endif

HOST_DEVICE u64 mix_bits(u64 z) { // the finaliser of Steele, Lea and Flood's SplitMix64
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
    return z ^ (z >> 31);
}
HOST_DEVICE u64 draw_u64(u64* state) { return mix_bits(*state += 0x9e3779b97f4a7c15ull); }
HOST_DEVICE int draw_between(u64* state, int lo, int hi) {
    return lo + (int)MULTIPLY_HIGH(draw_u64(state), (u64)(hi - lo + 1));
}
HOST_DEVICE double draw_unit(u64* state) { return (double)(draw_u64(state) >> 11) * 0x1p-53; }
HOST_DEVICE double draw_sign(u64* state) { return draw_u64(state) & 1 ? -1.0 : 1.0; }

HOST_DEVICE u64 get_sign_bit(const Axis* axis) { return 1ull << (axis->exponent_bits + axis->mantissa_bits); }
HOST_DEVICE u64 get_infinity_code(const Axis* axis) { return get_sign_bit(axis) - (1ull << axis->mantissa_bits); }
HOST_DEVICE int get_max_exponent(const Axis* axis) {
    return axis->exponent_bits ? (1 << (axis->exponent_bits - 1)) - 1 : 30;
}

// The code of the representable value nearest to v.
HOST_DEVICE u64 encode_value(const Axis* axis, double v) {
    u64 bits;
    memcpy(&bits, &v, sizeof bits);
    if (axis->mantissa_bits == 52) return bits;
    if (!axis->exponent_bits) {
        double n = rint(fmax(fmin(v, 0x1p31 - 1), -0x1p31));
        return n < 0 ? get_sign_bit(axis) | (u64)(-n - 1) : (u64)n;
    }
    int min_exponent = 1 - get_max_exponent(axis), e = (int)(bits >> 52 & 0x7ff) - 1023;
    u64 sign = bits >> 63 ? get_sign_bit(axis) : 0;
    // A format without infinity has numbers in one more binade.
    if (e > get_max_exponent(axis) + 1) return sign | axis->max_magnitude;
    if (e < min_exponent) e = min_exponent;
    u64 magnitude = ((u64)(e - min_exponent) << axis->mantissa_bits) + (u64)rint(ldexp(fabs(v), axis->mantissa_bits - e));
    return sign | (magnitude < axis->max_magnitude ? magnitude : axis->max_magnitude);
}
// The value of a finite code.
HOST_DEVICE double decode_value(const Axis* axis, u64 code) {
    u64 magnitude = code & (get_sign_bit(axis) - 1), unit = 1ull << axis->mantissa_bits;
    if (!axis->exponent_bits) return code == magnitude ? (double)magnitude : -1 - (double)magnitude;
    int biased_exponent = (int)(magnitude >> axis->mantissa_bits);
    u64 significand = biased_exponent ? unit + (magnitude & (unit - 1)) : magnitude;
    double value = ldexp((double)significand,
            (biased_exponent ? biased_exponent : 1) - get_max_exponent(axis) - axis->mantissa_bits);
    return code == magnitude ? value : -value;
}

HOST_DEVICE u64 get_nth_code(const Axis* axis, u64 i) {
    return i < axis->count[0] ? axis->first[0] + i : axis->first[1] + (i - axis->count[0]);
}
HOST_DEVICE int contains_code(const Axis* axis, u64 code) {
    return code - axis->first[0] < axis->count[0] || code - axis->first[1] < axis->count[1];
}
HOST_DEVICE u64 draw_bits(const Axis* axis, u64* state) {
    u64 size = axis->count[0] + axis->count[1], random = draw_u64(state); // all of f64 wraps to 0
    return get_nth_code(axis, size ? MULTIPLY_HIGH(random, size) : random);
}
HOST_DEVICE u64 draw_uniform(const Axis* axis, u64* state) {
    double u = draw_unit(state), half_step = axis->exponent_bits ? 0 : 0.5;
    double v = fma(u, axis->hi + half_step, fma(-u, axis->lo - half_step, axis->lo - half_step));
    return encode_value(axis, fmin(fmax(v, axis->lo), axis->hi));
}
// log(v) for a positive normal v. Unlike libm's, it has the same bits on the CPU and the GPU.
HOST_DEVICE double compute_portable_log(double v) {
    int exponent;
    double significand = frexp(v, &exponent), t = (significand - 1) / (significand + 1), series = 0;
    for (int n = 35; n > 0; n -= 2) series = fma(series, t * t, 2.0 / n); // 2 atanh(t) / t, with |t| <= 1/3
    return fma((double)exponent, 0x1.62e42fefa39efp-1, t * series);
}
// Marsaglia's polar method. A draw outside `lo..hi` is rejected, so that range must not be improbable.
HOST_DEVICE u64 draw_normal(const Plan* plan, const Axis* axis, u64* state) {
    if (axis->lo == axis->hi) return draw_bits(axis, state);
    for (;;) {
        double u = fma(2, draw_unit(state), -1), w = fma(2, draw_unit(state), -1), square = fma(u, u, w * w);
        if (square >= 1 || square == 0) continue;
        double v = fma(u * sqrt(-2 * compute_portable_log(square) / square), plan->stddev, plan->mean);
        if (v >= axis->lo && v <= axis->hi) return encode_value(axis, v);
    }
}
// A number of at most `precision` significant bits, within 2^±max_scale, of either sign.
HOST_DEVICE double draw_short(u64* state, int precision, int max_scale) {
    int length = draw_between(state, 1, precision);
    double significand = (double)(draw_u64(state) >> (64 - length) | 1ull << (length - 1));
    int e = draw_between(state, -max_scale, max_scale);
    return draw_sign(state) * ldexp(significand, e - length + 1);
}

HOST_DEVICE u64 get_special_code(const Axis* axis, int index) {
    int k = index / 2;
    if (!axis->exponent_bits) { // 0..10, then 2^j - 1 for j up to 31
        double n = k <= 10 ? k : ldexp(1.0, 31 - (20 - k) * 3) - 1;
        return encode_value(axis, index & 1 ? -n - 1 : n);
    }
    u64 unit = 1ull << axis->mantissa_bits, one = (u64)get_max_exponent(axis) * unit, infinity = get_infinity_code(axis);
    u64 integer_threshold = one + (u64)axis->mantissa_bits * unit;
    const u64 codes[SPECIAL_VALUE_COUNT / 2] = {
        0, 1, unit - 1, unit, unit + 1, // zero and the subnormal boundary
        one - unit, one - 1, one, one + 1, one + unit / 2, // 0.5 to 1.5
        one + unit, one + unit + unit / 2, one + 2 * unit, // 2, 3, 4
        integer_threshold + 1, integer_threshold + unit, // the first values with a spacing of 1 and of 2
        infinity - 2 * unit, infinity - 2 * unit + 1, infinity - unit, infinity - 1, // where 1/x becomes subnormal
        infinity, infinity + unit / 2};
    return codes[k] | (index & 1 ? get_sign_bit(axis) : 0);
}

// The families of two or more arguments. On entry, `codes` holds random bit patterns.
HOST_DEVICE void draw_structured_input(const Plan* plan, u64* state, u64 codes[3]) {
    const Axis *x = &plan->axes[0], *y = &plan->axes[1];
    int precision = x->mantissa_bits + 1, max_exponent = get_max_exponent(x),
            max_scale = max_exponent / 3 < 12 ? max_exponent / 3 : 12;
    if (plan->family == FAMILY_EQUAL) {
        if (y->exponent_bits) codes[1] = codes[0];
    } else if (plan->family == FAMILY_EXACT_QUOTIENT) {
        int split = draw_between(state, 1, precision - 1);
        double divisor = draw_short(state, split, max_exponent / 2);
        codes[0] = encode_value(x, divisor * draw_short(state, precision - split, max_exponent / 2));
        codes[1] = encode_value(y, divisor);
    } else if (plan->family == FAMILY_SHORT) {
        int length = draw_between(state, 1, precision / 2 + 2), scale_limit = draw_between(state, 0, max_scale);
        for (int k = 0; k < 3; k++)
            if (k < plan->arity) codes[k] = encode_value(&plan->axes[k], draw_short(state, length, scale_limit));
    } else if (plan->family == FAMILY_INTEGER_POWER) {
        codes[0] = encode_value(x, draw_short(state, precision, 4));
        codes[1] = encode_value(y, rint(draw_short(state, 6, 0) * (1 << draw_between(state, 0, 5))));
    } else if (plan->family == FAMILY_HUGE_DIVISOR) {
        int e = max_exponent - draw_between(state, 0, 16);
        codes[0] = encode_value(x, ldexp(draw_short(state, precision, 0), e));
        e = get_max_exponent(y) - draw_between(state, 0, 2);
        codes[1] = encode_value(y, ldexp(draw_short(state, precision, 0), e));
    } else if (plan->family == FAMILY_NEAR_ONE) {
        int offset_exponent = draw_between(state, 1, precision);
        codes[0] = encode_value(x, 1 + ldexp(fma(2, draw_unit(state), -1), -offset_exponent));
        int e = offset_exponent + draw_between(state, -2, x->exponent_bits - 1);
        codes[1] = encode_value(y, ldexp(fma(2, draw_unit(state), -1), e));
    } else { // the last argument nearly cancels the others
        double product = decode_value(x, codes[0] = encode_value(x, draw_short(state, precision, max_scale)));
        if (plan->arity == 3)
            product *= decode_value(y, codes[1] = encode_value(y, draw_short(state, precision, max_scale)));
        double perturbation = ldexp((double)draw_between(state, -2, 2), 1 - precision);
        if (plan->arity == 3) codes[2] = encode_value(&plan->axes[2], -fma(product, perturbation, product));
        else codes[1] = encode_value(y, -fma(product, perturbation, product));
    }
}

HOST_DEVICE void input_at(const Plan* plan, u64 index, u64 codes[3]) {
    u64 state = mix_bits(mix_bits(plan->seed + ((u64)plan->family << 56)) + index), remainder_index = index;
    for (int k = 2; k >= 0; k--) {
        const Axis* axis = &plan->axes[k];
        if (k >= plan->arity) {
            codes[k] = 0;
        } else if (plan->family == FAMILY_ALL) {
            u64 size = axis->count[0] + axis->count[1],
                    quotient = k || remainder_index >= size ? remainder_index / size : 0;
            codes[k] = get_nth_code(axis, remainder_index - quotient * size);
            remainder_index = quotient;
        } else if (plan->family == FAMILY_SPECIAL) {
            codes[k] = get_special_code(axis, (int)(remainder_index % SPECIAL_VALUE_COUNT));
            remainder_index /= SPECIAL_VALUE_COUNT;
        } else if (plan->family == FAMILY_NORMAL) {
            codes[k] = draw_normal(plan, axis, &state);
        } else {
            codes[k] = plan->family == FAMILY_UNIFORM || plan->family == FAMILY_WORKING
                    ? draw_uniform(axis, &state) : draw_bits(axis, &state);
        }
    }
    if (plan->family > FAMILY_SPECIAL && plan->family <= FAMILY_CANCELLING) draw_structured_input(plan, &state, codes);
    for (int k = 0; k < 3; k++)
        if (plan->family > FAMILY_UNIFORM && k < plan->arity && !contains_code(&plan->axes[k], codes[k]))
            codes[k] = draw_bits(&plan->axes[k], &state);
}
