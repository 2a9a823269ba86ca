//! Derives programs that equal a user's formula, for the inputs at which the formula as written overflows, saturates
//! or cancels.
//!
//! The formula is expanded into a [`Fraction`], in which like terms cancel exactly. A rewritten program carries the
//! conditions under which its algebra is valid, and has no value elsewhere.

use std::collections::BTreeMap;

use rug::Rational;

use super::{
    Ast, Func, Program,
    algebra::{Fraction, Monomial, Polynomial, Powers},
    program::Step,
    taylor,
};

/// An operand with more terms than this becomes an opaque value.
const MAX_TERMS: usize = 24;
/// A longer rewritten program is dropped, since it would take too long to compile.
const MAX_REWRITTEN_STEPS: usize = 1200;
/// Taylor series apply to arguments below 2^-this. The truncation error is then below 2^-100 of the remainder's scale.
const SERIES_RADIUS_BITS: u32 = 6;
/// Taylor terms below this degree are symbolic, and can cancel.
const SYMBOLIC_DEGREE: usize = 4;

/// How transcendental functions are expanded.
#[derive(Clone, Copy, PartialEq)]
enum Expansion {
    /// In terms of exp, for large arguments.
    Exponential,
    /// As Taylor series, for x near 0.
    Series,
}

struct Rewriter {
    expansion: Expansion,
    output: Program,
    /// The radicand of each step of `output` that is a square root.
    radicands: BTreeMap<usize, Fraction>,
    series_count: usize,
}

/// The step of a rewritten program that holds x.
const X_STEP: usize = 0;

/// The rewritten forms of `formula`.
pub(super) fn rewrite_program(formula: &Program) -> Vec<Program> {
    let expansions = [(Expansion::Series, formula.arity() == 1), (Expansion::Exponential, true)];
    let applicable = expansions.into_iter().filter(|(_, applies)| *applies);
    applicable.filter_map(|(expansion, _)| Rewriter::rewrite(formula, expansion)).collect()
}

impl Rewriter {
    fn rewrite(formula: &Program, expansion: Expansion) -> Option<Program> {
        let mut rewriter = Self { expansion, output: Program::default(), radicands: BTreeMap::new(), series_count: 0 };
        rewriter.output.push(Step::Leaf(Ast::Argument(0)));
        if expansion == Expansion::Series {
            rewriter.require_small(X_STEP);
        }
        let mut values: Vec<Fraction> = Vec::new();
        for step in &formula.steps {
            let value = match step {
                Step::Leaf(Ast::Number(number)) => Fraction::from_constant(number.clone()),
                Step::Leaf(_) => Fraction::from_step(rewriter.output.push(step.clone())),
                Step::Call(func, args) => rewriter.expand_step(formula, *func, args, &values),
            };
            values.push(if value.count_terms() > MAX_TERMS { rewriter.make_opaque(&value) } else { value });
            if rewriter.output.steps.len() > MAX_REWRITTEN_STEPS {
                return None;
            }
        }
        let value = &values[formula.result];
        let (limits, output) = (rewriter.find_limits(value), &mut rewriter.output);
        output.result = output.emit_near_limits(value, &limits);
        // Algebra loses the sign of a zero. It is + where the last step is a sum that cancels.
        if matches!(formula.steps[formula.result], Step::Call(Func::Add | Func::Sub, _)) {
            let zero = output.emit_number(0);
            output.result = output.push(Step::Call(Func::Add, vec![output.result, zero]));
        } else {
            output.require_nonzero(output.result);
        }
        output.remove_dead_steps();
        let is_useful = expansion == Expansion::Exponential || rewriter.series_count > 0;
        Some(rewriter.output).filter(|output| is_useful && output.steps.len() <= MAX_REWRITTEN_STEPS)
    }

