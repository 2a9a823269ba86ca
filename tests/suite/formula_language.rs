//! Tests `grad`, `let`, conditions, `round_to` and calls of earlier definitions.

use ulpscope::{number::Dtype, ops::Op};

use crate::{
    activations::{assert_same_value, round_reference},
    formulas::{assert_all_decided, format_definitions},
    program::{Program, format_label, parse_error_value},
};

pub const GRADIENTS: [&str; 10] = [
    "grad(grad(tanh(x)))",
    "grad(grad(silu(x)))",
    "grad(x*tanh(softplus(x)))",
    "grad(grad(gelu(x)))",
    "grad(grad(gelu_tanh(x)))",
    "grad(grad(grad(sigmoid(x))))",
    "grad(log(1+exp(x)))",
    "grad(x/(1+exp(-1.702*x)))",
    "grad(softcap(x))",
    "grad(swiglu(x, y))",
];

/// Formulas that use each construct, and are well conditioned on the working range.
pub const CONSTRUCTS: [&str; 5] = [
    "let t = exp(x); let f(u, v) = u*u + v; f(t, y*y) + t",
    "x > -1 && x < 1 || y == 0 ? relu(x) + 1 : sign(y)*clamp(x*x, 2, 3)",
    "round_to(x, bf16)*ln(5 + round_to(y, f16))",
    "grad(grad(exp(x*y)*y), y) + 1e9",
    "let f(x) = grad(sigmoid(x)); f(x/4)",
];

fn define(formula: &str) -> Op {
    Op::define(&format!("f={formula}")).unwrap()
}

fn assert_values(cases: &[(&str, &[f64], f64)]) {
    for &(formula, args, expected) in cases {
        assert_same_value(round_reference(&define(formula), args), expected, &format!("{formula} at {args:?}"));
    }
}

#[test]
fn gradients_have_their_known_values() {
    // The irrational values are difference quotients in mpmath.
    assert_values(&[
        ("grad(tanh(x))", &[1.0], 0.4199743416140261),
        ("grad(grad(tanh(x)))", &[300.0], -2.1203172424034486e-260),
        ("grad(grad(silu(x)))", &[0.0], 0.5),
        ("grad(grad(grad(gelu(x))))", &[-30.0], -3.961160810553536e-192),
        ("grad(grad(gelu_tanh(x)))", &[20.0], -2.5620732028460162e-257),
        ("grad(mish(x))", &[-100.0], -3.682875216260628e-42),
        ("grad(grad(grad(softcap(x))))", &[1e-20], -0.0008),
        ("grad(silu(x))", &[f64::INFINITY], 1.0),
        ("grad(x*x*y, y)", &[3.0, 5.0], 9.0),
        ("grad(grad(x^3*y*z^2), z)", &[2.0, 5.0, 7.0], 840.0),
        ("let t = x*x; grad(t*t) + t", &[3.0], 117.0),
        // The derivative of a function is taken before its arguments are substituted.
        ("let f(a, b) = grad(a*b*b, b); f(x, x) + f(1, 2*x)", &[3.0], 30.0),
        ("let f(x) = x^3; grad(f(2*x))", &[1.0], 24.0),
        ("grad(relu(x))", &[0.0], 0.0),
        ("grad(logsigmoid(x))", &[0.0], 0.5),
        ("grad(x*round_to(y, bf16))", &[1.0, 259.0], 260.0),
    ]);
}

#[test]
fn each_gradient_op_is_the_derivative_of_the_textbook_formula() {
    let cases = [
        ("tanh_grad", "sinh(x)/cosh(x)"),
        ("sigmoid_grad", "1/(1+exp(-x))"),
        ("silu_grad", "x/(1+exp(-x))"),
        ("gelu_grad", "x/2*(1+erf(x/sqrt(2)))"),
        ("gelu_tanh_grad", "x/2*(1+tanh(sqrt(2/pi)*(x+0.044715*x^3)))"),
        ("softplus_grad", "log(1+exp(x))"),
    ];
    for (name, formula) in cases {
        let pairs = [
            (Op::named(name).unwrap().clone(), define(&format!("grad({formula})"))),
            (define(&format!("grad({name}(x))")), define(&format!("grad(grad({formula}))"))),
        ];
        for (op, expected) in &pairs {
            for x in [-35.0, -9.0, -0.3, 0.0, 1e-9, 2.0] {
                let [actual, expected] = [op, expected].map(|op| round_reference(op, &[x]));
                assert_eq!(actual, expected, "{op:?} at {x}");
            }
        }
    }
}

