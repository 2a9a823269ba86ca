//! Diagnoses a truncation, another rounding mode or a double rounding, by running a kernel on probe inputs.

use rayon::prelude::*;
use strum::VariantArray;

use super::EvaluationContext;
use crate::{
    error::Result,
    inputs::{Family, InputKind, Ranges},
    number::{Dtype, Format, Input, Overflow, Real, ReferenceValue, Rounding},
    results::{Accuracy, Count, IntermediateRounding, RoundingPattern},
};

/// The probes that are drawn from the sweep's ranges, and as many from the op's working range.
const SAMPLE_COUNT: u64 = 256;
/// The most probes from a file of inputs.
const FILE_SAMPLE_COUNT: u64 = 1 << 14;
/// The numbers of a cast's result type around which it is probed, and as many midpoints.
const BOUNDARY_COUNT: u64 = 24;
/// A pattern must explain this many misrounded probes, so that a chance match is improbable.
const MIN_MISROUNDED_PROBES: usize = 16;
/// A result that is not converted is diagnosed only from this rate on. A wrong mode misrounds half of the inexact results.
const MIN_MISROUNDED_RATE: f64 = 0.1;

impl RoundingPattern {
    /// The candidates for results of `format`, simplest first.
    fn list_candidates(format: Format) -> impl Iterator<Item = Self> {
        let single = Rounding::VARIANTS.iter().map(|&rounding| Self { intermediate: None, rounding });
        let double = [Dtype::F32, Dtype::F16, Dtype::Bf16, Dtype::Tf32].into_iter().flat_map(move |dtype| {
            let modes = [format.rounding, Rounding::NearestEven, Rounding::TowardZero];
            modes.into_iter().flat_map(move |last| {
                modes.map(|rounding| Self {
                    intermediate: Some(IntermediateRounding { dtype, rounding }),
                    rounding: last,
                })
            })
        });
        single.chain(double)
    }

    /// The output for the exact value `real`. `None` if the enclosure does not decide it.
    fn predict_output(self, real: &Real, format: Format) -> Option<u64> {
        let format = Format { rounding: self.rounding, ..format };
        let Some(IntermediateRounding { dtype, rounding }) = self.intermediate else {
            return Some(ReferenceValue::from_enclosure(real, format)?.rounded);
        };
        let intermediate = dtype.format().with_modes(rounding, Overflow::Nonfinite);
        Some(format.convert(intermediate.widen(ReferenceValue::from_enclosure(real, intermediate)?.rounded)))
    }

    /// Whether it gives `output`. Values that are not finite are left to the count of wrong classes.
    fn explains_output(self, real: &Real, output: u64, format: Format) -> bool {
        self.predict_output(real, format).is_none_or(|predicted| {
            format.is_same_value(predicted, output) || !format.is_finite(predicted) || !format.is_finite(output)
        })
    }
}

/// The inputs of a cast that are nearest to some numbers and midpoints of its result type.
fn list_boundary_inputs(context: &EvaluationContext, example_output: u64) -> Vec<Input> {
    let (argument, result) = (context.reference.arguments[0], context.reference.result);
    let step = result.max_finite().div_ceil(BOUNDARY_COUNT) | 1;
    let nearby = (result.magnitude(example_output).saturating_sub(4)..result.max_finite()).take(8);
    let magnitudes = (0..result.max_finite()).step_by(step as usize).chain(nearby);
    let values = magnitudes.flat_map(|code| [result.widen(code), result.widen(code).midpoint(result.widen(code + 1))]);
    values.flat_map(|value| [value, -value]).map(|value| [argument.round(value), 0, 0]).collect()
}

