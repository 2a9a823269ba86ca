//! The requests that describe and compile a user's `@triton.jit` or `@cuda.jit` function.

use serde::{Deserialize, Serialize};

use super::{CompileRequest, Frontend, FrontendKernel, protocol::Request};
use crate::{error::Result, number::Dtype};

/// How the body of a function uses a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::paths) enum ParameterRole {
    /// It is only loaded from.
    Loaded,
    Stored,
    /// It is a `tl.constexpr`.
    Constant,
    Unknown,
}

#[derive(Clone, Debug, Deserialize)]
pub(in crate::paths) struct DeclaredParameter {
    pub name: String,
    pub role: ParameterRole,
    /// The `repr` of its default value.
    pub default: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub(in crate::paths) struct FunctionDeclaration {
    /// Whether it returns no value.
    pub is_kernel: bool,
    pub parameters: Vec<DeclaredParameter>,
}

/// What a kernel is specialized for in one parameter.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", content = "value", rename_all = "snake_case")]
pub(in crate::paths) enum KernelArgument {
    Buffer(Dtype),
    /// An integer that varies between launches, and is a multiple of this number.
    Multiple(u32),
    /// A Python expression.
    Expression(String),
}

/// The `jit` field of a compile request.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "step", rename_all = "lowercase")]
pub(in crate::paths) enum JitStep {
    /// The reply has `declaration`.
    Describe,
    /// Compiles a function that returns its result. `arguments` is the Python text of the call's arguments.
    Call { arguments: String },
    /// Compiles a kernel. The reply has `code`.
    Launch { arguments: Vec<(String, KernelArgument)>, threads: Option<u32> },
}

#[derive(Clone, Debug, Deserialize)]
pub(in crate::paths) struct KernelCode {
    pub ptx: String,
    /// Hex-encoded. `None` if the tool stops at PTX.
    pub cubin: Option<String>,
    pub shared_bytes: u32,
    /// The parameters that remain in the machine code, each with its value as a literal if that is fixed.
    pub parameters: Vec<(String, Option<String>)>,
}

#[derive(Clone, Debug, Deserialize)]
pub(in crate::paths) struct JitReply {
    #[serde(flatten)]
    pub kernel: FrontendKernel,
    pub declaration: Option<FunctionDeclaration>,
    pub code: Option<KernelCode>,
}

impl Frontend {
    /// Sends a request that has a [`JitStep`].
    pub(in crate::paths) fn run_jit_step(&self, request: &CompileRequest) -> Result<JitReply> {
        let reply: JitReply = self.send_request(&Request::Compile(request))?;
        Ok(JitReply { kernel: reply.kernel.normalize(self.tool, self.get_version()?), ..reply })
    }
}
