//! Users' formulas that overflow, saturate, cancel or are exact. None may leave an input undecided.

use serde_json::Value;

use crate::program::{Program, format_label, parse_error_value, parse_stored_float};

pub const FORMULAS: [&str; 26] = [
    "50*tanh(x/50)",
    "log(1+exp(x))",
    "exp(x)/(1+exp(x))",
    "log(sigmoid(x))",
    "sigmoid(x)*(1+x*sigmoid(-x))",
    "0.5*(1+erf(x/sqrt(2)))+x*exp(-x*x/2)/sqrt(2*pi)",
    "sigmoid(x)*(1-sigmoid(x))",
    "log(exp(x)+exp(y))",
    "x-y*floor(x/y)",
    "sin(pi*x)/(pi*x)",
    "sin(x*pi/180)",
    "x^(1/3)",
    "x*tanh(log(1+exp(x)))",
    "1-tanh(x)^2",
    "log(cosh(x))",
    "(exp(x/50)-exp(-x/50))/(exp(x/50)+exp(-x/50))",
    "x-sin(x)",
    "sqrt(x+1)-sqrt(x)",
    "log(0.5*erfc(-x/sqrt(2)))",
    "exp(x)/(exp(x)+exp(y))",
    "log(1-exp(x))",
    "(exp(x)-1-x)/x^2",
    "log(1+x)-log(x)",
    "sqrt(x)*sqrt(x)",
    "log2(1+2^x)",
    "x/(exp(x)-1)",
];

pub fn format_definitions(formulas: &[&str]) -> String {
    formulas
        .iter()
        .enumerate()
        .map(|(index, formula)| format!("--define 'f{index}={formula}'"))
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn assert_all_decided(rows: &[Value]) {
    let undecided = rows.iter().filter(|row| row["undecided"] != 0);
    let failures: Vec<String> = undecided
        .map(|row| format!("{} = {}: {}", format_label(row), row["definition"], row["examples"]["undecided"]))
        .collect();
    assert!(failures.is_empty() && !rows.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn no_input_is_undecided() {
    let options = "--dtype f16,bf16,f32,f64 --paths host --inputs bits --samples 2048";
    assert_all_decided(&Program::new().measure_rows(&format!("{} {options}", format_definitions(&FORMULAS))));
}

#[test]
fn the_screen_and_mpfr_round_alike() {
    let [screened, exact] = ["screen", "mpfr"].map(|reference| {
        Program::new().measure_rows(&format!(
            "{} --paths host --inputs bits --samples 1024 --reference {reference}",
            format_definitions(&FORMULAS)
        ))
    });
    for (screened, exact) in screened.iter().zip(&exact) {
        for field in ["misrounded", "wrong_class", "max_distance", "undecided"] {
            assert_eq!(screened[field], exact[field], "{field} of {}", screened["definition"]);
        }
        // These count only what is proved, and MPFR can prove more.
        for field in ["missed_exact", "wrong_zero_sign"] {
            assert!(
                parse_error_value(&screened[field]) <= parse_error_value(&exact[field]),
                "{field} of {}",
                screened["definition"]
            );
        }
    }
}

#[test]
fn known_values_are_rounded_correctly() {
    let cases = [
        ("50*tanh(x/50)", "f32", "1e-20", f64::from(1e-20f32)),
        ("log(1+exp(x))", "f32", "3000", 3000.0),
        ("sigmoid(x)*(1+x*sigmoid(-x))", "f32", "4096", 1.0),
        ("0.5*(1+erf(x/sqrt(2)))+x*exp(-x*x/2)/sqrt(2*pi)", "f32", "40", 1.0),
        ("sigmoid(x)*(1-sigmoid(x))", "f64", "40", 4.248_354_255_29e-18),
        ("log(exp(x)+exp(y))", "f32", "1e30 1", f64::from(1e30f32)),
        ("x-y*floor(x/y)", "f32", "1e10 1e-20", 2.641_808_081_34e-21),
        ("sin(pi*x)/(pi*x)", "f32", "3", 0.0),
        ("sin(x*pi/180)", "f32", "90", 1.0),
        ("sin(x*pi/180)", "f64", "30", 0.5),
        ("x^(1/3)", "f32", "8", 2.0),
        ("x-0.1f", "f32", "0.1", 0.0),
    ];
    for (formula, dtype, input, expected) in cases {
        let evaluation = Program::new()
            .run_for_json(&format!("eval f {input} --define 'f={formula}' --dtype {dtype} --paths host"), 0);
        let rounded = parse_stored_float(&evaluation["correctly_rounded"]);
        assert!((rounded - expected).abs() <= expected * 1e-11, "{formula} at {input} is {rounded}");
    }
}

#[test]
fn the_screen_resolves_roots_of_subnormals() {
    // A wrong output for a subnormal is compared with the value at zero, too.
    for (dtype, range) in [("f32", "0..1e-42"), ("f64", "0..1e-320")] {
        let row = &Program::new()
            .measure_rows(&format!("--define 'f=x^(1/3)' --dtype {dtype} --paths host --range {range}"))[0];
        assert!(parse_error_value(&row["misrounded"]) > 500.0 && parse_error_value(&row["settled"]) < 50.0, "{row}");
    }
}

#[test]
fn a_naive_softplus_fails_its_budget() {
    let program = Program::new();
    let row =
        &program.measure_rows("--define 's=log(1+exp(x))' --dtype f16 --paths host --range 3000..60000 --out run")[0];
    assert_eq!((parse_error_value(&row["wrong_class"]), parse_error_value(&row["undecided"])), (4472.0, 0.0));
    program.write("budget.toml", "[[limit]]\npath = \"host\"\nmax_ulp = 1\n");
    program.run_for_text("check run --against budget.toml", 1);
}
