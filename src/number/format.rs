//! Defines the encoding of a data type's values.

use super::{Overflow, Real, ReferenceValue, Rounding, Value};

/// The use of a format's highest magnitudes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// The highest exponent holds the infinities and the NaNs.
    Ieee,
    /// The highest magnitude is NaN, and there is no infinity.
    NanOnly,
    /// Every code is a finite number.
    Finite,
    /// As `NanOnly`, with no sign, no zero and no subnormals: every number is a power of two.
    Exponent,
}

/// A binary floating-point format or, with no exponent bits, a signed integer.
///
/// A number's *code* is a sign bit and a magnitude. For a float that is its bit pattern, without any padding. A negative
/// integer n has the magnitude -n - 1. cuda/common/formats.cuh is the device implementation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub exponent_bits: u32,
    pub mantissa_bits: u32,
    pub encoding: Encoding,
    /// The two modes apply to [`super::ReferenceValue`] and [`Self::convert`], and not to [`Self::round`].
    pub rounding: Rounding,
    pub overflow: Overflow,
}

impl Format {
    pub const fn new(exponent_bits: u32, mantissa_bits: u32, encoding: Encoding) -> Self {
        Self { exponent_bits, mantissa_bits, encoding, rounding: Rounding::NearestEven, overflow: Overflow::Nonfinite }
    }

    pub fn is_integer(self) -> bool {
        self.exponent_bits == 0
    }

    pub fn is_unsigned(self) -> bool {
        self.encoding == Encoding::Exponent
    }

    pub fn has_infinity(self) -> bool {
        self.encoding == Encoding::Ieee
    }

    pub fn has_nan(self) -> bool {
        self.encoding != Encoding::Finite
    }

    fn bit_count(self) -> u32 {
        u32::from(!self.is_unsigned()) + self.exponent_bits + self.mantissa_bits
    }

    /// The size in memory. A format of under 8 bits takes the low bits of a byte.
    pub fn byte_count(self) -> usize {
        self.bit_count().div_ceil(8).next_power_of_two() as usize
    }

    /// The unused bits below the code in memory: 13 for tf32, and otherwise 0.
    pub fn padding_bits(self) -> u32 {
        if self.byte_count() == 1 { 0 } else { 8 * self.byte_count() as u32 - self.bit_count() }
    }

    pub fn sign_mask(self) -> u64 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    pub fn min_normal(self) -> u64 {
        1 << self.mantissa_bits
    }

    /// Valid only if [`Self::has_infinity`].
    pub fn infinity(self) -> u64 {
        self.sign_mask() - self.min_normal()
    }

    /// The canonical NaN. Without [`Self::has_nan`], this code is the largest number.
    pub fn nan(self) -> u64 {
        self.sign_mask() - 1
    }

    /// The code of the largest finite number.
    pub fn max_finite(self) -> u64 {
        if self.has_infinity() { self.infinity() - 1 } else { self.nan() - u64::from(self.has_nan()) }
    }

    /// The highest magnitude that is not NaN.
    pub fn max_magnitude(self) -> u64 {
        self.max_finite() + u64::from(self.has_infinity())
    }

    /// Whether no correct result is [`Self::poison`]. Otherwise only a second launch can reveal an unwritten output.
    pub fn has_poison(self) -> bool {
        self.byte_count() > 1 && !(self.is_integer() && self.overflow == Overflow::Saturate)
    }

    /// The initial value of an output buffer: for a float, a signalling NaN if it has one.
    pub fn poison(self) -> u64 {
        const PATTERN: u64 = 0xa5a5_a5a5_a5a5_a5a5;
        match self.encoding {
            _ if self.is_integer() => self.decode_storage_bits(PATTERN >> 32),
            Encoding::Ieee => self.sign_mask() | self.infinity() | (PATTERN & (self.min_normal() / 2 - 1)),
            _ => self.nan(),
        }
    }

    pub fn is_poison(self, code: u64) -> bool {
        self.has_poison() & (code == self.poison())
    }

    fn exponent_bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The exponent of the largest number. An integer is treated as one binade whose ULP is 1.
    pub fn max_exponent(self) -> i32 {
        match self.encoding {
            _ if self.is_integer() => self.mantissa_bits as i32,
            Encoding::Ieee | Encoding::Exponent => self.exponent_bias(),
            Encoding::NanOnly | Encoding::Finite => self.exponent_bias() + 1,
        }
    }

