//! Parses the text of one instruction, and tracks which of its modifiers and operands have been consumed.

use std::collections::VecDeque;

use super::DecodeResult;
use crate::emulator::rounding::Rounding;

pub struct Statement<'a> {
    pub guard: Option<Operand<'a>>,
    pub opcode: &'a str,
    modifiers: Vec<&'a str>,
    operands: VecDeque<Operand<'a>>,
}

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub text: &'a str,
    /// The text without the parts below: a register, a number, or an address with its brackets.
    pub base: &'a str,
    /// `-`
    pub is_negated: bool,
    /// `~` or `!`
    pub is_inverted: bool,
    /// `|...|`
    pub is_absolute: bool,
    /// A selector such as `H0_H0` or `B1`, or the empty string.
    pub suffix: &'a str,
}

#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub enum RegisterKind {
    General,
    Uniform,
    Predicate,
    UniformPredicate,
}

#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub struct Register {
    pub kind: RegisterKind,
    /// `None` for RZ, URZ, PT and UPT, which are constant and discard writes.
    pub number: Option<u16>,
}

impl Register {
    pub fn parse(text: &str) -> Option<Self> {
        use RegisterKind::{General, Predicate, Uniform, UniformPredicate};
        let kinds = [
            ("R", General, "Z", 255),
            ("UR", Uniform, "Z", 63),
            ("P", Predicate, "T", 7),
            ("UP", UniformPredicate, "T", 7),
        ];
        kinds.into_iter().find_map(|(prefix, kind, constant_name, count)| {
            let name = text.strip_prefix(prefix)?;
            let number = if name == constant_name { None } else { Some(name.parse().ok().filter(|&n| n < count)?) };
            Some(Self { kind, number })
        })
    }

    pub fn is_predicate(self) -> bool {
        matches!(self.kind, RegisterKind::Predicate | RegisterKind::UniformPredicate)
    }

    /// The index among the predicates of both kinds.
    pub fn get_predicate_index(self) -> Option<usize> {
        let first_index = if self.kind == RegisterKind::UniformPredicate { 8 } else { 0 };
        self.number.filter(|_| self.is_predicate()).map(|number| first_index + usize::from(number))
    }

    /// A later register of a pair or a vector.
    pub fn add_offset(self, offset: usize) -> Self {
        Self { number: self.number.map(|number| number + offset as u16), ..self }
    }
}

/// Parses a hexadecimal integer with an optional minus sign.
pub fn parse_integer(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    i64::from_str_radix(digits.strip_prefix("0x")?, 16).ok()?.checked_mul(sign)
}

impl<'a> Operand<'a> {
    fn parse(text: &'a str) -> Self {
        let mut operand =
            Self { text, base: text, is_negated: false, is_inverted: false, is_absolute: false, suffix: "" };
        if operand.is_number() {
            return operand;
        }
        (operand.is_negated, operand.is_inverted) = (text.starts_with('-'), text.starts_with(['~', '!']));
        let rest = text.strip_prefix(['-', '~', '!']).unwrap_or(text);
        let (base, suffix) = if let Some(parts) = rest.strip_prefix('|').and_then(|rest| rest.split_once('|')) {
            operand.is_absolute = true;
            parts
        } else {
            rest.split_at(rest.rfind(']').map(|index| index + 1).or_else(|| rest.find('.')).unwrap_or(rest.len()))
        };
        // `.reuse` only affects the operand cache.
        let suffix = suffix.trim_prefix(".reuse").trim_suffix(".reuse").trim_prefix('.');
        Self { base: base.trim_suffix(".reuse"), suffix, ..operand }
    }

    pub fn is_number(&self) -> bool {
        let unsigned = self.text.trim_start_matches(['+', '-']);
        unsigned.starts_with(|first: char| first.is_ascii_digit()) || ["INF", "QNAN", "SNAN", "NAN"].contains(&unsigned)
    }

    /// Fails if a modifier or a suffix is still set. Callers first clear those that they implement.
    pub fn get_plain_base(&self) -> DecodeResult<&'a str> {
        let is_plain = !(self.is_negated || self.is_inverted || self.is_absolute) && self.suffix.is_empty();
        if is_plain { Ok(self.base) } else { Err(self.describe_unsupported()) }
    }

    pub fn describe_unsupported(&self) -> String {
        format!("unsupported operand {}", self.text)
    }
}

impl<'a> Statement<'a> {
    pub fn parse(text: &'a str) -> Self {
        let split_word = |text: &'a str| text.trim_start().split_once(' ').unwrap_or((text.trim_start(), ""));
        let (guard, text) =
            text.strip_prefix('@').map(split_word).map_or((None, text), |(guard, rest)| (Some(guard), rest));
        let (mnemonic, rest) = split_word(text);
        let mut parts = mnemonic.split('.');
        // Spaces separate the operands of branches, but also occur in `c[0x0] [0x210]`.
        let operands = rest.split(',').flat_map(|part| part.trim().splitn(if part.contains('[') { 1 } else { 2 }, ' '));
        Self {
            guard: guard.map(Operand::parse),
            opcode: parts.next().unwrap_or_default(),
            modifiers: parts.collect(),
            operands: operands.filter(|operand| !operand.is_empty()).map(Operand::parse).collect(),
        }
    }

    /// Consumes the modifier `name`, and returns whether it was present.
    pub fn take_flag(&mut self, name: &str) -> bool {
        self.take_choice(&[(name, ())]).is_some()
    }

    pub fn require_flag(&mut self, name: &str) -> DecodeResult {
        self.require_choice(&[(name, ())])
    }

    /// Consumes the first modifier that is among `choices`, and returns its value.
    pub fn take_choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        let find_value = |modifier| choices.iter().find(|(name, _)| *name == modifier).map(|&(_, value)| value);
        let (index, value) =
            self.modifiers.iter().enumerate().find_map(|(index, &modifier)| Some((index, find_value(modifier)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    pub fn require_choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> DecodeResult<T> {
        let list_names = || choices.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(" or .");
        self.take_choice(choices).ok_or_else(|| format!("expected the modifier .{}", list_names()))
    }

    pub fn take_rounding(&mut self) -> Rounding {
        let choices = [("RZ", Rounding::TowardZero), ("RM", Rounding::Down), ("RP", Rounding::Up)];
        self.take_choice(&choices).unwrap_or(Rounding::NearestEven)
    }

    pub fn peek_operand(&self) -> Option<Operand<'a>> {
        self.operands.front().copied()
    }

    pub fn is_predicate_next(&self) -> bool {
        self.peek_operand().and_then(|operand| Register::parse(operand.base)).is_some_and(Register::is_predicate)
    }

    pub fn take_operand(&mut self) -> DecodeResult<Operand<'a>> {
        self.operands.pop_front().ok_or_else(|| "expected another operand".into())
    }

    /// Consumes an operand without modifiers, and converts its text with `parse`.
    pub fn take_parsed<T>(&mut self, parse: impl FnOnce(&'a str) -> Option<T>) -> DecodeResult<T> {
        let operand = self.take_operand()?;
        parse(operand.get_plain_base()?).ok_or_else(|| operand.describe_unsupported())
    }

    pub fn take_integer(&mut self) -> DecodeResult<i64> {
        self.take_parsed(parse_integer)
    }

    pub fn require_consumed(&self) -> DecodeResult {
        match (self.modifiers.first(), self.operands.front()) {
            (Some(modifier), _) => Err(format!("unsupported modifier .{modifier}")),
            (_, Some(operand)) => Err(operand.describe_unsupported()),
            _ => Ok(()),
        }
    }
}
