//! The GPU's buffers of inputs and outputs, and the launches on them.

use std::{cell::OnceCell, ops::Range};

use super::{
    Chunk, GpuBackend, GpuKernel, TILE,
    chunk::{KernelBuffers, MAX_CHUNK, decode_outputs, encode_argument, ensure_written, get_poison_word},
};
use crate::{
    abi::{ByteSumParameters, FillParameters, PatternParameters},
    error::{Result, ensure},
    gpu::{Buffer, LaunchConfig},
    inputs::{Family, InputOrigin, InputPart, Plan},
    number::{Dtype, Format, Input},
    ops::Problem,
    paths::Entry,
};

/// The most GPU memory for one set of buffers.
const MAX_BYTES: usize = 4 << 30;
/// The most plans in one part.
pub const MAX_PLANS: usize = 1 << 14;

/// Buffers for one problem. They have their allocation to themselves until they are dropped.
pub struct DeviceBuffers<'a> {
    pub gpu: &'a GpuBackend,
    pub args: Vec<Buffer>,
    /// One for each path.
    pub outputs: Vec<Buffer>,
    /// The elements in each buffer: a power of two.
    pub capacity: usize,
    /// The unchanged inputs of [`Self::with_input_copies`], or the unsorted ones of [`Self::for_sorting`].
    pub(super) input_copies: Vec<Buffer>,
    /// It is allocated for the first kernel that takes [`crate::paths::LaunchValue::GatedInputs`].
    gated_inputs: OnceCell<Result<Buffer>>,
    plans: Buffer,
    /// The two sums of [`Self::launch_twice`].
    byte_sums: Buffer,
    allocation: Buffer,
    dtypes: Vec<Dtype>,
    formats: Vec<Format>,
    result: Format,
}

impl<'a> DeviceBuffers<'a> {
    /// Room for up to `input_count` inputs at a time, and for the outputs of `path_count` paths.
    pub fn new(gpu: &'a GpuBackend, problem: &Problem, path_count: usize, input_count: u64) -> Result<Self> {
        Self::allocate(gpu, problem, [path_count, 0], input_count)
    }

    /// As [`Self::new`], with the further room that a [`super::InputSorter`] needs.
    pub fn for_sorting(gpu: &'a GpuBackend, problem: &Problem, path_count: usize, input_count: u64) -> Result<Self> {
        Self::allocate(gpu, problem, [path_count, 1], input_count)
    }

    /// As many inputs as fit, for one live function that overwrites them: [`Self::run_live`] restores them from a copy.
    pub fn with_input_copies(gpu: &'a GpuBackend, problem: &Problem, part: &InputPart) -> Result<Self> {
        let buffers = Self::allocate(gpu, problem, [1, 1], u64::MAX)?;
        buffers.fill_inputs(&buffers.input_copies, part, 0..buffers.capacity as u64)?;
        Ok(buffers)
    }

