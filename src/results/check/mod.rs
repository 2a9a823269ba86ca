//! Gates a stored run against documented bounds, an earlier run, or a budget.

mod budget;
mod limits;
mod range;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub use budget::Budget;

use super::{
    Accuracy, BoundResult, Count, Example, Maximum, Row, Run, Statistic, Status,
    diff::{find_counterpart, find_error_changes, find_speed_changes},
};
use crate::{
    number::{Dtype, text},
    ops::bounds::{self, Measure},
};

/// The rules that a run is checked against.
#[derive(Clone, Debug)]
pub enum Against {
    Cuda,
    OpenCl,
    /// `max_slowdown` is a fraction, such as 0.05. Without it, speed is not gated.
    Baseline {
        run: Run,
        max_slowdown: Option<f64>,
    },
    Budget(Budget),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Violation {
    pub row: Option<String>,
    pub message: String,
    /// A command that shows the failing input.
    pub eval: Option<String>,
}

/// A row that at least one rule applied to.
#[derive(Clone, Debug, Serialize)]
pub struct CheckedRow {
    pub row: String,
    pub device: String,
    pub inputs: u64,
    pub exhaustive: bool,
    pub rules: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct CheckReport {
    pub passed: bool,
    /// The number of bounds, limits and baseline rows that were applied.
    #[serde(rename = "judged")]
    pub applied_rule_count: usize,
    pub rows: Vec<CheckedRow>,
    pub violations: Vec<Violation>,
    pub notes: Vec<String>,
}

struct Checker<'a> {
    run: &'a Run,
    report: CheckReport,
    /// The rows of `report.rows`.
    covered_rows: Vec<&'a Row>,
}

fn format_value(value: f64) -> String {
    if value.fract() == 0.0 && value < 1e15 {
        format!("{value}")
    } else {
        text::format_decimal(text::round_up(value, 7))
    }
}

/// The message if `statistic` exceeds `limit` in magnitude. `limit_source` completes "over ... LIMIT".
///
/// A limit of 0 on a count also covers the inputs of a search.
fn describe_excess(accuracy: &Accuracy, statistic: Statistic, limit: f64, limit_source: &str) -> Option<String> {
    let observation = match (accuracy.get_value(statistic), statistic) {
        (Some(value), _) if value > limit => format!("is {}", format_value(value)),
        (Some(value), _) if -value > limit => format!("is -{}", format_value(-value)),
        (_, Statistic::Count(count)) if limit == 0.0 && accuracy.has_any(count) => "is nonzero in the search".into(),
        _ => return None,
    };
    Some(format!("{} {observation}, over {limit_source} {}", statistic.name(), format_value(limit)))
}

impl<'a> Checker<'a> {
    fn add_violation(&mut self, row: Option<&Row>, message: String, example: Option<&Example>) {
        let eval = row.zip(example).and_then(|(row, example)| self.run.format_eval_command(row, &example.x));
        let violation = Violation { row: row.map(Row::label), message, eval };
        if !self.report.violations.contains(&violation) {
            self.report.violations.push(violation);
        }
    }

    fn add_note(&mut self, note: String) {
        if !self.report.notes.contains(&note) {
            self.report.notes.push(note);
        }
    }

    fn find_covered(&self, row: &Row) -> Option<usize> {
        self.covered_rows.iter().position(|other| std::ptr::eq(*other, row))
    }

    /// Records that `rule` applied to `row`.
    fn record_rule(&mut self, row: &'a Row, rule: String) {
        self.report.applied_rule_count += 1;
        if let Some(index) = self.find_covered(row) {
            return self.report.rows[index].rules.push(rule);
        }
        self.covered_rows.push(row);
        let Row { inputs, exhaustive, .. } = *row;
        let device = row.device.clone();
        self.report.rows.push(CheckedRow { row: row.label(), device, inputs, exhaustive, rules: vec![rule] });
        if !exhaustive {
            let is_exception = self.run.rows.iter().any(|other| other.exhaustive && other.has_same_problem(row));
            let name = if is_exception { row.label() } else { format!("{} {}", row.op, row.format_types()) };
            self.add_note(format!("{name}: not every input was evaluated, so a pass is unproved"));
        }
    }

