//! Bindings to the CUDA driver and NVIDIA's compilers, and the cache of compiled kernels.

mod compiler;
pub(crate) mod disassembly;
mod driver;
mod nvcc;
mod nvrtc;
pub(crate) mod nvvm;
mod once_map;
mod ptxas;
pub mod sources;
pub mod toolkit;

pub(crate) use compiler::parse_compiler_version;
pub use compiler::{Compiled, Compiler, TranslationUnit};
pub use driver::{Buffer, Device, DeviceInfo, Function, LaunchConfig, Module};
pub use nvcc::Nvcc;
pub use nvrtc::{Nvrtc, Version};
pub(crate) use once_map::OnceMap;
