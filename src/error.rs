//! The one error type of the library. It is serializable, so that it crosses from a worker process unchanged.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Match on [`Error::root_cause`], which skips any [`Error::Context`].
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// An option, a range, a number or a formula is malformed, or does not fit the others.
    #[error("{0}")]
    InvalidArgument(String),
    /// `hint` suggests the nearest name, and says where the names are listed.
    #[error("unknown {kind} {name:?}{hint}")]
    UnknownName { kind: String, name: String, hint: String },
    /// A file is malformed, or is over a size limit.
    #[error("{0}")]
    InvalidFile(String),
    /// Writing would replace a file, or the directory is in use.
    #[error("{0}")]
    OutputConflict(String),
    /// Runs or shards cannot be merged.
    #[error("{0}")]
    IncompatibleRuns(String),
    /// A path has no form of an op, on this device or with this toolkit.
    #[error("{0}")]
    Unavailable(String),
    /// The machine has no driver or no device. A driver that is present but fails is [`Error::Driver`].
    #[error("{0}")]
    NoGpu(String),
    #[error("live frameworks need CUDA IPC, which this GPU's driver lacks, as on Jetson")]
    NoIpc,
    #[error("{0}")]
    Driver(String),
    /// A compiler, a library or a header is missing or unusable.
    #[error("{0}")]
    Toolchain(String),
    /// A kernel does not compile.
    #[error("{0}")]
    Compile(String),
    /// A Python frontend reported an error.
    #[error("{0}")]
    Frontend(String),
    /// The emulator refused an instruction, or the kernel faulted on it.
    #[error("{0}")]
    Emulator(String),
    /// A child process ended without a reply. The text is the last line of its standard error.
    #[error("its process crashed: {0}")]
    Crashed(String),
    #[error("{0}")]
    Timeout(String),
    #[error("interrupted")]
    Cancelled,
    /// The kernel left outputs at their poison value.
    #[error("{0}")]
    UnwrittenOutput(String),
    #[error("{0}")]
    Nondeterministic(String),
    /// MPFR disagrees with the screen.
    #[error("{0}")]
    AuditFailed(String),
    /// The operating system or a library failed.
    #[error("{0}")]
    System(String),
    /// An invariant of ulpscope does not hold.
    #[error("{0}")]
    Internal(String),
    /// `cause`, with what was being done.
    #[error("{action}: {cause}")]
    Context { action: String, cause: Box<Self> },
}

impl Error {
    /// The error without its context.
    pub fn root_cause(&self) -> &Self {
        if let Self::Context { cause, .. } = self { cause.root_cause() } else { self }
    }

    pub fn is_unavailable(&self) -> bool {
        matches!(self.root_cause(), Self::Unavailable(_))
    }

    pub fn is_no_gpu(&self) -> bool {
        matches!(self.root_cause(), Self::NoGpu(_))
    }

    pub fn is_cancelled(&self) -> bool {
        matches!(self.root_cause(), Self::Cancelled)
    }
}

macro_rules! convert_errors {
    ($($variant:ident: $($source:ty),+;)*) => {$($(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::$variant(error.to_string())
            }
        }
    )+)*};
}

convert_errors! {
    InvalidArgument: std::ffi::NulError, std::num::ParseIntError;
    InvalidFile: serde_json::Error, csv::Error, hex::FromHexError, rawzip::Error, std::string::FromUtf8Error;
    Toolchain: libloading::Error;
    System: std::io::Error, polars::error::PolarsError, ctrlc::Error, tempfile::PathPersistError;
}

/// Adds what was being done to an error.
pub(crate) trait Context<T>: Sized {
    fn with_context<D: Display>(self, describe_action: impl FnOnce() -> D) -> Result<T>;

    fn context(self, action: impl Display) -> Result<T> {
        self.with_context(|| action)
    }
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn with_context<D: Display>(self, describe_action: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|cause| Error::Context { action: describe_action().to_string(), cause: Box::new(cause.into()) })
    }
}

/// An [`Error`] of the named variant, with a formatted message.
macro_rules! error {
    ($variant:ident, $($message:tt)+) => { $crate::error::Error::$variant(format!($($message)+)) };
}

/// Returns an [`error!`].
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::error::error!($($error)+)) };
}

/// Returns an [`error!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        match $condition {
            true => {}
            false => $crate::error::bail!($($error)+),
        }
    };
}

pub(crate) use {bail, ensure, error};
