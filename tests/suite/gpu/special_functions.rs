//! The screens of the special functions on a real GPU.

use rayon::prelude::*;

use crate::{
    program::{Program, format_label, parse_error_value},
    special_functions::{UNARY_OPS, assert_screen_decides},
};

#[test]
#[ignore = "needs a GPU"]
fn special_functions_leave_few_f32_inputs_to_mpfr() {
    let rows = Program::new().measure_rows(&format!("--ops {UNARY_OPS} --paths precise"));
    assert_screen_decides(&rows, 1e5 / 2f64.powi(32));
    assert!(rows.iter().all(|row| row["exhaustive"] == true));
}

#[test]
#[ignore = "needs a GPU"]
fn special_functions_match_mpfr_at_zeros_poles_and_changes_of_method() {
    let ranges = [
        ("erfinv,erfcinv,normcdfinv,logit", "0.999..1.001"),
        ("erfcx", "-9.4..-9.37"),
        ("j0,y1,digamma", "1.4..2.5"),
        ("bessel", "24..70"),
        ("digamma,trigamma,sinc", "-20..-0.4"),
    ];
    ranges.into_par_iter().for_each(|(ops, range)| {
        let options = format!("--ops {ops} --range {range} --samples 2^14 --paths precise");
        assert_screen_decides(&Program::new().assert_screen_matches_mpfr(&options), 0.01);
    });
}

/// The published worst errors are 10.1 and 5.11e15 ULP.
#[test]
#[ignore = "needs an sm_90 GPU"]
fn the_search_of_f64_gamma_functions_runs_on_the_screen() {
    let rows =
        Program::new().measure_rows("--ops tgamma,lgamma --dtype f64 --paths precise --inputs search --samples 2^29");
    assert_screen_decides(&rows, 0.01);
    for (row, min_error) in rows.iter().zip([7.1, 4.4e15]) {
        assert!(parse_error_value(&row["max_ulp"]) > min_error, "{}: {}", format_label(row), row["max_ulp"]);
    }
}
