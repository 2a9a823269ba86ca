//! Defines the stored error statistics of a row, and merges them across shards.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use strum::IntoEnumIterator;

use super::{Binades, Count, InputInterval, Maximum, Mean, Moments, Statistic};
use crate::{inputs::Family, number::Value, ops::bounds::Bound};

/// A statistic. JSON has no infinity, so that is stored as `"inf"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct ErrorValue(pub f64);

impl Serialize for ErrorValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() { serializer.serialize_f64(self.0) } else { serializer.serialize_str("inf") }
    }
}

impl<'de> Deserialize<'de> for ErrorValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = serde_json::Value::deserialize(deserializer)?;
        let value = stored.as_f64().or((stored == "inf").then_some(f64::INFINITY)).filter(|value| *value >= 0.0);
        value.map(Self).ok_or_else(|| de::Error::custom(format!("{stored} is not a nonnegative number or \"inf\"")))
    }
}

/// A wrapping sum, stored in hex since JSON readers round large numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hash(pub u64);

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Serialize for Hash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map(Self).map_err(de::Error::custom)
    }
}

/// An input that attains a maximum, belongs to a count or violates a bound.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub x: Vec<Value>,
    pub result: Value,
    pub family: Family,
    /// The value that selected this example, before MPFR refined it. Merging compares ranks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<ErrorValue>,
}

impl Example {
    fn keep_highest_ranked(current: &mut Option<Self>, other: Option<Self>) {
        *current = other.filter(|other| other.outranks(current.as_ref())).or(current.take());
    }

    /// Ties go to the lowest bit pattern.
    fn outranks(&self, other: Option<&Self>) -> bool {
        other.is_none_or(|other| (self.rank, &other.x, other.family) > (other.rank, &self.x, self.family))
    }
}

/// The violations of one documented bound among the evaluated inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoundResult {
    #[serde(flatten)]
    pub bound: Bound,
    /// Among the fixed sample.
    pub violations: u64,
    /// Among the evaluations of a search, which may repeat an input.
    #[serde(default)]
    pub searched_violations: u64,
    /// The input that exceeds the bound by the largest amount.
    pub worst: Option<Example>,
}

/// The statistics of one input family of a mixed run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FamilyResult {
    pub wrong_class: u64,
    pub missed_exact: u64,
    /// These two are `None` in a run of version 0.1.
    pub misrounded: Option<u64>,
    pub flushed: Option<u64>,
    /// These five are `None` in a run of format 1.
    pub wrong_zero_sign: Option<u64>,
    pub flushed_inputs: Option<u64>,
    pub flushed_outputs: Option<u64>,
    pub unrepresentable: Option<u64>,
    pub undecided: Option<u64>,
    /// `None` if the row has no tolerance.
    pub tolerance_failures: Option<u64>,
    /// Its rank is the family's largest error in ULP.
    pub worst: Option<Example>,
}

impl FamilyResult {
    /// The counts of `accuracy`, which covers one family.
    pub(crate) fn new(accuracy: &Accuracy, worst: Option<Example>) -> Self {
        let get_count = |kind| Some(accuracy.count(kind));
        Self {
            wrong_class: accuracy.wrong_class,
            missed_exact: accuracy.missed_exact,
            misrounded: get_count(Count::Misrounded),
            flushed: Some(accuracy.flushed_count()),
            wrong_zero_sign: get_count(Count::WrongZeroSign),
            flushed_inputs: get_count(Count::FlushedInputs),
            flushed_outputs: get_count(Count::FlushedOutputs),
            unrepresentable: get_count(Count::Unrepresentable),
            undecided: get_count(Count::Undecided),
            tolerance_failures: accuracy.tolerance_failures,
            worst,
        }
    }

    /// `None` where a run of format 1 did not store the count.
    pub fn count(&self, kind: Count) -> Option<u64> {
        match kind {
            Count::WrongClass => Some(self.wrong_class),
            Count::MissedExact => Some(self.missed_exact),
            Count::Misrounded => self.misrounded,
            Count::WrongZeroSign => self.wrong_zero_sign,
            Count::FlushedInputs => self.flushed_inputs,
            Count::FlushedOutputs => self.flushed_outputs,
            Count::Unrepresentable => self.unrepresentable,
            Count::Undecided => self.undecided,
            Count::ToleranceFailures => self.tolerance_failures,
        }
    }

    fn merge(&mut self, other: Self) {
        self.wrong_class = self.wrong_class.saturating_add(other.wrong_class);
        self.missed_exact = self.missed_exact.saturating_add(other.missed_exact);
        for (total, addend) in [
            (&mut self.misrounded, other.misrounded),
            (&mut self.flushed, other.flushed),
            (&mut self.wrong_zero_sign, other.wrong_zero_sign),
            (&mut self.flushed_inputs, other.flushed_inputs),
            (&mut self.flushed_outputs, other.flushed_outputs),
            (&mut self.unrepresentable, other.unrepresentable),
            (&mut self.undecided, other.undecided),
            (&mut self.tolerance_failures, other.tolerance_failures),
        ] {
            *total = total.zip(addend).map(|(total, addend)| total.saturating_add(addend));
        }
        Example::keep_highest_ranked(&mut self.worst, other.worst);
    }
}

