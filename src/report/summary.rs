//! Renders tables of ops by paths, with one number in each cell.

use super::{
    cells::{self, EMPTY_CELL},
    legend::format_marked_error,
    section::Section,
    table::{Align, Table},
};
use crate::results::{Row, Status};

/// The maximum number of path columns in one table. More paths are split across several tables.
const MAX_SUMMARY_COLUMNS: usize = 9;

pub const SUMMARY_LEGEND: &str = "max ULP is the largest error on normal values.";

/// Formats the first cell of a section's line, as Markdown.
pub type SectionLabel<'a> = &'a dyn Fn(&Section) -> String;

pub fn is_compiler_path(row: &Row) -> bool {
    !row.path.starts_with("libdevice") && row.tools.keys().any(|tool| row.path.starts_with(tool.as_str()))
}

/// The paths for the summary: CUDA's own and the user's, and then those that are named for a compiler.
pub fn select_summary_paths(sections: &[&Section]) -> [Vec<String>; 2] {
    let mut paths: Vec<(String, bool)> = Vec::new();
    for section in sections {
        // Paths with switches have a separate table, unless the run lacks their base path.
        let is_shown = |row: &&&Row| {
            row.path.split_once('+').is_none_or(|(base, _)| section.rows.iter().all(|other| other.path != base))
        };
        for row in section.rows.iter().filter(is_shown) {
            let name = section.get_path_label(row);
            match paths.iter_mut().find(|(known, _)| *known == name) {
                Some((_, is_compiler)) => *is_compiler |= is_compiler_path(row),
                None => paths.push((name, is_compiler_path(row))),
            }
        }
    }
    [false, true]
        .map(|kind| paths.iter().filter(|(_, is_compiler)| *is_compiler == kind).map(|path| path.0.clone()).collect())
}

fn format_error(row: &Row) -> Option<String> {
    match row.status {
        Status::Ok => Some(format_marked_error(row)),
        Status::Failed => Some("failed".into()),
        Status::Unavailable => None,
    }
}

/// Renders a table of errors and, if any path was timed, one of speeds.
pub fn render_summary(sections: &[&Section], paths: &[String], label: SectionLabel) -> String {
    type FormatCell = fn(&Row) -> Option<String>;
    let render_table = |title: &str, format_value: FormatCell, paths: &[String]| {
        let get_cell = |section: &Section, path: &String| {
            section.rows.iter().find(|row| section.get_path_label(row) == *path).and_then(|row| format_value(row))
        };
        let has_cell = |section: &&Section| paths.iter().any(|path| get_cell(section, path).is_some());
        let shown_sections: Vec<&Section> = sections.iter().copied().filter(has_cell).collect();
        let ops = Table::default().column(title, Align::Markup, &shown_sections, |section| label(section));
        let add_column = |table: Table, path: &String| {
            table.column_if_nonempty(path, Align::Right, &shown_sections, |section| {
                get_cell(section, path).unwrap_or(EMPTY_CELL.into())
            })
        };
        paths.iter().fold(ops, add_column).to_markdown()
    };
    let measures: [(&str, FormatCell); 2] =
        [("max ULP", format_error), ("G/s", |row| row.timing.compute_gops.map(cells::format_speed))];
    let column_count = paths.len().div_ceil(paths.len().div_ceil(MAX_SUMMARY_COLUMNS).max(1)).max(1);
    let render_tables = |(title, format_value): (&str, FormatCell)| {
        paths.chunks(column_count).map(|paths| render_table(title, format_value, paths)).collect::<String>()
    };
    measures.map(render_tables).concat()
}
