//! The commands and their workers on the mock GPU: faults, shards, gates and interruption.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::program::{EXACT_FIELDS, Program, format_label, parse_error_value, parse_stored_float};

#[test]
fn a_failing_kernel_fails_only_its_own_row() {
    let program = Program::on_mock_gpu();
    program.write("inc/half.cuh", "#define HALF 0.5f\n");
    program.write(
        "inc/good.cu",
        "\u{feff}#include \"half.cuh\"\r\n__device__ float root(float x) { return powf(x, HALF * SCALE); }\r\n",
    );
    program.write("typo.cu", "// a comment\n\n__device__ float typo(float x) { return sqrtf(q); }\n");
    program.write(
        "slow.cu",
        "__device__ float slow(float x) { for (volatile int i = 0; i < 20000000; i++); return x; }\n",
    );
    let kernels = "--kernel good=inc/good.cu:root --kernel-flag -DSCALE=1 --kernel typo=typo.cu --kernel slow=slow.cu \
                   --kernel 'fault=cuda:*(volatile float*)8' --kernel 'lazy=cuda:__uint_as_float(0xffa5a5a5)'";
    let run = program.run_for_json(
        &format!("compare --ops sqrt --range 1..1.001 --paths precise --no-timing --time-limit 2 {kernels}"),
        1,
    );
    let expected = [
        ("ok", ""),
        ("ok", ""),
        ("failed", "typo.cu(3)"),
        ("failed", "time limit"),
        ("failed", "crashed"),
        ("failed", "wrote nothing"),
    ];
    for (k, (status, reason)) in expected.into_iter().enumerate() {
        let row = &run["rows"][k];
        assert!(
            row["status"] == status && row["reason"].as_str().unwrap_or_default().contains(reason),
            "{}: {}",
            format_label(row),
            row["reason"]
        );
    }
    assert_eq!(run["complete"], true);
}

#[test]
fn shards_merge_into_the_whole_run() {
    let program = Program::on_mock_gpu();
    for (k, options) in
        ["--ops exp --paths precise,fast --range -87.5..-87", "--ops div --paths fast --samples 50000 --seed 7"]
            .iter()
            .enumerate()
    {
        let whole = program.measure_rows(options);
        for shard in 1..=3 {
            program.measure_rows(&format!("{options} --shard {shard}/3 --out {k}-{shard}"));
        }
        let merged = program.run_for_json(&format!("report {k}-3 {k}-1 {k}-2"), 0);
        for (whole, merged) in whole.iter().zip(merged["rows"].as_array().unwrap()) {
            for field in EXACT_FIELDS
                .into_iter()
                .chain(["max_ulp", "worst_x", "max_abs", "max_rel", "examples", "binades", "bounds", "families"])
            {
                assert_eq!(whole[field], merged[field], "{field}");
            }
        }
    }
    let missing = program.run("report 0-1 0-3");
    assert!(missing.status == 1 && missing.stderr.contains("missing shards 2/3"), "{}", missing.stderr);
    program.measure_rows("--ops exp --paths fast --range -87.5..-87 --out whole");
    assert!(["report 0-1 0-1", "report 0-1 whole"].iter().all(|line| program.run(line).stderr.contains("overlap")));
    program.measure_rows("--ops div --paths fast --samples 50000 --seed 8 --shard 2/3 --out other");
    assert!(program.run("report 1-1 other").stderr.contains("differ in inputs"));
}

#[test]
fn check_prints_a_runnable_eval_command() {
    let program = Program::on_mock_gpu();
    program
        .measure_rows("--ops cos --paths precise,fast --range 1..1.01 --kernel 'k+ftz=cuda:1 - x * x / 2' --out run");
    let report = program.run_for_json("check run --against cuda", 1);
    assert!(report["violations"][0]["message"].as_str().unwrap().contains("older limit of 2^-21.19"));
    let evaluation = program.run_for_json(report["violations"][0]["eval"].as_str().unwrap(), 0);
    assert!(parse_error_value(&evaluation["rows"][0]["abs"]) > 2f64.powf(-21.41));

    program.write("budget.toml", "[[limit]]\npath = \"k+ftz\"\nmax_ulp = 4\n");
    let report = program.run_for_json("check run --against budget.toml", 1);
    assert!(
        parse_error_value(
            &program.run_for_json(report["violations"][0]["eval"].as_str().unwrap(), 0)["rows"][0]["ulp"]
        ) > 1e5
    );
}

#[test]
fn a_cpu_run_fails_a_gpu_baseline() {
    let mut program = Program::on_mock_gpu();
    program.measure_rows("--ops exp --paths precise --range 1..1.01 --out gpu");
    program.env.push(("MOCK_INIT_ERROR", "100".into()));
    program.measure_rows("--ops exp --paths host --range 1..1.01 --out cpu");
    program.write("cpu/results.json", program.read("cpu/results.json").replace("\"host\"", "\"precise\""));
    assert!(program.run_for_text("check cpu --against gpu", 1).contains("measured on CPU"));

    program.env.push(("MOCK_INIT_ERROR", "803".into()));
    let broken = program.run("compare --ops exp");
    assert!(broken.status == 2 && broken.stderr.contains("does not start"), "{}", broken.stderr);
}

