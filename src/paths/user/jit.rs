//! A `@triton.jit` or `@cuda.jit` function in a Python file: a whole kernel, or a function that returns its result.

use std::sync::Arc;

use super::{
    BuildRequest, format_location,
    launch::DEFAULT_ROW_LENGTH,
    prototype::{Parameter, ParameterKind, Prototype},
    ptx_module,
    signature::{Argument, CallSignature, LaunchSettings, is_block_size_name, parse_inputs_per_block},
};
use crate::{
    error::{Error, Result, bail, ensure, error},
    gpu::Compiled,
    paths::{
        BuiltKernel, Description, Entry, Tool,
        frontend::{DeclaredParameter, FrontendKernel, JitReply, JitStep, KernelArgument, ParameterRole, UserCode},
    },
};

/// A parameter, and the argument that the signature gives it.
type Binding<'a> = (&'a DeclaredParameter, &'a Argument);

fn convert_parameter(parameter: &DeclaredParameter) -> Parameter {
    let kind = match parameter.role {
        ParameterRole::Loaded => ParameterKind::Pointer { is_const: true, element: None },
        ParameterRole::Stored => ParameterKind::Pointer { is_const: false, element: None },
        ParameterRole::Constant => ParameterKind::Constant,
        ParameterRole::Unknown => ParameterKind::Unknown,
    };
    Parameter { label: parameter.name.clone(), kind, byte_count: None }
}

/// Matches arguments with parameters, as Python does. A parameter that keeps its default value has no binding.
fn bind_arguments<'a>(
    signature: &'a CallSignature,
    parameters: &'a [DeclaredParameter],
    prototype: &Prototype,
) -> Result<Vec<Binding<'a>>> {
    if signature.positional.len() > parameters.len() {
        return Err(prototype.create_count_error(signature.positional.len()));
    }
    let mut bindings: Vec<Binding> = parameters.iter().zip(&signature.positional).collect();
    let is_bound = |bindings: &[Binding], name: &str| bindings.iter().any(|(parameter, _)| parameter.name == name);
    for (name, argument) in &signature.keywords {
        let Some(parameter) = parameters.iter().find(|parameter| parameter.name == *name) else {
            bail!(InvalidArgument, "{prototype} has no parameter {name}");
        };
        ensure!(!is_bound(&bindings, name), InvalidArgument, "the signature gives {name} of {prototype} twice");
        bindings.push((parameter, argument));
    }
    let missing =
        parameters.iter().find(|parameter| parameter.default.is_none() && !is_bound(&bindings, &parameter.name));
    if let Some(DeclaredParameter { name, .. }) = missing {
        bail!(InvalidArgument, "the signature has no value for {name} of {prototype}; add {name}=VALUE");
    }
    Ok(bindings)
}

/// The inputs of one Triton program: the value of the only constant with a name such as `BLOCK_SIZE`.
fn find_triton_block_size(
    parameters: &[DeclaredParameter],
    bindings: &[Binding],
    prototype: &Prototype,
) -> Result<u32> {
    let constants = parameters.iter().filter(|parameter| parameter.role == ParameterRole::Constant);
    let [parameter] = constants.filter(|parameter| is_block_size_name(&parameter.name)).collect::<Vec<_>>()[..] else {
        bail!(InvalidArgument, "the inputs per program of {prototype} are unknown; add per_block=N to the signature");
    };
    match bindings.iter().find(|(bound, _)| bound.name == parameter.name) {
        Some((_, Argument::RowLength)) => Ok(DEFAULT_ROW_LENGTH),
        Some((_, argument)) => parse_inputs_per_block(&parameter.name, &argument.to_string()),
        None => parse_inputs_per_block(&parameter.name, parameter.default.as_deref().unwrap_or_default()),
    }
}

struct JitBuilder<'a> {
    tool: Tool,
    code: UserCode,
    request: &'a BuildRequest<'a>,
}

