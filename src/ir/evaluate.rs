//! Evaluates a kernel on the CPU, with the bits that an sm_90 GPU gives.

use std::cmp::{max_by, min_by};

use super::{Kernel, Opcode, Rounding, Sfu, Type};
use crate::emulator::sfu::Function;

/// The result of every f32 instruction that produces a NaN.
const CANONICAL_NAN: u32 = 0x7fff_ffff;

#[derive(Clone)]
struct Instruction {
    opcode: Opcode,
    result_type: Type,
    /// The type of the first operand.
    operand_type: Type,
    destination: usize,
    operands: [usize; 3],
}

/// A kernel prepared for repeated evaluation. It has one register for each step.
#[derive(Clone)]
pub struct Evaluator {
    instructions: Vec<Instruction>,
    registers: Vec<u64>,
    arity: usize,
}

fn encode_f32(value: f32) -> u64 {
    u64::from(if value.is_nan() { CANONICAL_NAN } else { value.to_bits() })
}

fn encode(value: f64, value_type: Type) -> u64 {
    match value_type {
        Type::F32 => encode_f32(value as f32),
        Type::F64 => value.to_bits(),
        Type::I32 | Type::Bool => u64::from(value.round_ties_even() as i32 as u32),
    }
}

fn decode(bits: u64, value_type: Type) -> f64 {
    match value_type {
        Type::F32 => f64::from(f32::from_bits(bits as u32)),
        Type::F64 => f64::from_bits(bits),
        Type::I32 | Type::Bool => f64::from(bits as i32),
    }
}

/// Rounds `product + addend` toward -inf. Both are exact in f64.
fn add_rounding_down(product: f64, addend: f64) -> f32 {
    let sum = product + addend;
    let addend_part = sum - product;
    let residual = (product - (sum - addend_part)) + (addend - addend_part);
    let nearest = sum as f32;
    if f64::from(nearest) > sum || (f64::from(nearest) == sum && residual < 0.0) {
        nearest.next_down()
    } else {
        nearest
    }
}

fn evaluate_sfu(function: Sfu, operand: u32) -> u32 {
    // `sin.approx` and `cos.approx` convert radians to turns, rounding toward zero.
    let convert_to_turns = || {
        let (radians, factor) = (f32::from_bits(operand), std::f32::consts::FRAC_1_PI / 2.0);
        add_rounding_down(f64::from(radians.abs()) * f64::from(factor), 0.0).copysign(radians).to_bits()
    };
    match function {
        Sfu::Rcp => Function::Rcp.evaluate(operand),
        Sfu::Sqrt => Function::Sqrt.evaluate(operand),
        Sfu::Rsqrt => Function::Rsqrt.evaluate(operand),
        Sfu::Ex2 => Function::Ex2.evaluate(operand),
        Sfu::Lg2 => Function::Lg2.evaluate(operand),
        Sfu::Tanh => Function::Tanh.evaluate(operand),
        Sfu::Sin => Function::Sin.evaluate(convert_to_turns()),
        Sfu::Cos => Function::Cos.evaluate(convert_to_turns()),
    }
}

impl Instruction {
    #[inline(always)]
    fn execute(&self, a: u64, b: u64, c: u64) -> u64 {
        let single = |bits: u64| f32::from_bits(bits as u32);
        let integer = |value: i32| u64::from(value as u32);
        match (self.opcode, self.result_type) {
            (Opcode::Fma, Type::F32) => encode_f32(single(a).mul_add(single(b), single(c))),
            (Opcode::Add, Type::F32) => encode_f32(single(a) + single(b)),
            (Opcode::Sub, Type::F32) => encode_f32(single(a) - single(b)),
            (Opcode::Mul, Type::F32) => encode_f32(single(a) * single(b)),
            (Opcode::Add, Type::I32) => integer((a as i32).wrapping_add(b as i32)),
            (Opcode::Sub, Type::I32) => integer((a as i32).wrapping_sub(b as i32)),
            (Opcode::Mul, Type::I32) => integer((a as i32).wrapping_mul(b as i32)),
            (Opcode::Select | Opcode::Branch, _) => {
                if a == 0 {
                    c
                } else {
                    b
                }
            }
            (Opcode::Not, _) => a ^ 1,
            (Opcode::And, _) => a & b,
            (Opcode::Xor, _) => a ^ b,
            (Opcode::ShiftLeft, _) => integer((a as i32) << b),
            (Opcode::ShiftRight, _) => integer(a as i32 >> b),
            (Opcode::Bitcast, _) => a,
            (Opcode::LowWord, _) => a & 0xffff_ffff,
            (Opcode::HighWord, _) => a >> 32,
            (Opcode::WithHighWord, _) => b << 32 | (a & 0xffff_ffff),
            (Opcode::Sfu(_), Type::F64) => u64::from(Function::Rcp64High.evaluate((a >> 32) as u32)) << 32,
            (Opcode::Sfu(function), _) => evaluate_sfu(function, a as u32).into(),
            _ => encode(
                self.execute_in_f64(
                    decode(a, self.operand_type),
                    decode(b, self.operand_type),
                    decode(c, self.operand_type),
                ),
                self.result_type,
            ),
        }
    }

