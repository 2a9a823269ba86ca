//! Renders the page that compares generated kernels with CUDA's functions.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{
    cells,
    table::{Align, Table},
    text::escape_markdown,
};
use crate::results::{Row, Run};

const UNSAFE_IN_LINK: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');

/// A run directory that `generate` wrote.
pub struct GeneratedRun {
    /// The name of the directory, and of the kernel's file in it.
    pub directory: String,
    pub file: String,
    pub run: Run,
}

/// The rows of a baseline path and of a generated kernel, and the ratio of their throughputs.
struct KernelComparison<'a> {
    generated: &'a GeneratedRun,
    rows: [&'a Row; 2],
    ratio: f64,
}

fn compare_with_baseline<'a>(generated: &'a GeneratedRun, baseline_path: &str) -> Option<KernelComparison<'a>> {
    let find = |path: &str| generated.run.measured_rows().map(|(row, _)| row).find(|row| row.path == path);
    let rows = [find(baseline_path)?, find("generated")?];
    Some(KernelComparison { generated, rows, ratio: rows[1].timing.compute_gops? / rows[0].timing.compute_gops? })
}

fn render_table(baseline_path: &str, comparisons: &[KernelComparison]) -> String {
    let link = |text: &str, comparison: &KernelComparison, file: &str| {
        let target = format!("{}/{file}", comparison.generated.directory);
        format!("[{}]({})", escape_markdown(text), utf8_percent_encode(&target, UNSAFE_IN_LINK))
    };
    let mut table = Table::default()
        .column("kernel", Align::Markup, comparisons, |comparison| {
            link(
                &format!("{} {}", comparison.rows[1].op, comparison.rows[1].format_types()),
                comparison,
                &comparison.generated.file,
            )
        })
        .column("run", Align::Markup, comparisons, |comparison| {
            let row = comparison.rows[1];
            link(
                &row.range.as_ref().map_or("every input".into(), |range| cells::format_range(range, row.dtype)),
                comparison,
                "README.md",
            )
        });
    for (index, name) in [baseline_path, "generated"].into_iter().enumerate() {
        table = table.column(&format!("{name} ULP"), Align::Right, comparisons, |comparison| {
            let (row, accuracy) = (comparison.rows[index], comparison.rows[index].accuracy.as_ref());
            let wrong_class_note = accuracy
                .filter(|accuracy| accuracy.wrong_class > 0)
                .map(|accuracy| format!(", {} of the wrong class", accuracy.wrong_class));
            cells::format_maximum(row, accuracy.and_then(|accuracy| accuracy.max_ulp), cells::format_ulps)
                + &wrong_class_note.unwrap_or_default()
        });
    }
    table = table.column("misrounded", Align::Right, comparisons, |comparison| {
        cells::format_count(comparison.rows[1].accuracy.as_ref().map_or(0, |accuracy| accuracy.misrounded))
    });
    for (index, name) in [baseline_path, "generated"].into_iter().enumerate() {
        table = table.column(&format!("{name} G/s"), Align::Right, comparisons, |comparison| {
            cells::format_speed(comparison.rows[index].timing.compute_gops.unwrap_or(0.0))
        });
    }
    let mean =
        (comparisons.iter().map(|comparison| comparison.ratio.ln()).sum::<f64>() / comparisons.len() as f64).exp();
    table.column("ratio", Align::Right, comparisons, |comparison| format!("{:.2}", comparison.ratio)).to_markdown()
        + &format!("The geometric mean of the ratios is {mean:.2}.\n\n")
}

pub fn render_page(generated_runs: &[GeneratedRun]) -> String {
    let mut text = String::from(
        "# Generated kernels\n\n[Front page](../README.md). Each pair was evaluated and timed in one run, and each file states its budget. \
         ULP is the largest error in the range, subnormals included. G/s is 10^9 results a second, in registers.\n\n",
    );
    let (rounded, others): (Vec<&GeneratedRun>, Vec<_>) =
        generated_runs.iter().partition(|generated| compare_with_baseline(generated, "through-f64").is_some());
    // reports/remake gives this suffix to the directory of each range kernel's guarded form.
    let (guarded, others): (Vec<&GeneratedRun>, _) =
        others.into_iter().partition(|generated| generated.directory.ends_with("-guarded"));
    let chapters = [
        ("Against the precise path", "precise", others),
        ("With a guard outside the range", "precise", guarded),
        ("Against CUDA's f64 function, rounded", "through-f64", rounded),
    ];
    for (title, baseline_path, generated) in chapters {
        let comparisons: Vec<KernelComparison> =
            generated.into_iter().filter_map(|generated| compare_with_baseline(generated, baseline_path)).collect();
        text.extend(
            (!comparisons.is_empty()).then(|| format!("## {title}\n\n{}", render_table(baseline_path, &comparisons))),
        );
    }
    text
}
