//! The evaluator that screens every output on the GPU, and passes the unresolved ones to MPFR.

use std::ops::Range;

use super::{
    AccuracyAccumulator, COMPILING, EvaluationContext, Evaluator, Progress,
    audit::audit_screen,
    device_sweep::{DeviceSweep, UNRESOLVED_CAPACITY},
    gpu_code::EvaluatorModules,
    mpfr::MpfrEvaluator,
    refinement::NextRefinement,
    runs::{Route, RunCode, RunSweep},
    search::{ScoreRequest, SearchObjective},
};
use crate::{
    abi::{AuditParameters, BoundRule, RawStatistics, SweepParameters, UnresolvedSample},
    error::{Result, ensure},
    execution::{DeviceBuffers, GpuBackend, GpuKernel, InputSorter, LiveRun, LoadedKernel, needs_general_fill},
    expr::Screen,
    gpu::{LaunchConfig, Module, TranslationUnit, sources},
    inputs::{Family, InputPart},
    number::Tolerance,
    ops::Problem,
};

/// With fewer random inputs, few tiles would lie in one binade.
const MIN_SORTED_COUNT: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EvaluatorKernel {
    Statistics,
    /// Adds the sums of [`crate::results::Moments`].
    StatisticsWithMoments,
    /// Adds those, and the test of each output against a tolerance.
    StatisticsWithTolerance,
    Diff,
    Audit,
}

impl EvaluatorKernel {
    pub fn select_statistics(has_moments: bool, tolerance: Option<Tolerance>) -> Self {
        match tolerance {
            Some(_) => Self::StatisticsWithTolerance,
            None if has_moments => Self::StatisticsWithMoments,
            None => Self::Statistics,
        }
    }
}

/// The formats and the constants that every kernel of the evaluator reads.
pub(super) fn write_configuration(problem: &Problem, axis: usize, kernel: EvaluatorKernel) -> String {
    let dtypes = problem.argument_types();
    let arguments = (0..3).map(|index| (format!("Arg{index}"), *dtypes.get(index).unwrap_or(&dtypes[0])));
    let aliases = arguments.map(|(name, dtype)| format!("typedef {} {name};\n", dtype.to_string().to_uppercase()));
    let typedefs: String = aliases.chain([problem.format_result_definition()]).collect();
    let has_tolerance = kernel == EvaluatorKernel::StatisticsWithTolerance;
    let has_moments = has_tolerance || kernel == EvaluatorKernel::StatisticsWithMoments;
    format!(
        "{typedefs}constexpr int ARITY = {}, AXIS = {axis};\n\
         constexpr bool HAS_MOMENTS = {has_moments}, HAS_TOLERANCE = {has_tolerance};\n",
        dtypes.len()
    )
}

/// The source of `kernel` for one problem, where `axis` is the argument that binades refer to. No path's flags reach it.
pub fn get_evaluator_unit(
    problem: &Problem,
    screen: Screen,
    axis: usize,
    kernel: EvaluatorKernel,
) -> Result<TranslationUnit> {
    let file = match kernel {
        EvaluatorKernel::Diff => "accuracy/diff.cu",
        EvaluatorKernel::Audit => "accuracy/audit.cu",
        _ => "accuracy/evaluate.cu",
    };
    let reference = problem.reference()?.program.screen_source(screen);
    let source = format!("{reference}{}#include \"{file}\"\n", write_configuration(problem, axis, kernel));
    Ok(TranslationUnit { source: sources::expand_includes(&source), ..TranslationUnit::default() })
}

pub(super) fn load_evaluator(
    gpu: &GpuBackend,
    problem: &Problem,
    screen: Screen,
    axis: usize,
    kernel: EvaluatorKernel,
) -> Result<Module> {
    gpu.device.load_module(&gpu.toolchain.compiler.compile(&get_evaluator_unit(problem, screen, axis, kernel)?)?.cubin)
}

/// Whether the inputs have enough random bit patterns to be grouped by binade.
pub(super) fn can_sort_inputs(context: &EvaluationContext) -> Result<bool> {
    let min_sorted_count = match Route::read_forced()? {
        None => MIN_SORTED_COUNT,
        Some(Route::Sorted) => 0,
        Some(_) => u64::MAX,
    };
    Ok(InputSorter::accepts(&context.problem, context.axis)
        && context.inputs.parts.iter().any(|part| part.family == Family::Bits && part.count() >= min_sorted_count))
}

