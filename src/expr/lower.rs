//! Lowers a [`Fraction`] to program steps in which no exponential overflows or underflows before the last step.

use rug::Rational;

use super::{
    Ast, Func, Program,
    algebra::{Fraction, LinearForm, Polynomial, Powers},
    program::Step,
};

/// (`leading` + `rest`) × exp(Σ `multiples[i]` × `units[i]`), where `leading` is the coefficient of the largest
/// exponential at run time. All fields are step indices.
struct ScaledSum {
    leading: usize,
    rest: usize,
    multiples: Vec<usize>,
}

/// A product that occurs in exponents, with the greatest common divisor of its coefficients. Exponents are then
/// small integer multiples of `value`, and their differences are exact.
struct ExponentUnit {
    powers: Powers,
    divisor: Rational,
    value: usize,
}

impl Program {
    pub(super) fn emit_number(&mut self, value: impl Into<Rational>) -> usize {
        self.push(Step::Leaf(Ast::Number(value.into())))
    }

    /// Emits a call, with constants folded and neutral operands dropped.
    pub(super) fn emit(&mut self, func: Func, args: &[usize]) -> usize {
        let constants: Vec<Option<Rational>> = args.iter().map(|&arg| self.get_constant(arg).cloned()).collect();
        match (func, &constants[..]) {
            (Func::Add, [Some(left), Some(right)]) => self.emit_number(left.clone() + right),
            (Func::Sub, [Some(left), Some(right)]) => self.emit_number(left.clone() - right),
            (Func::Mul, [Some(left), Some(right)]) => self.emit_number(left.clone() * right),
            (Func::Equal, [Some(left), Some(right)]) => self.emit_number(u8::from(left == right)),
            (Func::Add | Func::Sub, [_, Some(right)]) if right.is_zero() => args[0],
            (Func::Add, [Some(left), _]) if left.is_zero() => args[1],
            (Func::Mul | Func::Div, [_, Some(right)]) if *right == 1 => args[0],
            (Func::Mul, [Some(left), _]) if *left == 1 => args[1],
            (Func::Exp, [Some(value)]) if value.is_zero() => self.emit_number(1),
            (Func::Select, [Some(condition), ..]) => args[if condition.is_zero() { 2 } else { 1 }],
            (Func::Select, _) if args[1] == args[2] => args[1],
            _ => self.push_call(func, args.into()),
        }
    }

    /// Makes the program's value unknown unless `lower` < `upper`.
    pub(super) fn require_less(&mut self, lower: usize, upper: usize) {
        let condition = self.emit(Func::Less, &[lower, upper]);
        self.conditions.insert(condition);
    }

    pub(super) fn require_nonzero(&mut self, step: usize) {
        let (zero, magnitude) = (self.emit_number(0), self.emit(Func::Abs, &[step]));
        self.require_less(zero, magnitude);
    }

    pub(super) fn require_finite(&mut self, step: usize) {
        let (magnitude, infinity) = (self.emit(Func::Abs, &[step]), self.push(Step::Leaf(Ast::Infinity)));
        self.require_less(magnitude, infinity);
    }

    fn emit_term(&mut self, powers: &Powers, coefficient: &Rational) -> usize {
        let [numerator, denominator] = [1, -1].map(|sign| {
            let factors = powers.iter().flat_map(|(&step, power)| (0..sign * power).map(move |_| step));
            factors.fold(self.emit_number(1), |product, step| self.emit(Func::Mul, &[product, step]))
        });
        let coefficient = self.emit_number(coefficient.clone());
        let scaled = self.emit(Func::Mul, &[numerator, coefficient]);
        self.emit(Func::Div, &[scaled, denominator])
    }

    /// `polynomial` has no exponentials. Terms of high degree in the arguments come first, so that a sum near 0 keeps
    /// the sign of its distance from the lowest term.
    pub(super) fn emit_polynomial(&mut self, polynomial: &Polynomial) -> usize {
        let mut terms: Vec<_> = polynomial.0.iter().collect();
        terms.sort_by_key(|(monomial, _)| {
            -monomial.factors.iter().filter(|factor| self.is_argument(*factor.0)).map(|factor| factor.1).sum::<i32>()
        });
        terms.into_iter().fold(self.emit_number(0), |sum, (monomial, coefficient)| {
            let term = self.emit_term(&monomial.factors, coefficient);
            self.emit(Func::Add, &[sum, term])
        })
    }

