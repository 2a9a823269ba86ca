//! Kernel templates: the structure of a kernel, apart from the coefficients of its main polynomial.

mod activations;
pub mod all_inputs;
pub mod direct;
pub mod double;
mod exponentials;
mod gamma;
mod gradients;
pub mod range;
pub mod single;
mod trigonometric;

use super::remez::Fit;
use crate::ir::{Kernel, Node, Sfu, Type};

/// Adding this rounds an f32 to an integer, which is then in its low bits.
const ROUNDER: f64 = 1.5 * (1 << 23) as f64;

/// `value` × 2^n, where n is in the low bits of `biased`. The result must be normal.
fn scale_by_exponent<'a>(value: Node<'a>, biased: Node<'a>) -> Node<'a> {
    (value.bitcast() + (biased.bitcast() << 23)).bitcast()
}

/// The evaluation order of a polynomial.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Scheme {
    #[default]
    Horner,
    /// Separate chains for the even and the odd terms, which halves the latency.
    EvenOdd,
    /// In t × P(t), the lowest term is added last. One more multiplication removes the largest rounding error.
    LowestLast,
    /// Horner's rule, and a division in f64 without the special-function unit.
    IeeeQuotient,
}

/// A fitted polynomial or, with a denominator, a rational function. Coefficients start with the constant term.
#[derive(Clone, Default)]
pub struct Approximant {
    pub numerator: Vec<f64>,
    pub denominator: Vec<f64>,
    pub scheme: Scheme,
}

impl Approximant {
    fn evaluate<'a>(&self, t: Node<'a>) -> Node<'a> {
        let numerator = match self.scheme {
            Scheme::EvenOdd => t.horner_even_odd(&self.numerator),
            _ => t.horner_tunable(&self.numerator),
        };
        if self.denominator.is_empty() {
            return numerator;
        }
        let denominator = t.horner(&self.denominator).named("denominator");
        if self.scheme == Scheme::IeeeQuotient {
            let quotient = double::build_quotient(numerator.convert(Type::F64), denominator.convert(Type::F64));
            return quotient.convert(t.get_type());
        }
        let inverse = denominator.convert(Type::F32).sfu(Sfu::Rcp).convert(t.get_type()).named("inverse");
        let estimate = (numerator * inverse).named("estimate");
        (-estimate).fma(denominator, numerator).fma(inverse, estimate)
    }

    /// t × P(t).
    fn evaluate_times_variable<'a>(&self, t: Node<'a>) -> Node<'a> {
        match &self.numerator[..] {
            [lowest, rest @ ..] if self.scheme == Scheme::LowestLast && !rest.is_empty() => {
                t.fma(t.horner_tunable(&[*lowest]), t.horner_tunable(rest) * t * t)
            }
            // Adding +0 preserves the sign of a zero x in x + x t P(t).
            _ => self.evaluate(t).fma(t, 0),
        }
        .named("poly")
    }

    /// x × P(x²).
    fn evaluate_odd<'a>(&self, x: Node<'a>) -> Node<'a> {
        self.evaluate((x * x).named("square")) * x
    }

    fn describe(&self) -> String {
        let scheme = match self.scheme {
            Scheme::EvenOdd => " in two chains",
            Scheme::LowestLast => ", the lowest last",
            Scheme::Horner | Scheme::IeeeQuotient => "",
        };
        match (self.numerator.len(), self.denominator.len()) {
            (0, _) => String::new(),
            (1, 0) => "; 1 term".into(),
            (term_count, 0) => format!("; {term_count} terms{scheme}"),
            (numerator_count, denominator_count) => format!("; {numerator_count} terms over {denominator_count}"),
        }
    }
}

type Body = Box<dyn for<'a> Fn(Node<'a>, &Approximant) -> Node<'a> + Send + Sync>;

/// A unary kernel with one approximant left open. A template may be wrong for a task; the checks then reject it.
pub struct Template {
    description: String,
    /// The function that the approximant replaces, weighted to the error of the kernel's result.
    pub fit: Option<Fit>,
    pub coefficient_type: Type,
    body: Body,
}

impl Template {
    fn new(
        description: impl Into<String>,
        fit: Option<Fit>,
        body: impl for<'a> Fn(Node<'a>, &Approximant) -> Node<'a> + Send + Sync + 'static,
    ) -> Self {
        Self { description: description.into(), fit, coefficient_type: Type::F32, body: Box::new(body) }
    }

    /// The description and the kernel for one approximant.
    pub fn instantiate(&self, approximant: &Approximant) -> (String, Kernel) {
        (self.description.clone() + &approximant.describe(), Kernel::build(|[x]| (self.body)(x, approximant)))
    }
}
