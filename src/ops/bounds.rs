//! The error bounds that NVIDIA and Khronos document. Each cites its table.

use std::{fmt, sync::LazyLock};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{expr::read_number, number::Dtype};

/// Which of CUDA's implementations of an op a bound applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    Precise,
    /// Division or square root with `--prec-div=false` or `--prec-sqrt=false`.
    Approx,
    Fast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// The distance in representable values from the correctly rounded result, which NVIDIA calls ULP.
    Distance,
    Absolute,
    Relative,
}

/// An NVIDIA bound: the measure is at most `limit` + floor(|`growth` × x|) on `domain`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    pub function: String,
    pub measure: Measure,
    pub limit: String,
    pub growth: f64,
    pub domain: String,
    pub source: String,
    /// A newer edition of the source documents a different limit.
    pub superseded: bool,
    /// The kernel is documented to flush subnormals, so the bound does not cover them.
    #[serde(default)]
    pub flushes: bool,
}

/// The interval of one argument, or its complement, on which a bound applies.
#[derive(Clone, Copy, Debug)]
pub struct Domain {
    pub argument: usize,
    pub is_by_magnitude: bool,
    pub is_inside: bool,
    pub lo: f64,
    pub hi: f64,
}

fn parse_csv<T: DeserializeOwned>(text: &str) -> Vec<T> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().collect::<Result<_, _>>().expect("the CSV file is valid")
}

fn parse_constant(text: &str) -> f64 {
    read_number(text, Dtype::F64).map_or(f64::NAN, f64::from_bits)
}

/// CUDA's bounds for one form of an op.
pub fn find_cuda_bounds(op: &str, dtype: Dtype, form: Form, flushes: bool) -> Vec<Bound> {
    type Key = (String, Dtype, Form);
    static TABLE: LazyLock<Vec<(Key, Bound)>> = LazyLock::new(|| {
        #[derive(Deserialize)]
        struct KeyColumns {
            op: String,
            dtype: Dtype,
            form: Form,
        }
        let text = include_str!("cuda-bounds.csv");
        parse_csv::<KeyColumns>(text)
            .into_iter()
            .map(|row| (row.op, row.dtype, row.form))
            .zip(parse_csv(text))
            .collect()
    });
    let matching = TABLE
        .iter()
        .filter(|((name, row_dtype, row_form), _)| (name.as_str(), *row_dtype, *row_form) == (op, dtype, form));
    matching.map(|(_, bound)| Bound { flushes: flushes || bound.function.contains(".ftz"), ..bound.clone() }).collect()
}

impl Bound {
    pub(crate) fn parse_limit(&self) -> f64 {
        parse_constant(&self.limit)
    }

    /// `None` if the bound applies to all inputs.
    pub(crate) fn parse_domain(&self) -> Option<Domain> {
        let (variable, range) = self.domain.split_once(" in ")?;
        let (lo, hi) = range.split_once("..")?;
        Some(Domain {
            argument: usize::from(variable.contains('y')),
            is_by_magnitude: variable.starts_with('|'),
            is_inside: !variable.ends_with("not"),
            lo: parse_constant(lo),
            hi: parse_constant(hi),
        })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let measure = match self.measure {
            Measure::Distance => "distance",
            Measure::Absolute => "absolute error",
            Measure::Relative => "relative error",
        };
        write!(f, "{}: {measure} ≤ {}", self.function, self.limit)?;
        if self.growth != 0.0 {
            write!(f, " + floor(|{} x|)", self.growth)?;
        }
        if self.domain != "all" {
            write!(f, " for {}", self.domain)?;
        }
        Ok(())
    }
}

/// A bound of OpenCL's full profile, in ULP from the exact value, on every input.
#[derive(Clone, Debug, Deserialize)]
pub struct OpenClBound {
    op: String,
    dtype: Dtype,
    /// `None` means correctly rounded.
    pub ulps: Option<f64>,
    pub source: String,
}

pub fn find_opencl_bound(op: &str, dtype: Dtype) -> Option<&'static OpenClBound> {
    static TABLE: LazyLock<Vec<OpenClBound>> = LazyLock::new(|| parse_csv(include_str!("opencl-bounds.csv")));
    TABLE.iter().find(|bound| bound.op == op && bound.dtype == dtype)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bound_has_a_valid_limit_and_domain() {
        let mut bound_count = 0;
        for op in crate::ops::get_catalog() {
            for dtype in Dtype::FLOATS {
                for bound in [Form::Precise, Form::Approx, Form::Fast]
                    .into_iter()
                    .flat_map(|form| find_cuda_bounds(&op.name, dtype, form, false))
                {
                    assert!(bound.parse_limit() >= 0.0, "{bound}");
                    assert_eq!(
                        bound.parse_domain().is_some_and(|domain| domain.lo < domain.hi),
                        bound.domain != "all",
                        "{bound}"
                    );
                    bound_count += 1;
                }
            }
        }
        assert_eq!(bound_count + 1, include_str!("cuda-bounds.csv").lines().count());
        assert_eq!(find_opencl_bound("exp", Dtype::F32).unwrap().ulps, Some(3.0));
    }
}
