//! Translates SASS instructions into operations on lanes. Each submodule defines one family of opcodes.
//!
//! An opcode's function consumes the modifiers and operands that it implements. Whatever remains is an error, so
//! nothing is ever ignored.

/// Emits an operation that evaluates the body in each lane. Each parameter names an operand that is in scope; in the
/// body, that name is the lane's value. Returns the operand that holds the result.
macro_rules! compute {
    ($decoder:expr, |$($input:ident),+| $body:expr) => {
        $decoder.emitter.compute(nest_pairs!($($input),+), #[inline(always)] move |nest_pairs!($($input),+)| $body)
    };
}

macro_rules! nest_pairs {
    ($last:ident) => { $last };
    ($first:ident, $($rest:ident),+) => { ($first, nest_pairs!($($rest),+)) };
}

mod bitwise;
mod compare;
mod control;
mod convert;
mod emitter;
mod float;
mod half;
mod integer;
mod load_store;
mod operands;
mod statement;
mod warp;

use self::{emitter::Emitter, statement::Statement};
use super::{
    cubin::KernelAttributes,
    disassembly::Line,
    error::EmulatorError,
    module::ConstantBanks,
    program::{Control, ExecutionUnit, Guard, INSTRUCTION_BYTES, Instruction, Program},
};

/// The error is the reason that an instruction is unsupported.
type DecodeResult<T = ()> = Result<T, String>;

pub struct EncodedInstruction {
    pub line: Line,
    pub encoding: u128,
    pub has_relocation: bool,
    pub is_function_entry: bool,
}

/// The state of decoding one instruction.
struct Decoder<'a> {
    statement: Statement<'a>,
    emitter: &'a mut Emitter,
    /// All instructions of the kernel, and the index of this one.
    code: &'a [EncodedInstruction],
    index: usize,
    constant_banks: &'a ConstantBanks,
    attributes: &'a KernelAttributes,
    guards: Vec<Guard>,
    control: Control,
}

pub fn decode_program(
    kernel_name: &str,
    code: &[EncodedInstruction],
    constant_banks: &ConstantBanks,
    attributes: &KernelAttributes,
) -> Result<Program, EmulatorError> {
    let mut emitter = Emitter::default();
    let decode_instruction = |(index, encoded): (usize, &EncodedInstruction)| {
        let statement = Statement::parse(&encoded.line.text);
        let (emitter, guards, control) = (&mut emitter, Vec::new(), Control::Continue);
        let decoder = Decoder { statement, emitter, code, index, constant_banks, attributes, guards, control };
        decoder.decode().map_err(|reason| EmulatorError::UnsupportedInstruction {
            kernel: kernel_name.into(),
            offset: index * INSTRUCTION_BYTES,
            instruction: encoded.line.text.clone(),
            reason,
        })
    };
    let instructions = code.iter().enumerate().map(decode_instruction).collect::<Result<_, _>>()?;
    Ok(Program { instructions, row_count: emitter.get_row_count() })
}

impl Decoder<'_> {
    fn decode(mut self) -> DecodeResult<Instruction> {
        let (encoded, opcode) = (&self.code[self.index], self.statement.opcode);
        let (unit, decode_opcode) = find_opcode(opcode).ok_or_else(|| format!("unknown opcode {opcode}"))?;
        if encoded.has_relocation {
            return Err("it has a relocation, as code that is compiled with -G or -rdc does".into());
        }
        if let Some(guard) = self.statement.guard {
            self.add_guard(guard)?;
        }
        decode_opcode(&mut self)?;
        self.statement.require_consumed()?;
        // Code ends with a branch to itself, and then NOPs.
        let is_padding =
            opcode == "NOP" || matches!(self.control, Control::Branch { target, .. } if target == self.index);
        let (operations, written_predicates) = self.emitter.finish_instruction();
        Ok(Instruction {
            text: encoded.line.text.clone(),
            unit: (!is_padding).then_some(unit),
            guards: self.guards,
            operations,
            written_predicates,
            control: self.control,
        })
    }
}

