//! Formats and parses numbers: hex floats, decimals and exact literals.

use crate::error::{Result, ensure, error};
use std::{cmp::Ordering, fmt};

use rug::{Integer, Rational, ops::Pow};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The largest exponent in a literal, which keeps its exact value small.
const MAX_EXPONENT: i32 = 5000;

/// An argument or a result. A float is stored as a hex string, an integer as a number.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Float(f64),
    Integer(i32),
}

impl Value {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Float(value) => value,
            Self::Integer(value) => value.into(),
        }
    }

    /// Orders values as their codes are ordered: by sign, then by magnitude.
    fn sort_key(self) -> u64 {
        self.to_f64().to_bits()
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.sort_key() == other.sort_key() || (self.to_f64().is_nan() && other.to_f64().is_nan())
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(if self == other { Ordering::Equal } else { self.sort_key().cmp(&other.sort_key()) })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Float(value) => f.pad(&format_hex(value)),
            Self::Integer(value) => value.fmt(f),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Float(value) => serializer.serialize_str(&format_hex(value)),
            Self::Integer(value) => serializer.serialize_i32(value),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a hex float in a string, or an integer")]
        enum Stored {
            Integer(i32),
            Float(String),
        }
        match Stored::deserialize(deserializer)? {
            Stored::Integer(value) => Ok(Self::Integer(value)),
            Stored::Float(text) => parse_hex(&text).map(Self::Float).map_err(de::Error::custom),
        }
    }
}

pub(crate) fn join_values(values: &[Value], separator: &str) -> String {
    values.iter().map(Value::to_string).collect::<Vec<_>>().join(separator)
}

/// Formats `value` as C's `%a` does, but also normalizes subnormals.
pub fn format_hex(value: f64) -> String {
    if !value.is_finite() {
        return format_decimal(value);
    }
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if value == 0.0 {
        return format!("{sign}0x0p+0");
    }
    let (bits, shift) = if value.is_normal() { (value.to_bits(), 0) } else { ((value * 2f64.powi(64)).to_bits(), 64) };
    let digits = format!(".{:013x}", bits & ((1 << 52) - 1));
    let exponent = ((bits >> 52) & 0x7ff) as i32 - 1023 - shift;
    format!("{sign}0x1{}p{exponent:+}", digits.trim_end_matches('0').trim_end_matches('.'))
}

fn parse_hex(text: &str) -> Result<f64> {
    let magnitude = match text.trim_start_matches('-') {
        "inf" => f64::INFINITY,
        "nan" => f64::NAN,
        digits => parse_literal(digits)?.to_f64(),
    };
    Ok(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// Formats the shortest decimal that round-trips to `value`.
pub fn format_decimal<T: Into<f64> + fmt::Display + fmt::LowerExp + Copy>(value: T) -> String {
    match value.into().abs() {
        magnitude if magnitude.is_nan() => "nan".into(),
        magnitude if magnitude == 0.0 || (1e-4..1e9).contains(&magnitude) => format!("{value}"),
        _ => format!("{value:e}"),
    }
}

/// The exact value of an unsigned decimal or hex literal.
pub fn parse_literal(text: &str) -> Result<Rational> {
    let malformed = || error!(InvalidArgument, "{text:?} is not a number");
    let lowercase = text.to_ascii_lowercase();
    let (body, radix, marker) =
        lowercase.strip_prefix("0x").map_or((lowercase.as_str(), 10, 'e'), |rest| (rest, 16, 'p'));
    let (mantissa, exponent) = body.split_once(marker).unwrap_or((body, "0"));
    let exponent: i64 = exponent.parse().ok().ok_or_else(malformed)?;
    ensure!(
        exponent.unsigned_abs() <= MAX_EXPONENT as u64,
        InvalidArgument,
        "the exponent of {text} is beyond ±{MAX_EXPONENT}"
    );
    let (integer_part, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{integer_part}{fraction}");
    if !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(malformed());
    }
    let integer = Integer::from_str_radix(&digits, radix as i32).ok().ok_or_else(malformed)?;
    let (base, exponent_per_digit) = if radix == 16 { (2, 4) } else { (10, 1) };
    Ok(integer * Rational::from(base).pow(exponent as i32 - exponent_per_digit * fraction.len() as i32))
}

/// `value`, which is not negative, rounded up to `digits` significant decimal digits.
pub fn round_up(value: f64, digits: usize) -> f64 {
    let text = format!("{value:.*e}", digits - 1);
    let (nearest, exponent) =
        (text.parse().unwrap_or(value), text.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()));
    match exponent {
        Some(exponent) if nearest < value => {
            let next = nearest + 10f64.powi(exponent + 1 - digits as i32);
            format!("{next:.*e}", digits - 1).parse().unwrap_or(next)
        }
        _ => nearest,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hex_floats_round_trip() {
        assert_eq!(format_hex(-13.899_314_880_371_094), "-0x1.bcc73p+3");
        assert_eq!(format_hex(1.0), "0x1p+0");
        assert_eq!(format_hex(5e-324), "0x1p-1074");
        for i in 0..20_000u64 {
            let value = f64::from_bits(i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (i % 3 * 12));
            assert_eq!(Value::Float(parse_hex(&format_hex(value)).unwrap()), Value::Float(value));
        }
    }

    #[test]
    fn literals_are_exact() {
        assert_eq!(parse_literal("0.1").unwrap(), Rational::from((1, 10)));
        assert_eq!(parse_literal("0x.8P2").unwrap(), 2);
        for invalid in ["", ".", "1e", "0x", "1.2.3", "1_0", "1e99999", "+1"] {
            assert!(matches!(parse_literal(invalid), Err(crate::Error::InvalidArgument(_))), "{invalid}");
        }
    }

    #[test]
    fn rounding_to_digits_is_upward() {
        for (value, expected) in
            [(1.930_987, 1.94), (0.5, 0.5), (0.499_999_9, 0.5), (9.991, 10.0), (8_388_518.0, 8.39e6), (0.0, 0.0)]
        {
            assert_eq!(round_up(value, 3), expected);
        }
        assert_eq!(round_up(f64::INFINITY, 3), f64::INFINITY);
    }
}
