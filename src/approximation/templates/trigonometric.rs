//! The all-input templates of the trigonometric functions and their inverses. Angles are reduced to half turns.

use std::f64::consts::{FRAC_PI_2, PI};

use super::{ROUNDER, Template, all_inputs::Precision, double};
use crate::{
    approximation::{
        CatalogOp,
        remez::{Fit, split_constant},
    },
    ir::{Node, Rounding, Sfu, Type},
};

/// The largest magnitude that the f32 reduction handles. It exceeds every finite f16.
const MAX_SMALL_ANGLE: f64 = 65536.0;
/// The bound on a reduced angle. It exceeds 1/2 because the quotient comes from an f32 reciprocal of pi.
const MAX_REDUCED_ANGLE: f64 = 0.502;

/// The integer nearest to x × `multiple`/pi, in the low bits of an i32, and the remainder.
fn reduce_angle(x: Node<'_>, multiple: f64) -> (Node<'_>, Node<'_>) {
    let (high, low) = split_constant("1/pi");
    let biased = x.fma(high * multiple, ROUNDER).named("biased");
    let n = (biased - ROUNDER).named("n");
    (biased.bitcast(), x.fma(low * multiple, x.fma(high * multiple, -n)).named("r"))
}

/// The r with cos(x) = sin(pi r).
fn reduce_cosine_angle(x: Node<'_>) -> Node<'_> {
    // Unlike `ROUNDER`, this is still an f32 after subtracting 1/2.
    const POSITIVE_ROUNDER: f64 = (1 << 23) as f64;
    let ((high, low), a) = (split_constant("1/pi"), x.abs());
    let biased = a.fma_down(high, POSITIVE_ROUNDER).named("biased");
    let n = (biased - (POSITIVE_ROUNDER - 0.5)).named("n");
    a.fma(-low, a.fma(-high, n)).named("r").negate_if_odd(biased.bitcast())
}

/// As [`reduce_angle`], for x × `multiple`/pi + `shift` and any x. It computes in f64.
fn reduce_large_angle(x: Node<'_>, multiple: f64, shift: f64, precision: Precision) -> (Node<'_>, Node<'_>) {
    let wide = x.convert(Type::F64);
    let wide = (if multiple == 1.0 { wide } else { wide * multiple }).named("wide");
    let (biased, remainder) = double::reduce_large_angle(wide, shift, precision.dtype.format().mantissa_bits + 1);
    (biased.low_word(), remainder.convert(Type::F32))
}

/// `usual`, with a branch to `build_rare` for large angles if the type has any.
fn branch_if_large<'a>(
    x: Node<'a>,
    usual: Node<'a>,
    precision: Precision,
    build_rare: impl Fn() -> Node<'a>,
) -> Node<'a> {
    if precision.has_wide_range() {
        usual.branch_if(x.abs().greater_than(MAX_SMALL_ANGLE), build_rare())
    } else {
        usual
    }
}

fn make_sine_fit() -> Fit {
    Fit::new("x^2", "sinpi(x)/x", "x/sinpi(x)", 0.0, MAX_REDUCED_ANGLE)
}

fn make_sine_template(is_cosine: bool, precision: Precision) -> Template {
    Template::new("reduction by pi and an odd polynomial", Some(make_sine_fit()), move |x, approximant| {
        let apply_sign = |(quotient, remainder)| Node::negate_if_odd(remainder, quotient);
        let small = (if is_cosine { reduce_cosine_angle(x) } else { apply_sign(reduce_angle(x, 1.0)) }).named("r");
        let build_large = || apply_sign(reduce_large_angle(x, 1.0, if is_cosine { 0.5 } else { 0.0 }, precision));
        approximant.evaluate_odd(branch_if_large(x, small, precision, build_large).named("r"))
    })
}

fn make_tangent_template(precision: Precision) -> Template {
    /// tan(x), from the tangent of its remainder modulo pi/2.
    fn invert_if_odd<'a>(tangent: Node<'a>, quotient: Node<'a>) -> Node<'a> {
        let tangent = tangent.named("tangent");
        (-tangent).sfu(Sfu::Rcp).replace_if((quotient & 1).equals(0), tangent).named("tangent")
    }
    let fit = Fit::new("x^2", "tan(pi/2*x)/x", "x/tan(pi/2*x)", 0.0, MAX_REDUCED_ANGLE);
    let large_coefficients = precision.fit_secondary(&fit);
    Template::new("reduction by pi/2, an odd polynomial and rcp", Some(fit), move |x, approximant| {
        let (quotient, r) = reduce_angle(x, 2.0);
        let build_large = || {
            let (quotient, r) = reduce_large_angle(x, 2.0, 0.0, precision);
            invert_if_odd((r.named("r") * r).named("square").horner(&large_coefficients) * r, quotient)
        };
        branch_if_large(x, invert_if_odd(approximant.evaluate_odd(r), quotient), precision, build_large)
            .named("tangent")
    })
}

