//! Parses the command line and dispatches to the commands, one per file.

mod check;
mod compare;
mod diff;
mod doctor;
mod eval;
mod examples;
mod export;
mod generate;
mod header;
mod list;
mod options;
mod progress;
mod report;
mod show;
mod stored_kernels;
mod tolerance;

use std::{
    io::{self, Write},
    process::ExitCode,
    sync::OnceLock,
};

use clap::{CommandFactory, Parser, Subcommand};
use serde::Serialize;

use crate::{
    error::Result,
    report::terminal::{self, Verbosity},
};

/// How wrong and how fast each way of computing a math function on an NVIDIA GPU is.
#[derive(Parser)]
#[command(name = "ulpscope", version, max_term_width = 100)]
#[command(after_help = examples::PROGRAM)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON instead of tables
    #[arg(long, global = true)]
    json: bool,
    /// Print only verdicts, failures and errors, and no progress
    #[arg(long, short, global = true)]
    quiet: bool,
}

static VERBOSITY: OnceLock<Verbosity> = OnceLock::new();

fn get_verbosity() -> Verbosity {
    VERBOSITY.get().copied().unwrap_or(Verbosity::Normal)
}

#[derive(Subcommand)]
enum Command {
    /// Measure ops on paths against MPFR, time them, and write a report
    #[command(after_help = examples::COMPARE)]
    Compare(compare::Args),
    /// Show the exact value at one input, and every path's result and error
    #[command(after_help = examples::EVAL)]
    Eval(eval::Args),
    /// Show a kernel's source, flags and instructions; needs no GPU
    #[command(after_help = examples::SHOW)]
    Show(show::Args),
    /// Compare two stored runs, or two paths bit for bit
    #[command(after_help = examples::DIFF)]
    Diff(diff::Args),
    /// Check a stored run against documented bounds, an earlier run, a budget or a tolerance
    #[command(after_help = examples::CHECK)]
    Check(check::Args),
    /// Fit a kernel to a range and an error budget, and prove it on every input
    #[command(after_help = examples::GENERATE)]
    Generate(generate::Args),
    /// Measure the generated path, and write its kernels as one CUDA header
    #[command(after_help = examples::HEADER)]
    Header(header::Args),
    /// Write compiled kernels to a file that --kernel takes on another machine
    #[command(after_help = examples::EXPORT)]
    Export(export::Args),
    /// Merge stored runs, and write their report again
    #[command(after_help = examples::REPORT)]
    Report(report::Args),
    /// List the ops, dtypes and paths, and which combinations exist
    #[command(after_help = examples::LIST)]
    List(list::Args),
    /// List the GPU and tools on this machine, and how to install missing ones
    #[command(after_help = examples::DOCTOR)]
    Doctor(doctor::Args),
    /// Print a shell's completion script
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
    #[command(name = crate::runner::WORKER_COMMAND, hide = true)]
    Worker,
    /// Print a stored run in the current format, and write nothing. The Python package uses it
    #[command(hide = true)]
    Print { run: std::path::PathBuf },
}

/// The text output, the JSON output and the exit status of a command.
struct CommandOutput {
    text: String,
    json: String,
    status: u8,
}

impl CommandOutput {
    fn new(text: String, data: &impl Serialize, is_success: bool) -> Result<Self> {
        Ok(Self { text, json: serde_json::to_string_pretty(data)? + "\n", status: u8::from(!is_success) })
    }

    fn from_run(run: &crate::results::Run) -> Self {
        let status = u8::from(run.has_failures() || !run.complete);
        Self { text: terminal::format_styled_run(run, get_verbosity()), json: run.to_json(), status }
    }
}

/// The exit status of a process that SIGINT ended, as a shell reports it.
const INTERRUPTED_STATUS: u8 = 130;

fn get_error_status(error: &crate::Error) -> u8 {
    if error.is_cancelled() { INTERRUPTED_STATUS } else { 2 }
}

fn run_command(command: Command) -> Result<CommandOutput> {
    match command {
        Command::Compare(args) => compare::run(&args),
        Command::Eval(args) => eval::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Generate(args) => generate::run(&args),
        Command::Header(args) => header::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Report(args) => report::run(&args),
        Command::List(args) => list::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ulpscope", &mut script);
            let script = String::from_utf8(script)?;
            CommandOutput::new(script.clone(), &script, true)
        }
        Command::Print { run } => {
            let run = crate::results::Run::load(&run)?;
            Ok(CommandOutput { text: terminal::format_run(&run), ..CommandOutput::from_run(&run) })
        }
        Command::Worker => {
            crate::runner::serve().map(|()| CommandOutput { text: String::new(), json: String::new(), status: 0 })
        }
    }
}

/// Prints `message` to standard error, which may be closed.
fn print_to_stderr(message: &str) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// As [`print_to_stderr`], unless `--quiet` is given.
fn print_note(message: &str) {
    if get_verbosity() == Verbosity::Normal {
        print_to_stderr(message);
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    VERBOSITY.get_or_init(|| if cli.quiet { Verbosity::Quiet } else { Verbosity::Normal });
    let status = run_command(cli.command).and_then(|output| {
        let outcome = match cli.json {
            true => io::stdout().write_all(output.json.as_bytes()),
            // anstream removes the colors unless the output is a terminal, and follows NO_COLOR and CLICOLOR_FORCE.
            false => anstream::stdout().write_all(output.text.as_bytes()),
        };
        match outcome {
            // A reader such as `head` may close the pipe early.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(output.status),
        }
    });
    ExitCode::from(status.unwrap_or_else(|error| {
        print_to_stderr(&format!("error: {error}"));
        get_error_status(&error)
    }))
}
