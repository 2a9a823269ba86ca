//! A device function, a functor or a `__global__` kernel in a CUDA source file.

use std::path::Path;

use super::{
    BuildRequest, MAX_FILE_BYTES, format_line_directive, format_location,
    launch::CompiledFunction,
    prototype::{Parameter, Prototype, demangle_symbol},
    ptx_module,
    signature::{Argument, CallSignature},
    syntax::{get_unqualified_name, split_list, split_words},
};
use crate::{
    error::{Context, Error, Result, bail, error},
    gpu::{Nvcc, TranslationUnit, parse_compiler_version, sources, toolkit},
    number::ARGUMENTS,
    paths::{
        BuiltKernel, Description, Switch,
        harness::{CudaFunction, Declaration, format_dtype_includes, get_c_type},
    },
    util::{compute_digest, files::read_text},
};

/// The variable whose initializer, in PTX, is the symbol of the user's function.
const PROBE_VARIABLE: &str = "ulpscope_probe_address";
/// The kernel template whose mangled name encodes the type of the user's function.
const PROBE_KERNEL: &str = "ulpscope_probe_type";

/// A function of a source file, with one compiler.
struct SourceBuilder<'a> {
    file: &'a Path,
    content: &'a str,
    /// A C++ expression, in which `T` is the type of the dtype.
    function: &'a str,
    flags: &'a [String],
    switches: &'a [Switch],
    /// `None` selects NVRTC.
    nvcc: Option<&'a Nvcc>,
    request: &'a BuildRequest<'a>,
}

/// Whether `content` declares a `__global__` function named `name`.
fn declares_kernel(content: &str, name: &str) -> bool {
    let has_name_in_header =
        |rest: &str| rest.split(['{', ';']).next().is_some_and(|text| split_words(text).any(|word| word == name));
    content.split("__global__").skip(1).any(has_name_in_header)
}

/// Undefines the user's macros that could replace a name of the harness, such as `N` or `WIDTH`.
fn format_undefinitions() -> String {
    let harness = sources::get_source("harness/harness.cu");
    let is_macro_name =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_uppercase()) && !word.starts_with("ULPSCOPE");
    let code = harness.lines().filter_map(|line| line.split("//").next());
    let names: std::collections::BTreeSet<&str> = code.flat_map(split_words).filter(is_macro_name).collect();
    names.into_iter().flat_map(|name| ["#undef ", name, "\n"]).collect()
}

