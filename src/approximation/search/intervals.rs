//! The counterexample-guided search for coefficients that put every 16-bit result in its rounding interval.
//!
//! A linear program centers the results on a set of hard inputs, and each full sweep adds its counterexamples to that
//! set. f32 rounding errors are not linear, so a random search among the neighboring coefficients follows.

use std::collections::BTreeSet;

use super::{
    Random, Target,
    coefficients::{TunableKernel, round_to_coefficients},
    linear::{Qr, minimize_maximum},
};
use crate::ir::Kernel;

const MAX_LINEAR_ROUNDS: usize = 6;
/// Each sweep adds the hardest input of every run of this many consecutive inputs.
const BUCKET_SIZE: usize = 64;
/// An input is left out of the linear program if doubling a polynomial changes its result by fewer ULP than this.
const MIN_SENSITIVITY: f64 = 0.05;
/// The number of inputs nearest to an end of their interval that every random coefficient set is scored on.
const HARD_INPUT_COUNT: usize = 384;
const MAX_RANDOM_SWEEPS: usize = 24;

pub struct IntervalSearch<'a> {
    targets: &'a [Target],
    tunable: TunableKernel,
    /// The coefficients with the fewest failures so far, and the indices of those targets.
    best_values: Vec<f64>,
    failures: Vec<usize>,
    /// The latest factorization of the gradients on the hard inputs.
    gradients: Option<Qr>,
}

impl<'a> IntervalSearch<'a> {
    /// Sweeps `kernel`, and refits its coefficients by linear programming if it fails.
    pub fn new(kernel: &Kernel, targets: &'a [Target]) -> Self {
        let tunable = TunableKernel::new(kernel);
        let best_values = tunable.get_values().into();
        let mut search =
            Self { targets, tunable, best_values, failures: (0..targets.len()).collect(), gradients: None };
        let mut hard_inputs = BTreeSet::new();
        for _ in 0..MAX_LINEAR_ROUNDS {
            let violations = search.sweep();
            if search.failures.is_empty() || search.best_values.is_empty() {
                break;
            }
            let previous_count = hard_inputs.len();
            hard_inputs.extend((0..targets.len()).step_by(BUCKET_SIZE).filter_map(|start| {
                (start..targets.len().min(start + BUCKET_SIZE)).max_by(|&a, &b| violations[a].total_cmp(&violations[b]))
            }));
            if hard_inputs.len() == previous_count {
                break;
            }
            // Further constraints cannot make an infeasible program feasible.
            if !search.center_results(&hard_inputs) {
                search.sweep();
                break;
            }
        }
        search
    }

    pub fn count_failures(&self) -> usize {
        self.failures.len()
    }

    /// The best kernel, with an exception for each input that it still fails on.
    pub fn build_patched_kernel(&mut self) -> Kernel {
        self.tunable.set_values(&self.best_values);
        let get_exception = |&index: &usize| (self.targets[index].x.into(), self.targets[index].expected.into());
        let exceptions: Vec<(f64, f64)> = self.failures.iter().map(get_exception).collect();
        if exceptions.is_empty() {
            self.tunable.build_patched_kernel()
        } else {
            self.tunable.build_patched_kernel().with_exceptions(&exceptions)
        }
    }

    /// The best kernel, with no exceptions.
    pub fn build_unpatched_kernel(&mut self) -> Kernel {
        self.tunable.set_values(&self.best_values);
        self.tunable.build_patched_kernel()
    }

    /// Evaluates every target, and keeps the coefficients if they are the best. Returns each target's violation in ULP.
    fn sweep(&mut self) -> Vec<f64> {
        let mut failures = Vec::new();
        let compute_violation = |(index, target): (usize, &Target)| {
            let value = self.tunable.evaluate(target.x);
            failures.extend((!target.contains(value)).then_some(index));
            target.iter_violations(value).map(|(violation, _)| violation).fold(f64::NEG_INFINITY, f64::max)
        };
        let violations = self.targets.iter().enumerate().map(compute_violation).collect();
        if failures.len() < self.failures.len() {
            (self.best_values, self.failures) = (self.tunable.get_values().into(), failures);
        }
        violations
    }

