//! Tests the catalog's activations, gated ops and gradients.

use ulpscope::{
    number::Dtype,
    ops::{Op, Problem},
};

pub const UNARY_OPS: &str = "elu,mish,hardswish,quick_gelu,softcap,gradients";

/// The correctly rounded f64 value of `op` at `args`.
pub fn round_reference(op: &Op, args: &[f64]) -> f64 {
    let reference = Problem::new(op, Dtype::F64, None).unwrap().reference().unwrap();
    let truth = reference.program.truth(args, reference.result);
    f64::from_bits(truth.unwrap_or_else(|| panic!("{op:?} is undecided at {args:?}")).rounded)
}

pub fn assert_same_value(actual: f64, expected: f64, label: &str) {
    let is_same = actual.to_bits() == expected.to_bits() || (actual.is_nan() && expected.is_nan());
    assert!(is_same, "{label} is {actual:e}, not {expected:e}");
}

#[test]
fn references_equal_mpmath() {
    // From mpmath at 4,000 bits, with each derivative as a difference quotient of the textbook definition.
    let points = [-20.0, -0.75, 1e-10, 1.5];
    let cases = [
        ("elu", [-0.9999999979388464, -0.5276334472589853, 1e-10, 1.5]),
        ("mish", [-4.122307240628761e-08, -0.2764947145054652, 6.00000000032e-11, 1.4033782663958025]),
        ("hardswish", [-0.0, -0.28125, 5.000000000166667e-11, 1.125]),
        ("quick_gelu", [-3.2934102413993715e-14, -0.16360994246536217, 5.0000000004255e-11, 1.3916621984470765]),
        ("softcap", [-18.997448112761244, -0.749943755062039, 1e-10, 1.4995501619410072]),
        ("swiglu", [-1.236692170914122e-07, -0.7218479268553658, 1.500000000075e-10, 3.6790851428713967]),
        ("geglu", [-1.6521744711637403e-87, -0.5099115428479535, 1.5000000001196827e-10, 4.1993675942901385]),
        ("tanh_grad", [1.6993417021166355e-17, 0.5965858082813315, 1.0, 0.18070663892364852]),
        ("sigmoid_grad", [2.061153613941849e-09, 0.21789499376181404, 0.25, 0.14914645207033286]),
        ("silu_grad", [-3.9161918660646786e-08, 0.1574000555032465, 0.50000000005, 1.041294154299143]),
        ("gelu_grad", [-1.1014360483133464e-86, 0.0007742782607648957, 0.5000000000797885, 1.1274691922299795]),
        ("gelu_tanh_grad", [-2.9424328724945027e-259, 0.0010617438625857023, 0.5000000000797885, 1.1277107931514332]),
        ("softplus_grad", [2.0611536181902037e-09, 0.320821300824607, 0.500000000025, 0.8175744761936437]),
    ];
    for (name, values) in cases {
        for (x, expected) in points.into_iter().zip(values) {
            assert_same_value(round_reference(Op::named(name).unwrap(), &[x, 3.0]), expected, &format!("{name}({x})"));
        }
    }
}

#[test]
fn references_have_their_limits_and_signs() {
    let inf = f64::INFINITY;
    let cases = [
        ("elu", [-1.0, -0.0, inf]),
        ("mish", [-0.0, -0.0, inf]),
        ("hardswish", [-0.0, -0.0, inf]),
        ("quick_gelu", [-0.0, -0.0, inf]),
        ("softcap", [-50.0, -0.0, 50.0]),
        ("tanh_grad", [0.0, 1.0, 0.0]),
        ("sigmoid_grad", [0.0, 0.25, 0.0]),
        ("silu_grad", [-0.0, 0.5, 1.0]),
        ("gelu_grad", [-0.0, 0.5, 1.0]),
        ("gelu_tanh_grad", [-0.0, 0.5, 1.0]),
        ("softplus_grad", [0.0, 0.5, 1.0]),
    ];
    for (name, [lower_limit, at_zero, upper_limit]) in cases {
        let points = [(-inf, lower_limit), (-1e300, lower_limit), (-0.0, at_zero), (inf, upper_limit)];
        for (x, expected) in points.into_iter().chain([(f64::NAN, f64::NAN)]) {
            assert_same_value(round_reference(Op::named(name).unwrap(), &[x]), expected, &format!("{name}({x:e})"));
        }
    }
}

mod long {
    use crate::program::Program;

    /// Only the GPU's evaluator has these forms.
    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn asymptotic_forms_agree_with_mpfr() {
        let options = "--ops gelu_grad,gelu_tanh_grad --paths precise --inputs bits --samples 20000";
        Program::on_mock_gpu().assert_screen_matches_mpfr(options);
    }
}
