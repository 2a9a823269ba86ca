//! The device code, run on the CPU by tests/mock and compared with MPFR.
//!
//! Each distinct op, format and kernel costs a run of g++, so the quick tests share as many as they can.

use std::{collections::HashSet, fs};

use rug::{Float, float::Constant};
use serde_json::{Value, json};

use crate::{
    mock_commands::write_script,
    program::{Program, format_label, parse_error_value, parse_stored_float},
};

/// Asserts that the screen matches MPFR, and that it resolves at least 97% of the inputs itself.
fn assert_screen_resolves(options: &str) {
    for row in Program::on_mock_gpu().assert_screen_matches_mpfr(&format!("{options} --paths precise")) {
        assert_eq!(row["undecided"], 0, "{}", format_label(&row));
        let mpfr_fraction = parse_error_value(&row["settled"]) / parse_error_value(&row["inputs"]);
        assert!(mpfr_fraction < 0.03, "{}: MPFR evaluated {}", format_label(&row), row["settled"]);
    }
}

/// Asserts that the screen matches MPFR on the `fast` path of `ops`, and that every kind of event occurs.
fn assert_events_match_mpfr(ops: &str) {
    let rows = Program::on_mock_gpu().assert_screen_matches_mpfr(&format!("--ops {ops} --paths fast --samples 50000"));
    for count in ["wrong_class", "missed_exact", "wrong_zero_sign", "flushed_inputs", "flushed_outputs"] {
        assert!(rows.iter().any(|row| parse_error_value(&row[count]) > 0.0), "{count} is 0 for every kernel");
    }
}

fn assert_formulas_match_mpfr(formulas: &[&str]) {
    let ops = formulas.iter().map(|formula| format!("--define {formula}")).collect::<Vec<_>>().join(" ");
    let options = format!("{ops} --paths precise --range -30..30 --inputs bits --samples 20000");
    for row in Program::on_mock_gpu().assert_screen_matches_mpfr(&options) {
        assert_eq!(row["undecided"], 0, "{}", format_label(&row));
    }
}

/// No precision can reduce an angle of e^(10^19).
pub fn assert_undecided_inputs_are_reported(program: &Program) {
    let row = &program.measure_rows("--define s=sin(exp(x)) --paths precise --range 1e19..1.0001e19")[0];
    assert_eq!(
        (&row["undecided"], &row["exhaustive"], &row["wrong_class"]),
        (&row["inputs"], &json!(false), &json!(0))
    );
    assert_eq!((&row["intervals"][0]["kind"], &row["intervals"][0]["count"]), (&json!("undecided"), &row["inputs"]));
}

/// Returns the rows of the screen and those of MPFR.
fn run_with_both_references(program: &Program, options: &str) -> [Vec<Value>; 2] {
    ["screen", "mpfr"].map(|reference| program.measure_rows(&format!("{options} --reference {reference}")))
}

#[test]
fn the_screen_agrees_with_mpfr_on_a_selection_of_ops() {
    assert_screen_resolves("--ops exp,log,sin,sqrt,div,pow,erf,fma --samples 40000");
    assert_screen_resolves("--ops absi --samples 40000");
}

#[test]
fn the_wide_screen_agrees_with_mpfr_on_a_selection_of_ops() {
    assert_screen_resolves("--ops sin,softplus,lgamma --dtype f64 --samples 12000");
}

#[test]
fn the_screen_counts_the_events_of_inaccurate_kernels() {
    assert_events_match_mpfr("div,exp,log,cos,pow");
}

#[test]
fn formulas_with_cancellation_match_mpfr() {
    assert_formulas_match_mpfr(&["c=x-sin(x)"]);
}

#[test]
fn an_overflow_inside_a_formula_is_undecided_only_if_its_digits_matter() {
    let program = Program::on_mock_gpu();
    assert_undecided_inputs_are_reported(&program);
    let row = &program.measure_rows("--define s=log(1+exp(x)) --paths precise --range 1e19..1.0001e19")[0];
    assert_eq!((&row["undecided"], &row["exhaustive"], &row["wrong_class"]), (&json!(0), &json!(true), &row["inputs"]));
}

