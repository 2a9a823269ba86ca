//! Tolerances, normal inputs and the diff of two paths, on a GPU.

use ulpscope::{
    measure::Comparison,
    number::{Dtype, Tolerance, ToleranceSpec},
    ops::Problem,
    paths::Path,
    results::Row,
};

use crate::{
    path_diff::assert_differences_are_located,
    program::{Program, parse_error_value},
    tolerance::{assert_failures_match_mpfr, assert_limit_is_exact, assert_tolerance_separates_gelu_variants},
};

#[test]
#[ignore = "needs a GPU"]
fn tolerance_failures_match_mpfr() {
    let program = Program::new();
    assert_tolerance_separates_gelu_variants(&program);
    assert_limit_is_exact(&program);
    assert_failures_match_mpfr(&program);
}

#[test]
#[ignore = "needs a GPU"]
fn a_sweep_with_a_pre_pass_has_the_failures_of_the_emulator() {
    let program = Program::new();
    let options = "--ops exp --paths precise,fast --range 0.25..64 --inputs all --rtol 1e-7";
    let [measured, emulated] =
        ["0", "emulator"].map(|device| program.measure_rows(&format!("{options} --device {device}")));
    for (measured, emulated) in measured.iter().zip(&emulated) {
        assert!(parse_error_value(&measured["tolerance_failures"]) > 0.0);
        for field in ["tolerance_failures", "intervals"] {
            assert_eq!(measured[field], emulated[field], "{field}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn normal_inputs_have_the_bits_of_the_cpu_generator() {
    Program::new()
        .assert_screen_matches_mpfr("--ops exp --dtype f32,f64 --paths precise --inputs normal:1,3 --samples 2e5");
}

/// Their accumulators need more than the default 48 KiB of shared memory.
#[test]
#[ignore = "needs a GPU"]
fn eight_kernels_fit_in_one_sweep() {
    let mut comparison = Comparison::new(vec![Problem::named("exp", Dtype::F64).unwrap()]);
    let create_path = |index| Path::kernel(&format!("k{index}=cuda:exp(x)*(1+{index}e-9)"), &[]).unwrap();
    comparison.paths = Some((0..8).map(create_path).collect());
    (comparison.inputs.range, comparison.inputs.samples) = (Some("1..2".into()), Some(100_000));
    (comparison.timing, comparison.tolerance) =
        (false, Some(ToleranceSpec::Fixed(Tolerance { atol: 0.0, rtol: 3.5e-9 })));
    let outcomes: Vec<bool> = comparison.run(&mut ()).unwrap().rows.iter().map(Row::meets_tolerance).collect();
    assert_eq!(outcomes, [true, true, true, true, false, false, false, false]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_diff_locates_the_differences_and_times_both_paths() {
    let diff = assert_differences_are_located(&Program::new());
    assert!((0.05..1.1).contains(&parse_error_value(&diff["speed_ratio"])), "{}", diff["summary"]);
}
