//! Runs an evaluator over the fixed sample of a group of kernels, and then over a search of each.

use super::{
    AccuracyAccumulator, EvaluationContext, Progress,
    search::{ScoreRequest, Search, SearchBudget, SearchEvaluator, SearchObjective},
};
use crate::{
    error::Result,
    inputs::{InputKind, InputPart, InputSpec},
    number::Input,
    util::trace,
};

/// Runs a group of kernels on inputs, and records their errors.
pub trait Evaluator {
    /// Evaluates every kernel on all of `part`. There is one accumulator for each kernel.
    fn evaluate_part(
        &mut self,
        part: &InputPart,
        accumulators: &mut [AccuracyAccumulator],
        progress: Progress,
    ) -> Result<()>;

    /// Evaluates one kernel on `part`, and returns the scores that `request` describes. The statistics may
    /// reach the accumulator only with [`Self::flush_search`].
    fn score_part(
        &mut self,
        part: &InputPart,
        request: ScoreRequest,
        path: (usize, &mut AccuracyAccumulator),
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<u32>>;

    fn flush_search(
        &mut self,
        _accumulator: &mut AccuracyAccumulator,
        _poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        Ok(())
    }
}

pub struct PathOutcome {
    pub accumulator: AccuracyAccumulator,
    /// The evaluations of its search.
    pub searched_count: u64,
}

/// One kernel of an evaluator, as a search uses it.
struct PathSearch<'a, E> {
    evaluator: &'a mut E,
    path_index: usize,
    accumulator: &'a mut AccuracyAccumulator,
    progress: Progress<'a>,
    fraction_done: f64,
}

impl<E: Evaluator> SearchEvaluator for PathSearch<'_, E> {
    fn score_part(&mut self, part: &InputPart, request: ScoreRequest) -> Result<Vec<u32>> {
        let poll = &mut || (self.progress)(self.fraction_done);
        self.evaluator.score_part(part, request, (self.path_index, self.accumulator), poll)
    }

    fn flush_statistics(&mut self, fraction_done: f64) -> Result<()> {
        self.fraction_done = fraction_done;
        self.evaluator.flush_search(self.accumulator, &mut || (self.progress)(fraction_done))
    }

    fn list_worst_inputs(&self, objective: SearchObjective) -> Vec<Input> {
        self.accumulator.list_worst_inputs(objective)
    }
}

pub struct Sweep<'a> {
    pub context: &'a EvaluationContext,
    pub spec: &'a InputSpec,
}

impl Sweep<'_> {
    /// The fraction of the work that the fixed sample takes.
    fn estimate_sample_fraction(&self, path_count: usize) -> f64 {
        let inputs = &self.context.inputs;
        match self.spec.search_time {
            Some(_) => 0.05,
            None => 1.0 / (1.0 + (path_count as u64 * inputs.searched_count) as f64 / inputs.count().max(1) as f64),
        }
    }

    fn search_path(&self, search: &mut dyn SearchEvaluator) -> Result<u64> {
        let (Self { context, spec }, _span) = (self, trace::start_span("search"));
        let is_own = |(op, values): &&(String, Vec<_>)| {
            *op == context.problem.op.name && values.len() == context.problem.op.arity()
        };
        let starts = spec.starts.iter().filter(is_own).map(|(_, values)| context.reference.encode_input(values));
        let samples = (spec.samples.is_some() || spec.search_time.is_none()).then_some(context.inputs.searched_count);
        let seed = spec.seed ^ spec.shard.map_or(0, |shard| u64::from(shard.index - 1) << 40);
        Search::new(&context.inputs.ranges, search, SearchBudget { samples, time: spec.search_time }, seed)
            .run(starts.collect())
    }

    pub fn run(
        &self,
        evaluator: &mut impl Evaluator,
        mut accumulators: Vec<AccuracyAccumulator>,
        progress: Progress,
    ) -> Result<Vec<PathOutcome>> {
        let (inputs, path_count) = (&self.context.inputs, accumulators.len());
        let sample_fraction = self.estimate_sample_fraction(path_count);
        inputs.for_each_part(&mut |fraction| progress(fraction * sample_fraction), |part, progress| {
            trace::run_in_span("fixed sample", || evaluator.evaluate_part(part, &mut accumulators, progress))
        })?;
        let search_path = |(path_index, mut accumulator): (usize, AccuracyAccumulator)| {
            let progress = &mut |fraction: f64| {
                progress(sample_fraction + (1.0 - sample_fraction) * (path_index as f64 + fraction) / path_count as f64)
            };
            let mut search =
                PathSearch { evaluator, path_index, accumulator: &mut accumulator, progress, fraction_done: 0.0 };
            let searched_count = if inputs.kind == InputKind::Search { self.search_path(&mut search)? } else { 0 };
            Ok(PathOutcome { accumulator, searched_count })
        };
        accumulators.into_iter().enumerate().map(search_path).collect()
    }
}
