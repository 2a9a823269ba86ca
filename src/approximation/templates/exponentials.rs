//! The all-input templates of exponentials, logarithms and the hyperbolic functions.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use super::{
    Template,
    all_inputs::{Precision, list_piecewise_templates},
};
use crate::{
    approximation::CatalogOp,
    ir::{Node, Sfu},
};

/// `x` × `factor`, with no instruction for a factor of 1.
fn multiply(x: Node<'_>, factor: f64) -> Node<'_> {
    if factor == 1.0 { x } else { x * factor }
}

fn list_exp_templates(log2_base: f64, precision: Precision) -> Vec<Template> {
    vec![Template::new("ex2", None, move |x, _| {
        precision.build_exp2(multiply(x, log2_base * precision.get_exponent_scale()))
    })]
}

fn list_log_templates(name: &str, factor: f64, precision: Precision) -> Vec<Template> {
    let mut templates = vec![Template::new("lg2", None, move |x, _| multiply(precision.build_log2(x), factor))];
    let shifted = format!("{name}(1 + x)");
    templates.extend(list_piecewise_templates("lg2", (&shifted, 1.0, false), move |x| {
        multiply(precision.build_log2(x), factor)
    }));
    templates
}

/// (exp(|x|) + `sign` × exp(-|x|))/2. The exponential is halved first, so that it overflows only with the result.
fn build_half_sum(x: Node<'_>, sign: f64) -> Node<'_> {
    let half_exp = x.abs().fma(LOG2_E, -1).sfu(Sfu::Ex2).named("half_exp");
    half_exp.sfu(Sfu::Rcp).fma(sign / 4.0, half_exp)
}

/// log(a + `root`), where `root` is sqrt(a² ± 1). Where a² would overflow, it is log(2a).
fn build_log_of_sum<'a>(a: Node<'a>, root: Node<'a>, precision: Precision) -> Node<'a> {
    let sum = (a + root).named("sum");
    if !precision.has_wide_range() {
        return sum.sfu(Sfu::Lg2) * LN_2;
    }
    let is_large = a.greater_than(2f64.powi(60)).named("is_large");
    let logarithm = sum.replace_if(is_large, a).sfu(Sfu::Lg2).named("logarithm");
    logarithm.replace_if(is_large, logarithm + 1) * LN_2
}

pub(super) fn list_templates(op: CatalogOp, precision: Precision) -> Vec<Template> {
    match op {
        CatalogOp::Exp => list_exp_templates(LOG2_E, precision),
        CatalogOp::Exp2 => list_exp_templates(1.0, precision),
        CatalogOp::Exp10 => list_exp_templates(LOG2_10, precision),
        CatalogOp::Expm1 => {
            list_piecewise_templates("ex2", ("expm1(x)", 0.0, false), |x| (x * LOG2_E).sfu(Sfu::Ex2) - 1)
        }
        CatalogOp::Log => list_log_templates("log", LN_2, precision),
        CatalogOp::Log2 => list_log_templates("log2", 1.0, precision),
        CatalogOp::Log10 => list_log_templates("log10", LOG10_2, precision),
        CatalogOp::Log1p => list_piecewise_templates("lg2", ("log1p(x)", 0.0, false), |x| (x + 1).sfu(Sfu::Lg2) * LN_2),
        CatalogOp::Cbrt => vec![Template::new("ex2 of lg2", None, move |x, _| {
            (precision.build_log2(x.abs()) * (1.0 / 3.0)).sfu(Sfu::Ex2).copy_sign(x)
        })],
        CatalogOp::Cosh => vec![Template::new("ex2 and rcp", None, |x, _| build_half_sum(x, 1.0))],
        CatalogOp::Sinh => {
            list_piecewise_templates("ex2 and rcp", ("sinh(x)", 0.0, true), |x| build_half_sum(x, -1.0).copy_sign(x))
        }
        CatalogOp::Tanh => {
            let mut templates = vec![Template::new("tanh", None, |x, _| x.sfu(Sfu::Tanh))];
            templates.extend(list_piecewise_templates("ex2 and rcp", ("tanh(x)", 0.0, true), |x| {
                let denominator = ((x.abs() * (2.0 * LOG2_E)).sfu(Sfu::Ex2) + 1).named("denominator");
                denominator.sfu(Sfu::Rcp).fma(-2, 1).copy_sign(x)
            }));
            templates
        }
        CatalogOp::Asinh => list_piecewise_templates("sqrt and lg2", ("asinh(x)", 0.0, true), move |x| {
            build_log_of_sum(x.abs(), x.fma(x, 1).sfu(Sfu::Sqrt).named("root"), precision).copy_sign(x)
        }),
        CatalogOp::Acosh => vec![Template::new("sqrt and lg2", None, move |x, _| {
            // The minimum makes the sum negative for every x ≤ -1, where cancellation would give zero.
            build_log_of_sum(x, x.fma(x, -1).sfu(Sfu::Sqrt).min_nan(x).named("root"), precision)
        })],
        CatalogOp::Atanh => list_piecewise_templates("two lg2", ("atanh(x)", 0.0, true), |x| {
            ((x + 1).sfu(Sfu::Lg2) - (-x + 1).sfu(Sfu::Lg2)).named("difference") * (LN_2 / 2.0)
        }),
        _ => unreachable!("{op:?} is in another family"),
    }
}
