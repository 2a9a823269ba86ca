//! Evaluates kernels on a grid over the working range, which gives each row its [`ErrorProfile`].

use super::Job;
use crate::{
    accuracy::{EvaluationContext, Progress, TruthEvaluator},
    error::Result,
    execution::Backend,
    inputs::{Family, InputKind, InputPart, Ranges},
    number::{Format, Input, ReferenceValue, Tolerance, ToleranceSpec, text::round_up},
    results::{ErrorProfile, ErrorValue, ProfileCells, ReferenceMethod, Row},
};

const CURVE_CELL_COUNT: usize = 64;
const HEAT_MAP_SIDE: usize = 24;
const MAX_SAMPLE_COUNT: u64 = 1 << 14;
/// An exhaustive row gets an exhaustive profile if the range has at most this many inputs.
const MAX_EXHAUSTIVE_COUNT: u128 = 1 << 16;
/// The steps of a three-dimensional Kronecker sequence, which gives each sample its offset in its cell. Inputs at regular
/// offsets would have short significands, and so smaller errors than their neighbors.
const OFFSET_STEPS: [f64; 3] = [0.819_172_513_396_164_5, 0.671_043_606_703_789_3, 0.549_700_477_901_970_3];

/// The inputs that all paths of a job share.
struct Grid {
    ranges: Ranges,
    /// The indices of the arguments that the cells divide.
    axes: Vec<usize>,
    /// The number of cells on each axis.
    side: usize,
    inputs: Vec<Input>,
    /// The cell of each input.
    cell_indices: Vec<usize>,
    is_exhaustive: bool,
}

#[derive(Clone, Default)]
struct CellAccumulator {
    signed_ulps: Option<[f64; 2]>,
    max_abs: f64,
    min_limit: Option<f64>,
    max_tolerance_ratio: f64,
    has_wrong_class: bool,
}

impl CellAccumulator {
    /// A limit within those of the cell's inputs, which `max_abs` exceeds only if an input exceeds its own.
    fn compute_limit(&self) -> Option<f64> {
        Some(self.max_abs / self.max_tolerance_ratio).filter(|limit| limit.is_normal()).or(self.min_limit)
    }
}

/// Rounds away from zero to `digits` digits, within the finite numbers that JSON can store.
fn round_outward(value: f64, digits: usize) -> f64 {
    round_up(value.abs().min(1e308), digits).copysign(value) + 0.0
}

impl Grid {
    /// `None` if the range is not finite, or is one point.
    fn new(job: &Job, context: &EvaluationContext) -> Result<Option<Self>> {
        let ranges = job.inputs.resolve_timing_ranges(&job.problem)?;
        let bounds: Vec<[f64; 2]> = ranges.axes().iter().map(|axis| [axis.lo, axis.hi]).collect();
        let axes: Vec<usize> = (0..bounds.len()).filter(|&index| bounds[index][0] < bounds[index][1]).take(2).collect();
        if axes.is_empty() || !ranges.is_finite() {
            return Ok(None);
        }
        let side = if axes.len() == 1 { CURVE_CELL_COUNT } else { HEAT_MAP_SIDE };
        let cell_count = side.pow(axes.len() as u32);
        let is_exhaustive = context.inputs.kind == InputKind::All && ranges.size() <= MAX_EXHAUSTIVE_COUNT;
        // Each cell gets a sample even in an exhaustive grid, since a cell can be narrower than a step of the dtype.
        let requested_count = if is_exhaustive { 0 } else { (context.inputs.total_count / 4).min(MAX_SAMPLE_COUNT) };
        let sample_count = (requested_count as usize / cell_count).max(1) * cell_count;
        let formats = &context.reference.arguments;
        let create_sample = |index: usize| -> Input {
            std::array::from_fn(|argument| {
                let Some(&[lo, hi]) = bounds.get(argument) else { return 0 };
                let offset = (0.5 + index as f64 * OFFSET_STEPS[argument]).fract();
                let fraction = match axes.iter().position(|&axis| axis == argument) {
                    Some(axis) => ((index / side.pow(axis as u32) % side) as f64 + offset) / side as f64,
                    None => offset,
                };
                formats[argument].round((lo * (1.0 - fraction) + hi * fraction).clamp(lo, hi))
            })
        };
        let mut inputs: Vec<Input> = (0..sample_count).map(create_sample).collect();
        let mut cell_indices: Vec<usize> = (0..sample_count).map(|index| index % cell_count).collect();
        if is_exhaustive {
            let part = InputPart::from_plan(ranges.create_plan(Family::All, 0), 0..ranges.size() as u64);
            for input in part.indices.clone().map(|index| part.get_input(index)) {
                let get_position = |axis: usize| {
                    let ([lo, hi], value) = (bounds[axis], formats[axis].widen(input[axis]));
                    (((value - lo) / (hi - lo) * side as f64) as usize).min(side - 1)
                };
                cell_indices.push(axes.iter().rev().fold(0, |index, &axis| index * side + get_position(axis)));
                inputs.push(input);
            }
        }
        Ok(Some(Self { ranges, axes, side, inputs, cell_indices, is_exhaustive }))
    }

