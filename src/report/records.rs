//! Renders the table that compares a run's worst cases with published ones.

use std::collections::BTreeSet;

use super::{
    cells::{self, EMPTY_CELL},
    table::{Align, Table},
    text::format_list,
};
use crate::{
    number::Value,
    results::{KnownWorst, Run},
};

/// A known error has six digits, so a found error must differ from it by more than this fraction.
const KNOWN_ERROR_PRECISION: f64 = 1e-5;

const INTRODUCTION: &str = "The largest error of the precise path that the search found, in ULP by MPFR with subnormals \
    included. Published errors are rounded, so it is compared with the error that the path has at the published input, or \
    at the worst of several. \"Larger\" refers to the sources below only: a later edition may have a worse case.\n\n";

struct RecordComparison<'a> {
    known: &'a KnownWorst,
    found_ulp: f64,
    found_x: &'a Vec<Value>,
}

impl RecordComparison<'_> {
    fn get_ratio(&self) -> f64 {
        self.found_ulp / self.known.measured_ulp
    }

    fn describe_outcome(&self) -> String {
        match self.get_ratio() {
            ratio if ratio > 1.0 + KNOWN_ERROR_PRECISION => "larger".into(),
            ratio if ratio >= 1.0 - KNOWN_ERROR_PRECISION => "equal".into(),
            ratio => format!("{:.1}% of it", (ratio * 1000.0).floor() / 10.0),
        }
    }
}

/// One comparison for each op and dtype, with the worst of its known cases.
fn compare_records<'a>(run: &'a Run, parent: Option<&'a Run>) -> Vec<RecordComparison<'a>> {
    let mut worst_cases: Vec<&KnownWorst> = Vec::new();
    for known in &run.records {
        match worst_cases.iter_mut().find(|other| (&other.op, other.dtype) == (&known.op, known.dtype)) {
            Some(other) if other.measured_ulp < known.measured_ulp => *other = known,
            Some(_) => {}
            None => worst_cases.push(known),
        }
    }
    let comparisons = worst_cases.into_iter().filter_map(|known| {
        let rows = [run].into_iter().chain(parent).flat_map(Run::measured_rows).filter(|(row, _)| {
            (&row.op, row.dtype, row.path.as_str()) == (&known.op, known.dtype, "precise")
                && row.has_standard_result()
                && row.definition.is_none()
        });
        let errors = rows.filter_map(|(_, accuracy)| Some((accuracy.max_ulp?.0, accuracy.worst_x.as_ref()?)));
        let (found_ulp, found_x) = errors.max_by(|left, right| left.0.total_cmp(&right.0))?;
        Some(RecordComparison { known, found_ulp, found_x })
    });
    comparisons.collect()
}

/// Returns a one-sentence summary and the Markdown. `None` if no row has a known worst case. The rows of
/// `parent`, in whose directory `run` is nested, count too.
pub fn render_records(run: &Run, parent: Option<&Run>) -> Option<(String, String)> {
    let records = Some(compare_records(run, parent)).filter(|records| !records.is_empty())?;
    let table = Table::default()
        .column("op", Align::Left, &records, |record| format!("{} {}", record.known.op, record.known.dtype))
        .column_if_nonempty("published", Align::Right, &records, |record| {
            record.known.published_ulp.map_or(EMPTY_CELL.into(), |ulps| ulps.to_string())
        })
        .column("at the published input", Align::Right, &records, |record| format_error(record.known.measured_ulp))
        .column("found", Align::Right, &records, |record| format_error(record.found_ulp))
        .column("outcome", Align::Left, &records, RecordComparison::describe_outcome)
        .column("found at", Align::Code, &records, |record| cells::format_input(Some(record.found_x)));
    let sources: BTreeSet<&String> = records.iter().filter_map(|record| record.known.source.as_ref()).collect();
    let sources = format_list(sources.into_iter().map(|source| format!("Published in: {source}")));
    let count_outcomes =
        |is_counted: fn(f64) -> bool| records.iter().filter(|record| is_counted(record.get_ratio())).count();
    let summary = format!(
        "The search reaches 99% of the error at the published worst input for {} of {} functions, and exceeds it for {}.",
        count_outcomes(|ratio| ratio >= 0.99),
        records.len(),
        count_outcomes(|ratio| ratio > 1.0 + KNOWN_ERROR_PRECISION)
    );
    Some((summary, INTRODUCTION.to_string() + &table.to_markdown() + &sources))
}

fn format_error(ulps: f64) -> String {
    if ulps < 1e3 { format!("{ulps:.5}") } else { format!("{ulps:.5e}") }
}
