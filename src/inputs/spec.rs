//! Resolves the requested inputs into the input set of one problem.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Family, FileInputs, InputFile, InputOrigin, InputPart, InputSource, NormalDistribution, Ranges, Shard};
use crate::{
    error::{Result, ensure},
    number::{Dtype, Value},
    ops::Problem,
};

/// The maximum number of inputs per shard for `--inputs all`.
const MAX_EXHAUSTIVE: u128 = 1 << 36;
/// The maximum number of samples in a run.
const MAX_SAMPLES: u64 = 1 << 48;
/// The default search of f64 inputs makes this many evaluations for each that the sample count leaves it.
const DEFAULT_F64_SEARCH_FACTOR: u64 = 4;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum InputKind {
    All,
    /// Uniform in value.
    Uniform,
    /// Uniform over bit patterns.
    Bits,
    /// Bit patterns, with the special and structured families.
    Mixed,
    /// Mixed, and then a search for the worst input.
    Search,
    /// Normally distributed.
    Normal,
    File,
}

/// The requested inputs. The default is exhaustive if the range has no more inputs than the sample count.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InputSpec {
    pub kind: Option<InputKind>,
    /// `LO..HI`, for all arguments or for each with commas between.
    pub range: Option<String>,
    pub samples: Option<u64>,
    pub seed: u64,
    pub shard: Option<Shard>,
    /// For [`InputKind::File`]: one source of all arguments, or one for each.
    pub files: Vec<InputSource>,
    /// For [`InputKind::Normal`].
    pub distribution: NormalDistribution,
    /// The duration of [`InputKind::Search`] per path. Without `samples`, it is the only termination condition.
    pub search_time: Option<Duration>,
    /// Inputs that a search starts from, by the name of their op.
    pub starts: Vec<(String, Vec<Value>)>,
}

/// The inputs for one problem.
#[derive(Clone, Debug)]
pub struct InputSet {
    pub kind: InputKind,
    /// `None` if the range is unrestricted.
    pub range: Option<Vec<[Value; 2]>>,
    pub ranges: Ranges,
    /// The number of inputs of all shards.
    pub total_count: u64,
    /// The size of the fixed sample: `total` without the search's evaluations.
    pub sampled_count: u64,
    pub file: Option<InputFile>,
    pub parts: Vec<InputPart>,
    /// The number of search evaluations in this shard, in addition to `parts`.
    pub searched_count: u64,
}

