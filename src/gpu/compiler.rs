//! Compiles CUDA source to cubins, which it caches in memory across threads and on disk across runs.

use std::{fs, path::PathBuf, sync::Arc};

use super::{Nvcc, Nvrtc, OnceMap, Version, ptxas, sources::STANDARD_HEADERS, toolkit};
use crate::{
    error::{Result, ensure, error},
    util::{compute_digest, files::write_cache_file, trace},
};

/// CUDA source and its NVRTC flags.
#[derive(Clone, Debug, Default)]
pub struct TranslationUnit {
    pub source: String,
    pub flags: Vec<String>,
    /// Whether it can include files that the cache key does not cover. If so, it bypasses the disk cache.
    pub includes_user_files: bool,
    /// Whether it references definitions that are linked later. If so, compilation stops at PTX.
    pub needs_linking: bool,
    /// The compiler to use in place of NVRTC. It always stops at PTX: see [`Compiler::assemble_unit`].
    pub nvcc: Option<Nvcc>,
}

#[derive(Clone, Debug, Default)]
pub struct Compiled {
    pub cubin: Vec<u8>,
    pub ptx: String,
}

impl Compiled {
    /// The image for the driver: the cubin, or else the PTX for JIT compilation.
    pub fn get_image(&self) -> &[u8] {
        if self.cubin.is_empty() { self.ptx.as_bytes() } else { &self.cubin }
    }
}

/// An NVRTC library with a target architecture.
pub struct Compiler {
    pub nvrtc: Nvrtc,
    pub arch: u32,
    pub header_directory: Option<PathBuf>,
    /// The ptxas of the same toolkit.
    pub assembler: Option<PathBuf>,
    /// The nvcc of the same toolkit.
    pub nvcc: Option<Nvcc>,
    /// The directory of the disk cache. `None` disables it.
    pub cache_directory: Option<PathBuf>,
    memory_cache: OnceMap<Result<Arc<Compiled>>>,
}

impl Compiler {
    pub fn new(nvrtc: Nvrtc, arch: u32) -> Result<Self> {
        let supported_archs: Vec<String> = nvrtc.archs.iter().map(|arch| format!("sm_{arch}")).collect();
        ensure!(
            nvrtc.archs.contains(&arch),
            Toolchain,
            "NVRTC {} has no sm_{arch}; it has {}",
            nvrtc.version,
            supported_archs.join(", ")
        );
        let (headers, cache) = (toolkit::find_header_directory(&nvrtc), Some(toolkit::get_cache_directory()));
        let (assembler, nvcc) = (toolkit::find_assembler(&nvrtc), toolkit::find_nvcc(&nvrtc));
        Ok(Self {
            nvcc,
            nvrtc,
            arch,
            header_directory: headers,
            assembler,
            cache_directory: cache,
            memory_cache: OnceMap::default(),
        })
    }

    /// The full version, such as 13.0.88. NVRTC reports the patch number only in the PTX header.
    pub fn get_full_version(&self) -> String {
        let compiled = self.compile(&TranslationUnit {
            source: "extern \"C\" __global__ void nothing() {}".into(),
            ..TranslationUnit::default()
        });
        let full_version = compiled.ok().and_then(|compiled| parse_compiler_version(&compiled.ptx).map(String::from));
        full_version.unwrap_or_else(|| self.nvrtc.version.to_string())
    }

    /// The NVRTC options common to all kernels.
    pub fn get_common_options(&self) -> Vec<String> {
        let mut options = vec![format!("--gpu-architecture=sm_{}", self.arch), "--std=c++17".into()];
        // NVRTC's own cache ignores the floating-point flags, and so returns another kernel's code.
        options.extend((self.nvrtc.version >= Version(12, 9)).then(|| "--no-cache".into()));
        options.extend(self.header_directory.iter().map(|directory| format!("--include-path={}", directory.display())));
        options
    }

    pub fn compile(&self, unit: &TranslationUnit) -> Result<Arc<Compiled>> {
        if let Some(nvcc) = &unit.nvcc {
            return self.get_or_build(&compute_digest(&[format!("{unit:?}").as_bytes()]), false, || {
                Ok(Compiled { cubin: Vec::new(), ptx: nvcc.compile_to_ptx(&unit.source, &unit.flags, self.arch)? })
            });
        }
        let (options, key) = self.get_options_and_key(unit);
        self.get_or_build(&key, !unit.includes_user_files, || {
            self.nvrtc.compile(&unit.source, &STANDARD_HEADERS, &options)
        })
    }

    /// Whether the disk cache has the result of NVRTC for `unit`.
    pub(crate) fn is_on_disk(&self, unit: &TranslationUnit) -> bool {
        self.cache_directory.as_ref().is_some_and(|directory| directory.join(self.get_options_and_key(unit).1).exists())
    }

