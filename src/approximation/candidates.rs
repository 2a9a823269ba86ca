//! Lists the candidate kernels for a problem, a range and a budget.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::{
    CatalogOp, Goal, Guard,
    general::{get_general_kernel, replace_sfu},
    guard::{add_clamp, add_fallback},
    remez::{bisect, evaluate_at},
    search::{IntervalSearch, Target, compute_targets},
    templates::{
        Approximant, Scheme, Template,
        all_inputs::{self, Precision},
        direct, double, range, single,
    },
};
use crate::{
    error::Result,
    ir::{Kernel, Type},
    number::{Dtype, Tolerance, Value, text::format_hex},
    ops::{Problem, Reference},
};

/// Below this magnitude, half of a bf16 is subnormal, and may be a tie.
const HALVED_TIE_LIMIT: f64 = 2.0 * f32::MIN_POSITIVE as f64;
/// The relative error that the all-input templates reach at best.
const MIN_TEMPLATE_TOLERANCE: f64 = 1.0 / (1 << 23) as f64;
/// The interval search starts from fits with this multiple of the tolerance, since few inputs are near a tie.
const INTERVAL_TOLERANCE_FACTOR: f64 = 3.0;
/// The most 16-bit inputs that get an exception, and the issue slots of each: a comparison and a select at half rate.
const MAX_HALF_EXCEPTIONS: usize = 160;
const EXCEPTION_SLOTS: usize = 3;
/// The budget outside the range for a 16-bit kernel that needs no guard.
const OUTSIDE_GOAL: Goal = Goal::MaxUlp(1.0);

#[derive(Clone)]
pub struct Task {
    pub problem: Problem,
    pub reference: Reference,
    pub range: RangeInclusive<f64>,
    pub goal: Goal,
    pub allows_sfu: bool,
    /// Whether the caller guarantees that every argument is in `range`.
    pub assumes_range: bool,
    /// The interval that polynomials are fitted on. It has enough f32 values, and ends where the function saturates.
    pub(super) fit_range: (f64, f64),
    /// The largest error of an approximation before rounding.
    pub(super) tolerance: f64,
    /// The coefficient sets that the interval search scores for each kernel that nearly meets the budget.
    pub(super) scored_set_count: usize,
}

#[derive(Clone)]
pub struct Candidate {
    pub description: String,
    pub kernel: Kernel,
    pub guard: Guard,
}

impl Candidate {
    /// This candidate with `kernel`, after the change that `change` names.
    pub fn derive(&self, change: &str, kernel: Kernel) -> Self {
        let suffix = format!(", {change}");
        Self { description: self.description.trim_end_matches(&suffix).to_string() + &suffix, kernel, ..*self }
    }
}

/// The largest finite magnitude of the function on a grid over `range`, with every argument alike. It is positive.
fn estimate_max_magnitude(reference: &Reference, range: &RangeInclusive<f64>) -> f64 {
    const GRID_STEPS: u32 = 64;
    const MAX_ARGUMENT: f64 = 256.0;
    let [lower, upper] =
        [*range.start(), *range.end()].map(|end| if end.is_finite() { end } else { MAX_ARGUMENT.copysign(end) });
    let compute_magnitude = |step: u32| {
        let x = lower + (upper - lower) * f64::from(step) / f64::from(GRID_STEPS);
        let truth = reference.compute_fast_truth(&reference.encode_input(&[Value::Float(x); 3]))?;
        truth.is_finite.then(|| truth.to_f64(reference.result).abs())
    };
    (0..=GRID_STEPS).filter_map(compute_magnitude).fold(f64::MIN_POSITIVE, f64::max)
}