    fn check_limit(&mut self, row: &Row, statistic: Statistic, limit: f64, limit_source: &str) {
        if let Some(accuracy) = &row.accuracy
            && let Some(message) = describe_excess(accuracy, statistic, limit, limit_source)
        {
            self.add_violation(Some(row), message, accuracy.examples.get(statistic.name()));
        }
    }

    fn check_cuda(&mut self, row: &'a Row, accuracy: &Accuracy) {
        for bound_result in accuracy.bounds.iter().filter(|bound_result| !bound_result.bound.superseded) {
            self.record_rule(row, bound_result.bound.to_string());
            if bound_result.is_violated() {
                self.add_violation(
                    Some(row),
                    describe_violations(bound_result, &accuracy.bounds),
                    bound_result.worst.as_ref(),
                );
            }
        }
    }

    fn check_opencl(&mut self, row: &'a Row, accuracy: &Accuracy) {
        let is_standard = row.has_standard_result() && row.definition.is_none();
        let Some(bound) = bounds::find_opencl_bound(&row.op, row.dtype).filter(|_| is_standard) else { return };
        self.record_rule(row, bound.ulps.map_or("correct rounding".into(), |ulps| format!("{ulps} ULP")));
        let limit_source = format!("the limit ({}) of", bound.source);
        let limit_to_zero = |count: Count| (Statistic::Count(count), 0.0);
        // OpenCL lets f32 flush subnormals. `max_ulp_ftz` is infinite for any other wrong class or sign of zero.
        let may_flush = row.dtype == Dtype::F32 && accuracy.max_ulp_ftz.is_some();
        let only_flushes = accuracy.misrounded + accuracy.wrong_class <= accuracy.flushed_count();
        let limits = match bound.ulps {
            _ if may_flush
                && accuracy.maximum(Maximum::UlpFtz) < Some(f64::INFINITY)
                && (bound.ulps.is_some() || only_flushes) =>
            {
                vec![(Statistic::Maximum(Maximum::UlpFtz), bound.ulps.unwrap_or(0.5))]
            }
            ulps => {
                let error = ulps.map_or(limit_to_zero(Count::Misrounded), |ulps| {
                    (Statistic::Maximum(if may_flush { Maximum::UlpFtz } else { Maximum::Ulp }), ulps)
                });
                vec![error, limit_to_zero(Count::WrongClass), limit_to_zero(Count::WrongZeroSign)]
            }
        };
        limits.into_iter().for_each(|(statistic, limit)| self.check_limit(row, statistic, limit, &limit_source));
    }

    fn check_baseline_row(&mut self, old: &Row, baseline: &Run, max_slowdown: Option<f64>) {
        let message = match find_counterpart(old, self.run) {
            _ if old.status == Status::Unavailable => return,
            _ if old.status == Status::Failed => "it failed in the baseline; measure the baseline again".into(),
            None => "the baseline has it, and this run does not".into(),
            Some(new) if new.status != Status::Ok => {
                format!("the baseline has it, and here its status is {}", new.status)
            }
            Some(new) if !self.run.environment_of(new).is_comparable_with(baseline.environment_of(old)) => {
                format!("it was measured on {}, and the baseline on {}", new.device, old.device)
            }
            Some(new) if !new.has_same_samples(old) || new.shard != old.shard => {
                "it was measured on other inputs than the baseline".into()
            }
            Some(new) if let Some(tolerance) = old.tolerance.filter(|&tolerance| new.tolerance != Some(tolerance)) => {
                format!("the baseline was measured with {tolerance}, and this run was not")
            }
            Some(new) => return self.check_regressions(old, new, max_slowdown),
        };
        self.add_violation(Some(old), message, None);
    }

