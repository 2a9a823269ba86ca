//! Exact algebra on rational functions of opaque values and their exponentials.

use std::{
    cmp::Ordering,
    collections::BTreeMap,
    ops::{Add, AddAssign, Mul, Neg, Sub},
};

use rug::Rational;

/// A product of powers. Each key is the index of a program step, and a power may be negative.
pub(super) type Powers = BTreeMap<usize, i32>;
/// A sum of products with rational coefficients.
pub(super) type LinearForm = BTreeMap<Powers, Rational>;

/// `factors` × exp(`exponent`).
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Monomial {
    pub exponent: LinearForm,
    pub factors: Powers,
}

/// Monomials with their nonzero coefficients.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Polynomial(pub BTreeMap<Monomial, Rational>);

/// A quotient whose denominator is 1 or has several terms.
#[derive(Clone, Debug)]
pub(super) struct Fraction {
    pub numerator: Polynomial,
    pub denominator: Polynomial,
}

/// Sums the values of equal keys, and drops the sums that are zero.
fn sum_entries<K: Ord, V: AddAssign + Default + PartialEq>(entries: impl Iterator<Item = (K, V)>) -> BTreeMap<K, V> {
    let mut sums = BTreeMap::<K, V>::new();
    entries.for_each(|(key, value)| *sums.entry(key).or_default() += value);
    sums.retain(|_, sum| *sum != V::default());
    sums
}

impl Monomial {
    fn multiply(&self, other: &Self) -> Self {
        Self {
            exponent: sum_entries(self.exponent.clone().into_iter().chain(other.exponent.clone())),
            factors: sum_entries(self.factors.clone().into_iter().chain(other.factors.clone())),
        }
    }

    /// A total order that multiplication preserves, unlike the derived one.
    fn compare_degrees(&self, other: &Self) -> Ordering {
        let quotient = self.multiply(&other.invert());
        let first_exponent = quotient.exponent.values().next().map(Rational::cmp0);
        first_exponent.or(quotient.factors.values().next().map(|power| power.cmp(&0))).unwrap_or(Ordering::Equal)
    }

    fn invert(&self) -> Self {
        Self {
            exponent: self.exponent.iter().map(|(powers, value)| (powers.clone(), -value.clone())).collect(),
            factors: self.factors.iter().map(|(&step, power)| (step, -power)).collect(),
        }
    }
}

impl Polynomial {
    pub fn from_term(monomial: Monomial, coefficient: impl Into<Rational>) -> Self {
        Self(sum_entries([(monomial, coefficient.into())].into_iter()))
    }

    pub fn from_constant(value: impl Into<Rational>) -> Self {
        Self::from_term(Monomial::default(), value)
    }

    pub fn from_powers(factors: Powers) -> Self {
        Self::from_term(Monomial { factors, ..Monomial::default() }, 1)
    }

    pub fn has_exponentials(&self) -> bool {
        self.0.keys().any(|monomial| !monomial.exponent.is_empty())
    }

    /// Every (step, power) among the factors.
    pub fn iter_factors(&self) -> impl Iterator<Item = (usize, i32)> {
        self.0.keys().flat_map(|monomial| &monomial.factors).map(|(&step, &power)| (step, power))
    }

    /// The exact quotient by `divisor`, if it has no more terms than `self` and divides by no step.
    fn divide_exactly(&self, divisor: &Self) -> Option<Self> {
        let get_leading_term =
            |polynomial: &Self| polynomial.0.clone().into_iter().max_by(|left, right| left.0.compare_degrees(&right.0));
        let (leading_monomial, leading_coefficient) = get_leading_term(divisor)?;
        let (mut quotient, mut remainder) = (Self::default(), self.clone());
        while let Some((monomial, coefficient)) = get_leading_term(&remainder) {
            let monomial = monomial.multiply(&leading_monomial.invert());
            if quotient.0.len() == self.0.len() || monomial.factors.values().any(|&power| power < 0) {
                return None;
            }
            let term = Self::from_term(monomial, coefficient / &leading_coefficient);
            remainder = &remainder + &(&(&term * divisor) * &Self::from_constant(-1));
            quotient = &quotient + &term;
        }
        Some(quotient)
    }