    fn emit_exponent_units(&mut self, fraction: &Fraction) -> Vec<ExponentUnit> {
        let mut divisors = LinearForm::new();
        let monomials = fraction.numerator.0.keys().chain(fraction.denominator.0.keys());
        for (powers, coefficient) in monomials.flat_map(|monomial| &monomial.exponent) {
            let divisor = divisors.entry(powers.clone()).or_default();
            let numerator = divisor.numer().clone().gcd(coefficient.numer());
            *divisor = (numerator, divisor.denom().clone().lcm(coefficient.denom())).into();
        }
        let emit_unit = |(powers, divisor)| ExponentUnit { value: self.emit_term(&powers, &divisor), powers, divisor };
        divisors.into_iter().map(emit_unit).collect()
    }

    /// Σ (`left[i]` - `right[i]`) × `units[i]`. A zero multiple drops its unit, which may be inexact or infinite.
    fn emit_exponent_difference(&mut self, left: &[usize], right: &[usize], units: &[ExponentUnit]) -> usize {
        let zero = self.emit_number(0);
        units.iter().enumerate().fold(zero, |sum, (index, unit)| {
            let multiple = self.emit(Func::Sub, &[left[index], right[index]]);
            let is_zero = self.emit(Func::Equal, &[multiple, zero]);
            let product = self.emit(Func::Mul, &[multiple, unit.value]);
            let term = self.emit(Func::Select, &[is_zero, zero, product]);
            self.emit(Func::Add, &[sum, term])
        })
    }

    /// The log-sum-exp form of `polynomial`.
    fn emit_scaled_sum(&mut self, polynomial: &Polynomial, units: &[ExponentUnit]) -> ScaledSum {
        let [zero, one] = [0, 1].map(|value| self.emit_number(value));
        let mut groups: Vec<(usize, Vec<usize>)> = Vec::new();
        for (exponent, coefficient) in polynomial.group_by_exponent() {
            let get_multiple = |unit: &ExponentUnit| exponent.get(&unit.powers).cloned().unwrap_or_default();
            let multiples = units.iter().map(|unit| self.emit_number(get_multiple(unit) / &unit.divisor)).collect();
            groups.push((self.emit_polynomial(&coefficient), multiples));
        }
        let (mut leading, mut multiples) = groups.first().cloned().unwrap_or((zero, vec![zero; units.len()]));
        let mut leading_index = zero;
        for (index, (coefficient, own_multiples)) in groups.iter().enumerate().skip(1) {
            // A term whose coefficient is zero at run time never leads.
            let difference = self.emit_exponent_difference(own_multiples, &multiples, units);
            let is_larger = self.emit(Func::Less, &[zero, difference]);
            let [is_zero, is_leading_zero] = [*coefficient, leading].map(|step| self.emit(Func::Equal, &[step, zero]));
            let is_larger = self.emit(Func::Select, &[is_zero, zero, is_larger]);
            let leads = self.emit(Func::Select, &[is_leading_zero, one, is_larger]);
            let index = self.emit_number(index);
            leading_index = self.emit(Func::Select, &[leads, index, leading_index]);
            leading = self.emit(Func::Select, &[leads, *coefficient, leading]);
            for (multiple, &own) in multiples.iter_mut().zip(own_multiples) {
                *multiple = self.emit(Func::Select, &[leads, own, *multiple]);
            }
        }
        let mut rest = zero;
        for (index, (coefficient, own_multiples)) in groups.iter().enumerate() {
            let difference = self.emit_exponent_difference(own_multiples, &multiples, units);
            let (scale, index) = (self.emit(Func::Exp, &[difference]), self.emit_number(index));
            let (term, leads) =
                (self.emit(Func::Mul, &[*coefficient, scale]), self.emit(Func::Equal, &[leading_index, index]));
            let term = self.emit(Func::Select, &[leads, zero, term]);
            rest = self.emit(Func::Add, &[rest, term]);
        }
        ScaledSum { leading, rest, multiples }
    }

