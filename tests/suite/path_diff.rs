//! The diff of two paths: its largest differences, its intervals and its summary.

use serde_json::{Value, json};

use crate::program::{Program, parse_stored_float};

/// The two differ by 3 ULP on 1.99..2.01, which spans two binades, by 7 ULP at two inputs, and by a NaN at 2.02.
const OPTIONS: &str = "diff --ops abs --range 1.98..2.03 --paths a,b --kernel a=cuda:x --kernel \
    'b=cuda:__uint_as_float(x == 2.02f ? 0x7fc00000 : __float_as_uint(x) + \
    (x == 1.995f || x == 2.005f ? 7 : x >= 1.99f && x <= 2.01f ? 3 : 0))'";

/// Asserts every value that follows from the kernels of [`OPTIONS`], and returns the diff.
pub fn assert_differences_are_located(program: &Program) -> Value {
    let diff = program.run_for_json(OPTIONS, 1)[0].clone();
    let differing_count = 2.01f32.to_bits() - 1.99f32.to_bits() + 2;
    assert_eq!((&diff["differing"], &diff["class_mismatches"]), (&json!(differing_count), &json!(1)));
    assert_eq!((&diff["max_distance"]["value"], &diff["max_abs"]["value"]), (&json!(7), &json!(7.0 * 2f64.powi(-22))));
    let interval = &diff["intervals"][0];
    let inputs = [&diff["max_distance"]["x"][0], &diff["max_abs"]["x"][0], &interval["first"], &interval["last"]];
    assert_eq!(inputs.map(parse_stored_float), [1.995f32, 2.005, 1.99, 2.02].map(f64::from));
    assert_eq!(interval["count"], differing_count);
    let summary = diff["summary"].as_str().unwrap();
    assert!(
        summary.contains("`a` and `b` differ on") && summary.contains("x in 1.99..2.02") && summary.contains("7 ULP"),
        "{summary}"
    );
    diff
}

#[test]
fn an_emulated_diff_has_instruction_counts_and_no_speed() {
    let program = Program::without_gpu();
    let diff = assert_differences_are_located(&program);
    assert!(diff["speed_ratio"].is_null() && diff["summary"].as_str().unwrap().contains("static instructions"));
    assert_eq!(program.run_for_text(OPTIONS, 1).lines().last(), diff["summary"].as_str());
}

#[test]
fn a_gpu_diff_has_a_speed_ratio() {
    let diff = assert_differences_are_located(&Program::on_mock_gpu());
    let [first, second] = [0, 1].map(|index| diff["timings"][index]["compute_gops"].as_f64().unwrap());
    assert!(diff["speed_ratio"] == second / first && diff["summary"].as_str().unwrap().contains("G results/s"));
}
