//! Inserts tables of a run between markers in a user's Markdown file.

use pulldown_cmark::{Event, Parser, Tag};

use super::{cells, legend, section::Section, summary, text::escape_markdown};
use crate::{
    error::{Context, Result, bail, ensure, error},
    ops,
    results::Run,
};

const OPENING_MARKER: &str = "<!-- ulpscope table:";
const CLOSING_MARKER: &str = "<!-- end of ulpscope table -->";

fn render_table(run: &Run, selection: &str) -> Result<String> {
    let [ops, types, paths] = selection.split_whitespace().collect::<Vec<_>>()[..] else {
        bail!(InvalidFile, "write ops, a dtype and paths, as in {OPENING_MARKER} exp,log f32 precise,fast -->")
    };
    let (all_sections, paths) = (Section::from_run(run), paths.split(',').map(String::from).collect::<Vec<_>>());
    let mut sections = Vec::new();
    for name in ops.split(',') {
        // A name that the catalog lacks may be a user's op.
        let members = ops::select(&[name.into()], &[]).unwrap_or_default();
        let is_selected = |op: &str| name == "all" || op == name || members.iter().any(|member| member.name == op);
        let (previous_count, found) =
            (sections.len(), all_sections.iter().filter(|section| is_selected(&section.rows[0].op)));
        sections.extend(found.filter(|section| section.rows[0].format_types() == types).cloned());
        ensure!(sections.len() > previous_count, InvalidFile, "the run has no {name} {types}");
    }
    for path in &paths {
        let max_row_count =
            sections.iter().map(|section| section.rows.iter().filter(|row| row.path == *path).count()).max();
        ensure!(max_row_count != Some(0), InvalidFile, "the run has no path {path} for these ops");
        ensure!(
            max_row_count == Some(1),
            InvalidFile,
            "the run has the path {path} twice for one op; name a run that has it once"
        );
    }
    for section in &sections {
        let op = &section.rows[0].op;
        let has_one_definition = sections.iter().all(|other| other.rows[0].op != *op || other.op == section.op);
        ensure!(
            has_one_definition,
            InvalidFile,
            "the run defines {op} in several ways; name a run that defines it in one"
        );
        let selected_rows: Vec<_> = section.rows.iter().filter(|row| paths.contains(&row.path)).collect();
        let has_one_range = selected_rows.windows(2).all(|pair| pair[0].range == pair[1].range);
        ensure!(has_one_range, InvalidFile, "these paths of {} were measured on different ranges", section.title());
    }
    let label = |section: &Section| {
        let row = section.rows.iter().find(|row| paths.contains(&row.path)).unwrap_or(&section.rows[0]);
        let range = row.range.as_ref().map(|range| format!(" on {}", cells::format_range(range, row.dtype)));
        escape_markdown(&(row.op.clone() + &range.unwrap_or_default()))
    };
    let tables = summary::render_summary(&sections.iter().collect::<Vec<_>>(), &paths, &label);
    let notes = [summary::SUMMARY_LEGEND.into(), legend::compose_legend(&tables)];
    let notes = legend::collect_warnings(run).into_iter().chain(notes).collect::<Vec<_>>().join(" ");
    Ok(tables + &escape_markdown(notes.trim_end()))
}

/// The byte offsets of the HTML comments in `text` that are outside code.
fn find_comments(text: &str) -> Vec<usize> {
    let events = Parser::new(text).into_offset_iter();
    let code: Vec<_> =
        events.filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)))).collect();
    let is_outside_code = |offset: &usize| !code.iter().any(|(_, span)| span.contains(offset));
    text.match_indices("<!--").map(|(offset, _)| offset).filter(is_outside_code).collect()
}

