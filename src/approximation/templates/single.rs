//! The f32 kernels of the `generated` path: within 1 ULP on every input, with few instructions and few branches.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, SQRT_2};

use super::{
    ROUNDER,
    all_inputs::{Precision, SUBNORMAL_SCALE, normalize},
    double::{self, fit_f64},
    scale_by_exponent,
};
use crate::{
    approximation::{
        CatalogOp,
        remez::{Fit, evaluate_constant, split_constant},
    },
    ir::{Kernel, Node, Sfu, Type},
    number::Dtype,
};

/// A bound on the remainder of a reduction by log(2).
const MAX_EXP_REMAINDER: f64 = LN_2 / 2.0 * 1.0001;

fn fit_f32(variable: &str, target: &str, weight: &str, (lower, upper): (f64, f64), term_count: usize) -> Vec<f64> {
    Fit::new(variable, target, weight, lower, upper).fit_polynomial(term_count, Dtype::F32)
}

/// exp(x), or 2^x if `is_binary`.
fn build_exp(x: Node<'_>, is_binary: bool) -> Node<'_> {
    // The low bits of a sum with this hold an exponent field.
    const BIASED_ROUNDER: f64 = ROUNDER + 127.0;
    let log2_base = if is_binary { 1.0 } else { LOG2_E };
    let x = x.clamp_magnitude(152.0 / log2_base).named("clamped");
    let biased = x.fma(log2_base, BIASED_ROUNDER).named("biased");
    let n = (biased - BIASED_ROUNDER).named("n");
    let reduced_value = if is_binary {
        let r = (x - n).named("r");
        r.horner(&fit_f32("x", "(exp2(x) - 1)/x", "x/exp2(x)", (-0.5, 0.5), 6)).fma(r, 1)
    } else {
        let (high, low) = split_constant("log(2)");
        let r = n.fma(-low, n.fma(-high, x)).named("r");
        let tail = fit_f32("x", "(expm1(x) - x)/x^2", "x^2/exp(x)", (-MAX_EXP_REMAINDER, MAX_EXP_REMAINDER), 5);
        r.horner(&tail).fma(r, 1).fma(r, 1)
    };
    // 2^n is applied in two halves, each a normal number, so that overflow and underflow happen in the last product.
    let half = x.fma(log2_base / 2.0, BIASED_ROUNDER).named("half_exponent").bitcast();
    let scaled = scale_by_exponent(reduced_value.named("poly"), (biased.bitcast() - half).bitcast()).named("scaled");
    scaled * (half << 23).bitcast().named("scale")
}

/// log(1 + f) for f in `range`.
fn build_reduced_log(f: Node<'_>, range: (f64, f64)) -> Node<'_> {
    f.horner(&fit_f32("x", "(log1p(x) - x)/x^2", "x^2/log1p(x)", range, 9)).fma(f * f, f).named("poly")
}

/// log(x) or log2(x). `lg2` gives the exponent n, and through it the results for zero, negative and non-finite x.
fn build_log(x: Node<'_>, is_binary: bool) -> Node<'_> {
    let (normal, is_subnormal) = normalize(x);
    let biased = (normal.sfu(Sfu::Lg2) + ROUNDER).named("biased");
    let n = (biased - ROUNDER).named("n");
    let n = n.replace_if(is_subnormal, n - SUBNORMAL_SCALE.log2()).named("n");
    let mantissa = (normal.bitcast() + biased.bitcast() * (-1 << 23)).bitcast().named("mantissa");
    // The minimum keeps the polynomial finite for an infinite x.
    let (f, range) = ((mantissa - 1).min(1).named("f"), (FRAC_1_SQRT_2 - 1.0, SQRT_2 - 1.0));
    if !is_binary {
        return n.fma(LN_2, build_reduced_log(f, range));
    }
    let (high, low) = split_constant("1/log(2)");
    let tail = fit_f32("x", "(log1p(x) - x)/log(2)/x^2", "x^2/log2(1 + x)", range, 9);
    f.fma(high, f.horner(&tail).fma(f, low).named("poly") * f).named("poly") + n
}

/// log(1 + x) = n log(2) + log(1 + f), where f = x/2^n + (1/2^n - 1) is exact in [-1/4, 1/2].
fn build_log1p(x: Node<'_>) -> Node<'_> {
    // The logarithm is n - 1/2 where 1 + x is 2^n × 3/4. A factor below 1 keeps n at 0 near both ends of that range.
    let slope = FRAC_1_SQRT_2 / 0.75;
    let biased = x.fma(slope, slope).sfu(Sfu::Lg2).fma(1.0 - 2f64.powi(-18), ROUNDER).named("biased");
    let negated_n = (-biased + ROUNDER).named("negated_n");
    let scaled = (x.bitcast() + biased.bitcast() * (-1 << 23)).bitcast().named("scaled");
    let f = (scaled - (-negated_n.sfu(Sfu::Ex2) + 1)).min(1).named("f");
    negated_n.fma(-LN_2, build_reduced_log(f, (-0.2501, 0.5006)))
}

/// One Newton step on `rsqrt`.
fn build_rsqrt(x: Node<'_>) -> Node<'_> {
    let (normal, is_subnormal) = normalize(x);
    let estimate = normal.sfu(Sfu::Rsqrt).named("estimate");
    // The residual is NaN for a zero or infinite x. The minimum replaces it, and the estimate is then the result.
    let residual = (-(normal * estimate)).fma(estimate, 1).min(1).named("residual");
    let refined = (estimate * 0.5).fma(residual, estimate).named("refined");
    refined.replace_if(is_subnormal, refined * SUBNORMAL_SCALE.sqrt())
}

/// A polynomial for small |x|. Otherwise `tanh` gives an estimate y, which is corrected with e = exp(-2|x|).
fn build_tanh(x: Node<'_>) -> Node<'_> {
    const THRESHOLD: f64 = 0.7;
    let a = x.abs().min(10).named("a");
    let biased = a.fma(-2.0 * LOG2_E, ROUNDER).named("biased");
    let r = (biased - ROUNDER).fma(LN_2 / 2.0, a).named("r");
    let radius = MAX_EXP_REMAINDER / 2.0;
    let series = fit_f32("x", "expm1(-2*x)/x", "x*exp(2*x)", (-radius, radius), 6);
    let e = scale_by_exponent(r.horner(&series).fma(r, 1).named("poly"), biased).named("e");
    let y = a.sfu(Sfu::Tanh).named("estimate");
    // tanh|x| - y = ((1 - e) - y (1 + e))/(1 + e), and 1/(1 + e) is about (1 + y)/2.
    let residual = (-y).fma(e, (-y + 1) - e).named("residual");
    let large = residual.fma(y.fma(0.5, 0.5), y).copy_sign(x).named("large");
    let square = (x * x).named("x2");
    let series = fit_f32("x^2", "(tanh(x) - x)/x^3", "x^3/tanh(x)", (0.0, THRESHOLD), 5);
    let small = square.horner(&series).fma(square, 0).fma(x, x).named("small");
    small.replace_if(x.abs().greater_than(THRESHOLD), large)
}

/// x + x P(x² - 1/2) for small |x|, and otherwise 1 - 2^Q(|x| - threshold)/8. The shifts reduce the rounding errors.
fn build_erf(x: Node<'_>) -> Node<'_> {
    const THRESHOLD: f64 = 1.125;
    const LIMIT: f64 = 4.0;
    let series = fit_f32("x^2 - 0.5", "erf(x)/x - 1", "x/erf(x)", (0.0, THRESHOLD), 7);
    let small = x.fma(x, -0.5).named("x2").horner(&series).fma(x, x).named("small");
    let exponent = fit_f32(&format!("x - {THRESHOLD}"), "log2(erfc(x)) + 3", "erfc(x)", (THRESHOLD, LIMIT), 7);
    let r = (x.abs().min(LIMIT) - THRESHOLD).named("r");
    let large = r.horner(&exponent).sfu(Sfu::Ex2).fma(-0.125, 1).copy_sign(x).named("large");
    small.replace_if(x.abs().greater_than(THRESHOLD), large)
}

/// 2^n as an f64, for an i32 `n`.
fn build_power_of_two<'a>(n: Node<'a>, wide: Node<'a>) -> Node<'a> {
    wide.constant(1.0).with_high_word((n << 20) + (1f64.to_bits() >> 32) as i32).named("scale")
}

/// 2^n (2^r - 1) + (2^n - 1) in f64, where x/log(2) = n + r.
fn build_expm1(x: Node<'_>) -> Node<'_> {
    let wide = x.clamp_magnitude(100).convert(Type::F64).named("wide");
    let (n, integer) = double::round_product(wide, LOG2_E);
    let (r, scale) = (wide.fma(LOG2_E, -n).named("r"), build_power_of_two(integer, wide));
    let poly = r.horner(&fit_f64("x", "(exp2(x) - 1)/x", "x/(exp2(x) - 1)", (-0.5, 0.5), 6));
    // Negating 1 - scale preserves the sign of a zero x.
    scale.fma(poly * r, -(-scale + 1))
}

/// `numerator`/`denominator` in f64, with 40 correct bits. Without a numerator, it is the reciprocal.
fn build_short_quotient<'a>(numerator: Option<Node<'a>>, denominator: Node<'a>) -> Node<'a> {
    let inverse = denominator.sfu(Sfu::Rcp).named("inverse");
    let estimate = numerator.map_or(inverse, |numerator| (numerator * inverse).named("estimate"));
    (-denominator).fma(inverse, 1).named("residual").fma(estimate, estimate)
}

/// sigmoid(x) in f64. The reduction is in f32, which adds at most 1/4 ULP.
fn build_sigmoid(x: Node<'_>) -> Node<'_> {
    let (high, low) = split_constant("log(2)");
    let x = x.clamp_magnitude(110).named("clamped");
    let biased = x.fma(-LOG2_E, ROUNDER).named("biased");
    let n = (biased - ROUNDER).named("n");
    let r = n.fma(-low, n.fma(-high, -x)).named("r").convert(Type::F64).named("wide");
    let series = fit_f64("x", "expm1(x)/x", "x/exp(x)", (-MAX_EXP_REMAINDER, MAX_EXP_REMAINDER), 6);
    let denominator = r.horner(&series).fma(r, 1).fma(build_power_of_two(biased.bitcast(), r), 1).named("denominator");
    build_short_quotient(None, denominator).named("sigmoid")
}

/// max(x, 0) - a × exp(-a²/2) × R(a), with a = |x| and a rational function R, in f64.
fn build_gelu(x: Node<'_>) -> Node<'_> {
    const LIMIT: f64 = 14.5;
    let ratio = "(erfc(x*sqrt(0.5))*exp(x^2/2)/2)";
    let (numerator, denominator) =
        Fit::new("x", ratio, &format!("1/{ratio}"), 0.0, LIMIT).fit_rational(5, 6, Dtype::F64);
    let a = x.abs().min(LIMIT).convert(Type::F64).named("a");
    let square = (a * a).named("a2");
    let (n, integer) = double::round_product(square, -LOG2_E / 2.0);
    let r = square.fma(-LOG2_E / 2.0, -n).named("r");
    let power = r.horner(&fit_f64("x", "(exp2(x) - 1)/x", "x/exp2(x)", (-0.5, 0.5), 6)).fma(r, 1).named("poly");
    let gaussian = power.with_high_word(power.high_word() + (integer << 20)).named("gaussian");
    let numerator = (a.horner(&numerator) * gaussian).named("numerator");
    let tail = build_short_quotient(Some(numerator), a.horner(&denominator).named("denominator")).named("tail");
    (-a).fma(tail, x.max_nan(-0.0).convert(Type::F64))
}

/// sin(x) or cos(x) in f64, from the remainder r of x/pi. Large angles take a branch.
fn build_sine(x: Node<'_>, is_cosine: bool) -> Node<'_> {
    let inverse_pi = evaluate_constant("1/pi");
    // A positive low part preserves the sign of a zero x.
    let high = inverse_pi.to_f64_round(rug::float::Round::Down);
    let (low, wide) = ((inverse_pi - high).to_f64(), x.convert(Type::F64).named("wide"));
    let (n, integer) = double::round_product(wide, high);
    let series = if is_cosine {
        fit_f64("0.25 - x^2", "cospi(x)/(0.25 - x^2)", "(0.25 - x^2)/cospi(x)", (0.0, 0.5), 5)
    } else {
        fit_f64("x^2", "sinpi(x)/x", "x/sinpi(x)", (0.0, 0.5), 5)
    };
    let evaluate = |r, quotient| {
        let r: Node = Node::named(r, "r");
        let t = (if is_cosine { (-r).fma(r, 0.25) } else { r * r }).named("square");
        (t.horner(&series) * if is_cosine { t } else { r }).convert(Type::F32).named("result").negate_if_odd(quotient)
    };
    let small = evaluate(wide.fma(low, wide.fma(high, -n)), integer).named("result");
    let (biased, remainder) = double::reduce_large_angle(wide, 0.0, f32::MANTISSA_DIGITS);
    small.branch_if(x.abs().greater_than(2f64.powi(20)), evaluate(remainder, biased.low_word())).named("result")
}

type Builder = for<'a> fn(&[Node<'a>]) -> Node<'a>;

fn get_builder(op: CatalogOp) -> Option<Builder> {
    fn get_precision() -> Precision {
        Precision { dtype: Dtype::F32, result_format: Dtype::F32.format(), tolerance: 0.0 }
    }
    Some(match op {
        CatalogOp::Div => |arguments| arguments[0] / arguments[1],
        CatalogOp::Rcp => |arguments| get_precision().build_quotient(None, arguments[0]),
        CatalogOp::Sqrt => |arguments| get_precision().build_sqrt(arguments[0]),
        CatalogOp::Rsqrt => |arguments| build_rsqrt(arguments[0]),
        CatalogOp::Exp => |arguments| build_exp(arguments[0], false),
        CatalogOp::Exp2 => |arguments| build_exp(arguments[0], true),
        CatalogOp::Expm1 => |arguments| build_expm1(arguments[0]),
        CatalogOp::Log => |arguments| build_log(arguments[0], false),
        CatalogOp::Log2 => |arguments| build_log(arguments[0], true),
        CatalogOp::Log1p => |arguments| build_log1p(arguments[0]),
        CatalogOp::Sin => |arguments| build_sine(arguments[0], false),
        CatalogOp::Cos => |arguments| build_sine(arguments[0], true),
        CatalogOp::Tanh => |arguments| build_tanh(arguments[0]),
        CatalogOp::Erf => |arguments| build_erf(arguments[0]),
        CatalogOp::Sigmoid => |arguments| build_sigmoid(arguments[0]),
        CatalogOp::Silu => |arguments| build_sigmoid(arguments[0]) * arguments[0].max(-110).convert(Type::F64),
        CatalogOp::Gelu => |arguments| build_gelu(arguments[0]),
        _ => return None,
    })
}

pub fn has_kernel(op: CatalogOp) -> bool {
    get_builder(op).is_some()
}

pub fn build_kernel(op: CatalogOp) -> Option<Kernel> {
    Some(Kernel::build_with_arity(if op == CatalogOp::Div { 2 } else { 1 }, get_builder(op)?))
}
