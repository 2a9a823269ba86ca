//! Differentiates a program symbolically.
//!
//! A piecewise function is differentiated branch by branch, under the same condition. A derivative therefore has no
//! value on a ball that contains a branch point. Where `abs`, `min` or `max` changes branch, the result is the
//! right-hand derivative, which obeys the chain rule: a smooth function that is written with them gets its true slope.

use std::collections::BTreeMap;

use rug::Rational;

use super::{Ast, Func, Program, program::Step};
use crate::error::{Result, ensure, error};

/// The most steps that differentiation may create, including those that it later discards.
const MAX_WORKING_STEPS: usize = 4000;

/// The partial derivatives of `func` by each of its arguments, as formulas in the arguments x and y and the result z.
/// Each form keeps its relative accuracy in the tails. `z <= inf` has no value on a ball that contains a discontinuity.
fn get_partial_derivatives(func: Func) -> Option<&'static [&'static str]> {
    Some(match func {
        Func::Sqrt => &["0.5/z"],
        Func::Cbrt => &["1/(3*z*z)"],
        Func::Root => &["z/(y*x)", "-z*log(x)/(y*y)"],
        Func::Pow => &["select(y == 0, 0, y*pow(x, y - 1))", "select(z == 0, 0, z*log(x))"],
        Func::Exp => &["z"],
        Func::Exp2 => &["log(2)*z"],
        Func::Exp10 => &["log(10)*z"],
        Func::Expm1 => &["exp(x)"],
        Func::Log => &["1/x"],
        Func::Log2 => &["1/log(2)/x"],
        Func::Log10 => &["1/log(10)/x"],
        Func::Log1p => &["1/(1 + x)"],
        Func::Sin => &["cos(x)"],
        Func::Cos => &["-sin(x)"],
        Func::Tan => &["1 + z*z"],
        Func::Sinpi => &["pi*cospi(x)"],
        Func::Cospi => &["-(pi*sinpi(x))"],
        Func::Asin => &["1/sqrt(1 - x*x)"],
        Func::Acos => &["-(1/sqrt(1 - x*x))"],
        Func::Atan => &["1/(1 + x*x)"],
        Func::Atan2 => &["select(z <= inf, y/(x*x + y*y), z)", "select(z <= inf, -x/(x*x + y*y), z)"],
        Func::Sinh => &["cosh(x)"],
        Func::Cosh => &["sinh(x)"],
        Func::Tanh => &["(1/cosh(x))*(1/cosh(x))"],
        Func::Asinh => &["1/sqrt(1 + x*x)"],
        Func::Acosh => &["1/sqrt(x*x - 1)"],
        Func::Atanh => &["1/(1 - x*x)"],
        Func::Erf => &["2/sqrt(pi)*exp(-(x*x))"],
        Func::Erfc => &["-(2/sqrt(pi)*exp(-(x*x)))"],
        Func::Erfcx => &["2*x*z - 2/sqrt(pi)"],
        Func::Floor | Func::Ceil | Func::Trunc | Func::Round | Func::Rint => &["select(z <= inf, 0, nan)"],
        Func::Fmod => &["select(z <= inf, 1, nan)", "(z - x)/y"],
        _ => return None,
    })
}

/// A sum of steps, each with its nonzero coefficient. Like terms merge, so a product's nth derivative has n + 1 terms.
type Sum = BTreeMap<usize, Rational>;

fn add_sums(mut left: Sum, right: Sum) -> Sum {
    for (step, coefficient) in right {
        *left.entry(step).or_default() += coefficient;
    }
    left.retain(|_, coefficient| !coefficient.is_zero());
    left
}

fn scale_sum(sum: Sum, factor: impl Into<Rational>) -> Sum {
    let factor = factor.into();
    add_sums(Sum::new(), sum.into_iter().map(|(step, coefficient)| (step, coefficient * &factor)).collect())
}

struct Differentiator<'a> {
    program: &'a mut Program,
    /// The step of the variable.
    variable: usize,
    /// The step of the number 1.
    one: usize,
    /// Whether each step depends on the variable.
    dependencies: Vec<bool>,
    derivatives: BTreeMap<usize, Sum>,
}

