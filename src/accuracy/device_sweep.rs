//! The GPU's accumulators for some kernels, and the launches that add to them.

use std::{ops::Range, time::Instant};

use bytemuck::Zeroable;

use super::{
    GpuEvaluator,
    gpu_code::EvaluatorModules,
    mpfr::MAX_FORMULA_SAMPLES,
    statistics::{BinadeStatistics, PathStatistics},
};
use crate::{
    abi::{self, BoundRule, Extent, GatherParameters, RawStatistics, SweepParameters, UnresolvedSample, WorstCase},
    error::Result,
    execution::{Chunk, ChunkSizer, DeviceBuffers, GpuKernel, InputSorter, SortChoice, TILE},
    gpu::{Buffer, Function, LaunchConfig},
    inputs::{Family, InputOrigin, InputPart},
};

const THREADS: u32 = 32 * abi::WARPS_PER_BLOCK as u32;
/// The fewest inputs that a warp takes at a time.
const MIN_TILE: usize = 128;
/// The inputs of the pre-pass, which runs before a sweep of at least 256 times as many.
const PRE_PASS_COUNT: u64 = 1 << 18;
/// The unresolved samples that one pass can store.
pub(super) const UNRESOLVED_CAPACITY: usize = 1 << 19;
/// The scores that one launch of a search can store.
const SCORE_CAPACITY: usize = 1 << 20;

pub(super) struct DeviceSweep<'a> {
    pub kernels: Vec<&'a GpuKernel>,
    function: Function,
    pub parameters: SweepParameters,
    block_count: usize,
    shared_bytes: u32,
    /// All of the accumulators, of which the next four buffers are parts.
    pub state: Buffer,
    pub statistics: Buffer,
    binade_maxima: Buffer,
    extents: Buffer,
    unresolved_count: Buffer,
    unresolved: Buffer,
    pub selected_binades: Buffer,
    /// A search's scores, for each tile or for each input.
    pub scores: Buffer,
    next_tile: Buffer,
    pub sizer: ChunkSizer,
    sorter: Option<InputSorter>,
    sort_choice: SortChoice,
    /// How many more unresolved samples MPFR may take for each path.
    pub mpfr_budgets: Vec<u64>,
}

