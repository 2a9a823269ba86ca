"""The largest error of PyTorch's functions on all 2^32 f32 inputs, against its f64 functions. Prints JSON lines."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.cuda import jiterator

CHUNK = 1 << 28
F64_EXPONENT = 0x7FF0_0000_0000_0000


def compute_max_errors(function: Callable[[Any], Any], x: Any, outputs: list[Any]) -> Any:
    """The largest error of each output, in ULP at the reference, where both are finite."""
    reference = function(x.double())
    ulp = (reference.view(torch.int64) & F64_EXPONENT).view(torch.float64).clamp_min(2.0**-126) * 2.0**-23
    is_finite = reference.float().isfinite()
    return torch.stack([torch.where(is_finite & y.isfinite(), (y - reference).abs() / ulp, 0).max() for y in outputs])


def run_sweep(function: Callable[[Any], Any], kernels: list[Any], evaluator: Any) -> tuple[float, list[float]]:
    start = time.perf_counter()
    maxima = []
    for first in range(-(1 << 31), 1 << 31, CHUNK):
        x = torch.arange(first, first + CHUNK, dtype=torch.int32, device="cuda").view(torch.float32)
        maxima.append(evaluator(function, x, [kernel(x) for kernel in kernels]))
    max_errors = torch.stack(maxima).amax(0).tolist()
    return time.perf_counter() - start, max_errors


def main() -> None:
    for op in sys.argv[1:]:
        precise = getattr(torch, op)
        fast = jiterator._create_jit_fn(f"template <typename T> T fast_{op}(T x) {{ return __{op}f(x); }}")
        methods = [
            ("PyTorch eager", [precise], compute_max_errors),
            (
                "PyTorch, compiled evaluator",
                [precise, fast, fast, precise],
                torch.compile(compute_max_errors, dynamic=False),
            ),
        ]
        for method, kernels, evaluator in methods:
            # The first sweep compiles, and is not counted.
            runs = [run_sweep(precise, kernels, evaluator) for _ in range(4)][1:]
            seconds = statistics.median(seconds for seconds, _ in runs)
            outcome = {"op": op, "method": method, "inputs": 1 << 32, "seconds": seconds, "maxima": runs[0][1]}
            print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    main()
