//! Renders the stored output of `diff --json` for many ops as one table for each pair of paths.

use std::cmp::Ordering;

use super::{
    cells::{EMPTY_CELL, format_count},
    path_diff::describe_coverage,
    table::{Align, Table},
    text::{escape_markdown, format_paragraph},
};
use crate::results::PathDiff;

fn format_title([first, second]: &[String; 2]) -> String {
    match (first.as_str(), second.as_str()) {
        ("torch", "torch-compile") => "PyTorch eager against torch.compile".into(),
        _ => format!("{first} against {second}"),
    }
}

/// The index of the path that is closer to the exact value on more inputs.
fn find_closer_path(diff: &PathDiff) -> Option<usize> {
    match diff.closer[0].cmp(&diff.closer[1]) {
        Ordering::Greater => Some(0),
        Ordering::Less => Some(1),
        Ordering::Equal => None,
    }
}

fn build_table(diffs: &[&PathDiff]) -> Table {
    let format_if_different =
        |diff: &PathDiff, count: u64| if diff.differing == 0 { EMPTY_CELL.into() } else { format_count(count) };
    let table = Table::default()
        .column("op", Align::Left, diffs, |diff| diff.problem.clone())
        .column("on", Align::Left, diffs, |diff| match diff.exhaustive && diff.range.is_none() {
            true => "all inputs".into(),
            false => describe_coverage(diff),
        })
        .column("same bits", Align::Left, diffs, |diff| if diff.differing == 0 { "yes" } else { "no" }.into())
        .column_if_nonempty("more often closer", Align::Left, diffs, |diff| match find_closer_path(diff) {
            Some(index) => diff.paths[index].clone(),
            None => if diff.differing == 0 { EMPTY_CELL } else { "neither" }.into(),
        })
        .column_if_nonempty("differing inputs", Align::Right, diffs, |diff| format_if_different(diff, diff.differing));
    let table = diffs[0].paths.iter().enumerate().fold(table, |table, (index, path)| {
        table.column_if_nonempty(&format!("{path} closer"), Align::Right, diffs, |diff| {
            format_if_different(diff, diff.closer[index])
        })
    });
    table
        .column_if_nonempty("max steps apart", Align::Right, diffs, |diff| {
            diff.max_distance.as_ref().map_or(EMPTY_CELL.into(), |distance| format_count(distance.value))
        })
        .column_if_nonempty("NaN or inf", Align::Right, diffs, |diff| format_if_different(diff, diff.class_mismatches))
}

/// Returns the title, a summary in Markdown, and the Markdown of the page, for each pair of paths.
pub fn render_diff_tables(diffs: &[PathDiff]) -> Vec<(String, String, String)> {
    let mut diffs: Vec<&PathDiff> = diffs.iter().collect();
    diffs.sort_by_key(|diff| (&diff.paths, diff.differing == 0, &diff.problem));
    let render = |diffs: &[&PathDiff]| {
        let [first, second] = diffs[0].paths.each_ref().map(|path| escape_markdown(path));
        let same_count = diffs.iter().filter(|diff| diff.differing == 0).count();
        let mut summary =
            format!("{first} and {second} give the same bits for {same_count} of {} ops and dtypes.", diffs.len());
        if same_count < diffs.len() {
            let [first_count, second_count] =
                [0, 1].map(|index| diffs.iter().filter(|diff| find_closer_path(diff) == Some(index)).count());
            summary += &format!(
                " Of the rest, {first} is more often closer for {first_count}, and {second} for {second_count}."
            );
        }
        let legend = "Closer means nearer to the exact value, by MPFR. All NaNs count as one value, and the two zeros as two. \
                      \"NaN or inf\" counts the differing inputs at which an output is not finite.";
        let body = format!("{summary}\n\n{}{}", build_table(diffs).to_markdown(), format_paragraph(legend));
        (format_title(&diffs[0].paths), summary, body)
    };
    diffs.chunk_by(|left, right| left.paths == right.paths).map(render).collect()
}