impl SourceBuilder<'_> {
    /// The user's file, after the C headers that NVRTC substitutes.
    fn format_prelude(&self) -> String {
        let file_name = self.file.to_string_lossy();
        let user_source = match self.nvcc {
            // An #include resolves the file's own includes and its `#pragma once`. The digest is for the cache key.
            Some(_) => format!("#include \"{file_name}\" // {}", compute_digest(&[self.content.as_bytes()])),
            None => format_line_directive(&file_name) + self.content,
        };
        let line_directive = format_line_directive(&format!("--kernel {}", self.request.kernel_name));
        format!("#include <math.h>\n#include <float.h>\n#include <stdint.h>\n{user_source}\n{line_directive}")
    }

    /// The recorded flags. [`Self::get_compiler_flags`] adds those that are specific to this machine.
    fn get_recorded_flags(&self) -> Vec<String> {
        [Switch::to_nvrtc_flags(self.switches), self.flags.into()].concat()
    }

    fn get_compiler_flags(&self) -> Vec<String> {
        let directory = self.file.parent().filter(|_| self.nvcc.is_none());
        let include_flag = directory.map(|directory| format!("--include-path={}", directory.display()));
        self.get_recorded_flags().into_iter().chain(include_flag).collect()
    }

    fn create_description(&self, ptx: &str) -> Description {
        let compiler_name = if self.nvcc.is_some() { "nvcc" } else { "nvrtc" };
        let version = parse_compiler_version(ptx).unwrap_or("unknown");
        Description {
            source: format_location(self.file, self.function),
            flags: self.get_recorded_flags(),
            tools: [(compiler_name.into(), version.into())].into(),
            ..Description::default()
        }
    }

    /// Defines `ulpscope_invoke`, which calls the function or an instance of the functor with `signature`.
    fn format_invocation(&self, signature: &CallSignature) -> String {
        let (problem, function) = (self.request.problem, self.function);
        let format_argument = |argument: &Argument| match *argument {
            Argument::InPlace(index) => ARGUMENTS[index].into(),
            _ => argument.to_string(),
        };
        let arguments = signature.positional.iter().map(format_argument).collect::<Vec<_>>().join(", ");
        let in_place_input = signature.positional.iter().find_map(|argument| match *argument {
            Argument::InPlace(index) => Some(ARGUMENTS[index]),
            _ => None,
        });
        let has_output = signature.positional.iter().any(|argument| argument.contains_variable("out"));
        let result = in_place_input.or(has_output.then_some("out"));
        let format_body =
            |call: &str| result.map_or(format!("return {call};"), |result| format!("{call}; return {result};"));
        let names = &ARGUMENTS[..problem.op.arity()];
        let types: String = names.iter().map(|name| format!(", class ulpscope_{name}")).collect();
        let parameters: String = names.iter().map(|name| format!(", ulpscope_{name} {name}")).collect();
        // `Empty` is an empty pack. It makes the construction of the functor dependent, so a function fails by SFINAE.
        let functor_call = format!("ulpscope_forward<Empty...>(::{function}(Empty()...))({arguments})");
        let out_type = get_c_type(problem.get_returned_type());
        let attributes = "__device__ __forceinline__";
        format!(
            "template <class T, class... Empty{types}> {attributes} auto ulpscope_invoke(int, {out_type} out{parameters}, \
             decltype(void({functor_call}))* = nullptr) {{ {} }}\n\
             template <class T{types}> {attributes} auto ulpscope_invoke(long, {out_type} out{parameters}) {{ {} }}\n",
            format_body(&functor_call),
            format_body(&format!("::{function}({arguments})")),
        )
    }

    fn build_device_function(&self, signature: &CallSignature) -> Result<BuiltKernel> {
        let BuildRequest { problem, toolchain, purpose, .. } = *self.request;
        signature.validate_for_device_function(self.function, problem)?;
        let (c_type, format) = (get_c_type(problem.get_returned_type()), problem.get_returned_type().format());
        // `out` starts as the poison, which reveals a function that does not write it.
        let poison = format!("ulpscope_cast<{c_type}>({}ull)", format.convert_storage_bits(format.poison()));
        let prelude = [
            sources::get_source("common/cast.cuh") + &sources::get_source("harness/invoke.cuh"),
            self.format_prelude(),
            self.format_invocation(signature),
            format_undefinitions(),
        ];
        let call = format!(
            "::ulpscope_invoke<{}>(0, {poison}, {})",
            get_c_type(problem.dtype),
            problem.op.format_parameters()
        );
        let function = CudaFunction {
            description: Description { flags: self.get_compiler_flags(), ..Description::default() },
            switches: self.switches.into(),
            prelude: prelude.map(Declaration::Source).into(),
            body: if problem.is_plain() { format!("ulpscope_convert<{c_type}>({call}, 0)") } else { call },
            includes_user_files: true,
            nvcc: self.nvcc.cloned(),
            ..CudaFunction::default()
        };
        let kernel = function.build(problem, &toolchain.compiler, purpose)?;
        let description = self.create_description(&kernel.code.ptx);
        let is_default = *signature == CallSignature::from_inputs(problem);
        Ok(BuiltKernel {
            description: if is_default { description } else { signature.annotate(description) },
            source: self.content.into(),
            ..kernel
        })
    }

    fn create_unit(&self, source: String) -> TranslationUnit {
        TranslationUnit {
            source,
            flags: self.get_compiler_flags(),
            includes_user_files: true,
            needs_linking: true,
            nvcc: self.nvcc.cloned(),
        }
    }

    /// Compiles the file with a reference to the function. Returns the PTX, and the function with its C++ types.
    fn probe_function(&self) -> Result<(String, CompiledFunction)> {
        let BuildRequest { problem, toolchain, .. } = *self.request;
        let source = format!(
            "{}{}namespace ulpscope_harness {{ typedef {} T;\n\
             extern \"C\" {{ __device__ auto {PROBE_VARIABLE} = &::{}; }}\n\
             template <class Function> __global__ void {PROBE_KERNEL}(Function) {{}} \
             template __global__ void {PROBE_KERNEL}(decltype({PROBE_VARIABLE})); }}\n",
            format_dtype_includes(problem),
            self.format_prelude(),
            get_c_type(problem.dtype),
            self.function,
        );
        let compiled = toolchain.compiler.compile(&self.create_unit(source)).map_err(|error| match error {
            Error::Compile(log) if log.contains("cannot deduce \"auto\"") && log.contains(PROBE_VARIABLE) => {
                error!(Compile, "{} is not a single function; check its template arguments", self.function)
            }
            error => error,
        })?;
        let (ptx, functions) = (&compiled.ptx, ptx_module::list_functions(&compiled.ptx));
        let parse_probe = || {
            let definition = ptx.lines().find(|line| line.contains(PROBE_VARIABLE) && line.contains('='))?;
            let symbol = split_words(definition).next_back()?;
            let function = functions.iter().find(|function| function.symbol == symbol)?.clone();
            let probe = functions.iter().find(|function| function.symbol.contains(PROBE_KERNEL))?;
            let pointer_type = demangle_symbol(&probe.symbol)?.1.pop()?.label;
            let types = split_list(pointer_type.split_once("(*)(")?.1.rsplit_once(')')?.0)?;
            let function = function.with_types(types.into_iter().map(Parameter::from_cpp_type).collect());
            let prototype = Prototype { name: self.function.into(), ..function.prototype };
            Some((ptx.replace(definition, ""), CompiledFunction { prototype, ..function }))
        };
        parse_probe().ok_or_else(|| error!(Compile, "{} is not a __device__ or __global__ function", self.function))
    }

    fn build_kernel(&self, ptx: &str, function: &CompiledFunction) -> Result<BuiltKernel> {
        let BuildRequest { kernel_name, problem, toolchain, .. } = *self.request;
        let infer_signature = || function.prototype.infer_signature(kernel_name, problem);
        let signature = self.request.signature.cloned().map_or_else(infer_signature, Ok)?;
        let entry = function.bind_signature(&signature, problem)?;
        let ptx = ptx_module::retain_kernels(ptx, |symbol| symbol == function.symbol);
        let code = toolchain.compiler.assemble_unit(&self.create_unit(ptx))?;
        let description = signature.annotate(self.create_description(&code.ptx));
        Ok(BuiltKernel { source: self.content.into(), ..BuiltKernel::without_timing_loops(description, code, entry) })
    }

    /// Only the compiler can tell what the name refers to, so the likelier form is tried first.
    fn build(&self) -> Result<BuiltKernel> {
        let BuildRequest { kernel_name, signature, problem, .. } = *self.request;
        let is_likely_kernel = signature.is_some_and(CallSignature::needs_launch)
            || declares_kernel(self.content, get_unqualified_name(self.function));
        let early_probe = is_likely_kernel.then(|| self.probe_function());
        match &early_probe {
            Some(Ok((ptx, function))) if function.prototype.is_kernel => return self.build_kernel(ptx, function),
            Some(Err(error)) if signature.is_some_and(CallSignature::needs_launch) => return Err(error.clone()),
            _ => {}
        }
        let default_signature = CallSignature::from_inputs(problem);
        let call_error = match self.build_device_function(signature.unwrap_or(&default_signature)) {
            Err(error @ Error::Compile(_)) => error,
            result => return result,
        };
        let (ptx, function) = match early_probe.unwrap_or_else(|| self.probe_function()) {
            Ok(probed) => probed,
            Err(probe_error) => return Err(if is_likely_kernel { probe_error } else { call_error }),
        };
        let prototype = &function.prototype;
        if prototype.is_kernel {
            return self.build_kernel(&ptx, &function);
        }
        if signature.is_none() {
            let inferred = prototype.infer_signature(kernel_name, problem)?;
            if inferred != default_signature {
                return self.build_device_function(&inferred);
            }
        }
        let signature = signature.unwrap_or(&default_signature);
        Err(call_error).with_context(|| format!("cannot call {prototype} with the signature {signature}"))
    }
}

/// Builds `function` of `file` with the nvcc of NVRTC's toolkit, or else with NVRTC, or else with any other nvcc.
pub(super) fn build_source_function(
    file: &Path,
    function: &str,
    flags: &[String],
    switches: &[Switch],
    request: &BuildRequest,
) -> Result<BuiltKernel> {
    let (content, compiler) = (&read_text(file, MAX_FILE_BYTES)?, &request.toolchain.compiler);
    let build = |nvcc: Option<&Nvcc>| SourceBuilder { file, content, function, flags, switches, nvcc, request }.build();
    let is_compiler_error = |error: &Error| matches!(error, Error::Compile(_) | Error::Toolchain(_));
    let first_error = match build(compiler.nvcc.as_ref()) {
        Err(error) if is_compiler_error(&error) => error,
        result => return result,
    };
    if compiler.nvcc.is_some() {
        // NVRTC accepts some files and flags that nvcc does not, and needs no host compiler.
        return build(None).map_err(|error| if is_compiler_error(&error) { first_error } else { error });
    }
    let Some(nvcc) = toolkit::find_any_nvcc() else {
        bail!(Compile, "{first_error}\nnvcc was not found, so NVRTC was used; see `ulpscope doctor`")
    };
    build(Some(&nvcc))
}
