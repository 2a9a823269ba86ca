//! Stores the rounding that explains the outputs of a row that misrounds.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Row;
use crate::number::{Dtype, Rounding};

/// Each probed output is the exact value rounded to `intermediate`, if there is one, and then by `rounding` to the
/// result type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoundingPattern {
    pub intermediate: Option<IntermediateRounding>,
    pub rounding: Rounding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IntermediateRounding {
    pub dtype: Dtype,
    pub rounding: Rounding,
}

impl fmt::Display for RoundingPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.intermediate, self.rounding) {
            (None, Rounding::TowardZero) => write!(f, "a truncation"),
            (None, rounding) => write!(f, "--rounding {rounding}"),
            (Some(IntermediateRounding { dtype, rounding }), Rounding::TowardZero) => {
                write!(f, "a truncation, after a rounding to {dtype} ({rounding})")
            }
            (Some(IntermediateRounding { dtype, rounding }), _) => {
                write!(f, "a double rounding through {dtype} ({rounding})")
            }
        }
    }
}

impl Row {
    /// The row's `rounding_pattern`, as a sentence that follows the name of its path.
    pub fn describe_rounding_pattern(&self) -> Option<String> {
        self.rounding_pattern.map(|pattern| format!("misrounds, and its outputs match {pattern}."))
    }

    /// The row's modes and its counts of saturated and underflowed results, as sentences. `None` if it has no counts.
    pub fn describe_rounding_modes(&self, format_count: fn(u64) -> String) -> Option<String> {
        let accuracy = self.accuracy.as_ref()?;
        let [saturated, underflowed] = [accuracy.saturated?, accuracy.underflowed?].map(format_count);
        Some(format!(
            "Rounding {}, overflow {}, NaN rule {}: {saturated} results saturate, and {underflowed} underflow.",
            self.rounding, self.overflow, self.nan_rule
        ))
    }
}