    /// The quotients of leading terms: at x = 0 for a series, and else where the exponents tend to either infinity.
    fn find_limits(&self, value: &Fraction) -> Vec<Fraction> {
        let parts = [&value.numerator, &value.denominator];
        let leading_terms: Vec<[Polynomial; 2]> = if self.expansion == Expansion::Series {
            let [numerator, denominator] = parts.map(|part| part.get_lowest_terms(X_STEP).map(|lowest| lowest.1));
            numerator.zip(denominator).filter(|_| !value.is_polynomial()).map(Into::into).into_iter().collect()
        } else {
            let [numerator, denominator] = parts.map(Polynomial::group_by_exponent);
            let mut exponents: Vec<_> = denominator.keys().collect();
            let direction = exponents.iter().flat_map(|exponent| exponent.keys()).next();
            exponents.sort_by_key(|exponent| direction.and_then(|key| exponent.get(key).cloned()).unwrap_or_default());
            let mut extremes: Vec<_> = exponents.first().into_iter().chain(exponents.last()).copied().collect();
            extremes.dedup();
            // With fewer exponentials, only one term stands beside the leading ones, and its sign is known.
            extremes.retain(|_| numerator.len() + denominator.len() > 3);
            let get_terms = |exponent| Some([numerator.get(exponent)?.clone(), denominator[exponent].clone()]);
            extremes.into_iter().filter_map(get_terms).collect()
        };
        let limits = leading_terms.into_iter().map(|[numerator, denominator]| Fraction::new(numerator, denominator));
        limits
            .filter(|limit| limit.is_polynomial() && limit.numerator.iter_factors().all(|(_, power)| power > 0))
            .collect()
    }

    fn make_opaque(&mut self, value: &Fraction) -> Fraction {
        Fraction::from_step(self.output.emit_fraction(value))
    }

    fn call_opaque(&mut self, func: Func, args: &[&Fraction]) -> Fraction {
        let steps: Vec<usize> = args.iter().map(|arg| self.output.emit_fraction(arg)).collect();
        let step = self.output.push(Step::Call(func, steps));
        if func == Func::Sqrt {
            self.radicands.insert(step, args[0].clone());
        }
        Fraction::from_step(step)
    }

    fn require_small(&mut self, step: usize) {
        let magnitude = self.output.emit(Func::Abs, &[step]);
        let radius = self.output.emit_number((1, 1 << SERIES_RADIUS_BITS));
        self.output.require_less(magnitude, radius);
    }

    fn require_positive(&mut self, value: &Fraction) {
        let (zero, step) = (self.output.emit_number(0), self.output.emit_fraction(value));
        self.output.require_less(zero, step);
    }

    /// Terms can only be reordered or cancelled if their factors are finite.
    fn require_finite_factors(&mut self, values: &[&Fraction]) {
        let parts = values.iter().flat_map(|value| [&value.numerator, &value.denominator]);
        parts.flat_map(Polynomial::iter_factors).for_each(|(step, _)| self.output.require_finite(step));
    }

    /// Replaces each square of a square root by its radicand.
    fn reduce_roots(&self, value: Fraction) -> Fraction {
        let reduce_term = |(mut monomial, coefficient): (Monomial, Rational)| {
            let mut product = Fraction::from_constant(1);
            for (step, power) in &mut monomial.factors {
                if let Some(radicand) = self.radicands.get(step).filter(|radicand| radicand.count_terms() <= 4) {
                    (product, *power) = (&product * &radicand.raise(*power / 2), *power % 2);
                }
            }
            monomial.factors.retain(|_, power| *power != 0);
            &product * &Polynomial::from_term(monomial, coefficient).into()
        };
        let [numerator, denominator] = [value.numerator, value.denominator]
            .map(|part| part.0.into_iter().fold(Fraction::from_constant(0), |sum, term| &sum + &reduce_term(term)));
        &numerator * &denominator.invert()
    }

    fn multiply(&mut self, left: &Fraction, right: &Fraction) -> Fraction {
        if [left, right].iter().all(|factor| factor.to_constant().is_none_or(|constant| constant.is_zero())) {
            self.require_finite_factors(&[left, right]);
        }
        let product = left * right;
        if product.count_terms() > MAX_TERMS { product } else { self.reduce_roots(product) }
    }