    fn check_regressions(&mut self, old: &Row, new: &'a Row, max_slowdown: Option<f64>) {
        self.record_rule(new, "no worse than the baseline".into());
        if old.counts_include_search || new.counts_include_search {
            let note = "counts of format 1 include the search, so only maxima and counts that were 0 are compared; \
                        measure the baseline again";
            self.add_note(format!("{} {}: {note}", new.op, new.format_types()));
        }
        let mut changes = find_error_changes(old, new);
        let has_arch = |row: &Row| self.run.environment_of(row).arch.is_some();
        if max_slowdown.is_some() && !has_arch(new) && self.run.rows.iter().any(has_arch) {
            self.add_note(format!("{} ran on the CPU, which is never timed, so its speed is not gated", new.path));
        } else if let Some(allowed) = max_slowdown {
            let [before, after] = [old, new].map(|row| &row.timing);
            if before.stream_gops.is_none() || after.stream_gops.is_none() || before.timing_range != after.timing_range
            {
                self.add_violation(
                    Some(new),
                    "--max-slowdown needs both runs timed on a GPU, on one range".into(),
                    None,
                );
            }
            let is_large = |before: f64, after: f64| before.min(after) < before.max(after) * (1.0 - allowed);
            changes.extend(
                find_speed_changes(old, new).into_iter().filter(|change| is_large(change.before, change.after)),
            );
        }
        for change in changes.into_iter().filter(|change| change.is_worse) {
            let example = new.accuracy.as_ref().and_then(|accuracy| accuracy.examples.get(change.field.name()));
            let [after, before] = [change.after, change.before].map(format_value);
            self.add_violation(Some(new), format!("{} is {after}, and was {before}", change.field.name()), example);
        }
    }

    /// No maximum covers an undecided input, so a checked row may have none.
    fn check_undecided(&mut self) {
        for row in self.covered_rows.clone() {
            self.check_limit(row, Statistic::Count(Count::Undecided), 0.0, "the default limit of");
        }
    }

