//! Evaluates the built-in functions on open intervals with MPFR.
//!
//! A function that is monotonic in each argument has its extrema at the corners of a box. Each function therefore needs
//! only a point evaluation and a monotonicity test.

use std::cmp::Ordering;

use rug::{
    Float,
    float::{Constant, Round},
    ops::Pow,
};

use super::{Func, next_up::enclose_next_up, special};
use crate::number::Real;

pub(super) fn apply_function(func: Func, args: &[&Real], precision: u32) -> Real {
    match (func, args) {
        (Func::Select, [Real::Exact(condition), if_true, if_false]) => {
            (*if condition.is_zero() { if_false } else { if_true }).clone()
        }
        (Func::Select, _) => Real::Unknown,
        (Func::RoundTo, [x, y, z]) => super::round_to::enclose_rounding(x, y, z).unwrap_or(Real::Unknown),
        (Func::Less | Func::LessOrEqual | Func::Equal, [left, right]) if left.is_nan() || right.is_nan() => {
            Real::exact(0.0)
        }
        (Func::Less | Func::LessOrEqual | Func::Equal, [left, right]) => {
            compare_intervals(left, right).map_or(Real::Unknown, |order| {
                let is_true = (order.is_lt() && func != Func::Equal) || (order.is_eq() && func != Func::Less);
                Real::exact(f64::from(u8::from(is_true)))
            })
        }
        (Func::Min | Func::Max, [left, right]) => select_extremum(func, left, right).map_or(Real::Unknown, Real::clone),
        (Func::Copysign, [x, y]) => copy_sign(x, y, precision).unwrap_or(Real::Unknown),
        (Func::NextUp, [x, mantissa_bits, exponent_bits]) => {
            enclose_next_up(x, mantissa_bits, exponent_bits).unwrap_or(Real::Unknown)
        }
        (Func::Within, [radius]) => radius.endpoints().map_or(Real::Unknown, |(lo, hi)| {
            let radius = lo.clone().abs().max(&hi.as_abs());
            if radius.is_zero() { Real::Exact(radius) } else { Real::Interval(-radius.clone(), radius) }
        }),
        (Func::Floor | Func::Ceil | Func::Trunc | Func::Round | Func::Rint, [Real::Interval(lo, hi)])
            if lo.is_finite() && contains_no_integer(&(lo.clone() << 1u32), &(hi.clone() << 1u32)) =>
        {
            // The interval is open, so an end may be a discontinuity. All of it lies between two multiples of 1/2.
            let interior_point = Float::with_val(lo.prec() + 2, (lo.clone() << 1u32).floor() >> 1u32) + 0.25;
            evaluate_point(func, &interior_point, &interior_point, precision)
        }
        (_, [Real::Exact(x)]) => evaluate_point(func, x, x, precision),
        (_, [Real::Exact(x), Real::Exact(y)]) => evaluate_point(func, x, y, precision),
        (Func::Pow, [x, y]) if x.is_nan() && !y.straddles_zero() => Real::exact(f64::NAN),
        (Func::Pow, [x, Real::Interval(lo, hi)]) if is_negative(x) && contains_no_integer(lo, hi) => match x {
            Real::Exact(x) if x.is_infinite() => Real::exact(if *hi > 0 { f64::INFINITY } else { 0.0 }),
            _ => Real::exact(f64::NAN),
        },
        _ if func != Func::Pow && args.iter().any(|arg| arg.is_nan()) => Real::exact(f64::NAN),
        (Func::Trigamma, [x]) if is_negative(x) => reflect_trigamma(x, precision),
        (Func::Remainder, [x, y]) => enclose_remainder(x, y, precision),
        _ => enclose_by_corners(func, args[0], args[args.len() - 1], precision).unwrap_or(Real::Unknown),
    }
}

fn is_negative(real: &Real) -> bool {
    real.endpoints().is_some_and(|(lo, hi)| *lo < 0 && *hi <= 0)
}

/// Whether no integer lies between the ends.
fn contains_no_integer(lo: &Float, hi: &Float) -> bool {
    hi.clone().ceil() - lo.clone().floor() <= 1
}

fn compare_intervals(left: &Real, right: &Real) -> Option<Ordering> {
    if let (Real::Exact(left), Real::Exact(right)) = (left, right) {
        return left.partial_cmp(right);
    }
    let ((left_lo, left_hi), (right_lo, right_hi)) = (left.endpoints()?, right.endpoints()?);
    if left_hi <= right_lo { Some(Ordering::Less) } else { (left_lo >= right_hi).then_some(Ordering::Greater) }
}

