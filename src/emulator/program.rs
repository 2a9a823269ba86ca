//! The decoded form of a kernel, which the scheduler executes.

use super::{
    batch::Batch,
    error::Fault,
    lanes::{OutputRows, Row, Source},
    registers::ActiveThreads,
};

pub const INSTRUCTION_BYTES: usize = 16;
/// P0 to P7, then UP0 to UP7.
pub const PREDICATE_COUNT: usize = 16;
pub const CONVERGENCE_BARRIER_COUNT: usize = 16;

/// The kind of hardware that executes an instruction.
#[derive(
    Clone,
    Copy,
    Debug,
    Hash,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ExecutionUnit {
    /// f32 addition, multiplication and fused multiply-add.
    Fma,
    /// Integer arithmetic, logic, moves, and f32 comparison and selection.
    Alu,
    F64,
    /// f16 and bf16 arithmetic.
    Half,
    Sfu,
    Conversion,
    Memory,
    Control,
    /// The datapath that computes one value for a whole warp.
    Uniform,
}

pub struct Program {
    pub instructions: Vec<Instruction>,
    /// The number of registers in a warp, including predicates and temporaries.
    pub row_count: usize,
}

pub struct Instruction {
    pub text: String,
    /// `None` for padding.
    pub unit: Option<ExecutionUnit>,
    /// A thread executes the instruction if all of these hold.
    pub guards: Vec<Guard>,
    pub operations: Vec<Operation>,
    /// A bit for each predicate that the operations write.
    pub written_predicates: u16,
    /// What happens after the operations.
    pub control: Control,
}

#[derive(Clone, Copy)]
pub struct Guard {
    pub predicate: usize,
    pub row: Row,
    pub is_negated: bool,
}

pub type OperationFunction = dyn Fn(&mut Batch, &ActiveThreads, OutputRows) -> Result<(), Fault> + Send + Sync;

/// One step of an instruction: arithmetic, a modifier such as saturation, or a memory access.
pub struct Operation {
    pub function: Box<OperationFunction>,
    pub output_rows: OutputRows,
}

/// `depth_change` is 1 for a call, -1 for a return, and otherwise 0. Targets are instruction indices.
#[derive(Clone, Copy)]
pub enum Control {
    Continue,
    Branch {
        target: usize,
        depth_change: i32,
    },
    /// Branches to the byte offset `base + offset`.
    IndirectBranch {
        offset: Source,
        base: i64,
        depth_change: i32,
    },
    /// Branches in the warps where a thread of `members` is at another instruction.
    BranchIfDivergent {
        members: Source,
        target: usize,
    },
    /// Adds the threads to those that a convergence barrier waits for.
    JoinConvergence(usize),
    LeaveConvergence(usize),
    /// Moves each thread's membership of a convergence barrier to `row`, as a predicate.
    SaveConvergence {
        barrier: usize,
        row: Option<Row>,
    },
    RestoreConvergence {
        barrier: usize,
        saved: Source,
    },
    Wait(Barrier),
    Exit,
    Trap,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Barrier {
    Convergence(usize),
    /// Waits for the threads of the warp that are in `members`. A collective then exchanges data among them.
    Warp {
        members: Source,
        is_collective: bool,
    },
    Block {
        id: u32,
        reduction: Option<Reduction>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    Count,
    All,
    Any,
}
