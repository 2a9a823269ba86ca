//! Executes loads and stores, with bounds and alignment checks.

use std::{
    cell::Cell,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use super::{
    batch::Batch,
    cubin::PARAMETER_OFFSET,
    error::{AddressSpace, Fault},
    kernel::RESERVED_SHARED_BYTES,
    lanes::{Lanes, OutputRows, Source, WARP_SIZE, WideSource, collect_mask, iterate_set_bits},
    memory::{
        FIRST_CONSTANT_REGION, FIRST_VARIABLE_REGION, LOCAL_REGION, REGION_BITS, SHARED_REGION, get_region_address,
    },
    registers::ActiveThreads,
};
use crate::util::simd::run_vectorized;

/// The memory that each lane of a load or a store accesses.
#[derive(Clone, Copy)]
pub struct Access {
    pub space: AddressSpace,
    /// A generic address, even if the instruction takes an offset into one space.
    pub address: WideSource,
    /// 1, 2, 4, 8 or 16 bytes.
    pub size: u32,
    /// The lanes that take part, if they are active.
    pub lanes: u32,
}

/// The words of one access, for each lane. Narrow values are zero-extended.
type Values = [Lanes; 4];

impl Access {
    pub fn get_word_count(&self) -> usize {
        self.size.div_ceil(4) as usize
    }

    pub fn load(&self, batch: &mut Batch, active: &ActiveThreads, output_rows: OutputRows) -> Result<(), Fault> {
        run_vectorized(
            #[inline(always)]
            || {
                let mut values = [Lanes::ZERO; _];
                for (warp, mask) in active.iterate_warps() {
                    self.transfer_warp::<false>(batch, warp, mask & self.lanes, &mut values)?;
                    for (word, row) in values.iter().zip(output_rows).take(self.get_word_count()) {
                        batch.registers.get_row_mut(row)[warp].assign(word, mask);
                    }
                }
                Ok(())
            },
        )
    }

    pub fn store(&self, batch: &mut Batch, active: &ActiveThreads, sources: &[Source]) -> Result<(), Fault> {
        run_vectorized(
            #[inline(always)]
            || {
                let mut values = [Lanes::ZERO; _];
                for (warp, mask) in active.iterate_warps() {
                    for (word, source) in values.iter_mut().zip(sources) {
                        *word = batch.registers.read_warp(*source, warp);
                    }
                    self.transfer_warp::<true>(batch, warp, mask & self.lanes, &mut values)?;
                }
                Ok(())
            },
        )
    }

    /// Transfers the lanes of `mask`, one region at a time.
    #[inline(always)]
    fn transfer_warp<const IS_STORE: bool>(
        &self,
        batch: &mut Batch,
        warp: usize,
        mut mask: u32,
        values: &mut Values,
    ) -> Result<(), Fault> {
        let context = batch.context;
        let (low, high) =
            (batch.registers.read_warp(self.address.low, warp), batch.registers.read_warp(self.address.high, warp));
        while let Some(first_lane) = mask.lowest_one() {
            let first_lane = first_lane as usize;
            let request = Request::new(self, &low, &high, first_lane, mask);
            mask &= !request.mask;
            let is_allowed = |space| self.space == space || self.space == AddressSpace::Generic;
            match (request.get_address(first_lane) >> REGION_BITS) as usize {
                LOCAL_REGION if is_allowed(AddressSpace::Local) => {
                    request.check(0, context.stack_bytes)?;
                    let first_word = request.find_min_offset() / 4 * WARP_SIZE;
                    let words = batch.local_memory[warp].share_words(first_word, context.stack_bytes / 4 * WARP_SIZE);
                    request.transfer::<IS_STORE, WARP_SIZE>(words, values);
                }
                SHARED_REGION if is_allowed(AddressSpace::Shared) => {
                    request.check(RESERVED_SHARED_BYTES, context.shared_bytes)?;
                    let words = batch.shared_memory[warp / context.warps_per_block]
                        .share_words(0, context.shared_bytes.div_ceil(4));
                    request.transfer::<IS_STORE, 1>(words, values);
                }
                region @ FIRST_CONSTANT_REGION..FIRST_VARIABLE_REGION
                    if !IS_STORE && self.space != AddressSpace::Global =>
                {
                    let (start, words) = match region - FIRST_CONSTANT_REGION {
                        0 => (PARAMETER_OFFSET, &context.launch_constants[..]),
                        bank => (0, &context.constant_banks[bank][..]),
                    };
                    request.check(start, size_of_val(words))?;
                    request.transfer::<false, 1>(words, values);
                }
                region => {
                    let region = context.global_regions.get(region.wrapping_sub(FIRST_VARIABLE_REGION));
                    let region = region.copied().unwrap_or_default();
                    request.check(0, region.byte_count)?;
                    request.transfer::<IS_STORE, 1>(region.words, values);
                }
            }
        }
        Ok(())
    }
}

/// The lanes of a warp whose addresses have the same high word, and so are in one region.
struct Request<'a> {
    access: &'a Access,
    low: &'a Lanes,
    high: u32,
    mask: u32,
    pattern: Pattern,
}

