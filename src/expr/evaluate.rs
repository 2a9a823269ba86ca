//! Evaluates a program with MPFR, raising the precision until the result is decided.

use rug::{
    Float,
    float::{Constant, Round},
};

use super::{Ast, Program, interval, program::Step};
use crate::{
    error::{Result, error},
    number::{Format, Real, ReferenceValue, Tolerance, ToleranceOutcome},
};

/// The precisions that MPFR tries in turn, in bits.
const PRECISIONS: [u32; 4] = [64, 320, 1280, 4096];
/// An enclosure that is narrower than 2^this needs no further precision for an absolute error.
const MAX_WIDTH_EXPONENT: f64 = -100.0;

impl Step {
    /// `values` has the values of the earlier steps. An argument that `args` lacks is unknown.
    pub(super) fn evaluate(&self, args: &[Real], values: &[Real], precision: u32) -> Real {
        match self {
            Self::Leaf(Ast::Argument(index)) => match args.get(*index) {
                // A clone would drop the sign of a NaN, which copysign reads.
                Some(Real::Exact(value)) => Real::Exact(Float::with_val(value.prec(), value)),
                other => other.cloned().unwrap_or(Real::Unknown),
            },
            Self::Leaf(Ast::Number(value)) => {
                Real::from_rounded(Float::with_val_round(precision, value, Round::Nearest))
            }
            Self::Leaf(Ast::Pi) => Real::from_rounded(Float::with_val_round(precision, Constant::Pi, Round::Nearest)),
            Self::Leaf(Ast::Infinity) => Real::exact(f64::INFINITY),
            Self::Leaf(_) => Real::exact(f64::NAN),
            Self::Call(func, inputs) => {
                let operands = [0, 1, 2].map(|index| &values[inputs[index.min(inputs.len() - 1)]]);
                interval::apply_function(*func, &operands[..inputs.len()], precision)
            }
        }
    }
}

impl Program {
    /// The enclosure that MPFR proves of the program as written, at `precision` bits.
    pub fn enclose(&self, args: &[Real], precision: u32) -> Real {
        let mut values: Vec<Real> = Vec::with_capacity(self.steps.len());
        for (index, step) in self.steps.iter().enumerate() {
            values.push(step.evaluate(args, &values, precision));
            if self.conditions.contains(&index) && !matches!(&values[index], Real::Exact(holds) if !holds.is_zero()) {
                return Real::Unknown;
            }
        }
        values.swap_remove(self.result)
    }

    /// The enclosures of the program and of its rewrites, at each of `precisions` in turn.
    fn iter_enclosures(&self, args: &[f64], precisions: &[u32]) -> impl Iterator<Item = Real> {
        let args: Vec<Real> = args.iter().map(|&arg| Real::exact(arg)).collect();
        let forms = move || std::iter::once(self).chain(&self.rewrites);
        let attempts = precisions.iter().flat_map(move |&precision| forms().map(move |form| (form, precision)));
        attempts.map(move |(form, precision)| form.enclose(&args, precision))
    }

    fn decide(&self, args: &[f64], format: Format, precisions: &[u32]) -> Option<ReferenceValue> {
        let (mut decided, mut open) = (None, None);
        for enclosure in self.iter_enclosures(args, precisions) {
            let truth = ReferenceValue::from_enclosure(&enclosure, format);
            // A value very near a number of the format gets one more attempt, for the digits of its tiny error. A huge
            // value gets as many as its absolute error needs, as in logaddexp(x, x) = x + log(2).
            let is_narrow =
                |truth: ReferenceValue| truth.width.log2() + f64::from(truth.ulp_exponent) < MAX_WIDTH_EXPONENT;
            let is_last_attempt = decided.is_some_and(|decided| is_narrow(truth.unwrap_or(decided)));
            if is_last_attempt || truth.is_some_and(|truth| truth.width * 1e6 <= truth.fraction.abs()) {
                return truth.or(decided);
            }
            decided = truth.or(decided);
            open = truth
                .is_none()
                .then(|| ReferenceValue::from_enclosure_of_representable(&enclosure, format))
                .flatten()
                .or(open);
        }
        decided.or(open)
    }

    /// The exact value as `format` represents it. `None` if the highest precision does not decide its rounding.
    pub fn truth(&self, args: &[f64], format: Format) -> Option<ReferenceValue> {
        let mut precisions = PRECISIONS;
        precisions[0] += 64 * (u32::from(format.mantissa_bits > 31) + u32::from(self.functions().count() > 1));
        self.decide(args, format, &precisions)
    }

    /// The exact outcome of a finite `output`. `None` if the highest precision does not decide it.
    pub fn check_tolerance(&self, args: &[f64], tolerance: Tolerance, output: f64) -> Option<ToleranceOutcome> {
        self.iter_enclosures(args, &PRECISIONS[1..]).find_map(|enclosure| tolerance.check_enclosure(&enclosure, output))
    }

    /// The nearest number of `format` to a program with no arguments.
    pub fn rounded(&self, format: Format) -> Result<f64> {
        Ok(format.widen(
            self.truth(&[], format).ok_or_else(|| error!(InvalidArgument, "a constant cannot be rounded"))?.rounded,
        ))
    }

    /// As [`Self::truth`], at one low precision.
    pub fn quick_truth(&self, args: &[f64], format: Format) -> Option<ReferenceValue> {
        self.decide(args, format, &PRECISIONS[1..2])
    }

    /// As [`Self::truth`], with every error that an f64 can hold correct to its last digits. It is slow.
    pub fn fine_truth(&self, args: &[f64], format: Format) -> Option<ReferenceValue> {
        self.decide(args, format, &PRECISIONS[2..])
    }

    /// The value to at least 110 bits, or else a bound on a value beyond MPFR's exponent range.
    pub fn fine_value(&self, args: &[f64]) -> Real {
        let is_out_of_range = |end: &Float| end.get_exp().is_none_or(|exponent| exponent.unsigned_abs() > 1 << 28);
        let mut bound = Real::Unknown;
        for enclosure in self.iter_enclosures(args, &PRECISIONS[1..]) {
            match &enclosure {
                Real::Exact(_) => return enclosure,
                Real::Interval(lo, hi) if (Float::with_val(32, hi - lo) << 110i32) < *lo.as_abs() => return enclosure,
                Real::Interval(lo, hi) if !enclosure.straddles_zero() && is_out_of_range(lo) && is_out_of_range(hi) => {
                    bound = enclosure;
                }
                _ => {}
            }
        }
        bound
    }
}
