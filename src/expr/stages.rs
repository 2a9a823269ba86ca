//! The stages of the screen for a program, with constants folded. The GPU compiles them, and the CPU interprets them.

use super::{
    Ast, Func, Program, Refinement, Screen,
    constants::{PRECISION, enclose_constant},
    program::Step,
};
use crate::{abi::Ball, number::Real};

pub enum Operation {
    Argument(usize),
    Constant(Ball),
    /// The arguments are indices of earlier operations.
    Call(Func, Vec<usize>),
}

pub struct Stage {
    /// Each with whether it is a condition, without which the stage has no value.
    pub operations: Vec<(Operation, bool)>,
    pub result: usize,
    /// It computes in double-double, not in f64.
    pub is_wide: bool,
    /// It is the program as written, not a rewrite.
    pub is_as_written: bool,
}

impl Program {
    /// `None` if a condition fails for every input.
    pub(super) fn fold_constants(&self, is_wide: bool, is_as_written: bool) -> Option<Stage> {
        let (mut values, mut operations) = (Vec::new(), Vec::new());
        for (index, step) in self.steps.iter().enumerate() {
            values.push(step.evaluate(&[], &values, PRECISION));
            let is_condition = self.conditions.contains(&index);
            operations.push(match (step, &values[index]) {
                (Step::Leaf(Ast::Argument(argument)), _) => (Operation::Argument(*argument), false),
                (Step::Call(func, args), Real::Unknown) => (Operation::Call(*func, args.clone()), is_condition),
                (_, Real::Exact(holds)) if is_condition && holds.is_zero() => return None,
                (_, constant) => (Operation::Constant(enclose_constant(constant)), false),
            });
        }
        Some(Stage { operations, result: self.result, is_wide, is_as_written })
    }

    /// The stages in the order that they are tried: f64 before double-double, and each as written before its rewrites.
    pub fn list_stages(&self, screen: Screen) -> Vec<Stage> {
        let precisions = [false, true].into_iter().filter(|&is_wide| {
            let is_selected = is_wide == screen.is_wide || is_wide && screen.refinement == Refinement::All;
            is_selected && (!is_wide || self.has_wide_screen())
        });
        let forms = |is_wide| {
            std::iter::once(self)
                .chain(&self.rewrites)
                .enumerate()
                .map(move |(index, form)| (form, is_wide, index == 0))
        };
        let all = precisions.flat_map(forms).take(if screen.has_refinement() { usize::MAX } else { 1 });
        all.filter_map(|(form, is_wide, is_as_written)| form.fold_constants(is_wide, is_as_written)).collect()
    }
}
