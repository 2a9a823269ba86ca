//! The protocol between a session and its engine, and the worker process that serves it.
//!
//! A CUDA fault ends its process, and a running kernel can only be killed, so kernels run in workers. The parent writes
//! one request a line. The worker answers with progress events, and then one reply.

use std::{io, time::Instant};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{Engine, Job, Tools};
use crate::{
    accuracy::Progress,
    error::{Error, Result, error},
    number::Input,
    ops::Problem,
    paths::Path,
    results::{Environment, PathDiff, Row},
    util::{POLL_INTERVAL, subprocess::ReplyWriter},
};

/// The hidden command that makes `ulpscope` a worker.
pub const WORKER_COMMAND: &str = "worker";

/// Bit patterns. They are serialized as one string of hex digits, which is many times faster than a list of numbers.
pub struct Codes(pub Vec<u64>);

impl Serialize for Codes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut digits = vec![0; 2 * size_of_val(&self.0[..])];
        hex::encode_to_slice(bytemuck::cast_slice::<_, u8>(&self.0), &mut digits).map_err(ser::Error::custom)?;
        serializer.serialize_str(str::from_utf8(&digits).map_err(ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Codes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let digits = <&str>::deserialize(deserializer)?;
        let mut codes = vec![0; digits.len() / (2 * size_of::<u64>())];
        hex::decode_to_slice(digits, bytemuck::cast_slice_mut(&mut codes)).map_err(de::Error::custom)?;
        Ok(Self(codes))
    }
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Opens the backend, and starts to compile for these jobs.
    Open(Tools, Vec<Job>),
    Measure(Job),
    /// Each input has one code for each argument of the op.
    Outputs(Problem, Path, Codes),
    Diff(Job),
}

/// The reply to the [`Request`] of the same name.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Open(Box<Environment>),
    Measure(Vec<Row>),
    Outputs(Codes),
    Diff(Box<PathDiff>),
}

macro_rules! convert_replies {
    ($($variant:ident: $content:ty),*) => {$(
        impl TryFrom<Reply> for $content {
            type Error = Error;

            fn try_from(reply: Reply) -> Result<Self> {
                let Reply::$variant(content) = reply else { return Err(error!(Internal, "a worker's reply does not match its request")) };
                Ok(content)
            }
        }
    )*};
}

convert_replies!(Open: Box<Environment>, Measure: Vec<Row>, Outputs: Codes, Diff: Box<PathDiff>);

#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    /// The fraction of the request that is done. The first comes when its kernels are compiled.
    Progress(f64),
    /// The worker compiles until its next event.
    Compiling,
    Done(Box<Result<Reply>>),
}

impl Request {
    pub fn from_inputs(problem: &Problem, path: &Path, inputs: &[Input]) -> Self {
        let arity = problem.op.arity();
        let codes = inputs.iter().flat_map(|input| &input[..arity]).copied().collect();
        Self::Outputs(problem.clone(), path.clone(), Codes(codes))
    }
}

impl Engine {
    pub(super) fn handle_request(&mut self, request: &Request, progress: Progress) -> Result<Reply> {
        Ok(match request {
            Request::Open(tools, jobs) => {
                *self = Self::open(tools, jobs.clone())?;
                Reply::Open(self.get_environment().into())
            }
            Request::Measure(job) => Reply::Measure(self.measure(job, progress)?),
            Request::Outputs(problem, path, Codes(codes)) => {
                let compute_outputs = self.load_function(problem, path)?;
                progress(0.0)?;
                let to_input = |codes: &[u64]| std::array::from_fn(|index| codes.get(index).copied().unwrap_or(0));
                let inputs: Vec<Input> = codes.chunks(problem.op.arity()).map(to_input).collect();
                Reply::Outputs(Codes(compute_outputs(&inputs)?))
            }
            Request::Diff(job) => Reply::Diff(self.diff_paths(job, progress)?.into()),
        })
    }
}

/// Serves requests from standard input until it ends.
pub fn serve() -> Result<()> {
    let (mut writer, mut engine) = (ReplyWriter::take_stdout()?, Engine::Host);
    for line in io::stdin().lines() {
        let mut last_event: Option<Instant> = None;
        let mut send_progress = |fraction: f64| {
            if fraction.is_nan() {
                last_event = None;
                return writer.send(&Event::Compiling);
            }
            if last_event.is_some_and(|time| time.elapsed() < POLL_INTERVAL) {
                return Ok(());
            }
            last_event = Some(Instant::now());
            writer.send(&Event::Progress(fraction))
        };
        let outcome = engine.handle_request(&serde_json::from_str(&line?)?, &mut send_progress);
        writer.send(&Event::Done(outcome.into()))?;
    }
    Ok(())
}
