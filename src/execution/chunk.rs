//! A chunk of inputs, as the GPU and the emulator both pass it to a kernel.

use std::ops::Range;

use crate::{
    abi::{ArgumentSource, HARNESS_THREADS, MAP_BYTES_PER_THREAD, MapParameters, RowCopy},
    error::{Result, ensure},
    gpu::LaunchConfig,
    inputs::{Family, InputOrigin, InputPart},
    number::{Format, Input},
    paths::{Entry, LaunchValue},
};

/// Every launch covers a whole number of tiles. The last input repeats to fill them.
pub const TILE: usize = 4096;
/// The most inputs in one launch on a GPU.
pub(super) const MAX_CHUNK: usize = 1 << 27;

/// The inputs of one launch.
#[derive(Clone, Copy)]
pub struct Chunk {
    pub args: [ArgumentSource; 3],
    pub count: usize,
}

impl Chunk {
    /// Inputs in buffers at `addresses`, one for each argument.
    pub(super) fn from_buffers(addresses: &[u64], count: usize) -> Self {
        let get_source = |index| ArgumentSource { data: addresses.get(index).copied().unwrap_or(0), first: 0, step: 0 };
        Self { args: std::array::from_fn(get_source), count }
    }

    /// The longest prefix of `indices` in which one argument takes consecutive codes and the others are
    /// fixed. Such inputs need no buffer.
    pub fn from_consecutive(part: &InputPart, indices: &Range<u64>) -> Option<Self> {
        let InputOrigin::Plan(plan) = &part.origin else { return None };
        let mut varying = plan.axes().iter().enumerate().filter(|(_, axis)| axis.size() > 1);
        let (varying_index, axis) = varying.next()?;
        if plan.family() != Family::All || varying.next().is_some() {
            return None;
        }
        let end = if indices.start < axis.count[0] { indices.end.min(axis.count[0]) } else { indices.end };
        let first_input = plan.get_input(indices.start);
        // In memory, negative integers descend, and tf32 has padding.
        let [odd, even] = [first_input[varying_index] | 1, first_input[varying_index] & !1]
            .map(|code| axis.format().convert_storage_bits(code));
        let get_source = |index: usize| ArgumentSource {
            data: 0,
            first: plan.axes().get(index).map_or(0, |axis| axis.format().convert_storage_bits(first_input[index])),
            step: if index == varying_index { odd.wrapping_sub(even) } else { 0 },
        };
        Some(Self { args: std::array::from_fn(get_source), count: (end - indices.start) as usize })
    }

    pub fn padded_count(&self) -> usize {
        self.count.next_multiple_of(TILE)
    }

    /// The grid and the parameters that run `entry` on this chunk. `None` for a live framework.
    pub(super) fn prepare_launch(
        &self,
        entry: &Entry,
        formats: &[Format],
        KernelBuffers { out, gated_inputs }: KernelBuffers,
    ) -> Option<(LaunchConfig, Vec<Vec<u8>>)> {
        match *entry {
            Entry::Live { .. } => None,
            Entry::Map => {
                let per_thread = MAP_BYTES_PER_THREAD / formats.iter().map(|format| format.byte_count()).max()?;
                let parameters = MapParameters { args: self.args, out, count: self.count as u32, padding: 0 };
                let block_count = self.padded_count() / per_thread / HARNESS_THREADS as usize;
                Some((LaunchConfig::new(block_count, HARNESS_THREADS), vec![bytemuck::bytes_of(&parameters).into()]))
            }
            Entry::Plain { threads, per_block, shared_bytes, ref parameters, .. } => {
                let block_count = self.padded_count().div_ceil(per_block as usize);
                let encode_value = |value: &LaunchValue| {
                    let word = match *value {
                        LaunchValue::Input(index) if !parameters.contains(&LaunchValue::InPlace(index)) => {
                            self.args[index].data
                        }
                        LaunchValue::Input(_) | LaunchValue::InPlace(_) | LaunchValue::Output => out,
                        LaunchValue::GatedInputs => gated_inputs,
                        LaunchValue::Count => self.padded_count() as u64,
                        LaunchValue::BlockCount => block_count as u64,
                        LaunchValue::Constant(ref bytes) => return bytes.clone(),
                    };
                    word.to_le_bytes().into()
                };
                let config = LaunchConfig { shared_bytes, ..LaunchConfig::new(block_count, threads) };
                Some((config, parameters.iter().map(encode_value).collect()))
            }
        }
    }

    /// The copies of the inputs that must precede each launch of `entry`.
    pub(super) fn list_input_copies(&self, entry: &Entry, formats: &[Format], buffers: KernelBuffers) -> Vec<RowCopy> {
        let Entry::Plain { per_block, ref parameters, .. } = *entry else { return Vec::new() };
        // The destination has `slot_count` rows for each block, and the argument fills row `slot`.
        let create_copy = |index: usize, destination: u64, [slot, slot_count]: [u32; 2]| {
            let row_bytes = per_block * formats[index].byte_count() as u32;
            RowCopy {
                source: self.args[index].data,
                destination: destination + u64::from(slot * row_bytes),
                row_count: self.padded_count() as u32 / per_block,
                row_bytes,
                destination_stride: slot_count * row_bytes,
                padding: 0,
            }
        };
        let list_copies = |value: &LaunchValue| match *value {
            LaunchValue::InPlace(index) => vec![create_copy(index, buffers.out, [0, 1])],
            LaunchValue::GatedInputs => {
                [0, 1].map(|slot| create_copy(slot as usize, buffers.gated_inputs, [slot, 2])).into()
            }
            _ => Vec::new(),
        };
        parameters.iter().flat_map(list_copies).collect()
    }
}

