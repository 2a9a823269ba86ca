//! Builds the tables of one op's rows, for both the terminal and Markdown.

use std::collections::BTreeMap;

use strum::VariantArray;

use super::{
    cells::{self, EMPTY_CELL, format_count},
    conversions::has_relevant_tolerance,
    legend::format_marked_error,
    table::{Align, Table},
    text::truncate,
};
use crate::{
    emulator::ExecutionUnit,
    inputs::InputKind,
    number::Dtype,
    results::{Accuracy, ErrorProfile, ErrorValue, InstructionCounts, Mean, Row, Run, Statistic},
};

pub type MeasuredRow<'a> = (&'a Row, &'a Accuracy);

/// Appends the 1-based index of the target in `duplicates` to `name`, if there are several.
fn disambiguate_name<T>(name: &str, duplicates: &[T], is_target: impl Fn(&T) -> bool) -> String {
    let position = duplicates.iter().position(is_target).filter(|_| duplicates.len() > 1);
    position.map_or(name.into(), |index| format!("{name} ({})", index + 1))
}

/// Groups `rows` in order of first appearance.
pub fn group_rows<'a>(
    rows: impl Iterator<Item = &'a Row>,
    is_equivalent: impl Fn(&Row, &Row) -> bool,
) -> Vec<Vec<&'a Row>> {
    let mut groups: Vec<Vec<&Row>> = Vec::new();
    for row in rows {
        match groups.iter_mut().find(|group| is_equivalent(group[0], row)) {
            Some(group) => group.push(row),
            None => groups.push(vec![row]),
        }
    }
    groups
}

/// The rows of one op at one type.
#[derive(Clone)]
pub struct Section<'a> {
    /// The op's name, numbered where the run defines that name in several ways.
    pub op: String,
    pub rows: Vec<&'a Row>,
    pub measured: Vec<MeasuredRow<'a>>,
}

