//! The generator's kernels, as CUDA functions.

use super::{
    Switch,
    harness::{CudaFunction, Declaration},
};
use crate::{
    approximation,
    error::{Result, ensure, error},
    ir::Kernel,
    ops::Problem,
};

/// The source of the `generated` path's kernel, which is valid for all inputs. Fitting it takes up to seconds.
pub(super) fn emit_general_source(problem: &Problem) -> Result<String> {
    let (op, dtype) = (&problem.op, problem.dtype);
    ensure!(approximation::supports_dtype(dtype), Unavailable, "the generator makes no {dtype} kernels");
    // The caller holds a cache's lock. A thread of the global pool that helped with the fit could steal a job that waits
    // for that lock, so the fit gets its own pool, and the caller blocks without stealing.
    let pool =
        rayon::ThreadPoolBuilder::new().build().map_err(|cause| error!(Internal, "cannot start threads: {cause}"))?;
    let fit_kernel = || pool.install(|| approximation::get_general_kernel(op, dtype));
    std::thread::scope(|scope| scope.spawn(fit_kernel).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        .map(|kernel| emit_source(kernel, problem))
        .ok_or_else(|| error!(Unavailable, "the generator has no {dtype} {} for all inputs", op.name))
}

pub(super) fn emit_source(kernel: &Kernel, problem: &Problem) -> String {
    kernel.emit_cuda(&problem.op.get_function_name(), problem.dtype)
}

/// Calls the function that `code` defines.
pub(super) fn create_function(code: String, switches: &[Switch], problem: &Problem) -> CudaFunction {
    let call = format!("{}({})", problem.op.get_function_name(), problem.op.format_parameters());
    CudaFunction::new(call, vec![Declaration::Source(code)], switches)
}

/// Calls the function of [`emit_source`] and, for a 16-bit type, its packed overload.
pub(super) fn create_kernel_function(code: String, switches: &[Switch], problem: &Problem) -> CudaFunction {
    let function = create_function(code, switches, problem);
    CudaFunction { packed_body: problem.dtype.is_half().then(|| function.body.clone()), ..function }
}
