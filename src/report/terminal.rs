//! Formats results as text for a terminal of 100 columns.

use super::{
    cells::{EMPTY_CELL, format_count},
    legend,
    recommendation::recommend_paths,
    remarks::{Severity, collect_remarks, describe_budget_results},
    section::Section,
    style::{self, paint},
    switches,
    table::{Align, Table},
    text::{replace_control_characters, wrap_text},
    verdict::{BandwidthLimit, compose_verdict},
};
use crate::{
    number::text,
    results::{
        Run,
        check::{CheckReport, CheckedRow},
        diff::RunDiff,
    },
};

/// Indents and wraps `lines` for display under a heading.
pub fn indent_lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| wrap_text(&format!("  {line}"), 4)).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbosity {
    Normal,
    /// Only verdicts, failures, and the warnings that apply to a whole run.
    Quiet,
}

fn format_tables(section: &Section) -> String {
    let tables = [
        section.build_error_table(&section.measured),
        section.build_profile_table(),
        section.build_tolerance_table(),
        section.build_speed_table(),
        section.build_instruction_table(),
    ];
    tables.iter().map(Table::to_terminal).filter(|table| !table.is_empty()).map(|table| table + "\n").collect()
}

fn format_verdicts(section: &Section) -> String {
    let (mut text, sets) = (String::new(), section.list_comparable_sets());
    for rows in &sets {
        let verdict = compose_verdict(section, rows);
        let scope =
            if sets.len() > 1 { format!(" of {}", section.join_path_labels(rows, ", ")) } else { String::new() };
        text += &paint(style::SUCCESS, &indent_lines([format!("Verdict{scope}: {}", verdict[0])]));
        text.extend(verdict[1..].iter().map(|line| wrap_text(&format!("    {line}"), 6)));
        text += &indent_lines(BandwidthLimit::find(rows).map(|limit| {
            format!("Memory bandwidth hides this in an elementwise kernel: {}.", limit.describe(section))
        }));
        text += &indent_lines(recommend_paths(rows).iter().map(|choice| {
            let source = choice.format_source().map_or_default(|source| format!(", which is {source}"));
            format!("On {}, {}: {}{source}.", choice.scope, choice.describe_limit(), choice.format_paths(section))
        }));
    }
    text + &indent_lines(describe_budget_results(section))
}

fn format_section(section: &Section, verbosity: Verbosity) -> String {
    let definition = section.rows[0].definition.as_ref().map_or_default(|formula| format!(" = {formula}"));
    let format_heading = |suffix: &str| paint(style::HEADING, &wrap_text(&(section.title() + &definition + suffix), 4));
    let mut text = match &section.describe_coverage()[..] {
        [only] => format_heading(&format!(": {only}")),
        _ if verbosity == Verbosity::Quiet => format_heading(""),
        several => format_heading("") + &indent_lines(several.to_vec()),
    };
    let mut remarks = collect_remarks(section, 2);
    match verbosity {
        Verbosity::Normal => text += &(format_tables(section) + &indent_lines(section.describe_timing())),
        Verbosity::Quiet => {
            remarks.retain(|remark| remark.severity == Severity::Failure || section.measured.is_empty())
        }
    }
    for remark in remarks {
        let lines = indent_lines([remark.text]);
        text += &match remark.severity {
            Severity::Note => lines,
            Severity::Warning => paint(style::WARNING, &lines),
            Severity::Failure => paint(style::FAILURE, &lines),
        };
    }
    let verdicts = format_verdicts(section);
    let needs_gap = verbosity == Verbosity::Normal && !verdicts.is_empty() && !text.ends_with("\n\n");
    text + if needs_gap { "\n" } else { "" } + &verdicts
}