impl<'a> Section<'a> {
    pub fn from_run(run: &'a Run) -> Vec<Self> {
        let mut definitions: BTreeMap<&str, Vec<&Option<String>>> = BTreeMap::new();
        for row in &run.rows {
            let known = definitions.entry(&row.op).or_default();
            known.extend((!known.contains(&&row.definition)).then_some(&row.definition));
        }
        let section = |rows: Vec<&'a Row>| Self {
            op: disambiguate_name(&rows[0].op, &definitions[rows[0].op.as_str()], |other| {
                **other == rows[0].definition
            }),
            measured: rows.iter().filter_map(|&row| Some((row, row.accuracy.as_ref()?))).collect(),
            rows,
        };
        run.group_by_problem().into_iter().map(section).collect()
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.op, self.rows[0].format_types())
    }

    /// A row's path, numbered where the section has the path twice.
    pub fn get_path_label(&self, row: &Row) -> String {
        let same_path_rows: Vec<&&Row> = self.rows.iter().filter(|other| other.path == row.path).collect();
        disambiguate_name(&row.path, &same_path_rows, |other| std::ptr::eq(**other, row))
    }

    pub fn join_path_labels(&self, rows: &[&Row], separator: &str) -> String {
        rows.iter().map(|row| self.get_path_label(row)).collect::<Vec<_>>().join(separator)
    }

    /// The names of equivalent `rows` in about `max_length` characters, with a count in place of those that do not fit.
    pub fn label_group(&self, rows: &[&Row], max_length: usize) -> String {
        let format_label = |count: usize| {
            let names = self.join_path_labels(&rows[..count], " = ");
            if count < rows.len() { format!("{names} and {} more", rows.len() - count) } else { names }
        };
        let fitting = (1..=rows.len()).rev().map(format_label).find(|label| label.chars().count() <= max_length);
        fitting.unwrap_or_else(|| truncate(&format_label(rows.len().min(1)), max_length))
    }

    /// Groups the rows that have statistics.
    pub fn group_rows(&self, is_equivalent: impl Fn(&Row, &Row) -> bool) -> Vec<Vec<&'a Row>> {
        group_rows(self.measured.iter().map(|&(row, _)| row), is_equivalent)
    }

    /// The sets of rows with one device and one range, largest first. `host` is left out unless it is all there is.
    pub fn list_comparable_sets(&self) -> Vec<Vec<&'a Row>> {
        let mut sets = self.group_rows(|left, right| {
            (&left.device, &left.range, &left.input_file, left.distribution)
                == (&right.device, &right.range, &right.input_file, right.distribution)
        });
        let is_host = |rows: &Vec<&Row>| rows.iter().all(|row| row.path == "host");
        if !sets.iter().all(is_host) {
            sets.retain(|rows| !is_host(rows));
        }
        sets.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
        sets
    }

    /// Groups the rows by bit-identical outputs.
    pub fn group_identical_rows(&self) -> Vec<Vec<&'a Row>> {
        self.group_rows(Row::has_same_outputs)
    }

    /// Describes the inputs and devices. Paths are named only if they differ in either.
    pub fn describe_coverage(&self) -> Vec<String> {
        let groups = self.group_rows(|left, right| {
            (cells::describe_coverage(left), &left.device) == (cells::describe_coverage(right), &right.device)
        });
        let line = |group: &Vec<&Row>| match groups.len() {
            1 => cells::describe_coverage(group[0]),
            _ => format!(
                "{}: {}, on {}",
                self.join_path_labels(group, ", "),
                cells::describe_coverage(group[0]),
                group[0].device
            ),
        };
        groups.iter().map(line).collect()
    }

    pub fn build_path_table(&self, rows: &[MeasuredRow]) -> Table {
        Table::default().column("path", Align::Left, rows, |(row, _)| self.get_path_label(row))
    }

    /// The errors on all inputs of `rows`, without the columns that would show nothing.
    pub fn build_error_table(&self, rows: &[MeasuredRow]) -> Table {
        let format_max_ulp =
            |(row, accuracy): &MeasuredRow| cells::format_maximum(row, accuracy.max_ulp, cells::format_ulps);
        let has_subnormal_error = rows.iter().any(|row| format_max_ulp(row) != cells::format_max_ulp_normal(row.0));
        let table = self
            .build_path_table(rows)
            .column("max ULP", Align::Right, rows, |(row, _)| format_marked_error(row))
            .column("at", Align::Code, rows, |(row, accuracy)| {
                cells::format_input_decimal(accuracy.worst_x_normal.as_ref(), row.dtype)
            })
            .column("in hex", Align::Code, rows, |(_, accuracy)| cells::format_input(accuracy.worst_x_normal.as_ref()))
            .column_if(has_subnormal_error, "+subnormal", Align::Right, rows, format_max_ulp)
            .column("misrounded", Align::Right, rows, |(_, accuracy)| {
                cells::format_large_fraction(accuracy.misrounded, accuracy.misrounded_rate())
                    .unwrap_or_else(|| format_count(accuracy.misrounded))
            })
            .column("wrong class", Align::Right, rows, |(_, accuracy)| format_count(accuracy.wrong_class));
        let has_flushed = rows.iter().any(|(_, accuracy)| accuracy.flushed_count() > 0);
        table.column_if(has_flushed, "flushed", Align::Right, rows, |(_, accuracy)| {
            format_count(accuracy.flushed_count())
        })
    }

    /// The errors on the working range. Empty if that is the whole range of each row.
    pub fn build_profile_table(&self) -> Table {
        let profiles = self.measured.iter().filter(|(row, _)| row.range.is_none());
        let rows: Vec<(&Row, &ErrorProfile)> =
            profiles.filter_map(|&(row, _)| Some((row, row.profile.as_ref()?))).collect();
        let Some((first, profile)) = rows.first() else { return Table::default() };
        let get_mark = |profile: &ErrorProfile| if profile.exhaustive { "" } else { "≥" };
        let title = format!("on {}", cells::format_range(&profile.range, first.dtype));
        Table::default()
            .column(&title, Align::Left, &rows, |(row, _)| self.get_path_label(row))
            .column("max ULP", Align::Right, &rows, |(_, profile)| {
                format!("{}{}", get_mark(profile), cells::format_ulps(profile.max_ulp.0))
            })
            .column("max abs", Align::Right, &rows, |(_, profile)| {
                format!("{}{}", get_mark(profile), cells::format_scientific(profile.max_abs.0))
            })
            .column_if(
                has_relevant_tolerance(first),
                "of tolerance",
                Align::Right,
                &rows,
                |(_, profile)| match (profile.max_tolerance_ratio.0 * 100.0).ceil() {
                    percent if percent < 1e6 => format!("{}{}%", get_mark(profile), format_count(percent as u64)),
                    percent => format!("{}{}%", get_mark(profile), cells::format_scientific(percent)),
                },
            )
    }

    /// The errors that a numerical test looks at. Empty unless a row has a tolerance, or inputs that model real data.
    pub fn build_tolerance_table(&self) -> Table {
        let is_relevant = |(row, accuracy): &&MeasuredRow| {
            let models_data = matches!(row.input_kind, InputKind::Normal | InputKind::File | InputKind::Uniform);
            row.tolerance.is_some() || (models_data && accuracy.moments.mean_signed_error.is_some())
        };
        let rows: Vec<MeasuredRow> = self.measured.iter().filter(is_relevant).copied().collect();
        let table = self
            .build_path_table(&rows)
            .column_if_nonempty("tolerance failures", Align::Right, &rows, |(_, accuracy)| {
                accuracy.tolerance_failures.map_or(EMPTY_CELL.into(), format_count)
            })
            .column("max abs", Align::Right, &rows, |(row, accuracy)| {
                cells::format_maximum(row, accuracy.max_abs, cells::format_scientific)
            });
        Self::add_moment_columns(table, &rows)
    }

    pub fn add_moment_columns(table: Table, rows: &[MeasuredRow]) -> Table {
        let columns = [("RMS error", Mean::Rms), ("relative L2", Mean::RelativeL2), ("mean signed", Mean::Signed)];
        columns.into_iter().fold(table, |table, (title, mean)| {
            table.column_if_nonempty(title, Align::Right, rows, |(_, accuracy)| {
                cells::format_mean(accuracy.get_value(Statistic::Mean(mean)).map(ErrorValue))
            })
        })
    }

    pub fn build_speed_table(&self) -> Table {
        let rows: Vec<MeasuredRow> =
            self.measured.iter().filter(|(row, _)| row.timing.stream_gops.is_some()).copied().collect();
        self.build_path_table(&rows)
            .column("compute G/s", Align::Right, &rows, |(row, _)| {
                cells::format_timing(row.timing.compute_gops, row.timing.compute_noise)
            })
            .column("/SM/clock", Align::Right, &rows, |(row, _)| {
                row.timing.compute_per_sm_clock.map_or(EMPTY_CELL.into(), |rate| format!("{rate:.2}"))
            })
            .column_if_nonempty("packed G/s", Align::Right, &rows, |(row, _)| {
                cells::format_timing(row.timing.packed_gops, row.timing.packed_noise)
            })
            .column("latency cycles", Align::Right, &rows, |(row, _)| {
                cells::format_timing(row.timing.latency_cycles, row.timing.latency_noise)
            })
            .column("stream G/s", Align::Right, &rows, |(row, _)| {
                cells::format_timing(row.timing.stream_gops, row.timing.stream_noise)
            })
    }

    /// What stands for speed in emulated rows.
    pub fn build_instruction_table(&self) -> Table {
        let rows: Vec<(&Row, &InstructionCounts)> =
            self.rows.iter().filter_map(|&row| Some((row, row.instructions.as_ref()?))).collect();
        let table = Table::default()
            .column("static instructions", Align::Left, &rows, |(row, _)| self.get_path_label(row))
            .column("total", Align::Right, &rows, |(_, counts)| format_count(counts.by_unit.values().sum()));
        let table = ExecutionUnit::VARIANTS.iter().fold(table, |table, unit| {
            table.column_if_nonempty(&unit.to_string(), Align::Right, &rows, |(_, counts)| {
                counts.by_unit.get(unit).map_or(EMPTY_CELL.into(), |&count| format_count(count))
            })
        });
        table.column_if_nonempty("results", Align::Right, &rows, |(_, counts)| {
            if counts.results_per_thread == 1 { EMPTY_CELL.into() } else { counts.results_per_thread.to_string() }
        })
    }

    /// The range of the timings and the loop's overhead.
    pub fn describe_timing(&self) -> Option<String> {
        let timings = || self.rows.iter().map(|row| &row.timing);
        let (ranges, dtype) = (timings().find_map(|timing| timing.timing_range.as_ref())?, self.rows[0].dtype);
        let has_extra_dependencies = dtype == Dtype::F64 || ranges.len() > 1;
        let latency_note =
            if has_extra_dependencies { ", which keeps some 2 for each further 32 bits of arguments" } else { "" };
        let overhead = timings().find_map(|timing| timing.loop_instructions.zip(timing.loop_cycles));
        let overhead = overhead.map_or(String::new(), |(instructions, cycles)| {
            format!(
                " Loop overhead: {instructions:.1} instructions in compute; {cycles:.1} cycles, taken off latency{latency_note}."
            )
        });
        Some(format!("Timed on {}.{overhead}", cells::format_range(ranges, dtype)))
    }
}
