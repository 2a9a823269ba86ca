//! Dense linear algebra for a few unknowns: QR factorization, and a linear program.

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The factors of a matrix with more rows than columns.
pub struct Qr {
    /// The orthonormal columns of Q.
    pub q: Vec<Vec<f64>>,
    /// The rows of the upper triangular R.
    pub r: Vec<Vec<f64>>,
}

impl Qr {
    /// Factors by modified Gram-Schmidt.
    pub fn new(mut columns: Vec<Vec<f64>>) -> Self {
        let mut r = vec![vec![0.0; columns.len()]; columns.len()];
        for (index, row) in r.iter_mut().enumerate() {
            let (current, later) = columns[index..].split_first_mut().expect("the index is in range");
            row[index] = dot(current, current).sqrt();
            current.iter_mut().for_each(|cell| *cell /= row[index].max(f64::MIN_POSITIVE));
            for (projection, column) in row[index + 1..].iter_mut().zip(later) {
                *projection = dot(current, column);
                column.iter_mut().zip(&*current).for_each(|(cell, unit)| *cell -= *projection * unit);
            }
        }
        Self { q: columns, r }
    }

    /// Qᵀ `vector`.
    pub fn project(&self, vector: &[f64]) -> Vec<f64> {
        self.q.iter().map(|column| dot(column, vector)).collect()
    }

    /// Solves R x = `projection` from the last unknown. `round` may change each, and the earlier ones compensate.
    pub fn solve(&self, projection: &[f64], round: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        let mut unknowns = vec![0.0; self.r.len()];
        for (index, row) in self.r.iter().enumerate().rev().filter(|(index, row)| row[*index] > 0.0) {
            unknowns[index] =
                round(index, (projection[index] - dot(&row[index + 1..], &unknowns[index + 1..])) / row[index]);
        }
        unknowns
    }
}

/// Minimizes the largest `offset + slopes · z` over `constraints`, with each |z| ≤ `bound`, by the dual simplex method.
///
/// Returns z and that maximum.
pub fn minimize_maximum(constraints: &[(Vec<f64>, f64)], dimension: usize, bound: f64) -> (Vec<f64>, f64) {
    const MAX_PIVOTS: usize = 400;
    // The unknowns are z and the maximum t. Each row (a, b) is the constraint a · (z, t) + b ≤ 0.
    let make_axis = |axis: usize, sign: f64| {
        (0..=dimension).map(|index| if index == axis { sign } else { 0.0 }).collect::<Vec<_>>()
    };
    let mut rows: Vec<(Vec<f64>, f64)> =
        (0..dimension).flat_map(|axis| [1.0, -1.0].map(|sign| (make_axis(axis, sign), -bound))).collect();
    rows.extend(constraints.iter().map(|(slopes, offset)| ([&slopes[..], &[-1.0]].concat(), *offset)));

    // The first vertex has every unknown at its lower bound. Edge k leaves active constraint k and keeps the others.
    let mut vertex = vec![-bound; dimension + 1];
    let mut edges: Vec<Vec<f64>> = (0..=dimension).map(|axis| make_axis(axis, 1.0)).collect();
    // The objective's slope along each edge. Small distinct costs for z prevent cycling.
    let mut costs: Vec<f64> = (0..dimension).map(|axis| 1e-10 * (axis + 2) as f64).chain([1.0]).collect();
    for _ in 0..MAX_PIVOTS {
        let violations = rows.iter().map(|(slopes, offset)| (dot(slopes, &vertex) + offset, slopes));
        let Some((violation, slopes)) = violations.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|worst| worst.0 > 1e-8)
        else {
            break;
        };
        let rates: Vec<f64> = edges.iter().map(|edge| -dot(slopes, edge)).collect();
        let improving = (0..=dimension).filter(|&edge| rates[edge] > 1e-11);
        let Some(pivot) = improving.min_by(|&a, &b| (costs[a] / rates[a]).total_cmp(&(costs[b] / rates[b]))) else {
            break;
        };
        let direction: Vec<f64> = edges[pivot].iter().map(|cell| cell / rates[pivot]).collect();
        let cost = costs[pivot] / rates[pivot];
        vertex.iter_mut().zip(&direction).for_each(|(cell, step)| *cell += violation * step);
        for ((edge, edge_cost), rate) in edges.iter_mut().zip(&mut costs).zip(&rates) {
            edge.iter_mut().zip(&direction).for_each(|(cell, step)| *cell -= rate * step);
            *edge_cost = (*edge_cost - rate * cost).max(0.0);
        }
        (edges[pivot], costs[pivot]) = (direction, cost);
    }
    let maximum = vertex.pop().unwrap_or_default();
    (vertex, maximum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn minimax_line_of_a_parabola_has_an_error_of_one_eighth() {
        let points = (0..=100).map(|index| f64::from(index) / 100.0);
        let constraints: Vec<_> = points.flat_map(|x| [(vec![1.0, x], -x * x), (vec![-1.0, -x], x * x)]).collect();
        let (line, error) = minimize_maximum(&constraints, 2, 100.0);
        assert!(
            [line[0] + 0.125, line[1] - 1.0, error - 0.125].iter().all(|difference| difference.abs() < 1e-6),
            "{line:?} {error}"
        );
    }
}
