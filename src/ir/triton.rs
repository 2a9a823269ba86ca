//! Emits a kernel as Triton. Products are inline PTX, so that the compiler fuses nothing.

use std::{cell::RefCell, collections::BTreeMap};

use super::{
    Kernel, Opcode, Rounding, Sfu, Type,
    listing::{Expression, Listing},
};
use crate::number::ARGUMENTS;

fn get_type_name(value_type: Type) -> &'static str {
    match value_type {
        Type::F32 => "tl.float32",
        Type::F64 => "tl.float64",
        Type::I32 => "tl.int32",
        Type::Bool => "tl.int1",
    }
}

/// Triton reads a Python float as an f32 only if it is a normal one, and drops the sign of a zero.
fn format_literal(value: f64, value_type: Type) -> String {
    let is_plain = (value as f32).is_normal() || value.to_bits() == 0;
    match value_type {
        Type::I32 | Type::Bool => format!("{value}"),
        Type::F32 if is_plain && value.abs() != f64::from(f32::MIN_POSITIVE) && value.abs() != f64::from(f32::MAX) => {
            // Python parses the literal as an f64, which Triton rounds again.
            let shortest = format!("{:?}", value as f32);
            if shortest.parse().is_ok_and(|parsed: f64| parsed as f32 == value as f32) {
                shortest
            } else {
                format!("{value:?}")
            }
        }
        Type::F64 if is_plain => format!("tl.full(x.shape, {value:?}, tl.float64)"),
        Type::F32 => {
            format!("tl.full(x.shape, {:#x}, tl.uint32).to(tl.float32, bitcast=True)", (value as f32).to_bits())
        }
        Type::F64 => format!("tl.full(x.shape, {:#x}, tl.uint64).to(tl.float64, bitcast=True)", value.to_bits()),
    }
}

struct TritonEmitter<'a> {
    kernel: &'a Kernel,
    listing: Listing,
    /// The definitions of the functions that wrap PTX instructions, by name.
    helpers: RefCell<BTreeMap<String, String>>,
}

