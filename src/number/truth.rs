//! Rounds an exact value to a format, and measures an output against it.

use rug::Float;

use super::{Format, Overflow, Real, Rounding, format::scale};

/// An exact value r relative to a format: r = `rounded` + `fraction` × 2^`ulp_exponent`.
///
/// RN(r) stands for r rounded by the format's modes. Where those clamp r to the format's range, the limit replaces r.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReferenceValue {
    /// The code of RN(r).
    pub rounded: u64,
    pub fraction: f64,
    /// The width of the enclosure of `fraction`, in ULP.
    pub width: f64,
    /// The exponent of ulp(r).
    pub ulp_exponent: i32,
    /// RN(r) is finite and, for an integer, in range.
    pub is_finite: bool,
    /// r is finite and equals RN(r).
    pub is_representable: bool,
    /// r is nonzero and below the smallest normal.
    pub underflows: bool,
    /// r is within `width` of RN(r), but whether it is below, at or above RN(r) is unknown.
    pub is_side_unknown: bool,
    /// r was beyond the largest finite number, and is clamped to it.
    pub is_saturated: bool,
    /// r is nonzero and RN(r) is zero; or, in e8m0, r was below the smallest number, and is clamped to it.
    pub underflows_totally: bool,
}

/// The errors of a finite output against a finite reference value.
#[derive(Clone, Copy, Debug)]
pub struct OutputErrors {
    pub ulps: f64,
    pub absolute: f64,
    /// `None` unless r is normal.
    pub relative: Option<f64>,
    pub distance: u64,
    /// y - r.
    pub signed: f64,
    /// r, rounded to f64.
    pub reference: f64,
}

impl ReferenceValue {
    /// The maximum enclosure width, in ULP, for which errors are well within their tolerance.
    const MAX_WIDTH: f64 = 1.0 / (1u64 << 34) as f64;

    fn not_finite(rounded: u64) -> Self {
        Self {
            rounded,
            fraction: 0.0,
            width: 0.0,
            ulp_exponent: 0,
            is_finite: false,
            is_representable: false,
            underflows: false,
            is_side_unknown: false,
            is_saturated: false,
            underflows_totally: false,
        }
    }

    /// The finite number `rounded`, in the binade of `exponent`.
    fn from_limit(rounded: u64, exponent: i32, format: Format) -> Self {
        let ulp_exponent = exponent - format.mantissa_bits as i32;
        Self { ulp_exponent, is_finite: true, is_representable: true, ..Self::not_finite(rounded) }
    }

    /// The truth of a value that is outside the format's range. `inner` and `outer` are the ends of `real` by magnitude.
    fn from_out_of_range(real: &Real, [inner, outer]: [&Float; 2], is_negative: bool, format: Format) -> Option<Self> {
        let (is_exact, saturates) = (matches!(real, Real::Exact(_)), format.overflow == Overflow::Saturate);
        if format.is_unsigned() {
            if !saturates && (is_negative || outer.is_zero()) {
                return Some(Self::not_finite(format.nan()));
            }
            if *inner.as_abs() < format.widen(0) && *outer.as_abs() <= format.widen(0) {
                return Some(Self { underflows_totally: true, ..Self::from_limit(0, format.min_exponent(), format) });
            }
        }
        let is_negative = is_negative && !format.is_unsigned();
        let truncates = !format.rounding.is_nearest() && !format.rounding.is_away_from_zero(is_negative);
        if saturates || (truncates && !(is_exact && inner.is_infinite())) {
            let limit = format.max_finite() | if is_negative { format.sign_mask() } else { 0 };
            let order = inner.as_abs().partial_cmp(&format.widen(limit).abs())?;
            return (order.is_gt() || (order.is_eq() && !is_exact))
                .then(|| Self { is_saturated: true, ..Self::from_limit(limit, format.max_exponent(), format) });
        }
        (inner.is_infinite() || inner.get_exp().is_some_and(|exponent| exponent - 1 > format.max_exponent()))
            .then(|| Self::not_finite(format.get_overflow_result(is_negative)))
    }

