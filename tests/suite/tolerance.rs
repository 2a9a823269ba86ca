//! Tolerances in `compare`, `check` and `generate`, on each evaluator; and the errors over all inputs together.

use serde_json::{Value, json};

use crate::program::{Program, parse_error_value, parse_stored_float};

/// GELU as inference libraries write it: with erf, and with `tanh.approx`.
pub const GELU_OPTIONS: &str = "--ops gelu --dtype bf16 --range -20..20 --paths erf,tanh --tolerance torch \
    --kernel 'erf=cuda:float(x) * 0.5f * (1.0f + erff(float(x) * 0.70710678f))' \
    --kernel 'tanh=cuda:0.5f * float(x) * (1.0f + __tanhf(0.79788456f * (float(x) + 0.044715f * float(x) * float(x) * float(x))))'";

/// `abs` on positive inputs, with an error of 0 to 4 ULP.
const STEPPED_KERNEL: &str =
    "--ops abs --paths k --kernel 'k=cuda:__uint_as_float(__float_as_uint(x) + __float_as_uint(x) % 5)'";

/// The failing intervals of `row`, each as its lower end, its upper end and its count.
fn list_failing_intervals(row: &Value) -> Vec<[f64; 3]> {
    let intervals = row["intervals"].as_array().unwrap().iter().filter(|interval| interval["kind"] == "tolerance");
    let to_triple = |interval: &Value| {
        let [first, last] = ["first", "last"].map(|end| parse_stored_float(&interval[end]));
        [first.min(last), first.max(last), parse_error_value(&interval["count"])]
    };
    intervals.map(to_triple).collect()
}

/// Asserts that the erf variant passes, and that the tanh variant fails on one interval of the negative tail.
pub fn assert_tolerance_separates_gelu_variants(program: &Program) {
    let rows = program.assert_screen_matches_mpfr(GELU_OPTIONS);
    assert_eq!(rows[0]["tolerance"], json!({"atol": 1e-5, "rtol": 1.6e-2}));
    assert_eq!((&rows[0]["tolerance_failures"], &rows[0]["budget"]["proved"]), (&json!(0), &json!(true)));
    assert_eq!(rows[1]["budget"]["met"], false);
    let [[lower, upper, count]] = list_failing_intervals(&rows[1])[..] else { panic!("{}", rows[1]["intervals"]) };
    assert!((-5.0..-4.0).contains(&lower) && (-2.6..-2.0).contains(&upper), "{lower}..{upper}");
    assert!(count > 50.0 && rows[1]["tolerance_failures"] == count as u64, "{count}");
    assert!((lower..=upper).contains(&parse_stored_float(&rows[1]["examples"]["tolerance_failures"]["x"][0])));
}

/// Asserts that errors at the limit pass and those one f64 step over it fail, which takes MPFR.
pub fn assert_limit_is_exact(program: &Program) {
    let count_errors = |min_ulps: u32| (0x3f80_0000..=0x3f80_1000_u32).filter(|code| code % 5 >= min_ulps).count();
    for (atol, min_failing_ulps) in [("0x1p-22", 3), ("0x1.fffffffffffffp-23", 2), ("0", 1)] {
        let row =
            &program.assert_screen_matches_mpfr(&format!("{STEPPED_KERNEL} --range 1..0x1.002p0 --atol {atol}"))[0];
        assert_eq!(row["tolerance_failures"], count_errors(min_failing_ulps), "{atol}");
        assert_eq!(row["settled"], if atol == "0" { 0 } else { count_errors(2) - count_errors(3) }, "{atol}");
    }
}

/// Asserts that a screen counts the same failures as MPFR, and leaves few inputs to it.
pub fn assert_failures_match_mpfr(program: &Program) {
    for options in [
        "exp --paths precise,fast --samples 20000 --rtol 1e-7",
        "exp --paths precise,fast --samples 20000 --atol 1e-30 --rtol 1.3e-6",
        "exp --paths precise,fast --range -87.36..-87.32 --atol 1e-45 --rtol 4e-8",
        "exp --paths precise,fast --range 88.7..88.75 --rtol 5e-8",
        "div --dtype f64 --paths precise --samples 8000 --atol 1e-200 --rtol 8e-17",
    ] {
        for row in program.assert_screen_matches_mpfr(&format!("--ops {options}")) {
            let [failures, settled, inputs] =
                ["tolerance_failures", "settled", "inputs"].map(|key| parse_error_value(&row[key]));
            assert!(failures >= parse_error_value(&row["wrong_class"]) && failures < inputs, "{options}");
            assert!(failures > 0.0 || row["path"] == "precise", "{options}");
            assert!(settled < 0.03 * inputs, "{options}: MPFR evaluated {settled}");
        }
    }
}

