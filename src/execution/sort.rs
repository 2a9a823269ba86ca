//! Groups a chunk of random inputs by binade on the GPU, which lets the evaluator take its fast path.

use super::{Chunk, DeviceBuffers};
use crate::{
    abi::{SORT_THREADS, SORT_TILE, SortParameters},
    error::Result,
    gpu::{Buffer, LaunchConfig},
    inputs::InputPart,
    number::Dtype,
    ops::Problem,
};

/// The fewest inputs whose duration says which order is faster.
const PROBE_COUNT: u64 = 1 << 25;

/// Decides whether to sort, by timing both orders. A reference with few branches gains less than sorting costs.
#[derive(Default)]
pub struct SortChoice {
    /// The latest seconds for each input, unsorted and sorted.
    durations: [Option<f64>; 2],
}

impl SortChoice {
    /// Whether to sort the next chunk, and its largest size. A long sweep leaves one small chunk unsorted.
    pub fn choose(&self, remaining_count: u64) -> (bool, u64) {
        match self.durations {
            [Some(unsorted), Some(sorted)] => (sorted <= unsorted, u64::MAX),
            [None, Some(_)] if remaining_count >= 32 * PROBE_COUNT => (false, PROBE_COUNT),
            _ => (true, u64::MAX),
        }
    }

    pub fn record_duration(&mut self, is_sorted: bool, chunk: &Chunk, seconds: f64) {
        if chunk.count as u64 >= PROBE_COUNT || !is_sorted {
            self.durations[usize::from(is_sorted)] = Some(seconds / chunk.count as f64);
        }
    }
}

/// Sorts the inputs of one problem, through the input copies of its buffers.
pub struct InputSorter {
    dtype: Dtype,
    /// The indices of the arguments, starting with the axis.
    argument_order: Vec<usize>,
    /// Whether another argument than the axis varies. Each tile is then sorted again by the next argument.
    sorts_tiles: bool,
    offsets: Buffer,
}

impl InputSorter {
    /// Whether the axis is f32 or f64, and every argument has its size. With three, sorting costs more than it saves.
    pub fn accepts(problem: &Problem, axis: usize) -> bool {
        let dtypes = problem.argument_types();
        let has_axis_size = |dtype: &Dtype| dtype.format().byte_count() == dtypes[axis].format().byte_count();
        dtypes.len() <= 2 && matches!(dtypes[axis], Dtype::F32 | Dtype::F64) && dtypes.iter().all(has_axis_size)
    }

    pub fn new(buffers: &DeviceBuffers, problem: &Problem, axis: usize, sorts_tiles: bool) -> Result<Self> {
        let dtypes = problem.argument_types();
        let offsets = buffers.gpu.device.allocate(dtypes[axis].format().binade_count() * size_of::<u32>())?;
        let argument_order = (0..dtypes.len()).map(|index| (axis + index) % dtypes.len()).collect();
        Ok(Self { dtype: dtypes[axis], argument_order, sorts_tiles, offsets })
    }

    /// Writes `count` inputs from the index `start` on to the argument buffers, in ascending binades of the axis.
    /// `count` is a multiple of [`SORT_TILE`] that fits.
    pub fn write_inputs(&self, buffers: &DeviceBuffers, part: &InputPart, start: u64, count: usize) -> Result<Chunk> {
        buffers.fill_inputs(&buffers.input_copies, part, start..start + count as u64)?;
        let list_addresses = |buffers: &[Buffer], rotation: usize| {
            let order = &self.argument_order;
            std::array::from_fn(|index| buffers[order[(index + rotation) % order.len()]].address())
        };
        let parameters = SortParameters {
            sources: list_addresses(&buffers.input_copies, 0),
            destinations: list_addresses(&buffers.args, 0),
            offsets: self.offsets.address(),
            count: count as u32,
            arity: self.argument_order.len() as u32,
        };
        let get_function = |name: &str| buffers.gpu.support.get_function(&format!("{name}_{}", self.dtype));
        let tile_count = count / SORT_TILE as usize;
        let resident_count = buffers.gpu.device.info.multiprocessor_count as usize * 8;
        self.offsets.fill_zero()?;
        get_function("count_binades")?
            .launch(LaunchConfig::new(tile_count.min(resident_count), SORT_THREADS), &parameters)?;
        let counts = self.offsets.read::<u32>(self.dtype.format().binade_count())?;
        let offsets: Vec<u32> =
            counts.iter().scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))).collect();
        self.offsets.write(&offsets)?;

        let (sort_tiles, grid) = (get_function("sort_tiles")?, LaunchConfig::new(tile_count, SORT_THREADS));
        sort_tiles.launch(grid, &parameters)?;
        if self.sorts_tiles {
            let addresses = list_addresses(&buffers.args, 1);
            sort_tiles.launch(
                grid,
                &SortParameters { sources: addresses, destinations: addresses, offsets: 0, ..parameters },
            )?;
        }
        Ok(Chunk::from_buffers(&buffers.args.iter().map(Buffer::address).collect::<Vec<_>>(), count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_faster_order_is_chosen_after_one_probe() {
        let chunk = Chunk::from_buffers(&[], PROBE_COUNT as usize);
        for (unsorted_seconds, expected) in [(1.0, false), (3.0, true)] {
            let mut choice = SortChoice::default();
            assert_eq!(choice.choose(1 << 32), (true, u64::MAX));
            choice.record_duration(true, &chunk, 2.0);
            assert_eq!([choice.choose(1 << 26), choice.choose(1 << 32)], [(true, u64::MAX), (false, PROBE_COUNT)]);
            choice.record_duration(false, &chunk, unsorted_seconds);
            assert_eq!(choice.choose(1 << 32), (expected, u64::MAX));
        }
    }
}
