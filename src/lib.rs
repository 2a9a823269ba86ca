//! Measures how wrong and how fast each way of computing a math function on an NVIDIA GPU is.
//!
//! A [`measure::Comparison`] names [`ops`], [`paths`] and [`inputs`], and yields [`results`], which
//! [`report`] writes out. CUDA's paths run on a GPU, or on the emulator where there is none. `host` needs neither:
//!
//! ```
//! use ulpscope::{measure::Comparison, number::Dtype, ops::Problem, paths::Builtin};
//!
//! let mut comparison = Comparison::new(vec![Problem::named("log", Dtype::F32)?]);
//! comparison.paths = Some(vec![Builtin::Host.into()]);
//! comparison.inputs.range = Some("1..1.001".into());
//!
//! let run = comparison.run(&mut ())?;
//! assert!(run.rows[0].exhaustive && run.rows[0].meets(1.0));
//! # anyhow::Ok(())
//! ```

mod abi;
#[doc(hidden)]
pub mod accuracy;
mod approximation;
pub mod cli;
#[doc(hidden)]
pub mod emulator;
mod error;
#[doc(hidden)]
pub mod execution;
pub mod expr;
mod generate;
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod gpu;
pub mod inputs;
mod ir;
pub mod measure;
pub mod number;
pub mod ops;
pub mod paths;
pub mod report;
pub mod results;
#[doc(hidden)]
pub mod runner;
#[doc(hidden)]
pub mod timing;

mod util;

pub use error::{Error, Result};
pub use util::CancellationToken;
