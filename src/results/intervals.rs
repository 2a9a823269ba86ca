//! Stores the input intervals where a path wrongly returns NaN, inf or zero, exceeds a tolerance, or where the reference is undecided.

use serde::{Deserialize, Serialize};

use crate::number::{Format, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum IntervalKind {
    #[strum(serialize = "NaN")]
    Nan,
    Inf,
    Zero,
    Undecided,
    Tolerance,
    /// The outputs of two paths differ. Only a diff has this kind.
    Difference,
}

impl IntervalKind {
    pub const ALL: [Self; 6] = [Self::Nan, Self::Inf, Self::Zero, Self::Undecided, Self::Tolerance, Self::Difference];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// `count` inputs of one kind, from `first` to `last`, which have the same sign and are ordered by magnitude.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputInterval {
    pub kind: IntervalKind,
    pub first: Value,
    pub last: Value,
    pub count: u64,
}

impl InputInterval {
    /// The maximum number of intervals of one kind in a row.
    const MAX_COUNT_PER_KIND: usize = 16;

    fn codes(&self, format: Format) -> (u64, u64) {
        (format.round(self.first.to_f64()), format.round(self.last.to_f64()))
    }

    /// The number of values of `format` in the interval.
    pub fn length(&self, format: Format) -> u64 {
        let (first, last) = self.codes(format);
        first.abs_diff(last) + 1
    }

    /// The ends in order of value.
    pub fn endpoints(&self) -> [Value; 2] {
        if self.first.to_f64().is_sign_negative() { [self.last, self.first] } else { [self.first, self.last] }
    }

    /// Merges adjacent dense intervals, and sparse intervals in adjacent binades. Sorts by descending count.
    pub fn coalesce(intervals: &mut Vec<Self>, format: Format) {
        let is_dense = |interval: &Self| interval.count == interval.length(format);
        // Errors near a limit make dense and sparse binades alternate, so those kinds always count as sparse.
        let is_sparse = |interval: &Self| {
            matches!(interval.kind, IntervalKind::Tolerance | IntervalKind::Difference)
                || !is_dense(interval)
                || interval.count < 16
        };
        intervals.sort_by_key(|interval| (interval.kind, interval.codes(format)));
        intervals.dedup_by(|next, previous| {
            let (end, (start, next_end)) = (previous.codes(format).1, next.codes(format));
            let is_adjacent = start <= end || (start == end + 1 && is_dense(previous) && is_dense(next));
            let is_near =
                format.binade_index(start) <= format.binade_index(end) + 1 && is_sparse(previous) && is_sparse(next);
            let should_merge =
                previous.kind == next.kind && (end ^ start) & format.sign_mask() == 0 && (is_adjacent || is_near);
            if should_merge {
                previous.last = if next_end > end { next.last } else { previous.last };
                previous.count = previous.count.saturating_add(next.count);
            }
            should_merge
        });
        intervals.sort_by_key(|interval| std::cmp::Reverse(interval.count));
        let mut counts_by_kind = [0; IntervalKind::ALL.len()];
        intervals.retain(|interval| {
            counts_by_kind[interval.kind as usize] += 1;
            counts_by_kind[interval.kind as usize] <= Self::MAX_COUNT_PER_KIND
        });
    }
}
