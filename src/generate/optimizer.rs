//! Measures candidate kernels like any other paths, and tunes those that nearly meet the budget.

use rayon::prelude::*;

use super::cost::CostModel;
use crate::{
    approximation::{Candidate, Goal, Sample, Task, Tuner},
    error::Result,
    inputs::{Family, Ranges},
    ir::{Evaluator, Kernel},
    measure::Observer,
    number::{Input, ReferenceValue},
    paths::{KernelSource, Path},
    results::{Count, Row},
    runner::{Job, Request, Session},
};

/// A candidate with at most this error ratio is tuned, with `VARIATION_COUNT` measured variations in each round.
const MAX_TUNABLE_ERROR_RATIO: f64 = 1.5;
const VARIATION_COUNT: usize = 8;
/// After each round, tuning continues only if the best error ratio is at most this.
const MAX_ERROR_RATIO_BY_ROUND: [f64; 8] = [1.12, 1.06, 1.04, 1.03, 1.02, 1.015, 1.01, 1.0];
/// The rounds of tuning that all candidates share.
const GPU_ROUND_COUNT: usize = 32;
const EMULATOR_ROUND_COUNT: usize = 8;
const TUNING_SAMPLE_COUNT: u64 = 1 << 17;
/// The most misrounded f32 inputs that get an exception.
const MAX_EXCEPTIONS: usize = 12;
/// A full sweep finds larger errors than samples do, so a sampled error ratio is multiplied by this.
const SAMPLING_MARGIN: f64 = 1.06;

#[derive(Clone)]
pub(super) struct MeasuredCandidate {
    pub candidate: Candidate,
    pub row: Row,
    /// The largest error as a fraction of the budget. For a sampled row, it includes `SAMPLING_MARGIN`.
    pub error_ratio: f64,
    /// G results/s on a GPU, and otherwise the inverse of the estimated slots.
    pub speed: f64,
    /// Whether tuning has been tried on this row.
    is_tuned: bool,
}

pub(super) struct KernelOptimizer<'a> {
    pub task: Task,
    /// The job that measures each candidate. On the emulator it samples a large range.
    job: Job,
    ranges: Ranges,
    session: Session,
    /// `None` on a GPU.
    pub cost_model: Option<CostModel>,
    remaining_rounds: usize,
    /// In order of x. They are drawn on first use, and counterexamples join them.
    samples: Vec<Sample>,
    observer: &'a mut dyn Observer,
}

pub(super) fn make_path(candidate: &Candidate, name: &str) -> Path {
    let (description, kernel) = (candidate.description.clone(), candidate.kernel.clone());
    Path { source: KernelSource::Fitted { name: name.into(), description, kernel }, switches: Vec::new() }
}

impl<'a> KernelOptimizer<'a> {
    pub fn new(
        task: Task,
        job: Job,
        ranges: Ranges,
        session: Session,
        cost_model: Option<CostModel>,
        observer: &'a mut dyn Observer,
    ) -> Self {
        let remaining_rounds = if cost_model.is_some() { EMULATOR_ROUND_COUNT } else { GPU_ROUND_COUNT };
        Self { task, job, ranges, session, cost_model, remaining_rounds, samples: Vec::new(), observer }
    }

    /// Whether candidates can be tuned. 16-bit candidates have been searched on every input already.
    fn can_tune(&self) -> bool {
        !self.task.problem.dtype.is_half() && self.task.problem.op.arity() == 1
    }

    fn make_sample(task: &Task, input: &Input) -> Option<Sample> {
        let (reference, format) = (&task.reference, task.reference.result);
        let truth: ReferenceValue = reference.truth(input).filter(|truth| truth.is_finite)?;
        Some(Sample {
            x: reference.arguments[0].widen(input[0]) as f32,
            exact: format.widen(truth.rounded) + truth.fraction * 2f64.powi(truth.ulp_exponent),
            allowed_error: task.goal.get_allowed_error(&truth, format).filter(|&error| error > 0.0)?,
        })
    }

    /// A quarter of the samples are uniform in bits. The others are uniform in value, and some are scaled down.
    fn draw_samples(&mut self) {
        if !self.samples.is_empty() || !self.can_tune() || self.task.goal == Goal::CorrectlyRounded {
            return;
        }
        let (task, format) = (&self.task, self.task.reference.arguments[0]);
        let value_family = if self.ranges.is_finite() { Family::Uniform } else { Family::Bits };
        let plans = [Family::Bits, value_family].map(|family| self.ranges.create_plan(family, 1));
        let draw = |index: u64| {
            let x = format.widen(plans[usize::from(!index.is_multiple_of(4))].get_input(index)[0]);
            let scaled = x / f64::from(2 << (index / 4 % 11));
            format.widen(format.round(if index % 2 == 1 && task.range.contains(&scaled) { scaled } else { x }))
        };
        let mut values: Vec<f64> = (0..TUNING_SAMPLE_COUNT).map(draw).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        self.samples =
            values.into_par_iter().filter_map(|x| Self::make_sample(task, &[format.round(x), 0, 0])).collect();
    }

