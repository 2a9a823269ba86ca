//! The screen on a real GPU against MPFR on every input.

use rayon::prelude::*;
use ulpscope::{measure::Comparison, number::Dtype, ops, ops::Problem, paths::Builtin, results::Status};

use crate::formulas::{FORMULAS, assert_all_decided, format_definitions};
use crate::program::{Program, format_label, parse_error_value};

fn list_ops_by_arity(is_selected: impl Fn(usize) -> bool) -> String {
    let ops = ops::get_catalog().iter().filter(|op| is_selected(op.arity()) && op.name != "absi");
    ops.map(|op| op.name.as_str()).collect::<Vec<_>>().join(",")
}

#[test]
#[ignore = "needs a GPU"]
fn screen_matches_mpfr_on_subnormals_overflow_zeros_and_saturation() {
    let ranges = [
        ("core", "-1e-40..1e-40"),
        ("exp", "88..89"),
        ("exp", "-105..-86"),
        ("log,rcp,sqrt,rsqrt,inv_sqrt", "0.99..1.01"),
        ("sin,cos", "3.1..3.2"),
        ("sin,cos", "1.55..1.6"),
        ("tanh,exp,rcp,sin", "3.3e38..inf"),
        ("tanh", "8.5..9.5"),
        ("lgamma", "-2.46..-2.45"),
    ];
    ranges.into_par_iter().for_each(|(ops, range)| {
        Program::new().assert_screen_matches_mpfr(&format!(
            "--ops {ops} --range {range} --samples 2500000 --paths precise,fast,fastmath"
        ));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn screen_matches_mpfr_on_all_inputs_of_unary_16_bit_ops() {
    let rows = Program::new().assert_screen_matches_mpfr(&format!(
        "--ops {} --dtype f16,bf16 --paths precise,fast",
        list_ops_by_arity(|arity| arity == 1)
    ));
    assert!(rows.iter().all(|row| row["status"] != "ok" || row["exhaustive"] == true));
}

#[test]
#[ignore = "needs a GPU"]
fn screen_matches_mpfr_on_sampled_inputs_of_other_ops() {
    let program = Program::new();
    let multi_argument_options = format!("--ops {} --dtype f16,bf16", list_ops_by_arity(|arity| arity > 1));
    for options in ["--ops all", &multi_argument_options] {
        for row in program.assert_screen_matches_mpfr(&format!("{options} --samples 2^18 --paths precise,fastmath")) {
            assert!(
                row["undecided"] == 0 && parse_error_value(&row["settled"]) < 0.01 * parse_error_value(&row["inputs"]),
                "{}: {}",
                format_label(&row),
                row["settled"]
            );
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn large_audit_finds_no_margin_violation() {
    let problems = ops::get_catalog().iter().filter_map(|op| Problem::new(op, Dtype::F32, None).ok());
    let mut comparison = Comparison {
        paths: Some(vec![Builtin::Precise.into()]),
        timing: false,
        audit_samples: 1 << 15,
        ..Comparison::new(problems.collect())
    };
    (comparison.inputs.range, comparison.inputs.samples, comparison.inputs.kind) =
        (Some("-12..12".into()), Some(1 << 15), Some(ulpscope::inputs::InputKind::Uniform));
    let failures: Vec<_> = comparison
        .run(&mut ())
        .unwrap()
        .rows
        .into_iter()
        .filter(|row| row.status != Status::Ok)
        .map(|row| row.reason)
        .collect();
    assert_eq!(failures, []);
}

#[test]
#[ignore = "needs a GPU"]
fn screen_matches_mpfr_on_formulas_with_cancellation() {
    let ops = "--define a=exp(x)-1 --define b=1+erf(x) --define c=x-sin(x) --define d=(1-cos(x))/x --define e=x*tanh(softplus(x)) --define f=x^2.2";
    Program::new().assert_screen_matches_mpfr(&format!(
        "{ops} --paths precise,fast --range -30..30 --inputs bits --samples 2^16"
    ));
}

#[test]
#[ignore = "needs a GPU"]
fn formulas_leave_no_f32_undecided() {
    // Each takes seconds to compile, so several processes share the first twelve.
    std::thread::scope(|scope| {
        for formulas in FORMULAS[..12].chunks(2) {
            scope.spawn(|| {
                assert_all_decided(
                    &Program::new().measure_rows(&format!("{} --paths precise", format_definitions(formulas))),
                )
            });
        }
    });
}
