//! Kernels that write to their inputs. The reference must read inputs that the kernel cannot reach.

use std::process::Command;

use crate::program::{Program, parse_error_value, parse_stored_float};

const SOURCE: &str = r#"
    #define ENTRY(name, ...) extern "C" __global__ void name(__VA_ARGS__, unsigned long long n)
    #define INDEX blockIdx.x * blockDim.x + threadIdx.x
    ENTRY(in_place, float* x, float* out) { unsigned i = INDEX; if (i < n) out[i] = x[i] = expf(x[i]); }
    ENTRY(plain, const float* x, float* out) { unsigned i = INDEX; if (i < n) out[i] = expf(x[i]); }
    ENTRY(ceiling, float* x, float* out) { unsigned i = INDEX; if (i < n) out[i] = x[i] = ceilf(x[i]); }
    ENTRY(out_first, float* out, const float* x) { unsigned i = INDEX; if (i < n) out[i] = sqrtf(x[i]) + 1; }"#;

/// `file` is the PTX or the cubin of [`SOURCE`].
fn assert_inputs_are_protected(program: &Program, file: &str) {
    let kernels = format!("--paths a,b --kernel a={file}:in_place --kernel b={file}:plain");
    for inputs in
        ["--range 1..1.01", "--samples 20000", "--inputs search --samples 2^15", "--samples 4096 --reference mpfr"]
    {
        let rows = program.measure_rows(&format!("--ops exp {kernels} {inputs}"));
        assert!(parse_error_value(&rows[0]["max_ulp"]) < 2.0 && rows[0]["wrong_class"] == 0, "{inputs}: {}", rows[0]);
        assert_eq!(
            (&rows[0]["output_hash"], &rows[0]["misrounded"]),
            (&rows[1]["output_hash"], &rows[1]["misrounded"])
        );
    }
    program.run_for_text(&format!("diff --ops exp --range 1..1.01 --no-timing {kernels}"), 0);
    assert!(parse_error_value(&program.run_for_json(&format!("eval exp 1 {kernels}"), 0)["rows"][0]["ulp"]) < 1.0);

    let ceiling =
        &program.measure_rows(&format!("--ops floor --range 0.5..0.501 --paths k --kernel k={file}:ceiling"))[0];
    assert!(
        ceiling["misrounded"] == ceiling["inputs"]
            && parse_stored_float(&ceiling["examples"]["misrounded"]["result"]) == 1.0,
        "{ceiling}"
    );

    let run = program.run_for_json(
        &format!("compare --ops sqrt --range 1..1.01 --max-ulp 0.5 --paths k --kernel k={file}:out_first"),
        1,
    );
    assert!(
        run["rows"][0]["status"] == "failed" && run["rows"][0]["reason"].as_str().unwrap().contains("not written"),
        "{run}"
    );
}

#[test]
fn inputs_are_protected_on_the_mock_gpu() {
    let program = Program::on_mock_gpu();
    program.compile_mock_entries("entries", SOURCE);
    assert_inputs_are_protected(&program, "entries.cubin");
}

/// On the GPU if there is one, and else on the emulator.
#[test]
fn inputs_are_protected_with_real_code() {
    let program = Program::new();
    program.write("entries.cu", SOURCE);
    let nvcc = ulpscope::gpu::toolkit::find_files(&["bin/nvcc"]).next().expect("scripts/setup.sh installs nvcc");
    assert!(
        Command::new(nvcc)
            .args(["-arch=sm_90", "-ptx", "entries.cu"])
            .current_dir(program.path(""))
            .status()
            .unwrap()
            .success()
    );
    assert_inputs_are_protected(&program, "entries.ptx");
}
