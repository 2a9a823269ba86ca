//! Writes each input of a comparison, with its exact value and each path's output and error.

use rayon::prelude::*;

use super::Comparison;
use crate::{
    accuracy::{EvaluationContext, TruthEvaluator},
    error::{Result, bail, ensure},
    inputs::InputKind,
    number::{ARGUMENTS, Input, OutputErrors, ReferenceValue, ToleranceOutcome},
    paths::Path,
    results::{DumpColumn, ReferenceMethod, Run, write_dump},
    runner::{BackendKind, Codes, Job, Request},
};

const MAX_DUMP_INPUTS: u64 = 1 << 24;
/// The inputs of one request to a worker, and of one row group.
const BATCH_SIZE: usize = 1 << 20;

/// One batch of inputs, with their exact values.
struct DumpBatch<'a> {
    context: &'a EvaluationContext,
    inputs: &'a [Input],
    truths: Vec<Option<ReferenceValue>>,
}

impl DumpBatch<'_> {
    fn map_inputs<T: Send>(&self, compute_value: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
        (0..self.inputs.len()).into_par_iter().map(compute_value).collect()
    }

    fn list_shared_columns(&self) -> Vec<(String, DumpColumn)> {
        let reference = &self.context.reference;
        let arguments = reference.arguments.iter().enumerate().map(|(argument, format)| {
            (ARGUMENTS[argument], self.map_inputs(|index| Some(format.widen(self.inputs[index][argument]))))
        });
        let exact = self.map_inputs(|index| Some(self.truths[index]?.to_f64(reference.result)));
        arguments.chain([("exact", exact)]).map(|(name, values)| (name.into(), DumpColumn::Floats(values))).collect()
    }

    fn list_path_columns(&self, path: &Path, codes: &[u64]) -> Vec<(String, DumpColumn)> {
        let format = self.context.reference.result;
        let get_truth = |index: usize| self.truths[index].filter(|truth| truth.is_error_known(codes[index], format));
        let errors = self.map_inputs(|index| get_truth(index)?.compute_errors(codes[index], format));
        let list_errors =
            |select: fn(OutputErrors) -> f64| DumpColumn::Floats(self.map_inputs(|index| errors[index].map(select)));
        let mut columns = vec![
            ("output", DumpColumn::Floats(self.map_inputs(|index| Some(format.widen(codes[index]))))),
            ("error", list_errors(|errors| errors.signed)),
            ("ulp", list_errors(|errors| errors.ulps)),
        ];
        if self.context.tolerance.is_some() {
            let is_within = self.map_inputs(|index| {
                let outcome =
                    self.context.check_tolerance_exactly(&self.inputs[index], &get_truth(index)?, codes[index]);
                Some(outcome? == ToleranceOutcome::Pass)
            });
            columns.push(("within_tolerance", DumpColumn::Booleans(is_within)));
        }
        columns.into_iter().map(|(name, values)| (format!("{path}_{name}"), values)).collect()
    }
}

impl Comparison {
    fn create_dump_job(&self) -> Result<(Job, EvaluationContext)> {
        let [problem] = &self.problems[..] else { bail!(InvalidArgument, "--dump takes one op and one dtype") };
        let job = self.create_job(problem, &[]);
        let inputs = job.resolve_inputs(BackendKind::Gpu)?;
        ensure!(
            inputs.count() <= MAX_DUMP_INPUTS,
            InvalidArgument,
            "--dump takes at most 2^24 inputs, and there are {}; narrow --range, lower --samples, or use --shard",
            inputs.count()
        );
        let context =
            EvaluationContext::new(problem, inputs, self.audit_samples)?.with_statistics(false, job.tolerance);
        Ok((job, context))
    }

    /// Limits the default sample count to what [`Self::write_dump`] takes, and rejects a comparison with more inputs.
    pub fn prepare_dump(&mut self) -> Result<()> {
        let has_screen = self.reference == ReferenceMethod::Screen;
        if has_screen && !matches!(self.inputs.kind, Some(InputKind::All | InputKind::File)) {
            self.inputs.samples.get_or_insert(MAX_DUMP_INPUTS);
        }
        self.create_dump_job().map(drop)
    }

    /// Runs the paths that have statistics in `run` again on the fixed sample, and writes a Parquet row for each input.
    pub fn write_dump(&self, run: &Run, file: &std::path::Path) -> Result<()> {
        let (job, context) = self.create_dump_job()?;
        let parts = context.inputs.parts.par_iter();
        let inputs: Vec<Input> =
            parts.flat_map(|part| part.indices.clone().into_par_iter().map(|index| part.get_input(index))).collect();
        let mut outputs = Vec::new();
        for path in self.get_paths() {
            if run.measured_rows().any(|(row, _)| row.path == path.to_string()) {
                let (mut session, mut codes) =
                    (self.create_session(std::slice::from_ref(&path), Vec::new()), Vec::new());
                for batch in inputs.chunks(BATCH_SIZE) {
                    let request = Request::from_inputs(&job.problem, &path, batch);
                    codes.extend(session.send_request::<Codes>(&request, self.time_limit, &mut |_| Ok(()))?.0);
                }
                outputs.push((path, codes));
            }
        }
        ensure!(
            !outputs.is_empty() && !inputs.is_empty(),
            Unavailable,
            "no output was measured, so --dump has nothing to write"
        );
        let mut evaluator = TruthEvaluator::new(&context, job.reference == ReferenceMethod::Screen);
        let list_columns = |(start, inputs): (usize, &[Input])| {
            self.cancellation.check()?;
            let truths = evaluator.compute_truths(inputs, &mut || self.cancellation.check())?;
            let batch = DumpBatch { context: &context, inputs, truths };
            let path_columns = outputs.iter().flat_map(|(path, codes)| batch.list_path_columns(path, &codes[start..]));
            Ok(batch.list_shared_columns().into_iter().chain(path_columns).collect())
        };
        write_dump(file, (0..).step_by(BATCH_SIZE).zip(inputs.chunks(BATCH_SIZE)).map(list_columns))
    }
}
