//! Compares two paths bit for bit, and finds which is closer to the exact value where they differ.

use std::time::Instant;

use rayon::prelude::*;

use super::{
    EvaluationContext, EvaluatorKernel, OutputFunction, Progress, TruthEvaluator, differences::DifferenceAccumulator,
    gpu::load_evaluator,
};
use crate::{
    abi::{self, DiffCounts, DiffMaximum, DiffParameters, Extent},
    error::{Error, Result, error},
    execution::{ChunkSizer, DeviceBuffers, GpuBackend, GpuKernel},
    expr::Screen,
    inputs::{InputKind, InputPart},
    number::{Format, Input, ReferenceValue},
    results::{DiffExample, ErrorValue, MaxDifference, PathDiff},
};

/// The most inputs of one family that MPFR takes over from the GPU's screen.
const UNRESOLVED_CAPACITY: usize = 1 << 20;
/// The inputs that the CPU compares at a time.
const BATCH_SIZE: usize = 1 << 18;

/// The index of the outcome among the ABI's [`abi::DIFF_OUTCOMES`].
fn classify_pair(truth: Option<ReferenceValue>, codes: [u64; 2], format: Format) -> usize {
    let Some(truth) = truth else { return abi::DIFF_UNRESOLVED };
    // Lower is closer. The correctly rounded bits are closest, and then a zero of the other sign.
    let [first, second] = codes.map(|code| match truth.compute_errors(code, format) {
        _ if format.canonicalize(code) == truth.rounded => -2.0,
        _ if format.is_same_value(code, truth.rounded) => -1.0,
        errors => errors.map_or(f64::INFINITY, |errors| errors.ulps),
    });
    match first.total_cmp(&second) {
        std::cmp::Ordering::Less => abi::FIRST_CLOSER,
        std::cmp::Ordering::Greater => abi::SECOND_CLOSER,
        std::cmp::Ordering::Equal => abi::NEITHER_CLOSER,
    }
}

/// Where the reference of a diff is screened, before MPFR takes the rest.
#[derive(Clone, Copy)]
pub enum DiffScreen<'a> {
    Gpu(&'a GpuBackend, [&'a GpuKernel; 2]),
    Cpu,
    None,
}

pub struct DiffEvaluator<'a> {
    context: &'a EvaluationContext,
    names: [String; 2],
    kernels: [OutputFunction<'a>; 2],
    screen: DiffScreen<'a>,
    truths: TruthEvaluator<'a>,
    differences: DifferenceAccumulator<'a>,
    counts: [u64; abi::DIFF_OUTCOMES],
    first_inputs: [Option<Input>; abi::DIFF_OUTCOMES],
}

