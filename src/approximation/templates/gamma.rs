//! The all-input templates of tgamma and lgamma, from Stirling's series and the reflection formula.
//!
//! With G = log Γ(1 + |x|), Γ(x) is exp(G)/x for x ≥ 0, and exp(-G)/d with d = -sin(pi |x|)/pi for x < 0.

use std::f64::consts::{LN_2, LOG2_E, PI};

use super::{
    Approximant, Template,
    all_inputs::{Precision, SUBNORMAL_SCALE},
    trigonometric::{build_sinpi_of_magnitude, make_sinpi_fit},
};
use crate::{
    approximation::remez::Fit,
    ir::{Node, Sfu},
};

/// Above this magnitude, Γ overflows or underflows in f32.
const MAX_GAMMA_ARGUMENT: f64 = 64.0;

/// The fit of the P in log Γ(z) = (z - 1/2)(log z - 1) + P(1/z), for z ≥ 1.
fn make_stirling_fit() -> Fit {
    Fit::new("x", "lgamma(1/x) + (1/x - 0.5)*(log(x) + 1)", "1", 0.0, 1.0)
}

/// G for the magnitude `a`, negated if `is_negative`.
fn build_log_factorial<'a>(a: Node<'a>, is_negative: Node<'a>, series: impl Fn(Node<'a>) -> Node<'a>) -> Node<'a> {
    let z = (a + 1).named("z");
    let series = series(z.sfu(Sfu::Rcp).named("inverse"));
    let logarithm = (z - 0.5).fma(z.sfu(Sfu::Lg2).fma(LN_2, -1), series).named("logarithm");
    logarithm.replace_if(is_negative, -logarithm).named("logarithm")
}

/// d, and whether x is a negative integer or -inf.
fn build_divisor<'a>(x: Node<'a>, is_negative: Node<'a>, max_x: f64, sinpi: &[f64]) -> (Node<'a>, Node<'a>) {
    let sine = build_sinpi_of_magnitude(x, |square| square.horner(sinpi));
    let is_pole = (is_negative & !sine.abs().greater_than(0)).named("is_pole");
    (x.min_nan(max_x).replace_if(is_negative, sine * (-1.0 / PI)).named("divisor"), is_pole)
}

pub(super) fn make_tgamma_template(precision: Precision) -> Template {
    let sinpi = precision.fit_secondary(&make_sinpi_fit());
    Template::new("Stirling's series with reflection", Some(make_stirling_fit()), move |x, approximant| {
        let is_negative = x.less_than(0).named("is_negative");
        let a = x.abs().min(MAX_GAMMA_ARGUMENT);
        let logarithm = build_log_factorial(a, is_negative, |inverse| approximant.evaluate(inverse));
        let (divisor, is_pole) = build_divisor(x, is_negative, MAX_GAMMA_ARGUMENT, &sinpi);
        // The divisor is scaled to a normal number, and each of the two roots undoes half of that.
        let (scale, root_scale) =
            if precision.has_wide_range() { (SUBNORMAL_SCALE, SUBNORMAL_SCALE.sqrt()) } else { (1.0, 1.0) };
        let root = ((logarithm * (LOG2_E / 2.0)).sfu(Sfu::Ex2) * root_scale).named("root");
        ((divisor * scale).sfu(Sfu::Rcp) * root * root).named("gamma").replace_if(is_pole, f64::NAN)
    })
}

pub(super) fn make_lgamma_template(precision: Precision) -> Template {
    // Near the roots at 1 and 2 the series cancels, so they are factors of a separate polynomial.
    const CENTER: f64 = 1.625;
    const RADIUS: f64 = 1.0;
    let (target, weight) = ("lgamma(x)/((x - 1)*(x - 2))", "(x - 1)*(x - 2)/lgamma(x)");
    let fit = Fit::new(&format!("x - {CENTER}"), target, weight, CENTER - RADIUS, CENTER + RADIUS);
    // The result also cancels near the negative roots, so the other polynomials have full f32 accuracy.
    let exact = Precision { tolerance: 0.0, ..precision };
    let (sinpi, series) = (exact.fit_secondary(&make_sinpi_fit()), exact.fit_secondary(&make_stirling_fit()));
    let description = "Stirling's series with reflection, or a polynomial near 1 and 2";
    Template::new(description, Some(fit), move |x, approximant: &Approximant| {
        let is_negative = x.less_than(0).named("is_negative");
        let logarithm = build_log_factorial(x.abs(), is_negative, |inverse| inverse.horner(&series));
        let (divisor, is_pole) = build_divisor(x, is_negative, f32::MAX.into(), &sinpi);
        let far =
            precision.build_log2(divisor.abs()).fma(-LN_2, logarithm).replace_if(is_pole, f64::INFINITY).named("far");
        let r = (x - CENTER).named("r");
        let near = ((x - 1) * (x - 2)).named("factor").fma(approximant.evaluate(r), 0).named("near");
        far.replace_if(r.abs().less_than(RADIUS), near)
    })
}