    /// The largest error ratio of `kernel` on the samples, evaluated on the CPU.
    fn compute_sampled_error_ratio(&self, kernel: &Kernel) -> f64 {
        let (mut evaluator, format) = (Evaluator::new(kernel), self.task.reference.result);
        let ratios = self
            .samples
            .iter()
            .map(|sample| sample.compute_error_ratio(evaluator.evaluate([sample.x; 3]), format).abs());
        ratios.fold(0.0, |worst, ratio| if ratio.is_nan() { f64::INFINITY } else { ratio.max(worst) })
    }

    /// Removes the candidates that tuning cannot bring within the budget, unless all are such. It compiles nothing.
    pub fn discard_inaccurate(&mut self, candidates: &mut Vec<Candidate>) {
        self.draw_samples();
        let (samples, format) = (&self.samples, self.task.reference.result);
        let is_tunable = |candidate: &Candidate| {
            let mut evaluator = Evaluator::new(&candidate.kernel);
            let mut ratios = samples
                .iter()
                .step_by(8)
                .map(|sample| sample.compute_error_ratio(evaluator.evaluate([sample.x; 3]), format));
            ratios.all(|ratio| ratio.abs() <= MAX_TUNABLE_ERROR_RATIO)
        };
        let tunable: Vec<Candidate> =
            candidates.par_iter().filter(|candidate| is_tunable(candidate)).cloned().collect();
        if !tunable.is_empty() {
            *candidates = tunable;
        }
    }

    fn measure_rows(&mut self, job: Job) -> Result<Vec<Row>> {
        self.session.send_request(&Request::Measure(job), None, &mut |_| Ok(()))
    }

    /// The row of `path` on the job's inputs or, if `ignores_range`, on inputs from the whole type.
    pub fn measure_path(&mut self, path: Path, ignores_range: bool) -> Result<Option<Row>> {
        let mut job = Job { paths: vec![path], timing: false, ..self.job.clone() };
        job.inputs.range = job.inputs.range.filter(|_| !ignores_range);
        Ok(self.measure_rows(job)?.pop())
    }

    pub fn measure(&mut self, candidates: Vec<Candidate>, needs_speed: bool) -> Result<Vec<MeasuredCandidate>> {
        let paths: Vec<Path> = candidates.iter().map(|candidate| make_path(candidate, "generated")).collect();
        let estimates = match self.cost_model.as_ref().filter(|_| needs_speed) {
            Some(model) => model.estimate_slots(&self.task.problem, &paths)?,
            None => vec![None; paths.len()],
        };
        let rows =
            self.measure_rows(Job { paths, timing: needs_speed && self.cost_model.is_none(), ..self.job.clone() })?;
        let combine = |((candidate, row), slots): ((Candidate, Row), Option<f64>)| {
            let mut error_ratio = self.task.goal.compute_error_ratio(&row, self.task.reference.result);
            if !row.exhaustive && !self.samples.is_empty() && error_ratio <= MAX_TUNABLE_ERROR_RATIO {
                error_ratio = error_ratio.max(self.compute_sampled_error_ratio(&candidate.kernel));
                // A kernel with no coefficients to tune goes to the full sweep as it is.
                let is_tunable = candidate.kernel.steps.iter().any(|step| step.term.is_some());
                error_ratio *= if is_tunable { SAMPLING_MARGIN } else { 1.0 };
            }
            let speed = row.timing.compute_gops.or(slots.map(f64::recip)).unwrap_or_default();
            MeasuredCandidate { candidate, row, error_ratio, speed, is_tuned: false }
        };
        Ok(candidates.into_iter().zip(rows).zip(estimates).map(combine).collect())
    }

    /// Replaces the sampled row of `measured` with the full sweep `row`, whose worst input becomes a sample.
    pub fn record_full_sweep(&mut self, measured: &mut MeasuredCandidate, row: Row) {
        if let Some(sample) = self.get_worst_sample(&row).filter(|_| !self.samples.is_empty()) {
            self.samples.insert(self.samples.partition_point(|other| other.x < sample.x), sample);
        }
        measured.error_ratio = self.task.goal.compute_error_ratio(&row, self.task.reference.result);
        (measured.row, measured.is_tuned) = (row, false);
    }

    /// Measures the variations of one round. Returns none once the rounds are used up.
    fn run_round(&mut self, variations: Vec<Candidate>) -> Result<Vec<MeasuredCandidate>> {
        let Some(remaining_rounds) = self.remaining_rounds.checked_sub(1) else { return Ok(Vec::new()) };
        self.remaining_rounds = remaining_rounds;
        self.observer.progress(&self.task.problem, 0, 1, 0.9 - 0.5 * remaining_rounds as f64 / GPU_ROUND_COUNT as f64);
        self.measure(variations, false)
    }

