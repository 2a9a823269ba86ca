//! The state of a batch: the blocks whose warps one CPU thread executes together.

use std::{array, cell::Cell};

use super::{
    kernel::LaunchConfig,
    lanes::{BLOCK_INDEX_ROW, Lanes, MAX_WARPS, Masks, THREAD_INDEX_ROW, WARP_SIZE},
    memory::GlobalRegion,
    module::ConstantBanks,
    registers::RegisterFile,
};
use crate::util::simd::run_vectorized;

/// What all batches of a launch share.
pub struct LaunchContext<'a> {
    pub config: LaunchConfig,
    pub warps_per_block: usize,
    pub blocks_per_batch: usize,
    pub stack_bytes: usize,
    /// The static and dynamic shared memory of a block.
    pub shared_bytes: usize,
    /// The words of constant bank 0.
    pub launch_constants: Vec<u32>,
    pub constant_banks: &'a ConstantBanks,
    /// The regions from `FIRST_VARIABLE_REGION` on.
    pub global_regions: Vec<GlobalRegion<'a>>,
}

pub struct Batch<'a> {
    pub context: &'a LaunchContext<'a>,
    pub warp_count: usize,
    pub registers: RegisterFile,
    /// The threads that have not exited.
    pub live_threads: Masks,
    /// The local memory of each warp, with the lanes' words interleaved.
    pub local_memory: Vec<PrivateMemory>,
    /// The shared memory of each block.
    pub shared_memory: Vec<PrivateMemory>,
}

impl<'a> Batch<'a> {
    pub fn new(context: &'a LaunchContext<'a>, row_count: usize) -> Self {
        let warp_count = context.blocks_per_batch * context.warps_per_block;
        Self {
            context,
            warp_count,
            registers: RegisterFile::new(row_count, warp_count, context.launch_constants.clone()),
            live_threads: [0; MAX_WARPS],
            local_memory: vec![PrivateMemory::default(); warp_count],
            shared_memory: vec![PrivateMemory::default(); context.blocks_per_batch],
        }
    }

    /// Prepares the blocks from `first_block` on. Nothing remains of earlier blocks, so that even a kernel that reads
    /// uninitialized values has reproducible outputs.
    pub fn reset(&mut self, first_block: usize) {
        self.registers.clear();
        self.local_memory.iter_mut().chain(&mut self.shared_memory).for_each(PrivateMemory::clear);
        let LaunchContext { config, warps_per_block, blocks_per_batch, .. } = *self.context;
        run_vectorized(
            #[inline(always)]
            || {
                for (warp, block) in (0..).step_by(warps_per_block).zip(first_block..first_block + blocks_per_batch) {
                    for (warp, first_thread) in (warp..).zip((0..config.threads).step_by(WARP_SIZE)) {
                        let thread_count =
                            if block < config.blocks as usize { config.threads - first_thread } else { 0 };
                        self.live_threads[warp] = !u32::MAX.unbounded_shl(thread_count);
                        self.registers.overwrite_row(THREAD_INDEX_ROW)[warp] =
                            Lanes(array::from_fn(|lane| first_thread + lane as u32));
                        self.registers.overwrite_row(BLOCK_INDEX_ROW)[warp] = Lanes([block as u32; WARP_SIZE]);
                    }
                }
            },
        );
    }
}

/// Local or shared memory. It is allocated and zeroed on demand from its end, which is where a stack starts.
#[derive(Clone, Default)]
pub struct PrivateMemory {
    words: Vec<u32>,
    initialized_count: usize,
}

impl PrivateMemory {
    fn clear(&mut self) {
        self.initialized_count = 0;
    }

    /// Returns all `word_count` words. Those before `first_word` may be stale.
    #[inline(always)]
    pub fn share_words(&mut self, first_word: usize, word_count: usize) -> &[Cell<u32>] {
        if word_count - first_word > self.initialized_count {
            if self.words.is_empty() {
                self.words = vec![0; word_count];
            }
            self.words[first_word..word_count - self.initialized_count].fill(0);
            self.initialized_count = word_count - first_word;
        }
        Cell::from_mut(&mut self.words[..]).as_slice_of_cells()
    }
}
