//! Decides which marks a row gets, and explains the marks and columns that appear in a text.

use super::cells;
use crate::results::{Accuracy, Count, Maximum, Row, Run};

/// Rounding errors can coincide with flushing: up to this many ULP, or on this many inputs if errors on normal values
/// are as large.
const FLUSH_COINCIDENCE_LIMIT: u32 = 16;

/// Each explanation, after the text whose presence calls for it.
const ENTRIES: [(&str, &str); 8] = [
    ("+subnormal", "max ULP excludes subnormal inputs and results; +subnormal includes them."),
    ("≥", "≥ marks a maximum that is not from every input."),
    ("†", "† marks a path that also flushes subnormals or gives the wrong class (NaN, inf or finite) on some inputs."),
    (" flushed", "A wrong result counts as flushed if replacing a subnormal with zero gives it, even by coincidence."),
    (
        "of tolerance",
        "An error over 100% of tolerance fails the test |error| ≤ atol + rtol × |exact value|. The default is that of \
         torch.testing.assert_close.",
    ),
    (
        "G/s",
        "G/s is 10^9 results per second in one compiled loop; the choice of registers alone can move it by several percent.",
    ),
    ("stream G/s", "Compute keeps the values in registers; stream loads and stores each one."),
    (
        "static instructions",
        "Static instructions are those in a kernel for one result, by execution unit, with its load, its store and any \
         branch that is rarely taken. They are not a measured speed.",
    ),
];

/// Explains the marks and columns that `text` contains. The result is empty if it has none.
pub fn compose_legend(text: &str) -> String {
    let entries = ENTRIES.iter().filter(|(mark, _)| text.contains(mark));
    entries.map(|(_, explanation)| *explanation).collect::<Vec<_>>().join(" ")
}

/// Returns the warnings that apply to every value in the report.
pub fn collect_warnings(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(environment) =
        run.environments.iter().find(|environment| environment.emulated || environment.missing.is_some())
    {
        let reason = environment.missing.as_ref().map_or(String::new(), |missing| format!(": {missing}"));
        lines.push(match environment.emulated {
            true => format!("Emulated run{reason}. The results have an H100's bits, and are not timed."),
            false => format!("CPU run{reason}. CPU rows do not predict GPU results, and are not timed."),
        });
    }
    lines.extend((!run.complete).then(|| "This run is incomplete: it was interrupted, or lacks shards.".into()));
    lines
}

pub fn flushes_subnormals(accuracy: &Accuracy) -> bool {
    let [all, normal] = [Maximum::Ulp, Maximum::UlpNormal].map(|maximum| accuracy.maximum(maximum).unwrap_or(0.0));
    let coincidence_limit = if all > normal { 0 } else { u64::from(FLUSH_COINCIDENCE_LIMIT) };
    all > f64::from(FLUSH_COINCIDENCE_LIMIT) && accuracy.flushed_count() > coincidence_limit
}

/// Whether `row` flushes subnormals or gives a wrong class, which its error on normal values does not show.
pub fn has_faults(row: &Row) -> bool {
    row.accuracy.as_ref().is_some_and(|accuracy| accuracy.has_any(Count::WrongClass) || flushes_subnormals(accuracy))
}

/// The error of `row` on normal values, with a dagger if it [`has_faults`].
pub fn format_marked_error(row: &Row) -> String {
    cells::format_max_ulp_normal(row) + if has_faults(row) { "†" } else { "" }
}