    /// The coefficient of each distinct exponential. No coefficient has an exponential.
    pub fn group_by_exponent(&self) -> BTreeMap<LinearForm, Self> {
        let mut groups = BTreeMap::<LinearForm, Self>::new();
        for (Monomial { exponent, factors }, coefficient) in self.0.clone() {
            groups.entry(exponent).or_default().0.insert(Monomial { factors, ..Monomial::default() }, coefficient);
        }
        groups
    }

    /// The lowest power of step `variable`, and the terms that have it. `None` for zero.
    pub fn get_lowest_terms(&self, variable: usize) -> Option<(i32, Self)> {
        let get_power = |monomial: &Monomial| monomial.factors.get(&variable).copied().unwrap_or(0);
        let lowest = self.0.keys().map(get_power).min()?;
        Some((lowest, Self(self.0.clone().into_iter().filter(|term| get_power(&term.0) == lowest).collect())))
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: Self) -> Polynomial {
        Polynomial(sum_entries(self.0.clone().into_iter().chain(other.0.clone())))
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    fn mul(self, other: Self) -> Polynomial {
        let pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)));
        Polynomial(sum_entries(pairs.map(|(left, right)| (left.0.multiply(right.0), left.1.clone() * right.1))))
    }
}

impl From<Polynomial> for Fraction {
    fn from(numerator: Polynomial) -> Self {
        Self { numerator, denominator: Polynomial::from_constant(1) }
    }
}

impl Fraction {
    /// A denominator of one term is folded into the numerator.
    pub fn new(numerator: Polynomial, denominator: Polynomial) -> Self {
        match denominator.0.first_key_value() {
            Some((monomial, coefficient)) if denominator.0.len() == 1 => {
                (&numerator * &Polynomial::from_term(monomial.invert(), coefficient.clone().recip())).into()
            }
            _ => Self { numerator, denominator },
        }
    }

    pub fn from_constant(value: impl Into<Rational>) -> Self {
        Polynomial::from_constant(value).into()
    }

    pub fn from_step(step: usize) -> Self {
        Polynomial::from_powers([(step, 1)].into()).into()
    }

    pub fn invert(&self) -> Self {
        Self::new(self.denominator.clone(), self.numerator.clone())
    }

    pub fn raise(&self, power: i32) -> Self {
        let base = if power < 0 { self.invert() } else { self.clone() };
        (0..power.abs()).fold(Self::from_constant(1), |product, _| &product * &base)
    }

    pub fn count_terms(&self) -> usize {
        self.numerator.0.len() + self.denominator.0.len() - usize::from(self.is_polynomial())
    }

    pub fn is_polynomial(&self) -> bool {
        self.denominator.0.len() == 1
    }

    pub fn has_exponentials(&self) -> bool {
        self.numerator.has_exponentials() || self.denominator.has_exponentials()
    }

    pub fn to_constant(&self) -> Option<Rational> {
        let is_constant = self.is_polynomial() && self.numerator.0.keys().all(|key| *key == Monomial::default());
        is_constant.then(|| self.numerator.0.values().sum())
    }
}

impl Add for &Fraction {
    type Output = Fraction;

    fn add(self, other: Self) -> Fraction {
        // The terms of a derivative have powers of one denominator, of which the highest is the common one.
        for (higher, lower) in [(self, other), (other, self)] {
            if let Some(factor) = higher.denominator.divide_exactly(&lower.denominator) {
                return Fraction::new(&higher.numerator + &(&lower.numerator * &factor), higher.denominator.clone());
            }
        }
        let numerator = &(&self.numerator * &other.denominator) + &(&other.numerator * &self.denominator);
        Fraction::new(numerator, &self.denominator * &other.denominator)
    }
}

impl Neg for &Fraction {
    type Output = Fraction;

    fn neg(self) -> Fraction {
        self * &Fraction::from_constant(-1)
    }
}

impl Sub for &Fraction {
    type Output = Fraction;

    fn sub(self, other: Self) -> Fraction {
        self + &-other
    }
}

impl Mul for &Fraction {
    type Output = Fraction;

    fn mul(self, other: Self) -> Fraction {
        Fraction::new(&self.numerator * &other.numerator, &self.denominator * &other.denominator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn like_terms_cancel_exactly() {
        let (one, x) = (Fraction::from_constant(1), Fraction::from_step(0));
        let complement = &one - &(&one + &x).invert();
        assert_eq!(complement.numerator, x.numerator);
        assert_eq!((&(&x * &Fraction::from_constant((1, 50))) * &x.invert()).to_constant(), Some((1, 50).into()));
    }
}
