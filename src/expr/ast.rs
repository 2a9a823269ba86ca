//! The syntax tree of an expression, and the scope that holds its shared values.

use rug::Rational;

use crate::{error::Result, number::ARGUMENTS};

/// A constant with more nodes than this is shared, so that substitution cannot grow a tree exponentially.
const MAX_COPIED_NODES: usize = 32;

/// An expression. Operators are calls: `a + b` is `add(a, b)` and `a > b` is `lt(b, a)`.
#[derive(Clone, Debug, PartialEq)]
pub enum Ast {
    Number(Rational),
    Pi,
    Infinity,
    Nan,
    /// 0 for x, 1 for y, 2 for z.
    Argument(usize),
    Call(String, Vec<Ast>),
    /// Values that are used more than once, followed by the result. It is only ever the root of a function.
    Let(Vec<Ast>),
    /// The value of this index in the enclosing `Let`.
    Local(usize),
    /// The derivative of `function`, which has its own x, y and z, by its argument of index `variable`.
    Gradient {
        function: Box<Ast>,
        variable: usize,
        arguments: Vec<Ast>,
    },
}

impl Ast {
    pub(super) fn call<const N: usize>(name: &str, args: [Self; N]) -> Self {
        Self::Call(name.into(), args.into())
    }

    /// The exponent of `pow(_, n)` where n is small enough to be repeated multiplication.
    pub fn get_small_exponent(name: &str, args: &[Self]) -> Option<u32> {
        match (name, args) {
            ("pow", [_, Self::Number(exponent)]) if exponent.is_integer() => {
                exponent.numer().to_u32().filter(|exponent| (1..=16).contains(exponent))
            }
            _ => None,
        }
    }

    /// The subexpressions that have the same x, y and z.
    pub fn get_operands(&self) -> &[Self] {
        match self {
            Self::Call(_, operands) | Self::Let(operands) | Self::Gradient { arguments: operands, .. } => operands,
            _ => &[],
        }
    }

    fn visit_nodes(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        self.get_operands().iter().for_each(|operand| operand.visit_nodes(visit));
    }

    /// One more than the index of the last argument that the expression names.
    pub fn arity(&self) -> usize {
        let own_arity = if let Self::Argument(index) = self { index + 1 } else { 0 };
        self.get_operands().iter().map(Self::arity).fold(own_arity, usize::max)
    }

    pub fn is_constant(&self) -> bool {
        !matches!(self, Self::Argument(_) | Self::Local(_)) && self.get_operands().iter().all(Self::is_constant)
    }

    pub fn has_gradient(&self) -> bool {
        matches!(self, Self::Gradient { .. }) || self.get_operands().iter().any(Self::has_gradient)
    }

    pub(super) fn count_nodes(&self) -> usize {
        let own_count = if let Self::Gradient { function, .. } = self { function.count_nodes() } else { 1 };
        own_count + self.get_operands().iter().map(Self::count_nodes).sum::<usize>()
    }

    /// A copy in which each `Local` is replaced by the element of `locals` at its index.
    fn replace_locals(&self, locals: &[Self]) -> Self {
        let replace_all = |operands: &[Self]| operands.iter().map(|operand| operand.replace_locals(locals)).collect();
        match self {
            Self::Local(index) => locals[*index].clone(),
            Self::Call(name, operands) => Self::Call(name.clone(), replace_all(operands)),
            Self::Gradient { function, variable, arguments } => {
                Self::Gradient { function: function.clone(), variable: *variable, arguments: replace_all(arguments) }
            }
            _ => self.clone(),
        }
    }
}

/// Returns the derivative of a function by the argument of an index, as a function without a `Gradient`.
pub(super) type Differentiate<'a> = &'a dyn Fn(&Ast, usize) -> Result<Ast>;

/// The shared values of a function that is being built. `Ast::Local` indexes them.
#[derive(Default)]
pub(super) struct Scope {
    values: Vec<Ast>,
}

impl Scope {
    /// An expression that equals `value`, and is cheap to copy.
    pub fn bind(&mut self, value: Ast) -> Ast {
        if value.get_operands().is_empty() || value.is_constant() && value.count_nodes() <= MAX_COPIED_NODES {
            return value;
        }
        Ast::Local(self.values.iter().position(|other| *other == value).unwrap_or_else(|| {
            self.values.push(value);
            self.values.len() - 1
        }))
    }

    /// The value of `function` at `arguments`. With `differentiate`, it has no `Gradient`.
    pub fn inline(&mut self, function: &Ast, arguments: Vec<Ast>, differentiate: Option<Differentiate>) -> Result<Ast> {
        let mut bindings: Vec<Ast> = arguments.into_iter().map(|argument| self.bind(argument)).collect();
        bindings.resize(ARGUMENTS.len(), Ast::Nan);
        let Ast::Let(values) = function else { return self.substitute(function, &bindings, differentiate) };
        for value in values {
            let value = self.substitute(value, &bindings, differentiate)?;
            bindings.push(self.bind(value));
        }
        Ok(bindings.swap_remove(bindings.len() - 1))
    }

    /// `bindings` has the values of x, y and z, and then those of the locals.
    fn substitute(&mut self, ast: &Ast, bindings: &[Ast], differentiate: Option<Differentiate>) -> Result<Ast> {
        let operands = ast.get_operands().iter().map(|operand| self.substitute(operand, bindings, differentiate));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        Ok(match (ast, differentiate) {
            (Ast::Argument(index), _) => bindings[*index].clone(),
            (Ast::Local(index), _) => bindings[ARGUMENTS.len() + index].clone(),
            (Ast::Call(name, _), _) => Ast::Call(name.clone(), operands),
            (Ast::Gradient { function, variable, .. }, Some(differentiate)) => {
                self.inline(&differentiate(function, *variable)?, operands, None)?
            }
            (Ast::Gradient { function, variable, .. }, None) => {
                Ast::Gradient { function: function.clone(), variable: *variable, arguments: operands }
            }
            _ => ast.clone(),
        })
    }

    /// The function with the result `result`. Its `Let` has only the values that are used more than once.
    pub fn create_function(&self, result: &Ast) -> Ast {
        let mut use_counts = vec![0; self.values.len()];
        let count_uses = |ast: &Ast, use_counts: &mut [usize]| {
            ast.visit_nodes(&mut |node| {
                if let Ast::Local(index) = node {
                    use_counts[*index] += 1;
                }
            });
        };
        count_uses(result, &mut use_counts);
        for (index, value) in self.values.iter().enumerate().rev() {
            if use_counts[index] > 0 {
                count_uses(value, &mut use_counts);
            }
        }
        let (mut locals, mut shared_values) = (Vec::new(), Vec::new());
        for (value, use_count) in self.values.iter().zip(use_counts) {
            locals.push(match use_count {
                0 => Ast::Nan,
                1 => value.replace_locals(&locals),
                _ => {
                    shared_values.push(value.replace_locals(&locals));
                    Ast::Local(shared_values.len() - 1)
                }
            });
        }
        let result = result.replace_locals(&locals);
        if shared_values.is_empty() { result } else { Ast::Let(shared_values.into_iter().chain([result]).collect()) }
    }
}
