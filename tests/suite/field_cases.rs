//! Publicly reported accuracy failures. A default run must detect each without being given the failing input.
//!
//! They run on the emulator, or on the GPU where there is one, which must be an sm_90.

use serde_json::Value;

use crate::program::{Program, parse_error_value, parse_stored_float};

/// Asserts the result and the correctly rounded value that `eval` gives at `input`. Returns the row of a default run.
fn reproduce_failure(op: &str, options: &str, input: &str, expected_result: f32, expected_rounded: f32) -> Value {
    let program = Program::new();
    let evaluation = program.run_for_json(&format!("eval {op} {input} {options}"), 0);
    let [result, rounded] = [&evaluation["rows"][0]["result"], &evaluation["correctly_rounded"]]
        .map(|value| parse_stored_float(value) as f32);
    let is_near = |a: f32, b: f32| {
        (a.is_nan() && b.is_nan()) || a.to_bits() == b.to_bits() || (b.fract() != 0.0 && (a / b - 1.0).abs() < 1.3e-7)
    };
    assert!(
        is_near(result, expected_result) && is_near(rounded, expected_rounded) && result.to_bits() != rounded.to_bits(),
        "{evaluation}"
    );
    program.measure_rows(&format!("--ops {op} {options}")).remove(0)
}

fn has_interval_at(row: &Value, kind: &str, x: f64) -> bool {
    let contains_x = |interval: &Value| {
        (parse_stored_float(&interval["first"]) - x) * (parse_stored_float(&interval["last"]) - x) <= 0.0
    };
    row["intervals"].as_array().unwrap().iter().any(|interval| interval["kind"] == kind && contains_x(interval))
}

#[test]
fn an_exact_quotient_is_missed() {
    let row = reproduce_failure("div", "--paths precise+approx-div", "4.6875 0.9375", f32::from_bits(0x40a0_0001), 5.0);
    assert!(parse_error_value(&row["families"]["exact_quotient"]["missed_exact"]) > 0.0);
}

#[test]
fn x_over_x_is_not_one() {
    let row = reproduce_failure("div", "--paths fastmath", "3163.328613 3163.328613", f32::from_bits(0x3f7f_ffff), 1.0);
    assert!(parse_error_value(&row["families"]["equal"]["missed_exact"]) > parse_error_value(&row["inputs"]) / 4096.0);
}

#[test]
fn a_huge_divisor_gives_zero() {
    let row = reproduce_failure("div", "--paths fast", "1e38 2e38", 0.0, 0.5);
    let worst = &row["families"]["huge_divisor"]["worst"];
    assert!(
        parse_stored_float(&worst["result"]) == 0.0
            && parse_stored_float(&worst["x"][1]).abs() > 2f64.powi(126)
            && parse_error_value(&worst["rank"]) > 8e6,
        "{worst}"
    );
}

#[test]
fn a_huge_divisor_inside_silu() {
    let row = reproduce_failure(
        "silu",
        "--paths k --kernel 'k=cuda:__fdividef(x, 1+__expf(-x))'",
        "-87.5",
        -0.0,
        -8.734_557e-37,
    );
    assert!(has_interval_at(&row, "zero", -87.5));
}

#[test]
fn a_negative_base_gives_nan() {
    let row = reproduce_failure("pow", "--paths fastmath", "-4 2", f32::NAN, 16.0);
    assert!(
        parse_error_value(&row["families"]["integer_power"]["wrong_class"])
            > parse_error_value(&row["inputs"]) / 4096.0
    );
}

#[test]
fn an_integer_power_accumulates_error() {
    let row = reproduce_failure("powi", "--paths libdevice", "1.0001 5000", 1.648_642_9, 1.648_816_8);
    assert!(parse_error_value(&row["families"]["near_one"]["worst"]["rank"]) > 1459.0);
}

#[test]
fn a_large_angle_loses_precision() {
    let row = reproduce_failure("sin", "--paths fast", "131071", -0.565_731_8, -0.575_241_7);
    let binades = row["binades"]["positive"].as_array().unwrap();
    assert!(binades.iter().any(|run| parse_error_value(&run[0]) <= 16.0
        && parse_error_value(&run[1]) >= 16.0
        && parse_error_value(&run[2]) > 1e5));
}

#[test]
fn an_overflow_inside_a_formula_gives_nan() {
    let options =
        "--define cap=50*tanh(x/50) --paths k --kernel 'k=cuda:50*(expf(x/50)-expf(-x/50))/(expf(x/50)+expf(-x/50))'";
    assert!(has_interval_at(&reproduce_failure("cap", options, "5000", f32::NAN, 50.0), "nan", 5000.0));
}

#[test]
fn the_tail_of_gelu_cancels() {
    assert!(has_interval_at(
        &reproduce_failure("gelu_tanh", "--paths fast", "-4.875", -0.0, -5.237_562e-7),
        "zero",
        -4.875
    ));
}

#[test]
fn a_documented_bound_is_exceeded() {
    let program = Program::new();
    program.measure_rows("--ops cos --out run");
    let report = program.run_for_json("check run --against cuda", 1);
    let violation = &report["violations"][0];
    let message = violation["message"].as_str().unwrap();
    assert!(
        message.contains("reaching 2^-21.2") && message.contains("2^-21.19") && message.ends_with("holds"),
        "{message}"
    );
    assert!(program.run_for_text(violation["eval"].as_str().unwrap(), 0).contains("2^-21.2"));
    assert!(program.run_for_text("eval cos -0x1.c23b94p+0 --paths fast", 0).contains("2^-21.24"));
}
