//! Defines number formats, rounding, errors in ULP, and the conversion of numbers to and from text.

mod dtype;
mod format;
mod real;
mod rounding;
pub mod text;
mod tolerance;
mod truth;

pub use dtype::Dtype;
pub use format::{Encoding, Format};
pub use real::Real;
pub use rounding::{NanRule, Overflow, Rounding};
pub use text::Value;
pub use tolerance::{Tolerance, ToleranceOutcome, ToleranceSpec};
pub use truth::{OutputErrors, ReferenceValue};

/// The arguments of one input, as codes. Arguments that an op does not have are 0.
pub type Input = [u64; 3];

/// The names of an op's arguments.
pub const ARGUMENTS: [&str; 3] = ["x", "y", "z"];
