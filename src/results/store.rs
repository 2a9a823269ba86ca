//! Defines a run, and reads and writes its results.json.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Accuracy, BudgetResult, Environment, KnownWorst, Row, Status, compression::read_results_text};
use crate::{
    error::{Context, Result, bail, ensure, error},
    inputs::Shard,
};

/// The version of the stored format.
pub const FORMAT_VERSION: u64 = 2;
/// The name of the results file in a run directory.
pub const RESULTS_FILE_NAME: &str = "results.json";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Run {
    /// False if the run was interrupted, or was merged from an incomplete set of shards.
    pub complete: bool,
    /// This run, or a run that was merged into it, was interrupted.
    #[serde(default)]
    pub interrupted: bool,
    pub environments: Vec<Environment>,
    pub rows: Vec<Row>,
    /// Published worst cases, which the report compares the rows with.
    #[serde(default)]
    pub records: Vec<KnownWorst>,
    /// The results.json that it was loaded from.
    #[serde(skip)]
    pub file: Option<std::path::PathBuf>,
}

fn to_json_value<T: Serialize>(value: &T) -> Json {
    serde_json::to_value(value).expect("results have only string keys")
}

impl Row {
    /// Serializes every field, with null for a missing value.
    pub(super) fn to_json(&self) -> Json {
        let mut fields =
            to_json_value(&Self { accuracy: Some(self.accuracy.clone().unwrap_or_default()), ..self.clone() });
        if let (None, Json::Object(empty)) = (&self.accuracy, to_json_value(&Accuracy::default())) {
            empty.keys().for_each(|name| fields[name] = Json::Null);
        }
        fields
    }

    fn validate(&self, stored: &Json, environment_count: usize) -> Result<()> {
        ensure!(self.environment < environment_count, InvalidFile, "its environment index is out of range");
        if self.status == Status::Ok && self.accuracy.is_none() {
            Accuracy::deserialize(stored)?;
        }
        ensure!(
            (self.status == Status::Ok) == self.accuracy.is_some(),
            InvalidFile,
            "it has statistics, but its status is {}",
            self.status
        );
        ensure!(
            self.accuracy.as_ref().is_none_or(|accuracy| accuracy.histogram.len() <= 66),
            InvalidFile,
            "its histogram is too long"
        );
        ensure!(
            self.accuracy
                .as_ref()
                .is_none_or(|accuracy| accuracy.tolerance_failures.is_some() == self.tolerance.is_some()),
            InvalidFile,
            "it has only one of tolerance and tolerance_failures"
        );
        let is_in_range = |shards: &super::Shards| {
            shards.of <= Shard::MAX && shards.parts.iter().all(|part| (1..=shards.of).contains(part))
        };
        ensure!(self.shard.as_ref().is_none_or(is_in_range), InvalidFile, "its shard is out of range");
        Ok(())
    }
}

impl Run {
    /// Serializes the run, with one row per line.
    pub fn to_json(&self) -> String {
        let lines = |items: Vec<Json>| items.iter().map(Json::to_string).collect::<Vec<_>>().join(",\n");
        format!(
            "{{\"format\":{FORMAT_VERSION},\"complete\":{},\"interrupted\":{},\"records\":{},\n\"environments\":[\n{}\n],\n\"rows\":[\n{}\n]}}\n",
            self.complete,
            self.interrupted,
            to_json_value(&self.records),
            lines(self.environments.iter().map(to_json_value).collect()),
            lines(self.rows.iter().map(Row::to_json).collect()),
        )
    }

    fn from_json(document: &Json) -> Result<Self> {
        let run = Self::deserialize(document)?;
        for (index, row) in run.rows.iter().enumerate() {
            row.validate(&document["rows"][index], run.environments.len())
                .with_context(|| format!("row {}", index + 1))?;
        }
        Ok(run)
    }

    /// The results file of a run directory: results.json, or results.json.gz if only that exists.
    pub(crate) fn find_results_file(directory: &Path) -> std::path::PathBuf {
        let [plain, compressed] =
            [RESULTS_FILE_NAME, super::COMPRESSED_RESULTS_FILE_NAME].map(|name| directory.join(name));
        if !plain.exists() && compressed.exists() { compressed } else { plain }
    }

