//! A run directory loses no data to a second process, a signal, a full disk or a name collision.

use std::{
    collections::BTreeMap,
    fs,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use ulpscope::results::Run;

use crate::program::Program;

const QUICK_RUN: &str = "compare --ops sqrt --paths host --samples 100 --no-timing --out run";
/// The f16 row finishes at once, and the f32 row takes minutes.
const SLOW_RUN: &str = "compare --ops exp --dtype f16,f32 --paths host --inputs all --no-timing --out run";

/// The files under run/ and their contents, without checkpoints and hidden files.
fn read_run_files(program: &Program) -> BTreeMap<String, Vec<u8>> {
    let files = glob::glob(&format!("{}/**/[!.]*.*", program.path("run").display())).unwrap().map(Result::unwrap);
    let files = files.map(|file| (file.display().to_string(), fs::read(file).unwrap()));
    files.filter(|(name, _)| !name.contains("results.partial-")).collect()
}

/// Starts `SLOW_RUN`, and waits until it has saved a row in `checkpoint`.
fn start_slow_run(program: &Program, options: &str, checkpoint: &str) -> Child {
    let mut command = program.build_command(&format!("{SLOW_RUN} {options}"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while !program.path(checkpoint).exists() && Instant::now() < deadline && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    std::thread::sleep(Duration::from_millis(200));
    child
}

/// Returns the exit status and standard error.
fn stop_with_signal(child: Child, signal: &str) -> (Option<i32>, String) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_second_writer_is_rejected_and_sigint_keeps_finished_rows() {
    let program = Program::without_gpu();
    let child = start_slow_run(&program, "", "run/results.json");
    let commands =
        [&format!("{QUICK_RUN} --overwrite"), "report run", "generate exp --max-ulp 2 --out run --overwrite"];
    let outcomes = commands.map(|command| program.run(command));
    assert_eq!(stop_with_signal(child, "INT").0, Some(130));
    for outcome in outcomes {
        assert!(outcome.status == 2 && outcome.stderr.contains("another ulpscope is writing"), "{}", outcome.stderr);
    }
    let run = Run::load(&program.path("run")).unwrap();
    assert!(run.interrupted && run.rows.len() == 1 && program.path("run/README.md").exists());
    assert!(!program.path("run/.ulpscope.lock").exists());
}

#[test]
fn an_interrupted_overwrite_keeps_the_old_run_and_the_finished_rows() {
    let program = Program::without_gpu();
    program.run_for_text(QUICK_RUN, 0);
    let old_files = read_run_files(&program);
    assert!(old_files.len() > 4);
    let checkpoints = ["run/results.partial-1.json", "run/results.partial-2.json"];
    for (checkpoint, (signal, expected_status)) in checkpoints.into_iter().zip([("KILL", None), ("INT", Some(130))]) {
        let (status, stderr) = stop_with_signal(start_slow_run(&program, "--overwrite", checkpoint), signal);
        assert!(status == expected_status && stderr.contains(checkpoint), "{stderr}");
        assert!(read_run_files(&program) == old_files);
    }
    program.run_for_text(&format!("{QUICK_RUN} --overwrite"), 0);
    assert!(!program.path("run/results.partial-3.json").exists());
    for checkpoint in checkpoints {
        assert_eq!(Run::load(&program.path(checkpoint)).unwrap().rows[0].inputs, 1 << 16);
    }
}

#[test]
fn a_full_disk_keeps_the_old_run() {
    let program = Program::without_gpu();
    program.run_for_text(QUICK_RUN, 0);
    let old_files = read_run_files(&program);
    let new_run = QUICK_RUN.replace("sqrt", "exp");
    program.run_for_text(&new_run.replace("out run", "out other"), 0);
    // The record fits in the limit on file size, and results.parquet does not.
    let size_limit = fs::metadata(program.path("other/results.json")).unwrap().len() / 512 + 2;
    for command in [&new_run, "report other --out run", "generate exp --dtype f16 --range 0..1 --max-ulp 2 --out run"] {
        let script = format!("trap '' XFSZ; ulimit -f {size_limit}; exec \"$0\" {command} --overwrite");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_ulpscope")]).envs(program.env.clone());
        let output = shell.current_dir(program.path("")).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        // `generate` first fails to write a temporary file for nvdisasm.
        let expected = if command.starts_with("generate") { "File too large" } else { "cannot write run/" };
        assert!(output.status.code() == Some(2) && stderr.contains(expected), "{command}: {stderr}");
        assert_eq!(stderr.contains("so far are in run/results.partial-1.json"), command == new_run, "{stderr}");
        assert!(read_run_files(&program) == old_files, "{command}");
    }
    assert_eq!(Run::load(&program.path("run/results.partial-1.json")).unwrap().rows[0].op, "exp");
}

#[test]
fn files_that_ulpscope_did_not_write_are_never_replaced() {
    let overwrite = format!("{QUICK_RUN} --overwrite");
    let cases = [
        ("results.csv", "report run/results.json"),
        ("results.parquet", "report run"),
        ("plots/sqrt-f32-binades.svg", "report run"),
        ("results.csv", &overwrite),
        ("results.json", &overwrite),
        ("generated_exp.cuh", "generate exp --max-ulp 2 --out run --overwrite"),
    ];
    for (name, command) in cases {
        let program = Program::without_gpu();
        program.run_for_text(QUICK_RUN, 0);
        program.write(&format!("run/{name}"), "mine\n");
        let old_files = read_run_files(&program);
        let outcome = program.run(command);
        assert!(
            outcome.status == 2 && outcome.stderr.contains(&format!("did not write run/{name}")),
            "{}",
            outcome.stderr
        );
        assert!(read_run_files(&program) == old_files, "{name}");
    }
}

#[test]
fn a_report_converted_to_crlf_is_still_replaced() {
    let program = Program::without_gpu();
    program.run_for_text(QUICK_RUN, 0);
    let old_files = read_run_files(&program);
    for name in ["run/README.md", "run/results.csv", "run/results.json", "run/plots/sqrt-f32-binades.svg"] {
        program.write(name, program.read(name).replace('\n', "\r\n"));
    }
    program.run_for_text("report run", 0);
    program.write("run/results.json", program.read("run/results.json").replace('\r', ""));
    assert!(read_run_files(&program) == old_files);
}
