"""Numba's array kernels and a device function."""
import math

from numba import cuda


@cuda.jit(device=True)
def scaled_root(x, scale):
    return math.sqrt(x * scale)


@cuda.jit
def root(x, out):
    i = cuda.grid(1)
    if i < x.size:
        out[i] = math.sqrt(x[i])


@cuda.jit
def root_in_place(values, count, scale):
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        values[i] = scaled_root(values[i], scale)
