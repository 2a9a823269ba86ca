//! Formats the diff of two paths: its details, and a summary in Markdown.

use super::{
    cells::{
        describe_input, describe_interval, format_count, format_large_fraction, format_range, format_scientific,
        format_speed, format_ulps,
    },
    terminal::indent_lines,
    text::{escape_markdown, format_code, wrap_text},
};
use crate::results::{DiffExample, InstructionCounts, PathDiff, Timing, diff::find_timing_changes};

const MAX_DETAIL_INTERVALS: usize = 4;
const MAX_SUMMARY_INTERVALS: usize = 2;

pub fn describe_coverage(diff: &PathDiff) -> String {
    let range = diff.range.as_ref().map_or(String::new(), |range| format!(" in {}", format_range(range, diff.axis.1)));
    format!("{}{} inputs{range}", if diff.exhaustive { "all " } else { "" }, format_count(diff.inputs))
}

/// How many outputs differ. `paths` are the names in their markup.
fn describe_outcome(diff: &PathDiff, [first, second]: &[String; 2]) -> String {
    if diff.differing == 0 {
        return format!("{first} and {second} are bit-identical on {}", describe_coverage(diff));
    }
    let percentage = format_large_fraction(diff.differing, Some(diff.differing as f64 / diff.inputs as f64));
    let percentage = percentage.map_or_default(|percentage| format!(" ({percentage})"));
    format!(
        "{first} and {second} differ on {} of {}{percentage}",
        format_count(diff.differing),
        describe_coverage(diff)
    )
}

fn describe_intervals(diff: &PathDiff, max_count: usize) -> Option<String> {
    let listed = &diff.intervals[..diff.intervals.len().min(max_count)];
    let unlisted_count = diff.differing - listed.iter().map(|interval| interval.count).sum::<u64>();
    let descriptions = listed.iter().map(|interval| describe_interval(interval, diff.axis));
    let remainder = (unlisted_count > 0)
        .then(|| format!("{} other input{}", format_count(unlisted_count), if unlisted_count == 1 { "" } else { "s" }));
    (!listed.is_empty()).then(|| descriptions.chain(remainder).collect::<Vec<_>>().join("; "))
}

fn describe_example(diff: &PathDiff, label: &str, example: &DiffExample) -> Vec<String> {
    let heading =
        format!("{label}at {}, the exact value is {}", describe_input(&example.x, diff.axis.1), example.exact);
    let results = diff.paths.iter().zip(example.results).zip(example.ulps).map(|((path, result), error)| {
        format!(
            "  {path} gives {result}{}",
            error.map_or(String::new(), |error| format!(", {} ULP", format_ulps(error.0)))
        )
    });
    [heading].into_iter().chain(results).collect()
}

fn describe_timings(timings: &[Timing; 2], ratio: f64, [first, second]: &[String; 2]) -> Option<String> {
    let is_in_registers = timings.iter().all(|timing| timing.compute_gops.is_some());
    let get_speed = |timing: &Timing| if is_in_registers { timing.compute_gops } else { timing.stream_gops };
    let (key, method) = if is_in_registers { ("compute_gops", "in registers") } else { ("stream_gops", "from memory") };
    let speeds = [get_speed(&timings[0])?, get_speed(&timings[1])?].map(format_speed);
    let is_significant = find_timing_changes(&timings[0], &timings[1]).iter().any(|change| change.field.name() == key);
    let comparison = match is_significant {
        true => format!("{second} runs at {ratio:.2}× the speed of {first}"),
        false => format!("{second} is as fast as {first}, within noise"),
    };
    Some(format!("{comparison}: {} against {} G results/s {method}.", speeds[1], speeds[0]))
}

fn describe_instructions(counts: &[InstructionCounts; 2], [first, second]: &[String; 2]) -> String {
    let [first_total, second_total] = counts.each_ref().map(|counts| {
        let total = format_count(counts.by_unit.values().sum());
        if counts.results_per_thread == 1 {
            total
        } else {
            format!("{total} (for {} results)", counts.results_per_thread)
        }
    });
    format!("Speed was not measured; {first} has {first_total} static instructions, and {second} has {second_total}.")
}

/// One paragraph of Markdown, for a pull request.
pub fn summarize_path_diff(diff: &PathDiff) -> String {
    let paths = diff.paths.each_ref().map(|path| format_code(path));
    let devices = if diff.devices[0] == diff.devices[1] { diff.devices[0].clone() } else { diff.devices.join(" and ") };
    let subject = escape_markdown(&format!("{} on {devices}", diff.problem));
    let mut sentences = vec![format!("{subject}: {}.", describe_outcome(diff, &paths))];
    sentences.extend(
        describe_intervals(diff, MAX_SUMMARY_INTERVALS).map(|intervals| format!("They differ for {intervals}.")),
    );
    if let Some((distance, absolute)) = diff.max_distance.as_ref().zip(diff.max_abs.as_ref()) {
        sentences.push(match distance.value {
            0 => "Finite outputs differ only in the sign of zero.".into(),
            steps => format!(
                "The largest difference is {} ULP, at {}, and the largest absolute one is {}.",
                format_count(steps),
                describe_input(&distance.example.x, diff.axis.1),
                format_scientific(absolute.value.0)
            ),
        });
    }
    if diff.class_mismatches > 0 {
        sentences
            .push(format!("On {} of those inputs, an output is NaN or infinite.", format_count(diff.class_mismatches)));
    }
    if diff.differing > 0 {
        let ([first, second], [first_count, second_count]) = (&paths, diff.closer.map(format_count));
        sentences
            .push(format!("{first} is closer to the exact value on {first_count}, and {second} on {second_count}."));
    }
    let timings = diff.timings.as_ref().zip(diff.speed_ratio);
    sentences.extend(timings.and_then(|(timings, ratio)| describe_timings(timings, ratio, &paths)));
    sentences.extend(diff.instructions.as_ref().map(|counts| describe_instructions(counts, &paths)));
    sentences.join(" ")
}

/// The details for a terminal, and then the summary.
pub fn format_path_diff(diff: &PathDiff) -> String {
    // It is not wrapped, so that it can be pasted.
    let summary = summarize_path_diff(diff) + "\n";
    if diff.differing == 0 {
        return summary;
    }
    let [first, second] = &diff.paths;
    let outcomes = [(first.as_str(), diff.closer[0]), (second, diff.closer[1]), ("neither", diff.neither)];
    let mut lines: Vec<String> =
        outcomes.map(|(path, count)| format!("{path} is closer to the exact value on {}", format_count(count))).into();
    lines.extend(
        (diff.undecided > 0).then(|| format!("the exact value is undecided on {}", format_count(diff.undecided))),
    );
    lines
        .extend(describe_intervals(diff, MAX_DETAIL_INTERVALS).map(|intervals| format!("they differ for {intervals}")));
    if let Some((distance, absolute)) = diff.max_distance.as_ref().zip(diff.max_abs.as_ref()) {
        let label = format!("the largest difference is {} ULP: ", format_count(distance.value));
        lines.extend(describe_example(diff, &label, &distance.example));
        let label = format!("the largest absolute difference is {}: ", format_scientific(absolute.value.0));
        lines.extend(describe_example(diff, &label, &absolute.example));
    }
    lines.extend(diff.examples.iter().flat_map(|example| describe_example(diff, "", example)));
    let heading = wrap_text(&format!("{}: {}", diff.problem, describe_outcome(diff, &diff.paths)), 4);
    format!("{heading}{}\n{summary}", indent_lines(lines))
}