/// The evaluator for up to [`crate::abi::MAX_PATHS`] kernels of one problem.
pub struct GpuEvaluator<'a> {
    pub(super) context: &'a EvaluationContext,
    pub(super) kernels: &'a [&'a LoadedKernel<GpuKernel>],
    pub(super) buffers: DeviceBuffers<'a>,
    /// Random bit patterns are grouped by binade.
    pub(super) sorts_inputs: bool,
    screen: Screen,
    modules: EvaluatorModules,
    is_audited: bool,
    mpfr: MpfrEvaluator<'a>,
    /// The sweep of these paths.
    sweep: Option<(Range<usize>, DeviceSweep<'a>)>,
    /// The rounds of a search that the device's accumulators cover.
    search_rounds: Vec<InputPart>,
    /// `None` on the general route.
    runs: Option<RunSweep>,
}

impl<'a> GpuEvaluator<'a> {
    /// Compiles the evaluator, and lets live frameworks compile, so that neither counts as sweep time. `max_part_size`
    /// is the most inputs that one call will take.
    pub fn new(
        gpu: &'a GpuBackend,
        context: &'a EvaluationContext,
        kernels: &'a [&'a LoadedKernel<GpuKernel>],
        max_part_size: u64,
    ) -> Result<Self> {
        let screen = Screen::of(context.problem.dtype);
        let modules = EvaluatorModules::load(gpu, context, screen)?;
        if needs_general_fill(context.inputs.kind) {
            gpu.get_general_fill_module()?;
        }
        // The inputs could not be generated again in the same order, after a kernel that overwrites them.
        let sorts_inputs = can_sort_inputs(context)? && !kernels.iter().any(|kernel| kernel.code.can_write_inputs());
        let create_buffers = if sorts_inputs { DeviceBuffers::for_sorting } else { DeviceBuffers::new };
        let buffers = create_buffers(gpu, &context.problem, kernels.len(), max_part_size)?;
        kernels.iter().try_for_each(|kernel| buffers.run_live(&kernel.code, LiveRun::Discard { repeats: 1 }))?;
        let mpfr = MpfrEvaluator::new(context);
        let mut evaluator = Self {
            context,
            kernels,
            buffers,
            sorts_inputs,
            screen,
            modules,
            is_audited: false,
            mpfr,
            sweep: None,
            search_rounds: Vec::new(),
            runs: None,
        };
        evaluator.select_route(context.first_route)?;
        Ok(evaluator)
    }

    /// Takes the first route from `route` on that applies.
    fn select_route(&mut self, route: Route) -> Result<()> {
        let _span = crate::util::trace::start_span("load runs");
        let kernels: Vec<_> = self.kernels.iter().map(|kernel| &kernel.code.built).collect();
        let code = RunCode::compile(&self.buffers.gpu.toolchain.compiler, self.context, &kernels, route)?;
        self.runs = code.map_or(Ok(None), |code| RunSweep::load(&code, self.context, &self.buffers))?;
        Ok(())
    }

    fn audit(&self, modules: &EvaluatorModules) -> Result<()> {
        audit_screen(self.context, |samples| {
            let buffer = self.buffers.gpu.device.allocate(size_of_val(samples))?;
            buffer.write(samples)?;
            let parameters = AuditParameters { samples: buffer.address(), count: samples.len() as u64 };
            modules
                .audit
                .get_function("audit")?
                .launch(LaunchConfig::new(samples.len().div_ceil(128), 128), &parameters)?;
            samples.copy_from_slice(&buffer.read(samples.len())?);
            Ok(())
        })
    }

    /// Takes the sweep of the paths from `first_path` on, one for each accumulator. It is made if need be.
    fn take_sweep(
        &mut self,
        first_path: usize,
        accumulators: &[AccuracyAccumulator],
    ) -> Result<(Range<usize>, DeviceSweep<'a>)> {
        if !std::mem::replace(&mut self.is_audited, true) {
            self.audit(&self.modules)?;
        }
        let paths = first_path..first_path + accumulators.len();
        if let Some(kept) = self.sweep.take().filter(|(kept_paths, _)| *kept_paths == paths) {
            return Ok(kept);
        }
        let rules: Vec<&[BoundRule]> = accumulators.iter().map(|accumulator| &accumulator.rules[..]).collect();
        Ok((paths.clone(), DeviceSweep::new(self, &self.modules, paths, &rules)?))
    }

    /// Moves the device's statistics, which cover `parts` of one family, to `accumulators`, and resolves the unresolved
    /// samples. Each worst case must reach its rank in `thresholds`.
    fn collect_results(
        &mut self,
        sweep: &mut DeviceSweep,
        (parts, thresholds): (&[InputPart], &[RawStatistics]),
        accumulators: &mut [AccuracyAccumulator],
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let (family, format) = (parts[0].family, self.context.axis_format());
        let mut statistics = sweep.read_statistics(&self.buffers, format.binade_count())?;
        let selected = sweep.select_binades(&mut statistics);
        for (own, threshold) in statistics.iter().zip(thresholds) {
            ensure!(
                own.raw
                    .worst_cases
                    .iter()
                    .zip(&threshold.worst_cases)
                    .all(|(own, threshold)| own.rank >= threshold.rank),
                Nondeterministic,
                "the kernel is nondeterministic: an error that it made in the pre-pass did not recur in the full sweep"
            );
        }
        accumulators.iter_mut().zip(&statistics).for_each(|(accumulator, own)| accumulator.add_statistics(family, own));

        let mut pending = sweep.read_unresolved()?;
        let get_flag = |sample: &UnresolvedSample| {
            selected[sample.path as usize * format.binade_count() + format.binade_index(sample.args[self.context.axis])]
        };
        pending.iter_mut().for_each(|samples| samples.retain(|sample| get_flag(sample) == 1));
        let needs_replay = pending.is_none() && selected.contains(&1);
        let mut pending = pending.unwrap_or_default();
        if needs_replay {
            sweep.selected_binades.write(&selected)?;
            let mut consume = |samples| {
                pending.extend(samples);
                let batch =
                    if pending.len() > 4 * UNRESOLVED_CAPACITY { std::mem::take(&mut pending) } else { Vec::new() };
                self.mpfr.resolve_samples(batch, family, accumulators, poll).and_then(|()| poll())
            };
            parts.iter().try_for_each(|part| sweep.replay_part(&self.buffers, part, &mut consume))?;
        }
        self.mpfr.resolve_samples(pending, family, accumulators, poll)?;
        sweep.state.fill_zero()
    }

    /// Evaluates `rounds` again with more refinement, for as long as the unresolved samples overflow their buffer.
    /// Returns the last of those sweeps. The search goes on with `sweep`, so that its inputs do not depend on this.
    fn refine_rounds(
        &self,
        (paths, sweep): (&Range<usize>, &DeviceSweep),
        rounds: &[InputPart],
        rules: &[BoundRule],
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<DeviceSweep<'a>>> {
        let (mut screen, mut unresolved_count, mut last_sweep) = (self.screen, sweep.count_unresolved()?, None);
        while unresolved_count > UNRESOLVED_CAPACITY as u64
            && let Some(refined_screen) = self.context.reference.program.refine_screen(screen)
        {
            let modules = EvaluatorModules::load(self.buffers.gpu, self.context, refined_screen)?;
            self.audit(&modules)?;
            let mut refined = DeviceSweep::new(self, &modules, paths.clone(), &[rules])?;
            refined.mpfr_budgets.clone_from(&sweep.mpfr_budgets);
            rounds.iter().try_for_each(|round| refined.run_part(&self.buffers, round, poll))?;
            (screen, unresolved_count, last_sweep) = (refined_screen, refined.count_unresolved()?, Some(refined));
        }
        Ok(last_sweep)
    }
}

