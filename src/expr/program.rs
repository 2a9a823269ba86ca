//! An expression as straight-line steps over the built-in functions.

use crate::error::{Result, bail, ensure};
use std::collections::BTreeSet;

use rug::Rational;

use super::{Ast, Func, rewrite::rewrite_program};

/// The most steps in a program, with the ops that it calls inlined.
pub const MAX_STEPS: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Leaf(Ast),
    /// The arguments are indices of earlier steps.
    Call(Func, Vec<usize>),
}

/// A reference function. Equal subexpressions are one step.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub(super) steps: Vec<Step>,
    pub(super) result: usize,
    /// Steps that are comparisons. Unless all are known to hold, the program's value is unknown.
    pub(super) conditions: BTreeSet<usize>,
    /// Equal programs, for the inputs that this one leaves undecided. Only a user's formula has them.
    pub(super) rewrites: Vec<Self>,
    /// It is a user's formula, whose exact cases may be beyond proof.
    pub(super) is_formula: bool,
}

/// Returns the definition and the arity of a function that is not built in.
pub type Definitions<'a> = &'a dyn Fn(&str) -> Option<(&'a Ast, usize)>;

impl Program {
    pub fn new(ast: &Ast, definitions: Definitions) -> Result<Self> {
        let mut program = Self::default();
        program.result = program.add_ast(ast, None, definitions)?;
        program.remove_dead_steps();
        Ok(program)
    }

    /// Marks this program as a user's formula, and derives its rewrites from `closed_form`: the same formula, with
    /// each catalog op in its closed form.
    pub(crate) fn with_rewrites(self, closed_form: &Self) -> Self {
        Self { rewrites: rewrite_program(closed_form), is_formula: true, ..self }
    }

    pub(super) fn push(&mut self, step: Step) -> usize {
        self.steps.iter().position(|other| *other == step).unwrap_or_else(|| {
            self.steps.push(step);
            self.steps.len() - 1
        })
    }

    /// `bindings` has the steps that stand for x, y and z inside a definition.
    pub(super) fn add_ast(&mut self, ast: &Ast, bindings: Option<&[usize]>, definitions: Definitions) -> Result<usize> {
        ensure!(
            self.steps.len() < MAX_STEPS,
            InvalidArgument,
            "an expression may have at most {MAX_STEPS} steps, with its calls inlined"
        );
        let Ast::Call(name, operands) = ast else {
            return Ok(match (ast, bindings) {
                (Ast::Argument(index), Some(bindings)) => bindings[*index],
                _ => self.push(Step::Leaf(ast.clone())),
            });
        };
        let args = operands.iter().map(|arg| self.add_ast(arg, bindings, definitions)).collect::<Result<Vec<_>>>()?;
        let check_arity = |arity: usize| {
            ensure!(args.len() == arity, InvalidArgument, "{name} takes {arity} argument(s), not {}", args.len());
            Ok(())
        };
        if let Some(power) = Ast::get_small_exponent(name, operands) {
            return Ok((1..power).fold(args[0], |product, _| self.push_call(Func::Mul, vec![product, args[0]])));
        }
        if let Some(func) = Func::from_name(name) {
            check_arity(func.arity())?;
            return Ok(self.apply_identity(func, &args).unwrap_or_else(|| self.push_call(func, args)));
        }
        let Some((body, arity)) = definitions(name) else { bail!(InvalidArgument, "unknown function {name:?}") };
        check_arity(arity)?;
        self.add_ast(body, Some(&args), definitions)
    }

    pub(super) fn get_constant(&self, step: usize) -> Option<&Rational> {
        if let Step::Leaf(Ast::Number(number)) = &self.steps[step] { Some(number) } else { None }
    }

    pub(super) fn is_argument(&self, step: usize) -> bool {
        matches!(self.steps[step], Step::Leaf(Ast::Argument(_)))
    }

    /// 0.1 has no exact binary form, so 0.1 * x becomes x / 10, whose exact cases can be proved.
    pub(super) fn push_call(&mut self, func: Func, args: Vec<usize>) -> usize {
        let get_nonzero = |&arg: &usize| self.get_constant(arg).filter(|number| !number.is_zero()).cloned();
        let constants: Vec<Option<Rational>> = args.iter().map(get_nonzero).collect();
        let (operand, factor) = match (func, &constants[..]) {
            (Func::Neg, [Some(value)]) => return self.emit_number(-value.clone()),
            (Func::Div, [Some(left), Some(right)]) => return self.emit_number(left.clone() / right),
            (Func::Mul, [Some(left), None]) => (args[1], left.clone()),
            (Func::Mul, [None, Some(right)]) => (args[0], right.clone()),
            (Func::Div, [None, Some(right)]) if !right.denom().is_power_of_two() => (args[0], right.clone().recip()),
            _ => return self.push(Step::Call(func, args)),
        };
        if factor.denom().is_power_of_two() && func == Func::Mul {
            return self.push(Step::Call(func, args));
        }
        let (numerator, denominator) = factor.into_numer_denom();
        let [numerator, denominator] = [numerator, denominator].map(|integer| self.emit_number(integer));
        let product = self.emit(Func::Mul, &[operand, numerator]);
        self.push(Step::Call(Func::Div, vec![product, denominator]))
    }

    /// Removes the steps that neither the result nor a condition depends on.
    pub(super) fn remove_dead_steps(&mut self) {
        self.remove_dead_steps_except(&mut []);
    }

    /// As [`Self::remove_dead_steps`], but keeps the steps `roots` and renumbers them in place.
    pub(super) fn remove_dead_steps_except(&mut self, roots: &mut [usize]) {
        let mut live = self.conditions.clone();
        live.extend(roots.iter().chain([&self.result]));
        for (index, step) in self.steps.iter().enumerate().rev() {
            if let (Step::Call(_, args), true) = (step, live.contains(&index)) {
                live.extend(args);
            }
        }
        let renumber = |step: usize| live.range(..step).count();
        let renumber_step = |&index: &usize| match &self.steps[index] {
            Step::Call(func, args) => Step::Call(*func, args.iter().copied().map(renumber).collect()),
            leaf => leaf.clone(),
        };
        self.steps = live.iter().map(renumber_step).collect();
        self.conditions = self.conditions.iter().copied().map(renumber).collect();
        self.result = renumber(self.result);
        roots.iter_mut().for_each(|root| *root = renumber(*root));
    }

    /// One more than the index of the last argument that the program reads.
    pub fn arity(&self) -> usize {
        let get_arity = |step: &Step| if let Step::Leaf(Ast::Argument(index)) = step { index + 1 } else { 0 };
        self.steps.iter().map(get_arity).max().unwrap_or(0)
    }

    /// The functions that the program calls.
    pub fn functions(&self) -> impl Iterator<Item = Func> {
        self.steps.iter().filter_map(|step| if let Step::Call(func, _) = step { Some(*func) } else { None })
    }
}