/// As [`format_run`], with ANSI styles.
pub fn format_styled_run(run: &Run, verbosity: Verbosity) -> String {
    let wrap_lines = |lines: Vec<String>| lines.iter().map(|line| wrap_text(line, 2)).collect::<String>();
    let mut header = paint(style::WARNING, &wrap_lines(legend::collect_warnings(run)));
    let sections = Section::from_run(run);
    let mut blocks: Vec<String> = sections.iter().map(|section| format_section(section, verbosity)).collect();
    if verbosity == Verbosity::Normal {
        header += &wrap_lines(run.describe_environments());
        blocks.extend(switches::summarize_effects(&sections).map(|(changed, unchanged)| {
            paint(style::HEADING, "What the switches changed") + &changed.to_terminal() + &indent_lines(unchanged)
        }));
        blocks.push(paint(style::LEGEND, &wrap_text(&legend::compose_legend(&blocks.concat()), 0)));
    }
    [header].into_iter().chain(blocks).filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The tables and the verdict of each op, as plain text.
pub fn format_run(run: &Run) -> String {
    anstream::adapter::strip_str(&format_styled_run(run, Verbosity::Normal)).to_string()
}

/// The result has ANSI styles.
pub(crate) fn format_check_report(report: &CheckReport, verbosity: Verbosity) -> String {
    let mut text = String::new();
    for violation in &report.violations {
        let row = violation.row.as_ref().map_or(String::new(), |row| format!("{row}: "));
        text += &paint(style::FAILURE, &wrap_text(&format!("FAIL {row}{}", violation.message), 5));
        // Not wrapped, so that it can be pasted into a shell.
        text.extend(violation.eval.iter().map(|command| format!("     {}\n", replace_control_characters(command))));
    }
    let listed_rows = if verbosity == Verbosity::Quiet { &[] } else { &report.rows[..] };
    for rows in listed_rows.chunk_by(|first, second| first.device == second.device) {
        text += &wrap_text(&format!("Checked on {}:", rows[0].device), 2);
        let describe_row = |row: &CheckedRow| {
            let coverage = if row.exhaustive { "all " } else { "" };
            format!("{}, on {coverage}{} inputs: {}", row.row, format_count(row.inputs), row.rules.join("; "))
        };
        text += &indent_lines(rows.iter().map(describe_row));
    }
    text.extend(report.notes.iter().map(|note| wrap_text(&format!("note: {note}"), 6)));
    let (style, outcome) = match report.passed {
        true => (style::SUCCESS, "passed".into()),
        false => (style::FAILURE, format!("failed with {} violation(s)", report.violations.len())),
    };
    let (rule_count, row_count) = (report.applied_rule_count, report.rows.len());
    text + &paint(style, &format!("The check {outcome}; {rule_count} rule(s) applied to {row_count} row(s)."))
}

/// The result has ANSI styles.
pub(crate) fn format_run_diff(diff: &RunDiff) -> String {
    let setups = ["first", "second"].into_iter().zip(&diff.setups);
    let mut text: String =
        setups.map(|(ordinal, setups)| wrap_text(&format!("{ordinal}: {}", setups.join("; ")), 2)).collect();
    let format_value = |value: f64| {
        if value.fract() == 0.0 && value < 1e18 {
            format_count(value as u64)
        } else {
            text::format_decimal(text::round_up(value, 6))
        }
    };
    for row in &diff.rows {
        text += &format!(
            "\n{}",
            wrap_text(
                &format!("{}{}", row.row, row.remark.as_ref().map_or(String::new(), |remark| format!(": {remark}"))),
                2
            )
        );
        let changes = &row.changes;
        let table = Table::default()
            .column("field", Align::Left, changes, |change| change.field.name().into())
            .column("first", Align::Right, changes, |change| format_value(change.before))
            .column("second", Align::Right, changes, |change| format_value(change.after))
            .column("change", Align::Right, changes, |change| match change.after / change.before {
                ratio if ratio.is_finite() => format!("{:+.1}%", (ratio - 1.0) * 100.0),
                _ => EMPTY_CELL.into(),
            })
            .column("", Align::Left, changes, |change| if change.is_worse { "worse" } else { "better" }.into());
        text += &table.to_terminal();
    }
    text + &format!(
        "\n{} row(s) differ; {} are the same, or differ only by noise in speed.\n",
        diff.rows.len(),
        diff.unchanged
    )
}