impl<'a> DeviceSweep<'a> {
    pub fn new(
        evaluator: &GpuEvaluator<'a>,
        modules: &EvaluatorModules,
        paths: Range<usize>,
        rules: &[&[BoundRule]],
    ) -> Result<Self> {
        let GpuEvaluator { context, buffers, .. } = evaluator;
        let (device, kernels, path_count) = (&buffers.gpu.device, &evaluator.kernels[paths], rules.len());
        let (function, binade_count) =
            (modules.evaluator.get_function("evaluate")?, context.axis_format().binade_count());
        let output_bytes = 32 * abi::BATCH * context.reference.result.byte_count();
        let state_bytes = abi::PATH_STATE_BYTES + usize::from(context.has_moments) * abi::MOMENT_STATE_BYTES;
        let shared_bytes = (abi::WARPS_PER_BLOCK * path_count * (state_bytes + output_bytes)) as u32;
        function.set_max_shared_bytes(shared_bytes)?;
        let resident_blocks =
            function.get_max_resident_blocks(THREADS, shared_bytes)? * device.info.multiprocessor_count;
        let block_count = (resident_blocks as usize).min(buffers.capacity.div_ceil(MIN_TILE * abi::WARPS_PER_BLOCK));
        let state_sizes = [
            size_of::<RawStatistics>(),
            binade_count * size_of::<u32>(),
            binade_count * abi::EXTENT_KINDS * size_of::<Extent>(),
            block_count * abi::WARPS_PER_BLOCK * abi::STATISTICS * size_of::<WorstCase>(),
            size_of::<u64>(),
        ];
        let state_sizes = state_sizes.map(|size| size * path_count);
        let [state, unresolved, selected_binades, scores, next_tile] = device.allocate_parts([
            Buffer::sum_aligned_sizes(&state_sizes),
            UNRESOLVED_CAPACITY * size_of::<UnresolvedSample>(),
            4 * path_count * binade_count,
            4 * buffers.capacity.min(SCORE_CAPACITY),
            size_of::<u32>(),
        ])?;
        let [statistics, binade_maxima, extents, warp_worst_cases, unresolved_count] =
            state.clone().split_into(state_sizes);
        state.fill_zero()?;

        let mut parameters = SweepParameters {
            statistics: statistics.address(),
            binade_maxima: binade_maxima.address(),
            extents: extents.address(),
            warp_worst_cases: warp_worst_cases.address(),
            unresolved: unresolved.address(),
            unresolved_count: unresolved_count.address(),
            next_tile: next_tile.address(),
            unresolved_capacity: UNRESOLVED_CAPACITY as u64,
            atol: context.tolerance.map_or(0.0, |tolerance| tolerance.atol),
            rtol: context.tolerance.map_or(0.0, |tolerance| tolerance.rtol),
            path_count: path_count as u32,
            poisoned_paths: (0..).zip(kernels).map(|(index, kernel)| u32::from(!kernel.is_builtin) << index).sum(),
            has_intervals: context.has_intervals.into(),
            ..SweepParameters::zeroed()
        };
        for ((path, rules), outputs) in parameters.paths.iter_mut().zip(rules).zip(&buffers.outputs) {
            (path.outputs, path.bound_count) = (outputs.address(), rules.len() as u64);
            path.bounds[..rules.len()].copy_from_slice(rules);
        }
        if parameters.poisoned_paths != 0 {
            // From here on, the evaluator poisons each output again as it reads it.
            buffers.poison_outputs(buffers.capacity)?;
        }
        Ok(Self {
            kernels: kernels.iter().map(|kernel| &kernel.code).collect(),
            function,
            parameters,
            block_count,
            shared_bytes,
            state,
            statistics,
            binade_maxima,
            extents,
            unresolved_count,
            unresolved,
            selected_binades,
            scores,
            next_tile,
            sizer: ChunkSizer::new(kernels.iter().any(|kernel| kernel.code.is_live())),
            sort_choice: SortChoice::default(),
            sorter: evaluator
                .sorts_inputs
                .then(|| InputSorter::new(buffers, &context.problem, context.axis, !context.has_intervals))
                .transpose()?,
            mpfr_budgets: vec![if context.is_formula() { MAX_FORMULA_SAMPLES } else { u64::MAX }; path_count],
        })
    }

    /// Runs the kernels and the evaluator on a prefix of `indices`, and waits for them.
    pub fn run_chunk(
        &mut self,
        buffers: &DeviceBuffers,
        part: &InputPart,
        indices: Range<u64>,
        parameters: SweepParameters,
    ) -> Result<Chunk> {
        let start_time = Instant::now();
        let is_random =
            self.sorter.is_some() && part.family == Family::Bits && matches!(part.origin, InputOrigin::Plan(_));
        let (is_sorted, max_count) =
            if is_random { self.sort_choice.choose(indices.end - indices.start) } else { (false, u64::MAX) };
        let indices = indices.start..indices.end.min(indices.start + self.sizer.max_count.min(max_count));
        let sorted_count = buffers.capacity.min((indices.end - indices.start) as usize) / TILE * TILE;
        let (chunk, order) = match self.sorter.as_ref().filter(|_| is_sorted && sorted_count > 0) {
            Some(sorter) => {
                let chunk = sorter.write_inputs(buffers, part, indices.start, sorted_count)?;
                buffers.launch_each(&self.kernels, &chunk)?;
                (chunk, abi::ORDER_BY_BINADE)
            }
            None => (
                buffers.run_kernels(part, indices, &self.kernels)?,
                if part.family == Family::All { abi::ORDER_ASCENDING } else { abi::ORDER_NONE },
            ),
        };
        // Short tiles spread a small chunk over the GPU. A search scores whole tiles.
        // Sorting concentrates the slow inputs in a few tiles, which must not outlast the others.
        let max_tile = if order == abi::ORDER_BY_BINADE { TILE / 2 } else { TILE };
        let short_tile =
            (chunk.count / (self.block_count * abi::WARPS_PER_BLOCK)).next_power_of_two().clamp(MIN_TILE, max_tile);
        let tile = if parameters.tile_maxima == 0 { short_tile } else { TILE };
        self.launch_evaluator(
            &chunk,
            chunk.count.div_ceil(tile),
            SweepParameters { tile: tile as u32, order, ..parameters },
        )?;
        if parameters.poisoned_paths != 0 && chunk.count != chunk.padded_count() {
            // The evaluator has not read the padding.
            buffers.poison_outputs(chunk.count)?;
        }
        buffers.gpu.device.synchronize()?;
        let seconds = start_time.elapsed().as_secs_f64();
        self.sizer.record_duration(&chunk, seconds);
        if is_random {
            self.sort_choice.record_duration(is_sorted, &chunk, seconds);
        }
        Ok(chunk)
    }