#[test]
fn the_torch_tolerance_separates_the_gelu_variants() {
    assert_tolerance_separates_gelu_variants(&Program::without_gpu());
}

#[test]
fn the_cpu_screen_matches_mpfr() {
    assert_limit_is_exact(&Program::without_gpu());
    assert_failures_match_mpfr(&Program::without_gpu());
}

#[test]
fn the_gpu_screen_matches_mpfr() {
    assert_limit_is_exact(&Program::on_mock_gpu());
    assert_failures_match_mpfr(&Program::on_mock_gpu());
}

#[test]
fn a_limit_within_rounding_of_a_transcendental_error_is_decided() {
    let program = Program::without_gpu();
    let exact = rug::Float::with_val(200, 1).exp();
    let error = (exact - std::f32::consts::E).abs().to_f64_round(rug::float::Round::Down);
    for (atol, expected) in [(error, 1), (error.next_up(), 0)] {
        let row = &program.measure_rows(&format!("--ops exp --paths host --range 1..1 --atol {atol:e}"))[0];
        assert_eq!((&row["tolerance_failures"], &row["settled"]), (&json!(expected), &json!(1)));
    }
}

#[test]
fn an_undecided_input_never_passes() {
    let program = Program::without_gpu();
    let row =
        &program.measure_rows("--define s=sin(exp(x)) --paths host --range 1e19..1.000001e19 --atol 9 --out run")[0];
    assert!(row["tolerance_failures"] == 0 && row["undecided"] != 0 && row["budget"]["met"] == false, "{row}");
    assert!(program.run_for_text("check run --atol 9", 1).contains("undecided is"));
}

#[test]
fn shards_merge_to_the_unsharded_result() {
    let program = Program::without_gpu();
    let options = "--ops exp --dtype f16 --paths host --rtol 3e-4";
    let expected = &program.measure_rows(options)[0];
    for index in 1..=3 {
        program.measure_rows(&format!("{options} --shard {index}/3 --out {index}"));
    }
    let merged = &program.run_for_json("report 3 1 2", 0)["rows"][0];
    for field in ["tolerance", "tolerance_failures", "examples", "budget"] {
        assert_eq!(merged[field], expected[field], "{field}");
    }
    assert!(expected["tolerance_failures"] != 0 && list_failing_intervals(merged) == list_failing_intervals(expected));
    for field in ["rms_error", "relative_l2_error", "mean_signed_error"] {
        assert!(
            (parse_error_value(&merged[field]) / parse_error_value(&expected[field]) - 1.0).abs() < 1e-9,
            "{field}"
        );
    }
    program.measure_rows("--ops exp --dtype f16 --paths host --rtol 1e-3 --shard 3/3 --out other");
    assert!(program.run("report 1 2 other").stderr.contains("differ in tolerance"));
}

#[test]
fn the_means_have_their_defined_values() {
    let program = Program::without_gpu();
    program.write("inputs.txt", "3\n-4\n");
    let row = &program.measure_rows("--ops abs --paths k --kernel k=cuda:x --inputs inputs.txt")[0];
    assert_eq!((&row["mean_signed_error"], &row["relative_l2_error"]), (&json!(-4.0), &json!(1.6)));
    assert!((parse_error_value(&row["rms_error"]) - 32f64.sqrt()).abs() < 1e-14 && row["tolerance_failures"].is_null());
}

