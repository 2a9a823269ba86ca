//! Bounds a row's statistics on a part of its range, from its binades, intervals and examples.

use crate::{
    error::Result,
    inputs::{Axis, Ranges},
    number::Value,
    ops::{Op, Problem},
    results::{Accuracy, Count, Example, InputInterval, IntervalKind, Maximum, Row, Statistic},
};

/// A binade's maximum is rounded up to three digits, so it is at most this multiple of the true value.
const BINADE_ROUNDING_FACTOR: f64 = 1.01;

/// A budget's range, in the argument types of one row.
pub(super) struct Subrange<'a> {
    row: &'a Row,
    accuracy: &'a Accuracy,
    ranges: Ranges,
}

impl<'a> Subrange<'a> {
    pub fn parse(text: &str, row: &'a Row, accuracy: &'a Accuracy) -> Result<Self> {
        let op = match &row.definition {
            Some(formula) => Op::define(&format!("{}={formula}", row.op))?,
            None => Op::named(&row.op)?.clone(),
        };
        Ok(Self { row, accuracy, ranges: Ranges::parse(text, &Problem::new(&op, row.dtype, row.out_dtype)?)? })
    }

    /// Whether the row's range has as many arguments, and `predicate` holds for each with the row's endpoints.
    fn compare_with_row(&self, predicate: fn(&Axis, [f64; 2]) -> bool) -> Option<bool> {
        let (axes, measured) = (self.ranges.axes(), self.row.range.as_ref()?);
        let mut pairs = axes.iter().zip(measured);
        Some(axes.len() == measured.len() && pairs.all(|(axis, ends)| predicate(axis, ends.map(Value::to_f64))))
    }

    pub fn equals_row_range(&self) -> bool {
        self.compare_with_row(|axis, ends| [axis.lo, axis.hi] == ends).unwrap_or(false)
    }

    pub fn is_within_row_range(&self) -> bool {
        self.compare_with_row(|axis, [lo, hi]| lo <= axis.lo && axis.hi <= hi).unwrap_or(true)
    }

    pub fn contains(&self, example: &Example) -> bool {
        self.ranges.axes().iter().zip(&example.x).all(|(axis, x)| (axis.lo..=axis.hi).contains(&x.to_f64()))
    }

    fn get_axis(&self) -> &Axis {
        &self.ranges.axes()[self.row.axis.0.min(self.ranges.axes().len() - 1)]
    }

    /// The maximum of each binade that overlaps the range, and whether the range contains all of that binade's inputs.
    fn list_binade_maxima(&self) -> Vec<(f64, bool)> {
        let (axis, is_unary) = (self.get_axis(), self.ranges.axes().len() == 1);
        let format = axis.format();
        let list_for_sign = |(first_code, count): (u64, u64)| {
            let [first, last] = [first_code, first_code + count - 1].map(|code| format.binade_index(code));
            (first..=last).filter_map(move |index| {
                let ulps = self.accuracy.binades.0.get(&format.decode_binade(index))?;
                Some((*ulps, is_unary && first < index && index < last))
            })
        };
        axis.first.into_iter().zip(axis.count).filter(|(_, count)| *count > 0).flat_map(list_for_sign).collect()
    }

    /// False if the row's samples may all lie outside the range.
    pub fn has_samples(&self) -> bool {
        self.row.exhaustive || !self.list_binade_maxima().is_empty()
    }

    /// The inputs in the intervals of `count` that lie inside the range, and in those that lie outside it.
    fn count_interval_inputs(&self, count: Count) -> [f64; 2] {
        let kinds: &[IntervalKind] = match count {
            Count::WrongClass => &[IntervalKind::Nan, IntervalKind::Inf],
            Count::Undecided => &[IntervalKind::Undecided],
            Count::ToleranceFailures => &[IntervalKind::Tolerance],
            _ => &[],
        };
        let (axis, mut counts) = (self.get_axis(), [0.0; 2]);
        for interval in self.accuracy.intervals.iter().filter(|interval| kinds.contains(&interval.kind)) {
            let [lo, hi] = InputInterval::endpoints(interval).map(Value::to_f64);
            if hi < axis.lo || lo > axis.hi {
                counts[1] += interval.count as f64;
            } else if axis.lo <= lo && hi <= axis.hi && self.ranges.axes().len() == 1 {
                counts[0] += interval.count as f64;
            }
        }
        counts
    }

    /// A lower and an upper bound on `statistic` over the range.
    pub fn bound_statistic(&self, statistic: Statistic) -> [f64; 2] {
        let total = self.accuracy.get_value(statistic).unwrap_or(0.0);
        let has_example = self.accuracy.examples.get(statistic.name()).is_some_and(|example| self.contains(example));
        match statistic {
            Statistic::Mean(_) => [0.0, f64::INFINITY],
            Statistic::Count(count) => {
                let [inside, outside] = self.count_interval_inputs(count);
                [inside.max(f64::from(u8::from(has_example))), total - outside]
            }
            _ if has_example => [total; 2],
            Statistic::Maximum(maximum @ (Maximum::Ulp | Maximum::UlpNormal)) => {
                let maxima = self.list_binade_maxima();
                let attained = maxima.iter().filter(|(_, is_contained)| *is_contained && maximum == Maximum::Ulp);
                let lower = attained.map(|(ulps, _)| ulps / BINADE_ROUNDING_FACTOR).fold(0.0, f64::max);
                [lower, maxima.iter().map(|(ulps, _)| *ulps).fold(0.0, f64::max).min(total)]
            }
            Statistic::Maximum(_) | Statistic::MaxDistance => [0.0, total],
        }
    }
}
