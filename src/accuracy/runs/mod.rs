//! Sweeps consecutive f32 inputs in runs, each of which shares one expansion of the reference.
//!
//! The kernels of cuda/runs add the regular runs to a [`DeviceSweep`], and list the others for the general evaluator.

mod code;

use std::{ops::Range, time::Instant};

use bytemuck::Zeroable;
pub use code::{ROUTE_VARIABLE, Route, RunCode};

use super::{EvaluationContext, device_sweep::DeviceSweep};
use crate::{
    abi::{
        self, HashParameters, RUN_BLOCK_THREADS, RUN_LENGTH, RUN_TILE, RawStatistics, Run, RunCounters, RunParameters,
        SweepParameters, TileGather,
    },
    error::{Result, ensure},
    execution::{Chunk, DeviceBuffers, GpuKernel},
    gpu::{Buffer, Function, LaunchConfig, Module},
    inputs::InputPart,
};

/// The inputs of one entry in each list of what is deferred.
const DEFERRED_TILE_SIZES: [u32; abi::DEFERRED_LISTS] = [RUN_LENGTH, abi::DEFERRED_TILE];
/// A fused chunk needs no buffer for its outputs, only one for its runs. The buffer of the axis holds the runs of this
/// many times its capacity.
const FUSED_CHUNK_RATIO: usize = size_of::<f32>() * RUN_LENGTH as usize / size_of::<Run>();

pub(super) struct RunSweep {
    pub route: Route,
    axis: usize,
    expansion: Module,
    accumulate: Function,
    resident_block_count: usize,
    thresholds: Buffer,
    counters: Buffer,
    deferred: [Buffer; abi::DEFERRED_LISTS],
    gathered_list: Buffer,
}

impl RunSweep {
    /// `None` if `buffers` are too small for a tile of runs.
    pub fn load(code: &RunCode, context: &EvaluationContext, buffers: &DeviceBuffers) -> Result<Option<Self>> {
        if buffers.capacity < RUN_TILE as usize {
            return Ok(None);
        }
        let device = &buffers.gpu.device;
        let accumulate = device.load_module(code.accumulation.get_image())?.get_function("accumulate_runs")?;
        let resident_block_count =
            accumulate.get_max_resident_blocks(RUN_BLOCK_THREADS, 0)? * device.info.multiprocessor_count;
        // From memory, each path lists its own runs.
        let list_bytes =
            buffers.capacity * FUSED_CHUNK_RATIO.max(abi::MAX_PATHS) / RUN_LENGTH as usize * size_of::<u32>();
        let [thresholds, counters, runs, tiles, gathered_list] = device.allocate_parts([
            abi::MAX_PATHS * abi::RUN_MAXIMA * size_of::<u64>(),
            size_of::<RunCounters>(),
            list_bytes,
            list_bytes / (abi::DEFERRED_TILE / RUN_LENGTH) as usize,
            buffers.capacity / RUN_LENGTH as usize * size_of::<u32>(),
        ])?;
        Ok(Some(Self {
            route: code.route,
            axis: context.axis,
            expansion: device.load_module(code.expansion.get_image())?,
            accumulate,
            resident_block_count: resident_block_count as usize,
            thresholds,
            counters,
            deferred: [runs, tiles],
            gathered_list,
        }))
    }

    /// Starts a part, in which each path is known to reach the worst cases of `reached`.
    pub fn set_thresholds(&self, reached: &[RawStatistics]) -> Result<()> {
        let list_thresholds = |path: &RawStatistics| -> [u64; abi::RUN_MAXIMA] {
            std::array::from_fn(|statistic| match (statistic, path.worst_cases[statistic].rank) {
                (abi::MAX_DISTANCE, rank) => rank.saturating_sub(1) << 32,
                // The screen's error may exceed the exact one by a unit of the high word.
                (_, rank) => (rank >> 32).saturating_sub(2) << 32,
            })
        };
        self.thresholds.write(&reached.iter().map(list_thresholds).collect::<Vec<_>>())
    }

    /// Evaluates a prefix of `indices`, and returns its length. The general evaluator takes what fills no aligned tile.
    pub fn run_chunk(
        &self,
        sweep: &mut DeviceSweep,
        buffers: &DeviceBuffers,
        part: &InputPart,
        indices: Range<u64>,
    ) -> Result<usize> {
        let (start_time, tile) = (Instant::now(), RUN_TILE as usize);
        let consecutive = Chunk::from_consecutive(part, &indices);
        let (first_input, available_count) =
            consecutive.map_or((0, 0), |chunk| (chunk.args[self.axis].first, chunk.count));
        let unaligned_count = first_input.next_multiple_of(RUN_TILE.into()) - first_input;
        let Some(consecutive) = consecutive.filter(|_| unaligned_count == 0 && available_count >= tile) else {
            let end = if unaligned_count == 0 { indices.end } else { indices.end.min(indices.start + unaligned_count) };
            return Ok(sweep.run_chunk(buffers, part, indices.start..end, sweep.parameters)?.count);
        };
        let ratio = if self.route == Route::Fused { FUSED_CHUNK_RATIO } else { 1 };
        let max_count = buffers.capacity.min(sweep.sizer.max_count as usize) * ratio;
        let chunk = Chunk { count: available_count.min(max_count) / tile * tile, ..consecutive };
        if self.route == Route::Memory {
            buffers.run_kernels(part, indices.start..indices.start + chunk.count as u64, &sweep.kernels)?;
        }
        let counters = self.accumulate_runs(sweep, buffers, &chunk)?;
        for ((list, tile), count) in self.deferred.iter().zip(DEFERRED_TILE_SIZES).zip(counters.deferred) {
            let parameters = SweepParameters {
                tile_list: list.address(),
                listed_count: count.into(),
                tile,
                poisoned_paths: 0,
                ..sweep.parameters
            };
            match self.route {
                Route::Fused => self.evaluate_gathered(sweep, buffers, &chunk, parameters)?,
                _ => sweep.evaluate_listed(&chunk, parameters)?,
            }
        }
        if self.route == Route::Memory && sweep.parameters.poisoned_paths != 0 {
            buffers.poison_outputs(chunk.count)?;
        }
        buffers.gpu.device.synchronize()?;
        sweep.sizer.record_duration(&chunk, start_time.elapsed().as_secs_f64());
        Ok(chunk.count)
    }

