// The number formats. A value's code is its sign and magnitude; for a float, that is its bit pattern.
#pragma once
#include "common/double_bits.cuh"

// An f32 magnitude times 2^exponent, with a sign. The sign comes last, since a GPU's product drops that of a NaN.
INLINE float scale_magnitude(u32 f32_bits, int exponent, u32 is_negative) {
    return __uint_as_float(__float_as_uint(__uint_as_float(f32_bits) * __uint_as_float((127 + exponent) << 23)) | is_negative << 31);
}

// The traits of a result with nearest-even rounding and no saturation. `RoundedFormat` overrides them.
struct PlainFormat {
    static constexpr bool IS_PLAIN = true, HAS_POISON = true;
};

// An IEEE 754 binary format with E exponent bits and M mantissa bits, stored as S, with codes of type C.
template <int E, int M, class S, class C> struct BinaryFormat : PlainFormat {
    typedef S Stored;
    typedef C Code;
    static constexpr bool INTEGER = false;
    static constexpr int MANTISSA = M, EMAX = (1 << (E - 1)) - 1, EMIN = 1 - EMAX, BINADES = 2 << E;
    static constexpr C SIGN = C(1) << (E + M), MIN_NORMAL = C(1) << M, INFINITE = SIGN - MIN_NORMAL;
    static constexpr C NOT_A_NUMBER = SIGN - 1;
    // The bits that every quiet NaN has set, and that the poison does not.
    static constexpr C QUIET_NAN_BITS = INFINITE | MIN_NORMAL / 2;
    // A signalling NaN, which no arithmetic operation returns.
    static constexpr S POISON = S(SIGN | INFINITE | (0xa5a5a5a5a5a5a5a5ull & (MIN_NORMAL / 2 - 1)));

    static INLINE C code(S stored) { return stored; }
    static INLINE C magnitude(C c) { return c & (SIGN - 1); }
    static INLINE bool finite(C c) { return magnitude(c) < INFINITE; }
    static INLINE bool nan(C c) { return magnitude(c) > INFINITE; }
    static INLINE bool zero(C c) { return magnitude(c) == 0; }
    static INLINE bool normal(C c) { return magnitude(c) - MIN_NORMAL < INFINITE - MIN_NORMAL; }
    static INLINE bool subnormal(C c) { return magnitude(c) - 1 < MIN_NORMAL - 1; }
    static INLINE C flushed(C c) { return subnormal(c) ? c & SIGN : c; }
    static INLINE C canonical(C c) { return nan(c) ? NOT_A_NUMBER : c; }
    static INLINE u32 binade(C c) { return u32(c >> M); }
    // The number of representable values from `a` to `b`. Both zeros count as one value.
    static INLINE C distance(C a, C b) {
        return ((a ^ b) & SIGN) ? magnitude(a) + magnitude(b) : max(a, b) - min(a, b);
    }
    static INLINE double widen(C c) {
        if constexpr (M == 52) {
            return double_of(c);
        } else if constexpr (E == 8) {
            return __uint_as_float(c << (23 - M));
        } else {
            u32 f32_bits = magnitude(c) << (23 - M);
            return scale_magnitude(finite(c) ? f32_bits : f32_bits | 0x7f800000, 127 - EMAX, c >> (E + M));
        }
    }
};

typedef BinaryFormat<5, 10, u16, u32> F16;
typedef BinaryFormat<8, 7, u16, u32> BF16;
typedef BinaryFormat<8, 23, u32, u32> F32;
typedef BinaryFormat<11, 52, u64, u64> F64;
typedef BinaryFormat<5, 2, unsigned char, u32> E5M2;

// It is stored as an f32, whose low 13 bits are ignored.
struct TF32 : BinaryFormat<8, 10, u32, u32> {
    static constexpr u32 POISON = BinaryFormat<8, 10, u32, u32>::POISON << 13;

    static INLINE u32 code(u32 stored) { return stored >> 13; }
    static INLINE double widen(u32 c) { return __uint_as_float(c << 13); }
};

// A format in the low bits of a byte, with no infinity. If HAS_NAN, its highest magnitude is NaN.
template <int E, int M, bool HAS_NAN> struct FiniteFormat : BinaryFormat<E, M, unsigned char, u32> {
    static constexpr u32 MAX_MAGNITUDE = (1u << (E + M)) - 1, QUIET_NAN_BITS = MAX_MAGNITUDE;
    static constexpr unsigned char POISON = MAX_MAGNITUDE;

    static INLINE u32 code(unsigned char stored) { return stored & (2 * MAX_MAGNITUDE + 1); }
    static INLINE bool nan(u32 c) { return HAS_NAN && (c & MAX_MAGNITUDE) == MAX_MAGNITUDE; }
    static INLINE bool finite(u32 c) { return !nan(c); }
    static INLINE bool normal(u32 c) { return (c & MAX_MAGNITUDE) >> M != 0 && !nan(c); }
    static INLINE u32 canonical(u32 c) { return nan(c) ? MAX_MAGNITUDE : c; }
    static INLINE double widen(u32 c) {
        return scale_magnitude(nan(c) ? 0x7fffffff : (c & MAX_MAGNITUDE) << (23 - M), 128 - (1 << (E - 1)), c >> (E + M));
    }
};

typedef FiniteFormat<4, 3, true> E4M3;
typedef FiniteFormat<2, 3, false> E2M3;
typedef FiniteFormat<3, 2, false> E3M2;
typedef FiniteFormat<2, 1, false> E2M1;

// The code c is 2^(c - 127). There is no sign and no zero.
struct E8M0 : FiniteFormat<8, 0, true> {
    static INLINE bool zero(u32) { return false; }
    static INLINE bool normal(u32 c) { return !nan(c); }
    static INLINE double widen(u32 c) { return nan(c) ? QUIET_NAN : power_of_two(int(c) - 127); }
};

// A negative n has the magnitude -n - 1, so that every i32 has a code.
struct I32 : PlainFormat {
    typedef u32 Stored;
    typedef u32 Code;
    static constexpr bool INTEGER = true;
    static constexpr int BINADES = 64;
    static constexpr u32 SIGN = 1u << 31, MIN_NORMAL = 1, POISON = 0xa5a5a5a5;

    static INLINE u32 code(u32 stored) { return stored ^ (u32(int(stored) >> 31) >> 1); }
    static INLINE bool finite(u32) { return true; }
    static INLINE bool nan(u32) { return false; }
    static INLINE bool zero(u32 c) { return c == 0; }
    static INLINE bool normal(u32 c) { return c != 0; }
    static INLINE bool subnormal(u32) { return false; }
    static INLINE u32 flushed(u32 c) { return c; }
    static INLINE u32 canonical(u32 c) { return c; }
    static INLINE u32 binade(u32 c) { return (c >> 31) * 32 + 32 - __clz(c & ~SIGN); }
    static INLINE u32 distance(u32 a, u32 b) {
        u32 p = code(a) ^ SIGN, q = code(b) ^ SIGN;
        return max(p, q) - min(p, q);
    }
    static INLINE double widen(u32 c) { return int(code(c)); }
};

// The base of a result type that also defines `RoundingRule get_rule()`, which returns its modes as constants.
// If no code is spare, the host detects unwritten outputs.
template <class Format> struct RoundedFormat : Format {
    static constexpr bool IS_PLAIN = false, HAS_POISON = sizeof(typename Format::Stored) > 1 && !Format::INTEGER;
};
