//! Loads kernels and runs them: on a GPU, on the emulator, or through the CPU's libm.

mod buffers;
mod chunk;
mod cpu;
mod emulated;
mod gpu;
mod sort;

pub use buffers::{DeviceBuffers, LiveRun, MAX_PLANS};
pub use chunk::{Chunk, ChunkSizer, TILE};
pub use cpu::{CPU_BATCH, CpuCode, HostBackend, InputBatch};
pub use emulated::EmulatorBackend;
pub use gpu::{GpuBackend, GpuKernel, get_general_fill_unit, get_support_unit, needs_general_fill};
pub use sort::{InputSorter, SortChoice};

use crate::{
    error::Result,
    number::Input,
    ops::Problem,
    paths::{Description, Path, Purpose},
    results::Environment,
};

/// Something that runs kernels.
pub trait Backend {
    /// A kernel's code, ready to launch.
    type Code;

    /// The device and its tools. The command and the date are the caller's to set.
    fn get_environment(&self) -> Environment;

    /// Builds and loads the kernel of each path. One path's error does not affect the others.
    fn load_kernels(
        &self,
        problem: &Problem,
        paths: &[Path],
        purpose: Purpose,
    ) -> Vec<Result<LoadedKernel<Self::Code>>>;

    /// The codes of the kernel's outputs for `inputs`. An output that the kernel does not write holds the poison.
    fn compute_outputs(&self, problem: &Problem, code: &Self::Code, inputs: &[Input]) -> Result<Vec<u64>>;
}

pub struct LoadedKernel<Code> {
    pub description: Description,
    /// `None` where ulpscope does not see the code.
    pub hash: Option<String>,
    /// It is ulpscope's own code, so it is deterministic and writes every output.
    pub is_builtin: bool,
    pub code: Code,
}

impl<Code> LoadedKernel<Code> {
    /// Whether the two kernels are certain to give the same outputs.
    pub fn has_same_code(&self, other: &Self) -> bool {
        self.is_builtin && other.is_builtin && self.hash.is_some() && self.hash == other.hash
    }
}
