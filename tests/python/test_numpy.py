"""Assertions on NumPy callables, which need no GPU and no compiler."""

import math
import re
import time
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import pytest

from ulpscope import AccuracyError, assert_accuracy, assert_same_bits, measure_accuracy


def compute_exp(x: Any) -> Any:
    return np.exp(x.astype(np.float64)).astype(x.dtype)


def compute_wrong_exp(x: Any) -> Any:
    """Returns 1.5 times the result for x in 2..3."""
    return np.where((x >= 2) & (x <= 3), compute_exp(x) * x.dtype.type(1.5), compute_exp(x))


def compute_erf_gelu(x: Any) -> Any:
    return np.array([0.5 * value * math.erfc(-value / math.sqrt(2)) for value in x.astype(float)]).astype(x.dtype)


def compute_tanh_gelu(x: Any) -> Any:
    value = x.astype(np.float64)
    return (0.5 * value * (1 + np.tanh(math.sqrt(2 / math.pi) * (value + 0.044715 * value**3)))).astype(x.dtype)


def test_correct_function_passes_on_all_inputs_as_a_cpu_row() -> None:
    row = assert_accuracy(compute_exp, "exp", dtype=ml_dtypes.bfloat16, max_ulp=0.501)
    assert (row.inputs, row.exhaustive, row.dtype, row["source"]) == (65536, True, "bf16", "compute_exp")
    assert row.device.startswith("CPU: ")
    assert row["tools"] == {"numpy": np.__version__}
    assert (row["origin"]["kind"], row["origin"]["definition"]) == ("user", None)


def test_bf16_assertion_takes_under_a_second() -> None:
    def time_assertion() -> float:
        start_time = time.perf_counter()
        assert_accuracy(compute_exp, "exp", dtype="bf16", max_ulp=1)
        return time.perf_counter() - start_time

    assert any(time_assertion() < 1 for _ in range(5))


def test_statistics_match_an_independent_computation() -> None:
    x = np.arange(0x3C00, 0x4801, dtype=np.uint16).view(np.float16)
    exact = np.exp(x.astype(np.float64))
    errors = abs(compute_wrong_exp(x) - exact) / 2 ** (np.floor(np.log2(exact)) - 10)
    row = measure_accuracy(compute_wrong_exp, "exp", dtype=np.float16, input_range=(1, 8.0))
    assert (row.inputs, row.worst_x, row.misrounded) == (len(x), (x[errors.argmax()],), (errors > 0.5).sum())
    assert row.max_ulp == pytest.approx(errors.max(), rel=1e-9)


def test_failure_shows_the_worst_input_the_interval_and_a_working_eval_line(run_eval_line: Callable[..., str]) -> None:
    with pytest.raises(AccuracyError) as failure:
        assert_accuracy(compute_wrong_exp, "exp", dtype="bf16", max_ulp=1)
    message = str(failure.value)
    assert "worst input: x = 2.078125 (0x1.0ap+1)\n    output:      12 (0x1.8p+3)\n    exact:       7.98947" in message
    assert re.findall(r"x in (\S+):", message) == ["2..4"]
    assert re.search(r"function +12 ", run_eval_line(message))


def test_closure_runs_in_this_process_and_gets_an_eval_line(run_eval_line: Callable[..., str]) -> None:
    input_counts = []

    def scale_exp(x: Any) -> Any:
        input_counts.append(len(x))
        return compute_exp(x) * 2

    with pytest.raises(AccuracyError) as failure:
        assert_accuracy(scale_exp, "exp", input_range="0..0", max_ulp=1)
    assert len(set(input_counts)) == 1
    assert "correctly rounded  1" in run_eval_line(str(failure.value))


def test_torch_tolerance_separates_erf_gelu_from_tanh_gelu() -> None:
    assert_accuracy(compute_erf_gelu, "gelu", dtype="bf16", input_range=(-20, 20), tolerance="torch")
    with pytest.raises(AccuracyError, match="outside the tolerance") as failure:
        assert_accuracy(compute_tanh_gelu, "gelu", dtype="bf16", input_range=(-20, 20), atol=1e-5, rtol=1.6e-2)
    ends = [float(end) for interval in re.findall(r"x in (\S+)\.\.(\S+):", str(failure.value)) for end in interval]
    assert -4.6 < min(ends) < -4 and -2.8 < max(ends) < -2.2


