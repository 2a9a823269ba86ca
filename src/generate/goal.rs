//! Compares a measured row with an error budget.

use std::fmt;

use crate::{
    approximation::Goal,
    number::{Format, text},
    results::{Accuracy, Count, Maximum, Row},
};

impl Goal {
    /// The name of the statistic whose example is the worst input for this budget.
    pub(super) fn get_statistic_name(self) -> &'static str {
        match self {
            Self::MaxUlp(_) => Maximum::Ulp.name(),
            Self::MaxAbs(_) => Maximum::Absolute.name(),
            Self::MaxRel(_) => Maximum::Relative.name(),
            Self::Tolerance(_) => Count::ToleranceFailures.name(),
            Self::CorrectlyRounded => Count::Misrounded.name(),
        }
    }

    /// The largest error of a finite result, as a fraction of the budget. For correct rounding, 1 + the misrounded count.
    pub(super) fn compute_finite_error_ratio(self, accuracy: &Accuracy, format: Format) -> f64 {
        let get_ratio = |maximum: Maximum, limit: f64| accuracy.maximum(maximum).map_or(0.0, |value| value / limit);
        match self {
            Self::MaxUlp(limit) => get_ratio(Maximum::Ulp, limit),
            Self::MaxAbs(limit) => get_ratio(Maximum::Absolute, limit),
            // The second term bounds the zero and subnormal results. A normal result within `limit` satisfies it too.
            Self::MaxRel(limit) => get_ratio(Maximum::Relative, limit)
                .max(get_ratio(Maximum::Ulp, limit * f64::from(2 << format.mantissa_bits))),
            // Only a failing output is ranked, and its ratio may have been rounded down to 1.
            Self::Tolerance(_) => match accuracy.examples.get(self.get_statistic_name()).and_then(|worst| worst.rank) {
                Some(ratio) => ratio.0.max(1f64.next_up()),
                None if accuracy.tolerance_failures == Some(0) => 0.0,
                None => f64::INFINITY,
            },
            Self::CorrectlyRounded => 1.0 + accuracy.misrounded as f64,
        }
    }

    /// At most 1 if no measured input exceeds the budget. It is infinite if a result has the wrong class.
    pub(super) fn compute_error_ratio(self, row: &Row, format: Format) -> f64 {
        let accuracy = row.accuracy.as_ref().filter(|accuracy| !accuracy.has_any(Count::WrongClass));
        accuracy.map_or(f64::INFINITY, |accuracy| self.compute_finite_error_ratio(accuracy, format))
    }

    /// Whether every input of the range was checked, none exceeds the budget, and none is undecided.
    pub(super) fn is_met(self, row: &Row, format: Format) -> bool {
        let is_decided = row.accuracy.as_ref().is_some_and(|accuracy| accuracy.undecided == 0);
        row.exhaustive && is_decided && self.compute_error_ratio(row, format) <= 1.0
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::MaxUlp(limit) => write!(f, "at most {limit} ULP"),
            Self::MaxAbs(limit) => write!(f, "an absolute error of at most {}", text::format_decimal(limit)),
            Self::MaxRel(limit) => write!(f, "a relative error of at most {}", text::format_decimal(limit)),
            Self::Tolerance(tolerance) => write!(f, "a tolerance of {tolerance}"),
            Self::CorrectlyRounded => f.write_str("correct rounding"),
        }
    }
}
