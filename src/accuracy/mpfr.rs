//! Evaluates outputs with MPFR: those that the screen leaves unresolved, or all of them.

use rayon::prelude::*;

use super::{
    AccuracyAccumulator, EvaluationContext, Evaluator, Progress,
    search::{ScoreRequest, SearchObjective},
    statistics::{PathStatistics, compute_hash_term, encode_score},
};
use crate::{
    abi::UnresolvedSample,
    error::Result,
    inputs::{Family, InputPart},
    number::{Input, ReferenceValue},
    util::{CancellationToken, run_polled},
};

/// After this many inputs of a formula stay undecided at the highest precision, the rest get only a low precision.
const MAX_PRECISION_FAILURES: usize = 2048;
/// The most unresolved outputs of one path that MPFR evaluates for a formula. The rest stay undecided.
pub(super) const MAX_FORMULA_SAMPLES: u64 = 1 << 23;
/// The inputs whose truths are held at once.
const BATCH_SIZE: usize = 1 << 16;

pub(super) struct MpfrEvaluator<'a> {
    context: &'a EvaluationContext,
    failure_count: usize,
}

impl<'a> MpfrEvaluator<'a> {
    pub fn new(context: &'a EvaluationContext) -> Self {
        Self { context, failure_count: 0 }
    }

    /// The truths at `inputs`, computed on all cores while `poll` is called.
    pub fn compute_truths(
        &mut self,
        inputs: &[Input],
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<Option<ReferenceValue>>> {
        let (context, failure_count) = (self.context, &mut self.failure_count);
        let compute_all = |cancellation: &CancellationToken| {
            let mut truths = Vec::with_capacity(inputs.len());
            for batch in inputs.chunks(if context.is_formula() { MAX_PRECISION_FAILURES } else { BATCH_SIZE }) {
                let is_precision_limited = context.is_formula() && *failure_count >= MAX_PRECISION_FAILURES;
                let truth = |input: &Input| {
                    cancellation.check()?;
                    Ok(if is_precision_limited {
                        context.reference.compute_fast_truth(input)
                    } else {
                        context.reference.truth(input)
                    })
                };
                let batch_truths: Vec<Option<ReferenceValue>> = batch.par_iter().map(truth).collect::<Result<_>>()?;
                *failure_count += batch_truths.iter().filter(|truth| truth.is_none()).count();
                truths.extend(batch_truths);
            }
            Ok(truths)
        };
        if inputs.is_empty() { Ok(Vec::new()) } else { run_polled(poll, compute_all) }
    }

    /// Records one path's outputs, each with its truth.
    fn record_outputs<'b>(
        &self,
        accumulator: &mut AccuracyAccumulator,
        family: Family,
        outputs: impl Iterator<Item = ((&'b Input, u64), &'b Option<ReferenceValue>)>,
        needs_hash: bool,
    ) {
        let (context, mut statistics) = (self.context, PathStatistics::new(self.context));
        let outputs: Vec<_> = outputs.collect();
        let outcomes: Vec<_> = outputs
            .par_iter()
            .map(|&((input, code), truth)| context.check_tolerance_exactly(input, truth.as_ref()?, code))
            .collect();
        for (((input, code), truth), outcome) in outputs.into_iter().zip(outcomes) {
            statistics.mpfr_count += 1;
            if needs_hash {
                let term = compute_hash_term(input, context.reference.result.canonicalize(code));
                statistics.raw.hash = statistics.raw.hash.wrapping_add(term);
            }
            let find_truth = |input: &Input| context.reference.truth(input);
            if !truth.as_ref().zip(outcome).is_some_and(|decided| {
                statistics.record_output(context, &accumulator.rules, (input, code), decided, find_truth)
            }) {
                statistics.record_undecided(context, input, code);
            }
        }
        accumulator.add_statistics(family, &statistics);
    }

    /// Records outputs that a screen has hashed and left unresolved. A sample's path is an index into `accumulators`.
    pub fn resolve_samples(
        &mut self,
        mut samples: Vec<UnresolvedSample>,
        family: Family,
        accumulators: &mut [AccuracyAccumulator],
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        samples.par_sort_unstable_by_key(|sample| (sample.args, sample.path));
        let groups: Vec<&[UnresolvedSample]> = samples.chunk_by(|first, second| first.args == second.args).collect();
        for groups in groups.chunks(BATCH_SIZE) {
            let truths = self.compute_truths(&groups.iter().map(|group| group[0].args).collect::<Vec<_>>(), poll)?;
            accumulators.par_iter_mut().enumerate().for_each(|(path_index, accumulator)| {
                let all = groups
                    .iter()
                    .zip(&truths)
                    .flat_map(|(group, truth)| group.iter().map(move |sample| (sample, truth)));
                let own = all.filter(|(sample, _)| sample.path == path_index as u64);
                self.record_outputs(
                    accumulator,
                    family,
                    own.map(|(sample, truth)| ((&sample.args, sample.result), truth)),
                    false,
                );
            });
        }
        Ok(())
    }
}

/// Computes one kernel's output codes for some inputs.
pub type OutputFunction<'a> = Box<dyn Fn(&[Input]) -> Result<Vec<u64>> + 'a>;

/// The evaluator that uses MPFR on every input.
pub struct MpfrSweep<'a> {
    mpfr: MpfrEvaluator<'a>,
    kernels: Vec<OutputFunction<'a>>,
}

