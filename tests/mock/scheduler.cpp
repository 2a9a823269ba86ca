// Runs a grid one warp at a time. Each lane is a fiber, which runs until it exits or reaches a warp-level primitive.
// A warp that reaches a barrier keeps its fibers, and the next warp takes others.
// Lanes are not in lockstep between those points, so code that lacks a __syncwarp() misbehaves here too.
#include <ucontext.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "runtime.h"

namespace {

// The odd number of cache lines keeps the stacks from sharing cache sets.
constexpr unsigned STACK_BYTES = (256 << 10) + 17 * 64;
// The fiber index of the thread that called run_grid.
constexpr unsigned MAX_WAITING_WARPS = 8, HOST = MAX_WAITING_WARPS * MOCK_WARP_SIZE;

alignas(64) char stacks[HOST][STACK_BYTES];
// Buffers of __builtin_setjmp, which unlike swapcontext makes no system call.
void* contexts[HOST + 1][5];
unsigned current_fiber = HOST, running_lanes, waiting_lanes, first_thread, first_fiber, fiber_count;

// Lanes fill one buffer while later lanes still read the other.
MockExchange exchanges[2];
unsigned round_index;

MockRuntime runtime;
MockEntry kernel_entry;
void** kernel_parameters;

// __builtin_longjmp must not be in the same function as __builtin_setjmp.
[[gnu::noipa]] void resume_fiber(unsigned fiber) {
    current_fiber = fiber;
    runtime.thread_index.x = first_thread + fiber % MOCK_WARP_SIZE;
    __builtin_longjmp(contexts[fiber], 1);
}

[[gnu::noipa]] void switch_to_fiber(unsigned fiber) {
    if (!__builtin_setjmp(contexts[current_fiber])) resume_fiber(fiber);
}

unsigned get_lane() { return current_fiber % MOCK_WARP_SIZE; }

// Switches to the next running lane in round-robin order, or to the host when none is left.
void yield_lane() {
    const unsigned later_lanes = running_lanes & ~1u << get_lane();
    if (later_lanes) return switch_to_fiber(first_fiber + __builtin_ctz(later_lanes));
    exchanges[++round_index % 2].nonzero_lanes = 0;
    switch_to_fiber(running_lanes ? first_fiber + __builtin_ctz(running_lanes) : HOST);
}

const MockExchange* exchange_value(unsigned long long value) {
    MockExchange* exchange = &exchanges[round_index % 2];
    exchange->values[get_lane()] = value;
    exchange->nonzero_lanes |= unsigned(value != 0) << get_lane();
    yield_lane();
    return exchange;
}

void wait_for_block() {
    waiting_lanes |= 1u << get_lane();
    running_lanes &= ~(1u << get_lane());
    yield_lane();
}

void run_lane() {
    switch_to_fiber(HOST);
    for (;;) {
        kernel_entry(&runtime, kernel_parameters);
        running_lanes &= ~(1u << get_lane());
        yield_lane();
    }
}

[[gnu::noipa]] void create_fiber(unsigned lane) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stacks[lane], 0, STACK_BYTES};
    makecontext(&context, run_lane, 0);
    current_fiber = lane;
    if (!__builtin_setjmp(contexts[HOST])) setcontext(&context);
}

struct Warp {
    unsigned first_thread, first_fiber, lanes;
};

// Returns the warp with its lanes that wait at a barrier.
Warp run_warp(Warp warp) {
    while (fiber_count < warp.first_fiber + MOCK_WARP_SIZE) create_fiber(fiber_count++);
    first_thread = warp.first_thread, first_fiber = warp.first_fiber, running_lanes = warp.lanes, waiting_lanes = 0;
    switch_to_fiber(first_fiber + __builtin_ctz(running_lanes));
    return {first_thread, first_fiber, waiting_lanes};
}

} // namespace

void run_grid(MockEntry entry, unsigned block_count, unsigned block_size, void** parameters) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    kernel_entry = entry;
    kernel_parameters = parameters;
    for (unsigned block = 0; block < block_count; block++) {
        runtime = {{0}, {block}, {block_size}, {block_count}, exchange_value, wait_for_block};
        std::vector<Warp> waiting;
        for (unsigned thread = 0; thread < block_size; thread += MOCK_WARP_SIZE) {
            const unsigned lanes = ~0u >> (MOCK_WARP_SIZE - std::min(block_size - thread, MOCK_WARP_SIZE));
            if (waiting.size() == MAX_WAITING_WARPS) abort();
            const Warp warp = run_warp({thread, unsigned(waiting.size()) * MOCK_WARP_SIZE, lanes});
            if (warp.lanes) waiting.push_back(warp);
        }
        while (!waiting.empty()) {
            for (Warp& warp : waiting) warp = run_warp(warp);
            std::erase_if(waiting, [](const Warp& warp) { return warp.lanes == 0; });
        }
    }
}
