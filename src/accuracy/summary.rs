//! Converts accumulated statistics to the stored format, and confirms each maximum with MPFR.

use bytemuck::Zeroable;
use strum::IntoEnumIterator;

use super::{
    AccuracyAccumulator, EvaluationContext,
    classify::compute_unflushed_error,
    statistics::{BinadeStatistics, PathStatistics, decode_rank},
};
use crate::{
    abi,
    error::{Result, bail, ensure},
    inputs::Family,
    number::{Input, text::join_values},
    ops::bounds::Bound,
    results::{
        Accuracy, BoundResult, Count, ErrorValue, Example, FamilyResult, Hash, InputInterval, IntervalKind, Maximum,
        Moments, Statistic,
    },
};

/// The screen's error in ULP is within this fraction of max(1, error).
const CONFIRMATION_TOLERANCE: f64 = 1.0 / (1 << 20) as f64;

const INTERVAL_KINDS: [(usize, IntervalKind); abi::EXTENT_KINDS] = [
    (abi::EXTENT_NAN, IntervalKind::Nan),
    (abi::EXTENT_INFINITE, IntervalKind::Inf),
    (abi::EXTENT_ZERO, IntervalKind::Zero),
    (abi::EXTENT_UNRESOLVED, IntervalKind::Undecided),
    (abi::EXTENT_TOLERANCE, IntervalKind::Tolerance),
];

fn get_statistic_index(maximum: Maximum) -> usize {
    match maximum {
        Maximum::Ulp => abi::MAX_ULP,
        Maximum::UlpNormal => abi::MAX_ULP_NORMAL,
        Maximum::Absolute => abi::MAX_ABS,
        Maximum::Relative => abi::MAX_REL,
        Maximum::UlpFtz => abi::MAX_ULP_FTZ,
    }
}

