//! Measures the files in tests/data/kernels unchanged: on the GPU if there is one, and else on the emulator.

use std::process::Command;

use include_dir::{Dir, include_dir};
use serde_json::Value;

use crate::program::{Program, parse_error_value};

static KERNEL_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/tests/data/kernels");

const SILU_EXPRESSION: &str = "'expected=cuda:x / (1.0f + expf(-x))'";
/// The op, and the function and signature of each kernel in launch_shapes.cu.
pub const LAUNCH_SHAPES: [(&str, &str, &str); 3] = [
    ("sqrt", "root_in_place", "1.0,x:out,n,per_block=1024"),
    ("div", "divide_rows", "out,xy,d"),
    ("div", "divide_into", "x,y:out"),
];

pub fn copy_kernel_files(program: Program) -> Program {
    KERNEL_FILES.extract(program.path("")).unwrap();
    program
}

fn run_nvcc(program: &Program, arguments: &str) {
    let nvcc = ulpscope::gpu::toolkit::find_any_nvcc().expect("scripts/setup.sh installs nvcc");
    let mut command = Command::new(nvcc.program);
    assert!(
        command.arg("-arch=sm_90").args(arguments.split(' ')).current_dir(program.path("")).status().unwrap().success()
    );
}

/// Measures each definition and signature, and asserts that its outputs are those of the `expected` path or kernel.
fn assert_same_outputs(program: &Program, options: &str, expected: &str, kernels: &[(&str, &str)]) -> Vec<Value> {
    let expected_option = if expected.contains('=') { "--paths expected --kernel" } else { "--paths" };
    let mut command = format!("{options} --samples 20000 {expected_option} {expected}");
    for (index, (definition, signature)) in kernels.iter().enumerate() {
        command += &format!(" --kernel 'k{index}={definition}'");
        command.extend((!signature.is_empty()).then(|| format!(" --signature 'k{index}={signature}'")));
    }
    let mut rows = program.measure_rows(&command);
    let expected_row = rows.remove(0);
    assert_eq!(rows.len(), kernels.len());
    for (row, kernel) in rows.iter().zip(kernels) {
        assert!(
            row["status"] == "ok" && row["output_hash"] == expected_row["output_hash"],
            "{kernel:?}: {}",
            row["max_ulp"]
        );
    }
    rows
}

/// Asserts that `show` fails for each set of options with a reason that contains the expected text.
fn assert_failure_reasons(program: &Program, cases: &[(&str, &str)]) {
    for (options, expected) in cases {
        let reason = program.run_for_json(&format!("show {options}"), 1)[0]["reason"].to_string();
        assert!(reason.contains(expected), "{options}: {reason}");
    }
}

#[test]
fn host_code_templates_and_functors_compile() {
    let program = copy_kernel_files(Program::new());
    let kernels = [
        ("with_host_code.cu:k", ""),
        ("shapes.cu:lib::by_template", ""),
        ("shapes.cu:lib::with_scalar<T>", "x,1.0f"),
        ("shapes.cu:lib::with_tag<float, float>", "x,{}"),
        ("shapes.cu:lib::Functor<float>", ""),
    ];
    let rows = assert_same_outputs(&program, "--ops silu", SILU_EXPRESSION, &kernels);
    assert!(rows.iter().all(|row| row["tools"]["nvcc"].as_str().is_some_and(|version| version.starts_with('1'))));
    assert_same_outputs(&program, "--ops exp", "precise", &[("with_libcudacxx.cu:k", "")]);
}

#[test]
fn the_torch_tolerance_separates_the_template_variants_of_gelu() {
    let kernels =
        ["Erf", "Tanh"].map(|name| format!("--kernel '{name}=activations.cu:llm::gelu<T, llm::Act::{name}>'"));
    let options =
        format!("--ops gelu --dtype bf16 --range -20..20 --tolerance torch --paths Erf,Tanh {}", kernels.join(" "));
    let rows = copy_kernel_files(Program::new()).measure_rows(&options);
    assert!(rows[0]["tolerance_failures"] == 0 && parse_error_value(&rows[1]["tolerance_failures"]) > 100.0);
    let interval =
        rows[1]["intervals"].as_array().unwrap().iter().find(|interval| interval["kind"] == "tolerance").unwrap();
    let [first, last] = ["first", "last"].map(|end| crate::program::parse_stored_float(&interval[end]));
    assert!((first.min(last) + 4.5).abs() < 0.1 && (first.max(last) + 2.3).abs() < 0.1, "{interval}");
}

