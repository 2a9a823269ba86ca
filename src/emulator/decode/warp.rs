//! Special registers, and the instructions that exchange data among the lanes of a warp.

use std::array;

use super::{DecodeResult, Decoder};
use crate::emulator::{
    lanes::{BLOCK_INDEX_ROW, Lanes, Source, THREAD_INDEX_ROW, WARP_SIZE, WideSource, collect_mask, iterate_set_bits},
    memory::{LOCAL_REGION, SHARED_REGION, get_region_address},
};

const LANE_INDEX: Source = Source::from_row(THREAD_INDEX_ROW).and(WARP_SIZE as u32 - 1);

pub fn decode_s2r(decoder: &mut Decoder) -> DecodeResult {
    let (destination, operand) = (decoder.take_destination()?, decoder.statement.take_operand()?);
    let get_high_word = |region| WideSource::from_constant(get_region_address(region)).high;
    let mut emit_lane_mask = |mask_of_lane_0: u32| {
        let lane = LANE_INDEX;
        compute!(decoder, |lane| mask_of_lane_0 << lane)
    };
    let value = match operand.text {
        "SR_TID.X" => Source::from_row(THREAD_INDEX_ROW),
        "SR_CTAID.X" => Source::from_row(BLOCK_INDEX_ROW),
        // Grids have one dimension, and each block is its own cluster.
        "SR_TID.Y" | "SR_TID.Z" | "SR_CTAID.Y" | "SR_CTAID.Z" | "SR_CgaCtaId" | "SRZ" => Source::ZERO,
        "SR_LANEID" => LANE_INDEX,
        "SR_EQMASK" => emit_lane_mask(1),
        "SR_GEMASK" => emit_lane_mask(!0),
        "SR_GTMASK" => emit_lane_mask(!1),
        "SR_LTMASK" => !emit_lane_mask(!0),
        "SR_LEMASK" => !emit_lane_mask(!1),
        "SR_SWINHI" => get_high_word(SHARED_REGION),
        "SR_LWINHI" => get_high_word(LOCAL_REGION),
        _ => return Err(operand.describe_unsupported()),
    };
    decoder.write(destination, value)
}

pub fn decode_cs2r(decoder: &mut Decoder) -> DecodeResult {
    let (destination, word_count) =
        (decoder.take_destination()?, if decoder.statement.take_flag("32") { 1 } else { 2 });
    decoder.statement.take_parsed(|text| (text == "SRZ").then_some(()))?;
    decoder.write_vector(destination, &[Source::ZERO; 2][..word_count])
}

/// Emits an operation that calls `function` with the inputs and the active lanes of each warp that has some.
pub fn emit_warp_operation<const N: usize, const M: usize>(
    decoder: &mut Decoder,
    inputs: [Source; N],
    function: impl Fn(&[Lanes; N], u32) -> [Lanes; M] + Send + Sync + 'static,
) -> [Source; M] {
    let outputs = decoder.emitter.add_operation(inputs.into(), M, false, move |batch, active, output_rows| {
        for (warp, mask) in active.iterate_warps() {
            let results = function(&inputs.map(|input| batch.registers.read_warp(input, warp)), mask);
            for (result, row) in results.iter().zip(output_rows) {
                batch.registers.get_row_mut(row)[warp].assign(result, mask);
            }
        }
        Ok(())
    });
    array::from_fn(|index| outputs[index])
}

