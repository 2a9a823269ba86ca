//! Compares the model of the special-function unit with an H100's outputs.

use rayon::prelude::*;
use ulpscope::emulator::sfu::Function::{self, *};

/// The columns of sfu-samples.csv and sfu-checksums.csv, after the first.
const COLUMNS: [Function; 10] = [Rcp, Rsqrt, Sqrt, Ex2, Lg2, Sin, Cos, Tanh, Rcp64High, Rsqrt64High];

/// The outputs of the PTX instruction. `sin.approx` and `cos.approx` first convert radians to turns.
fn evaluate_ptx(function: Function, inputs: impl Iterator<Item = u32>) -> Vec<u32> {
    let convert_to_turns = |bits: u32| {
        let product = f64::from(f32::from_bits(bits)) * f64::from(f32::from_bits(0x3e22_f983));
        // Clearing the low bits rounds toward zero. The unit treats every subnormal as zero.
        let truncated = f64::from_bits(product.to_bits() & !0 << 29);
        if truncated.abs() < f64::from(f32::MIN_POSITIVE) { bits & 1 << 31 } else { (truncated as f32).to_bits() }
    };
    let mut values: Vec<u32> =
        if [Sin, Cos].contains(&function) { inputs.map(convert_to_turns).collect() } else { inputs.collect() };
    function.evaluate_in_place(&mut values);
    values
}

/// The wrapping sum of `(2 * input + 1) * output` over `count` consecutive inputs.
fn compute_checksum(function: Function, first_input: u32, count: u32) -> u64 {
    const CHUNK_SIZE: u32 = 4096;
    (0..count / CHUNK_SIZE).fold(0, |sum, chunk| {
        let inputs = (0..CHUNK_SIZE).map(|index| first_input + chunk * CHUNK_SIZE + index);
        inputs.clone().zip(evaluate_ptx(function, inputs)).fold(sum, |sum: u64, (input, output)| {
            sum.wrapping_add((2 * u64::from(input) + 1).wrapping_mul(output.into()))
        })
    })
}

/// The first column is in base `key_radix`, and the others are hexadecimal.
fn parse_rows(text: &str, key_radix: u32) -> Vec<(u32, Vec<u64>)> {
    let parse_row = |line: &str| {
        let (key, values) = line.split_once(',').unwrap();
        let values = values.split(',').map(|field| u64::from_str_radix(field, 16).unwrap());
        (u32::from_str_radix(key, key_radix).unwrap(), values.collect())
    };
    text.lines().skip(1).map(parse_row).collect()
}

#[test]
fn samples_equal_the_h100() {
    let rows = parse_rows(include_str!("../data/sfu-samples.csv"), 16);
    assert!(rows.len() > 1000);
    for (column, function) in COLUMNS.into_iter().enumerate() {
        let vector_outputs = evaluate_ptx(function, rows.iter().map(|&(input, _)| input));
        for ((input, expected), vector_output) in rows.iter().zip(vector_outputs) {
            let scalar_output = evaluate_ptx(function, [*input].into_iter())[0];
            assert_eq!([vector_output, scalar_output], [expected[column] as u32; 2], "{function:?} of {input:#010x}");
        }
    }
}

#[test]
fn checksums_of_16_bit_functions_equal_the_h100() {
    let checksums = [
        (Ex2F16, 0x32f1_d198_da7d),
        (TanhF16, 0x91e2_de2b_8d78),
        (Ex2Bf16, 0x30c4_9810_36a3),
        (TanhBf16, 0x94e5_90a9_7232),
    ];
    for (function, expected) in checksums {
        assert_eq!(compute_checksum(function, 0, 1 << 16), expected, "{function:?}");
    }
}

#[test]
#[ignore = "evaluates ten functions on all 2^32 inputs, which takes about two minutes on 2 cores"]
fn checksums_of_all_inputs_equal_the_h100() {
    let rows = parse_rows(include_str!("../data/sfu-checksums.csv"), 10);
    assert_eq!(rows.len(), 512);
    rows.par_iter().for_each(|(top_bits, checksums)| {
        let actual = COLUMNS.map(|function| compute_checksum(function, top_bits << 23, 1 << 23));
        assert_eq!(actual[..], checksums[..], "inputs whose top 9 bits are {top_bits}");
    });
}
