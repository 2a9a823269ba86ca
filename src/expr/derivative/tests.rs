//! Tests derivatives against difference quotients in MPFR.

use rug::Float;

use super::*;
use crate::number::Real;

const PRECISION: u32 = 1000;
const GELU_TANH: &str = "x/(1 + exp(-x*(sqrt(8/pi) + sqrt(8/pi)*0.044715*(x*x))))";

fn compile(formula: &str) -> Program {
    Program::new(&Ast::parse(formula).unwrap(), &|_| None).unwrap()
}

fn evaluate(program: &Program, args: &[Float], precision: u32) -> Float {
    let args: Vec<Real> = args.iter().cloned().map(Real::Exact).collect();
    program.enclose(&args, precision).endpoints().expect("the value is known").0.clone()
}

/// Compares each order with the forward difference quotient of the order before it.
fn assert_derivatives(formula: &str, point: &[f64]) {
    let point: Vec<Float> = point.iter().map(|&value| Float::with_val(PRECISION, value)).collect();
    for argument in 0..point.len() {
        let mut shifted = point.clone();
        shifted[argument] += Float::with_val(2, 1) >> 200u32;
        for order in 1..=4 {
            let [lower, higher] =
                [order - 1, order].map(|order| compile(formula).differentiate(argument, order).unwrap());
            let expected = (evaluate(&lower, &shifted, PRECISION) - evaluate(&lower, &point, PRECISION)) << 200u32;
            let (actual, expected) = (evaluate(&higher, &point, PRECISION).to_f64(), expected.to_f64());
            assert!(
                (actual - expected).abs() <= 1e-14 * expected.abs() + 1e-40,
                "{formula}, argument {argument}, order {order}: {actual} differs from {expected}"
            );
        }
    }
}

#[test]
fn every_rule_equals_a_difference_quotient() {
    let unary = "neg sqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan sinpi cospi asin acos atan sinh \
                 cosh tanh asinh atanh erf erfc erfcx abs floor ceil trunc round rint";
    for name in unary.split_whitespace() {
        assert_derivatives(&format!("{name}(x*x/3)"), &[1.375]);
    }
    for name in ["add", "sub", "mul", "div", "pow", "atan2", "fmod", "min", "max"] {
        assert_derivatives(&format!("{name}(x*x, y*y*y)"), &[1.75, 1.125]);
    }
    for formula in ["acosh(x)", "root(x, 3)", "x/cosh(x*x)", "x - sin(x)", "select(x < 1, x, exp(x))", GELU_TANH] {
        assert_derivatives(formula, &[1.375]);
    }
}

#[test]
fn a_branch_point_has_the_right_hand_derivative() {
    for formula in ["max(0, x) + log1p(exp(-abs(x)))", "min(x, -x)", "abs(-x)", "max(x*x, 0)", "max(x, nan)"] {
        assert_derivatives(formula, &[0.0]);
    }
}

#[test]
fn an_interval_with_a_branch_point_has_no_derivative() {
    let interval = [Real::Interval(Float::with_val(64, -0.01), Float::with_val(64, 0.01))];
    for formula in ["abs(x)", "max(x, 0)", "floor(x)", "select(x < 0, 1, 2)", "fmod(x + 1, 1)", "atan2(x, -1)"] {
        for order in 1..=4 {
            let enclosure = compile(formula).differentiate(0, order).unwrap().enclose(&interval, 64);
            assert!(matches!(enclosure, Real::Unknown), "{formula}, order {order}");
        }
    }
}

#[test]
fn tails_keep_their_relative_accuracy() {
    for formula in ["tanh(x)", "1/(1 + exp(-x))", "erf(x/8)"] {
        for order in 1..=4 {
            let program = compile(formula).differentiate(0, order).unwrap();
            let [actual, expected] = [64, PRECISION].map(|bits| evaluate(&program, &[Float::with_val(8, 200)], bits));
            assert!(((actual / expected).to_f64() - 1.0).abs() < 1e-12, "{formula}, order {order}");
        }
    }
}

#[test]
fn subexpressions_are_shared() {
    let step_count = compile(GELU_TANH).list_derivatives(0, 4).unwrap().0.count_steps();
    assert!(step_count < 200, "{step_count}");
    assert_eq!(compile("exp(x)").list_derivatives(0, 4).unwrap().1, [1; 5]);
    assert_eq!(compile("x*y + 3").differentiate(0, 2).unwrap().steps, compile("0").steps);
}

#[test]
fn a_function_without_a_rule_is_an_error() {
    let error = compile("within(x)").differentiate(0, 1).unwrap_err();
    assert_eq!(error.to_string(), "the derivative of within is not implemented");
}
