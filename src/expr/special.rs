//! Encloses the special functions that MPFR lacks, from those that it has.
//!
//! Each is computed with [`GUARD_BITS`] extra bits. The rounding errors of a few thousand operations, and the
//! truncation of a series, are then far inside the margin that [`enclose_approximation`] adds.

use rug::{Float, float::Constant};

use crate::number::Real;

const GUARD_BITS: u32 = 64;
/// Values beyond 2^±this are only bounded, since MPFR's exponent range ends at 2^±2^30.
const MAX_EXPONENT: i32 = 1 << 29;
/// Newton's method doubles the correct bits in each step, so it never reaches this limit.
const MAX_NEWTON_STEPS: u32 = 24;

fn get_working_precision(x: &Float, precision: u32) -> u32 {
    precision.max(x.prec()) + GUARD_BITS
}

fn compute_root_pi(precision: u32) -> Float {
    Float::with_val(precision, Constant::Pi).sqrt()
}

/// Encloses a nonzero real. `value` has its sign and a relative error under 2^-(`precision` + 10), or is out of range.
fn enclose_approximation(value: Float, precision: u32) -> Real {
    let create_power = |exponent: i32| Float::with_val(value.prec(), 1) << exponent;
    let magnitude = value.clone().abs();
    let (inner, outer) = if magnitude > create_power(MAX_EXPONENT) {
        (create_power(MAX_EXPONENT - 1), Float::with_val(value.prec(), f64::INFINITY))
    } else if magnitude < create_power(-MAX_EXPONENT) {
        (Float::new(value.prec()), create_power(1 - MAX_EXPONENT))
    } else {
        let margin = magnitude.clone() >> (precision + 8);
        (magnitude.clone() - &margin, magnitude + margin)
    };
    apply_sign(Real::Interval(inner, outer), value.is_sign_negative())
}

fn apply_sign(real: Real, is_negated: bool) -> Real {
    match real {
        Real::Exact(value) if is_negated => Real::Exact(-value),
        Real::Interval(lo, hi) if is_negated => Real::Interval(-hi, -lo),
        _ => real,
    }
}

/// Narrows `real`, whose value is known to be strictly above `bound` if `is_above`, and else strictly below it. That
/// decides the side of a limit which no precision separates the value from.
fn apply_bound(real: Real, bound: Float, is_above: bool) -> Real {
    match real {
        Real::Interval(lo, hi) if is_above && lo < bound => Real::Interval(bound, hi),
        Real::Interval(lo, hi) if !is_above && hi > bound => Real::Interval(lo, bound),
        _ => real,
    }
}

/// 1 + t₁ + t₂ + …, where `advance` maps tₖ₋₁ and k to tₖ. It ends at the first term under 2^-`precision` of the sum.
fn sum_series(precision: u32, advance: impl Fn(Float, u32) -> Float) -> Float {
    let (mut sum, mut term) = (Float::with_val(precision, 1), Float::with_val(precision, 1));
    for index in 1.. {
        term = advance(term, index);
        if term.get_exp().zip(sum.get_exp()).is_none_or(|(term, sum)| term < sum - precision as i32) {
            break;
        }
        sum += &term;
    }
    sum
}

/// exp(x²) erfc(x) for a finite x. Rounding x² loses up to 30 of the `precision` bits.
fn approximate_erfcx(x: &Float, precision: u32) -> Float {
    let square = Float::with_val(precision, x.square_ref());
    if *x < 0 || square < precision {
        return Float::with_val(precision, x.erfc_ref()) * square.exp();
    }
    // The terms of the asymptotic series fall to e^-x², and its error is under the first omitted one (DLMF 7.12(i)).
    sum_series(precision, |term, index| term * (0.5 - f64::from(index)) / &square) / compute_root_pi(precision) / x
}

pub(super) fn enclose_erfcx(x: &Float, precision: u32) -> Real {
    if !x.is_normal() {
        return Real::exact(if x.is_zero() { 1.0 } else { (-x.to_f64()).exp() });
    }
    let value = approximate_erfcx(x, get_working_precision(x, precision));
    apply_bound(enclose_approximation(value, precision), Float::with_val(2, 1), *x < 0)
}

/// Finds the root of a function by Newton's method. `evaluate` takes y and a precision, and returns the function's
/// value and the reciprocal of its slope. The slope's magnitude must exceed 1/2, so that the value bounds y's error.
fn enclose_root(
    estimate: Float,
    (precision, working_precision): (u32, u32),
    evaluate: impl Fn(&Float, u32) -> (Float, Float),
) -> Real {
    let mut y = estimate;
    for step in 0..MAX_NEWTON_STEPS {
        // The early steps need few bits.
        y.set_prec(working_precision.min(32 + (16 << step)));
        let (residual, inverse_slope) = evaluate(&y, y.prec());
        if y.prec() == working_precision && *residual.as_abs() <= y.clone() >> (precision + 12) {
            return enclose_approximation(y, precision);
        }
        y -= residual * inverse_slope;
    }
    Real::Unknown
}

/// erfinv(x) for 0 < x ≤ 1/2, where the slope of erf exceeds 0.89.
fn invert_erf(x: &Float, precision: u32) -> Real {
    if x.get_exp().is_some_and(|exponent| exponent < -MAX_EXPONENT) {
        return enclose_approximation(x.clone(), precision);
    }
    let estimate = Float::with_val(64, x) * (0.886 + 0.26 * x.to_f64().powi(2));
    enclose_root(estimate, (precision, get_working_precision(x, precision)), |y, precision| {
        let inverse_slope = Float::with_val(precision, y.square_ref()).exp() * compute_root_pi(precision) / 2u8;
        (Float::with_val(precision, y.erf_ref()) - x, inverse_slope)
    })
}

