//! Finds the differences between two stored runs.

use serde::{Serialize, Serializer};
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use super::{Count, Maximum, Row, Run, Statistic, Timing};

/// The relative drift of speeds between processes, which the noise within one process does not include.
const MAX_RELATIVE_DRIFT: f64 = 0.02;

/// A speed measurement of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Speed {
    ComputeGops,
    PackedGops,
    StreamGops,
    LatencyCycles,
}

impl Speed {
    /// Returns the value and its relative noise, if both were measured.
    fn get_measurement(self, timing: &Timing) -> Option<(f64, f64)> {
        match self {
            Self::ComputeGops => timing.compute_gops.zip(timing.compute_noise),
            Self::PackedGops => timing.packed_gops.zip(timing.packed_noise),
            Self::StreamGops => timing.stream_gops.zip(timing.stream_noise),
            Self::LatencyCycles => timing.latency_cycles.zip(timing.latency_noise),
        }
    }
}

/// A comparable field of a row. It serializes as its stored key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Error(Statistic),
    Speed(Speed),
}

impl Field {
    /// The key in the stored format.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error(statistic) => statistic.name(),
            Self::Speed(speed) => speed.into(),
        }
    }
}

impl Serialize for Field {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// One field of a row, before and after.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub field: Field,
    pub before: f64,
    pub after: f64,
    pub is_worse: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct RowDiff {
    pub row: String,
    /// Why the rows cannot be compared, or that their outputs differ.
    pub remark: Option<String>,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunDiff {
    /// The devices, drivers and compilers of each run.
    pub setups: [Vec<String>; 2],
    pub unchanged: usize,
    pub rows: Vec<RowDiff>,
}

/// Finds the row of `run` with the same op, type and path. Prefers the same inputs, then device, tools and kernel.
pub(super) fn find_counterpart<'a>(row: &Row, run: &'a Run) -> Option<&'a Row> {
    let candidates = run.rows.iter().filter(|other| other.has_same_problem(row) && other.path == row.path);
    candidates.min_by_key(|other| {
        (
            !other.has_same_samples(row),
            !other.has_same_inputs(row),
            other.tolerance != row.tolerance,
            other.device != row.device,
            other.tools.keys().ne(row.tools.keys()),
            other.kernel_hash != row.kernel_hash,
        )
    })
}

/// The maxima that changed by more than their tolerance, and the counts that changed at all.
///
/// A search's inputs depend on the kernel, so a count that includes them changes only between zero and nonzero.
pub(super) fn find_error_changes(before: &Row, after: &Row) -> Vec<Change> {
    let (Some(old), Some(new)) = (&before.accuracy, &after.accuracy) else { return Vec::new() };
    let compare = |statistic: Statistic| {
        let mut values = [old, new].map(|accuracy| accuracy.get_value(statistic).unwrap_or(0.0));
        let (minimum, difference) = (values[0].min(values[1]), (values[1] - values[0]).abs());
        let has_changed = match statistic {
            // It follows from the other statistics, except on subnormals, where `max_ulp` covers it.
            Statistic::Maximum(Maximum::UlpFtz) => false,
            // The last digits of a mean depend on the order of summation.
            Statistic::Mean(_) => false,
            Statistic::Count(Count::ToleranceFailures) if before.tolerance != after.tolerance => false,
            Statistic::Maximum(Maximum::Ulp | Maximum::UlpNormal) => difference > 2f64.powi(-20) * minimum.max(1.0),
            Statistic::Maximum(_) => difference > 2f64.powi(-16) * minimum,
            Statistic::Count(count)
                if difference == 0.0 || before.counts_include_search || after.counts_include_search =>
            {
                values = [old, new].map(|accuracy| accuracy.count(count).max(accuracy.count_searched(count)) as f64);
                old.has_any(count) != new.has_any(count)
            }
            Statistic::Count(_) | Statistic::MaxDistance => difference > 0.0,
        };
        let [before, after] = values;
        has_changed.then_some(Change { field: Field::Error(statistic), before, after, is_worse: after > before })
    };
    Statistic::iter().filter_map(compare).collect()
}

/// The speeds that moved by more than three times their joint noise, and than the usual drift.
pub fn find_speed_changes(before: &Row, after: &Row) -> Vec<Change> {
    find_timing_changes(&before.timing, &after.timing)
}

pub(crate) fn find_timing_changes(before: &Timing, after: &Timing) -> Vec<Change> {
    let changes = Speed::iter().filter_map(|speed| {
        let (before, before_noise) = speed.get_measurement(before)?;
        let (after, after_noise) = speed.get_measurement(after)?;
        let (noise, is_latency) = (before_noise.hypot(after_noise), speed == Speed::LatencyCycles);
        // A latency is a difference of two timings, so its resolution is about one cycle.
        let is_significant = (after - before).abs()
            > (before * (3.0 * noise).max(MAX_RELATIVE_DRIFT)).max(f64::from(u8::from(is_latency)));
        is_significant.then_some(Change {
            field: Field::Speed(speed),
            before,
            after,
            is_worse: (after > before) == is_latency,
        })
    });
    changes.filter(|_| before.timing_range == after.timing_range).collect()
}

