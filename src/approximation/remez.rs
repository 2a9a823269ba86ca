//! Minimax polynomials and rational functions by Remez's exchange, on a grid of values from MPFR.

use std::ops::Range;

use rug::Float;

use crate::{
    expr::{Ast, Program},
    number::{Dtype, Real},
    ops::Op,
};

const PRECISION: u32 = 256;
const GRID_SIZE: usize = 400;
const MAX_TERMS: usize = 22;

/// A grid point: the approximation at `variable` should equal `value`, and its error is multiplied by `weight`.
#[derive(Clone)]
struct Point {
    variable: Float,
    value: Float,
    weight: Float,
}

/// The coefficients of a rational function, starting with the constant terms.
#[derive(Clone)]
struct Rational {
    numerator: Vec<Float>,
    denominator: Vec<Float>,
}

fn evaluate_polynomial(coefficients: &[Float], variable: &Float) -> Float {
    coefficients.iter().rev().fold(Float::new(PRECISION), |sum, c| sum * variable + c)
}

/// Evaluates `text`, an expression over the catalog's functions, at `x`.
pub(super) fn evaluate_at(text: &str, x: f64) -> f64 {
    let program = Ast::parse(text).and_then(|ast| Op::compile_ast(&ast));
    program.map_or(f64::NAN, |program| get_midpoint(&program.enclose(&[Real::exact(x)], PRECISION)).to_f64())
}

/// The problem of minimizing `weight` × (`target` - P(`variable`)), where all three are expressions in x.
#[derive(Clone)]
pub(super) struct Fit(Vec<Point>);

/// Evaluates a constant expression of a template.
pub(super) fn evaluate_constant(text: &str) -> Float {
    get_midpoint(&Program::constant(text, PRECISION))
}

/// A constant as the nearest f32 and the remainder.
pub(super) fn split_constant(text: &str) -> (f64, f64) {
    let value = evaluate_constant(text);
    let high = f64::from(value.to_f32());
    (high, (value - high).to_f64())
}

/// The point in `(inside, outside)` at which `is_inside` becomes false, by bisection.
pub(super) fn bisect(ends: (f64, f64), is_inside: impl Fn(f64) -> bool) -> f64 {
    let halve = |(inside, outside): (f64, f64), _| {
        let middle = inside.midpoint(outside);
        if is_inside(middle) { (middle, outside) } else { (inside, middle) }
    };
    (0..60).fold(ends, halve).0
}

fn get_midpoint(real: &Real) -> Float {
    real.endpoints().map_or(Float::with_val(PRECISION, f64::NAN), |(lo, hi)| Float::with_val(PRECISION, lo + hi) / 2)
}

impl Fit {
    /// `variable` must be monotonic from `lo` to `hi`.
    pub fn new(variable: &str, target: &str, weight: &str, lo: f64, hi: f64) -> Self {
        let program = |text: &&str| Ast::parse(text).and_then(|ast| Op::compile_ast(&ast));
        // With a user's formula, these may exceed the parser's limits. The fit is then unusable.
        let [Ok(variable), Ok(target), Ok(weight)] = [variable, target, weight].each_ref().map(program) else {
            return Self(Vec::new());
        };
        let programs = [variable, target, weight];
        // Chebyshev points are dense near the ends, like the error's extrema. They exclude the ends, where a target may be 0/0.
        let point = |i: usize| {
            let x = lo
                + (hi - lo) * (0.5 - 0.5 * (std::f64::consts::PI * (i as f64 + 0.31) / (GRID_SIZE as f64 - 0.4)).cos());
            // Rounded, so that the last digit of the host's cos cannot change a coefficient.
            let x = Real::exact(f64::from(x as f32));
            let [variable, value, weight] =
                programs.each_ref().map(|program| get_midpoint(&program.enclose(std::slice::from_ref(&x), PRECISION)));
            Point { variable, value, weight: weight.abs() }
        };
        Self(
            (0..GRID_SIZE)
                .map(point)
                .filter(|p| p.value.is_finite() && p.weight.is_normal() && p.variable.is_normal())
                .collect(),
        )
    }