impl Differentiator<'_> {
    fn depends_on_variable(&mut self, step: usize) -> bool {
        for index in self.dependencies.len()..=step {
            let has_dependent_argument = matches!(&self.program.steps[index],
                Step::Call(_, args) if args.iter().any(|&arg| self.dependencies[arg]));
            self.dependencies.push(index == self.variable || has_dependent_argument);
        }
        self.dependencies[step]
    }

    /// `step` as a rational coefficient times another step.
    fn split_coefficient(&self, step: usize) -> (Rational, usize) {
        if let Some(number) = self.program.get_constant(step) {
            return (number.clone(), self.one);
        }
        let Step::Call(func, args) = &self.program.steps[step] else { return (1.into(), step) };
        let constants: Vec<_> = args.iter().map(|&arg| self.program.get_constant(arg)).collect();
        let (factor, operand) = match (func, &constants[..]) {
            (Func::Neg, _) => ((-1).into(), args[0]),
            (Func::Mul, &[Some(left), _]) => (left.clone(), args[1]),
            (Func::Mul, &[_, Some(right)]) => (right.clone(), args[0]),
            (Func::Div, &[_, Some(right)]) if !right.is_zero() => (right.clone().recip(), args[0]),
            _ => return (1.into(), step),
        };
        let (coefficient, operand) = self.split_coefficient(operand);
        (coefficient * factor, operand)
    }

    fn create_sum(&self, step: usize) -> Sum {
        let (coefficient, operand) = self.split_coefficient(step);
        scale_sum([(operand, 1.into())].into(), coefficient)
    }

    /// Positive terms come first, so that a difference with 1 can match an identity.
    fn emit_sum(&mut self, sum: &Sum) -> usize {
        let mut terms: Vec<_> = sum.iter().collect();
        terms.sort_by_key(|(_, coefficient)| coefficient.is_negative());
        let mut total = None;
        for (&step, coefficient) in terms {
            let magnitude = self.program.emit_number(coefficient.clone().abs());
            let term = self.program.emit(Func::Mul, &[step, magnitude]);
            total = Some(match (total, coefficient.is_negative()) {
                (None, false) => term,
                (None, true) => self.program.emit(Func::Neg, &[term]),
                (Some(total), is_negative) => {
                    let (func, args) = (if is_negative { Func::Sub } else { Func::Add }, [total, term]);
                    self.program.apply_identity(func, &args).unwrap_or_else(|| self.program.emit(func, &args))
                }
            });
        }
        total.unwrap_or_else(|| self.program.emit_number(0))
    }

    /// `sum` as a rational coefficient times one step. The coefficient of the empty sum is 0.
    fn emit_factor(&mut self, sum: &Sum) -> (Rational, usize) {
        match sum.first_key_value() {
            Some((&step, coefficient)) if sum.len() == 1 => (coefficient.clone(), step),
            Some(_) => (1.into(), self.emit_sum(sum)),
            None => (0.into(), self.one),
        }
    }

    fn multiply(&mut self, sum: Sum, step: usize) -> Sum {
        let (coefficient, operand) = self.split_coefficient(step);
        if operand == self.one {
            return scale_sum(sum, coefficient);
        }
        let (sum_coefficient, factor) = self.emit_factor(&sum);
        let product = self.program.emit(Func::Mul, &[factor.min(operand), factor.max(operand)]);
        scale_sum(self.create_sum(product), coefficient * sum_coefficient)
    }

    fn divide(&mut self, sum: Sum, step: usize) -> Sum {
        let (coefficient, factor) = self.emit_factor(&sum);
        let quotient = self.program.emit(Func::Div, &[factor, step]);
        scale_sum(self.create_sum(quotient), coefficient)
    }

    /// Emits `rule`, with `bindings` as the steps of x, y and z.
    fn emit_rule(&mut self, rule: &Ast, bindings: &[usize]) -> usize {
        match rule {
            Ast::Argument(index) => bindings[*index],
            Ast::Call(name, operands) => {
                let args: Vec<usize> = operands.iter().map(|operand| self.emit_rule(operand, bindings)).collect();
                self.program.emit(Func::from_name(name).expect("the rules are tested"), &args)
            }
            leaf => self.program.push(Step::Leaf(leaf.clone())),
        }
    }

    /// Keeps `condition` even if the branches are equal, since the function may still have a kink or a jump there.
    fn emit_select(&mut self, condition: usize, if_true: usize, if_false: usize) -> usize {
        let args = [condition, if_true, if_false];
        if self.depends_on_variable(condition) {
            self.program.push(Step::Call(Func::Select, args.into()))
        } else {
            self.program.emit(Func::Select, &args)
        }
    }

    /// The derivative of the min or max of two operands with the derivatives `slopes`. It ignores a NaN operand.
    fn emit_extremum_slope(&mut self, func: Func, [left, right]: [usize; 2], slopes: [usize; 2]) -> usize {
        let infinity = self.program.push(Step::Leaf(Ast::Infinity));
        let [is_less, is_greater, is_equal, is_left_number] = [
            (Func::Less, [left, right]),
            (Func::Less, [right, left]),
            (Func::Equal, [left, right]),
            (Func::LessOrEqual, [left, infinity]),
        ]
        .map(|(relation, args)| self.program.emit(relation, &args));
        let [if_less, if_greater] = if func == Func::Min { slopes } else { [slopes[1], slopes[0]] };
        let if_equal = match slopes.map(|slope| self.program.get_constant(slope)) {
            [Some(left), Some(right)] if left < right => if_less,
            [Some(_), Some(_)] => if_greater,
            _ if slopes[0] == slopes[1] => slopes[0],
            _ => self.program.emit(func, &slopes),
        };
        let if_unordered = self.program.emit(Func::Select, &[is_left_number, slopes[0], slopes[1]]);
        let otherwise = self.program.emit(Func::Select, &[is_equal, if_equal, if_unordered]);
        let otherwise = self.program.emit(Func::Select, &[is_greater, if_greater, otherwise]);
        self.emit_select(is_less, if_less, otherwise)
    }

    fn emit_derivative(&mut self, step: usize) -> Result<usize> {
        let sum = self.differentiate_step(step)?;
        Ok(self.emit_sum(&sum))
    }

    fn differentiate_step(&mut self, step: usize) -> Result<Sum> {
        if !self.depends_on_variable(step) {
            return Ok(Sum::new());
        }
        if let Some(known) = self.derivatives.get(&step) {
            return Ok(known.clone());
        }
        ensure!(
            self.program.steps.len() < MAX_WORKING_STEPS,
            InvalidArgument,
            "the derivative needs over {MAX_WORKING_STEPS} steps"
        );
        let sum = match self.program.steps[step].clone() {
            Step::Call(func, args) if step != self.variable => self.differentiate_call(step, func, &args)?,
            _ => self.create_sum(self.one),
        };
        self.derivatives.insert(step, sum.clone());
        Ok(sum)
    }

    /// `step` is the call of `func` on `args`.
    fn differentiate_call(&mut self, step: usize, func: Func, args: &[usize]) -> Result<Sum> {
        Ok(match (func, args) {
            (Func::Neg, &[operand]) => scale_sum(self.differentiate_step(operand)?, -1),
            (Func::Add | Func::Sub, &[left, right]) => {
                let sign = if func == Func::Sub { -1 } else { 1 };
                add_sums(self.differentiate_step(left)?, scale_sum(self.differentiate_step(right)?, sign))
            }
            (Func::Mul, &[left, right]) => {
                let slopes = (self.differentiate_step(left)?, self.differentiate_step(right)?);
                add_sums(self.multiply(slopes.0, right), self.multiply(slopes.1, left))
            }
            (Func::Div, &[numerator, denominator]) => self.differentiate_quotient(step, numerator, denominator)?,
            (Func::Select, &[condition, if_true, if_false]) => {
                let (if_true, if_false) = (self.emit_derivative(if_true)?, self.emit_derivative(if_false)?);
                let slope = self.emit_select(condition, if_true, if_false);
                self.create_sum(slope)
            }
            (Func::Abs, &[operand]) => {
                let (zero, slope) = (self.program.emit_number(0), self.emit_derivative(operand)?);
                let negated = self.program.emit(Func::Neg, &[slope]);
                let if_zero = match self.program.get_constant(slope).cloned() {
                    Some(number) => self.program.emit_number(number.abs()),
                    None => self.program.emit(Func::Abs, &[slope]),
                };
                let [is_zero, is_negative] =
                    [Func::Equal, Func::Less].map(|relation| self.program.emit(relation, &[operand, zero]));
                let otherwise = self.program.emit(Func::Select, &[is_zero, if_zero, slope]);
                let slope = self.emit_select(is_negative, negated, otherwise);
                self.create_sum(slope)
            }
            (Func::Min | Func::Max, &[left, right]) => {
                let slopes = [self.emit_derivative(left)?, self.emit_derivative(right)?];
                let slope = self.emit_extremum_slope(func, [left, right], slopes);
                self.create_sum(slope)
            }
            _ if func.is_comparison() => {
                let zero = self.program.emit_number(0);
                let slope = self.emit_select(step, zero, zero);
                self.create_sum(slope)
            }
            _ => self.apply_chain_rule(step, func, args)?,
        })
    }

    /// (n' - q d')/d for q = n/d, which never squares d.
    fn differentiate_quotient(&mut self, quotient: usize, numerator: usize, denominator: usize) -> Result<Sum> {
        let numerator_slope = self.differentiate_step(numerator)?;
        if let Step::Call(Func::Cosh, args) = &self.program.steps[denominator] {
            // sinh/cosh overflows, and tanh does not.
            let angle = args[0];
            let (angle_slope, tanh) = (self.differentiate_step(angle)?, self.program.emit(Func::Tanh, &[angle]));
            let logarithmic_slope = self.multiply(angle_slope, tanh);
            let correction = scale_sum(self.multiply(logarithmic_slope, quotient), -1);
            return Ok(add_sums(self.divide(numerator_slope, denominator), correction));
        }
        let denominator_slope = self.differentiate_step(denominator)?;
        if let Some(number) = self.program.get_constant(denominator).filter(|number| !number.is_zero()) {
            return Ok(scale_sum(numerator_slope, number.clone().recip()));
        }
        let correction = scale_sum(self.multiply(denominator_slope, quotient), -1);
        Ok(self.divide(add_sums(numerator_slope, correction), denominator))
    }

    fn apply_chain_rule(&mut self, step: usize, func: Func, args: &[usize]) -> Result<Sum> {
        let rules = get_partial_derivatives(func)
            .ok_or_else(|| error!(InvalidArgument, "the derivative of {} is not implemented", func.name()))?;
        let mut sum = Sum::new();
        for (&arg, rule) in args.iter().zip(rules) {
            let slope = self.differentiate_step(arg)?;
            if !slope.is_empty() {
                let partial = self.emit_rule(&Ast::parse(rule)?, &[args[0], args[args.len() - 1], step]);
                sum = add_sums(sum, self.multiply(slope, partial));
            }
        }
        Ok(sum)
    }
}

