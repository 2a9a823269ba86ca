//! The errors of loading, decoding and running a kernel.

use std::fmt;

use thiserror::Error;

#[derive(Debug, Error)]
pub enum EmulatorError {
    #[error("invalid cubin: {0}")]
    InvalidCubin(String),
    #[error("the cubin is for sm_{0}, but the emulator runs only sm_90 and sm_90a")]
    UnsupportedArchitecture(u32),
    #[error("nvdisasm failed: {0}")]
    DisassemblerFailed(String),
    #[error("the disassembly is incomplete, or belongs to another cubin")]
    DisassemblyMismatch,
    #[error("the cubin has no kernel named {0}")]
    KernelNotFound(String),
    #[error("the emulator does not support `{instruction}` at offset {offset:#x} of kernel {kernel}: {reason}")]
    UnsupportedInstruction { kernel: String, offset: usize, instruction: String, reason: String },
    #[error("invalid launch of kernel {kernel}: {reason}")]
    InvalidLaunch { kernel: String, reason: String },
    #[error("kernel {kernel} failed at offset {offset:#x}, `{instruction}`: {fault}")]
    KernelFault { kernel: String, offset: usize, instruction: String, fault: Fault },
    #[error("cannot allocate {0} bytes of emulated device memory")]
    OutOfMemory(usize),
    #[error("no allocation contains the {size} bytes at address {address:#x}")]
    InvalidRange { address: u64, size: usize },
    #[error("the launch was cancelled")]
    Cancelled,
}

/// The reason that a running kernel stopped.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum Fault {
    #[error("the {size}-byte access at {space} address {address:#x} is out of bounds")]
    OutOfBounds { space: AddressSpace, address: u64, size: u32 },
    #[error("the {size}-byte access at {space} address {address:#x} is misaligned")]
    Misaligned { space: AddressSpace, address: u64, size: u32 },
    #[error("the branch target {0:#x} is not an instruction of the kernel")]
    InvalidBranchTarget(u64),
    #[error("a thread exceeded the limit of {0} instructions")]
    StepLimit(u64),
    #[error("the kernel trapped")]
    Trap,
    #[error("threads wait at different barriers")]
    Deadlock,
    #[error("the threads of a warp collective are at different instructions, which the emulator does not support")]
    DivergentCollective,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    Global,
    Local,
    Shared,
    Constant(u8),
    /// Any of the others, as the address selects.
    Generic,
}

impl fmt::Display for AddressSpace {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Global => write!(formatter, "global"),
            Self::Local => write!(formatter, "local"),
            Self::Shared => write!(formatter, "shared"),
            Self::Constant(bank) => write!(formatter, "constant bank {bank}"),
            Self::Generic => write!(formatter, "generic"),
        }
    }
}
