//! Tests `doctor` with mock drivers for old, unsupported and misconfigured machines.

use serde_json::Value;

use crate::program::Program;

/// Runs `doctor` with no tool installed, and returns a lookup of its findings by name.
fn run_doctor(variable: &'static str, value: &str) -> impl Fn(&str) -> Value + use<> {
    let mut program = Program::on_mock_gpu();
    program.env.extend([(variable, value.into()), ("XDG_DATA_HOME", program.path("empty"))]);
    let interpreters = ["tvm", "torch", "jax", "cupy"].map(|tool| format!("--python {tool}=/bin/false")).join(" ");
    let findings = program.run_for_json(&format!("doctor --nvrtc nowhere {interpreters}"), 0);
    move |name| findings.as_array().unwrap().iter().find(|finding| finding["name"] == name).unwrap().clone()
}

#[test]
fn install_commands_match_a_cuda_12_driver() {
    let get_finding = run_doctor("MOCK_DRIVER_VERSION", "12040");
    let expected_packages = [
        ("NVRTC", "'nvidia-cuda-nvrtc-cu12<12.5'"),
        ("ptxas", "'nvidia-cuda-nvcc-cu12<12.5'"),
        ("tvm", "'cuda-bindings==12.*'"),
        ("torch", "whl/cu126"),
        ("jax", "jax[cuda12]"),
        ("cupy", "cupy-cuda12x"),
    ];
    for (name, package) in expected_packages {
        assert!(get_finding(name)["install"].as_str().unwrap().contains(package), "{}", get_finding(name));
    }
}

#[test]
fn unsupported_machines_report_the_cause() {
    let cases = [
        ("MOCK_ARCH_MAJOR", "6", "GPU", "is sm_60, and GPU paths need sm_70"),
        ("MOCK_INIT_ERROR", "34", "GPU", "the toolkit's stub"),
        ("MOCK_IPC_ERROR", "801", "torch", "need CUDA IPC"),
    ];
    for (variable, value, name, cause) in cases {
        let finding = run_doctor(variable, value)(name);
        assert!(finding["found"] == false && finding["install"].is_null(), "{finding}");
        assert!(finding["detail"].as_str().unwrap().contains(cause), "{finding}");
    }
}
