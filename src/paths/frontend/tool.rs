//! The compilers and frameworks that have a Python frontend, and how to install them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::{EnumCount, IntoStaticStr, VariantArray, VariantNames};

use super::UserCode;
use crate::{
    error::{Result, ensure},
    gpu::{DeviceInfo, toolkit},
    number::Dtype,
    ops::Problem,
    util::quote_for_shell,
};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumCount,
    IntoStaticStr,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Tool {
    Triton,
    Tilelang,
    Tvm,
    Mlir,
    Torch,
    Jax,
    Cupy,
    /// It compiles only users' functions, so it has no path.
    Numba,
}

impl Tool {
    pub const NAMES: [(&str, Self); Self::COUNT] = crate::paths::build_name_table();

    /// The name, tool and description of each frontend path.
    pub(in crate::paths) const PATHS: [(&str, Self, &str); 13] = [
        ("triton", Self::Triton, "Triton's own language: tl.exp"),
        ("triton-libdevice", Self::Triton, "Triton's libdevice, by the plain names: libdevice.sqrt"),
        ("tilelang", Self::Tilelang, "TileLang's T.exp"),
        ("tilelang-fast", Self::Tilelang, "the same with TL_ENABLE_FAST_MATH"),
        ("tilelang-intrinsic", Self::Tilelang, "TileLang's explicit fast ops: T.__exp"),
        ("tvm", Self::Tvm, "TVM's tirx.exp"),
        ("tvm-fast", Self::Tvm, "the same with tirx.enable_fast_math"),
        ("mlir", Self::Mlir, "MLIR's math.exp, lowered to NVVM"),
        ("mlir-fast", Self::Mlir, "the same with fastmath<afn>"),
        ("torch", Self::Torch, "PyTorch, eager and live"),
        ("torch-compile", Self::Torch, "PyTorch under torch.compile, live"),
        ("jax", Self::Jax, "JAX under jax.jit, live"),
        ("cupy", Self::Cupy, "CuPy, live"),
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether the tool runs functions in its own process instead of returning a kernel.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Torch | Self::Jax | Self::Cupy)
    }

    /// Fails with [`crate::Error::Unavailable`] unless the tool's frontend has the types of `problem`, and its cast.
    /// A callable in the user's process gets arrays of any type that its framework has.
    pub(in crate::paths) fn ensure_supported(self, problem: &Problem, user_code: Option<&UserCode>) -> Result<()> {
        let storage_types: &[Dtype] = match self {
            _ if self.is_live() && user_code.and_then(UserCode::get_caller).is_some() => return Ok(()),
            Self::Triton => &[Dtype::E4m3, Dtype::E5m2],
            Self::Tilelang | Self::Torch | Self::Jax => &[Dtype::E4m3, Dtype::E5m2, Dtype::E8m0],
            Self::Tvm | Self::Mlir | Self::Cupy | Self::Numba => &[],
        };
        for dtype in [problem.dtype, problem.result_type()] {
            let is_supported = !dtype.is_storage_only() || storage_types.contains(&dtype);
            ensure!(is_supported, Unavailable, "the {} frontend has no {dtype}", self.name());
        }
        let has_op = !problem.is_cast() || user_code.is_some() || !storage_types.is_empty();
        ensure!(has_op, Unavailable, "the {} frontend has no cast", self.name());
        Ok(())
    }

    /// Each tool has a separate virtual environment, since their dependencies conflict.
    pub(super) fn get_environment_directory(self) -> PathBuf {
        toolkit::get_data_directory().join(self.name())
    }

    /// The shell command that installs a build of the tool that `device_info` supports, in its default environment.
    pub fn get_install_command(self, device_info: Option<&DeviceInfo>) -> String {
        let needs_cuda_12 = device_info.is_some_and(DeviceInfo::needs_cuda_12);
        let packages = match self {
            Self::Mlir => return "sudo apt-get install mlir-22-tools".into(),
            Self::Triton => "'triton>=3.3'",
            Self::Numba if needs_cuda_12 => "'numba-cuda[cu12]'",
            Self::Numba => "'numba-cuda[cu13]' 'cuda-toolkit==13.0.*'",
            Self::Tilelang => "'tilelang==0.1.16' 'cuda-toolkit[nvcc,cccl]'",
            Self::Tvm if needs_cuda_12 => {
                "'apache-tvm==0.27.*' 'cuda-bindings==12.*' 'cuda-toolkit[nvrtc,cudart,cccl,nvcc]==12.*'"
            }
            Self::Tvm => "'apache-tvm==0.27.*' 'cuda-bindings==13.0.*' 'cuda-toolkit[nvrtc,cudart,cccl,crt]==13.0.*'",
            // The cu126 build has sm_70, and the cu128 build has sm_100 and later.
            Self::Torch if needs_cuda_12 && device_info.is_some_and(|device_info| device_info.arch >= 100) => {
                "torch numpy --index-url https://download.pytorch.org/whl/cu128"
            }
            Self::Torch if needs_cuda_12 => "torch numpy --index-url https://download.pytorch.org/whl/cu126",
            Self::Torch => "torch numpy",
            Self::Jax if needs_cuda_12 => "'jax[cuda12]'",
            Self::Jax => "'jax[cuda13]'",
            Self::Cupy if needs_cuda_12 => "'cupy-cuda12x[ctk]' ml_dtypes",
            Self::Cupy => "'cupy-cuda13x[ctk]' ml_dtypes",
        };
        let directory = quote_for_shell(&self.get_environment_directory().to_string_lossy());
        format!("python3 -m venv {directory} && {directory}/bin/pip install {packages}")
    }
}
