//! Defines the parameters of normally distributed inputs.

use std::{fmt, str::FromStr};

use rug::Float;
use serde::{Deserialize, Serialize};

use super::{Family, Plan, Ranges};
use crate::{
    error::{Error, Result, bail, ensure},
    expr::read_number,
    number::{Dtype, text::format_decimal},
};

/// The generator rejects draws outside the range, so the range must have at least this probability.
const MIN_RANGE_PROBABILITY: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct NormalDistribution {
    pub mean: f64,
    pub stddev: f64,
}

impl Default for NormalDistribution {
    fn default() -> Self {
        Self { mean: 0.0, stddev: 1.0 }
    }
}

/// Parses `MEAN,STDDEV`.
impl FromStr for NormalDistribution {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((mean, stddev)) = text.split_once(',') else {
            bail!(InvalidArgument, "write normal:MEAN,STDDEV, as in normal:0,3");
        };
        let parse_number = |text: &str| read_number(text.trim(), Dtype::F64).map(f64::from_bits);
        Ok(Self { mean: parse_number(mean)?, stddev: parse_number(stddev)? })
    }
}

impl fmt::Display for NormalDistribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mean {}, stddev {}", format_decimal(self.mean), format_decimal(self.stddev))
    }
}

impl NormalDistribution {
    /// The probability of a draw below `value`.
    fn compute_cdf(self, value: f64) -> f64 {
        let argument = (self.mean - value) / self.stddev / std::f64::consts::SQRT_2;
        Float::with_val(f64::MANTISSA_DIGITS, argument).erfc().to_f64() / 2.0
    }

    /// The plan of this distribution, truncated to `ranges`.
    pub(super) fn create_plan(self, ranges: &Ranges, seed: u64) -> Result<Plan> {
        let Self { mean, stddev } = self;
        ensure!(
            mean.is_finite() && stddev.is_normal() && stddev > 0.0 && mean + stddev != mean,
            InvalidArgument,
            "`--inputs normal` has {self}; both must be finite, and stddev positive and not negligible beside mean"
        );
        for axis in ranges.axes().iter().filter(|axis| axis.lo != axis.hi) {
            ensure!(
                self.compute_cdf(axis.hi) - self.compute_cdf(axis.lo) >= MIN_RANGE_PROBABILITY,
                InvalidArgument,
                "under 1% of a normal distribution with {self} lies in {}..{}; widen --range, or give \
                 `--inputs normal:MEAN,STDDEV`",
                format_decimal(axis.lo),
                format_decimal(axis.hi)
            );
        }
        Ok(Plan { mean, stddev, ..ranges.create_plan(Family::Normal, seed) })
    }
}
