//! Runs one job from start to end: loads its kernels, evaluates them, times them, and fills their rows.

use std::time::Instant;

use rayon::prelude::*;

use super::{Engine, Job, convert_error_to_status};
use crate::{
    abi::{MAX_BOUNDS, MAX_PATHS},
    accuracy::{
        AccuracyAccumulator, COMPILING, CpuEvaluator, EvaluationContext, Evaluator, GpuEvaluator, MpfrSweep,
        OutputFunction, PathOutcome, Progress, Sweep, find_rounding_pattern,
    },
    error::Result,
    execution::{Backend, CpuCode, HostBackend, LoadedKernel},
    ops::bounds::Bound,
    paths::Description,
    results::{ReferenceMethod, Row, Status},
    util::trace,
};

/// Kernels with the same code, as precise and libdevice often have. One runs, and is checked against the bounds of all.
pub(super) struct KernelGroup<'a, Code> {
    pub kernel: &'a LoadedKernel<Code>,
    bounds: Vec<Bound>,
}

/// The groups of `kernels`, and the index of each kernel's group.
pub(super) fn group_kernels<'a, Code>(kernels: &[&'a LoadedKernel<Code>]) -> (Vec<KernelGroup<'a, Code>>, Vec<usize>) {
    let mut groups: Vec<KernelGroup<Code>> = Vec::new();
    let assign_group = |&kernel: &&'a LoadedKernel<Code>| {
        let own_bounds = &kernel.description.bounds;
        for (index, group) in groups.iter_mut().enumerate().filter(|(_, group)| group.kernel.has_same_code(kernel)) {
            let new_bounds: Vec<Bound> =
                own_bounds.iter().filter(|&bound| !group.bounds.contains(bound)).cloned().collect();
            if group.bounds.len() + new_bounds.len() <= MAX_BOUNDS {
                group.bounds.extend(new_bounds);
                return index;
            }
        }
        groups.push(KernelGroup { kernel, bounds: own_bounds.clone() });
        groups.len() - 1
    };
    let group_indices = kernels.iter().map(assign_group).collect();
    (groups, group_indices)
}

/// The outcome of each kernel of one sweep, and its duration in seconds.
type SweepResult = Result<(Vec<PathOutcome>, f64)>;

struct JobRunner<'a> {
    job: &'a Job,
    context: EvaluationContext,
}

impl JobRunner<'_> {
    fn run_sweep(
        &self,
        mut evaluator: impl Evaluator,
        accumulators: Vec<AccuracyAccumulator>,
        progress: Progress,
    ) -> SweepResult {
        progress(0.0)?;
        let start_time = Instant::now();
        let outcomes =
            Sweep { context: &self.context, spec: &self.job.inputs }.run(&mut evaluator, accumulators, progress)?;
        Ok((outcomes, start_time.elapsed().as_secs_f64()))
    }

    /// Evaluates the job's paths on `backend`, and returns each row with its kernel if it has statistics.
    /// `sweep_with_screen` evaluates up to [`MAX_PATHS`] kernels.
    fn evaluate_paths<B: Backend>(
        &self,
        backend: &B,
        sweep_with_screen: impl Fn(&[&LoadedKernel<B::Code>], Vec<AccuracyAccumulator>, Progress) -> SweepResult,
        progress: Progress,
    ) -> Result<Vec<(Row, Option<B::Code>)>> {
        let Self { job, context } = self;
        let loaded =
            trace::run_in_span("load kernels", || backend.load_kernels(&job.problem, &job.paths, job.get_purpose()));
        let kernels: Vec<&LoadedKernel<B::Code>> = loaded.iter().flatten().collect();
        let (groups, group_indices) = group_kernels(&kernels);
        let (sweep_count, mut outcomes, mut seconds) = (groups.len().div_ceil(MAX_PATHS).max(1), Vec::new(), 0.0);
        for (index, groups) in groups.chunks(groups.len().div_ceil(sweep_count).max(1)).enumerate() {
            let progress = &mut |fraction: f64| progress((index as f64 + fraction) / sweep_count as f64);
            progress(COMPILING)?;
            let accumulators = groups.iter().map(|group| AccuracyAccumulator::new(group.bounds.clone())).collect();
            let kernels: Vec<_> = groups.iter().map(|group| group.kernel).collect();
            let (more_outcomes, more_seconds) = match job.reference {
                ReferenceMethod::Screen => sweep_with_screen(&kernels, accumulators, progress)?,
                ReferenceMethod::Mpfr => {
                    let functions = kernels.iter().map(|kernel| {
                        Box::new(|inputs: &[_]| backend.compute_outputs(&job.problem, &kernel.code, inputs))
                            as OutputFunction
                    });
                    self.run_sweep(MpfrSweep::new(context, functions.collect()), accumulators, progress)?
                }
            };
            outcomes.extend(more_outcomes);
            seconds += more_seconds;
        }

        let start_time = Instant::now();
        let pending: Vec<_> = kernels
            .iter()
            .zip(group_indices)
            .map(|(kernel, index)| (&outcomes[index], &kernel.description.bounds))
            .collect();
        let finish = |(outcome, bounds): (&PathOutcome, &Vec<Bound>)| {
            Ok((outcome.accumulator.finish(context, bounds)?, outcome.searched_count))
        };
        let mut finished =
            trace::run_in_span("confirm", || pending.into_par_iter().map(finish).collect::<Vec<Result<_>>>())
                .into_iter();
        seconds += start_time.elapsed().as_secs_f64();

        let create_row = |(path, kernel): (_, Result<LoadedKernel<B::Code>>)| {
            let mut row = job.create_empty_row(path, &context.inputs);
            let code = kernel.and_then(|kernel| {
                let Description { source, note, flags, tools, .. } = kernel.description;
                (row.source, row.note, row.flags, row.tools, row.kernel_hash) =
                    (Some(source), note, flags, tools, kernel.hash);
                let (accuracy, searched_count) = finished.next().expect("each kernel has an outcome")?;
                let compute_outputs = |inputs: &[_]| backend.compute_outputs(&job.problem, &kernel.code, inputs);
                row.rounding_pattern = find_rounding_pattern(context, &accuracy, compute_outputs)?;
                (row.accuracy, row.inputs, row.sweep_seconds) =
                    (Some(accuracy), context.inputs.count() + searched_count, Some(seconds));
                row.mark_exhaustive();
                Ok(kernel.code)
            });
            (row.status, row.reason) = code.as_ref().map_or_else(convert_error_to_status, |_| (Status::Ok, None));
            (row, code.ok())
        };
        let mut rows: Vec<_> = job.paths.iter().zip(loaded).map(create_row).collect();
        super::profile::add_profiles(job, context, backend, &mut rows, progress)?;
        Ok(rows)
    }

    fn evaluate_on_cpu(&self, backend: &impl Backend<Code = CpuCode>, progress: Progress) -> Result<Vec<Row>> {
        let sweep = |kernels: &[&LoadedKernel<CpuCode>], accumulators, progress: Progress| {
            self.run_sweep(
                CpuEvaluator::new(&self.context, kernels.iter().map(|kernel| &kernel.code).collect()),
                accumulators,
                progress,
            )
        };
        Ok(self.evaluate_paths(backend, sweep, progress)?.into_iter().map(|(row, _)| row).collect())
    }
}