/// Ignores a NaN operand, as C's fmin and fmax do. Orders -0 below +0.
fn select_extremum<'a>(func: Func, left: &'a Real, right: &'a Real) -> Option<&'a Real> {
    if left.is_nan() || right.is_nan() {
        return Some(if left.is_nan() { right } else { left });
    }
    let order = compare_intervals(left, right)?;
    let is_left_lower = order.is_lt() || (order.is_eq() && left.endpoints()?.0.is_sign_negative());
    Some(if is_left_lower == (func == Func::Min) { left } else { right })
}

/// `None` if the sign of `y` is unknown. An exact `y` has a sign even if it is a zero or a NaN.
fn copy_sign(x: &Real, y: &Real, precision: u32) -> Option<Real> {
    let is_negated = match y {
        Real::Exact(value) => value.is_sign_negative(),
        _ => (!y.straddles_zero()).then(|| is_negative(y))?,
    };
    let magnitude = apply_function(Func::Abs, &[x], precision);
    Some(if is_negated { apply_function(Func::Neg, &[&magnitude], precision) } else { magnitude })
}

/// x - n y, if the integer n nearest to x / y is the same on the whole box.
fn enclose_remainder(x: &Real, y: &Real, precision: u32) -> Real {
    let apply = |func: Func, args: &[&Real]| apply_function(func, args, precision);
    let quotient = apply(Func::Rint, &[&apply(Func::Div, &[x, y])]);
    match &quotient {
        Real::Exact(n) if n.is_zero() => x.clone(),
        Real::Exact(n) if !n.is_finite() => Real::exact(f64::NAN),
        _ => apply(Func::Sub, &[x, &apply(Func::Mul, &[&quotient, y])]),
    }
}

/// (π / sin(πx))² - trigamma(1 - x), which needs no test for an extremum.
fn reflect_trigamma(x: &Real, precision: u32) -> Real {
    let apply = |func: Func, args: &[&Real]| apply_function(func, args, precision);
    let pi = Real::from_rounded(Float::with_val_round(precision, Constant::Pi, Round::Nearest));
    let root = apply(Func::Div, &[&pi, &apply(Func::Sinpi, &[x])]);
    let reflected = apply(Func::Trigamma, &[&apply(Func::Sub, &[&Real::exact(1.0), x])]);
    apply(Func::Sub, &[&apply(Func::Mul, &[&root, &root]), &reflected])
}

