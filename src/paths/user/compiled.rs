//! A kernel in a PTX file or a cubin, or a device function in a PTX file.

use std::{path::Path, sync::Arc};

use super::{
    BuildRequest, MAX_FILE_BYTES,
    launch::{CompiledFunction, encode_literal},
    prototype::{Parameter, ParameterKind},
    ptx_module,
    signature::Argument,
    syntax::{get_unqualified_name, split_words},
};
use crate::{
    emulator,
    error::{Context, Result, bail, ensure, error},
    gpu::Compiled,
    number::{ARGUMENTS, Dtype},
    paths::{
        BuiltKernel, Description,
        frontend::{FUNCTION_NAME, wrap_ptx_function},
        harness::get_c_type,
        ptx::{self, ScalarType},
    },
    util::files::{decode_text, read_bytes},
};

/// The most function names in an error message.
const MAX_LISTED_NAMES: usize = 20;

/// The content of a `.ptx` or `.cubin` file.
pub(super) struct CompiledFile {
    code: Compiled,
    functions: Vec<CompiledFunction>,
}

fn convert_cubin_kernel((symbol, attributes): (String, emulator::KernelAttributes)) -> CompiledFunction {
    let convert_parameter = |byte_count: usize| Parameter {
        label: format!("b{}", 8 * byte_count),
        kind: ParameterKind::Unknown,
        byte_count: Some(byte_count),
    };
    let parameters = attributes.parameters.iter().map(|parameter| convert_parameter(parameter.size)).collect();
    CompiledFunction {
        required_threads: attributes.required_threads.map(|sizes| sizes.into_iter().fold(1, u32::saturating_mul)),
        max_threads: attributes.max_threads,
        ..CompiledFunction::new(&symbol, parameters, true)
    }
}

impl CompiledFile {
    pub fn load(file: &Path) -> Result<Self> {
        let context = || format!("cannot read {}", file.display());
        let bytes = read_bytes(file, MAX_FILE_BYTES).with_context(context)?;
        if file.extension().is_some_and(|extension| extension == "ptx") {
            let ptx = decode_text(&bytes).with_context(context)?;
            return Ok(Self { functions: ptx_module::list_functions(&ptx), code: Compiled { cubin: Vec::new(), ptx } });
        }
        let is_elf = bytes.starts_with(b"\x7fELF");
        ensure!(is_elf, InvalidFile, "{} is not a cubin; make one with nvcc --cubin", file.display());
        let kernels = emulator::read_kernel_attributes(&bytes).map_err(|cause| error!(InvalidFile, "{cause}"));
        let functions = kernels.with_context(context)?.into_iter().map(convert_cubin_kernel).collect();
        Ok(Self { functions, code: Compiled { cubin: bytes, ptx: String::new() } })
    }

    /// The function with the symbol or the C++ name `name`. If `is_default_name`, the file's only kernel also matches,
    /// or its only device function if it has no kernel.
    pub fn select_function(&self, name: &str, is_default_name: bool) -> Result<CompiledFunction> {
        if self.functions.is_empty() && !self.code.cubin.is_empty() {
            // The loader resolves the name.
            return Ok(CompiledFunction::new(name, Vec::new(), true));
        }
        let has_kernel = self.functions.iter().any(|function| function.prototype.is_kernel);
        let remove_spaces = |text: &str| text.replace(' ', "");
        let criteria: [&dyn Fn(&CompiledFunction) -> bool; 4] = [
            &|function| function.symbol == name,
            &|function| remove_spaces(&function.prototype.name) == remove_spaces(name),
            &|function| {
                let qualified_name = &function.prototype.name;
                get_unqualified_name(qualified_name) == name || qualified_name.split('<').next() == Some(name)
            },
            &|function| is_default_name && function.prototype.is_kernel == has_kernel,
        ];
        let find_matches = |criterion: &dyn Fn(&CompiledFunction) -> bool| {
            self.functions.iter().filter(|function| criterion(function)).collect::<Vec<_>>()
        };
        let matches = criteria.into_iter().map(find_matches).find(|matches| !matches.is_empty()).unwrap_or_default();
        if let [function] = matches[..] {
            return Ok(function.clone());
        }
        let listed = if matches.is_empty() { self.functions.iter().collect() } else { matches };
        let names: Vec<&str> = listed.iter().take(MAX_LISTED_NAMES).map(|function| function.symbol.as_str()).collect();
        bail!(
            InvalidArgument,
            "it has no single function {name}; write FILE:FUNCTION with one of [{}]",
            names.join(", ")
        )
    }

