//! Branches, calls and barriers.

use super::{DecodeResult, Decoder, EncodedInstruction};
use crate::emulator::{
    lanes::{BARRIER_ROW, Source},
    program::{Barrier, CONVERGENCE_BARRIER_COUNT, Control, INSTRUCTION_BYTES, Reduction},
};

/// Consumes the optional predicate operand that restricts an instruction in addition to its guard.
fn take_condition(decoder: &mut Decoder) -> DecodeResult {
    if decoder.statement.is_predicate_next() {
        let operand = decoder.statement.take_operand()?;
        decoder.add_guard(operand)?;
    }
    Ok(())
}

/// A code address, as a byte offset from the start of the kernel.
fn take_code_offset(decoder: &mut Decoder) -> DecodeResult<i64> {
    Ok(decoder.statement.take_integer()? - decoder.code[0].line.address)
}

/// A code address, as the index of an instruction.
fn take_target(decoder: &mut Decoder) -> DecodeResult<usize> {
    let offset = take_code_offset(decoder)?;
    let index = usize::try_from(offset).ok().filter(|offset| offset.is_multiple_of(INSTRUCTION_BYTES));
    let index = index.map(|offset| offset / INSTRUCTION_BYTES).filter(|&index| index < decoder.code.len());
    index.ok_or_else(|| format!("the target offset {offset:#x} is not an instruction of the kernel"))
}

fn take_convergence_barrier(decoder: &mut Decoder) -> DecodeResult<usize> {
    decoder
        .statement
        .take_parsed(|text| text.strip_prefix('B')?.parse().ok().filter(|&index| index < CONVERGENCE_BARRIER_COUNT))
}

pub fn decode_bra(decoder: &mut Decoder) -> DecodeResult {
    take_condition(decoder)?;
    decoder.control = if decoder.statement.take_flag("DIV") {
        Control::BranchIfDivergent { members: decoder.take_integer()?, target: take_target(decoder)? }
    } else {
        Control::Branch { target: take_target(decoder)?, depth_change: 0 }
    };
    Ok(())
}

/// The immediate is printed relative to the next instruction.
pub fn decode_brx(decoder: &mut Decoder) -> DecodeResult {
    take_condition(decoder)?;
    let (offset, next_offset) = (decoder.take_integer()?, ((decoder.index + 1) * INSTRUCTION_BYTES) as i64);
    decoder.control =
        Control::IndirectBranch { offset, base: next_offset + decoder.statement.take_integer()?, depth_change: 0 };
    Ok(())
}

fn take_indirect_branch(decoder: &mut Decoder, depth_change: i32) -> DecodeResult<Control> {
    Ok(Control::IndirectBranch { offset: decoder.take_integer()?, base: take_code_offset(decoder)?, depth_change })
}

/// Loads the return address of an absolute call. That call traps, so the address is never read.
pub fn decode_lepc(decoder: &mut Decoder) -> DecodeResult {
    let mut following = decoder.code[decoder.index + 1..].iter().map(|encoded| &encoded.line.text);
    let next_transfer =
        following.find(|text| ["CALL", "BRA", "BRX", "RET", "EXIT"].iter().any(|opcode| text.contains(opcode)));
    if !next_transfer.is_some_and(|text| text.starts_with("CALL.ABS")) {
        return Err("an absolute call does not follow it".into());
    }
    decoder.take_destination()?;
    take_target(decoder).map(drop)
}

/// The caller has put the return address in a register.
///
/// An absolute call goes to a function of the driver, for `printf` or a failed `assert`. It traps if it is executed.
pub fn decode_call(decoder: &mut Decoder) -> DecodeResult {
    if decoder.statement.take_flag("ABS") {
        decoder.statement.require_flag("NOINC")?;
        decoder.control = Control::Trap;
        return decoder.take_integer().map(drop);
    }
    ["REL", "NOINC"].into_iter().try_for_each(|name| decoder.statement.require_flag(name))?;
    take_condition(decoder)?;
    decoder.control = if decoder.statement.peek_operand().is_some_and(|operand| operand.is_number()) {
        // ptxas also uses CALL as a plain branch out of a long loop.
        let target = take_target(decoder)?;
        Control::Branch { target, depth_change: decoder.code[target].is_function_entry.into() }
    } else {
        take_indirect_branch(decoder, 1)?
    };
    Ok(())
}

