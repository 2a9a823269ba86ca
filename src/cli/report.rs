//! `report`: merges stored runs and writes their report again.

use std::path::{Path, PathBuf};

use super::{CommandOutput, options::OutputOptions, print_note, print_to_stderr};
use crate::{
    error::{Context, Error, Result},
    report::{RunDirectory, insert_run_tables},
    results::{self, COMPRESSED_RESULTS_FILE_NAME, RESULTS_FILE_NAME, Run},
    util::files::write_atomically,
};

#[derive(clap::Args)]
pub struct Args {
    /// Run directories. A single one, with no --out, has its report rewritten in place
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// A Markdown file in which to insert a table at each `<!-- ulpscope table: OPS DTYPE PATHS -->` marker
    #[arg(long, value_name = "FILE")]
    tables_in: Option<PathBuf>,
    /// Write results.json.gz in place of results.json and results.csv
    #[arg(long, help_heading = "Output")]
    compact: bool,
    #[command(flatten)]
    output_options: OutputOptions,
}

pub fn run(args: &Args) -> Result<CommandOutput> {
    let OutputOptions { out, overwrite, .. } = &args.output_options;
    let source_directory = match (&args.runs[..], out) {
        ([only], None) if only.is_dir() => Some(only.as_path()),
        ([only], None) if only.ends_with(RESULTS_FILE_NAME) || only.ends_with(COMPRESSED_RESULTS_FILE_NAME) => {
            only.parent().map(|directory| if directory == Path::new("") { Path::new(".") } else { directory })
        }
        _ => None,
    };
    // The lock comes first, so that the record cannot change between reading it and writing its report.
    let locked_source = source_directory
        .filter(|source_directory| Run::find_results_file(source_directory).exists())
        .map(|source_directory| RunDirectory::lock_directory(Some(source_directory)))
        .transpose()?;
    let (mut run, missing) = results::merge(args.runs.iter().map(|path| Run::load(path)).collect::<Result<_>>()?)?;
    args.output_options.load_annotations()?(&mut run);
    let insert_tables = |file: &Path| {
        // Keeps any byte-order mark, and replaces the target of a symbolic link instead of the link.
        let (file, text) = (file.canonicalize()?, std::fs::read_to_string(file)?);
        Ok::<_, Error>((file, insert_run_tables(&text, &run)?))
    };
    let updated_file = args
        .tables_in
        .as_ref()
        .map(|file| insert_tables(file).with_context(|| format!("--tables-in {}", file.display())));
    let updated_file = updated_file.transpose()?;
    let directory = locked_source.map_or_else(|| RunDirectory::claim(out.as_deref(), *overwrite), Ok)?;
    match (args.compact, source_directory) {
        (true, _) => directory.write_compact_run(&run),
        (false, Some(_)) => directory.write_report(&run),
        (false, None) => directory.write_run(&run, &[]),
    }?;
    updated_file.map_or(Ok(()), |(file, text)| write_atomically(&file, text.as_bytes()))?;
    missing.iter().for_each(|line| print_to_stderr(line));
    print_note(&format!("The report is in {}", directory.path.join("README.md").display()));
    Ok(CommandOutput::from_run(&run))
}
