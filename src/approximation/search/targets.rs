//! The rounding interval of each 16-bit input: the f32 values that round to a result within the budget.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use crate::{
    approximation::Goal,
    number::{Format, Real, ReferenceValue},
    ops::Reference,
};

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub x: f32,
    /// The correctly rounded result.
    pub expected: f32,
    /// The inclusive ends of the interval, in IEEE 754's total order. They are NaN for a NaN result.
    pub lower: f32,
    pub upper: f32,
    pub ulp: f64,
}

impl Target {
    pub fn contains(&self, value: f32) -> bool {
        if self.expected.is_nan() {
            return value.is_nan();
        }
        self.lower.total_cmp(&value).is_le() && value.total_cmp(&self.upper).is_le()
    }

    /// The distance of `value` beyond each end, in ULP, with the sign of its slope. Zero and infinite ends are omitted.
    pub fn iter_violations(&self, value: f32) -> impl Iterator<Item = (f64, f64)> {
        let ends =
            [(self.lower, -1.0), (self.upper, 1.0)].into_iter().filter(|(end, _)| end.is_finite() && *end != 0.0);
        ends.map(move |(end, sign)| (sign * (f64::from(value) - f64::from(end)) / self.ulp, sign))
    }

    fn new(x: f64, truth: &ReferenceValue, goals: &[Goal], format: Format) -> Self {
        let expected = format.widen(truth.rounded);
        let (mut lowest, mut highest) = (truth.rounded, truth.rounded);
        let errors = goals.iter().filter_map(|goal| goal.get_allowed_error(truth, format));
        if let Some(allowed) = errors.reduce(f64::max).filter(|_| truth.is_finite) {
            let (exact, max_finite) =
                (expected + truth.fraction * 2f64.powi(truth.ulp_exponent), format.widen(format.infinity() - 1));
            // The margin covers the rounding errors of this function.
            let allowed = allowed * (1.0 - 1e-9);
            [lowest, highest] = [-1.0, 1.0].map(|direction: f64| {
                let end = (exact + direction * allowed).clamp(-max_finite, max_finite);
                let nearest = format.round(end);
                let inside = if direction * (format.widen(nearest) - end) > 0.0 {
                    get_neighbor(nearest, -direction, format)
                } else {
                    nearest
                };
                // A zero must have the sign of the exact value.
                let inside = if format.is_zero(inside) { truth.rounded & format.sign_mask() } else { inside };
                if direction * (format.widen(inside) - expected) > 0.0 { inside } else { truth.rounded }
            });
        }
        let ulp = if truth.is_finite {
            2f64.powi(truth.ulp_exponent)
        } else {
            2f64.powi(format.max_exponent() - format.mantissa_bits as i32)
        };
        Self {
            x: x as f32,
            expected: expected as f32,
            lower: find_end(lowest, -1.0, format),
            upper: find_end(highest, 1.0, format),
            ulp,
        }
    }
}

/// The next code in `direction`. The neighbor of a zero toward the other sign is the other zero.
fn get_neighbor(code: u64, direction: f64, format: Format) -> u64 {
    match (format.widen(code).is_sign_negative() == (direction < 0.0), format.is_zero(code)) {
        (true, _) => code + 1,
        (false, true) => code ^ format.sign_mask(),
        (false, false) => code - 1,
    }
}

/// The last f32 in `direction` that rounds to `code`.
fn find_end(code: u64, direction: f64, format: Format) -> f32 {
    let value = format.widen(code);
    if value.is_nan() || value == direction * f64::INFINITY {
        return value as f32;
    }
    let neighbor = format.widen(get_neighbor(code, direction, format));
    if value == neighbor {
        return value as f32;
    }
    let overflow = 2f64.powi(format.max_exponent() + 1);
    let midpoint = value.clamp(-overflow, overflow).midpoint(neighbor.clamp(-overflow, overflow));
    match (format.round(midpoint) == code, direction < 0.0) {
        (true, _) => midpoint as f32,
        (false, true) => (midpoint as f32).next_up(),
        (false, false) => (midpoint as f32).next_down(),
    }
}

/// The targets of a unary 16-bit `reference`, in order of code. Undecided inputs have none.
///
/// Inputs in `range` must meet `goal`. The others must meet `goal` or `outside_goal`; without that, they have no target.
pub fn compute_targets(
    reference: &Reference,
    range: &RangeInclusive<f64>,
    goal: Goal,
    outside_goal: Option<Goal>,
) -> Vec<Target> {
    let format = reference.arguments[0];
    let compute_target = |code: u64| {
        let x = format.widen(code);
        // One NaN of each sign represents the others.
        if x.is_nan() && format.magnitude(code) != format.magnitude(format.nan()) {
            return None;
        }
        let goals = [goal, if range.contains(&x) { goal } else { outside_goal? }];
        // `Reference::truth` would refine a tiny error at a higher precision, which an interval does not need.
        let quick_truth =
            ReferenceValue::from_enclosure(&reference.program.enclose(&[Real::exact(x)], 64), reference.result);
        Some(Target::new(x, &quick_truth.or_else(|| reference.truth(&[code, 0, 0]))?, &goals, reference.result))
    };
    (0..2 * format.sign_mask()).into_par_iter().filter_map(compute_target).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{number::Dtype, ops::Problem};

    #[test]
    fn an_interval_has_exactly_the_values_that_meet_the_budget() {
        for (dtype, range) in [(Dtype::F16, -18.0..=-8.0), (Dtype::F16, 8.0..=12.0), (Dtype::Bf16, -100.0..=100.0)] {
            let (reference, format) = (Problem::named("exp", dtype).unwrap().reference().unwrap(), dtype.format());
            for target in compute_targets(&reference, &range, Goal::MaxUlp(0.7), None).iter().step_by(7) {
                let truth = reference.truth(&[format.round(target.x.into()), 0, 0]).unwrap();
                for value in [target.lower.next_down(), target.lower, target.upper, target.upper.next_up()] {
                    let code = format.round(value.into());
                    let is_within =
                        truth.compute_errors(code, format).map_or(code == truth.rounded, |errors| errors.ulps <= 0.7);
                    assert_eq!(
                        target.contains(value),
                        is_within && value.is_sign_positive(),
                        "{value:e} for {target:?}"
                    );
                }
            }
        }
    }
}