#[test]
fn a_signature_survives_check_and_export() {
    let program = copy_kernel_files(Program::new());
    let kernel = "--kernel k=out_first.cu:entry --signature k=out,x,n";
    let row = &program.measure_rows(&format!("--ops sqrt --range 4..4.01 --paths k {kernel} --out run"))[0];
    assert!((parse_error_value(&row["max_abs"]) - 1.0).abs() < 1e-6, "{row}");

    program.write("budget.toml", "[[limit]]\nmax_ulp = 1\n");
    let report = program.run_for_text("check run --against budget.toml", 1);
    let eval_command = report.lines().map(str::trim).find(|line| line.starts_with("ulpscope eval")).expect(&report);
    assert!(eval_command.contains("--signature k=out,x,n"), "{eval_command}");
    assert!(parse_error_value(&program.run_for_json(eval_command, 0)["rows"][0]["ulp"]) > 4e6);

    program.run_for_text(&format!("export sqrt {kernel} --out k.json"), 0);
    let exported = &program.measure_rows("--ops sqrt --range 4..4.01 --paths k --kernel k.json")[0];
    assert_eq!(exported["output_hash"], row["output_hash"]);
}

fn assert_launch_shapes_are_correct(program: &Program, file: &str, options: &str) {
    for (op, function, signature) in LAUNCH_SHAPES {
        let kernel = format!("{file}:{function}");
        let rows = assert_same_outputs(program, &format!("--ops {op} {options}"), "precise", &[(&kernel, signature)]);
        assert_eq!(rows[0]["misrounded"], 0);
    }
}

#[test]
fn in_place_and_gated_kernels_get_true_statistics() {
    let program = copy_kernel_files(Program::new());
    run_nvcc(&program, "-cubin launch_shapes.cu");
    assert_launch_shapes_are_correct(&program, "launch_shapes.cubin", "");
}

#[test]
fn in_place_and_gated_kernels_get_true_statistics_on_the_mock_gpu() {
    let program = copy_kernel_files(Program::on_mock_gpu());
    // The mock's modules declare no parameters, so a literal has 64 bits.
    let source =
        program.read("launch_shapes.cu").replace("__CUDA_ARCH__ >= 900", "0").replace("float scale", "double scale");
    program.compile_mock_entries("mock", &source);
    assert_launch_shapes_are_correct(&program, "mock.cubin", "--inputs bits");
    let kernel = "--kernel k=mock.cubin:root_in_place --signature k=1.0,x:out,n,per_block=1024";
    assert!(
        parse_error_value(&program.run_for_json(&format!("eval sqrt 2 --paths k {kernel}"), 0)["rows"][0]["ulp"]) < 0.5
    );
}

#[test]
fn ptx_with_only_a_device_function_is_measured() {
    let program = copy_kernel_files(Program::new());
    run_nvcc(&program, "-rdc=true -ptx device_function.cu");
    assert_same_outputs(
        &program,
        "--ops sqrt",
        "precise",
        &[("device_function.ptx", ""), ("device_function.ptx:f", "x")],
    );
    let cases = [
        ("sqrt --dtype f16 --kernel k=device_function.ptx", "does not take an f16"),
        ("sqrt --kernel k=device_function.ptx --signature k=x,1", "has 2 argument(s), but f(float) has 1"),
        ("sqrt --kernel k=device_function.ptx --signature k=x,out,n", "f is not a kernel"),
        ("div --kernel k=device_function.ptx", "f(float) has too few parameters for div(x, y)"),
    ];
    assert_failure_reasons(&program, &cases);
}

