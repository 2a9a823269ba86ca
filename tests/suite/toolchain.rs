//! Tests with NVIDIA's real compilers and no GPU. .ci/run installs them under target/tools.

use std::process::Command;

use rayon::prelude::*;
use ulpscope::{
    accuracy::{EvaluationContext, EvaluatorKernel, Route, RunCode, get_evaluator_unit},
    execution::{get_general_fill_unit, get_support_unit},
    expr::Screen,
    gpu::{Compiler, Version, toolkit},
    inputs::InputSpec,
    number::Dtype,
    ops::{self, Op, Problem},
    paths::{self, Builtin, Purpose},
};

use crate::program::{Program, get_tools_directory, parse_error_value};

/// A toolchain with the NVRTC in `target/tools/{directory}`, and no disk cache.
fn create_toolchain(directory: &str, arch: u32) -> paths::Toolchain {
    let mut compiler =
        Compiler::new(toolkit::load_nvrtc(Some(&get_tools_directory().join(directory)), None).unwrap(), arch).unwrap();
    compiler.cache_directory = None;
    compiler.into()
}

/// Every op in every dtype, a user-defined op, and both narrowing output types.
fn list_problems() -> Vec<Problem> {
    let user_op = Op::define("own=let t = round_to(min(x,z), bf16); x<y ? t*t^2 : grad(gelu(x))/0.3").unwrap();
    let dtypes = || Dtype::FLOATS.into_iter().chain([Dtype::I32]);
    let ops = ops::get_catalog().iter().chain([&user_op]);
    let narrowing = [Dtype::F16, Dtype::Bf16].map(|out| Problem::new(Op::named("exp").unwrap(), Dtype::F32, Some(out)));
    ops.flat_map(|op| dtypes().filter_map(|dtype| Problem::new(op, dtype, None).ok()))
        .chain(narrowing.map(Result::unwrap))
        .collect()
}

/// Compiles the built-in paths and the evaluator for `problem`, and returns the error messages.
///
/// The timing loops, `fastmath` and the diff kernel add no op-specific source, so only exp and div compile them.
fn compile_problem(problem: &Problem, toolchain: &paths::Toolchain, compiles_evaluator: bool) -> Vec<String> {
    let compiles_shared_source = ["exp", "div"].contains(&problem.op.name.as_str());
    let purpose = if compiles_shared_source { Purpose::Timed } else { Purpose::Sweep };
    let paths::Target { arch, nvrtc } = toolchain.get_target();
    let mut results = Vec::new();
    for (name, builtin) in Builtin::NAMES {
        if builtin == Builtin::Host || (builtin == Builtin::Fastmath && !compiles_shared_source) {
            continue;
        }
        let is_required = builtin == Builtin::Precise && arch >= 80;
        let result = paths::Path::from(builtin).build(problem, toolchain, purpose).map(drop);
        results.push((
            name,
            result.or_else(|error| if error.is_unavailable() && !is_required { Ok(()) } else { Err(error) }),
        ));
    }
    let files = [
        ("evaluator", EvaluatorKernel::Statistics, compiles_evaluator),
        ("tolerance", EvaluatorKernel::StatisticsWithTolerance, problem.op.name == "div"),
        ("audit", EvaluatorKernel::Audit, problem.op.name == "div"),
        ("diff", EvaluatorKernel::Diff, problem.op.name == "div"),
    ];
    for (name, kernel, _) in files.into_iter().filter(|(.., is_selected)| *is_selected) {
        results.push((
            name,
            get_evaluator_unit(problem, Screen::of(problem.dtype), 0, kernel)
                .and_then(|unit| toolchain.compiler.compile(&unit))
                .map(drop),
        ));
    }
    let errors = results.into_iter().filter_map(|(name, result)| Some((name, result.err()?)));
    errors.map(|(name, error)| format!("{problem} {name}, sm_{arch}, NVRTC {nvrtc}: {error}")).collect()
}

