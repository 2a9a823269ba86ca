//! Decodes the elements of a tensor, and rounds them to the argument types.

use std::io::{ErrorKind, Read};

use rayon::prelude::*;

use super::file::check_count;
use crate::{
    error::{Result, bail},
    number::{Dtype, Format},
};

/// The elements that are read at a time, and that one core decodes at a time. Every arity divides both.
const BLOCK_LENGTH: usize = 6 << 18;
const TASK_LENGTH: usize = 6 << 12;

#[derive(Clone, Copy)]
pub(super) enum ElementType {
    Float(Dtype),
    Integer { is_signed: bool, byte_count: usize },
}

/// An open tensor. `data` is at its first element.
pub(super) struct Tensor<'a> {
    pub element_type: ElementType,
    pub is_big_endian: bool,
    pub is_column_major: bool,
    pub shape: Vec<u64>,
    pub data: &'a mut dyn Read,
}

/// Converts to f64 with rounding to odd, so that rounding the result to a narrower dtype rounds once in all.
fn round_to_odd(integer: i128) -> f64 {
    let magnitude = integer.unsigned_abs();
    let dropped_bits = (u128::BITS - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let sticky_bit = u128::from(magnitude.trailing_zeros() < dropped_bits);
    (((magnitude >> dropped_bits | sticky_bit) << dropped_bits) as f64).copysign(integer as f64)
}

impl ElementType {
    fn byte_count(self) -> usize {
        match self {
            Self::Float(dtype) => dtype.format().byte_count(),
            Self::Integer { byte_count, .. } => byte_count,
        }
    }

    /// The code of the element `bits` in `format`, or the element's value if `format` cannot hold it.
    #[inline]
    fn convert_element(self, bits: u64, format: Format) -> Result<u64, f64> {
        let value = match self {
            Self::Float(dtype) if dtype.format() == format => return Ok(format.canonicalize(bits)),
            Self::Float(dtype) => dtype.format().widen(bits),
            Self::Integer { is_signed, byte_count } => {
                let is_negative = is_signed && bits >> (8 * byte_count - 1) == 1;
                let integer = i128::from(bits) - (i128::from(is_negative) << (8 * byte_count));
                if format.byte_count() == 8 { integer as f64 } else { round_to_odd(integer) }
            }
        };
        if format.can_encode(value) { Ok(format.round(value)) } else { Err(value) }
    }
}

/// The row-major copy of `elements`, which are in column-major order and have `element_size` bytes each.
fn convert_to_row_major(elements: &[u8], element_size: usize, shape: &[u64]) -> Vec<u8> {
    let mut reordered = vec![0; elements.len()];
    reordered.par_chunks_exact_mut(element_size).enumerate().for_each(|(index, element)| {
        let (_, source_index) = shape.iter().rfold((index, 0), |(remainder, source_index), &length| {
            (remainder / length as usize, source_index * length as usize + remainder % length as usize)
        });
        element.copy_from_slice(&elements[source_index * element_size..][..element_size]);
    });
    reordered
}

fn read_elements(data: &mut dyn Read, bytes: &mut [u8]) -> Result<()> {
    match data.read_exact(bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => bail!(InvalidFile, "it ends before its last number"),
        outcome => Ok(outcome?),
    }
}

impl Tensor<'_> {
    /// Rounds element i to `dtypes[i % dtypes.len()]`. Unless `needs_row_major`, the elements stay in the file's order.
    pub fn read_codes(self, dtypes: &[Dtype], needs_row_major: bool) -> Result<Vec<u64>> {
        let Self { element_type, is_big_endian, is_column_major, shape, data } = self;
        let count = shape.iter().fold(1u64, |count, &length| count.saturating_mul(length));
        check_count(count)?;
        let (count, element_size) = (count as usize, element_type.byte_count());
        let formats: Vec<Format> = dtypes.iter().map(|dtype| dtype.format()).collect();
        let is_reordered = is_column_major && needs_row_major;
        let block_length = if is_reordered { count.max(1) } else { BLOCK_LENGTH };
        let (mut codes, mut bytes) = (vec![0; count], Vec::new());
        for (block_start, block) in (0..).step_by(block_length).zip(codes.chunks_mut(block_length)) {
            bytes.resize(block.len() * element_size, 0);
            read_elements(data, &mut bytes)?;
            if is_reordered {
                bytes = convert_to_row_major(&bytes, element_size, &shape);
            }
            let convert_task = |(task_index, (codes, bytes)): (usize, (&mut [u64], &[u8]))| {
                let elements = bytes.chunks_exact(element_size).zip(formats.iter().cycle());
                for (offset, (code, (element, &format))) in codes.iter_mut().zip(elements).enumerate() {
                    let append_byte = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
                    let bits = if is_big_endian {
                        element.iter().fold(0, append_byte)
                    } else {
                        element.iter().rfold(0, append_byte)
                    };
                    match element_type.convert_element(bits, format) {
                        Ok(converted) => *code = converted,
                        Err(value) => return Some((value, block_start + task_index * TASK_LENGTH + offset)),
                    }
                }
                None
            };
            let tasks = block.par_chunks_mut(TASK_LENGTH).zip(bytes.par_chunks(TASK_LENGTH * element_size));
            if let Some((value, index)) = tasks.enumerate().find_map_first(convert_task) {
                bail!(
                    InvalidFile,
                    "{value} in row {} is not an {}",
                    index / formats.len(),
                    dtypes[index % dtypes.len()]
                );
            }
        }
        Ok(codes)
    }
}