    /// Fails the check if a user's kernel is uncovered, or if only unnamed CPU rows or no rows were checked.
    fn check_coverage(&mut self, against: &Against) {
        let mut uncovered = Vec::new();
        for row in self.run.rows.iter().filter(|row| row.status != Status::Failed) {
            let is_measured_elsewhere = || self.run.measured_rows().any(|(other, _)| other.path == row.path);
            if self.find_covered(row).is_some() || row.status == Status::Unavailable && is_measured_elsewhere() {
                continue;
            }
            if row.is_user_kernel() {
                let remedy = match against {
                    Against::Cuda | Against::OpenCl => {
                        "no documented bound applies to it, so check it against a budget"
                    }
                    Against::Baseline { .. } => "measure a baseline that has it",
                    Against::Budget(_) => "add a [[limit]] for it",
                };
                self.add_violation(Some(row), format!("no rule covers `{}`; {remedy}", row.path), None);
            } else if row.status == Status::Ok {
                uncovered.push(row.label());
            }
        }
        if !uncovered.is_empty() {
            let suffix =
                if uncovered.len() > 8 { format!(" and {} more", uncovered.drain(8..).count()) } else { String::new() };
            self.add_note(format!("no rule applies to {}{suffix}", uncovered.join(", ")));
        }
        if self.covered_rows.is_empty() {
            let message = "nothing was checked: no row of the run has a bound, limit or baseline that applies";
            self.add_violation(None, message.into(), None);
        } else if let Against::Budget(budget) = against {
            // A tolerance from the command line cannot name a path, so it covers CPU rows too.
            let is_named = |row: &Row| {
                budget.limits.iter().any(|limit| (limit.path.is_some() || limit.number.is_none()) && limit.covers(row))
            };
            if self.covered_rows.iter().all(|row| self.run.environment_of(row).arch.is_none() && !is_named(row)) {
                let message =
                    "only rows that ran on the CPU were checked; to gate those, name them, as in path = \"host\"";
                self.add_violation(None, message.into(), None);
            }
        }
    }
}

/// Describes the violations of a bound, and the outcome under any older edition of it in `all`.
pub fn describe_violations(bound_result: &BoundResult, all: &[BoundResult]) -> String {
    let bound = &bound_result.bound;
    let extent = match (bound_result.worst.as_ref().and_then(|worst| worst.rank).map(|excess| excess.0), bound.measure)
    {
        (Some(f64::INFINITY), ..) => ", some with the wrong class".into(),
        (Some(excess), Measure::Distance) => format!(", by up to {}", format_value(excess)),
        (Some(excess), _) => {
            let (reached, limit) = (bound.parse_limit() + excess, bound.parse_limit());
            format!(
                ", reaching 2^{:.2}, or {} times the limit",
                reached.log2(),
                text::format_decimal(text::round_up(reached / limit, 4))
            )
        }
        _ => String::new(),
    };
    let older =
        all.iter().filter(|other| other.bound.superseded && other.bound.function == bound.function).map(|other| {
            let outcome = if !other.is_violated() { "holds" } else { "is exceeded too" };
            format!("; the older limit of {} ({}) {outcome}", other.bound.limit, other.bound.source)
        });
    let inputs = match bound_result.violations {
        0 => "inputs found by the search".into(),
        count => format!("{count} inputs"),
    };
    format!("{inputs} exceed {bound} ({}){extent}{}", bound.source, older.collect::<String>())
}

/// Checks `run` against `against`. The check also fails if the run is incomplete, has a failed row or an undecided
/// input, or has a user's kernel that no rule covers.
///
/// ```
/// use ulpscope::{measure::Comparison, number::Dtype, ops::Problem, paths::Builtin};
/// use ulpscope::results::check::{Against, Budget, check};
///
/// let mut comparison = Comparison::new(vec![Problem::named("exp", Dtype::F32)?]);
/// comparison.paths = Some(vec![Builtin::Host.into()]);
/// comparison.inputs.range = Some("1..1.001".into());
/// let run = comparison.run(&mut ())?;
///
/// let strict = Budget::parse("[[limit]]\nmax_ulp = 0.25")?;
/// let found = check(&run, &Against::Budget(strict));
/// assert!(found.violations[0].eval.as_ref().is_some_and(|line| line.starts_with("ulpscope eval exp 0x1.00")));
/// assert!(check(&run, &Against::OpenCl).passed);
/// # anyhow::Ok(())
/// ```
pub fn check(run: &Run, against: &Against) -> CheckReport {
    let mut checker = Checker { run, report: CheckReport::default(), covered_rows: Vec::new() };
    if !run.complete || run.rows.iter().any(|row| row.shard.is_some()) {
        checker.add_violation(None, "the run is incomplete: it was interrupted, or lacks shards".into(), None);
    }
    for row in run.rows.iter().filter(|row| row.status == Status::Failed) {
        checker.add_violation(
            Some(row),
            format!("the row failed: {}", row.reason.as_deref().unwrap_or_default()),
            None,
        );
    }
    match against {
        Against::Cuda => run.measured_rows().for_each(|(row, accuracy)| checker.check_cuda(row, accuracy)),
        Against::OpenCl => run.measured_rows().for_each(|(row, accuracy)| checker.check_opencl(row, accuracy)),
        Against::Baseline { run: baseline, max_slowdown } => {
            if !baseline.complete {
                checker.add_violation(None, "the baseline is incomplete; measure it again".into(), None);
            }
            baseline.rows.iter().for_each(|old| checker.check_baseline_row(old, baseline, *max_slowdown));
        }
        Against::Budget(budget) => checker.check_budget(budget),
    }
    if !matches!(against, Against::Budget(_)) {
        checker.check_undecided();
    }
    checker.check_coverage(against);
    CheckReport { passed: checker.report.violations.is_empty(), ..checker.report }
}