impl BoundResult {
    pub fn is_violated(&self) -> bool {
        self.violations > 0 || self.searched_violations > 0
    }
}

/// docs/numbers.md defines each field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    pub max_ulp: Option<ErrorValue>,
    pub worst_x: Option<Vec<Value>>,
    pub max_ulp_normal: Option<ErrorValue>,
    pub worst_x_normal: Option<Vec<Value>>,
    /// `None` in a run of format 1.
    pub max_ulp_ftz: Option<ErrorValue>,
    pub max_distance: Option<u64>,
    pub wrong_class: u64,
    pub misrounded: u64,
    pub missed_exact: u64,
    pub wrong_zero_sign: u64,
    pub flushed_inputs: u64,
    pub flushed_outputs: u64,
    pub unrepresentable: u64,
    /// These two are `None` for a [plain](crate::ops::Problem::is_plain) problem.
    pub saturated: Option<u64>,
    pub underflowed: Option<u64>,
    pub settled: u64,
    pub undecided: u64,
    /// `None` if the row has no tolerance.
    pub tolerance_failures: Option<u64>,
    pub max_abs: Option<ErrorValue>,
    pub mean_abs: Option<ErrorValue>,
    pub max_rel: Option<ErrorValue>,
    pub mean_rel: Option<ErrorValue>,
    pub sum_abs: ErrorValue,
    pub count_abs: u64,
    pub sum_rel: ErrorValue,
    pub count_rel: u64,
    #[serde(flatten)]
    pub moments: Moments,
    pub output_hash: Hash,
    /// Distances of 0, 1, 2, 3-4, 5-8 and so on.
    pub histogram: Vec<u64>,
    pub binades: Binades,
    pub intervals: Vec<InputInterval>,
    /// By the name of the maximum or the count.
    pub examples: BTreeMap<String, Example>,
    /// Empty unless the inputs are of several families.
    pub families: BTreeMap<Family, FamilyResult>,
    pub bounds: Vec<BoundResult>,
}

impl Accuracy {
    pub fn maximum(&self, kind: Maximum) -> Option<f64> {
        let value = match kind {
            Maximum::Ulp => self.max_ulp,
            Maximum::UlpNormal => self.max_ulp_normal,
            Maximum::Absolute => self.max_abs,
            Maximum::Relative => self.max_rel,
            Maximum::UlpFtz => self.max_ulp_ftz,
        };
        value.map(|value| value.0)
    }

    pub fn set_maximum(&mut self, kind: Maximum, value: f64, example: Example) {
        let (value, input) = (Some(ErrorValue(value)), Some(example.x.clone()));
        match kind {
            Maximum::Ulp => (self.max_ulp, self.worst_x) = (value, input),
            Maximum::UlpNormal => (self.max_ulp_normal, self.worst_x_normal) = (value, input),
            Maximum::Absolute => self.max_abs = value,
            Maximum::Relative => self.max_rel = value,
            Maximum::UlpFtz => self.max_ulp_ftz = value,
        }
        self.examples.insert(kind.name().into(), example);
    }

    /// The count over the fixed sample.
    pub fn count(&self, kind: Count) -> u64 {
        match kind {
            Count::WrongClass => self.wrong_class,
            Count::MissedExact => self.missed_exact,
            Count::WrongZeroSign => self.wrong_zero_sign,
            Count::FlushedInputs => self.flushed_inputs,
            Count::FlushedOutputs => self.flushed_outputs,
            Count::Misrounded => self.misrounded,
            Count::Unrepresentable => self.unrepresentable,
            Count::Undecided => self.undecided,
            Count::ToleranceFailures => self.tolerance_failures.unwrap_or(0),
        }
    }

    /// The count over the evaluations of a search.
    pub fn count_searched(&self, kind: Count) -> u64 {
        self.families.get(&Family::Searched).and_then(|search| search.count(kind)).unwrap_or(0)
    }

    /// Whether the fixed sample or a search has such an input.
    pub fn has_any(&self, kind: Count) -> bool {
        self.count(kind) > 0 || self.count_searched(kind) > 0
    }

    pub fn get_value(&self, statistic: Statistic) -> Option<f64> {
        match statistic {
            Statistic::Maximum(kind) => self.maximum(kind),
            Statistic::MaxDistance => self.max_distance.map(|distance| distance as f64),
            Statistic::Count(kind) => Some(self.count(kind) as f64),
            Statistic::Mean(Mean::Rms) => self.moments.rms_error,
            Statistic::Mean(Mean::RelativeL2) => self.moments.relative_l2_error,
            Statistic::Mean(Mean::Signed) => self.moments.mean_signed_error,
        }
    }

