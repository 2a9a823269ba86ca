//! Reads and writes files of compiled kernels, for a machine that has the GPU but not the compiler.

use std::{
    collections::BTreeMap,
    path::{Path as FilePath, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use serde::{Deserialize, Serialize};

use super::{
    BuiltKernel, Entry, KernelSource, LaunchValue, Path, Purpose, Toolchain,
    frontend::{EntryPoint, FrontendKernel},
};
use crate::{
    error::{Context, Result, bail, ensure},
    number::{Dtype, Overflow, Rounding},
    ops::Problem,
    util::files::{MAX_FILE_BYTES, read_text},
};

/// The format of a file whose kernels all take `x, [y, [z,]] out, n`.
const BASE_FORMAT_VERSION: u32 = 1;
/// The format of a file with [`EntryPoint::parameters`], which a reader of the base format would ignore.
const FORMAT_VERSION: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct KernelRecord {
    path: String,
    op: String,
    definition: Option<String>,
    dtype: Dtype,
    out_dtype: Option<Dtype>,
    #[serde(default)]
    rounding: Rounding,
    #[serde(default)]
    overflow: Overflow,
    arch: u32,
    /// The reason that `kernel` is `None`.
    unavailable: Option<String>,
    kernel: Option<FrontendKernel>,
}

/// The content of an exported file: kernels with their paths, ops, flags and tool versions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Export {
    ulpscope_kernels: u32,
    kernels: Vec<KernelRecord>,
}

impl Default for Export {
    fn default() -> Self {
        Self { ulpscope_kernels: BASE_FORMAT_VERSION, kernels: Vec::new() }
    }
}

impl Export {
    /// Adds the kernel of `path`. If it is unavailable, records the reason and returns the error.
    pub fn add(&mut self, path: &Path, problem: &Problem, toolchain: &Toolchain) -> Result<()> {
        let result = match &path.source {
            KernelSource::Frontend(name, tool) if !tool.is_live() => {
                toolchain.request_kernel(*tool, name, None, problem)
            }
            _ => path
                .build(problem, toolchain, Purpose::Single)
                .and_then(|built| convert_kernel(built, problem, toolchain)),
        };
        if result.iter().flat_map(|kernel| &kernel.entry).any(|entry| entry.parameters.is_some()) {
            self.ulpscope_kernels = FORMAT_VERSION;
        }
        let unavailable = result.as_ref().err().filter(|error| error.is_unavailable()).map(ToString::to_string);
        if result.is_ok() || unavailable.is_some() {
            self.kernels.push(KernelRecord {
                path: path.to_string(),
                op: problem.op.name.clone(),
                definition: problem.op.definition().map(String::from),
                dtype: problem.dtype,
                out_dtype: problem.out_dtype,
                rounding: problem.rounding,
                overflow: problem.overflow,
                arch: toolchain.compiler.arch,
                unavailable,
                kernel: result.as_ref().ok().cloned(),
            });
        }
        result.map(drop)
    }

    /// Reads `file` on every call, and parses it again only if its content has changed.
    pub(super) fn load(file: &FilePath) -> Result<Arc<Self>> {
        static CACHE: Mutex<BTreeMap<PathBuf, (String, Arc<Export>)>> = Mutex::new(BTreeMap::new());
        let text = read_text(file, MAX_FILE_BYTES)?;
        let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if cache.get(file).is_none_or(|(cached_text, _)| *cached_text != text) {
            let export: Self = serde_json::from_str(&text)
                .with_context(|| format!("{} is corrupt, or is not from `ulpscope export`", file.display()))?;
            ensure!(
                (BASE_FORMAT_VERSION..=FORMAT_VERSION).contains(&export.ulpscope_kernels),
                InvalidFile,
                "{} is from a newer ulpscope; upgrade this one",
                file.display()
            );
            cache.insert(file.into(), (text, export.into()));
        }
        Ok(Arc::clone(&cache[file].1))
    }

    /// The distinct path names, in file order.
    pub(super) fn get_path_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for name in self.kernels.iter().map(|record| record.path.as_str()) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    pub(super) fn build(
        &self,
        path: &str,
        problem: &Problem,
        toolchain: &Toolchain,
        purpose: Purpose,
    ) -> Result<BuiltKernel> {
        let is_match = |record: &&KernelRecord| {
            (record.path.as_str(), &record.op, record.definition.as_deref(), record.dtype, record.out_dtype)
                == (path, &problem.op.name, problem.op.definition(), problem.dtype, problem.out_dtype)
                && (record.rounding, record.overflow) == (problem.rounding, problem.overflow)
        };
        let Some(record) = self.kernels.iter().find(is_match) else {
            bail!(Unavailable, "the exported file has no {problem}");
        };
        let Some(kernel) = &record.kernel else {
            bail!(Unavailable, "{}", record.unavailable.as_deref().unwrap_or_default());
        };
        let arch = toolchain.compiler.arch;
        ensure!(
            record.arch == arch,
            InvalidFile,
            "the kernel was exported for sm_{}; export it again with --arch sm_{arch}",
            record.arch
        );
        kernel.build(None, problem, toolchain, purpose)
    }
}

fn convert_kernel(built: BuiltKernel, problem: &Problem, toolchain: &Toolchain) -> Result<FrontendKernel> {
    let Entry::Plain { name, threads, per_block, shared_bytes, parameters } = built.entry else {
        bail!(Internal, "the kernel has no plain entry point to export")
    };
    let entry = EntryPoint {
        name,
        threads,
        per_block,
        shared_bytes,
        cubin: hex::encode(&built.code.cubin),
        ptx: built.code.ptx.clone(),
        parameters: (parameters != LaunchValue::list_defaults(problem.op.arity())).then_some(parameters),
    };
    let super::Description { source, note, flags, mut tools, .. } = built.description;
    if !tools.contains_key("nvcc") {
        tools.insert("the exporter's nvrtc".into(), toolchain.compiler.get_full_version());
    }
    Ok(FrontendKernel { source, note, flags, tools, entry: Some(entry), ..FrontendKernel::default() })
}

#[cfg(test)]
mod tests {
    use super::Export;

    #[test]
    fn load_detects_a_rewritten_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for name in ["old", "new"] {
            let kernel = serde_json::json!({"path": name, "op": "exp", "dtype": "f32", "arch": 90});
            std::fs::write(&file, serde_json::json!({"ulpscope_kernels": 1, "kernels": [kernel]}).to_string()).unwrap();
            assert_eq!(Export::load(file.path()).unwrap().get_path_names(), [name]);
        }
    }
}
