//! Seeded property tests of every parser of user-supplied text.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use ulpscope::{
    expr::read_number,
    inputs::Ranges,
    number::{Dtype, text::format_hex},
    ops::{Op, Problem},
    paths::{Path, PathOrigin},
    results::check::Budget,
};

/// Generates an expression with minimal parentheses, its value at `x`, and its precedence.
fn generate_expression(x: f64) -> impl Strategy<Value = (String, f64, u8)> {
    let leaf =
        prop_oneof![Just(("x".to_string(), x, 3)), (0u8..8).prop_map(|digit| (digit.to_string(), f64::from(digit), 3))];
    leaf.prop_recursive(3, 8, 2, |inner| {
        (inner.clone(), inner, 0..4usize).prop_map(|(left, right, operator)| {
            let parenthesize = |part: &(String, f64, u8), min_precedence: u8| {
                if part.2 >= min_precedence { part.0.clone() } else { format!("({})", part.0) }
            };
            match operator {
                0 => (format!("{} + {}", parenthesize(&left, 0), parenthesize(&right, 1)), left.1 + right.1, 0),
                1 => (format!("{}-{}", parenthesize(&left, 0), parenthesize(&right, 1)), left.1 - right.1, 0),
                2 => (format!("{}*{}", parenthesize(&left, 1), parenthesize(&right, 2)), left.1 * right.1, 1),
                _ => (format!("-{}", parenthesize(&left, 2)), -left.1, 2),
            }
        })
    })
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn expressions_follow_the_usual_precedence((text, value, _) in generate_expression(1.5)) {
        let reference = Problem::new(&Op::define(&format!("f={text} + 0*x")).unwrap(), Dtype::F64, None).unwrap().reference().unwrap();
        prop_assert_eq!(f64::from_bits(reference.truth(&[1.5f64.to_bits(), 0, 0]).unwrap().rounded), value);
    }

    #[test]
    fn numbers_round_trip_in_hex_and_decimal(bits: u32) {
        let value = f32::from_bits(bits);
        prop_assume!(!value.is_nan());
        prop_assert_eq!(read_number(&format_hex(value.into()), Dtype::F32).unwrap(), u64::from(bits));
        prop_assert_eq!(read_number(&format!("({value:e})"), Dtype::F32).unwrap(), u64::from(bits));
    }

    #[test]
    fn a_stored_signature_parses_to_the_same_kernel(text in "(x|y|xy|:out|out|n|d|threads|num_warps|BLOCK|=|64|,|,|[<>{}()' é:]){1,8}") {
        let create_kernel = || Path::kernel(concat!("k=", env!("CARGO_MANIFEST_DIR"), "/tests/data/kernels/shapes.cu"), &[]).unwrap();
        let (mut original, mut restored) = (create_kernel(), create_kernel());
        if original.set_signature(&text).is_ok() {
            let Some(PathOrigin::User { signature: Some(stored), .. }) = original.get_origin() else { panic!("{text}") };
            restored.set_signature(&stored).unwrap();
            prop_assert_eq!(original, restored);
        }
    }

    #[test]
    fn no_text_makes_a_parser_panic(text in "(x|y|pi|inf|select|exp|pow|lt|cuda:|0x|1e|[0-9]|[-+*/^(),.<>=!: é\\[\\]\"\n]|limit|max_ulp){0,14}") {
        let problem = Problem::named("div", Dtype::F16).unwrap();
        if let Ok(op) = Op::define(&format!("f={text}")) {
            prop_assert!((1..=3).contains(&op.arity()));
            Problem::new(&op, Dtype::F32, None).unwrap().reference().unwrap().truth(&[0x4000_0000; 3]);
        }
        prop_assert!(Ranges::parse(&text, &problem).map_or(true, |ranges| ranges.size() > 0));
        prop_assert!(Path::kernel(&["k=", &text].concat(), &[]).map_or(true, |path| path.name() == "k"));
        prop_assert!(Budget::parse(&text).is_err() || text.contains("limit"));
    }
}
