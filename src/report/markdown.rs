//! Lays out a run as Markdown: one page for a small run, and otherwise a short front page that links to the others.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{
    conversions::is_conversion,
    findings::collect_findings,
    kernels::{self, GeneratedRun},
    legend::{collect_warnings, compose_legend},
    plots::render_overview_plot,
    section::Section,
    section_page::{render_recommendations, render_section},
    text::{escape_markdown, format_paragraph},
    topics::{Layout, Topic, render_topics},
};
use crate::{
    ops::Op,
    results::{PathDiff, Run},
};

/// The first line of every page and plot. Only files that start with it are ever replaced.
pub const OWNERSHIP_MARKER: &str = "<!-- Written by ulpscope. `ulpscope report` writes it again. -->\n";
/// A run with more sections than this gets one page per op.
const MAX_SINGLE_PAGE_SECTIONS: usize = 10;
const OVERVIEW_PLOT: &str = "plots/overview.svg";
const KERNELS_LINK: &str = "[Generated kernels beside CUDA's own](kernels/README.md)";

/// Converts `text` to a name that is safe in a file name and in an anchor.
pub fn to_slug(text: &str) -> String {
    text.to_lowercase().chars().take(60).map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' }).collect()
}

/// The anchor that GitHub gives a heading.
fn to_anchor(title: &str) -> String {
    title.to_lowercase().replace(' ', "-").chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).collect()
}

fn get_page_path(section: &Section) -> String {
    format!("ops/{}.md", to_slug(&section.rows[0].op))
}

fn format_section_link(section: &Section, page: &str) -> String {
    let title = section.title();
    format!("[{}]({page}#{})", escape_markdown(&title).replace(' ', "\u{a0}"), to_anchor(&title))
}

/// The results in subdirectories that the front page links to.
pub struct NestedRuns {
    /// The run in records/.
    pub records: Option<Run>,
    pub kernels: Vec<GeneratedRun>,
    /// The output of `diff --json`, from each file in diffs/.
    pub diffs: Vec<PathDiff>,
}

/// Links to the page of each op, with one line for each group of the catalog.
fn render_op_index(sections: &[Section]) -> String {
    let mut groups: Vec<(&str, Vec<String>)> = Vec::new();
    for section in sections {
        let row = section.rows[0];
        let op = Op::named(&row.op).ok().filter(|_| row.definition.is_none());
        let group = op.and_then(|op| op.groups.split(' ').next()).unwrap_or("other");
        let link = format!("[{}]({})", escape_markdown(&row.op), get_page_path(section));
        match groups.iter_mut().find(|(name, _)| *name == group) {
            Some((_, links)) => links.extend((!links.contains(&link)).then_some(link)),
            None => groups.push((group, vec![link])),
        }
    }
    let lines = groups.iter().map(|(name, links)| format!("**{name}**\u{a0}{}", links.join(", ")));
    lines.collect::<Vec<_>>().join(" · ") + "\n\n"
}

/// The rest of the front page of a split report.
fn render_front_page(sections: &[Section], topics: &[Topic], overview: &str, has_kernels: bool) -> String {
    let format_link = |topic: &Topic| format!("[{}](topics/{}.md)", escape_markdown(&topic.title), topic.slug);
    let functions: Vec<&Section> = sections.iter().filter(|section| !is_conversion(section)).collect();
    let linked_findings =
        topics.iter().filter_map(|topic| Some(format!("{}: {}", format_link(topic), topic.finding.as_ref()?)));
    let findings: String =
        collect_findings(&functions).into_iter().chain(linked_findings).map(|line| format!("- {line}\n")).collect();
    let findings = if findings.is_empty() { findings } else { format!("## Main findings\n\n{findings}\n") };
    let links = topics.iter().filter(|topic| topic.finding.is_none()).map(format_link);
    let links: Vec<String> = links.chain(has_kernels.then(|| KERNELS_LINK.into())).collect();
    format!(
        "{findings}{overview}## What to use for each op\n\n{}## More\n\n{}\n",
        render_op_index(sections),
        links.join(" · ")
    )
}

/// Ends `text` with the legend of the marks in it.
fn append_legend(text: String) -> String {
    let legend = compose_legend(&text);
    if legend.is_empty() { text } else { format!("{text}---\n\n{}\n", escape_markdown(&legend)) }
}