    fn compute_errors(&self, fitted: &Rational) -> Vec<f64> {
        let error = |p: &Point| {
            ((&p.value
                - evaluate_polynomial(&fitted.numerator, &p.variable)
                    / evaluate_polynomial(&fitted.denominator, &p.variable))
                * &p.weight)
                .to_f64()
        };
        self.0.iter().map(error).collect()
    }

    /// The function whose error has equal size and alternating signs at `nodes`, with the error scaled by the denominator of `last`.
    fn solve_equioscillation(&self, nodes: &[usize], last: &Rational) -> Rational {
        let (terms, numerator) = (nodes.len() - 1, last.numerator.len());
        let equation = |(k, &node): (usize, &usize)| {
            let p = &self.0[node];
            let powers =
                std::iter::successors(Some(Float::with_val(PRECISION, 1)), |power| Some(power.clone() * &p.variable));
            let denominator = powers.clone().skip(1).take(terms - numerator).map(|power| -power * &p.value);
            let level =
                evaluate_polynomial(&last.denominator, &p.variable) * if k % 2 == 0 { 1 } else { -1 } / &p.weight;
            powers.take(numerator).chain(denominator).chain([level, p.value.clone()]).collect::<Vec<Float>>()
        };
        let mut rows: Vec<Vec<Float>> = nodes.iter().enumerate().map(equation).collect();
        for column in 0..=terms {
            let pivot = (column..=terms).max_by(|&a, &b| rows[a][column].as_abs().total_cmp(&rows[b][column].as_abs()));
            rows.swap(column, pivot.unwrap_or(column));
            let leading: Vec<Float> = rows[column].iter().map(|cell| cell.clone() / &rows[column][column]).collect();
            for row in &mut rows {
                let factor = row[column].clone();
                row.iter_mut().zip(&leading).for_each(|(cell, lead)| *cell -= &factor * lead);
            }
            rows[column] = leading;
        }
        let mut solution = rows.into_iter().take(terms).filter_map(|mut row| row.pop());
        Rational {
            numerator: solution.by_ref().take(numerator).collect(),
            denominator: [Float::with_val(PRECISION, 1)].into_iter().chain(solution).collect(),
        }
    }

    /// The grid's points nearest to the extremes of Chebyshev's polynomial of degree `terms` in the variable.
    fn find_chebyshev_nodes(&self, terms: usize) -> Vec<usize> {
        let positions: Vec<f64> = self.0.iter().map(|p| p.variable.to_f64()).collect();
        let (first, last, mut nodes) = (positions[0], positions.len() - 1, Vec::new());
        for k in 0..=terms {
            let fraction = (0.5 - 0.5 * (std::f64::consts::PI * k as f64 / terms as f64).cos()) as f32;
            let nearest = positions
                .partition_point(|position| (position - first) / (positions[last] - first) < f64::from(fraction));
            nodes.push(nearest.clamp(nodes.last().map_or(0, |before| before + 1), last - (terms - k)));
        }
        nodes
    }

    /// The maximum weighted error and the minimax fit with these term counts. The denominator's constant term is 1.
    fn fit_minimax(&self, numerator: usize, denominator: usize) -> (f64, Rational) {
        let terms = numerator + denominator - 1;
        let mut nodes = self.find_chebyshev_nodes(terms);
        let mut fitted = Rational {
            numerator: vec![Float::new(PRECISION); numerator],
            denominator: vec![Float::with_val(PRECISION, 1)],
        };
        let mut best = (f64::INFINITY, fitted.clone());
        for _ in 0..30 {
            // The denominator enters the error's level, so a rational function takes a few rounds.
            (0..if denominator > 1 { 3 } else { 1 }).for_each(|_| fitted = self.solve_equioscillation(&nodes, &fitted));
            let errors = self.compute_errors(&fitted);
            let worst = errors.iter().map(|error| error.abs()).max_by(f64::total_cmp).unwrap_or(f64::NAN);
            let has_converged = worst <= errors[nodes[0]].abs() * 1.001;
            if worst < best.0 {
                best = (worst, fitted.clone());
            }
            nodes = find_alternating_extrema(&errors, terms + 1);
            if has_converged || nodes.len() <= terms {
                break;
            }
        }
        best
    }

