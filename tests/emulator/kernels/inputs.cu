// Generates the inputs of the test kernels with integer arithmetic, so that a GPU and the emulator get the same ones.
#include "common.cuh"

__device__ u64 hash_index(u64 value) {
    value = (value + 1) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

// Inputs 0 to 4095 are all triples of 16 special values.
__device__ u32 get_special_index(u32 index, u32 argument) { return index >> 4 * argument & 15; }

template <int E, int M> __device__ u64 generate_float(u32 index, u32 argument, u64 random) {
    const u64 normal = 1ull << M, sign = normal << E, infinity = sign - normal;
    const u64 bias = (1 << E - 1) - 1, one = bias << M;
    const u64 specials[] = {
        0, sign, one, sign | one, infinity, sign | infinity, infinity | normal / 2 | argument + 1,
        sign | infinity | argument + 5, 1, sign | normal - 1, normal, infinity - 1, one - 1, sign | one + 1,
        one - normal, sign | one + normal + normal / 4,
    };
    if (index < 4096) return specials[get_special_index(index, argument)];
    u64 choice = hash_index(random), mantissa = random & normal - 1, exponent = random >> M & 2 * bias + 1;
    u32 spread = choice >> 32;
    // Short mantissas give ties and exact results; nearly full ones give carries.
    if ((choice & 3) == 0) mantissa &= ~0ull << spread % (M + 1);
    if ((choice & 15) == 1) mantissa |= normal - 1 & ~0ull << spread % 4;
    spread >>= 8;
    switch (choice >> 4 & 15) {
        case 0: return specials[spread & 15];
        case 1: case 2: exponent = spread % 3; break;
        case 3: exponent = 2 * bias - spread % 3; break;
        case 4: case 5: exponent = bias - 1 + spread % 2; break;
        case 6: case 7: case 8: case 9: exponent = bias - 5 + spread % 13; break;
        case 10: case 11: if (E > 5) exponent = bias - 28 + spread % 96; break;
        case 12: if (E > 8) exponent = bias - 155 + spread % 290; break;
    }
    return random & sign | exponent << M | mantissa;
}

template <int BITS> __device__ u64 generate_integer(u32 index, u32 argument, u64 random) {
    const u64 sign = 1ull << BITS - 1;
    const u64 specials[] = {0, 1, 2, 7, 31, 32, 33, 64, 255, 0x8000, 0x1000001, sign - 1, sign, sign + 1, ~1ull, ~0ull};
    if (index < 4096) return specials[get_special_index(index, argument)];
    u64 choice = hash_index(random);
    if (choice & 1) random >>= 64 - BITS + (choice >> 8) % BITS;
    return (choice & 6) == 0 ? -random : random;
}

extern "C" __global__ void generate_inputs(
    u32* f32, u64* f64, u32* f16, u32* bf16, u32* i32, u64* i64, u32 argument) {
    u32 i = blockIdx.x * blockDim.x + threadIdx.x;
    u64 low = hash_index(6ull * i + argument), high = hash_index(6ull * i + argument + 3);
    f32[i] = generate_float<8, 23>(i, argument, low);
    f64[i] = generate_float<11, 52>(i, argument, low);
    f16[i] = generate_float<5, 10>(i, argument, low) | generate_float<5, 10>(i ^ 4096, argument, high) << 16;
    bf16[i] = generate_float<8, 7>(i, argument, low) | generate_float<8, 7>(i ^ 4096, argument, high) << 16;
    i32[i] = generate_integer<32>(i, argument, low);
    i64[i] = generate_integer<64>(i, argument, low);
}
