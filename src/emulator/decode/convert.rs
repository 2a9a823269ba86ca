//! Conversions between floating-point and integer types. Floating-point values pass through f64, which is exact.

use super::{DecodeResult, Decoder, float::canonicalize, statement::Register};
use crate::emulator::{
    lanes::{Source, WideSource},
    rounding::{F64_QUIET_BIT, Format, Rounding, add_to_odd, fma_f64},
};

#[derive(Clone, Copy, PartialEq)]
enum FloatType {
    Narrow(Format),
    F64,
}

use FloatType::{F64, Narrow};

const F32: FloatType = Narrow(Format::F32);
const FLOAT_TYPES: [(&str, FloatType); 4] =
    [("F16", Narrow(Format::F16)), ("BF16", Narrow(Format::BF16)), ("F32", F32), ("F64", F64)];

#[derive(Clone, Copy)]
pub struct IntegerType {
    pub bit_count: u32,
    pub is_signed: bool,
}

impl IntegerType {
    const S32: Self = Self { bit_count: 32, is_signed: true };

    /// Consumes the first type modifier of at most `max_bit_count` bits.
    pub fn take(decoder: &mut Decoder, max_bit_count: u32) -> Option<Self> {
        let names = ["U8", "S8", "U16", "S16", "U32", "S32", "U64", "S64"].into_iter().enumerate();
        let types = names.map(|(index, name)| (name, Self { bit_count: 8 << (index / 2), is_signed: index % 2 == 1 }));
        decoder.statement.take_choice(&types.filter(|(_, of)| of.bit_count <= max_bit_count).collect::<Vec<_>>())
    }

    pub fn require(decoder: &mut Decoder, max_bit_count: u32) -> DecodeResult<Self> {
        Self::take(decoder, max_bit_count)
            .ok_or_else(|| format!("expected an integer type of at most {max_bit_count} bits"))
    }

    /// The least and the greatest value of a type of at most 32 bits.
    fn get_range(self) -> (i64, i64) {
        let min = if self.is_signed { -1 << (self.bit_count - 1) } else { 0 };
        (min, min + (1 << self.bit_count) - 1)
    }

    /// Extends the low `bit_count` bits of `word`, which is 0 to 32, to 32 bits.
    #[inline(always)]
    pub fn extend(self, word: u32) -> u32 {
        let unused_bit_count = 32 - self.bit_count;
        let aligned = word.unbounded_shl(unused_bit_count);
        if self.is_signed {
            (aligned as i32).unbounded_shr(unused_bit_count) as u32
        } else {
            aligned.unbounded_shr(unused_bit_count)
        }
    }
}

fn take_integer_rounding(decoder: &mut Decoder) -> Rounding {
    let choices = [("TRUNC", Rounding::TowardZero), ("FLOOR", Rounding::Down), ("CEIL", Rounding::Up)];
    decoder.statement.take_choice(&choices).unwrap_or(Rounding::NearestEven)
}

/// An f32 operand, after `.FTZ`.
fn take_flushed_f32(decoder: &mut Decoder) -> DecodeResult<Source> {
    let x = decoder.take_f32()?;
    Ok(if decoder.statement.take_flag("FTZ") { compute!(decoder, |x| Format::F32.flush(x)) } else { x })
}

/// An operand of any floating-point type, as an f64. A NaN is quieted, and keeps its sign and payload.
fn take_widened(decoder: &mut Decoder, source_type: FloatType, flushes: bool) -> DecodeResult<WideSource> {
    let (x, modifiers) = match source_type {
        F64 => decoder.take_raw_f64()?,
        Narrow(format) => {
            let (x, modifiers) = decoder.take_raw_narrow_float(format.get_bit_count())?;
            (compute!(decoder, |x| format.widen(if flushes { format.flush(x) } else { x }).to_bits()), modifiers)
        }
    };
    Ok(compute!(decoder, |x| if f64::from_bits(x).is_nan() {
        x | F64_QUIET_BIT
    } else {
        modifiers.apply_to_f64(x).to_bits()
    }))
}

