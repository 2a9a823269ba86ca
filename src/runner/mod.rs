//! Runs jobs on a backend, in this process or in a worker process that can be killed.

mod diff;
mod engine;
mod job;
mod measurement;
mod profile;
mod session;
mod worker;

pub use engine::{BackendChoice, Engine, Tools};
pub use job::{BackendKind, Job, convert_error_to_status};
pub use session::Session;
pub use worker::{Codes, Request, WORKER_COMMAND, serve};
