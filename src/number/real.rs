//! Represents MPFR's enclosure of a real number at some precision.

use std::cmp::Ordering;

use rug::Float;

/// An exact value, or an open interval around one.
///
/// The value never equals an endpoint, which determines its side of a number: tanh(200) lies in (1 - 2^-64, 1), so it
/// is strictly below 1.
#[derive(Clone, Debug)]
pub enum Real {
    /// Zeros have signs here, and infinities and NaN are values.
    Exact(Float),
    /// An end may be infinite, after an overflow inside MPFR.
    Interval(Float, Float),
    Unknown,
}

impl Real {
    pub fn exact(value: f64) -> Self {
        // The conversion drops the sign of a NaN, which copysign reads.
        let magnitude = Float::with_val(f64::MANTISSA_DIGITS, value).abs();
        Self::Exact(if value.is_sign_negative() { -magnitude } else { magnitude })
    }

    /// Creates an enclosure from a rounded value and MPFR's ternary value.
    pub fn from_rounded((value, ternary): (Float, Ordering)) -> Self {
        if ternary == Ordering::Equal {
            return Self::Exact(value);
        }
        let mut neighbor = value.clone();
        if ternary == Ordering::Less {
            neighbor.next_up();
            Self::Interval(value, neighbor)
        } else {
            neighbor.next_down();
            Self::Interval(neighbor, value)
        }
    }

    /// The lower and the upper end, which are the same for an exact value.
    pub fn endpoints(&self) -> Option<(&Float, &Float)> {
        match self {
            Self::Exact(value) => Some((value, value)),
            Self::Interval(lo, hi) => Some((lo, hi)),
            Self::Unknown => None,
        }
    }

    pub fn is_nan(&self) -> bool {
        matches!(self, Self::Exact(value) if value.is_nan())
    }

    /// Whether the value may lie on either side of zero.
    pub fn straddles_zero(&self) -> bool {
        self.endpoints().is_none_or(|(lo, hi)| *lo < 0 && *hi > 0)
    }

    /// Formats the value to 30 significant digits, or a bound on it if it is outside MPFR's exponent range.
    pub fn to_decimal(&self) -> String {
        let Some((lo, hi)) = self.endpoints() else { return "undecided".into() };
        if matches!(self, Self::Exact(_)) && !lo.is_normal() {
            return super::text::format_decimal(lo.to_f64());
        }
        if !lo.is_normal() && !hi.is_normal() {
            return "undecided".into();
        }
        // After an underflow or overflow, one endpoint is finite and nonzero.
        let endpoint = if lo.is_normal() { lo } else { hi };
        let (is_negative, digits, exponent) = endpoint.to_sign_string_exp(10, Some(30));
        let (digits, exponent) = (digits.trim_end_matches('0'), exponent.unwrap_or(1) - 1);
        let (first, rest) = digits.split_at(1);
        let body = match usize::try_from(exponent) {
            Ok(point_index) if point_index < 21 && rest.len() <= point_index => {
                format!("{digits:0<width$}", width = point_index + 1)
            }
            Ok(point_index) if point_index < 21 => format!("{first}{}.{}", &rest[..point_index], &rest[point_index..]),
            Err(_) if exponent > -5 => format!("0.{}{digits}", "0".repeat((-exponent - 1) as usize)),
            _ if rest.is_empty() => format!("{first}e{exponent}"),
            _ => format!("{first}.{rest}e{exponent}"),
        };
        let relation = match (lo.is_normal(), hi.is_normal()) {
            (true, true) => "",
            (true, false) => "> ",
            (false, _) => "< ",
        };
        format!("{relation}{}{body}", if is_negative { "-" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_use_positional_notation_for_moderate_exponents() {
        for (value, expected) in [(5.0, "5"), (1200.0, "1200"), (-12.5, "-12.5"), (0.03125, "0.03125"), (-0.0, "-0")] {
            assert_eq!(Real::exact(value).to_decimal(), expected);
        }
        assert_eq!(Real::exact(2f64.powi(-20)).to_decimal(), "9.5367431640625e-7");
        assert_eq!(Real::exact(1e22).to_decimal(), "1e22");
    }
}
