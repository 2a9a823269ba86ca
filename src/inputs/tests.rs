//! Tests the input families, ranges and shards.

use std::collections::BTreeSet;

use super::*;
use crate::{
    Error, Result,
    number::{Dtype, Input},
    ops::Problem,
};

fn resolve_inputs(op: &str, spec: &InputSpec) -> Result<InputSet> {
    spec.resolve(&Problem::named(op, Dtype::F32)?, 1 << 14)
}

fn collect_inputs(set: &InputSet) -> Vec<Input> {
    set.parts.iter().flat_map(|part| part.indices.clone().map(|index| part.get_input(index))).collect()
}

/// Draws 1,000 f32 pairs of `family` from `range`.
fn draw_pairs(family: Family, range: &str, seed: u64) -> Vec<[f32; 2]> {
    let plan = Ranges::parse(range, &Problem::named("pow", Dtype::F32).unwrap()).unwrap().create_plan(family, seed);
    (0..1000)
        .map(|index| plan.get_input(index))
        .map(|[x, y, _]| [x, y].map(|code| f32::from_bits(code as u32)))
        .collect()
}

#[test]
fn structured_families_have_their_defining_properties() {
    type Property = fn([f32; 2]) -> bool;
    let properties: [(Family, Property); 7] = [
        (Family::Equal, |[x, y]| x == y),
        (Family::ExactQuotient, |[x, y]| f64::from(x / y) * f64::from(y) == f64::from(x)),
        (Family::Short, |pair| pair.iter().all(|value| value.to_bits().trailing_zeros() >= 10)),
        (Family::IntegerPower, |[_, y]| y.fract() == 0.0),
        (Family::HugeDivisor, |[_, y]| y.abs() >= 2f32.powi(125)),
        (Family::NearOne, |[x, _]| (x - 1.0).abs() <= 0.5),
        (Family::Cancelling, |[x, y]| (x + y).abs() <= 3.0 * f32::EPSILON * x.abs()),
    ];
    assert_eq!(properties.map(|(family, _)| family), Family::STRUCTURED);
    for (family, property) in properties {
        assert_eq!(draw_pairs(family, "-inf..inf", 0).into_iter().find(|&pair| !property(pair)), None, "{family}");
    }
}

#[test]
fn every_random_family_stays_in_range_and_depends_on_the_seed() {
    for family in
        [Family::Bits, Family::Uniform, Family::Working, Family::Special].into_iter().chain(Family::STRUCTURED)
    {
        let pairs = draw_pairs(family, "0.5..4,-3..-1", 0);
        assert!(pairs.iter().all(|[x, y]| (0.5..=4.0).contains(x) && (-3.0..=-1.0).contains(y)), "{family}");
        assert_eq!(pairs, draw_pairs(family, "0.5..4,-3..-1", 0));
        assert_ne!(pairs, draw_pairs(family, "0.5..4,-3..-1", 1));
    }
}

#[test]
fn an_exhaustive_set_has_each_input_once() {
    let set = resolve_inputs("div", &InputSpec { range: Some("-0x1p-149..0x1p-148".into()), ..InputSpec::default() })
        .unwrap();
    let codes = [0, 1, 2, 0x8000_0000, 0x8000_0001];
    let expected: Vec<Input> = codes.iter().flat_map(|&x| codes.map(|y| [x, y, 0])).collect();
    assert_eq!((set.kind, collect_inputs(&set)), (InputKind::All, expected));
}

#[test]
fn shards_partition_the_inputs() {
    let spec = InputSpec { kind: Some(InputKind::Search), samples: Some(20_001), ..InputSpec::default() };
    let unsharded = resolve_inputs("div", &spec).unwrap();
    let shards = [1, 2, 3].map(|index| {
        resolve_inputs("div", &InputSpec { shard: Some(Shard { index, of: 3 }), ..spec.clone() }).unwrap()
    });
    assert_eq!(unsharded.sampled_count + unsharded.searched_count, 20_001);
    assert_eq!(shards.iter().map(InputSet::count).sum::<u64>(), unsharded.sampled_count);
    assert_eq!(shards.iter().map(|shard| shard.searched_count).sum::<u64>(), unsharded.searched_count);
    assert_eq!(
        shards.iter().flat_map(collect_inputs).collect::<BTreeSet<_>>(),
        BTreeSet::from_iter(collect_inputs(&unsharded))
    );
}

#[test]
fn an_inconsistent_specification_is_an_invalid_argument() {
    let cases = [
        (InputKind::All, None, None),
        (InputKind::All, Some("1..1"), Some(5)),
        (InputKind::Bits, None, Some(0)),
        (InputKind::Bits, Some("4..-4"), None),
        (InputKind::Uniform, Some("0..inf"), None),
        (InputKind::File, None, None),
    ];
    for (kind, range, samples) in cases {
        let spec = InputSpec { kind: Some(kind), range: range.map(String::from), samples, ..InputSpec::default() };
        assert!(
            matches!(resolve_inputs("div", &spec).unwrap_err().root_cause(), Error::InvalidArgument(_)),
            "{spec:?}"
        );
    }
}
