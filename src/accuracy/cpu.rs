//! The evaluator that screens every output on the CPU's cores, and passes the unresolved ones to MPFR.

use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering},
};

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::{
    AccuracyAccumulator, EvaluationContext, Evaluator, Progress,
    audit::audit_screen,
    block::{Block, BlockRecorder},
    host_reference::{HostReference, ScreenedValue},
    mpfr::{MAX_FORMULA_SAMPLES, MpfrEvaluator},
    refinement::NextRefinement,
    search::{ScoreRequest, SearchObjective},
    statistics::{PathStatistics, encode_score},
};
use crate::{
    abi::{self, BoundRule, HOST_BLOCK, HostTruths, UnresolvedSample},
    error::Result,
    execution::{CPU_BATCH, CpuCode, InputBatch},
    expr::Screen,
    inputs::InputPart,
    number::{Input, ReferenceValue},
    util::{CancellationToken, run_polled},
};

/// The outputs between two visits to MPFR. It bounds the memory of the unresolved samples.
const ROUND_OUTPUTS: usize = 1 << 22;

/// One core's results for one path.
struct PathResults {
    statistics: PathStatistics,
    unresolved: Vec<(Input, u64)>,
    /// The first index of each batch of a search, and its scores.
    scores: Vec<(u64, Vec<u32>)>,
}

/// One core's scratch space, which lasts from round to round.
struct WorkerBuffers {
    batch: InputBatch,
    /// The outputs of each path.
    outputs: Vec<Vec<u64>>,
    truths: HostTruths,
    recorder: BlockRecorder,
    flushed_truths: TruthCache,
}

/// The truth at the latest flushed input. Consecutive subnormals all flush to one input.
struct TruthCache {
    input: Option<Input>,
    truths: HostTruths,
}

impl WorkerBuffers {
    fn new(path_count: usize) -> Self {
        Self {
            batch: InputBatch::default(),
            outputs: vec![vec![0; CPU_BATCH]; path_count],
            truths: HostTruths::zeroed(),
            recorder: BlockRecorder::new(),
            flushed_truths: TruthCache { input: None, truths: HostTruths::zeroed() },
        }
    }
}

/// What the cores share while they evaluate some kernels.
struct Round<'a> {
    context: &'a EvaluationContext,
    reference: &'a HostReference,
    kernels: &'a [&'a CpuCode],
    rules: Vec<&'a [BoundRule]>,
    has_refinement: bool,
    /// `None` outside a search.
    request: Option<ScoreRequest>,
}

