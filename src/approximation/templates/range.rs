//! The op-specific templates for a finite range, with f32 accuracy. They handle no special values.

use std::f64::consts::FRAC_PI_2;

use strum::VariantArray;

use super::{Approximant, ROUNDER, Template, scale_by_exponent};
use crate::{
    approximation::{
        CatalogOp, Task,
        remez::{Fit, evaluate_at, evaluate_constant, split_constant},
    },
    ir::{Node, Sfu, Type},
    number::{Dtype, text::format_hex},
};

const EXPONENT_BITS: i32 = 0x7f80_0000;

/// A method of computing 2^(x × `log2_base`) on the special-function unit, in order of accuracy.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::VariantArray)]
enum Ex2Method {
    #[strum(to_string = "ex2")]
    Direct,
    #[strum(to_string = "ex2 with a correction")]
    Corrected,
    #[strum(to_string = "ex2 after reduction to the nearest integer")]
    Nearest,
    #[strum(to_string = "ex2 of the fraction")]
    Fraction,
}

fn build_ex2<'a>(x: Node<'a>, log2_base: &str, method: Ex2Method) -> Node<'a> {
    let (high, low) = split_constant(log2_base);
    if matches!(method, Ex2Method::Direct | Ex2Method::Corrected) {
        let t = (x * high).named("t");
        let estimate = t.sfu(Sfu::Ex2).named("estimate");
        return if method == Ex2Method::Direct {
            estimate
        } else {
            (x.fma(low, x.fma(high, -t)) * evaluate_constant("log(2)").to_f64()).fma(estimate, estimate)
        };
    }
    let biased =
        (if method == Ex2Method::Nearest { x.fma(high, ROUNDER) } else { x.fma_down(high, ROUNDER) }).named("biased");
    let fraction = x.fma(low, x.fma(high, -(biased - ROUNDER))).named("fraction");
    scale_by_exponent(fraction.sfu(Sfu::Ex2), biased)
}

/// The P in f(r) = 1 + r P(r), where f is exp or exp2.
fn make_exponential_fit(f: &str, limit: f64) -> Fit {
    Fit::new("x", &format!("({f}(x) - 1)/x"), &format!("x/{f}(x)"), -limit, limit)
}

/// One template for each method of computing exp(`sign` × x). `finish` takes x and that value.
fn list_exp_templates(
    sign: f64,
    suffix: &str,
    finish: impl for<'a> Fn(Node<'a>, Node<'a>) -> Node<'a> + Copy + Send + Sync + 'static,
) -> Vec<Template> {
    let (fit, log2_base) = (make_exponential_fit("exp", 0.3466), if sign < 0.0 { "-1/log(2)" } else { "1/log(2)" });
    let with_sfu = |&method: &Ex2Method| {
        Template::new(format!("{method}{suffix}"), None, move |x, _| finish(x, build_ex2(x, log2_base, method)))
    };
    let with_polynomial = |steps: usize| {
        Template::new(
            format!("reduction by log(2) in {steps} step(s){suffix}"),
            Some(fit.clone()),
            move |x, approximant| {
                let ((high, low), biased) =
                    (split_constant("log(2)"), x.fma(evaluate_constant(log2_base).to_f64(), ROUNDER));
                let n = (biased - ROUNDER).named("n");
                let r = [high, low][..steps]
                    .iter()
                    .fold(if sign < 0.0 { -x } else { x }, |r, part| n.fma(-part, r))
                    .named("r");
                finish(x, scale_by_exponent(approximant.evaluate(r).fma(r, 1), biased))
            },
        )
    };
    Ex2Method::VARIANTS.iter().map(with_sfu).chain([1, 2].map(with_polynomial)).collect()
}

fn list_exp2_templates() -> Vec<Template> {
    let reduced =
        Template::new("reduction to the nearest integer", Some(make_exponential_fit("exp2", 0.5)), |x, approximant| {
            let biased = (x + ROUNDER).named("biased");
            let r = (x - (biased - ROUNDER)).named("r");
            scale_by_exponent(approximant.evaluate(r).fma(r, 1), biased)
        });
    vec![Template::new("ex2", None, |x, _| x.sfu(Sfu::Ex2)), reduced]
}

fn list_sigmoid_templates(times_x: bool) -> Vec<Template> {
    let with = |corrects: bool| {
        list_exp_templates(-1.0, if corrects { ", then rcp with a correction" } else { ", then rcp" }, move |x, e| {
            let r = (e + 1).sfu(Sfu::Rcp).named("r");
            let (numerator, first) = if times_x { (x, x * r) } else { (x.constant(1.0), r) };
            // The residual uses 1 + e before rounding.
            if corrects { (-first).fma(e, numerator - first).fma(r, first) } else { first }
        })
    };
    [false, true].into_iter().flat_map(with).collect()
}

