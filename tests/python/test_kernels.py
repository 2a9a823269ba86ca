"""Assertions on Triton functions and kernel strings, on the emulator and on a GPU."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import triton
import triton.language as tl

from ulpscope import AccuracyError, UlpscopeError, assert_accuracy, assert_same_bits, measure_accuracy

pytestmark = pytest.mark.parametrize("device", ["emulator", pytest.param("cuda", marks=pytest.mark.gpu)])


@triton.jit
def compute_silu(x: tl.tensor) -> tl.tensor:
    value = x.to(tl.float32)
    return value * tl.sigmoid(value)


@triton.jit
def compute_quick_gelu(x: tl.tensor) -> tl.tensor:
    value = x.to(tl.float32)
    return value * tl.sigmoid(1.702 * value)


@triton.jit
def scale_kernel(out_ptr: tl.tensor, x_ptr: tl.tensor, scale: tl.float32, n: tl.int32, BLOCK: tl.constexpr) -> None:
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + offsets, tl.load(x_ptr + offsets, mask=offsets < n) * scale, mask=offsets < n)


def test_correct_triton_function_passes(device: str) -> None:
    row = assert_accuracy(compute_silu, "silu", dtype="bf16", input_range=(-20, 20), max_ulp=0.6, device=device)
    assert (row.exhaustive, row["source"], row["tools"]["triton"]) == (True, "compute_silu", triton.__version__)
    assert row.device.startswith("emulated") == (device == "emulator")


def test_wrong_triton_function_fails(device: str, run_eval_line: Callable[..., str]) -> None:
    with pytest.raises(AccuracyError, match="outside the tolerance") as failure:
        assert_accuracy(
            compute_quick_gelu, "gelu", dtype="bf16", input_range=(-20, 20), tolerance="torch", device=device
        )
    (output_hex,) = re.findall(r"output: .*\((.*)\)", str(failure.value))
    assert re.search(f"function .* {re.escape(output_hex)} ", run_eval_line(str(failure.value)))


def test_triton_closure_is_compiled_with_its_captured_value(device: str) -> None:
    def create_function(scale: Any) -> Any:
        @triton.jit
        def scale_value(x: tl.tensor) -> tl.tensor:
            return x * scale

        return scale_value

    assert_accuracy(create_function(tl.constexpr(2.0)), "2*x", dtype="f16", max_ulp=0, device=device)
    with pytest.raises(AccuracyError):
        assert_accuracy(create_function(tl.constexpr(3.0)), "2*x", dtype="f16", max_ulp=0, device=device)


def test_pointer_kernel_takes_a_signature(device: str, run_eval_line: Callable[..., str]) -> None:
    options: dict[str, Any] = {"dtype": "f16", "input_range": (1, 1), "max_ulp": 0, "device": device}
    assert_accuracy(scale_kernel, "2*x", signature="out,x,2.0,n,BLOCK=1024", **options)
    with pytest.raises(AccuracyError, match=r"output: +3 ") as failure:
        assert_accuracy(scale_kernel, "2*x", signature="out,x,3.0,n,BLOCK=1024", **options)
    assert re.search(r"function +3 ", run_eval_line(str(failure.value)))
    with pytest.raises(UlpscopeError, match="signature"):
        assert_accuracy(scale_kernel, "2*x", signature="out,x", **options)


def test_triton_compile_error_names_the_cause(device: str) -> None:
    @triton.jit
    def call_undefined(x: tl.tensor) -> tl.tensor:
        return tl.undefined_function(x)

    with pytest.raises(UlpscopeError, match=r"(?s)cannot compile call_undefined.*undefined_function"):
        measure_accuracy(call_undefined, "exp", device=device)


def test_kernel_strings(device: str, tmp_path: Path, run_eval_line: Callable[..., str]) -> None:
    options: dict[str, Any] = {"input_range": (8, 8.1), "device": device}
    assert_accuracy("precise", "exp", max_ulp=2, **options)
    assert_accuracy("triton:tl.exp(x)", "exp", max_ulp=20, **options)
    (tmp_path / "my exp.cu").write_text("__device__ float my_exp(float x) { return EXP(x); }")
    assert_accuracy(f"{tmp_path}/my exp.cu:my_exp", "exp", max_ulp=2, kernel_flags=["-DEXP=expf"], **options)
    with pytest.raises(AccuracyError) as failure:
        assert_accuracy(f"{tmp_path}/my exp.cu:my_exp", "exp", max_ulp=2, kernel_flags=["-DEXP=__expf"], **options)
    (output_hex,) = re.findall(r"output: .*\((.*)\)", str(failure.value))
    assert re.search(f"function .* {re.escape(output_hex)} ", run_eval_line(str(failure.value)))


@pytest.mark.parametrize(
    ("kernel", "op", "status"), [("cuda:undefined(x)", "exp", "failed"), ("triton", "tgamma", "unavailable")]
)
def test_row_that_was_not_measured_never_passes(device: str, kernel: str, op: str, status: str) -> None:
    with pytest.raises(UlpscopeError, match=f"its status is {status}"):
        assert_accuracy(kernel, op, max_ulp=1e30, device=device)
    with pytest.raises(UlpscopeError):
        assert_same_bits(kernel, "precise", op=op, device=device)


def test_same_bits_compares_kernels_with_callables(device: str) -> None:
    assert_same_bits(compute_silu, "triton:x.to(tl.float32) * tl.sigmoid(x.to(tl.float32))", dtype="f16", device=device)
    with pytest.raises(AccuracyError, match="compute_silu and compute_quick_gelu differ"):
        assert_same_bits(compute_silu, compute_quick_gelu, dtype="f16", device=device)
    assert_same_bits(np.sqrt, "cuda:sqrtf(x)", samples=20000, device=device if device == "emulator" else None)
