//! Applies the limits of a budget to the rows of a run.

use super::{Budget, Checker, budget::Limit, describe_excess, format_value, range::Subrange};
use crate::{
    number::{Tolerance, text::format_decimal},
    results::{Accuracy, Count, Example, Row, Statistic},
};

/// A reason why a row does not pass a limit.
struct Finding<'a> {
    message: String,
    example: Option<&'a Example>,
    /// False if the row may meet the limit, but was measured with another range or tolerance.
    is_conclusive: bool,
}

impl Finding<'_> {
    fn inconclusive(message: String) -> Self {
        Self { message, example: None, is_conclusive: false }
    }
}

/// One limit on one row.
struct RowCheck<'a> {
    row: &'a Row,
    accuracy: &'a Accuracy,
    tolerance: Option<Tolerance>,
    /// The limit's range and its text, unless that is the row's range.
    subrange: Option<(Subrange<'a>, String)>,
}

impl<'a> RowCheck<'a> {
    fn new(row: &'a Row, accuracy: &'a Accuracy, limit: &Limit) -> Result<Self, String> {
        let tolerance = limit.tolerance.map(|tolerance| tolerance.resolve(row.get_result_type()));
        let mut check = Self { row, accuracy, tolerance, subrange: None };
        if let Some(text) = &limit.range {
            let subrange = Subrange::parse(text, row, accuracy).map_err(|error| error.to_string())?;
            if !subrange.equals_row_range() {
                if !subrange.is_within_row_range() || !subrange.has_samples() {
                    return Err(format!("its inputs do not cover the budget's range; measure it with --range {text}"));
                }
                check.subrange = Some((subrange, text.clone()));
            }
        }
        Ok(check)
    }

    /// `limit_source` completes "over ... LIMIT".
    fn check_bound(&self, statistic: Statistic, limit: f64, limit_source: &str) -> Option<Finding<'a>> {
        let (name, example) = (statistic.name(), self.accuracy.examples.get(statistic.name()));
        if matches!(statistic, Statistic::Mean(_)) && self.accuracy.get_value(statistic).is_none() {
            return Some(Finding::inconclusive(format!(
                "it has no {name}, which the budget limits; measure it with --range"
            )));
        }
        let Some((subrange, text)) = &self.subrange else {
            let message = describe_excess(self.accuracy, statistic, limit, limit_source)?;
            return Some(Finding { message, example, is_conclusive: true });
        };
        let [lower, upper] = subrange.bound_statistic(statistic);
        let is_in_search =
            matches!(statistic, Statistic::Count(count) if limit == 0.0 && self.accuracy.count_searched(count) > 0);
        let excess = format!("over {limit_source} {}", format_value(limit));
        if lower > limit {
            let value = format!("{}{}", if lower == upper { "" } else { "at least " }, format_value(lower));
            let example = example.filter(|example| subrange.contains(example));
            return Some(Finding {
                message: format!("{name} is {value} on {text}, {excess}"),
                example,
                is_conclusive: true,
            });
        }
        (upper > limit || is_in_search).then(|| {
            Finding::inconclusive(format!("{name} may be {excess} on {text}; measure it with --range {text} to decide"))
        })
    }

    /// The row's count applies if it is for the limit's tolerance. That for a stricter one is an upper bound.
    fn check_tolerance_failures(&self, max_count: f64) -> Option<Finding<'a>> {
        let Some(required) = self.tolerance.or(self.row.tolerance) else {
            let message = "it has no tolerance_failures; measure it with --atol and --rtol, or --tolerance";
            return Some(Finding::inconclusive(message.into()));
        };
        let finding = self.check_bound(Statistic::Count(Count::ToleranceFailures), max_count, "the limit of");
        match self.row.tolerance {
            Some(measured) if measured == required => {
                finding.map(|finding| Finding { message: format!("with {required}, {}", finding.message), ..finding })
            }
            Some(measured) if measured.implies(required) && finding.is_none() => None,
            measured => Some(Finding::inconclusive(format!(
                "it was measured with {}; measure it with --atol {} --rtol {}",
                measured.map_or("no tolerance".into(), |measured| measured.to_string()),
                format_decimal(required.atol),
                format_decimal(required.rtol)
            ))),
        }
    }

    fn list_findings(&self, limit: &Limit, budget: &Budget) -> Vec<Finding<'a>> {
        let check_bound = |&(statistic, upper_bound): &(Statistic, f64)| match statistic {
            Statistic::Count(Count::ToleranceFailures) => self.check_tolerance_failures(upper_bound),
            _ => self.check_bound(statistic, upper_bound, "the budget's"),
        };
        let mut findings: Vec<Finding> = limit.upper_bounds.iter().filter_map(check_bound).collect();
        let speed = self.row.timing.compute_gops;
        if let Some(minimum) = limit.min_compute_gops.filter(|&minimum| speed < Some(minimum)) {
            let speed = speed.map_or("not measured".into(), |speed| format!("{speed:.0}"));
            let message = format!("compute_gops is {speed}, below the budget's {minimum}");
            findings.push(Finding { message, example: None, is_conclusive: true });
        }
        // No maximum covers a wrong class or an undecided input, so neither passes unless the budget allows it.
        for statistic in [Count::WrongClass, Count::Undecided].map(Statistic::Count) {
            let overrides_default = |other: &Limit| {
                other.covers(self.row)
                    && other.has_bound(statistic)
                    && (other.range.is_none() || other.range == limit.range)
            };
            if !budget.limits.iter().any(overrides_default) {
                findings.extend(self.check_bound(statistic, 0.0, "the default limit of"));
            }
        }
        findings
    }
}

impl Checker<'_> {
    pub(super) fn check_budget(&mut self, budget: &Budget) {
        for limit in &budget.limits {
            let list_findings = |(row, accuracy)| match RowCheck::new(row, accuracy, limit) {
                Ok(check) => (row, check.list_findings(limit, budget)),
                Err(message) => (row, vec![Finding::inconclusive(message)]),
            };
            let results: Vec<(&Row, Vec<Finding>)> =
                self.run.measured_rows().filter(|(row, _)| limit.covers(row)).map(list_findings).collect();
            if let Some(number) = limit.number.filter(|_| results.is_empty()) {
                self.add_violation(None, format!("[[limit]] {number} of the budget matches no measured row"), None);
            }
            for (row, findings) in &results {
                self.record_rule(row, limit.describe(row));
                // A merged run may have the same kernel on several ranges or tolerances, of which one decides.
                let is_decided = results.iter().any(|(other, findings)| {
                    other.has_same_problem(row)
                        && (limit.range.is_some() || other.has_same_samples(row))
                        && (&other.path, &other.device, &other.kernel_hash)
                            == (&row.path, &row.device, &row.kernel_hash)
                        && findings.iter().all(|finding| finding.is_conclusive)
                });
                for finding in findings.iter().filter(|finding| finding.is_conclusive || !is_decided) {
                    self.add_violation(Some(row), finding.message.clone(), finding.example);
                }
            }
        }
    }
}