/// Rounds the f64 `x` to `result_type`.
fn write_float(
    decoder: &mut Decoder,
    destination: Register,
    result_type: FloatType,
    x: WideSource,
    rounding: Rounding,
) -> DecodeResult {
    let Narrow(format) = result_type else { return decoder.write_wide(destination, x) };
    let result = compute!(decoder, |x| format.round(f64::from_bits(x), rounding));
    decoder.write(destination, result)
}

pub fn decode_f2f(decoder: &mut Decoder) -> DecodeResult {
    let destination = decoder.take_destination()?;
    let statement = &mut decoder.statement;
    let (result_type, source_type) = (statement.require_choice(&FLOAT_TYPES)?, statement.require_choice(&FLOAT_TYPES)?);
    let (rounding, flushes) = (statement.take_rounding(), source_type != F64 && statement.take_flag("FTZ"));
    let x = take_widened(decoder, source_type, flushes)?;
    let (Narrow(format), F64) = (result_type, source_type) else {
        return write_float(decoder, destination, result_type, x, rounding);
    };
    // A NaN from f64 keeps its sign and the high bits of its payload.
    let result = compute!(decoder, |x| {
        let sign = if (x as i64) < 0 { format.get_sign_bit() } else { 0 };
        let nan = sign | (x >> (52 - format.mantissa_bits)) as u32 & format.get_nan();
        let rounded = format.round(f64::from_bits(x), rounding);
        if f64::from_bits(x).is_nan() { nan } else { rounded }
    });
    decoder.write(destination, result)
}

pub fn decode_frnd(decoder: &mut Decoder) -> DecodeResult {
    let (destination, rounding) = (decoder.take_destination()?, take_integer_rounding(decoder));
    let Some(float_type) = decoder.statement.take_choice(&FLOAT_TYPES) else {
        let x = take_flushed_f32(decoder)?;
        let result = compute!(decoder, |x| canonicalize(rounding.round_to_integer(f32::from_bits(x).into()) as f32));
        return decoder.write(destination, result);
    };
    let x = take_widened(decoder, float_type, false)?;
    let result = compute!(decoder, |x| {
        let rounded = rounding.round_to_integer(f64::from_bits(x));
        if rounded.is_nan() { x } else { rounded.to_bits() }
    });
    write_float(decoder, destination, float_type, result, rounding)
}

/// Converts to an integer type of at most 32 bits, with saturation.
#[derive(Clone, Copy)]
struct IntegerConversion {
    rounding: Rounding,
    min: f64,
    max: f64,
    nan_result: u32,
}

impl IntegerConversion {
    /// `.NTZ` converts NaN to zero. Without it, the result has only the type's top bit set.
    fn take(decoder: &mut Decoder, result_type: IntegerType) -> Self {
        let (min, max) = result_type.get_range();
        let top_bit = result_type.extend(1 << (result_type.bit_count - 1));
        let nan_result = if decoder.statement.take_flag("NTZ") { 0 } else { top_bit };
        Self { rounding: take_integer_rounding(decoder), min: min as f64, max: max as f64, nan_result }
    }

    #[inline(always)]
    fn convert(self, x: f64) -> u32 {
        // Adding this puts a small integer in the low bits. Unlike `as`, the addition is vectorized.
        const SHIFTER: f64 = (3u64 << 51) as f64;
        let clamped = self.rounding.round_to_integer(x).max(self.min).min(self.max);
        if x.is_nan() { self.nan_result } else { (clamped + SHIFTER).to_bits() as u32 }
    }

    fn emit_for_f32(self, decoder: &mut Decoder, x: Source) -> Source {
        compute!(decoder, |x| self.convert(f32::from_bits(x).into()))
    }
}

