//! Comparisons, minimum and maximum, and selection.

use super::{DecodeResult, Decoder, bitwise::emit_logic, operands::F32_SIGN, statement::Register};
use crate::emulator::{lanes::Source, rounding::Format};

const F32: Format = Format::F32;

/// A comparison, as the set of relations for which it is true.
#[derive(Clone, Copy)]
pub struct Comparison(u32);

impl Comparison {
    const LESS: u32 = 1;
    const EQUAL: u32 = 2;
    const GREATER: u32 = 4;
    const UNORDERED: u32 = 8;
    /// The index of each name is its set of relations.
    const NAMES: [&str; 16] =
        ["F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T"];

    pub fn take(decoder: &mut Decoder) -> DecodeResult<Self> {
        decoder.statement.require_choice(&std::array::from_fn::<_, 16, _>(|set| (Self::NAMES[set], Self(set as u32))))
    }

    #[inline(always)]
    pub fn evaluate<T: PartialOrd>(self, a: T, b: T) -> bool {
        let relation = if a == b { Self::EQUAL } else { Self::UNORDERED };
        let relation = if a < b { Self::LESS } else { relation };
        (if a > b { Self::GREATER } else { relation }) & self.0 != 0
    }
}

/// The `.AND`, `.OR` or `.XOR` that combines a comparison with a predicate operand.
#[derive(Clone, Copy)]
pub struct Combiner {
    truth_table: u8,
    predicate: Source,
}

impl Combiner {
    const AND: u8 = 0xc0;

    pub fn take(decoder: &mut Decoder) -> DecodeResult<Self> {
        let truth_table = decoder.statement.require_choice(&[("AND", Self::AND), ("OR", 0xfc), ("XOR", 0x3c)])?;
        Ok(Self { truth_table, predicate: decoder.take_predicate()? })
    }

    pub fn apply(self, decoder: &mut Decoder, result: Source) -> Source {
        if self.truth_table == Self::AND && self.predicate == Source::TRUE {
            return result;
        }
        emit_logic(decoder, [result, self.predicate, Source::ZERO], self.truth_table)
    }

    pub fn write_predicates(
        self,
        decoder: &mut Decoder,
        destinations: [Register; 2],
        results: [Source; 2],
    ) -> DecodeResult {
        destinations.into_iter().zip(results).try_for_each(|(destination, result)| {
            let combined = self.apply(decoder, result);
            decoder.write(destination, combined)
        })
    }
}

pub fn take_predicate_pair(decoder: &mut Decoder) -> DecodeResult<[Register; 2]> {
    Ok([decoder.take_predicate_destination()?, decoder.take_predicate_destination()?])
}

fn emit_f32_comparison(decoder: &mut Decoder) -> DecodeResult<Source> {
    let (comparison, flushes) = (Comparison::take(decoder)?, decoder.statement.take_flag("FTZ"));
    let (a, b) = (decoder.take_f32()?, decoder.take_f32()?);
    Ok(compute!(decoder, |a, b| {
        let read = |bits| f32::from_bits(if flushes { F32.flush(bits) } else { bits });
        comparison.evaluate(read(a), read(b))
    }))
}

pub fn decode_fsetp(decoder: &mut Decoder) -> DecodeResult {
    let (destinations, result) = (take_predicate_pair(decoder)?, emit_f32_comparison(decoder)?);
    Combiner::take(decoder)?.write_predicates(decoder, destinations, [result, !result])
}

pub fn decode_fset(decoder: &mut Decoder) -> DecodeResult {
    decoder.statement.require_flag("BF")?;
    let (destination, result) = (decoder.take_destination()?, emit_f32_comparison(decoder)?);
    let combined = Combiner::take(decoder)?.apply(decoder, result);
    decoder.write(destination, combined.and(F32.get_one()))
}

pub fn decode_dsetp(decoder: &mut Decoder) -> DecodeResult {
    let destinations = take_predicate_pair(decoder)?;
    let ((a, a_sign), (b, b_sign)) = (decoder.take_raw_f64()?, decoder.take_raw_f64()?);
    let results = if let Some(is_minimum) = decoder.statement.take_choice(&[("MIN", true), ("MAX", false)]) {
        // The first predicate selects `a`, and the second tells that both operands are NaN.
        let selects_a = compute!(decoder, |a, b| {
            let (a, b) = (a_sign.apply_to_f64(a), b_sign.apply_to_f64(b));
            !a.is_nan() & (b.is_nan() | (a.total_cmp(&b).is_lt() == is_minimum))
        });
        [selects_a, compute!(decoder, |a, b| f64::from_bits(a).is_nan() & f64::from_bits(b).is_nan())]
    } else {
        let comparison = Comparison::take(decoder)?;
        let result = compute!(decoder, |a, b| comparison.evaluate(a_sign.apply_to_f64(a), b_sign.apply_to_f64(b)));
        [result, !result]
    };
    Combiner::take(decoder)?.write_predicates(decoder, destinations, results)
}

