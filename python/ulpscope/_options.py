"""Translates Python arguments to the binary's options, which the binary validates."""

from __future__ import annotations

import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

from .frontends.codegen import DTYPE_NAMES

InputRange: TypeAlias = str | Sequence[float] | Sequence[Sequence[float]]
FORMULA_NAME = "formula"


class Options(TypedDict, total=False):
    """The keyword arguments of every function that evaluates outputs. docs/python-api.md describes them."""

    dtype: object
    out_dtype: object
    rounding: str | None
    overflow: str | None
    input_range: InputRange | None
    inputs: str | os.PathLike[str] | None
    samples: int | None
    seed: int | None
    # `assert_same_bits` also takes a pair for each of the next two.
    framework: str | tuple[str | None, str | None] | None
    signature: str | tuple[str | None, str | None] | None
    device: object
    kernel_flags: Sequence[str] | None
    timeout: float | None


def validate_option_names(options: Mapping[str, object]) -> None:
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}; the options are {', '.join(Options.__annotations__)}")


def format_dtype(dtype: object) -> str:
    """Returns ulpscope's name for a dtype of any framework. An unknown name is unchanged, for the binary to reject."""
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    name = "f64" if dtype is float else name
    return next((short_name for short_name, long_name in DTYPE_NAMES.items() if long_name == name), name)


def format_number(value: Any) -> str:
    return str(value) if isinstance(value, (str, numbers.Integral)) else float(value).hex()


def format_range(input_range: Any) -> str:
    if isinstance(input_range, str):
        return input_range
    try:
        pairs = input_range if isinstance(input_range[0], (tuple, list)) else [input_range]
        return ",".join(f"{format_number(low)}..{format_number(high)}" for low, high in pairs)
    except (TypeError, ValueError, IndexError):
        raise ValueError(
            f"input_range must be (low, high), one such pair for each argument, or a string; got {input_range!r}"
        ) from None


def format_options(values: Mapping[str, object]) -> list[str]:
    """Returns `--NAME=VALUE` for each value that is not None. That form allows a value that starts with a hyphen."""
    return [f"--{name}={value}" for name, value in values.items() if value is not None]


def format_problem_options(op: str, options: Options) -> tuple[str, list[str]]:
    """Returns the name of `op`, and the options that define it, its dtypes and its modes."""
    if not isinstance(op, str):
        raise TypeError(f'op must be a catalog name such as "exp", or a formula such as "x*sigmoid(x)"; got {op!r}')
    is_formula = not op.isidentifier() or op in ("x", "y", "z")
    dtype, out_dtype = (
        None if value is None else format_dtype(value) for value in (options.get("dtype"), options.get("out_dtype"))
    )
    for name, value in (("dtype", dtype), ("out_dtype", out_dtype)):
        if value is not None and "," in value:
            raise ValueError(f"{name} must be one type; got {value!r}")
    values = {"define": f"{FORMULA_NAME}={op}" if is_formula else None, "dtype": dtype, "out-dtype": out_dtype}
    values |= {"rounding": options.get("rounding"), "overflow": options.get("overflow")}
    return FORMULA_NAME if is_formula else op, format_options(values)


def format_input_options(options: Options) -> list[str]:
    input_range, inputs = options.get("input_range"), options.get("inputs")
    if not isinstance(inputs, (str, os.PathLike, type(None))):
        raise TypeError(f'inputs must be a kind such as "all", or the path of a file; got {type(inputs).__name__}')
    return format_options(
        {
            "range": None if input_range is None else format_range(input_range),
            "inputs": None if inputs is None else os.fspath(inputs),
            "samples": options.get("samples"),
            "seed": options.get("seed"),
            "time-limit": options.get("timeout"),
        }
    )
