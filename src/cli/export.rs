//! `export`: writes compiled kernels to a file that `--kernel` reads on another machine.

use std::{collections::BTreeMap, path::PathBuf};

use super::{
    CommandOutput,
    options::{ArchOptions, KernelOptions, ensure_writable},
};
use crate::{
    error::{Result, ensure, error},
    paths::Export,
    report::text::wrap_text,
    results::Status,
    runner::convert_error_to_status,
    util::files::write_atomically,
};

#[derive(clap::Args)]
pub struct Args {
    /// Ops, groups or `all`
    #[arg(required = true, value_delimiter = ',', value_name = "OP,...")]
    ops: Vec<String>,
    /// The file to write [default: PATH-OP.json]
    #[arg(long, value_name = "FILE.json")]
    out: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    arch: ArchOptions,
    #[command(flatten)]
    kernel_options: KernelOptions,
}

pub fn run(args: &Args) -> Result<CommandOutput> {
    let problems = args.kernel_options.select_problems(&args.ops)?;
    let paths = args
        .kernel_options
        .select_gpu_paths()?
        .ok_or_else(|| error!(InvalidArgument, "name what to export, as in --paths tvm"))?;
    let file = args.out.clone().unwrap_or_else(|| format!("{}-{}.json", paths[0], args.ops[0]).into());
    ensure!(
        file.extension().is_some_and(|extension| extension == "json"),
        InvalidArgument,
        "--out must end in .json, because --kernel recognizes an export by its extension"
    );
    ensure_writable(&file, args.overwrite)?;
    ensure!(
        file.parent().is_none_or(|directory| directory.as_os_str().is_empty() || directory.is_dir()),
        InvalidArgument,
        "the directory of {} does not exist",
        file.display()
    );
    let toolchain = args.arch.create_toolchain(&args.kernel_options.tools)?;

    let (mut export, mut rows) = (Export::default(), Vec::new());
    let mut skipped_by_reason: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (problem, path) in problems.iter().flat_map(|problem| paths.iter().map(move |path| (problem, path))) {
        let (status, reason) = export
            .add(path, problem, &toolchain)
            .map_or_else(|error| convert_error_to_status(&error), |()| (Status::Ok, None));
        if let Some(reason) = &reason {
            skipped_by_reason.entry(format!("({status}): {reason}")).or_default().push(format!("{problem} {path}"));
        }
        rows.push((status, serde_json::json!({"op": problem.op.name, "dtype": problem.dtype, "path": path.to_string(), "status": status, "reason": reason})));
    }
    let mut text: String = skipped_by_reason
        .iter()
        .map(|(reason, labels)| wrap_text(&format!("{} {reason}", labels.join(", ")), 4))
        .collect();
    let kernel_count = rows.iter().filter(|(status, _)| *status == Status::Ok).count();
    ensure!(kernel_count > 0, Unavailable, "there is no kernel to export. {}", text.trim_end());
    write_atomically(&file, &serde_json::to_vec(&export)?)?;
    text += &format!("Wrote {kernel_count} kernel(s) to {0}. Measure them with --kernel {0}\n", file.display());
    let is_success = rows.iter().all(|(status, _)| *status != Status::Failed);
    CommandOutput::new(
        text,
        &serde_json::json!({"file": file, "rows": rows.into_iter().map(|(_, row)| row).collect::<Vec<_>>()}),
        is_success,
    )
}