impl Task {
    pub fn new(problem: &Problem, range: RangeInclusive<f64>, goal: Goal) -> Result<Self> {
        let reference = problem.reference()?;
        let fit_range = (*range.start(), *range.end());
        let tolerance = goal.get_tolerance(reference.result, || estimate_max_magnitude(&reference, &range));
        let (allows_sfu, assumes_range, scored_set_count) = (true, false, 1 << 17);
        let mut task = Self {
            problem: problem.clone(),
            reference,
            range,
            goal,
            allows_sfu,
            assumes_range,
            fit_range,
            tolerance,
            scored_set_count,
        };
        let (lower, upper) =
            (task.find_saturation(fit_range.0, fit_range.1), task.find_saturation(fit_range.1, fit_range.0));
        let min_width = lower.abs().max(upper.abs()).max(f32::MIN_POSITIVE.into()) * 2f64.powi(-16);
        task.fit_range =
            if upper - lower < min_width { (lower - min_width / 2.0, upper + min_width / 2.0) } else { (lower, upper) };
        Ok(task)
    }

    /// For an infinite `end`, the point beyond which the function stays near its finite limit. Otherwise `end`.
    fn find_saturation(&self, end: f64, other_end: f64) -> f64 {
        const MAX_DISTANCE: f64 = 256.0;
        if end.is_finite() || self.problem.op.arity() > 1 {
            return end;
        }
        let (f, format) = (self.format_expression(), self.reference.result);
        let limit = evaluate_at(&f, end);
        let allowed_error = match self.goal {
            Goal::MaxAbs(error) => error,
            Goal::Tolerance(tolerance) => tolerance.compute_limit(limit).max(format.widen(1)),
            _ => (self.tolerance * limit.abs()).max(format.widen(1)),
        };
        let is_saturated = |x: f64| (evaluate_at(&f, x) - limit).abs() <= allowed_error / 4.0;
        let start = if other_end.is_finite() { other_end } else { 0.0 };
        // The scan starts from the far side, because the function may also cross its limit.
        let get_point = |step: u32| start + end.signum() * MAX_DISTANCE * f64::from(step) / 256.0;
        match (0..=256).rev().find(|&step| !is_saturated(get_point(step))) {
            Some(256) => end,
            Some(step) => f64::from(bisect((get_point(step + 1), get_point(step)), is_saturated) as f32),
            None => get_point(1),
        }
    }

    pub(super) fn format_expression(&self) -> String {
        let op = &self.problem.op;
        op.definition().map_or_else(|| format!("{}(x)", op.name), |formula| format!("({formula})"))
    }

    /// An expression for the weight of an absolute error in the expression `f`.
    pub(super) fn format_weight(&self, f: &str) -> String {
        match self.goal {
            Goal::MaxAbs(_) => "1".into(),
            Goal::Tolerance(Tolerance { atol, rtol }) if atol > 0.0 => {
                let [scale, atol, rtol] = [self.tolerance, atol, rtol].map(format_hex);
                format!("({scale}/({atol} + {rtol}*abs({f})))")
            }
            _ => format!("(1/{f})"),
        }
    }

    pub(super) fn get_max_magnitude(&self) -> f64 {
        self.fit_range.0.abs().max(self.fit_range.1.abs())
    }

    fn covers_all_inputs(&self) -> bool {
        self.range == (f64::NEG_INFINITY..=f64::INFINITY)
    }

    fn has_finite_range(&self) -> bool {
        (self.range.end() - self.range.start()).is_finite()
    }

    /// Whether every input can be swept for each coefficient set.
    fn is_enumerable(&self) -> bool {
        self.problem.dtype.is_half() && self.problem.op.arity() == 1
    }

    fn get_precision(&self, tolerance: f64) -> Precision {
        Precision { dtype: self.problem.dtype, result_format: self.reference.result, tolerance }
    }

    /// Whether correct rounding depends on the function being slightly above x/2, where that is a subnormal tie.
    fn has_halved_ties(&self) -> bool {
        let is_above_half =
            |x: f64| (1e-300..1e-70).contains(&evaluate_at(&format!("{} - x/2", self.format_expression()), x));
        (self.problem.dtype, self.problem.op.arity(), self.goal) == (Dtype::Bf16, 1, Goal::CorrectlyRounded)
            && *self.range.start() < HALVED_TIE_LIMIT
            && *self.range.end() > -HALVED_TIE_LIMIT
            && [-HALVED_TIE_LIMIT, HALVED_TIE_LIMIT].into_iter().all(is_above_half)
    }