/// |x| modulo 2, in [-1, 1]. It is NaN for an infinity.
fn reduce_modulo_two(x: Node<'_>) -> Node<'_> {
    (x.abs() * 0.5).round(Rounding::NearestEven).fma(-2, x.abs()).named("r")
}

/// The fit of P in sin(pi r) = (r - r³) P(r²).
pub(super) fn make_sinpi_fit() -> Fit {
    Fit::new("x^2", "sinpi(x)/(x - x^3)", "(x - x^3)/sinpi(x)", 0.0, 1.0)
}

/// sin(pi |x|), which is +0 at the integers. `evaluate_polynomial` is the P of [`make_sinpi_fit`].
pub(super) fn build_sinpi_of_magnitude<'a>(
    x: Node<'a>,
    evaluate_polynomial: impl Fn(Node<'a>) -> Node<'a>,
) -> Node<'a> {
    let r = reduce_modulo_two(x);
    let square = (r * r).named("square");
    // Adding +0 turns the -0 at r = -1 into +0.
    (r * (-r).fma(r, 1)).named("factor").fma(evaluate_polynomial(square), 0).named("sine")
}

/// The fit of t/sin(t) as a polynomial in cos(t). It has no singularity for t in [0, pi/2].
fn make_angle_fit() -> Fit {
    Fit::new("x", "acos(x)/sqrt(1 - x^2)", "sqrt(1 - x^2)/acos(x)", 0.0, 1.0)
}

fn list_atan_templates() -> Vec<Template> {
    let from_cosine =
        Template::new("rsqrt and a polynomial in the cosine", Some(make_angle_fit()), |x, approximant| {
            let x = x.clamp_magnitude(2f64.powi(30)).named("clamped");
            let cosine = x.fma(x, 1).sfu(Sfu::Rsqrt).named("cosine");
            (x * cosine).named("sine") * approximant.evaluate(cosine)
        });
    let fit = Fit::new("x^2", "atan(x)/x", "x/atan(x)", 0.0, 1.0);
    let reflected = Template::new("rcp above 1 and an odd polynomial", Some(fit), |x, approximant| {
        let is_large = x.abs().greater_than(1).named("is_large");
        let angle = approximant.evaluate_odd(x.replace_if(is_large, x.sfu(Sfu::Rcp)).named("r")).named("angle");
        angle.replace_if(is_large, x.constant(FRAC_PI_2).copy_sign(x) - angle)
    });
    vec![from_cosine, reflected]
}

pub(super) fn list_templates(op: CatalogOp, precision: Precision) -> Vec<Template> {
    let template = match op {
        CatalogOp::Sin | CatalogOp::Cos => make_sine_template(op == CatalogOp::Cos, precision),
        CatalogOp::Tan => make_tangent_template(precision),
        CatalogOp::Sinpi => {
            Template::new("reduction modulo 2 and a polynomial", Some(make_sinpi_fit()), |x, approximant| {
                build_sinpi_of_magnitude(x, |square| approximant.evaluate(square)).xor_sign(x)
            })
        }
        CatalogOp::Cospi => {
            Template::new("reduction modulo 2 and an odd polynomial", Some(make_sine_fit()), |x, approximant| {
                approximant.evaluate_odd((-reduce_modulo_two(x).abs() + 0.5).named("r"))
            })
        }
        CatalogOp::Asin => {
            Template::new("sqrt and a polynomial in the cosine", Some(make_angle_fit()), |x, approximant| {
                approximant.evaluate((-x).fma(x, 1).sfu(Sfu::Sqrt).named("cosine")) * x
            })
        }
        CatalogOp::Acos => {
            let fit = Fit::new("x", "acos(x)/sqrt(1 - x)", "sqrt(1 - x)/acos(x)", 0.0, 1.0);
            Template::new("sqrt times a polynomial", Some(fit), |x, approximant| {
                let angle =
                    ((-x.abs() + 1).sfu(Sfu::Sqrt).named("root") * approximant.evaluate(x.abs())).named("angle");
                angle.replace_if(x.less_than(0), -angle + PI)
            })
        }
        CatalogOp::Atan => return list_atan_templates(),
        _ => unreachable!("{op:?} is in another family"),
    };
    vec![template]
}
