//! A kernel from another compiler, and its integration with the harness.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    error::{Result, bail, ensure},
    gpu::{Compiled, parse_compiler_version, sources},
    number::{ARGUMENTS, Dtype},
    ops::Problem,
    paths::{
        BuiltKernel, Caller, Description, Entry, LaunchValue, Purpose, Tool, Toolchain,
        harness::{CudaFunction, Declaration, get_c_type},
        ptx::{self, ScalarType, Signature},
    },
};

pub(in crate::paths) const FUNCTION_NAME: &str = "ulpscope_foreign";

/// A compiled kernel with the signature of [`Entry::Plain`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::paths) struct EntryPoint {
    pub name: String,
    pub threads: u32,
    pub per_block: u32,
    pub shared_bytes: u32,
    /// Hex-encoded.
    pub cubin: String,
    pub ptx: String,
    /// `None` for [`LaunchValue::list_defaults`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parameters: Option<Vec<LaunchValue>>,
}

/// The reply to a compile request, and the kernel record of an exported file.
///
/// It has `entry`, `function` or both; or else `live`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::paths) struct FrontendKernel {
    pub source: String,
    pub note: Option<String>,
    pub flags: Vec<String>,
    pub tools: BTreeMap<String, String>,
    pub entry: Option<EntryPoint>,
    /// PTX that defines [`FUNCTION_NAME`], whose arguments and result are bit patterns.
    pub function: Option<String>,
    /// The key of a function that runs in the frontend's process.
    #[serde(skip_serializing)]
    pub live: Option<String>,
    /// The process that returned the kernel, if that is not the tool's own frontend.
    #[serde(skip)]
    pub caller: Option<Caller>,
}

impl FrontendKernel {
    /// Records the versions of `tool` and of its CUDA compiler, and strips `function` to its definitions.
    pub(super) fn normalize(mut self, tool: Tool, tool_version: String) -> Self {
        self.tools.insert(tool.name().into(), tool_version);
        let cuda_version = self.function.as_deref().and_then(parse_compiler_version);
        self.tools.extend(cuda_version.map(|version| (format!("{}'s CUDA", tool.name()), version.to_string())));
        self.function = self.function.as_deref().map(ptx::extract_definitions);
        self
    }

    /// `tool` is the frontend that returned the kernel, or `None` for a kernel from an exported file.
    pub fn build(
        &self,
        tool: Option<Tool>,
        problem: &Problem,
        toolchain: &Toolchain,
        purpose: Purpose,
    ) -> Result<BuiltKernel> {
        let Self { source, note, flags, tools, entry, function, live, caller } = self.clone();
        let description = Description { source, note, flags, tools, bounds: Vec::new() };
        if let Some((tool, key)) = tool.zip(live) {
            let name = tool.name();
            ensure!(purpose != Purpose::Single, Unavailable, "{name} runs live, so it has no kernel to show or export");
            let entry = Entry::Live { frontend: toolchain.get_frontend(tool, caller), key };
            return Ok(BuiltKernel::without_timing_loops(description, Arc::default(), entry));
        }
        let build_harness = |definitions: String| -> Result<BuiltKernel> {
            let inputs = problem.argument_types().into_iter().zip(ARGUMENTS);
            let arguments: Vec<_> = inputs.map(|(dtype, name)| (get_word_type(dtype), name.into())).collect();
            let function = wrap_ptx_function(definitions, &arguments, problem.result_type())?;
            let kernel = function.build(problem, &toolchain.compiler, purpose)?;
            Ok(BuiltKernel { description: description.clone(), source: String::new(), ..kernel })
        };
        let Some(EntryPoint { name, threads, per_block, shared_bytes, cubin, ptx, parameters }) = entry else {
            let Some(definitions) = function else { bail!(Frontend, "the kernel has neither `entry` nor `function`") };
            return build_harness(definitions);
        };
        ensure!(
            per_block.is_power_of_two() && per_block <= Entry::MAX_INPUTS_PER_BLOCK,
            Frontend,
            "per_block is {per_block}, but must be a power of two up to {}",
            Entry::MAX_INPUTS_PER_BLOCK
        );
        let parameters = parameters.unwrap_or_else(|| LaunchValue::list_defaults(problem.op.arity()));
        let (types, result_type) = (problem.argument_types(), problem.result_type());
        let is_valid = |value: &LaunchValue| match *value {
            LaunchValue::Input(index) => index < types.len(),
            LaunchValue::InPlace(index) => types.get(index) == Some(&result_type),
            LaunchValue::GatedInputs => types.get(1) == types.first(),
            _ => true,
        };
        ensure!(parameters.iter().all(is_valid), InvalidFile, "the parameters of {name} do not match {problem}");
        let code = Arc::new(Compiled { cubin: hex::decode(cubin)?, ptx });
        let entry = Entry::Plain { name, threads, per_block, shared_bytes, parameters };
        // The tool's own entry point computes the outputs, so the harness supplies only the timing loops.
        Ok(match function.filter(|_| purpose == Purpose::Timed) {
            Some(definitions) => BuiltKernel { code, entry, ..build_harness(definitions)? },
            None => BuiltKernel::without_timing_loops(description, code, entry),
        })
    }
}

fn get_word_type(dtype: Dtype) -> ScalarType {
    if dtype == Dtype::F64 { ScalarType::U64 } else { ScalarType::U32 }
}

/// Calls [`FUNCTION_NAME`] of `definitions`, with bit casts around the result and around `arguments`, each of which is
/// a parameter type and a CUDA expression.
pub(in crate::paths) fn wrap_ptx_function(
    mut definitions: String,
    arguments: &[(ScalarType, String)],
    result_type: Dtype,
) -> Result<CudaFunction> {
    let signature = Signature {
        name: FUNCTION_NAME.into(),
        parameters: arguments.iter().map(|(word_type, _)| *word_type).collect(),
        result: get_word_type(result_type),
    };
    let casts: Vec<String> = arguments
        .iter()
        .map(|(word_type, value)| format!("ulpscope_cast<{}>({value})", word_type.get_c_name()))
        .collect();
    let prelude = [sources::get_source("common/cast.cuh"), ptx::lift_function(&mut definitions, &signature)?];
    Ok(CudaFunction {
        prelude: prelude.map(Declaration::Source).into(),
        body: format!("ulpscope_cast<{}>({FUNCTION_NAME}({}))", get_c_type(result_type), casts.join(", ")),
        linked_ptx: definitions,
        ..CudaFunction::default()
    })
}