    /// An f64 has more than twice the precision of an f32, so rounding these results again is harmless.
    #[inline(always)]
    fn execute_in_f64(&self, a: f64, b: f64, c: f64) -> f64 {
        match self.opcode {
            Opcode::Add => a + b,
            Opcode::Sub => a - b,
            Opcode::Mul => a * b,
            Opcode::Div => a / b,
            Opcode::Fma => a.mul_add(b, c),
            Opcode::FmaDown => add_rounding_down(a * b, c).into(),
            Opcode::Neg => -a,
            Opcode::Abs => a.abs(),
            Opcode::Min | Opcode::Max if a.is_nan() || b.is_nan() => a.min(b),
            Opcode::MinNan | Opcode::MaxNan | Opcode::ClampMagnitude if a.is_nan() || b.is_nan() => f64::NAN,
            Opcode::Min | Opcode::MinNan => min_by(a, b, f64::total_cmp),
            Opcode::Max | Opcode::MaxNan => max_by(a, b, f64::total_cmp),
            Opcode::ClampMagnitude => a.abs().min(b).copysign(a),
            Opcode::CopySign => a.copysign(b),
            Opcode::Round(Rounding::NearestEven) => a.round_ties_even(),
            Opcode::Round(Rounding::Down) => a.floor(),
            Opcode::Round(Rounding::Up) => a.ceil(),
            Opcode::Round(Rounding::TowardZero) => a.trunc(),
            Opcode::Less => f64::from(a < b),
            Opcode::LessEqual => f64::from(a <= b),
            Opcode::Equal => f64::from(a == b),
            Opcode::Convert => a,
            opcode => unreachable!("{opcode:?} is not an arithmetic instruction"),
        }
    }
}

impl Evaluator {
    pub fn new(kernel: &Kernel) -> Self {
        let steps = &kernel.steps;
        let instructions = steps.iter().enumerate().filter_map(|(destination, step)| {
            let &first = step.operands.first()?;
            Some(Instruction {
                opcode: step.opcode,
                result_type: step.result_type,
                operand_type: steps[first].result_type,
                destination,
                operands: [0, 1, 2].map(|position| *step.operands.get(position).unwrap_or(&first)),
            })
        });
        let registers = steps.iter().map(|step| step.get_constant().map_or(0, |value| encode(value, step.result_type)));
        Self { instructions: instructions.collect(), registers: registers.collect(), arity: kernel.arity }
    }

    pub fn evaluate(&mut self, arguments: [f32; 3]) -> f32 {
        let registers = &mut self.registers[..];
        for index in 0..self.arity {
            registers[index] = arguments[index].to_bits().into();
        }
        for instruction in &self.instructions {
            let [a, b, c] = instruction.operands;
            registers[instruction.destination] = instruction.execute(registers[a], registers[b], registers[c]);
        }
        self.get_value(self.registers.len() - 1)
    }

    /// The value of an f32 step in the latest evaluation.
    pub fn get_value(&self, step: usize) -> f32 {
        f32::from_bits(self.registers[step] as u32)
    }

    /// Replaces the value of an f32 constant.
    pub fn set_constant(&mut self, step: usize, value: f32) {
        self.registers[step] = value.to_bits().into();
    }
}

impl Kernel {
    pub fn evaluate(&self, arguments: [f32; 3]) -> f32 {
        Evaluator::new(self).evaluate(arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fma_down_rounds_toward_negative_infinity() {
        let kernel = Kernel::build(|[x, y, z]| x.fma_down(y, z));
        assert_eq!(kernel.evaluate([1e-30, -1e-30, 1.0]), 1f32.next_down());
        assert_eq!(kernel.evaluate([0.9, 1.0, 8_388_608.0]), 8_388_608.0);
    }

    #[test]
    fn only_the_nan_variants_of_min_propagate_nan() {
        let arguments = [f32::NAN, 1.0, 0.0];
        assert_eq!(Kernel::build(|[x, y]| x.min(y)).evaluate(arguments), 1.0);
        assert!(Kernel::build(|[x, y]| x.min_nan(y)).evaluate(arguments).is_nan());
        assert!(Kernel::build(|[x]| x.clamp_magnitude(2)).evaluate(arguments).is_nan());
    }
}
