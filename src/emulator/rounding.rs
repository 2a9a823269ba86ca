//! Converts between floating-point formats, and rounds exact results in IEEE 754's four modes.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Down,
    Up,
}

impl Rounding {
    /// Whether a directed mode increases the magnitude of an inexact value of this sign.
    #[inline(always)]
    fn is_away_from_zero(self, is_negative: bool) -> bool {
        (is_negative & (self == Self::Down)) | (!is_negative & (self == Self::Up))
    }

    /// Rounds `magnitude / 2^shift` to an integer. `shift` is 1 to 63, and the top bit of `magnitude` is clear.
    #[inline(always)]
    fn shift_right(self, magnitude: u64, shift: u64, is_negative: bool) -> u64 {
        let fraction_mask = (1 << shift) - 1;
        let nearest = (fraction_mask >> 1) + (magnitude >> shift & 1);
        let directed = if self.is_away_from_zero(is_negative) { fraction_mask } else { 0 };
        (magnitude + if self == Self::NearestEven { nearest } else { directed }) >> shift
    }

    /// Whether a finite value beyond the largest finite number rounds to infinity.
    #[inline(always)]
    fn overflows_to_infinity(self, is_negative: bool) -> bool {
        (self == Self::NearestEven) | self.is_away_from_zero(is_negative)
    }

    #[inline(always)]
    pub fn round_to_integer(self, value: f64) -> f64 {
        match self {
            Self::NearestEven => value.round_ties_even(),
            Self::TowardZero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }
}

pub const F64_SIGN: u64 = 1 << 63;
pub const F64_QUIET_BIT: u64 = 1 << 51;
const F64_INFINITY: u64 = 0x7ff << 52;
const F64_MIN_NORMAL: u64 = 1 << 52;

/// A floating-point format of at most 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    pub mantissa_bits: u32,
    pub max_finite: u32,
}

impl Format {
    pub const F32: Self = Self::new(8, 23);
    pub const TF32: Self = Self::new(8, 10);
    pub const BF16: Self = Self::new(8, 7);
    pub const F16: Self = Self::new(5, 10);
    pub const E5M2: Self = Self::new(5, 2);
    /// This format has no infinity, and one NaN of each sign.
    pub const E4M3: Self = Self { max_finite: 0x7e, ..Self::new(4, 3) };

    const fn new(exponent_bits: u32, mantissa_bits: u32) -> Self {
        Self { exponent_bits, mantissa_bits, max_finite: (((1 << exponent_bits) - 1) << mantissa_bits) - 1 }
    }

    #[inline(always)]
    pub const fn get_bit_count(self) -> u32 {
        1 + self.exponent_bits + self.mantissa_bits
    }

    #[inline(always)]
    pub const fn get_sign_bit(self) -> u32 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    /// The GPU's canonical NaN, which is also the mask of a magnitude.
    #[inline(always)]
    pub const fn get_nan(self) -> u32 {
        self.get_sign_bit() - 1
    }

    #[inline(always)]
    pub const fn get_one(self) -> u32 {
        ((1 << (self.exponent_bits - 1)) - 1) << self.mantissa_bits
    }

    /// The difference between f64's exponent bias and this format's.
    #[inline(always)]
    const fn get_bias_difference(self) -> u64 {
        1024 - (1 << (self.exponent_bits - 1))
    }

    #[inline(always)]
    pub fn is_nan(self, bits: u32) -> bool {
        bits & self.get_nan() > (self.max_finite + 1).min(self.get_nan() - 1)
    }

    /// Replaces a subnormal with a zero of the same sign.
    #[inline(always)]
    pub fn flush(self, bits: u32) -> u32 {
        if bits & self.get_nan() < 1 << self.mantissa_bits { bits & self.get_sign_bit() } else { bits }
    }

    /// Clamps to [+0, 1]. NaN becomes +0.
    #[inline(always)]
    pub fn saturate(self, bits: u32) -> u32 {
        if bits > self.max_finite + 1 { 0 } else { bits.min(self.get_one()) }
    }

    /// Replaces negative numbers and -0 with +0.
    #[inline(always)]
    pub fn clamp_negative(self, bits: u32) -> u32 {
        if bits & self.get_sign_bit() != 0 { 0 } else { bits }
    }