/// erfcinv(x) for x ≤ 1/2. It solves for log(erfc), which is concave, has a slope below -1, and cannot underflow.
fn invert_erfc(x: &Float, precision: u32) -> Real {
    if !x.is_normal() || *x < 0 {
        return Real::exact(if x.is_zero() { f64::INFINITY } else { f64::NAN });
    }
    let working_precision = get_working_precision(x, precision);
    let logarithm = Float::with_val(working_precision, x.ln_ref());
    // Winitzki's approximation, in log(x (2 - x)).
    let log_product = logarithm.to_f64() + (2.0 - x.to_f64()).ln();
    let offset = std::f64::consts::FRAC_2_PI / 0.147 + log_product / 2.0;
    let estimate = ((offset * offset - log_product / 0.147).sqrt() - offset).sqrt();
    enclose_root(Float::with_val(64, estimate), (precision, working_precision), |y, precision| {
        let scaled = approximate_erfcx(y, precision);
        let residual = scaled.clone().ln() - y.clone().square() - &logarithm;
        (residual, scaled * compute_root_pi(precision) / -2i8)
    })
}

// Each difference below is exact wherever its value is used, by Sterbenz's lemma.

pub(super) fn enclose_erfinv(x: &Float, precision: u32) -> Real {
    if x.is_zero() || x.is_nan() {
        return Real::Exact(x.clone());
    }
    let magnitude = x.clone().abs();
    let value =
        if magnitude <= 0.5 { invert_erf(&magnitude, precision) } else { invert_erfc(&(1u8 - magnitude), precision) };
    apply_sign(value, *x < 0)
}

pub(super) fn enclose_erfcinv(x: &Float, precision: u32) -> Real {
    if *x < 0.5 {
        invert_erfc(x, precision)
    } else if *x > 1.5 {
        apply_sign(invert_erfc(&(2u8 - x.clone()), precision), true)
    } else {
        enclose_erfinv(&(1u8 - x.clone()), precision)
    }
}

/// The modified Bessel function of the first kind, of `order` 0 or 1.
pub(super) fn enclose_bessel_i(order: u32, x: &Float, precision: u32) -> Real {
    let (magnitude, is_negated) = (x.clone().abs(), order == 1 && x.is_sign_negative());
    if !x.is_normal() {
        return apply_sign(
            if x.is_zero() && order == 0 { Real::exact(1.0) } else { Real::Exact(magnitude) },
            is_negated,
        );
    }
    let working_precision = get_working_precision(x, precision);
    let leading_term = if order == 0 { Float::with_val(2, 1) } else { magnitude.clone() >> 1u32 };
    let value = if magnitude < working_precision {
        // All terms are positive, and they more than halve by the time that they are negligible (DLMF 10.25.2).
        let quarter_square = Float::with_val(working_precision, x.square_ref()) >> 2u32;
        sum_series(working_precision, |term, index| term * &quarter_square / (index * (index + order))) * &leading_term
    } else if magnitude < MAX_EXPONENT {
        // The terms halve, and the error is under 8√k times the first omitted one, of index k (DLMF 10.40(iii)).
        let get_ratio_numerator = |index: u32| i64::from(2 * index - 1).pow(2) - 4 * i64::from(order);
        let sum =
            sum_series(working_precision, |term, index| term * get_ratio_numerator(index) / (8 * index) / &magnitude);
        let amplitude = Float::with_val(working_precision, magnitude.exp_ref()) / compute_root_pi(working_precision);
        sum * amplitude / (Float::with_val(working_precision, &magnitude) << 1u32).sqrt()
    } else {
        Float::with_val(working_precision, f64::INFINITY)
    };
    apply_sign(apply_bound(enclose_approximation(value, precision), leading_term, true), is_negated)
}

/// sin(πx) / (πx), with its limits at zero and at infinity.
pub(super) fn enclose_sinc(x: &Float, precision: u32) -> Real {
    if !x.is_normal() || x.is_integer() {
        return Real::exact(if x.is_nan() { f64::NAN } else { f64::from(u8::from(x.is_zero())) });
    }
    let working_precision = get_working_precision(x, precision);
    let value =
        Float::with_val(working_precision, x.sin_pi_ref()) / x / Float::with_val(working_precision, Constant::Pi);
    apply_bound(enclose_approximation(value, precision), Float::with_val(2, 1), false)
}

/// A difference quotient of digamma. Its relative error is under the step divided by the distance to the nearest pole.
pub(super) fn enclose_trigamma(x: &Float, precision: u32) -> Real {
    let pole_distance = if *x > 0 { x.clone() } else { x - x.clone().round() };
    let Some(exponent) = pole_distance.get_exp() else {
        return Real::exact(if x.is_finite() {
            f64::INFINITY
        } else if *x > 0 {
            0.0
        } else {
            f64::NAN
        });
    };
    if exponent < -MAX_EXPONENT / 2 - 1 {
        return enclose_approximation(Float::with_val(precision, f64::INFINITY), precision);
    }
    let (working_precision, step_exponent) =
        (2 * get_working_precision(x, precision), exponent - precision as i32 - 12);
    let shifted = (Float::with_val(working_precision, 1) << step_exponent) + x;
    let difference = shifted.digamma() - Float::with_val(working_precision, x.digamma_ref());
    enclose_approximation(Float::with_val(working_precision / 2, difference >> step_exponent), precision)
}
