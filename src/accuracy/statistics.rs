//! One path's statistics over some inputs, in the form that every evaluator accumulates.

use bytemuck::Zeroable;

use super::EvaluationContext;
use crate::{
    abi::{self, Extent, RawStatistics, WorstCase},
    number::{Format, Input, OutputErrors},
    results::{InputInterval, IntervalKind},
};

/// The bits of a nonnegative value plus one, so that 0 means "no input yet".
#[inline]
pub(super) fn encode_rank(value: f64) -> u64 {
    value.to_bits().wrapping_add(1)
}

pub(super) fn decode_rank(rank: u64) -> Option<f64> {
    rank.checked_sub(1).map(f64::from_bits)
}

/// An error as a search ranks it: one more than its high word.
pub(super) fn encode_score(ulps: f64) -> u32 {
    (ulps.to_bits() >> 32) as u32 + 1
}

/// The key of an input in the hash of outputs, as cuda/accuracy/ computes it.
#[inline]
pub(super) fn compute_hash_key(input: &Input) -> u64 {
    let weights = [1, 0x9e37_79b9_7f4a_7c15, 0xd1b5_4a32_d192_ed03];
    let sum = input.iter().zip(weights).fold(0u64, |sum, (code, weight)| sum.wrapping_add(code.wrapping_mul(weight)));
    let mixed = sum.wrapping_mul(0xbf58_476d_1ce4_e5b9).wrapping_add(0x2545_f491_4f6c_dd1d);
    let mixed = (mixed ^ (mixed >> 32)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (mixed ^ (mixed >> 32)) | 1
}

/// What an output adds to the hash. `code` has the canonical NaN.
#[inline]
pub(super) fn compute_hash_term(input: &Input, code: u64) -> u64 {
    compute_hash_key(input).wrapping_mul((code ^ (code >> 32)).wrapping_add(1))
}

#[derive(Clone, Copy, Zeroable)]
pub(super) struct BinadeStatistics {
    pub max_ulp_rank: u64,
    pub extents: [Extent; abi::EXTENT_KINDS],
}

#[derive(Clone)]
pub(super) struct PathStatistics {
    pub raw: RawStatistics,
    pub binades: Vec<BinadeStatistics>,
    /// The outputs that MPFR evaluated.
    pub mpfr_count: u64,
}

impl Extent {
    pub(super) fn from_code(code: u64) -> Self {
        Self { count: 1, last: code, not_first: !code }
    }

    /// `None` if it is empty, or is of NaNs, which have no order.
    pub(super) fn to_interval(self, kind: IntervalKind, format: Format) -> Option<InputInterval> {
        (self.count > 0 && !format.is_nan(self.last)).then(|| InputInterval {
            kind,
            first: format.to_value(!self.not_first),
            last: format.to_value(self.last),
            count: self.count,
        })
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.last = self.last.max(other.last);
        self.not_first = self.not_first.max(other.not_first);
    }
}

impl BinadeStatistics {
    pub fn merge(&mut self, other: &Self) {
        self.max_ulp_rank = self.max_ulp_rank.max(other.max_ulp_rank);
        self.extents.iter_mut().zip(&other.extents).for_each(|(own, other)| own.merge(other));
    }
}

impl PathStatistics {
    pub fn new(context: &EvaluationContext) -> Self {
        let binades = vec![BinadeStatistics::zeroed(); context.axis_format().binade_count()];
        Self { raw: RawStatistics::zeroed(), binades, mpfr_count: 0 }
    }

    /// Keeps the output as the worst case of `statistic` if it has the highest rank. Ties go to the lowest input.
    #[inline]
    pub fn offer(&mut self, statistic: usize, rank: u64, input: &Input, code: u64) {
        let worst = &mut self.raw.worst_cases[statistic];
        if rank >= worst.rank && (rank > worst.rank || *input < worst.args) {
            *worst = WorstCase { rank, args: *input, result: code };
        }
    }

    pub fn count_event(&mut self, statistic: usize, rank: u64, input: &Input, code: u64) {
        self.raw.counts[statistic] += 1;
        self.offer(statistic, rank, input, code);
    }

    /// `kind` is one of the ABI's `EXTENT_` constants.
    pub fn extend_interval(&mut self, context: &EvaluationContext, kind: usize, input: &Input) {
        let code = input[context.axis];
        self.binades[context.axis_format().binade_index(code)].extents[kind].merge(&Extent::from_code(code));
    }

    /// Adds an output to the histogram.
    pub fn count_distance(&mut self, distance: u64) {
        self.raw.histogram[distance.checked_sub(1).map_or(0, |beyond_one| 1 + beyond_one.bit_width()) as usize] += 1;
    }

    /// Records the errors of a finite output. `is_normal` says that neither an argument nor r is subnormal.
    pub fn record_errors(&mut self, input: &Input, code: u64, errors: &OutputErrors, is_normal: bool, binade: usize) {
        self.count_distance(errors.distance);
        self.raw.sum_abs += errors.absolute;
        self.raw.sum_signed += errors.signed;
        self.raw.sum_squared_error += errors.signed * errors.signed;
        self.raw.sum_squared_reference += errors.reference * errors.reference;
        let ulp_rank = encode_rank(errors.ulps);
        self.offer(abi::MAX_ULP, ulp_rank, input, code);
        if is_normal {
            self.offer(abi::MAX_ULP_NORMAL, ulp_rank, input, code);
        }
        self.offer(abi::MAX_ABS, encode_rank(errors.absolute), input, code);
        if let Some(relative) = errors.relative {
            self.raw.sum_rel += relative;
            self.raw.relative_count += 1;
            self.offer(abi::MAX_REL, encode_rank(relative), input, code);
        }
        self.offer(abi::MAX_DISTANCE, errors.distance + 1, input, code);
        let binade = &mut self.binades[binade];
        binade.max_ulp_rank = binade.max_ulp_rank.max(ulp_rank);
    }

    pub fn merge(&mut self, other: &Self) {
        let (own, more) = (&mut self.raw, &other.raw);
        own.hash = own.hash.wrapping_add(more.hash);
        own.relative_count += more.relative_count;
        own.saturated_count += more.saturated_count;
        own.underflowed_count += more.underflowed_count;
        own.sum_abs += more.sum_abs;
        own.sum_rel += more.sum_rel;
        own.sum_signed += more.sum_signed;
        own.sum_squared_error += more.sum_squared_error;
        own.sum_squared_reference += more.sum_squared_reference;
        let counts = own.histogram.iter_mut().chain(&mut own.counts);
        counts.zip(more.histogram.iter().chain(&more.counts)).for_each(|(own, more)| *own += more);
        for (statistic, worst) in more.worst_cases.iter().enumerate() {
            self.offer(statistic, worst.rank, &worst.args, worst.result);
        }
        self.binades.iter_mut().zip(&other.binades).for_each(|(own, other)| own.merge(other));
        self.mpfr_count += other.mpfr_count;
    }
}