    /// The shortest fits within `tolerance`. `has_variants` adds other evaluation orders, and rational functions.
    fn list_approximants(&self, template: &Template, tolerance: f64, has_variants: bool) -> Vec<Approximant> {
        let Some(fit) = &template.fit else { return vec![Approximant::default()] };
        let dtype = if template.coefficient_type == Type::F64 { Dtype::F64 } else { Dtype::F32 };
        let (term_counts, mut approximants) = (fit.find_term_counts(tolerance), Vec::new());
        // A 16-bit search starts from a loose fit, so a slowly converging series needs more lengths to choose from.
        let last_needed =
            if has_variants && self.is_enumerable() { fit.find_term_counts(tolerance / 32.0).start } else { 0 };
        let length_count = (last_needed + 1).saturating_sub(term_counts.start).clamp(3, 8);
        for (extra_terms, term_count) in term_counts.clone().take(length_count).enumerate() {
            let numerator = fit.fit_polynomial(term_count, dtype);
            let schemes = [
                Some(Scheme::Horner),
                (has_variants && extra_terms < 2).then_some(Scheme::LowestLast),
                (has_variants && extra_terms == 1 && term_count > 5).then_some(Scheme::EvenOdd),
            ];
            let make_approximant =
                |scheme| Approximant { numerator: numerator.clone(), denominator: Vec::new(), scheme };
            approximants.extend(schemes.into_iter().flatten().map(make_approximant));
        }
        // A division pays only if the polynomial is long. Without the SFU, it pays only if no polynomial fits.
        let allows_rational = has_variants && fit.is_usable() && (self.allows_sfu || term_counts.is_empty());
        let totals = (6..=14usize).take_while(|&total| allows_rational && total + 2 < term_counts.start);
        let shapes = totals.map(|total| (total.div_ceil(2), total / 2));
        for shape in shapes.filter(|shape| fit.compute_error(shape.0, shape.1) <= tolerance).take(2) {
            let (numerator, denominator) = fit.fit_rational(shape.0, shape.1, dtype);
            let scheme = if self.allows_sfu { Scheme::Horner } else { Scheme::IeeeQuotient };
            approximants.push(Approximant { numerator, denominator, scheme });
        }
        approximants
    }

    fn instantiate(&self, templates: &[Template], tolerance: f64, guard: Guard) -> Vec<Candidate> {
        let instantiate = |template: &Template| {
            let approximants = self.list_approximants(template, tolerance, guard == Guard::Omitted);
            let instances = approximants.iter().map(|approximant| template.instantiate(approximant));
            instances.map(|(description, kernel)| Candidate { description, kernel, guard }).collect::<Vec<_>>()
        };
        templates.par_iter().flat_map_iter(instantiate).collect()
    }

    /// The instances of the op's all-input templates.
    fn list_all_input_candidates(&self, tolerance: f64) -> Vec<Candidate> {
        let Some(op) = CatalogOp::from_op(&self.problem.op) else { return Vec::new() };
        let templates = all_inputs::list_templates(op, self.get_precision(self.tolerance));
        let mut candidates = self.instantiate(&templates, tolerance.max(MIN_TEMPLATE_TOLERANCE), Guard::NotNeeded);
        if !self.allows_sfu {
            for candidate in candidates.iter_mut().filter(|candidate| candidate.kernel.uses_sfu()) {
                *candidate =
                    candidate.derive("with IEEE operations in place of the SFU's", replace_sfu(&candidate.kernel));
            }
        }
        candidates
    }