impl Evaluator for GpuEvaluator<'_> {
    /// The screen starts without refinement, and starts the part again with more if too much is left to MPFR.
    fn evaluate_part(
        &mut self,
        part: &InputPart,
        accumulators: &mut [AccuracyAccumulator],
        progress: Progress,
    ) -> Result<()> {
        let (paths, mut sweep) = self.take_sweep(0, accumulators)?;
        let (thresholds, mut next) = (sweep.run_pre_pass(&self.buffers, part)?, part.indices.start);
        let refined = NextRefinement::find(self.context, self.screen, paths.len());
        self.runs.iter().try_for_each(|runs| runs.set_thresholds(&thresholds))?;
        while next < part.indices.end {
            next += match &self.runs {
                Some(runs) => runs.run_chunk(&mut sweep, &self.buffers, part, next..part.indices.end)?,
                None => sweep.run_chunk(&self.buffers, part, next..part.indices.end, sweep.parameters)?.count,
            } as u64;
            if let Some(refined) = refined
                && refined.is_needed(sweep.count_unresolved()?)
            {
                progress(COMPILING)?;
                (self.screen, self.is_audited) = (refined.screen, false);
                self.modules = EvaluatorModules::load(self.buffers.gpu, self.context, self.screen)?;
                progress(0.0)?;
                return self.evaluate_part(part, accumulators, progress);
            }
            progress((next - part.indices.start) as f64 / part.count() as f64)?;
        }
        if let Some(runs) = &self.runs {
            // A replay for more unresolved samples would find some in runs that are already counted.
            let needs_replay = sweep.count_unresolved()? > UNRESOLVED_CAPACITY as u64;
            if needs_replay || !runs.check_outputs(&sweep, &self.buffers, part, &mut || progress(1.0))? {
                self.runs = None;
                if !needs_replay {
                    progress(COMPILING)?;
                    self.select_route(Route::Memory)?;
                    progress(0.0)?;
                }
                return self.evaluate_part(part, accumulators, progress);
            }
        }
        self.collect_results(&mut sweep, (std::slice::from_ref(part), &thresholds), accumulators, &mut || {
            progress(1.0)
        })?;
        self.sweep = Some((paths, sweep));
        Ok(())
    }

    fn score_part(
        &mut self,
        part: &InputPart,
        request: ScoreRequest,
        (path_index, accumulator): (usize, &mut AccuracyAccumulator),
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<u32>> {
        let (paths, mut sweep) = self.take_sweep(path_index, std::slice::from_ref(accumulator))?;
        let tile_maxima_are_normal = (request.objective == SearchObjective::MaxUlpNormal).into();
        let (address, inputs_per_score) = (sweep.scores.address(), request.get_inputs_per_score());
        let (tile_maxima, input_scores) = if request.is_per_input { (0, address) } else { (address, 0) };
        let parameters = SweepParameters { tile_maxima, input_scores, tile_maxima_are_normal, ..sweep.parameters };
        let max_count = (sweep.scores.bytes() / size_of::<u32>() * inputs_per_score) as u64;
        let mut scores = Vec::new();
        while let start = (scores.len() * inputs_per_score) as u64
            && start < part.indices.end
        {
            let chunk =
                sweep.run_chunk(&self.buffers, part, start..part.indices.end.min(start + max_count), parameters)?;
            scores.extend(sweep.scores.read::<u32>(chunk.count.div_ceil(inputs_per_score))?);
            poll()?;
        }
        self.search_rounds.push(part.clone());
        self.sweep = Some((paths, sweep));
        Ok(scores)
    }

    fn flush_search(
        &mut self,
        accumulator: &mut AccuracyAccumulator,
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let rounds = std::mem::take(&mut self.search_rounds);
        if let Some((paths, mut sweep)) = self.sweep.take_if(|_| !rounds.is_empty()) {
            let mut refined = self.refine_rounds((&paths, &sweep), &rounds, &accumulator.rules, poll)?;
            let collected = refined.as_mut().unwrap_or(&mut sweep);
            self.collect_results(collected, (&rounds, &[]), std::slice::from_mut(accumulator), poll)?;
            if let Some(refined) = refined {
                sweep.mpfr_budgets = refined.mpfr_budgets;
                sweep.state.fill_zero()?;
            }
            self.sweep = Some((paths, sweep));
        }
        Ok(())
    }
}