pub fn decode_isetp(decoder: &mut Decoder) -> DecodeResult {
    let (destinations, comparison) = (take_predicate_pair(decoder)?, Comparison::take(decoder)?);
    let bias = if decoder.statement.take_flag("U32") { 0 } else { 1 << 31 };
    let (a, b) = (decoder.take_integer()?.xor(bias), decoder.take_integer()?.xor(bias));
    let combiner = Combiner::take(decoder)?;
    let result = if decoder.statement.take_flag("EX") {
        // `a` and `b` are high words. If they are equal, the comparison of the low words decides.
        let low_result = decoder.take_predicate()?;
        compute!(decoder, |a, b, low_result| if a == b { low_result != 0 } else { comparison.evaluate(a, b) })
    } else {
        compute!(decoder, |a, b| comparison.evaluate(a, b))
    };
    combiner.write_predicates(decoder, destinations, [result, !result])
}

/// The modifiers of a floating-point minimum or maximum.
#[derive(Clone, Copy)]
pub struct Extremum {
    format: Format,
    flushes: bool,
    propagates_nan: bool,
    xors_signs: bool,
}

impl Extremum {
    pub fn take(decoder: &mut Decoder, format: Format) -> Self {
        let [flushes, propagates_nan, xors_signs] =
            ["FTZ", "NAN", "XORSIGN"].map(|name| decoder.statement.take_flag(name));
        Self { format, flushes, propagates_nan, xors_signs }
    }

    /// -0 is less than +0. `raw_signs` is the exclusive or of the operands before their sign modifiers.
    #[inline(always)]
    pub fn evaluate(self, a: u32, b: u32, raw_signs: u32, is_minimum: bool) -> u32 {
        let (format, sign) = (self.format, self.format.get_sign_bit());
        let (a, b) = if self.flushes { (format.flush(a), format.flush(b)) } else { (a, b) };
        let get_order_key = |bits: u32| bits ^ if bits & sign != 0 { sign | format.get_nan() } else { sign };
        let (a_is_nan, b_is_nan) = (format.is_nan(a), format.is_nan(b));
        let selects_a = !a_is_nan & (b_is_nan | ((get_order_key(a) < get_order_key(b)) == is_minimum));
        let selected = if selects_a { a } else { b };
        let signed = if self.xors_signs { selected & !sign | raw_signs & sign } else { selected };
        if (a_is_nan & b_is_nan) | (self.propagates_nan & (a_is_nan | b_is_nan)) { format.get_nan() } else { signed }
    }
}

pub fn decode_fmnmx(decoder: &mut Decoder) -> DecodeResult {
    let (destination, extremum) = (decoder.take_destination()?, Extremum::take(decoder, F32));
    let ((raw_a, a_sign), (raw_b, b_sign)) = (decoder.take_raw_f32()?, decoder.take_raw_f32()?);
    let (a, b, is_minimum) = (a_sign.apply(raw_a, F32_SIGN), b_sign.apply(raw_b, F32_SIGN), decoder.take_predicate()?);
    let result =
        compute!(decoder, |a, b, raw_a, raw_b, is_minimum| extremum.evaluate(a, b, raw_a ^ raw_b, is_minimum != 0));
    decoder.write(destination, result)
}

pub fn decode_fsel(decoder: &mut Decoder) -> DecodeResult {
    decode_selection(decoder, |decoder| decoder.take_f32())
}

pub fn decode_sel(decoder: &mut Decoder) -> DecodeResult {
    decode_selection(decoder, |decoder| decoder.take_integer())
}

fn decode_selection(decoder: &mut Decoder, take_value: fn(&mut Decoder) -> DecodeResult<Source>) -> DecodeResult {
    let destination = decoder.take_destination()?;
    let (a, b, selects_a) = (take_value(decoder)?, take_value(decoder)?, decoder.take_predicate()?);
    let result = compute!(decoder, |a, b, selects_a| a & selects_a | b & !selects_a);
    decoder.write(destination, result)
}
