//! Integer arithmetic.

use super::{
    DecodeResult, Decoder,
    compare::take_predicate_pair,
    convert::IntegerType,
    statement::{Operand, Register},
};
use crate::emulator::lanes::{Source, WideSource};

/// The `-` or `~` of an addend. The adder computes `-x` as `!x + 1`, which determines its carry out.
#[derive(Clone, Copy)]
struct Complement {
    xor_mask: u32,
    increment: u32,
}

fn take_complemented<'a>(decoder: &mut Decoder<'a>) -> DecodeResult<(Operand<'a>, Complement)> {
    let operand = decoder.statement.take_operand()?;
    let xor_mask = if operand.is_negated || operand.is_inverted { u32::MAX } else { 0 };
    let complement = Complement { xor_mask, increment: operand.is_negated.into() };
    Ok((Operand { is_negated: false, is_inverted: false, ..operand }, complement))
}

/// Returns an operand and a constant, whose sum is the addend.
fn take_addend(decoder: &mut Decoder) -> DecodeResult<(Source, u32)> {
    let (operand, complement) = take_complemented(decoder)?;
    Ok((decoder.resolve_integer(operand)?.xor(complement.xor_mask), complement.increment))
}

/// The sum of `increment` and, with `.X`, of `count` carry predicates.
fn take_carry_in(decoder: &mut Decoder, count: usize, increment: u32) -> DecodeResult<Source> {
    if !decoder.statement.take_flag("X") {
        return Ok(Source::from_constant(increment));
    }
    let first = decoder.take_predicate()?.and(1);
    let second = if count == 2 { decoder.take_predicate()?.and(1) } else { Source::ZERO };
    if increment == 0 && second.get_constant() == Some(0) {
        return Ok(first);
    }
    Ok(compute!(decoder, |first, second| first + second + increment))
}

/// Writes the sum of `terms`. The two carry predicates add up to the sum's high word, which is at most 2.
fn write_sum(
    decoder: &mut Decoder,
    destination: Register,
    carries: &[Option<Register>],
    terms: [Source; 4],
) -> DecodeResult {
    let [a, b, c, d] = terms;
    for (threshold, carry) in (0..).zip(carries.iter().flatten()) {
        let has_carry = compute!(decoder, |a, b, c, d| {
            let (first, second) = (a.overflowing_add(b), c.overflowing_add(d));
            u32::from(first.1) + u32::from(second.1) + u32::from(first.0.overflowing_add(second.0).1) > threshold
        });
        decoder.write(*carry, has_carry)?;
    }
    let sum = compute!(decoder, |a, b, c, d| a.wrapping_add(b).wrapping_add(c).wrapping_add(d));
    decoder.write(destination, sum)
}

pub fn decode_iadd3(decoder: &mut Decoder) -> DecodeResult {
    let destination = decoder.take_destination()?;
    let carries = [decoder.take_optional_predicate_destination()?, decoder.take_optional_predicate_destination()?];
    let [a, b, c] = [take_addend(decoder)?, take_addend(decoder)?, take_addend(decoder)?];
    let carry_in = take_carry_in(decoder, 2, a.1 + b.1 + c.1)?;
    write_sum(decoder, destination, &carries, [a.0, b.0, c.0, carry_in])
}

/// `(a << shift) + b`. With `.HI`, the first term is the high word of a shifted 64-bit value.
pub fn decode_lea(decoder: &mut Decoder) -> DecodeResult {
    let (destination, carry) = (decoder.take_destination()?, decoder.take_optional_predicate_destination()?);
    let (operand, complement) = take_complemented(decoder)?;
    let (a, (b, b_increment)) = (decoder.resolve_integer(operand)?, take_addend(decoder)?);
    let (low, high) = if !decoder.statement.take_flag("HI") {
        (Source::ZERO, a)
    } else if decoder.statement.take_flag("SX32") {
        (a, compute!(decoder, |a| (a as i32 >> 31) as u32))
    } else {
        (a, decoder.take_integer()?)
    };
    let shift = decoder.statement.take_integer()? as u32 % 32;
    let shifted = compute!(decoder, |low, high| high << shift | low >> 1 >> (31 - shift));
    let carry_in = take_carry_in(decoder, 1, complement.increment + b_increment)?;
    write_sum(decoder, destination, &[carry], [shifted.xor(complement.xor_mask), b, Source::ZERO, carry_in])
}

