//! Defines the result of comparing two paths bit for bit.

use serde::{Deserialize, Serialize};

use super::{ErrorValue, InputInterval, InstructionCounts, Timing};
use crate::number::{Dtype, Value};

/// An input at which the two paths differ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DiffExample {
    pub x: Vec<Value>,
    pub results: [Value; 2],
    pub ulps: [Option<ErrorValue>; 2],
    pub exact: String,
    /// The name of the closer path, if one is.
    pub closer: Option<String>,
}

/// The largest difference between two finite outputs, and the first input that has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MaxDifference<T> {
    pub value: T,
    #[serde(flatten)]
    pub example: DiffExample,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PathDiff {
    pub problem: String,
    pub paths: [String; 2],
    pub devices: [String; 2],
    /// `None` if the range is unrestricted.
    pub range: Option<Vec<[Value; 2]>>,
    pub inputs: u64,
    pub exhaustive: bool,
    /// The inputs at which the outputs' bits differ, with all NaNs as one value.
    pub differing: u64,
    /// Of those, the inputs at which each path is the closer.
    pub closer: [u64; 2],
    /// The inputs at which both are as close, or both have the wrong class.
    pub neither: u64,
    pub undecided: u64,
    /// The differing inputs at which an output is NaN or infinite. No maximum covers them.
    pub class_mismatches: u64,
    /// In steps between values of the dtype.
    pub max_distance: Option<MaxDifference<u64>>,
    pub max_abs: Option<MaxDifference<ErrorValue>>,
    /// The index and type of the argument that `intervals` refer to.
    pub axis: (usize, Dtype),
    pub intervals: Vec<InputInterval>,
    pub examples: Vec<DiffExample>,
    /// `Some` if both paths were timed on a GPU.
    pub timings: Option<[Timing; 2]>,
    /// The second path's throughput over the first's: in registers, or from memory if either has only that.
    pub speed_ratio: Option<f64>,
    /// `Some` on the emulator, in place of `timings`.
    pub instructions: Option<[InstructionCounts; 2]>,
}

impl PathDiff {
    pub(crate) fn set_timings(&mut self, timings: [Timing; 2]) {
        let [first, second] = &timings;
        let speeds = first.compute_gops.zip(second.compute_gops).or(first.stream_gops.zip(second.stream_gops));
        (self.speed_ratio, self.timings) = (speeds.map(|(first, second)| second / first), Some(timings));
    }
}
