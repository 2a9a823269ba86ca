//! The library's entry points: a [`Comparison`] measures paths, evaluates one input, or compares two paths.

mod compare;
mod diff;
mod dump;
mod eval;
mod verify;

pub use compare::{Comparison, Observer};
pub use eval::{EvalRow, Evaluation};
pub use verify::{EmulatorCheck, EmulatorDifference, verify_emulator};

pub use crate::{
    approximation::{Goal, Language, Order},
    results::{DiffExample, MaxDifference, PathDiff},
    runner::{BackendChoice, Tools},
};