    /// Converts the low bits of `bits` exactly. A NaN keeps its sign and payload.
    #[inline(always)]
    pub fn widen(self, bits: u32) -> f64 {
        let magnitude = bits & self.get_nan();
        let shifted = u64::from(magnitude) << (52 - self.mantissa_bits);
        let min_normal = (self.get_bias_difference() + 1) << 52;
        let subnormal = (f64::from_bits(min_normal | shifted) - f64::from_bits(min_normal)).to_bits();
        let finite = if shifted < F64_MIN_NORMAL { subnormal } else { shifted + (self.get_bias_difference() << 52) };
        let wide = if magnitude > self.max_finite { shifted | F64_INFINITY } else { finite };
        f64::from_bits(wide | u64::from(bits & self.get_sign_bit()) << (64 - self.get_bit_count()))
    }

    /// Rounds `value` to this format. A NaN becomes the canonical NaN.
    #[inline(always)]
    pub fn round(self, value: f64, rounding: Rounding) -> u32 {
        let (magnitude, is_negative) = (value.to_bits() & !F64_SIGN, value.is_sign_negative());
        let (exponent, min_exponent) = (magnitude >> 52, self.get_bias_difference() + 1);
        // A subnormal result has the exponent field 1, which is its leading bit, and a longer shift.
        let rebiased = magnitude - (exponent.clamp(1, min_exponent) - 1) * F64_MIN_NORMAL;
        let shift = (u64::from(52 - self.mantissa_bits) + min_exponent.saturating_sub(exponent)).min(63);
        let allows_infinity = rounding.overflows_to_infinity(is_negative) | (magnitude == F64_INFINITY);
        let limit = u64::from(self.max_finite) + u64::from(allows_infinity);
        let rounded = rounding.shift_right(rebiased, shift, is_negative).min(limit) as u32;
        if value.is_nan() { self.get_nan() } else { rounded | if is_negative { self.get_sign_bit() } else { 0 } }
    }
}

/// Returns `a + b` rounded to odd, so that rounding it again to a narrower format equals rounding the exact sum once.
/// `rounding` determines only the sign of an exact zero.
#[inline(always)]
pub fn add_to_odd(a: f64, b: f64, rounding: Rounding) -> f64 {
    let sum = a + b;
    let rounded_b = sum - a;
    let error = (a - (sum - rounded_b)) + (b - rounded_b);
    let truncated = sum.to_bits().wrapping_sub((sum.to_bits() ^ error.to_bits()) >> 63);
    let odd = if error.abs() > 0.0 { f64::from_bits(truncated | 1) } else { sum };
    if (sum == 0.0) & (rounding == Rounding::Down) { -(-a - b) } else { odd }
}

/// Returns `a * b + c`, rounded once toward zero, down or up. It is about twice as fast as `add_to_odd` and `round`.
#[inline(always)]
pub fn fma_f32_directed(a: f32, b: f32, c: f32, rounding: Rounding) -> f32 {
    // Negating twice gives an exact zero the sign that rounding down requires.
    let negate = |value: f32| f32::from_bits(value.to_bits() ^ u32::from(rounding == Rounding::Down) << 31);
    let nearest = negate(negate(a).mul_add(b, negate(c)));
    let (product, addend) = (f64::from(a) * f64::from(b), f64::from(c));
    let (larger, smaller) = if product.abs() > addend.abs() { (product, addend) } else { (addend, product) };
    // The subtraction is exact, so the sum has the sign of the rounding error.
    let error = (larger - f64::from(nearest)) + smaller;
    let is_negative = nearest.is_sign_negative();
    let (is_too_low, is_too_high) = (error > 0.0, error < 0.0);
    let step = if rounding.is_away_from_zero(is_negative) {
        i32::from(if is_negative { is_too_high } else { is_too_low })
    } else {
        -i32::from(if is_negative { is_too_low } else { is_too_high })
    };
    f32::from_bits(nearest.to_bits().wrapping_add_signed(step))
}

/// A finite nonzero number, `significand * 2^exponent`, with the leading bit of `significand` at index 125.
#[derive(Clone, Copy)]
struct Unpacked {
    significand: u128,
    exponent: i32,
}

