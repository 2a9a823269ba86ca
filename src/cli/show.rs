//! `show`: prints the source, flags and instructions of a path's kernel.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::{
    CommandOutput,
    options::{ArchOptions, KernelOptions},
    print_to_stderr,
};
use crate::{
    error::Result,
    number::Dtype,
    ops::Problem,
    paths::{Listing, Path},
    report::{
        table::{Align, Table},
        text::{escape_markdown, format_cell_code, truncate},
    },
    results::Status,
    runner::convert_error_to_status,
};

#[derive(clap::Args)]
pub struct Args {
    /// Ops, groups or `all`
    #[arg(required = true, value_delimiter = ',', value_name = "OP,...")]
    ops: Vec<String>,
    /// Print one Markdown table of what each path lowers each op to
    #[arg(long)]
    table: bool,
    #[command(flatten)]
    arch: ArchOptions,
    #[command(flatten)]
    kernel_options: KernelOptions,
}

#[derive(Serialize)]
struct KernelListing {
    op: String,
    dtype: Dtype,
    path: String,
    status: Status,
    reason: Option<String>,
    #[serde(flatten)]
    listing: Option<Listing>,
}

fn format_instruction_counts(by_kind: &BTreeMap<String, usize>) -> String {
    let kinds: Vec<String> = by_kind.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    format!("{} instructions: {}", by_kind.values().sum::<usize>(), kinds.join(", "))
}

fn format_listing(kernel: &KernelListing) -> String {
    let heading = format!("== {} {} {} ==\n", kernel.op, kernel.dtype, kernel.path);
    let Some(listing) = &kernel.listing else {
        return format!("{heading}{}: {}\n", kernel.status, kernel.reason.as_deref().unwrap_or_default());
    };
    let flags = if listing.flags.is_empty() { "none".into() } else { listing.flags.join(" ") };
    let note = listing.note.as_ref().map_or(String::new(), |note| format!("  ({note})"));
    let sass = match listing.sass.as_ref().zip(listing.sass_counts.as_ref()) {
        Some((sass, by_kind)) => format!("-- SASS, {} --\n{sass}", format_instruction_counts(by_kind)),
        None => "No SASS: there is no cubin or no nvdisasm. `ulpscope doctor` shows how to install it.".into(),
    };
    format!(
        "{heading}source: {}{note}\nflags:  {flags}\ntarget: {}; {}\nThe counts include one load, one store and their addressing.\n\n\
         -- source --\n{}\n\n-- PTX, {} --\n{}\n\n{sass}\n",
        listing.source,
        listing.arch,
        listing.tools.iter().map(|(name, version)| format!("{name} {version}")).collect::<Vec<_>>().join(", "),
        listing.code.trim(),
        format_instruction_counts(&listing.ptx_counts),
        listing.ptx
    )
}

/// Each cell has the source, the flags, and the PTX instructions that divide, take roots or approximate.
fn format_table(kernels: &[KernelListing], paths: &[Path]) -> String {
    let cell = |listing: &Listing| {
        let is_notable = |word: &&str| {
            word.contains(".approx")
                || ["div.", "sqrt.", "rcp."].iter().any(|start| word.starts_with(start) && word.contains(".f"))
        };
        let mut notable_instructions: Vec<&str> = listing.ptx.split_whitespace().filter(is_notable).collect();
        notable_instructions.sort_unstable();
        notable_instructions.dedup();
        let source = format_cell_code(&truncate(&listing.source, 36));
        let lines =
            [source, escape_markdown(&listing.flags.join(" ")), escape_markdown(&notable_instructions.join(" "))];
        lines.into_iter().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("<br>")
    };
    let rows: Vec<&[KernelListing]> = kernels.chunks(paths.len()).collect();
    let ops = Table::default().column("op", Align::Left, &rows, |row| format!("{} {}", row[0].op, row[0].dtype));
    let column = |table: Table, (index, path): (usize, &Path)| {
        table.column(&path.to_string(), Align::Markup, &rows, |row| {
            row[index]
                .listing
                .as_ref()
                .map_or(if row[index].status == Status::Failed { "failed" } else { "-" }.into(), cell)
        })
    };
    paths.iter().enumerate().fold(ops, column).to_markdown()
}

pub fn run(args: &Args) -> Result<CommandOutput> {
    let problems = args.kernel_options.select_problems(&args.ops)?;
    let paths = args.kernel_options.select_gpu_paths()?.unwrap_or_else(|| Path::get_defaults_for(&problems));
    let toolchain = args.arch.create_toolchain(&args.kernel_options.tools)?;
    let show = |problem: &Problem, path: &Path| {
        let outcome = path.create_listing(problem, &toolchain);
        let (status, reason) = outcome.as_ref().map_or_else(convert_error_to_status, |_| (Status::Ok, None));
        KernelListing {
            op: problem.op.name.clone(),
            dtype: problem.dtype,
            path: path.to_string(),
            status,
            reason,
            listing: outcome.ok(),
        }
    };
    let kernels: Vec<KernelListing> =
        problems.par_iter().flat_map(|problem| paths.par_iter().map(|path| show(problem, path))).collect();
    let failures = kernels.iter().filter(|kernel| args.table && kernel.status == Status::Failed);
    failures
        .filter_map(|kernel| kernel.reason.as_ref())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .for_each(|reason| print_to_stderr(reason));
    CommandOutput::new(
        if args.table {
            format_table(&kernels, &paths)
        } else {
            kernels.iter().map(format_listing).collect::<Vec<_>>().join("\n")
        },
        &kernels,
        kernels.iter().all(|kernel| kernel.status != Status::Failed),
    )
}
