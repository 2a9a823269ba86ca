//! Computes the main findings of a run of many ops, each as one or two sentences of Markdown.

use std::collections::BTreeMap;

use super::{
    cells::{self, format_speed},
    legend::flushes_subnormals,
    section::Section,
    summary::is_compiler_path,
    text::{escape_markdown, format_code},
    verdict::BandwidthLimit,
};
use crate::{
    number::Dtype,
    results::{Accuracy, Row},
};

/// A finding needs at least this many ops.
const MIN_OP_COUNT: usize = 3;

/// The rows of one path and of `precise`, for one op on the same inputs.
struct RowPair<'a> {
    row: &'a Row,
    accuracy: &'a Accuracy,
    precise: &'a Row,
}

fn pair_with_precise<'a>(sections: &[&Section<'a>], is_selected: impl Fn(&Row) -> bool) -> Vec<RowPair<'a>> {
    let mut pairs = Vec::new();
    for section in sections {
        for &(row, accuracy) in section.measured.iter().filter(|(row, _)| is_selected(row)) {
            let mut rows = section.measured.iter().map(|&(other, _)| other);
            let precise =
                rows.find(|other| other.path == "precise" && other.device == row.device && other.has_same_samples(row));
            pairs.extend(precise.map(|precise| RowPair { row, accuracy, precise }));
        }
    }
    pairs
}

/// The geometric mean of the speed ratios, as a phrase.
fn describe_speedup(pairs: &[RowPair]) -> Option<String> {
    let get_ratio = |pair: &RowPair| Some(pair.row.timing.compute_gops? / pair.precise.timing.compute_gops?);
    let logarithms: Vec<f64> = pairs.iter().filter_map(get_ratio).map(f64::ln).collect();
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    (!logarithms.is_empty()).then(|| format!("runs at {mean:.1} times the speed of `precise` (geometric mean), and "))
}

/// The speed of `path` at `dtypes`, and the range of its errors.
fn describe_path(sections: &[&Section], path: &str, dtypes: &[Dtype]) -> Option<String> {
    let pairs = pair_with_precise(sections, |row| row.path == path && dtypes.contains(&row.dtype));
    let mut errors: Vec<(f64, &Row)> =
        pairs.iter().filter_map(|pair| Some((pair.accuracy.max_ulp_normal?.0, pair.row))).collect();
    errors.sort_by(|left, right| left.0.total_cmp(&right.0));
    let (median, worst) = (errors.get(errors.len() / 2)?.0, errors.last().filter(|_| errors.len() >= MIN_OP_COUNT)?);
    let mut precise_errors: Vec<f64> =
        pairs.iter().filter_map(|pair| Some(pair.precise.accuracy.as_ref()?.max_ulp_normal?.0)).collect();
    precise_errors.sort_by(f64::total_cmp);
    let precise_median = *precise_errors.get(precise_errors.len() / 2)?;
    let dtypes = dtypes.iter().filter(|&&dtype| pairs.iter().any(|pair| pair.row.dtype == dtype));
    let mut text = format!(
        "In {}, {} {}has a max ULP of {} for the median op, against {} for `precise`, and at worst {} ({}).",
        dtypes.map(Dtype::to_string).collect::<Vec<_>>().join(" and "),
        format_code(path),
        describe_speedup(&pairs).unwrap_or_default(),
        cells::format_ulps(median),
        cells::format_ulps(precise_median),
        cells::format_ulps(worst.0),
        escape_markdown(&worst.1.op)
    );
    let profiles: Vec<_> = pairs.iter().filter_map(|pair| pair.row.profile.as_ref()).collect();
    if worst.0 > 4.0 && !profiles.is_empty() {
        let passing_count = profiles.iter().filter(|profile| profile.meets_tolerance()).count();
        text += &format!(
            " On samples of the working range, {passing_count} of {} ops are within the tolerance.",
            profiles.len()
        );
    }
    Some(text)
}

fn describe_bandwidth_limit(sections: &[&Section]) -> Option<String> {
    let is_timed = |row: &&Row| row.dtype == Dtype::F32 && row.timing.compute_gops.is_some();
    let timed_sets = sections.iter().filter_map(|section| section.list_comparable_sets().into_iter().next());
    let timed_sets: Vec<Vec<&Row>> = timed_sets
        .map(|rows| rows.into_iter().filter(is_timed).collect::<Vec<_>>())
        .filter(|rows| rows.len() > 1)
        .collect();
    let limits = timed_sets.iter().filter_map(|rows| BandwidthLimit::find(rows));
    let speeds: Vec<f64> = limits.filter(|limit| limit.exceptions.is_empty()).map(|limit| limit.speed).collect();
    (speeds.len() >= MIN_OP_COUNT).then(|| {
        format!(
            "Memory bandwidth hides the choice in an elementwise kernel: for {} of {} f32 ops, all compiled paths stream at \
             one speed, at most {} G results/s. The speeds below apply to values in registers, as in a fused kernel.",
            speeds.len(),
            timed_sets.len(),
            format_speed(speeds.iter().copied().fold(0.0, f64::max))
        )
    })
}

fn describe_fast_math(sections: &[&Section]) -> Option<String> {
    let pairs = pair_with_precise(sections, |row| row.path == "fastmath" && row.dtype == Dtype::F32);
    let changed_count = pairs.iter().filter(|pair| !pair.row.has_same_outputs(pair.precise)).count();
    let flushing_count = pairs.iter().filter(|pair| flushes_subnormals(pair.accuracy)).count();
    (pairs.len() >= MIN_OP_COUNT).then(|| {
        format!("`--use_fast_math` changes the bits of {changed_count} of {} f32 ops, and {flushing_count} flush subnormals.", pairs.len())
    })
}

/// How often the default path of each compiler has the bits of `precise`.
pub fn describe_compilers(sections: &[&Section]) -> Option<String> {
    let is_default = |row: &Row| is_compiler_path(row) && row.dtype == Dtype::F32 && !row.path.contains(['-', '+']);
    let mut counts: BTreeMap<&str, [usize; 2]> = BTreeMap::new();
    for pair in pair_with_precise(sections, is_default) {
        let [same_count, total] = counts.entry(&pair.row.path).or_default();
        (*same_count, *total) = (*same_count + usize::from(pair.row.has_same_outputs(pair.precise)), *total + 1);
    }
    let phrases: Vec<String> = counts
        .iter()
        .map(|(path, [same_count, total])| format!("{same_count} of {total} in {}", escape_markdown(path)))
        .collect();
    (!phrases.is_empty())
        .then(|| format!("The f32 ops whose default path has the bits of `precise` are {}.", phrases.join(", ")))
}

/// The findings about CUDA's own paths.
pub fn collect_findings(sections: &[&Section]) -> Vec<String> {
    let findings = [
        describe_bandwidth_limit(sections),
        describe_path(sections, "fast", &[Dtype::F32]),
        describe_fast_math(sections),
        describe_path(sections, "generated", &[Dtype::F16, Dtype::Bf16]),
    ];
    findings.into_iter().flatten().collect()
}