impl Round<'_> {
    fn find_truth(&self, cache: &mut TruthCache, input: &Input) -> Option<ReferenceValue> {
        if cache.input.replace(*input) != Some(*input) {
            self.reference.compute_truths(&[*input], &mut cache.truths);
        }
        cache.truths.get(0).to_truth(self.context.reference.result)
    }

    /// Records an output that may have an event, or leaves it to MPFR. Returns its error in ULP if it has one.
    fn record_rare_output(
        &self,
        (results, rules): (&mut PathResults, &[BoundRule]),
        flushed_truths: &mut TruthCache,
        (input, code): (&Input, u64),
        truth: ScreenedValue,
    ) -> Option<f64> {
        let format = self.context.reference.result;
        let find_truth = |input: &Input| self.find_truth(flushed_truths, input);
        // Without refinement, MPFR gets the chance to prove that r is representable.
        let needs_side =
            truth.flags & abi::SIDE_UNKNOWN != 0 && !self.has_refinement && !format.is_same_value(code, truth.rounded);
        let converted = truth.to_truth(format).filter(|_| !needs_side);
        let ulps = converted.and_then(|truth| truth.compute_errors(code, format)).map(|errors| errors.ulps);
        let is_too_wide = ulps.is_some_and(|ulps| f64::from(truth.margin) > f64::from(abi::TOLERANCE) * ulps.max(1.0));
        if let Some(truth) = converted.filter(|_| !is_too_wide)
            && let Some(outcome) = self.context.check_tolerance(&truth, code)
            && results.statistics.record_output(self.context, rules, (input, code), (&truth, outcome), find_truth)
        {
            return ulps;
        }
        results.unresolved.push((*input, code));
        None
    }

    /// Records one path's outputs for a block. In a search, appends the score of each to `scores`.
    fn record_block(
        &self,
        (recorder, flushed_truths): (&mut BlockRecorder, &mut TruthCache),
        (results, rules): (&mut PathResults, &[BoundRule]),
        block: Block,
        scores: &mut Vec<u32>,
    ) {
        recorder.record(self.context, (&mut results.statistics, rules), block);
        let (count, first_score) = (block.inputs.len(), scores.len());
        let is_normal_only = self.request.map(|request| request.objective == SearchObjective::MaxUlpNormal);
        if let Some(is_normal_only) = is_normal_only {
            scores.extend(recorder.iter_errors(is_normal_only).take(count).map(|ulps| ulps.map_or(0, encode_score)));
        }
        let is_rare = &recorder.is_rare[..count];
        if is_rare.iter().fold(false, |found, is_rare| found | is_rare) {
            for index in (0..is_rare.len()).filter(|&index| is_rare[index]) {
                let (input, truth) = (&block.inputs[index], block.truths.get(index));
                let ulps =
                    self.record_rare_output((results, rules), flushed_truths, (input, block.codes[index]), truth);
                let is_normal =
                    || truth.flags & abi::UNDERFLOWS == 0 && self.context.reference.flush_subnormals(input) == *input;
                if is_normal_only.is_some_and(|is_normal_only| !is_normal_only || is_normal()) {
                    scores[first_score + index] = ulps.map_or(0, encode_score);
                }
            }
        }
    }

    /// One core's work: it takes batches from `next_index` until they reach `end`.
    fn run_worker(
        &self,
        WorkerBuffers { batch, outputs, truths, recorder, flushed_truths }: &mut WorkerBuffers,
        part: &InputPart,
        (next_index, end): (&AtomicU64, u64),
        cancellation: &CancellationToken,
    ) -> Result<Vec<PathResults>> {
        let create_results = |_| PathResults {
            statistics: PathStatistics::new(self.context),
            unresolved: Vec::new(),
            scores: Vec::new(),
        };
        let mut all_results: Vec<PathResults> = self.kernels.iter().map(create_results).collect();
        while let start = next_index.fetch_add(CPU_BATCH as u64, Ordering::Relaxed)
            && start < end
        {
            cancellation.check()?;
            batch.generate(part, start..end.min(start + CPU_BATCH as u64));
            for (kernel, codes) in self.kernels.iter().zip(&mut *outputs) {
                kernel.run_batch(batch, &mut codes[..batch.inputs.len()], cancellation)?;
            }
            let mut scores = Vec::new();
            for (offset, inputs) in (0..).step_by(HOST_BLOCK).zip(batch.inputs.chunks(HOST_BLOCK)) {
                self.reference.compute_truths(inputs, truths);
                for ((results, rules), codes) in all_results.iter_mut().zip(&self.rules).zip(&*outputs) {
                    let block = Block { inputs, codes: &codes[offset..], truths };
                    self.record_block((recorder, flushed_truths), (results, rules), block, &mut scores);
                }
            }
            // A search has one path.
            all_results[0].scores.extend(self.request.map(|request| (start, request.reduce_scores(&scores))));
        }
        Ok(all_results)
    }
}

pub struct CpuEvaluator<'a> {
    context: &'a EvaluationContext,
    kernels: Vec<&'a CpuCode>,
    screen: Screen,
    /// `None` until the screen has been audited.
    reference: Option<HostReference>,
    /// They hold truths of `reference`, and so are made with it.
    worker_buffers: Vec<WorkerBuffers>,
    mpfr: MpfrEvaluator<'a>,
    /// How many more unresolved samples MPFR may take for each path.
    mpfr_budgets: Vec<u64>,
}

impl<'a> CpuEvaluator<'a> {
    pub fn new(context: &'a EvaluationContext, kernels: Vec<&'a CpuCode>) -> Self {
        // Refinement costs the CPU no compilation. A formula starts without it, as on a GPU, for the same counts.
        let screen = if context.is_formula() { Screen::of } else { Screen::refined }(context.problem.dtype);
        let mpfr_budgets = vec![if context.is_formula() { MAX_FORMULA_SAMPLES } else { u64::MAX }; kernels.len()];
        let (reference, worker_buffers) = (None, Vec::new());
        Self { context, kernels, screen, reference, worker_buffers, mpfr: MpfrEvaluator::new(context), mpfr_budgets }
    }

