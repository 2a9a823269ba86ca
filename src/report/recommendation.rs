//! Chooses the path to use for an op: on its working range, and on all measured inputs.

use std::fmt;

use super::{
    cells::{self, format_count},
    conversions::{has_relevant_tolerance, is_correctly_rounded, is_rounding_test},
    section::Section,
    verdict::select_fastest_rows,
};
use crate::{
    inputs::InputKind,
    number::{Tolerance, Value, text::round_up},
    results::{Count, ErrorProfile, IntervalKind, Row},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Tolerance(Tolerance),
    CorrectlyRounded,
    Ulp(f64),
    /// No path meets another limit.
    SmallestError,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tolerance(tolerance) => write!(f, "within {tolerance}"),
            Self::CorrectlyRounded => f.write_str("correctly rounded"),
            Self::Ulp(ulps) => write!(f, "within {ulps} ULP"),
            Self::SmallestError => f.write_str("smallest error"),
        }
    }
}

pub struct Recommendation<'a> {
    /// The inputs that the limit was tested on.
    pub scope: String,
    pub limit: Limit,
    /// The fastest row within the limit, or every such row if none was timed. It is empty if no row is within it.
    pub rows: Vec<&'a Row>,
    /// The throughput of the row as a multiple of the `precise` path's.
    pub speedup: Option<f64>,
}

/// Whether the sweep of `row` found a wrong class, an undecided input or a failure of its tolerance in the profile's range.
fn has_failure_in_range(row: &Row, profile: &ErrorProfile) -> bool {
    let Some(accuracy) = &row.accuracy else { return true };
    let overlaps =
        |[first, last]: [Value; 2], [lo, hi]: [Value; 2]| first.to_f64() <= hi.to_f64() && last.to_f64() >= lo.to_f64();
    // An interval bounds one argument only, so it shows nothing about a range of several.
    let intervals =
        accuracy.intervals.iter().filter(|interval| interval.kind != IntervalKind::Zero && profile.axes.len() == 1);
    let mut intervals = intervals.filter_map(|interval| Some((interval.endpoints(), *profile.range.get(row.axis.0)?)));
    let kinds = [Count::WrongClass, Count::Undecided, Count::ToleranceFailures];
    let mut examples = kinds.iter().filter_map(|kind| accuracy.examples.get(kind.name()));
    intervals.any(|(interval, range)| overlaps(interval, range))
        || examples.any(|example| example.x.iter().zip(&profile.range).all(|(&x, &range)| overlaps([x; 2], range)))
}

fn meets_limit(row: &Row, limit: Limit) -> bool {
    match limit {
        Limit::Tolerance(tolerance) => row.profile.as_ref().is_some_and(|profile| {
            profile.tolerance == tolerance && profile.meets_tolerance() && !has_failure_in_range(row, profile)
        }),
        Limit::CorrectlyRounded => is_correctly_rounded(row),
        Limit::Ulp(ulps) => row.meets(ulps),
        Limit::SmallestError => true,
    }
}

/// Orders rows by wrong classes and then by error, with errors that agree to two digits as equal.
fn get_error_rank(row: &Row) -> (bool, u64) {
    let ulps = row.accuracy.as_ref().and_then(|accuracy| accuracy.max_ulp).unwrap_or_default().0;
    (!row.meets(f64::INFINITY), round_up(ulps * 0.99, 2).to_bits())
}

/// The most accurate of the fastest rows, or all rows if none was timed.
fn select_rows(rows: Vec<&Row>) -> Vec<&Row> {
    select_fastest_rows(&rows).into_iter().min_by_key(|row| get_error_rank(row)).map_or(rows, |row| vec![row])
}

fn describe_scope(row: &Row, is_exhaustive: bool) -> String {
    let range = row.range.as_ref().map(|range| cells::format_range(range, row.dtype));
    match (row.input_kind, range) {
        (InputKind::File | InputKind::Normal, _) => "the measured inputs".into(),
        (_, range) => range.unwrap_or("all inputs".into()) + if is_exhaustive { "" } else { " (sampled)" },
    }
}

/// The recommendations for `rows`, which are comparable. A limit is omitted if a stricter one gives the same paths.
pub fn recommend_paths<'a>(rows: &[&'a Row]) -> Vec<Recommendation<'a>> {
    let Some(&first) = rows.first() else { return Vec::new() };
    let list_rows = |limit: Limit| select_rows(rows.iter().copied().filter(|row| meets_limit(row, limit)).collect());
    let create = |scope: String, limit: Limit, selected: Vec<&'a Row>| {
        let precise_speed = rows.iter().find(|row| row.path == "precise").and_then(|row| row.timing.compute_gops);
        let speed = selected.first().and_then(|row| row.timing.compute_gops);
        Recommendation {
            scope,
            limit,
            speedup: speed.zip(precise_speed).map(|(speed, base)| speed / base),
            rows: selected,
        }
    };
    let mut recommendations = Vec::new();
    let profile = rows.iter().filter(|row| has_relevant_tolerance(row)).find_map(|row| row.profile.as_ref());
    if let Some(profile) = profile {
        let limit = Limit::Tolerance(profile.tolerance);
        let selected = list_rows(limit);
        let is_proved = selected.iter().all(|row| {
            (row.exhaustive && row.meets_tolerance()) || row.profile.as_ref().is_some_and(|profile| profile.exhaustive)
        });
        let scope = cells::format_range(&profile.range, first.dtype) + if is_proved { "" } else { " (sampled)" };
        recommendations.push(create(scope, limit, selected));
    }

    let limits = [Limit::CorrectlyRounded, Limit::Ulp(1.0), Limit::Ulp(4.0)];
    let mut selections: Vec<(Limit, Vec<&Row>)> =
        limits[..if is_rounding_test(first) { 1 } else { 3 }].iter().map(|&limit| (limit, list_rows(limit))).collect();
    // In a directed mode, a path that misrounds can have the smallest error, so a rounding test has no fallback.
    selections.retain(|(_, selected)| is_rounding_test(first) || !selected.is_empty());
    selections.dedup_by(|next, previous| next.1 == previous.1);
    if selections.is_empty() {
        let best_rank = rows.iter().map(|row| get_error_rank(row)).min();
        let best_rows = rows.iter().copied().filter(|row| Some(get_error_rank(row)) == best_rank).collect();
        selections.push((Limit::SmallestError, select_rows(best_rows)));
    }
    for (limit, selected) in selections.into_iter().rev() {
        let scope = describe_scope(first, selected.iter().all(|row| row.exhaustive));
        recommendations.push(create(scope, limit, selected));
    }
    recommendations
}

