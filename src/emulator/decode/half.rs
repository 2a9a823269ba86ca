//! Arithmetic and comparisons on pairs of f16 or bf16 values.

use super::{
    DecodeResult, Decoder,
    compare::{Combiner, Comparison, Extremum, take_predicate_pair},
    float::{canonicalize, round_result},
    operands::SignModifiers,
    statement::Operand,
};
use crate::emulator::{
    lanes::Source,
    rounding::{Format, Rounding, add_to_odd},
};

const LOW_HALF: u32 = 0xffff;
const SIGNS: u32 = repeat_half(0x8000);

const fn repeat_half(half: u32) -> u32 {
    half << 16 | half
}

/// Evaluates the body on the low halves and on the high halves of the named words, and packs the two results.
macro_rules! map_halves {
    (|$($word:ident),+| $body:expr) => {{
        let low = { $(let $word = $word & LOW_HALF;)+ $body };
        $(let $word = $word >> 16;)+
        low | $body << 16
    }};
}

fn take_format(decoder: &mut Decoder) -> Format {
    if decoder.statement.take_flag("BF16_V2") { Format::BF16 } else { Format::F16 }
}

/// A pair after its swizzle. An immediate pair is printed as two operands, the high half first.
fn take_raw_pair(decoder: &mut Decoder, format: Format) -> DecodeResult<(Source, SignModifiers)> {
    let mut operand = decoder.statement.take_operand()?;
    let modifiers = SignModifiers::take(&mut operand);
    if operand.is_number() {
        let (bits, low_operand) = (decoder.get_encoded_immediate(), decoder.statement.take_operand()?);
        decoder.check_immediate(operand, format.widen(bits >> 16))?;
        decoder.check_immediate(low_operand, format.widen(bits))?;
        return Ok((Source::from_constant(bits), modifiers));
    }
    let word = decoder.resolve_word(Operand { suffix: "", ..operand }, 0)?;
    let pair = match operand.suffix {
        "" => word,
        "H0_H0" => compute!(decoder, |word| repeat_half(word & LOW_HALF)),
        "H1_H1" => compute!(decoder, |word| repeat_half(word >> 16)),
        "H0_NH1" if operand.text.starts_with('R') => compute!(decoder, |word| word.rotate_left(16) ^ 0x8000),
        _ => return Err(operand.describe_unsupported()),
    };
    Ok((pair, modifiers))
}

fn take_pair(decoder: &mut Decoder, format: Format) -> DecodeResult<Source> {
    take_raw_pair(decoder, format).map(|(pair, modifiers)| modifiers.apply(pair, SIGNS))
}

#[inline(always)]
fn widen(format: Format, bits: u32, flushes: bool) -> f64 {
    format.widen(if flushes { format.flush(bits) } else { bits })
}

pub fn decode_hadd2(decoder: &mut Decoder) -> DecodeResult {
    if decoder.statement.take_flag("F32") {
        return decode_widening_add(decoder);
    }
    decode_arithmetic(decoder, |decoder, format| {
        let one = Source::from_constant(repeat_half(format.get_one()));
        Ok([take_pair(decoder, format)?, one, take_pair(decoder, format)?])
    })
}

/// `HADD2.F32` adds the low halves in f32. With -0 as one operand, it is the conversion from f16.
fn decode_widening_add(decoder: &mut Decoder) -> DecodeResult {
    let destination = decoder.take_destination()?;
    let mut take_widened = || -> DecodeResult<Source> {
        let pair = take_pair(decoder, Format::F16)?;
        Ok(compute!(decoder, |pair| (Format::F16.widen(pair) as f32).to_bits()))
    };
    let (a, b) = (take_widened()?, take_widened()?);
    let sum = compute!(decoder, |a, b| canonicalize(f32::from_bits(a) + f32::from_bits(b)));
    decoder.write(destination, sum)
}

pub fn decode_hmul2(decoder: &mut Decoder) -> DecodeResult {
    decode_arithmetic(decoder, |decoder, format| {
        Ok([take_pair(decoder, format)?, take_pair(decoder, format)?, Source::from_constant(SIGNS)])
    })
}

