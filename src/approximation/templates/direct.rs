//! The templates for any smooth function on a finite range: one approximant, with no range reduction.

use super::Template;
use crate::{
    approximation::{
        Task,
        remez::{Fit, bisect, evaluate_at},
    },
    ir::Type,
    number::text::format_hex,
};

/// Up to four nonzero roots of the expression `f`, from `lower` to slightly above `upper`.
fn find_roots(f: &str, lower: f64, upper: f64) -> Vec<f64> {
    let get_point = |index: i32| lower + (upper - lower) * f64::from(index) / 63.99;
    let is_negative = |x: f64| evaluate_at(f, x) < 0.0;
    let intervals = (0..64).map(|index| (get_point(index), get_point(index + 1)));
    let brackets = intervals.filter(|&(a, b)| a * b > 0.0 && evaluate_at(f, a) * evaluate_at(f, b) < 0.0);
    brackets.map(|ends| bisect(ends, |x| is_negative(x) == is_negative(ends.0))).take(4).collect()
}

/// The function's roots become factors, and a symmetric function becomes a polynomial in x².
pub fn list_templates(task: &Task) -> Vec<Template> {
    let (f, (lower, upper)) = (task.format_expression(), task.fit_range);
    let (limit, contains_zero) = (task.get_max_magnitude(), lower <= 0.0 && upper >= 0.0);
    let has_parity = |sign: f64| {
        contains_zero && [0.31, 0.77].iter().all(|t| evaluate_at(&f, -t * limit) == sign * evaluate_at(&f, t * limit))
    };
    let (is_symmetric, has_root_at_zero) =
        (has_parity(1.0) || has_parity(-1.0), contains_zero && evaluate_at(&f, 0.0) == 0.0);
    let center = if contains_zero { 0.0 } else { f64::from(lower.midpoint(upper) as f32) };
    let (variable, start, end) =
        if is_symmetric { ("x^2".into(), 0.0, limit) } else { (format!("(x - {})", format_hex(center)), lower, upper) };
    let roots: Vec<f64> = find_roots(&f, start, end)
        .into_iter()
        .map(|root| if is_symmetric { root * root } else { root - center })
        .collect();
    let weight = task.format_weight(&f);
    // Doubling a small x multiplies the function by 2^multiplicity.
    let small_x = (lower + upper).signum() * limit * 2f64.powi(-30);
    let growth = || (evaluate_at(&f, 2.0 * small_x) / evaluate_at(&f, small_x)).log2().round();
    let multiplicity = if has_root_at_zero { (growth() as usize).clamp(1, 6) } else { 0 };

    let factors: String = roots.iter().map(|&root| format!("*({variable} - {})", format_hex(root))).collect();
    let factors = format!("(1{}{factors})", "*x".repeat(multiplicity));
    let fit = Fit::new(&variable, &format!("{f}/{factors}"), &format!("{factors}*{weight}"), start, end);
    let mut templates = Vec::new();
    for (coefficient_type, type_name) in [(Type::F32, "f32"), (Type::F64, "f64")] {
        let roots = roots.clone();
        let template =
            Template::new(format!("no reduction, in {type_name}"), Some(fit.clone()), move |x, approximant| {
                let x = x.convert(coefficient_type);
                let t = match (is_symmetric, center == 0.0) {
                    (true, _) => (x * x).named("x2"),
                    (false, true) => x,
                    (false, false) => (x - center).named("r"),
                };
                let factors = roots.iter().map(|&root| t - root).chain(std::iter::repeat_n(x, multiplicity));
                let (product, value) = (factors.reduce(|a, b| a * b), approximant.evaluate(t));
                product.map_or(value, |product| product * value)
            });
        templates.push(Template { coefficient_type, ..template });
    }
    if has_root_at_zero && (evaluate_at(&f, 1e-20) / 1e-20 - 1.0).abs() < 1e-12 {
        let factor = format!("(x*{variable})");
        let fit = Fit::new(&variable, &format!("({f} - x)/{factor}"), &format!("{factor}*{weight}"), start, end);
        templates.push(Template::new("no reduction, x added last", Some(fit), move |x, approximant| {
            let t = if is_symmetric { (x * x).named("x2") } else { x };
            approximant.evaluate_times_variable(t).fma(x, x)
        }));
    }
    templates
}
