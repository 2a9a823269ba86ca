//! Defines a row: the self-contained result of one path for one op.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Accuracy, Count, RoundingPattern};
use crate::{
    emulator::ExecutionUnit,
    inputs::{Family, InputFile, InputKind, NormalDistribution},
    number::ARGUMENTS,
    number::{Dtype, Format, NanRule, Overflow, Rounding, Tolerance, Value},
};

/// Where the kernel of a path that is not built in comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum KernelOrigin {
    /// `--kernel NAME=definition`, with its `--kernel-flag` values and its `--signature`. A format 1 run that the
    /// library wrote has no definition.
    User { definition: Option<String>, flags: Vec<String>, signature: Option<String> },
    /// `--kernel definition`, which names an exported file.
    Exported { definition: String, is_user_kernel: bool },
    /// A candidate of `generate`, as CUDA source. Format 1 stored only the winner, in a file beside the run.
    Fitted { code: Option<String>, is_winner: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Ok,
    Unavailable,
    Failed,
}

/// The evaluator that outputs are compared with.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ReferenceMethod {
    /// The GPU's screen, with MPFR for what it cannot decide.
    #[default]
    Screen,
    /// MPFR on every input.
    Mpfr,
}

/// The shards that a row covers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shards {
    pub parts: Vec<u32>,
    pub of: u32,
}

/// The result of comparing a row with `--max-ulp` and its tolerance, whichever of them are given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BudgetResult {
    pub max_ulp: Option<f64>,
    pub met: bool,
    /// The budget was met on every input of the range, not only on samples.
    pub proved: bool,
    /// No other path that met it for this op is faster.
    pub fastest: bool,
}

/// Speeds, each with its noise: the standard deviation of the samples over their median.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub compute_gops: Option<f64>,
    pub compute_noise: Option<f64>,
    pub compute_per_sm_clock: Option<f64>,
    pub packed_gops: Option<f64>,
    pub packed_noise: Option<f64>,
    pub latency_cycles: Option<f64>,
    pub latency_noise: Option<f64>,
    pub stream_gops: Option<f64>,
    pub stream_noise: Option<f64>,
    /// The instructions that the loop adds to each call. `compute_gops` includes them.
    pub loop_instructions: Option<f64>,
    /// The cycles that the dependency chain adds to each call. `latency_cycles` excludes them.
    pub loop_cycles: Option<f64>,
    pub timing_range: Option<Vec<[Value; 2]>>,
}

/// The instructions in an emulated kernel's code, whether or not they run. They are not a measure of speed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstructionCounts {
    pub by_unit: BTreeMap<ExecutionUnit, u64>,
    /// The results that a thread computes with that code.
    pub results_per_thread: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub op: String,
    pub dtype: Dtype,
    pub out_dtype: Option<Dtype>,
    #[serde(default)]
    pub rounding: Rounding,
    #[serde(default)]
    pub overflow: Overflow,
    #[serde(default)]
    pub nan_rule: NanRule,
    pub path: String,
    pub status: Status,
    pub reason: Option<String>,
    /// The expression of a user's op.
    pub definition: Option<String>,
    /// An index into the run's environments.
    pub environment: usize,
    pub device: String,
    pub source: Option<String>,
    pub note: Option<String>,
    pub flags: Vec<String>,
    /// The versions of the tools that made the kernel, beside the environment's NVRTC.
    pub tools: BTreeMap<String, String>,
    pub kernel_hash: Option<String>,
    /// `None` for a built-in path or a compiler's.
    pub origin: Option<KernelOrigin>,
    /// `Some` in an emulated row, in place of its timing.
    pub instructions: Option<InstructionCounts>,
    pub reference: ReferenceMethod,
    pub input_kind: InputKind,
    pub input_file: Option<InputFile>,
    /// `Some` for [`InputKind::Normal`].
    pub distribution: Option<NormalDistribution>,
    /// `None` if the range is unrestricted.
    pub range: Option<Vec<[Value; 2]>>,
    pub seed: u64,
    /// The planned number of evaluations of all shards.
    pub samples: u64,
    /// The size of the fixed sample, without the search. `None` in a run of version 0.1.
    pub sampled: Option<u64>,
    /// `None` if the run is not sharded, or if all its shards are merged.
    pub shard: Option<Shards>,
    /// The index and type of the argument that binades and intervals refer to.
    pub axis: (usize, Dtype),
    pub inputs: u64,
    pub exhaustive: bool,
    /// The counts, the intervals and the hash include the evaluations of a search, as they did in format 1.
    #[serde(default)]
    pub counts_include_search: bool,
    pub sweep_seconds: Option<f64>,
    /// What `tolerance_failures` refers to.
    pub tolerance: Option<Tolerance>,
    /// `Some` if `--max-ulp` or a tolerance was given.
    pub budget: Option<BudgetResult>,
    /// The errors on the working range, if they were measured.
    pub profile: Option<super::ErrorProfile>,
    /// `Some` if the kernel misrounds, and its outputs match a known pattern.
    pub rounding_pattern: Option<RoundingPattern>,
    /// `Some` if and only if the status is ok.
    #[serde(flatten)]
    pub accuracy: Option<Accuracy>,
    #[serde(flatten)]
    pub timing: Timing,
}

