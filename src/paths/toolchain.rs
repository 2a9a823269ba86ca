//! The tools that build kernels (NVRTC, the frontends and libdevice), and the cache of their results.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use super::{
    BuiltKernel, Caller, Frontend, Tool,
    frontend::{CompileRequest, FrontendKernel, JitReply, JitStep, UserCode},
    path::compute_cache_key,
};
use crate::{
    error::Result,
    gpu::{Compiler, OnceMap, Version, toolkit},
    ops::Problem,
};

/// The GPU architecture and the NVRTC version of a build.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub arch: u32,
    pub nvrtc: Version,
}

impl Target {
    /// Supports every CUDA form in the catalog.
    pub const NEWEST: Self = Self { arch: 90, nvrtc: Version(13, 0) };
}

pub struct Toolchain {
    pub compiler: Compiler,
    /// The bitcode file that the `libdevice` paths link instead of NVRTC's built-in copy.
    pub(super) libdevice: Option<PathBuf>,
    pub(super) kernel_cache: OnceMap<Result<BuiltKernel>>,
    frontends: BTreeMap<Tool, Arc<Frontend>>,
    /// Builds for different purposes share one frontend reply.
    reply_cache: OnceMap<Result<FrontendKernel>>,
    jit_reply_cache: OnceMap<Result<JitReply>>,
}

impl Toolchain {
    /// `interpreters` holds the values of `--python`.
    pub fn new(
        compiler: Compiler,
        interpreters: &BTreeMap<Tool, PathBuf>,
        libdevice: Option<PathBuf>,
        device: usize,
    ) -> Self {
        let frontends =
            Tool::NAMES.map(|(_, tool)| (tool, Arc::new(Frontend::new(tool, interpreters.get(&tool), device)))).into();
        Self {
            compiler,
            libdevice,
            frontends,
            kernel_cache: OnceMap::default(),
            reply_cache: OnceMap::default(),
            jit_reply_cache: OnceMap::default(),
        }
    }

    pub fn get_target(&self) -> Target {
        Target { arch: self.compiler.arch, nvrtc: self.compiler.nvrtc.version }
    }

    pub(super) fn get_frontend(&self, tool: Tool, caller: Option<Caller>) -> Arc<Frontend> {
        caller.map_or_else(|| Arc::clone(&self.frontends[&tool]), |caller| Frontend::from_caller(tool, caller).into())
    }

    /// Has `tool` compile `user_code`, or else the op. A live function belongs to one process, so it is not cached.
    pub(super) fn request_kernel(
        &self,
        tool: Tool,
        path_name: &str,
        user_code: Option<&UserCode>,
        problem: &Problem,
    ) -> Result<FrontendKernel> {
        tool.ensure_supported(problem, user_code)?;
        let send_request = || {
            let libdevice = if tool == Tool::Mlir { self.find_libdevice() } else { None };
            let request = CompileRequest::new(path_name, user_code, problem, self.compiler.arch, libdevice)?;
            self.get_frontend(tool, user_code.and_then(UserCode::get_caller)).compile(&request)
        };
        if tool.is_live() {
            return send_request();
        }
        let key = compute_cache_key(&(path_name, user_code, problem), user_code.and_then(UserCode::get_file))?;
        self.reply_cache.get_or_init(&key, send_request)
    }

    /// Has `tool` describe or compile the user's JIT function.
    pub(super) fn request_jit_step(
        &self,
        tool: Tool,
        code: &UserCode,
        problem: &Problem,
        step: &JitStep,
    ) -> Result<JitReply> {
        tool.ensure_supported(problem, Some(code))?;
        self.jit_reply_cache.get_or_init(&compute_cache_key(&(tool, code, problem, step), code.get_file())?, || {
            let mut request = CompileRequest::new(tool.name(), Some(code), problem, self.compiler.arch, None)?;
            request.jit = Some(step.clone());
            self.get_frontend(tool, code.get_caller()).run_jit_step(&request)
        })
    }

    fn find_libdevice(&self) -> Option<PathBuf> {
        self.libdevice.clone().or_else(|| {
            toolkit::find_files(&[
                "nvvm/libdevice/libdevice.10.bc",
                "lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc",
            ])
            .next()
        })
    }
}

impl From<Compiler> for Toolchain {
    fn from(compiler: Compiler) -> Self {
        Self::new(compiler, &BTreeMap::new(), None, 0)
    }
}