impl<'a> DiffEvaluator<'a> {
    pub fn new(
        context: &'a EvaluationContext,
        names: [String; 2],
        kernels: [OutputFunction<'a>; 2],
        screen: DiffScreen<'a>,
    ) -> Self {
        Self {
            context,
            names,
            kernels,
            screen,
            truths: TruthEvaluator::new(context, matches!(screen, DiffScreen::Cpu)),
            differences: DifferenceAccumulator::new(context),
            counts: Default::default(),
            first_inputs: Default::default(),
        }
    }

    fn report_unwritten(&self, path_index: usize) -> Error {
        error!(UnwrittenOutput, "the output was not written: {} wrote nothing for some inputs", self.names[path_index])
    }

    fn compute_pairs(&self, inputs: &[Input]) -> Result<Vec<[u64; 2]>> {
        let [first, second] = [0, 1].map(|index| {
            let codes = self.kernels[index](inputs)?;
            let is_unwritten =
                inputs.iter().zip(&codes).any(|(input, &code)| self.context.reference.is_unwritten(input, code));
            if is_unwritten { Err(self.report_unwritten(index)) } else { Ok(codes) }
        });
        Ok(first?.into_iter().zip(second?).map(Into::into).collect())
    }

    /// Adds the outcomes of `inputs`, at which the two paths give the different `pairs`.
    fn classify_pairs(
        &mut self,
        inputs: &[Input],
        pairs: &[[u64; 2]],
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let (truths, format) = (self.truths.compute_truths(inputs, poll)?, self.context.reference.result);
        let outcomes = truths.into_par_iter().zip(pairs).map(|(truth, codes)| classify_pair(truth, *codes, format));
        for (input, outcome) in inputs.iter().zip(outcomes.collect::<Vec<_>>()) {
            self.counts[outcome] += 1;
            self.first_inputs[outcome].get_or_insert(*input);
        }
        poll()
    }

    fn compare_on_cpu(&mut self, inputs: &[Input], poll: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let format = self.context.reference.result;
        let differs =
            |(_, [first, second]): &(Input, [u64; 2])| format.canonicalize(*first) != format.canonicalize(*second);
        let (inputs, pairs): (Vec<Input>, Vec<[u64; 2]>) =
            inputs.par_iter().copied().zip(self.compute_pairs(inputs)?).filter(differs).unzip();
        inputs.iter().zip(&pairs).for_each(|(input, codes)| self.differences.add_pair(input, *codes));
        self.classify_pairs(&inputs, &pairs, poll)
    }

    /// Returns the inputs that are left to MPFR.
    fn compare_on_gpu(
        &mut self,
        gpu: &GpuBackend,
        kernels: &[&GpuKernel],
        part: &InputPart,
        progress: Progress,
    ) -> Result<Vec<Input>> {
        let problem = &self.context.problem;
        let screen = if self.context.is_formula() { Screen::refined(problem.dtype) } else { Screen::of(problem.dtype) };
        let function =
            load_evaluator(gpu, problem, screen, self.context.axis, EvaluatorKernel::Diff)?.get_function("diff")?;
        let buffers = DeviceBuffers::new(gpu, problem, 2, part.count())?;
        let (differences, unresolved) =
            (gpu.device.allocate(size_of::<DiffCounts>())?, gpu.device.allocate(8 * UNRESOLVED_CAPACITY)?);
        let grid = gpu.get_strided_grid(buffers.capacity);
        let (warp_count, binade_count) = ((grid.blocks * grid.threads / 32) as usize, self.differences.extents.len());
        let maxima = gpu.device.allocate(warp_count * abi::DIFF_MEASURES * size_of::<DiffMaximum>())?;
        let extents = gpu.device.allocate(binade_count * size_of::<Extent>())?;
        [&differences, &maxima, &extents].into_iter().try_for_each(|buffer| buffer.fill_zero())?;
        let (mut next, mut sizer) =
            (part.indices.start, ChunkSizer::new(kernels.iter().any(|kernel| kernel.is_live())));
        while next < part.indices.end {
            progress((next - part.indices.start) as f64 / part.count() as f64)?;
            let (start_time, end) = (Instant::now(), part.indices.end.min(next + sizer.max_count));
            buffers.poison_outputs(buffers.capacity.min((end - next) as usize))?;
            let chunk = buffers.run_kernels(part, next..end, kernels)?;
            let parameters = DiffParameters {
                args: chunk.args,
                outputs: [0, 1].map(|index| buffers.outputs[index].address()),
                differences: differences.address(),
                maxima: maxima.address(),
                extents: extents.address(),
                unresolved_indices: unresolved.address(),
                unresolved_capacity: UNRESOLVED_CAPACITY as u64,
                first_index: next,
                count: chunk.count as u32,
                padding: 0,
            };
            function.launch(gpu.get_strided_grid(chunk.count), &parameters)?;
            gpu.device.synchronize()?;
            sizer.record_duration(&chunk, start_time.elapsed().as_secs_f64());
            next += chunk.count as u64;
        }
        let mut found = differences.read::<DiffCounts>(1)?[0];
        if let Some(path_index) = found.unwritten.iter().position(|&flag| flag != 0) {
            return Err(self.report_unwritten(path_index));
        }
        self.differences.class_mismatch_count += found.class_mismatch_count;
        self.differences.extents.iter_mut().zip(extents.read(binade_count)?).for_each(|(own, other)| own.merge(&other));
        let maxima = maxima.read::<[DiffMaximum; abi::DIFF_MEASURES]>(warp_count)?;
        for measure in 0..abi::DIFF_MEASURES {
            let highest = maxima.iter().map(|warp| (warp[measure].rank, warp[measure].not_index)).max();
            if let Some((rank @ 1.., not_index)) = highest {
                self.differences.update_maximum(measure, rank, &part.get_input(!not_index));
            }
        }
        // If they overflow their buffer, all unresolved inputs stay undecided, so that no count depends on their order.
        let unresolved_count = &mut found.counts[abi::DIFF_UNRESOLVED];
        let stored_count =
            if *unresolved_count <= UNRESOLVED_CAPACITY as u64 { std::mem::take(unresolved_count) } else { 0 };
        for outcome in (0..abi::DIFF_OUTCOMES).filter(|&outcome| found.counts[outcome] > 0) {
            self.counts[outcome] += found.counts[outcome];
            self.first_inputs[outcome].get_or_insert(part.get_input(!found.not_first_index[outcome]));
        }
        let mut indices = unresolved.read::<u64>(stored_count as usize)?;
        indices.sort_unstable();
        Ok(indices.into_iter().map(|index| part.get_input(index)).collect())
    }

    fn create_example(&self, input: &Input) -> Result<DiffExample> {
        let (reference, format) = (&self.context.reference, self.context.reference.result);
        let (truth, codes) = (reference.compute_precise_truth(input), self.compute_pairs(&[*input])?[0]);
        let compute_ulps = |code| {
            Some(ErrorValue(
                truth.filter(|truth| truth.is_error_known(code, format))?.compute_errors(code, format)?.ulps,
            ))
        };
        Ok(DiffExample {
            x: reference.to_values(input),
            results: codes.map(|code| format.to_value(code)),
            ulps: codes.map(compute_ulps),
            exact: reference.compute_exact_value(input).to_decimal(),
            closer: self.names.get(classify_pair(truth, codes, format)).cloned(),
        })
    }

    fn get_maximum<T>(&self, measure: usize, decode_value: fn(u64) -> T) -> Result<Option<MaxDifference<T>>> {
        let create_maximum = |(rank, input): (u64, Input)| {
            Ok(MaxDifference { value: decode_value(rank - 1), example: self.create_example(&input)? })
        };
        self.differences.maxima[measure].map(create_maximum).transpose()
    }

    /// The result has no devices and no speeds, which are the caller's to set.
    pub fn run(mut self, progress: Progress) -> Result<PathDiff> {
        let EvaluationContext { inputs: set, problem, axis, .. } = self.context;
        set.for_each_part(progress, |part, progress| {
            if let DiffScreen::Gpu(gpu, kernels) = self.screen {
                let unresolved = self.compare_on_gpu(gpu, &kernels, part, progress)?;
                return self.classify_pairs(&unresolved, &self.compute_pairs(&unresolved)?, &mut || progress(1.0));
            }
            part.indices.clone().step_by(BATCH_SIZE).try_for_each(|start| {
                let indices = start..part.indices.end.min(start + BATCH_SIZE as u64);
                let inputs: Vec<Input> = indices.into_par_iter().map(|index| part.get_input(index)).collect();
                let fraction = (start - part.indices.start) as f64 / part.count() as f64;
                self.compare_on_cpu(&inputs, &mut || progress(fraction))
            })
        })?;
        Ok(PathDiff {
            problem: problem.to_string(),
            devices: Default::default(),
            range: set.range.clone(),
            inputs: set.count(),
            exhaustive: set.kind == InputKind::All && set.count() == set.total_count,
            differing: self.counts.iter().sum(),
            closer: [self.counts[abi::FIRST_CLOSER], self.counts[abi::SECOND_CLOSER]],
            neither: self.counts[abi::NEITHER_CLOSER],
            undecided: self.counts[abi::DIFF_UNRESOLVED],
            class_mismatches: self.differences.class_mismatch_count,
            max_distance: self.get_maximum(abi::DIFF_DISTANCE, |distance| distance)?,
            max_abs: self.get_maximum(abi::DIFF_ABSOLUTE, |bits| ErrorValue(f64::from_bits(bits)))?,
            axis: (*axis, problem.argument_types()[*axis]),
            intervals: self.differences.list_intervals(),
            examples: self
                .first_inputs
                .iter()
                .flatten()
                .map(|input| self.create_example(input))
                .collect::<Result<_>>()?,
            timings: None,
            speed_ratio: None,
            instructions: None,
            paths: self.names,
        })
    }
}
