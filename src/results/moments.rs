//! Stores the RMS error, the relative L2 error and the mean signed error, with the sums that shards merge.

use serde::{Deserialize, Serialize};

/// Below this, a sum of squares may have lost most of its terms to underflow.
const MIN_SUM_OF_SQUARES: f64 = 1e-280;

/// docs/numbers.md defines each field. A sum is `None` if it overflowed or was not computed, as in a run of format 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub rms_error: Option<f64>,
    pub relative_l2_error: Option<f64>,
    pub mean_signed_error: Option<f64>,
    pub sum_signed_error: Option<f64>,
    pub sum_squared_error: Option<f64>,
    pub sum_squared_reference: Option<f64>,
}

impl Default for Moments {
    fn default() -> Self {
        Self::from_sums([0.0; 3])
    }
}

impl Moments {
    /// Takes the sums of y - r, of its square, and of r squared. [`Self::merge`] derives the other fields.
    pub(crate) fn from_sums(sums: [f64; 3]) -> Self {
        let [sum_signed_error, sum_squared_error, sum_squared_reference] =
            sums.map(|sum| sum.is_finite().then_some(sum));
        Self {
            rms_error: None,
            relative_l2_error: None,
            mean_signed_error: None,
            sum_signed_error,
            sum_squared_error,
            sum_squared_reference,
        }
    }

    fn get_sums(&self) -> [f64; 3] {
        [self.sum_signed_error, self.sum_squared_error, self.sum_squared_reference].map(|sum| sum.unwrap_or(f64::NAN))
    }

    /// `count` and `sum_abs` are the number and the sum of the absolute errors that both cover.
    pub(super) fn merge(&mut self, other: &Self, count: u64, sum_abs: f64) {
        let (own_sums, other_sums) = (self.get_sums(), other.get_sums());
        *self = Self::from_sums(std::array::from_fn(|index| own_sums[index] + other_sums[index]));
        if count > 0 {
            let error_norm = self.sum_squared_error.filter(|&sum| sum >= MIN_SUM_OF_SQUARES || sum_abs == 0.0);
            let reference_norm = self.sum_squared_reference.filter(|&sum| sum >= MIN_SUM_OF_SQUARES);
            let [error_norm, reference_norm] = [error_norm, reference_norm].map(|sum| sum.map(f64::sqrt));
            self.rms_error = error_norm.map(|norm| norm / (count as f64).sqrt());
            self.relative_l2_error = error_norm.zip(reference_norm).map(|(error, reference)| error / reference);
            self.mean_signed_error = self.sum_signed_error.map(|sum| sum / count as f64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summarize_sums(sums: [f64; 3], sum_abs: f64) -> [Option<f64>; 3] {
        let mut moments = Moments::from_sums(sums);
        moments.merge(&Moments::from_sums(sums), 8, sum_abs);
        [moments.rms_error, moments.relative_l2_error, moments.mean_signed_error]
    }

    #[test]
    fn a_statistic_is_none_if_its_sum_overflows_or_underflows() {
        assert_eq!(summarize_sums([-2.0, 16.0, 256.0], 16.0), [Some(2.0), Some(0.25), Some(-0.5)]);
        assert_eq!(summarize_sums([-2.0, 16.0, f64::MAX], 16.0), [Some(2.0), None, Some(-0.5)]);
        assert_eq!(summarize_sums([0.0, 0.0, 1.0], 1e-200), [None, None, Some(0.0)]);
        assert_eq!(summarize_sums([0.0, 0.0, 1.0], 0.0), [Some(0.0); 3]);
    }
}
