//! States which path of an op is fastest, by how much and at what error, and whether memory bandwidth hides that.

use super::{
    cells::{format_count, format_speed},
    conversions::is_rounding_test,
    legend::{format_marked_error, has_faults},
    section::{Section, group_rows},
};
use crate::results::{Count, Row};

/// The fraction of the best throughput that counts as a tie. One function's timing loop can vary this much between
/// compilations.
pub const TIE_THROUGHPUT_RATIO: f64 = 0.95;
/// A path is limited by memory if it is at least this many times as fast in registers as when it streams.
const MIN_COMPUTE_HEADROOM: f64 = 1.25;
const MAX_LABEL_LENGTH: usize = 48;

/// Paths with bit-identical outputs.
pub struct PathGroup<'a> {
    /// The first of those that tie for the highest throughput comes first.
    pub rows: Vec<&'a Row>,
    /// The compute throughput of the first row.
    pub speed: Option<f64>,
}

/// The rows whose compute throughput ties with the highest. It is empty if none was timed.
pub fn select_fastest_rows<'a>(rows: &[&'a Row]) -> Vec<&'a Row> {
    let best = rows.iter().filter_map(|row| row.timing.compute_gops).fold(0.0, f64::max);
    let is_tied = |row: &&Row| row.timing.compute_gops.is_some_and(|speed| speed >= best * TIE_THROUGHPUT_RATIO);
    rows.iter().copied().filter(is_tied).collect()
}

pub fn list_path_groups<'a>(rows: &[&'a Row]) -> Vec<PathGroup<'a>> {
    let create_group = |mut rows: Vec<&'a Row>| {
        let fastest = select_fastest_rows(&rows);
        rows.sort_by_key(|row| !fastest.iter().any(|other| std::ptr::eq(*other, *row)));
        PathGroup { speed: rows[0].timing.compute_gops, rows }
    };
    group_rows(rows.iter().copied(), Row::has_same_outputs).into_iter().map(create_group).collect()
}

/// The number of misrounded outputs, where that and not the size of the error is the question.
fn count_rounding_failures(row: &Row) -> Option<u64> {
    let accuracy = row.accuracy.as_ref().filter(|_| is_rounding_test(row))?;
    Some(accuracy.misrounded.max(accuracy.count_searched(Count::Misrounded)))
}

fn describe_error(row: &Row) -> String {
    if let Some(count) = count_rounding_failures(row) {
        return format!("{}{} misrounded", format_count(count), if has_faults(row) { "†" } else { "" });
    }
    match row.accuracy.as_ref().and_then(|accuracy| accuracy.max_ulp_normal) {
        Some(_) => format!("{} ULP", format_marked_error(row)),
        None => "no normal result".into(),
    }
}

/// Names the fastest group, and compares it with each other one.
fn compare_speeds(section: &Section, groups: &[PathGroup]) -> Option<Vec<String>> {
    let mut timed: Vec<(&PathGroup, f64)> = groups.iter().filter_map(|group| Some((group, group.speed?))).collect();
    timed.sort_by(|left, right| right.1.total_cmp(&left.1));
    let (&(fastest, best_speed), others) = timed.split_first()?;
    // A slower path with the same bits is not the fastest, so it is left out of the label.
    let label = |group: &PathGroup| section.label_group(&select_fastest_rows(&group.rows), MAX_LABEL_LENGTH);
    let (speed, error) = (format_speed(best_speed), describe_error(fastest.rows[0]));
    let is_slower =
        |row: &&&Row| row.timing.compute_gops.is_some_and(|speed| speed < best_speed * TIE_THROUGHPUT_RATIO);
    let slowest_duplicate =
        fastest.rows.iter().filter(is_slower).filter_map(|row| Some((*row, row.timing.compute_gops?)));
    let slowest_duplicate = slowest_duplicate.min_by(|left, right| left.1.total_cmp(&right.1));
    let mut comparisons: Vec<(f64, String)> = others
        .iter()
        .map(|&(group, speed)| (speed, format!("{}, at {}", label(group), describe_error(group.rows[0]))))
        .collect();
    comparisons.extend(
        slowest_duplicate.map(|(row, speed)| (speed, format!("{}, with the same bits", section.get_path_label(row)))),
    );
    comparisons.sort_by(|left, right| right.0.total_cmp(&left.0));
    let heading = match comparisons.is_empty() {
        true => format!("{} runs at {speed} G/s and {error}.", label(fastest)),
        false => format!("{} is fastest, at {speed} G/s and {error}:", label(fastest)),
    };
    let lines =
        comparisons.into_iter().map(|(speed, other)| format!("{:.2} times as fast as {other}", best_speed / speed));
    Some([heading].into_iter().chain(lines).collect())
}