    /// `None` if the interval is wide, or covers a number of the format or, in a mode to nearest, a midpoint between two.
    pub fn from_enclosure(real: &Real, format: Format) -> Option<Self> {
        let (lo, hi) = real.endpoints()?;
        let is_exact = matches!(real, Real::Exact(_));
        if format.is_integer() && format.overflow == Overflow::Nonfinite {
            let (value, rounded) = (lo.to_f64(), format.round(lo.to_f64()));
            let finite = format.widen(rounded) == value;
            return (is_exact && lo.is_integer()).then_some(Self {
                is_finite: finite,
                is_representable: finite,
                ..Self::not_finite(rounded)
            });
        }
        if real.is_nan() {
            return Some(Self::not_finite(format.get_nan_result()));
        }
        if real.straddles_zero() {
            return None;
        }
        let is_negative = if is_exact { lo.is_sign_negative() } else { *lo < 0 };
        let (inner, outer) = if is_negative { (hi, lo) } else { (lo, hi) };
        if let Some(truth) = Self::from_out_of_range(real, [inner, outer], is_negative, format) {
            return Some(truth);
        }

        let is_negative = is_negative && !format.is_unsigned();
        let true_exponent = inner.get_exp().map_or(i32::MIN, |exponent| exponent - 1);
        let exponent = true_exponent.max(format.min_exponent());
        let unit = exponent - format.mantissa_bits as i32;
        let to_half_ulps = |end: &Float| end.clone().abs() >> (unit - 1);
        let (mut inner, mut outer) = (to_half_ulps(inner), to_half_ulps(outer));
        let half_ulp_count = inner.to_integer_round(rug::float::Round::Down)?.0.to_u64()?;
        if outer > (half_ulp_count | u64::from(!format.rounding.is_nearest())) + 1 {
            return None;
        }
        let is_half_ulp_multiple = is_exact && inner == half_ulp_count;
        let is_representable = is_half_ulp_multiple && half_ulp_count % 2 == 0;
        let significand = match format.rounding {
            Rounding::NearestEven if is_half_ulp_multiple && half_ulp_count % 4 == 1 => half_ulp_count / 2,
            Rounding::NearestEven | Rounding::NearestAway => half_ulp_count.div_ceil(2),
            directed => half_ulp_count / 2 + u64::from(!is_representable && directed.is_away_from_zero(is_negative)),
        };
        let index = (((exponent - format.min_exponent()) as u64) << format.mantissa_bits) + significand;
        if !format.is_integer() && index > format.max_finite() + u64::from(format.is_unsigned()) {
            return Some(Self::not_finite(format.get_overflow_result(is_negative)));
        }
        let offset = |end: &mut Float| Float::with_val(f64::MANTISSA_DIGITS, &*end - 2 * significand).to_f64() / 2.0;
        let (from, to) = (offset(&mut inner), offset(&mut outer));
        // If an endpoint is representable, r may be arbitrarily close to it, so the midpoint would overstate the error.
        let fraction = if from == 0.0 || to == 0.0 { 0.0 } else { (from + to) / 2.0 };
        (to - from <= Self::MAX_WIDTH).then_some(Self {
            rounded: format.encode_index(index, is_negative),
            fraction: if is_negative { -fraction } else { fraction },
            width: to - from,
            ulp_exponent: unit,
            is_finite: true,
            is_representable,
            underflows: !format.is_integer() && true_exponent < format.min_exponent() && !(is_exact && lo.is_zero()),
            is_side_unknown: false,
            is_saturated: false,
            underflows_totally: index == 0 && !is_representable,
        })
    }

    /// The truth of a narrow interval around a number of the format, for which [`Self::from_enclosure`] gives `None`.
    /// Only a mode to nearest has one.
    pub fn from_enclosure_of_representable(real: &Real, format: Format) -> Option<Self> {
        let is_sign_needed = format.is_unsigned() && real.straddles_zero();
        let (lo, hi) =
            real.endpoints().filter(|_| !format.is_integer() && format.rounding.is_nearest() && !is_sign_needed)?;
        let [lower, upper] = [lo, hi].map(|end| Self::from_enclosure(&Real::Exact(end.clone()), format));
        let (lower, upper) = (lower?, upper?);
        let width = lower.fraction.abs() + upper.fraction.abs();
        let is_narrow =
            lower.is_finite && format.is_same_value(lower.rounded, upper.rounded) && width <= Self::MAX_WIDTH;
        is_narrow.then_some(Self {
            fraction: 0.0,
            width,
            is_representable: false,
            is_side_unknown: true,
            is_saturated: false,
            underflows_totally: false,
            ..upper
        })
    }

