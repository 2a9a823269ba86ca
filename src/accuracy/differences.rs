//! Accumulates where and by how much the outputs of two paths differ. It needs no reference.

use bytemuck::Zeroable;

use super::{EvaluationContext, statistics::encode_rank};
use crate::{
    abi::{self, Extent},
    number::Input,
    results::{InputInterval, IntervalKind},
};

pub(super) struct DifferenceAccumulator<'a> {
    context: &'a EvaluationContext,
    /// For each of [`abi::DIFF_MEASURES`], the highest rank and the first input that has it.
    pub maxima: [Option<(u64, Input)>; abi::DIFF_MEASURES],
    /// The inputs with different outputs, by binade.
    pub extents: Vec<Extent>,
    pub class_mismatch_count: u64,
}

impl<'a> DifferenceAccumulator<'a> {
    pub fn new(context: &'a EvaluationContext) -> Self {
        let extents = vec![Extent::zeroed(); context.axis_format().binade_count()];
        Self { context, maxima: Default::default(), extents, class_mismatch_count: 0 }
    }

    pub fn update_maximum(&mut self, measure: usize, rank: u64, input: &Input) {
        if self.maxima[measure].is_none_or(|(highest_rank, _)| rank > highest_rank) {
            self.maxima[measure] = Some((rank, *input));
        }
    }

    /// Adds an input whose two outputs differ.
    pub fn add_pair(&mut self, input: &Input, [first, second]: [u64; 2]) {
        let (format, code) = (self.context.reference.result, input[self.context.axis]);
        self.extents[self.context.axis_format().binade_index(code)].merge(&Extent::from_code(code));
        if format.is_finite(first) && format.is_finite(second) {
            self.update_maximum(abi::DIFF_DISTANCE, format.distance(first, second) + 1, input);
            self.update_maximum(
                abi::DIFF_ABSOLUTE,
                encode_rank((format.widen(first) - format.widen(second)).abs()),
                input,
            );
        } else {
            self.class_mismatch_count += 1;
        }
    }

    /// Empty if several arguments vary.
    pub fn list_intervals(&self) -> Vec<InputInterval> {
        let (format, extents) =
            (self.context.axis_format(), self.extents.iter().filter(|_| self.context.has_intervals));
        let mut intervals = extents.filter_map(|extent| extent.to_interval(IntervalKind::Difference, format)).collect();
        InputInterval::coalesce(&mut intervals, format);
        intervals
    }
}
