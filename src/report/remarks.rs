//! Lists the findings of a section that its tables omit.

use strum::IntoEnumIterator;

use super::{
    cells::{self, describe_input, format_count, format_value_decimal},
    section::Section,
};
use crate::{
    inputs::Family,
    number::Value,
    ops::{Op, Problem},
    results::{Accuracy, Count, Example, InputInterval, IntervalKind, Row, Status, check},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Note,
    /// A path gives wrong outputs.
    Warning,
    /// A path could not be measured because of an error.
    Failure,
}

pub struct Remark {
    pub severity: Severity,
    pub text: String,
}

fn describe_example(row: &Row, example: &Example) -> String {
    let result = format_value_decimal(example.result, row.get_result_type());
    format!("{}, where it gives {result}", describe_input(&example.x, row.dtype))
}

fn describe_intervals<'a>(row: &Row, intervals: impl Iterator<Item = &'a InputInterval>, max_count: usize) -> String {
    let descriptions = intervals.take(max_count).map(|interval| cells::describe_interval(interval, row.axis));
    descriptions.collect::<Vec<_>>().join("; ")
}

fn list_intervals(accuracy: &Accuracy, kind: IntervalKind) -> impl Iterator<Item = &InputInterval> {
    accuracy.intervals.iter().filter(move |interval| interval.kind == kind)
}

fn describe_tolerance_failures(row: &Row, accuracy: &Accuracy, max_interval_count: usize) -> Option<String> {
    let count = accuracy.tolerance_failures.filter(|&count| count > 0)?;
    let worst = accuracy.examples.get(Count::ToleranceFailures.name())?;
    let locations = describe_intervals(row, list_intervals(accuracy, IntervalKind::Tolerance), max_interval_count);
    let locations = if locations.is_empty() { locations } else { format!(": {locations}") };
    let ratio = worst.rank.filter(|ratio| ratio.0.is_finite());
    Some(format!(
        "exceeds the tolerance on {} inputs{locations}. The worst is {}{}.",
        format_count(count),
        describe_example(row, worst),
        ratio.map_or_default(|ratio| format!(", off by {} times the limit", cells::format_ulps(ratio.0)))
    ))
}

/// The error in ULP of the output 0 at `x`. `None` unless the op of `row` is unary, and its exact value is finite.
fn compute_error_of_zero(row: &Row, x: Value) -> Option<f64> {
    let op = match &row.definition {
        Some(formula) => Op::define(&format!("{}={formula}", row.op)).ok()?,
        None => Op::named(&row.op).ok()?.clone(),
    };
    let problem =
        Problem::new(&op, row.dtype, row.out_dtype).ok()?.with_modes(row.rounding, Some(row.overflow)).ok()?;
    let reference = problem.reference().ok().filter(|_| op.arity() == 1)?;
    Some(reference.truth(&reference.encode_input(&[x]))?.compute_errors(0, reference.result)?.ulps)
}

/// Whether no zero output in `interval` has an error over 1 ULP, by the reference or by the binades.
fn is_within_one_ulp(accuracy: &Accuracy, row: &Row, interval: &InputInterval) -> bool {
    let is_end_within = |x: Value| compute_error_of_zero(row, x).is_some_and(|ulps| ulps <= 1.0);
    if interval.count <= 2 && interval.endpoints().into_iter().all(is_end_within) {
        return true;
    }
    let format = row.axis_format();
    let [first, last] = [interval.first, interval.last]
        .map(|value| format.decode_binade(format.binade_index(format.round(value.to_f64()))));
    let mut errors = (first.1..=last.1).map(|exponent| accuracy.binades.0.get(&(first.0, exponent)));
    errors.all(|ulps| ulps.is_some_and(|&ulps| ulps <= 1.0))
}

/// Where the outputs are NaN, infinite or zero and the correctly rounded result is not, or are zeros of the wrong sign.
fn describe_special_outputs(row: &Row, accuracy: &Accuracy, max_interval_count: usize) -> Vec<String> {
    let nonfinite =
        accuracy.intervals.iter().filter(|interval| [IntervalKind::Nan, IntervalKind::Inf].contains(&interval.kind));
    let nonfinite: Vec<String> = nonfinite
        .take(max_interval_count)
        .map(|interval| format!("{} for {}", interval.kind.name(), cells::describe_interval(interval, row.axis)))
        .collect();
    let describe_count = |kind: Count, fault: &str| {
        let example = accuracy.examples.get(kind.name()).filter(|_| accuracy.count(kind) > 0)?;
        Some(match accuracy.count(kind) {
            1 => format!("gives {fault} at {}.", describe_example(row, example)),
            count => {
                format!("gives {fault} on {} inputs, as at {}.", format_count(count), describe_example(row, example))
            }
        })
    };
    let wrong_class = match nonfinite.is_empty() {
        true => describe_count(Count::WrongClass, "the wrong class"),
        false => Some(format!("wrongly gives {}.", nonfinite.join("; "))),
    };
    let zeros =
        list_intervals(accuracy, IntervalKind::Zero).filter(|interval| !is_within_one_ulp(accuracy, row, interval));
    let zeros = Some(describe_intervals(row, zeros, max_interval_count)).filter(|zeros| !zeros.is_empty());
    let zeros = zeros.map(|zeros| format!("gives 0 in place of a nonzero result for {zeros}."));
    [wrong_class, zeros, describe_count(Count::WrongZeroSign, "a zero of the wrong sign")]
        .into_iter()
        .flatten()
        .collect()
}