    /// `truths` and `outputs` have one element for each input.
    fn compute_profile(
        &self,
        truths: &[Option<ReferenceValue>],
        outputs: &[u64],
        format: Format,
        tolerance: Tolerance,
    ) -> ErrorProfile {
        let mut cells = vec![CellAccumulator::default(); self.side.pow(self.axes.len() as u32)];
        let mut undecided = 0;
        for ((truth, &output), &cell_index) in truths.iter().zip(outputs).zip(&self.cell_indices) {
            let cell = &mut cells[cell_index];
            let Some(truth) = truth.filter(|truth| truth.is_error_known(output, format)) else {
                undecided += 1;
                continue;
            };
            if let Some(errors) = truth.compute_errors(output, format) {
                let (signed, limit) = (errors.ulps.copysign(errors.signed), tolerance.compute_limit(errors.reference));
                let [min, max] = cell.signed_ulps.unwrap_or([signed; 2]);
                cell.signed_ulps = Some([min.min(signed), max.max(signed)]);
                cell.max_abs = cell.max_abs.max(errors.absolute);
                cell.min_limit = Some(cell.min_limit.map_or(limit, |current| current.min(limit)));
                // `max` ignores the NaN of an exact output with a limit of 0.
                cell.max_tolerance_ratio = cell.max_tolerance_ratio.max(errors.absolute / limit);
            } else if !format.is_same_value(output, truth.rounded) {
                (cell.has_wrong_class, cell.max_tolerance_ratio) = (true, f64::INFINITY);
            }
        }
        let get_signed = |cell: &CellAccumulator, end: usize| cell.signed_ulps.map_or(0.0, |ends| ends[end]);
        let get_ulps = |cell: &CellAccumulator| get_signed(cell, 0).abs().max(get_signed(cell, 1).abs());
        let list_errors = |get_error: &dyn Fn(&CellAccumulator) -> f64| {
            cells.iter().map(|cell| (!cell.has_wrong_class).then(|| round_outward(get_error(cell), 2))).collect()
        };
        let find_maximum =
            |get_error: &dyn Fn(&CellAccumulator) -> f64| ErrorValue(cells.iter().map(get_error).fold(0.0, f64::max));
        ErrorProfile {
            range: self.ranges.to_endpoints(),
            axes: self.axes.clone(),
            inputs: if self.is_exhaustive { self.ranges.size() as u64 } else { self.inputs.len() as u64 },
            exhaustive: self.is_exhaustive && undecided == 0,
            undecided,
            max_ulp: find_maximum(&get_ulps),
            max_abs: find_maximum(&|cell| cell.max_abs),
            tolerance,
            max_tolerance_ratio: find_maximum(&|cell| cell.max_tolerance_ratio),
            cells: match self.axes.len() {
                1 => ProfileCells::Curve {
                    min_signed_ulp: list_errors(&|cell| get_signed(cell, 0)),
                    max_signed_ulp: list_errors(&|cell| get_signed(cell, 1)),
                    max_abs: list_errors(&|cell| cell.max_abs),
                    limit: cells.iter().map(|cell| cell.compute_limit().map(|limit| round_outward(limit, 2))).collect(),
                },
                _ => ProfileCells::HeatMap { max_ulp: list_errors(&get_ulps) },
            },
        }
    }
}

/// Sets the profile of each row that has a kernel. A run on a file's inputs gets none, and of a set of shards, only the
/// first gets one.
pub(super) fn add_profiles<B: Backend>(
    job: &Job,
    context: &EvaluationContext,
    backend: &B,
    rows: &mut [(Row, Option<B::Code>)],
    progress: Progress,
) -> Result<()> {
    let is_requested = job.profile
        && context.inputs.kind != InputKind::File
        && job.inputs.shard.is_none_or(|shard| shard.index == 1)
        && rows.iter().any(|(_, code)| code.is_some());
    let Some(grid) = is_requested.then(|| Grid::new(job, context)).transpose()?.flatten() else { return Ok(()) };
    let truths = TruthEvaluator::new(context, job.reference == ReferenceMethod::Screen)
        .compute_truths(&grid.inputs, &mut || progress(1.0))?;
    let tolerance = job.tolerance.unwrap_or(ToleranceSpec::Torch.resolve(job.problem.result_type()));
    for (row, code) in rows.iter_mut().filter_map(|(row, code)| Some((row, code.as_ref()?))) {
        let outputs = backend.compute_outputs(&job.problem, code, &grid.inputs)?;
        row.profile = Some(grid.compute_profile(&truths, &outputs, context.reference.result, tolerance));
    }
    Ok(())
}
