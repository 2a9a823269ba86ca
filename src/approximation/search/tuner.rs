//! Tunes the coefficients of a kernel whose inputs are too many to sweep for each coefficient set.
//!
//! Remez distributes the approximation error evenly, but rounding errors are uneven. The extreme errors of each
//! interval of the range trace their envelope, and each is nearly linear in the coefficients.

use super::{
    Random,
    coefficients::{TunableKernel, round_to_coefficients},
    linear::{Qr, dot},
};
use crate::{ir::Kernel, number::Format};

/// Each interval contributes its highest and its lowest error.
const INTERVALS_PER_BINADE: u32 = 128;
/// Inputs below this fraction of the largest magnitude form one interval.
const MIN_MAGNITUDE_FRACTION: f32 = 1.0 / (1 << 20) as f32;
/// An error with no larger slope than this does not depend on the coefficients.
const MIN_SLOPE: f64 = 1.0;
/// The fit minimizes this norm of the errors, which is near their maximum but not determined by one sample.
const FINAL_NORM: f64 = 128.0;
/// The typical change in the results between variations, as a fraction of the budget.
const VARIATION_SCALE: f64 = 0.004;
/// The coefficient sets scored in each call of [`Tuner::list_variations`], and the most inputs that they are scored on.
const SCORED_SET_COUNT: usize = 1 << 14;
const MAX_HARD_INPUTS: usize = 256;

/// An input, its exact result, and the error that the budget allows there.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub x: f32,
    pub exact: f64,
    pub allowed_error: f64,
}

impl Sample {
    /// The signed error of `value` after rounding it to `format`, as a fraction of the budget.
    pub fn compute_error_ratio(&self, value: f32, format: Format) -> f64 {
        (format.widen(format.round(value.into())) - self.exact) / self.allowed_error
    }
}

/// The errors observed for one kernel and its variations.
pub struct Tuner {
    tunable: TunableKernel,
    result_format: Format,
    origin: Vec<f64>,
    /// Each error ratio as it would be with the coefficients `origin`, and one column of slopes for each coefficient.
    errors: Vec<f64>,
    slopes: Vec<Vec<f64>>,
    /// The inputs with the largest error ratios, largest first.
    hard_inputs: Vec<(f64, Sample)>,
    random: Random,
}

impl Tuner {
    /// `None` for a kernel with no tunable coefficient.
    pub fn new(kernel: &Kernel, result_format: Format) -> Option<Self> {
        let tunable = TunableKernel::new(kernel);
        let origin = tunable.get_values().to_vec();
        let slopes = vec![Vec::new(); origin.len()];
        let (errors, hard_inputs, random) = Default::default();
        (!origin.is_empty()).then_some(Self { tunable, result_format, origin, errors, slopes, hard_inputs, random })
    }

    fn compute_error(&mut self, sample: &Sample) -> f64 {
        sample.compute_error_ratio(self.tunable.evaluate(sample.x), self.result_format)
    }

    /// Records the errors of `kernel`, which is the original or a variation. `samples` are in order of x.
    pub fn observe(&mut self, kernel: &Kernel, samples: &[Sample]) {
        let values = self.tunable.read_values(kernel);
        self.tunable.set_values(&values);
        let changes: Vec<f64> = values.iter().zip(&self.origin).map(|(value, origin)| value - origin).collect();
        let min_magnitude = samples.iter().map(|sample| sample.x.abs()).fold(0.0, f32::max) * MIN_MAGNITUDE_FRACTION;
        let get_interval = |sample: &Sample| {
            sample.x.abs().max(min_magnitude).copysign(sample.x).to_bits() / ((1 << 23) / INTERVALS_PER_BINADE)
        };
        for interval in samples.chunk_by(|a, b| get_interval(a) == get_interval(b)) {
            let errors: Vec<(f64, Sample)> =
                interval.iter().map(|sample| (self.compute_error(sample), *sample)).collect();
            let compare = |a: &&(f64, Sample), b: &&(f64, Sample)| a.0.total_cmp(&b.0);
            for &(error, sample) in [errors.iter().min_by(compare), errors.iter().max_by(compare)].into_iter().flatten()
            {
                let slopes: Vec<f64> = self
                    .tunable
                    .compute_gradient(sample.x)
                    .0
                    .iter()
                    .map(|slope| slope / sample.allowed_error)
                    .collect();
                let error_at_origin = error - dot(&slopes, &changes);
                if error_at_origin.is_finite() && slopes.iter().any(|slope| slope.abs() > MIN_SLOPE) {
                    self.errors.push(error_at_origin);
                    self.slopes.iter_mut().zip(slopes).for_each(|(column, slope)| column.push(slope));
                    self.hard_inputs.push((error.abs(), sample));
                }
            }
        }
        self.hard_inputs.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.hard_inputs.dedup_by_key(|(_, sample)| sample.x);
        self.hard_inputs.truncate(MAX_HARD_INPUTS);
    }

