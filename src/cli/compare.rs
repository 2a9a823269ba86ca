//! `compare`: measures, checkpoints the finished rows, and writes the report.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{
    CommandOutput, INTERRUPTED_STATUS, Verbosity, get_verbosity,
    options::{InputOptions, KernelOptions, OutputOptions},
    print_note, print_to_stderr,
    progress::Progress,
    tolerance::ToleranceOptions,
};
use crate::{
    error::{Error, Result, bail, ensure},
    measure::{Comparison, Observer},
    ops::Problem,
    report::RunDirectory,
    results::Run,
};

#[derive(clap::Args)]
pub struct Args {
    /// Ops, groups or `all` [default: core, or those of --define]
    #[arg(value_delimiter = ',', value_name = "OP,...")]
    positional_ops: Vec<String>,
    /// The same, as an option
    #[arg(long, value_delimiter = ',', value_name = "OP,...")]
    ops: Vec<String>,
    /// Measure errors only
    #[arg(long)]
    no_timing: bool,
    #[command(flatten)]
    kernel_options: KernelOptions,
    #[command(flatten)]
    input_options: InputOptions,
    #[command(flatten)]
    tolerance_options: ToleranceOptions,
    #[command(flatten)]
    output_options: OutputOptions,
    /// Write each input, its exact value, and each path's output and error; for one op and up to 2^24 inputs
    #[arg(long, value_name = "FILE.parquet", help_heading = "Output")]
    dump: Option<PathBuf>,
}

/// Returns the absolute path of the `--dump` file, if that can be written.
fn validate_dump_file(file: &Path, directory: &RunDirectory, overwrite: bool) -> Result<PathBuf> {
    let (name, absolute_file) = (file.display(), std::path::absolute(file)?);
    ensure!(
        file.extension().is_some_and(|extension| extension == "parquet"),
        InvalidArgument,
        "--dump {name}: the name must end in .parquet"
    );
    let parent = absolute_file.parent().filter(|parent| parent.is_dir());
    let Some(parent) = parent else { bail!(InvalidArgument, "--dump {name}: its directory does not exist") };
    ensure!(
        !(file.ends_with("results.parquet") && parent.canonicalize()? == directory.path.canonicalize()?),
        OutputConflict,
        "--dump {name} is the run's own table; give another name"
    );
    ensure!(!file.is_dir(), OutputConflict, "--dump {name} is a directory");
    ensure!(overwrite || !file.exists(), OutputConflict, "--dump {name} exists; add --overwrite to replace it");
    Ok(absolute_file)
}

/// Checkpoints the finished rows, so that they survive if the process is killed.
struct CheckpointWriter<'a> {
    progress: Progress,
    directory: &'a RunDirectory,
    /// The rows that have yet to be saved, and the earliest time to do it.
    unsaved_run: Option<Run>,
    next_save_time: Instant,
    has_checkpoint: bool,
}

impl CheckpointWriter<'_> {
    fn save(&mut self) -> Result<()> {
        let start = Instant::now();
        if let Some(run) = &self.unsaved_run {
            self.directory.write_checkpoint(run)?;
            // A killed process cannot print this afterwards.
            if self.directory.has_previous_run && !self.has_checkpoint && get_verbosity() == Verbosity::Normal {
                self.progress.print_line(&format!(
                    "The earlier run stays until this one is complete. Finished rows are saved in {}",
                    self.directory.checkpoint_file.display()
                ));
            }
            (self.unsaved_run, self.has_checkpoint) = (None, true);
        }
        // Limits checkpointing to about 5% of the run time.
        self.next_save_time = Instant::now() + (20 * start.elapsed()).min(Duration::from_secs(10));
        Ok(())
    }
}

impl Observer for CheckpointWriter<'_> {
    fn progress(&mut self, problem: &Problem, index: usize, count: usize, fraction: f64) {
        self.progress.progress(problem, index, count, fraction);
        if self.unsaved_run.is_some() && Instant::now() >= self.next_save_time {
            // The next call to `rows`, or the end of the run, reports a persistent error.
            let _ = self.save();
        }
    }

    fn rows(&mut self, run: &Run) -> Result<()> {
        // A run with no statistics must not replace a previous run.
        self.unsaved_run = run.rows.iter().any(|row| row.accuracy.is_some()).then(|| run.clone());
        if Instant::now() >= self.next_save_time { self.save() } else { Ok(()) }
    }
}

pub fn run(args: &Args) -> Result<CommandOutput> {
    let ops = [&args.positional_ops[..], &args.ops].concat();
    let comparison = args.kernel_options.build_comparison(args.kernel_options.select_problems(&ops)?)?;
    let (timing, tolerance) = (!args.no_timing, args.tolerance_options.to_spec()?);
    let mut comparison = Comparison { timing, tolerance, ..args.input_options.apply(comparison)? };
    if args.dump.is_some() {
        comparison.prepare_dump()?;
    }
    let annotate_run = args.output_options.load_annotations()?;
    let directory = RunDirectory::claim(args.output_options.out.as_deref(), args.output_options.overwrite)?;
    let dump_file = args.dump.as_ref().map(|file| validate_dump_file(file, &directory, args.output_options.overwrite));
    let dump_file = dump_file.transpose()?;
    let cancellation = comparison.cancellation.clone();
    ctrlc::set_handler(move || cancellation.cancel())?;

    let mut checkpoint_writer = CheckpointWriter {
        progress: Progress::new(),
        directory: &directory,
        unsaved_run: None,
        next_save_time: Instant::now(),
        has_checkpoint: false,
    };
    checkpoint_writer.progress.has_fixed_duration = comparison.inputs.search_time.is_some();
    let add_checkpoint_location = |error: Error| match directory.checkpoint_file.exists() {
        true => Error::Context {
            action: format!("the run failed (the rows saved so far are in {})", directory.checkpoint_file.display()),
            cause: Box::new(error),
        },
        false => error,
    };
    let mut run = comparison
        .run(&mut checkpoint_writer)
        .inspect_err(|_| drop(checkpoint_writer.save()))
        .map_err(add_checkpoint_location)?;
    drop(checkpoint_writer);
    if run.rows.is_empty() {
        return Err(Error::Cancelled);
    }
    let is_empty = run.rows.iter().all(|row| row.accuracy.is_none());
    let reason = run.rows[0].reason.as_deref().unwrap_or_default();
    ensure!(
        !(is_empty && directory.has_previous_run),
        Unavailable,
        "nothing could be measured ({reason}), so the results in {} stay",
        directory.path.display()
    );
    annotate_run(&mut run);
    directory.write_checkpoint(&run).map_err(add_checkpoint_location)?;
    if run.interrupted && directory.has_previous_run {
        print_to_stderr(&format!(
            "The earlier run stays. The finished rows are in {}",
            directory.checkpoint_file.display()
        ));
    } else {
        crate::util::trace::run_in_span("write report", || directory.write_run(&run, &[]))
            .map_err(add_checkpoint_location)?;
        print_note(&format!("The report is in {}", directory.path.join("README.md").display()));
    }
    if let Some(file) = dump_file.filter(|_| !run.interrupted && !is_empty) {
        comparison.write_dump(&run, &file)?;
        print_note(&format!("Each input's values are in {}", file.display()));
    }
    let output = CommandOutput::from_run(&run);
    Ok(CommandOutput { status: if run.interrupted { INTERRUPTED_STATUS } else { output.status }, ..output })
}
