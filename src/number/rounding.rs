//! Defines the modes by which an exact value becomes a number of a format.

use serde::{Deserialize, Serialize};

use super::{Format, Real, ReferenceValue};
use crate::abi::{self, RoundingRule};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[repr(u32)]
pub enum Rounding {
    #[default]
    NearestEven = abi::ROUND_NEAREST_EVEN,
    NearestAway = abi::ROUND_NEAREST_AWAY,
    TowardZero = abi::ROUND_TOWARD_ZERO,
    Up = abi::ROUND_UP,
    Down = abi::ROUND_DOWN,
}

impl Rounding {
    pub fn is_nearest(self) -> bool {
        matches!(self, Self::NearestEven | Self::NearestAway)
    }

    /// Whether the mode increases the magnitude of every inexact value of this sign.
    pub(super) fn is_away_from_zero(self, is_negative: bool) -> bool {
        self == if is_negative { Self::Down } else { Self::Up }
    }
}

/// The result for an exact value beyond the largest finite number.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Overflow {
    /// The largest finite number, even for an infinite value.
    Saturate,
    /// As in IEEE 754, with NaN in place of infinity if the format has none.
    #[default]
    Nonfinite,
}

/// The correct result where the exact value is NaN. A format without NaN follows PTX's `cvt`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum NanRule {
    #[default]
    Nan,
    /// The largest positive number.
    Max,
    Zero,
}

impl Format {
    pub fn with_modes(self, rounding: Rounding, overflow: Overflow) -> Self {
        Self { rounding, overflow, ..self }
    }

    /// Each mode that is not the format's default, with a space before it.
    pub(crate) fn describe_modes(self) -> String {
        let rounding = (self.rounding != Rounding::NearestEven).then(|| format!(" {}", self.rounding));
        // An integer's overflow mode follows from its op.
        let has_default_overflow =
            self.is_integer() || (self.byte_count() == 1) == (self.overflow == Overflow::Saturate);
        rounding.into_iter().chain((!has_default_overflow).then(|| format!(" {}", self.overflow))).collect()
    }

    pub fn get_nan_rule(self) -> NanRule {
        match self.has_nan() {
            true => NanRule::Nan,
            // An integer op, which does not saturate, has no NaN to convert.
            false if self.is_integer() && self.overflow == Overflow::Nonfinite => NanRule::Nan,
            false if self.is_integer() => NanRule::Zero,
            false => NanRule::Max,
        }
    }

    /// The code that [`Self::get_nan_rule`] requires.
    pub(super) fn get_nan_result(self) -> u64 {
        match self.get_nan_rule() {
            NanRule::Nan => self.nan(),
            NanRule::Max => self.max_finite(),
            NanRule::Zero => 0,
        }
    }

    /// The code of an overflow that does not saturate.
    pub(super) fn get_overflow_result(self, is_negative: bool) -> u64 {
        let sign = if is_negative { self.sign_mask() } else { 0 };
        match (self.has_infinity(), self.has_nan()) {
            (true, _) => sign | self.infinity(),
            (false, true) => self.nan(),
            (false, false) => sign | self.max_finite(),
        }
    }

    /// The code of `value` under the format's rounding and overflow modes.
    pub fn convert(self, value: f64) -> u64 {
        ReferenceValue::from_enclosure(&Real::exact(value), self)
            .map_or_else(|| self.round(value), |truth| truth.rounded)
    }

    /// The format and its modes, as device code reads them.
    pub(crate) fn to_rounding_rule(self) -> RoundingRule {
        RoundingRule {
            max_value: self.widen(self.max_finite()),
            max_index: self.max_finite() + u64::from(self.is_unsigned()),
            sign: if self.is_unsigned() { 0 } else { self.sign_mask() },
            nan_result: self.get_nan_result(),
            overflow_result: [false, true].map(|is_negative| self.get_overflow_result(is_negative)),
            mantissa_bits: self.mantissa_bits as i32,
            min_exponent: self.min_exponent(),
            max_exponent: self.max_exponent(),
            padding_bits: self.padding_bits() as i32,
            rounding: self.rounding as u32,
            saturates: (self.overflow == Overflow::Saturate).into(),
            is_integer: self.is_integer().into(),
            has_nan: self.has_nan().into(),
        }
    }

