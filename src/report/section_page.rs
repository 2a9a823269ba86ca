//! Renders the Markdown of an op: what to use, and a section for each of its types.

use strum::IntoEnumIterator;

use super::{
    cells::{self, EMPTY_CELL, format_count},
    plots,
    recommendation::{Recommendation, recommend_paths},
    remarks::{collect_remarks, describe_budget_results},
    section::{MeasuredRow, Section},
    summary::SectionLabel,
    table::{Align, Table},
    text::{escape_markdown, format_code, format_collapsible, format_list, format_paragraph},
    verdict::{BandwidthLimit, compose_verdict},
};
use crate::{
    inputs::Family,
    results::{Count, Example, FamilyResult, Row},
};

/// Renders the recommended paths of `sections`, and says where memory bandwidth makes the choice irrelevant.
pub fn render_recommendations(sections: &[&Section], link: SectionLabel) -> String {
    let (mut choices, mut bandwidth_limits): (Vec<(&Section, Recommendation)>, _) = (Vec::new(), Vec::new());
    for &section in sections {
        for rows in section.list_comparable_sets() {
            choices.extend(recommend_paths(&rows).into_iter().map(|choice| (section, choice)));
            let limit = BandwidthLimit::find(&rows);
            bandwidth_limits.extend(limit.map(|limit| format!("{}: {}.", section.title(), limit.describe(section))));
        }
    }
    let get_speed = |choice: &Recommendation| choice.rows.first().and_then(|row| row.timing.compute_gops);
    let table = Table::default()
        .column("op", Align::Markup, &choices, |(section, _)| link(section))
        .column("on", Align::Left, &choices, |(_, choice)| choice.scope.clone())
        .column("limit", Align::Left, &choices, |(_, choice)| choice.describe_limit())
        .column("use", Align::Left, &choices, |(section, choice)| choice.format_paths(section))
        .column_if_nonempty("which is", Align::Code, &choices, |(_, choice)| choice.format_source().unwrap_or_default())
        .column_if_nonempty("G/s", Align::Right, &choices, |(_, choice)| {
            get_speed(choice).map_or_default(cells::format_speed)
        })
        .column_if_nonempty("× precise", Align::Right, &choices, |(_, choice)| {
            choice.speedup.map_or_default(|speedup| format!("{speedup:.2}"))
        });
    let introduction = match choices.iter().any(|(_, choice)| get_speed(choice).is_some()) {
        true => "The fastest path within each limit, with subnormals included and with no wrong class:",
        false => {
            "Compute speed was not measured. These paths are within each limit, with subnormals included and with no wrong class:"
        }
    };
    let mut text =
        if choices.is_empty() { String::new() } else { format_paragraph(introduction) + &table.to_markdown() };
    if !bandwidth_limits.is_empty() {
        text += "In a kernel that only loads, computes and stores, memory bandwidth makes the choice irrelevant to speed, so \
                 choose by accuracy:\n\n";
    }
    text + &format_list(bandwidth_limits)
}