pub fn decode_hfma2(decoder: &mut Decoder) -> DecodeResult {
    // `.MMA` selects another pipeline, which gives the same results.
    decoder.statement.take_flag("MMA");
    decode_arithmetic(decoder, |decoder, format| {
        Ok([take_pair(decoder, format)?, take_pair(decoder, format)?, take_pair(decoder, format)?])
    })
}

/// Emits `a * b + c` for the operands that `take_operands` returns.
fn decode_arithmetic(
    decoder: &mut Decoder,
    take_operands: fn(&mut Decoder, Format) -> DecodeResult<[Source; 3]>,
) -> DecodeResult {
    let (destination, format, flushes) =
        (decoder.take_destination()?, take_format(decoder), decoder.statement.take_flag("FTZ"));
    let operands = take_operands(decoder, format)?;
    let mut result = match (format == Format::BF16, flushes) {
        (false, false) => emit_fma::<false, false>(decoder, operands),
        (false, true) => emit_fma::<false, true>(decoder, operands),
        (true, false) => emit_fma::<true, false>(decoder, operands),
        (true, true) => return Err("unsupported modifier .FTZ".into()),
    };
    if decoder.statement.take_flag("SAT") {
        result = compute!(decoder, |result| map_halves!(|result| format.saturate(result)));
    } else if decoder.statement.take_flag("RELU") {
        result = compute!(decoder, |result| map_halves!(|result| format.clamp_negative(result)));
    }
    decoder.write(destination, result)
}

fn emit_fma<const IS_BF16: bool, const FLUSHES: bool>(decoder: &mut Decoder, [a, b, c]: [Source; 3]) -> Source {
    let [low, high] = [0, 16].map(|shift| {
        compute!(decoder, |a, b, c| {
            let (format, rounding) = (if IS_BF16 { Format::BF16 } else { Format::F16 }, Rounding::NearestEven);
            let product = widen(format, a >> shift, FLUSHES) * widen(format, b >> shift, FLUSHES);
            round_result(format, add_to_odd(product, widen(format, c >> shift, FLUSHES), rounding), rounding, FLUSHES)
        })
    });
    compute!(decoder, |low, high| high << 16 | low)
}

pub fn decode_hmnmx2(decoder: &mut Decoder) -> DecodeResult {
    let (destination, format) = (decoder.take_destination()?, take_format(decoder));
    let extremum = Extremum::take(decoder, format);
    let ((raw_a, a_sign), (raw_b, b_sign)) = (take_raw_pair(decoder, format)?, take_raw_pair(decoder, format)?);
    let (a, b, is_minimum) = (a_sign.apply(raw_a, SIGNS), b_sign.apply(raw_b, SIGNS), decoder.take_predicate()?);
    let result = compute!(decoder, |a, b, raw_a, raw_b, is_minimum| {
        map_halves!(|a, b, raw_a, raw_b| extremum.evaluate(a, b, raw_a ^ raw_b, is_minimum != 0))
    });
    decoder.write(destination, result)
}

/// Returns the results for the low halves and for the high halves.
fn emit_comparisons(decoder: &mut Decoder, format: Format) -> DecodeResult<[Source; 2]> {
    let (comparison, flushes) = (Comparison::take(decoder)?, decoder.statement.take_flag("FTZ"));
    let (a, b) = (take_pair(decoder, format)?, take_pair(decoder, format)?);
    Ok([0, 16].map(|shift| {
        compute!(decoder, |a, b| comparison
            .evaluate(widen(format, a >> shift, flushes), widen(format, b >> shift, flushes)))
    }))
}

pub fn decode_hset2(decoder: &mut Decoder) -> DecodeResult {
    let (destination, format) = (decoder.take_destination()?, take_format(decoder));
    let true_value = if decoder.statement.take_flag("BF") { format.get_one() } else { LOW_HALF };
    let (results, combiner) = (emit_comparisons(decoder, format)?, Combiner::take(decoder)?);
    let [low, high] = results.map(|result| combiner.apply(decoder, result).and(true_value));
    let pair = compute!(decoder, |low, high| high << 16 | low);
    decoder.write(destination, pair)
}

pub fn decode_hsetp2(decoder: &mut Decoder) -> DecodeResult {
    let (destinations, format) = (take_predicate_pair(decoder)?, take_format(decoder));
    let results = emit_comparisons(decoder, format)?;
    Combiner::take(decoder)?.write_predicates(decoder, destinations, results)
}
