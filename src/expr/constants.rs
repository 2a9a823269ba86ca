//! The screen's constants and tables, computed with MPFR.

use std::{array, sync::LazyLock};

use rug::{Float, float::Constant, integer::Order, ops::Pow};

use super::Program;
use crate::{
    abi::{self, Ball, ReferenceConstants},
    number::Real,
};

pub(super) const PRECISION: u32 = 320;

/// The ball of a constant. It is unbounded for an unknown value, or one outside the screen's exponent range.
pub(super) fn enclose_constant(real: &Real) -> Ball {
    let unbounded = Ball { v: 0.0, lo: 0.0, m: f64::INFINITY, side: abi::UNKNOWN };
    let Some((lower, upper)) = real.endpoints() else { return unbounded };
    let v = lower.to_f64();
    if matches!(real, Real::Exact(_)) && !lower.is_normal() {
        return Ball { v, lo: 0.0, m: 0.0, side: abi::EXACT };
    }
    if !(1e-260..1e260).contains(&v.abs()) {
        return unbounded;
    }
    let lo = Float::with_val(PRECISION, lower - v).to_f64();
    let [below, above] = [lower, upper].map(|end| (Float::with_val(2 * PRECISION, end - v) - lo).abs().to_f64());
    let side = (if *lower < v { abi::BELOW } else { 0 }) | (if *upper > v { abi::ABOVE } else { 0 });
    Ball { v, lo, m: 2.0 * below.max(above), side }
}

/// `value` as a sum of doubles, the largest first.
fn split_words<const COUNT: usize>(mut value: Float) -> [f64; COUNT] {
    array::from_fn(|_| {
        let word = value.to_f64();
        value -= word;
        word
    })
}

/// Two zero words, and then the bits of 2/pi after the point.
fn compute_two_over_pi<const COUNT: usize>() -> [u64; COUNT] {
    let bit_count = 64 * (COUNT as u32 - 2);
    let scaled = (2u32 / Float::with_val(bit_count + 64, Constant::Pi)) << bit_count;
    let mut words = [0; COUNT];
    scaled.to_integer().unwrap_or_default().write_digits(&mut words, Order::Msf);
    words
}

/// The names of [`ReferenceConstants::balls`] in the device code, and their values.
pub(super) const NAMED_CONSTANTS: [(&str, &str); 4] =
    [("PI", "pi"), ("LN2", "log(2)"), ("LN10", "log(10)"), ("EULER_GAMMA", "-digamma(1)")];

pub static REFERENCE_CONSTANTS: LazyLock<ReferenceConstants> = LazyLock::new(|| {
    let pi = Float::with_val(PRECISION, Constant::Pi);
    let factorial = |n: usize| Float::with_val(PRECISION, Float::factorial(n as u32));
    // An f32 of exponent e turns the bits of 1/pi from 2^(24 - e) up into even integers, so they are dropped.
    let reduce_inverse_pi = |exponent: i32| (pi.clone().recip() << (exponent - 24)).fract() >> (exponent - 24);
    ReferenceConstants {
        balls: NAMED_CONSTANTS
            .map(|(_, text)| enclose_constant(&Program::constant(text, PRECISION)))
            .map(|ball| [ball.v, ball.lo, ball.m]),
        per_pi: array::from_fn(|exponent| split_words(reduce_inverse_pi(exponent as i32))),
        sinpi_terms: array::from_fn(|n| ((-pi.clone().square()).pow(n as u32) * &pi / factorial(2 * n + 1)).to_f64()),
        two_over_pi: compute_two_over_pi(),
        inverse_factorials: array::from_fn(|n| split_words(factorial(n).recip())),
        inverse_odds: array::from_fn(|n| split_words(Float::with_val(PRECISION, 2 * n + 1).recip())),
    }
});
