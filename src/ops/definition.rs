//! Resolves what a formula refers to: earlier user-defined ops, and the derivatives of catalog ops.

use std::{collections::HashMap, sync::LazyLock};

use super::{Op, find_definition, get_catalog};
use crate::{
    error::{Context, Result, ensure},
    expr::{self, Ast, DerivativeUse, GRADIENT_SUFFIX},
    util::names,
};

/// Whether `formula` calls a function `name`.
fn has_call(formula: &str, name: &str) -> bool {
    formula.match_indices(name).any(|(start, _)| {
        let is_word_start = !formula[..start].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let (identifier, rest) = expr::split_identifier(&formula[start..]);
        is_word_start && identifier == name && rest.trim_start().starts_with('(')
    })
}

impl Op {
    /// Parses a user-defined op from each `NAME=EXPR`. An expression can call the ops before it. Its stored formula
    /// then begins with their definitions, so that it stands alone.
    ///
    /// ```
    /// let ops = ulpscope::ops::Op::define_all(&["cap=30*tanh(x/30)", "slope=grad(cap(x))"])?;
    /// assert_eq!(ops[1].definition(), Some("let cap(x) = 30*tanh(x/30); grad(cap(x))"));
    /// # anyhow::Ok(())
    /// ```
    pub fn define_all(definitions: &[impl AsRef<str>]) -> Result<Vec<Self>> {
        let mut ops: Vec<Self> = Vec::new();
        for definition in definitions {
            let (name, formula) = names::split_definition("--define", definition.as_ref())?;
            // A syntax error's column refers to the user's own text.
            Ast::parse(formula).with_context(|| format!("--define {name}"))?;
            let callees = ops.iter().filter(|op| op.name != name && has_call(formula, &op.name));
            let format_binding = |op: &Self| {
                format!("let {}({}) = {}; ", op.name, op.format_parameters(), op.definition().unwrap_or_default())
            };
            let text = callees.map(format_binding).collect::<String>() + formula;
            ensure!(
                text.chars().count() <= expr::MAX_LENGTH,
                InvalidArgument,
                "--define {name}: an expression may have at most {} characters, with the definitions that it calls",
                expr::MAX_LENGTH
            );
            let op = Self::define(&format!("{name}={text}"))?;
            if !ops.contains(&op) {
                ops.push(op);
            }
        }
        Ok(ops)
    }

    /// Parses `formula` for a path without autograd. Each `grad` becomes the derivative of its operand as written.
    pub(crate) fn parse_kernel_formula(formula: &str) -> Result<Ast> {
        static FORMULAS: LazyLock<HashMap<&str, (Ast, usize)>> = LazyLock::new(|| {
            let parse_formula = |op: &'static Op| {
                let formula = Ast::parse(op.formula.as_ref()?).expect("catalog.toml is valid");
                Some((op.name.as_str(), (formula, op.arity())))
            };
            get_catalog().iter().filter_map(parse_formula).collect()
        });
        let find_formula =
            |name: &str| FORMULAS.get(name).map(|(ast, arity)| (ast, *arity)).or_else(|| find_definition(name, true));
        Ast::parse(formula)?.expand_gradients(&find_formula, DerivativeUse::Kernel)
    }
}

/// Replaces each `grad` in `ast` by the derivative of its operand's exact function.
///
/// A reference may be a truncated series or a constant on part of its domain, so an op is differentiated in its closed
/// form. The gradient ops and the ops that have one are exact on each branch, and keep their references.
pub(super) fn expand_reference_gradients(ast: &Ast, use_closed_forms: bool) -> Result<Ast> {
    let find_differentiable_form = |name: &str| {
        let has_gradient_op = find_definition(&format!("{name}{GRADIENT_SUFFIX}"), false).is_some();
        find_definition(name, use_closed_forms || !(has_gradient_op || name.ends_with(GRADIENT_SUFFIX)))
    };
    ast.expand_gradients(&find_differentiable_form, DerivativeUse::Reference)
}
