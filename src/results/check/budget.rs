//! A budget: limits on the rows of a run, read from TOML.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;

use crate::{
    error::{Context, Result, bail, ensure, error},
    inputs::Ranges,
    number::{Dtype, ToleranceSpec},
    ops::Problem,
    results::{Count, Row, Statistic},
    util::files::read_text,
    util::names,
};

const MAX_BUDGET_BYTES: u64 = 1 << 20;
const MIN_COMPUTE_GOPS: &str = "min_compute_gops";
/// The numeric fields of a limit that do not name a statistic.
const OTHER_NUMBERS: [&str; 3] = [MIN_COMPUTE_GOPS, "atol", "rtol"];

/// Limits on the rows of a run.
#[derive(Clone, Debug)]
pub struct Budget {
    pub(super) limits: Vec<Limit>,
}

/// One `[[limit]]` table.
#[derive(Clone, Debug, Default)]
pub(super) struct Limit {
    /// The table's position in its file, from 1. `None` for a tolerance from the command line.
    pub number: Option<usize>,
    op: Option<String>,
    dtype: Option<Dtype>,
    pub path: Option<String>,
    /// The inputs that the limit applies to, as `--range` takes them.
    pub range: Option<String>,
    /// If it is `Some`, `upper_bounds` has `tolerance_failures`.
    pub tolerance: Option<ToleranceSpec>,
    pub upper_bounds: Vec<(Statistic, f64)>,
    pub min_compute_gops: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BudgetFile {
    limit: Vec<LimitTable>,
}

#[derive(Deserialize)]
struct LimitTable {
    op: Option<String>,
    dtype: Option<Dtype>,
    path: Option<String>,
    range: Option<String>,
    tolerance: Option<String>,
    #[serde(flatten)]
    fields: BTreeMap<String, toml::Value>,
}

impl Limit {
    /// No output may exceed the tolerance, unless the limit sets `tolerance_failures`.
    fn with_tolerance(mut self, tolerance: Option<ToleranceSpec>) -> Self {
        let failures = Statistic::Count(Count::ToleranceFailures);
        if tolerance.is_some() && !self.has_bound(failures) {
            self.upper_bounds.push((failures, 0.0));
        }
        Self { tolerance, ..self }
    }

    /// `number` is the table's position in the file, from 1.
    fn parse(number: usize, LimitTable { op, dtype, path, range, tolerance, fields }: LimitTable) -> Result<Self> {
        ensure!(
            !fields.is_empty() || tolerance.is_some(),
            InvalidFile,
            "[[limit]] {number} sets no limit; add one such as max_ulp = 2"
        );
        let mut limit = Self { number: Some(number), op, dtype, path, range, ..Self::default() };
        let mut other_values = [None; OTHER_NUMBERS.len()];
        for (name, value) in fields {
            let statistic = Statistic::iter().find(|statistic| statistic.name() == name);
            let other_index = OTHER_NUMBERS.iter().position(|other| *other == name);
            if statistic.is_none() && other_index.is_none() {
                let known: Vec<&str> = ["range", "tolerance"]
                    .into_iter()
                    .chain(Statistic::iter().map(Statistic::name))
                    .chain(OTHER_NUMBERS)
                    .collect();
                bail!(
                    InvalidFile,
                    "[[limit]] {number} has no field {name:?}{} The fields are op, dtype, path, {}",
                    names::find_nearest(&name, known.clone())
                        .map_or(".".into(), |nearest| format!("; did you mean {nearest}?")),
                    known.join(", ")
                );
            }
            let value = value.as_float().or(value.as_integer().map(|integer| integer as f64));
            let value = value.filter(|value| *value >= 0.0).ok_or_else(|| {
                error!(
                    InvalidFile,
                    "{name} in [[limit]] {number} must be a number that is not negative, with no quotes"
                )
            })?;
            limit.upper_bounds.extend(statistic.map(|statistic| (statistic, value)));
            other_index.inspect(|&index| other_values[index] = Some(value));
        }
        let [min_compute_gops, atol, rtol] = other_values;
        let parse_options = || {
            for range in limit.range.iter().flat_map(|ranges| ranges.split(',')) {
                Ranges::parse(range, &Problem::named("abs", Dtype::F64)?)?;
            }
            let preset = tolerance.map(|name| names::lookup("tolerance", &name, &ToleranceSpec::PRESETS));
            ToleranceSpec::from_options(preset.transpose()?, atol, rtol)
        };
        let tolerance = parse_options().with_context(|| format!("[[limit]] {number}"))?;
        Ok(Self { min_compute_gops, ..limit }.with_tolerance(tolerance))
    }

    pub fn has_bound(&self, statistic: Statistic) -> bool {
        self.upper_bounds.iter().any(|(limited, _)| *limited == statistic)
    }

    /// The name of the rule in a report on `row`.
    pub fn describe(&self, row: &Row) -> String {
        let name = self.number.map(|number| format!("[[limit]] {number}"));
        let tolerance = self.tolerance.map(|tolerance| tolerance.resolve(row.get_result_type()).to_string());
        let range = self.range.as_ref().map(|range| format!("range {range}"));
        [name, tolerance, range].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    pub fn covers(&self, row: &Row) -> bool {
        self.op.as_ref().is_none_or(|op| *op == row.op)
            && self.dtype.is_none_or(|dtype| dtype == row.dtype)
            && self.path.as_ref().is_none_or(|path| *path == row.path)
    }
}

impl Budget {
    /// A budget under which no output of any row may exceed `tolerance`.
    pub fn from_tolerance(tolerance: ToleranceSpec) -> Self {
        Self { limits: vec![Limit::default().with_tolerance(Some(tolerance))] }
    }

    pub fn load(file: &Path) -> Result<Self> {
        Self::parse(&read_text(file, MAX_BUDGET_BYTES)?).with_context(|| format!("{} is not a budget", file.display()))
    }

    pub fn parse(source: &str) -> Result<Self> {
        let file: BudgetFile = toml::from_str(source).map_err(|error| {
            let line = source[..error.span().map_or(0, |span| span.start)].split('\n').count();
            error!(InvalidFile, "line {line}: {}; limits go under a [[limit]] heading", error.message().trim())
        })?;
        let limits = (1..).zip(file.limit).map(|(number, table)| Limit::parse(number, table));
        Ok(Self { limits: limits.collect::<Result<_>>()? })
    }
}
