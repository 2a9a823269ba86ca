//! Defines the inputs of a run. Input i depends only on the configuration, the seed and i.

mod file;
#[allow(unsafe_code)]
mod generator;
mod normal;
mod part;
mod plan;
mod range;
mod shard;
mod spec;
mod tensor;
mod tensor_file;
#[cfg(test)]
mod tests;
mod text_file;

pub use file::{FileInputs, InputFile, InputSource};
pub use normal::NormalDistribution;
pub use part::{InputOrigin, InputPart};
pub use plan::{Axis, Family, Plan};
pub use range::Ranges;
pub use shard::Shard;
pub use spec::{InputKind, InputSet, InputSpec};
