//! The all-input templates of the error functions and the activation functions.

use std::f64::consts::{LOG2_E, SQRT_2};

use super::{
    Template,
    all_inputs::{Precision, list_piecewise_templates},
};
use crate::{
    approximation::{
        CatalogOp,
        remez::{Fit, evaluate_constant},
    },
    ir::{Node, Sfu},
    number::text::format_hex,
};

/// The coefficients of x and x³ in the argument of gelu_tanh's sigmoid.
pub(super) const GELU_TANH_COEFFICIENTS: [&str; 2] = ["sqrt(8/pi)", "sqrt(8/pi)*0.044715"];

/// The fit of log2(`tail`), scaled for [`Precision::build_exp2`], and the x above which `factor` × `tail` underflows.
fn make_log_tail_fit(tail: &str, factor: &str, precision: Precision) -> (Fit, f64) {
    let (product, scale) = (format!("({factor}*{tail})"), precision.get_exponent_scale());
    let limit = precision.find_underflow_limit(&product);
    let weight = format!("log(2)/{scale}*{}", precision.format_underflow_weight(&product));
    (Fit::new("x", &format!("{scale}*log2({tail})"), &weight, 0.0, limit), limit)
}

/// max(x, 0) - |x| × tail(|x|), where the tail is 2 to the power of a polynomial.
fn make_gelu_template(tail: &str, precision: Precision) -> Template {
    let (fit, limit) = make_log_tail_fit(tail, "max(x, 1)", precision);
    Template::new("max(x, 0) minus |x| times ex2 of a polynomial", Some(fit), move |x, approximant| {
        let a = x.abs().min(limit).named("a");
        let tail = precision.build_exp2(approximant.evaluate(a)).named("tail");
        (-a).fma(tail, x.max_nan(-0.0))
    })
}

fn make_erfc_template(precision: Precision) -> Template {
    let (fit, limit) = make_log_tail_fit("erfc(x)", "1", precision);
    Template::new("ex2 of a polynomial", Some(fit), move |x, approximant| {
        let tail = precision.build_exp2(approximant.evaluate(x.abs().min_nan(limit).named("a"))).named("tail");
        tail.replace_if(x.less_than(0), -tail + 2)
    })
}

fn list_erf_templates(precision: Precision) -> Vec<Template> {
    let limit = Precision::find_limit("erfc(x)", 2f64.powi(-(precision.result_format.mantissa_bits as i32) - 3));
    let tanh_fit = Fit::new("x^2", "atanh(erf(x))/x", "x*(1 - erf(x)^2)/erf(x)", 0.0, limit);
    let make_tanh_template = |is_clamped: bool| {
        Template::new("tanh of an odd polynomial", Some(tanh_fit.clone()), move |x, approximant| {
            approximant.evaluate_odd(if is_clamped { x.clamp_magnitude(limit).named("r") } else { x }).sfu(Sfu::Tanh)
        })
    };
    // Without the clamp, the polynomial must stay large above the limit. Only a 16-bit search checks that.
    let unclamped = precision.dtype.is_half().then(|| make_tanh_template(false));
    let odd_fit = Fit::new("x^2", "erf(x)/x", "x/erf(x)", 0.0, limit);
    let odd = Template::new("a clamp and an odd polynomial", Some(odd_fit), move |x, approximant| {
        approximant.evaluate_odd(x.clamp_magnitude(limit).named("r"))
    });
    let tail = precision.fit_secondary(&Fit::new("x - 1", "log2(erfc(x))", "erfc(x)", 1.0, limit));
    let small_fit = Fit::new("x^2", "erf(x)/x", "x/erf(x)", 0.0, 1.0);
    let piecewise =
        Template::new("an odd polynomial up to 1, and then ex2 of another", Some(small_fit), move |x, approximant| {
            let complement =
                (x.abs().min(limit) - 1).named("r").horner_tunable(&tail).sfu(Sfu::Ex2).named("complement");
            approximant.evaluate_odd(x).replace_if(x.abs().greater_than(1), (-complement + 1).copy_sign(x))
        });
    unclamped.into_iter().chain([make_tanh_template(true), odd, piecewise]).collect()
}