#[test]
fn invalid_signatures_are_refused_before_any_work() {
    let program = copy_kernel_files(Program::without_gpu());
    let cases = [
        ("--kernel k=out_first.cu:entry --signature out,x,n", "--signature takes NAME="),
        ("--kernel k=out_first.cu:entry --signature j=out,x,n", "--signature j: no --kernel has that name"),
        ("--kernel k=out_first.cu:entry --signature k=out,,n", "--signature k: an argument is empty"),
        ("--kernel k=out_first.cu:entry --signature k=out,x --signature k=x,out", "already has a signature"),
        ("--kernel k=pointer_kernel.py:silu_kernel --signature k=x,out,n,num_warps=64", "from 1 to 32"),
        ("--kernel k=cuda:x --signature k=x", "function in a file takes a signature"),
        ("--kernel 'k=shapes.cu:lib::Functor<float'", "is not the name of a function"),
    ];
    for (options, expected) in cases {
        let output = program.run(&format!("compare --ops sqrt {options}"));
        assert!(output.status == 2 && output.stderr.contains(expected), "{options}: {}", output.stderr);
    }
}

mod long {
    use ulpscope::{
        measure::Tools,
        number::Dtype,
        ops::Problem,
        paths::{Path, Purpose},
    };

    use super::*;

    #[test]
    #[ignore = "runs nvcc many times"]
    fn device_functions_have_timing_loops_and_reproducible_code() {
        let program = copy_kernel_files(Program::new());
        run_nvcc(&program, "-rdc=true -ptx device_function.cu");
        let problem = Problem::named("sqrt", Dtype::F32).unwrap();
        for definition in ["launch_shapes.cu:root_by_reference", "device_function.ptx"] {
            let mut path = Path::kernel(&format!("k={}", program.path(definition).display()), &[]).unwrap();
            path.set_signature(if definition.ends_with(".ptx") { "x" } else { "out,x" }).unwrap();
            let [timed, untimed] = [Purpose::Timed, Purpose::Sweep]
                .map(|purpose| path.build(&problem, &Tools::default().toolchain(None, 90).unwrap(), purpose).unwrap());
            assert_eq!(timed.compute_hash(), untimed.compute_hash(), "{definition}");
            let ptx = &timed.timing_loops.unwrap().ptx;
            assert!(
                ptx.contains("ulpscope_throughput")
                    && ptx.contains("sqrt.rn.f32")
                    && !ptx.contains(".entry divide_rows")
            );
        }
    }

    #[test]
    #[ignore = "runs nvcc many times"]
    fn kernels_in_source_files_are_launched() {
        let program = copy_kernel_files(Program::new());
        assert_launch_shapes_are_correct(&program, "launch_shapes.cu", "");
        assert_same_outputs(&program, "--ops sqrt", "precise", &[("launch_shapes.cu:root_by_reference", "")]);
        assert_same_outputs(&program, "--ops exp", "precise", &[("in_place.cu:entry", "x,out,n")]);
        let rows = assert_same_outputs(&program, "--ops silu", SILU_EXPRESSION, &[("with_host_code.cu:apply", "")]);
        assert_eq!(rows[0]["note"], "signature out,x,n");

        let gated = ("activations.cu:llm::act_and_mul<T, llm::Act::Erf>", "out,xy,d");
        let expected = "'expected=cuda:__nv_bfloat16(float(x) * 0.5f * (1 + erff(float(x) * float(M_SQRT1_2)))) * y'";
        assert_same_outputs(&program, "--define 'geglu=gelu(x)*y' --dtype bf16", expected, &[gated]);
    }

    #[test]
    #[ignore = "runs nvcc many times"]
    fn errors_show_the_parameters_and_suggest_a_signature() {
        let cases = [
            ("exp --kernel k=in_place.cu:entry", "entry(float*, float*, unsigned long long) are ambiguous"),
            ("exp --kernel k=in_place.cu:entry", "--signature k=x,out,n"),
            ("silu --kernel 'k=shapes.cu:lib::with_scalar<T>'", "--signature k=x,1.0"),
            ("div --kernel k=launch_shapes.cu:divide_rows", "--signature k=out,xy,d"),
            ("sqrt --kernel k=out_first.cu:entry --signature k=x,out,n", "cannot pass out as parameter 2"),
            ("sqrt --kernel k=out_first.cu:entry --dtype bf16", "its elements are bf16; check --dtype"),
            ("silu --kernel k=shapes.cu:lib::plain --signature k=x,1", "cannot call lib::plain(float) with"),
            ("silu --kernel k=shapes.cu:lib::absent", "absent"),
        ];
        assert_failure_reasons(&copy_kernel_files(Program::new()), &cases);
    }

