//! Casts, the small formats and the rounding modes: on the CPU's evaluator, the emulator and the mock GPU.

use serde_json::{Value, json};

use crate::{
    program::{Program, parse_error_value, parse_stored_float},
    routes::assert_routes_agree,
};

const SMALL_DTYPES: &str = "e4m3,e5m2,e2m3,e3m2,e2m1,e8m0";
pub const ALL_DTYPES: &str = "f32,f16,bf16,f64,i32,tf32,e4m3,e5m2,e2m3,e3m2,e2m1,e8m0";
pub const ROUNDING_MODES: [&str; 5] = ["nearest-even", "nearest-away", "toward-zero", "up", "down"];

/// A kernel of e4m3 outputs that skips the last thread of each block.
pub const PARTIAL_KERNEL: &str = r#"
#include <cuda_fp8.h>
extern "C" __global__ void complete(const float* x, unsigned char* out, unsigned long long n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = __nv_cvt_float_to_fp8(x[i], __NV_NOSAT, __NV_E4M3);
}
extern "C" __global__ void partial(const float* x, unsigned char* out, unsigned long long n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x + 1 < blockDim.x) out[i] = __nv_cvt_float_to_fp8(x[i], __NV_NOSAT, __NV_E4M3);
}
"#;

fn describe_row(row: &Value) -> String {
    let fields = ["op", "dtype", "out_dtype", "rounding", "overflow", "path", "source", "examples"];
    fields.map(|field| row[field].to_string()).join(" ")
}

/// Asserts that each measured row is correctly rounded, and returns their number.
pub fn assert_correctly_rounded(rows: &[Value]) -> usize {
    let assert_row = |row: &&Value| {
        // CUDA converts an f64 NaN to i32::MIN, and an f32 NaN to 0.
        let has_other_nan = row["dtype"] == "f64" && row["out_dtype"] == "i32";
        let is_nan_example = row["examples"]["wrong_class"]["x"] == json!(["nan"]);
        for count in ["misrounded", "wrong_class", "wrong_zero_sign", "undecided"] {
            let is_expected = count == "wrong_class" && has_other_nan && is_nan_example;
            assert!(row[count] == 0 || is_expected, "{count} is {}: {}", row[count], describe_row(row));
        }
    };
    rows.iter().filter(|row| row["status"] == "ok").inspect(assert_row).count()
}

/// Asserts that the screen agrees with MPFR, and that it decides nearly every input itself.
pub fn assert_screen_decides(program: &Program, options: &str) -> Vec<Value> {
    let rows = program.assert_screen_matches_mpfr(options);
    for row in rows.iter().filter(|row| row["status"] == "ok") {
        let max_settled_count = if row["op"] == "cast" { 0.0 } else { 0.03 * parse_error_value(&row["inputs"]) };
        assert!(parse_error_value(&row["settled"]) <= max_settled_count, "{}: {}", row["settled"], describe_row(row));
        assert_eq!(row["undecided"], 0, "{}", describe_row(row));
    }
    rows
}

/// Asserts that the faults of the kernels in tests/data/kernels are found. `inputs` limits the inputs of an f32 sweep.
pub fn assert_cast_faults_are_found(program: &Program, inputs: &str) {
    program.write("fp8_cast.cu", include_str!("../data/kernels/fp8_cast.cu"));
    program.write("int_to_bf16.cu", include_str!("../data/kernels/int_to_bf16.cu"));
    program.write("quantize.cu", include_str!("../data/kernels/quantize.cu"));
    let measure_kernels = |options: &str, file: &str, functions: &[&str]| {
        let kernels: String = functions.iter().flat_map(|name| [" --kernel ", name, "=", file, ":", name]).collect();
        program.measure_rows(&format!("{options} {inputs} --paths {}{kernels}", functions.join(",")))
    };
    let get_pattern = |dtype: &str, first: &str, last: &str| json!({"intermediate": {"dtype": dtype, "rounding": first}, "rounding": last});

    let rows = measure_kernels("--ops cast --out-dtype e4m3", "fp8_cast.cu", &["direct", "via_bf16", "via_f16_rz"]);
    assert_eq!(assert_correctly_rounded(&rows[..1]), 1);
    assert_eq!(rows[1]["rounding_pattern"], get_pattern("bf16", "nearest-even", "nearest-even"));
    assert_eq!(rows[2]["rounding_pattern"], get_pattern("f16", "toward-zero", "nearest-even"));

    let rows = measure_kernels("--ops cast --dtype i32 --out-dtype bf16", "int_to_bf16.cu", &["int_to_bf16"]);
    assert_eq!(rows[0]["rounding_pattern"], get_pattern("f32", "nearest-even", "toward-zero"));

    let rows = measure_kernels("--ops div --out-dtype e4m3", "quantize.cu", &["q8"]);
    let example = &rows[0]["examples"]["wrong_class"];
    assert_eq!(parse_stored_float(&example["result"]).abs(), 448.0, "{example}");

    // Only a few inputs of each binade fail, so the emulator sweeps a narrow range.
    let range = if inputs.is_empty() { "1..1e30" } else { "0x1.bfp60..0x1.c1p60" };
    let options = format!("--define scale=x/448 --out-dtype e8m0 --rounding up --range {range}");
    let rows = measure_kernels(&options, "quantize.cu", &["e8m0_log", "e8m0_bits"]);
    let example = &rows[0]["examples"]["misrounded"];
    assert!(parse_stored_float(&example["result"]) < parse_stored_float(&example["x"][0]) / 448.0, "{example}");
    assert_eq!(assert_correctly_rounded(&rows[1..]), 1);
}