impl JitBuilder<'_> {
    fn run_step(&self, step: &JitStep) -> Result<JitReply> {
        self.request.toolchain.request_jit_step(self.tool, &self.code, self.request.problem, step)
    }

    fn build_call(&self, bindings: &[Binding]) -> Result<BuiltKernel> {
        let BuildRequest { problem, toolchain, purpose, .. } = *self.request;
        let arguments: Vec<String> =
            bindings.iter().map(|(parameter, argument)| format!("{}={argument}", parameter.name)).collect();
        let reply = self.run_step(&JitStep::Call { arguments: arguments.join(", ") })?;
        reply.kernel.build(Some(self.tool), problem, toolchain, purpose)
    }

    fn convert_argument(&self, (parameter, argument): Binding, per_block: Option<u32>) -> Result<KernelArgument> {
        let (problem, name) = (self.request.problem, &parameter.name);
        let is_fixed = matches!(argument, Argument::Expression(_) | Argument::RowLength);
        ensure!(
            is_fixed || parameter.role != ParameterRole::Constant,
            InvalidArgument,
            "{name} is a constexpr, so it takes a literal or d, and not {argument}"
        );
        Ok(match argument {
            Argument::Input(index) | Argument::InPlace(index) => {
                KernelArgument::Buffer(problem.argument_types()[*index])
            }
            Argument::GatedInputs => KernelArgument::Buffer(problem.dtype),
            Argument::Output => KernelArgument::Buffer(problem.result_type()),
            Argument::Count => KernelArgument::Multiple(Entry::MAX_INPUTS_PER_BLOCK),
            Argument::RowCount => KernelArgument::Multiple(1),
            Argument::RowLength => KernelArgument::Expression(per_block.unwrap_or(DEFAULT_ROW_LENGTH).to_string()),
            Argument::Expression(text) => KernelArgument::Expression(text.clone()),
        })
    }

    fn build_kernel(
        &self,
        bindings: &[Binding],
        settings: LaunchSettings,
        prototype: &Prototype,
    ) -> Result<BuiltKernel> {
        let BuildRequest { problem, toolchain, .. } = *self.request;
        let convert_binding =
            |&binding: &Binding| Ok((binding.0.name.clone(), self.convert_argument(binding, settings.per_block)?));
        let arguments = bindings.iter().map(convert_binding).collect::<Result<_>>()?;
        let reply = self.run_step(&JitStep::Launch { arguments, threads: settings.threads })?;
        let JitReply { kernel: FrontendKernel { flags, tools, .. }, code: Some(code), .. } = reply else {
            bail!(Frontend, "the reply for {prototype} has no `code`");
        };
        let get_argument = |(name, literal): &(String, Option<String>)| {
            let bound = bindings.iter().find(|(parameter, _)| parameter.name == *name).map(|(_, argument)| *argument);
            let literal = literal.clone().filter(|_| bound != Some(&Argument::RowLength));
            literal.map(Argument::Expression).or(bound.cloned())
        };
        let signature = CallSignature {
            positional: code.parameters.iter().filter_map(get_argument).collect(),
            keywords: Vec::new(),
            settings: LaunchSettings { shared_bytes: settings.shared_bytes.or(Some(code.shared_bytes)), ..settings },
        };
        let function = ptx_module::list_functions(&code.ptx).into_iter().find(|function| function.prototype.is_kernel);
        let mut function = function.ok_or_else(|| error!(Frontend, "the PTX of {prototype} has no kernel"))?;
        function.prototype.name = prototype.name.clone();
        let entry = function.bind_signature(&signature, problem)?;
        let code = match code.cubin {
            Some(cubin) => Arc::new(Compiled { cubin: hex::decode(cubin)?, ptx: code.ptx }),
            None => toolchain.compiler.prepare_ptx(&code.ptx)?,
        };
        Ok(BuiltKernel::without_timing_loops(Description { flags, tools, ..Description::default() }, code, entry))
    }
}

pub(super) fn build_jit_function(tool: Tool, code: &UserCode, request: &BuildRequest) -> Result<BuiltKernel> {
    let BuildRequest { kernel_name, problem, .. } = *request;
    let builder = JitBuilder { tool, code: code.clone(), request };
    let JitReply { declaration: Some(declaration), kernel: FrontendKernel { source, note, .. }, .. } =
        builder.run_step(&JitStep::Describe)?
    else {
        bail!(Frontend, "the reply for {kernel_name} has no `declaration`");
    };
    let (function, source) = match code {
        UserCode::Function { file, function } => (function.as_str(), format_location(file, function)),
        _ => (source.as_str(), source.clone()),
    };
    let (parameters, is_kernel) = (&declaration.parameters, declaration.is_kernel);
    let create_prototype = |includes_defaults: bool| {
        let included = parameters.iter().filter(|parameter| includes_defaults || parameter.default.is_none());
        Prototype { name: function.into(), parameters: included.map(convert_parameter).collect(), is_kernel }
    };
    let is_plain_call = |prototype: &Prototype| {
        !is_kernel && (prototype.parameters.len()..=parameters.len()).contains(&problem.op.arity())
    };
    let signature = match (request.signature, create_prototype(false)) {
        (Some(signature), _) => signature.clone(),
        (None, required) if is_plain_call(&required) => CallSignature::from_inputs(problem),
        (None, required) => required.infer_signature(kernel_name, problem)?,
    };
    signature.validate_inputs(problem)?;
    let prototype = create_prototype(true);
    let bindings = bind_arguments(&signature, parameters, &prototype)?;
    let kernel = if is_kernel {
        let mut settings = signature.settings;
        if tool == Tool::Triton && settings.per_block.is_none() {
            settings.per_block = Some(find_triton_block_size(parameters, &bindings, &prototype)?);
        }
        builder.build_kernel(&bindings, settings, &prototype)
    } else {
        signature.reject_launch_items(function)?;
        ensure!(signature.count_outputs() == 0, InvalidArgument, "{prototype} returns its result, so it takes no out");
        builder.build_call(&bindings)
    };
    let kernel = match (kernel, &note) {
        // A partial import can be the cause of a compile error.
        (Err(error @ Error::Frontend(_)), Some(note)) => {
            let name = tool.name();
            bail!(Frontend, "{error}\n{note}; if the function needs them, give --python {name}=PATH")
        }
        (kernel, _) => kernel?,
    };
    let description = Description { source, note, ..kernel.description };
    let is_default = signature == CallSignature::from_inputs(problem);
    Ok(BuiltKernel { description: if is_default { description } else { signature.annotate(description) }, ..kernel })
}
