//! Moves, logic, shifts and bit fields, on registers and on predicates.

use super::{
    DecodeResult, Decoder,
    compare::take_predicate_pair,
    convert::IntegerType,
    statement::{Operand, Register, RegisterKind},
};
use crate::emulator::lanes::Source;

pub fn decode_mov(decoder: &mut Decoder) -> DecodeResult {
    let (destination, value) = (decoder.take_destination()?, decoder.take_integer()?);
    decoder.write(destination, value)
}

#[inline(always)]
fn select_bits(mask: u32, if_set: u32, if_clear: u32) -> u32 {
    if_set & mask | if_clear & !mask
}

/// Each bit of the result is bit `4a + 2b + c` of `truth_table`.
pub fn emit_logic(decoder: &mut Decoder, [a, b, c]: [Source; 3], truth_table: u8) -> Source {
    let rows: [u32; 8] = std::array::from_fn(|index| u32::from(truth_table >> index & 1).wrapping_neg());
    compute!(decoder, |a, b, c| {
        let select_by_c = |index: usize| select_bits(c, rows[index + 1], rows[index]);
        select_bits(a, select_bits(b, select_by_c(6), select_by_c(4)), select_bits(b, select_by_c(2), select_by_c(0)))
    })
}

pub fn decode_lop3(decoder: &mut Decoder) -> DecodeResult {
    decoder.statement.require_flag("LUT")?;
    let (predicate, destination) = (decoder.take_optional_predicate_destination()?, decoder.take_destination()?);
    let operands = [decoder.take_integer()?, decoder.take_integer()?, decoder.take_integer()?];
    let truth_table = decoder.statement.take_integer()? as u8;
    let (result, alternative) = (emit_logic(decoder, operands, truth_table), decoder.take_predicate()?);
    if let Some(predicate) = predicate {
        let is_nonzero = compute!(decoder, |result, alternative| result | alternative != 0);
        decoder.write(predicate, is_nonzero)?;
    }
    decoder.write(destination, result)
}

pub fn decode_plop3(decoder: &mut Decoder) -> DecodeResult {
    decoder.statement.require_flag("LUT")?;
    let destinations = take_predicate_pair(decoder)?;
    let mut take_condition = || {
        if decoder.statement.peek_operand().is_none_or(|operand| operand.suffix != "SIGN") {
            return decoder.take_predicate();
        }
        let operand = Operand { suffix: "", ..decoder.statement.take_operand()? };
        let word = decoder.resolve_word(operand, 0)?;
        Ok(compute!(decoder, |word| (word as i32) < 0))
    };
    let operands = [take_condition()?, take_condition()?, take_condition()?];
    destinations.into_iter().try_for_each(|destination| {
        let truth_table = decoder.statement.take_integer()? as u8;
        let result = emit_logic(decoder, operands, truth_table);
        decoder.write(destination, result)
    })
}

/// The operand that names all predicates of one kind.
fn take_predicate_file(decoder: &mut Decoder) -> DecodeResult<RegisterKind> {
    decoder.statement.take_parsed(|text| match text {
        "PR" => Some(RegisterKind::Predicate),
        "UPR" => Some(RegisterKind::UniformPredicate),
        _ => None,
    })
}

/// The predicates that a mask operand selects, with their bit indices.
fn take_selected_predicates(decoder: &mut Decoder, kind: RegisterKind) -> DecodeResult<Vec<(u16, Register)>> {
    match decoder.statement.take_integer()? {
        mask @ 0..0x80 => Ok((0..7)
            .filter(|bit| mask >> bit & 1 != 0)
            .map(|bit| (bit, Register { kind, number: Some(bit) }))
            .collect()),
        mask => Err(format!("unsupported predicate mask {mask:#x}")),
    }
}

pub fn decode_p2r(decoder: &mut Decoder) -> DecodeResult {
    let shift = decoder.statement.take_choice(&[("B1", 8), ("B2", 16), ("B3", 24)]).unwrap_or(0);
    let (destination, kind, mut word) =
        (decoder.take_destination()?, take_predicate_file(decoder)?, decoder.take_integer()?);
    for (bit, register) in take_selected_predicates(decoder, kind)? {
        let (predicate, mask) = (decoder.emitter.read_register(register), 1 << (bit + shift));
        word = compute!(decoder, |word, predicate| select_bits(mask, predicate, word));
    }
    decoder.write(destination, word)
}

pub fn decode_r2p(decoder: &mut Decoder) -> DecodeResult {
    let (kind, operand) = (take_predicate_file(decoder)?, decoder.statement.take_operand()?);
    let byte = decoder.resolve_field(operand, 8)?;
    take_selected_predicates(decoder, kind)?.into_iter().try_for_each(|(bit, register)| {
        let is_set = compute!(decoder, |byte| byte >> bit & 1 != 0);
        decoder.write(register, is_set)
    })
}

/// A count of bits. With `.W` it is modulo `limit`; otherwise it is clamped to `limit`.
fn take_bit_count(decoder: &mut Decoder, wraps: bool, limit: u32) -> DecodeResult<Source> {
    let count = decoder.take_integer()?;
    Ok(if wraps { count.and(limit - 1) } else { compute!(decoder, |count| count.min(limit)) })
}