type OpcodeFunction = fn(&mut Decoder) -> DecodeResult;

/// A uniform instruction runs as its ordinary counterpart does, with a copy of each uniform register in every lane.
fn find_opcode(opcode: &str) -> Option<(ExecutionUnit, OpcodeFunction)> {
    use ExecutionUnit::{Alu, Control, Conversion, F64, Fma, Half, Memory, Sfu, Uniform};
    let find_uniform = |counterpart| find_opcode(counterpart).map(|(_, function)| (Uniform, function));
    Some(match opcode {
        "FADD" => (Fma, float::decode_fadd),
        "FMUL" => (Fma, float::decode_fmul),
        "FFMA" => (Fma, float::decode_ffma),
        "FCHK" => (Alu, float::decode_fchk),
        "MUFU" => (Sfu, float::decode_mufu),
        "DADD" => (F64, float::decode_dadd),
        "DMUL" => (F64, float::decode_dmul),
        "DFMA" => (F64, float::decode_dfma),
        "HADD2" => (Half, half::decode_hadd2),
        "HMUL2" => (Half, half::decode_hmul2),
        "HFMA2" => (Half, half::decode_hfma2),
        "HMNMX2" => (Half, half::decode_hmnmx2),
        "HSET2" => (Half, half::decode_hset2),
        "HSETP2" => (Half, half::decode_hsetp2),
        "FSET" => (Alu, compare::decode_fset),
        "FSETP" => (Alu, compare::decode_fsetp),
        "DSETP" => (F64, compare::decode_dsetp),
        "ISETP" => (Alu, compare::decode_isetp),
        "FMNMX" => (Alu, compare::decode_fmnmx),
        "FSEL" => (Alu, compare::decode_fsel),
        "SEL" => (Alu, compare::decode_sel),
        "F2F" => (Conversion, convert::decode_f2f),
        "F2FP" => (Conversion, convert::decode_f2fp),
        "F2I" => (Conversion, convert::decode_f2i),
        "F2IP" => (Conversion, convert::decode_f2ip),
        "FRND" => (Conversion, convert::decode_frnd),
        "I2F" | "I2FP" => (Conversion, convert::decode_i2f),
        "I2I" => (Conversion, convert::decode_i2i),
        "I2IP" => (Conversion, convert::decode_i2ip),
        "IABS" => (Alu, integer::decode_iabs),
        "IADD3" => (Alu, integer::decode_iadd3),
        "IDP" => (Alu, integer::decode_idp),
        "IMAD" => (Alu, integer::decode_imad),
        "LEA" => (Alu, integer::decode_lea),
        "VABSDIFF" => (Alu, integer::decode_vabsdiff),
        "VABSDIFF4" => (Alu, integer::decode_vabsdiff4),
        "VIADD" => (Alu, integer::decode_viadd),
        "VIADDMNMX" => (Alu, integer::decode_viaddmnmx),
        "VIMNMX" => (Alu, integer::decode_vimnmx::<2>),
        "VIMNMX3" => (Alu, integer::decode_vimnmx::<3>),
        "MOV" => (Alu, bitwise::decode_mov),
        "BMSK" => (Alu, bitwise::decode_bmsk),
        "BREV" => (Alu, bitwise::decode_brev),
        "FLO" => (Alu, bitwise::decode_flo),
        "LOP3" => (Alu, bitwise::decode_lop3),
        "P2R" => (Alu, bitwise::decode_p2r),
        "PLOP3" => (Alu, bitwise::decode_plop3),
        "POPC" => (Alu, bitwise::decode_popc),
        "PRMT" => (Alu, bitwise::decode_prmt),
        "R2P" => (Alu, bitwise::decode_r2p),
        "SGXT" => (Alu, bitwise::decode_sgxt),
        "SHF" => (Alu, bitwise::decode_shf),
        "LD" | "LDG" | "LDL" | "LDS" => (Memory, load_store::decode_load),
        "ST" | "STG" | "STL" | "STS" => (Memory, load_store::decode_store),
        "LDC" => (Memory, load_store::decode_ldc),
        "LDSM" => (Memory, load_store::decode_ldsm),
        "STSM" => (Memory, load_store::decode_stsm),
        "CS2R" => (Alu, warp::decode_cs2r),
        "S2R" => (Alu, warp::decode_s2r),
        "MATCH" => (Alu, warp::decode_match),
        "REDUX" => (Uniform, warp::decode_redux),
        "SHFL" => (Memory, warp::decode_shfl),
        "VOTE" => (Alu, warp::decode_vote),
        "B2R" => (Control, control::decode_b2r),
        "BAR" => (Control, control::decode_bar),
        "BMOV" => (Control, control::decode_bmov),
        "BPT" => (Control, control::decode_bpt),
        "BRA" => (Control, control::decode_bra),
        "BREAK" => (Control, control::decode_break),
        "BRX" | "BRXU" => (Control, control::decode_brx),
        "BSSY" => (Control, control::decode_bssy),
        "BSYNC" => (Control, control::decode_bsync),
        "CALL" => (Control, control::decode_call),
        "EXIT" => (Control, control::decode_exit),
        "LEPC" => (Control, control::decode_lepc),
        "RET" => (Control, control::decode_ret),
        "WARPSYNC" => (Control, control::decode_warpsync),
        "ENDCOLLECTIVE" | "NOP" | "YIELD" => (Control, |_| Ok(())),
        // `griddepcontrol` orders a kernel with other kernels, and launches never overlap here.
        "ACQBULK" | "PREEXIT" => (Control, |_| Ok(())),
        "R2UR" => return find_uniform("MOV"),
        "S2UR" => return find_uniform("S2R"),
        "UP2UR" => return find_uniform("P2R"),
        "UR2UP" => return find_uniform("R2P"),
        "VOTEU" => return find_uniform("VOTE"),
        "UBMSK" | "UBREV" | "UFLO" | "UIADD3" | "UIMAD" | "UISETP" | "ULDC" | "ULEA" | "ULOP3" | "UMOV" | "UPLOP3"
        | "UPOPC" | "UPRMT" | "USEL" | "USGXT" | "USHF" => return find_uniform(&opcode[1..]),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    fn decode_text(text: &str) -> Result<Program, EmulatorError> {
        let line = Line { address: 0, text: text.into() };
        let encoding = u128::from(1.5f32.to_bits()) << 32;
        let code = [EncodedInstruction { line, encoding, has_relocation: false, is_function_entry: true }];
        decode_program("test", &code, &Default::default(), &Default::default())
    }

    #[test]
    fn known_forms_decode() {
        for text in ["FADD.FTZ R0, -|R1|.reuse, 1.5", "@!P0 IADD3 R0, P1, R1, -UR4, RZ", "LDC R0, c[0x0][RZ]"] {
            assert!(decode_text(text).is_ok(), "{text}");
        }
    }

    #[test]
    fn every_unknown_part_of_an_instruction_is_an_error() {
        for text in [
            "",
            "HMMA.16816.F32 R0, R4, R8, R0",
            "FADD.UNKNOWN R0, R1, R2",
            "FADD.RM.RP R0, R1, R2",
            "FADD R0, R1",
            "FADD R0, R1, R2, R3",
            "FADD R0, R1.H1, R2",
            "FADD R0, ~R1, R2",
            "FADD R0, R1, 2.5",
            "FADD P0, R1, R2",
            "FADD R0, P1, R2",
            "MOV R0, |R1|",
            "MOV R0, c[0x0][0x30]",
            "MOV R0, c[0x3][0x0]",
            "S2R R0, SR_CLOCKLO",
            "LDG.E R0, desc[UR4][R2.U32+UR6]",
            "BRA 0x100",
            "@R0 EXIT",
        ] {
            let error = decode_text(text).err();
            assert_matches!(
                error,
                Some(EmulatorError::UnsupportedInstruction { instruction, .. }) if instruction == text
            );
        }
    }
}
