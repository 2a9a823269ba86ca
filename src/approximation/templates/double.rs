//! Kernels for every f32 input that compute in f64 without the special-function unit, and round once.
//!
//! At level 0 they are within 1 ULP. Each level adds about one term, and at the highest almost every result is
//! correctly rounded.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use crate::{
    approximation::{
        CatalogOp,
        remez::{Fit, evaluate_constant},
    },
    ir::{Kernel, Node, Rounding, Type},
    number::Dtype,
};

/// The level at which the polynomials reach f64 accuracy.
pub const MAX_LEVEL: usize = 6;
/// Adding this rounds an f64 to an integer, which is then in its low word.
pub(super) const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
const ONE_HIGH: i32 = 0x3ff0_0000;

pub(super) fn fit_f64(variable: &str, target: &str, weight: &str, (lo, hi): (f64, f64), terms: usize) -> Vec<f64> {
    Fit::new(variable, target, weight, lo, hi).fit_polynomial(terms, Dtype::F64)
}

/// The nearest integer to `x` × `factor`, as an f64 and as an i32.
pub(super) fn round_product(x: Node<'_>, factor: f64) -> (Node<'_>, Node<'_>) {
    let biased = x.fma(factor, ROUNDER).named("biased");
    ((biased - ROUNDER).named("n"), biased.low_word())
}

/// 2^n, and exp(r) - 1 for |r| ≤ log(2)/2.
fn build_exp_parts<'a>(r: Node<'a>, n: Node<'a>, level: usize) -> (Node<'a>, Node<'a>) {
    let tail = fit_f64("x", "(expm1(x) - x)/x^2", "x^2/expm1(x)", (-0.3466, 0.3466), 5 + level);
    (r.constant(1.0).with_high_word((n << 20) + ONE_HIGH), r.horner(&tail).fma(r * r, r))
}

/// r and n, where x = n log(2) + r.
fn reduce_by_ln2(x: Node<'_>, level: usize) -> (Node<'_>, Node<'_>) {
    let (ln2, (n, integer)) = (evaluate_constant("log(2)"), round_product(x, evaluate_constant("1/log(2)").to_f64()));
    let r = n.fma(-ln2.to_f64(), x).named("r");
    (if level > 4 { n.fma((ln2.to_f64() - ln2).to_f64(), r) } else { r }, integer)
}