/// Returns f, n/unit and unit, where x = 2^n (1 + f) and 1 + f is in [`min_mantissa`, 2 × `min_mantissa`).
fn split_exponent(x: Node<'_>, min_mantissa: f32) -> (Node<'_>, Node<'_>, f64) {
    let bits = x.bitcast();
    let exponent = ((bits - min_mantissa.to_bits() as i32) & (-1 << 23)).named("exponent");
    ((bits - exponent).bitcast() - 1, exponent.convert(Type::F32), 2f64.powi(-23))
}

/// As [`split_exponent`], for 1 + x. With `min_mantissa` at 3/4, f is exact.
fn split_exponent_of_one_plus(x: Node<'_>, min_mantissa: f32) -> (Node<'_>, Node<'_>, f64) {
    // The slope is a little low, so that x keeps its sfu_only binade's precision at -1/4 and 1/2.
    let twice =
        x.fma(2.0 / f64::from(min_mantissa) * (1.0 - 2f64.powi(-16)), 2.0 / f64::from(min_mantissa)).named("twice");
    // The complement of its exponent is that of 2^-n.
    let inverse = ((twice.bitcast() ^ EXPONENT_BITS) & EXPONENT_BITS).named("inverse");
    let f = x.fma(inverse.bitcast(), -(-inverse.bitcast() + 1)).named("f");
    (f, inverse.convert(Type::F32) - f64::from(1f32.to_bits()), -(2f64.powi(-23)))
}

/// The order of the final additions in a logarithm.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::VariantArray)]
enum Summation {
    #[strum(to_string = "")]
    Plain,
    #[strum(to_string = ", square first")]
    SquareFirst,
    #[strum(to_string = ", compensated")]
    Compensated,
}

fn list_log_templates(op: CatalogOp) -> Vec<Template> {
    let (plus_one, is_binary) = (op == CatalogOp::Log1p, op == CatalogOp::Log2);
    let (ln2, log2_e) = (evaluate_constant("log(2)").to_f64(), evaluate_constant("1/log(2)").to_f64());
    let mut templates = vec![Template::new("lg2", None, move |x, _| {
        let binary = (if plus_one { x + 1 } else { x }).sfu(Sfu::Lg2).named("binary");
        if is_binary { binary } else { binary * ln2 }
    })];
    for &min_mantissa in if plus_one { &[0.75][..] } else { &[2.0 / 3.0, std::f32::consts::FRAC_1_SQRT_2] } {
        let ends = [min_mantissa, 2.0 * min_mantissa].map(|end| f64::from(end) - 1.0);
        let fit = Fit::new("x", "(log1p(x) - x)/x^2", "x^2/log1p(x)", ends[0], ends[1]);
        for &summation in
            Summation::VARIANTS.iter().filter(|&&summation| !is_binary || summation != Summation::Compensated)
        {
            let description = format!("reduction to {min_mantissa:.2}..{:.2}{summation}", 2.0 * min_mantissa);
            templates.push(Template::new(description, Some(fit.clone()), move |x, approximant| {
                let (f, n, unit) = if plus_one {
                    split_exponent_of_one_plus(x, min_mantissa)
                } else {
                    split_exponent(x, min_mantissa)
                };
                if summation == Summation::Compensated {
                    // n × `high` is exact. The rounding error of its sum with f is added to the small terms.
                    let high = (ln2 * 65536.0).round() / 65536.0;
                    let sum = n.fma(high * unit, f).named("sum");
                    let correction = n.fma((ln2 - high) * unit, n.fma(high * unit, -sum) + f).named("correction");
                    return sum + approximant.evaluate_times_variable(f).fma(f, correction);
                }
                let reduced_value = if summation == Summation::SquareFirst {
                    approximant.evaluate(f).fma(f * f, f)
                } else {
                    approximant.evaluate_times_variable(f).fma(f, f)
                };
                if is_binary { reduced_value.fma(log2_e, n * unit) } else { n.fma(ln2 * unit, reduced_value) }
            }));
        }
    }
    templates
}

