//! Generated kernels, and users' own, on a real GPU.

use rayon::prelude::*;
use serde_json::json;
use ulpscope::{
    inputs::InputSpec,
    number::Dtype,
    ops::Problem,
    paths::{Builtin, Target},
    runner::{BackendChoice, Engine, Tools},
};

use crate::program::{Program, format_label, parse_error_value};

fn list_generated_ops() -> Vec<&'static str> {
    let names = ulpscope::ops::get_catalog().iter().map(|op| op.name.as_str());
    names
        .filter(|op| {
            Problem::named(op, Dtype::F32).is_ok_and(|problem| Builtin::Generated.supports(&problem, Target::NEWEST))
        })
        .collect()
}

#[test]
#[ignore = "needs a GPU"]
fn generated_kernels_are_within_one_ulp() {
    for row in Program::new().measure_rows(&format!("--ops {} --paths generated", list_generated_ops().join(","))) {
        let is_accurate =
            parse_error_value(&row["max_ulp"]) < 1.0 && row["wrong_class"] == 0 && row["wrong_zero_sign"] == 0;
        assert!(
            is_accurate && row["inputs"] == 1u64 << 32,
            "{}: {} at {}",
            format_label(&row),
            row["max_ulp"],
            row["examples"]
        );
    }
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn generated_kernels_match_the_emulator_bit_for_bit() {
    let engines = [BackendChoice::Gpu, BackendChoice::Emulator]
        .map(|backend| Engine::open(&Tools { backend, ..Tools::default() }, Vec::new()).unwrap());
    for op in list_generated_ops() {
        let problem = Problem::named(op, Dtype::F32).unwrap();
        let set = InputSpec::default().resolve(&problem, 1 << 20).unwrap();
        let inputs: Vec<_> =
            set.parts.iter().flat_map(|part| part.indices.clone().map(|i| part.get_input(i))).collect();
        let [gpu, cpu] = engines
            .each_ref()
            .map(|engine| engine.load_function(&problem, &Builtin::Generated.into()).unwrap()(&inputs).unwrap());
        let canonical = |code: u64| Dtype::F32.format().canonicalize(code);
        let mismatch =
            inputs.iter().zip(gpu.into_iter().zip(cpu)).find(|(_, (gpu, cpu))| canonical(*gpu) != canonical(*cpu));
        assert!(mismatch.is_none() && inputs.len() > 900_000, "{op}: {mismatch:x?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn one_wrong_input_in_four_billion_is_caught() {
    let row = &Program::new()
        .measure_rows("--ops sqrt --paths k --kernel 'k=cuda:x == 0x1.23456p77f ? nextafterf(sqrtf(x), 0) : sqrtf(x)'")
        [0];
    assert_eq!(
        (&row["misrounded"], &row["worst_x"], &row["exhaustive"]),
        (&json!(1), &json!(["0x1.23456p+77"]), &json!(true))
    );
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn compiled_entries_are_measured() {
    let program = Program::new();
    program.write(
        "entries.cu",
        "#define ENTRY(name) extern \"C\" __global__ void name(const float* x, float* out, unsigned long long n)\n\
         ENTRY(good) { unsigned i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) out[i] = expf(x[i]); }\n\
         ENTRY(idle) {}\n",
    );
    for form in ["--ptx", "--cubin"] {
        let mut nvcc = std::process::Command::new("nvcc");
        assert!(
            nvcc.args([form, "-arch=native", "entries.cu"]).current_dir(program.path("")).status().unwrap().success()
        );
    }
    let kernels = "--kernel p=entries.ptx:good --kernel c=entries.cubin:good --kernel idle=entries.ptx";
    let rows = &program.run_for_json(&format!("compare --ops exp --paths precise {kernels}"), 1)["rows"];
    for row in [&rows[1], &rows[2]] {
        assert!(
            row["output_hash"] == rows[0]["output_hash"]
                && parse_error_value(&row["stream_gops"]) > 0.0
                && row["compute_gops"].is_null(),
            "{}",
            row["reason"]
        );
    }
    assert!(rows[3]["reason"].as_str().unwrap().contains("wrote nothing"), "{}", rows[3]["reason"]);
}

#[test]
#[ignore = "needs a GPU"]
fn undecided_inputs_are_excluded_from_the_statistics() {
    crate::mock_gpu::assert_undecided_inputs_are_reported(&Program::new());
    let row = &Program::new().measure_rows("--define s=log(1+exp(x)) --paths precise")[0];
    assert_eq!((&row["exhaustive"], &row["undecided"]), (&json!(true), &json!(0)));
}

#[test]
#[ignore = "needs a GPU"]
fn diff_count_equals_misrounded_count() {
    let program = Program::new();
    let diff = &program.run_for_json("diff --ops sqrt --paths precise,fast", 1)[0];
    let fast = &program.measure_rows("--ops sqrt --paths fast")[0];
    assert_eq!((&diff["differing"], &diff["closer"]), (&fast["misrounded"], &json!([fast["misrounded"], 0])));
    program.run_for_text("diff --ops exp --paths precise,libdevice", 0);
}

#[test]
#[ignore = "needs a GPU"]
fn integers_narrow_results_and_fixed_arguments() {
    let program = Program::new();
    for row in program.measure_rows("--ops absi --paths precise,libdevice") {
        assert_eq!(
            (&row["misrounded"], &row["unrepresentable"], &row["examples"]["unrepresentable"]["x"]),
            (&json!(0), &json!(1), &json!([i32::MIN]))
        );
    }
    program.assert_screen_matches_mpfr("--ops exp,div --out-dtype f16 --samples 2^18");
    let row = &program.measure_rows("--ops div --range 3,-inf..inf --paths precise")[0];
    assert_eq!(
        (&row["inputs"], &row["exhaustive"], &row["misrounded"]),
        (&json!(2 * 0x7f80_0001u64), &json!(true), &json!(0))
    );
}

#[test]
#[ignore = "needs a GPU and Triton"]
fn generated_files_reproduce_their_measurements() {
    let program = Program::new();
    let cases = [
        ("exp", "--range -10..10", "--max-ulp 2", "cuh"),
        ("exp2", "--range -20..0", "--max-rel 1e-4 --no-sfu --triton", "py"),
        ("erf", "--range -4..4", "--max-ulp 1.5 --triton", "py"),
        ("gelu", "--range -6..6", "--max-abs 1e-5 --triton", "py"),
        ("sin", "", "--max-ulp 0.6 --triton", "py"),
    ];
    cases.into_par_iter().for_each(|(op, range, options, extension)| {
        let generation = program.run_for_json(&format!("generate {op} {range} {options} --out {op}"), 0);
        let expected =
            generation["run"]["rows"].as_array().unwrap().iter().find(|row| row["path"] == "generated").unwrap();
        let paths = if extension == "py" { "k" } else { "k,k+no-fma" };
        for row in program.measure_rows(&format!(
            "--ops {op} {range} --paths {paths} --kernel k={op}/generated_{op}.{extension}:generated_{op}"
        )) {
            assert!(row["output_hash"] == expected["output_hash"] && row["exhaustive"] == true, "{op}");
        }
    });
    let log = program.run_for_json("generate log --max-ulp 1", 0);
    assert!(log["header"][6].as_str().unwrap().ends_with("with 16777214 of the wrong class."), "{}", log["header"]);
    assert!(!program.read("exp2/generated_exp2.py").contains("approx"));
}
