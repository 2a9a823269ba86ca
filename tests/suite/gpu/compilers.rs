//! Triton and the live frameworks, which `python3` must have.

use rayon::prelude::*;
use serde_json::json;

use super::known_answers::{assert_known_answers, assert_known_means};
use crate::program::{Program, parse_error_value};

#[test]
#[ignore = "needs an sm_90 GPU, Triton, PyTorch, JAX and CuPy"]
fn frontends_reproduce_known_answers() {
    let paths = ["triton", "triton-libdevice", "torch", "jax", "cupy"];
    let counts: Vec<_> = paths.into_par_iter().map(|path| assert_known_answers(&Program::new(), &[path])).collect();
    assert_eq!(counts, [2, 1, 1, 1, 1]);
}

#[test]
#[ignore = "needs an sm_90 GPU, Triton and PyTorch"]
fn frontends_reproduce_tilelang_mean_errors() {
    for path in ["triton", "torch"] {
        assert_known_means(path, |_| format!("--paths {path}"));
    }
    assert_known_means("triton-libdevice", |op| match op {
        "div" => "--paths rn --kernel 'rn=triton:libdevice.div_rn(x, y)'".into(),
        "rcp" | "sqrt" | "rsqrt" => format!("--paths rn --kernel 'rn=triton:libdevice.{op}_rn(x)'"),
        "inv_sqrt" => "--paths rn --kernel 'rn=triton:libdevice.rcp_rn(libdevice.sqrt_rn(x))'".into(),
        _ => "--paths triton-libdevice".into(),
    });
}

#[test]
#[ignore = "needs a GPU, Triton and PyTorch"]
fn python_functions_and_exports_match_builtin_paths() {
    let program = Program::new();
    program.write("mine.py", "import triton\nimport triton.language as tl\nprint('noise')\n\n@triton.jit\ndef jitted(x):\n    return tl.exp(x)\n\ndef eager(x):\n    return x.exp()\n");
    program.run_for_text("export exp --paths triton --out exported.json", 0);
    let kernels = "--kernel jitted=mine.py --kernel exported=exported.json --kernel eager=mine.py";
    let run =
        program.run_for_json(&format!("compare --ops exp --paths triton,jitted,exported,precise,eager {kernels}"), 0);
    let hashes: Vec<_> = run["rows"].as_array().unwrap().iter().map(|row| &row["output_hash"]).collect();
    assert!(hashes[0] == hashes[1] && hashes[0] == hashes[2] && hashes[0] != hashes[3] && hashes[3] == hashes[4]);
    assert!(parse_error_value(&run["rows"][2]["compute_gops"]) > 0.0);
    assert!(parse_error_value(&run["rows"][4]["stream_gops"]) > 0.0 && run["rows"][4]["compute_gops"] == json!(null));
}

#[test]
#[ignore = "needs a GPU and Triton"]
fn switches_apply_to_a_custom_libdevice() {
    let output = std::process::Command::new("python3")
        .args(["-c", "import triton; print(triton.__path__[0], end='')"])
        .output()
        .unwrap();
    let file = String::from_utf8(output.stdout).unwrap() + "/backends/nvidia/lib/libdevice.10.bc";
    let rows = Program::new()
        .measure_rows(&format!("--ops sqrt,sin --paths libdevice+ftz+approx-sqrt,triton-libdevice --libdevice {file}"));
    assert!(rows[0]["output_hash"] == rows[1]["output_hash"] && rows[2]["output_hash"] == rows[3]["output_hash"]);
    assert!(rows[0]["tools"]["libdevice"].as_str().unwrap().starts_with("sha256:"));
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn frameworks_may_run_in_place() {
    let program = Program::new();
    let ceiling = &program.measure_rows("--ops floor --range 0.5..0.501 --paths k --kernel 'k=torch:x.ceil_()'")[0];
    assert_eq!(ceiling["misrounded"], ceiling["inputs"]);
    let run = program.run_for_json("compare --ops silu --samples 2^26 --paths a,b --kernel 'a=torch:F.silu(x,inplace=True)' --kernel 'b=torch:F.silu(x)'", 0);
    let rows = &run["rows"];
    assert_eq!((&rows[0]["output_hash"], &rows[0]["misrounded"]), (&rows[1]["output_hash"], &rows[1]["misrounded"]));
    assert!(parse_error_value(&rows[0]["stream_gops"]) > 10.0, "{}", rows[0]["stream_gops"]);
}
