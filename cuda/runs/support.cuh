// The kernels that bring a standalone kernel's outputs to a fused sweep.
#pragma once
#include "runs/inputs.cuh"

// Each thread writes BATCH inputs. The last input repeats up to `padded_count`.
extern "C" __global__ void gather_tiles(const TileGather gather) {
    const u32 index = (blockIdx.x * blockDim.x + threadIdx.x) * BATCH;
    if (index >= gather.padded_count) return;
    const u32 tile = min(index, gather.count - 1) / gather.tile, entry = gather.tile_list[tile];
    Pack<u32, BATCH> inputs;
    UNROLL for (int k = 0; k < BATCH; k++)
        inputs.at[k] = gather.first_input + (entry >> MAX_PATHS) * gather.tile + min(index + k, gather.count - 1) % gather.tile;
    *(Pack<u32, BATCH>*)(gather.inputs + index) = inputs;
    if (index == tile * gather.tile) gather.gathered_list[tile] = tile << MAX_PATHS | entry % (1 << MAX_PATHS);
}

// Adds the outputs for consecutive inputs to a hash.
extern "C" __global__ void hash_outputs(const __grid_constant__ HashParameters parameters) {
    const ArgumentSource source = {parameters.outputs};
    u64 hash = 0;
    for (u32 index = (blockIdx.x * blockDim.x + threadIdx.x) * BATCH; index < parameters.count;
            index += gridDim.x * blockDim.x * BATCH) {
        const auto outputs = load_arguments<Result::Stored, BATCH>(source, index, parameters.count);
        UNROLL for (int k = 0; k < BATCH; k++)
            if (index + k < parameters.count)
                hash += compute_hash_key(get_consecutive_input(parameters.args, index + k)) *
                        (u64(Result::canonical(Result::code(outputs.at[k]))) + 1);
    }
    hash = warp_sum(hash);
    if (lane_index() == 0) atomicAdd(parameters.hash, hash);
}