#[test]
fn binade_maxima_and_examples_match_mpfr() {
    let program = Program::on_mock_gpu();
    // Ordered inputs have single-binade tiles, and sampled ones have mixed tiles.
    for inputs in ["exp --range -64.1..-63.9", "exp --range -87.4..-87.3", "log,div --samples 30000"] {
        let [screened, exact] = run_with_both_references(&program, &format!("--paths precise,fast --ops {inputs}"));
        for (screened, exact) in screened.iter().zip(&exact) {
            assert_eq!(screened["binades"], exact["binades"], "{}", format_label(exact));
            // A rank is a rounded error, which `Program::agree` compares with a tolerance.
            let list_examples = |row: &Value| -> Vec<Value> {
                let examples = row["examples"].as_object().unwrap().iter();
                examples.map(|(name, example)| json!([name, example["x"], example["result"]])).collect()
            };
            assert!(!list_examples(exact).is_empty());
            assert_eq!(list_examples(screened), list_examples(exact), "{}", format_label(exact));
        }
    }
}

/// `abs` on positive inputs, with an error of exactly 1 ULP on every 37th code from 0x3f80_4000 up to 1.03.
const TIED_KERNEL: &str = "--ops abs --paths k --kernel \
    'k=cuda:__uint_as_float(__float_as_uint(x) + (x >= 0x1.008p0f && x < 1.03f && __float_as_uint(x) % 37 == 0))'";

fn assert_lowest_tied_input_is_reported(row: &Value) {
    let expected = f64::from(f32::from_bits(0x3f80_4000_u32.next_multiple_of(37)));
    assert!(parse_error_value(&row["misrounded"]) > 100.0 && row["max_ulp"] == 1.0, "{row}");
    for statistic in ["max_ulp", "max_ulp_normal", "max_distance", "misrounded", "missed_exact"] {
        assert_eq!(parse_stored_float(&row["examples"][statistic]["x"][0]), expected, "{statistic}");
    }
}

#[test]
fn ties_go_to_the_lowest_input_across_lanes_and_tiles() {
    let program = Program::on_mock_gpu();
    assert_lowest_tied_input_is_reported(&program.measure_rows(&format!("{TIED_KERNEL} --range 1..1.01"))[0]);
    // Each odd stride permutes the codes, which moves the lowest one to another lane and tile.
    for stride in [0x7fff, 0x1235, 0x0b0b] {
        let codes = (0..0x8000).map(|index| 0x3f80_0000 + index * stride % 0x8000);
        program.write("inputs.txt", codes.map(|code| format!("{:e}\n", f32::from_bits(code))).collect::<String>());
        assert_lowest_tied_input_is_reported(&program.measure_rows(&format!("{TIED_KERNEL} --inputs inputs.txt"))[0]);
    }
}

#[test]
fn more_than_eight_kernels_match_mpfr() {
    let mut program = Program::on_mock_gpu();
    program.env.extend([("MOCK_OPTIONS_IN_CUBIN", "1".into()), ("XDG_CACHE_HOME", program.path("cache"))]);
    let switches = ["", "+ftz", "+no-fma", "+approx-div", "+approx-sqrt"];
    let paths = switches.map(|switch| format!("precise{switch},fast{switch}")).join(",");
    let rows = program.assert_screen_matches_mpfr(&format!("--ops exp --range -87.4..-87.3 --paths {paths}"));
    assert_eq!(rows.iter().map(|row| &row["kernel_hash"]).collect::<HashSet<_>>().len(), 10);
    assert_ne!(rows[8]["output_hash"], rows[9]["output_hash"]);
}

#[test]
fn unresolved_samples_that_overflow_their_buffer_are_replayed() {
    // The screen cannot prove that gamma(3) = 2 is exact. The buffer holds 2^19 samples.
    const INPUT_COUNT: usize = (1 << 19) + 5000;
    let program = Program::on_mock_gpu();
    program.write("inputs.txt", "3\n".repeat(INPUT_COUNT));
    let row = &program.measure_rows("--ops tgamma --paths k --kernel k=cuda:0x1.000002p1f --inputs inputs.txt")[0];
    assert_eq!((&row["settled"], &row["count_abs"]), (&json!(INPUT_COUNT), &json!(INPUT_COUNT)));
    assert_eq!((&row["undecided"], &row["missed_exact"]), (&json!(0), &json!(INPUT_COUNT)));
}