#[derive(Clone, Copy, PartialEq)]
enum Pattern {
    /// All 32 lanes are active, and each one's bytes follow those of the previous lane.
    Contiguous,
    /// All active lanes have the same address.
    Uniform,
    Scattered,
}

impl<'a> Request<'a> {
    #[inline(always)]
    fn new(access: &'a Access, low: &'a Lanes, high: &Lanes, first_lane: usize, mask: u32) -> Self {
        let (first_low, first_high) = (low.0[first_lane], high.0[first_lane]);
        let mut difference = !mask | u32::from(first_low > low.0[WARP_SIZE - 1]);
        for lane in 0..WARP_SIZE {
            difference |= low.0[lane] ^ first_low.wrapping_add(lane as u32 * access.size) | high.0[lane] ^ first_high;
        }
        if difference == 0 {
            return Self { access, low, high: first_high, mask, pattern: Pattern::Contiguous };
        }
        let mask = mask & collect_mask(|lane| high.0[lane] == first_high);
        let is_uniform = mask & collect_mask(|lane| low.0[lane] != first_low) == 0;
        Self {
            access,
            low,
            high: first_high,
            mask,
            pattern: if is_uniform { Pattern::Uniform } else { Pattern::Scattered },
        }
    }

    #[inline(always)]
    fn get_address(&self, lane: usize) -> u64 {
        u64::from(self.high) << 32 | u64::from(self.low.0[lane])
    }

    #[inline(always)]
    fn get_offset(&self, lane: usize) -> usize {
        (self.get_address(lane) % get_region_address(1)) as usize
    }

    #[inline(always)]
    fn find_min_offset(&self) -> usize {
        let lanes = if self.pattern == Pattern::Scattered { self.mask } else { self.mask.isolate_lowest_one() };
        iterate_set_bits(lanes).map(|lane| self.get_offset(lane)).min().unwrap_or_default()
    }

    /// Checks that every lane's access is aligned, and within the bytes `start..end` of the region.
    #[inline(always)]
    fn check(&self, start: usize, end: usize) -> Result<(), Fault> {
        let Access { space, size, .. } = *self.access;
        let is_aligned = |lane: usize| self.low.0[lane] & (size - 1) == 0;
        let is_invalid =
            |lane| !is_aligned(lane) | (self.get_offset(lane) < start) | (self.get_offset(lane) + size as usize > end);
        if self.pattern != Pattern::Scattered {
            let (first_lane, last_lane) = (self.mask.trailing_zeros() as usize, self.mask.ilog2() as usize);
            if !is_invalid(first_lane) && !is_invalid(last_lane) {
                return Ok(());
            }
        }
        let Some(lane) = (self.mask & collect_mask(is_invalid)).lowest_one() else { return Ok(()) };
        let lane = lane as usize;
        let is_generic = matches!(space, AddressSpace::Global | AddressSpace::Generic);
        let address = if is_generic { self.get_address(lane) } else { self.get_offset(lane) as u64 };
        Err(if is_aligned(lane) {
            Fault::OutOfBounds { space, address, size }
        } else {
            Fault::Misaligned { space, address, size }
        })
    }

