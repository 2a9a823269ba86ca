//! Chooses the route of a sweep of consecutive inputs, and compiles its kernels.

use std::sync::Arc;

use crate::{
    abi::RUN_TILE,
    accuracy::{EvaluationContext, gpu::write_configuration},
    error::{Result, error},
    gpu::{Compiled, Compiler, TranslationUnit, sources},
    inputs::InputKind,
    number::Dtype,
    paths::{BuiltKernel, compile_with_inlined_kernels},
    util::names,
};

/// The environment variable that forces a route.
pub const ROUTE_VARIABLE: &str = "ULPSCOPE_SWEEP_ROUTE";
/// On fewer inputs, the general evaluator takes under a millisecond for each path.
const MIN_INPUT_COUNT: u64 = 1 << 26;

/// How outputs reach the statistics. The first two routes are for consecutive inputs. Each falls back to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Route {
    /// One kernel computes the outputs of every path, and accumulates regular runs.
    Fused,
    /// The paths' own kernels write their outputs, and another accumulates regular runs.
    Memory,
    /// The general evaluator takes every input, and random ones are first grouped by binade.
    Sorted,
    /// The general evaluator takes every input, in the order of their indices.
    General,
}

impl Route {
    pub(in crate::accuracy) fn read_forced() -> Result<Option<Self>> {
        std::env::var(ROUTE_VARIABLE).ok().map(|name| names::parse_variant(ROUTE_VARIABLE, &name)).transpose()
    }
}

/// The compiled kernels of cuda/runs.
pub struct RunCode {
    pub route: Route,
    pub(super) expansion: Arc<Compiled>,
    pub(super) accumulation: Arc<Compiled>,
}

/// The source that expands the reference, if the context's inputs and op allow runs.
fn get_expansion_unit(context: &EvaluationContext, min_input_count: u64) -> Option<TranslationUnit> {
    let (problem, inputs) = (&context.problem, &context.inputs);
    let is_consecutive = inputs.kind == InputKind::All && context.has_intervals;
    let has_formats = problem.argument_types()[context.axis] == Dtype::F32
        && problem.is_plain()
        && !context.reference.result.is_integer()
        && context.reference.arguments.iter().chain([&context.reference.result]).all(|format| format.byte_count() <= 4);
    if !is_consecutive || !has_formats || inputs.count() < min_input_count {
        return None;
    }
    let functions = context.reference.program.write_expansion(context.axis)?;
    let configuration = write_configuration(problem, context.axis, context.get_evaluator_kernel());
    let source = sources::expand_includes(&format!("{functions}{configuration}#include \"runs/expand.cu\"\n"));
    Some(TranslationUnit { source, ..TranslationUnit::default() })
}

/// The kernel that inlines `kernels`, or else the one that reads a path's outputs from memory.
fn compile_accumulation(
    compiler: &Compiler,
    context: &EvaluationContext,
    kernels: Option<&[&BuiltKernel]>,
) -> Result<Arc<Compiled>> {
    let source = sources::expand_includes(&format!(
        "#include \"common/formats.cuh\"\n{}constexpr int PATH_COUNT = {};\nconstexpr bool IS_FUSED = {};\n\
         __device__ u32 call_path(int path, u32 x, u32 y, u32 z);\n#include \"runs/accumulate.cu\"\n",
        write_configuration(&context.problem, context.axis, context.get_evaluator_kernel()),
        kernels.map_or(1, <[_]>::len),
        kernels.is_some(),
    ));
    match kernels {
        Some(kernels) => compile_with_inlined_kernels(compiler, kernels, &source),
        None => compiler.compile(&TranslationUnit { source, ..TranslationUnit::default() }),
    }
}

impl RunCode {
    /// The code of the first route from `route` on that applies. `None` is the general route. A forced route never
    /// falls back.
    pub fn compile(
        compiler: &Compiler,
        context: &EvaluationContext,
        kernels: &[&BuiltKernel],
        route: Route,
    ) -> Result<Option<Self>> {
        let forced_route = Route::read_forced()?;
        let route = forced_route.unwrap_or(route);
        if matches!(route, Route::Sorted | Route::General) {
            return Ok(None);
        }
        let min_input_count = if forced_route.is_some() { RUN_TILE.into() } else { MIN_INPUT_COUNT };
        let Some(unit) = get_expansion_unit(context, min_input_count) else {
            let create_error = |_| {
                error!(
                    InvalidArgument,
                    "{ROUTE_VARIABLE}={route} needs at least {RUN_TILE} consecutive f32 inputs, \
                     and an op with four derivatives, with no small format and no other modes"
                )
            };
            return forced_route.map_or(Ok(None), |route| Err(create_error(route)));
        };
        let compile_route =
            || match (route == Route::Fused).then(|| compile_accumulation(compiler, context, Some(kernels))) {
                Some(fused) if fused.is_ok() || forced_route.is_some() => (Route::Fused, fused),
                _ => (Route::Memory, compile_accumulation(compiler, context, None)),
            };
        let (expansion, (route, accumulation)) = rayon::join(|| compiler.compile(&unit), compile_route);
        Ok(Some(Self { route, expansion: expansion?, accumulation: accumulation? }))
    }
}
