//! Merges stored runs: concatenates distinct rows, and combines the shards of a row.

use super::{InputInterval, Row, Run, Status};
use crate::error::{Result, bail, ensure};

/// Returns the first property that prevents `left` and `right` from being shards of one measurement.
fn find_mismatch(left: &Row, right: &Row, run: &Run) -> Option<&'static str> {
    let (first, second) = (run.environment_of(left), run.environment_of(right));
    let are_both_measured = left.status == Status::Ok && right.status == Status::Ok;
    let differences = [
        (!left.has_same_inputs(right), "inputs, range, sample count or seed"),
        (left.shard.as_ref().map(|shard| shard.of) != right.shard.as_ref().map(|shard| shard.of), "number of shards"),
        (left.device != right.device, "device"),
        (left.tolerance != right.tolerance, "tolerance"),
        (left.reference != right.reference, "reference"),
        (left.counts_include_search != right.counts_include_search, "stored format"),
        (
            are_both_measured
                && (&left.kernel_hash, &left.flags, &left.source) != (&right.kernel_hash, &right.flags, &right.source),
            "kernel",
        ),
        (first.ulpscope != second.ulpscope, "version of ulpscope"),
    ];
    differences.into_iter().find(|(differs, _)| *differs).map(|(_, property)| property)
}

fn merge_shards(target: &mut Row, mut other: Row) -> Result<()> {
    let label = target.label();
    let (Some(target_shards), Some(other_shards)) = (&mut target.shard, other.shard.take()) else { return Ok(()) };
    if let Some(duplicate) = other_shards.parts.iter().find(|part| target_shards.parts.contains(part)) {
        bail!(
            IncompatibleRuns,
            "the shards of {label} overlap: {duplicate}/{} occurs twice; give each shard once",
            target_shards.of
        );
    }
    target_shards.parts.extend(other_shards.parts);
    target_shards.parts.sort_unstable();
    match (&mut target.accuracy, other.accuracy) {
        (Some(accuracy), Some(other_accuracy)) => {
            // A pattern must explain each shard that misrounds.
            if accuracy.misrounded == 0 {
                target.rounding_pattern = other.rounding_pattern;
            } else if other_accuracy.misrounded > 0 && target.rounding_pattern != other.rounding_pattern {
                target.rounding_pattern = None;
            }
            accuracy.merge(other_accuracy);
            InputInterval::coalesce(&mut accuracy.intervals, other.axis.1.format());
            target.profile = target.profile.take().or(other.profile);
            target.inputs = target.inputs.saturating_add(other.inputs);
            target.sweep_seconds = target.sweep_seconds.zip(other.sweep_seconds).map(|(total, addend)| total + addend);
        }
        (Some(_), None) => {
            target.profile = None;
            (target.accuracy, target.status, target.reason, target.inputs) = (None, other.status, other.reason, 0)
        }
        (None, _) => {}
    }
    Ok(())
}