    fn allocate(
        gpu: &'a GpuBackend,
        problem: &Problem,
        [path_count, copy_count]: [usize; 2],
        input_count: u64,
    ) -> Result<Self> {
        let (dtypes, result) = (problem.argument_types(), problem.get_result_format());
        let formats: Vec<Format> = dtypes.iter().map(|dtype| dtype.format()).collect();
        let argument_bytes: usize = formats.iter().map(|format| format.byte_count()).sum();
        let bytes_per_input = (1 + copy_count) * argument_bytes + path_count * result.byte_count();
        let spare = gpu.spare_allocation.take();
        let spare_bytes = spare.as_ref().map_or(0, Buffer::bytes);
        let max_count =
            MAX_BYTES.min((gpu.device.get_free_memory()? + spare_bytes) / 2).max(spare_bytes) / bytes_per_input;
        ensure!(max_count >= TILE, Driver, "the GPU has almost no free memory; see `nvidia-smi` for what uses it");
        let capacity =
            (input_count.min(MAX_CHUNK as u64) as usize).next_power_of_two().clamp(TILE, 1 << max_count.ilog2());
        let fixed_sizes = [MAX_PLANS * size_of::<Plan>(), size_of::<[u64; 2]>()];
        let total_bytes = capacity * bytes_per_input + Buffer::sum_aligned_sizes(&fixed_sizes);
        let allocation =
            spare.filter(|_| spare_bytes >= total_bytes).map_or_else(|| gpu.device.allocate(total_bytes), Ok)?;

        let mut rest = allocation.clone();
        let mut take_buffers = |formats: &[Format]| {
            formats.iter().map(|format| rest.split_prefix(capacity * format.byte_count())).collect()
        };
        let (args, outputs) = (take_buffers(&formats), take_buffers(&vec![result; path_count]));
        let input_copies = take_buffers(&formats.repeat(copy_count));
        let [plans, byte_sums] = rest.split_into(fixed_sizes);
        Ok(Self {
            gpu,
            args,
            outputs,
            capacity,
            input_copies,
            gated_inputs: OnceCell::new(),
            plans,
            byte_sums,
            allocation,
            dtypes,
            formats,
            result,
        })
    }

    pub(super) fn fill_inputs(&self, buffers: &[Buffer], part: &InputPart, indices: Range<u64>) -> Result<Chunk> {
        let addresses: Vec<u64> = buffers.iter().map(Buffer::address).collect();
        let chunk = Chunk::from_buffers(&addresses, (indices.end - indices.start) as usize);
        let (plans, first, step, per_plan) = match &part.origin {
            InputOrigin::Plan(plan) => (std::slice::from_ref(&**plan), indices.start, 1, 0),
            InputOrigin::Strided { plan, first, step } => {
                (std::slice::from_ref(&**plan), first + step * indices.start, *step, 0)
            }
            InputOrigin::Plans { plans, inputs_per_plan: each } => (plans.as_slice(), indices.start, 1, *each),
            InputOrigin::List { .. } => {
                let inputs: Vec<Input> = indices.map(|index| part.get_input(index)).collect();
                for (index, (buffer, &format)) in buffers.iter().zip(&self.formats).enumerate() {
                    let mut bytes = vec![0; chunk.padded_count() * format.byte_count()];
                    encode_argument(&inputs, index, format, &mut bytes);
                    buffer.write(&bytes)?;
                }
                return Ok(chunk);
            }
        };
        self.plans.write(plans)?;
        let parameters = FillParameters {
            plans: self.plans.address(),
            args: chunk.args.map(|source| source.data),
            first,
            step,
            per_plan,
            count: chunk.count as u32,
            padded_count: chunk.padded_count() as u32,
        };
        let is_search_family = |plan: &Plan| matches!(plan.family(), Family::All | Family::Bits);
        let has_whole_tiles = (per_plan | first).is_multiple_of(TILE as u64) && plans.iter().all(is_search_family);
        let (support, grid) = (&self.gpu.support, self.gpu.get_strided_grid(chunk.padded_count()));
        let (module, name, grid) = match (per_plan, plans[0].family()) {
            (0, Family::Bits) => (support, "fill_bits", grid),
            (0, Family::All) => (support, "fill_all", grid),
            (0, Family::Uniform) => (support, "fill_uniform", grid),
            (1.., _) if has_whole_tiles => {
                (self.gpu.get_general_fill_module()?, "fill_tiles", LaunchConfig::new(chunk.padded_count() / TILE, 256))
            }
            _ => (self.gpu.get_general_fill_module()?, "fill", grid),
        };
        module.get_function(name)?.launch(grid, &parameters)?;
        Ok(chunk)
    }

    /// Writes the inputs at `indices`, which must fit, to the argument buffers.
    pub fn write_inputs(&self, part: &InputPart, indices: Range<u64>) -> Result<Chunk> {
        self.fill_inputs(&self.args, part, indices)
    }

