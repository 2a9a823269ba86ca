//! Evaluates `next_up`, the function behind `nextafter`, which depends on the format that an op is computed in.

use rug::Float;

use super::{Ast, Func, Program, program::Step};
use crate::number::{Format, Real};

impl Program {
    /// Replaces each `mantissa_bits` and `exponent_bits` by that field width of `format`.
    pub(crate) fn bind_format(mut self, format: Format) -> Self {
        for step in &mut self.steps {
            let width = match step {
                Step::Call(Func::MantissaBits, _) => format.mantissa_bits,
                Step::Call(Func::ExponentBits, _) => format.exponent_bits,
                _ => continue,
            };
            *step = Step::Leaf(Ast::Number(width.into()));
        }
        Self { rewrites: self.rewrites.into_iter().map(|rewrite| rewrite.bind_format(format)).collect(), ..self }
    }
}

/// The least value above `x` in the IEEE 754 format with the given field widths. `x` is not NaN.
fn find_next_up(x: &Float, mantissa_bits: i32, exponent_bits: i32) -> f64 {
    let max_exponent = (1 << (exponent_bits - 1)) - 1;
    let max_finite = (2.0 - 2f64.powi(-mantissa_bits)) * 2f64.powi(max_exponent);
    if *x < -max_finite || *x >= max_finite {
        return if *x < 0 { -max_finite } else { f64::INFINITY };
    }
    // The spacing above a negative power of two is that of the lower binade.
    let mut interior = Float::with_val(x.prec() + 64, x);
    interior.next_up();
    let ulp_exponent =
        interior.get_exp().map_or(i32::MIN, |exponent| exponent - 1).max(1 - max_exponent) - mantissa_bits;
    let significand = (interior >> ulp_exponent).floor() + 1u8;
    (significand << ulp_exponent).to_f64().copysign(if *x < 0 { -1.0 } else { 1.0 })
}

/// `None` unless `next_up` is constant on `x`, and the widths are known.
pub(super) fn enclose_next_up(x: &Real, mantissa_bits: &Real, exponent_bits: &Real) -> Option<Real> {
    if x.is_nan() {
        return Some(x.clone());
    }
    let get_width = |width: &Real| width.endpoints()?.0.to_i32_saturating();
    let (lo, hi) = x.endpoints()?;
    let next = find_next_up(lo, get_width(mantissa_bits)?, get_width(exponent_bits)?);
    (*hi <= next).then(|| Real::exact(next))
}