/// `file` has the kernels of [`PARTIAL_KERNEL`].
pub fn assert_unwritten_bytes_are_detected(program: &Program, file: &str) {
    let options = "--ops cast --out-dtype e4m3 --overflow nonfinite --samples 20000";
    let kernels = format!("--paths complete,partial --kernel complete={file}:complete --kernel partial={file}:partial");
    let run = program.run(&format!("compare --no-timing --json {options} {kernels}"));
    let rows = serde_json::from_str::<Value>(&run.stdout).expect(&run.stderr)["rows"].take();
    assert_eq!(assert_correctly_rounded(rows.as_array().unwrap()), 1, "{rows}");
    assert!(rows[1]["reason"].as_str().unwrap().contains("the output was not written"), "{}", rows[1]);
}

#[test]
fn the_cpu_screen_agrees_with_mpfr_on_every_cast_in_every_mode() {
    let program = Program::without_gpu();
    for rounding in ROUNDING_MODES {
        let casts = format!("--ops cast --paths host --samples 600 --rounding {rounding}");
        let rows =
            assert_screen_decides(&program, &format!("{casts} --dtype f32,f64,i32,e5m2,e8m0 --out-dtype {ALL_DTYPES}"));
        assert_eq!(assert_correctly_rounded(&rows), 60);
        assert_screen_decides(
            &program,
            &format!("{casts} --dtype f16 --out-dtype e4m3,e5m2,e8m0 --overflow nonfinite"),
        );
        assert_screen_decides(&program, &format!("{casts} --dtype f64 --out-dtype f32,f16,tf32 --overflow saturate"));
    }
}

#[test]
fn the_cpu_screen_agrees_with_mpfr_on_functions_in_every_mode() {
    let program = Program::without_gpu();
    for rounding in ROUNDING_MODES {
        let options = format!("--paths host --samples 1500 --rounding {rounding}");
        assert_screen_decides(&program, &format!("{options} --ops exp,tanh,sin,silu,add,mul,div --dtype f32,f64"));
        assert_screen_decides(
            &program,
            &format!("{options} --ops exp,tanh,log --out-dtype e4m3,e2m1,e8m0 --atol 0.25"),
        );
    }
}

#[test]
fn rows_count_saturated_and_underflowed_results() {
    let program = Program::without_gpu();
    let row = &program.measure_rows("--ops cast --dtype f16 --out-dtype e4m3 --paths host")[0];
    // Above 448, which is 0x5f00, up to infinity; and the nonzero values up to 2^-10, which is 0x1400.
    let expected = json!(["nearest-even", "saturate", "nan", 2 * (0x7c00 - 0x5f00), 2 * 0x1400, 0.5]);
    let fields = ["rounding", "overflow", "nan_rule", "saturated", "underflowed", "max_ulp"];
    assert_eq!(json!(fields.map(|field| &row[field])), expected);
    let rows = program.measure_rows("--ops cast --dtype f16 --out-dtype e2m1,i32 --paths host --range 0..1");
    assert_eq!([&rows[0]["nan_rule"], &rows[1]["nan_rule"]], ["max", "zero"]);
    assert_eq!(program.measure_rows("--ops exp --dtype f16 --paths host --range 0..1")[0]["saturated"], Value::Null);
}

