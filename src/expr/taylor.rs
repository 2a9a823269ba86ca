//! Exact Taylor coefficients at 0. Every coefficient has a magnitude of at most 1.

use rug::{Integer, Rational};

use super::Func;

/// The highest degree of a series.
pub(super) const MAX_DEGREE: usize = 20;

fn build_series(get_coefficient: impl Fn(u32) -> Rational) -> Vec<Rational> {
    (0..=MAX_DEGREE as u32).map(get_coefficient).collect()
}

fn divide_series(numerator: &[Rational], denominator: &[Rational]) -> Vec<Rational> {
    let mut quotient: Vec<Rational> = Vec::new();
    for (degree, coefficient) in numerator.iter().enumerate() {
        let known: Rational = (0..degree).map(|index| quotient[index].clone() * &denominator[degree - index]).sum();
        quotient.push((coefficient - known) / &denominator[0]);
    }
    quotient
}

fn compute_binomial(power: (i32, i32), degree: u32) -> Rational {
    (0..degree).map(|index| (Rational::from(power) - index) / (index + 1)).product()
}

/// The series of `func`, lowest degree first. For `Sqrt` it is that of sqrt(1 + t), and for `Erf` that of
/// erf(t) × sqrt(pi)/2.
pub(super) fn get_coefficients(func: Func) -> Option<Vec<Rational>> {
    let inverse_factorial = |degree: u32| Rational::from((1, Integer::from(Integer::factorial(degree))));
    let alternates = matches!(func, Func::Sin | Func::Cos | Func::Atan | Func::Asin | Func::Erf | Func::J0 | Func::J1);
    let parity = u32::from(!matches!(func, Func::Cos | Func::Cosh | Func::J0 | Func::I0));
    let build_symmetric = |get_magnitude: &dyn Fn(u32) -> Rational| {
        build_series(|degree| match (degree % 2 == parity, alternates && degree % 4 >= 2) {
            (false, _) => Rational::new(),
            (true, is_negated) => get_magnitude(degree) * if is_negated { -1 } else { 1 },
        })
    };
    Some(match func {
        Func::Exp => build_series(inverse_factorial),
        Func::Log1p => build_series(|degree| match degree {
            0 => Rational::new(),
            _ => Rational::from((if degree % 2 == 0 { -1 } else { 1 }, degree)),
        }),
        Func::Sqrt => build_series(|degree| compute_binomial((1, 2), degree)),
        Func::Sin | Func::Cos | Func::Sinh | Func::Cosh => build_symmetric(&inverse_factorial),
        Func::Atan | Func::Atanh => build_symmetric(&|degree| (1, degree).into()),
        Func::Asin | Func::Asinh => build_symmetric(&|degree| compute_binomial((-1, 2), degree / 2) / degree),
        Func::Erf => build_symmetric(&|degree| inverse_factorial(degree / 2) / degree),
        Func::J0 | Func::J1 | Func::I0 | Func::I1 => {
            build_symmetric(&|degree| (inverse_factorial(degree / 2) >> degree) * inverse_factorial(degree.div_ceil(2)))
        }
        Func::Tan => divide_series(&get_coefficients(Func::Sin)?, &get_coefficients(Func::Cos)?),
        Func::Tanh => divide_series(&get_coefficients(Func::Sinh)?, &get_coefficients(Func::Cosh)?),
        _ => return None,
    })
}
