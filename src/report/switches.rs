//! Summarizes the effect of each floating-point switch on each op's error and speed.

use std::collections::BTreeMap;

use super::{
    cells::{self, EMPTY_CELL, format_count},
    section::Section,
    table::{Align, Table},
};
use crate::{
    inputs::{Family, InputKind},
    results::{
        Accuracy, FamilyResult, Row,
        diff::{Field, Speed, find_speed_changes},
    },
};

struct SwitchEffect<'a> {
    section: &'a Section<'a>,
    before: &'a Row,
    after: &'a Row,
    added: String,
    /// The ratio of compute throughputs, if it is beyond noise.
    speed: Option<f64>,
}

impl SwitchEffect<'_> {
    /// Whether each row had a search of its own, and so inputs that the other lacks.
    fn is_searched(&self) -> bool {
        self.after.input_kind == InputKind::Search
    }
}

const SEARCH_FOOTNOTE: &str = "* Each of the two paths had a search of its own. Their maxima are lower bounds, which do not show \
                        which is worse, and only the inputs that both got are counted.";

/// Compares `row` with its base: the row whose switches are the largest proper subset of its own.
fn find_effect<'a>(row: &'a Row, section: &'a Section) -> Option<SwitchEffect<'a>> {
    let split_path = |row: &'a Row| row.path.split('+').collect::<Vec<_>>();
    let components = split_path(row);
    let is_base = |other: &&&'a Row| {
        let other_components = split_path(other);
        other_components.len() < components.len()
            && other_components[0] == components[0]
            && other_components.iter().all(|component| components.contains(component))
            && other.has_same_samples(row)
            && other.shard == row.shard
    };
    let before = *section
        .rows
        .iter()
        .filter(|other| other.accuracy.is_some() && other.device == row.device)
        .filter(is_base)
        .min_by_key(|other| components.len() - split_path(other).len())?;
    let added = components
        .iter()
        .filter(|component| !split_path(before).contains(component))
        .map(|component| format!("+{component}"))
        .collect();
    let changes = find_speed_changes(before, row).into_iter().filter(|_| before.kernel_hash != row.kernel_hash);
    let speed = changes
        .filter(|change| change.field == Field::Speed(Speed::ComputeGops))
        .map(|change| change.after / change.before)
        .next();
    row.accuracy.is_some().then_some(SwitchEffect { section, before, after: row, added, speed })
}

/// Returns a table of the changes and its remarks, which list the ops that each switch did not change.
pub fn summarize_effects(sections: &[Section]) -> Option<(Table, Vec<String>)> {
    let effects: Vec<SwitchEffect> =
        sections.iter().flat_map(|section| section.rows.iter().filter_map(|row| find_effect(row, section))).collect();
    if effects.is_empty() {
        return None;
    }
    let (mut changed, unchanged): (Vec<SwitchEffect>, Vec<SwitchEffect>) =
        effects.into_iter().partition(|effect| effect.speed.is_some() || !effect.before.has_same_outputs(effect.after));
    changed.sort_by(|left, right| left.added.cmp(&right.added));
    let format_transition =
        |effect: &SwitchEffect, format_value: &dyn Fn(&Row) -> String| match [effect.before, effect.after]
            .map(format_value)
        {
            [before, after] if before == after => "same".into(),
            [before, after] if effect.is_searched() => format!("{before} and {after}"),
            [before, after] => format!("{before} → {after}"),
        };
    let format_count_change =
        |effect: &SwitchEffect, count: fn(&Accuracy) -> u64, get_family_count: fn(&FamilyResult) -> Option<u64>| {
            let count_fixed_sample = |row: &Row| {
                let accuracy = row.accuracy.as_ref()?;
                let search = accuracy.families.get(&Family::Searched).filter(|_| row.counts_include_search);
                count(accuracy).checked_sub(search.map_or(Some(0), get_family_count)?)
            };
            match [effect.before, effect.after].map(count_fixed_sample) {
                [Some(before), Some(after)] if before == after => "same".into(),
                [Some(before), Some(after)] => {
                    format!("{}{}", if after > before { '+' } else { '-' }, format_count(after.abs_diff(before)))
                }
                _ => "not recorded".into(),
            }
        };
    let table = Table::default()
        .column("switch", Align::Left, &changed, |effect| effect.added.clone())
        .column("on", Align::Left, &changed, |effect| {
            format!(
                "{} {}{}",
                effect.section.title(),
                effect.section.get_path_label(effect.before),
                if effect.is_searched() { "*" } else { "" }
            )
        })
        .column("speed", Align::Right, &changed, |effect| match (effect.speed, effect.after.timing.compute_gops) {
            (Some(ratio), _) => format!("{ratio:.2}×"),
            (None, timed) => timed.map_or(EMPTY_CELL, |_| "same").into(),
        })
        .column("max ULP", Align::Right, &changed, |effect| format_transition(effect, &cells::format_max_ulp_normal))
        .column("misrounded", Align::Right, &changed, |effect| {
            format_count_change(effect, |accuracy| accuracy.misrounded, |family| family.misrounded)
        })
        .column("wrong class", Align::Right, &changed, |effect| {
            format_count_change(effect, |accuracy| accuracy.wrong_class, |family| Some(family.wrong_class))
        })
        .column("flushed", Align::Right, &changed, |effect| {
            format_count_change(effect, Accuracy::flushed_count, |family| family.flushed)
        });

    let mut by_switch: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for effect in &unchanged {
        by_switch
            .entry(format!(
                "{} on {} {}",
                effect.added,
                effect.section.get_path_label(effect.before),
                effect.before.format_types()
            ))
            .or_default()
            .push(&effect.section.op);
    }
    let lines = by_switch
        .into_iter()
        .map(|(switch, ops)| format!("{switch} changed neither bits nor speed of {}.", ops.join(", ")));
    Some((
        table,
        changed
            .iter()
            .any(SwitchEffect::is_searched)
            .then(|| SEARCH_FOOTNOTE.into())
            .into_iter()
            .chain(lines)
            .collect(),
    ))
}
