//! A whole run: assigns paths to sessions, and isolates the paths that fail.

use std::time::Duration;

use crate::{
    accuracy::Progress,
    error::{Result, ensure},
    inputs::InputSpec,
    number::ToleranceSpec,
    ops::Problem,
    paths::Path,
    results::{Environment, ReferenceMethod, Row, Run},
    runner::{BackendKind, Job, Request, Session, Tools, convert_error_to_status},
    util::CancellationToken,
};

/// How many workers start at once, before their turn.
const EARLY_WORKER_COUNT: usize = 3;
/// What a timed search's limit is raised by, for its fixed sample and its timing.
const SEARCH_ALLOWANCE: Duration = Duration::from_secs(60);

/// Receives a run's events. `()` ignores them.
pub trait Observer {
    /// `fraction` of the work on `problem` is done, which is number `index` of `count`.
    fn progress(&mut self, _problem: &Problem, _index: usize, _count: usize, _fraction: f64) {}

    /// The run has gained rows. An error stops it.
    fn rows(&mut self, _run: &Run) -> Result<()> {
        Ok(())
    }
}

impl Observer for () {}

/// What `compare` measures, and how.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub problems: Vec<Problem>,
    /// `None` for the default paths.
    pub paths: Option<Vec<Path>>,
    pub inputs: InputSpec,
    pub reference: ReferenceMethod,
    /// What each output is tested against, for the rows' `tolerance_failures`.
    pub tolerance: Option<ToleranceSpec>,
    /// Time each kernel on a GPU, or count its instructions on the emulator.
    pub timing: bool,
    /// Also evaluate each kernel on a grid over the working range, for the plots and the recommendations.
    pub profile: bool,
    /// The time that one op may take on one path, once compiled. Only [`Tools::worker`] can stop a GPU that hangs.
    pub time_limit: Option<Duration>,
    /// How many inputs MPFR audits in each sweep.
    pub audit_samples: u64,
    pub tools: Tools,
    /// It is stored with the results.
    pub command: String,
    /// Cancelling a clone of it stops this comparison.
    pub cancellation: CancellationToken,
}

impl Comparison {
    /// The default paths on the default inputs, with timing, in this process.
    pub fn new(problems: Vec<Problem>) -> Self {
        Self {
            problems,
            paths: None,
            inputs: InputSpec::default(),
            reference: ReferenceMethod::Screen,
            tolerance: None,
            timing: true,
            profile: true,
            time_limit: None,
            audit_samples: 2048,
            tools: Tools::default(),
            command: String::new(),
            cancellation: CancellationToken::default(),
        }
    }

    pub(super) fn get_paths(&self) -> Vec<Path> {
        self.paths.clone().unwrap_or_else(|| Path::get_defaults_for(&self.problems))
    }

    pub(crate) fn create_job(&self, problem: &Problem, paths: &[Path]) -> Job {
        let Self { reference, timing, audit_samples, .. } = *self;
        Job {
            problem: problem.clone(),
            paths: paths.into(),
            inputs: self.inputs.clone(),
            reference,
            tolerance: self.tolerance.map(|tolerance| tolerance.resolve(problem.result_type())),
            timing,
            profile: self.profile,
            audit_samples,
        }
    }

    /// A session that can run `paths`. It needs no device or compiler if they are all `host`.
    pub(crate) fn create_session(&self, paths: &[Path], upcoming_jobs: Vec<Job>) -> Session {
        match paths.iter().all(Path::is_host) {
            true => Session::on_host(&self.cancellation),
            false => Session::new(&self.tools, upcoming_jobs, &self.cancellation),
        }
    }

    /// Rejects bad ranges and files before any work.
    pub fn validate(&self) -> Result<()> {
        ensure!(!self.problems.is_empty(), InvalidArgument, "there is no op to measure");
        self.tolerance.map_or(Ok(()), ToleranceSpec::validate)?;
        for dtype in
            self.problems.iter().map(Problem::result_type).filter(|_| self.tolerance == Some(ToleranceSpec::Torch))
        {
            ensure!(
                !dtype.is_storage_only(),
                InvalidArgument,
                "--tolerance torch has no default for {dtype}; give --atol or --rtol"
            );
        }
        self.problems
            .iter()
            .try_for_each(|problem| self.create_job(problem, &[]).resolve_inputs(BackendKind::Gpu).map(drop))
    }

