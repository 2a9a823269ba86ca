//! Parses the definition in `--kernel NAME=definition`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    MAX_FILE_BYTES,
    compiled::CompiledFile,
    syntax::{is_identifier, split_list, split_words},
};
use crate::{
    error::{Context, Result, ensure},
    expr::MAX_LENGTH,
    paths::{Caller, Tool, frontend::UserCode},
    util::files::read_text,
};

const EXTENSIONS: [&str; 7] = ["cu", "cuh", "h", "hpp", "ptx", "cubin", "py"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum UserSource {
    CudaExpression(String),
    CudaFunction {
        file: PathBuf,
        function: String,
    },
    /// A function in PTX or in a cubin.
    Compiled {
        file: PathBuf,
        symbol: String,
    },
    Python(Tool, UserCode),
    CpuCallable(Caller),
    Exported {
        file: PathBuf,
        path_name: String,
    },
}

/// The tool whose decorator is on `function`. A function with no such decorator is PyTorch's.
fn infer_python_tool(python_source: &str, function: &str) -> Tool {
    let preceding = python_source.split_once(&format!("def {function}(")).map_or("", |(preceding, _)| preceding);
    // A decorator's arguments can continue on indented lines.
    let lines = preceding.lines().rev().take_while(|line| line.starts_with(['@', ' ', '\t', ')', '#']));
    let decorators: Vec<&str> = lines.filter_map(|line| line.strip_prefix('@')?.split('(').next()).collect();
    let imports_triton = split_words(python_source).any(|word| word == "triton");
    let find_tool = |decorator: &str| match decorator.trim() {
        name if name.ends_with("cuda.jit") => Some(Tool::Numba),
        name if name.ends_with("triton.jit") || (name == "jit" && imports_triton) => Some(Tool::Triton),
        _ => None,
    };
    decorators.into_iter().find_map(find_tool).unwrap_or(Tool::Torch)
}

fn get_extension(file: &str) -> Option<&str> {
    Path::new(file).extension()?.to_str().filter(|extension| EXTENSIONS.contains(extension))
}

/// Whether `text` is a C++ name, with any namespaces, template arguments and constructor arguments.
fn is_cpp_name(text: &str) -> bool {
    let name = text.split(['<', '(', '{']).next().unwrap_or(text);
    let is_one_line = text.chars().count() <= MAX_LENGTH && !text.contains(char::is_control);
    name.trim().split("::").all(is_identifier) && is_one_line && split_list(text).is_some_and(|items| items.len() == 1)
}

impl UserSource {
    /// Parses `LANGUAGE:EXPR` or `[TOOL:]FILE[:FUNCTION]`.
    pub fn parse(kernel_name: &str, text: &str) -> Result<Self> {
        let (language, rest) = text.split_once(':').unwrap_or_default();
        let tool = Tool::NAMES.into_iter().find_map(|(name, tool)| (name == language).then_some(tool));
        let tool = tool.filter(|&tool| matches!(tool, Tool::Triton | Tool::Numba) || tool.is_live());
        match (language, tool, Caller::parse(rest)) {
            ("cpu", _, Some(caller)) => return Ok(Self::CpuCallable(caller)),
            (_, Some(tool), Some(caller)) => return Ok(Self::Python(tool, UserCode::Callable { caller })),
            _ => {}
        }
        if language != "cuda" && (tool.is_none() || rest.ends_with(".py") || rest.contains(".py:")) {
            return Self::parse_file(kernel_name, if tool.is_some() { rest } else { text }, tool);
        }
        ensure!(
            rest.chars().count() <= MAX_LENGTH,
            InvalidArgument,
            "an expression may have at most {MAX_LENGTH} characters; use a file"
        );
        let expression = rest.trim().trim_end_matches(';').to_string();
        ensure!(!expression.is_empty(), InvalidArgument, "the expression after {language}: is empty");
        Ok(match tool {
            Some(tool) => Self::Python(tool, UserCode::Expression { expression }),
            None => Self::CudaExpression(expression),
        })
    }

    /// Parses `FILE[:FUNCTION]`. The function defaults to `kernel_name`, and `tool` is inferred if it is `None`.
    fn parse_file(kernel_name: &str, text: &str, tool: Option<Tool>) -> Result<Self> {
        let (file, explicit_function) = text
            .match_indices(':')
            .map(|(offset, _)| (&text[..offset], &text[offset + 1..]))
            .find(|(file, _)| get_extension(file).is_some())
            .map_or((text, None), |(file, function)| (file, Some(function.trim().trim_start_matches("::"))));
        let extension = get_extension(file);
        ensure!(
            extension.is_some(),
            InvalidArgument,
            "write cuda:EXPR or triton:EXPR, or name a .cu, .cuh, .ptx, .cubin, .py or exported .json file"
        );
        let (file_name, file) = (file, std::path::absolute(file)?);
        let size = fs::metadata(&file).with_context(|| format!("cannot read {}", file.display()))?.len();
        ensure!(
            size <= MAX_FILE_BYTES,
            InvalidFile,
            "{} is over the limit of {} MiB",
            file.display(),
            MAX_FILE_BYTES >> 20
        );
        let function = explicit_function.unwrap_or(kernel_name).to_string();
        if matches!(extension, Some("ptx" | "cubin")) {
            let selected = CompiledFile::load(&file)?.select_function(&function, explicit_function.is_none());
            return Ok(Self::Compiled { symbol: selected.context(file.display())?.symbol, file });
        }
        let (content, is_python) = (read_text(&file, MAX_FILE_BYTES)?, extension == Some("py"));
        ensure!(
            if is_python { is_identifier(&function) } else { is_cpp_name(&function) },
            InvalidArgument,
            "{function:?} is not the name of a function; name the function as in {file_name}:my_function"
        );
        if is_python {
            let tool = tool.unwrap_or_else(|| infer_python_tool(&content, &function));
            return Ok(Self::Python(tool, UserCode::Function { file, function }));
        }
        Ok(Self::CudaFunction { file, function })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decorators_select_the_tool() {
        let cases = [
            ("@triton.jit\ndef f(x):", Tool::Triton),
            ("@triton.autotune(\n    configs=[],\n)\n@triton.jit(\n    debug=False,\n)\ndef f(x):", Tool::Triton),
            ("from triton import jit\n@jit\ndef f(x):", Tool::Triton),
            ("@numba.cuda.jit(device=True)\ndef f(x):", Tool::Numba),
            ("@triton.jit\ndef g(x):\n    return x\ndef f(x):", Tool::Torch),
        ];
        for (source, expected) in cases {
            assert_eq!(infer_python_tool(source, "f"), expected, "{source}");
        }
    }

    #[test]
    fn cpp_names_take_namespaces_and_arguments() {
        for name in ["f", "a::b::f", "llm::gelu<T, llm::Act::Erf>", "Op<T>::apply", "Scaled<float>{1.5f}"] {
            assert!(is_cpp_name(name), "{name}");
        }
        for name in ["", "my-kernel", "f<T", "f, g", "a:b", "f<T>\n"] {
            assert!(!is_cpp_name(name), "{name}");
        }
    }
}
