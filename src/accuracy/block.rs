//! Records a block of one path's outputs on the CPU. A vectorized pass takes the usual ones, and leaves the rest.

use super::{
    EvaluationContext,
    classify::Sample,
    host_reference::ScreenedValue,
    statistics::{PathStatistics, compute_hash_term, decode_rank, encode_rank},
};
use crate::{
    abi::{self, BoundRule, HOST_BLOCK, HostTruths},
    number::{Dtype, Format, Input, OutputErrors, Tolerance},
    util::simd::run_vectorized,
};

/// The statistics that [`BlockRecorder`] keeps ranks for.
const STATISTICS: [usize; 5] = [abi::MAX_ULP, abi::MAX_ULP_NORMAL, abi::MAX_ABS, abi::MAX_REL, abi::MAX_DISTANCE];
const ULP: usize = 0;
const ULP_NORMAL: usize = 1;
const ABSOLUTE: usize = 2;
const RELATIVE: usize = 3;
const DISTANCE: usize = 4;

/// Up to [`HOST_BLOCK`] inputs, with one path's outputs.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub inputs: &'a [Input],
    pub codes: &'a [u64],
    pub truths: &'a HostTruths,
}

pub(super) struct BlockRecorder {
    /// Each output's rank in each of [`STATISTICS`], or 0 where it has none.
    ranks: [[u64; HOST_BLOCK]; 5],
    /// The outputs that may have an event, or need MPFR. They are not recorded, except in the hash.
    pub is_rare: [bool; HOST_BLOCK],
}

/// The errors of a finite output, where r is finite. It equals [`crate::number::ReferenceValue::compute_errors`], and saves rescaling.
#[inline(always)]
fn compute_errors(truth: ScreenedValue, code: u64, format: Format) -> OutputErrors {
    if let Some(errors) =
        (format.byte_count() == 8).then(|| truth.to_truth(format)?.compute_errors(code, format)).flatten()
    {
        return errors;
    }
    let output = if format == Dtype::F32.format() { f32::from_bits(code as u32).into() } else { format.widen(code) };
    let (signed, reference) = (output - truth.base - truth.miss, truth.base + truth.miss);
    let absolute = signed.abs();
    let has_relative = (truth.flags & abi::UNDERFLOWS == 0) & (truth.base != 0.0);
    OutputErrors {
        ulps: absolute * f64::from_bits(((1023 - truth.unit) as u64) << 52),
        absolute,
        relative: has_relative.then_some(absolute / reference.abs()),
        distance: format.distance(code, truth.rounded),
        signed,
        reference,
    }
}

impl BlockRecorder {
    pub fn new() -> Self {
        Self { ranks: [[0; HOST_BLOCK]; 5], is_rare: [false; HOST_BLOCK] }
    }

