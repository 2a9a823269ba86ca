//! Searches for the worst input where no sweep can cover all inputs. It knows nothing of the op.
//!
//! A search runs in cycles. In each, a [`descent`] finds the regions where errors are largest, and then
//! [`recombination`] finds the inputs there at which the kernel's rounding errors add up.

mod descent;
mod recombination;
mod regions;
#[cfg(test)]
mod tests;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    error::Result,
    inputs::{Family, InputOrigin, InputPart, Ranges},
    number::Input,
};

/// A sample budget is divided into at least this many cycles, so that each objective gets one.
const MIN_CYCLE_COUNT: u64 = 2;
const MAX_CYCLE_SAMPLES: u64 = 1 << 30;
/// The first cycle of a search that has only a time limit. Each later one is twice as long.
const FIRST_TIMED_CYCLE_SAMPLES: u64 = 1 << 16;
/// Recombination gets half of a cycle, up to this many samples. The host generates them, so on a GPU each takes
/// about 50 times as long as one of a descent.
const MAX_RECOMBINATION_SAMPLES: u64 = 1 << 25;

/// The maximum that a search tries to raise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SearchObjective {
    MaxUlp,
    /// Without subnormal inputs and results, whose errors may be far larger than the rest.
    MaxUlpNormal,
}

/// The scores that an evaluator returns. Each is one more than the high word of an error in ULP, or 0 for none.
#[derive(Clone, Copy)]
pub struct ScoreRequest {
    pub objective: SearchObjective,
    /// There is one score for each input. Otherwise there is the maximum of each [`crate::execution::TILE`] inputs.
    pub is_per_input: bool,
}

impl ScoreRequest {
    pub fn get_inputs_per_score(self) -> usize {
        if self.is_per_input { 1 } else { crate::execution::TILE }
    }

    /// The requested scores, from that of each input.
    pub fn reduce_scores(self, scores: &[u32]) -> Vec<u32> {
        scores.chunks(self.get_inputs_per_score()).filter_map(|chunk| chunk.iter().copied().max()).collect()
    }
}

/// Evaluates the inputs of a search.
pub(super) trait SearchEvaluator {
    fn score_part(&mut self, part: &InputPart, request: ScoreRequest) -> Result<Vec<u32>>;

    /// Records the statistics of the parts since the last call, and reports the progress.
    fn flush_statistics(&mut self, fraction_done: f64) -> Result<()>;

    /// The worst recorded input of each family, the worst of all first.
    fn list_worst_inputs(&self, objective: SearchObjective) -> Vec<Input>;
}

/// A search stops at whichever limit comes first.
#[derive(Clone, Copy)]
pub(super) struct SearchBudget {
    pub samples: Option<u64>,
    pub time: Option<Duration>,
}

pub(super) struct Search<'a> {
    ranges: &'a Ranges,
    evaluator: &'a mut dyn SearchEvaluator,
    budget: SearchBudget,
    start_time: Instant,
    seed: u64,
    objective: SearchObjective,
    sample_count: u64,
}

impl<'a> Search<'a> {
    pub fn new(ranges: &'a Ranges, evaluator: &'a mut dyn SearchEvaluator, budget: SearchBudget, seed: u64) -> Self {
        let (start_time, objective) = (Instant::now(), SearchObjective::MaxUlp);
        Self { ranges, evaluator, budget, start_time, seed, objective, sample_count: 0 }
    }

    fn get_fraction_done(&self) -> f64 {
        let time_fraction = self.budget.time.map_or(0.0, |time| self.start_time.elapsed().div_duration_f64(time));
        let sample_fraction = self.budget.samples.map_or(0.0, |samples| self.sample_count as f64 / samples as f64);
        if self.budget.samples == Some(self.sample_count) { 1.0 } else { time_fraction.max(sample_fraction).min(1.0) }
    }

    fn is_finished(&self) -> bool {
        self.get_fraction_done() >= 1.0
    }

    /// A seed that differs for each `index` below the sample count of the next part.
    fn derive_seed(&self, index: u64) -> u64 {
        self.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(self.sample_count + index)
    }

    /// Scores the first `count` inputs of `origin`, or as many as the budget has left.
    fn score_origin(&mut self, origin: InputOrigin, count: u64, is_per_input: bool) -> Result<Vec<u32>> {
        let count = self.budget.samples.map_or(count, |samples| count.min(samples - self.sample_count));
        self.sample_count += count;
        let part = InputPart { family: Family::Searched, origin, indices: 0..count };
        self.evaluator.score_part(&part, ScoreRequest { objective: self.objective, is_per_input })
    }

    /// Scores each input of `codes`, which has one code for each argument in turn.
    fn score_codes(&mut self, codes: Arc<Vec<u64>>) -> Result<Vec<u32>> {
        let arity = self.ranges.axes().len();
        let count = (codes.len() / arity) as u64;
        self.score_origin(InputOrigin::List { codes, arity }, count, true)
    }

    fn flush_statistics(&mut self) -> Result<()> {
        let fraction_done = self.get_fraction_done();
        self.evaluator.flush_statistics(fraction_done)
    }

    fn contains_input(&self, input: &Input) -> bool {
        self.ranges.axes().iter().zip(input).all(|(axis, &code)| axis.contains_code(code))
    }

    /// Every second cycle is for normal values, if the worst input so far is not among them.
    fn select_objective(&self, cycle: u32) -> SearchObjective {
        let [worst, worst_normal] = [SearchObjective::MaxUlp, SearchObjective::MaxUlpNormal]
            .map(|objective| self.evaluator.list_worst_inputs(objective).first().copied());
        match cycle % 2 == 1 && worst_normal.is_some() && worst_normal != worst {
            true => SearchObjective::MaxUlpNormal,
            false => SearchObjective::MaxUlp,
        }
    }

    fn run_cycle(&mut self, starts: &[Input], sample_count: u64) -> Result<()> {
        let has_recombination = self.ranges.axes().iter().any(recombination::is_recombined);
        let recombination_count = if has_recombination { (sample_count / 2).min(MAX_RECOMBINATION_SAMPLES) } else { 0 };
        let known_inputs = [&self.evaluator.list_worst_inputs(self.objective), starts].concat();
        let mut centres = self.run_descent(&known_inputs, sample_count - recombination_count)?;
        if has_recombination {
            centres.splice(0..0, self.evaluator.list_worst_inputs(self.objective).into_iter().take(1));
            self.run_recombination(&centres, recombination_count)?;
        }
        Ok(())
    }

    /// Evaluates `starts`, and then runs cycles until the budget is spent. Returns the number of evaluations.
    pub fn run(mut self, mut starts: Vec<Input>) -> Result<u64> {
        starts.retain(|start| self.contains_input(start));
        if !starts.is_empty() && !self.is_finished() {
            let arity = self.ranges.axes().len();
            self.score_codes(Arc::new(starts.iter().flat_map(|start| &start[..arity]).copied().collect()))?;
            self.flush_statistics()?;
        }
        let mut cycle = 0;
        while !self.is_finished() {
            let sample_count = match self.budget.samples {
                Some(samples) => samples.div_ceil(samples.div_ceil(MAX_CYCLE_SAMPLES).max(MIN_CYCLE_COUNT)),
                None => (FIRST_TIMED_CYCLE_SAMPLES << cycle.min(32)).min(MAX_CYCLE_SAMPLES),
            };
            self.objective = self.select_objective(cycle);
            self.run_cycle(&starts, sample_count)?;
            cycle += 1;
        }
        self.evaluator.flush_statistics(1.0)?;
        Ok(self.sample_count)
    }
}
