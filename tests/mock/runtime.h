// The interface between the mock driver and the modules that it loads.
#pragma once

constexpr unsigned MOCK_WARP_SIZE = 32;

// What the lanes of a warp passed to one warp-level primitive.
struct MockExchange {
    unsigned long long values[MOCK_WARP_SIZE];
    unsigned nonzero_lanes;
};

struct MockRuntime {
    struct {
        unsigned x;
    } thread_index, block_index, block_size, grid_size;
    // Returns when every running lane has called it. The result is valid until the lane's next call.
    const MockExchange* (*exchange)(unsigned long long value);
    // Returns when every running thread of the block has called it.
    void (*wait_for_block)();
};

// Runs a kernel for the current thread.
typedef void (*MockEntry)(MockRuntime* runtime, void** parameters);

void run_grid(MockEntry entry, unsigned block_count, unsigned block_size, void** parameters);
