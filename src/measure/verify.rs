//! Compares the emulator with a real GPU on the catalog's kernels.

use rayon::prelude::*;
use serde::Serialize;

use super::{BackendChoice, Tools};
use crate::{
    error::{Result, bail},
    execution::Backend,
    inputs::{InputKind, InputSpec},
    number::{Dtype, Input, Value},
    ops::{self, Problem},
    paths::{Builtin, Path, Purpose},
    runner::Engine,
};

/// The inputs of each kernel: special values, the working range and random bit patterns.
const SAMPLE_COUNT: u64 = 1 << 17;
const PATHS: [Builtin; 3] = [Builtin::Precise, Builtin::Fast, Builtin::Fastmath];

/// A kernel on which the emulator and the GPU disagree.
#[derive(Clone, Debug, Serialize)]
pub struct EmulatorDifference {
    pub problem: String,
    pub path: String,
    pub differing: u64,
    /// The first input at which they differ, and their results there.
    pub x: Vec<Value>,
    pub gpu: Value,
    pub emulator: Value,
}

#[derive(Clone, Debug, Serialize)]
pub struct EmulatorCheck {
    pub device: String,
    pub kernels: usize,
    pub inputs_per_kernel: u64,
    pub differences: Vec<EmulatorDifference>,
}

fn draw_inputs(problem: &Problem) -> Result<Vec<Input>> {
    let set = InputSpec { kind: Some(InputKind::Mixed), ..InputSpec::default() }.resolve(problem, SAMPLE_COUNT)?;
    Ok(set.parts.iter().flat_map(|part| part.indices.clone().map(|index| part.get_input(index))).collect())
}

/// Each path's outputs, or `None` where it is unavailable.
fn compute_all_outputs(backend: &impl Backend, problem: &Problem, inputs: &[Input]) -> Result<Vec<Option<Vec<u64>>>> {
    let kernels = backend.load_kernels(problem, &PATHS.map(Path::from), Purpose::Sweep).into_iter();
    let outputs = kernels.map(|kernel| match kernel {
        Err(error) if error.is_unavailable() => Ok(None),
        kernel => backend.compute_outputs(problem, &kernel?.code, inputs).map(Some),
    });
    outputs.collect()
}

/// Runs CUDA's paths for every op and dtype on the GPU of `tools` and on the emulator. All NaNs count as one value.
pub fn verify_emulator(tools: &Tools) -> Result<EmulatorCheck> {
    let dtypes = || Dtype::FLOATS.into_iter().chain([Dtype::I32]);
    let problems: Vec<Problem> =
        ops::get_catalog().iter().flat_map(|op| dtypes().flat_map(|dtype| Problem::new(op, dtype, None))).collect();
    let open_engine = |backend| Engine::open(&Tools { backend, ..tools.clone() }, Vec::new());
    let (Engine::Gpu(gpu), Engine::Emulator(emulator, _)) =
        (open_engine(BackendChoice::Gpu)?, open_engine(BackendChoice::Emulator)?)
    else {
        bail!(Internal, "an engine does not have the chosen backend");
    };
    let mut check = EmulatorCheck {
        device: gpu.get_environment().device,
        kernels: 0,
        inputs_per_kernel: SAMPLE_COUNT,
        differences: Vec::new(),
    };
    for problems in problems.chunks(2 * rayon::current_num_threads()) {
        let emulate = |problem| {
            draw_inputs(problem).and_then(|inputs| Ok((compute_all_outputs(&emulator, problem, &inputs)?, inputs)))
        };
        for (problem, (emulated, inputs)) in
            problems.iter().zip(problems.par_iter().map(emulate).collect::<Result<Vec<_>>>()?)
        {
            let (reference, measured) = (problem.reference()?, compute_all_outputs(&gpu, problem, &inputs)?);
            let pairs = measured.into_iter().zip(emulated).map(|(measured, emulated)| measured.zip(emulated));
            for (path, (measured, emulated)) in
                PATHS.into_iter().zip(pairs).filter_map(|(path, pair)| Some((path, pair?)))
            {
                let format = reference.result;
                let mut differing = (0..inputs.len())
                    .filter(|&index| format.canonicalize(measured[index]) != format.canonicalize(emulated[index]));
                check.kernels += 1;
                check.differences.extend(differing.next().map(|index| EmulatorDifference {
                    problem: problem.to_string(),
                    path: Path::from(path).to_string(),
                    differing: 1 + differing.count() as u64,
                    x: reference.to_values(&inputs[index]),
                    gpu: format.to_value(measured[index]),
                    emulator: format.to_value(emulated[index]),
                }));
            }
        }
    }
    Ok(check)
}