    fn accumulate_runs(&self, sweep: &DeviceSweep, buffers: &DeviceBuffers, chunk: &Chunk) -> Result<RunCounters> {
        let parameters = RunParameters {
            sweep: SweepParameters { args: chunk.args, count: chunk.count as u32, ..sweep.parameters },
            runs: buffers.args[self.axis].address(),
            thresholds: self.thresholds.address(),
            counters: self.counters.address(),
            deferred: self.deferred.each_ref().map(Buffer::address),
            ..RunParameters::zeroed()
        };
        self.counters.fill_zero()?;
        let block_count = chunk.count.div_ceil((RUN_LENGTH * RUN_BLOCK_THREADS) as usize);
        self.expansion
            .get_function("expand_runs")?
            .launch(LaunchConfig::new(block_count, RUN_BLOCK_THREADS), &parameters)?;
        let grid = LaunchConfig::new(block_count.min(self.resident_block_count), RUN_BLOCK_THREADS);
        for first_path in 0..if self.route == Route::Fused { 1 } else { sweep.parameters.path_count } {
            self.accumulate.launch(grid, &RunParameters { first_path, ..parameters })?;
        }
        Ok(self.counters.read(1)?[0])
    }

    /// Runs the standalone kernels and the general evaluator on the listed tiles of `chunk`.
    fn evaluate_gathered(
        &self,
        sweep: &DeviceSweep,
        buffers: &DeviceBuffers,
        chunk: &Chunk,
        parameters: SweepParameters,
    ) -> Result<()> {
        let (tile, listed_count) = (parameters.tile as usize, parameters.listed_count as usize);
        for first_entry in (0..listed_count).step_by(buffers.capacity / tile) {
            let mut gathered = Chunk { count: ((listed_count - first_entry) * tile).min(buffers.capacity), ..*chunk };
            gathered.args[self.axis].data = buffers.args[self.axis].address();
            let gather = TileGather {
                tile_list: parameters.tile_list + (first_entry * size_of::<u32>()) as u64,
                gathered_list: self.gathered_list.address(),
                inputs: gathered.args[self.axis].data,
                first_input: chunk.args[self.axis].first as u32,
                tile: parameters.tile,
                count: gathered.count as u32,
                padded_count: gathered.padded_count() as u32,
            };
            let grid = LaunchConfig::new(gathered.padded_count() / (256 * abi::BATCH), 256);
            self.expansion.get_function("gather_tiles")?.launch(grid, &gather)?;
            buffers.launch_each(&sweep.kernels, &gathered)?;
            let (tile_list, listed_count) = (gather.gathered_list, (gathered.count / tile) as u64);
            sweep.evaluate_listed(&gathered, SweepParameters { tile_list, listed_count, ..parameters })?;
        }
        Ok(())
    }

    /// The hash of the outputs of `kernel` itself on all of `part`.
    fn hash_standalone_outputs(
        &self,
        buffers: &DeviceBuffers,
        part: &InputPart,
        kernel: &GpuKernel,
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<u64> {
        self.thresholds.fill_zero()?;
        let mut next = part.indices.start;
        while next < part.indices.end {
            let chunk = buffers.run_kernels(part, next..part.indices.end, &[kernel])?;
            let (outputs, hash) = (buffers.outputs[0].address(), self.thresholds.address());
            let parameters = HashParameters { args: chunk.args, outputs, hash, count: chunk.count as u32, padding: 0 };
            let grid = buffers.gpu.get_strided_grid(chunk.count.div_ceil(abi::BATCH));
            self.expansion.get_function("hash_outputs")?.launch(grid, &parameters)?;
            buffers.gpu.device.synchronize().and_then(|()| poll())?;
            next += chunk.count as u64;
        }
        Ok(self.thresholds.read(1)?[0])
    }

    /// Whether the finished sweep of `part` saw the outputs of the standalone kernels. Their hashes are computed once
    /// for each kernel, GPU and part, and are cached with the compiled code.
    pub fn check_outputs(
        &self,
        sweep: &DeviceSweep,
        buffers: &DeviceBuffers,
        part: &InputPart,
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<bool> {
        if self.route != Route::Fused {
            return Ok(true);
        }
        for (kernel, statistics) in
            sweep.kernels.iter().zip(sweep.statistics.read::<RawStatistics>(sweep.kernels.len())?)
        {
            let name = format!("outputs {:?} {} {part:?}", kernel.built.compute_hash(), buffers.gpu.device.info.name);
            let expected = buffers.gpu.toolchain.compiler.get_or_generate_source(&name, || {
                Ok(self.hash_standalone_outputs(buffers, part, kernel, poll)?.to_string())
            })?;
            if expected != statistics.hash.to_string() {
                ensure!(
                    Route::read_forced()?.is_none(),
                    Nondeterministic,
                    "{} gives other outputs in a fused kernel; unset {ROUTE_VARIABLE}",
                    kernel.built.description.source
                );
                return Ok(false);
            }
        }
        Ok(true)
    }
}
