//! A bit-exact model of the special-function unit, which executes the `MUFU` instructions.
//!
//! The unit is the quadratic interpolator of Oberman and Siu (ARITH 2005), with the truncated squarer that the
//! envytools project documented for G80. sfu-coefficients.csv holds the coefficients, recovered from an H100's outputs.
//! Operands and results are bit patterns.

use std::{hint::select_unpredictable as select, sync::LazyLock};

use super::rounding::{Format, Rounding};
use crate::util::simd::run_vectorized;

const SIGN: u32 = 1 << 31;
const MANTISSA: u32 = (1 << 23) - 1;
const ONE: u32 = 127 << 23;
const INFINITY: u32 = 255 << 23;
const NAN: u32 = !SIGN;
/// Interpolated values are fixed-point numbers with this many fraction bits.
const FRACTION_BITS: i32 = 42;
/// The number of operands that are evaluated together.
const BLOCK_SIZE: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Rcp,
    Rsqrt,
    Sqrt,
    Ex2,
    Lg2,
    /// The operand is in turns. `sin.approx` first multiplies by 0x1.45f306p-3, rounding toward zero.
    Sin,
    Cos,
    Tanh,
    /// The operand and the result are the high words of f64 values.
    Rcp64High,
    Rsqrt64High,
    /// The operand and the result are in the low 16 bits.
    Ex2F16,
    TanhF16,
    Ex2Bf16,
    TanhBf16,
}

impl Function {
    pub fn evaluate(self, operand: u32) -> u32 {
        let table = self.get_table();
        self.evaluate_with(operand, |position| {
            table[get_segment(position)].interpolate(position, square_truncated(position))
        })
    }

    /// Replaces each operand with its result, using SIMD.
    pub fn evaluate_in_place(self, values: &mut [u32]) {
        let table = self.get_table();
        // Each function gets its own loops, which can then be vectorized.
        macro_rules! specialize {
            ($($variant:ident)*) => {
                match self {
                    $(Self::$variant => run_vectorized(
                        #[inline(always)]
                        || Self::$variant.evaluate_blocks(table, values),
                    ),)*
                }
            };
        }
        specialize!(Rcp Rsqrt Sqrt Ex2 Lg2 Sin Cos Tanh Rcp64High Rsqrt64High Ex2F16 TanhF16 Ex2Bf16 TanhBf16);
    }

    /// A loop that reads the table is not vectorized, so the model runs twice: before the interpolation, to find the
    /// positions, and after it. The compiler drops the unused half of each run.
    #[inline(always)]
    fn evaluate_blocks(self, table: &Table, operands: &mut [u32]) {
        let (mut positions, mut values) = ([0; BLOCK_SIZE], [0; BLOCK_SIZE]);
        for block in operands.chunks_mut(BLOCK_SIZE) {
            for (&operand, recorded_position) in block.iter().zip(&mut positions) {
                self.evaluate_with(operand, |position| {
                    *recorded_position = position;
                    0
                });
            }
            interpolate_block(table, &positions[..block.len()], &mut values);
            for (operand, &value) in block.iter_mut().zip(&values) {
                *operand = self.evaluate_with(*operand, |_| value);
            }
        }
    }

