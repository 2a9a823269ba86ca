// The CPU's entry to the input generator.
#include "inputs/generator.cuh"

// Writes the inputs of index `first + step * i`, for i below `count`.
extern "C" __attribute__((flatten))
void ulpscope_generate_inputs(const Plan* plan, u64 first, u64 step, u64 (*inputs)[3], u64 count) {
    // The first loop is compiled for one family, and for a plan that no store can change.
    const Plan local = *plan;
    if (local.family == FAMILY_BITS) for (u64 i = 0; i < count; i++) input_at(&local, first + step * i, inputs[i]);
    else for (u64 i = 0; i < count; i++) input_at(plan, first + step * i, inputs[i]);
}