    /// The numerator and denominator, the quotient of their mantissas, and the logarithm of its scale.
    fn emit_scaled_quotient(&mut self, fraction: &Fraction) -> ([ScaledSum; 2], usize, usize) {
        let units = self.emit_exponent_units(fraction);
        let sums = [&fraction.numerator, &fraction.denominator].map(|part| self.emit_scaled_sum(part, &units));
        let [numerator, denominator] = sums.each_ref().map(|sum| self.emit(Func::Add, &[sum.leading, sum.rest]));
        if !fraction.is_polynomial() {
            self.require_nonzero(denominator);
        }
        let exponent = self.emit_exponent_difference(&sums[0].multiples, &sums[1].multiples, &units);
        (sums, self.emit(Func::Div, &[numerator, denominator]), exponent)
    }

    pub(super) fn emit_fraction(&mut self, fraction: &Fraction) -> usize {
        let (_, mantissa, exponent) = self.emit_scaled_quotient(fraction);
        let scale = self.emit(Func::Exp, &[exponent]);
        self.emit(Func::Mul, &[mantissa, scale])
    }

    /// `is_small` ? `if_small` : `otherwise`, where `is_small` is |`deviation`| < |`reference`| / 2.
    fn emit_if_small(&mut self, [deviation, reference]: [usize; 2], if_small: usize, otherwise: usize) -> usize {
        let doubled = self.emit(Func::Add, &[deviation, deviation]);
        let magnitudes = [doubled, reference].map(|step| self.emit(Func::Abs, &[step]));
        let is_small = self.emit(Func::Less, &magnitudes);
        self.emit(Func::Select, &[is_small, if_small, otherwise])
    }

    /// `fraction`, computed as a limit plus its exact deviation wherever it is near one of `limits`. That form tells on
    /// which side of the limit the value lies, however small the deviation is.
    pub(super) fn emit_near_limits(&mut self, fraction: &Fraction, limits: &[Fraction]) -> usize {
        limits.iter().fold(self.emit_fraction(fraction), |otherwise, limit| {
            let [deviation, limit] = [&(fraction - limit), limit].map(|part| self.emit_fraction(part));
            let sum = self.emit(Func::Add, &[limit, deviation]);
            self.emit_if_small([deviation, limit], sum, otherwise)
        })
    }

    /// log(`fraction`), with the terms beside the leading one passed to log1p.
    pub(super) fn emit_logarithm(&mut self, fraction: &Fraction) -> usize {
        let ([numerator, denominator], mantissa, exponent) = self.emit_scaled_quotient(fraction);
        let ([zero, one], direct) = ([0, 1].map(|value| self.emit_number(value)), self.emit(Func::Log, &[mantissa]));
        if !fraction.has_exponentials() {
            let deviation = self.emit_fraction(&(fraction - &Fraction::from_constant(1)));
            let near_one = self.emit(Func::Log1p, &[deviation]);
            return self.emit_if_small([deviation, one], near_one, direct);
        }
        let [upper, lower] = [&numerator, &denominator].map(|sum| self.emit(Func::Div, &[sum.rest, sum.leading]));
        let quotient = [self.emit(Func::Sub, &[upper, lower]), self.emit(Func::Add, &[one, lower])];
        let deviation = self.emit(Func::Div, &quotient);
        let leading = self.emit(Func::Div, &[numerator.leading, denominator.leading]);
        let parts = [self.emit(Func::Log, &[leading]), self.emit(Func::Log1p, &[deviation])];
        let (is_positive, split) = (self.emit(Func::Less, &[zero, leading]), self.emit(Func::Add, &parts));
        let logarithm = self.emit(Func::Select, &[is_positive, split, direct]);
        self.emit(Func::Add, &[exponent, logarithm])
    }
}
