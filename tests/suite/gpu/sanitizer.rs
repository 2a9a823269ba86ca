//! ulpscope's own kernels under NVIDIA's compute-sanitizer.

use std::process::Command;

use rayon::prelude::*;
use ulpscope::accuracy::ROUTE_VARIABLE;

use crate::program::{Program, get_binary_path};

/// Together these cover the fast and general paths, partial tiles, paths that share a kernel, poison, unresolved
/// samples, refinement, every format width, the search, a tolerance, `diff` and `eval`.
const COMMANDS: [&str; 10] = [
    "compare --ops exp,sin,log --range 0.998..1.002 --paths precise,fast,fastmath,libdevice,generated,fast+ftz,precise+no-fma,precise+ftz --no-timing",
    "compare --ops exp,sin,sqrt --range -1e-41..1e-41 --paths precise,fastmath --no-timing",
    "compare --ops exp --range -104..-103.8 --kernel 'k=cuda:__expf(x)' --paths fast --no-timing",
    "compare --ops tanh,div,absi --dtype f32,f16,bf16,f64,i32 --samples 10001 --paths precise,fast --no-timing",
    "compare --ops pow --dtype f32,f64 --inputs search --samples 2^17 --paths precise --no-timing",
    "compare --define 'f=x-sin(x)' --range 1e-9..1.005e-9 --paths precise --no-timing",
    "diff --ops exp --range 1..1.002 --paths precise,libdevice --no-timing",
    "compare --ops exp --range 1..1.002 --paths precise,fast --rtol 5e-8 --no-timing",
    "compare --ops exp --inputs normal --samples 10001 --paths precise,fast --rtol 5e-8 --no-timing",
    "eval pow 2 0.5",
];

/// Each sweep route that small inputs do not select by default, with a command for it.
const ROUTE_COMMANDS: [(&str, &str); 3] = [
    ("fused", "compare --ops exp,sin --range 0.99..1.01 --paths precise,fast --no-timing"),
    ("memory", "compare --ops exp,sin --range 0.99..1.01 --paths precise,fast --no-timing"),
    ("sorted", "compare --ops exp,div --inputs bits --samples 2^17 --paths precise,fast --no-timing"),
];

fn assert_no_findings(tool: &str, commands: &[&str]) {
    let routed_commands = ROUTE_COMMANDS.map(|(route, line)| (Some(route), line));
    let commands: Vec<_> = commands.iter().map(|&line| (None, line)).chain(routed_commands).collect();
    commands.par_iter().for_each(|(route, line)| {
        let program = Program::new();
        let output = Command::new("compute-sanitizer")
            .args(["--tool", tool, "--target-processes", "all", "--error-exitcode", "9"])
            .arg(get_binary_path())
            .args(shlex::split(line).unwrap())
            .envs(route.map(|route| (ROUTE_VARIABLE, route)))
            .current_dir(program.path(""))
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        let is_clean = log.contains("SUMMARY: 0 errors") || log.contains("(0 errors, 0 warnings)");
        assert!(output.status.success() && is_clean, "{line}\n{}", log.chars().take(3000).collect::<String>());
    });
}

#[test]
#[ignore = "needs a GPU and compute-sanitizer"]
fn memcheck_finds_nothing() {
    assert_no_findings(
        "memcheck",
        &[&COMMANDS[..], &["compare --ops exp --dtype f32,f16 --paths precise --samples 2^16"]].concat(),
    );
}

#[test]
#[ignore = "needs a GPU and compute-sanitizer"]
fn racecheck_finds_nothing() {
    assert_no_findings("racecheck", &COMMANDS);
}