fn render_details(section: &Section) -> String {
    let distinct: Vec<MeasuredRow> = section
        .group_identical_rows()
        .iter()
        .filter_map(|group| Some((group[0], group[0].accuracy.as_ref()?)))
        .collect();
    let rows = &distinct;
    let other_errors = section
        .build_path_table(rows)
        .column("max distance", Align::Right, rows, |(_, accuracy)| {
            accuracy.max_distance.map_or(EMPTY_CELL.into(), format_count)
        })
        .column("max abs", Align::Right, rows, |(row, accuracy)| {
            cells::format_maximum(row, accuracy.max_abs, cells::format_scientific)
        })
        .column("mean abs", Align::Right, rows, |(_, accuracy)| cells::format_mean(accuracy.mean_abs))
        .column("max rel", Align::Right, rows, |(row, accuracy)| {
            cells::format_maximum(row, accuracy.max_rel, cells::format_scientific)
        })
        .column("mean rel", Align::Right, rows, |(_, accuracy)| cells::format_mean(accuracy.mean_rel));
    let other_errors =
        Section::add_moment_columns(other_errors, rows)
            .column("to MPFR", Align::Right, rows, |(_, accuracy)| format_count(accuracy.settled));

    let counts: Vec<(&Row, Count, u64, &Example)> = distinct
        .iter()
        .flat_map(|&(row, accuracy)| {
            Count::iter()
                .filter_map(move |kind| Some((row, kind, accuracy.count(kind), accuracy.examples.get(kind.name())?)))
        })
        .collect();
    let counts = Table::default()
        .column("path", Align::Left, &counts, |(row, ..)| section.get_path_label(row))
        .column("count", Align::Left, &counts, |(_, kind, ..)| kind.name().into())
        .column("inputs", Align::Right, &counts, |(_, _, count, _)| format_count(*count))
        .column("example", Align::Code, &counts, |(row, .., example)| {
            cells::format_input_decimal(Some(&example.x), row.dtype)
        })
        .column("in hex", Align::Code, &counts, |(.., example)| cells::format_input(Some(&example.x)))
        .column("gives", Align::Code, &counts, |(.., example)| example.result.to_string())
        .column("family", Align::Left, &counts, |(.., example)| example.family.to_string());
    let families: Vec<(&Row, &Family, &FamilyResult)> = distinct
        .iter()
        .flat_map(|&(row, accuracy)| accuracy.families.iter().map(move |(family, result)| (row, family, result)))
        .collect();
    let families = Table::default()
        .column("path", Align::Left, &families, |(row, ..)| section.get_path_label(row))
        .column("family", Align::Left, &families, |(_, family, _)| family.to_string())
        .column("max ULP with subnormals", Align::Right, &families, |(row, _, result)| {
            cells::format_maximum(row, result.worst.as_ref().and_then(|worst| worst.rank), cells::format_ulps)
        })
        .column("at", Align::Code, &families, |(.., result)| {
            cells::format_input(result.worst.as_ref().map(|worst| &worst.x))
        })
        .column_if_nonempty("misrounded", Align::Right, &families, |(.., result)| {
            result.misrounded.map_or(EMPTY_CELL.into(), format_count)
        })
        .column("wrong class", Align::Right, &families, |(.., result)| format_count(result.wrong_class))
        .column("missed exact", Align::Right, &families, |(.., result)| format_count(result.missed_exact));
    format_collapsible("By family of inputs", &families.to_markdown())
        + &format_collapsible("Other errors", &other_errors.to_markdown())
        + &format_collapsible("Each count, with an example", &counts.to_markdown())
}

fn render_verdicts(section: &Section) -> String {
    let render = |rows: &Vec<&Row>| {
        let mut lines = compose_verdict(section, rows).into_iter();
        format_paragraph(&lines.next().unwrap_or_default()) + &format_list(lines)
    };
    let budget_results = describe_budget_results(section).into_iter().map(|result| format_paragraph(&result));
    section.list_comparable_sets().iter().map(render).chain(budget_results).collect()
}

/// Returns the section's Markdown, and its plots by file name. `root_prefix` is the relative path from its page to the
/// run directory.
pub fn render_section(section: &Section, name: &str, root_prefix: &str) -> (String, Vec<(String, String)>) {
    let mut text = format!("## {}\n\n", escape_markdown(&section.title()));
    text.extend(section.rows[0].definition.iter().map(|formula| format!("Defined as {}.\n\n", format_code(formula))));
    text += &render_verdicts(section);
    let mut files = Vec::new();
    for plot in plots::render_plots(section) {
        let file = format!("plots/{name}-{}.svg", plot.kind);
        text += &format!("![{}]({root_prefix}{file})\n\n", plot.description);
        files.push((file, plot.svg));
    }
    text += &match &section.describe_coverage()[..] {
        [only] => format_paragraph(&format!("Measured on {only}.")),
        several => format_list(several.to_vec()),
    };
    let rows = &section.measured;
    let errors = section
        .build_error_table(rows)
        .column("runs", Align::Code, rows, |(row, _)| cells::format_source(row, usize::MAX));
    text.extend(
        [errors, section.build_profile_table(), section.build_tolerance_table()].iter().map(Table::to_markdown),
    );
    text += &format_list(collect_remarks(section, 4).into_iter().map(|remark| remark.text));
    let speeds = section.build_speed_table().to_markdown() + &section.build_instruction_table().to_markdown();
    text += &format_collapsible(
        "Speed",
        &(speeds + &section.describe_timing().map_or_default(|note| format_paragraph(&note))),
    );
    (text + &render_details(section), files)
}
