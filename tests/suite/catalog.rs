//! Tests the catalog and its references on the CPU.

use std::collections::HashSet;

use ulpscope::{
    inputs::{Family, InputKind, InputSpec},
    number::Dtype,
    ops::{self, Problem},
};

use crate::program::{Program, format_label, parse_error_value, parse_stored_float};

#[test]
fn every_op_has_a_reference_that_is_finite_on_its_working_range() {
    for op in ops::get_catalog() {
        let problem = Problem::new(op, if op.name == "absi" { Dtype::I32 } else { Dtype::F32 }, None).unwrap();
        let spec = InputSpec { kind: Some(InputKind::Uniform), samples: Some(50), ..InputSpec::default() };
        let (reference, set) = (problem.reference().unwrap(), spec.resolve(&problem, 0).unwrap());
        assert_eq!(reference.program.arity(), op.arity(), "{}", op.name);
        assert!((0..50).all(|index| reference.truth(&set.parts[0].get_input(index)).unwrap().is_finite), "{}", op.name);
    }
}

#[test]
fn each_reference_is_the_function_that_libm_or_the_formula_computes() {
    for row in Program::without_gpu().measure_rows("--ops all --dtype f64 --paths host --inputs uniform --samples 300")
    {
        let may_be_unavailable = ["sinpi", "cospi", "erfinv", "erfcinv", "erfcx", "normcdfinv", "i0", "i1"]
            .iter()
            .any(|op| row["op"] == *op);
        assert!(
            (may_be_unavailable && row["status"] == "unavailable") || parse_error_value(&row["max_rel"]) < 1e-10,
            "{}: {}",
            format_label(&row),
            row["max_rel"]
        );
    }
}

#[test]
fn references_have_the_expected_limits_and_signs() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    let cases = [
        ("sigmoid -inf", 0.0),
        ("sigmoid inf", 1.0),
        ("silu -inf", -0.0),
        ("silu inf", inf),
        ("silu -3e38", -0.0),
        ("gelu -inf", -0.0),
        ("gelu inf", inf),
        ("gelu_tanh -inf", -0.0),
        ("gelu_tanh -1e30", -0.0),
        ("gelu_tanh inf", inf),
        ("softplus inf", inf),
        ("softplus -inf", 0.0),
        ("softplus nan", nan),
        ("logsigmoid -inf", -inf),
        ("logsigmoid inf", -0.0),
        ("rsqrt -0", -inf),
        ("hypot nan -inf", inf),
        ("pow -4 2", 16.0),
        ("pow nan 0", 1.0),
        ("fma 1 1 -1", 0.0),
        ("powi -2 -3", -0.125),
        ("sinpi -3", -0.0),
        ("cospi 2.5", 0.0),
        ("round -2.5", -3.0),
        ("rint 2.5", 2.0),
        ("fmod -7 2", -1.0),
        ("lgamma -2", inf),
        ("tgamma -2", nan),
        ("silu 0x1p-149", f64::from(f32::from_bits(1))),
        ("silu -0x1p-149", -0.0),
        ("sin pi", f64::from(-8.742_278e-8_f32)),
    ];
    let program = Program::without_gpu();
    for (input, expected) in cases {
        let rounded =
            parse_stored_float(&program.run_for_json(&format!("eval {input} --paths host"), 0)["correctly_rounded"]);
        assert!(
            rounded.to_bits() == expected.to_bits() || (rounded.is_nan() && expected.is_nan()),
            "{input}: {rounded}"
        );
    }
}

#[test]
fn a_range_includes_both_zeros_and_both_endpoints() {
    let count_inputs = |op: &str, dtype: Dtype, range: &str| {
        let spec = InputSpec { kind: Some(InputKind::All), range: Some(range.into()), ..InputSpec::default() };
        spec.resolve(&Problem::named(op, dtype).unwrap(), 1).unwrap().total_count
    };
    assert_eq!(count_inputs("exp", Dtype::F32, "-10..10"), 2_185_232_386);
    assert_eq!(count_inputs("log", Dtype::F32, "0.5..2"), 16_777_217);
    assert_eq!(
        [
            count_inputs("exp", Dtype::F16, "0..0"),
            count_inputs("exp", Dtype::F16, "-1..-0"),
            count_inputs("exp", Dtype::F16, "-2..-1")
        ],
        [2, 0x3c02, 1025]
    );
    assert_eq!(count_inputs("powi", Dtype::F32, "1.5,-3..3"), 7);
}

#[test]
fn div_families_have_their_defining_properties() {
    let problem = Problem::named("div", Dtype::F32).unwrap();
    let (reference, set) = (problem.reference().unwrap(), InputSpec::default().resolve(&problem, 1 << 32).unwrap());
    assert_eq!(set.total_count, 1 << 32);
    let take_inputs = |family: Family, count: u64| {
        let part = set.parts.iter().find(|part| part.family == family).unwrap();
        (0..count).map(|index| part.get_input(index)).collect::<Vec<_>>()
    };
    assert_eq!(take_inputs(Family::Special, 42 * 42).into_iter().collect::<HashSet<_>>().len(), 42 * 42);
    assert!(take_inputs(Family::Equal, 500).iter().all(|input| input[0] == input[1]));
    assert!(
        take_inputs(Family::ExactQuotient, 500).iter().all(|input| reference.truth(input).unwrap().is_representable)
    );
}

#[test]
fn host_powi_does_not_round_a_large_exponent() {
    assert_eq!(Program::without_gpu().run_for_json("eval powi -1 16777217 --paths host", 0)["rows"][0]["ulp"], 0.0);
}
