//! Parses a text file of inputs. Every cell is a number, or else an error that names its line.

use std::ops::Range;

use rayon::prelude::*;

use super::file::check_count;
use crate::{
    error::{Context, Result, bail, ensure},
    expr::read_number,
    number::ARGUMENTS,
    number::{Input, text::parse_literal},
    ops::Problem,
};

/// Removes a `#` comment. A spreadsheet error such as `#DIV/0!` is a cell, not a comment.
fn strip_comment(line: &str) -> &str {
    const SPREADSHEET_ERRORS: [&str; 7] = ["DIV/0", "N/A", "NUM!", "VALUE!", "REF!", "NAME?", "NULL!"];
    let comment =
        line.split_once('#').filter(|(_, rest)| !SPREADSHEET_ERRORS.iter().any(|name| rest.starts_with(name)));
    comment.map_or(line, |(content, _)| content)
}

fn unquote(cell: &str) -> &str {
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).trim()
}

/// The cells of a line, with the empty ones between delimiters. Runs of whitespace count as one delimiter.
fn split_cells(line: &str) -> Vec<&str> {
    // In a line with semicolons a comma is a decimal mark, which `parse_row` reports.
    let delimiter = if line.contains(';') { ';' } else { ',' };
    let mut cells = Vec::new();
    for field in line.split(delimiter).map(str::trim) {
        let unquoted = unquote(field);
        let field = if unquoted.contains('"') { field } else { unquoted };
        cells.extend(field.is_empty().then_some(""));
        cells.extend(field.split_whitespace().map(unquote));
    }
    cells
}

fn is_literal(text: &str) -> bool {
    let is_plain = |text: &str| text.parse::<f64>().is_ok() || parse_literal(text).is_ok();
    is_plain(text) || text.strip_suffix(['f', 'F']).is_some_and(is_plain)
}

/// Accepts a decimal, a hex float, inf, nan or a multiple of pi, and no other expression.
fn is_number(cell: &str) -> bool {
    let magnitude = cell.strip_prefix(['+', '-']).unwrap_or(cell);
    let is_pi = |factor: &str| factor.eq_ignore_ascii_case("pi");
    let factors = || magnitude.split(['*', '/']);
    is_literal(magnitude) || (factors().any(is_pi) && factors().all(|factor| is_pi(factor) || is_literal(factor)))
}

/// A header has names only: `x1` is a name, but `tensor(1.5)` and `NA` are values.
fn has_only_names(line: &str) -> bool {
    let is_value = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) || is_number(word);
    let is_name = |cell: &str| {
        cell.is_empty()
            || (cell.starts_with(|c: char| c.is_alphabetic() || "_([\"".contains(c))
                && !["na", "n/a", "none", "null"].contains(&cell.to_lowercase().as_str())
                && !cell.split(|c: char| !c.is_alphanumeric() && c != '_').any(is_value))
    };
    line.contains(char::is_alphabetic) && split_cells(line).into_iter().all(is_name)
}

/// Whether `cells` are 0, 1, 2 and so on, as pandas labels unnamed columns.
fn are_default_labels(cells: &[&str]) -> bool {
    !cells.is_empty() && cells.iter().enumerate().all(|(index, cell)| *cell == index.to_string())
}