    fn launch_evaluator(&self, chunk: &Chunk, tile_count: usize, parameters: SweepParameters) -> Result<()> {
        let grid = LaunchConfig::new(self.block_count.min(tile_count.div_ceil(abi::WARPS_PER_BLOCK)), THREADS);
        let parameters = SweepParameters { args: chunk.args, count: chunk.count as u32, ..parameters };
        self.next_tile.fill_zero()?;
        self.function.launch(LaunchConfig { shared_bytes: self.shared_bytes, ..grid }, &parameters)
    }

    /// Starts the evaluator on the tiles of `chunk` that `parameters` lists. Each holds consecutive inputs.
    pub fn evaluate_listed(&self, chunk: &Chunk, parameters: SweepParameters) -> Result<()> {
        match parameters.listed_count as usize {
            0 => Ok(()),
            tile_count => {
                self.launch_evaluator(chunk, tile_count, SweepParameters { order: abi::ORDER_ASCENDING, ..parameters })
            }
        }
    }

    /// Runs the kernels and the evaluator on all of `part`.
    pub fn run_part(
        &mut self,
        buffers: &DeviceBuffers,
        part: &InputPart,
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let mut next = part.indices.start;
        while next < part.indices.end {
            next += self.run_chunk(buffers, part, next..part.indices.end, self.parameters)?.count as u64;
            poll()?;
        }
        Ok(())
    }

    pub fn count_unresolved(&self) -> Result<u64> {
        Ok(self.unresolved_count.read::<u64>(1)?[0])
    }

    /// The unresolved samples since their count was zeroed, unless they overflowed their buffer.
    pub fn read_unresolved(&self) -> Result<Option<Vec<UnresolvedSample>>> {
        let count = self.count_unresolved()? as usize;
        (count <= UNRESOLVED_CAPACITY).then(|| self.unresolved.read(count)).transpose()
    }

    /// Clears the accumulators, and starts each statistic at the rank that a strided sample of `part` reaches. Errors
    /// often grow with the input, so without these thresholds most tiles would hold a new worst case.
    pub fn run_pre_pass(&mut self, buffers: &DeviceBuffers, part: &InputPart) -> Result<Vec<RawStatistics>> {
        let mut thresholds = vec![RawStatistics::zeroed(); self.kernels.len()];
        self.state.fill_zero()?;
        if let (InputOrigin::Plan(plan), Family::All, true) =
            (&part.origin, part.family, part.count() >= 256 * PRE_PASS_COUNT)
        {
            let step = (part.count() / PRE_PASS_COUNT - 1) | 1;
            let origin = InputOrigin::Strided { plan: plan.clone(), first: part.indices.start, step };
            let sample = InputPart { family: Family::Bits, origin, indices: 0..PRE_PASS_COUNT };
            self.run_chunk(buffers, &sample, 0..PRE_PASS_COUNT, self.parameters)?;
            for (threshold, reached) in
                thresholds.iter_mut().zip(self.statistics.read::<RawStatistics>(self.kernels.len())?)
            {
                threshold
                    .worst_cases
                    .iter_mut()
                    .zip(reached.worst_cases)
                    .for_each(|(own, reached)| own.rank = reached.rank);
            }
            self.state.fill_zero()?;
            self.statistics.write(&thresholds)?;
        }
        Ok(thresholds)
    }