/// Names the most accurate group, and the path with the fewest instructions.
fn compare_untimed(section: &Section, groups: &[PathGroup]) -> Vec<String> {
    let label = |group: &PathGroup| section.label_group(&group.rows, MAX_LABEL_LENGTH);
    let get_rank = |group: &&PathGroup| {
        let error = group.rows[0].accuracy.as_ref().and_then(|accuracy| accuracy.max_ulp_normal);
        (
            has_faults(group.rows[0]),
            count_rounding_failures(group.rows[0]),
            error.map_or(u64::MAX, |error| error.0.to_bits()),
        )
    };
    let Some(best) = groups.iter().min_by_key(get_rank) else { return Vec::new() };
    let error = describe_error(best.rows[0]);
    let tied: Vec<String> = groups.iter().filter(|group| describe_error(group.rows[0]) == error).map(label).collect();
    let mut line = match (tied.len(), groups.len()) {
        (_, 1) => format!("{} measures {error}.", label(best)),
        (1, _) => format!("{} is most accurate, at {error}.", label(best)),
        _ => format!("{} tie for most accurate, at {error}.", tied.join(" and ")),
    };
    let count_instructions = |row: &Row| {
        let counts = row.instructions.as_ref().filter(|counts| counts.results_per_thread == 1)?;
        Some(counts.by_unit.values().sum::<u64>())
    };
    let rows = groups.iter().flat_map(|group| &group.rows);
    let counts: Vec<(&Row, u64)> = rows.filter_map(|&row| Some((row, count_instructions(row)?))).collect();
    let shortest = counts.iter().min_by_key(|(_, count)| *count);
    if let Some(&(row, count)) = shortest.filter(|shortest| counts.iter().any(|other| other.1 > shortest.1)) {
        let (name, count) = (section.get_path_label(row), format_count(count));
        line += &match best.rows[..] {
            [only] if std::ptr::eq(only, row) && tied.len() == 1 => {
                format!(" It also has the fewest static instructions, {count}.")
            }
            _ => format!(" {name} has the fewest static instructions, {count}, at {}.", describe_error(row)),
        };
    }
    vec![line + " Compute speed was not measured."]
}

/// A sentence about `rows`, which are comparable, and then one line for each comparison that it introduces.
pub fn compose_verdict(section: &Section, rows: &[&Row]) -> Vec<String> {
    let groups = list_path_groups(rows);
    compare_speeds(section, &groups).unwrap_or_else(|| compare_untimed(section, &groups))
}

/// The paths that memory bandwidth limits to one speed, in a kernel that only loads, computes and stores.
pub struct BandwidthLimit<'a> {
    pub speed: f64,
    /// The paths that stream more slowly.
    pub exceptions: Vec<&'a Row>,
}

impl<'a> BandwidthLimit<'a> {
    /// `None` unless at least two of `rows` are at the limit.
    pub fn find(rows: &[&'a Row]) -> Option<Self> {
        let streamed: Vec<(&Row, f64)> = rows.iter().filter_map(|&row| Some((row, row.timing.stream_gops?))).collect();
        let speed = streamed.iter().map(|(_, speed)| *speed).fold(0.0, f64::max);
        let (tied, slower): (Vec<_>, Vec<_>) =
            streamed.into_iter().partition(|(_, own_speed)| *own_speed >= speed * TIE_THROUGHPUT_RATIO);
        let has_headroom = |(row, _): &(&Row, f64)| {
            row.timing.compute_gops.is_some_and(|compute| compute >= speed * MIN_COMPUTE_HEADROOM)
        };
        (tied.len() > 1 && tied.iter().any(has_headroom))
            .then(|| Self { speed, exceptions: slower.into_iter().map(|(row, _)| row).collect() })
    }

    /// Such as "every path but cupy streams at about 377 G/s".
    pub fn describe(&self, section: &Section) -> String {
        let exceptions = section.join_path_labels(&self.exceptions, ", ");
        let exceptions = if exceptions.is_empty() { exceptions } else { format!(" but {exceptions}") };
        format!("every path{exceptions} streams at about {} G/s", format_speed(self.speed))
    }
}
