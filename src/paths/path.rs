//! Parses and selects paths, and dispatches each build to the path's kernel source.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{BuiltKernel, Builtin, Caller, Purpose, Switch, Tool, Toolchain, UserKernel, generated};
use crate::{
    error::{Result, ensure, error},
    ir,
    ops::Problem,
    util::{compute_digest, names},
};

/// Where the kernels of a path come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum KernelSource {
    Builtin(Builtin),
    /// The name and the tool of a frontend path.
    Frontend(String, Tool),
    User(UserKernel),
    /// A candidate kernel of the generator.
    Fitted {
        name: String,
        description: String,
        kernel: ir::Kernel,
    },
    /// The CUDA source of a generated kernel. See [`Path::from_generated_source`].
    GeneratedSource {
        name: String,
        code: String,
    },
}

/// The information, besides its name, that recreates a path that is not built in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PathOrigin {
    /// `definition` is the text after `NAME=` in `--kernel`, `flags` are the user's compiler flags, and `signature` is
    /// a value for `--signature NAME=`.
    User { definition: String, flags: Vec<String>, signature: Option<String> },
    /// `definition` is the whole `--kernel` value. `is_user_kernel` is true if the path's name, without switches, is
    /// not in [`Path::list_known`].
    Exported { definition: String, is_user_kernel: bool },
    /// A kernel that the generator fitted.
    Fitted,
}

/// An implementation of ops, with its floating-point switches: `libdevice+ftz`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Path {
    pub source: KernelSource,
    /// Sorted, without duplicates.
    pub switches: Vec<Switch>,
}

impl From<Builtin> for Path {
    fn from(builtin: Builtin) -> Self {
        Self { source: KernelSource::Builtin(builtin), switches: Vec::new() }
    }
}

impl Path {
    fn new(source: KernelSource, switches: Vec<Switch>) -> Result<Self> {
        let accepts_switches = match &source {
            KernelSource::Builtin(builtin) => *builtin != Builtin::Host,
            KernelSource::Fitted { .. } | KernelSource::GeneratedSource { .. } => true,
            KernelSource::Frontend(..) => false,
            KernelSource::User(kernel) => kernel.is_cuda_source(),
        };
        let path = Self { source, switches };
        ensure!(
            accepts_switches || path.switches.is_empty(),
            InvalidArgument,
            "{} takes no switches: ulpscope does not compile it",
            path.name()
        );
        Ok(path)
    }

    /// The paths of a run without `--paths`.
    pub fn get_defaults() -> Vec<Self> {
        [Builtin::Precise, Builtin::Fast, Builtin::Libdevice, Builtin::Generated].map(Self::from).into()
    }

    /// [`Self::get_defaults`], or the built-in paths of `cast` if `problems` are all casts.
    pub fn get_defaults_for(problems: &[Problem]) -> Vec<Self> {
        let are_casts = !problems.is_empty() && problems.iter().all(Problem::is_cast);
        if are_casts { [Builtin::Precise, Builtin::Cvt].map(Self::from).into() } else { Self::get_defaults() }
    }

    /// The name, source and description of every built-in and frontend path.
    pub fn list_known() -> impl Iterator<Item = (&'static str, KernelSource, &'static str)> {
        let builtins =
            Builtin::NAMES.map(|(name, builtin)| (name, KernelSource::Builtin(builtin), builtin.get_description()));
        let frontends =
            Tool::PATHS.map(|(name, tool, description)| (name, KernelSource::Frontend(name.into(), tool), description));
        builtins.into_iter().chain(frontends)
    }

    pub(super) fn find_known_source(name: &str) -> Option<KernelSource> {
        Self::list_known().find_map(|(known_name, source, _)| (known_name == name).then_some(source))
    }

    /// Parses `NAME+SWITCH+...`, where `NAME` is a known path or one of `kernels`.
    pub fn parse(text: &str, kernels: &[Self]) -> Result<Self> {
        // The name of an exported path includes its switches.
        if let Some(exported) = kernels.iter().find(|kernel| kernel.name() == text.trim() && kernel.is_exported()) {
            return Ok(exported.clone());
        }
        let (name, switches) = Switch::split_path_name(text.trim())?;
        let user_source = kernels.iter().find(|kernel| kernel.name() == name).map(|kernel| kernel.source.clone());
        let Some(source) = user_source.or_else(|| Self::find_known_source(name)) else {
            let valid_names = kernels.iter().map(Self::name).chain(Self::list_known().map(|(name, ..)| name));
            return Err(names::create_unknown_name_error("path", name, valid_names));
        };
        Self::new(source, switches)
    }

    /// Parses a user kernel: `NAME=cuda:EXPR`, `NAME=triton:EXPR` or `NAME=FILE[:FUNCTION]`. `flags` go to the compiler.
    ///
    /// ```
    /// let mine = ulpscope::paths::Path::kernel("mine+ftz=cuda:exp2f(x * 1.442695f)", &[])?;
    /// assert_eq!(mine.to_string(), "mine+ftz");
    /// # anyhow::Ok(())
    /// ```
    pub fn kernel(definition: &str, flags: &[String]) -> Result<Self> {
        let (name_with_switches, definition) = definition.split_once('=').unwrap_or(("", definition));
        let (name, switches) = Switch::split_path_name(name_with_switches)?;
        Self::new(KernelSource::User(UserKernel::parse(name, definition, flags)?), switches)
    }

