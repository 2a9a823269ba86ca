//! f32 and f64 arithmetic, and the special-function instructions.

use super::{
    DecodeResult, Decoder,
    operands::{F32_SIGN, SignModifiers},
};
use crate::emulator::{
    lanes::{Source, WideSource},
    rounding::{F64_QUIET_BIT, F64_SIGN, Format, Rounding, add_to_odd, fma_f32_directed, fma_f64},
    sfu::Function,
};

const F32: Format = Format::F32;

/// The bits of an f32 result. Every NaN is the canonical one.
#[inline(always)]
pub fn canonicalize(value: f32) -> u32 {
    if value.is_nan() { F32.get_nan() } else { value.to_bits() }
}

#[inline(always)]
fn read_flushed(bits: u32) -> f32 {
    f32::from_bits(F32.flush(bits))
}

/// Rounds a result from `add_to_odd`. With `flushes`, a result is zero if it would be below the smallest normal number
/// after rounding with an unbounded exponent.
#[inline(always)]
pub fn round_result(format: Format, value: f64, rounding: Rounding, flushes: bool) -> u32 {
    let result = format.round(value, rounding);
    let is_flushed = flushes && format.round(2.0 * value, rounding) & format.get_nan() < 2 << format.mantissa_bits;
    if is_flushed { result & format.get_sign_bit() } else { result }
}

/// The addend that leaves every product unchanged, including zeros.
fn get_neutral_addend(rounding: Rounding) -> f64 {
    if rounding == Rounding::Down { 0.0 } else { -0.0 }
}

pub fn decode_fadd(decoder: &mut Decoder) -> DecodeResult {
    decode_f32_arithmetic(decoder, |decoder, rounding, flushes| {
        let (a, b) = (decoder.take_f32()?, decoder.take_f32()?);
        Ok(match (rounding, flushes) {
            (Rounding::NearestEven, false) => {
                compute!(decoder, |a, b| canonicalize(f32::from_bits(a) + f32::from_bits(b)))
            }
            // A subnormal sum is exact, so it can be flushed after rounding.
            (Rounding::NearestEven, true) => {
                compute!(decoder, |a, b| F32.flush(canonicalize(read_flushed(a) + read_flushed(b))))
            }
            _ => emit_fma(decoder, [a, Source::from_constant(F32.get_one()), b], 1.0, rounding, flushes),
        })
    })
}

pub fn decode_fmul(decoder: &mut Decoder) -> DecodeResult {
    decode_f32_arithmetic(decoder, |decoder, rounding, flushes| {
        let scales = [("D8", 0.125), ("D4", 0.25), ("D2", 0.5), ("M2", 2.0), ("M4", 4.0), ("M8", 8.0)];
        let scale = decoder.statement.take_choice(&scales).unwrap_or(1.0);
        let (a, b) = (decoder.take_f32()?, decoder.take_f32()?);
        if rounding == Rounding::NearestEven && !flushes && scale == 1.0 {
            return Ok(compute!(decoder, |a, b| canonicalize(f32::from_bits(a) * f32::from_bits(b))));
        }
        let addend = Source::from_constant((get_neutral_addend(rounding) as f32).to_bits());
        Ok(emit_fma(decoder, [a, b, addend], scale, rounding, flushes))
    })
}

pub fn decode_ffma(decoder: &mut Decoder) -> DecodeResult {
    decode_f32_arithmetic(decoder, |decoder, rounding, flushes| {
        let operands = [decoder.take_f32()?, decoder.take_f32()?, decoder.take_f32()?];
        Ok(emit_fma(decoder, operands, 1.0, rounding, flushes))
    })
}

/// Decodes the destination and the modifiers that FADD, FMUL and FFMA share.
fn decode_f32_arithmetic(
    decoder: &mut Decoder,
    emit_result: fn(&mut Decoder, Rounding, bool) -> DecodeResult<Source>,
) -> DecodeResult {
    let destination = decoder.take_destination()?;
    let (rounding, flushes) = (decoder.statement.take_rounding(), decoder.statement.take_flag("FTZ"));
    let mut result = emit_result(decoder, rounding, flushes)?;
    if decoder.statement.take_flag("SAT") {
        result = compute!(decoder, |result| F32.saturate(result));
    }
    decoder.write(destination, result)
}

/// Emits `a * b * scale + c` with one rounding.
fn emit_fma(decoder: &mut Decoder, operands: [Source; 3], scale: f64, rounding: Rounding, flushes: bool) -> Source {
    let [a, b, c] = operands;
    match (rounding == Rounding::NearestEven && scale == 1.0, flushes) {
        (true, false) => {
            compute!(decoder, |a, b, c| canonicalize(f32::from_bits(a).mul_add(f32::from_bits(b), f32::from_bits(c))))
        }
        (true, true) => compute!(decoder, |a, b, c| {
            let (a, b, c) = (read_flushed(a), read_flushed(b), read_flushed(c));
            let result = canonicalize(a.mul_add(b, c));
            // The test of `round_result`: near the threshold, twice the result is normal, so it keeps all 24 bits.
            if (a + a).mul_add(b, c + c).abs() < 2.0 * f32::MIN_POSITIVE { result & F32_SIGN } else { result }
        }),
        (false, false) if scale == 1.0 => compute!(decoder, |a, b, c| {
            canonicalize(fma_f32_directed(f32::from_bits(a), f32::from_bits(b), f32::from_bits(c), rounding))
        }),
        (false, _) => compute!(decoder, |a, b, c| {
            let read = |bits| f64::from(if flushes { read_flushed(bits) } else { f32::from_bits(bits) });
            round_result(F32, add_to_odd(read(a) * read(b) * scale, read(c), rounding), rounding, flushes)
        }),
    }
}

