//! Evaluates a kernel, and its gradient, as a function of its tunable coefficients.

use super::linear::Qr;
use crate::ir::{Evaluator, Kernel, Opcode, Term};

pub struct TunableKernel {
    kernel: Kernel,
    evaluator: Evaluator,
    /// The step of each coefficient, by descending power. Back substitution then rounds the lowest powers first.
    terms: Vec<(usize, Term)>,
    /// For each coefficient, the index of its polynomial's constant term.
    constant_terms: Vec<usize>,
    values: Vec<f64>,
}

impl TunableKernel {
    pub fn new(kernel: &Kernel) -> Self {
        let steps = kernel.steps.iter().enumerate();
        let mut terms: Vec<(usize, Term)> = steps.filter_map(|(index, step)| Some((index, step.term?))).collect();
        terms.sort_by_key(|(_, term)| std::cmp::Reverse(term.power));
        // Horner's rule emits the constant term last.
        let find_constant_term = |&(step, _): &(usize, Term)| {
            terms
                .iter()
                .position(|(other, term)| term.power == 0 && *other >= step)
                .expect("a polynomial has a constant term")
        };
        let constant_terms = terms.iter().map(find_constant_term).collect();
        let mut tunable = Self {
            kernel: kernel.clone(),
            evaluator: Evaluator::new(kernel),
            terms,
            constant_terms,
            values: Vec::new(),
        };
        tunable.values = tunable.read_values(kernel);
        tunable
    }

    pub fn get_values(&self) -> &[f64] {
        &self.values
    }

    /// The coefficients of `kernel`, which differs from this one only in them.
    pub fn read_values(&self, kernel: &Kernel) -> Vec<f64> {
        self.terms.iter().filter_map(|&(step, _)| kernel.steps[step].get_constant()).collect()
    }

    pub fn set_values(&mut self, values: &[f64]) {
        self.values.copy_from_slice(values);
        self.terms.iter().zip(values).for_each(|(&(step, _), &value)| self.evaluator.set_constant(step, value as f32));
    }

    pub fn build_patched_kernel(&self) -> Kernel {
        let mut kernel = self.kernel.clone();
        for (&(step, _), value) in self.terms.iter().zip(&self.values) {
            kernel.steps[step].opcode = Opcode::Constant(value.to_bits());
        }
        kernel
    }

    pub fn evaluate(&mut self, x: f32) -> f32 {
        self.evaluator.evaluate([x; 3])
    }

    /// The derivative of the result at `x` by each coefficient, and the largest change from doubling one polynomial.
    ///
    /// Only the constant terms need a finite difference. The others follow from the powers of the variable.
    pub fn compute_gradient(&mut self, x: f32) -> (Vec<f64>, f64) {
        const RELATIVE_STEP: f64 = 1.0 / 256.0;
        let (mut gradient, mut sensitivity) = (vec![0.0; self.terms.len()], 0f64);
        for (constant, &(step, term)) in self.terms.iter().enumerate().filter(|(_, (_, term))| term.power == 0) {
            let members = || (0..self.terms.len()).filter(|&index| self.constant_terms[index] == constant);
            let scale = members().map(|index| self.values[index].abs()).fold(f64::MIN_POSITIVE, f64::max);
            let [above, below] = [RELATIVE_STEP, -RELATIVE_STEP].map(|offset| {
                self.evaluator.set_constant(step, (self.values[constant] + offset * scale) as f32);
                f64::from(self.evaluator.evaluate([x; 3]))
            });
            self.evaluator.set_constant(step, self.values[constant] as f32);
            let slope = (above - below) / (2.0 * RELATIVE_STEP * scale);
            let variable = f64::from(self.evaluator.get_value(term.variable));
            for index in members().filter(|_| slope != 0.0) {
                gradient[index] = (0..self.terms[index].1.power).fold(slope, |product, _| product * variable);
            }
            sensitivity = sensitivity.max(slope.abs() * scale);
        }
        (gradient, sensitivity)
    }
}

/// The f32 coefficients nearest to `origin` + R⁻¹ `projection`, in the norm of the factored gradients.
pub fn round_to_coefficients(qr: &Qr, origin: &[f64], projection: &[f64]) -> Vec<f64> {
    let changes = qr.solve(projection, |index, change| f64::from((origin[index] + change) as f32) - origin[index]);
    origin.iter().zip(changes).map(|(value, change)| f64::from((value + change) as f32)).collect()
}