#[test]
fn compiled_entries_run_in_warps_of_32_lanes() {
    let program = Program::on_mock_gpu();
    // Each lane computes the result of another, and the lanes then swap results.
    let source = r#"
        #define ENTRY(name) extern "C" __global__ void name(const float* x, float* out, unsigned long long n)
        ENTRY(swapped) {
            unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            float result = __shfl_xor_sync(~0u, sqrtf(x[i ^ 21]), 21);
            if (__ballot_sync(~0u, i % 2) == 0xaaaaaaaa) out[i] = result;
        }
        ENTRY(idle) {}"#;
    program.compile_mock_entries("entries", source);
    let kernels = "--kernel c=entries.cubin:swapped --kernel p=entries.ptx:swapped --kernel idle=entries.cubin";
    let run =
        program.run_for_json(&format!("compare --ops sqrt --range 1..1.001 --paths precise --no-timing {kernels}"), 1);
    for row in [&run["rows"][1], &run["rows"][2]] {
        assert!(row["status"] == "ok" && row["output_hash"] == run["rows"][0]["output_hash"], "{row}");
    }
    assert_eq!(run["rows"][3]["status"], "failed");
}

#[test]
fn the_wide_screen_resolves_nans_and_infinities() {
    let program = Program::on_mock_gpu();
    program.write("special.txt", "nan\ninf\n-inf\n0\n-0\n");
    assert!(
        program
            .assert_screen_matches_mpfr("--ops sin,softplus --dtype f64 --paths precise --inputs special.txt")
            .iter()
            .all(|row| row["settled"] == 0)
    );
}

#[test]
fn refinement_resolves_cancellation() {
    let row = &Program::on_mock_gpu()
        .assert_screen_matches_mpfr("--define c=x-sin(x) --paths precise --range 1e-4..1.01e-4")[0];
    assert!(row["exhaustive"] == true && parse_error_value(&row["settled"]) < 100.0, "{}", row["settled"]);
}

#[test]
fn the_gpu_scores_each_input_as_mpfr_does() {
    // Each error is a multiple of 2^-8 ULP, so the scores are exact, and both searches take the same inputs.
    let options = "--define 'f=1.00390625*x' --dtype f64 --paths k --kernel 'k=cuda:x / 3 * 3 + x / 256' \
                   --range 1..4 --inputs search --samples 2^14";
    let [screened, exact] = ["screen", "mpfr"]
        .map(|reference| Program::on_mock_gpu().measure_rows(&format!("{options} --reference {reference}")).remove(0));
    assert!(parse_error_value(&screened["families"]["searched"]["misrounded"]) > 1000.0);
    assert_eq!(screened["families"]["searched"]["misrounded"], exact["families"]["searched"]["misrounded"]);
}

#[test]
fn a_search_finds_a_narrow_peak_deterministically() {
    let program = Program::on_mock_gpu();
    let peak = "--ops abs --dtype f64 --paths k --kernel 'k=cuda:fabs(x) * (1 + 1e-9 / (1 + 1e9 * fabs(x - 3.7)))' --inputs search";
    let [first, second] =
        [(); 2].map(|()| program.measure_rows(&format!("{peak} --samples 1000000 --out run --overwrite")).remove(0));
    assert!(
        parse_error_value(&first["max_ulp"]) > 8e6 && first["examples"]["max_ulp"]["family"] == "searched",
        "{}",
        first["examples"]["max_ulp"]
    );
    assert_eq!((&first["output_hash"], &first["inputs"]), (&second["output_hash"], &json!(1_000_000)));
    assert!(parse_error_value(&first["count_abs"]) < 2.5e5);
    let resumed = &program.measure_rows(&format!("{peak} --samples 20000 --seed 5 --start-from run"))[0];
    assert!(parse_error_value(&resumed["max_ulp"]) >= parse_error_value(&first["max_ulp"]));
    assert!(
        parse_error_value(
            &program.measure_rows(&format!("{peak} --samples 1e5 --reference mpfr --time-limit 30"))[0]["max_ulp"]
        ) > 1e3
    );
}