/// Evaluates `func` at a point. A unary function ignores `y`.
fn evaluate_point(func: Func, x: &Float, y: &Float, precision: u32) -> Real {
    macro_rules! rounded {
        ($value:expr) => {
            Float::with_val_round(precision.max(x.prec()), $value, Round::Nearest)
        };
    }
    Real::from_rounded(match func {
        Func::Neg => rounded!(-x),
        Func::Add => rounded!(x + y),
        Func::Sub => rounded!(x - y),
        Func::Mul => rounded!(x * y),
        Func::Div => rounded!(x / y),
        Func::Sqrt => rounded!(x.sqrt_ref()),
        Func::Cbrt => rounded!(x.cbrt_ref()),
        Func::Pow => rounded!(x.pow(y)),
        Func::Exp => rounded!(x.exp_ref()),
        Func::Exp2 => rounded!(x.exp2_ref()),
        Func::Exp10 => rounded!(x.exp10_ref()),
        Func::Expm1 => rounded!(x.exp_m1_ref()),
        Func::Log => rounded!(x.ln_ref()),
        Func::Log2 => rounded!(x.log2_ref()),
        Func::Log10 => rounded!(x.log10_ref()),
        Func::Log1p => rounded!(x.ln_1p_ref()),
        Func::Sin => rounded!(x.sin_ref()),
        Func::Cos => rounded!(x.cos_ref()),
        Func::Tan => rounded!(x.tan_ref()),
        Func::Sinpi => rounded!(x.sin_pi_ref()),
        Func::Cospi => rounded!(x.cos_pi_ref()),
        Func::Asin => rounded!(x.asin_ref()),
        Func::Acos => rounded!(x.acos_ref()),
        Func::Atan => rounded!(x.atan_ref()),
        Func::Atan2 => rounded!(x.atan2_ref(y)),
        Func::Sinh => rounded!(x.sinh_ref()),
        Func::Cosh => rounded!(x.cosh_ref()),
        Func::Tanh => rounded!(x.tanh_ref()),
        Func::Asinh => rounded!(x.asinh_ref()),
        Func::Acosh => rounded!(x.acosh_ref()),
        Func::Atanh => rounded!(x.atanh_ref()),
        Func::Erf => rounded!(x.erf_ref()),
        Func::Erfc => rounded!(x.erfc_ref()),
        Func::Tgamma => rounded!(x.gamma_ref()),
        Func::Lgamma => {
            let mut value = rounded!(x).0;
            let (_, direction) = value.ln_abs_gamma_round(Round::Nearest);
            (value, direction)
        }
        Func::Digamma => rounded!(x.digamma_ref()),
        Func::J0 => rounded!(x.j0_ref()),
        // J1 is odd, but MPFR returns +0 at both infinities.
        Func::J1 if x.is_infinite() => rounded!(x.recip_ref()),
        Func::J1 => rounded!(x.j1_ref()),
        Func::Y0 => rounded!(x.y0_ref()),
        Func::Y1 => rounded!(x.y1_ref()),
        Func::Abs => rounded!(x.abs_ref()),
        // These results are exact. MPFR's ternary value compares the integer with x, so it is ignored.
        Func::Floor => (x.clone().floor(), Ordering::Equal),
        Func::Ceil => (x.clone().ceil(), Ordering::Equal),
        Func::Trunc => (x.clone().trunc(), Ordering::Equal),
        Func::Round => (x.clone().round(), Ordering::Equal),
        Func::Rint => (x.clone().round_even(), Ordering::Equal),
        Func::Fmod => rounded!(x % y),
        Func::Root => rounded!(x.root_ref(y.to_u32_saturating().unwrap_or(0))),
        Func::Remainder => rounded!(x.remainder_ref(y)),
        Func::Erfcx => return special::enclose_erfcx(x, precision),
        Func::Erfinv => return special::enclose_erfinv(x, precision),
        Func::Erfcinv => return special::enclose_erfcinv(x, precision),
        Func::Trigamma => return special::enclose_trigamma(x, precision),
        Func::I0 => return special::enclose_bessel_i(0, x, precision),
        Func::I1 => return special::enclose_bessel_i(1, x, precision),
        Func::Sinc => return special::enclose_sinc(x, precision),
        Func::Within | Func::RoundTo => return Real::Unknown,
        Func::Copysign | Func::NextUp | Func::MantissaBits | Func::ExponentBits => return Real::Unknown,
        Func::Less | Func::LessOrEqual | Func::Equal | Func::Select | Func::Min | Func::Max => return Real::Unknown,
    })
}