impl Unpacked {
    fn from_product(a: f64, b: f64) -> Self {
        let [(a, a_exponent), (b, b_exponent)] = [a, b].map(|factor| {
            let magnitude = factor.abs().to_bits();
            let field = (magnitude >> 52).max(1);
            (u128::from(magnitude - (field - 1) * F64_MIN_NORMAL), field as i32 - 1075)
        });
        let shift = (a * b).leading_zeros() - 2;
        Self { significand: (a * b) << shift, exponent: a_exponent + b_exponent - shift as i32 }
    }

    /// The significand for another `exponent`. Its lowest bit is set if nonzero bits were shifted out.
    fn align(self, exponent: i32) -> u128 {
        if exponent <= self.exponent {
            return self.significand << (self.exponent - exponent);
        }
        let shift = (exponent - self.exponent).min(127) as u32;
        self.significand >> shift | u128::from(self.significand.trailing_zeros() < shift)
    }
}

/// Returns `a * b + c`, rounded once in any mode.
#[inline(never)]
pub fn fma_f64(a: f64, b: f64, c: f64, rounding: Rounding) -> f64 {
    let round_exact = || if rounding == Rounding::Down { -(-a).mul_add(b, -c) } else { a.mul_add(b, c) };
    if !(a.is_finite() && b.is_finite() && c.is_finite()) || a == 0.0 || b == 0.0 {
        return round_exact();
    }
    let with_sign = |magnitude: u128, is_negative| if is_negative { -(magnitude as i128) } else { magnitude as i128 };
    let product = Unpacked::from_product(a, b);
    let addend = (c != 0.0).then(|| Unpacked::from_product(c, 1.0));
    let exponent = addend.map_or(product.exponent, |addend| addend.exponent.max(product.exponent));
    let sum = with_sign(product.align(exponent), (a < 0.0) != (b < 0.0))
        + addend.map_or(0, |addend| with_sign(addend.align(exponent), c < 0.0));
    if sum == 0 {
        return round_exact();
    }
    let ulp_exponent = (exponent + sum.unsigned_abs().ilog2() as i32 - 52).max(-1074);
    let quarter_ulps = Unpacked { significand: sum.unsigned_abs(), exponent }.align(ulp_exponent - 2) as u64;
    let rounded = (((ulp_exponent + 1074) as u64) << 52) + rounding.shift_right(quarter_ulps, 2, sum < 0);
    let limit = F64_INFINITY - u64::from(!rounding.overflows_to_infinity(sum < 0));
    f64::from_bits(rounded.min(limit) | if sum < 0 { F64_SIGN } else { 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate_doubles() -> impl Iterator<Item = f64> {
        let states = std::iter::successors(Some(1u64), |state| Some(state.wrapping_mul(0xd134_2543_de82_ef95) + 1));
        // Every other value is within f32's exponent range.
        let limit_exponent = |bits: u64| bits & !F64_INFINITY | (860 + (bits >> 52) % 300) << 52;
        states.enumerate().map(move |(i, bits)| f64::from_bits(if i % 2 == 0 { bits } else { limit_exponent(bits) }))
    }

    #[test]
    fn rounding_to_f32_equals_the_cpu_conversion() {
        for value in generate_doubles().take(100_000).filter(|value| !value.is_nan()) {
            assert_eq!(Format::F32.round(value, Rounding::NearestEven), (value as f32).to_bits(), "{value:e}");
            let [low, high] = [Rounding::Down, Rounding::Up].map(|mode| f32::from_bits(Format::F32.round(value, mode)));
            assert!(f64::from(low) <= value && value <= f64::from(high) && high <= low.next_up(), "{value:e}");
        }
    }

    #[test]
    fn widening_then_rounding_is_the_identity() {
        for format in [Format::F16, Format::BF16, Format::E5M2, Format::E4M3] {
            for bits in 0..1 << format.get_bit_count() {
                let expected = if format.is_nan(bits) { format.get_nan() } else { bits };
                assert_eq!(format.round(format.widen(bits), Rounding::Up), expected, "{format:?}");
            }
        }
    }

    #[test]
    fn software_fma_equals_the_cpu_instruction() {
        let values: Vec<f64> = generate_doubles().filter(|value| value.is_finite()).take(50_000).collect();
        for &[a, b, c] in values.array_windows() {
            for c in [c, -(a * b), 0.0].into_iter().filter(|c| c.is_finite()) {
                assert_eq!(fma_f64(a, b, c, Rounding::NearestEven).to_bits(), a.mul_add(b, c).to_bits());
            }
        }
    }
}
