"""Compiles Triton test kernels, with the conventions of common.cuh, into the directory given as the argument."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra import libdevice

BLOCK = tl.constexpr(2048)


@triton.jit
def get_indices():
    return tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def f32_elementwise(xs, ys, zs, out, n):
    i = get_indices()
    x, y = tl.load(xs + i, i < n), tl.load(ys + i, i < n, other=1.0)
    tl.store(out + i, tl.where(x > y, tl.sigmoid(x), tl.sqrt(y)) + tl.maximum(x % y, tl.erf(x)), i < n)
    tl.store(out + n + i, libdevice.tan(x).to(tl.float8e4nv).to(tl.float32) + tl.log(y) / x, i < n)


@triton.jit
def f64_elementwise(xs, ys, zs, out, n):
    i = get_indices()
    x, y = tl.load(xs + i, i < n), tl.load(ys + i, i < n)
    tl.store(out + i, tl.minimum(tl.exp(x), libdevice.atan2(x, y)) / tl.floor(y), i < n)


@triton.jit
def f16_elementwise(xs, ys, zs, out, n):
    i = get_indices()
    x, y, z = tl.load(xs + i, i < n), tl.load(ys + i, i < n), tl.load(zs + i, i < n)
    tl.store(out + i, tl.where(x < z, tl.fma(x, y, z), tl.abs(x) - y), i < n)
    tl.store(out + n + i, tl.maximum(x / y, libdevice.tanh(z.to(tl.float32))), i < n)


@triton.jit
def bf16_elementwise(xs, ys, zs, out, n):
    i = get_indices()
    x, y, z = tl.load(xs + i, i < n), tl.load(ys + i, i < n), tl.load(zs + i, i < n)
    tl.store(out + i, tl.where(x == z, x * y, x + y), i < n)
    tl.store(out + n + i, tl.exp(z.to(tl.float32)) * x.to(tl.float8e5).to(tl.bfloat16), i < n)


@triton.jit
def i32_layout_conversion(xs, ys, zs, out, n):
    i = get_indices()
    x = tl.load(xs + i, i < n, other=0)
    transposed = tl.reshape(tl.trans(tl.reshape(x, 32, 64)), BLOCK)
    tl.store(out + i, transposed - tl.max(x) + tl.cumsum(x), i < n)


@triton.jit
def f16_layout_conversion(xs, ys, zs, out, n):
    i = get_indices()
    x = tl.load(xs + i, i < n)
    tl.store(out + i, tl.reshape(tl.trans(tl.reshape(x, 64, 32)), BLOCK), i < n)
    tl.store((out + n).to(tl.pointer_type(tl.float32)) + i + 1, x.to(tl.float32), i < n)


POINTEES = {"f16": "fp16", "bf16": "bf16", "f32": "fp32", "f64": "fp64", "i32": "i32"}
for name, function in list(globals().items()):
    if pointee := POINTEES.get(name.split("_")[0]):
        signature = {**dict.fromkeys(["xs", "ys", "zs", "out"], f"*{pointee}"), "n": "i32"}
        source = ASTSource(function, signature, attrs={(k,): [["tt.divisibility", 16]] for k in range(5)})
        kernel = triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"num_warps": 8})
        Path(sys.argv[1], f"triton-{name}.cubin").write_bytes(kernel.asm["cubin"])
