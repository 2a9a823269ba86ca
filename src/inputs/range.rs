//! Parses argument ranges into contiguous runs of codes.

use super::{Axis, Family, Plan};
use crate::{
    error::{Context, Error, Result, ensure},
    expr::read_number,
    number::{Dtype, Format, Value, text::format_decimal},
    ops::Problem,
};

/// One range for each argument.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranges(Vec<Axis>);

/// Every number of `format` from `lo` to `hi`, with both zeros.
fn create_axis(format: Format, lo: f64, hi: f64) -> Axis {
    let get_code_run = |from: f64, to: f64, is_nonempty: bool| {
        let first = format.round(from);
        (first, if is_nonempty { format.round(to) - first + 1 } else { 0 })
    };
    let max_negative = if format.is_integer() { -1.0 } else { -0.0 };
    let positive = get_code_run(if lo > 0.0 { lo } else { 0.0 }, hi.abs(), hi >= 0.0);
    let negative = get_code_run(if hi < 0.0 { hi } else { max_negative }, -lo.abs(), lo <= max_negative);
    Axis {
        first: [positive.0, negative.0],
        count: [positive.1, negative.1],
        lo,
        hi,
        max_magnitude: format.max_magnitude(),
        exponent_bits: format.exponent_bits as i32,
        mantissa_bits: format.mantissa_bits as i32,
        byte_count: format.byte_count() as i32,
        padding_bits: format.padding_bits() as i32,
    }
}

/// The lowest and the highest value of a float format that has no infinity.
fn get_finite_limits(format: Format) -> Option<[f64; 2]> {
    let max = format.widen(format.max_finite());
    (!format.has_infinity() && !format.is_integer())
        .then(|| [if format.is_unsigned() { format.widen(0) } else { -max }, max])
}

fn parse_axis(text: &str, dtype: Dtype) -> Result<Axis> {
    ensure!(!text.contains("..."), InvalidArgument, "write two dots between the ends, as in -4..4");
    let (lo_text, hi_text) = text.split_once("..").unwrap_or((text, text));
    let (lo_text, hi_text) = (lo_text.trim(), hi_text.trim());
    ensure!(
        !lo_text.is_empty() && !hi_text.is_empty(),
        InvalidArgument,
        "the range is empty or lacks an end; write LO..HI, as in 0..inf"
    );
    let parse_endpoints = |dtype: Dtype| {
        Ok::<_, Error>(
            [read_number(lo_text, dtype)?, read_number(hi_text, dtype)?].map(|code| dtype.format().widen(code)),
        )
    };
    let (format, [unrounded_lo, unrounded_hi]) = (dtype.format(), parse_endpoints(Dtype::F64)?);
    ensure!(
        !unrounded_lo.is_nan() && !unrounded_hi.is_nan(),
        InvalidArgument,
        "a range that ends at nan is empty; leave --range out to include the NaNs"
    );
    ensure!(unrounded_lo <= unrounded_hi, InvalidArgument, "the range is reversed; write {hi_text}..{lo_text}");
    let [lo, hi] = match get_finite_limits(format) {
        Some([min, max]) => {
            ensure!(
                unrounded_lo <= max && unrounded_hi >= min,
                InvalidArgument,
                "the range is empty in {dtype}, whose numbers lie in {}..{}; widen it, or give another --dtype",
                format_decimal(min),
                format_decimal(max)
            );
            [unrounded_lo, unrounded_hi].map(|end| format.widen(format.round(end.clamp(min, max))))
        }
        None => parse_endpoints(dtype)?,
    };
    let is_outside_format = lo == hi
        && unrounded_lo != unrounded_hi
        && unrounded_lo * unrounded_hi.signum() > 0.0
        && (lo == 0.0 || (lo.is_infinite() && unrounded_lo.is_finite() && unrounded_hi.is_finite()));
    ensure!(
        !is_outside_format,
        InvalidArgument,
        "the range is empty in {dtype}, where both ends round to {lo}; widen it, or give another --dtype"
    );
    Ok(create_axis(format, lo, hi))
}

impl Ranges {
    /// One range for all arguments, or one for each.
    pub fn parse(text: &str, problem: &Problem) -> Result<Self> {
        let (range_texts, types): (Vec<&str>, _) = (text.split(',').collect(), problem.argument_types());
        let (name, arity) = (&problem.op.name, types.len());
        ensure!(
            range_texts.len() == 1 || range_texts.len() == arity,
            InvalidArgument,
            "--range gives {} ranges, but {name} takes {arity} argument(s); give one LO..HI for all, or one each",
            range_texts.len()
        );
        let axes = range_texts.iter().cycle().zip(types).map(|(range_text, dtype)| parse_axis(range_text, dtype));
        axes.collect::<Result<_>>()
            .map(Self)
            .with_context(|| format!("--range {:?}", text.chars().take(80).collect::<String>()))
    }

    /// Every bit pattern, NaNs included.
    pub fn unrestricted(types: &[Dtype]) -> Self {
        let axis = |format: Format| {
            let [lo, hi] = get_finite_limits(format).unwrap_or([f64::NEG_INFINITY, f64::INFINITY]);
            let count = [format.sign_mask(), if format.is_unsigned() { 0 } else { format.sign_mask() }];
            Axis { first: [0, format.sign_mask()], count, ..create_axis(format, lo, hi) }
        };
        Self(types.iter().map(|dtype| axis(dtype.format())).collect())
    }

    /// The same codes, with the bounds of `other` for draws that are uniform in value.
    pub(super) fn with_uniform_bounds(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(axis, other)| Axis { lo: other.lo, hi: other.hi, ..*axis }).collect())
    }

    pub fn axes(&self) -> &[Axis] {
        &self.0
    }

    /// The number of inputs, saturating at `u128::MAX`.
    pub fn size(&self) -> u128 {
        self.0.iter().fold(1, |size: u128, axis| size.saturating_mul(axis.size()))
    }

    pub(super) fn log2_size(&self) -> f64 {
        self.0.iter().map(|axis| (axis.size() as f64).log2()).sum()
    }

    pub fn is_finite(&self) -> bool {
        self.0.iter().all(|axis| axis.lo.is_finite() && axis.hi.is_finite())
    }

    /// The indices of the arguments that have more than one value.
    pub fn varying_arguments(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&index| self.0[index].size() > 1).collect()
    }

    /// The index of the argument that binades and intervals refer to: the first that varies.
    pub fn leading_argument(&self) -> usize {
        self.varying_arguments().first().copied().unwrap_or(0)
    }

    pub fn to_endpoints(&self) -> Vec<[Value; 2]> {
        self.0
            .iter()
            .map(|axis| [axis.lo, axis.hi].map(|end| axis.format().to_value(axis.format().round(end))))
            .collect()
    }

    pub fn create_plan(&self, family: Family, seed: u64) -> Plan {
        Plan::new(&self.0, family, seed)
    }
}