/// Templates for sigmoid(x × Q(x²)), times x if `has_factor_x`. `argument` has the coefficients of Q.
fn list_sigmoid_templates(argument: &[&str], has_factor_x: bool, precision: Precision) -> Vec<Template> {
    // The denominator is scaled by 2^-shift, so that it is finite while the result is subnormal.
    let shift = if precision.has_wide_range() { 40.0 } else { 0.0 };
    let scale = f64::exp2(-shift);
    let limit = precision.find_underflow_limit(&format!("x*sigmoid({})", format_negated_argument(argument)));
    let slopes: Vec<f64> = argument.iter().map(|text| evaluate_constant(text).to_f64() * -LOG2_E).collect();
    let make_template = |description: &str, fit: Option<Fit>| {
        let (slopes, uses_rcp) = (slopes.clone(), fit.is_none());
        Template::new(description, fit, move |x, approximant| {
            let x = if uses_rcp && !has_factor_x { x } else { x.max_nan(-limit).named("clamped") };
            let slope = (x * x).named("x2").horner(&slopes);
            let exponent = (if shift == 0.0 { x * slope } else { x.fma(slope, -shift) }).named("exponent");
            let denominator = (exponent.sfu(Sfu::Ex2) + scale).named("denominator");
            let sigmoid = if uses_rcp {
                let inverse = denominator.sfu(Sfu::Rcp);
                if shift == 0.0 { inverse } else { inverse * scale }
            } else {
                let estimate = estimate_reciprocal(denominator);
                approximant.evaluate((denominator * estimate).named("product")) * estimate
            };
            if has_factor_x { sigmoid.named("sigmoid") * x } else { sigmoid }
        })
    };
    let (lower, upper) = ((2.0 - ESTIMATE_OFFSET) / 2.0, (3.0 - ESTIMATE_OFFSET) * (3.0 - ESTIMATE_OFFSET) / 8.0);
    let correction =
        Fit::new("x", &format!("{}/x", format_hex(scale)), &format!("x/{}", format_hex(scale)), lower, upper);
    vec![
        make_template("ex2, and a reciprocal from an integer estimate", Some(correction)),
        make_template("ex2 and rcp", None),
    ]
}

/// The expression -x × Q(x²), where Q has `coefficients`.
fn format_negated_argument(coefficients: &[&str]) -> String {
    let terms =
        coefficients.iter().enumerate().map(|(index, coefficient)| format!(" - {coefficient}*x^{}", 2 * index + 1));
    std::iter::once("0".into()).chain(terms).collect()
}

/// The offset, in binades, for which x × `estimate_reciprocal`(x) varies least: by 3%.
const ESTIMATE_OFFSET: f64 = 2.0 - SQRT_2;