#[test]
fn conditions_and_macros_follow_c_and_pytorch() {
    let nan = f64::NAN;
    assert_values(&[
        ("x > 0 || y > 0 && z > 0 ? 1 : 2", &[1.0, -1.0, -1.0], 1.0),
        ("(x > 0 || y > 0) && z > 0 ? 1 : 2", &[1.0, -1.0, -1.0], 2.0),
        ("x < 0 ? 1 : x < 1 ? 2 : 3", &[0.5], 2.0),
        ("x != x ? 1 : 2", &[nan], 1.0),
        ("x != 1 && x >= 1 ? 1 : 2", &[nan], 2.0),
        ("let is_small = abs(x) < 1; select(is_small || x == 5, 1, 2)", &[5.0], 1.0),
        ("let c = 3; let f(u) = c*u; let c = 4; f(x) + c", &[2.0], 10.0),
        ("2*(let t = x + 1; t*t)", &[2.0], 18.0),
        ("relu(x)", &[nan], nan),
        ("relu(x)", &[-2.0], 0.0),
        ("sign(x)", &[-1e-300], -1.0),
        ("sign(x)", &[0.0], 0.0),
        ("sign(x)", &[nan], nan),
        ("clamp(x, y, z)", &[0.0, 3.0, 2.0], 2.0),
        ("clamp(x, 0, 1)", &[nan], nan),
        ("ln(x)", &[2.0], std::f64::consts::LN_2),
    ]);
}

#[test]
fn round_to_equals_the_rounding_of_each_format() {
    for dtype in Dtype::FLOATS {
        let (op, format) = (define(&format!("round_to(x, {dtype})")), dtype.format());
        let codes = [0, 1, 2, format.min_normal() - 1, 5 * format.min_normal() - 1, format.infinity() - 1];
        for code in codes {
            let step = format.widen(code.max(1)) - format.widen(code.max(1) - 1);
            let midpoint = format.widen(code) + step / 2.0;
            for x in [midpoint.next_down(), midpoint, midpoint.next_up(), -midpoint, f64::NAN] {
                let expected = format.widen(format.round(x));
                assert_same_value(round_reference(&op, &[x]), expected, &format!("{x:e} in {dtype}"));
            }
        }
    }
    // Each value is within 2^-4096 of a tie, on the side that ties to even would not choose.
    assert_values(&[
        ("round_to(257 + exp(x), bf16)", &[-1e4], 258.0),
        ("round_to(259*tanh(x), bf16)", &[1e4], 258.0),
        ("round_to(exp(x), f16)", &[1e300], f64::INFINITY),
        ("round_to(-exp(x), f64)", &[-1e300], -0.0),
    ]);
}