pub fn decode_ret(decoder: &mut Decoder) -> DecodeResult {
    ["REL", "NODEC"].into_iter().try_for_each(|name| decoder.statement.require_flag(name))?;
    take_condition(decoder)?;
    decoder.control = take_indirect_branch(decoder, -1)?;
    Ok(())
}

pub fn decode_exit(decoder: &mut Decoder) -> DecodeResult {
    decoder.control = Control::Exit;
    take_condition(decoder)
}

pub fn decode_bpt(decoder: &mut Decoder) -> DecodeResult {
    decoder.statement.require_flag("TRAP")?;
    decoder.control = Control::Trap;
    decoder.statement.take_integer().map(drop)
}

/// The target operand is only a hint: threads continue after the BSYNC at which they wait.
pub fn decode_bssy(decoder: &mut Decoder) -> DecodeResult {
    decoder.control = Control::JoinConvergence(take_convergence_barrier(decoder)?);
    take_target(decoder).map(drop)
}

pub fn decode_bsync(decoder: &mut Decoder) -> DecodeResult {
    decoder.control = Control::Wait(Barrier::Convergence(take_convergence_barrier(decoder)?));
    Ok(())
}

pub fn decode_break(decoder: &mut Decoder) -> DecodeResult {
    take_condition(decoder)?;
    decoder.control = Control::LeaveConvergence(take_convergence_barrier(decoder)?);
    Ok(())
}

/// A callee saves a convergence barrier in a register, and restores it. The saved word is a thread's membership.
pub fn decode_bmov(decoder: &mut Decoder) -> DecodeResult {
    decoder.statement.require_flag("32")?;
    decoder.control = if decoder.statement.take_flag("CLEAR") {
        let destination = decoder.take_destination()?;
        let row = destination.number.map(|_| decoder.emitter.read_register(destination).row);
        Control::SaveConvergence { barrier: take_convergence_barrier(decoder)?, row }
    } else {
        Control::RestoreConvergence { barrier: take_convergence_barrier(decoder)?, saved: decoder.take_integer()? }
    };
    Ok(())
}

pub fn decode_warpsync(decoder: &mut Decoder) -> DecodeResult {
    let members = if decoder.statement.take_flag("ALL") { Source::TRUE } else { decoder.take_integer()? };
    // The scheduler always releases threads with different masks separately.
    decoder.statement.take_flag("EXCLUSIVE");
    let mut is_collective = false;
    if decoder.statement.take_flag("COLLECTIVE") {
        // The target is the instruction after ENDCOLLECTIVE, which the threads reach anyway.
        let body = decoder.code.get(decoder.index + 1..take_target(decoder)?);
        let exchanges_data = |encoded: &EncodedInstruction| !["NOP", "ENDCOLLECTIVE"].contains(&&*encoded.line.text);
        is_collective = body.is_none_or(|body| body.iter().any(exchanges_data));
    }
    decoder.control = Control::Wait(Barrier::Warp { members, is_collective });
    Ok(())
}

/// A barrier for all threads of a block. A count of threads is not supported.
pub fn decode_bar(decoder: &mut Decoder) -> DecodeResult {
    decoder.statement.take_flag("DEFER_BLOCKING");
    let id = decoder.statement.take_integer()? as u32;
    let mut reduction = None;
    if decoder.statement.require_choice(&[("SYNC", false), ("RED", true)])? {
        let reductions = [("POPC", Reduction::Count), ("AND", Reduction::All), ("OR", Reduction::Any)];
        reduction = Some(decoder.statement.require_choice(&reductions)?);
        let vote = decoder.take_predicate()?;
        decoder.emitter.write_row(BARRIER_ROW, vote);
    }
    decoder.control = Control::Wait(Barrier::Block { id, reduction });
    Ok(())
}

/// Reads the result of a reducing barrier: a count into the register, or a condition into the predicate.
pub fn decode_b2r(decoder: &mut Decoder) -> DecodeResult {
    decoder.statement.require_flag("RESULT")?;
    let (register, predicate) = (decoder.take_destination()?, decoder.take_optional_predicate_destination()?);
    let result = Source::from_row(BARRIER_ROW);
    if let Some(predicate) = predicate {
        let is_true = compute!(decoder, |result| result != 0);
        decoder.write(predicate, is_true)?;
    }
    decoder.write(register, result)
}
