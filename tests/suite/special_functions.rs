//! Tests the special and exact functions beyond the core: against mpmath, at their limits, and on CUDA's kernels.

use rug::Float;
use serde_json::Value;
use ulpscope::{
    number::{Dtype, Real},
    ops::{Op, Problem},
};

use crate::program::{Program, format_label, parse_csv, parse_error_value};

pub const UNARY_OPS: &str =
    "erfinv,erfcinv,erfcx,normcdf,normcdfinv,j0,j1,y0,y1,i0,i1,rcbrt,digamma,trigamma,logit,sinc";
pub const BINARY_OPS: &str = "rhypot,remainder,copysign,nextafter,fdim,fmin,fmax,ldexp,logaddexp";

/// Asserts that every row was measured, has no undecided input, and left at most `max_fraction` to MPFR.
pub fn assert_screen_decides(rows: &[Value], max_fraction: f64) {
    for row in rows {
        let label = format_label(row);
        assert!(row["status"] == "ok" && row["undecided"] == 0, "{label}: {} {}", row["reason"], row["undecided"]);
        let fraction = parse_error_value(&row["settled"]) / parse_error_value(&row["inputs"]);
        assert!(fraction <= max_fraction, "{label}: MPFR evaluated {} inputs", row["settled"]);
    }
}

#[test]
fn enclosures_contain_the_values_of_mpmath() {
    for case in parse_csv(include_str!("../data/mpmath-values.csv")) {
        let problem = Problem::named(&case["op"], Dtype::F64).unwrap();
        let x = f64::from_bits(problem.read_input(&[&case["x"]]).unwrap()[0]);
        let expected = Float::with_val(256, Float::parse(&case["value"]).unwrap());
        let recording_error = expected.clone().abs() >> 160u32;
        for precision in [64, 320] {
            let enclosure = problem.reference().unwrap().program.enclose(&[Real::exact(x)], precision);
            let (lo, hi) = enclosure.endpoints().unwrap();
            let contains = *lo <= expected.clone() + &recording_error && *hi >= expected.clone() - &recording_error;
            let is_narrow = Float::with_val(32, hi - lo) << (precision - 16) < *expected.as_abs();
            assert!(contains && is_narrow, "{case:?} at {precision} bits: {enclosure:?}");
        }
    }
}

#[test]
fn references_have_the_expected_limits_signs_and_exact_values() {
    let cases = "erfinv -1 = -inf, erfinv -0 = -0, erfinv 1.5 = nan, erfcinv 0 = inf, erfcinv 1 = 0, erfcinv 2 = -inf, \
        erfcinv -1 = nan, erfcx 0 = 1, erfcx inf = 0, erfcx -inf = inf, erfcx -1e30 = inf, normcdf -inf = 0, \
        normcdf -0 = 0.5, normcdf inf = 1, normcdfinv -0 = -inf, normcdfinv 0.5 = 0, normcdfinv 1 = inf, j0 0 = 1, \
        j0 -inf = 0, j1 -0 = -0, j1 -inf = -0, j1 0x1p-149 = 0, y0 -0 = -inf, y0 -1 = nan, y1 inf = 0, y1 -inf = nan, \
        i0 -inf = inf, i1 -1e30 = -inf, i1 0x1p-149 = 0x1p-149, rcbrt -8 = -0.5, rcbrt -0 = -inf, rhypot inf nan = 0, \
        rhypot 0 -0 = inf, remainder 5 2 = 1, remainder 7 2 = -1, remainder -4 2 = -0, remainder 3 inf = 3, \
        remainder 3 0 = nan, copysign 2 -0 = -2, copysign -inf 1 = inf, nextafter 0 -1 = -0x1p-149, \
        nextafter -0x1p-149 1 = -0, nextafter 0 -0 = -0, nextafter 1 0 = 0x1.fffffep-1, nextafter 1 nan = nan, \
        nextafter 0x1.fffffep127 inf = inf, nextafter -inf 0 = -0x1.fffffep127, fdim inf inf = 0, fdim 1 nan = nan, \
        fdim 3 1 = 2, fmin 0 -0 = -0, fmax nan 1 = 1, ldexp 3 -150 = 0x1p-148, ldexp 0 2147483647 = 0, \
        ldexp -1 -2147483648 = -0, ldexp inf -2147483648 = inf, digamma -0 = inf, digamma -2 = nan, \
        digamma -0.5 = 0.0364899740, trigamma -2 = inf, trigamma inf = 0, logit -0 = -inf, logit 0.5 = 0, \
        logit 1 = inf, logit -1e30 = nan, logaddexp -inf -inf = -inf, logaddexp inf inf = inf, logaddexp inf nan = nan, \
        logaddexp 3 -inf = 3, logaddexp 0 0 = 0.6931472, sinc -0 = 1, sinc -3 = 0, sinc inf = 0";
    for case in cases.split(", ") {
        let (call, expected) = case.split_once(" = ").unwrap();
        let tokens: Vec<&str> = call.split(' ').collect();
        let problem = Problem::named(tokens[0], Dtype::F32).unwrap();
        let truth = problem.reference().unwrap().truth(&problem.read_input(&tokens[1..]).unwrap());
        assert_eq!(truth.map(|truth| truth.rounded), ulpscope::expr::read_number(expected, Dtype::F32).ok(), "{case}");
    }
}