    /// The kernels for all inputs that have f32 accuracy or more. They have no tunable coefficients.
    fn list_accurate_candidates(&self) -> Vec<Candidate> {
        let Some(op) = CatalogOp::from_op(&self.problem.op).filter(|&op| single::has_kernel(op)) else {
            return Vec::new();
        };
        let make_candidate =
            |description: String, kernel: Kernel| Candidate { description, kernel, guard: Guard::NotNeeded };
        let dtypes = if self.problem.op.arity() > 1 { vec![self.problem.dtype, Dtype::F32] } else { vec![Dtype::F32] };
        let general = dtypes.into_iter().filter_map(|dtype| get_general_kernel(&self.problem.op, dtype));
        let mut candidates: Vec<_> =
            general.map(|kernel| make_candidate("the kernel for all inputs".into(), kernel.clone())).collect();
        let max_level = if self.tolerance < 2f64.powi(-26) { double::MAX_LEVEL } else { 0 };
        candidates.par_extend((0..=max_level).into_par_iter().map(|level| {
            make_candidate(format!("for all inputs, in f64, at level {level}"), double::build_kernel(op, level))
        }));
        candidates.retain(|candidate| self.allows_sfu || !candidate.kernel.uses_sfu());
        candidates
    }

    /// The unguarded instances of the templates for a finite range.
    fn list_range_candidates(&self, tolerance: f64) -> Vec<Candidate> {
        let (lower, upper) = self.fit_range;
        if !(upper - lower).is_finite() || self.problem.op.arity() > 1 {
            return Vec::new();
        }
        let mut templates = CatalogOp::from_op(&self.problem.op).map_or_default(|op| range::list_templates(op, self));
        templates.extend(direct::list_templates(self));
        let mut candidates = self.instantiate(&templates, tolerance, Guard::Omitted);
        candidates.retain(|candidate| self.allows_sfu || !candidate.kernel.uses_sfu());
        if !self.has_finite_range() {
            for candidate in &mut candidates {
                *candidate =
                    candidate.derive("clamped where it saturates", add_clamp(&candidate.kernel, &(lower..=upper)));
            }
        }
        if candidates.is_empty() && tolerance < 2f64.powi(-12) {
            // The closest kernel is still worth reporting.
            return self.list_range_candidates(tolerance * 16.0);
        }
        candidates
    }

    /// The cheapest of `candidates` that meets every target after the interval search, or else the closest.
    fn search_intervals(&self, mut candidates: Vec<Candidate>, targets: &[Target]) -> Option<Candidate> {
        if self.has_halved_ties() {
            // An f32 has enough bits to place the result above the tie.
            let break_ties = |kernel: &Kernel| {
                kernel.map_result(|x, result| {
                    result.replace_if(x.abs().less_than(HALVED_TIE_LIMIT), x.fma(0.5, 2f64.powi(-149)).copy_sign(x))
                })
            };
            candidates = candidates
                .iter()
                .map(|candidate| candidate.derive("with ties broken", break_ties(&candidate.kernel)))
                .collect();
        }
        candidates.sort_by_cached_key(|candidate| (candidate.kernel.count_slots(), candidate.kernel.steps.len()));
        let get_cost = |(candidate, search): &(Candidate, IntervalSearch)| {
            candidate.kernel.count_slots() + EXCEPTION_SLOTS * search.count_failures()
        };
        let mut searches: Vec<(Candidate, IntervalSearch)> = Vec::new();
        for candidate in candidates {
            if searches.iter().map(get_cost).any(|cost| cost <= candidate.kernel.count_slots()) {
                break;
            }
            let search = IntervalSearch::new(&candidate.kernel, targets);
            searches.push((candidate, search));
        }
        // The random search is for the few kernels that it could make the cheapest.
        searches.sort_by_key(get_cost);
        let best_cost = get_cost(searches.first()?);
        searches.retain(|entry| get_cost(entry) == best_cost || entry.0.kernel.count_slots() < best_cost);
        searches.truncate(3);
        let repairable =
            searches.par_iter_mut().filter(|(_, search)| search.count_failures() <= 2 * MAX_HALF_EXCEPTIONS);
        repairable.for_each(|(_, search)| search.search_neighbors(self.scored_set_count));

        let (candidate, mut search) = searches.into_iter().min_by_key(get_cost)?;
        Some(match search.count_failures() {
            count @ 1..=MAX_HALF_EXCEPTIONS => {
                let change = if count == 1 { "with 1 exception".into() } else { format!("with {count} exceptions") };
                candidate.derive(&change, search.build_patched_kernel())
            }
            _ => Candidate { kernel: search.build_unpatched_kernel(), ..candidate },
        })
    }

