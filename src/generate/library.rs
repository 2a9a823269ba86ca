//! Writes the unary kernels of the `generated` path as one CUDA header, each with its measured error and speed.

use rayon::prelude::*;

use super::header::KernelReport;
use crate::{
    approximation::{self, Goal, HALF_MAX_ULP},
    error::{Result, ensure, error},
    inputs::InputKind,
    ir::Kernel,
    measure::{Comparison, Observer},
    ops::Problem,
    paths::Builtin,
    results::Run,
};

pub fn has_function(problem: &Problem) -> bool {
    problem.op.arity() == 1
        && problem.out_dtype.is_none()
        && problem.is_plain()
        && approximation::has_general_kernel(&problem.op, problem.dtype)
}

/// The code for `problems`, with each one's comment lines from `describe`.
fn emit_code(problems: &[Problem], describe: impl Fn(&Problem) -> Result<String>) -> Result<String> {
    let kernels: Vec<_> =
        problems.par_iter().map(|problem| approximation::get_general_kernel(&problem.op, problem.dtype)).collect();
    let (mut inner_functions, mut public_functions) = (String::new(), String::new());
    for (problem, kernel) in problems.iter().zip(kernels) {
        let kernel = kernel.ok_or_else(|| error!(Internal, "the generator has no kernel for {problem}"))?;
        let inner_name = format!("{}_{}", problem.op.name, problem.dtype);
        inner_functions += &format!("{}\n", kernel.emit_cuda_function(&inner_name));
        let overloads =
            kernel.emit_cuda_overloads(&problem.op.name, &format!("ulpscope_detail::{inner_name}"), problem.dtype);
        public_functions += &format!("{}{overloads}\n", describe(problem)?);
    }
    Ok(format!(
        "#pragma once\n#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n\n{}\
         namespace ulpscope_detail {{\n\n{inner_functions}}} // namespace ulpscope_detail\n\n\
         namespace ulpscope {{\n\n{public_functions}}} // namespace ulpscope\n",
        Kernel::emit_cuda_intrinsics(&(inner_functions.clone() + &public_functions))
    ))
}

/// Measures each problem of `comparison` on every input, and returns the header and the run.
///
/// Fails if a kernel exceeds the error bound of the `generated` path.
pub fn measure_and_emit(comparison: &Comparison, observer: &mut dyn Observer) -> Result<(String, Run)> {
    let mut comparison =
        Comparison { paths: Some(vec![Builtin::Precise.into(), Builtin::Generated.into()]), ..comparison.clone() };
    comparison.inputs.kind = Some(InputKind::All);
    let run = comparison.run(observer)?;
    comparison.cancellation.check()?;
    let describe = |problem: &Problem| {
        let goal = Goal::MaxUlp(if problem.dtype.is_half() { HALF_MAX_ULP } else { 1.0 });
        let report = KernelReport::new(&run, problem, goal, None)?;
        ensure!(
            report.is_met(),
            Internal,
            "the generated kernel for {problem} does not have {goal}: {}",
            report.format_worst_error()
        );
        Ok(format!("// {problem}: {}.\n// {}\n", report.format_worst_error(), report.format_speed()))
    };
    let code = emit_code(&comparison.problems, describe)?;
    let preamble = format!(
        "// Drop-in device functions, such as ulpscope::gelu(x), for float, __half, __half2, __nv_bfloat16 and __nv_bfloat162.\n\
         // The maximum error of each was checked against MPFR on every input, and no result has the wrong class.\n\
         // Errors and speeds were measured on {}, with default compiler flags. --use_fast_math and --ftz flush subnormals.\n\
         // `ulpscope header` wrote this file. Do not edit it. MIT license.\n",
        run.rows[0].device
    );
    Ok((preamble + &code, run))
}

#[cfg(test)]
mod tests {
    mod long {
        use super::super::*;
        use crate::{number::Dtype, ops};

        #[test]
        #[ignore = "long; .ci/run runs it"]
        fn the_shipped_header_has_the_code_that_the_generator_emits() {
            let list_problems = |op| [Dtype::F32, Dtype::F16, Dtype::Bf16].map(|dtype| Problem::new(op, dtype, None));
            let problems: Vec<Problem> =
                ops::get_catalog().iter().flat_map(list_problems).flatten().filter(has_function).collect();
            let expected = emit_code(&problems, |_| Ok(String::new())).unwrap();
            let shipped =
                std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/include/ulpscope_math.cuh")).unwrap();
            let actual: Vec<&str> = shipped.lines().filter(|line| !line.starts_with("//")).collect();
            let difference = actual.iter().zip(expected.lines()).find(|(actual, expected)| *actual != expected);
            assert_eq!(
                (difference, actual.len()),
                (None, expected.lines().count()),
                "run `reports/remake header` on a GPU"
            );
        }
    }
}
