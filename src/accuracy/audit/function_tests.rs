//! Tests the balls of the special functions against MPFR, on the CPU's screen.

use super::*;
use crate::{
    accuracy::host_reference::HostReference,
    expr::Screen,
    inputs::{InputKind, InputSpec},
    number::Dtype,
    ops::{Op, Problem},
};

/// Each function, with the inputs at which it changes its method, or has a zero, a pole or the edge of its domain.
const FUNCTIONS: [(&str, &[f64]); 17] = [
    ("erfinv(x)", &[0.5, 1.0]),
    ("erfcinv(x)", &[0.5, 1.0, 1.5, 2.0]),
    ("erfcx(x)", &[9.3e-10, 2.5, 9.3, 24.5, 26.6]),
    ("j0(x)", &[0.25, 0.5, 2.404_825_557_695_773, 24.352_471_530_749_3, 26.0, 64.0, 65.189_964_800_206_86]),
    ("j1(x)", &[0.25, 0.5, 3.831_705_970_207_512_5, 26.0, 64.0]),
    ("y0(x)", &[0.25, 0.5, 0.893_576_966_279_167_5, 26.0, 64.0]),
    ("y1(x)", &[0.25, 0.5, 2.197_141_326_031_017, 26.0, 64.0]),
    ("i0(x)", &[0.25, 0.5, 40.0, 64.0, 620.0, 713.0]),
    ("i1(x)", &[0.25, 0.5, 40.0, 64.0, 620.0, 713.0]),
    ("tgamma(x)", &[1.0, 16.0, 171.6, 180.5]),
    ("lgamma(x)", &[1.0, 2.0, 2.457_024_738_220_800_6, 16.0]),
    ("digamma(x)", &[9.3e-10, 0.504_083_008_264_455_4, 1.461_632_144_968_362_2, 10.0, 16.0]),
    ("trigamma(x)", &[9.3e-10, 10.0, 16.0]),
    ("sinc(x)", &[3.05e-5, 0.125, 0.25, 1.0]),
    ("remainder(x, 3)", &[1.5, 3.0]),
    ("copysign(x - 1, x)", &[1.0]),
    ("nextafter(x/3, 2)", &[1.0, 2.0]),
];

/// Both signs of each of `points` and of its neighbors, the special values, and random bit patterns.
fn list_inputs(problem: &Problem, points: &[f64]) -> Vec<f64> {
    let spec = InputSpec { kind: Some(InputKind::Mixed), samples: Some(100), ..InputSpec::default() };
    let (format, parts) = (problem.dtype.format(), spec.resolve(problem, 0).unwrap().parts);
    let sampled =
        parts.iter().flat_map(|part| part.indices.clone().map(|index| format.widen(part.get_input(index)[0])));
    let factors = [0.9, 0.9995, 1.0, 1.000_000_1, 1.1].into_iter().flat_map(|factor| [factor, -factor]);
    let near = factors.flat_map(|factor| points.iter().map(move |point| format.widen(format.round(point * factor))));
    sampled.chain(near).collect()
}

fn create_problem(reference: &str, dtype: Dtype) -> Problem {
    let op = Op { range: "-4..4".into(), reference: Some(reference.into()), ..Op::default() };
    Problem::new(&op, dtype, None).unwrap()
}

fn compute_balls(problem: &Problem, inputs: &[f64]) -> Vec<AuditSample> {
    let context = EvaluationContext::new(problem, InputSpec::default().resolve(problem, 1).unwrap(), 0).unwrap();
    let create_sample =
        |&x: &f64| AuditSample { args: [problem.dtype.format().round(x), 0, 0], ..AuditSample::zeroed() };
    let mut samples: Vec<AuditSample> = inputs.iter().map(create_sample).collect();
    HostReference::new(&context, Screen::of(problem.dtype)).fill_audit_samples(&mut samples);
    samples
}

/// `call` with `argument` in place of x.
fn substitute_argument(call: &str, argument: &str) -> String {
    let (name, arguments) = call.split_once('(').unwrap();
    format!("{name}({}", arguments.replace('x', &format!("({argument})")))
}

#[test]
fn exact_and_inexact_arguments_pass_the_audit() {
    FUNCTIONS.par_iter().for_each(|&(call, points)| {
        for (dtype, argument) in
            [Dtype::F32, Dtype::F64].into_iter().flat_map(|dtype| [(dtype, "x"), (dtype, "x*(1 + 2^-70/3)")])
        {
            let problem = create_problem(&substitute_argument(call, argument), dtype);
            let reference = problem.reference().unwrap();
            for sample in compute_balls(&problem, &list_inputs(&problem, points)) {
                assert!(sample.agrees_with(&reference), "{call} at {argument} in {dtype}: {sample:x?}");
                assert!(argument != "x" || reference.truth(&sample.args).is_some(), "{call} in {dtype}: {sample:x?}");
            }
        }
    });
}

#[test]
fn a_ball_covers_the_values_at_both_ends_of_its_argument() {
    FUNCTIONS.par_iter().for_each(|&(call, points)| {
        for dtype in [Dtype::F32, Dtype::F64] {
            let mut bounded_count = 0;
            for radius in ["x*2^-70", "x*2^-40", "x*2^-22", "x*2^-10", "0.01", "1"] {
                let problem = create_problem(&substitute_argument(call, &format!("x + within({radius})")), dtype);
                let ends = ["-", "+"].map(|sign| {
                    create_problem(&substitute_argument(call, &format!("x {sign} 0.999*{radius}")), dtype)
                        .reference()
                        .unwrap()
                });
                let mut inputs = list_inputs(&problem, points);
                inputs.retain(|x| x.is_finite());
                for sample in compute_balls(&problem, &inputs).iter().filter(|sample| sample.m.is_finite()) {
                    bounded_count += 1;
                    for end in &ends {
                        let x = Real::exact(end.decode_input(&sample.args)[0]);
                        assert!(
                            sample.covers(&end.program.enclose(&[x], 128)),
                            "{call} ± {radius} in {dtype}: {sample:x?}"
                        );
                    }
                }
            }
            assert!(bounded_count >= 5, "{call} in {dtype} has only {bounded_count} bounded balls");
        }
    });
}
