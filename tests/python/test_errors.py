"""Invalid callables and arguments raise an error that names the cause, and leave no process or file behind."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from ulpscope import UlpscopeError, assert_accuracy, assert_same_bits, measure_accuracy


@pytest.fixture(autouse=True)
def assert_no_leaks(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    descriptors = os.listdir("/proc/self/fd")
    yield
    assert (os.listdir("/proc/self/fd"), list(tmp_path.iterdir())) == (descriptors, [])
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


@pytest.mark.parametrize(
    ("function", "expected_message"),
    [
        (lambda x: x[1:], r"returned shape \(8191,\); expected \(8192,\)"),
        (lambda x: x.reshape(2, -1), r"returned shape \(2, 4096\)"),
        (lambda x: x.astype(np.float32), "returned dtype float32; expected bfloat16"),
        (lambda x: x.view(np.float16), "returned dtype float16; expected bfloat16"),
        (lambda x: None, "returned NoneType, not a numpy array; an in-place function must return"),
        (lambda x: (x, x), "returned tuple"),
        (lambda x, y: x, "raised TypeError: .*missing 1 required positional argument: 'y'\nIt was called with 1 numpy"),
    ],
)
def test_invalid_result_is_an_error(function: Callable[..., Any], expected_message: str) -> None:
    with pytest.raises(UlpscopeError, match=expected_message):
        assert_accuracy(function, "exp", dtype="bf16", max_ulp=1e30)
    with pytest.raises(UlpscopeError, match=expected_message):
        assert_same_bits(np.negative, function, dtype="bf16")


@pytest.mark.parametrize(
    "exception", [ZeroDivisionError("in the last batch"), ConnectionResetError("in the last batch")]
)
def test_exception_in_the_callable_is_the_cause(exception: Exception) -> None:
    def raise_on_negative_infinity(x: Any) -> Any:
        if np.isneginf(x).any():
            raise exception
        return x

    with pytest.raises(UlpscopeError, match=f"raised {type(exception).__name__}: in the last batch") as failure:
        assert_accuracy(raise_on_negative_infinity, "x", dtype="f16", max_ulp=0)
    assert failure.value.__cause__ is exception


def test_keyboard_interrupt_propagates() -> None:
    def interrupt_sweep(x: Any) -> Any:
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        measure_accuracy(interrupt_sweep, "exp", inputs="all")


@pytest.mark.parametrize(
    ("arguments", "exception_type", "expected_message"),
    [
        ({"op": "epx"}, UlpscopeError, "did you mean exp"),
        ({"op": "core"}, UlpscopeError, "one op"),
        ({"op": "core", "function": "host"}, UlpscopeError, "one op"),
        ({"op": "exp(x"}, UlpscopeError, r"\)"),
        ({"op": np.exp}, TypeError, "op must be a catalog name"),
        ({"dtype": np.complex64}, UlpscopeError, "complex64"),
        ({"dtype": "f16,f32"}, ValueError, "one type"),
        ({"input_range": (2, 1)}, UlpscopeError, "range"),
        ({"input_range": (1, 2, 3)}, ValueError, r"input_range must be \(low, high\)"),
        ({"inputs": np.ones(3)}, TypeError, "inputs must be"),
        ({"max_ulp": None}, TypeError, "needs a limit"),
        ({"max_ulp": float("nan")}, ValueError, "max_ulp must be finite"),
        ({"atol": -1}, ValueError, "atol must be finite and not negative"),
        ({"range": (1, 2)}, TypeError, "unexpected keyword argument 'range'"),
        ({"device": "cuda"}, ValueError, "numpy arrays runs on cpu"),
        ({"device": "gpu"}, ValueError, "device must be"),
        ({"framework": "mlx"}, ValueError, "framework must be one of"),
        ({"signature": "out,x"}, ValueError, "not for callables on arrays"),
        ({"function": 3}, TypeError, "must be a callable"),
        ({"function": "missing.cu:f"}, UlpscopeError, "cannot read .*missing.cu"),
        ({"function": "cuda:x", "device": "cpu"}, ValueError, "emulator"),
    ],
)
def test_invalid_argument_is_an_error(arguments: Any, exception_type: type[Exception], expected_message: str) -> None:
    with pytest.raises(exception_type, match=expected_message):
        assert_accuracy(**{"function": np.exp, "op": "exp", "dtype": "f16", "max_ulp": 1, **arguments})


def test_missing_binary_is_an_error(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("ULPSCOPE_BINARY", "/missing/ulpscope")
    with pytest.raises(UlpscopeError, match="cannot run /missing/ulpscope"):
        measure_accuracy(np.exp, "exp")
