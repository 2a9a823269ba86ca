// Macros that define test kernels. Every kernel has the parameters (x, y, z, out, n), and the prefix of its name
// selects the inputs: f32, f64, f16 (pairs), bf16 (pairs), i32 or i64. `out` has 8 bytes per input.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

template <class To, class From> __device__ __forceinline__ To cast_bits(From from) {
    To to{};
    memcpy((void*)&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
    return to;
}

template <class A, class B> __device__ __forceinline__ u64 pack_pair(A low, B high) {
    return cast_bits<u32>(low) | u64(cast_bits<u32>(high)) << 32;
}

// The variadic argument is a function body that returns the output for x, y and z. It may also read i and n.
#define KERNEL_BODY(name, Input, ...) \
    extern "C" __global__ void name(const Input* xs, const Input* ys, const Input* zs, u64* out, int n) { \
        int i = blockIdx.x * blockDim.x + threadIdx.x; \
        [[maybe_unused]] Input x = xs[i], y = ys[i], z = zs[i]; \
        out[i] = cast_bits<u64>([&] { __VA_ARGS__ }()); \
    }
#define KERNEL(name, Input, ...) KERNEL_BODY(name, Input, return __VA_ARGS__;)

// One PTX instruction on 1, 2 or 3 operands. `result` and `operand` are register constraints: h, r, l, f or d.
#define TYPE_h u16
#define TYPE_r u32
#define TYPE_l u64
#define TYPE_f float
#define TYPE_d double
#define OPERAND(constraint, value) #constraint(cast_bits<TYPE_##constraint>(value))
#define PTX(result, text, ...) [&] { TYPE_##result r; asm(text : "=" #result(r) : __VA_ARGS__); return r; }()
#define PTX1(result, operand, opcode) PTX(result, opcode " %0, %1;", OPERAND(operand, x))
#define PTX2(result, operand, opcode) PTX(result, opcode " %0, %1, %2;", OPERAND(operand, x), OPERAND(operand, y))
#define PTX3(result, operand, opcode) \
    PTX(result, opcode " %0, %1, %2, %3;", OPERAND(operand, x), OPERAND(operand, y), OPERAND(operand, z))

#define F32(name, ...) KERNEL(f32_##name, float, __VA_ARGS__)
#define F64(name, ...) KERNEL(f64_##name, double, __VA_ARGS__)
#define I32(name, ...) KERNEL(i32_##name, u32, __VA_ARGS__)
#define I64(name, ...) KERNEL(i64_##name, u64, __VA_ARGS__)
#define F16(name, ...) KERNEL(f16_##name, __half2, __VA_ARGS__)
#define BF16(name, ...) KERNEL(bf16_##name, __nv_bfloat162, __VA_ARGS__)
#define FOR_EACH_ROUNDING(macro) macro(rn) macro(rz) macro(rm) macro(rp)
