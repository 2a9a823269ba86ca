"""The functions that measure and assert. Each runs `compare`, `check` or `diff` of the binary."""

from __future__ import annotations

import functools
import json
import math
import tempfile
from pathlib import Path
from typing import Literal, Unpack

from ._command import run_command
from ._errors import AccuracyError, UlpscopeError
from ._kernels import Function, Kernel, open_kernels
from ._messages import EvalCommand, format_accuracy_failure, format_diff_failure
from ._options import Options, format_input_options, format_options, format_problem_options, validate_option_names
from ._results import Row, Run

# The path name of a function, unless `name` is given.
DEFAULT_PATH_NAME = "function"
# A diff needs an op for its number of arguments. These are the ops for 1, 2 and 3.
PLACEHOLDER_FORMULAS = {1: "x", 2: "x+y", 3: "x+y+z"}


@functools.cache
def list_group_names() -> frozenset[str]:
    ops = json.loads(run_command(["list", "--json"]).stdout)["ops"]
    return frozenset(("all", *(group for op in ops for group in op["groups"])))


def run_comparison(
    function: Function, op: str, name: str, tolerance_arguments: list[str], options: Options, output_directory: str
) -> tuple[Row, Kernel, EvalCommand]:
    """Writes the run to `output_directory`. Raises `UlpscopeError` unless its one row was measured."""
    validate_option_names(options)
    op_name, problem_arguments = format_problem_options(op, options)
    arguments = ["compare", "--json", "--no-timing", f"--out={output_directory}", f"--ops={op_name}"]
    arguments += [*problem_arguments, *format_input_options(options), *tolerance_arguments]
    with open_kernels({name: function}, options) as kernel_set:
        (kernel,) = kernel_set.kernels
        # The binary rejects a group only for a user's kernel.
        if kernel.is_builtin and op in list_group_names():
            raise UlpscopeError(f"{op} is a group of ops; name one op")
        (row,) = Run(run_command([*arguments, *kernel_set.arguments], kernel_set.servers).stdout).rows
    if row.status != "ok":
        raise UlpscopeError(f"{kernel.label} was not measured; its status is {row.status}: {row['reason']}")
    return row, kernel, EvalCommand(op_name, problem_arguments, options.get("device"))


def format_tolerance_options(atol: float | None, rtol: float | None, tolerance: str | None) -> list[str]:
    return format_options(
        {"atol": convert_limit("atol", atol), "rtol": convert_limit("rtol", rtol), "tolerance": tolerance}
    )


def convert_limit(name: str, value: float | None) -> float | None:
    if value is not None and not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and not negative; got {value!r}")
    return None if value is None else float(value)


def measure_accuracy(
    function: Function,
    op: str,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    tolerance: Literal["torch"] | None = None,
    name: str = DEFAULT_PATH_NAME,
    **options: Unpack[Options],
) -> Row:
    """Measures the errors of `function` against the exact value of `op`, a catalog name or a formula in x, y and z.

    `function` is a callable on NumPy, PyTorch, JAX or CuPy arrays, a `@triton.jit` function, or a kernel string.
    With `atol`, `rtol` or `tolerance`, the row also counts `tolerance_failures`. `name` is the row's `path`.
    Raises `UlpscopeError` if nothing was measured.
    """
    with tempfile.TemporaryDirectory(prefix="ulpscope-") as directory:
        tolerance_arguments = format_tolerance_options(atol, rtol, tolerance)
        return run_comparison(function, op, name, tolerance_arguments, options, directory)[0]


def assert_accuracy(
    function: Function,
    op: str,
    *,
    max_ulp: float | None = None,
    max_ulp_normal: float | None = None,
    atol: float | None = None,
    rtol: float | None = None,
    tolerance: Literal["torch"] | None = None,
    name: str = DEFAULT_PATH_NAME,
    **options: Unpack[Options],
) -> Row:
    """Calls `measure_accuracy`, and raises `AccuracyError` unless every input is within every given limit.

    An output of the wrong class, such as NaN for a finite value, fails, and so does an undecided input.
    """
    __tracebackhide__ = True
    tolerance_arguments = format_tolerance_options(atol, rtol, tolerance)
    ulp_limits = {"max_ulp": max_ulp, "max_ulp_normal": max_ulp_normal}
    limits = {key: convert_limit(key, value) for key, value in ulp_limits.items() if value is not None}
    if not limits and not tolerance_arguments:
        raise TypeError("assert_accuracy needs a limit: max_ulp, max_ulp_normal, atol, rtol or tolerance")
    if tolerance_arguments:
        limits["tolerance_failures"] = 0
    with tempfile.TemporaryDirectory(prefix="ulpscope-") as directory:
        row, kernel, eval_command = run_comparison(function, op, name, tolerance_arguments, options, directory)
        budget_file = Path(directory, "budget.toml")
        budget_lines = [f"{key} = {json.dumps(value)}" for key, value in {"path": row.path, **limits}.items()]
        budget_file.write_text("\n".join(["[[limit]]", *budget_lines]))
        report = json.loads(run_command(["check", "--json", directory, f"--against={budget_file}"]).stdout)
    if not report["passed"]:
        violations = [violation["message"] for violation in report["violations"]]
        raise AccuracyError(format_accuracy_failure(row, kernel, eval_command, violations, limits))
    return row


def assert_same_bits(
    first: Function,
    second: Function,
    *,
    op: str | None = None,
    argument_count: int | None = None,
    **options: Unpack[Options],
) -> None:
    """Raises `AccuracyError` unless both functions return the same bits for every input. All NaNs count as equal.

    `argument_count` is 1 by default. `op` replaces it, and adds the exact value to the failure message.
    """
    __tracebackhide__ = True
    validate_option_names(options)
    if argument_count is not None and (op is not None or argument_count not in PLACEHOLDER_FORMULAS):
        raise ValueError(f"argument_count must be 1, 2 or 3, and cannot be given with op; got {argument_count!r}")
    op_name, problem_arguments = format_problem_options(op or PLACEHOLDER_FORMULAS[argument_count or 1], options)
    arguments = [
        "diff",
        "--json",
        "--no-timing",
        f"--ops={op_name}",
        *problem_arguments,
        *format_input_options(options),
    ]
    with open_kernels({"first": first, "second": second}, options) as kernel_set:
        if op is None and any(kernel.is_builtin for kernel in kernel_set.kernels):
            raise TypeError('a built-in path such as "fast" needs `op`')
        diffs = json.loads(run_command([*arguments, *kernel_set.arguments], kernel_set.servers).stdout)
    eval_command = EvalCommand(op_name, problem_arguments, options.get("device"))
    for diff in diffs:
        if diff["differing"] > 0:
            raise AccuracyError(format_diff_failure(diff, kernel_set.kernels, eval_command, has_op=op is not None))
