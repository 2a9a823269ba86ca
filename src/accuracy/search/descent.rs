//! Samples regions of bit patterns, keeps the best, halves them, and finally sweeps them.
//!
//! The method is that of Gladman, Innocente, Mather and Zimmermann, with overlapping halves. It begins with a survey,
//! which keeps thousands of regions at first, since one region's few samples say little about its worst error.

use std::{cmp::Reverse, sync::Arc};

use rayon::prelude::*;

use super::{
    Search,
    regions::{SearchRegion, build_grid, build_neighbourhoods},
};
use crate::{
    error::Result,
    execution::{MAX_PLANS, TILE},
    inputs::{Family, InputOrigin, Plan},
    number::Input,
};

/// The survey has the first number of rounds, and the second for each argument that varies.
const SURVEY_ROUNDS: [u32; 2] = [8, 6];
/// The survey's fraction of a descent's samples.
const SURVEY_FRACTION: f64 = 0.7;
/// The number of regions that a round keeps falls geometrically during the survey, to this.
const FINAL_BEAM_WIDTH: usize = 32;
/// A round of fewer samples gets a score for each input, so that a region needs less than a tile.
const MIN_TILED_ROUND_SAMPLES: u64 = 1 << 21;
const MIN_REGION_SAMPLES: u64 = 32;
/// A region ranks by the mean of its highest scores, up to this many. That is steadier than the maximum.
const MAX_AVERAGED_SCORES: usize = 8;

fn compute_tail_mean(scores: &mut [u32]) -> u64 {
    let count = scores.len().div_ceil(32).min(MAX_AVERAGED_SCORES);
    scores.select_nth_unstable_by_key(count - 1, |&score| Reverse(score));
    scores[..count].iter().map(|&score| u64::from(score)).sum::<u64>() / count as u64
}

impl Search<'_> {
    /// Draws `samples_each` new samples of each region, and returns the regions, best first.
    fn rank_regions(
        &mut self,
        regions: Vec<SearchRegion>,
        samples_each: u64,
        is_tiled: bool,
    ) -> Result<Vec<SearchRegion>> {
        let (ranges, seed) = (self.ranges, self.derive_seed(0));
        let build_plan = |(index, region): (usize, &SearchRegion)| {
            let family = if region.count_inputs() <= samples_each { Family::All } else { Family::Bits };
            Plan::new(&region.restrict_axes(ranges), family, seed.wrapping_add(index as u64))
        };
        let plans = Arc::new(regions.iter().enumerate().map(build_plan).collect());
        let origin = InputOrigin::Plans { plans, inputs_per_plan: samples_each };
        let mut scores = self.score_origin(origin, regions.len() as u64 * samples_each, !is_tiled)?;
        let scores_each = samples_each as usize / if is_tiled { TILE } else { 1 };
        let means = scores.par_chunks_mut(scores_each).with_min_len((1 << 16) / scores_each).map(compute_tail_mean);
        let mut ranked: Vec<(u64, SearchRegion)> = means.collect::<Vec<_>>().into_iter().zip(regions).collect();
        ranked.sort_by_key(|&(mean, _)| Reverse(mean));
        Ok(ranked.into_iter().map(|(_, region)| region).collect())
    }

    /// About `region_count` regions: around `known_inputs`, in the binades near 1, and across the whole range.
    fn list_first_regions(&self, known_inputs: &[Input], region_count: usize) -> Vec<SearchRegion> {
        let neighbourhoods = known_inputs.iter().flat_map(|&input| build_neighbourhoods(self.ranges, input));
        let mut regions: Vec<SearchRegion> = neighbourhoods.take((region_count / 4).max(2)).collect();
        regions.extend(build_grid(self.ranges, region_count / 2, true));
        regions.extend(build_grid(self.ranges, region_count / 4, false));
        regions
    }

    /// Narrows the range until regions have been swept, in about `sample_count` samples. Returns the centres of the
    /// regions that the survey ends with, best first.
    pub(super) fn run_descent(&mut self, known_inputs: &[Input], sample_count: u64) -> Result<Vec<Input>> {
        let dimension_count = self.ranges.varying_arguments().len().max(1);
        let survey_rounds = SURVEY_ROUNDS[0] + SURVEY_ROUNDS[1] * dimension_count as u32;
        let survey_round_samples = (sample_count as f64 * SURVEY_FRACTION) as u64 / u64::from(survey_rounds);
        let is_tiled = survey_round_samples >= MIN_TILED_ROUND_SAMPLES;
        let granule = if is_tiled { TILE as u64 } else { MIN_REGION_SAMPLES };
        let count_regions = |round_samples: u64| ((round_samples / granule) as usize).min(MAX_PLANS);
        let first_beam_width = (count_regions(survey_round_samples) / (3 * dimension_count)).max(1) as f64;
        let narrowing = (FINAL_BEAM_WIDTH as f64 / first_beam_width).min(1.0).powf(1.0 / f64::from(survey_rounds));

        let mut regions = self.list_first_regions(known_inputs, count_regions(survey_round_samples));
        let (end_count, mut centres, mut round) = (self.sample_count + sample_count, Vec::new(), 0);
        while !regions.is_empty() && !self.is_finished() {
            regions.sort_unstable();
            regions.dedup();
            let round_samples = if round < survey_rounds {
                survey_round_samples
            } else {
                let bit_count = regions.iter().map(SearchRegion::count_bits).max().unwrap_or(0);
                end_count.saturating_sub(self.sample_count) / u64::from(bit_count.saturating_sub(granule.ilog2()) + 1)
            };
            let largest_size = regions.iter().map(SearchRegion::count_inputs).max().unwrap_or(1);
            let samples_each =
                (round_samples / regions.len() as u64 / granule).clamp(1, largest_size.div_ceil(granule)) * granule;
            let mut kept = self.rank_regions(regions, samples_each, is_tiled)?;
            if round < survey_rounds {
                kept.truncate((first_beam_width * narrowing.powi(round as i32)).round() as usize);
                centres = kept.iter().take(FINAL_BEAM_WIDTH).map(SearchRegion::get_centre).collect();
            } else {
                kept.truncate((count_regions(round_samples) / (3 * dimension_count)).clamp(1, FINAL_BEAM_WIDTH));
            }
            kept.retain(|region| region.count_inputs() > samples_each);
            regions = kept.into_iter().flat_map(SearchRegion::split_halves).collect();
            round += 1;
        }
        self.flush_statistics()?;
        Ok(centres)
    }
}
