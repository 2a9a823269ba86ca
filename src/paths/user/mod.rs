//! A kernel from `--kernel`: an expression, a function in a file, a compiled entry point, or an exported path.

mod compiled;
mod cuda;
mod jit;
mod launch;
mod prototype;
pub(super) mod ptx_module;
mod signature;
mod source;
mod syntax;

use std::path::Path as FilePath;

use serde::{Deserialize, Serialize};

use super::{
    BuiltKernel, Caller, Description, Export, Path, PathOrigin, Purpose, Switch, Tool, Toolchain,
    frontend::UserCode,
    harness::{CudaFunction, Declaration},
};
use crate::{
    error::{Context, Result, bail, ensure},
    ops::Problem,
    util::names,
};
use compiled::CompiledFile;
use signature::CallSignature;
use source::UserSource;

const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UserKernel {
    pub name: String,
    source: UserSource,
    flags: Vec<String>,
    signature: Option<CallSignature>,
    /// The text that `source` was parsed from. See [`PathOrigin`].
    definition: String,
}

/// Ignores `definition`, since different spellings can name one kernel.
impl PartialEq for UserKernel {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.source, &self.flags, &self.signature)
            == (&other.name, &other.source, &other.flags, &other.signature)
    }
}

/// The inputs of a build that every kind of source shares.
#[derive(Clone, Copy)]
struct BuildRequest<'a> {
    kernel_name: &'a str,
    signature: Option<&'a CallSignature>,
    problem: &'a Problem,
    toolchain: &'a Toolchain,
    purpose: Purpose,
}

/// A `#line` directive that attributes the following lines to `file_name` in diagnostics.
fn format_line_directive(file_name: &str) -> String {
    format!("#line 1 \"{}\"\n", file_name.replace(['\\', '"', '\n'], "?"))
}

/// `FILE:FUNCTION`, without the directory.
fn format_location(file: &FilePath, function: &str) -> String {
    format!("{}:{function}", file.file_name().unwrap_or_default().display())
}

/// Returns `name` without surrounding whitespace, if it is a valid kernel name.
fn validate_name(name: &str) -> Result<String> {
    Ok(names::split_definition("--kernel", &format!("{name}="))?.0.into())
}

impl UserKernel {
    pub(super) fn parse(name: &str, definition: &str, flags: &[String]) -> Result<Self> {
        let name = validate_name(name)?;
        ensure!(
            Path::find_known_source(&name).is_none(),
            InvalidArgument,
            "--kernel {name}: a built-in path has that name; choose another"
        );
        let source = UserSource::parse(&name, definition.trim()).with_context(|| format!("--kernel {name}"))?;
        Ok(Self { name, source, flags: flags.into(), signature: None, definition: definition.into() })
    }

    pub(super) fn set_signature(&mut self, text: &str) -> Result<()> {
        let is_live = self.get_tool().is_some_and(Tool::is_live);
        let is_callable = matches!(self.source, UserSource::Python(_, UserCode::Callable { .. }));
        ensure!(
            (self.get_file().is_some() || is_callable) && self.get_export_file().is_none() && !is_live,
            InvalidArgument,
            "only a CUDA, PTX, cubin, Triton or Numba function in a file takes a signature"
        );
        ensure!(self.signature.is_none(), InvalidArgument, "the kernel already has a signature");
        self.signature = Some(CallSignature::parse(text)?);
        Ok(())
    }

    /// The paths that `[NAME=]FILE.json` selects.
    pub(super) fn load_exported(definition: &str) -> Result<Vec<Self>> {
        let (name, file) = match definition.split_once('=') {
            Some((name, file)) if !FilePath::new(definition).exists() => (Some(name), file),
            _ => (None, definition),
        };
        let file = std::path::absolute(file)?;
        let export = Export::load(&file)?;
        let create_kernel = |name: &str, path_name: &str| Self {
            name: name.into(),
            source: UserSource::Exported { file: file.clone(), path_name: path_name.into() },
            flags: Vec::new(),
            signature: None,
            definition: definition.into(),
        };
        Ok(match (name, &export.get_path_names()[..]) {
            (None, path_names) => path_names.iter().map(|name| create_kernel(name, name)).collect(),
            (Some(name), path_names) if path_names.contains(&name) => vec![create_kernel(name, name)],
            (Some(name), [path_name]) => vec![create_kernel(&validate_name(name)?, path_name)],
            (Some(name), path_names) => {
                bail!(InvalidArgument, "{} has no path {name}; it has {}", file.display(), path_names.join(", "))
            }
        })
    }

