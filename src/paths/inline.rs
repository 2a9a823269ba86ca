//! Turns the functions of several kernels into inline assembly, for one kernel that calls them all.

use std::fmt::Write;

use super::{
    BuiltKernel, Entry,
    ptx::{self, ScalarType, Signature},
};
use crate::{
    error::{Result, ensure, error},
    gpu::{Compiled, Compiler, TranslationUnit},
};

/// The function of cuda/harness/harness.cu.
const FUNCTION_NAME: &str = "ulpscope_function";
/// PTX with which a function could affect, or wait for, the other threads of the kernel that inlines it.
const COOPERATIVE_PTX: [&str; 7] = [".shared", ".sync", "bar.", "barrier", "st.global", "atom.", "red."];

/// The source of one call of a kernel's function, on bit patterns.
#[derive(Clone, Debug)]
pub struct FunctionSource {
    pub(super) unit: TranslationUnit,
    /// The PTX of the tables and functions that its inline assembly references.
    pub(super) linked_ptx: String,
}

/// The names of the variables and functions in `definitions` that are not external.
fn list_symbols(definitions: &str) -> Vec<&str> {
    fn parse_symbol(line: &str) -> Option<&str> {
        let declaration = line.trim_start_matches(".visible ").trim_start_matches(".weak ");
        if let Some(header) = declaration.strip_prefix(".func") {
            let after_result = header.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')'));
            return after_result.map_or(header, |(_, rest)| rest).split(['(', ';']).next().map(str::trim);
        }
        let variable = declaration.strip_prefix(".global ").or_else(|| declaration.strip_prefix(".const "))?;
        variable.split([';', '[', '=']).next()?.split_whitespace().last()
    }
    definitions.lines().filter_map(parse_symbol).collect()
}

impl BuiltKernel {
    /// The PTX definitions of the kernel's function, compiled alone with the kernel's flags.
    fn compile_function(&self, compiler: &Compiler) -> Result<String> {
        let source = self.function.as_ref().filter(|_| matches!(self.entry, Entry::Map));
        let (source, hash) = source.zip(self.compute_hash()).ok_or_else(|| {
            error!(Unavailable, "{} has an entry point or a compiler of its own", self.description.source)
        })?;
        let definitions = compiler.get_or_generate_source(&format!("function {hash} {:?}", source.unit), || {
            Ok(source.linked_ptx.clone() + &ptx::extract_definitions(&compiler.compile(&source.unit)?.ptx))
        })?;
        let cooperative = COOPERATIVE_PTX.iter().find(|text| definitions.contains(**text));
        ensure!(
            cooperative.is_none(),
            Unavailable,
            "{} uses `{}`",
            self.description.source,
            cooperative.unwrap_or(&"")
        );
        Ok(definitions)
    }
}

/// Compiles `source` after a definition of `u32 call_path(int path, u32 x, u32 y, u32 z)`, which inlines the function of
/// each of `kernels`. ptxas may contract its arithmetic differently there, so the caller must check the outputs.
pub(crate) fn compile_with_inlined_kernels(
    compiler: &Compiler,
    kernels: &[&BuiltKernel],
    source: &str,
) -> Result<std::sync::Arc<Compiled>> {
    use rayon::prelude::*;
    let functions: Vec<String> =
        kernels.par_iter().map(|kernel| kernel.compile_function(compiler)).collect::<Result<_>>()?;
    let (mut prelude, mut linked_ptx, mut calls) = (String::new(), String::new(), String::new());
    for (index, function) in functions.iter().enumerate() {
        let rename =
            |definitions: String, name| ptx::rename_function(&definitions, name, &format!("path{index}_{name}"));
        let mut definitions = list_symbols(function).into_iter().fold(function.clone(), rename);
        let name = format!("path{index}_{FUNCTION_NAME}");
        let _ = writeln!(calls, "    if (path == {index}) return {name}(x, y, z);");
        let signature = Signature { name, parameters: vec![ScalarType::U32; 3], result: ScalarType::U32 };
        prelude += &ptx::lift_function(&mut definitions, &signature)?;
        linked_ptx += &definitions;
    }
    let unit = TranslationUnit {
        source: format!(
            "{prelude}__device__ __forceinline__ unsigned call_path(int path, unsigned x, unsigned y, unsigned z) {{\n\
             {calls}    return 0;\n}}\n{source}"
        ),
        needs_linking: !linked_ptx.trim().is_empty(),
        ..TranslationUnit::default()
    };
    let compiled = compiler.compile(&unit)?;
    if unit.needs_linking {
        compiler.prepare_ptx(&ptx::splice_definitions(&compiled.ptx, &linked_ptx)?)
    } else {
        Ok(compiled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_are_the_variables_and_functions_that_a_module_defines() {
        let definitions = ".extern .func (.param .b32 func_retval0) vprintf\n.global .align 4 .b8 table[4] = {1, 2};\n\
                           .visible .const .f32 scale;\n.visible .func  (.param .b32 func_retval0) f(\n\t.local .b8 depot[4];\n\
                           .func g\n";
        assert_eq!(list_symbols(definitions), ["table", "scale", "f", "g"]);
    }
}