#[test]
fn a_huge_value_keeps_its_absolute_error() {
    let problem = Problem::named("logaddexp", Dtype::F64).unwrap();
    let input = problem.read_input(&["1e300", "1e300"]).unwrap();
    let errors = problem.reference().unwrap().truth(&input).unwrap().compute_errors(input[0], Dtype::F64.format());
    assert!((errors.unwrap().absolute - std::f64::consts::LN_2).abs() < 1e-9, "{errors:?}");
}

#[test]
fn nextafter_takes_a_step_of_the_dtype() {
    let cases = [(Dtype::F16, 2f64.powi(-9)), (Dtype::Bf16, 2f64.powi(-6)), (Dtype::F64, 2f64.powi(-51))];
    for op in [Op::named("nextafter").unwrap(), &Op::define("f=nextafter(x, y)").unwrap()] {
        for (dtype, step) in cases {
            let problem = Problem::new(op, dtype, None).unwrap();
            let truth = problem.reference().unwrap().truth(&problem.read_input(&["3", "-1"]).unwrap()).unwrap();
            assert_eq!(truth.to_f64(dtype.format()), 3.0 - step, "{dtype}");
        }
    }
}

/// The inputs include NaNs of both signs, which copysign reads.
#[test]
fn libm_computes_the_exact_functions_exactly() {
    let formula = "--define 'f=ldexp(copysign(x, y), rint(fmod(y, 8)))' --range -1e9..1e9";
    for options in ["--ops remainder,copysign,nextafter,fdim,ldexp", formula] {
        let options = format!("{options} --dtype f32,f64 --paths host --samples 4096");
        for row in Program::without_gpu().assert_screen_matches_mpfr(&options) {
            assert!(row["misrounded"] == 0 && row["undecided"] == 0, "{}: {}", format_label(&row), row["examples"]);
        }
    }
}

#[test]
fn copysign_through_f32_loses_the_sign_of_an_f16_nan() {
    let options = "--ops copysign --dtype f16 --paths precise --samples 2000";
    let row = &Program::without_gpu().assert_screen_matches_mpfr(options)[0];
    assert!(parse_error_value(&row["misrounded"]) > 0.0 && row["worst_x"][1] == "nan", "{}", row["worst_x"]);
}

#[test]
fn formulas_of_the_functions_are_decided() {
    let formulas = ["j0(0.3*x)", "1-sinc(x)", "j1(x)/x", "erfinv(tanh(x))", "i0(x)*exp(-abs(x))", "copysign(x,log(x))"];
    let definitions: String =
        formulas.iter().enumerate().map(|(index, formula)| format!("--define 'f{index}={formula}' ")).collect();
    let options = format!("{definitions} --paths precise --range -20..20 --samples 1024");
    assert_screen_decides(&Program::without_gpu().assert_screen_matches_mpfr(&options), 0.05);
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn the_screen_agrees_with_mpfr_on_cuda_kernels() {
        let options = format!("--ops {UNARY_OPS},{BINARY_OPS} --dtype f32,f64 --paths precise --samples 4096");
        assert_screen_decides(&Program::without_gpu().assert_screen_matches_mpfr(&options), 0.03);
    }
}