    /// The exponent of the smallest normal number.
    pub fn min_exponent(self) -> i32 {
        if self.is_integer() { self.max_exponent() } else { i32::from(!self.is_unsigned()) - self.exponent_bias() }
    }

    pub fn magnitude(self, code: u64) -> u64 {
        code & (self.sign_mask() - 1)
    }

    pub fn is_finite(self, code: u64) -> bool {
        self.magnitude(code) <= self.max_finite()
    }

    pub fn is_nan(self, code: u64) -> bool {
        self.magnitude(code) > self.max_magnitude()
    }

    pub fn is_zero(self, code: u64) -> bool {
        !self.is_unsigned() && (code == 0 || (!self.is_integer() && code == self.sign_mask()))
    }

    pub fn is_subnormal(self, code: u64) -> bool {
        !self.is_integer() && (1..self.min_normal()).contains(&self.magnitude(code))
    }

    /// Maps a subnormal to the zero of the same sign, and leaves other codes unchanged.
    pub fn flush_subnormal(self, code: u64) -> u64 {
        if self.is_subnormal(code) { code & self.sign_mask() } else { code }
    }

    pub fn canonicalize(self, code: u64) -> u64 {
        if self.is_nan(code) { self.nan() } else { code }
    }

    /// Equality with both zeros as one value, and all NaNs as one.
    pub fn is_same_value(self, a: u64, b: u64) -> bool {
        self.canonicalize(a) == self.canonicalize(b) || (self.is_zero(a) && self.is_zero(b))
    }

    /// The number of representable values from `a` to `b`, with both zeros as one value.
    pub fn distance(self, a: u64, b: u64) -> u64 {
        let distance_across_zero = self.magnitude(a) + self.magnitude(b) + u64::from(self.is_integer());
        if (a ^ b) & self.sign_mask() == 0 { a.abs_diff(b) } else { distance_across_zero }
    }

    /// Converts between an integer's code and its two's complement. A float is unchanged.
    fn complement_negative(self, bits: u64) -> u64 {
        if self.is_integer() && bits & self.sign_mask() != 0 { bits ^ (self.sign_mask() - 1) } else { bits }
    }

    /// Converts a code to its bit pattern in memory.
    pub fn convert_storage_bits(self, code: u64) -> u64 {
        self.complement_negative(code) << self.padding_bits()
    }

    /// Converts a bit pattern in memory to its code. Unused bits are ignored, as tensor cores ignore them.
    pub fn decode_storage_bits(self, bits: u64) -> u64 {
        self.complement_negative((bits >> self.padding_bits()) & (u64::MAX >> (64 - self.bit_count())))
    }

    /// The number of binades, of both signs.
    pub fn binade_count(self) -> usize {
        if self.is_integer() { 64 } else { 2 << self.exponent_bits }
    }

    pub fn binade_index(self, code: u64) -> usize {
        if self.is_integer() {
            return (code >> 31) as usize * 32 + self.magnitude(code).bit_width() as usize;
        }
        (code >> self.mantissa_bits) as usize
    }

    /// Whether a binade is negative, and its exponent. Zero and the subnormals lie just below the normals.
    pub fn decode_binade(self, binade: usize) -> (bool, i32) {
        let binades_per_sign = self.binade_count() / 2;
        let bias = if self.is_integer() { 1 } else { self.exponent_bias() };
        (binade >= binades_per_sign, (binade % binades_per_sign) as i32 - bias)
    }

    /// Decodes `code`. Every format is exactly representable in f64.
    pub fn widen(self, code: u64) -> f64 {
        let magnitude = self.magnitude(code);
        let absolute_value = if self.is_integer() {
            (magnitude + u64::from(code != magnitude)) as f64
        } else if self.mantissa_bits == 52 {
            f64::from_bits(magnitude)
        } else if !self.is_finite(code) {
            if self.is_nan(code) { f64::NAN } else { f64::INFINITY }
        } else {
            let index = magnitude + u64::from(self.is_unsigned());
            let exponent_offset = (index >> self.mantissa_bits).saturating_sub(1);
            let significand = index - (exponent_offset << self.mantissa_bits);
            scale(significand as f64, exponent_offset as i32 + self.min_exponent() - self.mantissa_bits as i32)
        };
        if code == magnitude { absolute_value } else { -absolute_value }
    }

    /// The code of a rounded magnitude, whose `index` is defined in cuda/abi/rounding.h.
    pub(super) fn encode_index(self, index: u64, is_negative: bool) -> u64 {
        let sign = if is_negative { self.sign_mask() } else { 0 };
        match self.encoding {
            Encoding::Exponent => index.saturating_sub(1),
            _ if self.is_integer() && is_negative => index.checked_sub(1).map_or(0, |magnitude| sign | magnitude),
            _ => sign | index,
        }
    }