    /// `INTERLEAVE` is 1 if the lanes share `words`, or `WARP_SIZE` if each lane has its own column of them.
    #[inline(always)]
    fn transfer<const IS_STORE: bool, const INTERLEAVE: usize>(&self, words: &[impl Word], values: &mut Values) {
        let (size, offset) = (self.access.size, self.get_offset(self.mask.trailing_zeros() as usize));
        match self.pattern {
            Pattern::Contiguous if INTERLEAVE == 1 && offset.is_multiple_of(4) => {
                let words = &words[offset / 4..];
                match size {
                    1 => transfer_packed::<IS_STORE, 4>(words, &mut values[0]),
                    2 => transfer_packed::<IS_STORE, 2>(words, &mut values[0]),
                    4 => transfer_contiguous::<IS_STORE, 1>(words, values),
                    8 => transfer_contiguous::<IS_STORE, 2>(words, values),
                    _ => transfer_contiguous::<IS_STORE, 4>(words, values),
                }
            }
            Pattern::Uniform if size >= 4 && (INTERLEAVE > 1 || !IS_STORE) => {
                let rows = words[offset / 4 * INTERLEAVE..].as_chunks::<INTERLEAVE>().0;
                for (row, value) in rows.iter().zip(values).take(self.access.get_word_count()) {
                    let mut stored = Lanes([row[0].load(); _]);
                    for (stored, word) in stored.0.iter_mut().zip(row) {
                        *stored = word.load();
                    }
                    if IS_STORE {
                        stored.assign(value, self.mask);
                        row.iter().zip(stored.0).for_each(|(word, value)| word.store(value));
                    } else {
                        value.assign(&stored, self.mask);
                    }
                }
            }
            _ => self.transfer_scattered::<IS_STORE, INTERLEAVE>(words, values),
        }
    }

    #[inline(never)]
    fn transfer_scattered<const IS_STORE: bool, const INTERLEAVE: usize>(
        &self,
        words: &[impl Word],
        values: &mut Values,
    ) {
        let size = self.access.size;
        let value_mask = !u32::MAX.unbounded_shl(8 * size);
        for (index, value) in values.iter_mut().enumerate().take(self.access.get_word_count()) {
            for lane in iterate_set_bits(self.mask) {
                let offset = self.get_offset(lane);
                let (word, shift) = (&words[(offset / 4 + index) * INTERLEAVE + lane % INTERLEAVE], offset % 4 * 8);
                if !IS_STORE {
                    value.0[lane] = word.load() >> shift & value_mask;
                } else if size >= 4 {
                    word.store(value.0[lane]);
                } else {
                    word.store_bits(value.0[lane] << shift, value_mask << shift);
                }
            }
        }
    }
}

/// Transfers `N` consecutive words for each lane.
#[inline(always)]
fn transfer_contiguous<const IS_STORE: bool, const N: usize>(words: &[impl Word], values: &mut Values) {
    for (lane, words) in words[..N * WARP_SIZE].as_chunks::<N>().0.iter().enumerate() {
        for (word, value) in words.iter().zip(&mut *values) {
            if IS_STORE { word.store(value.0[lane]) } else { value.0[lane] = word.load() }
        }
    }
}

/// Transfers one word for every `N` consecutive lanes.
#[inline(always)]
fn transfer_packed<const IS_STORE: bool, const N: usize>(words: &[impl Word], values: &mut Lanes) {
    let (bit_count, value_mask) = (32 / N, (1 << (32 / N)) - 1);
    for (word, lanes) in words[..WARP_SIZE / N].iter().zip(values.0.as_chunks_mut::<N>().0) {
        if IS_STORE {
            word.store(lanes.iter().rfold(0, |packed, value| packed << bit_count | value & value_mask));
        } else {
            let packed = word.load();
            *lanes = std::array::from_fn(|index| packed >> (index * bit_count) & value_mask);
        }
    }
}

/// A word of memory: atomic in global memory, a cell in a batch's own memory, and read-only in a constant bank.
trait Word {
    fn load(&self) -> u32;
    fn store(&self, value: u32);

    /// Replaces the bits that are set in `mask`.
    fn store_bits(&self, value: u32, mask: u32) {
        self.store(self.load() & !mask | value & mask);
    }
}

impl Word for AtomicU32 {
    #[inline(always)]
    fn load(&self) -> u32 {
        self.load(Relaxed)
    }

    #[inline(always)]
    fn store(&self, value: u32) {
        self.store(value, Relaxed);
    }

    /// Another CPU thread may store to the other bits.
    fn store_bits(&self, value: u32, mask: u32) {
        self.update(Relaxed, Relaxed, |word| word & !mask | value & mask);
    }
}

impl Word for Cell<u32> {
    #[inline(always)]
    fn load(&self) -> u32 {
        self.get()
    }

    #[inline(always)]
    fn store(&self, value: u32) {
        self.set(value);
    }
}

impl Word for u32 {
    #[inline(always)]
    fn load(&self) -> u32 {
        *self
    }

    fn store(&self, _: u32) {
        unreachable!("a store to a constant bank is out of bounds");
    }
}