    #[test]
    #[ignore = "runs nvcc many times"]
    fn include_paths_flags_and_switches_reach_nvcc() {
        let program = Program::new();
        program.write("my include/scale.h", "#include <vector>\nconstexpr float SCALE = FACTOR;\n");
        program.write("k.cu", "#include <scale.h>\n__device__ float k(float x) { return sqrtf(x * SCALE); }\n");
        let options = "--kernel k=k.cu --kernel-flag '-I my include' --kernel-flag -DFACTOR=1 --samples 20000";
        let rows = program.measure_rows(&format!("--ops sqrt --paths precise,k,fastmath,k+fast-math {options}"));
        let hashes: Vec<&Value> = rows.iter().map(|row| &row["output_hash"]).collect();
        assert!(hashes[0] == hashes[1] && hashes[2] == hashes[3] && hashes[0] != hashes[2], "{hashes:?}");
    }

    #[test]
    #[ignore = "runs nvcc many times"]
    fn nvrtc_compiles_a_file_if_nvcc_has_no_host_compiler() {
        let mut program = copy_kernel_files(Program::new());
        program.env.push(("NVCC_PREPEND_FLAGS", "-ccbin /nonexistent/g++".into()));
        let kernels = [("shapes.cu:lib::Functor<T>", ""), ("shapes.cu:lib::plain", "")];
        let mut rows = assert_same_outputs(&program, "--ops silu", SILU_EXPRESSION, &kernels);
        rows.extend(assert_same_outputs(&program, "--ops exp", "precise", &[("in_place.cu:entry", "x,out,n")]));
        assert!(rows.iter().all(|row| row["tools"]["nvrtc"].is_string() && row["tools"]["nvcc"].is_null()));
    }

    #[test]
    #[ignore = "runs nvcc many times"]
    fn ptx_device_functions_take_16_bit_types_and_literals() {
        let program = Program::new();
        let source = "#include <cuda_fp16.h>\n\
            namespace lib { __device__ __noinline__ __half scale(float factor, __half x) { return float(x) * factor; } }\n\
            __device__ __half twice(__half x) { return lib::scale(2, x); }\n";
        program.write("scale.cu", source);
        run_nvcc(&program, "-rdc=true -ptx scale.cu");
        let kernels = [("scale.ptx:lib::scale", "2,x"), ("scale.ptx:twice", "")];
        assert_same_outputs(&program, "--define twice=2*x --dtype f16", "precise", &kernels);
    }
}

pub mod toolchain {
    use super::*;

    const TRITON_SILU: &str = "'expected=triton:x * tl.sigmoid(x)'";

    pub fn assert_triton_files_are_measured(program: &Program) {
        let kernels = ["x,out,n,BLOCK=1024", "n=n,dst=out,src=x,BLOCK=256,num_warps=2", "x:out,x,n,4096"]
            .map(|signature| ("pointer_kernel.py:silu_kernel", signature));
        let rows = assert_same_outputs(program, "--ops silu", TRITON_SILU, &kernels);
        assert!(rows[0]["tools"]["triton"].is_string());
        let expected = "'expected=triton:tl.exp2(x * 1.4426950408889634)'";
        assert_same_outputs(program, "--ops exp", expected, &[("pkg/act.py:exp_by_exp2", "")]);

        let kernel = "--kernel k=pointer_kernel.py:silu_kernel --signature k=x,out,n,BLOCK=1024";
        program.run_for_text(&format!("export silu {kernel} --out k.json"), 0);
        let export: Value = serde_json::from_str(&program.read("k.json")).unwrap();
        let entry = &export["kernels"][0]["kernel"]["entry"];
        program.write("k.cubin", hex::decode(entry["cubin"].as_str().unwrap()).unwrap());
        program.write("k.ptx", entry["ptx"].as_str().unwrap());
        let kernels =
            [("k.cubin", ""), ("k.cubin", "x,out,n,BLOCK=1024"), ("k.ptx", "x,out,n,per_block=1024"), ("k.json", "")];
        assert_same_outputs(program, "--ops silu", TRITON_SILU, &kernels);
    }