/// The prefix that keeps a line in the list item or block quote of the marker that follows `line_start`.
fn get_indentation(line_start: &str) -> String {
    let line_start = line_start.trim_start_matches('\u{feff}');
    let is_indentation = |c: char| c.is_whitespace() || c == '>';
    if line_start.chars().all(|c| is_indentation(c) || c.is_ascii_digit() || "-*+.)".contains(c)) {
        line_start.replace(|c: char| !is_indentation(c), " ")
    } else {
        line_start.chars().take_while(|&c| is_indentation(c)).collect()
    }
}

/// The index of the first line of `body` that is not part of a table or of one paragraph, which is all that
/// ulpscope writes between markers.
fn find_foreign_line(body: &str) -> Option<usize> {
    let (mut paragraph_count, mut is_in_paragraph) = (0, false);
    body.lines().position(|line| {
        let line = line.trim_start_matches([' ', '\t', '>']);
        let is_prose = !line.is_empty() && !line.starts_with('|');
        paragraph_count += usize::from(is_prose && !is_in_paragraph);
        is_in_paragraph = is_prose;
        paragraph_count > 1 || line.starts_with('#') || line.starts_with("```") || line.contains("<!--")
    })
}

/// Returns `text` with a table from `run` between each pair of markers. All other text is unchanged.
pub fn insert_run_tables(text: &str, run: &Run) -> Result<String> {
    let get_line_number = |offset: usize| text[..offset].matches('\n').count() + 1;
    let comments = find_comments(text);
    let is_marker =
        |offset: usize| [OPENING_MARKER, CLOSING_MARKER].iter().any(|marker| text[offset..].starts_with(marker));
    for &offset in comments.iter().filter(|&&offset| !is_marker(offset)) {
        let comment = text[offset..].split("-->").next().unwrap_or_default().to_lowercase();
        let words: Vec<&str> = comment.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
        ensure!(
            !matches!(words[..], ["ulpscope", "table", ..] | ["end", "of", "ulpscope", ..]),
            InvalidFile,
            "line {}: malformed marker; write {OPENING_MARKER} OPS DTYPE PATHS --> or {CLOSING_MARKER}",
            get_line_number(offset)
        );
    }
    let mut markers = comments.into_iter().filter(|&offset| is_marker(offset)).peekable();
    ensure!(
        markers.peek().is_some(),
        InvalidFile,
        "it has no table marker; add the lines {OPENING_MARKER} exp,log f32 precise,fast --> and {CLOSING_MARKER}"
    );
    let (mut filled, mut copied_until) = (String::new(), 0);
    while let Some(start) = markers.next() {
        let line_number = get_line_number(start);
        ensure!(
            text[start..].starts_with(OPENING_MARKER),
            InvalidFile,
            "line {line_number}: no {OPENING_MARKER} ... --> comes before this {CLOSING_MARKER}"
        );
        let end = markers.next().filter(|&offset| text[offset..].starts_with(CLOSING_MARKER));
        let end = end.ok_or_else(|| error!(InvalidFile, "line {line_number}: the table lacks its {CLOSING_MARKER}"))?;
        let (selection, body) = text[start + OPENING_MARKER.len()..end]
            .split_once("-->")
            .ok_or_else(|| error!(InvalidFile, "line {line_number}: the marker lacks its -->"))?;
        let body_start = end - body.len();
        if let Some(index) = find_foreign_line(body) {
            bail!(
                InvalidFile,
                "line {}: the table that opens on line {line_number} would replace this text; move it after {CLOSING_MARKER}",
                get_line_number(body_start) + index
            );
        }
        let indentation = get_indentation(text[..start].rsplit('\n').next().unwrap_or_default());
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let table = render_table(run, selection).with_context(|| format!("line {line_number}"))?;
        filled.extend([&text[copied_until..body_start], newline]);
        for line in [""].into_iter().chain(table.lines()).chain([""]) {
            filled.extend([if line.is_empty() { indentation.trim_end() } else { &indentation }, line, newline]);
        }
        filled += &indentation;
        copied_until = end;
    }
    Ok(filled + &text[copied_until..])
}
