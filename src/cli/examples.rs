//! Holds the examples that end each `--help`.

pub const PROGRAM: &str = "\
Examples:
  ulpscope compare exp,log                 # the error and speed of CUDA's functions
  ulpscope eval sin 131071                 # each path's result at one input
  ulpscope compare gelu --dtype bf16 --kernel mine=gelu.cu --tolerance torch --out run
  ulpscope check run --tolerance torch     # fail if an output exceeds the tolerance

Exit status: 0 done; 1 a check failed, a difference was found or a row failed; 2 an error prevented the command.";

pub const COMPARE: &str = "\
Examples:
  ulpscope compare exp,log
  ulpscope compare activations --dtype f16,bf16 --tolerance torch
  ulpscope compare exp --kernel 'mine=cuda:exp2f(x * 1.442695f)' --range -10..10 --out run
  ulpscope compare --define 'cube=x^3' --paths precise,fastmath";

pub const EVAL: &str = "\
Examples:
  ulpscope eval sin 131071
  ulpscope eval pow 0x1.8p-1 -100 --dtype f64 --paths precise";

pub const SHOW: &str = "\
Examples:
  ulpscope show exp --paths precise,fast
  ulpscope show tanh --dtype f16 --arch sm_80";

pub const DIFF: &str = "\
Examples:
  ulpscope diff before after               # two run directories
  ulpscope diff --ops exp --paths precise,fast --range -10..10";

pub const CHECK: &str = "\
Examples:
  ulpscope check run --against cuda        # NVIDIA's documented bounds
  ulpscope check run --against baseline    # an earlier run
  ulpscope check run --against budget.toml
  ulpscope check run --tolerance torch";

pub const GENERATE: &str = "\
Examples:
  ulpscope generate expm1 --dtype f16 --range -1..1 --max-ulp 1.5
  ulpscope generate gelu --dtype bf16 --tolerance torch --out gelu";

pub const HEADER: &str = "\
Examples:
  ulpscope header --ops activations --dtype f16,bf16 --out activations.cuh";

pub const EXPORT: &str = "\
Examples:
  ulpscope export exp,log --paths tvm,tvm-fast --out tvm.json
  ulpscope compare exp,log --kernel tvm.json   # on the machine with the GPU";

pub const REPORT: &str = "\
Examples:
  ulpscope report run                      # write its pages again
  ulpscope report part1 part2 --out whole  # merge runs or shards
  ulpscope report run --tables-in README.md";

pub const LIST: &str = "\
Examples:
  ulpscope list
  ulpscope list --json";

pub const DOCTOR: &str = "\
Examples:
  ulpscope doctor
  ulpscope doctor --python triton=.venv/bin/python";

pub const COMPLETIONS: &str = "\
Examples:
  ulpscope completions bash                # save the output in bash-completion's directory";

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use crate::cli::Cli;

    #[test]
    fn every_command_has_examples_that_parse() {
        let program = Cli::command();
        for command in program.get_subcommands().filter(|command| !command.is_hide_set()).chain([&program]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<&str> = help.lines().filter(|line| line.starts_with("  ulpscope ")).collect();
            assert!(!examples.is_empty(), "{} has no example", command.get_name());
            for example in examples {
                let outcome = Cli::try_parse_from(shlex::split(example).unwrap());
                assert!(outcome.is_ok() && example.len() <= 100, "{example}: {:?}", outcome.err());
            }
        }
    }
}