pub fn decode_imad(decoder: &mut Decoder) -> DecodeResult {
    let (destination, is_signed) = (decoder.take_destination()?, !decoder.statement.take_flag("U32"));
    if let Some(is_wide) = decoder.statement.take_choice(&[("WIDE", true), ("HI", false)]) {
        let sum = emit_wide_multiply_add(decoder, is_signed)?;
        return if is_wide { decoder.write_wide(destination, sum) } else { decoder.write(destination, sum.high) };
    }
    // These are nvdisasm's names for special values of the operands.
    decoder.statement.take_choice(&[("MOV", ()), ("IADD", ()), ("SHL", ())]);
    let (a, b, (c, increment)) = (decoder.take_integer()?, decoder.take_integer()?, take_addend(decoder)?);
    let carry_in = take_carry_in(decoder, 1, increment)?;
    if a == Source::ZERO && carry_in == Source::ZERO {
        return decoder.write(destination, c);
    }
    let result = compute!(decoder, |a, b, c, carry_in| a.wrapping_mul(b).wrapping_add(c).wrapping_add(carry_in));
    decoder.write(destination, result)
}

/// `a * b + c` with a 64-bit `c`.
fn emit_wide_multiply_add(decoder: &mut Decoder, is_signed: bool) -> DecodeResult<WideSource> {
    let carry = decoder.take_optional_predicate_destination()?;
    let (a, b, (operand, complement)) = (decoder.take_integer()?, decoder.take_integer()?, take_complemented(decoder)?);
    let WideSource { low, high } = decoder.resolve_wide(operand)?;
    let c = WideSource { low: low.xor(complement.xor_mask), high: high.xor(complement.xor_mask) };
    let carry_in = take_carry_in(decoder, 1, complement.increment)?;
    let multiply = move |a: u32, b: u32| {
        if is_signed { (i64::from(a as i32) * i64::from(b as i32)) as u64 } else { u64::from(a) * u64::from(b) }
    };
    if let Some(carry) = carry {
        let has_carry = compute!(decoder, |a, b, c, carry_in| multiply(a, b).carrying_add(c, carry_in != 0).1);
        decoder.write(carry, has_carry)?;
    }
    Ok(if carry_in == Source::ZERO {
        compute!(decoder, |a, b, c| multiply(a, b).wrapping_add(c))
    } else {
        compute!(decoder, |a, b, c, carry_in| multiply(a, b).wrapping_add(c).wrapping_add(carry_in.into()))
    })
}

pub fn decode_iabs(decoder: &mut Decoder) -> DecodeResult {
    let (destination, a) = (decoder.take_destination()?, decoder.take_integer()?);
    let result = compute!(decoder, |a| (a as i32).unsigned_abs());
    decoder.write(destination, result)
}

/// The dot product of four bytes with four bytes, or of two halves with two bytes, plus `c`.
pub fn decode_idp(decoder: &mut Decoder) -> DecodeResult {
    let destination = decoder.take_destination()?;
    let (term_count, first_byte) = match decoder.statement.require_choice(&[("4A", 4), ("2A", 2)])? {
        4 => (4, 0),
        _ => (2, decoder.statement.require_choice(&[("LO", 0), ("HI", 2)])?),
    };
    let (a_type, b_type) = (IntegerType::require(decoder, 32 / term_count)?, IntegerType::require(decoder, 8)?);
    let (a, b, mut sum) = (decoder.take_integer()?, decoder.take_integer()?, decoder.take_integer()?);
    for index in 0..term_count {
        let (a_shift, b_shift) = (index * a_type.bit_count, 8 * (first_byte + index));
        sum = compute!(decoder, |a, b, sum| a_type
            .extend(a >> a_shift)
            .wrapping_mul(b_type.extend(b >> b_shift))
            .wrapping_add(sum));
    }
    decoder.write(destination, sum)
}

/// The elements of a register: one integer, or two of 16 bits.
#[derive(Clone, Copy)]
struct Elements {
    is_packed: bool,
    is_signed: bool,
}

impl Elements {
    fn take(decoder: &mut Decoder) -> Self {
        let choices = [("U32", (false, false)), ("S16x2", (true, true)), ("U16x2", (true, false))];
        let (is_packed, is_signed) = decoder.statement.take_choice(&choices).unwrap_or((false, true));
        Self { is_packed, is_signed }
    }

    /// The exclusive or with this makes unsigned comparisons order the elements.
    fn get_bias(self) -> u32 {
        match self {
            Self { is_signed: false, .. } => 0,
            Self { is_packed: true, .. } => 0x8000_8000,
            Self { is_packed: false, .. } => 0x8000_0000,
        }
    }