    /// Screens the inputs of `part` at `indices` on all cores, for the paths from `first_path` on.
    fn run_round(
        &mut self,
        (part, indices): (&InputPart, Range<u64>),
        (first_path, accumulators): (usize, &[AccuracyAccumulator]),
        request: Option<ScoreRequest>,
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<PathResults>> {
        let reference = match &mut self.reference {
            Some(reference) => reference,
            unaudited => {
                let reference = HostReference::new(self.context, self.screen);
                audit_screen(self.context, |samples| {
                    reference.fill_audit_samples(samples);
                    Ok(())
                })?;
                self.worker_buffers =
                    (0..rayon::current_num_threads()).map(|_| WorkerBuffers::new(self.kernels.len())).collect();
                unaudited.insert(reference)
            }
        };
        let round = Round {
            context: self.context,
            reference,
            kernels: &self.kernels[first_path..][..accumulators.len()],
            rules: accumulators.iter().map(|accumulator| &accumulator.rules[..]).collect(),
            has_refinement: self.screen.has_refinement(),
            request,
        };
        let batch_count = (indices.end - indices.start).div_ceil(CPU_BATCH as u64) as usize;
        let worker_buffers = self.worker_buffers.par_iter_mut().take(batch_count);
        let next_index = AtomicU64::new(indices.start);
        let merge_results = |mut own: Vec<PathResults>, other: Vec<PathResults>| {
            for (own, other) in own.iter_mut().zip(other) {
                own.statistics.merge(&other.statistics);
                own.unresolved.extend(other.unresolved);
                own.scores.extend(other.scores);
            }
            Ok(own)
        };
        run_polled(poll, |cancellation| {
            let workers =
                worker_buffers.map(|buffers| round.run_worker(buffers, part, (&next_index, indices.end), cancellation));
            workers.try_reduce_with(merge_results).unwrap_or(Ok(Vec::new()))
        })
    }

    /// Adds a round to `accumulators`. MPFR takes the unresolved samples that its budget allows, the lowest first.
    fn collect_results(
        &mut self,
        part: &InputPart,
        all_results: &mut [PathResults],
        (first_path, accumulators): (usize, &mut [AccuracyAccumulator]),
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let mut samples = Vec::new();
        for (index, (results, accumulator)) in all_results.iter_mut().zip(&mut *accumulators).enumerate() {
            let budget = &mut self.mpfr_budgets[first_path + index];
            results.unresolved.par_sort_unstable();
            let (taken, left) = results.unresolved.split_at((*budget).min(results.unresolved.len() as u64) as usize);
            *budget -= taken.len() as u64;
            samples.extend(taken.iter().map(|&(args, result)| UnresolvedSample { args, result, path: index as u64 }));
            left.iter().for_each(|(input, code)| results.statistics.record_undecided(self.context, input, *code));
            accumulator.add_statistics(part.family, &results.statistics);
        }
        self.mpfr.resolve_samples(samples, part.family, accumulators, poll)
    }
}

impl Evaluator for CpuEvaluator<'_> {
    fn evaluate_part(
        &mut self,
        part: &InputPart,
        accumulators: &mut [AccuracyAccumulator],
        progress: Progress,
    ) -> Result<()> {
        let refined = NextRefinement::find(self.context, self.screen, accumulators.len());
        let checkpoint = refined.map(|refined| (refined, accumulators.to_vec(), self.mpfr_budgets.clone()));
        let round_size = (ROUND_OUTPUTS / accumulators.len()).next_multiple_of(CPU_BATCH) as u64;
        let mut unresolved_count = 0;
        for start in part.indices.clone().step_by(round_size as usize) {
            let poll = &mut || progress((start - part.indices.start) as f64 / part.count() as f64);
            let mut results =
                self.run_round((part, start..part.indices.end.min(start + round_size)), (0, accumulators), None, poll)?;
            unresolved_count += results.iter().map(|path| path.unresolved.len() as u64).sum::<u64>();
            if let Some((refined, saved, budgets)) =
                checkpoint.as_ref().filter(|(refined, ..)| refined.is_needed(unresolved_count))
            {
                accumulators.clone_from_slice(saved);
                (self.screen, self.reference, self.mpfr_budgets) = (refined.screen, None, budgets.clone());
                return self.evaluate_part(part, accumulators, progress);
            }
            self.collect_results(part, &mut results, (0, accumulators), poll)?;
        }
        Ok(())
    }

    fn score_part(
        &mut self,
        part: &InputPart,
        request: ScoreRequest,
        (path_index, accumulator): (usize, &mut AccuracyAccumulator),
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<u32>> {
        let (accumulators, mut scores) = (std::slice::from_mut(accumulator), Vec::new());
        for start in part.indices.clone().step_by(ROUND_OUTPUTS) {
            let indices = start..part.indices.end.min(start + ROUND_OUTPUTS as u64);
            let mut results = self.run_round((part, indices), (path_index, accumulators), Some(request), poll)?;
            self.collect_results(part, &mut results, (path_index, accumulators), poll)?;
            scores.extend(results.into_iter().flat_map(|path| path.scores));
        }
        scores.sort_unstable_by_key(|&(start, _)| start);
        Ok(scores.into_iter().flat_map(|(_, scores)| scores).collect())
    }
}
