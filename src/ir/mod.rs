//! The straight-line kernel IR, with its builder, its CPU evaluator and its CUDA and Triton emitters.

mod builder;
mod cuda;
mod evaluate;
mod listing;
mod triton;

use serde::{Deserialize, Serialize};

pub use builder::Node;
pub use evaluate::Evaluator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    F32,
    F64,
    I32,
    Bool,
}

/// Floating-point arithmetic rounds to nearest, and only `Fma` and `FmaDown` are fused.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Opcode {
    Argument(usize),
    /// The bits of an f64.
    Constant(u64),
    Add,
    Sub,
    Mul,
    /// The correctly rounded f32 quotient.
    Div,
    Fma,
    /// An f32 fused multiply-add that rounds toward -inf.
    FmaDown,
    Neg,
    Abs,
    /// Ignores a NaN operand. -0 is less than +0.
    Min,
    Max,
    /// Returns NaN if either f32 operand is NaN.
    MinNan,
    MaxNan,
    /// Limits the magnitude of an f32 to a positive constant, and propagates NaN.
    ClampMagnitude,
    CopySign,
    Round(Rounding),
    Less,
    LessEqual,
    Equal,
    Not,
    /// The operands are the condition, the value if it holds, and the value otherwise.
    Select,
    /// A `Select` whose condition rarely holds. Its second operand is computed only when it does.
    Branch,
    And,
    Xor,
    ShiftLeft,
    /// An arithmetic shift.
    ShiftRight,
    /// Reinterprets an f32 as an i32, or the reverse.
    Bitcast,
    /// Converts to the nearest value of the result type.
    Convert,
    LowWord,
    HighWord,
    /// An f64 with its high word replaced.
    WithHighWord,
    Sfu(Sfu),
}

/// The direction of a rounding to an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rounding {
    NearestEven,
    Down,
    Up,
    TowardZero,
}

/// An approximate instruction of the special-function unit. All but `Tanh` flush subnormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Sfu {
    /// Also in f64, where it has 20 bits.
    Rcp,
    Sqrt,
    Rsqrt,
    Ex2,
    Lg2,
    Sin,
    Cos,
    Tanh,
}

/// The position of a tunable coefficient in its polynomial.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// The step that computes the polynomial's variable.
    pub variable: usize,
    pub power: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub result_type: Type,
    pub opcode: Opcode,
    /// Indices of earlier steps.
    pub operands: Vec<usize>,
    pub term: Option<Term>,
    /// The variable that holds the value in emitted code.
    pub name: Option<String>,
}

/// A function from up to three f32 arguments to an f32. The arguments are the first steps, and the result is the last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub steps: Vec<Step>,
    pub arity: usize,
}

impl Step {
    pub fn get_constant(&self) -> Option<f64> {
        if let Opcode::Constant(bits) = self.opcode { Some(f64::from_bits(bits)) } else { None }
    }
}

impl Kernel {
    /// Whether any step executes on the special-function unit. A division does, for its first estimate.
    pub fn uses_sfu(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.opcode, Opcode::Sfu(_) | Opcode::Div))
    }

    pub fn has_branch(&self) -> bool {
        self.steps.iter().any(|step| step.opcode == Opcode::Branch)
    }

    /// A lower bound on the issue slots of one call that takes no rare branch. It orders kernels before compilation.
    pub fn count_slots(&self) -> usize {
        const QUARTER_RATE_SLOTS: usize = 8;
        let (mut issue_slots, mut sfu_slots) = (0, 0);
        for (step, _) in self.steps.iter().zip(self.find_branch_owners()).filter(|(_, owner)| owner.is_none()) {
            let is_f64 = step.result_type == Type::F64;
            let converts_f64 =
                step.opcode == Opcode::Convert && (is_f64 || self.steps[step.operands[0]].result_type == Type::F64);
            if converts_f64 || matches!(step.opcode, Opcode::Sfu(_) | Opcode::Round(_) | Opcode::Div) {
                sfu_slots += QUARTER_RATE_SLOTS;
            }
            issue_slots += match step.opcode {
                // These are operand modifiers or register names.
                Opcode::Argument(_) | Opcode::Constant(_) | Opcode::Neg | Opcode::Abs | Opcode::Not => 0,
                Opcode::Bitcast | Opcode::LowWord | Opcode::HighWord | Opcode::WithHighWord => 0,
                // A shift merges with the addition that follows it.
                Opcode::ShiftLeft => 0,
                Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Fma if is_f64 => 2,
                Opcode::Branch => 4,
                Opcode::Div => 14,
                _ => 1,
            };
        }
        // A caller's own instructions overlap with the special-function unit.
        issue_slots.max(sfu_slots.saturating_sub(2))
    }

    /// For each step, the outermost `Branch` whose rare operand is its only use.
    fn find_branch_owners(&self) -> Vec<Option<usize>> {
        let mut owners: Vec<Option<Option<usize>>> = vec![None; self.steps.len()];
        for (index, step) in self.steps.iter().enumerate().rev() {
            let owner = owners[index].flatten();
            for (position, &operand) in step.operands.iter().enumerate() {
                let user = owner.or((step.opcode == Opcode::Branch && position == 1).then_some(index));
                owners[operand] = Some(owners[operand].map_or(user, |other| other.filter(|_| other == user)));
            }
        }
        owners.into_iter().map(Option::flatten).collect()
    }
}
