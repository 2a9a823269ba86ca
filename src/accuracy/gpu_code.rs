//! Compiles the GPU's evaluator and its audit, each only with what a sweep needs, and both at once.

use std::sync::Arc;

use super::{EvaluationContext, EvaluatorKernel, get_evaluator_unit, gpu::can_sort_inputs};
use crate::{
    error::Result,
    execution::GpuBackend,
    expr::Screen,
    gpu::{Compiled, Compiler, Module, TranslationUnit, Version},
    inputs::InputKind,
    paths::Toolchain,
    util::trace,
};

/// By default, ptxas allocates registers across all calls at once, which for the refinement stages takes three to five
/// times as long as compiling each function alone. CUDA 12.9 added the option.
const REFINEMENT_FLAG: (Version, &str) = (Version(12, 9), "--ptxas-options=--Ofast-compile=min");

pub(super) struct EvaluatorModules {
    pub evaluator: Module,
    pub audit: Module,
}

/// The evaluator and its audit.
fn list_units(compiler: &Compiler, context: &EvaluationContext, screen: Screen) -> Result<[TranslationUnit; 2]> {
    let get_unit = |kernel| {
        let mut unit = get_evaluator_unit(&context.problem, screen, context.axis, kernel)?;
        if screen.has_refinement() && compiler.nvrtc.version >= REFINEMENT_FLAG.0 {
            unit.flags.push(REFINEMENT_FLAG.1.into());
        }
        Ok::<_, crate::Error>(unit)
    };
    let mut evaluator = get_unit(context.get_evaluator_kernel())?;
    if context.inputs.kind != InputKind::All && !can_sort_inputs(context)? {
        evaluator.flags.push("-DULPSCOPE_UNORDERED".into());
    }
    Ok([evaluator, get_unit(EvaluatorKernel::Audit)?])
}

fn compile_units(compiler: &Compiler, [evaluator, audit]: &[TranslationUnit; 2]) -> Result<[Arc<Compiled>; 2]> {
    // A thread of rayon's pool must not wait seconds for a compiler, since MPFR's work would queue behind it.
    std::thread::scope(|scope| {
        let audit = scope.spawn(|| compiler.compile(audit));
        Ok([compiler.compile(evaluator)?, audit.join().expect("the compiler does not panic")?])
    })
}

impl EvaluatorModules {
    pub fn load(gpu: &GpuBackend, context: &EvaluationContext, screen: Screen) -> Result<Self> {
        let _span = trace::start_span("load evaluator");
        let (device, compiler) = (&gpu.device, &gpu.toolchain.compiler);
        let [evaluator, audit] = compile_units(compiler, &list_units(compiler, context, screen)?)?;
        Ok(Self { evaluator: device.load_module(&evaluator.cubin)?, audit: device.load_module(&audit.cubin)? })
    }
}

/// Puts the evaluator that a sweep starts with into the compiler's cache.
///
/// If `is_speculative`, and the op is a formula that has not been compiled before, each level of refinement compiles at
/// the same time, on a thread that may outlive the sweep.
pub fn precompile_evaluator(
    toolchain: &Arc<Toolchain>,
    context: &EvaluationContext,
    is_speculative: bool,
) -> Result<()> {
    let (compiler, mut screen) = (&toolchain.compiler, Screen::of(context.problem.dtype));
    let units = list_units(compiler, context, screen)?;
    if is_speculative && context.is_formula() && !compiler.is_on_disk(&units[0]) {
        while let Some(refined) = context.reference.program.refine_screen(screen) {
            let (toolchain, units) = (Arc::clone(toolchain), list_units(compiler, context, refined)?);
            std::thread::spawn(move || drop(compile_units(&toolchain.compiler, &units)));
            screen = refined;
        }
    }
    compile_units(compiler, &units).map(drop)
}