    /// Poisons the first `count` outputs of every path, and the rest of their last tile.
    pub fn poison_outputs(&self, count: usize) -> Result<()> {
        self.outputs.iter().try_for_each(|outputs| self.fill_outputs(outputs, count, get_poison_word(self.result)))
    }

    /// The 64-bit words of `count` outputs and of the rest of their last tile.
    fn count_output_words(&self, count: usize) -> usize {
        count.next_multiple_of(TILE) * self.result.byte_count() / 8
    }

    fn fill_outputs(&self, outputs: &Buffer, count: usize, pattern: u64) -> Result<()> {
        let word_count = self.count_output_words(count);
        let parameters = PatternParameters { words: outputs.address(), count: word_count as u64, pattern };
        self.gpu.support.get_function("fill_pattern")?.launch(self.gpu.get_strided_grid(word_count), &parameters)
    }

    /// Launches `kernel` twice, as [`Entry::needs_second_launch`] describes. `write_inputs` precedes each launch.
    fn launch_twice(
        &self,
        kernel: &GpuKernel,
        write_inputs: impl Fn() -> Result<Chunk>,
        path_index: usize,
    ) -> Result<()> {
        let (outputs, sums) = (&self.outputs[path_index], &self.byte_sums);
        sums.fill_zero()?;
        for (offset, pattern) in [(0, 0), (size_of::<u64>() as u64, u64::MAX)] {
            let chunk = write_inputs()?;
            self.fill_outputs(outputs, chunk.count, pattern)?;
            self.launch(kernel, &chunk, path_index)?;
            let word_count = self.count_output_words(chunk.count);
            let parameters =
                ByteSumParameters { words: outputs.address(), sum: sums.address() + offset, count: word_count as u64 };
            self.gpu.support.get_function("sum_bytes")?.launch(self.gpu.get_strided_grid(word_count), &parameters)?;
        }
        ensure_written(sums.read::<[u64; 2]>(1)?[0])
    }

    fn get_kernel_buffers(&self, kernel: &GpuKernel, path_index: usize) -> Result<KernelBuffers> {
        let allocate = || self.gpu.device.allocate(2 * self.args[0].bytes());
        let gated_inputs =
            kernel.built.entry.has_gated_inputs().then(|| self.gated_inputs.get_or_init(allocate).clone());
        let gated_inputs = gated_inputs.transpose()?.map_or(0, |buffer| buffer.address());
        Ok(KernelBuffers { out: self.outputs[path_index].address(), gated_inputs })
    }

    /// Copies the inputs to where `kernel` reads them, if that is not the argument buffers.
    pub fn stage_inputs(&self, kernel: &GpuKernel, chunk: &Chunk, path_index: usize) -> Result<()> {
        let buffers = self.get_kernel_buffers(kernel, path_index)?;
        chunk.list_input_copies(&kernel.built.entry, &self.formats, buffers).iter().try_for_each(|copy| {
            self.gpu.support.get_function("copy_rows")?.launch(self.gpu.get_strided_grid(chunk.padded_count()), copy)
        })
    }

    /// Starts `kernel` on `chunk`, writing to the outputs of path `path_index`.
    pub fn launch(&self, kernel: &GpuKernel, chunk: &Chunk, path_index: usize) -> Result<()> {
        self.stage_inputs(kernel, chunk, path_index)?;
        self.launch_staged(kernel, chunk, path_index)
    }

    /// Starts the kernel of each path on `chunk`. None of them may overwrite its inputs.
    pub fn launch_each(&self, kernels: &[&GpuKernel], chunk: &Chunk) -> Result<()> {
        kernels.iter().enumerate().try_for_each(|(path_index, kernel)| self.launch(kernel, chunk, path_index))
    }