    fn divide(&mut self, numerator: &Fraction, denominator: &Fraction) -> Fraction {
        let terms = &denominator.numerator;
        if terms.0.is_empty() {
            return self.call_opaque(Func::Div, &[numerator, denominator]);
        }
        if terms.0.len() == 1 {
            terms.iter_factors().for_each(|(step, _)| self.output.require_nonzero(step));
        }
        if !denominator.is_polynomial() {
            // The quotient no longer divides by this, so its zeros must be excluded here.
            self.output.emit_fraction(&Fraction::from(denominator.denominator.clone()).invert());
        }
        self.multiply(numerator, &denominator.invert())
    }

    /// A sum with square roots is multiplied by its conjugate if terms of the squares then cancel.
    fn add(&mut self, left: &Fraction, right: &Fraction) -> Fraction {
        self.require_finite_factors(&[left, right]);
        let sum = left + right;
        let has_root = sum.numerator.iter_factors().any(|(step, _)| self.radicands.contains_key(&step));
        if has_root && sum.count_terms() == 2 && left.count_terms() == 1 && right.count_terms() == 1 {
            let [left_square, right_square] = [left, right].map(|term| self.reduce_roots(term * term));
            let difference = &left_square - &right_square;
            if difference.count_terms() + 2 <= left_square.count_terms() + right_square.count_terms() {
                return self.divide(&difference, &(left - right));
            }
        }
        sum
    }

    fn expand_step(&mut self, formula: &Program, func: Func, args: &[usize], values: &[Fraction]) -> Fraction {
        // An identity adds 0 to a logarithm, for the sign of a zero.
        let skip_zero = |step: usize| match &formula.steps[step] {
            Step::Call(Func::Add, terms) if values[terms[1]].to_constant().is_some_and(|term| term.is_zero()) => {
                terms[0]
            }
            _ => step,
        };
        let get_log_argument = |step: usize| match &formula.steps[skip_zero(step)] {
            Step::Call(Func::Log, inner) => Some(values[inner[0]].clone()),
            Step::Call(Func::Log1p, inner) => Some(&values[inner[0]] + &Fraction::from_constant(1)),
            _ => None,
        };
        let log_arguments: Vec<Option<Fraction>> = args.iter().map(|&arg| get_log_argument(arg)).collect();
        match (func, &log_arguments[..]) {
            (Func::Sub, [Some(left), Some(right)]) if !left.has_exponentials() && !right.has_exponentials() => {
                self.require_positive(right);
                let quotient = self.divide(left, right);
                self.expand_call(Func::Log, &[&quotient])
            }
            (Func::Exp, [Some(inner)]) if !inner.has_exponentials() => {
                self.require_positive(inner);
                inner.clone()
            }
            _ => self.expand_call(func, &args.iter().map(|&arg| &values[arg]).collect::<Vec<_>>()),
        }
    }

    /// Expands `identity`, a formula in x and y.
    fn expand_identity(&mut self, identity: &str, args: &[&Fraction]) -> Fraction {
        self.expand_ast(&Ast::parse(identity).expect("the identities are tested"), args)
    }

    fn expand_ast(&mut self, ast: &Ast, args: &[&Fraction]) -> Fraction {
        match ast {
            Ast::Number(number) => Fraction::from_constant(number.clone()),
            Ast::Argument(index) => args[*index].clone(),
            Ast::Call(name, operands) => {
                let operands: Vec<Fraction> = operands.iter().map(|operand| self.expand_ast(operand, args)).collect();
                let func = Func::from_name(name).expect("the identities are tested");
                self.expand_call(func, &operands.iter().collect::<Vec<_>>())
            }
            _ => Fraction::from_step(self.output.push(Step::Leaf(ast.clone()))),
        }
    }

