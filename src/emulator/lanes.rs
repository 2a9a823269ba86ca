//! Lanes and masks, and the operands through which operations read and write them.

use std::{
    hint::{black_box, select_unpredictable},
    ops::Not,
};

use bytemuck::{Pod, Zeroable};

use super::registers::RegisterFile;

pub const WARP_SIZE: usize = 32;
/// The most warps in a block, and in a batch. Smaller batches are slower, because each operation has a fixed cost.
pub const MAX_WARPS: usize = 32;
pub const ALL_LANES: u32 = u32::MAX;

/// One bit for each lane of each warp of a batch.
pub type Masks = [u32; MAX_WARPS];

/// The values of one register in one warp. A predicate is a register whose lanes are 0 or all ones.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [u32; WARP_SIZE]);

impl Lanes {
    pub const ZERO: Self = Self([0; WARP_SIZE]);

    /// Copies the lanes of `values` that are set in `mask`.
    #[inline(always)]
    pub fn assign(&mut self, values: &Self, mask: u32) {
        if mask == ALL_LANES {
            *self = *values;
            return;
        }
        // Copies cannot alias, so the loop is vectorized.
        let (mut merged, values, lane_bits) = (*self, *values, get_lane_bits());
        for lane in 0..WARP_SIZE {
            merged.0[lane] = select_unpredictable(mask & lane_bits.0[lane] != 0, values.0[lane], merged.0[lane]);
        }
        *self = merged;
    }
}

/// The bit of each lane in a mask. If the compiler saw the values, it would treat bit 31 as a sign, and then vectorize
/// only part of a loop.
#[inline(always)]
fn get_lane_bits() -> &'static Lanes {
    static LANE_BITS: Lanes = {
        let (mut bits, mut lane) = (Lanes::ZERO, 0);
        while lane < WARP_SIZE {
            bits.0[lane] = 1 << lane;
            lane += 1;
        }
        bits
    };
    black_box(&LANE_BITS)
}

/// The mask of the lanes for which `condition` holds.
#[inline(always)]
pub fn collect_mask(condition: impl Fn(usize) -> bool) -> u32 {
    let (mut mask, lane_bits) = (0, get_lane_bits());
    for (lane, &bit) in lane_bits.0.iter().enumerate() {
        mask |= select_unpredictable(condition(lane), bit, 0);
    }
    mask
}

/// The indices of the set bits of `mask`, in increasing order.
#[inline(always)]
pub fn iterate_set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.lowest_one()?;
        mask &= mask - 1;
        Some(lane as usize)
    })
}

/// Consecutive warps. Every row's slice has the same computed length, so that a loop over them has no bounds checks.
#[derive(Clone, Copy)]
pub struct WarpRange {
    pub first: usize,
    pub count: usize,
}

impl WarpRange {
    #[inline(always)]
    pub fn get_lane_count(self) -> usize {
        self.count * WARP_SIZE
    }

    #[inline(always)]
    fn select_lanes(self, row: &[Lanes]) -> &[u32] {
        &bytemuck::must_cast_slice(&row[self.first..])[..self.get_lane_count()]
    }

    #[inline(always)]
    pub fn select_lanes_mut(self, row: &mut [Lanes]) -> &mut [u32] {
        &mut bytemuck::must_cast_slice_mut(&mut row[self.first..])[..self.get_lane_count()]
    }
}

/// The index of a register in the register file. The decoder numbers the registers that a kernel uses consecutively.
pub type Row = u16;
pub const ZERO_ROW: Row = 0;
pub const THREAD_INDEX_ROW: Row = 1;
pub const BLOCK_INDEX_ROW: Row = 2;
/// A thread's predicate when it arrives at a reducing barrier, and the result when it leaves.
pub const BARRIER_ROW: Row = 3;
pub const FIXED_ROW_COUNT: Row = 4;

/// The rows that an operation writes. It uses a prefix of them.
pub type OutputRows = [Row; 4];

/// A 32-bit operand, whose value is `((register ^ launch_constant) & and_mask) ^ xor_mask`. This one form covers
/// registers, immediates, kernel parameters, and the modifiers that change or clear bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    pub row: Row,
    /// The index of a word of constant bank 0.
    launch_constant: Option<u16>,
    and_mask: u32,
    xor_mask: u32,
}

impl Source {
    pub const ZERO: Self = Self::from_constant(0);
    pub const TRUE: Self = Self::from_constant(u32::MAX);

    pub const fn from_row(row: Row) -> Self {
        Self { row, launch_constant: None, and_mask: u32::MAX, xor_mask: 0 }
    }

    pub const fn from_constant(value: u32) -> Self {
        Self::from_row(ZERO_ROW).xor(value)
    }

    pub const fn from_launch_constant(word_index: u16) -> Self {
        Self { launch_constant: Some(word_index), ..Self::ZERO }
    }

