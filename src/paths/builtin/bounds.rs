//! Selects the error bounds that NVIDIA documents for a built-in path and its switches.

use super::forms::CudaForms;
use crate::{
    number::Dtype,
    ops::{
        Problem,
        bounds::{self, Bound, Form},
    },
    paths::{Builtin, Switch, Target},
};

pub(super) fn select_bounds(builtin: Builtin, switches: &[Switch], problem: &Problem, target: Target) -> Vec<Bound> {
    let flushes_subnormals = problem.dtype != Dtype::F64 && Switch::Ftz.is_enabled_by(switches);
    let form = select_form(builtin, switches, problem, target);
    form.map_or(Vec::new(), |form| bounds::find_cuda_bounds(&problem.op.name, problem.dtype, form, flushes_subnormals))
}

fn select_form(builtin: Builtin, switches: &[Switch], problem: &Problem, target: Target) -> Option<Form> {
    let forms = CudaForms::get(&problem.op);
    let is_enabled_for = |switch: Switch, dtype: Dtype| problem.dtype == dtype && switch.is_enabled_by(switches);
    let has_intrinsic = forms.libdevice_fast.is_some() && forms.meets_min_nvrtc(target);
    let approximation = forms.approximated_by.filter(|&switch| is_enabled_for(switch, Dtype::F32));
    match builtin {
        Builtin::Fast | Builtin::LibdeviceFast => Some(Form::Fast),
        Builtin::Precise if forms.fast_math_affects_bf16 && is_enabled_for(Switch::FastMath, Dtype::Bf16) => None,
        Builtin::Precise if has_intrinsic && is_enabled_for(Switch::FastMath, Dtype::F32) => Some(Form::Fast),
        Builtin::Precise if approximation.is_some() => Some(Form::Approx),
        // The libdevice division functions have an explicit rounding mode, so `+approx-div` does not affect them.
        Builtin::Libdevice if approximation == Some(Switch::ApproxSqrt) => Some(Form::Approx),
        Builtin::Precise | Builtin::Libdevice => Some(Form::Precise),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn switches_select_the_documented_form() {
        let cases = [
            (Builtin::Precise, Switch::FastMath, "exp", Dtype::F32, Some(Form::Fast)),
            (Builtin::Precise, Switch::FastMath, "exp", Dtype::F64, Some(Form::Precise)),
            (Builtin::Precise, Switch::FastMath, "rcp", Dtype::F32, Some(Form::Approx)),
            (Builtin::Precise, Switch::FastMath, "cos", Dtype::Bf16, None),
            (Builtin::Libdevice, Switch::ApproxDiv, "div", Dtype::F32, Some(Form::Precise)),
            (Builtin::Libdevice, Switch::ApproxSqrt, "sqrt", Dtype::F32, Some(Form::Approx)),
        ];
        for (builtin, switch, op, dtype, expected) in cases {
            let problem = Problem::named(op, dtype).unwrap();
            assert_eq!(select_form(builtin, &[switch], &problem, Target::NEWEST), expected, "{builtin:?} {problem}");
        }
    }
}
