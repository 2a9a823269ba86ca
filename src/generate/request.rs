//! Serves a request for a kernel: selects a candidate, checks it on every input, and writes its file.

use super::{
    cost::CostModel,
    header::KernelReport,
    optimizer::{KernelOptimizer, MeasuredCandidate, make_path},
};
use crate::{
    approximation::{self, Goal, Language, Order, Task},
    error::{Result, bail, ensure},
    inputs::InputKind,
    measure::{Comparison, Observer},
    number::ToleranceSpec,
    paths::{Builtin, Path, Switch},
    results::{KernelOrigin, Row, Run},
    runner::{BackendKind, Job},
};

/// The inputs that the emulator measures each candidate on, before the full sweep of the best.
const EMULATOR_SAMPLE_COUNT: u64 = 1 << 18;
/// The emulator compiles this many candidates at a time, cheapest first, and stops at the first that meets the budget.
const EMULATOR_BATCH_SIZE: usize = 6;
/// The largest range on which the emulator also measures CUDA's own functions.
const MAX_EMULATED_COMPARISON_INPUTS: u128 = 1 << 22;
/// The largest range that is swept in full. Two f32 arguments exceed it.
const MAX_EXHAUSTIVE_INPUTS: u128 = 1 << 32;
const MAX_ALTERNATIVE_COUNT: usize = 7;

pub struct GeneratedKernel {
    /// Whether the budget holds on every input of the range. Otherwise the kernel is the closest candidate.
    pub met: bool,
    pub candidates: usize,
    /// The kernel's file.
    pub source: String,
    /// The advice to use `precise`, if that is faster and meets the budget too.
    pub advice: Option<String>,
    /// The detailed lines of the file's header.
    pub facts: Vec<String>,
    /// The kernel as `generated`, beside precise, fast and the best other candidates.
    pub run: Run,
}

/// The other candidates for which no candidate is both about as fast and more accurate.
fn list_alternatives(candidates: &[MeasuredCandidate]) -> Vec<Path> {
    let get_error = |measured: &MeasuredCandidate| {
        measured.row.accuracy.as_ref().and_then(|accuracy| accuracy.max_ulp).map_or(f64::INFINITY, |ulps| ulps.0)
    };
    let is_pareto_optimal = |measured: &&MeasuredCandidate| {
        let dominates =
            |other: &MeasuredCandidate| other.speed > measured.speed * 0.98 && get_error(other) < get_error(measured);
        measured.error_ratio.is_finite() && !candidates.iter().any(dominates)
    };
    let alternatives = (1..=MAX_ALTERNATIVE_COUNT).zip(candidates[1..].iter().filter(is_pareto_optimal));
    alternatives.map(|(number, measured)| make_path(&measured.candidate, &format!("generated-{number}"))).collect()
}

/// The selection of a kernel for one request.
struct Selection<'a> {
    comparison: &'a Comparison,
    optimizer: KernelOptimizer<'a>,
    input_count: u128,
    /// The best is first.
    candidates: Vec<MeasuredCandidate>,
}