/// Returns the merged run, and a message for each set of missing shards.
///
/// Shards that overlap or differ in configuration are rejected. A duplicate row is kept once.
pub fn merge(runs: Vec<Run>) -> Result<(Run, Vec<String>)> {
    let mut merged = Run::default();
    for run in runs {
        merged.interrupted |= run.interrupted || (!run.complete && run.rows.iter().all(|row| row.shard.is_none()));
        merged
            .records
            .extend(run.records.into_iter().filter(|record| !merged.records.contains(record)).collect::<Vec<_>>());
        for mut row in run.rows {
            row.environment = merged.add_environment(&run.environments[row.environment]);
            let same_path_indices: Vec<usize> = (0..merged.rows.len())
                .filter(|&index| merged.rows[index].has_same_problem(&row) && merged.rows[index].path == row.path)
                .collect();
            let shard_indices: Vec<usize> = same_path_indices
                .iter()
                .copied()
                .filter(|&index| row.shard.is_some() && merged.rows[index].shard.is_some())
                .collect();
            let overlaps = |&index: &usize| {
                merged.rows[index].shard.is_some() != row.shard.is_some()
                    && merged.rows[index].has_same_inputs(&row)
                    && merged.rows[index].device == row.device
            };
            ensure!(
                !same_path_indices.iter().any(overlaps),
                IncompatibleRuns,
                "a shard of {} overlaps an unsharded run of it; omit one of them",
                row.label()
            );
            if let Some(&index) = shard_indices.first() {
                let mismatch = find_mismatch(&merged.rows[index], &row, &merged);
                ensure!(
                    mismatch.is_none(),
                    IncompatibleRuns,
                    "the shards of {} differ in {}; measure them with the same configuration",
                    row.label(),
                    mismatch.unwrap_or_default()
                );
                merge_shards(&mut merged.rows[index], row)?;
            } else if !same_path_indices.iter().any(|&index| merged.rows[index] == row) {
                merged.rows.push(row);
            }
        }
    }
    let mut missing = Vec::new();
    for row in &mut merged.rows {
        let Some(shards) = &row.shard else { continue };
        let missing_parts: Vec<u32> =
            (1..=shards.of).filter(|part| shards.parts.binary_search(part).is_err()).collect();
        if missing_parts.is_empty() {
            row.shard = None;
            row.mark_exhaustive();
            continue;
        }
        let listed_parts: Vec<String> =
            missing_parts.iter().take(20).map(|part| format!("{part}/{}", shards.of)).collect();
        let suffix = if missing_parts.len() > listed_parts.len() {
            format!(" and {} more", missing_parts.len() - listed_parts.len())
        } else {
            String::new()
        };
        let line = format!("{} {}: missing shards {}{suffix}", row.op, row.format_types(), listed_parts.join(", "));
        if !missing.contains(&line) {
            missing.push(line);
        }
    }
    // A stored budget result depends on the other rows and on the shard's inputs, so it is recomputed.
    let mut budgets: Vec<f64> = merged.rows.iter().filter_map(|row| row.budget?.max_ulp).collect();
    budgets.dedup();
    merged.apply_budget(budgets.first().copied().filter(|_| budgets.len() == 1));
    merged.complete = !merged.interrupted && missing.is_empty();
    Ok((merged, missing))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Error,
        number::Value,
        results::{Hash, Shards, fixtures::*},
    };

    fn create_shard(index: u32, max_ulp: f64) -> Row {
        let shard = Some(Shards { parts: vec![index], of: 2 });
        let mut row = Row { shard, inputs: 50, exhaustive: false, ..create_row("exp", "precise") };
        set_max_ulp(&mut row, max_ulp, index.into());
        let accuracy = get_accuracy(&mut row);
        (accuracy.misrounded, accuracy.output_hash) = (index.into(), Hash(u64::MAX));
        row
    }

    fn merge_rows<const N: usize>(rows: [Row; N]) -> Result<(Run, Vec<String>)> {
        merge(rows.map(|row| create_run([row])).into())
    }

    #[test]
    fn shards_merge_in_either_order_and_ties_select_the_lowest_input() {
        for (second_max_ulp, expected_input) in [(3.0, 2.0), (2.0, 1.0)] {
            let (first, second) = (create_shard(1, 2.0), create_shard(2, second_max_ulp));
            let (mut run, missing) = merge_rows([first.clone(), second.clone()]).unwrap();
            assert_eq!(run, merge_rows([second, first]).unwrap().0);
            assert!(run.complete && missing.is_empty() && run.rows[0].exhaustive);
            assert_eq!((run.rows.len(), run.rows[0].inputs), (1, 100));
            let accuracy = get_accuracy(&mut run.rows[0]);
            assert_eq!((accuracy.misrounded, accuracy.output_hash), (3, Hash(u64::MAX - 1)));
            assert_eq!(accuracy.worst_x, Some(vec![Value::Float(expected_input)]));
        }
    }

    #[test]
    fn a_missing_shard_makes_the_run_incomplete() {
        let (run, missing) = merge_rows([create_shard(2, 1.0)]).unwrap();
        assert!(!run.complete && !run.rows[0].exhaustive && missing.len() == 1);
    }

    #[test]
    fn a_failed_shard_fails_the_row() {
        let failed = Row { status: Status::Failed, accuracy: None, ..create_shard(2, 1.0) };
        for rows in [[create_shard(1, 1.0), failed.clone()], [failed, create_shard(1, 1.0)]] {
            let row = &merge_rows(rows).unwrap().0.rows[0];
            assert!(row.status == Status::Failed && row.accuracy.is_none() && !row.exhaustive);
        }
    }

    #[test]
    fn overlapping_or_mismatched_shards_are_rejected() {
        let incompatible_rows = [
            create_shard(1, 1.0),
            create_row("exp", "precise"),
            Row { samples: 200, ..create_shard(2, 1.0) },
            Row { device: "other".into(), ..create_shard(2, 1.0) },
            Row { kernel_hash: Some("other".into()), ..create_shard(2, 1.0) },
            Row { counts_include_search: true, ..create_shard(2, 1.0) },
        ];
        for row in incompatible_rows {
            assert!(matches!(merge_rows([create_shard(1, 1.0), row]), Err(Error::IncompatibleRuns(_))));
        }
    }

    #[test]
    fn a_duplicate_row_is_kept_once() {
        let rows = ["precise", "fast", "precise"].map(|path| create_row("exp", path));
        assert_eq!(merge_rows(rows.clone()).unwrap().0.rows, rows[..2]);
    }
}
