//! A decoded kernel: validates a launch, and distributes its blocks over rayon's threads.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use rayon::prelude::*;

use super::{
    batch::{Batch, LaunchContext},
    cubin::{KernelAttributes, PARAMETER_OFFSET, convert_to_words},
    error::EmulatorError,
    lanes::{MAX_WARPS, WARP_SIZE},
    memory::{FIRST_CONSTANT_REGION, LOCAL_REGION, Memory, SHARED_REGION, get_region_address},
    module::{ConstantBanks, VariableSection},
    program::{ExecutionUnit, INSTRUCTION_BYTES, Program},
    scheduler::{Interruption, run_batch},
};

const MAX_THREADS: u32 = 1024;
const MAX_SHARED_BYTES: usize = 228 << 10;
/// The system reserves this much at the start of each block's shared memory.
pub const RESERVED_SHARED_BYTES: usize = 1024;
/// The driver's default stack size, which it increases for a kernel that declares more.
const DEFAULT_STACK_BYTES: u32 = 1024;
const MAX_STACK_BYTES: u32 = 512 << 10;
/// The fewest batches for which a parallel task pays.
const MIN_BATCHES_PER_TASK: usize = 8;

/// A one-dimensional grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchConfig {
    pub blocks: u32,
    /// The threads in each block.
    pub threads: u32,
    /// The dynamic shared memory of each block.
    pub shared_bytes: u32,
}

pub struct Kernel {
    pub(super) name: String,
    pub(super) program: Program,
    pub(super) attributes: KernelAttributes,
    pub(super) constant_banks: ConstantBanks,
    pub(super) variables: Arc<[VariableSection]>,
}

/// The words of constant bank 0 that the driver fills, by byte offset. A kernel that reads another does not decode.
fn list_driver_constants(config: LaunchConfig, stack_bytes: u32) -> impl Iterator<Item = (usize, u32)> {
    const USER_CONSTANT_BANK: usize = 3;
    let dimensions = [config.threads, 1, 1, config.blocks, 1, 1].into_iter().enumerate();
    let addresses = [
        (0x18, get_region_address(SHARED_REGION)),
        (0x20, get_region_address(LOCAL_REGION)),
        (0xd0, get_region_address(FIRST_CONSTANT_REGION + USER_CONSTANT_BANK)),
        // The descriptor of global accesses selects only a cache policy.
        (0x208, 0),
    ];
    let split_address =
        |(offset, address): (usize, u64)| [(offset, address as u32), (offset + 4, (address >> 32) as u32)];
    (dimensions.map(|(index, size)| (4 * index, size)))
        .chain([(0x28, stack_bytes), (0x2c, config.shared_bytes)])
        .chain(addresses.into_iter().flat_map(split_address))
}

fn get_parameter_end(attributes: &KernelAttributes) -> usize {
    attributes.parameters.iter().map(|parameter| parameter.offset + parameter.size).fold(PARAMETER_OFFSET, usize::max)
}

/// Whether a launch defines the word at byte `offset` of constant bank 0.
pub fn is_launch_constant(offset: usize, attributes: &KernelAttributes) -> bool {
    let mut driver_constants = list_driver_constants(LaunchConfig { blocks: 0, threads: 0, shared_bytes: 0 }, 0);
    (PARAMETER_OFFSET..get_parameter_end(attributes)).contains(&offset)
        || driver_constants.any(|(defined_offset, _)| defined_offset == offset)
}

impl Kernel {
    /// The size in bytes of each parameter.
    pub fn get_parameter_sizes(&self) -> Vec<usize> {
        self.attributes.parameters.iter().map(|parameter| parameter.size).collect()
    }

    /// The block size that the kernel requires, as PTX's `.reqntid` declares it.
    pub fn get_required_threads(&self) -> Option<u32> {
        self.attributes.required_threads.map(|dimensions| dimensions.into_iter().fold(1, u32::saturating_mul))
    }

    /// The largest block size that the kernel allows, as `__launch_bounds__` declares it.
    pub fn get_max_threads(&self) -> Option<u32> {
        self.attributes.max_threads
    }

    /// The static count of instructions for each unit, including called functions and excluding padding.
    pub fn count_instructions(&self) -> BTreeMap<ExecutionUnit, usize> {
        let mut counts = BTreeMap::new();
        for unit in self.program.instructions.iter().filter_map(|instruction| instruction.unit) {
            *counts.entry(unit).or_default() += 1;
        }
        counts
    }

