//! `generate`, `header` and the generated path, on the emulator.

use serde_json::Value;
use ulpscope::{
    number::Dtype,
    ops::Problem,
    paths::{Builtin, Target},
};

use crate::program::{Program, format_label, parse_error_value};

/// The outcome of one `generate` command, whose files are in `kernel/`.
struct Generation {
    program: Program,
    output: Value,
    header: String,
    /// The row of the path `generated`.
    row: Value,
}

impl Generation {
    fn run(options: &str, expected_status: i32) -> Self {
        let program = Program::without_gpu();
        let output = program.run_for_json(&format!("generate {options} --out kernel"), expected_status);
        let row =
            output["run"]["rows"].as_array().unwrap().iter().find(|row| row["path"] == "generated").unwrap().clone();
        Self { header: output["header"].to_string(), program, output, row }
    }

    fn read_source(&self) -> String {
        self.program.read(self.output["file"].as_str().unwrap())
    }

    /// Compiles the written file, and measures it as a user's kernel.
    fn measure_file(&self, options: &str) -> Value {
        let (op, file) = (self.row["op"].as_str().unwrap(), self.output["file"].as_str().unwrap());
        self.program.measure_rows(&format!("--ops {op} {options} --paths k --kernel k={file}:generated_{op}")).remove(0)
    }
}

fn assert_within(row: &Value, max_ulp: f64) {
    let is_within =
        parse_error_value(&row["max_ulp"]) <= max_ulp && row["wrong_class"] == 0 && row["wrong_zero_sign"] == 0;
    assert!(is_within, "{}: {} ULP; {}", format_label(row), row["max_ulp"], row["examples"]);
}

#[test]
fn a_user_formula_is_correctly_rounded_and_clamped_outside_its_range() {
    let generation = Generation::run("--define 'f=exp(x)*cos(x)' f --range -1..1 --dtype f16 --correctly-rounded", 0);
    let source = generation.read_source();
    assert!(source.contains("all 30722 inputs") && source.contains("x is clamped to the range"), "{source}");
    assert!(
        generation.output["met"] == true && generation.row["misrounded"] == 0 && source.contains("an estimated"),
        "{source}"
    );
}

#[test]
fn a_budget_is_not_met_on_samples_alone() {
    // Two f32 arguments are too many to sweep.
    let generation = Generation::run("div --max-ulp 1", 1);
    assert!(generation.output["met"] == false && parse_error_value(&generation.row["max_ulp"]) <= 0.5);
    let expected = format!("only {} sampled inputs were checked", generation.row["inputs"]);
    assert!(generation.header.contains(&expected), "{}", generation.header);
}

#[test]
fn a_kernel_is_safe_outside_its_range_unless_the_range_is_assumed() {
    let options = "exp2 --range -20..-18 --max-ulp 2 --no-sfu";
    let guarded = Generation::run(options, 0);
    assert_within(&guarded.measure_file("--samples 100000"), 1.0);
    assert!(!guarded.read_source().contains("approx"));
    let unguarded = Generation::run(&format!("{options} --assume-range"), 0);
    assert!(unguarded.header.contains("there is no guard"), "{}", unguarded.header);
    assert_ne!(unguarded.measure_file("--samples 100000")["wrong_class"], 0);
}

#[test]
fn precise_is_recommended_first_if_it_is_faster_and_meets_the_budget() {
    let generation = Generation::run("exp --range 1..1.1 --max-ulp 2 --no-sfu", 0);
    assert!(generation.read_source().starts_with("// Use precise instead"), "{}", generation.read_source());
}

#[test]
fn a_range_with_no_finite_result_states_no_error() {
    let header = Generation::run("log --range -2..-1 --dtype f16 --max-ulp 1", 0).header;
    assert!(header.contains("Error: no finite result to measure"), "{header}");
}

#[test]
fn an_undecided_input_prevents_meeting_a_budget() {
    let op = "--define 'f=x+select(abs(x-1.25)<1e-9,sin(exp(1e30*x)),0)' f";
    let header = Generation::run(&format!("{op} --range 1..2 --dtype f16 --correctly-rounded"), 1).header;
    assert!(header.contains("NOT KNOWN") && header.contains("all but 1 undecided of the 1025 inputs"), "{header}");
}

#[test]
fn half_an_ulp_is_met_by_rounding_correctly() {
    let Generation { header, row, .. } = Generation::run("exp --range -1..1 --dtype f16 --max-ulp 0.5", 0);
    assert!(row["misrounded"] == 0 && header.contains("at most 0.5 ULP, which is met"), "{header}");
}

