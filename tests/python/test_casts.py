"""Compares the reference rounding with ml_dtypes, an independent implementation of the small formats."""

from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest

from ulpscope import AccuracyError, Row, assert_accuracy, measure_accuracy

TYPES_WITH_NAN = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.float8_e8m0fnu, ml_dtypes.bfloat16]
TYPES_WITHOUT_NAN = [ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn, ml_dtypes.float4_e2m1fn]
TYPES = TYPES_WITH_NAN + TYPES_WITHOUT_NAN


def measure_cast(source_type: Any, result_type: Any, **options: Any) -> Row:
    """ml_dtypes saturates only a format without NaN, and then converts NaN to zero, so those inputs are left out."""
    options |= {"overflow": "nonfinite"} if result_type in TYPES_WITH_NAN else {"input_range": "-inf..inf"}
    return measure_accuracy(
        lambda x: x.astype(result_type), "cast", dtype=source_type, out_dtype=result_type, **options
    )


def assert_correctly_rounded(row: Row) -> None:
    counts = {name: row[name] for name in ("misrounded", "wrong_class", "wrong_zero_sign", "undecided") if row[name]}
    assert not counts, row["examples"]


@pytest.mark.parametrize("source_type", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("result_type", TYPES)
def test_every_16_bit_input_rounds_as_in_ml_dtypes(source_type: Any, result_type: Any) -> None:
    row = measure_cast(source_type, result_type)
    assert row.exhaustive
    assert_correctly_rounded(row)


@pytest.mark.parametrize("result_type", TYPES)
def test_the_neighbors_of_every_midpoint_round_as_in_ml_dtypes(result_type: Any, tmp_path: Path) -> None:
    codes = np.arange(1 << ml_dtypes.finfo(result_type).bits).astype(f"u{np.dtype(result_type).itemsize}")
    with np.errstate(invalid="ignore"):
        values = codes.view(result_type).astype(np.float64)
    numbers = np.unique(np.abs(values[np.isfinite(values)]))
    # The last midpoint is the threshold of overflow.
    next_number = 2 * numbers[-1] if result_type is ml_dtypes.float8_e8m0fnu else 2 * numbers[-1] - numbers[-2]
    midpoints = ((numbers + np.append(numbers[1:], next_number)) / 2).astype(np.float32)
    neighbors = np.concatenate(
        [np.nextafter(midpoints, np.float32(0)), midpoints, np.nextafter(midpoints, np.float32("inf"))]
    )
    np.save(tmp_path / "inputs.npy", np.concatenate([neighbors, -neighbors]))
    row = measure_cast(np.float32, result_type, inputs=tmp_path / "inputs.npy")
    assert row.inputs == 6 * len(numbers)
    assert_correctly_rounded(row)


@pytest.mark.parametrize("source_type", TYPES)
def test_every_code_has_the_value_that_ml_dtypes_gives_it(source_type: Any) -> None:
    row = assert_accuracy(lambda x: x.astype(np.float32), "cast", dtype=source_type, out_dtype="f32", max_ulp=0)
    assert row.inputs == 1 << ml_dtypes.finfo(source_type).bits


def test_a_double_rounding_fails_and_is_named() -> None:
    def cast_through_bf16(x: Any) -> Any:
        return x.astype(ml_dtypes.bfloat16).astype(ml_dtypes.float8_e4m3fn)

    options: dict[str, Any] = {"dtype": "f16", "out_dtype": "e4m3", "overflow": "nonfinite", "input_range": (0, 448)}
    assert measure_accuracy(cast_through_bf16, "cast", **options)["rounding_pattern"]["intermediate"]["dtype"] == "bf16"
    with pytest.raises(AccuracyError, match="cast in f16 to e4m3"):
        assert_accuracy(cast_through_bf16, "cast", max_ulp=0.5, **options)


def test_the_rounding_mode_defines_the_correct_result() -> None:
    options: dict[str, Any] = {"dtype": "f16", "out_dtype": "i32", "input_range": (-100, 100)}
    rows = [
        measure_accuracy(lambda x: x.astype(np.int32), "cast", rounding=mode, **options)
        for mode in ("toward-zero", "up")
    ]
    assert (rows[0].misrounded, rows[0].underflowed) == (0, 2 * 0x3BFF)
    assert rows[1]["rounding_pattern"] == {"intermediate": None, "rounding": "toward-zero"}