    pub fn read_statistics(&self, buffers: &DeviceBuffers, binade_count: usize) -> Result<Vec<PathStatistics>> {
        let path_count = self.kernels.len();
        let gather = GatherParameters {
            warp_worst_cases: self.parameters.warp_worst_cases,
            statistics: self.parameters.statistics,
            warp_count: (self.block_count * abi::WARPS_PER_BLOCK) as u32,
            path_count: path_count as u32,
        };
        buffers
            .gpu
            .support
            .get_function("gather")?
            .launch(LaunchConfig::new(path_count * abi::STATISTICS, 32), &gather)?;
        let maxima = self.binade_maxima.read::<u32>(path_count * binade_count)?;
        let mut binades =
            maxima.into_iter().zip(self.extents.read(path_count * binade_count)?).map(|(score, extents)| {
                BinadeStatistics {
                    max_ulp_rank: score.checked_sub(1).map_or(0, |high_word| (u64::from(high_word) << 32) + 1),
                    extents,
                }
            });
        let add_binades =
            |raw| PathStatistics { raw, binades: binades.by_ref().take(binade_count).collect(), mpfr_count: 0 };
        Ok(self.statistics.read(path_count)?.into_iter().map(add_binades).collect())
    }

    /// Selects the binades whose unresolved samples MPFR takes, fewest first, and removes those from `statistics`. The
    /// rest stay undecided. The result has a flag for each path and binade.
    pub fn select_binades(&mut self, statistics: &mut [PathStatistics]) -> Vec<u32> {
        let mut selected = Vec::new();
        for (path, budget) in statistics.iter_mut().zip(&mut self.mpfr_budgets) {
            let mut flags = vec![0; path.binades.len()];
            let extents = path.binades.iter_mut().map(|binade| &mut binade.extents[abi::EXTENT_UNRESOLVED]);
            let mut candidates: Vec<_> = extents.zip(&mut flags).filter(|(extent, _)| extent.count > 0).collect();
            candidates.sort_by_key(|(extent, _)| extent.count);
            for (extent, flag) in candidates {
                if let Some(remaining) = budget.checked_sub(extent.count) {
                    (*budget, *flag, *extent) = (remaining, 1, Extent::zeroed());
                }
            }
            selected.extend(flags);
        }
        selected
    }

    /// Passes over `part` again for the unresolved samples of the selected binades, in chunks so small that none is
    /// dropped. `consume` gets them, and may get none.
    pub fn replay_part(
        &mut self,
        buffers: &DeviceBuffers,
        part: &InputPart,
        consume: &mut dyn FnMut(Vec<UnresolvedSample>) -> Result<()>,
    ) -> Result<()> {
        let parameters = SweepParameters { selected_binades: self.selected_binades.address(), ..self.parameters };
        let (mut next, mut max_count) = (part.indices.start, u64::from(u32::MAX));
        while next < part.indices.end {
            self.unresolved_count.fill_zero()?;
            let count =
                self.run_chunk(buffers, part, next..part.indices.end.min(next + max_count), parameters)?.count as u64;
            let samples = self.read_unresolved()?;
            (next, max_count) = if samples.is_some() { (next + count, 2 * count) } else { (next, count / 4) };
            consume(samples.unwrap_or_default())?;
        }
        Ok(())
    }
}
