//! f64 results, published worst cases and sharding.

use rayon::prelude::*;

use super::parse_csv;
use crate::program::{Program, parse_error_value, parse_stored_float};

#[test]
#[ignore = "needs an sm_90 GPU"]
fn eval_reproduces_the_published_worst_cases() {
    let program = Program::new();
    parse_csv(include_str!("../../data/published-worst-cases.csv")).par_iter().for_each(|case| {
        let evaluation = program.run_for_json(
            &format!("eval {} {} {} --dtype {} --paths precise", case["op"], case["x"], case["y"], case["dtype"]),
            0,
        );
        assert_eq!(
            parse_stored_float(&evaluation["rows"][0]["result"]),
            parse_stored_float(&case["h100_result"].as_str().into())
        );
        assert!(
            (parse_error_value(&evaluation["rows"][0]["ulp"]) / case["h100_ulp"].parse::<f64>().unwrap() - 1.0).abs()
                < 5e-6,
            "{evaluation}"
        );
    });
    // A report that f64 rsqrt(2) was wrong had a wrong reference.
    let evaluation = program.run_for_json("eval rsqrt 2 --dtype f64 --paths precise", 0);
    assert!(
        evaluation["rows"][0]["result"] == "0x1.6a09e667f3bcdp-1"
            && evaluation["correctly_rounded"] == evaluation["rows"][0]["result"]
    );
    assert!((parse_error_value(&evaluation["rows"][0]["ulp"]) - 0.435).abs() < 5e-4);
}

#[test]
#[ignore = "needs a GPU"]
fn double_double_screen_matches_mpfr() {
    let program = Program::new();
    program.assert_screen_matches_mpfr("--ops all --dtype f64 --samples 2^15 --paths precise,fast");
    program.assert_screen_matches_mpfr("--ops exps,trig,special,activations --dtype f64 --samples 2^13 --paths precise --inputs uniform --range -40..40");
}

#[test]
#[ignore = "needs a GPU"]
fn shards_merge_into_the_whole_run() {
    let program = Program::new();
    for (k, options) in
        ["--ops sin --paths precise,fast", "--ops pow --dtype f64 --paths precise --samples 2^26"].iter().enumerate()
    {
        (1..=3).for_each(|shard| drop(program.measure_rows(&format!("{options} --shard {shard}/3 --out {k}-{shard}"))));
        let merged = program.run_for_json(&format!("report {k}-1 {k}-2 {k}-3"), 0);
        for (whole, merged) in program.measure_rows(options).iter().zip(merged["rows"].as_array().unwrap()) {
            for field in crate::program::EXACT_FIELDS[..15].iter().chain(&[
                "max_ulp",
                "worst_x",
                "max_ulp_normal",
                "max_abs",
                "max_rel",
            ]) {
                assert_eq!(whole[field], merged[field], "{field}");
            }
        }
    }
}
