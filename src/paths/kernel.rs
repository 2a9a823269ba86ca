//! The output of a path: a compiled GPU kernel or a CPU function, with its metadata.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Frontend, inline::FunctionSource};
use crate::{gpu::Compiled, number::Input, ops::bounds::Bound, util::compute_digest};

/// The kernel metadata that a result row stores.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// The expression, or the name of the function or entry point.
    pub source: String,
    pub note: Option<String>,
    pub flags: Vec<String>,
    /// The version of each tool that built the kernel, other than the local NVRTC.
    pub tools: BTreeMap<String, String>,
    /// The documented error bounds that apply.
    pub bounds: Vec<Bound>,
}

/// A kernel that runs on the CPU.
#[derive(Clone)]
pub struct CpuKernel {
    pub description: Description,
    /// Maps the bit patterns of the arguments to the bit pattern of the result.
    pub run: Arc<dyn Fn(&Input) -> u64 + Send + Sync>,
}

/// Selects the entry points that a build compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Purpose {
    /// The map kernel.
    Sweep,
    /// The map kernel and the timing loops.
    Timed,
    /// One call per thread, for listings and export.
    Single,
}

/// The value of one parameter of an [`Entry::Plain`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LaunchValue {
    /// The address of the op's argument with this index.
    Input(usize),
    /// The address of the outputs, which hold a copy of the argument with this index at the launch.
    InPlace(usize),
    /// The address of the outputs.
    Output,
    /// The address of a copy of x and y, in which each block's x values precede its y values.
    GatedInputs,
    /// The number of inputs.
    Count,
    BlockCount,
    /// Little-endian bytes.
    Constant(Vec<u8>),
}

impl LaunchValue {
    pub(super) fn from_integer(value: u64) -> Self {
        Self::Constant(value.to_le_bytes().into())
    }

    /// `x, [y, [z,]] out, n`.
    pub(super) fn list_defaults(arity: usize) -> Vec<Self> {
        (0..arity).map(Self::Input).chain([Self::Output, Self::Count]).collect()
    }
}

/// The launch convention of a kernel.
#[derive(Clone, Debug)]
pub enum Entry {
    /// `ulpscope_map` of cuda/harness/harness.cu, which can generate consecutive inputs itself.
    Map,
    /// `name(parameters)`, where each block processes `per_block` inputs. Any further parameters are zero.
    Plain { name: String, threads: u32, per_block: u32, shared_bytes: u32, parameters: Vec<LaunchValue> },
    /// The function that `frontend` registered under `key`, and runs in its own process.
    Live { frontend: Arc<Frontend>, key: String },
}

impl Entry {
    /// The block size of an entry point that declares none.
    pub(super) const DEFAULT_BLOCK_SIZE: u32 = 256;
    /// A launch covers a multiple of this many inputs.
    pub(super) const MAX_INPUTS_PER_BLOCK: u32 = 4096;
}

/// A compiled kernel.
#[derive(Clone, Debug)]
pub struct BuiltKernel {
    pub description: Description,
    /// The path's CUDA source, without the harness.
    pub source: String,
    /// If it has no cubin, the driver compiles the PTX.
    pub code: Arc<Compiled>,
    pub entry: Entry,
    /// The timing loops on scalar values.
    pub timing_loops: Option<Arc<Compiled>>,
    /// The timing loops on packed pairs of 16-bit values.
    pub packed_timing_loops: Option<Arc<Compiled>>,
    /// The number of calls in one iteration of the throughput loop.
    pub calls_per_iteration: u32,
    /// What a fused sweep compiles and inlines, if NVRTC builds the kernel.
    pub(super) function: Option<Arc<FunctionSource>>,
}

impl BuiltKernel {
    pub(super) fn without_timing_loops(description: Description, code: Arc<Compiled>, entry: Entry) -> Self {
        Self {
            description,
            source: String::new(),
            code,
            entry,
            timing_loops: None,
            packed_timing_loops: None,
            calls_per_iteration: 0,
            function: None,
        }
    }

    /// The digest of the compiled code. `None` for a live framework, whose code is not accessible.
    pub fn compute_hash(&self) -> Option<String> {
        (!matches!(self.entry, Entry::Live { .. })).then(|| compute_digest(&[self.code.get_image()]))
    }
}
