//! The built-in kernels that depend on the rounding mode: casts, and the arithmetic that has an intrinsic for each mode.

use crate::{
    error::{Result, bail, ensure},
    number::{Dtype, Rounding},
    ops::Problem,
    paths::{
        Builtin, Switch, Target,
        conversion::{Conversion, get_intrinsic_suffix},
        harness::{CudaFunction, Declaration},
        ptx::{ScalarType, Signature},
    },
};

/// Each op with the stems of its f32 and f64 intrinsics.
const INTRINSIC_STEMS: [(&str, &str, &str); 7] = [
    ("add", "fadd", "dadd"),
    ("sub", "fsub", "dsub"),
    ("mul", "fmul", "dmul"),
    ("div", "fdiv", "ddiv"),
    ("rcp", "frcp", "drcp"),
    ("sqrt", "fsqrt", "dsqrt"),
    ("fma", "fmaf", "fma"),
];

fn create_cast(builtin: Builtin, switches: &[Switch], problem: &Problem, target: Target) -> Result<CudaFunction> {
    let conversion = Conversion::new(problem.dtype, problem);
    let form = match builtin {
        Builtin::Precise => conversion.select_function()?,
        Builtin::Cvt => conversion.select_instruction(target)?,
        _ => bail!(Unavailable, "cast has the built-in paths precise and cvt"),
    };
    Ok(CudaFunction { body: form.expression, ..CudaFunction::new(form.source, Vec::new(), switches) })
}

/// The intrinsic of a directed mode, such as `__fadd_rz`, if the op has one.
fn create_directed_intrinsic(builtin: Builtin, switches: &[Switch], problem: &Problem) -> Option<CudaFunction> {
    let suffix = get_intrinsic_suffix(problem.rounding).filter(|_| problem.rounding != Rounding::NearestEven)?;
    let &(_, f32_stem, f64_stem) = INTRINSIC_STEMS.iter().find(|(name, ..)| problem.is_catalog_op(name))?;
    let (stem, scalar_type) = match problem.get_compute_type() {
        Dtype::F32 => (f32_stem, ScalarType::F32),
        Dtype::F64 => (f64_stem, ScalarType::F64),
        // Two roundings in one direction equal one.
        Dtype::F16 | Dtype::Bf16 if problem.out_dtype.is_none() => (f32_stem, ScalarType::F32),
        _ => return None,
    };
    let (name, prelude) = match builtin {
        Builtin::Precise => (format!("__{stem}_{suffix}"), Vec::new()),
        Builtin::Libdevice => {
            let (name, parameters) = (format!("__nv_{stem}_{suffix}"), vec![scalar_type; problem.op.arity()]);
            (name.clone(), vec![Declaration::Extern(Signature { name, parameters, result: scalar_type })])
        }
        _ => return None,
    };
    let call = format!("{name}({})", problem.op.format_parameters());
    Some(CudaFunction::new(call, prelude, switches).widen_half_arguments(problem))
}

/// `None` if the kernel of `builtin` is the op's usual one.
pub(super) fn create_function(
    builtin: Builtin,
    switches: &[Switch],
    problem: &Problem,
    target: Target,
) -> Result<Option<CudaFunction>> {
    if problem.is_cast() {
        return create_cast(builtin, switches, problem, target).map(Some);
    }
    ensure!(builtin != Builtin::Cvt, Unavailable, "cvt has only the op cast");
    Ok(create_directed_intrinsic(builtin, switches, problem))
}