/// Shifts a 64-bit value, and returns one of its words. The type determines the largest shift.
pub fn decode_shf(decoder: &mut Decoder) -> DecodeResult {
    let (destination, operand_type) = (decoder.take_destination()?, IntegerType::require(decoder, 64)?);
    let is_left = decoder.statement.require_choice(&[("L", true), ("R", false)])?;
    let [wraps, is_high] = ["W", "HI"].map(|name| decoder.statement.take_flag(name));
    let (low, shift) = (decoder.take_integer()?, take_bit_count(decoder, wraps, operand_type.bit_count)?);
    let high = decoder.take_integer()?;
    // The result is the 32 bits from this index on, of the value extended in both directions.
    let base_index: u32 = if is_high { 32 } else { 0 };
    let first_index =
        compute!(decoder, |shift| if is_left { base_index.wrapping_sub(shift) } else { base_index + shift });
    // Most shifts are by a constant, and shift zeros into one word.
    match first_index.get_constant() {
        Some(index @ 0..32) if high == Source::ZERO => return write_shifted(decoder, destination, low, 0, index),
        Some(index @ 1..32) if low == Source::ZERO => return write_shifted(decoder, destination, high, 32 - index, 0),
        Some(index @ 32..64) if !operand_type.is_signed => {
            return write_shifted(decoder, destination, high, 0, index - 32);
        }
        Some(index @ 0xffff_ffe1..) => return write_shifted(decoder, destination, low, index.wrapping_neg(), 0),
        _ => {}
    }
    let sign_mask = if operand_type.is_signed { u32::MAX } else { 0 };
    let result = compute!(decoder, |low, high, first_index| {
        let shift_word = |word: u32, index: u32| {
            word.unbounded_shl(index.wrapping_sub(first_index)) | word.unbounded_shr(first_index.wrapping_sub(index))
        };
        let extension = (high as i32 >> 31) as u32 & sign_mask;
        shift_word(low, 0)
            | shift_word(high, 32)
            | extension.unbounded_shl(64u32.wrapping_sub(first_index.cast_signed().min(64) as u32))
    });
    decoder.write(destination, result)
}

fn write_shifted(decoder: &mut Decoder, destination: Register, word: Source, left: u32, right: u32) -> DecodeResult {
    let result = compute!(decoder, |word| word << left >> right);
    decoder.write(destination, result)
}

/// Selects each byte of the result from the eight bytes of `a` and `b`.
pub fn decode_prmt(decoder: &mut Decoder) -> DecodeResult {
    let destination = decoder.take_destination()?;
    let (a, mut selectors, b) = (decoder.take_integer()?, decoder.take_integer()?, decoder.take_integer()?);
    // In these modes, the low two bits of the operand choose one of four sets of selectors.
    let modes = [
        ("F4E", 0x6543_5432_4321_3210u64),
        ("B4E", 0x0123_7012_6701_5670),
        ("RC8", 0x3333_2222_1111_0000),
        ("ECL", 0x3333_3222_3211_3210),
        ("ECR", 0x3210_2210_1110_0000),
        ("RC16", 0x3232_1010_3232_1010),
    ];
    if let Some(sets) = decoder.statement.take_choice(&modes) {
        selectors = compute!(decoder, |selectors| (sets >> (selectors % 4 * 16)) as u32);
    }
    let result = compute!(decoder, |a, b, selectors| {
        let mut result = 0;
        for index in 0..4 {
            let selector = selectors >> (4 * index);
            let byte = (if selector & 4 != 0 { b } else { a }) >> (selector % 4 * 8);
            let sign = if byte & 0x80 != 0 { 0xff } else { 0 };
            result |= (if selector & 8 != 0 { sign } else { byte & 0xff }) << (8 * index);
        }
        result
    });
    decoder.write(destination, result)
}

pub fn decode_bmsk(decoder: &mut Decoder) -> DecodeResult {
    let (destination, wraps) = (decoder.take_destination()?, decoder.statement.take_flag("W"));
    let (position, width) = (take_bit_count(decoder, wraps, 32)?, take_bit_count(decoder, wraps, 32)?);
    let mask = compute!(decoder, |position, width| (!u32::MAX.unbounded_shl(width)).unbounded_shl(position));
    decoder.write(destination, mask)
}

pub fn decode_sgxt(decoder: &mut Decoder) -> DecodeResult {
    let destination = decoder.take_destination()?;
    let [wraps, is_unsigned] = ["W", "U32"].map(|name| decoder.statement.take_flag(name));
    let (word, bit_count) = (decoder.take_integer()?, take_bit_count(decoder, wraps, 32)?);
    let result = compute!(decoder, |word, bit_count| IntegerType { bit_count, is_signed: !is_unsigned }.extend(word));
    decoder.write(destination, result)
}

/// The index of the highest bit that differs from the sign, or -1. `.SH` counts from the top instead.
pub fn decode_flo(decoder: &mut Decoder) -> DecodeResult {
    let (destination, word) = (decoder.take_destination()?, decoder.take_invertible()?);
    let [is_unsigned, is_shift] = ["U32", "SH"].map(|name| decoder.statement.take_flag(name));
    let result =
        compute!(decoder, |word| match (if is_unsigned | (word as i32 >= 0) { word } else { !word }).leading_zeros() {
            32 => u32::MAX,
            count if is_shift => count,
            count => 31 - count,
        });
    decoder.write(destination, result)
}

pub fn decode_popc(decoder: &mut Decoder) -> DecodeResult {
    let (destination, word) = (decoder.take_destination()?, decoder.take_invertible()?);
    let count = compute!(decoder, |word| word.count_ones());
    decoder.write(destination, count)
}

pub fn decode_brev(decoder: &mut Decoder) -> DecodeResult {
    let (destination, word) = (decoder.take_destination()?, decoder.take_integer()?);
    let reversed = compute!(decoder, |word| word.reverse_bits());
    decoder.write(destination, reversed)
}