impl<'a> MpfrSweep<'a> {
    pub fn new(context: &'a EvaluationContext, kernels: Vec<OutputFunction<'a>>) -> Self {
        Self { mpfr: MpfrEvaluator::new(context), kernels }
    }

    /// Evaluates the kernels from `first_path` on, one for each accumulator. `observe` gets the first one's outputs.
    fn evaluate_paths(
        &mut self,
        part: &InputPart,
        (first_path, accumulators): (usize, &mut [AccuracyAccumulator]),
        observe: &mut dyn FnMut(&Input, u64, &Option<ReferenceValue>),
        progress: Progress,
    ) -> Result<()> {
        for start in part.indices.clone().step_by(BATCH_SIZE) {
            let indices = start..part.indices.end.min(start + BATCH_SIZE as u64);
            let inputs: Vec<Input> = indices.into_par_iter().map(|index| part.get_input(index)).collect();
            let kernels = &self.kernels[first_path..][..accumulators.len()];
            let outputs = kernels.iter().map(|compute_outputs| compute_outputs(&inputs)).collect::<Result<Vec<_>>>()?;
            let fraction = (start - part.indices.start) as f64 / part.count() as f64;
            let (truths, mpfr) = (self.mpfr.compute_truths(&inputs, &mut || progress(fraction))?, &self.mpfr);
            accumulators.par_iter_mut().zip(&outputs).for_each(|(accumulator, codes)| {
                mpfr.record_outputs(
                    accumulator,
                    part.family,
                    inputs.iter().zip(codes.iter().copied()).zip(&truths),
                    true,
                );
            });
            inputs.iter().zip(&outputs[0]).zip(&truths).for_each(|((input, &code), truth)| observe(input, code, truth));
        }
        Ok(())
    }
}

impl Evaluator for MpfrSweep<'_> {
    fn evaluate_part(
        &mut self,
        part: &InputPart,
        accumulators: &mut [AccuracyAccumulator],
        progress: Progress,
    ) -> Result<()> {
        self.evaluate_paths(part, (0, accumulators), &mut |_, _, _| {}, progress)
    }

    fn score_part(
        &mut self,
        part: &InputPart,
        request: ScoreRequest,
        (path_index, accumulator): (usize, &mut AccuracyAccumulator),
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<u32>> {
        let (reference, mut scores) = (&self.mpfr.context.reference, Vec::new());
        let mut add_score = |input: &Input, code: u64, truth: &Option<ReferenceValue>| {
            let is_normal = |truth: &ReferenceValue| reference.flush_subnormals(input) == *input && !truth.underflows;
            let scored = truth.filter(|truth| request.objective == SearchObjective::MaxUlp || is_normal(truth));
            scores.push(
                scored
                    .and_then(|truth| truth.compute_errors(code, reference.result))
                    .map_or(0, |errors| encode_score(errors.ulps)),
            );
        };
        self.evaluate_paths(part, (path_index, std::slice::from_mut(accumulator)), &mut add_score, &mut |_| poll())?;
        Ok(request.reduce_scores(&scores))
    }
}
