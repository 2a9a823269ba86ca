//! Users' kernels with their own signatures on a real GPU, compared with the emulator and timed.

use crate::{
    program::{Program, parse_error_value},
    real_source::{LAUNCH_SHAPES, copy_kernel_files, toolchain::assert_triton_files_are_measured},
};

#[test]
#[ignore = "needs an sm_90 GPU and nvcc"]
fn source_kernels_match_the_emulator() {
    let program = copy_kernel_files(Program::new());
    let shapes =
        LAUNCH_SHAPES.map(|(op, function, signature)| (op, "f32", format!("launch_shapes.cu:{function}"), signature));
    let gated = ("div", "bf16", "activations.cu:llm::act_and_mul<T, llm::Act::Tanh>".to_string(), "out,xy,d");
    let functor = ("silu", "f32", "shapes.cu:lib::Functor<T>".to_string(), "x");
    for (op, dtype, kernel, signature) in shapes.into_iter().chain([gated, functor]) {
        let options = format!(
            "--ops {op} --dtype {dtype} --inputs bits --samples 2^18 --paths k --kernel 'k={kernel}' --signature k={signature}"
        );
        let [gpu, emulator] =
            ["0", "emulator"].map(|device| program.measure_rows(&format!("{options} --device {device}")));
        assert!(gpu[0]["status"] == "ok" && gpu[0]["output_hash"] == emulator[0]["output_hash"], "{kernel}");
    }
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn in_place_and_gated_kernels_are_swept_and_timed() {
    let program = copy_kernel_files(Program::new());
    for (op, function, signature) in LAUNCH_SHAPES {
        let kernel = format!("--kernel k=launch_shapes.cu:{function} --signature k={signature}");
        let rows = &program.run_for_json(&format!("compare --ops {op} --device 0 --paths precise {kernel}"), 0)["rows"];
        assert!(rows[1]["output_hash"] == rows[0]["output_hash"] && rows[1]["misrounded"] == 0, "{function}");
        assert!(parse_error_value(&rows[1]["stream_gops"]) > 0.0, "{function}");
    }
}

#[test]
#[ignore = "needs a GPU and Triton"]
fn triton_kernels_packages_and_cubins_are_measured() {
    assert_triton_files_are_measured(&copy_kernel_files(Program::new()));
}