def test_tolerance_failures_are_counted() -> None:
    row = measure_accuracy(compute_wrong_exp, "exp", dtype="bf16", input_range=(-20, 20), rtol=0.1)
    assert row.tolerance_failures == 65


@pytest.mark.parametrize("limit", [{"max_ulp": 1e6}, {"max_ulp_normal": 1e6}, {"atol": 1e6}])
def test_nan_output_fails_any_limit(limit: dict[str, Any]) -> None:
    with pytest.raises(AccuracyError, match=r"x in 3\.\.3: 1 input"):
        assert_accuracy(lambda x: np.where(x == 3, np.nan, x).astype(x.dtype), "x", dtype="f16", **limit)


@pytest.mark.parametrize("limit", [{"max_ulp": 1e30}, {"atol": 1e30}])
def test_undecided_inputs_fail(limit: dict[str, Any]) -> None:
    with pytest.raises(AccuracyError, match="undecided"):
        assert_accuracy(np.zeros_like, "sin(exp(x))", dtype="bf16", input_range=(1e9, 2e9), **limit)


def test_in_place_function_cannot_change_the_reference_inputs() -> None:
    def clear_in_place(x: Any) -> Any:
        x[:] = 0
        return x

    assert measure_accuracy(clear_in_place, "abs", dtype="f16", input_range=(1, 2)).misrounded == 1025
    assert_accuracy(lambda x: np.negative(x, out=x), "-x", dtype="f16", max_ulp=0)


def test_arguments_keep_their_order_and_dtypes() -> None:
    assert_accuracy(np.divide, "div", dtype=float, samples=20000, max_ulp=0.5)
    assert_accuracy(
        lambda x, y, z: np.maximum(x, y) - z,
        "max(x,y)-z",
        input_range=[(1, 2), (-3, 3), (5, 5)],
        samples=20000,
        max_ulp=0.5,
    )
    assert_accuracy(
        lambda x, y: (x.astype(float) ** y).astype(x.dtype),
        "powi",
        input_range="1..2,-9..9",
        samples=20000,
        max_ulp=0.501,
    )
    assert_accuracy(np.abs, "absi", dtype=np.int32, input_range=(-9, 9), max_ulp=0)


def test_narrower_and_strided_results_are_read_correctly() -> None:
    assert_accuracy(lambda x: x.astype(np.float16), "x", out_dtype="f16", samples=20000, max_ulp=0.5)
    assert_accuracy(lambda x: np.repeat(x, 2)[::2], "x", dtype="bf16", max_ulp=0)


def test_same_bits_passes_for_equal_functions() -> None:
    assert_same_bits(lambda x: x + x, lambda x: x * x.dtype.type(2), dtype="bf16")
    assert_same_bits(np.add, lambda x, y: y + x, argument_count=2, samples=20000)
    assert_same_bits(np.sqrt, "host", op="sqrt", dtype="f16")


def test_same_bits_detects_the_sign_of_zero() -> None:
    with pytest.raises(AccuracyError, match=r"differ on 1 of all 65,536 inputs .*\n(.*\n)* +worst input: x = -0 "):
        assert_same_bits(lambda x: x, lambda x: x + x.dtype.type(0), dtype="f16")


def test_same_bits_with_an_op_shows_the_exact_value(run_eval_line: Callable[..., str]) -> None:
    with pytest.raises(AccuracyError, match=r"differ on 65 of(.*\n)+ +x in 2\.\.3: 65 input") as failure:
        assert_same_bits(compute_wrong_exp, compute_exp, op="exp", dtype="bf16")
    (input_text,), (exact_text,) = (re.findall(f"{label} +(\\S+)", str(failure.value)) for label in ("x =", "exact:"))
    assert float(exact_text) == pytest.approx(math.exp(float(input_text)))
    assert exact_text in run_eval_line(str(failure.value))


def test_same_bits_detects_a_nan() -> None:
    with pytest.raises(AccuracyError, match=r"NaN or infinite on 1 of them\n +worst input: x = 3 "):
        assert_same_bits(lambda x: x, lambda x: np.where(x == 3, np.nan, x).astype(x.dtype), dtype="f16")