#[test]
fn two_paths_are_compared_bit_for_bit() {
    let program = Program::on_mock_gpu();
    let [screened, exact] = ["screen", "mpfr"].map(|reference| {
        let options = "--ops exp --paths precise,fast --samples 50000 --no-timing";
        program.run_for_json(&format!("diff {options} --reference {reference}"), 1)
    });
    assert_eq!(screened, exact);
    assert!(parse_error_value(&screened[0]["closer"][0]) > 500.0);
    assert!(
        program
            .run_for_text("diff --ops exp --paths precise,precise+no-fma --range 1..1.01 --no-timing", 0)
            .contains("bit-identical")
    );
}

#[test]
fn a_report_names_the_interval_that_turns_to_zero_and_the_fastest_path_in_budget() {
    let program = Program::on_mock_gpu();
    let run = program.run_for_json(
        "compare --ops exp --paths precise,fast,precise+no-fma --range -88..-87 --max-ulp 1 --out run",
        0,
    );
    let interval = &run["rows"][1]["intervals"][0];
    assert_eq!((&interval["kind"], parse_stored_float(&interval["last"])), (&json!("zero"), -88.0));
    assert!((parse_stored_float(&interval["first"]) + 87.3365).abs() < 1e-3);
    assert_eq!(run["rows"][1]["budget"]["met"], false);
    let page = program.read("run/README.md");
    for expected in [
        "Fastest within 1 ULP: precise",
        "Bit-identical: precise = precise+no-fma",
        "What the switches changed",
        "exp-f32-speed.svg",
        "exp-f32-errors.svg",
    ] {
        assert!(page.contains(expected), "{expected}");
    }
    assert!(program.run_for_text("report run", 0).lines().all(|line| line.chars().count() <= 100));
}

#[test]
fn ctrl_c_keeps_the_finished_rows() {
    let program = Program::on_mock_gpu();
    let mut child = program
        .build_command("compare --ops exp --dtype f16,f32 --paths generated --no-timing --out run")
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    while !program.path("run/results.json").exists() && child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(20));
    }
    std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    // Without cancellation, the f32 sweep would take minutes.
    let deadline = Instant::now() + Duration::from_secs(20);
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let run = program.run_for_json("report run", 1);
    assert_eq!((&run["complete"], &run["rows"][0]["inputs"]), (&json!(false), &json!(65536)));
}

pub fn write_script(program: &Program, name: &str, script: &str) {
    program.write(name, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(program.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn a_frontend_that_crashes_or_prints_garbage_fails_only_its_rows() {
    let program = Program::on_mock_gpu();
    write_script(&program, "crash", "echo noise; echo 'out of memory' >&2; exit 3");
    write_script(&program, "garbage", "echo '{ noise'; read -r _; echo 'ulpscope:{\"missing\": \"no module\"}'");
    let pythons = "--python tvm=./crash --python jax=./garbage";
    let run = program
        .run_for_json(&format!("compare --ops exp --range 1..1.001 --no-timing --paths tvm,jax,precise {pythons}"), 1);
    for (k, reason) in ["out of memory", "pip install 'jax"].into_iter().enumerate() {
        assert!(run["rows"][k]["reason"].as_str().unwrap().contains(reason), "{}", run["rows"][k]["reason"]);
    }
    assert_eq!(run["rows"][2]["status"], "ok");
}

#[test]
fn a_cpu_row_does_not_fail_the_gate_on_speed() {
    let program = Program::on_mock_gpu();
    program.run_for_text("compare --ops exp --paths precise,host --range 1..1.001 --out both", 0);
    assert!(program.run_for_text("check both --against both --max-slowdown 1", 0).contains("host ran on the CPU"));
    program.run_for_text("compare --ops exp --paths host --range 1..1.001 --out cpu", 0);
    assert!(program.run_for_text("check cpu --against cpu --max-slowdown 1", 1).contains("needs both runs timed"));
}

#[test]
fn the_dagger_marks_flushes_but_not_similar_misroundings() {
    let program = Program::on_mock_gpu();
    for (name, options, is_marked) in
        [("a", "acos --dtype f16 --paths host", false), ("b", "exp --range -88..-87 --paths fast", true)]
    {
        let row = &program.measure_rows(&format!("--ops {options} --out {name}"))[0];
        assert!(parse_error_value(&row["flushed_inputs"]) + parse_error_value(&row["flushed_outputs"]) > 0.0);
        assert_eq!(program.read(&format!("{name}/README.md")).contains("† |"), is_marked, "{options}");
    }
}
