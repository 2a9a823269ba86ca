//! Compares the CPU's screen with MPFR alone.

use crate::program::{Program, format_label, parse_error_value};

#[test]
fn the_screen_agrees_with_mpfr_on_every_op() {
    for row in Program::without_gpu()
        .assert_screen_matches_mpfr("--ops all --dtype f32,f64,bf16,i32 --paths host --samples 2048")
    {
        assert!(row["status"] != "ok" || row["undecided"] == 0, "{}", format_label(&row));
    }
}

#[test]
fn the_screen_counts_the_events_of_inaccurate_kernels() {
    let rows = Program::without_gpu()
        .assert_screen_matches_mpfr("--ops div,pow,sin,exp,gelu_tanh --paths fastmath --samples 50000");
    for count in ["wrong_class", "missed_exact", "wrong_zero_sign", "flushed_inputs", "flushed_outputs"] {
        assert!(rows.iter().any(|row| parse_error_value(&row[count]) > 0.0), "{count} is 0 for every kernel");
    }
}

#[test]
fn the_screen_agrees_with_mpfr_on_consecutive_inputs() {
    let program = Program::without_gpu();
    program.assert_screen_matches_mpfr("--ops exp,log,sin --dtype f16 --paths precise,fastmath");
    for range in ["-87.4..-87.3", "88.7..88.8", "-1e-41..1e-41"] {
        program.assert_screen_matches_mpfr(&format!("--ops exp --paths precise,fast --range {range}"));
    }
}

#[test]
fn a_narrow_result_of_an_f64_underflows_to_zero() {
    Program::without_gpu().assert_screen_matches_mpfr(
        "--ops exp --dtype f64 --out-dtype f32 --paths precise --range -2000..-1000 --samples 4096",
    );
}