/// If `line` is a header, returns the number of index columns before the arguments.
fn parse_header<'a>(
    line: &str,
    mut rows: impl Iterator<Item = &'a str> + Clone,
    problem: &Problem,
    column_count: usize,
) -> Result<Option<usize>> {
    let first_row = rows.clone().next();
    let mut cells = split_cells(line);
    if line.starts_with('\t') && first_row.is_some_and(|row| !row.starts_with('\t')) {
        cells.insert(0, "");
    }
    // pandas and R leave the name of the index column empty.
    let is_indexed = cells.len() > 1
        && (cells[0].is_empty() || cells[0].eq_ignore_ascii_case("index"))
        && first_row.is_none_or(|row| split_cells(row).first().is_some_and(|cell| !cell.is_empty()))
        && (cells[0].is_empty() || line.contains([',', ';', '\t']));
    let names = &cells[usize::from(is_indexed)..];
    if !(has_only_names(line) || (is_indexed && are_default_labels(names))) {
        // pandas writes every float with a point or an exponent, so a bare 0 above such rows may be its header.
        let starts_with_float = |row: &str| {
            split_cells(row).first().is_some_and(|cell| cell.parse::<f64>().is_ok() && cell.parse::<i128>().is_err())
        };
        if are_default_labels(&cells) && first_row.is_some() && rows.all(starts_with_float) {
            bail!(
                InvalidFile,
                "{:?} may be an input or pandas' default header; write 0.0 for an input, or save with header=False",
                line.trim()
            );
        }
        return Ok(None);
    }
    let is_misplaced = |(index, name): (usize, &&str)| {
        ARGUMENTS
            .iter()
            .position(|argument| name.eq_ignore_ascii_case(argument))
            .is_some_and(|expected_index| expected_index != index)
    };
    ensure!(
        column_count == 1 || !names.iter().enumerate().any(is_misplaced),
        InvalidFile,
        "its header is {line:?}; put the columns in the order {}",
        problem.op.format_parameters()
    );
    Ok(Some(usize::from(is_indexed)))
}

fn parse_row(line: &str, index_columns: usize, problem: &Problem, arguments: &Range<usize>) -> Result<Input> {
    let mut cells = split_cells(line);
    while cells.len() > index_columns + arguments.len() && cells.last() == Some(&"") {
        cells.pop();
    }
    for (index, cell) in cells.iter().enumerate().skip(index_columns) {
        ensure!(!cell.is_empty(), InvalidFile, "column {} is empty; write a number, or nan", index + 1);
        ensure!(
            is_number(cell),
            InvalidFile,
            "{:?} is not a number; write a decimal, a hex float, inf, nan or a multiple of pi",
            cell.chars().take(60).collect::<String>()
        );
    }
    match &cells[index_columns..] {
        numbers if arguments.len() == problem.op.arity() => problem.read_input(numbers),
        [number] => Ok([read_number(number, problem.argument_types()[arguments.start])?, 0, 0]),
        numbers => {
            bail!(InvalidFile, "it has {} numbers, but the file of one argument takes one a line", numbers.len())
        }
    }
}

/// Returns the codes of `arguments`, which are all or one of them, row by row.
/// Skips blank lines, `#` comments, a header and an index column.
pub(super) fn parse_text(text: &str, problem: &Problem, arguments: Range<usize>) -> Result<Vec<u64>> {
    let content = text.lines().flat_map(|line| line.split('\r')).map(strip_comment);
    let is_blank = |line: &str| line.chars().all(|c| c.is_whitespace() || c == ',' || c == ';');
    let mut lines = (1usize..).zip(content).filter(|(_, line)| !is_blank(line));
    let mut rest = lines.clone();
    let mut index_columns = 0;
    if let Some((line_number, line)) = rest.next() {
        let header = parse_header(line, rest.clone().map(|(_, row)| row), problem, arguments.len());
        if let Some(count) = header.with_context(|| format!("line {line_number}"))? {
            (lines, index_columns) = (rest, count);
        }
    }

    let parse_line = |&(line_number, line): &(usize, &str)| {
        parse_row(line, index_columns, problem, &arguments).with_context(|| {
            let may_have_decimal_comma =
                line.split(',').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
                    && !line.trim_start().starts_with(',')
                    && (line.contains(';') || !line.contains('.'))
                    && !line.contains(char::is_alphabetic);
            let hint =
                if may_have_decimal_comma { " (the decimal mark is a point; a comma separates arguments)" } else { "" };
            format!("line {line_number}{hint}")
        })
    };
    let mut codes = Vec::new();
    loop {
        let batch: Vec<(usize, &str)> = lines.by_ref().take(1 << 16).collect();
        if batch.is_empty() {
            return Ok(codes);
        }
        for input in batch.par_iter().map(parse_line).collect::<Vec<_>>() {
            codes.extend_from_slice(&input?[..arguments.len()]);
        }
        check_count(codes.len() as u64)?;
    }
}