impl Engine {
    /// A row for each path. After an error the GPU may be unusable, and any of the paths may be the cause.
    pub(super) fn measure(&self, job: &Job, progress: Progress) -> Result<Vec<Row>> {
        let _span = trace::start_span("job");
        let runner = JobRunner { job, context: job.create_context(self.get_kind())? };
        match self {
            Self::Host => runner.evaluate_on_cpu(&HostBackend, progress),
            Self::Emulator(emulator, _) => {
                let mut rows = runner.evaluate_on_cpu(emulator, progress)?;
                for (row, path) in
                    rows.iter_mut().zip(&job.paths).filter(|(row, _)| job.timing && row.accuracy.is_some())
                {
                    row.instructions = Some(emulator.count_instructions(&job.problem, path)?);
                }
                Ok(rows)
            }
            Self::Gpu(gpu) => {
                let inputs = &runner.context.inputs;
                let max_part_size =
                    if job.inputs.search_time.is_some() { u64::MAX } else { inputs.count().max(inputs.searched_count) };
                let sweep = |kernels: &[&LoadedKernel<_>], accumulators, progress: Progress| {
                    runner.run_sweep(
                        GpuEvaluator::new(gpu, &runner.context, kernels, max_part_size)?,
                        accumulators,
                        progress,
                    )
                };
                let mut rows = runner.evaluate_paths(gpu, sweep, progress)?;
                let _span = trace::start_span("timing");
                let is_timed = job.timing && rows.iter().any(|(_, kernel)| kernel.is_some());
                if let Some(stopwatch) =
                    is_timed.then(|| self.create_stopwatch(&job.problem, &job.inputs)).transpose()?
                {
                    for (row, kernel) in rows.iter_mut().filter_map(|(row, kernel)| Some((row, kernel.as_ref()?))) {
                        row.timing = stopwatch.time_kernel(kernel)?;
                        progress(1.0)?;
                    }
                }
                Ok(rows.into_iter().map(|(row, _)| row).collect())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_builtin_kernels_with_one_hash_share_a_group() {
        let specs =
            [(Some("a"), true), (Some("b"), true), (Some("a"), true), (Some("a"), false), (None, true), (None, true)];
        let kernels = specs.map(|(hash, is_builtin)| LoadedKernel {
            description: Description::default(),
            hash: hash.map(String::from),
            is_builtin,
            code: (),
        });
        assert_eq!(group_kernels(&kernels.each_ref()).1, [0, 1, 0, 2, 3, 4]);
    }
}
