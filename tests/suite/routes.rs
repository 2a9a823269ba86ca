//! The routes of a sweep of consecutive inputs give the same rows as the general evaluator.

use serde_json::Value;
use ulpscope::accuracy::ROUTE_VARIABLE;

use crate::program::{Program, find_mismatches, format_label};

/// Asserts that each of `routes` gives the general route's statistics, worst inputs and binade maxima.
pub fn assert_routes_agree(create_program: fn() -> Program, routes: &[&str], options: &str) -> Vec<Value> {
    let measure = |route: &str| {
        let mut program = create_program();
        program.env.push((ROUTE_VARIABLE, route.into()));
        program.measure_rows(options)
    };
    let expected_rows = measure("general");
    assert!(expected_rows.iter().any(|row| row["status"] == "ok"), "{options}");
    let mut mismatches = Vec::new();
    for route in routes {
        for (actual, expected) in measure(route).iter().zip(&expected_rows) {
            mismatches.extend(find_mismatches(actual, expected).into_iter().map(|line| format!("{route}: {line}")));
            let fields = ["examples", "binades", "bounds"].into_iter().filter(|field| actual[field] != expected[field]);
            mismatches.extend(fields.map(|field| {
                format!("{route}: {} {field}: {} against {}", format_label(actual), actual[field], expected[field])
            }));
        }
    }
    assert!(mismatches.is_empty(), "{options}:\n{}", mismatches.join("\n"));
    expected_rows
}

/// A range of about `count` inputs around `center`, which starts and ends inside a tile.
fn format_range(center: f32, count: u32) -> String {
    let [first, last] = [center.to_bits() - count / 2 - 3, center.to_bits() + count / 2].map(f32::from_bits);
    format!("--range {:e}..{:e}", first.min(last), first.max(last))
}

fn assert_runs_match(options: &str, centers: &[f32]) {
    for &center in centers {
        assert_routes_agree(Program::on_mock_gpu, &["memory"], &format!("{options} {}", format_range(center, 70_000)));
    }
}

#[test]
fn runs_of_exp_match_where_it_is_constant_smooth_or_out_of_range() {
    assert_runs_match(
        "--ops exp --paths precise,fast",
        &[1e-20, -3e-7, 1.0, 60.0, 88.722_84, -87.336_55, -200.0, -1e9],
    );
}

#[test]
fn runs_of_sin_match_near_zeros_and_on_huge_angles() {
    assert_runs_match("--ops sin --paths precise,fast", &[1e-20, -1e-6, 0.001, std::f32::consts::PI, 1000.0, -1e20]);
}

#[test]
fn runs_with_some_zero_outputs_match() {
    // The mock's intrinsic rounds to multiples of 2^-19.
    let options = format!("--ops sin --paths precise,fast {}", format_range(std::f32::consts::TAU, 70_000));
    let rows = assert_routes_agree(Program::on_mock_gpu, &["memory"], &options);
    assert_eq!(rows[1]["intervals"][0]["kind"], "zero");
}

#[test]
fn random_inputs_match_when_they_are_sorted() {
    for options in [
        "--ops sin --paths precise,fast --range -7..-0.5",
        "--ops div --paths precise --range 0.5..4,-inf..inf",
        "--ops exp --dtype f64 --paths precise --range 1..2000",
    ] {
        assert_routes_agree(Program::on_mock_gpu, &["sorted"], &format!("{options} --inputs bits --samples 70000"));
    }
}

#[test]
fn a_forced_route_that_does_not_apply_is_an_error() {
    let mut program = Program::on_mock_gpu();
    program.env.push((ROUTE_VARIABLE, "memory".into()));
    let output = program.run("compare --ops exp --paths precise --range 1..1.00001 --no-timing");
    assert!(output.status != 0 && (output.stdout + &output.stderr).contains("consecutive f32 inputs"));
}

mod long {
    use super::*;

    #[test]
    #[ignore = "compiles many kernels for the mock GPU"]
    fn runs_of_other_ops_match() {
        assert_runs_match("--ops log --paths precise,fast", &[1.0, 1e-30, -1.0, 2.0]);
        assert_runs_match("--ops sqrt,tanh,gelu,softplus --paths precise", &[4.0, 1e-10, 12.0, 1e10]);
        assert_runs_match("--ops abs,floor --paths precise", &[-3.0, 0.3]);
        assert_runs_match("--ops exp --out-dtype f16 --paths precise,fast", &[1.0, -12.0, 11.09]);
        assert_runs_match("--ops exp --paths precise,fast --atol 0 --rtol 3e-7", &[1.0, 20.0, -200.0]);
        assert_runs_match("--define 'kink=max(x*x, 2)/x' --paths precise", &[std::f32::consts::SQRT_2]);
        assert_routes_agree(Program::on_mock_gpu, &["memory"], "--ops div --paths precise --range 3..3,1.99..2.01");
    }
}