impl InputSpec {
    /// Resolves the specification for `problem`. `default_sample_count` applies if `samples` is `None`.
    pub fn resolve(&self, problem: &Problem, default_sample_count: u64) -> Result<InputSet> {
        let types = problem.argument_types();
        let requested_ranges = self.range.as_deref().map(|text| Ranges::parse(text, problem)).transpose()?;
        let working_ranges = Ranges::parse(&problem.op.range, problem)?;
        let samples = self.samples.unwrap_or(default_sample_count);
        ensure!((1..=MAX_SAMPLES).contains(&samples), InvalidArgument, "--samples must be from 1 to 2^48");
        let restricted_ranges =
            requested_ranges.or_else(|| (self.kind == Some(InputKind::Uniform)).then(|| working_ranges.clone()));
        let ranges = restricted_ranges.clone().unwrap_or_else(|| Ranges::unrestricted(&types));
        // An explicit sample count or a shard requires inputs that do not depend on the path.
        let searches_by_default =
            (problem.dtype == Dtype::F64 || types.len() > 1) && self.samples.is_none() && self.shard.is_none();
        let default_sampling = if searches_by_default { InputKind::Search } else { InputKind::Mixed };
        let kind =
            self.kind.unwrap_or(if ranges.size() <= u128::from(samples) { InputKind::All } else { default_sampling });
        // An explicitly requested search gets most of the samples.
        let searched = match (kind, self.kind) {
            (InputKind::Search, Some(_)) => samples - samples.div_ceil(4),
            (InputKind::Search, None) => samples / 8,
            _ => 0,
        };
        let accepts_sample_count = !matches!(self.kind, Some(InputKind::All | InputKind::File));
        ensure!(
            accepts_sample_count || self.samples.is_none(),
            InvalidArgument,
            "--samples cannot be combined with `--inputs all` or an input file"
        );

        let plan = |family: Family, count: u64| InputPart::from_plan(ranges.create_plan(family, self.seed), 0..count);
        let mut file = None;
        let mut parts = match kind {
            InputKind::All => {
                let shard_count = self.shard.map_or(1, |shard| shard.of);
                ensure!(
                    ranges.size() <= MAX_EXHAUSTIVE * u128::from(shard_count),
                    InvalidArgument,
                    "{problem} has 2^{:.1} inputs here, and `--inputs all` takes at most 2^36 per shard; \
                     narrow --range, use --shard, or sample",
                    ranges.log2_size()
                );
                vec![plan(Family::All, ranges.size() as u64)]
            }
            InputKind::Uniform => {
                ensure!(
                    ranges.is_finite(),
                    InvalidArgument,
                    "`--inputs uniform` needs a finite range in {}; narrow it, or use `--inputs bits`",
                    problem.dtype
                );
                vec![plan(Family::Uniform, samples)]
            }
            InputKind::Bits => vec![plan(Family::Bits, samples)],
            InputKind::Normal => {
                vec![InputPart::from_plan(self.distribution.create_plan(&ranges, self.seed)?, 0..samples)]
            }
            InputKind::Mixed | InputKind::Search => {
                let uniform_ranges =
                    restricted_ranges.as_ref().filter(|ranges| ranges.is_finite()).unwrap_or(&working_ranges);
                create_mixed_parts(&ranges.with_uniform_bounds(uniform_ranges), samples - searched, self.seed)
            }
            InputKind::File => {
                let file_inputs = FileInputs::read_sources(&self.files, problem, restricted_ranges.as_ref())?;
                file = Some(file_inputs.file);
                let (arity, count) = (types.len(), file_inputs.codes.len() / types.len());
                vec![InputPart {
                    family: Family::File,
                    origin: InputOrigin::List { codes: Arc::new(file_inputs.codes), arity },
                    indices: 0..count as u64,
                }]
            }
        };
        let sampled = parts.iter().map(InputPart::count).sum::<u64>();
        let total = sampled + searched;
        let is_extended = self.kind.is_none() && problem.dtype == Dtype::F64;
        let searched = searched * if is_extended { DEFAULT_F64_SEARCH_FACTOR } else { 1 };
        let searched = Shard::get_index_range(self.shard, searched);
        for part in &mut parts {
            part.indices = Shard::get_index_range(self.shard, part.count());
        }
        parts.retain(|part| part.count() > 0);
        Ok(InputSet {
            kind,
            range: restricted_ranges.map(|ranges| ranges.to_endpoints()),
            ranges,
            total_count: total,
            sampled_count: sampled,
            file,
            parts,
            searched_count: searched.end - searched.start,
        })
    }

    /// The range that timing draws from: the user's, or else the op's working range.
    pub fn resolve_timing_ranges(&self, problem: &Problem) -> Result<Ranges> {
        Ranges::parse(self.range.as_deref().unwrap_or(&problem.op.range), problem)
    }
}

/// `samples` inputs: every tuple of special values, 1/256 for each structured family, and random bits.
fn create_mixed_parts(ranges: &Ranges, samples: u64, seed: u64) -> Vec<InputPart> {
    let arity = ranges.axes().len();
    let special_count = Family::SPECIAL_VALUE_COUNT.pow(arity as u32);
    let mut counts = vec![
        (Family::Special, if special_count <= samples / 2 { special_count } else { 0 }),
        (Family::Working, samples / 32),
    ];
    if arity > 1 {
        counts.extend(Family::STRUCTURED.map(|family| (family, samples / 256)));
    }
    counts.insert(0, (Family::Bits, samples - counts.iter().map(|(_, count)| count).sum::<u64>()));
    counts.into_iter().map(|(family, count)| InputPart::from_plan(ranges.create_plan(family, seed), 0..count)).collect()
}

impl InputSet {
    /// Calls `process_part` on each part, with a progress callback that takes the completed fraction of that part.
    pub(crate) fn for_each_part(
        &self,
        progress: &mut dyn FnMut(f64) -> Result<()>,
        mut process_part: impl FnMut(&InputPart, &mut dyn FnMut(f64) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let mut completed = 0.0;
        for part in &self.parts {
            let weight = part.count() as f64 / self.count() as f64;
            process_part(part, &mut |fraction| progress(completed + fraction * weight))?;
            completed += weight;
        }
        Ok(())
    }

    /// The number of inputs in this shard, without the search's evaluations.
    pub fn count(&self) -> u64 {
        self.parts.iter().map(InputPart::count).sum()
    }
}
