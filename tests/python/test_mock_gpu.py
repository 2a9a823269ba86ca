"""Runs CUDA callables through IPC on the mock GPU of tests/mock, whose device memory is host memory."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

from ulpscope import AccuracyError, UlpscopeError, assert_accuracy, assert_same_bits, measure_accuracy


class MockArray(np.ndarray):
    """Has the attributes of a CuPy array that ulpscope reads."""

    device = SimpleNamespace(synchronize=lambda: None)

    @property
    def data(self) -> Any:
        return SimpleNamespace(ptr=self.ctypes.data)


def wrap_span(span: Any) -> Any:
    interface = span.__cuda_array_interface__
    dtype = np.dtype(interface["typestr"])
    memory = (ctypes.c_char * (interface["shape"][0] * dtype.itemsize)).from_address(interface["data"][0])
    return np.frombuffer(memory, dtype).view(MockArray)


def run_assertions() -> None:
    mock_cupy: Any = SimpleNamespace(
        __version__="14.0", __spec__=None, ndarray=MockArray, dtype=np.dtype, asarray=wrap_span
    )
    mock_cupy.ascontiguousarray = lambda array: np.ascontiguousarray(array).view(MockArray)
    sys.modules["cupy"] = mock_cupy
    options: dict[str, Any] = {"framework": "cupy", "dtype": "bf16"}
    arguments = []

    def clear_in_place(x: Any) -> Any:
        arguments.append(x)
        x[:] = 0
        return x

    row = measure_accuracy(clear_in_place, "sqrt", input_range=(1, 4), inputs="bits", samples=5000, **options)
    assert (row.device, row.misrounded, row["source"]) == ("Mock GPU", 5000, "clear_in_place")
    # This would be a segmentation fault if an argument were a view of the unmapped allocation.
    assert not any(argument.any() for argument in arguments)
    assert assert_accuracy(np.sqrt, "sqrt", max_ulp=0.5, **options).exhaustive
    with pytest.raises(UlpscopeError, match="raised IndexError") as failure:
        measure_accuracy(lambda x: x[len(x)], "sqrt", **options)
    assert "IndexError" in str(failure.getrepr(funcargs=True, showlocals=True))
    with pytest.raises(AccuracyError, match="differ on 1 of all 65,536"):
        assert_same_bits(np.sqrt, lambda x: np.sqrt(x + x.dtype.type(0)), op="sqrt", **options)
    assert "memfd:allocation" not in Path("/proc/self/maps").read_text()


def test_cuda_callable_runs_in_the_calling_process() -> None:
    repository = Path(__file__).parents[2]
    toolkit = repository / "target/tmp/mock-gpu"
    toolkit.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([repository / "tests/mock/build.sh", toolkit], check=True)
    variables = {"LD_LIBRARY_PATH": f"{toolkit}/lib", "CUDA_HOME": str(toolkit), "XDG_CACHE_HOME": f"{toolkit}/cache"}
    # The loader reads LD_LIBRARY_PATH only when a process starts.
    subprocess.run([sys.executable, __file__], env={**os.environ, **variables}, check=True)


if __name__ == "__main__":
    run_assertions()
