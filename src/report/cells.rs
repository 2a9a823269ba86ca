//! Formats values for table cells. Errors are rounded up, so that a displayed error is never too small.

use crate::{
    inputs::InputKind,
    number::{ARGUMENTS, Dtype, Value, text},
    results::{ErrorValue, InputInterval, ReferenceMethod, Row},
};

/// The text of a cell that has no value.
pub const EMPTY_CELL: &str = "-";

/// The most characters of a path's source in a table that has other columns to show.
pub const MAX_SOURCE_LENGTH: usize = 64;
/// A count is shown as a percentage only if it is at least this large, and at least this fraction of its total.
const MIN_PERCENTAGE_COUNT: u64 = 1000;
const MIN_PERCENTAGE_FRACTION: f64 = 1e-4;

pub fn format_count(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// An error in ULP, rounded up to four digits.
pub fn format_ulps(value: f64) -> String {
    match text::round_up(value, 4) {
        rounded_up if (0.1..1e4).contains(&rounded_up) => {
            format!("{rounded_up:.*}", (3 - rounded_up.log10().floor() as i32) as usize)
        }
        _ => format_scientific(value),
    }
}

/// Three digits, rounded up.
pub fn format_scientific(value: f64) -> String {
    if value == 0.0 { "0".into() } else { format!("{:.2e}", text::round_up(value, 3)) }
}

/// Formats a maximum, with ≥ unless the row is exhaustive.
pub fn format_maximum(row: &Row, value: Option<ErrorValue>, format_value: fn(f64) -> String) -> String {
    value.map_or(EMPTY_CELL.into(), |value| {
        format!("{}{}", if row.exhaustive { "" } else { "≥" }, format_value(value.0))
    })
}

pub fn format_max_ulp_normal(row: &Row) -> String {
    format_maximum(row, row.accuracy.as_ref().and_then(|accuracy| accuracy.max_ulp_normal), format_ulps)
}

pub fn format_mean(value: Option<ErrorValue>) -> String {
    value.map_or(EMPTY_CELL.into(), |value| format!("{:.3e}", value.0))
}

pub fn format_percent(fraction: Option<f64>) -> String {
    match fraction.map(|fraction| fraction * 100.0) {
        None => EMPTY_CELL.into(),
        Some(0.0) => "0".into(),
        Some(percent) if percent < 0.01 => "<0.01%".into(),
        Some(percent) => format!("{percent:.2}%"),
    }
}

/// `fraction` as a percentage. `None` if `count` itself is the more informative.
pub fn format_large_fraction(count: u64, fraction: Option<f64>) -> Option<String> {
    let fraction = fraction.filter(|&fraction| count >= MIN_PERCENTAGE_COUNT && fraction >= MIN_PERCENTAGE_FRACTION);
    fraction.map(|fraction| format_percent(Some(fraction)))
}

/// The function that the path of `row` calls, in at most `max_length` characters, and its compiler flags.
pub fn format_source(row: &Row, max_length: usize) -> String {
    let source = row.source.iter().map(|source| super::text::truncate(source, max_length));
    source.chain(row.flags.iter().cloned()).collect::<Vec<_>>().join(" ")
}

pub fn format_speed(value: f64) -> String {
    if value >= 99.5 {
        format_count(value.round() as u64)
    } else {
        format!("{value:.*}", if value >= 1.0 { 1 } else { 4 })
    }
}

pub fn format_timing(value: Option<f64>, noise: Option<f64>) -> String {
    value.map_or(EMPTY_CELL.into(), |value| format!("{} ±{:.1}%", format_speed(value), noise.unwrap_or(0.0) * 100.0))
}

/// Formats arguments in the syntax of `eval`.
pub fn format_input(x: Option<&Vec<Value>>) -> String {
    x.map_or(EMPTY_CELL.into(), |x| text::join_values(x, " "))
}

pub fn format_input_decimal(x: Option<&Vec<Value>>, dtype: Dtype) -> String {
    let format_all = |x: &Vec<Value>| x.iter().map(|&value| format_value_decimal(value, dtype)).collect::<Vec<_>>();
    x.map_or(EMPTY_CELL.into(), |x| format_all(x).join(" "))
}

/// Such as `x = 1.5, y = 2 (0x1.8p+0 0x1p+1)`.
pub fn describe_input(x: &[Value], dtype: Dtype) -> String {
    let decimals: Vec<String> = x.iter().map(|&value| format_value_decimal(value, dtype)).collect();
    let named: Vec<String> = ARGUMENTS.iter().zip(&decimals).map(|(name, value)| format!("{name} = {value}")).collect();
    let hex = text::join_values(x, " ");
    if hex == decimals.join(" ") { named.join(", ") } else { format!("{} ({hex})", named.join(", ")) }
}

/// Formats the shortest decimal that round-trips in f32, or in f64 if `dtype` is f64 or f32 lacks the value.
pub fn format_value_decimal(value: Value, dtype: Dtype) -> String {
    match value {
        Value::Float(float) if dtype != Dtype::F64 && f64::from(float as f32) == float => {
            text::format_decimal(float as f32)
        }
        Value::Float(float) => text::format_decimal(float),
        Value::Integer(integer) => integer.to_string(),
    }
}

/// As [`format_value_decimal`], but a 16-bit fraction gets one or two digits if those round to it, as 0.001 does.
fn format_endpoint(value: Value, dtype: Dtype) -> String {
    let (float, format) = (value.to_f64(), dtype.format());
    let mut candidates =
        [0, 1].into_iter().filter_map(|precision: usize| format!("{float:.precision$e}").parse::<f64>().ok());
    let short =
        candidates.find(|&short| dtype.is_half() && float.abs() < 1.0 && format.round(short) == format.round(float));
    short.map_or_else(|| format_value_decimal(value, dtype), text::format_decimal)
}

pub fn format_range(ranges: &[[Value; 2]], dtype: Dtype) -> String {
    let format_one = |ends: &[Value; 2]| match ends.map(|end| format_endpoint(end, dtype)) {
        [lo, _] if ends[0] == ends[1] => lo,
        ends => ends.join(".."),
    };
    ranges.iter().map(format_one).collect::<Vec<_>>().join(", ")
}

/// `axis` is the index and the type of the argument that the interval refers to.
pub fn describe_interval(interval: &InputInterval, (axis, dtype): (usize, Dtype)) -> String {
    let name = ARGUMENTS[axis.min(2)];
    if interval.first == interval.last && interval.count == 1 {
        return format!("{name} = {}", format_value_decimal(interval.first, dtype));
    }
    let all = if interval.count == interval.length(dtype.format()) { "all " } else { "" };
    format!("{name} in {} ({all}{} inputs)", format_range(&[interval.endpoints()], dtype), format_count(interval.count))
}

/// Describes the inputs of `row`.
pub fn describe_coverage(row: &Row) -> String {
    let count = format_count(row.inputs);
    let description = match (row.input_kind, &row.input_file) {
        (InputKind::All, _) if row.shard.is_none() => format!("all {count} inputs"),
        (InputKind::All, _) => format!("{count} inputs"),
        (_, Some(file)) => format!("{count} inputs from {}", file.name),
        (InputKind::Search, _) => format!("{count} inputs, sampled and searched (seed {})", row.seed),
        _ if let Some(distribution) = row.distribution => {
            format!("{count} normal samples ({distribution}, seed {})", row.seed)
        }
        (kind, _) => format!("{count} {kind} samples (seed {})", row.seed),
    };
    let range_clause =
        row.range.as_ref().map_or(String::new(), |ranges| format!(" in {}", format_range(ranges, row.dtype)));
    let shard = row.shard.as_ref().map_or(String::new(), |shards| match shards.parts[..] {
        [only] => format!(", shard {only}/{}", shards.of),
        _ => format!(", {} of {} shards", shards.parts.len(), shards.of),
    });
    let reference_clause = if row.reference == ReferenceMethod::Mpfr { ", each evaluated by MPFR" } else { "" };
    description + &range_clause + &shard + reference_clause
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_rounded_up() {
        let actual =
            [1.930_987, 0.5, 0.499_999_97, 0.500_01, 63.780_65, 9999.5, 8_388_518.0, 0.001_234, 0.0, f64::INFINITY]
                .map(format_ulps);
        assert_eq!(actual, ["1.931", "0.5000", "0.5000", "0.5001", "63.79", "1.00e4", "8.39e6", "1.24e-3", "0", "inf"]);
        assert_eq!(format_count(4_294_967_296), "4,294,967,296");
    }
}
