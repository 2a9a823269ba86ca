//! One problem on some paths: the unit of work that an engine takes.

use serde::{Deserialize, Serialize};

use crate::{
    accuracy::{EvaluationContext, Route},
    error::{Error, Result},
    inputs::{InputKind, InputSet, InputSpec},
    number::Tolerance,
    ops::Problem,
    paths::{Caller, KernelSource, Path, PathOrigin, Purpose},
    results::{KernelOrigin, ReferenceMethod, Row, Shards, Status, Timing},
};

/// How many inputs a run takes by default: on a GPU's screen, on the CPU's, and where MPFR evaluates each.
const GPU_INPUT_COUNT: u64 = 1 << 32;
const CPU_INPUT_COUNT: u64 = 1 << 24;
const MPFR_INPUT_COUNT: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackendKind {
    Gpu,
    Emulator,
    Host,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub problem: Problem,
    pub paths: Vec<Path>,
    pub inputs: InputSpec,
    pub reference: ReferenceMethod,
    pub tolerance: Option<Tolerance>,
    pub timing: bool,
    pub profile: bool,
    pub audit_samples: u64,
}

impl Job {
    /// Whether the rows get an RMS, a relative L2 and a mean signed error even with no tolerance. Over all bit patterns of
    /// a wide type, the largest binades would decide them, so that sweep saves their cost.
    pub(super) fn has_moments(&self) -> bool {
        let models_data = matches!(self.inputs.kind, Some(InputKind::Uniform | InputKind::Normal | InputKind::File));
        models_data || self.inputs.range.is_some() || self.problem.dtype.format().byte_count() <= 2
    }

    pub(super) fn get_purpose(&self) -> Purpose {
        if self.timing { Purpose::Timed } else { Purpose::Sweep }
    }

    pub fn resolve_inputs(&self, backend: BackendKind) -> Result<InputSet> {
        let default_count = match (self.reference, backend) {
            (ReferenceMethod::Mpfr, _) => MPFR_INPUT_COUNT,
            (ReferenceMethod::Screen, BackendKind::Gpu) => GPU_INPUT_COUNT,
            (ReferenceMethod::Screen, BackendKind::Emulator | BackendKind::Host) => CPU_INPUT_COUNT,
        };
        self.inputs.resolve(&self.problem, default_count)
    }

    pub(super) fn create_context(&self, backend: BackendKind) -> Result<EvaluationContext> {
        let mut context = EvaluationContext::new(&self.problem, self.resolve_inputs(backend)?, self.audit_samples)?;
        // A fitted kernel is swept once, so compiling a fused kernel for it would take longer than it saves.
        if self.paths.iter().any(|path| matches!(path.source, KernelSource::Fitted { .. })) {
            context.first_route = Route::Memory;
        }
        Ok(context.with_statistics(self.has_moments(), self.tolerance))
    }

    fn get_origin(&self, path: &Path) -> Option<KernelOrigin> {
        Some(match path.get_origin()? {
            PathOrigin::User { definition, flags, signature } => {
                // The file descriptor of a Python callable is valid only during this command.
                let is_callable = definition.split_once(':').and_then(|(_, rest)| Caller::parse(rest)).is_some();
                KernelOrigin::User { definition: (!is_callable).then_some(definition), flags, signature }
            }
            PathOrigin::Exported { definition, is_user_kernel } => {
                KernelOrigin::Exported { definition, is_user_kernel }
            }
            PathOrigin::Fitted => KernelOrigin::Fitted {
                code: path.get_fitted_source(&self.problem),
                is_winner: path.to_string() == "generated",
            },
        })
    }

    /// The row of a path that has yet to run. Its environment and device are the caller's to set.
    pub fn create_empty_row(&self, path: &Path, inputs: &InputSet) -> Row {
        let axis = inputs.ranges.leading_argument();
        Row {
            op: self.problem.op.name.clone(),
            dtype: self.problem.dtype,
            out_dtype: self.problem.out_dtype,
            rounding: self.problem.rounding,
            overflow: self.problem.overflow,
            nan_rule: self.problem.get_result_format().get_nan_rule(),
            path: path.to_string(),
            status: Status::Ok,
            reason: None,
            definition: self.problem.op.definition().map(String::from),
            environment: 0,
            device: String::new(),
            source: None,
            note: None,
            flags: Vec::new(),
            tools: Default::default(),
            kernel_hash: None,
            origin: self.get_origin(path),
            instructions: None,
            reference: self.reference,
            input_kind: inputs.kind,
            input_file: inputs.file.clone(),
            distribution: (inputs.kind == InputKind::Normal).then_some(self.inputs.distribution),
            range: inputs.range.clone(),
            seed: if matches!(inputs.kind, InputKind::All | InputKind::File) { 0 } else { self.inputs.seed },
            samples: inputs.total_count,
            sampled: Some(inputs.sampled_count),
            shard: self
                .inputs
                .shard
                .filter(|shard| shard.of > 1)
                .map(|shard| Shards { parts: vec![shard.index], of: shard.of }),
            axis: (axis, self.problem.argument_types()[axis]),
            inputs: 0,
            exhaustive: false,
            counts_include_search: false,
            sweep_seconds: None,
            tolerance: self.tolerance,
            budget: None,
            profile: None,
            rounding_pattern: None,
            accuracy: None,
            timing: Timing::default(),
        }
    }
}

/// The status and the reason of a path that failed with `error`.
pub fn convert_error_to_status(error: &Error) -> (Status, Option<String>) {
    (if error.is_unavailable() { Status::Unavailable } else { Status::Failed }, Some(error.to_string()))
}