impl Recommendation<'_> {
    pub fn format_paths(&self, section: &Section) -> String {
        if self.rows.is_empty() { "no path".into() } else { section.join_path_labels(&self.rows, ", ") }
    }

    /// The limit, with the error of the rows where the limit does not bound it.
    pub fn describe_limit(&self) -> String {
        let accuracy = self.rows.first().and_then(|row| Some((*row, row.accuracy.as_ref()?)));
        let Some((row, accuracy)) = accuracy.filter(|_| self.limit == Limit::SmallestError) else {
            return self.limit.to_string();
        };
        let error = cells::format_maximum(row, accuracy.max_ulp, cells::format_ulps);
        let faults = [(Count::WrongClass, "of the wrong class"), (Count::Undecided, "undecided")];
        let faults = faults.into_iter().filter(|(kind, _)| accuracy.has_any(*kind)).map(|(kind, description)| {
            format!(", {} {description}", format_count(accuracy.count(kind).max(accuracy.count_searched(kind))))
        });
        format!("{} ({error} ULP{})", self.limit, faults.collect::<String>())
    }

    /// The function that the path calls, with its flags. `None` unless there is exactly one path.
    pub fn format_source(&self) -> Option<String> {
        let [row] = self.rows[..] else { return None };
        Some(cells::format_source(row, cells::MAX_SOURCE_LENGTH)).filter(|source| !source.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{
        ErrorValue, InputInterval, ProfileCells,
        fixtures::{create_row, get_accuracy, set_max_ulp},
    };

    fn create_timed_row(path: &str, speed: f64, max_ulp: f64, tolerance_ratio: f64) -> Row {
        let mut row = create_row("gelu", path);
        set_max_ulp(&mut row, max_ulp, 1.0);
        (row.timing.compute_gops, get_accuracy(&mut row).misrounded) = (Some(speed), u64::from(max_ulp > 0.5));
        row.profile = Some(ErrorProfile {
            range: vec![[-4.0, 4.0].map(Value::Float)],
            axes: vec![0],
            inputs: 64,
            exhaustive: false,
            undecided: 0,
            max_ulp: ErrorValue(0.5),
            max_abs: ErrorValue(0.0),
            tolerance: Tolerance { atol: 1.0, rtol: 0.5 },
            max_tolerance_ratio: ErrorValue(tolerance_ratio),
            cells: ProfileCells::HeatMap { max_ulp: Vec::new() },
        });
        row
    }

    fn list_choices(rows: &[Row]) -> Vec<String> {
        let recommendations = recommend_paths(&rows.iter().collect::<Vec<_>>());
        let describe = |choice: &Recommendation| {
            let path = choice.rows.first().map_or("none", |row| &row.path);
            format!("{}, {}: {path}", choice.scope, choice.describe_limit())
        };
        recommendations.iter().map(describe).collect()
    }

    #[test]
    fn an_error_outside_the_working_range_does_not_exclude_a_path_there() {
        let rows = [
            create_timed_row("precise", 968.0, 255.0, 0.3),
            create_timed_row("fast", 2000.0, 255.0, 1.01),
            create_timed_row("generated", 353.0, 0.5, 0.3),
        ];
        let expected =
            ["-4..4 (sampled), within atol 1, rtol 0.5: precise", "all inputs, correctly rounded: generated"];
        assert_eq!(list_choices(&rows), expected);
    }

    #[test]
    fn a_wrong_class_between_grid_points_excludes_a_path() {
        for (input, expected) in [(0.0, "none"), (5.0, "precise")] {
            let (mut row, input) = (create_timed_row("precise", 1.0, 9.0, 0.3), Value::Float(input));
            let accuracy = get_accuracy(&mut row);
            accuracy.intervals.push(InputInterval { kind: IntervalKind::Nan, first: input, last: input, count: 1 });
            accuracy.wrong_class = 1;
            let choices = list_choices(&[row]);
            assert!(choices[0].ends_with(expected), "{choices:?}");
            assert_eq!(choices[1], "all inputs, smallest error (9.000 ULP, 1 of the wrong class): precise");
        }
    }

    #[test]
    fn a_tie_in_speed_goes_to_the_smaller_error_and_then_to_the_first_path() {
        for (speed, max_ulp, expected) in [(104.0, 3.0, "first"), (110.0, 3.0, "second"), (97.0, 2.0, "second")] {
            let rows = [create_timed_row("first", 100.0, 3.0, 0.0), create_timed_row("second", speed, max_ulp, 0.0)];
            assert_eq!(list_choices(&rows)[1], format!("all inputs, within 4 ULP: {expected}"));
        }
    }
}
