//! `header`: measures the `generated` path, and writes its kernels as one CUDA header.

use std::path::PathBuf;

use super::{
    CommandOutput,
    options::{KernelOptions, ensure_writable},
    progress::Progress,
};
use crate::{
    error::{Result, ensure},
    generate::library,
    util::files::write_atomically,
};

#[derive(clap::Args)]
#[command(mut_args = |arg| match arg.get_id().as_str() {
    "paths" | "kernel" | "kernel_flag" | "from_run" | "define" | "out_dtype" | "rounding" | "overflow" => arg.hide(true),
    "dtype" => arg.help("f32, f16 or bf16 [default: f32]"),
    _ => arg,
})]
pub struct Args {
    /// Ops or groups. Those without a generated unary kernel are left out
    #[arg(long, value_delimiter = ',', value_name = "OP,...", default_value = "all")]
    ops: Vec<String>,
    /// The header file
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    kernel_options: KernelOptions,
}

pub fn run(args: &Args) -> Result<CommandOutput> {
    let mut problems = args.kernel_options.select_problems(&args.ops)?;
    problems.retain(library::has_function);
    ensure!(
        !problems.is_empty(),
        InvalidArgument,
        "the generated path has no unary kernel for these --ops and --dtype"
    );
    let comparison = args.kernel_options.build_comparison(problems)?;
    ensure!(comparison.paths.is_none(), InvalidArgument, "header takes no --paths or --kernel");
    ensure_writable(&args.out, args.overwrite)?;
    let (source, run) = library::measure_and_emit(&comparison, &mut Progress::new())?;
    write_atomically(&args.out, source.as_bytes())?;
    Ok(CommandOutput {
        text: format!("Wrote {} functions to {}.\n", comparison.problems.len(), args.out.display()),
        ..CommandOutput::from_run(&run)
    })
}
