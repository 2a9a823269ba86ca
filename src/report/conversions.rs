//! Renders the table of casts, narrower outputs and rounding modes.

use super::{
    cells::{self, EMPTY_CELL, format_count},
    section::Section,
    summary::SectionLabel,
    table::{Align, Table},
};
use crate::results::{Accuracy, Count, Row};

pub fn is_cast(row: &Row) -> bool {
    row.op == "cast" && row.definition.is_none()
}

/// Whether the question for `row` is if it rounds correctly, and not how large its error is.
pub fn is_rounding_test(row: &Row) -> bool {
    is_cast(row) || !row.rounding.is_nearest() || row.get_result_type().format().is_integer()
}

/// Whether the tolerance in the profile of `row` is worth showing: the user gave it, or the preset suits the row.
pub fn has_relevant_tolerance(row: &Row) -> bool {
    let has_preset = row.profile.as_ref().is_some_and(|profile| profile.tolerance.rtol > 0.0);
    row.tolerance.is_some() || (has_preset && !is_rounding_test(row))
}

pub fn is_conversion(section: &Section) -> bool {
    is_cast(section.rows[0]) || !section.rows[0].has_standard_result()
}

pub fn is_correctly_rounded(row: &Row) -> bool {
    row.meets(f64::INFINITY) && row.accuracy.as_ref().is_some_and(|accuracy| !accuracy.has_any(Count::Misrounded))
}

/// One line for each set of bit-identical paths.
pub fn build_conversion_table(sections: &[&Section], link: SectionLabel) -> Table {
    let mut lines: Vec<(&Section, Vec<&Row>, &Accuracy)> = Vec::new();
    for &section in sections {
        let groups = section.group_identical_rows().into_iter();
        lines.extend(groups.filter_map(|rows| rows[0].accuracy.as_ref().map(|accuracy| (section, rows, accuracy))));
    }
    Table::default()
        .column("op", Align::Markup, &lines, |(section, ..)| link(section))
        .column("paths", Align::Left, &lines, |(section, rows, _)| section.join_path_labels(rows, " = "))
        .column("inputs", Align::Right, &lines, |(_, rows, _)| match rows[0].exhaustive && rows[0].range.is_none() {
            true => "all".into(),
            false => format_count(rows[0].inputs),
        })
        .column("misrounded", Align::Right, &lines, |(.., accuracy)| format_count(accuracy.misrounded))
        .column("wrong class", Align::Right, &lines, |(.., accuracy)| format_count(accuracy.wrong_class))
        .column("max ULP", Align::Right, &lines, |(_, rows, accuracy)| {
            cells::format_maximum(rows[0], accuracy.max_ulp, cells::format_ulps)
        })
        .column_if_nonempty("outputs match", Align::Left, &lines, |(_, rows, _)| {
            rows[0].rounding_pattern.map_or(EMPTY_CELL.into(), |pattern| pattern.to_string())
        })
        .column_if_nonempty("misrounded at", Align::Code, &lines, |(_, rows, accuracy)| {
            let example = accuracy.examples.get(Count::Misrounded.name()).filter(|_| accuracy.misrounded > 0);
            example.map_or(EMPTY_CELL.into(), |example| cells::format_input_decimal(Some(&example.x), rows[0].dtype))
        })
}
