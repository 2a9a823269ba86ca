//! The error budget and the options of a request to the generator.

use crate::{
    number::{Format, ReferenceValue, Tolerance},
    ops::Problem,
};

/// No fit is made for a larger relative error.
const MAX_RELATIVE_TOLERANCE: f64 = 0.25;

/// The error budget. Each variant also requires that no result has the wrong class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    MaxUlp(f64),
    MaxAbs(f64),
    MaxRel(f64),
    Tolerance(Tolerance),
    CorrectlyRounded,
}

impl Goal {
    /// The absolute error that a relative budget allows where the exact value is zero or subnormal.
    pub(crate) fn get_underflow_limit(self, format: Format) -> Option<f64> {
        if let Self::MaxRel(limit) = self { Some(2.0 * limit * format.widen(format.min_normal())) } else { None }
    }

    /// The largest distance from `truth` within the budget. `None` for correct rounding.
    pub(crate) fn get_allowed_error(self, truth: &ReferenceValue, format: Format) -> Option<f64> {
        let ulp = 2f64.powi(truth.ulp_exponent);
        let magnitude = (format.widen(truth.rounded) + truth.fraction * ulp).abs();
        match self {
            Self::MaxUlp(limit) => Some(limit * ulp),
            Self::MaxAbs(limit) => Some(limit),
            Self::MaxRel(_) if truth.underflows || magnitude == 0.0 => self.get_underflow_limit(format),
            Self::MaxRel(limit) => Some(limit * magnitude),
            Self::Tolerance(tolerance) => Some(tolerance.compute_limit(magnitude)),
            Self::CorrectlyRounded => None,
        }
    }

    /// The largest error that an approximation may have before any rounding. It is relative, except for `MaxAbs`.
    ///
    /// `find_max_magnitude` gives the function's largest magnitude, at which an `atol` is the least relative error.
    pub(super) fn get_tolerance(self, format: Format, find_max_magnitude: impl FnOnce() -> f64) -> f64 {
        let epsilon = 2f64.powi(-(format.mantissa_bits as i32));
        match self {
            Self::MaxUlp(limit) => (limit - 0.5).max(1e-6) * epsilon,
            Self::MaxAbs(limit) | Self::MaxRel(limit) => limit,
            Self::Tolerance(Tolerance { atol, rtol }) => {
                (rtol + atol / find_max_magnitude()).clamp(epsilon * epsilon / 8.0, MAX_RELATIVE_TOLERANCE)
            }
            Self::CorrectlyRounded => epsilon * epsilon / 8.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Cuda,
    Triton,
}

impl Language {
    pub fn file_name(self, problem: &Problem) -> String {
        format!("{}.{}", problem.op.get_function_name(), if self == Self::Cuda { "cuh" } else { "py" })
    }
}

/// A request for a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    pub goal: Goal,
    /// Whether the kernel may use the special-function unit.
    pub allows_hardware: bool,
    pub language: Language,
}