    /// [`Self::to_rounding_rule`] as a C++ initializer list.
    pub(crate) fn format_rounding_rule(self) -> String {
        let rule = self.to_rounding_rule();
        let codes = [rule.max_index, rule.sign, rule.nan_result].map(|code| format!("{code:#x}ull")).join(", ");
        let overflow_results = rule.overflow_result.map(|code| format!("{code:#x}ull")).join(", ");
        let sizes = [rule.mantissa_bits, rule.min_exponent, rule.max_exponent, rule.padding_bits];
        let modes = [rule.rounding, rule.saturates, rule.is_integer, rule.has_nan];
        format!(
            "{{{}, {codes}, {{{overflow_results}}}, {}, {}}}",
            super::text::format_hex(rule.max_value),
            sizes.map(|size| size.to_string()).join(", "),
            modes.map(|mode| mode.to_string()).join(", ")
        )
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::number::Dtype;

    /// Rounds a `value` within the range of `numbers`, which ascend, by a search. A tie goes to an even index.
    fn round_by_search(numbers: &[f64], value: f64, rounding: Rounding) -> f64 {
        let upper_index = numbers.partition_point(|&number| number < value.abs());
        let (lower, upper) = (numbers[upper_index.saturating_sub(1)], numbers[upper_index]);
        let is_upper = match (rounding, value.abs().total_cmp(&lower.midpoint(upper))) {
            _ if upper == value.abs() => true,
            (Rounding::NearestEven, order) => order.is_gt() || (order.is_eq() && upper_index % 2 == 0),
            (Rounding::NearestAway, order) => order.is_ge(),
            (Rounding::TowardZero, _) => false,
            (Rounding::Up, _) => value > 0.0,
            (Rounding::Down, _) => value < 0.0,
        };
        if is_upper { upper } else { lower }.copysign(value)
    }

    #[test]
    fn every_mode_equals_a_search_around_every_number_and_midpoint() {
        for dtype in [Dtype::E4m3, Dtype::E5m2, Dtype::E2m3, Dtype::E3m2, Dtype::E2m1] {
            let numbers: Vec<f64> = (0..=dtype.format().max_finite()).map(|code| dtype.format().widen(code)).collect();
            let points = numbers.array_windows().flat_map(|&[lower, upper]| [lower, lower.midpoint(upper)]);
            let values = points.flat_map(|point| [point.next_down(), point, point.next_up()]);
            for value in values.flat_map(|value| [value, -value]) {
                for &rounding in Rounding::VARIANTS {
                    let format = dtype.format().with_modes(rounding, Overflow::Saturate);
                    let (actual, expected) =
                        (format.widen(format.convert(value)), round_by_search(&numbers, value, rounding));
                    assert_eq!(actual.to_bits(), expected.to_bits(), "{value:e} to {dtype} {rounding}");
                }
            }
        }
    }

    #[test]
    fn values_outside_the_range_follow_the_modes() {
        use {Dtype::*, Overflow::*, Rounding::*};
        let (inf, nan) = (f64::INFINITY, f64::NAN);
        let cases = [
            (E4m3, NearestEven, Saturate, -inf, -448.0),
            (E4m3, NearestEven, Nonfinite, 464.0, 448.0),
            (E4m3, NearestAway, Nonfinite, 464.0, nan),
            (E4m3, TowardZero, Nonfinite, 1e9, 448.0),
            (E4m3, TowardZero, Nonfinite, inf, nan),
            (E5m2, NearestEven, Nonfinite, 61440.0, inf),
            (E5m2, Up, Nonfinite, -1e9, -57344.0),
            (E5m2, Down, Nonfinite, -57345.0, -inf),
            (E2m1, NearestEven, Saturate, nan, 6.0),
            (E8m0, Up, Saturate, -3.0, 4.0),
            (E8m0, Up, Saturate, 0.0, 2f64.powi(-127)),
            (E8m0, NearestEven, Nonfinite, 3.0, 4.0),
            (E8m0, NearestEven, Nonfinite, 0.0, nan),
            (E8m0, NearestEven, Nonfinite, -1.0, nan),
            (Tf32, NearestAway, Nonfinite, 1.0 + 2f64.powi(-11), 1.0 + 2f64.powi(-10)),
            (F64, Down, Nonfinite, f64::MAX, f64::MAX),
            (I32, NearestEven, Saturate, -0.5, 0.0),
            (I32, Down, Saturate, -2_147_483_647.5, -2_147_483_648.0),
            (I32, Up, Saturate, 2_147_483_647.5, 2_147_483_647.0),
            (I32, NearestEven, Saturate, nan, 0.0),
        ];
        for (dtype, rounding, overflow, value, expected) in cases {
            let format = dtype.format().with_modes(rounding, overflow);
            assert_eq!(format.convert(value), format.round(expected), "{value} to {dtype} {rounding} {overflow}");
        }
    }
}