    /// Runs the kernel to completion on the current rayon pool.
    ///
    /// Each of `parameters` is truncated or zero-extended to its declared size. Missing ones are zero, and extra ones
    /// are ignored. If several blocks fail, the error is that of the first batch of blocks among them.
    pub fn launch(
        &self,
        memory: &mut Memory,
        config: LaunchConfig,
        parameters: &[&[u8]],
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), EmulatorError> {
        let stack_bytes = self.attributes.stack_bytes.max(DEFAULT_STACK_BYTES);
        let shared_bytes =
            self.attributes.static_shared_bytes.max(RESERVED_SHARED_BYTES) + config.shared_bytes as usize;
        self.validate_launch(config, stack_bytes, shared_bytes)
            .map_err(|reason| EmulatorError::InvalidLaunch { kernel: self.name.clone(), reason })?;
        let stack_bytes = stack_bytes.next_multiple_of(16);
        let warps_per_block = (config.threads as usize).div_ceil(WARP_SIZE);
        let context = LaunchContext {
            config,
            warps_per_block,
            blocks_per_batch: (MAX_WARPS / warps_per_block).min(config.blocks as usize),
            stack_bytes: stack_bytes as usize,
            shared_bytes,
            launch_constants: self.fill_launch_constants(config, stack_bytes, parameters),
            constant_banks: &self.constant_banks,
            global_regions: self
                .variables
                .iter()
                .map(VariableSection::get_region)
                .chain(memory.share_regions())
                .collect(),
        };
        self.run_batches(&context, is_cancelled)
    }

    fn validate_launch(&self, config: LaunchConfig, stack_bytes: u32, shared_bytes: usize) -> Result<(), String> {
        let LaunchConfig { blocks, threads, .. } = config;
        let max_threads = self.get_max_threads().unwrap_or(MAX_THREADS).min(MAX_THREADS);
        match self.attributes.required_threads {
            Some(required) if required != [threads, 1, 1] => Err(format!("threads is {threads}, not {required:?}")),
            _ if !(1..=max_threads).contains(&threads) => Err(format!("threads is {threads}, not 1 to {max_threads}")),
            _ if !(1..1 << 31).contains(&blocks) => Err(format!("blocks is {blocks}, not 1 to 2^31 - 1")),
            _ if shared_bytes > MAX_SHARED_BYTES => {
                Err(format!("a block needs {shared_bytes} bytes of shared memory; the limit is {MAX_SHARED_BYTES}"))
            }
            _ if stack_bytes > MAX_STACK_BYTES => {
                Err(format!("a thread needs {stack_bytes} bytes of stack; the limit is {MAX_STACK_BYTES}"))
            }
            _ => Ok(()),
        }
    }

    fn fill_launch_constants(&self, config: LaunchConfig, stack_bytes: u32, parameters: &[&[u8]]) -> Vec<u32> {
        let mut bytes = vec![0; get_parameter_end(&self.attributes)];
        for (declared, value) in self.attributes.parameters.iter().zip(parameters) {
            let size = declared.size.min(value.len());
            bytes[declared.offset..][..size].copy_from_slice(&value[..size]);
        }
        let mut words = convert_to_words(&bytes);
        for (offset, value) in list_driver_constants(config, stack_bytes) {
            words[offset / 4] = value;
        }
        words
    }

    /// Tasks claim ranges of batches in increasing order, so the first failing batch always runs.
    fn run_batches(
        &self,
        context: &LaunchContext,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), EmulatorError> {
        let batch_count = (context.config.blocks as usize).div_ceil(context.blocks_per_batch);
        let task_count = (batch_count / MIN_BATCHES_PER_TASK).clamp(1, rayon::current_num_threads());
        let claim_size = (batch_count / task_count / 64).clamp(1, 64);
        let (next_index, first_failure) = (AtomicUsize::new(0), AtomicUsize::new(batch_count));
        let run_task = |_| {
            let mut batch = Batch::new(context, self.program.row_count);
            let claims = std::iter::repeat_with(|| next_index.fetch_add(claim_size, Relaxed));
            for index in claims.flat_map(|start| start..start + claim_size) {
                let is_obsolete = || index >= first_failure.load(Relaxed);
                if is_obsolete() {
                    break;
                }
                batch.reset(index * context.blocks_per_batch);
                if let Err(interruption) = run_batch(&self.program, &mut batch, &|| is_obsolete() || is_cancelled()) {
                    first_failure.fetch_min(index, Relaxed);
                    return Some((index, interruption));
                }
            }
            None
        };
        match (0..task_count).into_par_iter().filter_map(run_task).min_by_key(|&(index, _)| index) {
            None => Ok(()),
            Some((_, Interruption::Cancelled)) => Err(EmulatorError::Cancelled),
            Some((_, Interruption::Fault { instruction_index, fault })) => Err(EmulatorError::KernelFault {
                kernel: self.name.clone(),
                offset: instruction_index * INSTRUCTION_BYTES,
                instruction: self.program.instructions[instruction_index].text.clone(),
                fault,
            }),
        }
    }
}
