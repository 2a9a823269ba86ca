//! The registers of a batch, and the loop that applies a scalar function to all of its lanes.

use std::cell::RefCell;

use super::lanes::{
    Inputs, Lanes, Masks, Output, OutputRows, Row, Source, WARP_SIZE, WarpRange, ZERO_ROW, collect_mask,
    iterate_set_bits,
};
use crate::util::simd::run_vectorized;

/// The threads that execute an instruction.
pub struct ActiveThreads {
    pub masks: Masks,
    /// A bit for each warp that has an active thread.
    pub warps: u32,
    /// Whether these are all threads that have not exited, so that no lane needs to keep its old value.
    pub is_complete: bool,
}

impl ActiveThreads {
    #[inline(always)]
    pub fn new(masks: Masks, live_threads: &Masks) -> Self {
        let difference = masks.iter().zip(live_threads).fold(0, |difference, (a, b)| difference | a ^ b);
        Self { masks, warps: collect_mask(|warp| masks[warp] != 0), is_complete: difference == 0 }
    }

    /// The index and the mask of each active warp.
    #[inline(always)]
    pub fn iterate_warps(&self) -> impl Iterator<Item = (usize, u32)> {
        iterate_set_bits(self.warps).map(|warp| (warp, self.masks[warp]))
    }
}

/// The values of one register in all warps.
type RowBuffer = Box<[Lanes]>;

thread_local! {
    /// The buffers of this thread's last launch. Allocating them again would take a tenth of a small launch's time.
    static SPARE_BUFFERS: RefCell<Vec<RowBuffer>> = const { RefCell::new(Vec::new()) };
}

pub struct RegisterFile {
    rows: Vec<RowBuffer>,
    /// The value of each row that is known to be the same in all live threads. The buffer of such a row is stale.
    uniform_values: Vec<Option<u32>>,
    /// An operation's results. They then replace its output rows, or are merged into them.
    results: [RowBuffer; 2],
    /// The words of constant bank 0.
    launch_constants: Vec<u32>,
}

impl RegisterFile {
    pub fn new(row_count: usize, warp_count: usize, launch_constants: Vec<u32>) -> Self {
        let (results, rows) = SPARE_BUFFERS.with_borrow_mut(|spare| {
            spare.retain(|buffer| buffer.len() == warp_count);
            let mut take_buffer = || spare.pop().unwrap_or_else(|| vec![Lanes::ZERO; warp_count].into());
            ([take_buffer(), take_buffer()], (0..row_count).map(|_| take_buffer()).collect::<Vec<_>>())
        });
        let mut registers = Self { rows, uniform_values: vec![Some(0); row_count], results, launch_constants };
        registers.rows[usize::from(ZERO_ROW)].fill(Lanes::ZERO);
        registers
    }

    /// Sets every register to zero.
    pub fn clear(&mut self) {
        self.uniform_values.fill(Some(0));
    }

    #[inline(always)]
    pub fn get_launch_constants(&self) -> &[u32] {
        &self.launch_constants
    }

    #[inline(always)]
    pub fn get_uniform_value(&self, row: Row) -> Option<u32> {
        self.uniform_values[usize::from(row)]
    }

    /// Returns lanes and a word, whose exclusive or is the row's values.
    #[inline(always)]
    pub fn get_row(&self, row: Row) -> (&[Lanes], u32) {
        let (row, word) = self.get_uniform_value(row).map_or((row, 0), |value| (ZERO_ROW, value));
        (&self.rows[usize::from(row)], word)
    }

    #[inline(always)]
    pub fn get_row_mut(&mut self, row: Row) -> &mut [Lanes] {
        if let Some(value) = self.get_uniform_value(row) {
            self.overwrite_row(row).fill(Lanes([value; WARP_SIZE]));
        }
        &mut self.rows[usize::from(row)]
    }

    /// Returns a row whose contents are unspecified. The caller must write every live lane.
    #[inline(always)]
    pub fn overwrite_row(&mut self, row: Row) -> &mut [Lanes] {
        self.uniform_values[usize::from(row)] = None;
        &mut self.rows[usize::from(row)]
    }

