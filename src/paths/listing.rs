//! Lists the source, flags, PTX and SASS of a kernel.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::{BuiltKernel, Path, Purpose, Toolchain};
use crate::{
    error::Result,
    gpu::{Compiler, disassembly},
    ops::Problem,
};

/// The instruction counts cover a kernel that loads one input, makes one call and stores the result.
#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    pub source: String,
    pub note: Option<String>,
    /// The source with its declarations and helpers.
    pub code: String,
    pub flags: Vec<String>,
    pub arch: String,
    /// Each tool's version.
    pub tools: BTreeMap<String, String>,
    pub ptx: String,
    pub ptx_counts: BTreeMap<String, usize>,
    /// `None` if no disassembler is installed.
    pub sass: Option<String>,
    pub sass_counts: Option<BTreeMap<String, usize>>,
}

impl Listing {
    /// Compiles and disassembles each kernel. Requires NVRTC, but no GPU.
    pub fn create_all(kernels: &[(&Problem, &Path)], toolchain: &Toolchain) -> Vec<Result<Self>> {
        let builds: Vec<Result<BuiltKernel>> =
            kernels.par_iter().map(|(problem, path)| path.build(problem, toolchain, Purpose::Single)).collect();
        let cubins: Vec<&[u8]> = builds.iter().flatten().map(|kernel| &kernel.code.cubin[..]).collect();
        let mut sass_texts = disassembly::disassemble(&cubins).into_iter();
        let create_listing = |built: Result<BuiltKernel>| {
            Ok(Self::new(built?, sass_texts.next().expect("each cubin has a result")?, &toolchain.compiler))
        };
        builds.into_iter().map(create_listing).collect()
    }

    fn new(kernel: BuiltKernel, sass: Option<String>, compiler: &Compiler) -> Self {
        let ptx: Vec<&str> =
            kernel.code.ptx.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with("//")).collect();
        Self {
            source: kernel.description.source,
            note: kernel.description.note,
            code: kernel.source,
            flags: kernel.description.flags,
            arch: format!("sm_{}", compiler.arch),
            tools: (!kernel.description.tools.contains_key("nvcc"))
                .then(|| ("nvrtc".into(), compiler.get_full_version()))
                .into_iter()
                .chain(kernel.description.tools)
                .collect(),
            ptx_counts: disassembly::count_ptx_instructions(&kernel.code.ptx),
            ptx: ptx.join("\n"),
            sass_counts: sass.as_deref().map(disassembly::count_sass_instructions),
            sass,
        }
    }
}