    /// The best 16-bit kernel that needs no guard. Unless the range is assumed, it is also searched outside the range.
    pub(super) fn search_all_input_templates(&self) -> Option<Candidate> {
        let mut candidates = self.list_all_input_candidates(self.tolerance * INTERVAL_TOLERANCE_FACTOR);
        if self.goal == Goal::CorrectlyRounded {
            candidates.extend(self.list_accurate_candidates());
        }
        if candidates.is_empty() {
            return None;
        }
        let is_unguarded = self.assumes_range && !self.covers_all_inputs();
        let targets = compute_targets(&self.reference, &self.range, self.goal, (!is_unguarded).then_some(OUTSIDE_GOAL));
        let candidate = self.search_intervals(candidates, &targets)?;
        Some(Candidate { guard: if is_unguarded { Guard::Omitted } else { Guard::NotNeeded }, ..candidate })
    }

    /// The kernel that a guard calls outside the range: the cheapest with f32 accuracy, or the most accurate template.
    fn find_fallback(&self) -> Option<Kernel> {
        let accurate = self.list_accurate_candidates().into_iter().next();
        accurate.or_else(|| self.list_all_input_candidates(self.tolerance).pop()).map(|candidate| candidate.kernel)
    }

    /// Adds a guard to each of `candidates` that has none, unless the range is assumed.
    fn add_guards(&self, candidates: &mut [Candidate]) {
        if self.assumes_range && !self.covers_all_inputs() {
            return;
        }
        let mut unguarded = candidates.iter_mut().filter(|candidate| candidate.guard == Guard::Omitted).peekable();
        let fallback = unguarded.peek().filter(|_| !self.covers_all_inputs()).and_then(|_| self.find_fallback());
        for candidate in unguarded {
            (candidate.kernel, candidate.guard) = match &fallback {
                _ if self.covers_all_inputs() => (candidate.kernel.clone(), Guard::NotNeeded),
                Some(fallback) => (add_fallback(&candidate.kernel, &self.range, fallback), Guard::Fallback),
                // Such a kernel is clamped to its fit range already.
                None if !self.has_finite_range() => (candidate.kernel.clone(), Guard::Clamp),
                None => (add_clamp(&candidate.kernel, &self.range), Guard::Clamp),
            };
        }
    }

    /// Every kernel that may meet the budget, cheapest first. Only a measurement shows which do.
    pub fn list_candidates(&self) -> Vec<Candidate> {
        let mut candidates = if self.is_enumerable() {
            let for_range = self.list_range_candidates(self.tolerance * INTERVAL_TOLERANCE_FACTOR);
            let targets = if for_range.is_empty() {
                Vec::new()
            } else {
                compute_targets(&self.reference, &self.range, self.goal, None)
            };
            [self.search_all_input_templates(), self.search_intervals(for_range, &targets)]
                .into_iter()
                .flatten()
                .collect()
        } else {
            let mut candidates = [self.list_range_candidates(self.tolerance), self.list_accurate_candidates()].concat();
            if self.tolerance >= MIN_TEMPLATE_TOLERANCE || candidates.is_empty() {
                candidates.extend(self.list_all_input_candidates(self.tolerance));
            }
            candidates
        };
        self.add_guards(&mut candidates);
        candidates.sort_by_cached_key(|candidate| candidate.kernel.count_slots());
        candidates.dedup_by(|a, b| a.kernel == b.kernel);
        candidates
    }
}