#[test]
fn the_screen_agrees_with_mpfr_at_range_boundaries() {
    let program = Program::on_mock_gpu();
    let boundaries = [
        ("exp", "88.6..88.8"),
        ("exp", "-104.1..-103.9"),
        ("log", "-1e-41..1e-41"),
        ("log", "0.999..1.001"),
        ("tanh", "399..400"),
    ];
    for (op, range) in boundaries {
        assert!(
            program.assert_screen_matches_mpfr(&format!("--ops {op} --paths precise,fast --range {range}"))[0]["exhaustive"]
                == true
        );
    }
}

#[test]
fn sine_margins_hold_nearest_to_multiples_of_half_pi() {
    // For each exponent, the last convergent of a continued fraction that fits an f32.
    let nearest = |e: i32| {
        let mut rest = ((2u32 / Float::with_val(400, Constant::Pi)) << (e - 23)).fract();
        let (mut previous, mut last) = (0.0, 1.0);
        loop {
            rest.recip_mut();
            let next = rest.clone().floor().to_f64() * last + previous;
            if next >= 2f64.powi(24) {
                return last * 2f64.powi(e - 23);
            }
            (previous, last, rest) = (last, next, rest.fract());
        }
    };
    // The known hardest case of reduction in f32.
    assert_eq!(nearest(95), 16_367_173.0 * 2f64.powi(72));
    let program = Program::on_mock_gpu();
    let lines = (0..128).map(|e| format!("{:e}\n", nearest(e) * (-1f64).powi(e)));
    program.write("angles.txt", lines.collect::<String>());
    // The audit covers all 128 inputs, and one ball that excludes the exact value fails the row.
    let rows = program.measure_rows("--ops sin,cos --paths precise --inputs angles.txt");
    assert!(rows.len() == 2 && rows.iter().all(|row| row["inputs"] == 128 && parse_error_value(&row["max_ulp"]) < 1.0));
}

#[test]
fn the_screen_agrees_with_mpfr_on_16_bit_types() {
    let program = Program::on_mock_gpu();
    program.assert_screen_matches_mpfr("--ops silu --dtype f16,bf16 --paths precise");
    program.assert_screen_matches_mpfr("--ops hypot --dtype f16 --paths precise --samples 50000");
    program.assert_screen_matches_mpfr("--ops exp --out-dtype bf16 --paths precise --samples 50000");
}

#[test]
fn paths_with_one_kernel_keep_their_own_bounds() {
    let program = Program::on_mock_gpu();
    let rows = |paths: &str| program.measure_rows(&format!("--ops sin --range -1e-41..1e-41 --paths {paths}"));
    let together = rows("fast,precise,fast+ftz");
    assert!(together[0]["kernel_hash"] == together[2]["kernel_hash"] && together[0]["bounds"] != together[2]["bounds"]);
    for row in &together {
        assert_eq!(row["bounds"], rows(row["path"].as_str().unwrap())[0]["bounds"], "{}", format_label(row));
    }
}

#[test]
fn one_wrong_input_is_caught() {
    let kernel = "--kernel 'k=cuda:x == 0x1.23456p0f ? 1.0666f : sqrtf(x)'";
    let row = &Program::on_mock_gpu().measure_rows(&format!("--ops sqrt --range 1..1.5 --paths k {kernel}"))[0];
    assert_eq!((&row["misrounded"], &row["worst_x"]), (&json!(1), &json!(["0x1.23456p+0"])));
}

