//! Runs the kernels of kernels/ as record.py does on a GPU, and compares the hashes of their outputs.

use std::collections::BTreeMap;

use ulpscope::emulator::{LaunchConfig, Memory};

use crate::toolchain::{CUBINS, Cubins, launch_kernel, load_triton_cubins};

/// The input counts of the hash columns of h100-hashes.csv.
const INPUT_COUNTS: [u32; 2] = [1 << 13, 1 << 20];
const INPUT_TYPES: [&str; 6] = ["f32", "f64", "f16", "bf16", "i32", "i64"];

fn hash_words(words: &[u64]) -> u64 {
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    words.iter().zip(0u64..).fold(0, |sum: u64, (word, index)| {
        let mixed = word.wrapping_add(index.wrapping_mul(MULTIPLIER)).wrapping_mul(MULTIPLIER);
        let mixed = (mixed ^ mixed >> 32).wrapping_mul(MULTIPLIER);
        sum.wrapping_add(mixed ^ mixed >> 32)
    })
}

fn compare_with_h100(cubins: &Cubins, column: usize) {
    let rows = include_str!("h100-hashes.csv").lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>());
    // The recorded cubins that are not CUDA builds are Triton's.
    let rows = rows.filter(|fields| CUBINS.contains_key(fields[0]) == cubins.contains_key("inputs"));
    let mut expected: BTreeMap<_, _> = rows.map(|fields| ((fields[0], fields[1]), fields[2 + column])).collect();
    let (count, mut memory) = (INPUT_COUNTS[column], Memory::new());
    let (config, byte_count) =
        (LaunchConfig { blocks: count / 256, threads: 256, shared_bytes: 16384 }, 8 * count as usize);
    let generate_inputs = CUBINS["inputs"].module.get_kernel("generate_inputs").unwrap();
    let inputs = [0, 1, 2].map(|argument| {
        let buffers = INPUT_TYPES.map(|_| memory.allocate(byte_count).unwrap());
        launch_kernel(&generate_inputs, &mut memory, config, &[&buffers[..], &[argument]].concat()).unwrap();
        buffers
    });

    let mut failures = Vec::new();
    for (cubin_name, cubin) in cubins {
        for name in cubin.module.get_kernel_names() {
            let Some(input_type) = INPUT_TYPES.iter().position(|&prefix| name.split('_').next() == Some(prefix)) else {
                continue;
            };
            let ([x, y, z], out) = (inputs.map(|buffers| buffers[input_type]), memory.allocate(byte_count).unwrap());
            let outcome = (cubin.module.get_kernel(name))
                .and_then(|kernel| launch_kernel(&kernel, &mut memory, config, &[x, y, z, out, count.into()]));
            let actual = match outcome {
                Ok(()) => {
                    format!("{:016x}", hash_words(bytemuck::cast_slice(memory.get_bytes(out, byte_count).unwrap())))
                }
                Err(error) => error.to_string(),
            };
            let expected_hash = expected.remove(&(cubin_name, name)).unwrap_or("no recorded hash");
            if actual != expected_hash {
                failures.push(format!("{cubin_name} {name}: expected {expected_hash}, got {actual}"));
            }
            memory.free(out).unwrap();
        }
    }
    assert!(failures.is_empty(), "{} kernels differ:\n{}", failures.len(), failures.join("\n"));
    assert!(expected.is_empty(), "these recorded kernels were not run: {:?}", expected.keys());
}

#[test]
fn kernels_equal_the_h100() {
    compare_with_h100(&CUBINS, 0);
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn triton_kernels_equal_the_h100() {
    compare_with_h100(&load_triton_cubins(), 0);
}

#[test]
#[ignore = "takes about two minutes on 2 cores"]
fn kernels_equal_the_h100_on_a_million_inputs() {
    compare_with_h100(&CUBINS, 1);
}
