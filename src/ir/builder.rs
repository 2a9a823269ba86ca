//! Builds kernels from Rust expressions.

use std::{
    cell::RefCell,
    ops::{Add, BitAnd, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub},
};

use super::{Kernel, Opcode, Rounding, Sfu, Step, Term, Type};

/// The value of a step in a kernel under construction.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    steps: &'a RefCell<Vec<Step>>,
    index: usize,
}

/// A node, or a literal that takes the type of the other operand.
pub trait Operand<'a>: Copy {
    fn into_node(self, other: Node<'a>) -> Node<'a>;
}

impl<'a> Operand<'a> for Node<'a> {
    fn into_node(self, _: Node<'a>) -> Node<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn into_node(self, other: Node<'a>) -> Node<'a> {
        other.constant(self)
    }
}

impl<'a> Operand<'a> for i32 {
    fn into_node(self, other: Node<'a>) -> Node<'a> {
        other.constant(self.into())
    }
}

/// Defines a method for each opcode whose result has the type of its first operand.
macro_rules! methods {
    ($($method:ident($($operand:ident),*) => $opcode:ident,)*) => {$(
        pub fn $method(self, $($operand: impl Operand<'a>),*) -> Self {
            self.push(self.get_type(), Opcode::$opcode, &[self, $($operand.into_node(self)),*])
        }
    )*};
}

impl<'a> Node<'a> {
    pub fn get_type(self) -> Type {
        self.steps.borrow()[self.index].result_type
    }

    fn push(self, result_type: Type, opcode: Opcode, operands: &[Self]) -> Self {
        let mut steps = self.steps.borrow_mut();
        let operands = operands.iter().map(|operand| operand.index).collect();
        steps.push(Step { result_type, opcode, operands, term: None, name: None });
        Self { index: steps.len() - 1, ..self }
    }

    /// Sets the variable name of this step in emitted code.
    pub fn named(self, name: &str) -> Self {
        self.steps.borrow_mut()[self.index].name = Some(name.into());
        self
    }

    /// A constant of this node's type.
    pub fn constant(self, value: f64) -> Self {
        let rounded = if self.get_type() == Type::F32 { f64::from(value as f32) } else { value };
        self.push(self.get_type(), Opcode::Constant(rounded.to_bits()), &[])
    }

    methods! {
        fma(factor, addend) => Fma,
        fma_down(factor, addend) => FmaDown,
        abs() => Abs,
        min(other) => Min,
        max(other) => Max,
        min_nan(other) => MinNan,
        max_nan(other) => MaxNan,
        clamp_magnitude(limit) => ClampMagnitude,
        copy_sign(source) => CopySign,
        with_high_word(word) => WithHighWord,
    }

    pub fn round(self, rounding: Rounding) -> Self {
        self.push(self.get_type(), Opcode::Round(rounding), &[self])
    }

    pub fn sfu(self, function: Sfu) -> Self {
        self.push(self.get_type(), Opcode::Sfu(function), &[self])
    }

    /// Converts to f32, and negates the result if the sign bit of the f32 `source` is set.
    pub fn xor_sign(self, source: Self) -> Self {
        (self.convert(Type::F32).bitcast() ^ (source.bitcast() & i32::MIN)).bitcast()
    }

    /// Negates an f32 if the i32 `integer` is odd.
    pub fn negate_if_odd(self, integer: Self) -> Self {
        (self.bitcast() + (integer << 31)).bitcast()
    }

    pub fn less_than(self, other: impl Operand<'a>) -> Self {
        self.push(Type::Bool, Opcode::Less, &[self, other.into_node(self)])
    }

    pub fn less_equal(self, other: impl Operand<'a>) -> Self {
        self.push(Type::Bool, Opcode::LessEqual, &[self, other.into_node(self)])
    }

    pub fn greater_than(self, other: impl Operand<'a>) -> Self {
        other.into_node(self).less_than(self)
    }

    pub fn equals(self, other: impl Operand<'a>) -> Self {
        self.push(Type::Bool, Opcode::Equal, &[self, other.into_node(self)])
    }

    /// `replacement` if `condition` holds, and otherwise `self`.
    pub fn replace_if(self, condition: Self, replacement: impl Operand<'a>) -> Self {
        self.push(self.get_type(), Opcode::Select, &[condition, replacement.into_node(self), self])
    }

    /// As [`Self::replace_if`], for a rare condition and an expensive replacement.
    pub fn branch_if(self, condition: Self, replacement: Self) -> Self {
        self.push(self.get_type(), Opcode::Branch, &[condition, replacement, self])
    }

    pub fn low_word(self) -> Self {
        self.push(Type::I32, Opcode::LowWord, &[self])
    }

    pub fn high_word(self) -> Self {
        self.push(Type::I32, Opcode::HighWord, &[self])
    }

    pub fn bitcast(self) -> Self {
        self.push(if self.get_type() == Type::F32 { Type::I32 } else { Type::F32 }, Opcode::Bitcast, &[self])
    }

    pub fn convert(self, result_type: Type) -> Self {
        if result_type == self.get_type() { self } else { self.push(result_type, Opcode::Convert, &[self]) }
    }

    /// Evaluates a polynomial by Horner's rule. `coefficients` starts with the constant term.
    pub fn horner(self, coefficients: &[f64]) -> Self {
        let (&highest, rest) = coefficients.split_last().expect("a polynomial has a coefficient");
        rest.iter().rev().fold(self.constant(highest), |sum, &coefficient| sum.fma(self, coefficient).named("poly"))
    }

    /// As [`Self::horner`], and marks f32 coefficients as tunable.
    pub fn horner_tunable(self, coefficients: &[f64]) -> Self {
        let first_step = self.steps.borrow().len();
        let sum = self.horner(coefficients);
        let mut steps = self.steps.borrow_mut();
        let constants = steps[first_step..].iter_mut().filter(|step| step.operands.is_empty());
        for (power, step) in constants.rev().enumerate().filter(|(_, step)| step.result_type == Type::F32) {
            step.term = Some(Term { variable: self.index, power });
        }
        sum
    }

    /// As [`Self::horner`], with the even and odd terms in two independent chains.
    pub fn horner_even_odd(self, coefficients: &[f64]) -> Self {
        let square = (self * self).named("square");
        let evaluate_chain =
            |first: usize| square.horner(&coefficients[first..].iter().step_by(2).copied().collect::<Vec<_>>());
        evaluate_chain(1).fma(self, evaluate_chain(0)).named("poly")
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $opcode:ident,)*) => {$(
        impl<'a, T: Operand<'a>> $trait<T> for Node<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.push(self.get_type(), Opcode::$opcode, &[self, other.into_node(self)])
            }
        }
    )*};
}

operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div,
    BitAnd bitand And, BitXor bitxor Xor, Shl shl ShiftLeft, Shr shr ShiftRight,
}

impl Neg for Node<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.push(self.get_type(), Opcode::Neg, &[self])
    }
}

impl Not for Node<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.push(Type::Bool, Opcode::Not, &[self])
    }
}

impl Kernel {
    /// The kernel that computes `body` of its arguments, converted to f32. Unused steps are removed.
    pub fn build<const N: usize>(body: impl for<'a> FnOnce([Node<'a>; N]) -> Node<'a>) -> Self {
        Self::build_with_arity(N, |arguments| body(std::array::from_fn(|index| arguments[index])))
    }

    /// As [`Self::build`], for an arity that is not a constant.
    pub fn build_with_arity(arity: usize, body: impl for<'a> FnOnce(&[Node<'a>]) -> Node<'a>) -> Self {
        let steps = RefCell::new(Vec::new());
        let origin = Node { steps: &steps, index: 0 };
        let arguments: Vec<Node> =
            (0..arity).map(|index| origin.push(Type::F32, Opcode::Argument(index), &[])).collect();
        let result = body(&arguments).convert(Type::F32).index;
        let steps = steps.into_inner();

        let mut is_used: Vec<bool> = (0..steps.len()).map(|index| index < arity || index == result).collect();
        for (index, step) in steps.iter().enumerate().rev() {
            if is_used[index] {
                step.operands.iter().for_each(|&operand| is_used[operand] = true);
            }
        }
        let renumber = |index: usize| is_used[..index].iter().filter(|&&used| used).count();
        let renumber_step = |(_, step): (usize, Step)| Step {
            operands: step.operands.iter().map(|&operand| renumber(operand)).collect(),
            term: step.term.map(|term| Term { variable: renumber(term.variable), ..term }),
            ..step
        };
        Self {
            steps: steps.into_iter().enumerate().filter(|(index, _)| is_used[*index]).map(renumber_step).collect(),
            arity,
        }
    }

    /// Copies this kernel's steps into the kernel of `arguments`, and returns its result.
    pub fn inline<'a>(&self, arguments: &[Node<'a>]) -> Node<'a> {
        self.inline_with(arguments, Node::sfu)
    }

    /// As [`Self::inline`], with `lower_sfu` building each special function from its operand.
    pub fn inline_with<'a>(&self, arguments: &[Node<'a>], lower_sfu: impl Fn(Node<'a>, Sfu) -> Node<'a>) -> Node<'a> {
        let mut nodes: Vec<Node<'a>> = arguments[..self.arity].into();
        for step in &self.steps[self.arity..] {
            let operands: Vec<Node> = step.operands.iter().map(|&operand| nodes[operand]).collect();
            let node = match step.opcode {
                Opcode::Sfu(function) => lower_sfu(operands[0], function),
                opcode => arguments[0].push(step.result_type, opcode, &operands),
            };
            let copy = &mut node.steps.borrow_mut()[node.index];
            copy.name.clone_from(&step.name);
            copy.term = step.term.and_then(|term| Some(Term { variable: nodes.get(term.variable)?.index, ..term }));
            nodes.push(node);
        }
        nodes[self.steps.len() - 1]
    }

    /// A kernel whose result is `change` of this kernel's first argument and its result.
    pub fn map_result(&self, change: impl for<'a> FnOnce(Node<'a>, Node<'a>) -> Node<'a>) -> Self {
        Self::build_with_arity(self.arity, |arguments| change(arguments[0], self.inline(arguments).named("result")))
    }

    /// The same kernel, except that it returns the second value of each pair when its argument equals the first.
    pub fn with_exceptions(&self, exceptions: &[(f64, f64)]) -> Self {
        self.map_result(|x, result| {
            // The comparison is on bits, which tells the zeros apart.
            let matches = |input: f64| {
                if input == 0.0 { x.bitcast().equals((input as f32).to_bits() as i32) } else { x.equals(input) }
            };
            exceptions
                .iter()
                .fold(result, |result, &(input, output)| result.replace_if(matches(input), output).named("result"))
        })
    }
}
