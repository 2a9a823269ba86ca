//! Applies a documented bound to one output.

use bytemuck::Zeroable;

use super::{EvaluationContext, classify::Sample};
use crate::{
    abi::{self, BoundRule},
    number::OutputErrors,
    ops::bounds::{Bound, Measure},
};

impl From<&Bound> for BoundRule {
    fn from(bound: &Bound) -> Self {
        let measure = match bound.measure {
            Measure::Distance => abi::MEASURE_DISTANCE,
            Measure::Absolute => abi::MEASURE_ABSOLUTE,
            Measure::Relative => abi::MEASURE_RELATIVE,
        };
        let everywhere = Self {
            limit: bound.parse_limit(),
            growth: bound.growth,
            measure,
            flushes: bound.flushes.into(),
            domain: abi::DOMAIN_ALL,
            ..Self::zeroed()
        };
        bound.parse_domain().map_or(everywhere, |domain| Self {
            lo: domain.lo,
            hi: domain.hi,
            domain: if domain.is_inside { abi::DOMAIN_INSIDE } else { abi::DOMAIN_OUTSIDE },
            argument: domain.argument as u32,
            by_magnitude: domain.is_by_magnitude.into(),
            ..everywhere
        })
    }
}

impl BoundRule {
    /// The amount by which an output exceeds the bound, if it does. `errors` is `None` for a wrong class.
    #[inline]
    pub(super) fn compute_excess(
        &self,
        context: &EvaluationContext,
        sample: &Sample,
        errors: Option<&OutputErrors>,
    ) -> Option<f64> {
        let (format, code, rounded) = (context.reference.result, sample.code, sample.rounded);
        let (index, flushes) = (self.argument as usize, self.flushes != 0);
        let argument = context.reference.arguments[index].widen(sample.input[index]);
        let is_inside = (self.lo..=self.hi).contains(&if self.by_magnitude != 0 { argument.abs() } else { argument });
        let is_covered = self.domain == abi::DOMAIN_ALL || is_inside == (self.domain == abi::DOMAIN_INSIDE);
        if !is_covered || (flushes && !sample.is_normal) {
            return None;
        }
        let value = match (self.measure, errors) {
            // Infinity is the step after the largest number, and a flushed result was at most the largest subnormal.
            (abi::MEASURE_DISTANCE, _) if !format.is_nan(code) && !format.is_nan(rounded) => {
                let was_flushed = flushes && format.is_zero(code) && !format.is_zero(rounded);
                let unflushed =
                    if was_flushed { (rounded & format.sign_mask()) | (format.min_normal() - 1) } else { code };
                format.distance(unflushed, rounded) as f64
            }
            (abi::MEASURE_ABSOLUTE, Some(errors)) => errors.absolute,
            (abi::MEASURE_RELATIVE, Some(errors)) => errors.relative?,
            _ => return Some(f64::INFINITY),
        };
        let limit = self.limit + if argument.is_finite() { (self.growth * argument).abs().floor() } else { 0.0 };
        (value > limit).then_some(value - limit)
    }
}
