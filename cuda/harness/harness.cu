// The kernels around one path's function. The preceding source defines the types Arg0, Arg1,
// Arg2 and Result, ARITY, and `Result ulpscope_call(Arg0, Arg1, Arg2)`.

namespace ulpscope_harness {
#include "common/arguments.cuh"
#include "common/ptx.cuh"
#include "common/warp.cuh"

template <int BYTES> struct Unsigned { typedef u32 Type; };
template <> struct Unsigned<1> { typedef unsigned char Type; };
template <> struct Unsigned<2> { typedef u16 Type; };
template <> struct Unsigned<8> { typedef u64 Type; };
template <class T> using Bits = typename Unsigned<sizeof(T)>::Type;

template <class To, class From> INLINE To bit_cast(From from) {
    To to;
    memcpy((void*)&to, &from, sizeof to);
    return to;
}

#if defined(ULPSCOPE_SINGLE)

// One call per thread, with the signature that --kernel documents. Used for disassembly and export.
#if ULPSCOPE_SINGLE == 1
#define ULPSCOPE_ARGS const Arg0* x
#define ULPSCOPE_VALUES x[i], Arg1(), Arg2()
#elif ULPSCOPE_SINGLE == 2
#define ULPSCOPE_ARGS const Arg0* x, const Arg1* y
#define ULPSCOPE_VALUES x[i], y[i], Arg2()
#else
#define ULPSCOPE_ARGS const Arg0* x, const Arg1* y, const Arg2* z
#define ULPSCOPE_VALUES x[i], y[i], z[i]
#endif

extern "C" __global__ void ulpscope_single(ULPSCOPE_ARGS, Result* out, u64) {
    u32 i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = ulpscope_call(ULPSCOPE_VALUES);
}

#elif defined(ULPSCOPE_FUNCTION)

// One call on bit patterns of up to 32 bits. A fused sweep inlines its PTX.
extern "C" __device__ u32 ulpscope_function(u32 x, u32 y, u32 z) {
    return bit_cast<Bits<Result>>(
        ulpscope_call(bit_cast<Arg0>(Bits<Arg0>(x)), bit_cast<Arg1>(Bits<Arg1>(y)), bit_cast<Arg2>(Bits<Arg2>(z))));
}

#elif !defined(ULPSCOPE_TIMING)

// Each thread loads MAP_BYTES_PER_THREAD bytes of its widest argument.
constexpr int WIDTH = MAP_BYTES_PER_THREAD / (sizeof(Arg0) > sizeof(Arg1) ? sizeof(Arg0) : sizeof(Arg1));

extern "C" __global__ void __launch_bounds__(HARNESS_THREADS) ulpscope_map(const MapParameters map) {
    u32 index = (blockIdx.x * blockDim.x + threadIdx.x) * WIDTH;
    auto x = load_arguments<Bits<Arg0>, WIDTH>(map.args[0], index, map.count);
    auto y = load_arguments<Bits<Arg1>, WIDTH>(ARITY > 1 ? map.args[1] : ArgumentSource{}, index, map.count);
    auto z = load_arguments<Bits<Arg2>, WIDTH>(ARITY > 2 ? map.args[2] : ArgumentSource{}, index, map.count);
    Pack<Bits<Result>, WIDTH> out;
    UNROLL for (int k = 0; k < WIDTH; k++)
        out.at[k] = bit_cast<Bits<Result>>(
            ulpscope_call(bit_cast<Arg0>(x.at[k]), bit_cast<Arg1>(y.at[k]), bit_cast<Arg2>(z.at[k])));
    *(Pack<Bits<Result>, WIDTH>*)((Result*)map.out + index) = out;
}

#else // ULPSCOPE_TIMING is the number of calls in a round of the throughput loop.

// Records the latest cycle and nanosecond of multiprocessor 0 or, with a `sign` of -1, the negated earliest.
// Only those two pairs are consistent: in between, a warp may be descheduled for microseconds between its two reads.
INLINE void record_timestamp(u64* timestamp, i64 sign) {
    if (read_multiprocessor_index() != 0 || lane_index() != 0) return;
    u64 cycle = clock64(), nanosecond = read_nanoseconds();
    atomicMax(&timestamp[0], sign * cycle);
    atomicMax(&timestamp[1], sign * nanosecond);
}

// N values packed into 32-bit registers. A single 16-bit value fills both halves of its register: with zeros in the
// upper half, the compiler would round it on the special-function unit, where it competes with the function.
template <class T, int N> struct RegisterPack {
    static constexpr int WORDS = (N * sizeof(T) + 3) / 4;
    typedef Pack<Bits<T>, 4 * WORDS / sizeof(T)> Values;
    Pack<u32, WORDS> words;

    template <class Generator> INLINE void fill(Generator generate) {
        Values values;
        UNROLL for (int k = 0; k < sizeof values / sizeof(T); k++)
            values.at[k] = k < N ? bit_cast<Bits<T>>(generate(k)) : values.at[0];
        words = bit_cast<Pack<u32, WORDS>>(values);
    }
    INLINE T get_value(int k) const { return bit_cast<T>(bit_cast<Values>(words).at[k]); }
    // Every word gets a dependency. Otherwise, work that uses only one word would be eliminated or hoisted.
    INLINE void depend_on(const RegisterPack<Result, N>& result, u32 zero) {
        UNROLL for (int k = WORDS - 1; k >= 0; k--)
            words.at[k] = add_dependency(words.at[k], result.words.at[WORDS == result.WORDS ? k : result.WORDS - 1], zero);
    }
    INLINE u32 xor_words() const {
        u32 combined = 0;
        UNROLL for (int k = 0; k < WORDS; k++) combined ^= words.at[k];
        return combined;
    }
};

// The arguments of N calls whose results share a register.
template <int N> struct Chain {
    RegisterPack<Arg0, N> x;
    RegisterPack<Arg1, N> y;
    RegisterPack<Arg2, N> z;

    INLINE void load(const LoopParameters& loop, u32 i) {
        x.fill([&](int k) { return ((const Arg0*)loop.args[0])[i ^ k]; });
        y.fill([&](int k) { return ((const Arg1*)loop.args[ARITY > 1 ? 1 : 0])[i ^ k]; });
        z.fill([&](int k) { return ((const Arg2*)loop.args[ARITY > 2 ? 2 : 0])[i ^ k]; });
    }
    INLINE void call(u32 zero) {
        RegisterPack<Result, N> result;
        result.fill([&](int k) { return ulpscope_call(x.get_value(k), y.get_value(k), z.get_value(k)); });
        x.depend_on(result, zero);
        if (ARITY > 1) y.depend_on(result, zero);
        if (ARITY > 2) z.depend_on(result, zero);
    }
    INLINE void keep_live(const LoopParameters& loop) const {
        if (loop.zero) *(volatile u32*)loop.cycles = x.xor_words() ^ y.xor_words() ^ z.xor_words();
    }
};

// Two 16-bit results share a register, as they do in an elementwise kernel.
constexpr int VALUES_PER_REGISTER = sizeof(Result) < REGISTER_BYTES ? REGISTER_BYTES / sizeof(Result) : 1;
constexpr int CHAINS = CHAIN_LENGTH / VALUES_PER_REGISTER;

extern "C" __global__ void __launch_bounds__(HARNESS_THREADS) ulpscope_throughput(const LoopParameters loop) {
    record_timestamp(loop.cycles + 2, -1);
    Chain<VALUES_PER_REGISTER> chains[CHAINS];
    u32 thread = blockIdx.x * blockDim.x + threadIdx.x;
    UNROLL for (int k = 0; k < CHAINS; k++) chains[k].load(loop, (thread + k * gridDim.x * blockDim.x) % loop.count);
    ROLLED for (u32 round = loop.rounds; round > 0; round--) {
        UNROLL for (int k = 0; k < ULPSCOPE_TIMING / VALUES_PER_REGISTER; k++) chains[k % CHAINS].call(loop.zero);
    }
    record_timestamp(loop.cycles, 1);
    UNROLL for (int k = 0; k < CHAINS; k++) chains[k].keep_live(loop);
}

// A single thread times a dependency chain on each of `count` inputs.
extern "C" __global__ void ulpscope_latency(const LoopParameters loop) {
    i64 cycles = 0;
    ROLLED for (u32 i = 0; i < loop.count; i++) {
        Chain<1> chain;
        chain.load(loop, i + threadIdx.x);
        i64 start = 0;
        // The first round waits for the load and the instruction cache, and is not timed.
        ROLLED for (u32 pass = 0; pass < 2; pass++) {
            start = clock64();
            ROLLED for (u32 round = pass ? loop.rounds : 1; round > 0; round--) {
                UNROLL for (int k = 0; k < CHAIN_LENGTH; k++) chain.call(loop.zero);
            }
        }
        cycles += clock64() - start;
        chain.keep_live(loop);
    }
    *loop.cycles = cycles;
}

#endif
} // namespace ulpscope_harness
