//! Evolves populations of nearby inputs, by differential evolution on their bit patterns.
//!
//! A kernel's error is a sum of rounding errors. Across about 2^26 consecutive f64 inputs, each intermediate value is
//! linear in the bit pattern to within its ULP, so each rounding error is a sawtooth in it. If they are all near their
//! extremes at the inputs a, b and c, they therefore often are at a + b - c too. A population finds the worst of those
//! 2^26 inputs in about 2^15 evaluations. It then stalls, and another starts near the best inputs so far.

use std::{cmp::Reverse, sync::Arc};

use rayon::prelude::*;

use super::Search;
use crate::{error::Result, inputs::Axis, number::Input};

const POPULATION_SIZE: usize = 256;
/// The new inputs of a population in each generation.
const OFFSPRING_COUNT: usize = 512;
/// As many populations evolve at once as the samples allow for this many generations.
const GENERATION_COUNT: u64 = 384;
/// A population ends after this many generations in which none of its `LEADER_COUNT` best members changes.
const MAX_STALLED_GENERATIONS: u32 = 5;
const LEADER_COUNT: usize = 32;
/// The base-2 logarithms of the least and the greatest radius, in codes, of a population's first inputs.
const FIRST_RADIUS_BITS: [u32; 2] = [8, 22];
/// The same for the distance of a new population from the input that it starts near.
const DISPLACEMENT_BITS: [u32; 2] = [24, 48];
/// The best inputs of this many ended populations are kept.
const ARCHIVE_SIZE: usize = 64;
/// Recombination ends early once the better half of a full archive spans fewer scores, which is 0.1% to 0.2%.
const CONVERGED_SCORE_SPAN: u32 = 1 << 11;
/// An evaluator keeps the inputs of each generation until its statistics are flushed.
const GENERATIONS_PER_FLUSH: u64 = 16;

/// Whether the argument's format has enough digits for the method to beat sampling.
pub fn is_recombined(axis: &Axis) -> bool {
    axis.format().mantissa_bits > DISPLACEMENT_BITS[1] && axis.size() > 1
}

/// Steele, Lea and Flood's SplitMix64.
struct Generator(u64);

impl Generator {
    fn draw_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    fn draw_between(&mut self, [least, greatest]: [u32; 2]) -> u32 {
        least + (self.draw_u64() % u64::from(greatest - least + 1)) as u32
    }

    /// One of `items`. A higher `BIAS` prefers earlier ones, and 1 prefers none.
    fn draw_item<'a, const BIAS: u32, T>(&mut self, items: &'a [T]) -> &'a T {
        let fraction = self.draw_u64() >> 32;
        &items[(0..BIAS).fold((items.len() as u64) << 16, |index, _| (index * fraction) >> 32) as usize >> 16]
    }

    /// An input within 2^`radius_bits` codes of `centre`, with the code of `centre` where that would leave an axis.
    fn draw_near(&mut self, centre: &Input, radius_bits: u32, axes: &[Axis]) -> Input {
        let mut input = *centre;
        for (code, axis) in input.iter_mut().zip(axes).filter(|(_, axis)| is_recombined(axis)) {
            *code = offset_code(*code, (self.draw_u64().cast_signed() >> (63 - radius_bits)).cast_unsigned(), axis);
        }
        input
    }
}

fn offset_code(code: u64, offset: u64, axis: &Axis) -> u64 {
    Some(code.wrapping_add(offset)).filter(|&moved| axis.contains_code(moved)).unwrap_or(code)
}

/// An input with its score. The order is the best first.
type Member = (Reverse<u32>, Input);

/// Adds `candidates` to the sorted `members`, and keeps the best `max_count` that are distinct.
fn merge_members(members: &mut Vec<Member>, candidates: impl Iterator<Item = Member>, max_count: usize) {
    let threshold = members.get(max_count - 1).map(|member| member.0);
    members.extend(candidates.filter(|candidate| threshold.is_none_or(|threshold| candidate.0 < threshold)));
    members.sort();
    members.dedup();
    members.truncate(max_count);
}

fn has_converged(archive: &[Member]) -> bool {
    archive.len() == ARCHIVE_SIZE && archive[0].0.0 - archive[ARCHIVE_SIZE / 2].0.0 < CONVERGED_SCORE_SPAN
}

struct Population {
    generator: Generator,
    /// The first generation is drawn around it.
    centre: Input,
    members: Vec<Member>,
    stalled_generations: u32,
}