impl AccuracyAccumulator {
    /// The statistics of one family, without binades and intervals.
    fn summarize_family(&self, context: &EvaluationContext, family: Family, statistics: &PathStatistics) -> Accuracy {
        let (reference, raw) = (&context.reference, &statistics.raw);
        let get_example = |statistic: usize, is_ranked: bool| {
            let worst = &raw.worst_cases[statistic];
            decode_rank(worst.rank).map(|value| Example {
                x: reference.to_values(&worst.args),
                result: reference.result.to_value(worst.result),
                family,
                rank: is_ranked.then_some(ErrorValue(value)),
            })
        };
        let mut accuracy = Accuracy { tolerance_failures: context.tolerance.map(|_| 0), ..Accuracy::default() };
        for maximum in Maximum::iter() {
            // The evaluators keep `max_ulp_ftz` only over the outputs that `max_ulp_normal` leaves out.
            let indices = [
                get_statistic_index(maximum),
                if maximum == Maximum::UlpFtz { abi::MAX_ULP_NORMAL } else { get_statistic_index(maximum) },
            ];
            let index = indices.into_iter().max_by_key(|&index| raw.worst_cases[index].rank);
            if let Some(example) = index.and_then(|index| get_example(index, true)) {
                accuracy.set_maximum(maximum, example.rank.unwrap_or_default().0, example);
            }
        }
        accuracy.max_distance = raw.worst_cases[abi::MAX_DISTANCE].rank.checked_sub(1);
        accuracy.examples.extend(
            get_example(abi::MAX_DISTANCE, false).map(|example| (Statistic::MaxDistance.name().into(), example)),
        );

        // An integer op has only one class, so what is counted there is an exact value that does not fit.
        let is_integer_op = reference.result.is_integer() && context.problem.is_plain();
        let class_count = if is_integer_op { Count::Unrepresentable } else { Count::WrongClass };
        let events = [
            (class_count, abi::WRONG_CLASS),
            (Count::MissedExact, abi::MISSED_EXACT),
            (Count::WrongZeroSign, abi::WRONG_ZERO_SIGN),
            (Count::FlushedInputs, abi::FLUSHED_INPUT),
            (Count::FlushedOutputs, abi::FLUSHED_OUTPUT),
            (Count::ToleranceFailures, abi::TOLERANCE_FAILURE),
        ];
        let counts = events.map(|(count, statistic)| (count, raw.counts[statistic], statistic));
        let misrounded = (Count::Misrounded, raw.histogram[1..].iter().sum(), abi::MAX_DISTANCE);
        for (count, value, statistic) in counts.into_iter().chain([misrounded]).filter(|(_, value, _)| *value > 0) {
            accuracy.set_count(count, value);
            let example = get_example(statistic, count == Count::ToleranceFailures);
            accuracy.examples.extend(example.map(|example| (count.name().into(), example)));
        }
        accuracy.undecided = statistics.binades.iter().map(|binade| binade.extents[abi::EXTENT_UNRESOLVED].count).sum();
        let has_nonfinite_events = [Count::WrongClass, Count::Undecided, Count::ToleranceFailures]
            .into_iter()
            .any(|count| accuracy.count(count) > 0);
        if context.has_families() && (accuracy.max_ulp.is_some() || has_nonfinite_events) {
            accuracy.families.insert(family, FamilyResult::new(&accuracy, get_example(abi::MAX_ULP, true)));
        }

        // A search repeats inputs, and chooses them by the kernel, so only its own family counts them.
        let is_searched = family == Family::Searched;
        let get_bound_result = |(statistic, bound): (usize, &Bound)| BoundResult {
            bound: bound.clone(),
            violations: if is_searched { 0 } else { raw.counts[statistic] },
            searched_violations: if is_searched { raw.counts[statistic] } else { 0 },
            worst: get_example(statistic, true),
        };
        accuracy.bounds = (abi::FIRST_BOUND..).zip(&self.bounds).map(get_bound_result).collect();
        if is_searched {
            Count::iter().for_each(|count| accuracy.set_count(count, 0));
        } else {
            (accuracy.output_hash, accuracy.settled) = (Hash(raw.hash), statistics.mpfr_count);
            if !context.problem.is_plain() {
                (accuracy.saturated, accuracy.underflowed) = (Some(raw.saturated_count), Some(raw.underflowed_count));
            }
        }
        if family.is_representative() {
            let bucket_count = raw.histogram.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1);
            accuracy.histogram = raw.histogram[..bucket_count].into();
            (accuracy.sum_abs, accuracy.count_abs) = (ErrorValue(raw.sum_abs), raw.histogram.iter().sum());
            (accuracy.sum_rel, accuracy.count_rel) = (ErrorValue(raw.sum_rel), raw.relative_count);
            let sums = [raw.sum_signed, raw.sum_squared_error, raw.sum_squared_reference];
            accuracy.moments = Moments::from_sums(if context.has_moments { sums } else { [f64::NAN; 3] });
        }
        accuracy
    }

    fn summarize_binades(&self, context: &EvaluationContext, accuracy: &mut Accuracy) {
        let format = context.axis_format();
        for index in 0..format.binade_count() {
            let mut binade = BinadeStatistics::zeroed();
            for (&family, statistics) in &self.families {
                let mut own = statistics.binades[index];
                if family == Family::Searched {
                    own.extents = Zeroable::zeroed();
                }
                binade.merge(&own);
            }
            accuracy.binades.0.extend(decode_rank(binade.max_ulp_rank).map(|ulps| (format.decode_binade(index), ulps)));
            for (extent_index, kind) in INTERVAL_KINDS {
                if context.has_intervals || kind == IntervalKind::Undecided {
                    accuracy.intervals.extend(binade.extents[extent_index].to_interval(kind, format));
                }
            }
        }
        accuracy.binades.round_for_storage();
        InputInterval::coalesce(&mut accuracy.intervals, format);
    }

    fn check_all_written(&self, context: &EvaluationContext) -> Result<()> {
        let mut unwritten =
            self.families.values().map(|statistics| &statistics.raw).filter(|raw| raw.counts[abi::UNWRITTEN] > 0);
        let count: u64 = unwritten.clone().map(|raw| raw.counts[abi::UNWRITTEN]).sum();
        if let Some(raw) = unwritten.next() {
            let input = format_input(context, &raw.worst_cases[abi::UNWRITTEN].args);
            bail!(
                UnwrittenOutput,
                "the output was not written: the kernel wrote nothing for {count} inputs, such as {input}; \
                 check the order of its parameters, which --signature sets"
            );
        }
        Ok(())
    }

    /// The stored statistics, with the results of `bounds`, which are among the accumulator's.
    pub fn finish(&self, context: &EvaluationContext, bounds: &[Bound]) -> Result<Accuracy> {
        self.check_all_written(context)?;
        // A path lists its bounds even if a shard gives it no inputs.
        let mut accuracy = Accuracy { max_ulp_ftz: Some(ErrorValue(0.0)), ..Accuracy::default() };
        accuracy.merge(self.summarize_family(context, Family::All, &PathStatistics::new(context)));
        for (&family, statistics) in &self.families {
            accuracy.merge(self.summarize_family(context, family, statistics));
        }
        let find_result = |bound: &Bound| accuracy.bounds.iter().find(|result| result.bound == *bound).cloned();
        accuracy.bounds = bounds.iter().filter_map(find_result).collect();
        for maximum in Maximum::iter() {
            if let Some(example) = accuracy.examples.get(maximum.name()).cloned() {
                accuracy.set_maximum(maximum, confirm_maximum(context, maximum, &example)?, example);
            }
        }
        self.summarize_binades(context, &mut accuracy);
        Ok(accuracy)
    }
}

fn format_input(context: &EvaluationContext, input: &Input) -> String {
    join_values(&context.reference.to_values(input), ", ")
}

/// MPFR's value of `maximum` at its worst input.
fn confirm_maximum(context: &EvaluationContext, maximum: Maximum, example: &Example) -> Result<f64> {
    let (reference, screened) = (&context.reference, example.rank.unwrap_or_default().0);
    let (input, code) = (reference.encode_input(&example.x), reference.result.round(example.result.to_f64()));
    let Some(truth) = reference.compute_precise_truth(&input) else { return Ok(screened) };
    let (flushed_input, errors) = (reference.flush_subnormals(&input), truth.compute_errors(code, reference.result));
    let confirmed = match maximum {
        Maximum::Absolute => return Ok(errors.map_or(screened, |errors| errors.absolute)),
        Maximum::Relative => return Ok(errors.and_then(|errors| errors.relative).unwrap_or(screened)),
        Maximum::UlpFtz if screened.is_infinite() => screened,
        Maximum::UlpFtz if flushed_input != input || truth.underflows => {
            return Ok(compute_unflushed_error(
                [&truth].into_iter().chain(&reference.compute_precise_truth(&flushed_input)),
                code,
                reference.result,
            ));
        }
        Maximum::Ulp | Maximum::UlpNormal | Maximum::UlpFtz => errors.map_or(screened, |errors| errors.ulps),
    };
    ensure!(
        confirmed == screened || (confirmed - screened).abs() <= CONFIRMATION_TOLERANCE * screened.max(1.0),
        AuditFailed,
        "the screen gave {screened} ULP at {}, and MPFR gives {confirmed}; please report this",
        format_input(context, &input)
    );
    Ok(confirmed)
}