pub fn decode_shfl(decoder: &mut Decoder) -> DecodeResult {
    #[derive(Clone, Copy)]
    enum Mode {
        Index,
        Up,
        Down,
        Butterfly,
    }
    let modes = [("IDX", Mode::Index), ("UP", Mode::Up), ("DOWN", Mode::Down), ("BFLY", Mode::Butterfly)];
    let mode = decoder.statement.require_choice(&modes)?;
    let (predicate, destination) = (decoder.take_predicate_destination()?, decoder.take_destination()?);
    let (value, operand, bounds) = (decoder.take_integer()?, decoder.take_integer()?.and(31), decoder.take_integer()?);
    let lane = LANE_INDEX;
    // The lane to read, or all ones if it is out of range. `bounds` holds a segment mask and a last lane.
    let source_lane = compute!(decoder, |lane, operand, bounds| {
        let segment_mask = bounds >> 8 & 31;
        let (first_lane, bound) = (lane & segment_mask, lane & segment_mask | bounds & 31 & !segment_mask);
        let (source_lane, is_in_range) = match mode {
            Mode::Index => (first_lane | operand & !segment_mask, first_lane | operand & !segment_mask <= bound),
            Mode::Up => (lane.wrapping_sub(operand), lane >= bound + operand),
            Mode::Down => (lane + operand, lane + operand <= bound),
            Mode::Butterfly => (lane ^ operand, lane ^ operand <= bound),
        };
        if is_in_range { source_lane } else { u32::MAX }
    });
    let is_in_range = compute!(decoder, |source_lane| source_lane != u32::MAX);
    let [result] = emit_warp_operation(decoder, [value, source_lane], |[value, source_lane], _| {
        [Lanes(array::from_fn(|lane| *value.0.get(source_lane.0[lane] as usize).unwrap_or(&value.0[lane])))]
    });
    decoder.write(predicate, is_in_range)?;
    decoder.write(destination, result)
}

pub fn decode_vote(decoder: &mut Decoder) -> DecodeResult {
    // Whether the result is true if no lane, some lanes, or all lanes vote true.
    let modes = [("ALL", [false, false, true]), ("ANY", [false, true, true]), ("EQ", [true, false, true])];
    let outcomes = decoder.statement.require_choice(&modes)?;
    let destination = (!decoder.statement.is_predicate_next()).then(|| decoder.take_destination()).transpose()?;
    let (predicate, vote) = (decoder.take_predicate_destination()?, decoder.take_predicate()?);
    let [ballot, outcome] = emit_warp_operation(decoder, [vote], move |[vote], mask| {
        let ballot = mask & collect_mask(|lane| vote.0[lane] != 0);
        let outcome = outcomes[usize::from(ballot != 0) + usize::from(ballot == mask)];
        [ballot, u32::from(outcome).wrapping_neg()].map(|word| Lanes([word; _]))
    });
    decoder.write(predicate, outcome)?;
    destination.map_or(Ok(()), |destination| decoder.write(destination, ballot))
}

pub fn decode_redux(decoder: &mut Decoder) -> DecodeResult {
    type Combine = fn(u32, u32) -> u32;
    let (destination, value) = (decoder.take_destination()?, decoder.take_integer()?);
    let is_signed = decoder.statement.take_flag("S32");
    let choices: [(&str, Combine); 5] = [
        ("SUM", u32::wrapping_add),
        ("OR", |a, b| a | b),
        ("XOR", |a, b| a ^ b),
        ("MIN", if is_signed { |a, b| (a as i32).min(b as i32) as u32 } else { u32::min }),
        ("MAX", if is_signed { |a, b| (a as i32).max(b as i32) as u32 } else { u32::max }),
    ];
    let combine = decoder.statement.take_choice(&choices).unwrap_or(|a, b| a & b);
    let [result] = emit_warp_operation(decoder, [value], move |[value], mask| {
        [Lanes([iterate_set_bits(mask).map(|lane| value.0[lane]).reduce(combine).unwrap_or_default(); _])]
    });
    decoder.write(destination, result)
}

pub fn decode_match(decoder: &mut Decoder) -> DecodeResult {
    decoder.statement.require_flag("ANY")?;
    let (destination, operand) = (decoder.take_destination()?, decoder.statement.take_operand()?);
    let high = if decoder.statement.take_flag("U64") { decoder.resolve_word(operand, 1)? } else { Source::ZERO };
    let inputs = [decoder.resolve_word(operand, 0)?, high];
    let [result] = emit_warp_operation(decoder, inputs, |words, mask| {
        let find_equal_lanes = |lane| collect_mask(|other| words.iter().all(|word| word.0[other] == word.0[lane]));
        [Lanes(array::from_fn(|lane| mask & find_equal_lanes(lane)))]
    });
    decoder.write(destination, result)
}
