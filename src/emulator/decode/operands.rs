//! Converts the operands of a statement to typed sources and destinations.

use super::{
    DecodeResult, Decoder,
    statement::{Operand, Register, parse_integer},
};
use crate::emulator::{
    kernel::is_launch_constant,
    lanes::{Source, WideSource},
    program::Guard,
};

pub const F32_SIGN: u32 = 1 << 31;

/// The `|...|` and `-` of a floating-point operand.
#[derive(Clone, Copy, Default)]
pub struct SignModifiers {
    is_absolute: bool,
    is_negated: bool,
}

impl SignModifiers {
    /// Moves the modifiers out of `operand`.
    pub fn take(operand: &mut Operand) -> Self {
        Self {
            is_absolute: std::mem::take(&mut operand.is_absolute),
            is_negated: std::mem::take(&mut operand.is_negated),
        }
    }

    pub fn apply(self, value: Source, sign_bits: u32) -> Source {
        value.and(if self.is_absolute { !sign_bits } else { !0 }).xor(if self.is_negated { sign_bits } else { 0 })
    }

    #[inline(always)]
    pub fn apply_to_f64(self, bits: u64) -> f64 {
        f64::from_bits(bits & !(u64::from(self.is_absolute) << 63) ^ u64::from(self.is_negated) << 63)
    }
}

/// Splits `c[bank][address]`.
pub fn parse_constant_reference(text: &str) -> Option<(u8, &str)> {
    let (bank, rest) = text.strip_prefix("c[")?.split_once(']')?;
    Some((parse_integer(bank)?.try_into().ok()?, rest.trim_start().strip_prefix('[')?.strip_suffix(']')?))
}

/// Parses an address that has no variable part.
pub fn parse_fixed_address(text: &str) -> Option<usize> {
    if ["RZ", "URZ"].contains(&text) { Some(0) } else { parse_integer(text)?.try_into().ok() }
}