    /// Inputs with a flushed argument or result.
    pub fn flushed_count(&self) -> u64 {
        self.flushed_inputs.saturating_add(self.flushed_outputs)
    }

    /// The documented bounds, of the newest edition, that some input exceeds.
    pub fn violated_bounds(&self) -> impl Iterator<Item = &BoundResult> {
        self.bounds.iter().filter(|bound_result| bound_result.is_violated() && !bound_result.bound.superseded)
    }

    /// `tolerance_failures` stays `None` if it is.
    pub fn set_count(&mut self, kind: Count, value: u64) {
        match kind {
            Count::WrongClass => self.wrong_class = value,
            Count::MissedExact => self.missed_exact = value,
            Count::WrongZeroSign => self.wrong_zero_sign = value,
            Count::FlushedInputs => self.flushed_inputs = value,
            Count::FlushedOutputs => self.flushed_outputs = value,
            Count::Misrounded => self.misrounded = value,
            Count::Unrepresentable => self.unrepresentable = value,
            Count::Undecided => self.undecided = value,
            Count::ToleranceFailures => self.tolerance_failures = self.tolerance_failures.map(|_| value),
        }
    }

    /// The fraction of misrounded outputs among the finite output-reference pairs that the means cover.
    pub fn misrounded_rate(&self) -> Option<f64> {
        (self.count_abs > 0)
            .then(|| self.histogram.iter().skip(1).map(|&count| count as f64).sum::<f64>() / self.count_abs as f64)
    }

    /// Adds the statistics of other inputs to the same kernel.
    pub fn merge(&mut self, mut other: Self) {
        for statistic in Maximum::iter() {
            let worst_example = other
                .examples
                .remove(statistic.name())
                .filter(|example| example.outranks(self.examples.get(statistic.name())));
            if let Some((value, example)) = other.maximum(statistic).zip(worst_example) {
                self.set_maximum(statistic, value, example);
            }
        }
        self.tolerance_failures = self.tolerance_failures.or(other.tolerance_failures.map(|_| 0));
        for statistic in Count::iter() {
            self.set_count(statistic, self.count(statistic).saturating_add(other.count(statistic)));
        }
        for (name, example) in other.examples {
            // The example of a misrounded output is the one with the largest distance.
            let is_ranked_by_distance = name == Statistic::MaxDistance.name() || name == Count::Misrounded.name();
            let distance_order = if is_ranked_by_distance {
                other.max_distance.cmp(&self.max_distance)
            } else {
                std::cmp::Ordering::Equal
            };
            if distance_order.is_gt() || (distance_order.is_eq() && example.outranks(self.examples.get(&name))) {
                self.examples.insert(name, example);
            }
        }
        self.max_distance = self.max_distance.max(other.max_distance);
        self.saturated = self.saturated.into_iter().chain(other.saturated).reduce(u64::saturating_add);
        self.underflowed = self.underflowed.into_iter().chain(other.underflowed).reduce(u64::saturating_add);
        self.settled = self.settled.saturating_add(other.settled);

        self.output_hash.0 = self.output_hash.0.wrapping_add(other.output_hash.0);

        let merge_mean = |sum: &mut ErrorValue, count: &mut u64, addend: ErrorValue, added_count: u64| {
            (sum.0, *count) = (sum.0 + addend.0, count.saturating_add(added_count));
            (*count > 0).then(|| ErrorValue(sum.0 / *count as f64))
        };
        self.mean_abs = merge_mean(&mut self.sum_abs, &mut self.count_abs, other.sum_abs, other.count_abs);
        self.mean_rel = merge_mean(&mut self.sum_rel, &mut self.count_rel, other.sum_rel, other.count_rel);
        self.moments.merge(&other.moments, self.count_abs, self.sum_abs.0);
        self.histogram.resize(self.histogram.len().max(other.histogram.len()), 0);
        self.histogram
            .iter_mut()
            .zip(other.histogram)
            .for_each(|(count, addend)| *count = count.saturating_add(addend));
        self.binades.merge(other.binades);
        self.intervals.extend(other.intervals);

        for (family, addend) in other.families {
            match self.families.get_mut(&family) {
                Some(total) => total.merge(addend),
                None => drop(self.families.insert(family, addend)),
            }
        }
        for bound_result in other.bounds {
            match self.bounds.iter_mut().find(|total| total.bound == bound_result.bound) {
                Some(total) => {
                    total.violations = total.violations.saturating_add(bound_result.violations);
                    total.searched_violations =
                        total.searched_violations.saturating_add(bound_result.searched_violations);
                    Example::keep_highest_ranked(&mut total.worst, bound_result.worst);
                }
                None => self.bounds.push(bound_result),
            }
        }
    }
}
