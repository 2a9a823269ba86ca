//! Loads and stores.

use std::array;

use super::{
    DecodeResult, Decoder,
    convert::IntegerType,
    operands::{parse_constant_reference, parse_fixed_address},
    statement::{Register, parse_integer},
    warp::emit_warp_operation,
};
use crate::emulator::{
    access::Access,
    error::AddressSpace,
    lanes::{ALL_LANES, Lanes, Source, WideSource},
    memory::{CONSTANT_BANK_COUNT, FIRST_CONSTANT_REGION, LOCAL_REGION, SHARED_REGION, get_region_address},
};

/// Returns the size in bytes, and the type of a value that is narrower than a register.
fn take_size(decoder: &mut Decoder) -> (u32, Option<IntegerType>) {
    match IntegerType::take(decoder, 16) {
        Some(narrow_type) => (narrow_type.bit_count / 8, Some(narrow_type)),
        None => (decoder.statement.take_choice(&[("64", 8), ("128", 16)]).unwrap_or(4), None),
    }
}

/// Consumes the cache policies and the scopes of ordering. They cannot change the result of a kernel without races.
fn take_cache_modifiers(decoder: &mut Decoder) {
    let policies = ["CONSTANT", "EF", "EL", "EU", "LU", "NA", "LTC64B", "LTC128B", "LTC256B"];
    for name in policies.into_iter().chain(["STRONG", "CTA", "SM", "GPU", "SYS"]) {
        decoder.statement.take_flag(name);
    }
}

/// Emits the 32-bit sum of the registers and the immediate in `text`, as an offset into `region`.
fn emit_offset_address(decoder: &mut Decoder, text: &str, region: usize) -> DecodeResult<WideSource> {
    let mut offset = Source::ZERO;
    for text in text.split('+') {
        let term = match Register::parse(text).filter(|register| !register.is_predicate()) {
            Some(register) => decoder.emitter.read_register(register),
            None => Source::from_constant(
                parse_integer(text).ok_or_else(|| format!("unsupported address term {text}"))? as u32,
            ),
        };
        offset =
            if offset == Source::ZERO { term } else { compute!(decoder, |offset, term| offset.wrapping_add(term)) };
    }
    Ok(WideSource { low: offset, ..WideSource::from_constant(get_region_address(region)) })
}

fn take_window_address(decoder: &mut Decoder, region: usize) -> DecodeResult<WideSource> {
    let text = decoder.statement.take_parsed(|text| text.strip_prefix('[')?.strip_suffix(']'))?;
    emit_offset_address(decoder, text, region)
}

/// `desc[UR][R.64+offset]`. The descriptor holds only a cache policy.
fn take_wide_address(decoder: &mut Decoder) -> DecodeResult<WideSource> {
    decoder.statement.require_flag("E")?;
    let (register, offset) = decoder.statement.take_parsed(|text| {
        let (register, rest) = text.strip_prefix("desc[")?.split_once("][")?.1.strip_suffix(']')?.split_once(".64")?;
        let offset = if rest.is_empty() { 0 } else { parse_integer(rest.strip_prefix('+')?)? };
        Some((Register::parse(register).filter(|register| !register.is_predicate())?, offset))
    })?;
    let [low, high] = [0, 1].map(|index| decoder.emitter.read_register(register.add_offset(index)));
    let base = WideSource { low, high };
    Ok(if offset == 0 { base } else { compute!(decoder, |base| base.wrapping_add_signed(offset)) })
}

/// The opcode's letter after `LD` or `ST` is the address space.
fn take_access(decoder: &mut Decoder, size: u32) -> DecodeResult<Access> {
    take_cache_modifiers(decoder);
    let (space, address) = match &decoder.statement.opcode[2..] {
        "" => (AddressSpace::Generic, take_wide_address(decoder)?),
        "G" => (AddressSpace::Global, take_wide_address(decoder)?),
        "L" => (AddressSpace::Local, take_window_address(decoder, LOCAL_REGION)?),
        _ => (AddressSpace::Shared, take_window_address(decoder, SHARED_REGION)?),
    };
    Ok(Access { space, address, size, lanes: ALL_LANES })
}

fn emit_load(decoder: &mut Decoder, access: Access) -> Vec<Source> {
    let inputs = vec![access.address.low, access.address.high];
    decoder.emitter.add_operation(inputs, access.get_word_count(), true, move |batch, active, rows| {
        access.load(batch, active, rows)
    })
}

fn emit_store(decoder: &mut Decoder, access: Access, values: Vec<Source>) {
    let inputs = [&values[..], &[access.address.low, access.address.high]].concat();
    decoder.emitter.add_operation(inputs, 0, true, move |batch, active, _| access.store(batch, active, &values));
}

fn write_loaded(
    decoder: &mut Decoder,
    destination: Register,
    words: &[Source],
    narrow_type: Option<IntegerType>,
) -> DecodeResult {
    let Some(narrow_type) = narrow_type.filter(|narrow_type| narrow_type.is_signed) else {
        return decoder.write_vector(destination, words);
    };
    let word = words[0];
    let extended = compute!(decoder, |word| narrow_type.extend(word));
    decoder.write(destination, extended)
}

