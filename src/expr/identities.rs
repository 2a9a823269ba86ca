//! Identities that replace a call wherever it occurs, since they lose no digits and keep its exact cases exact.

use rug::Rational;

use super::{Ast, Func, Program, program::Step};

/// A product, split into a rational coefficient, a power of pi, and the other factors with their powers.
struct Product {
    coefficient: Rational,
    pi_power: i32,
    factors: Vec<(usize, i32)>,
}

impl Program {
    fn get_call(&self, step: usize) -> Option<(Func, &[usize])> {
        if let Step::Call(func, args) = &self.steps[step] { Some((*func, args)) } else { None }
    }

    /// The step that replaces the call of `func` on `args`, if an identity applies.
    pub(super) fn apply_identity(&mut self, func: Func, args: &[usize]) -> Option<usize> {
        if self.is_verbatim {
            return None;
        }
        if matches!(func, Func::Sin | Func::Cos | Func::Tan) {
            return self.rewrite_multiple_of_pi(func, args[0]);
        }
        if func == Func::Copysign && !self.is_argument(args[1]) {
            // IEEE 754 does not specify the sign of a computed NaN, so it counts as positive.
            let sign = self.add_ast(&Ast::parse("select(x <= inf, x, 1)").ok()?, Some(&args[1..]), &|_| None).ok()?;
            return Some(self.push_call(func, vec![args[0], sign]));
        }
        let (identity, operand) = self.match_cancellation(func, args)?;
        self.add_ast(&Ast::parse(identity).ok()?, Some(&[operand]), &|_| None).ok()
    }

    /// For the usual sums with 1: a formula without cancellation, and the step that is its x. `+ 0` keeps the sign of
    /// a zero.
    fn match_cancellation(&self, func: Func, args: &[usize]) -> Option<(&'static str, usize)> {
        let is_one = |step: usize| self.get_constant(step).is_some_and(|number| *number == 1);
        // The operand beside a 1, and whether the 1 is on the left.
        let match_one = |left: usize, right: usize| {
            if is_one(left) { Some((right, true)) } else { is_one(right).then_some((left, false)) }
        };
        match (func, self.get_call(args[0])) {
            (Func::Log, Some((Func::Add, &[left, right]))) => return Some(("log1p(x) + 0", match_one(left, right)?.0)),
            (Func::Log, Some((Func::Sub, &[left, right]))) if is_one(left) => return Some(("log1p(-x) + 0", right)),
            (Func::Log, Some((Func::Cosh, &[inner]))) => return Some(("log1p(2 * sinh(0.5 * x)^2)", inner)),
            _ => {}
        }
        let (operand, is_one_left) = match_one(args[0], *args.get(1)?)?;
        let (inner, inner_args) = self.get_call(operand)?;
        let identity = match (func, inner, is_one_left) {
            (Func::Sub, Func::Exp, false) => "expm1(x) + 0",
            (Func::Sub, Func::Exp, true) => "0 - expm1(x)",
            (Func::Sub, Func::Cos, true) => "2 * sin(0.5 * x)^2",
            (Func::Sub, Func::Erf, true) => "erfc(x)",
            (Func::Add, Func::Erf, _) => "erfc(-x)",
            (Func::Add, Func::Tanh, _) => "2 / (1 + exp(-2 * x))",
            _ => return None,
        };
        Some((identity, inner_args[0]))
    }

    fn collect_factors(&self, step: usize, power: i32, product: &mut Product) {
        match &self.steps[step] {
            Step::Leaf(Ast::Pi) => product.pi_power += power,
            Step::Leaf(Ast::Number(number)) if !number.is_zero() => {
                product.coefficient *= if power > 0 { number.clone() } else { number.clone().recip() };
            }
            Step::Call(Func::Neg, args) => {
                product.coefficient *= -1;
                self.collect_factors(args[0], power, product);
            }
            // The limit keeps a repeated squaring from taking exponential time.
            Step::Call(func @ (Func::Mul | Func::Div), args) if args[0] != args[1] && product.factors.len() < 16 => {
                self.collect_factors(args[0], power, product);
                self.collect_factors(args[1], if *func == Func::Mul { power } else { -power }, product);
            }
            _ => product.factors.push((step, power)),
        }
    }

    /// sin(pi × t) is sinpi(t), which is exact at multiples of 1/2 and needs no digits of pi.
    fn rewrite_multiple_of_pi(&mut self, func: Func, angle: usize) -> Option<usize> {
        let mut product = Product { coefficient: 1.into(), pi_power: 0, factors: Vec::new() };
        self.collect_factors(angle, 1, &mut product);
        let Product { coefficient, pi_power: 1, mut factors } = product else { return None };
        let only_argument =
            if let [(step, 1)] = factors[..] { Some(step).filter(|&step| self.is_argument(step)) } else { None };
        let has_exact_period = coefficient.numer().as_abs().is_power_of_two();
        if let Some(argument) = only_argument.filter(|_| !(has_exact_period && coefficient.denom().is_power_of_two())) {
            // The product with the coefficient is inexact, so whole periods are removed first.
            let period = self.emit_number(coefficient.denom().clone() * 2u8);
            factors[0].0 = self.emit(Func::Fmod, &[argument, period]);
        }
        let half_turn = coefficient.clone().abs().recip();
        let rest = factors.into_iter().fold(self.emit_number(1), |rest, (step, power)| {
            self.emit(if power > 0 { Func::Mul } else { Func::Div }, &[rest, step])
        });
        let coefficient = self.emit_number(coefficient);
        let half_turns = self.emit(Func::Mul, &[rest, coefficient]);
        // Beside multiples of 1/2, each has one rational value (Niven's theorem), this fraction of pi away from pi/2.
        let (identity, rational_value, offset) = match func {
            Func::Sin => ("sinpi(x)", "0.5", 3u8),
            Func::Cos => ("cospi(x)", "0.5", 6),
            _ => ("sinpi(x) / cospi(x)", "1", 4),
        };
        let value = self.add_ast(&Ast::parse(identity).ok()?, Some(&[half_turns]), &|_| None).ok()?;
        let is_offset_dyadic = (half_turn.clone() / offset).denom().is_power_of_two();
        let Some(argument) = only_argument.filter(|_| has_exact_period && is_offset_dyadic) else { return Some(value) };
        let exact_case =
            format!("select(abs(fmod(abs(y), z) - z/2) == z/{offset}, select(x < 0, -1, 1)*{rational_value}, x)");
        let bindings = [value, argument, self.emit_number(half_turn)];
        self.add_ast(&Ast::parse(&exact_case).ok()?, Some(&bindings), &|_| None).ok()
    }
}