impl Program {
    /// Adds the derivative of `step` by the step `variable`, and returns its step. It leaves dead steps behind.
    pub(super) fn emit_derivative(&mut self, step: usize, variable: usize) -> Result<usize> {
        let (one, derivatives) = (self.emit_number(1), BTreeMap::new());
        Differentiator { program: self, variable, one, dependencies: Vec::new(), derivatives }.emit_derivative(step)
    }

    /// One program that holds the derivatives of orders 0 to `max_order` by the argument of index `argument`, and the
    /// step of each. Its result is the last, and it has no rewrites.
    pub fn list_derivatives(&self, argument: usize, max_order: usize) -> Result<(Self, Vec<usize>)> {
        let mut program = Self { rewrites: Vec::new(), ..self.clone() };
        let variable = program.push(Step::Leaf(Ast::Argument(argument)));
        let mut derivatives = vec![program.result];
        for _ in 0..max_order {
            program.result = program.emit_derivative(program.result, variable)?;
            derivatives.push(program.result);
        }
        program.remove_dead_steps_except(&mut derivatives);
        Ok((program, derivatives))
    }

    /// The derivative of order `order` by the argument of index `argument`.
    pub fn differentiate(&self, argument: usize, order: usize) -> Result<Self> {
        let (mut program, _) = self.list_derivatives(argument, order)?;
        program.remove_dead_steps();
        Ok(program)
    }

    pub fn count_steps(&self) -> usize {
        self.steps.len()
    }
}

#[cfg(test)]
mod tests;