    #[inline(always)]
    pub fn read_warp(&self, source: Source, warp: usize) -> Lanes {
        let (mut values, read_lane) = (Lanes::ZERO, source.read(self, WarpRange { first: warp, count: 1 }));
        for (lane, value) in values.0.iter_mut().enumerate() {
            *value = read_lane(lane);
        }
        values
    }

    /// Applies `function` to the active threads. It also runs on the other lanes of an active warp, and those results
    /// are discarded, so it must not panic on any input.
    #[inline(always)]
    pub fn map_lanes<I: Inputs, O: Output>(
        &mut self,
        active: &ActiveThreads,
        inputs: I,
        output_rows: OutputRows,
        function: impl Fn(I::Value) -> O,
    ) {
        let is_uniform = active.is_complete && inputs.is_uniform(self);
        let mut results = self.compute_results(if is_uniform { 1 } else { active.warps }, inputs, function);
        for (result, row) in results.iter_mut().zip(output_rows).take(O::WORD_COUNT) {
            if is_uniform {
                self.uniform_values[usize::from(row)] = Some(result[0].0[0]);
            } else {
                self.commit_result(result, row, active);
            }
        }
        self.results = results;
    }

    /// As `map_lanes`, for a `function` that replaces a slice of operands with their results.
    pub fn map_slices(&mut self, active: &ActiveThreads, input: Source, row: Row, function: &dyn Fn(&mut [u32])) {
        let mut results = run_vectorized(
            #[inline(always)]
            || self.compute_results(active.warps, input, |value| value),
        );
        let mut remaining_warps = active.warps;
        while let Some(warps) = take_first_run(&mut remaining_warps) {
            function(warps.select_lanes_mut(&mut results[0]));
        }
        self.commit_result(&mut results[0], row, active);
        self.results = results;
    }

    /// The caller must return the buffers to `self.results`.
    #[inline(always)]
    fn compute_results<I: Inputs, O: Output>(
        &mut self,
        mut remaining_warps: u32,
        inputs: I,
        function: impl Fn(I::Value) -> O,
    ) -> [RowBuffer; 2] {
        let mut results = std::mem::take(&mut self.results);
        while let Some(warps) = take_first_run(&mut remaining_warps) {
            let read_lane = inputs.read(self, warps);
            let [low, high] = &mut results;
            let (low, high) = (warps.select_lanes_mut(low), warps.select_lanes_mut(high));
            for lane in 0..warps.get_lane_count() {
                let words = function(read_lane(lane)).into_words();
                low[lane] = words[0];
                if O::WORD_COUNT == 2 {
                    high[lane] = words[1];
                }
            }
        }
        results
    }

    #[inline(always)]
    fn commit_result(&mut self, result: &mut RowBuffer, row: Row, active: &ActiveThreads) {
        if active.is_complete {
            self.uniform_values[usize::from(row)] = None;
            std::mem::swap(&mut self.rows[usize::from(row)], result);
        } else {
            self.merge_result(result, row, active);
        }
    }

    #[inline(never)]
    fn merge_result(&mut self, values: &[Lanes], row: Row, active: &ActiveThreads) {
        let row = self.get_row_mut(row);
        run_vectorized(
            #[inline(always)]
            || {
                for (warp, mask) in active.iterate_warps() {
                    row[warp].assign(&values[warp], mask);
                }
            },
        );
    }
}

impl Drop for RegisterFile {
    fn drop(&mut self) {
        self.rows.extend(std::mem::take(&mut self.results));
        SPARE_BUFFERS.with_borrow_mut(|spare| spare.append(&mut self.rows));
    }
}

/// Clears the lowest run of consecutive set bits, and returns its indices.
#[inline(always)]
fn take_first_run(mask: &mut u32) -> Option<WarpRange> {
    let first = mask.lowest_one()?;
    let count = (*mask >> first).trailing_ones();
    *mask &= u32::MAX.unbounded_shl(first + count);
    Some(WarpRange { first: first as usize, count: count as usize })
}
