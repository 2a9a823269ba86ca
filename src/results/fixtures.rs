//! Constructs rows and runs for unit tests.

use serde_json::json;

use super::{Accuracy, Environment, ErrorValue, Example, FamilyResult, Maximum, Row, Run};
use crate::{
    inputs::{Family, InputKind},
    number::Value,
};

/// The index of the CPU in the environments of [`create_run`]. Index 0 is a GPU.
pub const CPU_ENVIRONMENT: usize = 1;

/// Creates an exhaustive f32 GPU row of 100 inputs, with a maximum error of 1 ULP and no nonzero count.
pub fn create_row(op: &str, path: &str) -> Row {
    let fields = json!({
        "op": op, "dtype": "f32", "path": path, "status": "ok", "environment": 0, "device": "GPU", "flags": [],
        "tools": {}, "reference": "screen", "input_kind": "all", "seed": 0, "samples": 100, "sampled": 100,
        "axis": [0, "f32"], "inputs": 100, "exhaustive": true,
    });
    let mut row = Row { accuracy: Some(Accuracy::default()), ..serde_json::from_value(fields).unwrap() };
    set_max_ulp(&mut row, 1.0, 1.0);
    get_accuracy(&mut row).max_ulp_ftz = Some(ErrorValue(1.0));
    row
}

/// Creates a row of `exp` with the given `wrong_class` counts in the fixed sample and in the search.
pub fn create_searched_row(sampled_count: u64, searched_count: u64) -> Row {
    let mut row = Row { input_kind: InputKind::Search, exhaustive: false, ..create_row("exp", "precise") };
    let accuracy = get_accuracy(&mut row);
    accuracy.wrong_class = sampled_count;
    accuracy.families.insert(Family::Searched, FamilyResult { wrong_class: searched_count, ..FamilyResult::default() });
    row
}

/// As [`create_searched_row`], but as format 1 stored it: the totals include the search.
pub fn create_format_1_row(sampled_count: u64, searched_count: u64) -> Row {
    let row = create_searched_row(sampled_count + searched_count, searched_count);
    Row { counts_include_search: true, inputs: 150, ..row }
}

pub fn get_accuracy(row: &mut Row) -> &mut Accuracy {
    row.accuracy.as_mut().unwrap()
}

pub fn set_max_ulp(row: &mut Row, ulps: f64, input: f64) {
    let example = Example {
        x: vec![Value::Float(input)],
        result: Value::Float(0.0),
        family: Family::All,
        rank: Some(ErrorValue(ulps)),
    };
    get_accuracy(row).set_maximum(Maximum::Ulp, ulps, example);
}

pub fn create_run(rows: impl Into<Vec<Row>>) -> Run {
    let gpu = Environment { arch: Some("sm_90".into()), ..Environment::default() };
    Run { complete: true, environments: vec![gpu, Environment::default()], rows: rows.into(), ..Run::default() }
}
