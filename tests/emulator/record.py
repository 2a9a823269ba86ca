"""Runs every kernel of a directory of cubins on an sm_90 GPU, and prints the contents of h100-hashes.csv.

Usage: python record.py CUBIN_DIRECTORY [OUTPUTS.npz] > h100-hashes.csv

`cargo test --test emulator -- --include-ignored` leaves the cubins in target/tmp/emulator. OUTPUTS.npz receives the outputs of the
smaller run, for finding the input behind a different hash. Requires CuPy.
"""

import re
import sys
from pathlib import Path

import cupy
import numpy

INPUT_COUNTS = (1 << 13, 1 << 20)
INPUT_TYPES = ("f32", "f64", "f16", "bf16", "i32", "i64")
THREADS, SHARED_BYTES = 256, 16384


def hash_words(words: cupy.ndarray) -> int:
    """Equals `hash_words` in main.rs."""
    multiplier = numpy.uint64(0x9E3779B97F4A7C15)
    mixed = (words + cupy.arange(len(words), dtype=cupy.uint64) * multiplier) * multiplier
    mixed = (mixed ^ (mixed >> numpy.uint64(32))) * multiplier
    return int((mixed ^ (mixed >> numpy.uint64(32))).sum())


def main() -> None:
    directory, capacity = Path(sys.argv[1]), max(INPUT_COUNTS)
    inputs = {name: [cupy.zeros(capacity, cupy.uint64) for _ in range(3)] for name in INPUT_TYPES}
    generate_inputs = cupy.RawModule(path=str(directory / "inputs.cubin")).get_function("generate_inputs")
    for argument in range(3):
        buffers = [inputs[name][argument] for name in INPUT_TYPES]
        generate_inputs((capacity // THREADS,), (THREADS,), (*buffers, numpy.uint32(argument)))

    outputs = {}
    print("cubin,kernel," + ",".join(f"hash_of_{count}" for count in INPUT_COUNTS))
    for path in sorted(directory.glob("*.cubin")):
        module = cupy.RawModule(path=str(path))
        names = re.findall(rb"\.text\.((?:%s)_\w+)" % "|".join(INPUT_TYPES).encode(), path.read_bytes())
        for name in sorted({name.decode() for name in names}):
            hashes = []
            for count in INPUT_COUNTS:
                out = cupy.zeros(count, cupy.uint64)
                # Triton's kernels take two more pointers, which may be null.
                parameters = (*inputs[name.split("_")[0]], out, numpy.int32(count), numpy.uint64(0), numpy.uint64(0))
                module.get_function(name)((count // THREADS,), (THREADS,), parameters, shared_mem=SHARED_BYTES)
                hashes.append(f"{hash_words(out):016x}")
                if count == min(INPUT_COUNTS):
                    outputs[f"{path.stem}.{name}"] = out.get()
            print(path.stem, name, *hashes, sep=",")
    if len(sys.argv) > 2:
        numpy.savez_compressed(sys.argv[2], **outputs)


main()