#[test]
fn eval_gives_the_known_results() {
    let cases = [
        ("cast 1.0625001 --out-dtype e4m3", 1.125),
        ("cast 9 --out-dtype e5m2", 8.0),
        ("cast 259 --dtype i32 --out-dtype bf16", 260.0),
        ("cast 259 --dtype i32 --out-dtype bf16 --rounding toward-zero", 258.0),
        ("cast -2.5 --out-dtype i32 --rounding down", -3.0),
        ("sub 0x1p-126 0.5 --rounding toward-zero", -(0.5 - 2f64.powi(-25))),
        ("add 1 -1 --rounding down", -0.0),
        ("mul 1.5 1.5 --dtype e2m1 --rounding up", 3.0),
    ];
    let program = Program::without_gpu();
    for (arguments, expected) in cases {
        let evaluation = program.run_for_json(&format!("eval {arguments} --paths precise"), 0);
        let results = [&evaluation["correctly_rounded"], &evaluation["rows"][0]["result"]];
        assert_eq!(results.map(|result| parse_stored_float(result).to_bits()), [expected.to_bits(); 2], "{arguments}");
    }
    // tanh(30) is 1 in f64, so only the side of its ball decides this.
    let row = &program.measure_rows("--ops tanh --range 30..30.01 --rounding toward-zero --paths host")[0];
    assert_eq!((&row["misrounded"], &row["settled"]), (&row["inputs"], &json!(0)));
}

#[test]
fn cuda_conversions_are_correctly_rounded_on_the_emulator() {
    let program = Program::without_gpu();
    let count_correct =
        |options: &str| assert_correctly_rounded(&program.measure_rows(&format!("{options} --samples 30000")));
    assert_eq!(count_correct("--ops cast --out-dtype e4m3,e5m2,e2m1,tf32"), 6);
    assert_eq!(count_correct("--ops cast --out-dtype e8m0,i32 --rounding up"), 3);
    assert_eq!(count_correct("--ops add,fma --paths precise,libdevice --rounding down"), 4);
    // CUDA has no conversion in this mode, so the harness rounds.
    assert_eq!(count_correct("--ops abs --paths precise --out-dtype e3m2,e8m0 --rounding nearest-away"), 2);
}

#[test]
fn a_cast_that_returns_an_unrounded_value_fails() {
    let rows = Program::without_gpu()
        .measure_rows("--ops cast --dtype f16 --out-dtype e4m3,e2m1 --range 1..2 --paths k --kernel 'k=cuda:float(x)'");
    // Of the 1,025 inputs, e4m3 has 9, and e2m1 has 3.
    assert_eq!([&rows[0]["wrong_class"], &rows[1]["misrounded"]], [1016, 1022]);
}

#[test]
fn the_report_names_a_truncation_and_the_modes() {
    let program = Program::without_gpu();
    let text = program.run_for_text(
        "compare --no-timing --ops add --samples 20000 --paths k --kernel 'k=cuda:__fadd_rz(x, y)' --out run",
        0,
    );
    assert!(text.contains("its outputs match a truncation"), "{text}");
    assert!(program.read("run/README.md").contains("its outputs match a truncation"));
    let text = program
        .run_for_text("compare --no-timing --ops cast --dtype e5m2 --out-dtype e4m3 --rounding up --paths host", 0);
    assert!(text.contains("e5m2→e4m3 up") && text.contains("58 results saturate"), "{text}");
}

#[test]
fn unwritten_bytes_are_detected_without_a_spare_code() {
    let program = Program::without_gpu();
    program.write("k.cu", PARTIAL_KERNEL);
    assert_unwritten_bytes_are_detected(&program, "k.cu");
    let program = Program::on_mock_gpu();
    program.compile_mock_entries("k", PARTIAL_KERNEL);
    assert_unwritten_bytes_are_detected(&program, "k.cubin");
}