/// FCHK tells whether `a / b` needs the slow path of a correctly rounded division. That path is valid for all
/// operands, so a condition that holds more often than the GPU's gives the same quotient.
pub fn decode_fchk(decoder: &mut Decoder) -> DecodeResult {
    let destination = decoder.take_predicate_destination()?;
    let (a, b) = (decoder.take_f32()?, decoder.take_f32()?);
    let needs_slow_path = compute!(decoder, |a, b| {
        let (a, b) = ((a >> 23 & 0xff) as i32 - 127, (b >> 23 & 0xff) as i32 - 127);
        !(-96..=120).contains(&a) | (b.abs() > 120) | ((a - b).abs() > 120)
    });
    decoder.write(destination, needs_slow_path)
}

pub fn decode_mufu(decoder: &mut Decoder) -> DecodeResult {
    use Function::*;
    let destination = decoder.take_destination()?;
    let statement = &mut decoder.statement;
    let function = if statement.take_flag("F16") {
        statement.require_choice(&[("EX2", Ex2F16), ("TANH", TanhF16)])?
    } else if statement.take_flag("BF16") {
        statement.require_choice(&[("EX2", Ex2Bf16), ("TANH", TanhBf16)])?
    } else {
        let roots = [("RCP", Rcp), ("RSQ", Rsqrt), ("SQRT", Sqrt), ("RCP64H", Rcp64High), ("RSQ64H", Rsqrt64High)];
        statement.require_choice(
            &[roots, [("EX2", Ex2), ("LG2", Lg2), ("SIN", Sin), ("COS", Cos), ("TANH", Tanh)]].concat(),
        )?
    };
    let x = match function {
        Rcp64High | Rsqrt64High if statement.peek_operand().is_some_and(|operand| operand.is_number()) => {
            decoder.take_raw_f64()?.0.high
        }
        Ex2F16 | TanhF16 | Ex2Bf16 | TanhBf16 => {
            decoder.take_raw_narrow_float(16).map(|(x, modifiers)| modifiers.apply(x, 1 << 15))?
        }
        _ => decoder.take_f32()?,
    };
    let result = decoder.emitter.add_operation(vec![x], 1, false, move |batch, active, [row, ..]| {
        batch.registers.map_slices(active, x, row, &|values| function.evaluate_in_place(values));
        Ok(())
    })[0];
    decoder.write(destination, result)
}

type F64Operand = (WideSource, SignModifiers);

fn make_f64_constant(value: f64) -> F64Operand {
    (WideSource::from_constant(value.to_bits()), SignModifiers::default())
}

pub fn decode_dadd(decoder: &mut Decoder) -> DecodeResult {
    decode_f64_arithmetic(decoder, |decoder, _| {
        Ok([decoder.take_raw_f64()?, make_f64_constant(1.0), decoder.take_raw_f64()?])
    })
}

pub fn decode_dmul(decoder: &mut Decoder) -> DecodeResult {
    decode_f64_arithmetic(decoder, |decoder, rounding| {
        Ok([decoder.take_raw_f64()?, decoder.take_raw_f64()?, make_f64_constant(get_neutral_addend(rounding))])
    })
}

pub fn decode_dfma(decoder: &mut Decoder) -> DecodeResult {
    decode_f64_arithmetic(decoder, |decoder, _| {
        Ok([decoder.take_raw_f64()?, decoder.take_raw_f64()?, decoder.take_raw_f64()?])
    })
}

/// Emits `a * b + c` for the operands that `take_operands` returns.
fn decode_f64_arithmetic(
    decoder: &mut Decoder,
    take_operands: fn(&mut Decoder, Rounding) -> DecodeResult<[F64Operand; 3]>,
) -> DecodeResult {
    let (destination, rounding) = (decoder.take_destination()?, decoder.statement.take_rounding());
    let [(a, a_sign), (b, b_sign), (c, c_sign)] = take_operands(decoder, rounding)?;
    let result = if rounding == Rounding::NearestEven {
        compute!(decoder, |a, b, c| {
            propagate_nan(a_sign.apply_to_f64(a).mul_add(b_sign.apply_to_f64(b), c_sign.apply_to_f64(c)), a, b, c)
        })
    } else {
        compute!(decoder, |a, b, c| {
            let result = fma_f64(a_sign.apply_to_f64(a), b_sign.apply_to_f64(b), c_sign.apply_to_f64(c), rounding);
            propagate_nan(result, a, b, c)
        })
    };
    decoder.write_wide(destination, result)
}

/// A NaN result is the first NaN among `b`, `c` and `a`, quieted, or else the negative quiet NaN.
#[inline(always)]
fn propagate_nan(result: f64, a: u64, b: u64, c: u64) -> u64 {
    let prefer_nan = |bits: u64, fallback: u64| if f64::from_bits(bits).is_nan() { bits } else { fallback };
    let nan = prefer_nan(b, prefer_nan(c, prefer_nan(a, F64_SIGN | f64::INFINITY.to_bits())));
    if result.is_nan() { nan | F64_QUIET_BIT } else { result.to_bits() }
}