    fn get_table(self) -> &'static Table {
        static TABLES: LazyLock<[Table; 7]> =
            LazyLock::new(|| ["rcp", "rsqrt", "sqrt", "ex2", "lg2", "sin", "tanh"].map(parse_table));
        let [rcp, rsqrt, sqrt, ex2, lg2, sin, tanh] = &*TABLES;
        match self {
            Self::Rcp | Self::Rcp64High => rcp,
            Self::Rsqrt | Self::Rsqrt64High => rsqrt,
            Self::Sqrt => sqrt,
            Self::Ex2 | Self::Ex2F16 | Self::Ex2Bf16 => ex2,
            Self::Lg2 => lg2,
            Self::Sin | Self::Cos => sin,
            Self::Tanh | Self::TanhF16 | Self::TanhBf16 => tanh,
        }
    }

    #[inline(always)]
    fn evaluate_with(self, x: u32, interpolate: impl Interpolate) -> u32 {
        match self {
            Self::Rcp => evaluate_rcp::<23>(interpolate, x),
            Self::Rcp64High => evaluate_rcp::<20>(interpolate, x),
            Self::Rsqrt => evaluate_root::<23, true>(interpolate, x),
            Self::Rsqrt64High => evaluate_root::<20, true>(interpolate, x),
            Self::Sqrt => evaluate_root::<23, false>(interpolate, x),
            Self::Ex2 => evaluate_ex2(interpolate, x),
            Self::Lg2 => evaluate_lg2(interpolate, x),
            Self::Sin => evaluate_sine(interpolate, x, 0, x & SIGN),
            Self::Cos => evaluate_sine(interpolate, x, 1, 0),
            Self::Tanh => evaluate_tanh(interpolate, x),
            Self::Ex2F16 => truncate_to_f16(evaluate_ex2(interpolate, widen_f16(x))),
            Self::TanhF16 => truncate_to_f16(evaluate_tanh(interpolate, widen_f16(x))),
            Self::Ex2Bf16 => evaluate_ex2(interpolate, x << 16) >> 16,
            Self::TanhBf16 => evaluate_tanh(interpolate, x << 16) >> 16,
        }
    }
}

/// The coefficients of each segment. A position in a table is `segment << 17 | offset`.
type Table = [Coefficients; 128];

/// The function from a position to its interpolated value.
trait Interpolate: FnOnce(u32) -> i64 {}

impl<F: FnOnce(u32) -> i64> Interpolate for F {}

#[derive(Clone, Copy, Default)]
struct Coefficients {
    c0: i64,
    c1: i32,
    c2: i32,
}

impl Coefficients {
    #[inline(always)]
    fn interpolate(self, position: u32, square: u16) -> i64 {
        self.c0 + i64::from(self.c1) * i64::from(position & 0x1ffff) + i64::from(self.c2) * i64::from(square)
    }
}

fn parse_table(name: &str) -> Table {
    let mut table = [Coefficients::default(); _];
    let lines = include_str!("sfu-coefficients.csv").lines();
    for fields in lines.filter_map(|line| line.strip_prefix(name)?.strip_prefix(',')) {
        let numbers: Vec<i64> = fields.split(',').map(|field| field.parse().expect("an integer")).collect();
        table[numbers[0] as usize] = Coefficients { c0: numbers[1], c1: numbers[2] as i32, c2: numbers[3] as i32 };
    }
    table
}

#[inline(always)]
fn get_segment(position: u32) -> usize {
    (position >> 17) as usize % 128
}

#[inline(never)]
fn interpolate_block(table: &Table, positions: &[u32], values: &mut [i64; BLOCK_SIZE]) {
    run_vectorized(
        #[inline(always)]
        || {
            let (mut squares, mut set_in_any, mut set_in_all) = ([0; BLOCK_SIZE], 0, u32::MAX);
            for (&position, square) in positions.iter().zip(&mut squares) {
                (*square, set_in_any, set_in_all) =
                    (square_truncated(position), set_in_any | position, set_in_all & position);
            }
            let lanes = values.iter_mut().zip(positions.iter().zip(&squares));
            // Consecutive inputs usually share a segment.
            if get_segment(set_in_any) == get_segment(set_in_all) {
                let coefficients = table[get_segment(set_in_all)];
                for (value, (&position, &square)) in lanes {
                    *value = coefficients.interpolate(position, square);
                }
            } else {
                interpolate_scattered(table, lanes);
            }
        },
    );
}

/// Not inlined, because scalar code is faster than gather instructions on many CPUs.
#[inline(never)]
fn interpolate_scattered<'a>(table: &Table, lanes: impl Iterator<Item = (&'a mut i64, (&'a u32, &'a u16))>) {
    lanes.for_each(|(value, (&position, &square))| *value = table[get_segment(position)].interpolate(position, square));
}