#[test]
fn the_device_evaluator_agrees_with_mpfr_on_small_formats() {
    let program = Program::on_mock_gpu();
    // The ordered inputs take the fast path through saturation, ties and total underflow.
    for inputs in ["--samples 20000", "--range 447.9..448.1", "--range -0x1.001p-10..-0x1.ffep-11"] {
        let rows = assert_screen_decides(&program, &format!("--ops cast --out-dtype e4m3 --paths precise {inputs}"));
        assert_eq!(assert_correctly_rounded(&rows), 1);
    }
    assert_screen_decides(
        &program,
        "--ops div --dtype e4m3 --out-dtype e8m0 --rounding nearest-away --paths precise,fast --range -8..8",
    );
    assert_screen_decides(&program, "--ops tanh --out-dtype e2m1 --rounding up --paths precise --samples 20000");
    let truncation = "--paths k --kernel 'k=cuda:int(x)' --range -3.001..-2.999";
    let rows = assert_screen_decides(&program, &format!("--ops cast --out-dtype i32 {truncation}"));
    assert_eq!(rows[0]["rounding_pattern"]["rounding"], "toward-zero");
}

#[test]
fn runs_of_a_cast_match_the_general_evaluator() {
    // Each range has the boundary of saturation, of overflow or of total underflow.
    for options in ["--range 447..449", "--range -0x1.01p-10..-0x1.fep-11", "--range -465..-463 --overflow nonfinite"] {
        let options = format!("--ops cast --out-dtype e4m3 --paths precise {options}");
        assert_eq!(assert_correctly_rounded(&assert_routes_agree(Program::on_mock_gpu, &["memory"], &options)), 1);
    }
}

#[test]
fn the_device_evaluator_keeps_the_lowest_of_many_tied_errors() {
    let options =
        "--ops cast --dtype i32 --out-dtype f32 --paths k --kernel 'k=cuda:float(x)' --range -16800000..-16770000";
    let row = &assert_screen_decides(&Program::on_mock_gpu(), options)[0];
    assert_eq!((&row["max_ulp"], &row["worst_x"]), (&json!(0.5), &json!([-16_777_217])));
}

#[test]
fn invalid_formats_and_modes_are_rejected() {
    let cases = [
        ("compare --ops cast --out-dtype e2m1 --overflow nonfinite", "e2m1 has no infinity and no NaN"),
        ("compare --ops cast --out-dtype e4m3 --rounding toward-zer", "toward-zero"),
        ("compare --ops exp --out-dtype i32", "except for the op cast"),
        ("compare --ops cast --dtype e4m3 --range 500..600", "whose numbers lie in -448..448"),
        ("compare --ops cast --out-dtype e4m3 --tolerance torch", "no default for e4m3"),
        ("eval cast 1000 --dtype e4m3", "1000 is not an e4m3"),
        ("eval cast nan --dtype e2m1", "nan is not an e2m1"),
        ("eval cast -2 --dtype e8m0", "-2 is not an e8m0"),
        ("generate exp --range 0..1 --max-ulp 1 --out-dtype e4m3", "makes no kernel for exp f32 to e4m3"),
    ];
    let program = Program::without_gpu();
    for (command, expected) in cases {
        let output = program.run(command);
        assert!(output.status == 2 && output.stderr.contains(expected), "{command}: {}", output.stderr);
    }
}

mod long {
    use super::*;

    #[test]
    #[ignore = "compiles seven kernels with nvcc"]
    fn the_emulator_finds_the_faults_of_real_casts() {
        assert_cast_faults_are_found(&Program::without_gpu(), "--samples 200000");
    }

    #[test]
    #[ignore = "compiles a conversion for each pair of formats"]
    fn cuda_conversions_of_every_dtype_are_correctly_rounded_on_the_emulator() {
        let program = Program::without_gpu();
        let options = [
            format!("--dtype f32 --out-dtype {ALL_DTYPES} --rounding toward-zero"),
            "--dtype f16,bf16,f64,i32 --out-dtype e4m3,e2m3".into(),
            format!("--dtype {SMALL_DTYPES},tf32 --out-dtype f16"),
        ];
        for options in options {
            assert!(
                assert_correctly_rounded(&program.measure_rows(&format!("--ops cast {options} --samples 65536"))) >= 9
            );
        }
    }
}

#[test]
fn eval_of_a_cast_takes_the_default_paths_of_compare() {
    let evaluation = Program::without_gpu().run_for_json("eval cast 259 --dtype i32 --out-dtype bf16", 0);
    let paths: Vec<_> = evaluation["rows"].as_array().unwrap().iter().map(|row| &row["path"]).collect();
    assert_eq!(paths, ["precise", "cvt"]);
}