/// Inputs within the sweep's ranges: a sample, and the neighbors of `example` at distances of powers of two.
fn list_probes(context: &EvaluationContext, (example, example_output): (Input, u64)) -> Result<Vec<Input>> {
    let EvaluationContext { problem, inputs, axis, .. } = context;
    if let ([part], InputKind::File) = (&inputs.parts[..], inputs.kind) {
        // The kernel may be valid only on the user's data.
        let indices = part.indices.clone().step_by(part.count().div_ceil(FILE_SAMPLE_COUNT) as usize);
        return Ok(indices.map(|index| part.get_input(index)).collect());
    }
    let boundaries = if problem.is_cast() { list_boundary_inputs(context, example_output) } else { Vec::new() };
    let mut probes = Vec::new();
    for center in boundaries.into_iter().chain([example]) {
        let distances = (0..context.axis_format().mantissa_bits).map(|exponent| 1i64 << exponent);
        probes.extend(distances.flat_map(|distance| [distance, -distance]).chain([0]).map(|offset| {
            let mut probe = center;
            probe[*axis] = probe[*axis].wrapping_add_signed(offset);
            probe
        }));
    }
    let working_ranges = Ranges::parse(&problem.op.range, problem)?;
    for plan in [inputs.ranges.create_plan(Family::Bits, 0), working_ranges.create_plan(Family::Uniform, 0)] {
        probes.extend((0..SAMPLE_COUNT).map(|index| plan.get_input(index)));
    }
    probes.retain(|probe| inputs.ranges.axes().iter().zip(probe).all(|(axis, &code)| axis.contains_code(code)));
    probes.sort_unstable();
    probes.dedup();
    Ok(probes)
}

/// The simplest pattern that gives every finite output of the probes. `compute_outputs` runs the kernel, and is called
/// only if a pattern explains the misrounded example of `accuracy`.
pub fn find_rounding_pattern(
    context: &EvaluationContext,
    accuracy: &Accuracy,
    compute_outputs: impl FnOnce(&[Input]) -> Result<Vec<u64>>,
) -> Result<Option<RoundingPattern>> {
    let (reference, format) = (&context.reference, context.reference.result);
    let is_converted = context.problem.result_type() != context.problem.get_compute_type();
    let is_suspect =
        accuracy.max_distance == Some(1) && (is_converted || accuracy.misrounded_rate() >= Some(MIN_MISROUNDED_RATE));
    let Some(example) =
        accuracy.examples.get(Count::Misrounded.name()).filter(|_| is_suspect || context.problem.is_cast())
    else {
        return Ok(None);
    };
    let (input, output) = (reference.encode_input(&example.x), format.round(example.result.to_f64()));
    let exact_value = reference.compute_exact_value(&input);
    let candidates: Vec<RoundingPattern> = RoundingPattern::list_candidates(format)
        .filter(|pattern| pattern.explains_output(&exact_value, output, format))
        .collect();
    if candidates.is_empty() {
        return Ok(None);
    }

    let probes = list_probes(context, (input, output))?;
    let outputs = compute_outputs(&probes)?;
    let exact_values: Vec<Real> = probes.par_iter().map(|probe| reference.compute_exact_value(probe)).collect();
    let pairs = || exact_values.iter().zip(outputs.iter().copied());
    let correct = RoundingPattern { intermediate: None, rounding: format.rounding };
    let misrounded: Vec<_> = pairs().filter(|&(real, output)| !correct.explains_output(real, output, format)).collect();
    // If every input is a probe, no match is by chance.
    let is_exhaustive = context.inputs.kind == InputKind::All && probes.len() as u64 == context.inputs.total_count;
    let min_count = if is_exhaustive { 1 } else { MIN_MISROUNDED_PROBES };
    let explains_probes = |pattern: &RoundingPattern| {
        misrounded.iter().all(|&(real, output)| {
            pattern.predict_output(real, format).is_some_and(|code| format.is_same_value(code, output))
        }) && pairs().all(|(real, output)| pattern.explains_output(real, output, format))
    };
    Ok(candidates.into_iter().filter(|_| misrounded.len() >= min_count).find(explains_probes))
}