    fn expand_call(&mut self, func: Func, args: &[&Fraction]) -> Fraction {
        let expanded = match (func, args) {
            (Func::Neg, [value]) => Some(-*value),
            (Func::Add, [left, right]) => Some(self.add(left, right)),
            (Func::Sub, [left, right]) => Some(self.add(left, &-*right)),
            (Func::Mul, [left, right]) => Some(self.multiply(left, right)),
            (Func::Div, [left, right]) => Some(self.divide(left, right)),
            (Func::Pow, [base, power]) => self.expand_power(base, power),
            (Func::Floor | Func::Ceil | Func::Trunc | Func::Round | Func::Rint, [value]) => {
                self.expand_rounded_quotient(func, value)
            }
            (_, [value]) if value.to_constant().is_some() => None,
            (Func::Exp2, _) => Some(self.expand_identity("exp(x*log(2))", args)),
            (Func::Exp10, _) => Some(self.expand_identity("exp(x*log(10))", args)),
            (Func::Expm1, _) => Some(self.expand_identity("exp(x) - 1", args)),
            (Func::Log2, _) => Some(self.expand_identity("log(x)/log(2)", args)),
            (Func::Log10, _) => Some(self.expand_identity("log(x)/log(10)", args)),
            (_, [value]) if self.expansion == Expansion::Series => self.expand_series(func, value),
            (_, [value]) => self.expand_exponential(func, value),
            _ => None,
        };
        expanded.unwrap_or_else(|| self.call_opaque(func, args))
    }

    fn expand_power(&mut self, base: &Fraction, power: &Fraction) -> Option<Fraction> {
        let constant = power.to_constant();
        let is_exponential = base.has_exponentials() || base.to_constant().is_some_and(|base| base > 0);
        if let Some(small) = constant.as_ref().filter(|power| power.is_integer() && (-4..0).contains(*power)) {
            let denominator = base.raise(-small.numer().to_i32()?);
            return Some(self.divide(&Fraction::from_constant(1), &denominator));
        }
        if is_exponential && constant.as_ref().is_none_or(|power| !power.is_integer() && base.has_exponentials()) {
            let logarithm = self.expand_call(Func::Log, &[base]);
            self.require_finite_factors(&[&logarithm]);
            return Some(self.expand_identity("exp(x*y)", &[&logarithm, power]));
        }
        // MPFR recognizes an exact root, but not an exact power with an exponent such as 1/3.
        let (numerator, degree) = constant.filter(|power| (3..=1 << 16).contains(power.denom()))?.into_numer_denom();
        self.require_positive(base);
        let root = self.call_opaque(Func::Root, &[base, &Fraction::from_constant(degree)]);
        Some(if numerator == 1 {
            root
        } else {
            self.call_opaque(Func::Pow, &[&root, &Fraction::from_constant(numerator)])
        })
    }

    /// With r = fmod(n, 2d), rounding n/d gives (n - r)/d plus the rounding of r/d. No step has a large quotient.
    fn expand_rounded_quotient(&mut self, func: Func, value: &Fraction) -> Option<Fraction> {
        let mut lowest = Powers::new();
        for (step, power) in value.numerator.iter_factors().filter(|(_, power)| *power < 0) {
            lowest.entry(step).and_modify(|other| *other = (-power).max(*other)).or_insert(-power);
        }
        let multiple = value.numerator.0.values().fold(rug::Integer::from(1), |lcm, value| lcm.lcm(value.denom()));
        let scale = &Polynomial::from_powers(lowest) * &Polynomial::from_constant(multiple);
        let [numerator, denominator] = [&value.numerator, &value.denominator].map(|part| part * &scale);
        let has_exact_operands =
            numerator.iter_factors().chain(denominator.iter_factors()).all(|(step, _)| self.output.is_argument(step));
        if !has_exact_operands || value.has_exponentials() || denominator == Polynomial::from_constant(1) {
            return None;
        }
        let (numerator, denominator) = (Fraction::from(numerator), Fraction::from(denominator));
        let remainder = self.expand_identity("fmod(x, 2*y)", &[&numerator, &denominator]);
        let small_quotient = self.divide(&remainder, &denominator);
        let rounded = self.call_opaque(func, &[&small_quotient]);
        Some(&(value - &small_quotient) + &rounded)
    }