    #[test]
    #[ignore = "needs the tools that .ci/run installs"]
    fn triton_kernels_packages_and_cubins_are_measured() {
        assert_triton_files_are_measured(&copy_kernel_files(Program::with_tools()));
    }

    #[test]
    #[ignore = "needs the tools that .ci/run installs"]
    fn imports_that_the_kernel_does_not_use_may_fail() {
        let program = copy_kernel_files(Program::with_tools());
        let show_kernel = |file: &str, status| {
            program.run_for_json(&format!("show exp --kernel k={file}:exp_by_exp2"), status)[0].clone()
        };
        let expected_ptx_counts = show_kernel("pkg/act.py", 0)["ptx_counts"].clone();
        for file in ["__init__.py", "act.py", "consts.py"] {
            program.write(&format!("kernels/triton/{file}"), program.read(&format!("pkg/{file}")));
        }
        assert_eq!(show_kernel("kernels/triton/act.py", 0)["ptx_counts"], expected_ptx_counts);

        let source = program.read("pkg/act.py");
        program.write("pkg/__init__.py", "import absent_extension\n");
        program.write("pkg/act.py", format!("{source}\nimport absent\nclass Layer(absent.Module): pass\n"));
        let listing = show_kernel("pkg/act.py", 0);
        assert!(listing["note"].as_str().unwrap().contains("No module named 'absent'"), "{}", listing["note"]);
        assert_eq!(listing["ptx_counts"], expected_ptx_counts);

        // The first value of C must not survive the failure of a statement that can replace it.
        program.write("pkg/act.py", format!("{source}\nimport absent\nif absent.FLAG:\n    C = tl.constexpr(1.0)\n"));
        let reason = show_kernel("pkg/act.py", 1)["reason"].to_string();
        assert!(reason.contains("No module named 'absent'") && reason.contains("--python triton="), "{reason}");
    }

    #[test]
    #[ignore = "needs the tools that .ci/run installs"]
    fn triton_signature_errors_name_the_parameter() {
        let program = copy_kernel_files(Program::with_tools());
        let cases = [
            (
                "",
                "silu_kernel(src, dst, n, BLOCK) are ambiguous; give them in order, as in --signature k=x,out,n,BLOCK=1024",
            ),
            ("--signature k=x,out,n", "add BLOCK=VALUE"),
            ("--signature k=x,out,n,BLOKC=64", "(src, dst, n, BLOCK) has no parameter BLOKC"),
            ("--signature k=x,out,n,BLOCK=1000", "BLOCK is 1000, but must be a power of two"),
            ("--signature k=x,out,count,BLOCK=64", "cannot evaluate count, the argument for n"),
        ];
        for (signature, expected) in cases {
            assert_failure_reasons(
                &program,
                &[(&format!("silu --kernel k=pointer_kernel.py:silu_kernel {signature}"), expected)],
            );
        }
    }

    fn assert_numba_functions_are_measured(program: &Program) {
        let ptx = program.run_for_json("show sqrt --kernel k=numba_kernels.py:root", 0)[0]["ptx"].clone();
        program.write("root.ptx", ptx.as_str().unwrap());
        let kernels = [
            ("numba_kernels.py:root", ""),
            ("numba_kernels.py:root_in_place", "x:out,n,1.0"),
            ("numba_kernels.py:scaled_root", "x,scale=1.0"),
            ("root.ptx", "x,out"),
        ];
        let rows = assert_same_outputs(program, "--ops sqrt", "precise", &kernels);
        assert!(rows[0]["tools"]["numba"].is_string());
        let kernels = [("numba_kernels.py:root", ""), ("numba:math.sqrt(x)", "")];
        assert_same_outputs(program, "--ops sqrt --dtype bf16", "'expected=cuda:hsqrt(x)'", &kernels);
    }

    #[test]
    #[ignore = "needs the tools that .ci/run installs"]
    fn numba_kernels_and_their_ptx_are_measured() {
        assert_numba_functions_are_measured(&copy_kernel_files(Program::with_tools()));
    }
}