    /// The paths in groups that share a session: ulpscope's own first, then each frontend and each user's kernel, so
    /// that a fault in one cannot affect another, and `host` last.
    fn group_paths(&self, paths: &[Path]) -> Vec<(Vec<Path>, Session)> {
        let get_key = |path: &Path| (path.is_host(), path.get_worker_key().filter(|_| self.tools.worker.is_some()));
        let mut paths = paths.to_vec();
        paths.sort_by_cached_key(get_key);
        let attach_session = |group: &[Path]| {
            let jobs = self.problems.iter().map(|problem| self.create_job(problem, group)).collect();
            (group.to_vec(), self.create_session(group, jobs))
        };
        paths.chunk_by(|first, second| get_key(first) == get_key(second)).map(attach_session).collect()
    }

    /// Measures every path on every problem.
    ///
    /// A path that fails affects only its own row. After a cancellation, the rows so far are returned as a run that is
    /// not complete.
    pub fn run(&self, observer: &mut dyn Observer) -> Result<Run> {
        self.validate()?;
        let paths = self.get_paths();
        let mut groups = self.group_paths(&paths);
        groups.iter_mut().take(EARLY_WORKER_COUNT).try_for_each(|(_, session)| session.start())?;

        let date = jiff::Timestamp::now().strftime("%F").to_string();
        let get_order = |row: &Row| {
            let problem_index = self.problems.iter().position(|problem| {
                (&problem.op.name, problem.dtype, problem.out_dtype, problem.rounding, problem.overflow)
                    == (&row.op, row.dtype, row.out_dtype, row.rounding, row.overflow)
            });
            (problem_index, paths.iter().position(|path| path.to_string() == row.path))
        };
        let (mut run, job_count) = (Run { interrupted: true, ..Run::default() }, groups.len() * self.problems.len());
        let outcome: Result<()> = groups.into_iter().enumerate().try_for_each(|(group_index, (group, mut session))| {
            for (job_index, problem) in (group_index * self.problems.len()..).zip(&self.problems) {
                let (command, date, tool_paths) = (self.command.clone(), date.clone(), self.tools.to_tool_paths());
                let mut environment = Environment { command, date, tool_paths, ..session.open()?.clone() };
                let mut progress = |fraction: f64| {
                    observer.progress(problem, job_index, job_count, fraction);
                    Ok(())
                };
                let rows = self.measure_job(&mut session, self.create_job(problem, &group), &mut progress)?;
                environment.compilers.extend(rows.iter().flat_map(|row| row.tools.clone()));
                let index = run.add_environment(&environment);
                run.rows.extend(rows.into_iter().map(|row| Row {
                    environment: index,
                    device: environment.device.clone(),
                    ..row
                }));
                run.rows.sort_by_cached_key(get_order);
                run.apply_budget(None);
                observer.rows(&run)?;
            }
            Ok(())
        });
        (run.complete, run.interrupted) = (outcome.is_ok(), outcome.is_err());
        outcome.or_else(|error| if error.is_cancelled() { Ok(()) } else { Err(error) })?;
        Ok(run)
    }

    /// If several paths fail together, each runs again alone, to find the one at fault.
    fn measure_job(&self, session: &mut Session, job: Job, progress: Progress) -> Result<Vec<Row>> {
        let search_time = self.inputs.search_time.map_or(Duration::ZERO, |time| time + SEARCH_ALLOWANCE);
        let limit = self.time_limit.map(|limit| (limit + search_time).saturating_mul(job.paths.len() as u32));
        let backend = session.get_backend_kind()?;
        let error = match session.send_request(&Request::Measure(job.clone()), limit, progress) {
            Err(error) if !error.is_cancelled() => error,
            outcome => return outcome,
        };
        if let [path] = &job.paths[..] {
            let (status, reason) = convert_error_to_status(&error);
            return Ok(vec![Row { status, reason, ..job.create_empty_row(path, &job.resolve_inputs(backend)?) }]);
        }
        let measure_alone =
            |path: &Path| self.measure_job(session, Job { paths: vec![path.clone()], ..job.clone() }, progress);
        Ok(job.paths.iter().map(measure_alone).collect::<Result<Vec<_>>>()?.concat())
    }
}