pub fn decode_f2i(decoder: &mut Decoder) -> DecodeResult {
    let destination = decoder.take_destination()?;
    let result_type = IntegerType::take(decoder, 64).unwrap_or(IntegerType::S32);
    let source_type = decoder.statement.take_choice(&FLOAT_TYPES).unwrap_or(F32);
    if result_type.bit_count == 64 {
        let (rounding, flushes) =
            (take_integer_rounding(decoder), source_type == F32 && decoder.statement.take_flag("FTZ"));
        let x = take_widened(decoder, source_type, flushes)?;
        let result = compute!(decoder, |x| match rounding.round_to_integer(f64::from_bits(x)) {
            rounded if rounded.is_nan() => 1 << 63,
            rounded if result_type.is_signed => rounded as i64 as u64,
            rounded => rounded as u64,
        });
        return decoder.write_wide(destination, result);
    }
    let conversion = IntegerConversion::take(decoder, result_type);
    let result = if source_type == F32 {
        let x = take_flushed_f32(decoder)?;
        conversion.emit_for_f32(decoder, x)
    } else {
        let x = take_widened(decoder, source_type, false)?;
        compute!(decoder, |x| conversion.convert(f64::from_bits(x)))
    };
    decoder.write(destination, result)
}

pub fn decode_i2f(decoder: &mut Decoder) -> DecodeResult {
    const TWO_TO_32: f64 = (1u64 << 32) as f64;
    let (destination, rounding) = (decoder.take_destination()?, decoder.statement.take_rounding());
    let result_type = decoder.statement.take_choice(&FLOAT_TYPES).unwrap_or(F32);
    let source_type = IntegerType::take(decoder, 64).unwrap_or(IntegerType::S32);
    let convert_word = move |word: u32| if source_type.is_signed { f64::from(word as i32) } else { f64::from(word) };
    let operand = decoder.statement.take_operand()?;
    let widened = if source_type.bit_count == 64 {
        let WideSource { low, high } = decoder.resolve_wide(operand)?;
        match (result_type, rounding) {
            (F64, Rounding::NearestEven) => {
                compute!(decoder, |low, high| (convert_word(high) * TWO_TO_32 + f64::from(low)).to_bits())
            }
            (F64, _) => compute!(decoder, |low, high| {
                if low | high == 0 { 0 } else { fma_f64(convert_word(high), TWO_TO_32, low.into(), rounding).to_bits() }
            }),
            _ => compute!(decoder, |low, high| {
                add_to_odd(convert_word(high) * TWO_TO_32, low.into(), Rounding::NearestEven).to_bits()
            }),
        }
    } else {
        let x = decoder.resolve_field(operand, source_type.bit_count)?;
        if (result_type, rounding) == (F32, Rounding::NearestEven) {
            let result = compute!(decoder, |x| (convert_word(source_type.extend(x)) as f32).to_bits());
            return decoder.write(destination, result);
        }
        compute!(decoder, |x| convert_word(source_type.extend(x)).to_bits())
    };
    write_float(decoder, destination, result_type, widened, rounding)
}

/// Packs `high` and `low`, of `bit_count` bits each, below the low bits of `rest`.
fn emit_pack(decoder: &mut Decoder, [high, low, rest]: [Source; 3], bit_count: u32) -> Source {
    let [high, low] = [high, low].map(|field| field.and((1 << bit_count) - 1));
    compute!(decoder, |high, low, rest| (rest << bit_count | high) << bit_count | low)
}

