// Branches, calls, memory spaces, barriers and warp collectives.
#include "common.cuh"

#define TEST(name, ...) KERNEL_BODY(i32_##name, u32, __VA_ARGS__)
constexpr u32 ALL_LANES = 0xffffffff;

__constant__ float constant_table[8] = {1.5f, -2, 3.25f, 1e-40f, 5, 6e20f, -7, 0.1f};
__constant__ double constant_doubles[4] = {0.1, -0.2, 0.3, 1e300};
__constant__ signed char constant_bytes[4] = {-1, 2, -3, 4};
__device__ short global_table[8] = {-1, 2, -300, 4, 5, -6, 7000, 8};
__device__ const uint4 global_vectors[2] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
__device__ short* global_pointers[2] = {global_table + 1, global_table + 4};
__device__ u32 global_zeros[64];

TEST(constant_table, return pack_pair(constant_table[x & 7] * constant_table[2], constant_bytes[y & 3] + 0);)
TEST(constant_doubles, return constant_doubles[x & 3] + constant_doubles[blockIdx.x & 3];)
TEST(global_table, return global_table[x & 7] + global_pointers[y & 1][z & 3] + global_zeros[x & 63];)
TEST(global_vectors, uint4 v = global_vectors[x & 1]; return v.x * y + v.y * z + (v.z ^ x) + v.w;)
TEST(gather, return xs[y % n] + __ldg((const u8*)zs + x % n) + __ldcs((const signed char*)ys + i) + xs[n - 1 - i];)
TEST(local_array,
    u32 words[24]; u8 bytes[20]; double doubles[6];
    for (int k = 0; k < 24; k++) words[k] = x * k + y, bytes[k % 20] = z >> k, doubles[k % 6] = y + k;
    words[z % 24] = 5; bytes[x % 20] = y;
    return words[y % 24] + bytes[z % 20] + doubles[x % 6];)

__device__ __noinline__ u32 mix(u32 a, u32 b) { return a & 1 ? a * b + 1 : __brev(b) - a; }
__device__ __noinline__ u32 rotate(u32 a, u32 b) { return __funnelshift_l(a, a, b); }
__device__ __noinline__ u32 divide(u32 a, u32 b) { return __float_as_uint(float(a) / float(b)) + mix(b, a); }
__device__ __noinline__ u32 recurse(u32 depth, u32 a) {
    return depth < 2 ? a : recurse(depth - 1, a + 1) * 3 ^ recurse(depth - 2, a);
}
__device__ __noinline__ u32 increment(u32* pointer, u32 a) { return (*pointer += a) + 1; }
__device__ __noinline__ float load_float(const float* pointer) { return *pointer; }
__device__ u32 (*functions[3])(u32, u32) = {mix, rotate, divide};

TEST(call, return x & 2 ? mix(x, y) + divide(y, z) : rotate(mix(y, z), x);)
TEST(indirect_call, return functions[x % 3](y, z);)
TEST(selected_call, return (x & 1 ? mix : x & 2 ? rotate : divide)(y, z);)
TEST(recursion, return recurse(x % 7, y);)
TEST(generic_pointers,
    __shared__ u32 shared[256];
    u32 local[2] = {y, z};
    shared[threadIdx.x] = z; out[i] = x;
    u32 result = increment(x % 3 == 0 ? &local[y & 1] : x % 3 == 1 ? &shared[threadIdx.x] : (u32*)&out[i], y);
    return result + local[0] + 3 * shared[threadIdx.x] + u32(out[i]);)
TEST(generic_constant, return load_float(x & 1 ? &constant_table[y & 7] : (const float*)&zs[i]);)
TEST(jump_table,
    asm("{ targets: .branchtargets A, B, C, D;\n brx.idx %1, targets;\n"
        "A: add.u32 %0, %0, 5; bra END;\n B: mul.lo.u32 %0, %0, %0; bra END;\n C: brev.b32 %0, %0; bra END;\n"
        "D: popc.b32 %0, %0;\n END: }" : "+r"(y) : "r"(x & 3));
    return y;)
TEST(switch_statement,
    switch (x % 11) {
        case 0: return y / (z | 1); case 1: return mix(y, z); case 2: return y * y * z; case 3: return xs[z % n];
        case 4: return u32(sqrtf(y)); case 5: return y % 77; case 6: return __brev(z); case 7: return ys[y % n];
        case 8: return rotate(z, y); case 9: return z / 9; default: return 0u;
    })
TEST(divergent_loops,
    u32 steps = 0;
    for (u32 value = x % 1000 + 1; value != 1 && steps < 150; steps++) {
        if (value == y % 64) break;
        if (value & 1) { value = 3 * value + 1; continue; }
        for (u32 k = 0; k < z % 3; k++) y += k * value;
        value /= 2;
    }
    return steps + y;)
TEST(uniform_loop,
    u64 state = blockIdx.x;
    _Pragma("unroll 1") for (int k = 0; k < blockIdx.x % 5 + n % 7 + 1; k++) {
        state = state * 6364136223846793005 + (state >> 33 ^ k);
        x = x * u32(state >> 20) + (state & 4 ? y : __float_as_uint(constant_table[k & 7]));
    }
    return x;)
