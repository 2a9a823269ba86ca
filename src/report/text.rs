//! Escapes, wraps and formats text for a terminal and for Markdown.

/// The maximum line width in a terminal.
pub(super) const TERMINAL_WIDTH: usize = 100;

/// Replaces control characters with spaces, so that `text` cannot contain terminal escape sequences.
pub fn replace_control_characters(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Escapes `text`, so that Markdown renders it literally.
pub fn escape_markdown(text: &str) -> String {
    let mut escaped = String::new();
    let chars: Vec<char> = replace_control_characters(text).chars().collect();
    for (index, &c) in chars.iter().enumerate() {
        // Between letters, an underscore starts no emphasis.
        let is_inside_word = c == '_'
            && index > 0
            && chars[index - 1].is_alphanumeric()
            && chars.get(index + 1).is_some_and(|next| next.is_alphanumeric());
        if r"\`*_[]<>|&~$#!".contains(c) && !is_inside_word {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Formats a code span whose fence is longer than any run of backticks in `text`.
pub fn format_code(text: &str) -> String {
    let text = replace_control_characters(text);
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    if fence.len() > 1 { format!("{fence} {text} {fence}") } else { format!("`{text}`") }
}

/// Formats a code span for a table cell, in which `|` must be escaped.
pub fn format_cell_code(text: &str) -> String {
    format_code(text).replace('|', "\\|")
}

/// Truncates `text` to `max_length` characters, including an ellipsis.
pub fn truncate(text: &str, max_length: usize) -> String {
    if text.chars().count() > max_length {
        text.chars().take(max_length - 1).chain(['…']).collect()
    } else {
        text.into()
    }
}

/// Wraps `text` to the terminal width, and indents each line after the first by `hanging_indent`. Keeps its line
/// breaks.
pub fn wrap_text(text: &str, hanging_indent: usize) -> String {
    let options = textwrap::Options::new(TERMINAL_WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation);
    let indent = " ".repeat(hanging_indent);
    let lines = text.lines().enumerate().map(|(index, line)| {
        textwrap::fill(
            &replace_control_characters(line),
            options.clone().initial_indent(if index == 0 { "" } else { &indent }).subsequent_indent(&indent),
        ) + "\n"
    });
    lines.collect()
}

pub fn format_paragraph(text: &str) -> String {
    escape_markdown(text) + "\n\n"
}

pub fn format_list(lines: impl IntoIterator<Item = String>) -> String {
    let list: String = lines.into_iter().map(|line| format!("- {}\n", escape_markdown(&line))).collect();
    if list.is_empty() { list } else { list + "\n" }
}

pub fn format_collapsible(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("<details><summary>{title}</summary>\n\n{body}</details>\n\n") }
}