    pub const fn and(self, mask: u32) -> Self {
        Self { and_mask: self.and_mask & mask, xor_mask: self.xor_mask & mask, ..self }
    }

    pub const fn xor(self, mask: u32) -> Self {
        Self { xor_mask: self.xor_mask ^ mask, ..self }
    }

    /// The value, if it is known before the launch.
    pub fn get_constant(self) -> Option<u32> {
        (self.row == ZERO_ROW && self.launch_constant.is_none()).then_some(self.xor_mask)
    }
}

impl Not for Source {
    type Output = Self;

    fn not(self) -> Self {
        self.xor(u32::MAX)
    }
}

/// A 64-bit operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WideSource {
    pub low: Source,
    pub high: Source,
}

impl WideSource {
    pub const fn from_constant(value: u64) -> Self {
        Self { low: Source::from_constant(value as u32), high: Source::from_constant((value >> 32) as u32) }
    }
}

/// The inputs of an operation: a `Source`, a `WideSource`, or nested pairs of those.
pub trait Inputs: Copy + Send + Sync + 'static {
    type Value;
    fn list_sources(self) -> Vec<Source>;
    /// Whether the value is known to be the same in all live threads.
    fn is_uniform(self, registers: &RegisterFile) -> bool;
    /// Returns the function that gives the value in each lane of `warps`, counted from the first of them.
    fn read(self, registers: &RegisterFile, warps: WarpRange) -> impl Fn(usize) -> Self::Value;
}

impl Inputs for Source {
    type Value = u32;

    fn list_sources(self) -> Vec<Source> {
        vec![self]
    }

    #[inline(always)]
    fn is_uniform(self, registers: &RegisterFile) -> bool {
        registers.get_uniform_value(self.row).is_some()
    }

    #[inline(always)]
    fn read(self, registers: &RegisterFile, warps: WarpRange) -> impl Fn(usize) -> u32 {
        let (row, word) = registers.get_row(self.row);
        let lanes = warps.select_lanes(row);
        let constant = self.launch_constant.map_or(0, |index| registers.get_launch_constants()[usize::from(index)]);
        let xor_mask = (word ^ constant) & self.and_mask ^ self.xor_mask;
        #[inline(always)]
        move |lane| lanes[lane] & self.and_mask ^ xor_mask
    }
}

impl Inputs for WideSource {
    type Value = u64;

    fn list_sources(self) -> Vec<Source> {
        vec![self.low, self.high]
    }

    #[inline(always)]
    fn is_uniform(self, registers: &RegisterFile) -> bool {
        (self.low, self.high).is_uniform(registers)
    }

    #[inline(always)]
    fn read(self, registers: &RegisterFile, warps: WarpRange) -> impl Fn(usize) -> u64 {
        let (low, high) = (self.low.read(registers, warps), self.high.read(registers, warps));
        #[inline(always)]
        move |lane| u64::from(high(lane)) << 32 | u64::from(low(lane))
    }
}

impl<A: Inputs, B: Inputs> Inputs for (A, B) {
    type Value = (A::Value, B::Value);

    fn list_sources(self) -> Vec<Source> {
        [self.0.list_sources(), self.1.list_sources()].concat()
    }

    #[inline(always)]
    fn is_uniform(self, registers: &RegisterFile) -> bool {
        self.0.is_uniform(registers) && self.1.is_uniform(registers)
    }

    #[inline(always)]
    fn read(self, registers: &RegisterFile, warps: WarpRange) -> impl Fn(usize) -> Self::Value {
        let (first, second) = (self.0.read(registers, warps), self.1.read(registers, warps));
        #[inline(always)]
        move |lane| (first(lane), second(lane))
    }
}

/// The result of an operation in one lane.
pub trait Output {
    /// The operand through which later operations read this result.
    type Operand;
    const WORD_COUNT: usize;
    fn into_words(self) -> [u32; 2];
    fn make_operand(words: &[Source]) -> Self::Operand;
}

macro_rules! implement_output {
    ($type:ty, $operand:ty, $count:literal, |$value:ident| $into_words:expr, |$words:ident| $make_operand:expr) => {
        impl Output for $type {
            type Operand = $operand;
            const WORD_COUNT: usize = $count;

            #[inline(always)]
            fn into_words(self) -> [u32; 2] {
                let $value = self;
                $into_words
            }

            fn make_operand($words: &[Source]) -> $operand {
                $make_operand
            }
        }
    };
}

implement_output!(u32, Source, 1, |value| [value, 0], |words| words[0]);
implement_output!(bool, Source, 1, |value| [u32::from(value).wrapping_neg(), 0], |words| words[0]);
implement_output!(u64, WideSource, 2, |value| [value as u32, (value >> 32) as u32], |words| WideSource {
    low: words[0],
    high: words[1]
});