    pub fn build(
        self,
        function: &CompiledFunction,
        description: Description,
        request: &BuildRequest,
    ) -> Result<BuiltKernel> {
        let BuildRequest { kernel_name, problem, toolchain, .. } = *request;
        let infer_signature = || {
            let inferred = function.prototype.infer_signature(kernel_name, problem);
            inferred.or_else(|error| function.get_default_signature(problem).ok_or(error))
        };
        if !function.prototype.is_kernel {
            return build_device_function(&self.code.ptx, function, description, request);
        }
        let signature = request.signature.cloned().map_or_else(infer_signature, Ok)?;
        let entry = function.bind_signature(&signature, problem)?;
        let code = match self.code.cubin.is_empty() {
            true => toolchain.compiler.prepare_ptx(&self.code.ptx).context("cannot assemble the PTX")?,
            false => Arc::new(self.code),
        };
        Ok(BuiltKernel::without_timing_loops(signature.annotate(description), code, entry))
    }
}

/// The bit width of the first `opcode` statement of `symbol` whose operands contain `operand`.
fn find_access_width(ptx: &str, symbol: &str, opcode: &str, operand: &str) -> Option<usize> {
    let first_load = ptx.find(&format!("[{symbol}_param_"))?;
    let body_start = ptx[..first_load].rfind(".func")?;
    let mut statements = ptx[body_start..].split([';', '\n']).map(str::trim);
    let statement = statements.find(|statement| statement.starts_with(opcode) && statement.contains(operand))?;
    statement.split_whitespace().next()?.rsplit('.').next()?.get(1..)?.parse().ok()
}

/// Fails unless parameter `index` of `function` holds a value of `dtype`.
fn validate_value_type(ptx: &str, function: &CompiledFunction, index: usize, dtype: Dtype) -> Result<()> {
    let (symbol, parameter) = (&function.symbol, &function.prototype.parameters[index]);
    let byte_count = dtype.format().byte_count();
    let is_compatible = match parameter.kind {
        ParameterKind::Float(declared) => get_c_type(declared) == get_c_type(dtype) && !parameter.label.ends_with('&'),
        ParameterKind::Integer => dtype == Dtype::I32 && parameter.byte_count == Some(byte_count),
        // A 16-bit value can be declared with 32 bits, so the load gives the width.
        ParameterKind::Unknown => {
            find_access_width(ptx, symbol, "ld.param", &format!("[{symbol}_param_{index}")) == Some(8 * byte_count)
        }
        _ => false,
    };
    ensure!(is_compatible, InvalidArgument, "it does not take an {dtype} by value; check --dtype");
    Ok(())
}

/// Inlines the PTX of `function` into the harness, like a frontend's function.
fn build_device_function(
    ptx: &str,
    function: &CompiledFunction,
    description: Description,
    request: &BuildRequest,
) -> Result<BuiltKernel> {
    let BuildRequest { kernel_name, problem, toolchain, purpose, .. } = *request;
    let CompiledFunction { symbol, prototype, .. } = function;
    let signature = request.signature.cloned().map_or_else(|| prototype.infer_signature(kernel_name, problem), Ok)?;
    signature.validate_for_device_function(&prototype.name, problem)?;
    if signature.positional.len() != prototype.parameters.len() {
        return Err(prototype.create_count_error(signature.positional.len()));
    }
    let bind_argument = |index: usize, argument: &Argument| {
        let parameter = &prototype.parameters[index];
        let word_type = if parameter.byte_count > Some(size_of::<u32>()) { ScalarType::U64 } else { ScalarType::U32 };
        let value = match argument {
            Argument::Input(input) => {
                validate_value_type(ptx, function, index, problem.argument_types()[*input])?;
                ARGUMENTS[*input].into()
            }
            Argument::Expression(text) => {
                let bytes = encode_literal(text, parameter, problem.dtype)?;
                format!("{}ull", bytes.iter().take(8).rev().fold(0, |word: u64, &byte| word << 8 | u64::from(byte)))
            }
            _ => bail!(InvalidArgument, "a device function in PTX must return its result"),
        };
        Ok((word_type, value))
    };
    let arguments = signature.positional.iter().enumerate().map(|(index, argument)| {
        bind_argument(index, argument)
            .with_context(|| format!("cannot pass {argument} as parameter {} of {prototype}", index + 1))
    });
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let result_width = find_access_width(ptx, symbol, "st.param", "[func_retval0");
    ensure!(
        result_width == Some(8 * problem.get_returned_type().format().byte_count()),
        InvalidArgument,
        "{prototype} does not return an {}; check --dtype",
        problem.get_returned_type()
    );

    let definitions = ptx::extract_definitions(ptx);
    let renamed = ptx::rename_function(&definitions, symbol, FUNCTION_NAME);
    let mut wrapper = wrap_ptx_function(renamed, &arguments, problem.get_returned_type())?;
    if split_words(&wrapper.linked_ptx).any(|word| word == FUNCTION_NAME) {
        // Another function of the file calls this one, so the original definition must remain.
        wrapper.linked_ptx = definitions;
    }
    let kernel = wrapper.build(problem, &toolchain.compiler, purpose)?;
    Ok(BuiltKernel { description: signature.annotate(description), source: String::new(), ..kernel })
}