    /// Moves the coefficients to maximize the least margin on `hard_inputs`. Returns whether that margin is positive.
    fn center_results(&mut self, hard_inputs: &BTreeSet<usize>) -> bool {
        let origin = self.tunable.get_values().to_vec();
        let (mut columns, mut rows) = (vec![Vec::new(); origin.len()], Vec::new());
        for target in hard_inputs.iter().map(|&index| &self.targets[index]) {
            let (value, (gradient, sensitivity)) =
                (self.tunable.evaluate(target.x), self.tunable.compute_gradient(target.x));
            if sensitivity > MIN_SENSITIVITY * target.ulp && gradient.iter().all(|slope| slope.is_finite()) {
                columns.iter_mut().zip(gradient).for_each(|(column, slope)| column.push(slope / target.ulp));
                rows.push((target, value));
            }
        }
        if rows.len() <= origin.len() {
            return false;
        }
        // In the coordinates z = R × change, the program is well conditioned and each unit is about 1 ULP.
        let qr = self.gradients.insert(Qr::new(columns));
        let mut constraints = Vec::new();
        for (row, (target, value)) in rows.iter().enumerate() {
            let make_constraint =
                |(violation, sign): (f64, f64)| (qr.q.iter().map(|column| sign * column[row]).collect(), violation);
            constraints.extend(target.iter_violations(*value).map(make_constraint));
        }
        let largest_violation = constraints.iter().map(|(_, violation)| violation.abs()).fold(1.0, f64::max);
        let (projection, violation) =
            minimize_maximum(&constraints, origin.len(), largest_violation * rows.len() as f64);
        self.tunable.set_values(&round_to_coefficients(qr, &origin, &projection));
        violation < 0.0
    }

    /// Scores up to `set_count` coefficient sets near the best on the hard inputs, and sweeps those that do better.
    pub fn search_neighbors(&mut self, set_count: usize) {
        let Some(qr) = self.gradients.take().filter(|_| !self.failures.is_empty()) else { return };
        self.tunable.set_values(&self.best_values);
        let mut hard_inputs = self.find_hard_inputs(&[]);
        let (mut random, mut sweep_count) = (Random::default(), 0);
        let unit = (qr.q[0].len() as f64).sqrt();
        for _ in 0..set_count {
            if self.failures.is_empty() || sweep_count == MAX_RANDOM_SWEEPS {
                break;
            }
            // Steps range from 2^-14 to 2^-6 ULP.
            let step = unit / f64::from(1 << (10.5 + 4.5 * random.draw()) as u32);
            let projection: Vec<f64> = qr.q.iter().map(|_| step * random.draw()).collect();
            let values = round_to_coefficients(&qr, &self.best_values, &projection);
            self.tunable.set_values(&values);
            if values != self.best_values && self.beats_best(&mut hard_inputs) {
                hard_inputs = self.find_hard_inputs(&hard_inputs);
                sweep_count += 1;
            }
        }
    }

    /// Sweeps the current coefficients. Returns the inputs nearest to failing, followed by the rest of `known`.
    fn find_hard_inputs(&mut self, known: &[usize]) -> Vec<usize> {
        let violations = self.sweep();
        let mut indices: Vec<usize> = (0..violations.len()).collect();
        indices.sort_by(|&a, &b| violations[b].total_cmp(&violations[a]));
        indices.truncate(HARD_INPUT_COUNT);
        let mut seen = BTreeSet::new();
        self.failures.iter().chain(&indices).chain(known).copied().filter(|&index| seen.insert(index)).collect()
    }

    /// Whether the current coefficients fail on fewer of `hard_inputs` than the best fail in all.
    fn beats_best(&mut self, hard_inputs: &mut [usize]) -> bool {
        let mut failure_count = 0;
        for position in 0..hard_inputs.len() {
            let target = &self.targets[hard_inputs[position]];
            if !target.contains(self.tunable.evaluate(target.x)) {
                // Frequent failures move to the front, so that most sets are rejected after a few inputs.
                hard_inputs.swap(position, position / 2);
                failure_count += 1;
                if failure_count == self.failures.len() {
                    return false;
                }
            }
        }
        true
    }
}