    fn take_sum(self, decoder: &mut Decoder) -> DecodeResult<Source> {
        if self.is_packed {
            let (a, b) = (decoder.take_integer()?, decoder.take_integer()?);
            return Ok(compute!(decoder, |a, b| (a & !0xffff).wrapping_add(b) & !0xffff | a.wrapping_add(b) & 0xffff));
        }
        let ((a, a_increment), (b, b_increment)) = (take_addend(decoder)?, take_addend(decoder)?);
        let increment = a_increment + b_increment;
        Ok(compute!(decoder, |a, b| a.wrapping_add(b).wrapping_add(increment)))
    }

    fn emit_extremum(self, decoder: &mut Decoder, a: Source, b: Source, is_minimum: Source) -> Source {
        // The maximum is the complement of the minimum of the complements.
        let bias = (!is_minimum).xor(self.get_bias());
        if !self.is_packed {
            return compute!(decoder, |a, b, bias| (a ^ bias).min(b ^ bias) ^ bias);
        }
        compute!(decoder, |a, b, bias| {
            let find_minimum = |mask: u32| ((a ^ bias) & mask).min((b ^ bias) & mask);
            (find_minimum(0xffff) | find_minimum(!0xffff)) ^ bias
        })
    }

    /// The minimum of `values` if the predicate operand is true, and otherwise their maximum.
    fn take_extremum(self, decoder: &mut Decoder, values: &[Source], allows_relu: bool) -> DecodeResult<Source> {
        let is_minimum = decoder.take_predicate()?;
        let mut result = values[1..].iter().fold(values[0], |a, &b| self.emit_extremum(decoder, a, b, is_minimum));
        if self.is_signed && allows_relu && decoder.statement.take_flag("RELU") {
            result = self.emit_extremum(decoder, result, Source::ZERO, !Source::TRUE);
        }
        Ok(result)
    }
}

pub fn decode_viadd(decoder: &mut Decoder) -> DecodeResult {
    let destination = decoder.take_destination()?;
    let sum = Elements { is_packed: decoder.statement.take_flag("16x2"), is_signed: false }.take_sum(decoder)?;
    decoder.write(destination, sum)
}

pub fn decode_vimnmx<const OPERAND_COUNT: usize>(decoder: &mut Decoder) -> DecodeResult {
    let (destination, elements) = (decoder.take_destination()?, Elements::take(decoder));
    let has_predicates = OPERAND_COUNT == 2 && elements.is_packed && decoder.statement.is_predicate_next();
    let predicates = has_predicates.then(|| take_predicate_pair(decoder)).transpose()?;
    let values: Vec<Source> = (0..OPERAND_COUNT).map(|_| decoder.take_integer()).collect::<DecodeResult<_>>()?;
    let (first, result) = (values[0], elements.take_extremum(decoder, &values, !has_predicates)?);
    // The predicates tell whether each half is that of the first operand.
    for (predicate, mask) in predicates.into_iter().flatten().zip([0xffff, 0xffff_0000]) {
        let is_first = compute!(decoder, |first, result| (first ^ result) & mask == 0);
        decoder.write(predicate, is_first)?;
    }
    decoder.write(destination, result)
}

pub fn decode_viaddmnmx(decoder: &mut Decoder) -> DecodeResult {
    let (destination, elements) = (decoder.take_destination()?, Elements::take(decoder));
    let values = [elements.take_sum(decoder)?, decoder.take_integer()?];
    let result = elements.take_extremum(decoder, &values, true)?;
    decoder.write(destination, result)
}

pub fn decode_vabsdiff(decoder: &mut Decoder) -> DecodeResult {
    let destination = decoder.take_destination()?;
    let bias = Elements { is_packed: false, is_signed: !decoder.statement.take_flag("U32") }.get_bias();
    let (a, b, c) = (decoder.take_integer()?.xor(bias), decoder.take_integer()?.xor(bias), decoder.take_integer()?);
    let result = compute!(decoder, |a, b, c| a.abs_diff(b).wrapping_add(c));
    decoder.write(destination, result)
}

/// The absolute differences of four bytes: packed, or with `.ACC`, added to `c`.
pub fn decode_vabsdiff4(decoder: &mut Decoder) -> DecodeResult {
    let destination = decoder.take_destination()?;
    decoder.statement.require_flag("U8")?;
    let (a, b, mut result) = (decoder.take_integer()?, decoder.take_integer()?, decoder.take_integer()?);
    let accumulates = decoder.statement.take_flag("ACC");
    if !accumulates && result != Source::ZERO {
        return Err("expected RZ as the last operand".into());
    }
    for shift in [0, 8, 16, 24] {
        let result_shift = if accumulates { 0 } else { shift };
        result = compute!(decoder, |a, b, result| result
            .wrapping_add((a >> shift & 0xff).abs_diff(b >> shift & 0xff) << result_shift));
    }
    decoder.write(destination, result)
}