fn take_vector(decoder: &mut Decoder, word_count: usize) -> DecodeResult<Vec<Source>> {
    let operand = decoder.statement.take_operand()?;
    (0..word_count).map(|index| decoder.resolve_word(operand, index)).collect()
}

pub fn decode_load(decoder: &mut Decoder) -> DecodeResult {
    let (destination, (size, narrow_type)) = (decoder.take_destination()?, take_size(decoder));
    let access = take_access(decoder, size)?;
    let words = emit_load(decoder, access);
    write_loaded(decoder, destination, &words, narrow_type)
}

pub fn decode_store(decoder: &mut Decoder) -> DecodeResult {
    let (size, _) = take_size(decoder);
    let access = take_access(decoder, size)?;
    let values = take_vector(decoder, access.get_word_count())?;
    emit_store(decoder, access, values);
    Ok(())
}

pub fn decode_ldc(decoder: &mut Decoder) -> DecodeResult {
    let (destination, (size, narrow_type)) = (decoder.take_destination()?, take_size(decoder));
    let is_known_bank = |&(bank, _): &(u8, &str)| usize::from(bank) < CONSTANT_BANK_COUNT;
    let (bank, text) = decoder.statement.take_parsed(|text| parse_constant_reference(text).filter(is_known_bank))?;
    let words = match parse_fixed_address(text).filter(|offset| offset.is_multiple_of(size as usize)) {
        Some(offset) if size < 4 => {
            let word = decoder.read_constant_word(bank, offset / 4 * 4)?;
            vec![compute!(decoder, |word| word >> (offset % 4 * 8) & ((1 << (8 * size)) - 1))]
        }
        Some(offset) => {
            let offsets = (offset..offset + size as usize).step_by(4);
            offsets.map(|offset| decoder.read_constant_word(bank, offset)).collect::<DecodeResult<_>>()?
        }
        None => {
            let address = emit_offset_address(decoder, text, FIRST_CONSTANT_REGION + usize::from(bank))?;
            emit_load(decoder, Access { space: AddressSpace::Constant(bank), address, size, lanes: ALL_LANES })
        }
    };
    write_loaded(decoder, destination, &words, narrow_type)
}

/// One, two or four 8x8 matrices of 16-bit elements. In shared memory, lane `8 * matrix + row` has the address of a
/// row. In registers, each matrix is one word of every lane, with the elements in row-major order or transposed.
#[derive(Clone, Copy)]
struct Matrices {
    count: usize,
    is_transposed: bool,
}

/// The index of a word, of a lane, and of a 16-bit half.
type ElementPosition = (usize, usize, usize);

impl Matrices {
    fn take(decoder: &mut Decoder) -> DecodeResult<(Self, Access)> {
        decoder.statement.require_flag("16")?;
        let is_transposed = decoder.statement.require_choice(&[("M88", false), ("MT88", true)])?;
        let count = decoder.statement.take_choice(&[("2", 2), ("4", 4)]).unwrap_or(1);
        let access = Access { lanes: ALL_LANES >> (32 - 8 * count), ..take_access(decoder, 16)? };
        Ok((Self { count, is_transposed }, access))
    }

    /// The position of each element among the accessed rows, and among the registers.
    fn list_positions(self) -> impl Iterator<Item = (ElementPosition, ElementPosition)> {
        (0..64 * self.count).map(move |element| {
            let (matrix, row, column) = (element / 64, element / 8 % 8, element % 8);
            let index = if self.is_transposed { 8 * column + row } else { 8 * row + column };
            ((column / 2, 8 * matrix + row, column % 2), (matrix, index / 2, index % 2))
        })
    }

    fn emit_permutation(self, decoder: &mut Decoder, words: &[Source], is_store: bool) -> [Source; 4] {
        let inputs = array::from_fn(|index| words.get(index).copied().unwrap_or(Source::ZERO));
        emit_warp_operation(decoder, inputs, move |inputs: &[Lanes; 4], _| {
            let mut outputs = [Lanes::ZERO; 4];
            for (in_memory, in_registers) in self.list_positions() {
                let (from, to) = if is_store { (in_registers, in_memory) } else { (in_memory, in_registers) };
                outputs[to.0].0[to.1] |= (inputs[from.0].0[from.1] >> (16 * from.2) & 0xffff) << (16 * to.2);
            }
            outputs
        })
    }
}

pub fn decode_ldsm(decoder: &mut Decoder) -> DecodeResult {
    let (destination, (matrices, access)) = (decoder.take_destination()?, Matrices::take(decoder)?);
    let rows = emit_load(decoder, access);
    let words = matrices.emit_permutation(decoder, &rows, false);
    decoder.write_vector(destination, &words[..matrices.count])
}

pub fn decode_stsm(decoder: &mut Decoder) -> DecodeResult {
    let (matrices, access) = Matrices::take(decoder)?;
    let words = take_vector(decoder, matrices.count)?;
    let rows = matrices.emit_permutation(decoder, &words, true);
    emit_store(decoder, access, rows.into());
    Ok(())
}