fn list_sine_templates(is_cosine: bool) -> Vec<Template> {
    fn build_sine<'a>(r: Node<'a>, approximant: &Approximant) -> Node<'a> {
        approximant.evaluate_times_variable((r * r).named("r2")).fma(r, r)
    }
    let (fit, (high, low)) =
        (Fit::new("x^2", "(sin(x) - x)/x^3", "x^3/sin(x)", 0.0, FRAC_PI_2 * 1.0001), split_constant("pi"));
    let sfu_only =
        Template::new("one SFU instruction", None, move |x, _| x.sfu(if is_cosine { Sfu::Cos } else { Sfu::Sin }));
    let reflected = |is_square_last: bool| {
        let description = format!("reflection about pi/2{}", if is_square_last { ", square last" } else { "" });
        Template::new(description, Some(fit.clone()), move |x, approximant| {
            let from = |fraction: f64| (-x.abs() + high * fraction) + low * fraction;
            let r = (if is_cosine { from(0.5) } else { x.abs().min(from(1.0)).xor_sign(x) }).named("r");
            match &approximant.numerator[..] {
                // Near pi/2, the factor of the square has a finer ULP than the factor of r.
                [lowest, remainder @ ..]
                    if is_square_last && !remainder.is_empty() && approximant.denominator.is_empty() =>
                {
                    let square = (r * r).named("square");
                    r.fma(r.horner_tunable(&[*lowest]), square.horner_tunable(remainder) * square * r).fma(square, r)
                }
                _ => build_sine(r, approximant),
            }
        })
    };
    let reduced = |steps: usize| {
        Template::new(format!("reduction by pi in {steps} steps"), Some(fit.clone()), move |x, approximant| {
            let inverse = evaluate_constant("1/pi").to_f64();
            let biased =
                (if is_cosine { x.fma(inverse, 0.5) + ROUNDER } else { x.fma(inverse, ROUNDER) }).named("biased");
            let n = (if is_cosine { (biased - ROUNDER) - 0.5 } else { biased - ROUNDER }).named("n");
            let parts = [high, f64::from(low as f32), low - f64::from(low as f32)];
            let r = parts[..steps].iter().fold(x, |r, part| n.fma(-part, r)).named("r");
            build_sine(r.negate_if_odd(biased.bitcast()).named("r"), approximant)
        })
    };
    [sfu_only, reflected(false), reduced(2), reduced(3)].into_iter().chain(is_cosine.then(|| reflected(true))).collect()
}

/// An odd function that is a polynomial for |x| ≤ `threshold`, and otherwise `build_large` of |x|.
fn make_piecewise_template(
    threshold: f64,
    f: &str,
    description: &str,
    build_large: impl for<'a> Fn(Node<'a>) -> Node<'a> + Send + Sync + 'static,
) -> Template {
    let is_tangent = f == "tanh";
    let remainder = if is_tangent { "x^3" } else { "x" };
    let fit = Fit::new("x^2", &format!("({f}(x) - x)/{remainder}"), &format!("{remainder}/{f}(x)"), 0.0, threshold);
    Template::new(
        format!("a polynomial up to {threshold}, and beyond it {description}"),
        Some(fit),
        move |x, approximant| {
            let x2 = (x * x).named("x2");
            let small = (if is_tangent { approximant.evaluate_times_variable(x2) } else { approximant.evaluate(x2) })
                .fma(x, x)
                .named("small");
            small.replace_if(x.abs().greater_than(threshold), build_large(x.abs()).copy_sign(x).named("large"))
        },
    )
}

fn list_tanh_templates(task: &Task) -> Vec<Template> {
    let factor = evaluate_constant("2/log(2)").to_f64();
    let mut templates = vec![Template::new("one SFU instruction", None, |x, _| x.sfu(Sfu::Tanh))];
    for threshold in [0.55, 0.6, 0.65, 0.75] {
        templates.push(make_piecewise_template(threshold, "tanh", "ex2 and rcp", move |a| {
            ((a * factor).sfu(Sfu::Ex2) + 1).sfu(Sfu::Rcp).fma(-2, 1)
        }));
        // Two special functions take as long as 16 other instructions.
        let fit = Fit::new("x", "-2/(1 + x)", "x*(1 + x)/(1 - x)", 0.0, evaluate_at("exp(-2*x)", threshold));
        for terms in fit.find_term_counts(task.tolerance).take(2) {
            let quotient = fit.fit_polynomial(terms, Dtype::F32);
            templates.push(make_piecewise_template(threshold, "tanh", &format!("{terms} terms in ex2"), move |a| {
                let e = (a * -factor).sfu(Sfu::Ex2).named("e");
                e.horner_tunable(&quotient).fma(e, 1)
            }));
        }
    }
    templates
}

/// Beyond the threshold, erf(a) = 1 - 2^P(a - 1) / 4. The shift and the quarter keep P, and its rounding error, small.
fn list_erf_templates(task: &Task) -> Vec<Template> {
    let mut templates = Vec::new();
    for threshold in [0.92, 1.0] {
        let fit = Fit::new(
            "x - 1",
            "log2(erfc(x)) + 2",
            "log(2)*erfc(x)",
            threshold,
            task.get_max_magnitude().clamp(threshold + 0.5, 4.0),
        );
        for terms in fit.find_term_counts(task.tolerance).take(2) {
            let exponent = fit.fit_polynomial(terms, Dtype::F32);
            templates.push(make_piecewise_template(threshold, "erf", &format!("ex2 of {terms} terms"), move |a| {
                (a - 1).horner_tunable(&exponent).sfu(Sfu::Ex2).fma(-0.25, 1)
            }));
        }
    }
    templates
}