/// Converts two values and packs them. The result type comes first among the modifiers, and the source type second.
pub fn decode_f2fp(decoder: &mut Decoder) -> DecodeResult {
    use Format as F;
    let destination = decoder.take_destination()?;
    let statement = &mut decoder.statement;
    let formats =
        [("F32", F::F32), ("TF32", F::TF32), ("F16", F::F16), ("BF16", F::BF16), ("E5M2", F::E5M2), ("E4M3", F::E4M3)];
    let (result_format, source_format) = (statement.require_choice(&formats)?, statement.require_choice(&formats)?);
    let [is_finite, clamps_negative] = ["SATFINITE", "RELU"].map(|name| statement.take_flag(name));
    let (rounding, bit_count) = (statement.take_rounding(), result_format.get_bit_count());
    let emit_conversion = |decoder: &mut Decoder, x: Source, shift: u32| {
        compute!(decoder, |x| {
            let (sign, limit) = (result_format.get_sign_bit(), result_format.max_finite);
            let value = source_format.widen(x >> shift);
            let rounded = result_format.round(value, rounding);
            let limited =
                if is_finite & !value.is_nan() { rounded & sign | (rounded & !sign).min(limit) } else { rounded };
            if clamps_negative { result_format.clamp_negative(limited) } else { limited }
        })
    };
    if result_format == F::TF32 && source_format == F::F32 {
        statement.require_flag("PACK_B")?;
        let x = decoder.take_f32()?;
        let converted = emit_conversion(decoder, x, 0);
        let result = compute!(decoder, |converted| converted << (32 - bit_count));
        return decoder.write(destination, result);
    }
    if bit_count == 16 && source_format == F::F32 && statement.take_flag("MERGE_C") {
        let (x, rest) = (decoder.take_f32()?, decoder.take_integer()?);
        if rest != Source::ZERO {
            return Err("MERGE_C of one value is supported only with RZ".into());
        }
        let result = emit_conversion(decoder, x, 0);
        return decoder.write(destination, result);
    }
    let layout = match (bit_count, source_format.get_bit_count()) {
        (16, 32) => "PACK_AB",
        (16, 8) => "UNPACK_B",
        (8, 32) if is_finite => "PACK_AB_MERGE_C",
        (8, 16) if is_finite => "UNPACK_B_MERGE_C",
        _ => return Err("unsupported pair of types".into()),
    };
    statement.require_flag(layout)?;
    let inputs = if source_format == F::F32 {
        [(decoder.take_f32()?, 0), (decoder.take_f32()?, 0)]
    } else {
        let operand = decoder.statement.take_operand()?;
        let pair = decoder.resolve_field(operand, 2 * source_format.get_bit_count())?;
        [(pair, source_format.get_bit_count()), (pair, 0)]
    };
    let [high, low] = inputs.map(|(x, shift)| emit_conversion(decoder, x, shift));
    let rest = if bit_count == 8 { decoder.take_integer()? } else { Source::ZERO };
    let result = emit_pack(decoder, [high, low, rest], bit_count);
    decoder.write(destination, result)
}

pub fn decode_f2ip(decoder: &mut Decoder) -> DecodeResult {
    let (destination, result_type) = (decoder.take_destination()?, IntegerType::require(decoder, 8)?);
    decoder.statement.require_flag("F32")?;
    let conversion = IntegerConversion::take(decoder, result_type);
    let [high, low] = [decoder.take_f32()?, decoder.take_f32()?].map(|x| conversion.emit_for_f32(decoder, x));
    let rest = decoder.take_integer()?;
    let result = emit_pack(decoder, [high, low, rest], result_type.bit_count);
    decoder.write(destination, result)
}

fn take_saturating_type(decoder: &mut Decoder) -> DecodeResult<IntegerType> {
    ["S32", "SAT"].into_iter().try_for_each(|name| decoder.statement.require_flag(name))?;
    IntegerType::require(decoder, 16)
}

fn take_saturated(decoder: &mut Decoder, result_type: IntegerType) -> DecodeResult<Source> {
    let (x, (min, max)) = (decoder.take_integer()?, result_type.get_range());
    Ok(compute!(decoder, |x| (x as i32).max(min as i32).min(max as i32) as u32))
}

pub fn decode_i2i(decoder: &mut Decoder) -> DecodeResult {
    let (destination, result_type) = (decoder.take_destination()?, take_saturating_type(decoder)?);
    let result = take_saturated(decoder, result_type)?;
    decoder.write(destination, result)
}

pub fn decode_i2ip(decoder: &mut Decoder) -> DecodeResult {
    let (destination, result_type) = (decoder.take_destination()?, take_saturating_type(decoder)?);
    let fields =
        [take_saturated(decoder, result_type)?, take_saturated(decoder, result_type)?, decoder.take_integer()?];
    let result = emit_pack(decoder, fields, result_type.bit_count);
    decoder.write(destination, result)
}
