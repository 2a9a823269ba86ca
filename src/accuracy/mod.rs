//! Compares kernels' outputs with the reference, and accumulates their error statistics.
//!
//! Three evaluators give the same statistics. The GPU's and the CPU's compute a fast enclosure of the reference, the
//! screen, and pass what it leaves unresolved to MPFR. The third uses MPFR alone.

mod accumulator;
mod audit;
mod block;
mod bounds;
mod classify;
mod cpu;
mod device_sweep;
pub mod diff;
mod differences;
mod gpu;
mod gpu_code;
#[allow(unsafe_code)]
mod host_reference;
mod mpfr;
mod pattern;
mod refinement;
mod runs;
mod search;
mod statistics;
mod summary;
mod sweep;
mod truths;

pub use accumulator::AccuracyAccumulator;
pub use cpu::CpuEvaluator;
pub use gpu::{EvaluatorKernel, GpuEvaluator, get_evaluator_unit};
pub use gpu_code::precompile_evaluator;
pub use mpfr::{MpfrSweep, OutputFunction};
pub use pattern::find_rounding_pattern;
pub use runs::{ROUTE_VARIABLE, Route, RunCode};
pub use sweep::{Evaluator, PathOutcome, Sweep};
pub use truths::TruthEvaluator;

use crate::{
    error::Result,
    inputs::{InputKind, InputSet},
    number::{Format, Input, Real, ReferenceValue, Tolerance, ToleranceOutcome},
    ops::{Problem, Reference},
};

/// Receives the fraction of the work that is done. An error stops the work.
pub type Progress<'a> = &'a mut dyn FnMut(f64) -> Result<()>;

/// What [`Progress`] receives in place of a fraction before a compilation. The time until its next call does not count
/// against a time limit. It is NaN, so that it passes through every function that rescales a fraction.
pub const COMPILING: f64 = f64::NAN;

/// What the evaluators of one problem share.
pub struct EvaluationContext {
    pub problem: Problem,
    pub reference: Reference,
    pub inputs: InputSet,
    /// How many inputs MPFR audits in each sweep.
    pub audit_samples: u64,
    pub tolerance: Option<Tolerance>,
    /// The first route to try for consecutive inputs on a GPU.
    pub first_route: Route,
    /// The rows get [`crate::results::Moments`]. It is true if there is a tolerance.
    has_moments: bool,
    /// The index of the argument that binades and intervals refer to.
    axis: usize,
    /// No other argument varies, so intervals of the axis are meaningful.
    has_intervals: bool,
}

impl EvaluationContext {
    pub fn new(problem: &Problem, inputs: InputSet, audit_samples: u64) -> Result<Self> {
        let (axis, has_intervals) = (inputs.ranges.leading_argument(), inputs.ranges.varying_arguments().len() <= 1);
        Ok(Self {
            problem: problem.clone(),
            reference: problem.reference()?,
            inputs,
            audit_samples,
            tolerance: None,
            first_route: Route::Fused,
            has_moments: false,
            axis,
            has_intervals,
        })
    }

    pub fn with_statistics(self, has_moments: bool, tolerance: Option<Tolerance>) -> Self {
        Self { tolerance, has_moments: has_moments || tolerance.is_some(), ..self }
    }

    /// The outcome of output `code`, which passes if there is no tolerance. `None` if `truth` does not decide it.
    fn check_tolerance(&self, truth: &ReferenceValue, code: u64) -> Option<ToleranceOutcome> {
        self.tolerance.map_or(Some(ToleranceOutcome::Pass), |tolerance| {
            tolerance.check_output(truth, code, self.reference.result)
        })
    }

    /// As [`Self::check_tolerance`], with MPFR for an error near the limit. `None` if that does not decide it either.
    pub fn check_tolerance_exactly(
        &self,
        input: &Input,
        truth: &ReferenceValue,
        code: u64,
    ) -> Option<ToleranceOutcome> {
        // MPFR has already failed to separate such an output from r, at its highest precision.
        let is_inseparable = truth.is_side_unknown && self.reference.result.is_same_value(code, truth.rounded);
        self.check_tolerance(truth, code).or_else(|| {
            let (format, tolerance) = (self.reference.result, self.tolerance.filter(|_| !is_inseparable)?);
            let (args, output) = (self.reference.decode_input(input), format.widen(code));
            if truth.is_representable {
                // A limit of the format may have replaced r.
                return tolerance.check_enclosure(&Real::exact(format.widen(truth.rounded)), output);
            }
            // An unsigned format holds the magnitude of r.
            let is_negated = format.is_unsigned() && *self.reference.compute_exact_value(input).endpoints()?.0 < 0;
            self.reference.program.check_tolerance(&args, tolerance, if is_negated { -output } else { output })
        })
    }

    fn get_evaluator_kernel(&self) -> EvaluatorKernel {
        EvaluatorKernel::select_statistics(self.has_moments, self.tolerance)
    }

    fn axis_format(&self) -> Format {
        self.reference.arguments[self.axis]
    }

    /// A user's formula may be undecidable, so MPFR's work on it is limited.
    fn is_formula(&self) -> bool {
        self.problem.op.definition().is_some()
    }

    fn has_families(&self) -> bool {
        matches!(self.inputs.kind, InputKind::Mixed | InputKind::Search)
    }
}
