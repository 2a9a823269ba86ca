//! Replaces each `grad` in an expression by its derivative.

use std::collections::BTreeMap;

use super::{
    Ast, Program,
    ast::Scope,
    program::{Definitions, Step},
};
use crate::{error::Result, number::ARGUMENTS};

/// The definition with this suffix is the derivative of the unary function without it.
pub const GRADIENT_SUFFIX: &str = "_grad";

/// What an expanded derivative is for.
#[derive(Clone, Copy, PartialEq)]
pub enum DerivativeUse {
    /// Exact evaluation, for which identities and exact quotients replace parts of the function.
    Reference,
    /// Compilation by a path, for which the function stays as written.
    Kernel,
}

impl Ast {
    /// An equal expression without a `Gradient`. The calls inside a gradient are inlined from `definitions`.
    pub(crate) fn expand_gradients(&self, definitions: Definitions, derivative_use: DerivativeUse) -> Result<Self> {
        if !self.has_gradient() {
            return Ok(self.clone());
        }
        let differentiate = |function: &Self, variable: usize| {
            let is_verbatim = derivative_use == DerivativeUse::Kernel;
            let mut program = Program { is_verbatim, defined_slopes: Some(BTreeMap::new()), ..Program::default() };
            let value = program.add_ast(&function.expand_gradients(definitions, derivative_use)?, None, definitions)?;
            let variable = program.push(Step::Leaf(Self::Argument(variable)));
            program.result = program.emit_derivative(value, variable)?;
            program.remove_dead_steps();
            Ok(program.to_ast())
        };
        let mut scope = Scope::default();
        let result = scope.inline(self, (0..ARGUMENTS.len()).map(Self::Argument).collect(), Some(&differentiate))?;
        Ok(scope.create_function(&result))
    }
}

impl Program {
    fn to_ast(&self) -> Ast {
        let (mut scope, mut nodes) = (Scope::default(), Vec::<Ast>::new());
        for step in &self.steps {
            nodes.push(match step {
                Step::Leaf(leaf) => leaf.clone(),
                Step::Call(func, args) => {
                    let call = Ast::Call(func.name().into(), args.iter().map(|&arg| nodes[arg].clone()).collect());
                    // A shared value is a number, and a condition is not.
                    if func.is_comparison() { call } else { scope.bind(call) }
                }
            });
        }
        scope.create_function(&nodes[self.result])
    }
}