    /// Loads a run directory, or its results file.
    pub fn load(path: &Path) -> Result<Self> {
        let file = if path.is_dir() { Self::find_results_file(path) } else { path.into() };
        ensure!(
            file.exists(),
            InvalidFile,
            "{} does not exist; give a directory that `ulpscope compare` wrote",
            file.display()
        );
        let create_parse_error = |cause: &dyn std::fmt::Display| {
            error!(InvalidFile, "{} is damaged or is not a run ({cause}); restore it, or measure again", file.display())
        };
        let document: Json =
            serde_json::from_str(&read_results_text(&file)?).map_err(|error| create_parse_error(&error))?;
        match document["format"].as_u64() {
            Some(format @ 1..=FORMAT_VERSION) => {
                let mut run = Self::from_json(&document).map_err(|error| create_parse_error(&error))?;
                if format == 1 {
                    super::migrate::migrate_format_1(&mut run, file.parent().unwrap_or(&file));
                }
                Ok(Self { file: Some(file), ..run })
            }
            Some(newer) if newer > FORMAT_VERSION => {
                bail!(
                    InvalidFile,
                    "{} has format {newer}, which is newer than this ulpscope's {FORMAT_VERSION}; upgrade ulpscope",
                    file.display()
                )
            }
            _ => Err(create_parse_error(&"it has no format number")),
        }
    }

    pub fn environment_of(&self, row: &Row) -> &Environment {
        &self.environments[row.environment]
    }

    /// The index of `environment`, which is added if it is new.
    pub fn add_environment(&mut self, environment: &Environment) -> usize {
        self.environments.iter().position(|known| known == environment).unwrap_or_else(|| {
            self.environments.push(environment.clone());
            self.environments.len() - 1
        })
    }

    /// A line for each distinct device, with its driver and compilers.
    pub fn describe_environments(&self) -> Vec<String> {
        // Environments that differ only in which tools they used are one line.
        let mut merged: Vec<Environment> = Vec::new();
        for environment in &self.environments {
            let is_compatible = |known: &&mut Environment| {
                (&known.device, &known.driver) == (&environment.device, &environment.driver)
                    && environment
                        .compilers
                        .iter()
                        .all(|(name, version)| known.compilers.get(name).is_none_or(|other| other == version))
            };
            match merged.iter_mut().find(is_compatible) {
                Some(known) => known.compilers.extend(environment.compilers.clone()),
                None => merged.push(environment.clone()),
            }
        }
        let mut lines: Vec<String> = Vec::new();
        for environment in &merged {
            let driver = environment.driver.iter().map(|driver| format!("driver {driver}"));
            let compilers = environment.compilers.iter().map(|(name, version)| format!("{name} {version}"));
            let words: Vec<String> = [environment.device.clone()]
                .into_iter()
                .chain(environment.arch.clone().filter(|_| !environment.emulated))
                .chain(driver)
                .chain(compilers)
                .collect();
            lines.push(words.join(", "));
        }
        lines
    }

    /// The rows that have statistics.
    pub fn measured_rows(&self) -> impl Iterator<Item = (&Row, &Accuracy)> {
        self.rows.iter().filter_map(|row| Some((row, row.accuracy.as_ref()?)))
    }

    /// The rows by op and type, in order of first appearance.
    pub fn group_by_problem(&self) -> Vec<Vec<&Row>> {
        let mut groups: Vec<Vec<&Row>> = Vec::new();
        for row in &self.rows {
            match groups.iter_mut().find(|group| group[0].has_same_problem(row)) {
                Some(group) => group.push(row),
                None => groups.push(vec![row]),
            }
        }
        groups
    }

    /// Marks the rows that meet `max_ulp` and their own tolerance, and for each op the fastest of them.
    pub fn apply_budget(&mut self, max_ulp: impl Into<Option<f64>>) {
        let max_ulp = max_ulp.into();
        let is_met = |row: &Row| {
            max_ulp.is_none_or(|max_ulp| row.meets(max_ulp)) && (row.tolerance.is_none() || row.meets_tolerance())
        };
        let speed = |row: &Row| row.timing.compute_gops.filter(|_| is_met(row));
        let get_budget_result = |row: &Row| {
            let mut comparable_rows = self.rows.iter().filter(|other| {
                other.has_same_problem(row)
                    && (&other.range, &other.device, other.tolerance) == (&row.range, &row.device, row.tolerance)
            });
            let fastest = speed(row).is_some() && comparable_rows.all(|other| speed(other) <= speed(row));
            let (met, has_budget) =
                (is_met(row), row.accuracy.is_some() && (max_ulp.is_some() || row.tolerance.is_some()));
            has_budget.then_some(BudgetResult { max_ulp, met, proved: met && row.exhaustive, fastest })
        };
        let budget_results: Vec<Option<BudgetResult>> = self.rows.iter().map(get_budget_result).collect();
        self.rows.iter_mut().zip(budget_results).for_each(|(row, result)| row.budget = result);
    }

    pub fn has_failures(&self) -> bool {
        self.rows.iter().any(|row| row.status == Status::Failed)
    }
}