/// Renders each section, and adds its plots to `files`.
fn render_sections(sections: &[Section], root_prefix: &str, files: &mut BTreeMap<String, String>) -> Vec<String> {
    let slugs: Vec<String> = sections.iter().map(|section| to_slug(&section.title())).collect();
    let render = |(index, section): (usize, &Section)| {
        let duplicate_count = slugs[..index].iter().filter(|slug| **slug == slugs[index]).count();
        let suffix = if duplicate_count > 0 { format!("--{duplicate_count}") } else { String::new() };
        render_section(section, &format!("{}{suffix}", slugs[index]), root_prefix)
    };
    let (texts, plots): (Vec<String>, Vec<_>) = sections.par_iter().enumerate().map(render).unzip();
    files.extend(plots.into_iter().flatten());
    texts
}

fn render_what_to_use(sections: &[&Section]) -> String {
    let body = render_recommendations(sections, &|section| format_section_link(section, ""));
    if body.is_empty() { body } else { format!("## What to use\n\n{body}") }
}

/// Renders every page and plot, keyed by its path in the run directory.
pub fn render_pages(run: &Run, nested: &NestedRuns, is_compact: bool) -> BTreeMap<String, String> {
    let sections = Section::from_run(run);
    let is_split = sections.len() > MAX_SINGLE_PAGE_SECTIONS;
    let root_prefix = if is_split { "../" } else { "" };
    let link = |section: &Section| {
        format_section_link(section, &if is_split { format!("../{}", get_page_path(section)) } else { String::new() })
    };
    let mut topics = render_topics(run, &sections, nested, &Layout { is_split, is_compact, root_prefix, link: &link });

    let mut files = BTreeMap::new();
    let section_texts = render_sections(&sections, root_prefix, &mut files);
    files.extend(render_overview_plot(&sections).map(|svg| (OVERVIEW_PLOT.into(), svg)));
    let overview =
        files.get(OVERVIEW_PLOT).map_or_default(|_| format!("![error and speed by path]({OVERVIEW_PLOT})\n\n"));
    let has_kernels = !nested.kernels.is_empty();
    files.extend(has_kernels.then(|| ("kernels/README.md".into(), kernels::render_page(&nested.kernels))));

    let mut front_page = String::from("# Error and speed of math functions\n\n");
    front_page.extend(collect_warnings(run).iter().map(|line| format!("> {}", format_paragraph(line))));
    let mut devices: Vec<&str> = Vec::new();
    let has_other_path = run.rows.iter().any(|row| row.path != "host");
    for row in run.rows.iter().filter(|row| !(has_other_path && row.path == "host")) {
        devices.extend((!devices.contains(&row.device.as_str())).then_some(row.device.as_str()));
    }
    front_page += &format_paragraph(&format!(
        "Measured on {}. Errors are against MPFR, in units in the last place (ULP) of the result.",
        devices.join(" and ")
    ));
    if is_split {
        let format_page = |title: &str, body: &str| {
            append_legend(format!("# {}\n\n[Front page](../README.md)\n\n{body}", escape_markdown(title)))
        };
        let mut op_pages: BTreeMap<String, (Vec<&Section>, String)> = BTreeMap::new();
        for (section, text) in sections.iter().zip(&section_texts) {
            let (members, body) = op_pages.entry(get_page_path(section)).or_default();
            members.push(section);
            *body += text;
        }
        for (file, (members, body)) in op_pages {
            files.insert(file, format_page(&members[0].rows[0].op, &(render_what_to_use(&members) + &body)));
        }
        files.extend(
            topics.iter().map(|topic| (format!("topics/{}.md", topic.slug), format_page(&topic.title, &topic.body))),
        );
        front_page += &render_front_page(&sections, &topics, &overview, has_kernels);
    } else {
        let format_topic = |topic: &Topic| format!("## {}\n\n{}", escape_markdown(&topic.title), topic.body);
        // The summary of one section would repeat its table.
        topics.retain(|topic| {
            sections.len() > 1 || !["summary", "compilers", "conversions"].contains(&topic.slug.as_str())
        });
        let method = topics.pop();
        front_page += &(render_what_to_use(&sections.iter().collect::<Vec<_>>()) + &overview);
        front_page.extend(has_kernels.then(|| format!("{KERNELS_LINK}\n\n")));
        front_page.extend(topics.iter().map(format_topic).chain(section_texts).chain(method.iter().map(format_topic)));
        front_page = append_legend(front_page);
    }
    files.insert("README.md".into(), front_page);
    files.into_iter().map(|(file, text)| (file, format!("{OWNERSHIP_MARKER}{text}"))).collect()
}