/// The warnings about one row, each without the name of its path.
fn list_warnings(row: &Row, accuracy: &Accuracy, max_interval_count: usize) -> Vec<String> {
    let mut warnings: Vec<String> =
        describe_tolerance_failures(row, accuracy, max_interval_count).into_iter().collect();
    warnings.extend(row.describe_rounding_pattern());
    warnings.extend(describe_special_outputs(row, accuracy, max_interval_count));
    if accuracy.undecided > 0 {
        let locations = describe_intervals(row, list_intervals(accuracy, IntervalKind::Undecided), 3);
        warnings.push(format!(
            "has {} undecided inputs, which no statistic covers: {locations}.",
            format_count(accuracy.undecided)
        ));
    }
    let only_in_search = Count::iter().filter(|&count| accuracy.count(count) == 0 && accuracy.has_any(count));
    warnings.extend(only_in_search.filter_map(|count| {
        let input = describe_input(&accuracy.examples.get(count.name())?.x, row.dtype);
        Some(format!("has a {} of 0 on the samples, but the search found such inputs, as at {input}.", count.name()))
    }));
    let unrepresentable = accuracy.examples.get(Count::Unrepresentable.name());
    warnings.extend(
        unrepresentable
            .map(|example| format!("has an exact value that does not fit at {}.", describe_example(row, example))),
    );
    warnings
}

/// Names the paths among `rows`, which have one budget, that meet it.
fn describe_budget_result(section: &Section, rows: &[&Row]) -> Option<String> {
    let max_ulp = rows[0].budget?.max_ulp.map(|max_ulp| format!("{max_ulp} ULP"));
    let limits = max_ulp.into_iter().chain(rows[0].tolerance.map(|tolerance| tolerance.to_string()));
    let limits = limits.collect::<Vec<_>>().join(" and ");
    let passing_rows: Vec<&Row> =
        rows.iter().copied().filter(|row| row.budget.is_some_and(|budget| budget.met)).collect();
    let fastest = passing_rows.iter().find(|row| row.budget.is_some_and(|budget| budget.fastest));
    let is_proved = fastest.map_or(passing_rows.iter().all(|row| row.exhaustive), |row| row.exhaustive);
    let unproved = if is_proved { "" } else { " (unproved: not every input was evaluated)" };
    Some(match fastest {
        Some(row) => format!("Fastest within {limits}: {}{unproved}.", section.get_path_label(row)),
        None if passing_rows.is_empty() => format!("No path is within {limits} with no wrong class."),
        None => format!("Within {limits}, not timed: {}{unproved}.", section.join_path_labels(&passing_rows, ", ")),
    })
}

/// The outcome of `--max-ulp` and of the tolerance, if the run has either.
pub fn describe_budget_results(section: &Section) -> Vec<String> {
    let groups = section.group_rows(|left, right| left.tolerance == right.tolerance);
    groups.iter().filter_map(|rows| describe_budget_result(section, rows)).collect()
}

/// Joins the paths that have the same text in `entries`, in order of first appearance.
fn merge_entries<'a>(section: &Section, entries: impl IntoIterator<Item = (&'a Row, String)>) -> Vec<(String, String)> {
    let mut merged: Vec<(Vec<&Row>, String)> = Vec::new();
    for (row, text) in entries {
        match merged.iter_mut().find(|(_, known)| *known == text) {
            Some((rows, _)) => rows.push(row),
            None => merged.push((vec![row], text)),
        }
    }
    merged.into_iter().map(|(rows, text)| (section.join_path_labels(&rows, ", "), text)).collect()
}

/// Returns the remarks on `section`, each with at most `max_interval_count` intervals.
pub fn collect_remarks(section: &Section, max_interval_count: usize) -> Vec<Remark> {
    let mut remarks = Vec::new();
    let mut add = |severity: Severity, text: String| remarks.push(Remark { severity, text });
    for group in section.group_identical_rows().iter().filter(|group| group.len() > 1) {
        add(Severity::Note, format!("Bit-identical: {}.", section.join_path_labels(group, " = ")));
    }
    if let Some(modes) = section.measured.first().and_then(|(row, _)| row.describe_rounding_modes(format_count)) {
        add(Severity::Note, modes);
    }
    if section.measured.iter().any(|(row, _)| row.counts_include_search) {
        add(Severity::Note, "These counts were stored in format 1, and include the search's repeated inputs.".into());
    }
    if section.measured.iter().any(|(_, accuracy)| accuracy.families.contains_key(&Family::Working)) {
        let text = "Percentages and means weight every bit pattern equally; to weight by value, use --inputs uniform.";
        add(Severity::Note, text.into());
    }
    let warnings = section.measured.iter().flat_map(|&(row, accuracy)| {
        list_warnings(row, accuracy, max_interval_count).into_iter().map(move |warning| (row, warning))
    });
    for (paths, warning) in merge_entries(section, warnings) {
        add(Severity::Warning, format!("{paths}{} {warning}", if paths.contains(',') { ": each" } else { "" }));
    }
    let violations = section.measured.iter().flat_map(|&(row, accuracy)| {
        accuracy.violated_bounds().map(move |result| (row, check::describe_violations(result, &accuracy.bounds)))
    });
    for (paths, violation) in merge_entries(section, violations) {
        add(Severity::Warning, format!("{paths}: {violation}."));
    }
    for (paths, note) in merge_entries(section, section.rows.iter().filter_map(|&row| Some((row, row.note.clone()?)))) {
        add(Severity::Note, format!("{paths}: {note}."));
    }
    for (status, severity, verb) in
        [(Status::Unavailable, Severity::Note, "is unavailable"), (Status::Failed, Severity::Failure, "failed")]
    {
        for row in section.rows.iter().filter(|row| row.status == status) {
            add(
                severity,
                format!("{} {verb}: {}", section.get_path_label(row), row.reason.as_deref().unwrap_or_default()),
            );
        }
    }
    remarks
}
