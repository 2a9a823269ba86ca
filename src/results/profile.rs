//! Defines the stored errors of a row on a grid over its working range, which the report plots.

use serde::{Deserialize, Serialize};

use super::ErrorValue;
use crate::number::{Tolerance, Value};

/// The errors on a grid of equal cells. docs/format.md defines each field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ErrorProfile {
    /// The row's range, or else the op's working range.
    pub range: Vec<[Value; 2]>,
    /// The indices of the one or two arguments that the cells divide.
    pub axes: Vec<usize>,
    pub inputs: u64,
    /// Every input in `range` was evaluated and decided.
    pub exhaustive: bool,
    pub undecided: u64,
    pub max_ulp: ErrorValue,
    pub max_abs: ErrorValue,
    /// The row's tolerance, or else the `torch` preset.
    pub tolerance: Tolerance,
    /// The largest error as a multiple of its limit under `tolerance`. It is infinite for a wrong class.
    pub max_tolerance_ratio: ErrorValue,
    pub cells: ProfileCells,
}

/// One value for each cell, to two digits. An error is `None` if its cell has an output of the wrong class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ProfileCells {
    Curve {
        min_signed_ulp: Vec<Option<f64>>,
        max_signed_ulp: Vec<Option<f64>>,
        max_abs: Vec<Option<f64>>,
        /// The tolerance's limit, as `max_abs` over the cell's largest ratio of error to limit. `None` if no exact value
        /// in the cell is finite.
        limit: Vec<Option<f64>>,
    },
    /// A square, in which the index of the first axis varies fastest.
    HeatMap { max_ulp: Vec<Option<f64>> },
}

impl ErrorProfile {
    /// Whether every input of the grid was decided and is within `tolerance`.
    pub fn meets_tolerance(&self) -> bool {
        self.undecided == 0 && self.max_tolerance_ratio.0 <= 1.0
    }
}
