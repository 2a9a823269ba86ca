//! Kernels that run on the CPU, a batch at a time, and the backend for the system's libm and Python's CPU callables.

use std::ops::Range;

use rayon::prelude::*;

use super::{
    Backend, Chunk, LoadedKernel, TILE,
    chunk::{decode_outputs, encode_argument},
};
use crate::{
    error::Result,
    inputs::{InputOrigin, InputPart},
    number::{Dtype, Input},
    ops::Problem,
    paths::{Caller, CpuKernel, Path, Purpose, build_libm_kernel},
    results::Environment,
    util::CancellationToken,
};

/// The inputs that one core takes at a time. They stay in its L2 cache.
pub const CPU_BATCH: usize = 2 * TILE;

/// Up to [`CPU_BATCH`] inputs in host memory, which no kernel can write to.
#[derive(Default)]
pub struct InputBatch {
    pub inputs: Vec<Input>,
    /// The same inputs as consecutive bit patterns, if they are that.
    pub(super) consecutive: Option<Chunk>,
}

impl InputBatch {
    /// Replaces the inputs by those of `part` at `indices`.
    pub fn generate(&mut self, part: &InputPart, indices: Range<u64>) {
        let count = (indices.end - indices.start) as usize;
        self.consecutive = Chunk::from_consecutive(part, &indices).filter(|chunk| chunk.count == count);
        self.inputs.resize(count, Input::default());
        match (&self.consecutive, &part.origin) {
            (Some(chunk), _) => {
                let (first, steps) = (part.get_input(indices.start), chunk.args.map(|source| source.step.min(1)));
                for (offset, slot) in (0..).zip(&mut self.inputs) {
                    *slot = [first[0] + offset * steps[0], first[1] + offset * steps[1], first[2] + offset * steps[2]];
                }
            }
            (None, InputOrigin::Plan(plan)) => plan.fill_inputs(indices.start, 1, &mut self.inputs),
            (None, _) => self.inputs.iter_mut().zip(indices).for_each(|(slot, index)| *slot = part.get_input(index)),
        }
    }
}

/// A kernel that the CPU executes.
pub trait CpuFunction: Send + Sync {
    /// Writes the code of each input's output.
    fn run_batch(&self, batch: &InputBatch, codes: &mut [u64], cancellation: &CancellationToken) -> Result<()>;
}

pub type CpuCode = Box<dyn CpuFunction>;

/// [`Backend::compute_outputs`] on all cores.
pub(super) fn run_batches(code: &CpuCode, inputs: &[Input]) -> Result<Vec<u64>> {
    let mut codes = vec![0; inputs.len()];
    codes.par_chunks_mut(CPU_BATCH).zip(inputs.par_chunks(CPU_BATCH)).try_for_each(|(codes, inputs)| {
        code.run_batch(&InputBatch { inputs: inputs.into(), consecutive: None }, codes, &CancellationToken::default())
    })?;
    Ok(codes)
}

impl CpuFunction for CpuKernel {
    fn run_batch(&self, batch: &InputBatch, codes: &mut [u64], _: &CancellationToken) -> Result<()> {
        codes.iter_mut().zip(&batch.inputs).for_each(|(code, input)| *code = (self.run)(input));
        Ok(())
    }
}

/// A callable in the Python process that started ulpscope. It gets a copy of the inputs.
struct PythonCallable {
    caller: Caller,
    argument_types: Vec<Dtype>,
    result_type: Dtype,
}

impl CpuFunction for PythonCallable {
    fn run_batch(&self, batch: &InputBatch, codes: &mut [u64], _: &CancellationToken) -> Result<()> {
        // Every batch is padded to CPU_BATCH, so that a JIT compiler sees one shape.
        let mut inputs = Vec::new();
        for (index, format) in self.argument_types.iter().map(|dtype| dtype.format()).enumerate() {
            let offset = inputs.len();
            inputs.resize(offset + CPU_BATCH * format.byte_count(), 0);
            encode_argument(&batch.inputs, index, format, &mut inputs[offset..]);
        }
        let outputs = self.caller.call_function((&self.argument_types, self.result_type), CPU_BATCH, &inputs)?;
        decode_outputs(&outputs, self.result_type.format(), codes);
        Ok(())
    }
}

/// The backend of the `host` path and of CPU callables.
pub struct HostBackend;

impl Backend for HostBackend {
    type Code = CpuCode;

    fn get_environment(&self) -> Environment {
        let cpu_info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = cpu_info.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
        Environment { device: format!("CPU: {}", model.unwrap_or(std::env::consts::ARCH)), ..Environment::default() }
    }

    fn load_kernels(&self, problem: &Problem, paths: &[Path], _: Purpose) -> Vec<Result<LoadedKernel<CpuCode>>> {
        let load_kernel = |path: &Path| {
            if let Some(caller) = path.get_cpu_caller() {
                let (argument_types, result_type) = (problem.argument_types(), problem.result_type());
                let code: CpuCode = Box::new(PythonCallable { caller, argument_types, result_type });
                return Ok(LoadedKernel {
                    description: caller.get_description()?,
                    hash: None,
                    is_builtin: false,
                    code,
                });
            }
            let kernel = build_libm_kernel(problem)?;
            Ok(LoadedKernel {
                description: kernel.description.clone(),
                hash: None,
                is_builtin: true,
                code: Box::new(kernel) as CpuCode,
            })
        };
        paths.iter().map(load_kernel).collect()
    }

    fn compute_outputs(&self, _: &Problem, code: &CpuCode, inputs: &[Input]) -> Result<Vec<u64>> {
        run_batches(code, inputs)
    }
}