#[test]
fn the_shipped_header_has_the_errors_that_it_states() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/include/ulpscope_math.cuh");
    let (program, shipped) = (Program::without_gpu(), std::fs::read_to_string(file).unwrap());
    program.run_for_text("header --ops gelu --dtype f16,bf16 --out gelu.cuh", 0);
    let written = program.read("gelu.cuh");
    let errors: Vec<&str> = written.lines().filter(|line| line.starts_with("// gelu ")).collect();
    assert!(errors.len() == 2 && errors.iter().all(|line| shipped.contains(line)), "{errors:?}");
    let rows = program
        .measure_rows(&format!("--ops gelu --dtype f16,bf16 --paths generated,k --kernel k={file}:ulpscope::gelu"));
    assert!(rows.len() == 4 && rows.chunks(2).all(|pair| pair[0]["output_hash"] == pair[1]["output_hash"]));
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn a_counterexample_between_the_samples_rejects_a_candidate() {
        // The two-step reduction has 5.794 ULP at 3 pi, and is within 2 ULP on almost every other input.
        let generation = Generation::run("sin --range 4..12 --max-ulp 2 --assume-range", 0);
        assert!(
            generation.row["exhaustive"] == true && !generation.header.contains("in 2 steps"),
            "{}",
            generation.header
        );
        assert_within(&generation.row, 2.0);
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn a_half_infinite_range_gets_a_kernel() {
        let generation = Generation::run("--define 'f=tanh(x)^2' f --range 1..inf --dtype f16 --max-ulp 1", 0);
        assert!(generation.header.contains("clamped where it saturates"), "{}", generation.header);
        assert_within(
            &Generation::run("gelu --range -inf..0 --dtype bf16 --max-ulp 0.6", 0).measure_file("--dtype bf16"),
            1.0,
        );
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn a_relative_budget_covers_subnormal_results() {
        let Generation { header, row, .. } = Generation::run("erfc --range 0..4 --dtype f16 --max-rel 0.05", 0);
        // 0.05 times 2^-13 is 102.4 steps of 2^-24.
        assert!(parse_error_value(&row["max_ulp"]) <= 102.4 && header.contains("absolute 6.1036e-6 where"), "{header}");
        assert_within(&Generation::run("exp --range -104..-103 --max-rel 1e-7", 0).row, 1.68);
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn a_range_of_few_inputs_gets_a_kernel() {
        for options in ["tan --range 1..1", "asinh --range 0..0", "tan --range 0..1e-44", "tan --range -1.000001..-1"] {
            assert_eq!(Generation::run(&format!("{options} --max-ulp 1"), 0).row["exhaustive"], true);
        }
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn a_function_that_no_polynomial_fits_gets_a_quotient_or_the_closest_kernel() {
        let header =
            Generation::run("--define 'f=atan(x)' f --range -4..4 --dtype f16 --correctly-rounded --no-sfu", 0).header;
        assert!(header.contains("terms over"), "{header}");
        let header = Generation::run("--define 'f=atan(x)' f --range 1..1.1 --max-abs 1e-9", 1).header;
        assert!(header.contains("NOT MET"), "{header}");
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn bf16_activations_round_correctly_where_half_of_x_is_a_tie() {
        for op in ["gelu", "--define 'f=x/(1+exp(-2*x))' f --range -1..1"] {
            let row = Generation::run(&format!("{op} --dtype bf16 --correctly-rounded"), 0).row;
            assert!(row["misrounded"] == 0 && row["wrong_zero_sign"] == 0 && row["exhaustive"] == true, "{row}");
        }
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn roots_of_any_multiplicity_are_fitted() {
        for formula in ["x*x", "1-cos(x)", "x-sin(x)"] {
            assert_within(
                &Generation::run(&format!("--define f={formula} f --range -1..1 --dtype f16 --max-ulp 0.6"), 0).row,
                0.6,
            );
        }
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn f32_kernels_are_within_one_ulp_on_samples() {
        let rows = Program::with_tools().measure_rows("--ops all --paths generated --samples 200000");
        let rows: Vec<_> = rows.iter().filter(|row| row["status"] == "ok").collect();
        assert_eq!(rows.len(), 19);
        rows.into_iter().for_each(|row| assert_within(row, 1.0));
    }

    #[test]
    #[ignore = "long; .ci/run runs it"]
    fn every_unary_op_has_16_bit_kernels_within_the_budget() {
        let unary = ulpscope::ops::get_catalog().iter().filter(|op| op.arity() == 1 && op.integers.is_empty());
        let has_kernel =
            |name: &&str| Builtin::Generated.supports(&Problem::named(name, Dtype::F16).unwrap(), Target::NEWEST);
        let names: Vec<&str> = unary.map(|op| op.name.as_str()).filter(has_kernel).collect();
        assert!(names.len() >= 42, "{names:?}");
        let rows = Program::with_tools()
            .measure_rows(&format!("--ops {} --dtype f16,bf16 --paths generated", names.join(",")));
        assert_eq!(rows.len(), 2 * names.len());
        for row in &rows {
            assert_eq!(row["exhaustive"], true);
            assert_within(row, 0.52);
        }
    }
}
