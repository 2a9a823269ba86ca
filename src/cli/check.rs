//! `check`: gates a stored run.

use std::path::{Path, PathBuf};

use super::{CommandOutput, options::parse_nonnegative, tolerance::ToleranceOptions};
use crate::{
    error::{Result, ensure},
    report::terminal,
    results::{
        Run,
        check::{Against, Budget, check},
    },
    util::names,
};

#[derive(clap::Args)]
pub struct Args {
    /// The run directory
    run: PathBuf,
    /// cuda, opencl, an earlier run, or a .toml budget
    #[arg(long, value_name = "cuda|opencl|RUN|FILE", conflicts_with = "ToleranceOptions")]
    #[arg(required_unless_present = "ToleranceOptions")]
    against: Option<String>,
    /// Against an earlier run, also fail a path that is this much slower, beyond noise
    #[arg(long, value_name = "PERCENT", value_parser = parse_nonnegative)]
    max_slowdown: Option<f64>,
    #[command(flatten)]
    tolerance_options: ToleranceOptions,
}

pub fn run(args: &Args) -> Result<CommandOutput> {
    let against_name = args.against.as_deref().unwrap_or_default();
    let against_path = Path::new(against_name);
    let against = match against_name {
        _ if let Some(tolerance) = args.tolerance_options.to_spec()? => {
            Against::Budget(Budget::from_tolerance(tolerance))
        }
        "cuda" => Against::Cuda,
        "opencl" => Against::OpenCl,
        other if !against_path.exists() && !other.contains(['.', '/']) => {
            return Err(names::create_unknown_name_error("standard, run or budget", other, ["cuda", "opencl"]));
        }
        other if other.ends_with(".json") || !(against_path.is_file() || other.ends_with(".toml")) => {
            Against::Baseline {
                run: Run::load(against_path)?,
                max_slowdown: args.max_slowdown.map(|percent| percent / 100.0),
            }
        }
        _ => Against::Budget(Budget::load(against_path)?),
    };
    ensure!(
        args.max_slowdown.is_none() || matches!(against, Against::Baseline { .. }),
        InvalidArgument,
        "--max-slowdown needs an earlier run after --against; in a budget, set min_compute_gops"
    );
    let report = check(&Run::load(&args.run)?, &against);
    CommandOutput::new(terminal::format_check_report(&report, super::get_verbosity()), &report, report.passed)
}