impl Row {
    pub fn axis_format(&self) -> Format {
        self.axis.1.format()
    }

    pub fn axis_name(&self) -> &'static str {
        ARGUMENTS[self.axis.0.min(2)]
    }

    pub fn get_result_type(&self) -> Dtype {
        self.out_dtype.unwrap_or(self.dtype)
    }

    /// The format of the result type, with the row's modes.
    pub fn get_result_format(&self) -> Format {
        self.get_result_type().format().with_modes(self.rounding, self.overflow)
    }

    /// Whether the result has the type of the arguments, nearest-even rounding and no saturation, as published bounds assume.
    pub fn has_standard_result(&self) -> bool {
        self.get_result_format() == self.dtype.format()
    }

    /// `f32`, or `f32→f16` where the result has another type, and then each mode that is not the default.
    pub fn format_types(&self) -> String {
        let types = self.out_dtype.map_or(self.dtype.to_string(), |out| format!("{}→{out}", self.dtype));
        types + &self.get_result_format().describe_modes()
    }

    /// Such as `exp f32 precise`.
    pub fn label(&self) -> String {
        format!("{} {} {}", self.op, self.format_types(), self.path)
    }

    pub fn has_same_problem(&self, other: &Self) -> bool {
        (&self.op, self.dtype, self.out_dtype, &self.definition)
            == (&other.op, other.dtype, other.out_dtype, &other.definition)
            && (self.rounding, self.overflow) == (other.rounding, other.overflow)
    }

    /// Whether both rows have the same fixed sample, ignoring shards and the length of a search.
    pub fn has_same_samples(&self, other: &Self) -> bool {
        let seed = |row: &Self| (!matches!(row.input_kind, InputKind::All | InputKind::File)).then_some(row.seed);
        let file = |row: &Self| row.input_file.as_ref().map(|file| file.hash.clone());
        (self.input_kind, &self.range, self.samples, seed(self), file(self))
            == (other.input_kind, &other.range, other.samples, seed(other), file(other))
            && self.distribution == other.distribution
            && self.sampled.zip(other.sampled).is_none_or(|(left, right)| left == right)
    }

    /// Whether both rows have the same fixed sample and input count, ignoring shards.
    pub fn has_same_inputs(&self, other: &Self) -> bool {
        // The input count of a time-limited search varies between runs.
        let has_same_count = self.input_kind != InputKind::Search
            || self.shard.is_some()
            || self.inputs == other.inputs
            || self.inputs.min(other.inputs) == 0;
        has_same_count && self.has_same_samples(other)
    }

    /// Whether both rows have bit-identical outputs on the same inputs.
    pub fn has_same_outputs(&self, other: &Self) -> bool {
        // The hash covers the fixed sample. Identical kernels also have identical search results.
        let hash = |row: &Self| {
            row.accuracy
                .as_ref()
                .map(|accuracy| (accuracy.output_hash, accuracy.families.get(&Family::Searched).cloned()))
        };
        self.has_same_problem(other)
            && self.has_same_inputs(other)
            && self.shard == other.shard
            && hash(self).is_some()
            && hash(self) == hash(other)
    }

    /// Sets `exhaustive` if every input of the range was evaluated and decided.
    pub fn mark_exhaustive(&mut self) {
        let is_decided = self.accuracy.as_ref().is_some_and(|accuracy| accuracy.undecided == 0);
        self.exhaustive = is_decided && self.input_kind == InputKind::All && self.shard.is_none();
    }

    /// Whether `max_ulp`, subnormals included, is within the budget, with no wrong class and no undecided input.
    pub fn meets(&self, max_ulp: f64) -> bool {
        self.accuracy.as_ref().is_some_and(|accuracy| {
            let is_within = accuracy.max_ulp.map_or(self.inputs > 0, |ulps| ulps.0 <= max_ulp);
            is_within && !accuracy.has_any(Count::WrongClass) && !accuracy.has_any(Count::Undecided)
        })
    }

    /// Whether the row has a tolerance, and every input was decided and passed it.
    pub fn meets_tolerance(&self) -> bool {
        self.accuracy.as_ref().is_some_and(|accuracy| {
            let has_failures = accuracy.has_any(Count::ToleranceFailures) || accuracy.has_any(Count::Undecided);
            accuracy.tolerance_failures.is_some() && self.inputs > 0 && !has_failures
        })
    }

    /// Whether the row measures a kernel that the user wrote or had generated, which a check must cover.
    pub fn is_user_kernel(&self) -> bool {
        matches!(
            self.origin,
            Some(
                KernelOrigin::User { .. }
                    | KernelOrigin::Exported { is_user_kernel: true, .. }
                    | KernelOrigin::Fitted { is_winner: true, .. }
            )
        )
    }
}