    fn expand_exponential(&mut self, func: Func, value: &Fraction) -> Option<Fraction> {
        let identity = match func {
            Func::Exp => {
                let is_linear = value.is_polynomial() && !value.has_exponentials();
                let linear = if is_linear { value.clone() } else { self.make_opaque(value) };
                let exponent = linear.numerator.0.into_iter().map(|(key, coefficient)| (key.factors, coefficient));
                return Some(
                    Polynomial::from_term(Monomial { exponent: exponent.collect(), factors: Powers::new() }, 1).into(),
                );
            }
            Func::Log => return Some(self.expand_logarithm(value)),
            Func::Log1p => "log(1 + x)",
            Func::Sinh => "(exp(x) - exp(-x))/2",
            Func::Cosh => "(exp(x) + exp(-x))/2",
            Func::Tanh => "(exp(2*x) - 1)/(exp(2*x) + 1)",
            Func::Erf => "select(x < 0, -1, 1)*(1 - exp(-x*x)*erfcx(abs(x)))",
            Func::Erfc => "1 - erf(x)",
            _ => return None,
        };
        Some(self.expand_identity(identity, &[value]))
    }

    fn expand_logarithm(&mut self, value: &Fraction) -> Fraction {
        match value.numerator.0.first_key_value() {
            Some((monomial, coefficient))
                if value.count_terms() == 1 && monomial.factors.is_empty() && *coefficient == 1 =>
            {
                let to_term = |(factors, coefficient)| (Monomial { factors, ..Monomial::default() }, coefficient);
                Polynomial(monomial.exponent.clone().into_iter().map(to_term).collect()).into()
            }
            _ => Fraction::from_step(self.output.emit_logarithm(value)),
        }
    }

    /// The Taylor series of `func`, if its argument tends to the centre of that series as x tends to 0.
    fn expand_series(&mut self, func: Func, value: &Fraction) -> Option<Fraction> {
        let offset = value - &Fraction::from_constant(u8::from(matches!(func, Func::Log | Func::Sqrt)));
        let (numerator, denominator) = (&offset.numerator, &offset.denominator);
        if numerator.get_lowest_terms(X_STEP)?.0 <= denominator.get_lowest_terms(X_STEP)?.0 {
            return None;
        }
        let coefficients = match func {
            Func::Sinpi => return Some(self.expand_identity("sin(pi*x)", &[value])),
            Func::Cospi => return Some(self.expand_identity("cos(pi*x)", &[value])),
            Func::Sinc => return Some(self.expand_identity("sin(pi*x)/(pi*x)", &[value])),
            Func::Erfc => return Some(self.expand_identity("1 - erf(x)", &[value])),
            Func::Log => taylor::get_coefficients(Func::Log1p)?,
            _ => taylor::get_coefficients(func)?,
        };
        let variable = self.output.emit_fraction(&offset);
        self.require_small(variable);
        self.series_count += 1;

        // The terms beyond the last sum to less than 2|t| times its power of t.
        let (symbolic, numeric) = coefficients.split_at(if offset.count_terms() > 3 { 2 } else { SYMBOLIC_DEGREE });
        let doubled = self.output.emit(Func::Add, &[variable, variable]);
        let mut remainder = self.output.emit(Func::Within, &[doubled]);
        for (index, coefficient) in numeric.iter().enumerate().rev() {
            let coefficient = self.output.emit_number(coefficient.clone());
            remainder = self.output.emit(Func::Add, &[remainder, coefficient]);
            if index > 0 {
                remainder = self.output.emit(Func::Mul, &[remainder, variable]);
            }
        }
        let series = symbolic.iter().rev().fold(Fraction::from_step(remainder), |sum, coefficient| {
            &(&sum * &offset) + &Fraction::from_constant(coefficient.clone())
        });
        Some(if func == Func::Erf { self.expand_identity("x*2/sqrt(pi)", &[&series]) } else { series })
    }
}