    /// Sets the arguments of a user kernel from a file, as `--signature NAME=signature` does: `out,x,n`.
    pub fn set_signature(&mut self, signature: &str) -> Result<()> {
        match &mut self.source {
            KernelSource::User(kernel) => kernel.set_signature(signature),
            _ => Err(error!(InvalidArgument, "{self} is not a user kernel")),
        }
    }

    /// Parses one `--kernel` value into a user kernel, or into the paths of an exported file.
    ///
    /// `FILE.json` yields every path in the file. `NAME=FILE.json` selects the path `NAME`, or renames the only path.
    pub fn parse_kernels(definition: &str, flags: &[String]) -> Result<Vec<Self>> {
        if !definition.ends_with(".json") {
            return Ok(vec![Self::kernel(definition, flags)?]);
        }
        let kernels = UserKernel::load_exported(definition)?;
        kernels.into_iter().map(|kernel| Self::new(KernelSource::User(kernel), Vec::new())).collect()
    }

    /// A path that builds like the [`KernelSource::Fitted`] kernel whose CUDA source is `code`.
    ///
    /// `code` must define the function [`crate::ops::Op::get_function_name`].
    pub fn from_generated_source(name_with_switches: &str, code: String) -> Result<Self> {
        let (name, switches) = Switch::split_path_name(name_with_switches)?;
        Self::new(KernelSource::GeneratedSource { name: name.into(), code }, switches)
    }

    /// The paths in `path_names`, or the defaults if it is empty, followed by the `kernels` that it omits.
    pub fn select(path_names: &[String], kernels: &[Self]) -> Result<Vec<Self>> {
        Self::select_for(&[], path_names, kernels)
    }

    /// [`Self::select`], with the defaults of `problems`.
    pub fn select_for(problems: &[Problem], path_names: &[String], kernels: &[Self]) -> Result<Vec<Self>> {
        for (index, kernel) in kernels.iter().enumerate() {
            let has_conflict =
                kernels[..index].iter().any(|other| other.name() == kernel.name() && other.source != kernel.source);
            ensure!(!has_conflict, InvalidArgument, "two kernels are named {}; give each its own name", kernel.name());
        }
        let listed = path_names.iter().map(|text| Self::parse(text, kernels)).collect::<Result<Vec<_>>>()?;
        let unlisted = kernels
            .iter()
            .filter(|kernel| !kernel.switches.is_empty() || listed.iter().all(|path| path.source != kernel.source));
        let defaults = if path_names.is_empty() { Self::get_defaults_for(problems) } else { Vec::new() };
        let mut paths = Vec::new();
        for path in defaults.iter().chain(&listed).chain(unlisted) {
            if !paths.contains(path) {
                paths.push(path.clone());
            }
        }
        Ok(paths)
    }

    /// The name without the switches.
    pub fn name(&self) -> &str {
        match &self.source {
            KernelSource::Builtin(builtin) => <&str>::from(builtin),
            KernelSource::Frontend(name, _)
            | KernelSource::Fitted { name, .. }
            | KernelSource::GeneratedSource { name, .. } => name,
            KernelSource::User(kernel) => &kernel.name,
        }
    }

    /// `None` for a built-in or frontend path, which its name identifies.
    pub fn get_origin(&self) -> Option<PathOrigin> {
        match &self.source {
            KernelSource::Builtin(_) | KernelSource::Frontend(..) => None,
            KernelSource::Fitted { .. } | KernelSource::GeneratedSource { .. } => Some(PathOrigin::Fitted),
            KernelSource::User(kernel) => Some(kernel.get_origin()),
        }
    }

    /// Whether the path comes from an exported file, which may contain many ops.
    pub fn is_exported(&self) -> bool {
        matches!(&self.source, KernelSource::User(kernel) if kernel.get_export_file().is_some())
    }

    /// Paths with equal keys share a worker process. The key of built-in and generated paths is `None`.
    pub(crate) fn get_worker_key(&self) -> Option<String> {
        match &self.source {
            KernelSource::Builtin(_) | KernelSource::Fitted { .. } | KernelSource::GeneratedSource { .. } => None,
            KernelSource::Frontend(_, tool) => Some(tool.name().into()),
            KernelSource::User(kernel) => {
                Some(kernel.get_export_file().map_or_else(|| format!("={self}"), |file| file.display().to_string()))
            }
        }
    }

    /// Whether it is the CPU's libm or a CPU callable, which need no device and no compiler.
    pub fn is_host(&self) -> bool {
        *self == Builtin::Host.into() || self.get_cpu_caller().is_some()
    }

    /// The Python process that computes the outputs, if the path is a CPU callable.
    pub(crate) fn get_cpu_caller(&self) -> Option<Caller> {
        if let KernelSource::User(kernel) = &self.source { kernel.get_cpu_caller() } else { None }
    }