/// Compiles every problem for sm_90 with NVRTC 13. The five other targets each compile a fifth of the core problems,
/// and the ops whose forms depend on the target.
#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn every_kernel_compiles() {
    let problems = list_problems();
    let targets = [("cuda-13", Version(13, 0)), ("cuda-12", Version(12, 4))]
        .into_iter()
        .flat_map(|nvrtc| [90, 80, 75].map(|arch| (nvrtc, arch)));
    let mut failures: Vec<String> = Vec::new();
    for (target_index, ((directory, version), arch)) in targets.enumerate() {
        let toolchain = create_toolchain(directory, arch);
        assert_eq!(toolchain.get_target().nvrtc, version);
        toolchain.compiler.compile(&get_support_unit()).unwrap();
        toolchain.compiler.compile(&get_general_fill_unit()).unwrap();
        failures.par_extend(problems.par_iter().enumerate().flat_map_iter(|(index, problem)| {
            let is_core = problem.op.groups.contains("core");
            // f16 and bf16 share the f32 reference functions, so the core ops cover their evaluators.
            let is_assigned = if target_index == 0 {
                is_core || !problem.dtype.is_half()
            } else {
                is_core && index % 5 == target_index - 1
            };
            let depends_on_target = ["tanh", "fma", "exp2"].contains(&problem.op.name.as_str());
            if target_index == 0 || is_assigned || depends_on_target {
                compile_problem(problem, &toolchain, is_assigned)
            } else {
                Vec::new()
            }
        }));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn the_headline_paths_compile_into_one_fused_kernel() {
    let toolchain = create_toolchain("cuda-13", 90);
    for op in ["exp", "sin"] {
        let problem = Problem::named(op, Dtype::F32).unwrap();
        let context =
            EvaluationContext::new(&problem, InputSpec::default().resolve(&problem, 1 << 32).unwrap(), 0).unwrap();
        let kernels = ["precise", "precise+ftz", "fast", "generated"]
            .map(|name| paths::Path::parse(name, &[]).unwrap().build(&problem, &toolchain, Purpose::Sweep).unwrap());
        let code = RunCode::compile(&toolchain.compiler, &context, &kernels.each_ref(), Route::Fused).unwrap().unwrap();
        assert_eq!(code.route, Route::Fused, "{op}");
    }
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn casts_compile_into_one_fused_kernel() {
    let toolchain = create_toolchain("cuda-13", 90);
    for dtype in [Dtype::E4m3, Dtype::Bf16] {
        let problem = Problem::new(Op::named("cast").unwrap(), Dtype::F32, Some(dtype)).unwrap();
        let context =
            EvaluationContext::new(&problem, InputSpec::default().resolve(&problem, 1 << 32).unwrap(), 0).unwrap();
        let kernels = [Builtin::Precise, Builtin::Cvt]
            .map(|builtin| paths::Path::from(builtin).build(&problem, &toolchain, Purpose::Timed).unwrap());
        let code = RunCode::compile(&toolchain.compiler, &context, &kernels.each_ref(), Route::Fused).unwrap().unwrap();
        assert_eq!(code.route, Route::Fused, "{dtype}");
    }
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn builds_are_memoized_until_the_file_changes() {
    let (toolchain, problem) = (create_toolchain("cuda-13", 90), Problem::named("exp", Dtype::F32).unwrap());
    let file = tempfile::NamedTempFile::with_suffix(".cu").unwrap();
    let path = paths::Path::kernel(&format!("f={}", file.path().display()), &[]).unwrap();
    let build = |expression: &str| {
        std::fs::write(&file, format!("__device__ float f(float x) {{ return {expression}; }}")).unwrap();
        path.build(&problem, &toolchain, Purpose::Single)
    };
    assert!(matches!(build("undefined"), Err(ulpscope::Error::Compile(_))));
    let [first, repeated, edited] = ["x", "x", "-x"].map(|expression| build(expression).unwrap());
    assert!(std::sync::Arc::ptr_eq(&first.code, &repeated.code));
    assert_ne!(first.compute_hash(), edited.compute_hash());
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn stored_source_builds_the_same_code_as_the_generated_kernel() {
    let (toolchain, problem) = (create_toolchain("cuda-13", 90), Problem::named("exp", Dtype::F32).unwrap());
    let build = |path: paths::Path| path.build(&problem, &toolchain, Purpose::Sweep).unwrap();
    let expected = build(paths::Path::parse("generated+ftz", &[]).unwrap());
    let code = expected.source.split("\nnamespace ulpscope_harness").next().unwrap().to_string();
    assert_eq!(
        build(paths::Path::from_generated_source("stored+ftz", code).unwrap()).compute_hash(),
        expected.compute_hash()
    );
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn doctor_finds_what_its_command_installs() {
    let mut program = Program::with_tools();
    assert!(program.run_for_json("doctor", 0).as_array().unwrap()[1..5].iter().all(|finding| finding["found"] == true));
    program.env.push(("XDG_DATA_HOME", program.path("empty")));
    let command = program.run_for_json("doctor --nvrtc nowhere", 0)[1]["install"].as_str().unwrap().to_string();
    assert!(command.contains("empty/ulpscope/cuda-13 'nvidia-cuda-nvrtc==13.0.*'"), "{command}");
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn show_counts_instructions_and_applies_switches() {
    let program = Program::with_tools();
    let listing = program.run_for_json(
        "show div --arch sm_80 --paths precise,precise+approx-div,precise+ftz,precise+no-fma+fast-math",
        0,
    );
    for (index, instruction) in
        ["div.rn.f32", "div.full.f32", "div.rn.ftz.f32", "div.approx.ftz.f32"].into_iter().enumerate()
    {
        assert!(listing[index]["ptx"].as_str().unwrap().contains(instruction), "{}", listing[index]["ptx"]);
    }
    assert_eq!(parse_error_value(&listing[3]["sass_counts"]["special function"]), 1.0);
    let unfused = program.run_for_json("show fma --paths k+no-fma+fast-math --kernel k=cuda:x*y+z", 0);
    assert!(!unfused[0]["sass"].as_str().unwrap().contains("FFMA"));
    assert!(program.run_for_text("show tanh --dtype bf16 --paths fast --arch sm_80", 0).contains("needs sm_90"));
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn compile_errors_report_the_users_line_number() {
    let program = Program::with_tools();
    program.write("mine.cu", "#include <cmath>\n#include <cuda_runtime.h>\n__device__ float f(float x) {\n  return expf(x * M_PI) + oops;\n}\n");
    assert!(
        program
            .run_for_text("show exp --paths k --kernel k=mine.cu:f", 1)
            .contains("mine.cu(4): error: identifier \"oops\"")
    );
    assert!(
        program
            .run_for_text("show exp --paths k --kernel k=cuda:x+y", 1)
            .contains("--kernel k(1): error: identifier \"y\"")
    );
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn triton_tvm_and_mlir_compile_and_export() {
    let program = Program::with_tools();
    let paths = "--paths triton,triton-libdevice,tvm,tvm-fast,mlir,mlir-fast";
    let listing = program.run_for_json(&format!("show exp {paths}"), 0);
    let sources = ["tl.exp(x)", "libdevice.exp(x)", "expf(x)", "__expf(x)", "math.exp", "math.exp fastmath<afn>"];
    for (index, source) in sources.into_iter().enumerate() {
        assert!(
            listing[index]["source"] == source && listing[index]["sass"].as_str().unwrap().contains("MUFU.EX2"),
            "{}",
            listing[index]["reason"]
        );
    }
    assert_eq!(listing[2]["flags"][0], "--use_fast_math");

    program.run_for_text(&format!("export exp,tan,powi,absi,silu --dtype f32,f16,f64,i32 {paths} --out all.json"), 0);
    assert_eq!(program.run_for_json("show exp --kernel all.json", 0), listing);
    assert_eq!(program.run_for_json("show tan --dtype f16 --kernel tvm=all.json", 0)[0]["source"], "htan(x)");
    assert!(program.run_for_text("show tan --kernel triton=all.json", 0).contains("unavailable"));
    assert!(program.run_for_text("show exp --kernel all.json --arch sm_80", 1).contains("--arch sm_80"));
    let missing_tool = program.run("show exp --table --paths precise,triton --python triton=/bin/false");
    assert!(
        missing_tool.stdout.contains("| failed |") && missing_tool.stderr.contains("triton"),
        "{}",
        missing_tool.stderr
    );
    let listing = program.run_for_json("show exp --paths k --kernel 'k=triton:(1+x)*tl.exp(x)'", 0);
    assert_eq!(listing[0]["source"], "(1+x)*tl.exp(x)");
    assert!(program.run_for_text("show exp --kernel 'k=triton:tl.exq(x)'", 1).contains("exq"));

    let file = get_tools_directory().join("cuda-13/nvidia/cu13/nvvm/libdevice/libdevice.10.bc");
    let linked =
        program.run_for_json(&format!("show sqrt --paths libdevice+ftz+approx-sqrt --libdevice {}", file.display()), 0);
    assert!(linked[0]["ptx"].as_str().unwrap().contains("sqrt.approx.ftz.f32"));
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn triton_computes_in_f32_where_it_refuses_a_16_bit_type() {
    let rows = Program::with_tools().measure_rows("--ops exp,rcp --dtype bf16 --range 1..4 --paths triton");
    assert!(rows[0]["note"] == "through f32" && rows[0]["misrounded"] == 0, "{}", rows[0]);
    assert!(rows[1]["status"] == "ok" && rows[1]["note"].is_null(), "{}", rows[1]);
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn timing_loops_and_map_kernel_use_the_same_16_bit_conversion() {
    let (toolchain, cubin_file) = (create_toolchain("cuda-13", 90), tempfile::NamedTempFile::new().unwrap());
    let count_slow_conversions = |cubin: &[u8]| {
        std::fs::write(&cubin_file, cubin).unwrap();
        let sass = Command::new(get_tools_directory().join("cuda-13/nvidia/cu13/bin/nvdisasm"))
            .arg(cubin_file.path())
            .output()
            .unwrap();
        let sass = String::from_utf8(sass.stdout).unwrap();
        assert!(sass.contains("F2FP"), "{sass}");
        sass.matches("F2F.F16").count() + sass.matches("F2F.BF16").count()
    };
    let cases = [
        ("rcp", Dtype::F16, None),
        ("tan", Dtype::F16, None),
        ("exp", Dtype::Bf16, None),
        ("exp", Dtype::F32, Some(Dtype::F16)),
    ];
    for (op, dtype, out) in cases {
        let problem = Problem::new(Op::named(op).unwrap(), dtype, out).unwrap();
        let kernel = paths::Path::from(Builtin::Fastmath).build(&problem, &toolchain, Purpose::Timed).unwrap();
        assert_eq!(
            [&kernel.code, &kernel.timing_loops.unwrap()].map(|code| count_slow_conversions(&code.cubin)),
            [0, 0],
            "{problem}"
        );
    }
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn frontends_compile_the_op_that_the_reference_defines() {
    let mut program = Program::with_tools();
    let show = |program: &Program, options: &str| program.run_for_json(&format!("show {options}"), 0)[0].clone();
    for options in ["round --paths tvm", "fmod --paths mlir"] {
        assert_eq!(show(&program, options)["status"], "unavailable", "{options}");
    }
    // TVM has the intrinsic, but its CUDA backend does not lower it.
    assert!(show(&program, "fma --paths tvm")["reason"].as_str().unwrap().contains("Unresolved call"));
    for path in ["triton", "triton-libdevice", "tvm", "mlir"] {
        for formula in ["x*select(x<0,0.1,1)", "select(x<0.1,x,2*x)", "max(x,0.1)"] {
            let listing = show(&program, &format!("f --define 'f={formula}' --dtype f64 --paths {path}"));
            assert!(listing["ptx"].as_str().unwrap().contains("3FB999999999999A"), "{path} {formula}: {listing}");
        }
    }
    let fused = show(&program, "fma --kernel k=triton:x*y+z");
    program.env.push(("TRITON_DEFAULT_FP_FUSION", "0".into()));
    let unfused = show(&program, "fma --kernel k=triton:x*y+z");
    assert_eq!([&fused, &unfused].map(|listing| listing["sass"].as_str().unwrap().contains("FFMA")), [true, false]);
    assert_eq!([&fused, &unfused].map(|listing| listing["flags"][0] == "enable_fp_fusion=False"), [false, true]);
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn tvm_takes_extra_options_and_a_toolchain_error_fails_the_row() {
    let mut program = Program::with_tools();
    program.env.push(("TVM_CUDA_NVRTC_EXTRA_OPTS", "--ftz=false".into()));
    let listing = program.run_for_json("show exp --dtype f16 --paths tvm", 0);
    assert!(listing[0]["flags"].as_array().unwrap().contains(&"--ftz=false".into()), "{listing}");
    program.env.push(("TVM_CUDA_NVRTC_EXTRA_OPTS", "--no-such-option".into()));
    let listing = program.run_for_json("show exp --paths tvm", 1);
    assert!(
        listing[0]["status"] == "failed" && listing[0]["reason"].to_string().contains("no-such-option"),
        "{listing}"
    );
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn ptx_is_assembled_without_a_driver() {
    let program = Program::with_tools();
    // The argument reduction of sin has a table, which is spliced into the harness's PTX.
    for arch in [75, 90, 100, 120, 121] {
        let listing = program.run_for_json(&format!("show sin --paths mlir --arch sm_{arch}"), 0);
        assert!(listing[0]["sass"].as_str().is_some_and(|sass| sass.contains("FFMA")), "sm_{arch}: {listing}");
    }
    let ptx = program.run_for_json("show exp --paths precise --arch sm_90", 0)[0]["ptx"].as_str().unwrap().to_string();
    let show_file = |ptx: &str, status: i32| {
        program.write("k.ptx", ptx);
        program.run_for_json("show exp --kernel k=k.ptx --arch sm_90", status)[0].clone()
    };
    for target in ["sm_80", "sm_90a"] {
        assert!(show_file(&ptx.replace("sm_90", target), 0)["sass"].as_str().unwrap().contains("MUFU.EX2"));
    }
    // A driver may accept an ISA version that ptxas does not.
    assert!(show_file(&ptx.replace(".version 9.0", ".version 9.9"), 0)["sass"].is_null());
    assert!(show_file(&ptx.replace("ex2.approx", "ex3.approx"), 1)["reason"].to_string().contains("ex3"));
}