impl Selection<'_> {
    /// The estimated slots of `precise` and of the best candidate. `None` on a GPU.
    fn estimate_slots(&self) -> Result<Option<[f64; 2]>> {
        let Some(model) = &self.optimizer.cost_model else { return Ok(None) };
        let precise = model.estimate_slots(&self.optimizer.task.problem, &[Builtin::Precise.into()])?[0];
        Ok(precise.map(|slots| [slots, self.candidates[0].speed.recip()]))
    }

    /// The paths of the stored run. On the emulator, a large range gets only those that the report needs.
    fn list_final_paths(&mut self) -> Result<Vec<Path>> {
        let (winner, precise) = (make_path(&self.candidates[0].candidate, "generated"), Path::from(Builtin::Precise));
        let (goal, format) = (self.optimizer.task.goal, self.optimizer.task.reference.result);
        let is_emulated = self.optimizer.cost_model.is_some();
        if is_emulated && self.input_count > MAX_EMULATED_COMPARISON_INPUTS {
            let is_precise_faster = self.estimate_slots()?.is_some_and(|[precise, generated]| precise < generated);
            let may_precise_win = is_precise_faster
                && self
                    .optimizer
                    .measure_path(precise.clone(), false)?
                    .is_some_and(|row| goal.compute_error_ratio(&row, format) <= 1.0);
            return Ok(may_precise_win.then_some(precise).into_iter().chain([winner]).collect());
        }
        let fast_math = Path { switches: vec![Switch::FastMath], ..winner.clone() };
        let mut paths = vec![precise, Builtin::Fast.into(), winner, fast_math];
        if !is_emulated {
            let op = &self.optimizer.task.problem.op;
            if let Some(stem) = op.stem().filter(|_| goal == Goal::CorrectlyRounded && op.arity() == 1) {
                paths.push(Path::kernel(&format!("through-f64=cuda:(float){stem}((double)(float)x)"), &[])?);
            }
            paths.extend(list_alternatives(&self.candidates));
        }
        Ok(paths)
    }

    /// Measures the best candidate on every input of the range, if there are few enough.
    fn run_final_sweep(&mut self) -> Result<Run> {
        let mut comparison = Comparison { paths: Some(self.list_final_paths()?), ..self.comparison.clone() };
        if self.input_count <= MAX_EXHAUSTIVE_INPUTS {
            (comparison.inputs.kind, comparison.inputs.samples) = (Some(InputKind::All), None);
        }
        comparison.timing &= self.optimizer.cost_model.is_none();
        let mut run = comparison.run(&mut ())?;
        comparison.cancellation.check()?;
        for row in run.rows.iter_mut().filter(|row| row.path == "through-f64") {
            row.origin = Some(KernelOrigin::Fitted { code: None, is_winner: false });
        }
        Ok(run)
    }

    /// Sweeps the best measured candidate until one meets the budget. Returns its run, or `None` if none is left.
    fn find_passing_run(&mut self) -> Result<Option<Run>> {
        loop {
            self.optimizer.improve(&mut self.candidates)?;
            self.optimizer.sort(&mut self.candidates);
            if self.candidates[0].error_ratio > 1.0 {
                return Ok(None);
            }
            let run = self.run_final_sweep()?;
            let Some(row) = find_generated_row(&run) else { return Ok(Some(run)) };
            self.optimizer.record_full_sweep(&mut self.candidates[0], row.clone());
            if self.candidates[0].error_ratio <= 1.0 {
                return Ok(Some(run));
            }
        }
    }

    /// The run of the fastest candidate that meets the budget, or else of the closest.
    fn select(&mut self) -> Result<Run> {
        let mut unmeasured = self.optimizer.task.list_candidates();
        ensure!(
            !unmeasured.is_empty(),
            InvalidArgument,
            "the generator has no template for {}; it needs a smooth op of one argument, on a finite --range that is not too wide",
            self.optimizer.task.problem
        );
        let mut batch_size = unmeasured.len();
        if self.optimizer.cost_model.is_some() {
            self.optimizer.discard_inaccurate(&mut unmeasured);
            batch_size = EMULATOR_BATCH_SIZE;
        }
        for batch in unmeasured.chunks(batch_size) {
            self.candidates.extend(self.optimizer.measure(batch.into(), true)?);
            if let Some(run) = self.find_passing_run()? {
                return Ok(run);
            }
        }
        self.run_final_sweep()
    }
}

fn find_generated_row(run: &Run) -> Option<&Row> {
    run.rows.iter().find(|row| row.path == "generated")
}

impl Comparison {
    /// Fits a kernel to the one problem of this comparison, on its range. The kernel is safe outside the range.
    ///
    /// On the emulator, a cost model ranks the candidates in place of their measured speed.
    ///
    /// ```
    /// use ulpscope::{measure::{Comparison, Goal, Language, Order}, number::Dtype, ops::Problem};
    ///
    /// let mut comparison = Comparison::new(vec![Problem::named("exp", Dtype::F16)?]);
    /// comparison.inputs.range = Some("-1..1".into());
    /// let order = Order { goal: Goal::MaxUlp(1.0), allows_hardware: false, language: Language::Cuda };
    ///
    /// let generated = comparison.generate(order, &mut ())?;
    /// assert!(generated.met && generated.source.contains("float generated_exp(float x)"));
    /// # anyhow::Ok(())
    /// ```
    pub fn generate(&self, order: Order, observer: &mut dyn Observer) -> Result<GeneratedKernel> {
        self.generate_kernel(order, false, observer)
    }

