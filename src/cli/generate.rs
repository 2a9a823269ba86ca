//! `generate`: fits a kernel to a range and an error budget.

use std::path::PathBuf;

use super::{
    CommandOutput,
    options::{KernelOptions, ensure_writable, parse_nonnegative},
    progress::Progress,
    tolerance::ToleranceOptions,
};
use crate::{
    error::{Result, bail, ensure},
    measure::{Comparison, Goal, Language, Order},
    report::{RunDirectory, terminal, text::wrap_text},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("budget").conflicts_with("ToleranceOptions"))]
#[command(mut_args = |arg| match arg.get_id().as_str() {
    "paths" | "kernel" | "kernel_flag" | "from_run" => arg.hide(true),
    "dtype" => arg.help("f32, f16 or bf16 [default: f32]").value_name("DTYPE"),
    _ => arg,
})]
pub struct Args {
    op: String,
    /// The input range of the kernel [default: all]
    #[arg(long, allow_hyphen_values = true, value_name = "LO..HI")]
    range: Option<String>,
    /// Omit the guard for inputs outside --range; they may then give any result
    #[arg(long, requires = "range")]
    assume_range: bool,
    /// The largest error in ULP
    #[arg(long, group = "budget", value_name = "ULP", value_parser = parse_nonnegative)]
    max_ulp: Option<f64>,
    /// The largest absolute error
    #[arg(long, group = "budget", value_name = "ERROR", value_parser = parse_nonnegative)]
    max_abs: Option<f64>,
    /// The largest relative error; a zero or subnormal value may be off by this times twice the least normal number
    #[arg(long, group = "budget", value_name = "ERROR", value_parser = parse_nonnegative)]
    max_rel: Option<f64>,
    /// No misrounded result at all
    #[arg(long, group = "budget")]
    correctly_rounded: bool,
    /// Do not use the special-function unit
    #[arg(long)]
    no_sfu: bool,
    /// Write a Triton function, not a CUDA one
    #[arg(long)]
    triton: bool,
    /// The directory for the kernel and its run [default: a new one under reports/runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the kernel and the results in --out
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    kernel_options: KernelOptions,
    #[command(flatten)]
    tolerance_options: ToleranceOptions,
}

pub fn run(args: &Args) -> Result<CommandOutput> {
    let mut comparison = args.kernel_options.build_comparison(args.kernel_options.select_single_op(&args.op)?)?;
    ensure!(comparison.paths.is_none(), InvalidArgument, "generate takes no --paths or --kernel");
    let tolerance = args.tolerance_options.to_spec()?.map(|spec| spec.resolve(comparison.problems[0].result_type()));
    let tolerance_sum = tolerance.map(|tolerance| tolerance.atol + tolerance.rtol);
    ensure!(
        ![args.max_ulp, args.max_abs, args.max_rel, tolerance_sum].contains(&Some(0.0)),
        InvalidArgument,
        "an error budget of 0 cannot be met; for the smallest error, give --correctly-rounded"
    );
    comparison.inputs.range.clone_from(&args.range);
    let goal = args.max_ulp.map(Goal::MaxUlp).or(args.max_abs.map(Goal::MaxAbs)).or(args.max_rel.map(Goal::MaxRel));
    let goal = goal.or(tolerance.map(Goal::Tolerance)).or(args.correctly_rounded.then_some(Goal::CorrectlyRounded));
    let Some(goal) = goal else {
        bail!(
            InvalidArgument,
            "generate needs a budget: --max-ulp, --max-abs, --max-rel, --correctly-rounded, --atol and --rtol, or --tolerance"
        )
    };
    let language = if args.triton { Language::Triton } else { Language::Cuda };
    let order = Order { goal, allows_hardware: !args.no_sfu, language };
    let directory = RunDirectory::claim(args.out.as_deref(), args.overwrite)?;
    let file_name = language.file_name(&comparison.problems[0]);
    let file = directory.path.join(&file_name);
    directory.ensure_replaceable(&file_name)?;
    ensure_writable(&file, args.overwrite)?;

    let generate = if args.assume_range { Comparison::generate_assuming_range } else { Comparison::generate };
    let generated = generate(&comparison, order, &mut Progress::new())?;
    directory.write_run(&generated.run, &[(&file_name, &generated.source)])?;
    let outcome = match (generated.met, generated.run.rows.iter().any(|row| row.timing.compute_gops.is_some())) {
        (true, true) => "The fastest that meets the budget",
        (true, false) => "The fastest by the cost model's estimate that meets the budget",
        (false, _) => "None was shown to meet the budget. The closest",
    };
    let summary =
        wrap_text(&format!("Candidates measured: {}. {outcome} is in {}", generated.candidates, file.display()), 0);
    let advice = generated.advice.as_ref().map_or_default(|advice| wrap_text(advice, 0) + "\n");
    let run: serde_json::Value = serde_json::from_str(&generated.run.to_json())?;
    let data = serde_json::json!({"met": generated.met, "candidates": generated.candidates, "file": file, "advice": generated.advice, "header": generated.facts, "run": run});
    CommandOutput::new(
        format!(
            "{advice}{}\n{summary}{}",
            terminal::format_styled_run(&generated.run, super::get_verbosity()),
            terminal::indent_lines(generated.facts)
        ),
        &data,
        generated.met,
    )
}
