//! The messages that a frontend exchanges with ulpscope. docs/compilers.md specifies their JSON encoding.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, Serializer};

use super::Caller;
use crate::{
    error::Result,
    expr::{Ast, Func},
    number::{ARGUMENTS, Dtype, Rounding},
    ops::{self, Op, Problem},
};

#[derive(Serialize)]
#[serde(tag = "do", rename_all = "lowercase")]
pub(super) enum Request<'a> {
    Hello,
    Compile(&'a CompileRequest),
    Run(&'a RunRequest),
    /// Only for a CPU callable. Its reply is a [`super::FrontendKernel`] with no code.
    Describe,
    Call(&'a CallRequest),
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub(super) enum Reply<T> {
    Failure(Failure),
    Success(T),
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Failure {
    /// The tool is not installed.
    Missing(String),
    /// The tool does not implement the op. The reason starts with "it", which stands for the tool's name.
    Unavailable(String),
    Error(String),
}

impl Failure {
    pub fn get_message(&self) -> &str {
        let (Self::Missing(message) | Self::Unavailable(message) | Self::Error(message)) = self;
        message.trim_end_matches('\0').trim()
    }
}

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct HelloReply {
    pub version: String,
}

/// The user's Python code, which replaces the op.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(in crate::paths) enum UserCode {
    Expression { expression: String },
    Function { file: PathBuf, function: String },
    Callable { caller: Caller },
}

impl UserCode {
    pub fn get_file(&self) -> Option<&Path> {
        if let Self::Function { file, .. } = self { Some(file) } else { None }
    }

    pub fn get_caller(&self) -> Option<Caller> {
        if let Self::Callable { caller } = *self { Some(caller) } else { None }
    }
}

/// A formula whose constant subexpressions are folded.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Expression {
    Number(f64),
    /// An argument, `inf`, `-inf` or `nan`. As the first element of a call, a function name.
    Symbol(String),
    /// The function name, followed by the arguments.
    Call(Vec<Self>),
}

impl Expression {
    fn parse(formula: &str) -> Result<Self> {
        Self::from_ast(&Ast::parse(formula)?)
    }

    fn from_ast(ast: &Ast) -> Result<Self> {
        let program = Op::compile_ast(ast)?;
        Ok(match ast {
            Ast::Argument(index) => Self::Symbol(ARGUMENTS[*index].into()),
            // A comparison is never folded, since a condition must stay Boolean.
            Ast::Call(name, arguments)
                if program.arity() > 0 || Func::from_name(name).is_some_and(Func::is_comparison) =>
            {
                let function = std::iter::once(Ok(Self::Symbol(name.clone())));
                Self::Call(function.chain(arguments.iter().map(Self::from_ast)).collect::<Result<_>>()?)
            }
            _ => match program.rounded(Dtype::F64.format())? {
                value if value.is_finite() => Self::Number(value),
                value => Self::Symbol(value.to_string().to_lowercase()),
            },
        })
    }
}

/// Its reply is a [`super::FrontendKernel`].
#[derive(Debug, Serialize)]
pub(in crate::paths) struct CompileRequest {
    path: String,
    op: String,
    expression: Expression,
    /// The formula of each catalog op that has one, for a tool that lacks the op.
    formulas: BTreeMap<String, Expression>,
    arguments: Vec<Dtype>,
    dtype: Dtype,
    result: Dtype,
    rounding: Rounding,
    arch: u32,
    user: Option<UserCode>,
    libdevice: Option<PathBuf>,
    /// If it is set, the reply is a [`super::JitReply`].
    pub jit: Option<super::JitStep>,
}

impl CompileRequest {
    pub fn new(
        path_name: &str,
        user_code: Option<&UserCode>,
        problem: &Problem,
        arch: u32,
        libdevice: Option<PathBuf>,
    ) -> Result<Self> {
        let op = &problem.op;
        let formula = op.definition().map_or_else(|| format!("{}({})", op.name, op.format_parameters()), String::from);
        let formulas = ops::get_catalog().iter().filter_map(|op| Some((&op.name, op.formula.as_ref()?)));
        Ok(Self {
            path: path_name.into(),
            op: op.name.clone(),
            expression: Expression::parse(&formula)?,
            formulas: formulas
                .map(|(name, text)| Ok((name.clone(), Expression::parse(text)?)))
                .collect::<Result<_>>()?,
            arguments: problem.argument_types(),
            dtype: if problem.is_cast() { problem.result_type() } else { problem.get_compute_type() },
            result: problem.result_type(),
            rounding: problem.rounding,
            arch,
            user: user_code.cloned(),
            libdevice,
            jit: None,
        })
    }
}

/// Runs a live function on buffers in one GPU allocation. Offsets are in bytes from the start of the allocation.
#[derive(Clone, Debug, Serialize)]
pub struct RunRequest {
    /// The key of the function. `None` calls nothing, which measures the overhead of the request and of `restore`.
    pub live: Option<String>,
    /// The CUDA IPC handle of the allocation.
    #[serde(serialize_with = "serialize_hex")]
    pub handle: Vec<u8>,
    /// The number of elements in each buffer.
    pub count: usize,
    /// The offset and dtype of each argument.
    pub inputs: Vec<(u64, Dtype)>,
    /// The offset to copy the result to. `None` discards it.
    pub output: Option<u64>,
    /// The expected size of the result.
    pub output_bytes: usize,
    pub repeats: usize,
    /// For each input, the offset of an unmodified copy that overwrites it before every repeat. An in-place function
    /// would otherwise be timed on its own outputs.
    pub restore: Option<Vec<u64>>,
}

/// Calls a CPU callable. The array of each argument follows the request, and the result's array follows the reply.
#[derive(Serialize)]
pub(super) struct CallRequest {
    pub arguments: Vec<Dtype>,
    pub result: Dtype,
    /// The number of elements in each array.
    pub count: usize,
}

fn serialize_hex<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&hex::encode(bytes))
}

#[derive(Deserialize)]
pub(super) struct RunReply {}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn requests_use_the_documented_encoding() {
        assert_eq!(json!(Request::Hello), json!({"do": "hello"}));
        let problem = Problem::new(&Op::define("f=select(1<2, x*(1+1), inf)").unwrap(), Dtype::F32, None).unwrap();
        let compile = json!(Request::Compile(&CompileRequest::new("tvm", None, &problem, 90, None).unwrap()));
        assert_eq!(compile["expression"], json!(["select", ["lt", 1.0, 2.0], ["mul", "x", 2.0], "inf"]));
        let run = RunRequest {
            live: None,
            handle: vec![1, 255],
            count: 4,
            inputs: vec![(256, Dtype::F16)],
            output: None,
            output_bytes: 8,
            repeats: 2,
            restore: Some(vec![512]),
        };
        let expected = json!({
            "do": "run", "live": null, "handle": "01ff", "count": 4, "inputs": [[256, "f16"]], "output": null,
            "output_bytes": 8, "repeats": 2, "restore": [512],
        });
        assert_eq!(json!(Request::Run(&run)), expected);
    }

    #[test]
    fn replies_distinguish_failure_from_success() {
        let parse = |reply| serde_json::from_value::<Reply<HelloReply>>(reply).unwrap();
        assert_eq!(parse(json!({"version": "3.6"})), Reply::Success(HelloReply { version: "3.6".into() }));
        assert_eq!(parse(json!({"missing": "cause"})), Reply::Failure(Failure::Missing("cause".into())));
    }
}