impl Population {
    /// A population near one of `centres`, or near one of the inputs in `archive`.
    fn new(seed: u64, (centres, archive): (&[Input], &[Member]), axes: &[Axis]) -> Self {
        let mut generator = Generator(Generator(seed).draw_u64());
        let uses_archive = generator.draw_between([0, ARCHIVE_SIZE as u32 * 5 / 4]) < archive.len() as u32;
        let parent =
            if uses_archive { &generator.draw_item::<3, _>(archive).1 } else { generator.draw_item::<2, _>(centres) };
        let displacement_bits = generator.draw_between(DISPLACEMENT_BITS);
        let centre = generator.draw_near(parent, displacement_bits, axes);
        Self { generator, centre, members: Vec::new(), stalled_generations: 0 }
    }

    /// Fills `codes` with the next generation's inputs.
    fn generate_offspring(&mut self, codes: &mut [u64], axes: &[Axis]) {
        let Self { generator, centre, members, .. } = self;
        let radius_bits = generator.draw_between(FIRST_RADIUS_BITS);
        for codes in codes.chunks_mut(axes.len()) {
            if members.is_empty() {
                codes.copy_from_slice(&generator.draw_near(centre, radius_bits, axes)[..axes.len()]);
                continue;
            }
            let base = &generator.draw_item::<4, _>(members).1;
            let [added, subtracted] = [(); 2].map(|()| &generator.draw_item::<2, _>(members).1);
            for (index, (code, axis)) in codes.iter_mut().zip(axes).enumerate() {
                *code = offset_code(base[index], added[index].wrapping_sub(subtracted[index]), axis);
            }
        }
    }

    fn select_members(&mut self, codes: &[u64], scores: &[u32], arity: usize) {
        let sum_leaders =
            |members: &[Member]| members.iter().take(LEADER_COUNT).map(|member| u64::from(member.0.0)).sum::<u64>();
        let to_member = |(&score, codes): (&u32, &[u64])| {
            (Reverse(score), std::array::from_fn(|index| codes.get(index).copied().unwrap_or(0)))
        };
        let previous_sum = sum_leaders(&self.members);
        merge_members(&mut self.members, scores.iter().zip(codes.chunks(arity)).map(to_member), POPULATION_SIZE);
        self.stalled_generations =
            if sum_leaders(&self.members) > previous_sum { 0 } else { self.stalled_generations + 1 };
    }
}

impl Search<'_> {
    /// Evolves populations for at most about `sample_count` samples. They start near `centres`, which has the best first.
    pub(super) fn run_recombination(&mut self, centres: &[Input], sample_count: u64) -> Result<()> {
        let (axes, mut archive) = (self.ranges.axes(), Vec::new());
        if centres.is_empty() {
            return Ok(());
        }
        let population_count = (sample_count / OFFSPRING_COUNT as u64).div_ceil(GENERATION_COUNT).max(1);
        let mut populations: Vec<Population> =
            (0..population_count).map(|index| Population::new(self.derive_seed(index), (centres, &[]), axes)).collect();
        let codes_each = OFFSPRING_COUNT * axes.len();
        for generation in 1..=sample_count.div_ceil(population_count * OFFSPRING_COUNT as u64) {
            if self.is_finished() || has_converged(&archive) {
                break;
            }
            let mut codes = vec![0; populations.len() * codes_each];
            (populations.par_iter_mut().zip(codes.par_chunks_mut(codes_each)))
                .for_each(|(population, codes)| population.generate_offspring(codes, axes));
            let codes = Arc::new(codes);
            let scores = self.score_codes(Arc::clone(&codes))?;
            (populations.par_iter_mut().zip(codes.par_chunks(codes_each)).zip(scores.par_chunks(OFFSPRING_COUNT)))
                .for_each(|((population, codes), scores)| population.select_members(codes, scores, axes.len()));

            for (index, population) in (0..).zip(&mut populations) {
                if population.stalled_generations >= MAX_STALLED_GENERATIONS {
                    merge_members(&mut archive, population.members.iter().take(1).copied(), ARCHIVE_SIZE);
                    *population = Population::new(self.derive_seed(index), (centres, &archive), axes);
                }
            }
            if generation % GENERATIONS_PER_FLUSH == 0 {
                self.flush_statistics()?;
            }
        }
        self.flush_statistics()
    }
}
