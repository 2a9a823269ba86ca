//! Compares the emulator's rows with those that an H100 gave on 65,536 samples.

use std::collections::{BTreeMap, BTreeSet};

use crate::program::{CsvRecord, Program, format_label, parse_csv, parse_error_value};

/// Runs the recorded rows that `is_selected` accepts, and returns their number.
pub fn assert_sampled_rows_match(program: &Program, is_selected: impl Fn(&CsvRecord) -> bool) -> usize {
    let mut records = parse_csv(include_str!("../../data/h100-sampled-hashes.csv"));
    records.retain(is_selected);
    let mut groups: BTreeMap<_, Vec<&CsvRecord>> = BTreeMap::new();
    for record in &records {
        groups.entry((&record["dtype"], &record["input_kind"])).or_default().push(record);
    }
    let mut mismatches = Vec::new();
    for ((dtype, kind), group) in groups {
        let [ops, paths] = ["op", "path"].map(|field| {
            Vec::from_iter(group.iter().map(|record| record[field].as_str()).collect::<BTreeSet<_>>()).join(",")
        });
        let rows = program
            .measure_rows(&format!("--ops {ops} --dtype {dtype} --paths {paths} --inputs {kind} --samples 65536"));
        for record in group {
            let row = rows.iter().find(|row| row["op"] == record["op"] && row["path"] == record["path"]).unwrap();
            let has_equal_count = |field: &str| row[field].as_u64() == record[field].parse().ok();
            let is_close = |expected: f64| {
                parse_error_value(&row["max_ulp"]) == expected
                    || (parse_error_value(&row["max_ulp"]) / expected - 1.0).abs() < 1e-5
            };
            let is_equal = row["output_hash"] == record["output_hash"]
                && has_equal_count("misrounded")
                && has_equal_count("wrong_class");
            if !(is_equal && record["max_ulp"].parse().ok().is_none_or(is_close)) {
                let actual = ["reason", "output_hash", "misrounded", "wrong_class", "max_ulp"]
                    .map(|field| row[field].to_string());
                mismatches.push(format!("{} on {kind}: {actual:?}, expected {record:?}", format_label(row)));
            }
        }
    }
    assert!(mismatches.is_empty(), "{} rows differ:\n{}", mismatches.len(), mismatches.join("\n"));
    records.len()
}

#[test]
fn a_spread_of_rows_matches_the_h100() {
    let ops = [("f32", "div sin pow gelu_tanh"), ("f16", "exp tanh"), ("bf16", "log fma"), ("f64", "tan rsqrt")];
    let row_count = assert_sampled_rows_match(&Program::without_gpu(), |record| {
        let has_op = ops
            .iter()
            .any(|(dtype, names)| record["dtype"] == *dtype && names.split(' ').any(|name| record["op"] == name));
        has_op && ["precise", "fast", "fastmath"].contains(&record["path"].as_str())
    });
    assert!(row_count >= 40, "{row_count}");
}