/// For a function whose value at position 0 is exactly 1.
#[inline(always)]
fn interpolate_from_one(interpolate: impl Interpolate, position: u32) -> i64 {
    select(position == 0, 1 << FRACTION_BITS, interpolate(position))
}

/// Half the sum of `offset >> (18 - i)` over the set bits i of the 17-bit offset. The products of two of the high 8
/// bits are all kept, those of two low bits are all dropped, and each mixed product occurs twice.
#[inline(always)]
fn square_truncated(position: u32) -> u16 {
    let (high, low) = ((position >> 9 & 0xff) as u16, (position & 0x1ff) as u16);
    let mixed = |bit: u32| select(high & 1 << bit != 0, low >> (9 - bit), 0);
    ((high * high) >> 1) + mixed(1) + mixed(2) + mixed(3) + mixed(4) + mixed(5) + mixed(6) + mixed(7)
}

/// Truncates `value * 2^(exponent - 42)` to a 32-bit format with `M` mantissa bits. Subnormal results are zero.
#[inline(always)]
fn pack<const M: u32>(value: i64, exponent: i32) -> u32 {
    // Converts a value below 2^52 without an instruction that AVX2 lacks.
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    let wide = (f64::from_bits(TWO_TO_52.to_bits() | value as u64) - TWO_TO_52).to_bits();
    let rebias = (exponent - FRACTION_BITS + get_bias::<M>() - 1023) << M;
    let bits = ((wide >> (52 - M)) as i32).wrapping_add(rebias);
    select((bits < 1 << M) | (value == 0), 0, bits as u32)
}

#[inline(always)]
const fn get_bias<const M: u32>() -> i32 {
    (1 << (30 - M)) - 1
}

/// The unbiased exponent, and the mantissa extended to 23 bits.
#[inline(always)]
fn unpack<const M: u32>(x: u32) -> (i32, u32) {
    (((x & !SIGN) >> M) as i32 - get_bias::<M>(), x << (23 - M) & MANTISSA)
}

/// Selects among the results for each class of `x`. A subnormal counts as a zero.
#[inline(always)]
fn select_by_class<const M: u32>(x: u32, for_zero: u32, for_normal: u32, for_infinity: u32) -> u32 {
    let (magnitude, infinity) = (x & !SIGN, SIGN - (1 << M));
    let for_finite = select(magnitude < 1 << M, for_zero, for_normal);
    let for_non_finite = select(magnitude == infinity, for_infinity, NAN);
    select(magnitude < infinity, for_finite, for_non_finite)
}

#[inline(always)]
fn reject_negative(x: u32, result: u32) -> u32 {
    select(x & SIGN != 0, NAN, result)
}

#[inline(always)]
fn evaluate_rcp<const M: u32>(interpolate: impl Interpolate, x: u32) -> u32 {
    let ((exponent, mantissa), sign) = (unpack::<M>(x), x & SIGN);
    let magnitude = pack::<M>(interpolate_from_one(interpolate, mantissa << 1), -exponent);
    select_by_class::<M>(x, sign | (SIGN - (1 << M)), sign | magnitude, sign)
}

#[inline(always)]
fn evaluate_root<const M: u32, const IS_RECIPROCAL: bool>(interpolate: impl Interpolate, x: u32) -> u32 {
    let ((exponent, mantissa), infinity) = (unpack::<M>(x), SIGN - (1 << M));
    let value = interpolate_from_one(interpolate, (exponent as u32 & 1) << 23 | mantissa);
    let (for_zero, exponent, for_infinity) =
        if IS_RECIPROCAL { (infinity, -(exponent >> 1), 0) } else { (0, exponent >> 1, infinity) };
    let for_normal = reject_negative(x, pack::<M>(value, exponent));
    select_by_class::<M>(x, x & SIGN | for_zero, for_normal, reject_negative(x, for_infinity))
}

