//! Values that independent programs measured.

use serde_json::Value;

use super::parse_csv;
use crate::program::{Program, format_label, parse_error_value};

/// Measures `paths` in the given order and compares them with the known answers. Returns the number of answers.
pub fn assert_known_answers(program: &Program, paths: &[&str]) -> usize {
    let known = parse_csv(include_str!("../../data/h100-known-answers.csv"));
    let known: Vec<_> = known.iter().filter(|row| paths.contains(&row["path"].as_str())).collect();
    let format_options = |row: &&std::collections::HashMap<String, String>| {
        let range = if row["lo"].is_empty() { String::new() } else { format!("--range {}..{}", row["lo"], row["hi"]) };
        format!("--dtype {} {range}", row["dtype"])
    };
    let (mut measured, mut mismatches) = (std::collections::HashMap::<String, Vec<Value>>::new(), Vec::new());
    for answer in &known {
        let ops: Vec<&str> = known
            .iter()
            .filter(|other| format_options(other) == format_options(answer))
            .map(|other| other["op"].as_str())
            .collect();
        let options = format!("--ops {} --paths {} {}", ops.join(","), paths.join(","), format_options(answer));
        let rows = measured.entry(options.clone()).or_insert_with(|| program.measure_rows(&options));
        let row = rows.iter().find(|row| row["op"] == answer["op"] && row["path"] == answer["path"]).unwrap();
        assert_eq!(row["exhaustive"], true, "{}: {}", format_label(row), row["reason"]);
        let counts = ["inputs", "misrounded", "wrong_class", "max_distance", "flushed_inputs", "flushed_outputs"]
            .map(|field| (field, 0.0));
        for (field, tolerance) in counts.into_iter().chain([("max_ulp", 1e-6), ("max_ulp_normal", 1e-6)]) {
            if answer[field]
                .parse::<f64>()
                .is_ok_and(|known| (parse_error_value(&row[field]) - known).abs() > tolerance * known)
            {
                mismatches.push(format!("{} {field}: {}, not {}", format_label(row), row[field], answer[field]));
            }
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    known.len()
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn cuda_paths_reproduce_known_answers_in_any_order_and_from_the_cache() {
    let mut program = Program::new();
    for (cache, paths) in [
        ("a", ["precise", "fastmath", "fast"]),
        ("b", ["fast", "fastmath", "precise"]),
        ("b", ["fastmath", "precise", "fast"]),
    ] {
        program.env = vec![("XDG_CACHE_HOME", program.path(cache))];
        assert_eq!(assert_known_answers(&program, &paths), 34);
    }
}

/// Compares `mean_abs` with the rows for `path` from TileLang's script. `options` gives the CLI options for an op.
pub fn assert_known_means(path: &str, options: impl Fn(&str) -> String) {
    let known = parse_csv(include_str!("../../data/tilelang-script-on-h100.csv"));
    let known: Vec<_> = known.iter().filter(|row| row["path"] == path).collect();
    assert!(known.len() >= 9);
    let mut rows = Vec::new();
    for group in known.chunk_by(|a, b| options(&a["op"]) == options(&b["op"])) {
        let ops: Vec<&str> = group.iter().map(|row| row["op"].as_str()).collect();
        rows.extend(Program::new().measure_rows(&format!(
            "--ops {} --inputs uniform --samples 2^26 {}",
            ops.join(","),
            options(ops[0])
        )));
    }
    for (answer, row) in known.iter().zip(rows) {
        let ratio = parse_error_value(&row["mean_abs"]) / answer["mean_abs"].parse::<f64>().unwrap();
        assert!((ratio - 1.0).abs() < 0.05, "{}: {ratio}", format_label(&row));
    }
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn cuda_paths_reproduce_tilelang_mean_errors() {
    for path in ["precise", "fast"] {
        assert_known_means(path, |_| format!("--paths {path}"));
    }
}
