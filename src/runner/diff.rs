//! Runs a diff of two paths: compares their outputs bit for bit, and then their speeds.

use std::rc::Rc;

use super::{BackendKind, Engine, Job, engine::bind_kernel};
use crate::{
    accuracy::{
        EvaluationContext, Progress,
        diff::{DiffEvaluator, DiffScreen},
    },
    error::Result,
    execution::Backend,
    inputs::{InputKind, InputSpec},
    paths::Path,
    results::{PathDiff, ReferenceMethod},
};

impl Engine {
    /// Compares the two paths of `job`.
    pub(super) fn diff_paths(&self, job: &Job, progress: Progress) -> Result<PathDiff> {
        let (problem, paths) = (&job.problem, [&job.paths[0], &job.paths[1]]);
        let backend = if paths.iter().any(|path| path.is_host()) { BackendKind::Host } else { self.get_kind() };
        let mut inputs = job.resolve_inputs(backend)?;
        if inputs.kind == InputKind::Search {
            // Two paths have no one worst input to search for.
            let mixed = InputSpec { kind: Some(InputKind::Mixed), ..job.inputs.clone() };
            inputs = Job { inputs: mixed, ..job.clone() }.resolve_inputs(backend)?;
        }
        let context = EvaluationContext::new(problem, inputs, job.audit_samples)?;
        let (names, has_screen) = (paths.map(Path::to_string), job.reference == ReferenceMethod::Screen);
        let devices = paths.map(|path| if path.is_host() { &Self::Host } else { self }.get_environment().device);

        if let (Self::Gpu(gpu), BackendKind::Gpu) = (self, backend) {
            let loaded = gpu.load_kernels(problem, &job.paths, job.get_purpose());
            let kernels = loaded.into_iter().map(|kernel| kernel.map(Rc::new)).collect::<Result<Vec<_>>>()?;
            let codes = [&kernels[0].code, &kernels[1].code];
            let functions = [0, 1].map(|index| bind_kernel(gpu, problem, Rc::clone(&kernels[index])));
            let screen = if has_screen { DiffScreen::Gpu(gpu, codes) } else { DiffScreen::None };
            let mut diff =
                PathDiff { devices, ..DiffEvaluator::new(&context, names, functions, screen).run(progress)? };
            if job.timing {
                let stopwatch = self.create_stopwatch(problem, &job.inputs)?;
                diff.set_timings([stopwatch.time_kernel(codes[0])?, stopwatch.time_kernel(codes[1])?]);
            }
            return Ok(diff);
        }
        let functions = [self.load_function(problem, paths[0])?, self.load_function(problem, paths[1])?];
        let screen = if has_screen { DiffScreen::Cpu } else { DiffScreen::None };
        let mut diff = PathDiff { devices, ..DiffEvaluator::new(&context, names, functions, screen).run(progress)? };
        if let (Self::Emulator(emulator, _), BackendKind::Emulator, true) = (self, backend, job.timing) {
            let [first, second] = paths.map(|path| emulator.count_instructions(problem, path));
            diff.instructions = Some([first?, second?]);
        }
        Ok(diff)
    }
}