fn diff_rows(before: &Row, after: Option<&Row>) -> RowDiff {
    let remark = |text: String| RowDiff { row: before.label(), remark: Some(text), changes: Vec::new() };
    let Some(after) = after else { return remark("only in the first run".into()) };
    if before.status != after.status {
        return remark(format!("was {}, and is {}", before.status, after.status));
    }
    if !before.has_same_samples(after) || before.shard != after.shard {
        return RowDiff {
            changes: find_speed_changes(before, after),
            ..remark("measured on other inputs, so the errors are not compared".into())
        };
    }
    // The hash of a searched row of format 1 includes the search, so it depends on the search's length.
    let are_hashes_comparable = before.counts_include_search == after.counts_include_search
        && (!before.counts_include_search || before.has_same_inputs(after));
    let get_hash = |row: &Row| row.accuracy.as_ref().map(|accuracy| accuracy.output_hash);
    let differs = are_hashes_comparable && get_hash(before) != get_hash(after);
    let changes = [find_error_changes(before, after), find_speed_changes(before, after)].concat();
    RowDiff { row: before.label(), remark: differs.then(|| "the outputs differ".into()), changes }
}

/// Compares each row of `first` with its counterpart in `second`.
pub fn diff_runs(first: &Run, second: &Run) -> RunDiff {
    let mut rows: Vec<RowDiff> = first.rows.iter().map(|row| diff_rows(row, find_counterpart(row, second))).collect();
    rows.retain(|diff| diff.remark.is_some() || !diff.changes.is_empty());
    let unchanged = first.rows.len() - rows.len();
    let added = second.rows.iter().filter(|row| find_counterpart(row, first).is_none());
    rows.extend(added.map(|row| RowDiff {
        row: row.label(),
        remark: Some("only in the second run".into()),
        changes: Vec::new(),
    }));
    RunDiff { setups: [first.describe_environments(), second.describe_environments()], unchanged, rows }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Hash, fixtures::*};

    fn diff_single_rows(before: Row, after: Row) -> Vec<RowDiff> {
        diff_runs(&create_run([before]), &create_run([after])).rows
    }

    #[test]
    fn maxima_have_a_tolerance_and_counts_do_not() {
        let (before, mut after) = (create_row("exp", "precise"), create_row("exp", "precise"));
        set_max_ulp(&mut after, 1.0 + 1e-7, 1.0);
        assert!(diff_single_rows(before.clone(), after.clone()).is_empty());
        set_max_ulp(&mut after, 0.75, 1.0);
        get_accuracy(&mut after).misrounded = 1;
        let changes = serde_json::to_value(find_error_changes(&before, &after)).unwrap();
        let expected = serde_json::json!([
            {"field": "max_ulp", "before": 1.0, "after": 0.75, "is_worse": false},
            {"field": "misrounded", "before": 0.0, "after": 1.0, "is_worse": true},
        ]);
        assert_eq!(changes, expected);
    }

    #[test]
    fn only_the_fixed_sample_decides_whether_outputs_differ() {
        let mut after = Row { inputs: 5000, ..create_searched_row(0, 900) };
        assert!(diff_single_rows(create_searched_row(0, 1), after.clone()).is_empty());
        get_accuracy(&mut after).output_hash = Hash(1);
        assert!(diff_single_rows(create_searched_row(0, 1), after)[0].remark.is_some());
    }

    #[test]
    fn format_1_counts_and_hashes_are_not_compared_with_format_2() {
        let mut after = create_searched_row(14, 7);
        get_accuracy(&mut after).output_hash = Hash(1);
        assert!(diff_single_rows(create_format_1_row(14, 1000), after.clone()).is_empty());
        let changes = &diff_single_rows(create_format_1_row(0, 0), after)[0].changes;
        assert_eq!(changes[0].field, Field::Error(Statistic::Count(Count::WrongClass)));
    }

    #[test]
    fn a_speed_change_must_exceed_noise_and_drift() {
        let create_timed_row = |value: f64, noise: f64| {
            let (value, noise) = (Some(value), Some(noise));
            let timing = Timing {
                compute_gops: value,
                compute_noise: noise,
                latency_cycles: value,
                latency_noise: noise,
                ..Timing::default()
            };
            Row { timing, ..create_row("exp", "precise") }
        };
        let before = create_timed_row(100.0, 0.001);
        assert!(find_speed_changes(&before, &create_timed_row(98.5, 0.001)).is_empty());
        assert!(find_speed_changes(&before, &create_timed_row(90.0, 0.05)).is_empty());
        let changes = find_speed_changes(&before, &create_timed_row(90.0, 0.001));
        let actual: Vec<_> = changes.iter().map(|change| (change.field.name(), change.is_worse)).collect();
        assert_eq!(actual, [("compute_gops", true), ("latency_cycles", false)]);
    }
}