/// `floor(|x| * 2^fraction_bits)` modulo 2^32, for a normal `x`.
#[inline(always)]
fn convert_to_fixed_point(x: u32, fraction_bits: i32) -> u32 {
    let (exponent, mantissa) = unpack::<23>(x);
    let (significand, shift) = (mantissa | 1 << 23, exponent + fraction_bits - 23);
    significand.unbounded_shl(shift as u32) | significand.unbounded_shr(-shift as u32)
}

#[inline(always)]
fn evaluate_ex2(interpolate: impl Interpolate, x: u32) -> u32 {
    let (magnitude, is_negative) = (convert_to_fixed_point(x, 23), x & SIGN != 0);
    let fixed = select(is_negative, (!magnitude).wrapping_add(u32::from(magnitude & MANTISSA == 0)), magnitude);
    let in_range = pack::<23>(interpolate(fixed & MANTISSA), fixed as i32 >> 23);
    let limit = select(is_negative, 0, INFINITY);
    select_by_class::<23>(x, ONE, select(unpack::<23>(x).0 >= 7, limit, in_range), limit)
}

#[inline(always)]
fn evaluate_lg2(interpolate: impl Interpolate, x: u32) -> u32 {
    let (exponent, mantissa) = unpack::<23>(x);
    let fixed = (interpolate(mantissa) >> 6) + (i64::from(exponent) << 36);
    let result = pack::<23>(select(fixed < 0, !fixed, fixed), 6) | select(fixed < 0, SIGN, 0);
    let for_normal = reject_negative(x, select(x == ONE, 0, result));
    select_by_class::<23>(x, SIGN | INFINITY, for_normal, reject_negative(x, INFINITY))
}

#[inline(always)]
fn evaluate_sine(interpolate: impl Interpolate, x: u32, quadrant_offset: u32, sign: u32) -> u32 {
    let phase = convert_to_fixed_point(x, 25);
    let quadrant = (phase >> 23) + quadrant_offset;
    let position = select(quadrant & 1 != 0, !phase, phase) & MANTISSA;
    let result = pack::<23>(interpolate(position), 0) | (quadrant & 2) << 30 ^ sign;
    select_by_class::<23>(x, result, result, NAN)
}

#[inline(always)]
fn evaluate_tanh(interpolate: impl Interpolate, x: u32) -> u32 {
    /// For the binades 2^-8 to 2^2: the base-2 logarithm of the segment count, and the first segment.
    const SEGMENT_BITS: [u32; 11] = [0, 0, 0, 1, 1, 2, 2, 2, 3, 4, 3];
    const FIRST_SEGMENTS: [u32; 11] = [0, 1, 2, 3, 5, 7, 11, 15, 19, 27, 43];
    let ((exponent, mantissa), sign) = (unpack::<23>(x), x & SIGN);
    let binade = (exponent + 8).clamp(0, 10) as usize;
    let position = (FIRST_SEGMENTS[binade] << 17) + (mantissa >> (6 - SEGMENT_BITS[binade]));
    let interpolated = pack::<23>(interpolate(position), 0);
    let magnitude = select(exponent > 2, ONE, interpolated);
    select_by_class::<23>(x, x, select(exponent < -8, x, sign | magnitude), sign | ONE)
}

#[inline(always)]
fn widen_f16(x: u32) -> u32 {
    (Format::F16.widen(x) as f32).to_bits()
}

#[inline(always)]
fn truncate_to_f16(x: u32) -> u32 {
    let value = f64::from(f32::from_bits(x));
    Format::F16.round(select(value >= 65536.0, f64::INFINITY, value), Rounding::TowardZero)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn squarer_equals_the_sum_of_truncated_partial_products() {
        for offset in 0..1u32 << 17 {
            let sum: u32 = (0..17).filter(|bit| offset >> bit & 1 != 0).map(|bit| offset >> (18 - bit)).sum();
            assert_eq!(u32::from(square_truncated(offset)), sum >> 1, "offset {offset}");
        }
    }
}