    /// Whether the error of `output` is known. It is not if r may lie on either side of a power of two, where the ULP
    /// changes, or of zero, where r may underflow, and `output` is another finite number.
    pub fn is_error_known(&self, output: u64, format: Format) -> bool {
        let is_ulp_unknown = self.is_side_unknown && self.rounded.is_multiple_of(format.min_normal());
        !is_ulp_unknown || !format.is_finite(output) || format.is_same_value(output, self.rounded)
    }

    /// The errors of `output`, if it and RN(r) are both finite.
    pub fn compute_errors(&self, output: u64, format: Format) -> Option<OutputErrors> {
        if !self.is_finite || !format.is_finite(output) {
            return None;
        }
        let base = format.widen(self.rounded);
        let difference = format.widen(output) - base;
        let signed_ulps = scale(difference, -self.ulp_exponent) - self.fraction;
        let signed = if signed_ulps.is_finite() { scale(signed_ulps, self.ulp_exponent) } else { difference };
        let ulps = signed_ulps.abs();
        let is_normal = !self.underflows && !format.is_zero(self.rounded);
        Some(OutputErrors {
            ulps,
            absolute: signed.abs(),
            relative: is_normal.then(|| ulps / (scale(base, -self.ulp_exponent) + self.fraction).abs()),
            distance: format.distance(output, self.rounded),
            signed,
            reference: self.to_f64(format),
        })
    }

    /// r rounded to f64, or RN(r) if that is not finite.
    pub fn to_f64(&self, format: Format) -> f64 {
        let base = format.widen(self.rounded);
        let value = base + scale(self.fraction, self.ulp_exponent);
        if value == 0.0 { value.copysign(base) } else { value }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::{Dtype, format::tests::F8};

    fn create_adjacent_interval(value: f64, is_above: bool) -> Real {
        let ternary = if is_above { std::cmp::Ordering::Less } else { std::cmp::Ordering::Greater };
        Real::from_rounded((Float::with_val(80, value), ternary))
    }

    #[test]
    fn every_value_and_midpoint_of_a_small_format_rounds_to_nearest_even() {
        for code in 0..F8.infinity() {
            let value = F8.widen(code);
            let next = if code + 1 == F8.infinity() { 256.0 } else { F8.widen(code + 1) };
            let midpoint = (value + next) / 2.0;
            for (sign, sign_factor) in [(0, 1.0), (F8.sign_mask(), -1.0)] {
                let truth = |real: Real| ReferenceValue::from_enclosure(&real, F8).unwrap();
                let exact = truth(Real::exact(sign_factor * value));
                assert!(exact.is_representable && exact.rounded == sign | code);
                let adjacent = truth(create_adjacent_interval(sign_factor * value, sign == 0));
                assert!(!adjacent.is_representable && adjacent.rounded == sign | code);
                assert_eq!(adjacent.underflows, code < F8.min_normal());
                assert_eq!(truth(Real::exact(sign_factor * midpoint)).rounded, sign | (code + code % 2));
                assert_eq!(
                    truth(create_adjacent_interval(sign_factor * midpoint, sign == 0)).rounded,
                    sign | (code + 1)
                );
                assert_eq!(truth(create_adjacent_interval(sign_factor * midpoint, sign != 0)).rounded, sign | code);
            }
        }
    }

    #[test]
    fn the_ulp_is_taken_at_the_exact_value() {
        let format = Dtype::F32.format();
        let below_one = u64::from(1f32.to_bits() - 1);
        let ulps = |real: Real| {
            ReferenceValue::from_enclosure(&real, format).unwrap().compute_errors(below_one, format).unwrap().ulps
        };
        assert!((ulps(create_adjacent_interval(1.0, false)) - 1.0).abs() < 1e-12);
        assert!((ulps(create_adjacent_interval(1.0, true)) - 0.5).abs() < 1e-12);
    }

    #[test]
    fn an_interval_around_a_power_of_two_decides_only_that_output() {
        let enclosure = Real::Interval(Float::with_val(80, 1.0 - 1e-15), Float::with_val(80, 1.0 + 1e-15));
        let format = Dtype::F64.format();
        assert_eq!(
            [
                ReferenceValue::from_enclosure(&enclosure, format),
                ReferenceValue::from_enclosure_of_representable(&enclosure, format)
            ],
            [None, None]
        );
        let (one, format) = (0x3c00, Dtype::F16.format());
        let truth = ReferenceValue::from_enclosure_of_representable(&enclosure, format).unwrap();
        assert_eq!(
            [one, one - 1, format.nan()].map(|output| truth.is_error_known(output, format)),
            [true, false, true]
        );
    }
}