/// Whether `func` has no extremum, pole or discontinuity inside the box. Step functions pass, and `enclose_by_corners`
/// then requires the same value at every corner.
fn is_monotonic(func: Func, x: &Real, y: &Real) -> Option<bool> {
    let (lo, hi) = x.endpoints()?;
    let is_narrow = Float::with_val(32, hi - lo) < 0.25;
    let has_constant_sign = |derivative: &dyn Fn(&Float) -> Float| is_narrow && derivative(lo) * derivative(hi) >= 0;
    // For a derivative that is the difference of two enclosures.
    let has_constant_order = |get_terms: &dyn Fn(&Real) -> [Real; 2]| {
        let orders = [lo, hi].map(|end| {
            let [left, right] = get_terms(&Real::Exact(end.clone()));
            compare_intervals(&left, &right)
        });
        is_narrow && orders[0].is_some() && orders[0] == orders[1]
    };
    let apply = |func: Func, args: &[&Real]| apply_function(func, args, lo.prec().max(hi.prec()));
    // The derivative of the Bessel function `func` of order 1 is `order_zero` - `func` / x.
    let is_order_one_monotonic = |order_zero: Func| {
        has_constant_order(&|end| [apply(order_zero, &[end]), apply(Func::Div, &[&apply(func, &[end]), end])])
    };
    let is_within_one = *lo >= -1 && *hi <= 1;

    let is_zero_or_infinite = |real: &Real| matches!(real, Real::Exact(value) if !value.is_normal());
    Some(match func {
        Func::Mul => !(is_zero_or_infinite(x) && y.straddles_zero() || is_zero_or_infinite(y) && x.straddles_zero()),
        Func::Div => !(y.straddles_zero() || is_zero_or_infinite(y) && x.straddles_zero()),
        Func::Abs | Func::Cosh | Func::I0 => !x.straddles_zero(),
        Func::Sin | Func::Tan => has_constant_sign(&|end| Float::with_val(8, end.cos_ref())),
        Func::Cos => has_constant_sign(&|end| Float::with_val(8, end.sin_ref())),
        Func::Sinpi => has_constant_sign(&|end| Float::with_val(8, end.cos_pi_ref())),
        Func::Cospi => has_constant_sign(&|end| Float::with_val(8, end.sin_pi_ref())),
        Func::Asin | Func::Acos | Func::Atanh | Func::Erfinv => is_narrow || *lo >= 1 || *hi <= -1,
        Func::Erfcinv => is_narrow || *lo >= 2 || *hi <= 0,
        Func::Digamma => *lo >= 0 || (is_narrow && contains_no_integer(lo, hi)),
        Func::Trigamma => *lo >= 0,
        Func::J0 => has_constant_sign(&|end| Float::with_val(8, end.j1_ref())),
        Func::Y0 => *hi <= 0 || has_constant_sign(&|end| Float::with_val(8, end.y1_ref())),
        Func::J1 => is_within_one || is_order_one_monotonic(Func::J0),
        Func::Y1 => *hi <= 1 || is_order_one_monotonic(Func::Y0),
        Func::Sinc => {
            let get_terms = |end: &Real| [apply(Func::Cospi, &[end]), apply(Func::Sinc, &[end])];
            !x.straddles_zero() && (is_within_one || has_constant_order(&get_terms))
        }
        Func::Tgamma | Func::Lgamma => {
            *lo >= 2
                || ((*lo >= 0 || contains_no_integer(lo, hi))
                    && has_constant_sign(&|end| Float::with_val(8, end.digamma_ref())))
        }
        Func::Pow => {
            !x.straddles_zero() && (*lo >= 0 || matches!(y, Real::Exact(_))) && (*hi > 0 || !y.straddles_zero())
        }
        Func::Atan2 => {
            (!x.straddles_zero() || *y.endpoints()?.0 > 0) && (!is_zero_or_infinite(x) || !y.straddles_zero())
        }
        Func::Fmod => {
            let quotient = apply_function(Func::Div, &[x, y], lo.prec().max(y.endpoints()?.0.prec()));
            matches!(apply_function(Func::Trunc, &[&quotient], 64), Real::Exact(_)) && !x.straddles_zero()
        }
        _ => true,
    })
}

fn get_endpoints(real: &Real) -> Option<Vec<Float>> {
    Some(match real {
        Real::Exact(value) => vec![value.clone()],
        // A zero endpoint takes the sign of the interior.
        Real::Interval(lo, hi) => {
            vec![
                if lo.is_zero() { lo.clone().abs() } else { lo.clone() },
                if hi.is_zero() { -hi.clone().abs() } else { hi.clone() },
            ]
        }
        Real::Unknown => return None,
    })
}

fn enclose_by_corners(func: Func, x: &Real, y: &Real, precision: u32) -> Option<Real> {
    if !is_monotonic(func, x, y)? {
        return None;
    }
    let (xs, ys) = (get_endpoints(x)?, get_endpoints(y)?);
    let ys = if func.arity() == 1 { &ys[..1] } else { &ys[..] };
    let corner_values: Vec<Real> =
        xs.iter().flat_map(|x| ys.iter().map(move |y| evaluate_point(func, x, y, precision))).collect();
    let values: Vec<&Real> = corner_values.iter().filter(|value| !value.is_nan()).collect();
    // In arithmetic, a NaN corner such as 0 × inf is only a limit of the others. Elsewhere it is outside the domain.
    let is_arithmetic = matches!(func, Func::Add | Func::Sub | Func::Mul | Func::Div);
    let Some(first) = values.first() else { return (!is_arithmetic).then(|| Real::exact(f64::NAN)) };
    if values.len() < corner_values.len() && !is_arithmetic {
        return None;
    }
    let is_first = |value: &&Real| matches!((value, first), (Real::Exact(left), Real::Exact(right)) if left.total_cmp(right).is_eq());
    if values.iter().all(is_first) {
        return Some((*first).clone());
    }
    let ends: Vec<(&Float, &Float)> = values.iter().filter_map(|value| value.endpoints()).collect();
    let lo = ends.iter().map(|ends| ends.0).min_by(|left, right| left.total_cmp(right))?;
    let hi = ends.iter().map(|ends| ends.1).max_by(|left, right| left.total_cmp(right))?;
    let is_step = matches!(func, Func::Floor | Func::Ceil | Func::Trunc | Func::Round | Func::Rint);
    (!is_step && lo < hi && (lo.is_finite() || hi.is_finite())).then(|| Real::Interval(lo.clone(), hi.clone()))
}