    /// [`Self::launch`], after a separate call of [`Self::stage_inputs`].
    pub fn launch_staged(&self, kernel: &GpuKernel, chunk: &Chunk, path_index: usize) -> Result<()> {
        let buffers = self.get_kernel_buffers(kernel, path_index)?;
        let launch = chunk.prepare_launch(&kernel.built.entry, &self.formats, buffers);
        match kernel.function.as_ref().zip(launch) {
            Some((function, (config, parameters))) => {
                function.launch_with_parameters(config, &parameters.iter().map(Vec::as_slice).collect::<Vec<_>>())
            }
            None => self.run_live(kernel, LiveRun::Store { path_index }),
        }
    }

    /// Starts each kernel on as many of `indices` as fit, and returns those inputs for the reference to read.
    ///
    /// A kernel with pointers to its inputs may overwrite them, so they are generated again after it.
    pub fn run_kernels(&self, part: &InputPart, indices: Range<u64>, kernels: &[&GpuKernel]) -> Result<Chunk> {
        let mut indices = indices.start..indices.end.min(indices.start + self.capacity as u64);
        let consecutive = Chunk::from_consecutive(part, &indices);
        indices.end = consecutive.map_or(indices.end, |chunk| indices.start + chunk.count as u64);
        let write_inputs = || self.write_inputs(part, indices.clone());
        let mut intact = consecutive;
        for (path_index, kernel) in kernels.iter().enumerate() {
            if kernel.built.entry.needs_second_launch(self.result) {
                self.launch_twice(kernel, write_inputs, path_index)?;
                intact = consecutive;
                continue;
            }
            let usable = intact.filter(|_| consecutive.is_none() || !kernel.can_write_inputs());
            let chunk = usable.map_or_else(write_inputs, Ok)?;
            self.launch(kernel, &chunk, path_index)?;
            intact = if kernel.can_write_inputs() { consecutive } else { Some(chunk) };
        }
        intact.map_or_else(write_inputs, Ok)
    }

    /// Has a framework run on the whole capacity, which is the one shape that it compiles for, and waits for it.
    /// Does nothing for another kernel.
    pub fn run_live(&self, kernel: &GpuKernel, run: LiveRun) -> Result<()> {
        let Entry::Live { frontend, key } = &kernel.built.entry else { return Ok(()) };
        self.gpu.device.synchronize()?;
        let get_offsets = |buffers: &[Buffer]| {
            buffers.iter().map(|buffer| Ok(buffer.get_ipc_handle()?.1)).collect::<Result<Vec<u64>>>()
        };
        let (output, repeats) = match run {
            LiveRun::Store { path_index } => (Some(self.outputs[path_index].get_ipc_handle()?.1), 1),
            LiveRun::Discard { repeats } | LiveRun::RestoreOnly { repeats } => (None, repeats),
        };
        frontend.run_live(&crate::paths::RunRequest {
            live: (!matches!(run, LiveRun::RestoreOnly { .. })).then(|| key.clone()),
            handle: self.plans.get_ipc_handle()?.0,
            count: self.capacity,
            inputs: get_offsets(&self.args)?.into_iter().zip(self.dtypes.iter().copied()).collect(),
            output,
            output_bytes: self.capacity * self.result.byte_count(),
            repeats,
            restore: Some(get_offsets(&self.input_copies)?).filter(|offsets| !offsets.is_empty()),
        })
    }

    pub fn read_outputs(&self, path_index: usize, codes: &mut [u64]) -> Result<()> {
        decode_outputs(&self.outputs[path_index].read(codes.len() * self.result.byte_count())?, self.result, codes);
        Ok(())
    }
}

/// What a live framework does with one request.
#[derive(Clone, Copy)]
pub enum LiveRun {
    Store {
        path_index: usize,
    },
    Discard {
        repeats: usize,
    },
    /// Only restores the inputs, so that a timing can subtract that.
    RestoreOnly {
        repeats: usize,
    },
}

impl Drop for DeviceBuffers<'_> {
    fn drop(&mut self) {
        self.gpu.spare_allocation.set(Some(self.allocation.clone()));
    }
}
