//! The emulator's long comparisons with an H100. `cargo test --release -- --ignored emulated::exhaustive::` runs them.

use std::{collections::BTreeSet, path::Path};

use serde_json::Value;

use super::hashes::assert_sampled_rows_match;
use crate::program::{Program, format_label};

/// Reruns the published exhaustive rows of CUDA's paths that `is_selected` accepts, and returns the new rows.
fn assert_published_rows_match(is_selected: impl Fn(&Value) -> bool) -> Vec<Value> {
    let run = ulpscope::results::Run::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("reports/h100")).unwrap();
    let run: Value = serde_json::from_str(&run.to_json()).unwrap();
    let is_comparable = |row: &&Value| {
        row["exhaustive"] == true
            && row["range"].is_null()
            && row["out_dtype"].is_null()
            && row["rounding"] == "nearest-even"
    };
    let published: Vec<&Value> =
        run["rows"].as_array().unwrap().iter().filter(is_comparable).filter(|row| is_selected(row)).collect();
    let [ops, dtypes, paths] = ["op", "dtype", "path"].map(|field| {
        Vec::from_iter(published.iter().map(|row| row[field].as_str().unwrap()).collect::<BTreeSet<_>>()).join(",")
    });
    let rows =
        Program::with_tools().measure_rows(&format!("--ops {ops} --dtype {dtypes} --paths {paths} --inputs all"));
    let mut mismatches = Vec::new();
    for expected in &published {
        let row = rows.iter().find(|row| format_label(row) == format_label(expected)).unwrap();
        let fields = ["output_hash", "inputs", "misrounded", "wrong_class", "missed_exact", "histogram"].into_iter();
        let differing = fields.filter(|&field| row[field] != expected[field]);
        mismatches.extend(differing.map(|field| {
            format!("{} {field}: {}, expected {} ({})", format_label(row), row[field], expected[field], row["reason"])
        }));
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    println!("{} published rows match", published.len());
    rows
}

#[test]
#[ignore = "takes minutes, and needs the tools that .ci/run installs"]
fn all_sampled_rows_match_the_h100() {
    assert_eq!(assert_sampled_rows_match(&Program::with_tools(), |_| true), 2208);
}

#[test]
#[ignore = "takes minutes, and needs the tools that .ci/run installs"]
fn exp_log_and_sin_match_the_h100_on_every_f32() {
    let rows = assert_published_rows_match(|row| {
        let has_value = |field: &str, values: &[&str]| values.contains(&row[field].as_str().unwrap());
        row["dtype"] == "f32" && has_value("op", &["exp", "log", "sin"]) && has_value("path", &["precise", "fast"])
    });
    assert_eq!(rows.len(), 6);
    assert_eq!(rows.iter().find(|row| format_label(row) == "exp f32 precise").unwrap()["misrounded"], 159_912_805);
}

#[test]
#[ignore = "takes minutes, and needs the tools that .ci/run installs"]
fn unary_16_bit_rows_match_the_h100() {
    // The compilers have rows for a few ops only.
    let select_rows = |prefixes: &[&str]| {
        assert_published_rows_match(|row| {
            row["inputs"] == 65536 && prefixes.iter().any(|prefix| row["path"].as_str().unwrap().starts_with(prefix))
        })
    };
    assert!(select_rows(&["precise", "fast", "libdevice", "generated"]).len() > 400);
    assert_eq!(select_rows(&["tvm", "mlir"]).len(), 20);
    assert_eq!(select_rows(&["triton"]).len(), 48);
}