    pub(super) fn get_origin(&self) -> PathOrigin {
        let definition = self.definition.clone();
        if self.get_export_file().is_none() {
            let signature = self.signature.as_ref().map(ToString::to_string);
            return PathOrigin::User { definition, flags: self.flags.clone(), signature };
        }
        let name = self.name.split('+').next().unwrap_or_default();
        PathOrigin::Exported { definition, is_user_kernel: Path::find_known_source(name).is_none() }
    }

    /// The file that a build reads.
    pub(super) fn get_file(&self) -> Option<&FilePath> {
        use UserSource::*;
        match &self.source {
            CudaExpression(_) | CpuCallable(_) => None,
            CudaFunction { file, .. } | Compiled { file, .. } | Exported { file, .. } => Some(file),
            Python(_, code) => code.get_file(),
        }
    }

    pub(super) fn get_export_file(&self) -> Option<&FilePath> {
        self.get_file().filter(|_| matches!(self.source, UserSource::Exported { .. }))
    }

    pub(super) fn get_tool(&self) -> Option<Tool> {
        if let UserSource::Python(tool, _) = self.source { Some(tool) } else { None }
    }

    pub(super) fn get_cpu_caller(&self) -> Option<Caller> {
        if let UserSource::CpuCallable(caller) = self.source { Some(caller) } else { None }
    }

    pub(super) fn is_cuda_source(&self) -> bool {
        matches!(self.source, UserSource::CudaExpression(_) | UserSource::CudaFunction { .. })
    }

    pub(super) fn build(
        &self,
        switches: &[Switch],
        problem: &Problem,
        toolchain: &Toolchain,
        purpose: Purpose,
    ) -> Result<BuiltKernel> {
        let signature = self.signature.as_ref();
        let request = BuildRequest { kernel_name: &self.name, signature, problem, toolchain, purpose };
        match &self.source {
            UserSource::Exported { file, path_name } => {
                Export::load(file)?.build(path_name, problem, toolchain, purpose)
            }
            UserSource::CpuCallable(_) => bail!(Unavailable, "a CPU callable has no GPU kernel"),
            UserSource::Python(tool, code @ (UserCode::Function { .. } | UserCode::Callable { .. }))
                if !tool.is_live() =>
            {
                jit::build_jit_function(*tool, code, &request)
            }
            UserSource::Python(tool, code) => {
                let kernel = toolchain.request_kernel(*tool, tool.name(), Some(code), problem)?;
                kernel.build(Some(*tool), problem, toolchain, purpose)
            }
            UserSource::Compiled { file, symbol } => {
                let compiled_file = CompiledFile::load(file)?;
                let function = compiled_file.select_function(symbol, false).context(file.display())?;
                let source = format_location(file, function.prototype.name.split('[').next().unwrap_or(symbol));
                compiled_file.build(&function, Description { source, ..Description::default() }, &request)
            }
            UserSource::CudaFunction { file, function } => {
                cuda::build_source_function(file, function, &self.flags, switches, &request)
            }
            UserSource::CudaExpression(expression) => {
                let flags = [Switch::to_nvrtc_flags(switches), self.flags.clone()].concat();
                let function = CudaFunction {
                    description: Description { source: expression.clone(), flags, ..Description::default() },
                    switches: switches.into(),
                    prelude: vec![Declaration::Source("#include <math.h>\n".into())],
                    body: format_line_directive(&format!("--kernel {}", self.name)) + expression,
                    includes_user_files: true,
                    ..CudaFunction::default()
                };
                function.build(problem, &toolchain.compiler, purpose)
            }
        }
    }
}
