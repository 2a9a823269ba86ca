//! Replaces common subexpressions of two arguments by forms that the screen's first stage decides on nearly all inputs.
//!
//! Unlike an identity, a replacement has branches that algebra cannot see through. So a formula's rewrites are derived
//! without it.

use super::{Ast, Func, Program, program::Step};
use crate::error::Result;

/// Each pattern, and a formula with the same value on all inputs. In both, x and y stand for any of the arguments.
const REPLACEMENTS: [(&str, &str); 4] = [
    ("x - y*floor(x/y)", "let r = fmod(x, y); abs(y) == inf ? nan : r + (r*y < 0 ? y : 0)"),
    ("x - y*trunc(x/y)", "abs(y) == inf ? nan : fmod(x, y) + 0"),
    ("log(exp(x) + exp(y))", "x == y ? x + log(2) : max(x, y) + log1p(exp(-abs(x - y)))"),
    ("exp(x)/(exp(x) + exp(y))", "x == inf ? nan : 1/(1 + exp(y - x))"),
];

/// The steps that x and y of a pattern stand for.
type Bindings = [Option<usize>; 2];

impl Program {
    /// Every extension of `bindings` under which `step` is `pattern`.
    fn match_pattern(&self, step: usize, pattern: &Ast, mut bindings: Bindings) -> Vec<Bindings> {
        match (pattern, &self.steps[step]) {
            (Ast::Argument(index), _) if self.is_argument(step) && *bindings[*index].get_or_insert(step) == step => {
                vec![bindings]
            }
            (Ast::Call(name, operands), Step::Call(func, args)) if func.name() == name => {
                let swapped = matches!(func, Func::Add | Func::Mul).then(|| vec![args[1], args[0]]);
                let match_operands = |args: Vec<usize>| {
                    args.into_iter().zip(operands).fold(vec![bindings], |matches, (arg, operand)| {
                        matches.into_iter().flat_map(|bindings| self.match_pattern(arg, operand, bindings)).collect()
                    })
                };
                swapped.into_iter().chain([args.clone()]).flat_map(match_operands).collect()
            }
            _ => Vec::new(),
        }
    }

    /// An equal program with the patterns replaced.
    pub(super) fn replace_patterns(&self) -> Result<Self> {
        let patterns = REPLACEMENTS.map(|(pattern, _)| Ast::parse(pattern).expect("the patterns are tested"));
        let (mut output, mut new_steps) = (Self::default(), Vec::<usize>::new());
        for (index, step) in self.steps.iter().enumerate() {
            let matched = patterns.iter().zip(REPLACEMENTS).find_map(|(pattern, (_, replacement))| {
                let [x, y] = self.match_pattern(index, pattern, [None; 2]).pop()?;
                Some((replacement, [new_steps[x?], new_steps[y?]]))
            });
            new_steps.push(match (matched, step) {
                (Some((replacement, args)), _) => output.add_ast(&Ast::parse(replacement)?, Some(&args), &|_| None)?,
                (None, Step::Call(func, args)) => {
                    output.push(Step::Call(*func, args.iter().map(|&arg| new_steps[arg]).collect()))
                }
                (None, leaf) => output.push(leaf.clone()),
            });
        }
        output.result = new_steps[self.result];
        output.remove_dead_steps();
        Ok(output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::Dtype;

    #[test]
    fn each_replacement_equals_its_pattern() {
        let magnitudes = [0.0, 0.375, 1.5, 3.0, 20.0, f64::INFINITY, f64::NAN];
        let values: Vec<f64> = magnitudes.into_iter().flat_map(|value| [value, -value]).collect();
        let patterns = REPLACEMENTS.map(|(pattern, _)| pattern);
        for formula in patterns.into_iter().chain(["y - floor(y/x)*x", "exp(y)/(exp(x) + exp(y))"]) {
            let original = Program::new(&Ast::parse(formula).unwrap(), &|_| None).unwrap();
            let replaced = original.replace_patterns().unwrap();
            assert_ne!(original.steps, replaced.steps, "{formula}");
            for args in values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y])) {
                let [expected, actual] = [&original, &replaced]
                    .map(|program| program.truth(&args, Dtype::F64.format()).map(|truth| truth.rounded));
                assert!(actual.is_some() && (expected.is_none() || actual == expected), "{formula} at {args:?}");
            }
        }
    }
}
