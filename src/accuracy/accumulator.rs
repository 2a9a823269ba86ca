//! One path's statistics by family of inputs.

use std::collections::BTreeMap;

use super::{search::SearchObjective, statistics::PathStatistics};
use crate::{
    abi::{self, BoundRule, WorstCase},
    inputs::Family,
    number::Input,
    ops::bounds::Bound,
};

/// Collects the statistics of one kernel from every evaluator. [`Self::finish`] converts them to the stored format.
#[derive(Clone)]
pub struct AccuracyAccumulator {
    /// The documented bounds that the kernel is checked against.
    pub(super) bounds: Vec<Bound>,
    pub(super) rules: Vec<BoundRule>,
    pub(super) families: BTreeMap<Family, PathStatistics>,
}

impl AccuracyAccumulator {
    pub fn new(bounds: Vec<Bound>) -> Self {
        Self { rules: bounds.iter().map(BoundRule::from).collect(), bounds, families: BTreeMap::new() }
    }

    pub(super) fn add_statistics(&mut self, family: Family, statistics: &PathStatistics) {
        self.families.entry(family).and_modify(|own| own.merge(statistics)).or_insert_with(|| statistics.clone());
    }

    /// Each family's worst input by `objective`, the worst of all first.
    pub(super) fn list_worst_inputs(&self, objective: SearchObjective) -> Vec<Input> {
        let statistic = if objective == SearchObjective::MaxUlp { abi::MAX_ULP } else { abi::MAX_ULP_NORMAL };
        let cases = self.families.values().map(|statistics| statistics.raw.worst_cases[statistic]);
        let mut cases: Vec<WorstCase> = cases.filter(|case| case.rank > 0).collect();
        cases.sort_by_key(|case| (std::cmp::Reverse(case.rank), case.args));
        cases.into_iter().map(|case| case.args).collect()
    }
}
