//! The client of an engine, wherever it runs. It enforces timeouts and cancellation.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use super::{
    BackendKind, Engine, Job, Request, Tools, WORKER_COMMAND,
    worker::{Event, Reply},
};
use crate::{
    accuracy::{COMPILING, Progress},
    error::{Error, Result, bail, ensure},
    results::Environment,
    util::{CancellationToken, POLL_INTERVAL, subprocess::JsonLinesClient},
};

/// How long a worker may send nothing, unless the user's limit is longer. Compilation counts against this alone.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

/// The user's time limit for a request. It counts from the first progress, and not while the engine compiles.
struct Deadline {
    limit: Option<Duration>,
    /// The time that counted before `resume_time`.
    counted_time: Duration,
    /// `None` during a compilation.
    resume_time: Option<Instant>,
}

impl Deadline {
    fn new(limit: Option<Duration>) -> Self {
        Self { limit, counted_time: Duration::ZERO, resume_time: None }
    }

    fn get_elapsed_time(&self) -> Duration {
        self.counted_time + self.resume_time.map_or(Duration::ZERO, |time| time.elapsed())
    }

    /// Pauses on [`COMPILING`]. On a fraction, resumes and passes it to `progress`.
    fn record_progress(&mut self, fraction: f64, progress: Progress) -> Result<()> {
        (self.counted_time, self.resume_time) = (self.get_elapsed_time(), (!fraction.is_nan()).then(Instant::now));
        if fraction.is_nan() { Ok(()) } else { progress(fraction) }
    }

    fn check(&self) -> Result<()> {
        if let Some(limit) = self.limit.filter(|&limit| self.get_elapsed_time() > limit) {
            bail!(
                Timeout,
                "it exceeded the time limit of {} s; raise --time-limit, or take fewer inputs",
                limit.as_secs_f64()
            );
        }
        Ok(())
    }
}

enum Connection {
    Closed,
    /// The worker has been asked to open its backend, and has yet to reply.
    Opening(JsonLinesClient),
    Worker(JsonLinesClient),
    InProcess(Box<Engine>),
}

/// After an error in a worker, the next request gets a new worker.
pub struct Session {
    tools: Tools,
    /// The jobs to compile for when the backend opens.
    upcoming_jobs: Vec<Job>,
    connection: Connection,
    environment: Environment,
    cancellation: CancellationToken,
}

fn receive_reply(
    worker: &mut JsonLinesClient,
    limit: Option<Duration>,
    cancellation: &CancellationToken,
    progress: Progress,
) -> Result<Reply> {
    let (mut deadline, mut last_event) = (Deadline::new(limit), Instant::now());
    let idle_timeout = IDLE_TIMEOUT.max(limit.unwrap_or_default());
    loop {
        cancellation.check().and_then(|()| deadline.check())?;
        ensure!(
            last_event.elapsed() <= idle_timeout,
            Timeout,
            "it made no progress within the time limit of {} s; give a longer --time-limit",
            idle_timeout.as_secs()
        );
        let fraction = match worker.receive(POLL_INTERVAL)? {
            Some(Event::Progress(fraction)) => fraction,
            Some(Event::Compiling) => COMPILING,
            Some(Event::Done(outcome)) => return *outcome,
            None => continue,
        };
        last_event = Instant::now();
        deadline.record_progress(fraction, progress)?;
    }
}

impl Session {
    /// A session on the backend that `tools` selects, which will compile ahead for `upcoming_jobs`. Nothing starts yet.
    pub fn new(tools: &Tools, upcoming_jobs: Vec<Job>, cancellation: &CancellationToken) -> Self {
        let (connection, environment) = (Connection::Closed, Environment::default());
        Self { tools: tools.clone(), upcoming_jobs, connection, environment, cancellation: cancellation.clone() }
    }

    /// A session for the `host` path, in this process.
    pub fn on_host(cancellation: &CancellationToken) -> Self {
        let (environment, connection) = (Engine::Host.get_environment(), Connection::InProcess(Engine::Host.into()));
        Self { connection, environment, ..Self::new(&Tools::default(), Vec::new(), cancellation) }
    }

    /// Starts the worker, if there is to be one, and does not wait for it.
    pub fn start(&mut self) -> Result<()> {
        if let (Connection::Closed, Some(program)) = (&self.connection, &self.tools.worker) {
            let mut worker = JsonLinesClient::spawn(|directory| {
                let mut command = Command::new(program);
                command.arg(WORKER_COMMAND).env("TMPDIR", directory);
                Ok(command)
            })?;
            worker.send(&Request::Open(self.tools.clone(), std::mem::take(&mut self.upcoming_jobs)))?;
            self.connection = Connection::Opening(worker);
        }
        Ok(())
    }

    /// Opens the backend, unless it is open.
    pub fn open(&mut self) -> Result<&Environment> {
        self.start()?;
        self.connection = match std::mem::replace(&mut self.connection, Connection::Closed) {
            Connection::Opening(mut worker) => {
                let reply = receive_reply(&mut worker, None, &self.cancellation, &mut |_| Ok(()))?;
                self.environment = *Box::<Environment>::try_from(reply)?;
                Connection::Worker(worker)
            }
            Connection::Closed => {
                let engine = Engine::open(&self.tools, std::mem::take(&mut self.upcoming_jobs))?;
                self.environment = engine.get_environment();
                Connection::InProcess(engine.into())
            }
            open => open,
        };
        Ok(&self.environment)
    }

    /// Opens the backend, and tells which it is.
    pub fn get_backend_kind(&mut self) -> Result<BackendKind> {
        Ok(match self.open()? {
            Environment { emulated: true, .. } => BackendKind::Emulator,
            Environment { arch: Some(_), .. } => BackendKind::Gpu,
            _ => BackendKind::Host,
        })
    }

    pub fn send_request<T: TryFrom<Reply, Error = Error>>(
        &mut self,
        request: &Request,
        limit: Option<Duration>,
        progress: Progress,
    ) -> Result<T> {
        self.open()?;
        let reply = match &mut self.connection {
            Connection::Worker(worker) => {
                worker.send(request).and_then(|()| receive_reply(worker, limit, &self.cancellation, progress))
            }
            Connection::InProcess(engine) => {
                let mut deadline = Deadline::new(limit);
                engine.handle_request(request, &mut |fraction| {
                    self.cancellation.check().and_then(|()| deadline.check())?;
                    deadline.record_progress(fraction, progress)
                })
            }
            Connection::Closed | Connection::Opening(_) => bail!(Internal, "the session is not open"),
        };
        if reply.as_ref().is_err_and(|error| !error.is_unavailable())
            && matches!(self.connection, Connection::Worker(_))
        {
            self.connection = Connection::Closed;
        }
        reply?.try_into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compilation_does_not_count_against_the_limit() {
        let (mut deadline, mut fractions) = (Deadline::new(Some(Duration::from_millis(200))), Vec::new());
        let mut record_and_wait = |fraction: f64| {
            let mut progress = |fraction| {
                fractions.push(fraction);
                Ok(())
            };
            deadline.record_progress(0.0, &mut progress)?;
            deadline.record_progress(0.5 + 0.25 * fraction, &mut progress)?;
            std::thread::sleep(Duration::from_millis(210));
            deadline.check()
        };
        assert_eq!(record_and_wait(COMPILING), Ok(()));
        assert!(matches!(record_and_wait(1.0), Err(Error::Timeout(_))));
        assert_eq!(fractions, [0.0, 0.0, 0.75]);
    }
}