    /// Fills `self`, and adds to the sums and the hash. It has no branches, so that it vectorizes for constant formats.
    #[inline(always)]
    fn rank_outputs(
        &mut self,
        statistics: &mut PathStatistics,
        block: Block,
        (arguments, format): ([Format; 3], Format),
        tolerance: Option<Tolerance>,
    ) {
        let (mut sum_signed, mut sum_squared_error, mut sum_squared_reference) = (0f64, 0f64, 0f64);
        let (mut hash, mut sum_abs, mut sum_rel, mut relative_count) = (0u64, 0f64, 0f64, 0);
        let (mut saturated_count, mut underflowed_count) = (0, 0);
        for index in 0..block.inputs.len().min(block.codes.len()).min(HOST_BLOCK) {
            let (input, code, truth) = (&block.inputs[index], block.codes[index], block.truths.get(index));
            let canonical = format.canonicalize(code);
            hash = hash.wrapping_add(compute_hash_term(input, canonical));
            let is_correct = (canonical == truth.rounded) & !format.is_poison(code);
            let has_subnormal = (0..3).fold(false, |found, k| found | arguments[k].is_subnormal(input[k]));
            let is_normal = (truth.flags & abi::UNDERFLOWS == 0) & !has_subnormal;
            let is_plain = (truth.flags == abi::FINITE) & is_normal & format.is_finite(code) & !format.is_zero(code);
            let is_finite_usual = is_plain | (is_correct & (truth.flags & abi::FINITE != 0));
            let errors = compute_errors(truth, code, format);
            let is_clearly_within = match tolerance {
                Some(tolerance) => {
                    errors.absolute < tolerance.enclose_limit(errors.reference, truth.margin.into(), truth.unit)[0]
                }
                None => true,
            };
            let is_usual = is_finite_usual
                & is_clearly_within
                & (truth.margin <= abi::TOLERANCE)
                & (is_correct | !format.is_integer());
            self.is_rare[index] = !(is_usual | (is_correct & (truth.flags == 0)));

            let (has_relative, relative) = (is_usual & errors.relative.is_some(), errors.relative.unwrap_or(0.0));
            let select_rank = |is_present: bool, rank: u64| if is_present { rank } else { 0 };
            self.ranks[ULP][index] = select_rank(is_usual, encode_rank(errors.ulps));
            self.ranks[ULP_NORMAL][index] = select_rank(is_usual & is_normal, encode_rank(errors.ulps));
            self.ranks[ABSOLUTE][index] = select_rank(is_usual, encode_rank(errors.absolute));
            self.ranks[RELATIVE][index] = select_rank(has_relative, encode_rank(relative));
            self.ranks[DISTANCE][index] = select_rank(is_usual, errors.distance.wrapping_add(1));
            sum_abs = sum_abs.algebraic_add(f64::from_bits(select_rank(is_usual, errors.absolute.to_bits())));
            sum_rel = sum_rel.algebraic_add(f64::from_bits(select_rank(has_relative, relative.to_bits())));
            let [signed, reference] =
                [errors.signed, errors.reference].map(|value| f64::from_bits(select_rank(is_usual, value.to_bits())));
            sum_signed = sum_signed.algebraic_add(signed);
            sum_squared_error = sum_squared_error.algebraic_add(signed * signed);
            sum_squared_reference = sum_squared_reference.algebraic_add(reference * reference);
            relative_count += u64::from(has_relative);
            saturated_count += u64::from(is_usual & (truth.flags & abi::SATURATED != 0));
            underflowed_count += u64::from(is_usual & (truth.flags & abi::TOTAL_UNDERFLOW != 0));
        }
        let raw = &mut statistics.raw;
        (raw.hash, raw.relative_count) = (raw.hash.wrapping_add(hash), raw.relative_count + relative_count);
        (raw.sum_abs, raw.sum_rel) = (raw.sum_abs + sum_abs, raw.sum_rel + sum_rel);
        raw.saturated_count += saturated_count;
        raw.underflowed_count += underflowed_count;
        raw.sum_signed += sum_signed;
        raw.sum_squared_error += sum_squared_error;
        raw.sum_squared_reference += sum_squared_reference;
    }

    /// Updates the worst cases, the histogram and the binades. Returns the highest rank of each statistic.
    #[inline(always)]
    fn record_ranks(&self, context: &EvaluationContext, statistics: &mut PathStatistics, block: Block) -> [u64; 5] {
        let (count, mut maxima) = (block.inputs.len(), [0; 5]);
        let lowest_x = block.inputs.iter().fold(u64::MAX, |lowest, input| lowest.min(input[0]));
        for (position, statistic) in STATISTICS.into_iter().enumerate() {
            let (ranks, worst) = (&self.ranks[position][..count], statistics.raw.worst_cases[statistic]);
            maxima[position] = ranks.iter().fold(0, |highest, &rank| highest.max(rank));
            if maxima[position] > 0 && (maxima[position], worst.args[0]) >= (worst.rank, lowest_x) {
                // Testing a whole group at once vectorizes. A stale rank past `count` only costs a search.
                for (start, group) in (0..count).step_by(32).zip(self.ranks[position].as_chunks::<32>().0) {
                    if group.iter().fold(false, |found, &rank| found | (rank == maxima[position])) {
                        for index in (start..count.min(start + 32)).filter(|&index| ranks[index] == maxima[position]) {
                            statistics.offer(statistic, ranks[index], &block.inputs[index], block.codes[index]);
                        }
                    }
                }
            }
        }

        // Distances of 0, 1 and 2 each have their own bucket.
        let distance_ranks = &self.ranks[DISTANCE][..count];
        for rank in 1..=maxima[DISTANCE].min(3) {
            statistics.raw.histogram[rank as usize - 1] +=
                distance_ranks.iter().map(|&other| u64::from(other == rank)).sum::<u64>();
        }
        if maxima[DISTANCE] > 3 {
            distance_ranks.iter().filter(|&&rank| rank > 3).for_each(|rank| statistics.count_distance(rank - 1));
        }

        let (axis, format) = (context.axis.min(2), context.axis_format());
        let differing_bits = block.inputs.iter().fold(0, |bits, input| bits | (input[axis] ^ block.inputs[0][axis]));
        let mut raise_binade = |input: &Input, rank: u64| {
            let binade = &mut statistics.binades[format.binade_index(input[axis])];
            binade.max_ulp_rank = binade.max_ulp_rank.max(rank);
        };
        if differing_bits < format.min_normal() && !format.is_integer() {
            raise_binade(&block.inputs[0], maxima[ULP]);
        } else {
            block.inputs.iter().zip(&self.ranks[ULP]).for_each(|(input, &rank)| raise_binade(input, rank));
        }
        maxima
    }