impl Decoder<'_> {
    pub fn take_destination(&mut self) -> DecodeResult<Register> {
        self.statement.take_parsed(|text| Register::parse(text).filter(|register| !register.is_predicate()))
    }

    pub fn take_predicate_destination(&mut self) -> DecodeResult<Register> {
        self.statement.take_parsed(|text| Register::parse(text).filter(|register| register.is_predicate()))
    }

    pub fn take_optional_predicate_destination(&mut self) -> DecodeResult<Option<Register>> {
        self.statement.is_predicate_next().then(|| self.take_predicate_destination()).transpose()
    }

    /// Returns `Ok`, so that it can end an opcode's function.
    pub fn write(&mut self, destination: Register, value: Source) -> DecodeResult {
        self.write_vector(destination, &[value])
    }

    pub fn write_wide(&mut self, destination: Register, value: WideSource) -> DecodeResult {
        self.write_vector(destination, &[value.low, value.high])
    }

    pub fn write_vector(&mut self, destination: Register, values: &[Source]) -> DecodeResult {
        for (offset, &value) in values.iter().enumerate() {
            self.emitter.write_register(destination.add_offset(offset), value);
        }
        Ok(())
    }

    /// Word `word_index` of a register or a constant, which may be wider than 32 bits.
    pub fn resolve_word(&mut self, operand: Operand, word_index: usize) -> DecodeResult<Source> {
        let base = operand.get_plain_base()?;
        if let Some(register) = Register::parse(base).filter(|register| !register.is_predicate()) {
            return Ok(self.emitter.read_register(register.add_offset(word_index)));
        }
        let reference =
            parse_constant_reference(base).and_then(|(bank, text)| Some((bank, parse_fixed_address(text)?)));
        let (bank, offset) = reference.ok_or_else(|| operand.describe_unsupported())?;
        self.read_constant_word(bank, offset + 4 * word_index)
    }

    pub fn read_constant_word(&self, bank: u8, offset: usize) -> DecodeResult<Source> {
        let word = if bank == 0 {
            is_launch_constant(offset, self.attributes).then(|| Source::from_launch_constant((offset / 4) as u16))
        } else {
            let words = self.constant_banks.get(usize::from(bank));
            words.and_then(|words| words.get(offset / 4)).map(|&word| Source::from_constant(word))
        };
        word.filter(|_| offset.is_multiple_of(4))
            .ok_or_else(|| format!("constant bank {bank} has no defined word at offset {offset:#x}"))
    }

    pub fn resolve_wide(&mut self, operand: Operand) -> DecodeResult<WideSource> {
        Ok(WideSource { low: self.resolve_word(operand, 0)?, high: self.resolve_word(operand, 1)? })
    }

    pub fn resolve_integer(&mut self, operand: Operand) -> DecodeResult<Source> {
        match parse_integer(operand.get_plain_base()?) {
            Some(value) => Ok(Source::from_constant(value as u32)),
            None => self.resolve_word(operand, 0),
        }
    }

    pub fn take_integer(&mut self) -> DecodeResult<Source> {
        let operand = self.statement.take_operand()?;
        self.resolve_integer(operand)
    }

    /// An integer that may have a `~`.
    pub fn take_invertible(&mut self) -> DecodeResult<Source> {
        let operand = self.statement.take_operand()?;
        let value = self.resolve_integer(Operand { is_inverted: false, ..operand })?;
        Ok(if operand.is_inverted { !value } else { value })
    }

    /// Moves the byte or the half that the suffix of `operand` selects to the low bits. The high bits are unspecified.
    pub fn resolve_field(&mut self, operand: Operand, bit_count: u32) -> DecodeResult<Source> {
        let shift = match (bit_count, operand.suffix) {
            (_, "") => return self.resolve_integer(operand),
            (8, "B1") => 8,
            (8, "B2") | (16, "H1") => 16,
            (8, "B3") => 24,
            _ => return Err(operand.describe_unsupported()),
        };
        let word = self.resolve_word(Operand { suffix: "", ..operand }, 0)?;
        Ok(compute!(self, |word| word >> shift))
    }

    /// The encoding's immediate. nvdisasm omits the payload of a NaN, so its text is not enough.
    pub fn get_encoded_immediate(&self) -> u32 {
        (self.code[self.index].encoding >> 32) as u32
    }

    /// Fails unless the number that nvdisasm printed is the `value` that was taken from the encoding.
    pub fn check_immediate(&self, operand: Operand, value: f64) -> DecodeResult {
        // The text has 20 significant digits, which identify any f64.
        let is_equal = match operand.text.parse::<f64>() {
            Ok(printed) if !printed.is_nan() => printed.to_bits() == value.to_bits(),
            _ => operand.text.ends_with("NAN") && value.is_nan(),
        };
        if is_equal { Ok(()) } else { Err(format!("the encoding of the immediate {} is unknown", operand.text)) }
    }

    pub fn take_raw_f32(&mut self) -> DecodeResult<(Source, SignModifiers)> {
        let mut operand = self.statement.take_operand()?;
        let modifiers = SignModifiers::take(&mut operand);
        if !operand.is_number() {
            return Ok((self.resolve_word(operand, 0)?, modifiers));
        }
        let bits = self.get_encoded_immediate();
        self.check_immediate(operand, f32::from_bits(bits).into())?;
        Ok((Source::from_constant(bits), modifiers))
    }

    pub fn take_f32(&mut self) -> DecodeResult<Source> {
        self.take_raw_f32().map(|(value, modifiers)| modifiers.apply(value, F32_SIGN))
    }

    /// The modifiers are separate because they do not apply to a NaN that propagates.
    pub fn take_raw_f64(&mut self) -> DecodeResult<(WideSource, SignModifiers)> {
        let mut operand = self.statement.take_operand()?;
        let modifiers = SignModifiers::take(&mut operand);
        if !operand.is_number() {
            return Ok((self.resolve_wide(operand)?, modifiers));
        }
        let bits = u64::from(self.get_encoded_immediate()) << 32;
        self.check_immediate(operand, f64::from_bits(bits))?;
        Ok((WideSource::from_constant(bits), modifiers))
    }

    /// The low `bit_count` bits of the result are a float of that size, with its modifiers still to be applied.
    pub fn take_raw_narrow_float(&mut self, bit_count: u32) -> DecodeResult<(Source, SignModifiers)> {
        if bit_count == 32 {
            return self.take_raw_f32();
        }
        let mut operand = self.statement.take_operand()?;
        if operand.is_number() {
            return Err(operand.describe_unsupported());
        }
        let modifiers = SignModifiers::take(&mut operand);
        Ok((self.resolve_field(operand, bit_count)?, modifiers))
    }

    fn parse_predicate(operand: Operand) -> DecodeResult<Register> {
        let register = Register::parse(Operand { is_inverted: false, ..operand }.get_plain_base()?);
        register.filter(|register| register.is_predicate()).ok_or_else(|| operand.describe_unsupported())
    }

    pub fn take_predicate(&mut self) -> DecodeResult<Source> {
        let operand = self.statement.take_operand()?;
        let value = self.emitter.read_register(Self::parse_predicate(operand)?);
        Ok(if operand.is_inverted { !value } else { value })
    }

    /// Restricts the instruction to the threads in which the predicate `operand` is true.
    pub fn add_guard(&mut self, operand: Operand) -> DecodeResult {
        /// The index of PT, which no instruction writes. Its row is the zero row, so it stands for !PT.
        const FALSE_PREDICATE: usize = 7;
        let register = Self::parse_predicate(operand)?;
        let (row, index) = (self.emitter.read_register(register).row, register.get_predicate_index());
        let is_negated = operand.is_inverted == index.is_some();
        self.guards.push(Guard { predicate: index.unwrap_or(FALSE_PREDICATE), row, is_negated });
        Ok(())
    }
}