    /// The term counts with which a polynomial is within `tolerance`.
    pub fn find_term_counts(&self, tolerance: f64) -> Range<usize> {
        let all: Vec<usize> = (1..=MAX_TERMS).collect();
        1 + all.partition_point(|&terms| !self.is_usable() || self.compute_error(terms, 1) > tolerance)..MAX_TERMS + 1
    }

    /// Whether the target and the weight are finite on most of the grid.
    pub fn is_usable(&self) -> bool {
        self.0.len() > GRID_SIZE / 2
    }

    /// The largest weighted error of the best fit, before its coefficients are rounded.
    pub fn compute_error(&self, numerator: usize, denominator: usize) -> f64 {
        self.fit_minimax(numerator, denominator).0
    }

    /// A numerator and a denominator in `dtype`. The numerator is fitted to the rounded denominator.
    pub fn fit_rational(&self, numerator: usize, denominator: usize, dtype: Dtype) -> (Vec<f64>, Vec<f64>) {
        let round = |value: &Float| dtype.format().widen(dtype.format().round(value.to_f64()));
        let rounded_denominator: Vec<f64> =
            self.fit_minimax(numerator, denominator).1.denominator.iter().map(round).collect();
        let exact: Vec<Float> = rounded_denominator.iter().map(|&c| Float::with_val(PRECISION, c)).collect();
        let cleared = |p: &Point| Point {
            variable: p.variable.clone(),
            value: evaluate_polynomial(&exact, &p.variable) * &p.value,
            weight: (&p.weight / evaluate_polynomial(&exact, &p.variable)).abs(),
        };
        (Self(self.0.iter().map(cleared).collect()).fit_polynomial(numerator, dtype), rounded_denominator)
    }

    /// Coefficients in `dtype`, lowest first. Each is rounded in turn, and the rest are fitted around it.
    pub fn fit_polynomial(&self, terms: usize, dtype: Dtype) -> Vec<f64> {
        let (mut rest, mut fitted) = (self.clone(), self.fit_minimax(terms, 1).1);
        let next = |remaining_terms: usize| {
            // Once rounding dominates the error, the exchange may diverge. The earlier fit is then kept.
            let (error, refitted) = rest.fit_minimax(remaining_terms, 1);
            if rest.compute_errors(&fitted).iter().any(|old| old.abs() > error * 1.001) {
                fitted = refitted;
            }
            let lowest = dtype.format().widen(dtype.format().round(fitted.numerator.remove(0).to_f64()));
            for p in &mut rest.0 {
                p.value = (p.value.clone() - lowest) / &p.variable;
                p.weight *= &*p.variable.as_abs();
            }
            lowest
        };
        (1..=terms).rev().map(next).collect()
    }
}

/// At most `count` indices where the error peaks with alternating signs, the largest among them.
fn find_alternating_extrema(errors: &[f64], count: usize) -> Vec<usize> {
    let size = |&i: &usize| errors[i].abs();
    let positions: Vec<usize> = (0..errors.len()).collect();
    let runs = positions.chunk_by(|&a, &b| (errors[a] < 0.0) == (errors[b] < 0.0));
    let mut peaks: Vec<usize> =
        runs.filter_map(|run| run.iter().copied().max_by(|a, b| size(a).total_cmp(&size(b)))).collect();
    while peaks.len() > count {
        let last = peaks.len() - 1;
        let smallest = (0..=last).min_by(|&a, &b| size(&peaks[a]).total_cmp(&size(&peaks[b]))).unwrap_or(0);
        if peaks.len() == count + 1 || smallest == 0 || smallest == last {
            peaks.remove(if size(&peaks[0]) < size(&peaks[last]) { 0 } else { last });
        } else {
            // An inner peak is removed with a neighbor, so that the signs still alternate.
            let from = if size(&peaks[smallest - 1]) < size(&peaks[smallest + 1]) { smallest - 1 } else { smallest };
            peaks.drain(from..from + 2);
        }
    }
    peaks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn minimax_cubic_of_x4_matches_the_chebyshev_polynomial() {
        let coefficients = Fit::new("x", "x^4", "1", -1.0, 1.0).fit_polynomial(4, Dtype::F64);
        for (actual, expected) in coefficients.iter().zip([-0.125, 0.0, 1.0, 0.0]) {
            assert!((actual - expected).abs() < 2e-3, "{coefficients:?}");
        }
    }
}
