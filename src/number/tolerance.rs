//! Tests outputs against `|y - r| <= atol + rtol * |r|`.

use std::{cmp::Ordering, fmt};

use rug::{Float, Rational};
use serde::{Deserialize, Serialize};

use super::{Dtype, Format, Real, ReferenceValue, format::scale, text::format_decimal};
use crate::error::{Result, ensure};

/// A bound on the error of a screen's value, in ULP, beyond the width that it reports.
const SCREEN_MARGIN_ULPS: f64 = 1.0 / (1 << 20) as f64;
/// Bounds on the rounding errors of the comparison: relative to the limit, and absolute where an f64 underflows.
const LIMIT_MARGIN: f64 = 1.0 / (1u64 << 48) as f64;
const SUBNORMAL_MARGIN: f64 = f64::from_bits(16);

/// An output y passes if `|y - r| <= atol + rtol * |r|`, where r is the exact value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub atol: f64,
    pub rtol: f64,
}

/// A tolerance, or a preset that depends on the dtype.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToleranceSpec {
    Fixed(Tolerance),
    /// The defaults of `torch.testing.assert_close`.
    Torch,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToleranceOutcome {
    Pass,
    /// With the error as a multiple of its limit. That is infinite for a wrong class.
    Fail(f64),
}

impl ToleranceSpec {
    pub const PRESETS: [(&str, Self); 1] = [("torch", Self::Torch)];

    /// Combines the three options. A missing `atol` or `rtol` is 0 if the other is given.
    pub fn from_options(preset: Option<Self>, atol: Option<f64>, rtol: Option<f64>) -> Result<Option<Self>> {
        let is_fixed = atol.is_some() || rtol.is_some();
        ensure!(preset.is_none() || !is_fixed, InvalidArgument, "give either tolerance, or atol and rtol");
        let fixed = Self::Fixed(Tolerance { atol: atol.unwrap_or(0.0), rtol: rtol.unwrap_or(0.0) });
        fixed.validate()?;
        Ok(is_fixed.then_some(fixed).or(preset))
    }

    pub fn validate(self) -> Result<()> {
        if let Self::Fixed(Tolerance { atol, rtol }) = self {
            for (name, value) in [("atol", atol), ("rtol", rtol)] {
                ensure!(
                    value.is_finite() && value >= 0.0,
                    InvalidArgument,
                    "{name} is {value}; it must be finite and not negative"
                );
            }
        }
        Ok(())
    }

    /// The tolerance for outputs of `result_type`.
    pub fn resolve(self, result_type: Dtype) -> Tolerance {
        let (atol, rtol) = match (self, result_type) {
            // `abs` turns -0 into 0.
            (Self::Fixed(Tolerance { atol, rtol }), _) => (atol.abs(), rtol.abs()),
            (Self::Torch, Dtype::F16) => (1e-5, 1e-3),
            (Self::Torch, Dtype::Bf16) => (1e-5, 1.6e-2),
            (Self::Torch, Dtype::F32) => (1e-5, 1.3e-6),
            (Self::Torch, Dtype::F64) => (1e-7, 1e-7),
            (Self::Torch, _) => (0.0, 0.0),
        };
        Tolerance { atol, rtol }
    }
}

impl ToleranceOutcome {
    /// The ratio is rounded to 24 bits, so that ratios that differ only by rounding errors tie.
    fn from_error_ratio(ratio: f64) -> Self {
        Self::Fail(f64::from_bits((ratio.max(1.0).to_bits() + (1 << 28)) >> 29 << 29))
    }
}

impl Tolerance {
    /// The largest error that passes at the exact value `reference`.
    #[inline(always)]
    pub fn compute_limit(self, reference: f64) -> f64 {
        self.atol + self.rtol * reference.abs()
    }

    /// Whether every output that passes `self` also passes `other`.
    pub fn implies(self, other: Self) -> bool {
        self.atol <= other.atol && self.rtol <= other.rtol
    }

    /// The errors below which an output passes and above which it fails, if `reference` is within `width` ULP of r.
    #[inline(always)]
    pub(crate) fn enclose_limit(self, reference: f64, width: f64, ulp_exponent: i32) -> [f64; 2] {
        let limit = self.compute_limit(reference);
        let margin = scale(width + SCREEN_MARGIN_ULPS, ulp_exponent) + SUBNORMAL_MARGIN;
        let uncertainty = (1.0 + self.rtol) * margin + limit * LIMIT_MARGIN;
        [limit - uncertainty, limit + uncertainty]
    }

    /// The outcome of `output`. `None` if its error is too near the limit for the precision of `truth`.
    pub fn check_output(self, truth: &ReferenceValue, output: u64, format: Format) -> Option<ToleranceOutcome> {
        let is_rounded = format.is_same_value(output, truth.rounded);
        let Some(errors) = truth.compute_errors(output, format) else {
            return Some(if is_rounded { ToleranceOutcome::Pass } else { ToleranceOutcome::Fail(f64::INFINITY) });
        };
        // These cases are decided with no margin, since they often hold on whole binades.
        if (is_rounded && truth.is_representable) || (format.is_zero(output) && self.rtol >= 1.0) {
            return Some(ToleranceOutcome::Pass);
        }
        if self.atol == 0.0 && (self.rtol == 0.0 || format.is_zero(output)) {
            let may_be_exact = is_rounded && truth.is_side_unknown;
            return (!may_be_exact).then(|| ToleranceOutcome::from_error_ratio(1.0 / self.rtol));
        }
        let [lower, upper] = self.enclose_limit(errors.reference, truth.width, truth.ulp_exponent);
        if errors.absolute < lower {
            return Some(ToleranceOutcome::Pass);
        }
        // A wide enclosure does not give the ratio's digits.
        (errors.absolute > upper && truth.width <= SCREEN_MARGIN_ULPS)
            .then(|| ToleranceOutcome::from_error_ratio(errors.absolute / self.compute_limit(errors.reference)))
    }