    fn predict_errors(&self, changes: &[f64]) -> Vec<f64> {
        let mut errors = self.errors.clone();
        for (column, change) in self.slopes.iter().zip(changes) {
            errors.iter_mut().zip(column).for_each(|(error, slope)| *error += slope * change);
        }
        errors
    }

    /// The changes that minimize the errors, by Newton's method on increasing norms.
    fn find_best_changes(&self) -> Vec<f64> {
        // A floor on the weights keeps a polynomial with a wide margin from drifting.
        const MIN_WEIGHT: f64 = 1e-3;
        let (mut changes, mut norm) = (vec![0.0; self.origin.len()], 4.0_f64);
        for _ in 0..24 {
            let errors = self.predict_errors(&changes);
            let worst = errors.iter().fold(f64::MIN_POSITIVE, |worst, error| error.abs().max(worst));
            let weights: Vec<f64> =
                errors.iter().map(|error| (error / worst).abs().powi(norm as i32 / 2 - 1)).collect();
            let weigh = |column: &Vec<f64>| {
                column.iter().zip(&weights).map(|(cell, weight)| cell * weight.max(MIN_WEIGHT)).collect()
            };
            let residuals = errors
                .iter()
                .zip(&weights)
                .map(|(error, weight)| -error * weight * weight / weight.max(MIN_WEIGHT) / (norm - 1.0));
            let qr = Qr::new(self.slopes.iter().map(weigh).collect());
            let step = qr.solve(&qr.project(&residuals.collect::<Vec<_>>()), |_, change| change);
            let trials = [0.0, 0.1, 0.3, 1.0, 3.0, 9.0].map(|length| {
                let trial: Vec<f64> = changes.iter().zip(&step).map(|(change, step)| change + length * step).collect();
                (
                    self.predict_errors(&trial)
                        .iter()
                        .map(|error| (error / worst).abs().powi(norm as i32))
                        .sum::<f64>(),
                    trial,
                )
            });
            changes = trials.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(changes, |best| best.1);
            norm = (2.0 * (norm * 0.7).round()).min(FINAL_NORM);
        }
        changes
    }

    /// The largest error ratio of `values` on the hard inputs, or `None` once it reaches `cutoff`.
    fn score(&mut self, values: &[f64], cutoff: f64) -> Option<f64> {
        self.tunable.set_values(values);
        (0..self.hard_inputs.len()).try_fold(0.0, |worst: f64, index| {
            let error = self.compute_error(&{ self.hard_inputs[index].1 }).abs();
            (error < cutoff).then_some(worst.max(error))
        })
    }

    /// The linear model's best kernel, and the `count` - 1 kernels near it that score best on the hard inputs.
    pub fn list_variations(&mut self, count: usize) -> Vec<Kernel> {
        let qr = Qr::new(self.slopes.clone());
        let changes = self.find_best_changes();
        let center: Vec<f64> = qr.r.iter().map(|row| dot(row, &changes)).collect();
        let step = VARIATION_SCALE * (self.errors.len() as f64).sqrt();
        let mut best = vec![(0.0, round_to_coefficients(&qr, &self.origin, &center))];
        for _ in 0..SCORED_SET_COUNT {
            let projection: Vec<f64> = center.iter().map(|value| value + step * self.random.draw()).collect();
            let values = round_to_coefficients(&qr, &self.origin, &projection);
            let cutoff = best.get(count - 1).map_or(f64::INFINITY, |(score, _)| *score);
            if let Some(score) =
                best.iter().all(|(_, other)| *other != values).then(|| self.score(&values, cutoff)).flatten()
            {
                best.insert(best.partition_point(|(other, _)| *other <= score), (score, values));
                best.truncate(count);
            }
        }
        let make_kernel = |(_, values): (f64, Vec<f64>)| {
            self.tunable.set_values(&values);
            self.tunable.build_patched_kernel()
        };
        best.into_iter().map(make_kernel).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ir::Evaluator, number::Dtype};

    #[test]
    fn taylor_coefficients_are_tuned_down_to_the_rounding_error() {
        let taylor =
            Kernel::build(|[x]| x.horner_tunable(&[1.0, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0]).fma(x, 1));
        let make_sample = |x: f32| Sample { x, exact: f64::from(x).exp(), allowed_error: f32::EPSILON.into() };
        let samples: Vec<Sample> = (0..20_000).map(|index| make_sample(index as f32 / 50_000.0)).collect();
        let find_max_error = |kernel: &Kernel| {
            let mut evaluator = Evaluator::new(kernel);
            let errors = samples.iter().map(|sample| {
                (f64::from(evaluator.evaluate([sample.x; 3])) - sample.exact).abs() / sample.allowed_error
            });
            errors.fold(0.0, f64::max)
        };
        let mut tuner = Tuner::new(&taylor, Dtype::F32.format()).unwrap();
        tuner.observe(&taylor, &samples);
        assert!(find_max_error(&taylor) > 40.0 && find_max_error(&tuner.list_variations(1)[0]) < 0.8);
    }
}
