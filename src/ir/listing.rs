//! Groups a kernel's steps into statements with variable names, for both emitters.

use super::{Kernel, Opcode};
use crate::number::ARGUMENTS;

/// An assignment of a step's value to its variable.
pub(super) struct Statement {
    pub step: usize,
    /// Whether this is the first assignment to the variable.
    pub is_declaration: bool,
    /// The `Branch` in whose block the statement stands.
    pub owner: Option<usize>,
}

pub(super) struct Listing {
    /// In execution order. The statements of a block directly precede their `Branch`.
    pub statements: Vec<Statement>,
    /// The variable of each step. A step without one is written inside the expression that uses it.
    pub variables: Vec<Option<String>>,
}

/// The source text of a value.
pub(super) struct Expression {
    pub text: String,
    /// Whether the text needs parentheses as the operand of an operator.
    pub is_compound: bool,
}

impl Expression {
    pub fn atom(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_compound: false }
    }

    pub fn call(function: &str, arguments: &[Self]) -> Self {
        let arguments: Vec<&str> = arguments.iter().map(|argument| &*argument.text).collect();
        Self::atom(format!("{function}({})", arguments.join(", ")))
    }

    pub fn infix(operator: &str, operands: &[Self]) -> Self {
        Self {
            text: format!("{} {operator} {}", operands[0].to_operand(), operands[1].to_operand()),
            is_compound: true,
        }
    }

    pub fn to_operand(&self) -> String {
        if self.is_compound { format!("({})", self.text) } else { self.text.clone() }
    }
}

impl Listing {
    pub fn new(kernel: &Kernel) -> Self {
        let (steps, owners) = (&kernel.steps, kernel.find_branch_owners());
        let mut use_counts = vec![0; steps.len()];
        steps.iter().flat_map(|step| &step.operands).for_each(|&operand| use_counts[operand] += 1);
        let is_statement = |index: usize| match steps[index].opcode {
            Opcode::Argument(_) | Opcode::Constant(_) => false,
            Opcode::Branch => true,
            Opcode::Neg | Opcode::Abs | Opcode::Bitcast => steps[index].name.is_some() && use_counts[index] > 0,
            _ => use_counts[index] > usize::from(steps[index].name.is_none()),
        };
        let get_position = |index: usize| (owners[index].unwrap_or(index), index);

        // The position of the last statement that reads each step. The return statement reads the last step.
        let mut last_uses = vec![(0, 0); steps.len()];
        last_uses[steps.len() - 1] = (usize::MAX, 0);
        for (index, step) in steps.iter().enumerate().rev() {
            let position = if is_statement(index) { get_position(index) } else { last_uses[index] };
            step.operands.iter().for_each(|&operand| last_uses[operand] = last_uses[operand].max(position));
        }

        let mut order: Vec<usize> = (0..steps.len()).filter(|&index| is_statement(index)).collect();
        order.sort_by_key(|&index| get_position(index));
        let mut variables: Vec<Option<String>> =
            (0..steps.len()).map(|index| (index < kernel.arity).then(|| ARGUMENTS[index].into())).collect();
        let mut statements: Vec<Statement> = Vec::new();
        for index in order {
            let find_holder = |name: &String| {
                let assigned = statements.iter().rev().map(|statement| statement.step);
                assigned.chain(0..kernel.arity).find(|&step| variables[step].as_ref() == Some(name))
            };
            // A variable is reused once its value is dead. A block may read the value that its `Branch` replaces.
            let can_replace = |holder: usize| {
                holder >= kernel.arity
                    && (owners[holder], steps[holder].result_type) == (owners[index], steps[index].result_type)
                    && last_uses[holder] <= get_position(index)
                    && (steps[index].opcode != Opcode::Branch || steps[index].operands[2] == holder)
            };
            let stem = steps[index].name.as_deref().unwrap_or("t");
            let names = (1..).map(|suffix| if suffix == 1 { stem.into() } else { format!("{stem}_{suffix}") });
            let name = names
                .into_iter()
                .find(|name| find_holder(name).is_none_or(can_replace))
                .expect("suffixes are unbounded");
            statements.push(Statement {
                step: index,
                is_declaration: find_holder(&name).is_none(),
                owner: owners[index],
            });
            variables[index] = Some(name);
        }
        Self { statements, variables }
    }
}

impl Kernel {
    /// Whether a compiler could fuse the addition `index` with a multiplication in the caller.
    pub(super) fn adds_argument(&self, index: usize) -> bool {
        self.steps[index].operands.iter().any(|&operand| match self.steps[operand].opcode {
            Opcode::Argument(_) => true,
            Opcode::Neg | Opcode::Select => self.adds_argument(operand),
            _ => false,
        })
    }
}