    /// The outcome of a finite `output`, in exact arithmetic. `None` if it varies over `enclosure`.
    pub fn check_enclosure(self, enclosure: &Real, output: f64) -> Option<ToleranceOutcome> {
        let (lo, hi) = enclosure.endpoints().filter(|(lo, hi)| lo.is_finite() && hi.is_finite())?;
        let [y, atol, rtol] = [output, self.atol, self.rtol].map(Rational::from_f64);
        let (y, atol, rtol) = (y?, atol?, rtol?);
        // The sign of the excess |y - r| - atol - rtol * |r|, which is `slope * r - offset` near r.
        let compare_with_limit = |r: &Float| {
            let (error_sign, reference_sign): (i32, i32) = (if *r < y { -1 } else { 1 }, if *r < 0 { -1 } else { 1 });
            let (slope, offset): (Rational, Rational) =
                (error_sign - rtol.clone() * reference_sign, y.clone() * error_sign + &atol);
            match slope.cmp0() {
                Ordering::Equal => Some(offset.cmp0().reverse()),
                Ordering::Greater => r.partial_cmp(&(offset / slope)),
                Ordering::Less => r.partial_cmp(&(offset / slope)).map(Ordering::reverse),
            }
        };
        // The excess is linear except at 0 and at y, and an interval excludes its endpoints.
        let breakpoints = [0.0, output].map(|value| Float::with_val(f64::MANTISSA_DIGITS, value));
        let interior = breakpoints.iter().filter(|point| lo < *point && *point < hi).map(compare_with_limit);
        let (interior, ends) =
            (interior.collect::<Option<Vec<_>>>()?, [compare_with_limit(lo)?, compare_with_limit(hi)?]);
        if interior.iter().chain(&ends).all(|sign| sign.is_le()) {
            return Some(ToleranceOutcome::Pass);
        }
        (interior.iter().all(|sign| sign.is_gt()) && ends.iter().all(|sign| sign.is_ge())).then(|| {
            let outer = if *lo.as_abs() <= *hi.as_abs() { hi } else { lo };
            let error = Float::with_val(f64::MANTISSA_DIGITS, outer - output).abs();
            ToleranceOutcome::from_error_ratio((error / (outer.clone().abs() * self.rtol + self.atol)).to_f64())
        })
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "atol {}, rtol {}", format_decimal(self.atol), format_decimal(self.rtol))
    }
}

#[cfg(test)]
mod tests {
    use super::{ToleranceOutcome::*, *};
    use crate::number::format::tests::F8;

    fn create_interval(lo: f64, hi: f64) -> Real {
        Real::Interval(Float::with_val(64, lo), Float::with_val(64, hi))
    }

    #[test]
    fn both_checks_match_f64_arithmetic_where_that_is_exact() {
        let mut near_limit_count = 0;
        for (atol, rtol) in [(0.0, 0.0), (0.25, 0.0), (0.0, 0.125), (0.5, 0.25), (0.0, 1.0), (0.125, 2.0)] {
            let tolerance = Tolerance { atol, rtol };
            for reference in (-40..=40).map(|numerator| f64::from(numerator) / 8.0) {
                let real = Real::exact(reference);
                let truth = ReferenceValue::from_enclosure(&real, F8).unwrap();
                for code in (0..256).filter(|&code| F8.is_finite(code)) {
                    let exact = tolerance.check_enclosure(&real, F8.widen(code)).unwrap();
                    let is_within = (F8.widen(code) - reference).abs() <= atol + rtol * reference.abs();
                    assert_eq!(exact == Pass, is_within, "{tolerance}: {code:#x} at {reference}");
                    let screened = tolerance.check_output(&truth, code, F8);
                    assert!(screened.is_none_or(|outcome| outcome == exact), "{tolerance}: {code:#x} at {reference}");
                    near_limit_count += usize::from(screened.is_none());
                }
            }
        }
        assert!((100..1000).contains(&near_limit_count), "{near_limit_count}");
    }

    #[test]
    fn an_open_interval_is_decided_unless_it_contains_the_limit() {
        let (tolerance, step) = (Tolerance { atol: 1.0, rtol: 0.0 }, 2f64.powi(-40));
        let check_interval = |lo, hi| tolerance.check_enclosure(&create_interval(lo, hi), 0.0);
        assert_eq!(check_interval(1.0 - step, 1.0), Some(Pass));
        assert_eq!(check_interval(1.0, 1.0 + step), Some(Fail(1.0)));
        assert_eq!(check_interval(1.0 - step, 1.0 + step), None);
        assert_eq!(check_interval(-2.0, 2.0), None);
    }

    #[test]
    fn a_wrong_class_fails_any_tolerance() {
        let tolerance = Tolerance { atol: 1e300, rtol: 1e300 };
        let check_pair = |reference: f64, output: f64| {
            let truth = ReferenceValue::from_enclosure(&Real::exact(reference), F8).unwrap();
            tolerance.check_output(&truth, F8.round(output), F8).unwrap()
        };
        for (reference, output) in [(1.0, f64::NAN), (1.0, f64::INFINITY), (f64::NAN, 0.0), (1e9, 240.0), (1e9, -1e9)] {
            assert_eq!(check_pair(reference, output), Fail(f64::INFINITY));
        }
        assert_eq!([check_pair(f64::NAN, f64::NAN), check_pair(1e9, f64::INFINITY)], [Pass; 2]);
    }
}
