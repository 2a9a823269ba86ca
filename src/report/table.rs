//! Renders a table for a terminal or as Markdown. Cell text is escaped unless its column is `Align::Markup`.

use super::{
    style,
    text::{TERMINAL_WIDTH, escape_markdown, format_cell_code, replace_control_characters, wrap_text},
};

/// A first cell that is wider gets a line of its own.
const MAX_FIRST_COLUMN_WIDTH: usize = 26;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
    /// To the left, and as code in Markdown. If it does not fit a terminal, it goes in a table below.
    Code,
    /// Markdown that the report itself wrote.
    Markup,
}

struct Column {
    title: String,
    align: Align,
    cells: Vec<String>,
}

impl Column {
    fn get_width(&self) -> usize {
        self.cells.iter().chain([&self.title]).map(|text| text.chars().count()).max().unwrap_or(0)
    }
}

#[derive(Default)]
pub struct Table {
    columns: Vec<Column>,
}

impl Table {
    /// Adds a column with a cell for each of `items`.
    pub fn column<T>(mut self, title: &str, align: Align, items: &[T], cell: impl Fn(&T) -> String) -> Self {
        self.columns.push(Column { title: title.into(), align, cells: items.iter().map(cell).collect() });
        self
    }

    /// As [`Self::column`], unless every cell would be empty.
    pub fn column_if_nonempty<T>(self, title: &str, align: Align, items: &[T], cell: impl Fn(&T) -> String) -> Self {
        let is_empty = items.iter().all(|item| matches!(cell(item).as_str(), "" | super::cells::EMPTY_CELL));
        if is_empty { self } else { self.column(title, align, items, cell) }
    }

    /// As [`Self::column`], if `is_shown`.
    pub fn column_if<T>(
        self,
        is_shown: bool,
        title: &str,
        align: Align,
        items: &[T],
        cell: impl Fn(&T) -> String,
    ) -> Self {
        if is_shown { self.column(title, align, items, cell) } else { self }
    }

    fn row_count(&self) -> usize {
        self.columns.first().map_or(0, |column| column.cells.len())
    }

    /// Lines that start with two spaces. The header has ANSI styles.
    pub fn to_terminal(&self) -> String {
        let Some((first, others)) = self.columns.split_first().filter(|_| self.row_count() > 0) else {
            return String::new();
        };
        let first_width = first.get_width().min(MAX_FIRST_COLUMN_WIDTH);
        let fits = |columns: &[&Column]| {
            columns.iter().map(|column| column.get_width() + 2).sum::<usize>() + first_width + 2 <= TERMINAL_WIDTH
        };
        let (mut pending, wide_columns): (Vec<&Column>, Vec<&Column>) =
            others.iter().partition(|column| fits(&[column]));
        let mut tables = Vec::new();
        while tables.is_empty() || !pending.is_empty() {
            let mut columns = std::mem::take(&mut pending);
            while !fits(&columns) {
                let index = columns.iter().rposition(|column| column.align == Align::Code);
                pending.insert(0, columns.remove(index.unwrap_or(columns.len() - 1)));
            }
            let widths = columns.into_iter().map(|column| (column, column.get_width()));
            tables.push(self.format_columns(&[(first, first_width)].into_iter().chain(widths).collect::<Vec<_>>()));
        }
        let wide_cells = wide_columns.into_iter().flat_map(|Column { title, cells, .. }| {
            first.cells.iter().zip(cells).map(move |(name, cell)| wrap_text(&format!("  {name}, {title}: {cell}"), 4))
        });
        tables.join("\n") + &wide_cells.collect::<String>()
    }

    fn format_columns(&self, columns: &[(&Column, usize)]) -> String {
        let format_line = |row: Option<usize>| {
            let mut line = String::new();
            for (Column { title, align, cells }, width) in columns {
                let cell = replace_control_characters(row.map_or(title, |row| &cells[row]));
                line += &match align {
                    _ if cell.chars().count() > *width => format!("  {cell}\n  {:width$}", ""),
                    Align::Right => format!("  {cell:>width$}"),
                    _ => format!("  {cell:<width$}"),
                };
            }
            line.trim_end().to_string() + "\n"
        };
        let header = style::paint(style::TABLE_HEADER, &format_line(None));
        header + &(0..self.row_count()).map(|row| format_line(Some(row))).collect::<String>()
    }

    /// The result ends with a blank line.
    pub fn to_markdown(&self) -> String {
        if self.row_count() == 0 {
            return String::new();
        }
        let line = |cell: &dyn Fn(&Column) -> String| {
            format!("| {} |\n", self.columns.iter().map(cell).collect::<Vec<_>>().join(" | "))
        };
        let mut text = line(&|column| escape_markdown(&column.title))
            + &line(&|column| if column.align == Align::Right { "--:" } else { ":--" }.into());
        for row in 0..self.row_count() {
            text += &line(&|Column { align, cells, .. }| match align {
                Align::Markup => cells[row].clone(),
                Align::Code if !matches!(cells[row].as_str(), "" | super::cells::EMPTY_CELL) => {
                    format_cell_code(&cells[row])
                }
                _ => escape_markdown(&cells[row]),
            });
        }
        text + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_cells_are_escaped() {
        let table = Table::default().column("a", Align::Left, &["<b>|*x*\n[l](u) inv_sqrt"], |text| (*text).into());
        let table = table.column("b", Align::Code, &["x|`y`"], |text| (*text).into());
        assert_eq!(table.to_markdown().lines().nth(2).unwrap(), r"| \<b\>\|\*x\* \[l\](u) inv_sqrt | `` x\|`y` `` |");
    }
}
