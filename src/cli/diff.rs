//! `diff`: compares two stored runs, or two paths bit for bit.

use std::path::PathBuf;

use serde::Serialize;

use super::{
    CommandOutput, get_error_status, get_verbosity,
    options::{InputOptions, KernelOptions},
    print_to_stderr,
    progress::Progress,
};
use crate::{
    error::{Result, bail, error},
    measure::{Comparison, PathDiff},
    report::{
        format_path_diff, summarize_path_diff,
        terminal::{self, Verbosity},
    },
    results::{Run, diff::diff_runs},
};

#[derive(clap::Args)]
pub struct Args {
    /// Two run directories; or none, with --ops and two --paths
    #[arg(value_name = "RUN", conflicts_with_all = ["ops", "paths", "kernel", "define", "dtype", "range", "inputs", "samples"])]
    runs: Vec<PathBuf>,
    /// Ops, groups or `all`
    #[arg(long, value_delimiter = ',', value_name = "OP,...")]
    ops: Vec<String>,
    /// Do not compare the speeds of the two paths
    #[arg(long)]
    no_timing: bool,
    /// Skip an op that one of the two paths does not have, and name it on standard error
    #[arg(long)]
    skip_unavailable: bool,
    #[command(flatten)]
    kernel_options: KernelOptions,
    #[command(flatten)]
    input_options: InputOptions,
}

#[derive(Serialize)]
struct SummarizedDiff<'a> {
    #[serde(flatten)]
    diff: &'a PathDiff,
    summary: String,
}

/// The diffs that finished, and the exit status if any did not. One op's failure does not stop the others.
fn diff_paths(comparison: &Comparison, skip_unavailable: bool) -> Result<(Vec<PathDiff>, Option<u8>)> {
    let (mut diffs, mut skipped, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for (problem, outcome) in comparison.problems.iter().zip(comparison.diff_lazily(&mut Progress::new())?) {
        match outcome {
            Ok(diff) => diffs.push(diff),
            Err(error) if skip_unavailable && error.is_unavailable() => skipped.push(format!("{problem}: {error}")),
            Err(error) => errors.push((problem, error)),
        }
        if errors.last().is_some_and(|(_, error)| error.is_cancelled()) {
            break;
        }
    }
    skipped.iter().for_each(|reason| print_to_stderr(&format!("Skipped {reason}")));
    if diffs.is_empty() {
        return Err(errors.pop().map_or(error!(Unavailable, "no op is available on both paths"), |(_, error)| error));
    }
    errors.iter().for_each(|(problem, error)| print_to_stderr(&format!("error: {problem}: {error}")));
    Ok((diffs, errors.last().map(|(_, error)| get_error_status(error))))
}

pub fn run(args: &Args) -> Result<CommandOutput> {
    match &args.runs[..] {
        [first, second] => {
            let diff = diff_runs(&Run::load(first)?, &Run::load(second)?);
            CommandOutput::new(terminal::format_run_diff(&diff), &diff, diff.rows.is_empty())
        }
        [] => {
            let comparison = args.kernel_options.build_comparison(args.kernel_options.select_problems(&args.ops)?)?;
            let comparison = Comparison { timing: !args.no_timing, ..args.input_options.apply(comparison)? };
            let cancellation = comparison.cancellation.clone();
            ctrlc::set_handler(move || cancellation.cancel())?;
            let (diffs, error_status) = diff_paths(&comparison, args.skip_unavailable)?;
            let format_diff = |diff| match get_verbosity() {
                Verbosity::Quiet => summarize_path_diff(diff) + "\n",
                Verbosity::Normal => format_path_diff(diff),
            };
            let output = CommandOutput::new(
                diffs.iter().map(format_diff).collect::<Vec<_>>().join("\n"),
                &diffs
                    .iter()
                    .map(|diff| SummarizedDiff { diff, summary: summarize_path_diff(diff) })
                    .collect::<Vec<_>>(),
                diffs.iter().all(|diff| diff.differing == 0),
            )?;
            Ok(CommandOutput { status: error_status.unwrap_or(output.status), ..output })
        }
        _ => bail!(InvalidArgument, "diff takes two run directories, or --ops with two --paths"),
    }
}