#[test]
fn small_formats_saturate_in_the_reference_and_in_the_paths() {
    assert_values(&[
        ("round_to(x, e4m3)", &[1.0625001], 1.125),
        ("round_to(x, e4m3)", &[-1e9], -448.0),
        ("round_to(x, e5m2)", &[9.0], 8.0),
        ("round_to(x, e2m1)", &[f64::NAN], f64::NAN),
        ("round_to(x, e8m0)", &[-3.0], 4.0),
        ("round_to(x, e8m0)", &[0.0], 2f64.powi(-127)),
        ("round_to(x, tf32)", &[2049.0], 2048.0),
    ]);
    let formulas =
        ["e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "e8m0", "tf32"].map(|dtype| format!("round_to(x, {dtype})"));
    let definitions = format_definitions(&formulas.each_ref().map(String::as_str));
    let options = "--dtype f32,f64 --paths precise,host --samples 2048";
    for row in Program::without_gpu().measure_rows(&format!("{definitions} {options}")) {
        assert!(row["max_ulp"] == 0.0 && row["wrong_class"] == 0 && row["undecided"] == 0, "{}", format_label(&row));
    }
}

#[test]
fn the_screen_rounds_intermediate_values_as_mpfr_does() {
    let formulas =
        ["round_to(x*sigmoid(x), bf16)*y", "round_to(x/3, f16)", "round_to(x + y, f64) - x", "round_to(x*y, f32)"];
    for inputs in ["bits", "uniform"] {
        let options = format!("--dtype bf16,f32,f64 --paths host --inputs {inputs} --samples 1024");
        let [screened, exact] = ["screen", "mpfr"].map(|reference| {
            Program::without_gpu()
                .measure_rows(&format!("{} {options} --reference {reference}", format_definitions(&formulas)))
        });
        assert_all_decided(&screened);
        for (screened, exact) in screened.iter().zip(&exact) {
            for field in ["misrounded", "wrong_class", "max_distance"] {
                assert_eq!(screened[field], exact[field], "{field} of {}", format_label(screened));
            }
            assert!(parse_error_value(&screened["settled"]) < 100.0, "{}", format_label(screened));
        }
    }
}

#[test]
fn no_gradient_leaves_an_input_undecided() {
    let options = "--dtype bf16,f32,f64 --paths host --inputs bits --samples 512";
    assert_all_decided(&Program::without_gpu().measure_rows(&format!("{} {options}", format_definitions(&GRADIENTS))));
}

/// Asserts that every path of `paths` computes each of `CONSTRUCTS` in f32.
pub fn assert_constructs_compute(program: &Program, paths: &str) {
    let options = format!("{} --paths {paths} --inputs uniform --samples 1024", format_definitions(&CONSTRUCTS));
    for row in program.measure_rows(&options) {
        // XLA removes a cast to a narrower type and back, so its result lacks the intermediate rounding.
        let omits_rounding = row["path"] == "jax" && row["definition"].as_str().unwrap().contains("round_to");
        let max_rel = if omits_rounding { 0.1 } else { 1e-5 };
        let is_accurate =
            row["status"] == "ok" && row["wrong_class"] == 0 && parse_error_value(&row["max_rel"]) < max_rel;
        assert!(is_accurate, "{}: {} {}", format_label(&row), row["max_rel"], row["reason"]);
    }
}

#[test]
fn the_built_in_paths_compute_each_construct() {
    assert_constructs_compute(&Program::without_gpu(), "precise,host");
}

mod toolchain {
    use super::*;

    #[test]
    #[ignore = "needs the tools that .ci/run installs"]
    fn the_compilers_compute_each_construct() {
        assert_constructs_compute(&Program::with_tools(), "triton,tvm,mlir");
    }
}

#[test]
fn a_stored_formula_includes_the_definitions_that_it_calls() {
    let definitions = "--define 'mish=x*y' --define unused=x --define 'g=grad(mish(x, x))' --define 'h=g (x) + 1'";
    let program = Program::without_gpu();
    let rows = program.measure_rows(&format!("{definitions} --ops h --paths host --range 3..3 --out run"));
    let stored = rows[0]["definition"].as_str().unwrap();
    assert_eq!(stored, "let g(x) = let mish(x, y) = x*y; grad(mish(x, x)); g (x) + 1");
    assert_eq!(round_reference(&define(stored), &[3.0]), 7.0);

    // A later definition does not change what an earlier one calls.
    let ops = Op::define_all(&["a=elu(x)", "elu=2*x", "b=a(x) + elu(x)"]).unwrap();
    assert_eq!(round_reference(&ops[2], &[3.0]), 9.0);
}

#[test]
fn a_definition_hides_the_catalog_op_of_its_name() {
    let options = "--define exp=x*x --ops exp --paths precise,fast --samples 64 --inputs uniform";
    let rows = Program::without_gpu().measure_rows(options);
    let statuses: Vec<_> = rows.iter().map(|row| row["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, ["ok", "unavailable"]);
    assert_eq!((rows[0]["source"].as_str(), rows[0]["misrounded"].as_u64()), (Some("x * x"), Some(0)));
    assert!(rows[0]["bounds"].as_array().is_none_or(Vec::is_empty), "{}", rows[0]["bounds"]);
}

#[test]
fn a_bad_formula_gets_an_error_that_names_the_cause() {
    let doubling_values: String = (1..40).map(|index| format!("let a{index}=a{0}*a{0}+x;", index - 1)).collect();
    let doubling_calls: String = (1..30).map(|index| format!("let f{index}(x)=f{0}(f{0}(x));", index - 1)).collect();
    assert_eq!(define(&format!("let a0=x;{doubling_values}a39")).arity(), 1);
    let cases = [
        ("x < 1", "a comparison is not a number"),
        ("0 < x < 1 ? x : 0", "join comparisons with `&&`"),
        ("x ? 1 : 2", "expected a comparison"),
        ("x > 0 ? 1", "expected `:`"),
        ("let t = x t", "expected `;` at column 11"),
        ("let x = 2*x; x", "is an argument"),
        ("let t = x*x; let f(u) = t*u; f(x)", "unknown name \"t\"; the variables here are u"),
        ("(let t = x; t) + t", "unknown name \"t\""),
        ("let f(u, u) = u; f(x, x)", "distinct names"),
        ("let f(u) = u; f(x, y)", "f takes 1 argument(s), not 2"),
        ("let f(u) = f(u); f(x)", "unknown function \"f\""),
        ("clamp(x, 1)", "clamp takes 3"),
        ("grad(x*x, 2*x)", "one of x, y and z"),
        ("grad(expf(x))", "did you mean exp?"),
        ("grad(round_to(x, f16))", "round_to has no derivative"),
        ("round_to(x, f17)", "did you mean f16?"),
        ("round_to(x, i32)", "use rint"),
        ("rleu(x)", "did you mean relu?"),
        (&format!("let f0(x)=x*x+1;{doubling_calls}f29(x)"), "at most 4000"),
        (&("grad(".repeat(30) + "exp(sin(x))" + &")".repeat(30)), "at most 200 steps"),
    ];
    for (formula, expected) in cases {
        let message = Op::define(&format!("f={formula}")).unwrap_err().to_string();
        assert!(message.contains(expected), "{formula}: {message}");
    }
}