TEST(special_registers,
    u32 lane, mask;
    asm("mov.u32 %0, %%laneid; mov.u32 %1, %%lanemask_lt;" : "=r"(lane), "=r"(mask));
    return pack_pair(mask, lane + 32 * (threadIdx.y + blockIdx.z + blockDim.y + gridDim.y + blockDim.z * gridDim.x));)

TEST(shared_table,
    __shared__ float table[1024];
    for (int k = threadIdx.x; k < 1024; k += blockDim.x) table[k] = sqrtf(k + blockIdx.x);
    __syncthreads();
    return pack_pair(table[x & 1023], ((float4*)table)[y & 255].z + ((u16*)table)[z & 2047]);)
TEST(shared_reduction,
    extern __shared__ u64 sums[];
    sums[threadIdx.x] = u64(x) * y;
    for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
        __syncthreads();
        if (threadIdx.x < stride) sums[threadIdx.x] += sums[threadIdx.x + stride];
    }
    __syncthreads();
    return sums[0] + z;)
TEST(barrier_reductions, return __syncthreads_count(x & 1) + 512 * __syncthreads_or(y == 7) +
    1024 * __syncthreads_and(z != 7);)
TEST(shuffle, return pack_pair(__shfl_sync(ALL_LANES, x, y) + __shfl_up_sync(ALL_LANES, y, 3, 16),
    __shfl_down_sync(ALL_LANES, x, z & 7, 8) + __shfl_xor_sync(ALL_LANES, z, 5));)
TEST(vote, return pack_pair(__ballot_sync(ALL_LANES, x & 1),
    __any_sync(ALL_LANES, y == 7) + 2 * __all_sync(ALL_LANES, z != 7) + 4 * __uni_sync(ALL_LANES, x > 9));)
TEST(reduce, return pack_pair(__reduce_add_sync(ALL_LANES, x) + __reduce_min_sync(ALL_LANES, int(y)) +
    __reduce_max_sync(ALL_LANES, z),
    __reduce_and_sync(ALL_LANES, x | y) + __reduce_or_sync(ALL_LANES, y & z) + __reduce_xor_sync(ALL_LANES, z));)
TEST(match, return pack_pair(__match_any_sync(ALL_LANES, x & 3),
    __match_any_sync(ALL_LANES, u64(y & 1) << 40 | z & 1));)
TEST(partial_warp,
    u32 mask = __ballot_sync(ALL_LANES, x & 1);
    if (x & 1) y = __reduce_add_sync(mask, y) + __shfl_sync(mask, z, __ffs(mask) - 1) + __ballot_sync(mask, z & 1);
    __syncwarp();
    return y;)
TEST(shuffle_after_divergence,
    if (x & 1) y = divide(y, z); else for (u32 k = 0; k < z % 5; k++) y = y * y + k;
    return __shfl_xor_sync(ALL_LANES, y, 1);)
TEST(warp_tiles,
    u32 mask = 0xffu << (threadIdx.x & 24);
    return pack_pair(__ballot_sync(mask, x & 1), __reduce_add_sync(mask, y) + __shfl_xor_sync(mask, z, 3, 8));)
TEST(shuffle_after_rare_path,
    for (u32 k = 0; k < 3; k++) {
        if (__builtin_expect(x % 5 == k, 0)) y = __float_as_uint(tanf(z) / y);
        y += __shfl_down_sync(ALL_LANES, y, 1);
    }
    return y;)
TEST(warp_barrier_in_both_branches,
    __shared__ u32 shared[256];
    if (x & 1) { shared[threadIdx.x] = mix(y, z); __syncwarp(); return shared[threadIdx.x ^ 1] + 1; }
    shared[threadIdx.x] = z;
    __syncwarp();
    return shared[threadIdx.x ^ 3] * y;)
TEST(barrier_after_exits,
    __shared__ u32 shared[256];
    if (threadIdx.x >= 160) return x;
    shared[threadIdx.x] = y;
    __syncthreads();
    return shared[z % 160];)
TEST(uniform_datapath,
    u32 a = n * 77 + blockIdx.x, b = __brev(a) ^ __byte_perm(a, n, 0x4015),
        c = a % 3 == 1 && b > 99 ? a >> 3 : short(b);
    if (a & 4 ? b < c : (blockIdx.x & 3) == 0) x += y * c;
    return x + min(a, b) + __umulhi(b, c) + (1u << c % 32) - 1;)
TEST(untaken_trap, if (n < 0) __trap(); return x;)

extern "C" __global__ void f32_grid_stride(const float4* x, const float4* y, const float*, float4* out, int n) {
    for (size_t i = blockIdx.x * 8 + threadIdx.x; i < n / 4 - 3 && threadIdx.x < 8; i += gridDim.x * 8) {
        float4 a = x[i], b = y[i];
        out[i] = make_float4(sinf(a.x) + b.x, a.y / b.y, expf(a.z), fmaxf(a.w, b.w));
    }
}

extern "C" __global__ void i32_narrow_stores(const u16* x, const u8* y, const u32*, u8* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n - 5 || y[i] % 3 == 0) return;
    out[i] = x[i] + y[i];
    ((u16*)out)[n + i] = x[i] * y[i];
}