    /// Whether a framework runs the kernel in its own process.
    pub fn is_live(&self) -> bool {
        match &self.source {
            KernelSource::Frontend(_, tool) => tool.is_live(),
            KernelSource::User(kernel) => kernel.get_tool().is_some_and(Tool::is_live),
            _ => false,
        }
    }

    /// The CUDA source of a kernel that the generator fitted to `problem`.
    pub fn get_fitted_source(&self, problem: &Problem) -> Option<String> {
        match &self.source {
            KernelSource::Fitted { kernel, .. } => Some(generated::emit_source(kernel, problem)),
            KernelSource::GeneratedSource { code, .. } => Some(code.clone()),
            _ => None,
        }
    }

    /// Compiles the GPU kernel. Fails with [`crate::Error::Unavailable`] if the path does not implement `problem`.
    ///
    /// `toolchain` memoizes the result, even an error, for as long as the user's file is unchanged.
    pub fn build(&self, problem: &Problem, toolchain: &Toolchain, purpose: Purpose) -> Result<BuiltKernel> {
        // The key of a live function is valid in one frontend process only, and that process can restart.
        if self.is_live() {
            return self.build_uncached(problem, toolchain, purpose);
        }
        let file = if let KernelSource::User(kernel) = &self.source { kernel.get_file() } else { None };
        let key = compute_cache_key(&(self, problem, purpose), file)?;
        toolchain.kernel_cache.get_or_init(&key, || self.build_uncached(problem, toolchain, purpose))
    }

    fn build_uncached(&self, problem: &Problem, toolchain: &Toolchain, purpose: Purpose) -> Result<BuiltKernel> {
        match &self.source {
            KernelSource::Builtin(builtin) => builtin.build(&self.switches, problem, toolchain, purpose),
            KernelSource::Fitted { kernel, description, .. } => {
                let mut function =
                    generated::create_kernel_function(generated::emit_source(kernel, problem), &self.switches, problem);
                function.description.note = Some(description.clone());
                function.build(problem, &toolchain.compiler, purpose)
            }
            KernelSource::GeneratedSource { code, .. } => generated::create_function(
                code.clone(),
                &self.switches,
                problem,
            )
            .build(problem, &toolchain.compiler, purpose),
            KernelSource::Frontend(name, tool) => {
                toolchain.request_kernel(*tool, name, None, problem)?.build(Some(*tool), problem, toolchain, purpose)
            }
            KernelSource::User(kernel) => kernel.build(&self.switches, problem, toolchain, purpose),
        }
    }
}

/// A digest of `parameters` and of the current content of `file`. If `file` is unreadable, the build reports that.
pub(super) fn compute_cache_key(parameters: &impl Serialize, file: Option<&std::path::Path>) -> Result<String> {
    let content = file.filter(|file| file.is_file()).and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
    Ok(compute_digest(&[&serde_json::to_vec(parameters)?, &content]))
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.switches.iter().try_for_each(|switch| write!(f, "+{}", switch.name()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn parse_sorts_switches_and_rejects_invalid_names() {
        assert_eq!(Path::parse("libdevice-fast+no-fma+ftz+ftz", &[]).unwrap().to_string(), "libdevice-fast+ftz+no-fma");
        assert!(matches!(Path::parse("percise", &[]), Err(Error::UnknownName { .. })));
        assert!(matches!(Path::parse("precise+fzt", &[]), Err(Error::UnknownName { .. })));
        assert!(matches!(Path::parse("triton+ftz", &[]), Err(Error::InvalidArgument(_))));
    }

    #[test]
    fn origin_preserves_the_definition() {
        let flags = vec!["-DA=1".to_string()];
        let expected = PathOrigin::User { definition: "cuda: x == y;".into(), flags: flags.clone(), signature: None };
        assert_eq!(Path::kernel("k+ftz=cuda: x == y;", &flags).unwrap().get_origin(), Some(expected));
        assert_eq!(Path::from(Builtin::Generated).get_origin(), None);
        let generated = Path::from_generated_source("fit+ftz", String::new()).unwrap();
        assert_eq!((generated.to_string(), generated.get_origin()), ("fit+ftz".into(), Some(PathOrigin::Fitted)));
    }

    #[test]
    fn exported_origin_distinguishes_user_kernels() {
        let file = tempfile::NamedTempFile::with_suffix(".json").unwrap();
        let kernels = ["precise+ftz", "mine+ftz"]
            .map(|name| serde_json::json!({"path": name, "op": "exp", "dtype": "f32", "arch": 90}));
        std::fs::write(&file, serde_json::json!({"ulpscope_kernels": 1, "kernels": kernels}).to_string()).unwrap();
        let definition = file.path().display().to_string();
        let paths = Path::parse_kernels(&definition, &[]).unwrap();
        let expected =
            [false, true].map(|is_user_kernel| PathOrigin::Exported { definition: definition.clone(), is_user_kernel });
        assert_eq!(paths.iter().filter_map(Path::get_origin).collect::<Vec<_>>(), expected);
        assert_eq!(Path::parse_kernels(&format!("mine+ftz={definition}"), &[]).unwrap(), paths[1..]);
    }
}