    /// Checks the usual outputs whose errors exceed the least limit of `rules` in some measure.
    fn check_bounds(
        &self,
        context: &EvaluationContext,
        (statistics, rules): (&mut PathStatistics, &[BoundRule]),
        block: Block,
        maxima: [u64; 5],
    ) {
        let get_limit = |measure| {
            rules.iter().filter(|rule| rule.measure == measure).map(|rule| rule.limit).fold(f64::INFINITY, f64::min)
        };
        let limits = [
            (DISTANCE, (get_limit(abi::MEASURE_DISTANCE) as u64).saturating_add(1)),
            (ABSOLUTE, encode_rank(get_limit(abi::MEASURE_ABSOLUTE))),
            (RELATIVE, encode_rank(get_limit(abi::MEASURE_RELATIVE))),
        ];
        if limits.iter().all(|&(position, limit)| maxima[position] <= limit) {
            return;
        }
        for index in (0..block.inputs.len())
            .filter(|&index| limits.iter().any(|&(position, limit)| self.ranks[position][index] > limit))
        {
            let (truth, code) = (block.truths.get(index), block.codes[index]);
            let sample = Sample {
                input: &block.inputs[index],
                code,
                rounded: truth.rounded,
                is_normal: self.ranks[ULP_NORMAL][index] > 0,
            };
            statistics.check_bounds(
                context,
                rules,
                &sample,
                Some(&compute_errors(truth, code, context.reference.result)),
            );
        }
    }

    /// Records the usual outputs. Returns their largest error in ULP, on all values and on normal ones.
    pub fn record(
        &mut self,
        context: &EvaluationContext,
        (statistics, rules): (&mut PathStatistics, &[BoundRule]),
        block: Block,
    ) -> [Option<f64>; 2] {
        let (f32_format, reference) = (Dtype::F32.format(), &context.reference);
        // An unused argument is 0, which is not subnormal in any format.
        let arguments: [Format; 3] = std::array::from_fn(|k| reference.arguments.get(k).copied().unwrap_or(f32_format));
        let maxima = run_vectorized(
            #[inline(always)]
            || {
                // Each call is compiled for its constant arguments.
                let (formats, f32_formats) =
                    ((arguments, reference.result), ([Dtype::F32.format(); 3], Dtype::F32.format()));
                match (formats == f32_formats, context.tolerance) {
                    (true, None) => self.rank_outputs(statistics, block, f32_formats, None),
                    (true, Some(tolerance)) => self.rank_outputs(statistics, block, f32_formats, Some(tolerance)),
                    (false, tolerance) => self.rank_outputs(statistics, block, formats, tolerance),
                }
                self.record_ranks(context, statistics, block)
            },
        );
        self.check_bounds(context, (statistics, rules), block, maxima);
        [decode_rank(maxima[ULP]), decode_rank(maxima[ULP_NORMAL])]
    }
}
