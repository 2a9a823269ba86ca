//! Classifies one output against its exact value. It is independent of cuda/accuracy/, for which it is the oracle.

use super::{
    EvaluationContext,
    statistics::{PathStatistics, encode_rank},
};
use crate::{
    abi::{self, BoundRule},
    number::{Format, Input, OutputErrors, ReferenceValue, ToleranceOutcome},
};

/// An output, with the correctly rounded result.
pub(super) struct Sample<'a> {
    pub input: &'a Input,
    pub code: u64,
    pub rounded: u64,
    /// No argument is subnormal, and r does not underflow.
    pub is_normal: bool,
}

/// The error in ULP of a kernel that may flush subnormal results: 0 if it is right, and infinite for a wrong class.
fn compute_error_with_flush(truth: &ReferenceValue, code: u64, format: Format) -> f64 {
    if format.is_same_value(code, truth.rounded) || (format.is_zero(code) && truth.underflows) {
        return 0.0;
    }
    truth.compute_errors(code, format).map_or(f64::INFINITY, |errors| errors.ulps)
}

/// The error for `max_ulp_ftz` where an argument or r is subnormal. `truths` are at the input and, if it has a
/// subnormal argument, at the flushed input.
pub(super) fn compute_unflushed_error<'a>(
    truths: impl IntoIterator<Item = &'a ReferenceValue>,
    code: u64,
    format: Format,
) -> f64 {
    truths.into_iter().map(|truth| compute_error_with_flush(truth, code, format)).fold(f64::INFINITY, f64::min)
}

impl PathStatistics {
    #[inline]
    pub fn check_bounds(
        &mut self,
        context: &EvaluationContext,
        rules: &[BoundRule],
        sample: &Sample,
        errors: Option<&OutputErrors>,
    ) {
        for (statistic, rule) in (abi::FIRST_BOUND..).zip(rules) {
            if let Some(excess) = rule.compute_excess(context, sample, errors) {
                self.count_event(statistic, encode_rank(excess), sample.input, sample.code);
            }
        }
    }

    /// Records all but the hash of output `code`. `find_truth` gives the truth at another input.
    ///
    /// Returns false, and records nothing, if a truth does not decide the output.
    pub fn record_output(
        &mut self,
        context: &EvaluationContext,
        rules: &[BoundRule],
        (input, code): (&Input, u64),
        (truth, tolerance_outcome): (&ReferenceValue, ToleranceOutcome),
        find_truth: impl FnOnce(&Input) -> Option<ReferenceValue>,
    ) -> bool {
        let (reference, format) = (&context.reference, context.reference.result);
        let (flushed_input, differs) = (reference.flush_subnormals(input), !format.is_same_value(code, truth.rounded));
        let flushed_truth = (differs && flushed_input != *input).then(|| find_truth(&flushed_input));
        if !truth.is_error_known(code, format) || flushed_truth == Some(None) {
            return false;
        }
        let flushed_truth = flushed_truth.flatten();
        let errors = truth.compute_errors(code, format);
        let sample =
            Sample { input, code, rounded: truth.rounded, is_normal: flushed_input == *input && !truth.underflows };
        let has_wrong_class = differs && errors.is_none();
        let has_wrong_sign = !differs && format.is_zero(code) && code != truth.rounded && !truth.is_side_unknown;
        let is_input_flushed = flushed_truth.is_some_and(|flushed| format.is_same_value(code, flushed.rounded));
        let events = [
            (abi::WRONG_CLASS, has_wrong_class),
            (abi::MISSED_EXACT, differs && truth.is_representable),
            (abi::WRONG_ZERO_SIGN, has_wrong_sign),
            (abi::FLUSHED_INPUT, is_input_flushed),
            (abi::FLUSHED_OUTPUT, !is_input_flushed && format.is_subnormal(truth.rounded) && format.is_zero(code)),
            (abi::UNWRITTEN, reference.is_unwritten(input, code)),
        ];
        for (statistic, _) in events.into_iter().filter(|(_, has_occurred)| *has_occurred) {
            self.count_event(statistic, 1, input, code);
        }
        self.raw.saturated_count += u64::from(truth.is_saturated);
        self.raw.underflowed_count += u64::from(truth.underflows_totally);
        if let ToleranceOutcome::Fail(ratio) = tolerance_outcome {
            self.count_event(abi::TOLERANCE_FAILURE, encode_rank(ratio), input, code);
            self.extend_interval(context, abi::EXTENT_TOLERANCE, input);
        }
        if !format.is_integer() {
            let unflushed_error = match sample.is_normal {
                true if has_wrong_class || has_wrong_sign => f64::INFINITY,
                true => 0.0,
                false => compute_unflushed_error([truth].into_iter().chain(&flushed_truth), code, format),
            };
            if unflushed_error > 0.0 {
                self.offer(abi::MAX_ULP_FTZ, encode_rank(unflushed_error), input, code);
            }
            if differs && (format.is_zero(code) || !format.is_finite(code)) {
                let nonfinite_kind = if format.is_nan(code) { abi::EXTENT_NAN } else { abi::EXTENT_INFINITE };
                self.extend_interval(
                    context,
                    if format.is_zero(code) { abi::EXTENT_ZERO } else { nonfinite_kind },
                    input,
                );
            }
        }
        if let Some(errors) = &errors {
            self.record_errors(
                input,
                code,
                errors,
                sample.is_normal,
                context.axis_format().binade_index(input[context.axis]),
            );
        }
        if errors.is_some() || has_wrong_class {
            self.check_bounds(context, rules, &sample, errors.as_ref());
        }
        true
    }

    pub fn record_undecided(&mut self, context: &EvaluationContext, input: &Input, code: u64) {
        if context.reference.is_unwritten(input, code) {
            self.count_event(abi::UNWRITTEN, 1, input, code);
        }
        self.extend_interval(context, abi::EXTENT_UNRESOLVED, input);
    }
}