fn build_exp(x: Node<'_>, level: usize) -> Node<'_> {
    let (r, n) = reduce_by_ln2(x, level);
    let reduced_value = r.horner(&fit_f64("x", "expm1(x)/x", "x/exp(x)", (-0.3466, 0.3466), 6 + level)).fma(r, 1);
    // A NaN that was an f32 has zeros in the low 29 bits, so it stays a NaN.
    reduced_value.with_high_word(reduced_value.high_word() + (n << 20))
}

fn build_expm1(x: Node<'_>, level: usize) -> Node<'_> {
    let (r, n) = reduce_by_ln2(x, level);
    let (scale, remainder) = build_exp_parts(r, n, level);
    scale.fma(remainder, scale - 1)
}

/// Splits a positive number into m × 2^n, with m from `min_mantissa` on and n a multiple of `step`. Gives m and n × 2^20.
fn split_exponent(x: Node<'_>, min_mantissa: f64, step: i32) -> (Node<'_>, Node<'_>) {
    let exponent = (x.high_word() - (min_mantissa.to_bits() >> 32) as i32) & (-step << 20);
    let exponent = exponent.named("exponent");
    (x.with_high_word(x.high_word() - exponent).named("mantissa"), exponent)
}

/// 1/x for a positive, finite x: a polynomial estimate and two Newton steps.
fn build_reciprocal(x: Node<'_>) -> Node<'_> {
    let (m, exponent) = split_exponent(x, 1.0, 1);
    let seed = m.horner(&fit_f64("x", "1/x", "x", (1.0, 2.0), 5));
    let refined = (0..2).fold(seed, |r, _| (-m).fma(r, 1).fma(r, r).named("inverse"));
    refined.with_high_word(refined.high_word() - exponent)
}

/// a/b within about 1 ULP, for a positive, finite b.
pub(super) fn build_quotient<'a>(a: Node<'a>, b: Node<'a>) -> Node<'a> {
    let r = build_reciprocal(b);
    let first = a * r;
    (-first).fma(b, a).fma(r, first)
}

fn build_rsqrt(x: Node<'_>) -> Node<'_> {
    let (m, exponent) = split_exponent(x, 1.0, 2);
    let seed = m.horner(&fit_f64("x", "1/sqrt(x)", "sqrt(x)", (1.0, 4.0), 5));
    let refined = (0..2).fold(seed, |r, _| (m * r).fma(r * -0.5, 0.5).fma(r, r).named("inverse_root"));
    refined.with_high_word(refined.high_word() - (exponent >> 1))
}

fn is_positive_finite(x: Node<'_>) -> Node<'_> {
    x.greater_than(0) & x.less_than(f64::INFINITY)
}

/// The reciprocal of a zero, an infinity or a NaN.
fn invert_special(x: Node<'_>) -> Node<'_> {
    x.replace_if(x.equals(x), (x.bitcast() ^ 0x7f80_0000).bitcast())
}

/// n and log(m), where u = m × 2^n. Where n is 0, `near_zero` replaces m - 1.
fn build_log_parts<'a>(u: Node<'a>, near_zero: Option<Node<'a>>, level: usize) -> (Node<'a>, Node<'a>) {
    let (m, exponent) = split_exponent(u, FRAC_1_SQRT_2, 1);
    let f = near_zero.map_or(m - 1, |x| (m - 1).replace_if(exponent.equals(0), x));
    let tail = fit_f64(
        "x",
        "(log1p(x) - x)/x^2",
        "x^2/log1p(x)",
        (FRAC_1_SQRT_2 - 1.0001, SQRT_2 - 1.0),
        9 + 5 * level.div_ceil(3) + level / 3,
    );
    ((exponent >> 20).convert(Type::F64), f.horner(&tail).fma(f * f, f))
}

/// `result` if `u` is positive and finite, and otherwise the logarithm of `u`.
fn handle_log_specials<'a>(result: Node<'a>, u: Node<'a>) -> Node<'a> {
    u.replace_if(u.less_than(0), f64::NAN)
        .replace_if(u.equals(0), f64::NEG_INFINITY)
        .replace_if(is_positive_finite(u), result.convert(Type::F32))
}

/// x/pi + `shift` as an integer plus `ROUNDER`, and a remainder in [-1/2, 1/2]. Only the integer's parity is exact.
///
/// `x` has at most `significand_bits`, so that its product with each piece of 1/pi is exact.
pub(super) fn reduce_large_angle(x: Node<'_>, shift: f64, significand_bits: u32) -> (Node<'_>, Node<'_>) {
    let (mut remaining, mut integer, mut remainder) =
        (evaluate_constant("1/pi"), x.constant(ROUNDER), x.constant(shift));
    let piece_bits = f64::MANTISSA_DIGITS - significand_bits;
    for _ in 0..(152 + 3 * significand_bits).div_ceil(piece_bits) {
        let piece = rug::Float::with_val(piece_bits, &remaining).to_f64();
        remaining -= piece;
        let product = (x * piece).named("product");
        let odd = (product * 0.5).round(Rounding::NearestEven).fma(-2, product).named("product");
        let n = (((remainder + odd) + ROUNDER) - ROUNDER).named("n");
        (integer, remainder) = ((integer + n).named("quotient"), ((remainder - n) + odd).named("remainder"));
    }
    (integer, remainder)
}

/// r, negated if the integer in the low bits of `biased` is odd.
pub(super) fn negate_f64_if_odd<'a>(r: Node<'a>, biased: Node<'a>) -> Node<'a> {
    r.with_high_word(r.high_word() ^ (biased.low_word() << 31))
}

/// sin(x), or cos(x) as sin(x + pi/2).
fn build_sine(x: Node<'_>, is_cosine: bool, level: usize) -> Node<'_> {
    let (wide, pi, shift) = (x.convert(Type::F64), evaluate_constant("pi"), if is_cosine { 0.5 } else { 0.0 });
    let biased =
        if is_cosine { wide.fma(1.0 / pi.to_f64(), 0.5) + ROUNDER } else { wide.fma(1.0 / pi.to_f64(), ROUNDER) };
    let n = if is_cosine { (biased - ROUNDER) - 0.5 } else { biased - ROUNDER };
    let near = n.fma((pi.to_f64() - pi.clone()).to_f64(), n.fma(-pi.to_f64(), wide));
    let (integer, remainder) = reduce_large_angle(wide, shift, f32::MANTISSA_DIGITS);
    let r = negate_f64_if_odd(near, biased)
        .branch_if(x.abs().greater_than(2f64.powi(20)), negate_f64_if_odd(remainder * pi.to_f64(), integer));
    let r = r.named("r");
    let square = (r * r).named("r2");
    square
        .horner(&fit_f64("x^2", "(sin(x) - x)/x^3", "x^3/sin(x)", (0.0, 1.5709), 5 + level.div_ceil(2)))
        .fma(square * r, r)
}

fn build_sigmoid(x: Node<'_>, level: usize) -> Node<'_> {
    build_reciprocal(build_exp(-x.clamp_magnitude(110).convert(Type::F64), level) + 1)
}

/// With a = |x|: the normal distribution's tail is exp(-a²/2) times a polynomial in 1/(4 + a).
fn build_gelu(x: Node<'_>, level: usize) -> Node<'_> {
    let a = x.abs().min_nan(15).convert(Type::F64);
    let ratio = "erfc(x*sqrt(0.5))*exp(x^2/2)/2";
    let coefficients = fit_f64("1/(4 + x) - 0.125", ratio, &format!("1/({ratio})"), (0.0, 15.0), 12 + level);
    let tail = build_exp(a * a * -0.5, level) * (build_reciprocal(a + 4) - 0.125).horner(&coefficients);
    (x.convert(Type::F64) * (-tail + 1)).replace_if(x.less_than(0), -a * tail)
}

fn build_unary<'a>(op: CatalogOp, x: Node<'a>, level: usize) -> Node<'a> {
    let wide = x.convert(Type::F64);
    let clamp_and_widen = |limit: f64| x.clamp_magnitude(limit).convert(Type::F64);
    let combine_log = |(n, remainder): (Node<'a>, Node<'a>)| n.fma(evaluate_constant("log(2)").to_f64(), remainder);
    let preserve_zero = |result: Node<'a>| result.convert(Type::F32).replace_if(x.equals(0), x);
    let preserve_nan = |result: Node<'a>| x.replace_if(x.equals(x), result.convert(Type::F32));
    match op {
        CatalogOp::Rcp => {
            invert_special(x).replace_if(is_positive_finite(x.abs()), build_reciprocal(wide.abs()).xor_sign(x))
        }
        CatalogOp::Sqrt => x
            .replace_if(x.less_than(0), f64::NAN)
            .replace_if(is_positive_finite(x), (wide * build_rsqrt(wide)).convert(Type::F32)),
        CatalogOp::Rsqrt => invert_special(x)
            .replace_if(x.less_than(0), f64::NAN)
            .replace_if(is_positive_finite(x), build_rsqrt(wide).convert(Type::F32)),
        CatalogOp::Exp => build_exp(clamp_and_widen(110.0), level),
        CatalogOp::Exp2 => {
            let t = clamp_and_widen(160.0);
            let (n, integer) = round_product(t, 1.0);
            let (scale, remainder) = build_exp_parts((t - n) * evaluate_constant("log(2)").to_f64(), integer, level);
            scale.fma(remainder, scale)
        }
        CatalogOp::Expm1 => preserve_zero(build_expm1(clamp_and_widen(110.0), level)),
        CatalogOp::Log => handle_log_specials(combine_log(build_log_parts(wide, None, level)), x),
        CatalogOp::Log2 => {
            let (n, remainder) = build_log_parts(wide, None, level);
            handle_log_specials(remainder.fma(evaluate_constant("1/log(2)").to_f64(), n), x)
        }
        CatalogOp::Log1p => {
            preserve_zero(handle_log_specials(combine_log(build_log_parts(wide + 1, Some(wide), level)), x + 1))
        }
        CatalogOp::Sin => preserve_zero(build_sine(x, false, level)),
        CatalogOp::Cos => build_sine(x, true, level),
        CatalogOp::Tanh => {
            let e = build_expm1(clamp_and_widen(10.0) * 2, level);
            preserve_zero(build_quotient(e, e + 2))
        }
        CatalogOp::Erf => {
            let t = clamp_and_widen(4.0);
            t * (t * t).horner(&fit_f64("x^2", "erf(x)/x", "x/erf(x)", (0.0, 4.0), 17 + level))
        }
        CatalogOp::Sigmoid => preserve_nan(build_sigmoid(x, level)),
        CatalogOp::Silu => x.replace_if(x.less_than(-110.0), -110.0).convert(Type::F64) * build_sigmoid(x, level),
        CatalogOp::Gelu => build_gelu(x, level),
        _ => unreachable!("{op:?} has no f32 kernel for all inputs"),
    }
}

/// `op` must have an f32 kernel for all inputs.
pub fn build_kernel(op: CatalogOp, level: usize) -> Kernel {
    let divide = || {
        Kernel::build(|[x, y]| {
            let usual = build_quotient(x.convert(Type::F64), y.abs().convert(Type::F64)).xor_sign(y);
            // If one argument is a zero, an infinity or a NaN, only the sign and the class of the other matter.
            let special = x * invert_special(y).replace_if(is_positive_finite(y.abs()), y);
            special.replace_if(is_positive_finite(x.abs()) & is_positive_finite(y.abs()), usual)
        })
    };
    if op == CatalogOp::Div { divide() } else { Kernel::build(|[x]| build_unary(op, x, level)) }
}