/// With a = |x|, gelu(x) = max(x, 0) - a × 2^(a E(a) - 1).
fn list_gelu_templates(task: &Task) -> Vec<Template> {
    const E: &str = "log2(erfc(x*sqrt(0.5)))/x";
    const SIZE: &str = "(x*erfc(x*sqrt(0.5))/2)";
    fn subtract_tail<'a>(x: Node<'a>, tail: Node<'a>) -> Node<'a> {
        (-x.abs()).fma(tail, x.max(-0.0))
    }
    let (limit, weight) = (task.get_max_magnitude(), format!("log(2)*x*{SIZE}*{}", task.format_weight(SIZE)));
    let plain = Template::new("ex2 of a polynomial", Some(Fit::new("x", E, &weight, 0.0, limit)), |x, approximant| {
        subtract_tail(x, approximant.evaluate(x.abs()).fma(x.abs(), -1).sfu(Sfu::Ex2))
    });

    // E is a line plus a small remainder. The intercept has few bits, so the line's rounding error is computed exactly.
    let slope = f64::from(((evaluate_at(E, limit) - evaluate_at(E, limit / 3.0)) * 1.5 / limit) as f32);
    let intercept = ((evaluate_at(E, limit) - slope * limit) * 256.0).round() / 256.0;
    let center = f64::from((limit / 2.0) as f32);
    let remainder = format!("{E} - ({})*x - ({})", format_hex(slope), format_hex(intercept));
    let fit = Fit::new(&format!("x - {}", format_hex(center)), &remainder, &weight, 0.0, limit);
    let exact = |power: Option<Vec<f64>>| {
        let description = format!("{} of an exact line and a polynomial", if power.is_some() { "exp2" } else { "ex2" });
        Template::new(description, Some(fit.clone()), move |x, approximant| {
            let a = x.abs().named("a");
            let line = a.fma(slope, intercept).named("line");
            let remainder = approximant.evaluate(a - center) + a.fma(slope, -line + intercept);
            let biased = a.fma(line, ROUNDER - 1.0).named("biased");
            let r = a.fma(remainder, a.fma(line, -(biased - (ROUNDER - 1.0)))).named("r");
            let reduced_value = power.as_ref().map_or_else(|| r.sfu(Sfu::Ex2), |p| r.horner_tunable(p).fma(r, 1));
            subtract_tail(x, scale_by_exponent(reduced_value, biased))
        })
    };
    vec![plain, exact(None), exact(Some(make_exponential_fit("exp2", 0.7).fit_polynomial(6, Dtype::F32)))]
}

fn list_root_templates(op: CatalogOp) -> Vec<Template> {
    let seed = match op {
        CatalogOp::Rcp => Sfu::Rcp,
        CatalogOp::Sqrt => Sfu::Sqrt,
        _ => Sfu::Rsqrt,
    };
    let corrected = Template::new("an SFU estimate and a Newton step", None, move |x, _| {
        let r = x.sfu(if seed == Sfu::Rcp { seed } else { Sfu::Rsqrt }).named("r");
        let (product, half) = (x * r, r * 0.5);
        match seed {
            Sfu::Rcp => (-x).fma(r, 1).fma(r, r),
            Sfu::Sqrt => (-product).fma(product, x).fma(half, product),
            _ => (-x.fma(r, -product)).fma(r, (-product).fma(r, 1)).fma(half, r),
        }
    });
    vec![Template::new("one SFU instruction", None, move |x, _| x.sfu(seed)), corrected]
}

pub fn list_templates(op: CatalogOp, task: &Task) -> Vec<Template> {
    match op {
        CatalogOp::Exp => list_exp_templates(1.0, "", |_, e| e),
        CatalogOp::Exp2 => list_exp2_templates(),
        op @ (CatalogOp::Log | CatalogOp::Log2 | CatalogOp::Log1p) => list_log_templates(op),
        op @ (CatalogOp::Sin | CatalogOp::Cos) => list_sine_templates(op == CatalogOp::Cos),
        CatalogOp::Tanh => list_tanh_templates(task),
        CatalogOp::Erf => list_erf_templates(task),
        op @ (CatalogOp::Sigmoid | CatalogOp::Silu) => list_sigmoid_templates(op == CatalogOp::Silu),
        CatalogOp::Gelu => list_gelu_templates(task),
        op @ (CatalogOp::Rcp | CatalogOp::Sqrt | CatalogOp::Rsqrt) => list_root_templates(op),
        _ => Vec::new(),
    }
}