impl TritonEmitter<'_> {
    fn format_use(&self, index: usize) -> Expression {
        self.listing.variables[index].as_ref().map_or_else(|| self.format_definition(index), Expression::atom)
    }

    /// Defines the function that wraps `instruction`, and returns its name.
    fn define_helper(&self, instruction: &str, value_type: Type, operand_count: usize) -> String {
        let (suffix, constraint) = if value_type == Type::F64 { ("f64", "d") } else { ("f32", "f") };
        let instruction = format!("{instruction}.{suffix}");
        let name = instruction.replace(".ftz", "").replace(".f32", "").replace('.', "_").to_lowercase() + "_ptx";
        let mut registers: Vec<String> = (0..=operand_count).map(|position| format!("${position}")).collect();
        if instruction.starts_with("copysign") {
            // PTX takes the sign from its first operand.
            registers.swap(1, 2);
        }
        let (parameters, constraints) =
            (["a", "b", "c"][..operand_count].join(", "), vec![constraint; registers.len()].join(","));
        let definition = format!(
            "@triton.jit\ndef {name}({parameters}):\n    return tl.inline_asm_elementwise(\"{instruction} {};\", \"={constraints}\", [{parameters}], {}, True, 1)\n\n\n",
            registers.join(", "),
            get_type_name(value_type)
        );
        self.helpers.borrow_mut().insert(name.clone(), definition);
        name
    }

    fn format_definition(&self, index: usize) -> Expression {
        let step = &self.kernel.steps[index];
        let operands: Vec<Expression> = step.operands.iter().map(|&operand| self.format_use(operand)).collect();
        let call = |function: &str| Expression::call(function, &operands);
        let call_ptx = |instruction: &str| call(&self.define_helper(instruction, step.result_type, operands.len()));
        let infix = |operator: &str| Expression::infix(operator, &operands);
        let type_name = get_type_name(step.result_type);
        let get_bits = || format!("{}.to(tl.int64, bitcast=True)", operands[0].to_operand());
        let call_propagating = |function: &str, arguments: String| {
            Expression::atom(format!(
                "{function}({}, {arguments}, propagate_nan=tl.PropagateNan.ALL)",
                operands[0].text
            ))
        };
        match (step.opcode, step.result_type) {
            (Opcode::Argument(position), _) => Expression::atom(ARGUMENTS[position]),
            (Opcode::Constant(bits), value_type) => Expression::atom(format_literal(f64::from_bits(bits), value_type)),
            (Opcode::Add, _) if self.kernel.adds_argument(index) => call_ptx("add.rn"),
            (Opcode::Sub, _) if self.kernel.adds_argument(index) => call_ptx("sub.rn"),
            (Opcode::Add, _) => infix("+"),
            (Opcode::Sub, _) => infix("-"),
            (Opcode::Mul, Type::I32) => infix("*"),
            (Opcode::Mul, _) => call_ptx("mul.rn"),
            (Opcode::Div, _) => call_ptx("div.rn"),
            (Opcode::Fma, _) => call("tl.fma"),
            (Opcode::FmaDown, _) => call_ptx("fma.rm"),
            // Triton's own negation subtracts from zero, which loses the sign of a zero.
            (Opcode::Neg, _) => call_ptx("neg"),
            (Opcode::Not, _) => Expression { text: format!("~{}", operands[0].to_operand()), is_compound: true },
            (Opcode::Abs, _) => call("tl.abs"),
            (Opcode::Min, _) => call_ptx("min"),
            (Opcode::Max, _) => call_ptx("max"),
            (Opcode::MinNan, _) => call_propagating("tl.minimum", operands[1].text.clone()),
            (Opcode::MaxNan, _) => call_propagating("tl.maximum", operands[1].text.clone()),
            (Opcode::ClampMagnitude, _) => call_propagating("tl.clamp", format!("-{0}, {0}", operands[1].text)),
            (Opcode::CopySign, _) => call_ptx("copysign"),
            (Opcode::Round(rounding), value_type) => {
                let mode = match rounding {
                    Rounding::NearestEven => "rni",
                    Rounding::Down => "rmi",
                    Rounding::Up => "rpi",
                    Rounding::TowardZero => "rzi",
                };
                call_ptx(&format!("cvt.{mode}.{}", if value_type == Type::F64 { "f64" } else { "f32" }))
            }
            (Opcode::Less, _) => infix("<"),
            (Opcode::LessEqual, _) => infix("<="),
            (Opcode::Equal, _) => infix("=="),
            (Opcode::Select | Opcode::Branch, _) => call("tl.where"),
            (Opcode::And, _) => infix("&"),
            (Opcode::Xor, _) => infix("^"),
            (Opcode::ShiftLeft, _) => infix("<<"),
            (Opcode::ShiftRight, _) => infix(">>"),
            (Opcode::Bitcast, _) => {
                Expression::atom(format!("tl.cast({}, {type_name}, bitcast=True)", operands[0].text))
            }
            (Opcode::Convert, _) => Expression::atom(format!("tl.cast({}, {type_name})", operands[0].text)),
            (Opcode::LowWord, _) => Expression::atom(format!("{}.to(tl.int32)", get_bits())),
            (Opcode::HighWord, _) => Expression::atom(format!("({} >> 32).to(tl.int32)", get_bits())),
            (Opcode::WithHighWord, _) => Expression::atom(format!(
                "(({}.to(tl.int64) << 32) | ({} & 0xFFFFFFFF)).to(tl.float64, bitcast=True)",
                operands[1].to_operand(),
                get_bits()
            )),
            (Opcode::Sfu(Sfu::Tanh), _) => call_ptx("tanh.approx"),
            (Opcode::Sfu(function), _) => call_ptx(&format!("{function}.approx.ftz")),
        }
    }
}

impl Kernel {
    /// A Python module with the `@triton.jit` function `name`, which returns f32 values.
    pub fn emit_triton(&self, name: &str) -> String {
        let emitter = TritonEmitter { kernel: self, listing: Listing::new(self), helpers: RefCell::default() };
        let arguments = &ARGUMENTS[..self.arity];
        let mut body: String =
            arguments.iter().map(|argument| format!("    {argument} = {argument}.to(tl.float32)\n")).collect();
        body.extend(emitter.listing.statements.iter().map(|statement| {
            format!(
                "    {} = {}\n",
                emitter.format_use(statement.step).text,
                emitter.format_definition(statement.step).text
            )
        }));
        let result = emitter.format_use(self.steps.len() - 1).text;
        let helpers: String = emitter.helpers.into_inner().into_values().collect();
        format!(
            "import triton\nimport triton.language as tl\n\n\n{helpers}@triton.jit\ndef {name}({}):\n{body}    return {result}\n",
            arguments.join(", ")
        )
    }
}
