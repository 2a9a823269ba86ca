//! Reduces timed launches to a median and its noise.

use crate::error::Result;

/// Sampling stops at the first set whose noise is below this, or after `MAX_ATTEMPTS` sets.
const MAX_RELATIVE_STDDEV: f64 = 0.005;
const MAX_ATTEMPTS: usize = 3;

/// One timed launch.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub results: f64,
    pub seconds: f64,
    /// By the multiprocessor's own clock. It is 0 for a streaming launch.
    pub cycles: f64,
}

impl Sample {
    /// In 10^9 results a second.
    pub(super) fn compute_gops(&self) -> f64 {
        self.results / self.seconds / 1e9
    }
}

/// The median sample by `get_value`, and the standard deviation over that median, of the least noisy set.
pub(super) fn measure_median(
    mut take_samples: impl FnMut() -> Result<Vec<Sample>>,
    get_value: impl Fn(&Sample) -> f64,
) -> Result<(Sample, f64)> {
    let mut measure_set = || {
        let mut samples = take_samples()?;
        samples.sort_by(|first, second| get_value(first).total_cmp(&get_value(second)));
        let (median, count) = (samples[samples.len() / 2], samples.len() as f64);
        let mean = samples.iter().map(&get_value).sum::<f64>() / count;
        let variance = samples.iter().map(|sample| (get_value(sample) - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Ok::<_, crate::Error>((median, variance.sqrt() / get_value(&median).max(f64::MIN_POSITIVE)))
    };
    let mut best = measure_set()?;
    for _ in 1..MAX_ATTEMPTS {
        if best.1 < MAX_RELATIVE_STDDEV {
            break;
        }
        best = std::cmp::min_by(best, measure_set()?, |first, second| first.1.total_cmp(&second.1));
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_noisy_of_three_sets_is_kept() {
        let mut sets = [[1.0, 2.0, 9.0], [4.0, 5.0, 6.0], [1.0, 3.0, 9.0], [7.0, 7.0, 7.0]].into_iter();
        let take_samples =
            || Ok(sets.next().unwrap().map(|cycles| Sample { results: 1.0, seconds: 1.0, cycles }).into());
        let (median, noise) = measure_median(take_samples, |sample| sample.cycles).unwrap();
        assert_eq!((median.cycles, noise), (5.0, 0.2));
    }
}