    fn get_example_input(&self, row: &Row, statistic: &str) -> Option<Input> {
        let example = row.accuracy.as_ref()?.examples.get(statistic).filter(|example| example.x.len() == 1)?;
        Some(self.task.reference.encode_input(&example.x))
    }

    fn get_worst_sample(&self, row: &Row) -> Option<Sample> {
        Self::make_sample(&self.task, &self.get_example_input(row, self.task.goal.get_statistic_name())?)
    }

    /// The candidate with coefficients that meet the budget, if tuning finds any.
    fn tune(&mut self, mut latest: Candidate) -> Result<Option<Candidate>> {
        let Some(mut tuner) = Tuner::new(&latest.kernel, self.task.reference.result) else { return Ok(None) };
        self.draw_samples();
        let mut best_ratio = f64::INFINITY;
        for max_error_ratio in MAX_ERROR_RATIO_BY_ROUND {
            tuner.observe(&latest.kernel, &self.samples);
            let variations =
                tuner.list_variations(VARIATION_COUNT).into_iter().map(|kernel| latest.derive("tuned", kernel));
            let measured = self.run_round(variations.collect())?;
            for variation in &measured {
                tuner.observe(&variation.candidate.kernel, self.get_worst_sample(&variation.row).as_slice());
            }
            let Some(best) = measured.into_iter().min_by(|a, b| a.error_ratio.total_cmp(&b.error_ratio)) else { break };
            (best_ratio, latest) = (best_ratio.min(best.error_ratio), best.candidate);
            if best_ratio <= 1.0 || best_ratio > max_error_ratio {
                break;
            }
        }
        Ok((best_ratio <= 1.0).then_some(latest))
    }

    /// The candidate with an exception for each input that it misrounds.
    fn add_exceptions(&mut self, mut measured: MeasuredCandidate) -> Result<Option<Candidate>> {
        while let Some(input) = self.get_example_input(&measured.row, Count::Misrounded.name()) {
            let reference = &self.task.reference;
            let Some(truth) = reference.truth(&input) else { break };
            let exception = (reference.arguments[0].widen(input[0]), reference.result.widen(truth.rounded));
            let patched =
                measured.candidate.derive("with exceptions", measured.candidate.kernel.with_exceptions(&[exception]));
            match self.run_round(vec![patched])?.pop() {
                Some(next) if next.error_ratio < measured.error_ratio => measured = next,
                _ => break,
            }
        }
        Ok((measured.error_ratio <= 1.0).then_some(measured.candidate))
    }

    /// Tunes the candidates that would be the fastest if they met the budget, and adds those that then meet it.
    pub fn improve(&mut self, candidates: &mut Vec<MeasuredCandidate>) -> Result<()> {
        let needs_exceptions = self.task.goal == Goal::CorrectlyRounded;
        let max_error_ratio = if needs_exceptions { 1.0 + MAX_EXCEPTIONS as f64 } else { MAX_TUNABLE_ERROR_RATIO };
        // Each exception costs about 4% of the speed, and tuning costs none.
        let predict_speed = |measured: &MeasuredCandidate| {
            measured.speed / if needs_exceptions { 1.0 + (measured.error_ratio - 1.0) / 25.0 } else { 1.0 }
        };
        while self.can_tune() && self.remaining_rounds > 0 {
            let passing = candidates.iter().filter(|measured| measured.error_ratio <= 1.0);
            let min_speed = passing.map(|measured| measured.speed).fold(0.0, f64::max) * 1.01;
            let near_misses = candidates.iter_mut().filter(|measured| {
                !measured.is_tuned
                    && measured.error_ratio > 1.0
                    && measured.error_ratio <= max_error_ratio
                    && predict_speed(measured) > min_speed
            });
            let Some(measured) = near_misses.max_by(|a, b| predict_speed(a).total_cmp(&predict_speed(b))) else {
                break;
            };
            measured.is_tuned = true;
            let improved = if needs_exceptions {
                self.add_exceptions(measured.clone())?
            } else {
                self.tune(measured.candidate.clone())?
            };
            if let Some(candidate) = improved {
                candidates.extend(self.measure(vec![candidate], true)?);
            }
        }
        Ok(())
    }

    /// Sorts the candidates that meet the budget first, fastest first. The others follow, closest first.
    pub fn sort(&self, candidates: &mut [MeasuredCandidate]) {
        let get_key = |measured: &MeasuredCandidate| {
            measured.row.accuracy.as_ref().map_or([f64::INFINITY; 3], |accuracy| {
                let finite_ratio = self.task.goal.compute_finite_error_ratio(accuracy, self.task.reference.result);
                let error_ratio = if measured.error_ratio.is_finite() { measured.error_ratio } else { finite_ratio };
                [accuracy.wrong_class as f64, error_ratio.max(1.0), -measured.speed]
            })
        };
        candidates.sort_by(|a, b| get_key(a).partial_cmp(&get_key(b)).unwrap_or(std::cmp::Ordering::Equal));
    }
}
