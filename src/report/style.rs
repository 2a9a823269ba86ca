//! Applies ANSI styles to terminal text. The CLI removes them unless its output is a terminal.

use anstyle::{AnsiColor, Style};

pub const HEADING: Style = Style::new().bold();
pub const TABLE_HEADER: Style = AnsiColor::Cyan.on_default();
pub const SUCCESS: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const FAILURE: Style = AnsiColor::Red.on_default();
pub const LEGEND: Style = Style::new().dimmed();

/// Styles each line of `text`, which must already be wrapped, and ends each with a line break.
pub fn paint(style: Style, text: &str) -> String {
    text.lines().map(|line| format!("{style}{line}{style:#}\n")).collect()
}