#[test]
fn a_fractional_power_of_a_negative_number_is_nan() {
    let program = Program::on_mock_gpu();
    let ops = "--define a=x^2.2 --define 'b=(x/3)^(-0.37)' --paths precise";
    for row in program.assert_screen_matches_mpfr(&format!("{ops} --dtype f16,f64 --inputs bits --samples 20000")) {
        assert!(
            row["undecided"] == 0 && parse_error_value(&row["settled"]) < 500.0,
            "{}: {}",
            format_label(&row),
            row["settled"]
        );
    }
    for (input, exact) in [("a -2", "nan"), ("a nan", "nan"), ("a -inf", "inf"), ("a -0", "0"), ("b -inf", "0")] {
        assert_eq!(program.run_for_json(&format!("eval {input} {ops}"), 0)["exact"], exact, "{input}");
    }
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn the_screen_agrees_with_mpfr_on_every_op() {
        assert_screen_resolves("--ops all --samples 40000");
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn the_wide_screen_agrees_with_mpfr_on_every_op() {
        assert_screen_resolves("--ops all --dtype f64 --samples 12000");
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn the_screen_counts_the_events_of_more_inaccurate_kernels() {
        assert_events_match_mpfr("div,exp,log,cos,tanh,pow,silu");
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn more_formulas_with_cancellation_match_mpfr() {
        assert_formulas_match_mpfr(&[
            "a=exp(x)-1",
            "b=1+erf(x)",
            "d=log(1+0.1*x)/sqrt(abs(x))",
            "e=select(x>1,pow(x,1.5),max(x,cos(3*x)))",
            "f=exp(x)-2",
            "g=(1-cos(x))/x",
            "h=exp(x)-exp(-x)",
        ]);
    }

    // The pre-pass runs on 2^26 inputs or more, which is 8 binades. It seeds the ranks from inputs that are not the lowest.
    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn the_threshold_pre_pass_does_not_change_tie_breaking() {
        assert_lowest_tied_input_is_reported(
            &Program::on_mock_gpu().measure_rows(&format!("{TIED_KERNEL} --range 1..256"))[0],
        );
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn the_threshold_pre_pass_detects_a_nondeterministic_kernel() {
        let program = Program::on_mock_gpu();
        // It is wrong only on calls that fall within the 2^18 inputs of a pre-pass.
        program.write(
            "unstable.cu",
            "__device__ unsigned call_count;\n\
         __device__ float unstable(float x) { return ++call_count >> 16 == 2 ? 2 * x : x; }\n",
        );
        let options = "compare --ops abs --paths unstable --kernel unstable=unstable.cu --no-timing";
        assert_eq!(program.run_for_json(&format!("{options} --range 1..1.1"), 0)["rows"][0]["misrounded"], 1 << 16);
        let row = &program.run_for_json(&format!("{options} --range 1..256"), 1)["rows"][0];
        assert!(row["status"] == "failed", "{row}");
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn wide_margins_hold_where_results_underflow_or_cancel() {
        let program = Program::on_mock_gpu();
        for (ops, range) in [
            ("exp,expm1,sinh,tanh", "-750..-700"),
            ("erfc,erf,gelu", "-30..30"),
            ("sin,tan,cospi", "1e15..1e17"),
            ("log,acos,atanh", "0.9999999..1"),
        ] {
            let rows = program.assert_screen_matches_mpfr(&format!(
                "--ops {ops} --dtype f64 --paths precise --inputs uniform --range {range} --samples 4000"
            ));
            assert!(rows.iter().all(|row| row["settled"] == 0), "{ops}");
        }
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn errors_on_subnormals_do_not_hide_a_peak_from_the_search() {
        let program = Program::on_mock_gpu();
        let search = "--ops exp --dtype f64 --range -1e9..700 --inputs search --paths k \
                  --kernel 'k=cuda:x < -709 ? 1e-30 : exp(x) * (1 + 1e-9 / (1 + 1e9 * fabs(x - 3.7)))'";
        for (options, minimum) in [("--samples 2000000", 1e6), ("--samples 4e5 --reference mpfr", 20.0)] {
            let row = &program.measure_rows(&format!("{search} {options}"))[0];
            assert!(
                parse_error_value(&row["max_ulp"]) > 1e290 && parse_error_value(&row["max_ulp_normal"]) > minimum,
                "{}",
                row["examples"]
            );
        }
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn a_hanging_frontend_times_out_and_its_children_are_killed() {
        let program = Program::on_mock_gpu();
        write_script(&program, "hang", "sleep 300 & echo $! >child.pid; wait");
        let options = "--ops exp --range 1..1.001 --no-timing --paths triton,precise --python triton=./hang";
        let run = program.run_for_json(&format!("compare {options}"), 1);
        assert_eq!((&run["rows"][0]["status"], &run["rows"][1]["status"]), (&json!("failed"), &json!("ok")));
        let state = fs::read_to_string(format!("/proc/{}/stat", program.read("child.pid").trim())).unwrap_or_default();
        assert!(state.is_empty() || state.contains(") Z "), "{state}");
    }
}
