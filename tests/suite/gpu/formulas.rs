//! The activations, gradients and formula constructs on a real GPU.

use crate::{
    activations::UNARY_OPS,
    formula_language::{GRADIENTS, assert_constructs_compute},
    formulas::{assert_all_decided, format_definitions},
    program::{Program, format_label, parse_error_value},
};

fn assert_screen_sweeps_all_inputs(options: &str) {
    for row in Program::new().measure_rows(&format!("{options} --paths precise")) {
        assert_eq!((&row["exhaustive"], &row["undecided"]), (&true.into(), &0.into()), "{}", format_label(&row));
        assert!(parse_error_value(&row["inputs"]) > 4e9 && parse_error_value(&row["settled"]) < 32768.0, "{row}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn activations_and_gradients_are_decided_on_every_f32() {
    assert_screen_sweeps_all_inputs(&format!("--ops {UNARY_OPS}"));
}

#[test]
#[ignore = "needs a GPU"]
fn gated_ops_are_exhaustive_in_bf16() {
    assert_screen_sweeps_all_inputs("--ops gated --dtype bf16");
}

#[test]
#[ignore = "needs a GPU"]
fn a_second_derivative_is_decided_on_every_f32() {
    assert_all_decided(
        &Program::new().measure_rows(&format!("{} --paths precise", format_definitions(&GRADIENTS[..1]))),
    );
}

#[test]
#[ignore = "needs a GPU"]
fn frameworks_compute_each_construct() {
    std::thread::scope(|scope| {
        for path in ["precise", "torch", "jax"] {
            scope.spawn(move || assert_constructs_compute(&Program::new(), path));
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn frameworks_differentiate_with_their_autograd() {
    for row in Program::new().measure_rows("--ops gradients --paths torch,jax --inputs uniform --samples 4096") {
        assert!(row["source"].as_str().is_some_and(|source| source.starts_with("differentiate(")), "{row}");
        assert!(parse_error_value(&row["max_abs"]) < 1e-5, "{}: {}", format_label(&row), row["max_abs"]);
    }
}
