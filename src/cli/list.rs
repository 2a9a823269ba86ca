//! `list`: prints the ops, dtypes and paths, and which combinations exist.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::CommandOutput;
use crate::{
    error::Result,
    number::Dtype,
    ops::{self, Op, Problem},
    paths::{Builtin, Path, Switch, Target},
    report::{
        table::{Align, Table},
        text::wrap_text,
    },
};

#[derive(clap::Args)]
pub struct Args {}

#[derive(Serialize)]
struct OpListing {
    name: &'static str,
    groups: Vec<&'static str>,
    arity: usize,
    range: &'static str,
    /// The built-in paths that have the op, by dtype.
    paths: BTreeMap<Dtype, Vec<&'static str>>,
}

fn describe_op(op: &'static Op) -> OpListing {
    let find_paths = |problem: Problem| {
        let supported = Builtin::NAMES.iter().filter(|(_, builtin)| builtin.supports(&problem, Target::NEWEST));
        (problem.dtype, supported.map(|(name, _)| *name).collect())
    };
    let problems = Dtype::FLOATS.into_iter().chain([Dtype::I32]).filter_map(|dtype| Problem::new(op, dtype, None).ok());
    OpListing {
        name: &op.name,
        groups: op.groups.split(' ').collect(),
        arity: op.arity(),
        range: &op.range,
        paths: problems.map(find_paths).collect(),
    }
}

pub fn run(_: &Args) -> Result<CommandOutput> {
    let ops: Vec<OpListing> = ops::get_catalog().par_iter().map(describe_op).collect();
    let dtypes = |op: &OpListing, path: &str| {
        let supported: Vec<String> =
            op.paths.iter().filter(|(_, paths)| paths.contains(&path)).map(|(dtype, _)| dtype.to_string()).collect();
        match supported.len() {
            0 => "-".into(),
            count if count == op.paths.len() && count > 1 => "all".into(),
            _ => supported.join(" "),
        }
    };
    let names = Table::default().column("op", Align::Left, &ops, |op| op.name.into()).column(
        "working range",
        Align::Left,
        &ops,
        |op| op.range.into(),
    );
    let by_path = ["precise", "fast", "libdevice-fast", "generated", "host"].into_iter();
    let table = by_path.fold(names, |table, path| table.column(path, Align::Left, &ops, |op| dtypes(op, path)));
    let members = |group: &str| {
        ops.iter().filter(|op| op.groups.contains(&group)).map(|op| op.name).collect::<Vec<_>>().join(" ")
    };
    let groups: String =
        ops::groups().into_iter().map(|group| wrap_text(&format!("  {group:12} {}", members(group)), 15)).collect();
    let paths: Vec<(&str, &str)> = Path::list_known().map(|(name, _, description)| (name, description)).collect();
    let path_table = Table::default().column("path", Align::Left, &paths, |path| path.0.into()).column(
        "what it runs",
        Align::Left,
        &paths,
        |path| path.1.into(),
    );
    let switches = Switch::NAMES.map(|(name, _)| format!("+{name}"));
    let text = format!(
        "Ops, and their dtypes on each path. `all` is f32, f16, bf16 and f64.\n{}  fastmath and libdevice have what precise has. \
         This is sm_90 and CUDA 13; older ones lack some.\n\nGroups\n{groups}\nPaths\n{}\nSwitches: {}\n",
        table.to_terminal(),
        path_table.to_terminal(),
        switches.join(" ")
    );
    let data = serde_json::json!({
        "ops": ops,
        "groups": ops::groups(),
        "dtypes": <Dtype as strum::VariantArray>::VARIANTS,
        "paths": paths.iter().map(|path| path.0).collect::<Vec<_>>(),
        "switches": switches,
    });
    CommandOutput::new(text, &data, true)
}