/// A multiple of 1/x, from one integer subtraction. It frees the special-function unit, which `ex2` already occupies.
fn estimate_reciprocal(x: Node<'_>) -> Node<'_> {
    let bits = x.bitcast();
    let minuend = 2.0 * f64::from(1f32.to_bits()) - (ESTIMATE_OFFSET * f64::from(1 << 23)).round();
    (bits.constant(minuend) - bits).bitcast().named("estimate")
}

/// `sign` × softplus(`sign` × x), with log1p(e) as e × P(e) for e = exp(-|x|).
fn make_softplus_template(sign: f64, precision: Precision) -> Template {
    // e is scaled by 2^shift, so that `ex2` does not flush it while the result is subnormal. P undoes the scaling.
    let shift = if precision.has_wide_range() { 13.0 } else { 0.0 };
    let target = format!("log1p(x/2^{shift})/x");
    let fit = Fit::new("x", &target, &format!("1/({target})"), 0.0, f64::exp2(shift));
    Template::new("the asymptote plus a polynomial in ex2", Some(fit), move |x, approximant| {
        let e = x.abs().fma(-LOG2_E, shift).sfu(Sfu::Ex2).named("e");
        let poly = approximant.evaluate(e);
        if sign > 0.0 { e.fma(poly, x.max(0)) } else { (-e).fma(poly, x.min(-0.0)) }
    })
}

/// x n/(n + 2), where n = e (e + 2) and e = exp(x).
fn make_mish_template(precision: Precision) -> Template {
    /// The quotient rounds to 1 from here on.
    const SATURATION_LIMIT: f64 = 10.0;
    let limit = precision.find_underflow_limit("x*exp(-x)");
    Template::new("ex2 and rcp", None, move |x, _| {
        let x = x.max_nan(-limit).named("clamped");
        let e = precision.build_exp2(x.min(SATURATION_LIMIT) * (LOG2_E * precision.get_exponent_scale())).named("e");
        let n = ((e + 2) * e).named("n");
        (n + 2).sfu(Sfu::Rcp) * n * x
    })
}

fn list_softcap_templates() -> Vec<Template> {
    const CAP: f64 = 50.0;
    /// Beyond this, the subtraction from 1 loses under four bits.
    const RADIUS: f64 = 6.0;
    let fit = Fit::new("x^2", "softcap(x)/x", "x/softcap(x)", 0.0, RADIUS);
    let piecewise = Template::new("ex2 and rcp, or a polynomial near 0", Some(fit), |x, approximant| {
        let denominator = ((x * (2.0 * LOG2_E / CAP)).sfu(Sfu::Ex2) + 1).named("denominator");
        let far = denominator.sfu(Sfu::Rcp).fma(-2.0 * CAP, CAP).named("far");
        far.replace_if(x.abs().less_than(RADIUS), approximant.evaluate_odd(x).named("near"))
    });
    vec![Template::new("tanh", None, |x, _| (x * CAP.recip()).sfu(Sfu::Tanh) * CAP), piecewise]
}

fn list_elu_templates() -> Vec<Template> {
    let templates = list_piecewise_templates("ex2", ("expm1(x)", 0.0, false), |x| (x * LOG2_E).sfu(Sfu::Ex2) - 1);
    let add_positive_branch = |Template { description, fit, body, .. }| {
        Template::new(description, fit, move |x, approximant| body(x, approximant).replace_if(x.greater_than(0), x))
    };
    templates.into_iter().map(add_positive_branch).collect()
}

pub(super) fn list_templates(op: CatalogOp, precision: Precision) -> Vec<Template> {
    match op {
        CatalogOp::Erf => list_erf_templates(precision),
        CatalogOp::Erfc => vec![make_erfc_template(precision)],
        CatalogOp::Sigmoid => list_sigmoid_templates(&["1"], false, precision),
        CatalogOp::Silu => list_sigmoid_templates(&["1"], true, precision),
        CatalogOp::Gelu => vec![make_gelu_template("(erfc(x*sqrt(0.5))/2)", precision)],
        CatalogOp::GeluTanh => {
            let tail = format!("sigmoid({})", format_negated_argument(&GELU_TANH_COEFFICIENTS));
            let mut templates = vec![make_gelu_template(&tail, precision)];
            templates.extend(list_sigmoid_templates(&GELU_TANH_COEFFICIENTS, true, precision));
            templates
        }
        CatalogOp::Softplus => vec![make_softplus_template(1.0, precision)],
        CatalogOp::Logsigmoid => vec![make_softplus_template(-1.0, precision)],
        CatalogOp::Elu => list_elu_templates(),
        CatalogOp::Mish => vec![make_mish_template(precision)],
        CatalogOp::Hardswish => vec![Template::new("two clamps", None, |x, _| {
            let x = x.max_nan(-3).named("clamped");
            ((x + 3) * (1.0 / 6.0)).min(1) * x
        })],
        CatalogOp::QuickGelu => list_sigmoid_templates(&["1.702"], true, precision),
        CatalogOp::Softcap => list_softcap_templates(),
        _ => unreachable!("{op:?} is in another family"),
    }
}
