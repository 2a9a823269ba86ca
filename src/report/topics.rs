//! Renders the parts of a report that each answer one question about all ops.

use super::{
    conversions::{build_conversion_table, is_cast, is_conversion, is_correctly_rounded},
    diff_table::render_diff_tables,
    findings,
    markdown::{NestedRuns, to_slug},
    records::render_records,
    section::Section,
    summary::{self, SectionLabel},
    switches,
    text::{escape_markdown, format_code, format_list, format_paragraph},
};
use crate::results::{Run, check};

pub struct Topic {
    /// The stem of its file, where it has a page of its own.
    pub slug: String,
    pub title: String,
    /// Its result for the front page, in Markdown.
    pub finding: Option<String>,
    pub body: String,
}

impl Topic {
    fn new(slug: &str, title: &str, finding: Option<String>, body: String) -> Self {
        Self { slug: slug.into(), title: title.into(), finding, body }
    }
}

/// Renders the tables of `paths`, with separate ones for each dtype if `is_split`.
fn render_summaries(sections: &[&Section], paths: &[String], link: SectionLabel, is_split: bool) -> String {
    let mut groups: Vec<(String, Vec<&Section>)> = Vec::new();
    for &section in sections {
        let heading = if is_split { format!("## {}\n\n", section.rows[0].format_types()) } else { String::new() };
        match groups.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, members)) => members.push(section),
            None => groups.push((heading, vec![section])),
        }
    }
    let tables = groups.into_iter().map(|(heading, members)| (heading, summary::render_summary(&members, paths, link)));
    let text: String =
        tables.filter(|(_, tables)| !tables.is_empty()).map(|(heading, tables)| heading + &tables).collect();
    if text.is_empty() { text } else { format_paragraph(summary::SUMMARY_LEGEND) + &text }
}

fn render_violated_bounds(run: &Run) -> Topic {
    let (mut lines, mut functions) = (String::new(), Vec::new());
    for (row, accuracy) in run.measured_rows() {
        for bound_result in accuracy.violated_bounds() {
            let command = bound_result.worst.as_ref().and_then(|worst| run.format_eval_command(row, &worst.x));
            let finding = escape_markdown(&check::describe_violations(bound_result, &accuracy.bounds));
            let command = command.map_or_default(|command| format_code(&command));
            lines += &format!("- **{}**: {finding}. {command}\n", escape_markdown(&row.label()));
            functions.push(format_code(&bound_result.bound.function));
        }
    }
    functions.sort_unstable();
    functions.dedup();
    let finding = format!("Some inputs exceed NVIDIA's documented error for {}.", functions.join(", "));
    let body = if lines.is_empty() { lines } else { lines + "\n" };
    Topic::new("bounds", "Documented bounds that were exceeded", Some(finding), body)
}

fn render_conversions(sections: &[&Section], link: SectionLabel) -> Topic {
    let casts = sections.iter().flat_map(|section| &section.measured).filter(|(row, _)| is_cast(row));
    let outcomes: Vec<bool> = casts.map(|(row, _)| is_correctly_rounded(row)).collect();
    let exact_count = outcomes.iter().filter(|&&is_exact| is_exact).count();
    let finding = format!("{exact_count} of {} casts are correctly rounded on every measured input.", outcomes.len());
    let body = build_conversion_table(sections, link).to_markdown();
    Topic::new("conversions", "Casts, output types and rounding modes", (!outcomes.is_empty()).then_some(finding), body)
}

fn render_method(run: &Run, root_prefix: &str, is_compact: bool) -> String {
    let files: &[&str] = if is_compact {
        &["results.parquet", "results.json.gz"]
    } else {
        &["results.csv", "results.parquet", "results.json"]
    };
    let links: Vec<String> = files.iter().map(|file| format!("[{file}]({root_prefix}{file})")).collect();
    let mut commands: Vec<String> = run
        .environments
        .iter()
        .map(|environment| {
            let [date, version] = [&environment.date, &environment.ulpscope].map(|text| escape_markdown(text));
            format!("- {date}, ulpscope {version}: {}\n", format_code(&environment.command))
        })
        .collect();
    commands.dedup();
    let environments: String = run.describe_environments().iter().map(|line| format_paragraph(line)).collect();
    format!("{environments}{}\nThe values are in {}.\n\n", commands.concat(), links.join(", "))
}

/// How the pages of a report refer to each other.
pub struct Layout<'a> {
    /// Each op and each topic has a page of its own.
    pub is_split: bool,
    /// The directory has results.json.gz, and no CSV.
    pub is_compact: bool,
    /// The relative path from the page of a topic or an op to the run directory.
    pub root_prefix: &'static str,
    pub link: SectionLabel<'a>,
}

/// The topics that `run` has data for. The last is how it was measured.
pub fn render_topics(run: &Run, sections: &[Section], nested: &NestedRuns, layout: &Layout) -> Vec<Topic> {
    let Layout { is_split, is_compact, root_prefix, link } = *layout;
    let (conversions, functions): (Vec<&Section>, Vec<&Section>) =
        sections.iter().partition(|section| is_conversion(section));
    let [own_paths, compiler_paths] = summary::select_summary_paths(&functions);
    let mut topics = vec![
        Topic::new("summary", "Summary", None, render_summaries(&functions, &own_paths, link, is_split)),
        Topic::new(
            "compilers",
            "Compilers side by side",
            findings::describe_compilers(&functions),
            render_summaries(&functions, &compiler_paths, link, is_split),
        ),
        render_conversions(&conversions, link),
    ];
    for (title, finding, body) in render_diff_tables(&nested.diffs) {
        topics.push(Topic::new(&to_slug(&title), &title, Some(finding), body));
    }
    topics.push(render_violated_bounds(run));
    let nested_records = nested.records.as_ref().and_then(|records| render_records(records, Some(run)));
    let nested_records = nested_records
        .map(|(finding, body)| (finding, format!("{body}[The run]({root_prefix}records/README.md) has the rest.\n\n")));
    let (findings, bodies): (Vec<String>, Vec<String>) =
        render_records(run, None).into_iter().chain(nested_records).unzip();
    topics.push(Topic::new("records", "Search records", findings.into_iter().next(), bodies.concat()));
    let switches = switches::summarize_effects(sections)
        .map(|(changed, unchanged)| changed.to_markdown() + &format_list(unchanged));
    topics.push(Topic::new("switches", "What the switches changed", None, switches.unwrap_or_default()));
    topics.push(Topic::new("method", "How it was measured", None, render_method(run, root_prefix, is_compact)));
    topics.retain(|topic| !topic.body.is_empty());
    topics
}