/// The addresses of the buffers of a launch, other than those of the arguments.
#[derive(Clone, Copy)]
pub(super) struct KernelBuffers {
    pub out: u64,
    /// It has the size of x and y together, if [`Entry::has_gated_inputs`].
    pub gated_inputs: u64,
}

impl Entry {
    pub(super) fn has_gated_inputs(&self) -> bool {
        matches!(self, Self::Plain { parameters, .. } if parameters.contains(&LaunchValue::GatedInputs))
    }

    /// Whether the kernel stores its own outputs, in a `format` that has no poison. It then runs twice, on outputs that
    /// start as zero bits and as one bits.
    pub(super) fn needs_second_launch(&self, format: Format) -> bool {
        matches!(self, Self::Plain { .. }) && !format.has_poison()
    }

    /// Whether the outputs must hold an input at the launch.
    pub fn works_in_place(&self) -> bool {
        let is_in_place = |value: &LaunchValue| matches!(value, LaunchValue::InPlace(_));
        matches!(self, Self::Plain { parameters, .. } if parameters.iter().any(is_in_place))
    }
}

/// Calls `$function::<T>($args)`, where T is the unsigned integer of `$format`'s size.
macro_rules! dispatch_by_size {
    ($format:expr, $function:ident($($arg:expr),*)) => {
        match $format.byte_count() {
            1 => $function::<1>($($arg),*),
            2 => $function::<2>($($arg),*),
            4 => $function::<4>($($arg),*),
            _ => $function::<8>($($arg),*),
        }
    };
}

/// Writes argument `index` of `inputs` as memory holds it. The last input repeats to fill `bytes`.
pub(super) fn encode_argument(inputs: &[Input], index: usize, format: Format, bytes: &mut [u8]) {
    fn encode<const SIZE: usize>(inputs: &[Input], index: usize, format: Format, bytes: &mut [u8]) {
        let (elements, padding) = bytes.as_chunks_mut::<SIZE>().0.split_at_mut(inputs.len());
        for (element, input) in elements.iter_mut().zip(inputs) {
            element.copy_from_slice(&format.convert_storage_bits(input[index]).to_le_bytes()[..SIZE]);
        }
        elements.last().inspect(|&&last| padding.fill(last));
    }
    dispatch_by_size!(format, encode(inputs, index, format, bytes));
}

/// Reads the codes of the numbers in `bytes`.
pub(super) fn decode_outputs(bytes: &[u8], format: Format, codes: &mut [u64]) {
    fn decode<const SIZE: usize>(bytes: &[u8], format: Format, codes: &mut [u64]) {
        for (code, element) in codes.iter_mut().zip(bytes.as_chunks::<SIZE>().0) {
            let mut word = [0; 8];
            word[..SIZE].copy_from_slice(element);
            *code = format.decode_storage_bits(u64::from_le_bytes(word));
        }
    }
    dispatch_by_size!(format, decode(bytes, format, codes));
}

/// The poison of `format`, repeated to fill 64 bits.
pub(super) fn get_poison_word(format: Format) -> u64 {
    (0..64)
        .step_by(8 * format.byte_count())
        .fold(0, |word, shift| word | format.convert_storage_bits(format.poison()) << shift)
}

/// Fails unless the sums of the output bytes after the two launches of [`Entry::needs_second_launch`] are equal.
pub(super) fn ensure_written([first_sum, second_sum]: [u64; 2]) -> Result<()> {
    ensure!(
        first_sum == second_sum,
        UnwrittenOutput,
        "the output was not written: the kernel's outputs depend on the buffer's earlier content; \
         check the order of its parameters, which --signature sets"
    );
    Ok(())
}

/// Sizes chunks by their duration, so that a slow device or kernel still reports progress.
pub struct ChunkSizer {
    pub max_count: u64,
    min_count: u64,
}

impl ChunkSizer {
    /// A live framework runs on the whole buffer whatever the chunk's size, so with one, every chunk is as large as
    /// possible.
    pub fn new(has_live_kernel: bool) -> Self {
        let min_count = if has_live_kernel { MAX_CHUNK } else { 16 * TILE } as u64;
        Self { max_count: min_count.max(1 << 22), min_count }
    }

    /// Aims at 0.1 s a chunk.
    pub fn record_duration(&mut self, chunk: &Chunk, seconds: f64) {
        let fitting_count = if seconds < 0.01 { u64::MAX } else { (chunk.count as f64 * 0.1 / seconds) as u64 };
        self.max_count = 1 << fitting_count.clamp(self.min_count, MAX_CHUNK as u64).ilog2();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::Dtype;

    #[test]
    fn a_slow_chunk_shrinks_the_next_unless_a_kernel_is_live() {
        for (has_live_kernel, expected_count) in [(false, 1 << 18), (true, MAX_CHUNK as u64)] {
            let mut sizer = ChunkSizer::new(has_live_kernel);
            sizer.record_duration(&Chunk::from_buffers(&[0], 1 << 22), 1.0);
            assert_eq!(sizer.max_count, expected_count);
        }
    }

    #[test]
    fn codes_survive_memory_and_the_last_input_pads() {
        for format in [Dtype::F16, Dtype::I32, Dtype::F64, Dtype::Tf32, Dtype::E2m3].map(Dtype::format) {
            let inputs = [3.0, -5.0].map(|value| [0, format.round(value), 0]);
            let (mut bytes, mut codes) = (vec![0; 3 * format.byte_count()], [0; 3]);
            encode_argument(&inputs, 1, format, &mut bytes);
            decode_outputs(&bytes, format, &mut codes);
            assert_eq!(codes.map(|code| format.widen(code)), [3.0, -5.0, -5.0]);
        }
    }
}