#[test]
fn check_passes_only_what_the_run_proves() {
    let program = Program::without_gpu();
    // Rounding to f16 exceeds this tolerance where exp(x) is subnormal, which is below -9.7.
    let report = program.run_for_text("compare --ops exp --dtype f16 --paths host --rtol 1e-3 --out run", 0);
    assert!(
        report.contains("No path is within atol 0, rtol 0.001") && report.contains("exceeds the tolerance on"),
        "{report}"
    );
    assert!(program.run_for_text("check run --rtol 1e-3", 1).contains("ulpscope eval exp -0x1"));
    for (fields, status, expected) in [
        ("rtol = 1e-3", 1, "tolerance_failures is"),
        ("rtol = 1e-3\ntolerance_failures = 20000", 0, "passed"),
        ("rtol = 1e-3\nrange = '-9..inf'", 0, "passed"),
        ("tolerance = 'torch'\nrange = '-9..inf'", 0, "passed"),
        ("rtol = 1e-3\nrange = '-inf..0'", 1, "tolerance_failures is"),
        ("rtol = 1e-3\nrange = '-11..0'", 1, "measure it with --range -11..0"),
        ("tolerance = 'torch'", 1, "--atol 1e-5 --rtol 0.001"),
        ("rtol = 1e-4\nrange = '-9..inf'", 1, "--atol 0 --rtol 0.0001"),
        ("max_ulp = 0.25\nrange = '-1e-4..1e-4'", 0, "passed"),
        ("max_ulp = 0.25\nrange = '-1..1'", 1, "max_ulp is"),
        ("rms_error = 1e-3", 1, "rms_error is"),
        ("relative_l2_error = 1e-3", 0, "passed"),
        ("relative_l2_error = 1e-3\nrange = '0..1'", 1, "measure it with --range 0..1"),
        ("atol = inf", 2, "atol is inf"),
        ("tolerance = 'torch'\natol = 1", 2, "either tolerance"),
        ("max_ulp = 1\nrange = '2..1'", 2, "reversed"),
    ] {
        program.write("budget.toml", format!("[[limit]]\npath = 'host'\n{fields}"));
        let outcome = program.run("check run --against budget.toml");
        let text = (outcome.stdout + &outcome.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(outcome.status == status && text.contains(expected), "{fields}: {text}");
    }

    program.measure_rows("--ops exp --dtype f16 --paths host --range 0..1 --out narrow");
    program.write("budget.toml", "[[limit]]\npath = 'host'\nrange = '0..2'\nmax_ulp = 1");
    assert!(program.run_for_text("check narrow --against budget.toml", 1).contains("do not cover"));
    program.write("budget.toml", "[[limit]]\npath = 'host'\ntolerance_failures = 0");
    assert!(program.run_for_text("check narrow --against budget.toml", 1).contains("has no tolerance_failures"));
    program.measure_rows("--ops exp --dtype f16 --paths host --range 0..1 --tolerance torch --out tested");
    program.run_for_text("check tested --tolerance torch", 0);
    program.run_for_text("check tested --against narrow", 0);
    // In a merged run, a row decides for another only on the inputs that the limit covers.
    program.run_for_text("report narrow tested --out same", 0);
    program.run_for_text("check same --tolerance torch", 0);
    program.run_for_text("report run tested --out wider", 0);
    program.run_for_text("check wider --tolerance torch", 1);
    assert!(program.run_for_text("check narrow --against tested", 1).contains("the baseline was measured with"));
}

/// Generates a kernel with `options`, and measures the written file against the same tolerance. Returns its error in ULP.
fn assert_generated_kernel_passes(options: &str) -> f64 {
    let program = Program::without_gpu();
    let output = program.run_for_json(&format!("generate {options} --out kernel"), 0);
    let (op, file) = (options.split(' ').next().unwrap(), output["file"].as_str().unwrap());
    let row = &program.measure_rows(&format!("--ops {options} --paths k --kernel k={file}:generated_{op}"))[0];
    assert_eq!(row["budget"]["proved"], true, "{row}");
    parse_error_value(&row["max_ulp"])
}

#[test]
fn a_generated_kernel_meets_its_tolerance() {
    assert_generated_kernel_passes("exp --dtype f16 --range 1..2 --atol 1e-3 --rtol 4e-3");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn more_generated_kernels_meet_their_tolerance() {
        // A kernel within 2 ULP would not have used its budget.
        assert!(assert_generated_kernel_passes("gelu --dtype bf16 --range -20..20 --tolerance torch") > 2.0);
        assert!(assert_generated_kernel_passes("tanh --range 0.5..0.51 --atol 1e-4 --rtol 1e-5") > 2.0);
    }
}