    /// As [`Self::generate`], with no guard: an input outside the range may give any result.
    pub fn generate_assuming_range(&self, order: Order, observer: &mut dyn Observer) -> Result<GeneratedKernel> {
        self.generate_kernel(order, true, observer)
    }

    fn generate_kernel(
        &self,
        order: Order,
        assumes_range: bool,
        observer: &mut dyn Observer,
    ) -> Result<GeneratedKernel> {
        let [problem] = &self.problems[..] else { bail!(InvalidArgument, "generate takes one op and one dtype") };
        ensure!(
            approximation::supports_dtype(problem.dtype),
            InvalidArgument,
            "the generator makes f32, f16 and bf16 kernels, not {}",
            problem.dtype
        );
        ensure!(
            problem.is_plain(),
            InvalidArgument,
            "the generator makes no kernel for {problem}: it needs an f32, f16 or bf16 result of an op other than cast, \
             without --rounding and --overflow"
        );
        let goal_tolerance =
            if let Goal::Tolerance(tolerance) = order.goal { Some(ToleranceSpec::Fixed(tolerance)) } else { None };
        let comparison = &Self { tolerance: goal_tolerance.or(self.tolerance), ..self.clone() };
        comparison.validate()?;
        let mut job = Job { profile: false, ..comparison.create_job(problem, &[]) };
        let ranges = job.resolve_inputs(BackendKind::Gpu)?.ranges;
        let mut session = self.create_session(&[Builtin::Generated.into()], vec![job.clone()]);
        session.start()?;

        // Only correct rounding is within half an ULP, and no smaller error is possible.
        let goal = if matches!(order.goal, Goal::MaxUlp(..=0.5)) { Goal::CorrectlyRounded } else { order.goal };
        let axis = ranges.axes()[0];
        let mut task = Task::new(problem, axis.lo..=axis.hi, goal)?;
        (task.allows_sfu, task.assumes_range) = (order.allows_hardware, assumes_range);
        let cost_model =
            (session.get_backend_kind()? != BackendKind::Gpu).then(|| CostModel::new(&self.tools)).transpose()?;
        if cost_model.is_some() {
            (job.inputs.kind, job.inputs.samples) = (None, Some(EMULATOR_SAMPLE_COUNT));
        }
        let input_count = ranges.size();
        let optimizer = KernelOptimizer::new(task, job, ranges, session, cost_model, observer);
        let mut selection = Selection { comparison, optimizer, input_count, candidates: Vec::new() };
        let run = selection.select()?;

        let MeasuredCandidate { candidate: winner, row, .. } = &selection.candidates[0];
        let unrestricted_row = match row.range {
            Some(_) => selection.optimizer.measure_path(make_path(winner, "generated"), true)?,
            None => None,
        };
        let estimated_slots = selection.estimate_slots()?;
        let report = KernelReport::new(&run, problem, order.goal, estimated_slots)?;
        let (advice, mut facts) = (report.format_advice(), report.list_facts(winner.guard, unrestricted_row.as_ref()));
        if order.language == Language::Triton && winner.kernel.has_branch() {
            facts.push(
                "Triton computes both sides of the kernel's branch, so it is slower than the CUDA form measured here."
                    .into(),
            );
        }
        let name = problem.op.get_function_name();
        let (comment, code) = match order.language {
            Language::Cuda => ("//", winner.kernel.emit_cuda(&name, problem.dtype)),
            Language::Triton => ("#", winner.kernel.emit_triton(&name)),
        };
        let summary = [report.format_summary(), facts[0].clone(), String::new()];
        let format_comment = |line: &String| {
            format!("{comment} {}", line.replace(char::is_control, " ")).trim_end_matches(['\\', ' ']).to_string()
                + "\n"
        };
        let header: String = advice.iter().chain(&summary).chain(&facts[1..]).map(format_comment).collect();
        let (met, candidates) = (report.is_met(), selection.candidates.len());
        Ok(GeneratedKernel { met, candidates, source: format!("{header}\n{code}"), advice, facts, run })
    }
}
