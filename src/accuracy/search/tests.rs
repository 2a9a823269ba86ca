//! Runs the search on synthetic error functions.

use super::*;
use crate::number::Dtype;

/// Scores each input by `compute_error`, and keeps the worst.
struct SyntheticKernel<F> {
    compute_error: F,
    worst: Option<(f64, Input)>,
}

impl<F: Fn(u64) -> f64> SearchEvaluator for SyntheticKernel<F> {
    fn score_part(&mut self, part: &InputPart, request: ScoreRequest) -> Result<Vec<u32>> {
        let score_input = |index| {
            let input = part.get_input(index);
            let error = (self.compute_error)(input[0]);
            self.worst = self.worst.filter(|&(worst, _)| worst >= error).or(Some((error, input)));
            crate::accuracy::statistics::encode_score(error)
        };
        Ok(request.reduce_scores(&part.indices.clone().map(score_input).collect::<Vec<_>>()))
    }

    fn flush_statistics(&mut self, _: f64) -> Result<()> {
        Ok(())
    }

    fn list_worst_inputs(&self, _: SearchObjective) -> Vec<Input> {
        self.worst.iter().map(|&(_, input)| input).collect()
    }
}

/// The number of evaluations, and the worst error.
fn run_search(compute_error: impl Fn(u64) -> f64, samples: u64, starts: Vec<Input>) -> (u64, f64) {
    let (ranges, mut kernel) = (Ranges::unrestricted(&[Dtype::F64]), SyntheticKernel { compute_error, worst: None });
    let search = Search::new(&ranges, &mut kernel, SearchBudget { samples: Some(samples), time: None }, 0);
    (search.run(starts).unwrap(), kernel.worst.unwrap().0)
}

fn compute_peak_error(code: u64) -> f64 {
    1.0 / (1.0 + code.abs_diff(3.7f64.to_bits()) as f64)
}

#[test]
fn a_search_spends_its_budget_exactly_and_finds_one_input_in_2_to_the_64() {
    assert_eq!(run_search(compute_peak_error, 300_001, Vec::new()), (300_001, 1.0));
}

#[test]
fn a_start_point_is_evaluated_first() {
    assert_eq!(run_search(compute_peak_error, 1, vec![[3.7f64.to_bits(), 0, 0]]), (1, 1.0));
}

#[test]
fn recombination_aligns_six_sawtooth_errors() {
    let compute_error = |code: u64| {
        let slopes =
            [2f64, 3.0, 5.0, 7.0, 11.0, 13.0].map(|prime| (prime.sqrt().fract() * 2f64.powi(52)) as u64 * 4097);
        slopes.iter().map(|&slope| code.wrapping_mul(slope) as f64 / 2f64.powi(64)).sum::<f64>()
    };
    // A random input exceeds 5.95 with a probability of 0.05^6 / 6!, which is 2e-11.
    let (_, error) = run_search(compute_error, 400_000, Vec::new());
    assert!(error > 5.95, "{error}");
}
