//! The all-input templates of the derivatives of activation functions.

use std::f64::consts::LOG2_E;

use super::{Template, activations::GELU_TANH_COEFFICIENTS, all_inputs::Precision};
use crate::{
    approximation::{
        CatalogOp,
        remez::{Fit, bisect, evaluate_at, evaluate_constant, split_constant},
    },
    ir::{Node, Sfu},
    number::text::format_hex,
};

/// `scale` × e/(1 + e)², where e = exp(-`rate` × |x|).
fn make_bell_template(rate: f64, scale: f64, precision: Precision) -> Template {
    Template::new("ex2 and rcp", None, move |x, _| {
        let e = precision.build_exp2(x.abs() * (-rate * LOG2_E * precision.get_exponent_scale())).named("e");
        let inverse = (e + 1).sfu(Sfu::Rcp).named("inverse");
        let quotient = e * inverse * inverse;
        if scale == 1.0 { quotient } else { quotient * scale }
    })
}

/// g(x) from `tail`, which is g(-|x|), where g(x) + g(-x) = 1.
fn reflect_tail<'a>(x: Node<'a>, tail: Node<'a>) -> Node<'a> {
    tail.named("tail").replace_if(x.greater_than(0), -tail + 1)
}

/// The derivative `name` of x × sigmoid(w), where w = x × Q(x²) and `coefficients` has those of Q.
///
/// With a = |x| and e = exp(-w(a)), its tail is e (1 + e - a w'(a))/(1 + e)².
fn make_sigmoid_gate_template(name: &str, coefficients: &[&str], precision: Precision) -> Template {
    let limit = precision.find_underflow_limit(&format!("-{name}(-max(x, 3))"));
    let coefficients = coefficients.iter().map(|text| evaluate_constant(text).to_f64());
    let exponents: Vec<f64> =
        coefficients.clone().map(|value| value * -LOG2_E * precision.get_exponent_scale()).collect();
    let slopes: Vec<f64> = coefficients.zip(0..).map(|(value, index)| value * f64::from(2 * index + 1)).collect();
    Template::new("ex2 and rcp", None, move |x, _| {
        let a = x.abs().min_nan(limit).named("a");
        let square = (a * a).named("a2");
        let e = precision.build_exp2(a * square.horner(&exponents)).named("e");
        let inverse = (e + 1).sfu(Sfu::Rcp).named("inverse");
        let factor = ((-a).fma(square.horner(&slopes), 1) + e).named("factor");
        reflect_tail(x, factor * inverse * inverse * e)
    })
}

/// The tail is (root - |x|) times 2 to the power of a polynomial.
fn make_gelu_template(precision: Precision) -> Template {
    let root = format_hex(bisect((0.5, 1.0), |x| evaluate_at("gelu_grad(-x)", x) > 0.0));
    let (high, low) = split_constant(&root);
    let (magnitude, scale) = ("(-gelu_grad(-max(x, 2)))", precision.get_exponent_scale());
    let limit = precision.find_underflow_limit(magnitude);
    let weight = format!("log(2)/{scale}*{}", precision.format_underflow_weight(magnitude));
    let fit = Fit::new("x", &format!("{scale}*log2(gelu_grad(-x)/({root} - x))"), &weight, 0.0, limit);
    Template::new("the distance from the root times ex2 of a polynomial", Some(fit), move |x, approximant| {
        let a = x.abs().min_nan(limit).named("a");
        reflect_tail(x, precision.build_exp2(approximant.evaluate(a)) * ((-a + high) + low).named("distance"))
    })
}

pub(super) fn make_template(op: CatalogOp, precision: Precision) -> Template {
    match op {
        CatalogOp::TanhGrad => make_bell_template(2.0, 4.0, precision),
        CatalogOp::SigmoidGrad => make_bell_template(1.0, 1.0, precision),
        CatalogOp::SiluGrad => make_sigmoid_gate_template("silu_grad", &["1"], precision),
        CatalogOp::GeluTanhGrad => make_sigmoid_gate_template("gelu_tanh_grad", &GELU_TANH_COEFFICIENTS, precision),
        CatalogOp::GeluGrad => make_gelu_template(precision),
        _ => unreachable!("{op:?} is in another family"),
    }
}