    /// The code of the nearest number, ties to even. A format without infinity saturates, and e8m0 ignores the sign.
    pub fn round(self, value: f64) -> u64 {
        if self.is_integer() {
            return self.decode_storage_bits(u64::from(value.round_ties_even() as i32 as u32));
        }
        if value.is_nan() {
            return self.nan();
        }
        let exponent = (((value.to_bits() >> 52) & 0x7ff) as i32 - 1023).max(self.min_exponent());
        let max_index = self.max_magnitude() + u64::from(self.is_unsigned());
        if exponent > self.max_exponent() {
            return self.encode_index(max_index, value.is_sign_negative());
        }
        let significand = scale(value.abs(), self.mantissa_bits as i32 - exponent).round_ties_even();
        let index = (((exponent - self.min_exponent()) as u64) << self.mantissa_bits) + significand as u64;
        self.encode_index(index.min(max_index), value.is_sign_negative())
    }

    /// Whether [`Self::round`] changes `value` by no more than a rounding. An integer must be exact.
    pub fn can_encode(self, value: f64) -> bool {
        match self.encoding {
            Encoding::Ieee => true,
            _ if self.is_integer() => self.widen(self.round(value)) == value,
            _ if value.is_nan() => self.has_nan(),
            _ => ReferenceValue::from_enclosure(&Real::exact(value), self).is_some_and(|truth| truth.is_finite),
        }
    }

    pub fn to_value(self, code: u64) -> Value {
        let decoded = self.widen(code);
        if self.is_integer() { Value::Integer(decoded as i32) } else { Value::Float(decoded) }
    }
}

/// `value` × 2^`exponent`, for exponents within ±2044.
#[inline(always)]
pub(super) fn scale(value: f64, exponent: i32) -> f64 {
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    value * power(exponent / 2) * power(exponent - exponent / 2)
}

#[cfg(test)]
pub(crate) mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::number::Dtype;

    /// Small enough to test on every number and every pair.
    pub const F8: Format = Format::new(4, 3, Encoding::Ieee);

    #[test]
    fn every_code_of_a_small_format_round_trips_through_f64() {
        for format in Dtype::VARIANTS.iter().map(|dtype| dtype.format()).filter(|format| format.bit_count() < 20) {
            for code in 0..1 << format.bit_count() {
                assert_eq!(format.round(format.widen(code)), format.canonicalize(code));
                assert_eq!(format.decode_storage_bits(format.convert_storage_bits(code)), code);
            }
        }
    }

    #[test]
    fn f32_and_f64_agree_with_the_hardware() {
        let (single, double) = (Dtype::F32.format(), Dtype::F64.format());
        for i in 0..200_000u64 {
            let bits = i.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let value_f32 = f32::from_bits((bits >> 32) as u32);
            if value_f32.is_finite() {
                assert_eq!(single.widen(bits >> 32).to_bits(), f64::from(value_f32).to_bits());
                let perturbed = f64::from(value_f32) * 1.000_000_123;
                assert_eq!(single.round(perturbed), u64::from((perturbed as f32).to_bits()));
            }
            assert_eq!(double.round(f64::from_bits(bits)), double.canonicalize(bits));
        }
    }

    #[test]
    fn distance_counts_the_values_between() {
        let finite: Vec<u64> = (0..256).filter(|&code| F8.is_finite(code)).collect();
        for &a in &finite {
            for &b in &finite {
                let (lo, hi) = (F8.widen(a).min(F8.widen(b)), F8.widen(a).max(F8.widen(b)));
                let steps = finite
                    .iter()
                    .filter(|&&code| code != F8.sign_mask() && F8.widen(code) > lo && F8.widen(code) <= hi);
                assert_eq!(F8.distance(a, b), steps.count() as u64);
            }
        }
    }

    #[test]
    fn integer_codes_round_trip() {
        let format = Dtype::I32.format();
        for n in [i32::MIN, -2, -1, 0, 1, i32::MAX] {
            let code = format.round(f64::from(n));
            assert_eq!(format.to_value(code), Value::Integer(n));
            assert_eq!(format.convert_storage_bits(code) as u32 as i32, n);
        }
        assert_eq!(format.distance(format.round(-1.0), format.round(1.0)), 2);
        assert_eq!(format.convert_storage_bits(format.poison()), 0xa5a5_a5a5);
    }
}
