//! The boxes of bit patterns that a descent samples: grids, neighbourhoods and halves.

use crate::{
    inputs::{Axis, Ranges},
    number::Input,
};

/// The central grid covers the magnitudes within this many binades of 1.
const CENTRAL_BINADES: i32 = 16;

/// Consecutive codes of one sign.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct CodeRun {
    first: u64,
    count: u64,
}

/// A run of codes for each argument. Beyond the op's arity, it has the one code 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SearchRegion([CodeRun; 3]);

fn iter_runs(axis: &Axis) -> impl Iterator<Item = CodeRun> {
    let runs = axis.first.into_iter().zip(axis.count);
    runs.filter(|&(_, count)| count > 0).map(|(first, count)| CodeRun { first, count })
}

impl SearchRegion {
    const ORIGIN: Self = Self([CodeRun { first: 0, count: 1 }; 3]);

    fn with_run(mut self, argument: usize, run: CodeRun) -> Self {
        self.0[argument] = run;
        self
    }

    pub fn count_inputs(&self) -> u64 {
        self.0.iter().fold(1, |size: u64, run| size.saturating_mul(run.count))
    }

    /// The base-2 logarithm of the number of inputs, rounded down for each argument.
    pub fn count_bits(&self) -> u32 {
        self.0.iter().map(|run| run.count.ilog2()).sum()
    }

    pub fn get_centre(&self) -> Input {
        self.0.map(|run| run.first + run.count / 2)
    }

    /// The axes of `ranges`, restricted to the region.
    pub fn restrict_axes(&self, ranges: &Ranges) -> Vec<Axis> {
        let restrict = |(axis, run): (&Axis, CodeRun)| Axis { first: [run.first, 0], count: [run.count, 0], ..*axis };
        ranges.axes().iter().zip(self.0).map(restrict).collect()
    }

    /// The lower, middle and upper half along each argument in turn.
    pub fn split_halves(self) -> impl Iterator<Item = Self> {
        (0..3).filter(move |&argument| self.0[argument].count > 1).flat_map(move |argument| {
            let CodeRun { first, count } = self.0[argument];
            let half = count.div_ceil(2);
            [0, (count - half) / 2, count - half]
                .map(|offset| self.with_run(argument, CodeRun { first: first + offset, count: half }))
        })
    }
}

/// The range as at most about `region_count` regions. `is_central` keeps to the binades near 1, where most functions
/// change their method, and which a coarse grid over all of f64 would hardly sample.
pub fn build_grid(ranges: &Ranges, region_count: usize, is_central: bool) -> Vec<SearchRegion> {
    let cuts_per_argument = (region_count as f64).powf(1.0 / ranges.varying_arguments().len().max(1) as f64);
    ranges.axes().iter().enumerate().fold(vec![SearchRegion::ORIGIN], |regions, (argument, axis)| {
        let (format, cuts_per_run) =
            (axis.format(), (cuts_per_argument as u64 / iter_runs(axis).count() as u64).max(1));
        let trim_run = |run: CodeRun| {
            let [lo, hi] = [-CENTRAL_BINADES, CENTRAL_BINADES]
                .map(|exponent| format.round(2f64.powi(exponent)) | (run.first & format.sign_mask()));
            let (first, last) = (run.first.max(lo), (run.first + (run.count - 1)).min(hi.saturating_sub(1)));
            if is_central && first <= last { CodeRun { first, count: last - first + 1 } } else { run }
        };
        // With a power of two, the halves of neighbouring regions coincide, and are sampled once.
        let cut_run = |CodeRun { first, count }| {
            let step = count.div_ceil(cuts_per_run).next_power_of_two();
            (0..count.div_ceil(step))
                .map(move |index| CodeRun { first: first + index * step, count: step.min(count - index * step) })
        };
        let runs: Vec<CodeRun> = iter_runs(axis).map(trim_run).flat_map(cut_run).collect();
        regions.iter().flat_map(|region| runs.iter().map(move |&run| region.with_run(argument, run))).collect()
    })
}

/// Regions around `point`, from two binades wide down. There are none if the point is outside `ranges`.
pub fn build_neighbourhoods(ranges: &Ranges, point: Input) -> impl Iterator<Item = SearchRegion> {
    (0..18).step_by(3).filter_map(move |narrowing| {
        ranges.axes().iter().enumerate().try_fold(SearchRegion::ORIGIN, |region, (argument, axis)| {
            let code = point[argument];
            let run = iter_runs(axis).find(|run| code.wrapping_sub(run.first) < run.count)?;
            let radius = ((1u64 << axis.mantissa_bits) >> narrowing).max(1);
            let first = code.saturating_sub(radius).max(run.first);
            let last = code.saturating_add(radius - 1).min(run.first + (run.count - 1));
            Some(region.with_run(argument, CodeRun { first, count: last - first + 1 }))
        })
    })
}
