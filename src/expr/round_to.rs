//! Implements `round_to(EXPR, DTYPE)`, which is the call `round_to(value, mantissa_bits, min_exponent)` in a tree.

use rug::{Float, Rational};
use strum::VariantArray;

use super::{Ast, Func, Program, program::Step};
use crate::number::{Dtype, Real};

/// The last two operands of a rounding to `dtype`.
fn list_format_operands(dtype: Dtype) -> [Ast; 2] {
    let format = dtype.format();
    [format.mantissa_bits as i32, format.min_exponent()].map(|number| Ast::Number(number.into()))
}

fn get_max_value(dtype: Dtype) -> Rational {
    let format = dtype.format();
    // This is the code of the infinity or, if there is none, of the largest number.
    let highest_code = format.round(f64::INFINITY);
    let max_value =
        [highest_code, highest_code - 1].into_iter().find_map(|code| Rational::from_f64(format.widen(code)));
    max_value.expect("the number below infinity is finite")
}

impl Ast {
    /// The rounding of `value` to the float type `dtype`.
    pub(super) fn round_to(value: Self, dtype: Dtype) -> Self {
        let [mantissa_bits, min_exponent] = list_format_operands(dtype);
        Self::call(Func::RoundTo.name(), [value, mantissa_bits, min_exponent])
    }

    /// The operands of the clamp that precedes a rounding to a type of one byte. A type with no sign gets |`value`|.
    pub(super) fn list_saturation_operands(value: Self, dtype: Dtype) -> Vec<Self> {
        let (min_value, max_value) = (dtype.format().widen(0), get_max_value(dtype));
        match Rational::from_f64(min_value).filter(Rational::is_positive) {
            Some(min_value) => vec![Self::call("abs", [value]), Self::Number(min_value), Self::Number(max_value)],
            None => vec![value, Self::Number(-max_value.clone()), Self::Number(max_value)],
        }
    }

    /// The type that this expression rounds its first operand to, if it is a call of `round_to`.
    pub fn get_rounding_dtype(&self) -> Option<Dtype> {
        let Self::Call(name, operands) = self else { return None };
        let is_match = |dtype: &Dtype| !dtype.format().is_integer() && operands[1..] == list_format_operands(*dtype);
        Dtype::VARIANTS.iter().copied().find(|dtype| name == Func::RoundTo.name() && is_match(dtype))
    }
}

impl Program {
    /// `rounded`, the rounding of `value` with no largest exponent, or else the infinity that `dtype` overflows to.
    pub(super) fn emit_overflow(&mut self, rounded: usize, value: usize, dtype: Dtype) -> usize {
        let format = dtype.format();
        let half_ulp = Rational::from(1) << (format.max_exponent() - format.mantissa_bits as i32 - 1);
        // Both sides are scaled, since the threshold of f64 is outside the range of the screen's constants.
        let scale = Rational::from(1) >> (format.max_exponent() / 2);
        let threshold = self.emit_number((get_max_value(dtype) + half_ulp) * &scale);
        let (scale, magnitude) = (self.emit_number(scale), self.emit(Func::Abs, &[value]));
        let scaled = self.emit(Func::Mul, &[magnitude, scale]);
        let overflows = self.emit(Func::LessOrEqual, &[threshold, scaled]);
        let infinity = self.push(Step::Leaf(Ast::Infinity));
        let signed_infinity = self.emit(Func::Mul, &[value, infinity]);
        self.emit(Func::Select, &[overflows, signed_infinity, rounded])
    }
}

fn round_point(value: Float, mantissa_bits: i32, min_exponent: i32) -> Float {
    let Some(exponent) = value.get_exp() else { return value };
    let ulp_exponent = (exponent - 1).max(min_exponent) - mantissa_bits;
    (value >> ulp_exponent).round_even() << ulp_exponent
}

/// The enclosure of [`Func::RoundTo`]. `None` unless all of `value` rounds to one number.
pub(super) fn enclose_rounding(value: &Real, mantissa_bits: &Real, min_exponent: &Real) -> Option<Real> {
    let [mantissa_bits, min_exponent] =
        [mantissa_bits, min_exponent].map(|operand| operand.endpoints()?.0.to_i32_saturating());
    let (mantissa_bits, min_exponent, (lo, hi)) = (mantissa_bits?, min_exponent?, value.endpoints()?);
    let [mut lo, mut hi] = [lo, hi].map(|end| Float::with_val(end.prec().max(64) + 2, end));
    if matches!(value, Real::Interval(..)) {
        // The interval is open, so an end may be a tie. With two more bits, the next number is no tie.
        lo.next_up();
        hi.next_down();
    }
    let [lo, hi] = [lo, hi].map(|end| round_point(end, mantissa_bits, min_exponent));
    lo.total_cmp(&hi).is_eq().then_some(Real::Exact(lo))
}