    /// The NVRTC options of `unit`, and its key in the caches.
    fn get_options_and_key(&self, unit: &TranslationUnit) -> (Vec<String>, String) {
        let mut options = [self.get_common_options(), unit.flags.clone()].concat();
        if unit.needs_linking {
            options[0] = options[0].replace("sm_", "compute_");
        }
        let files = [
            Some(self.nvrtc.path.clone()),
            self.header_directory.as_ref().map(|directory| directory.join("cuda_fp16.h")),
        ];
        let stamps = files.map(|file| get_file_stamp(&file?));
        let configuration = format!("{options:?} {:?} {stamps:?} {}", self.nvrtc.path, self.nvrtc.version);
        let key = compute_digest(&[configuration.as_bytes(), STANDARD_HEADERS[0].1.as_bytes(), unit.source.as_bytes()]);
        (options, key)
    }

    /// Assembles a `unit` whose source is PTX. nvcc passes the relevant flags to its assembler.
    pub(crate) fn assemble_unit(&self, unit: &TranslationUnit) -> Result<Arc<Compiled>> {
        let Some(nvcc) = &unit.nvcc else { return self.prepare_ptx(&unit.source) };
        self.get_or_build(&compute_digest(&[format!("{unit:?}").as_bytes()]), false, || {
            Ok(Compiled { cubin: nvcc.assemble_ptx(&unit.source, &unit.flags, self.arch)?, ptx: unit.source.clone() })
        })
    }

    /// Assembles `ptx` to a cubin for `self.arch`, with no driver.
    pub(crate) fn assemble_ptx(&self, ptx: &str) -> Result<Arc<Compiled>> {
        let program = self.assembler.as_ref().ok_or_else(|| {
            error!(Toolchain, "ptxas is not beside NVRTC; install both with: {}", toolkit::get_local_install_command())
        })?;
        let configuration = format!("{program:?} {:?} sm_{}", get_file_stamp(program), self.arch);
        self.get_or_build(&compute_digest(&[configuration.as_bytes(), ptx.as_bytes()]), true, || {
            Ok(Compiled { cubin: ptxas::assemble_ptx(program, ptx, self.arch)?, ptx: ptx.into() })
        })
    }

    /// Assembles `ptx`, or leaves it to the driver if ptxas is missing or is older than its ISA version.
    pub(crate) fn prepare_ptx(&self, ptx: &str) -> Result<Arc<Compiled>> {
        match self.assemble_ptx(ptx) {
            Err(error) if self.assembler.is_none() || error.to_string().contains("Unsupported .version") => {
                Ok(Arc::new(Compiled { cubin: Vec::new(), ptx: ptx.into() }))
            }
            result => result,
        }
    }

    /// The source that `generate` returns, cached under `name` for this build of the program.
    pub(crate) fn get_or_generate_source(
        &self,
        name: &str,
        generate: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        let stamp = std::env::current_exe().ok().and_then(|program| get_file_stamp(&program));
        let key = compute_digest(&[format!("{stamp:?} {name}").as_bytes()]);
        let cached =
            self.get_or_build(&key, stamp.is_some(), || Ok(Compiled { cubin: Vec::new(), ptx: generate()? }))?;
        Ok(cached.ptx.clone())
    }

    /// Looks `key` up in memory and, if `is_persistent`, on disk. Calls `build` if it is in neither.
    fn get_or_build(
        &self,
        key: &str,
        is_persistent: bool,
        build: impl FnOnce() -> Result<Compiled>,
    ) -> Result<Arc<Compiled>> {
        self.memory_cache.get_or_init(key, || {
            let file = self.cache_directory.as_ref().filter(|_| is_persistent).map(|directory| directory.join(key));
            if let Some(cached) = file.as_ref().and_then(|file| decode_cache_file(&fs::read(file).ok()?)) {
                return Ok(Arc::new(cached));
            }
            let compiled = trace::run_in_span("compile", build)?;
            // A failed write only causes a recompilation in the next run.
            let _ = file.map(|file| write_cache_file(&file, &encode_cache_file(&compiled)));
            Ok(Arc::new(compiled))
        })
    }
}

/// The full version, such as 13.0.88, in the PTX header or the `--version` output of an NVIDIA compiler.
pub(crate) fn parse_compiler_version(text: &str) -> Option<&str> {
    text.split_once("tools, release")?.1.split_once(", V")?.1.lines().next()
}

/// The size and modification time, which change when a tool is upgraded.
fn get_file_stamp(file: &std::path::Path) -> Option<(u64, Option<std::time::SystemTime>)> {
    fs::metadata(file).ok().map(|metadata| (metadata.len(), metadata.modified().ok()))
}

/// A cache file is a checksum, the cubin's length, the cubin and the PTX.
fn encode_cache_file(compiled: &Compiled) -> Vec<u8> {
    let body = [&(compiled.cubin.len() as u64).to_le_bytes(), &compiled.cubin[..], compiled.ptx.as_bytes()].concat();
    [compute_digest(&[&body]).as_bytes(), &body].concat()
}

fn decode_cache_file(bytes: &[u8]) -> Option<Compiled> {
    let (checksum, body) = bytes.split_at_checked(compute_digest(&[]).len())?;
    let (length, rest) = body.split_first_chunk().filter(|_| checksum == compute_digest(&[body]).as_bytes())?;
    let (cubin, ptx) = rest.split_at_checked(u64::from_le_bytes(*length) as usize)?;
    Some(Compiled { cubin: cubin.into(), ptx: String::from_utf8(ptx.into()).ok()? })
}
