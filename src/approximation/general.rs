//! The kernels of the `generated` path, which are valid for all inputs.

use std::sync::OnceLock;

use strum::EnumCount;

use super::{
    CatalogOp, Goal, Task,
    templates::{all_inputs::Precision, double, single},
};
use crate::{
    ir::{Kernel, Sfu},
    number::Dtype,
    ops::{Op, Problem},
};

/// The error budget of the path's 16-bit kernels. Its f32 kernels are within 1 ULP.
pub const HALF_MAX_ULP: f64 = 0.52;
/// The coefficient sets that the path scores for a 16-bit kernel that nearly meets the budget.
const SCORED_SET_COUNT: usize = 1 << 13;
const DTYPES: [Dtype; 3] = [Dtype::F32, Dtype::F16, Dtype::Bf16];

/// Whether the generator makes kernels for `dtype`.
pub fn supports_dtype(dtype: Dtype) -> bool {
    DTYPES.contains(&dtype)
}

/// Whether [`get_general_kernel`] has a kernel, found without fitting it.
pub fn has_general_kernel(op: &Op, dtype: Dtype) -> bool {
    CatalogOp::from_op(op).is_some_and(|op| supports_dtype(dtype) && (dtype.is_half() || single::has_kernel(op)))
}

/// The kernel for all inputs of a catalog op. The first call fits it.
pub fn get_general_kernel(op: &Op, dtype: Dtype) -> Option<&'static Kernel> {
    static KERNELS: [[OnceLock<Kernel>; DTYPES.len()]; CatalogOp::COUNT] =
        [const { [const { OnceLock::new() }; _] }; _];
    let catalog_op = CatalogOp::from_op(op)?;
    let cell = &KERNELS[catalog_op as usize][DTYPES.iter().position(|&other| other == dtype)?];
    if let Some(kernel) = cell.get() {
        return Some(kernel);
    }
    // The fit runs outside the cell's lock: it uses the thread pool, whose other jobs may request the same kernel.
    let kernel = match catalog_op {
        _ if dtype == Dtype::F32 => single::build_kernel(catalog_op)?,
        CatalogOp::Div => {
            let precision = Precision { dtype, result_format: dtype.format(), tolerance: 0.0 };
            Kernel::build(|[x, y]| precision.build_quotient(Some(x), y))
        }
        _ => {
            let problem = Problem::new(op, dtype, None).ok()?;
            let task = Task::new(&problem, f64::NEG_INFINITY..=f64::INFINITY, Goal::MaxUlp(HALF_MAX_ULP)).ok()?;
            Task { scored_set_count: SCORED_SET_COUNT, ..task }.search_all_input_templates()?.kernel
        }
    };
    Some(cell.get_or_init(|| kernel))
}

/// `kernel` with each f32 SFU instruction replaced by a kernel of IEEE operations.
pub(super) fn replace_sfu(kernel: &Kernel) -> Kernel {
    static REPLACEMENTS: [OnceLock<Kernel>; CatalogOp::COUNT] = [const { OnceLock::new() }; _];
    let get_replacement = |function: Sfu| {
        let op = match function {
            Sfu::Rcp => CatalogOp::Rcp,
            Sfu::Sqrt => CatalogOp::Sqrt,
            Sfu::Rsqrt => CatalogOp::Rsqrt,
            Sfu::Ex2 => CatalogOp::Exp2,
            Sfu::Lg2 => CatalogOp::Log2,
            Sfu::Sin => CatalogOp::Sin,
            Sfu::Cos => CatalogOp::Cos,
            Sfu::Tanh => CatalogOp::Tanh,
        };
        let build = || {
            single::build_kernel(op).filter(|kernel| !kernel.uses_sfu()).unwrap_or_else(|| double::build_kernel(op, 0))
        };
        REPLACEMENTS[op as usize].get_or_init(build)
    };
    Kernel::build_with_arity(kernel.arity, |arguments| {
        kernel.inline_with(arguments, |operand, function| get_replacement(function).inline(&[operand]))
    })
}
