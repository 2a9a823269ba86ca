"""Formats the messages of failed assertions."""

from __future__ import annotations

import json
import math
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ._command import run_command
from ._kernels import Kernel, parse_device
from ._options import format_options
from ._results import Row, format_cell, parse_value

# The exponent of the stored binade that holds zero and the subnormals.
SUBNORMAL_EXPONENTS = {"f16": -15, "bf16": -127, "f32": -127, "f64": -1023, "tf32": -127, "e5m2": -15}
# For each count, the kinds of its stored intervals and their descriptions.
INTERVAL_KINDS = {
    "tolerance_failures": {"tolerance": "outside the tolerance"},
    "wrong_class": {"nan": "wrongly NaN", "inf": "wrongly infinite"},
    "undecided": {"undecided": "undecided"},
}
MAX_INTERVAL_COUNT = 8
# The least input, the greatest input and a description.
Interval: TypeAlias = tuple[float, float, str]


@dataclass
class EvalCommand:
    """The parts of an `eval` command that depend on neither the input nor the kernel."""

    op_name: str
    problem_arguments: list[str]
    device: object

    def get_arguments(self, values: Sequence[str | int]) -> list[str]:
        return ["eval", self.op_name, *map(str, values), *self.problem_arguments]

    def describe_exact_value(self, values: Sequence[str | int]) -> str:
        evaluation = json.loads(run_command([*self.get_arguments(values), "--paths=host", "--json"]).stdout)
        rounded = evaluation["correctly_rounded"]
        return str(evaluation["exact"]) + ("" if rounded is None else f", which rounds to {format_value(rounded)}")

    def format_line(self, values: Sequence[str | int], kernel: Kernel) -> str:
        words = [sys.executable, "-m", "ulpscope", *self.get_arguments(values)]
        if kernel.eval_arguments is None:
            return f"{shlex.join(words)} --paths=host  # the callable cannot be imported, so this runs the CPU's libm"
        words += kernel.eval_arguments
        if kernel.server is not None:
            return shlex.join([*words, *format_options({"device": self.device})])
        device_type, device_index = parse_device(self.device)
        device = {"cuda": device_index, "emulator": "emulator"}.get(device_type or "")
        return shlex.join([*words, *format_options({"paths": kernel.path_name, "device": device})])


def format_value(value: str | int) -> str:
    """Returns a stored value in decimal, and in hex if that differs."""
    decimal_text = f"{parse_value(value):.9g}" if isinstance(value, str) else str(value)
    return decimal_text if decimal_text == str(value) else f"{decimal_text} ({value})"


def format_input(values: Sequence[str | int]) -> str:
    return ", ".join(f"{name} = {format_value(value)}" for name, value in zip("xyz", values, strict=False))


def format_coverage(input_count: int, is_exhaustive: bool) -> str:
    return f"all {input_count:,} inputs" if is_exhaustive else f"{input_count:,} inputs"


def list_binade_intervals(row: Row, max_ulp: float) -> list[tuple[float, float, float]]:
    """Returns (error, low, high) for each sequence of adjacent binades whose error exceeds `max_ulp`, worst first."""
    axis_index, axis_dtype = row["axis"]
    if axis_dtype not in SUBNORMAL_EXPONENTS:
        return []
    range_low, range_high = map(parse_value, row["range"][axis_index] if row["range"] else ("-inf", "inf"))
    subnormal_exponent, intervals = SUBNORMAL_EXPONENTS[axis_dtype], []

    def get_lower_bound(exponent: int) -> float:
        return 0.0 if exponent <= subnormal_exponent else math.inf if exponent > -subnormal_exponent else 2.0**exponent

    for sign, key in ((-1, "negative"), (1, "positive")):
        spans: list[tuple[int, int, float]] = []
        for first, last, stored_error in row["binades"][key]:
            if (error := float(stored_error)) <= max_ulp:
                continue
            if spans and spans[-1][1] + 1 == first:
                first, _, previous_error = spans.pop()
                error = max(error, previous_error)
            spans.append((first, last, error))
        for first, last, error in spans:
            low, high = sorted((sign * get_lower_bound(first), sign * get_lower_bound(last + 1)))
            intervals.append((error, max(low, range_low), min(high, range_high)))
    return sorted(intervals, reverse=True)


def parse_interval(interval: Any, description: str) -> Interval:
    low, high = sorted((parse_value(interval["first"]), parse_value(interval["last"])))
    return low, high, f"{interval['count']:,} input(s) {description}"


def list_failing_intervals(row: Row, statistic: str, limits: Mapping[str, Any]) -> list[Interval]:
    """Returns the intervals of inputs that violate the limit on `statistic`."""
    if descriptions := INTERVAL_KINDS.get(statistic):
        stored = (interval for interval in row["intervals"] if interval["kind"] in descriptions)
        return [parse_interval(interval, descriptions[interval["kind"]]) for interval in stored]
    binade_intervals = list_binade_intervals(row, limits[statistic])
    # The stored error of a binade is rounded up, and does not separate normal values from subnormal ones.
    unit = "ULP" if statistic == "max_ulp" else "ULP, subnormals included"
    return [
        (low, high, f"up to {format_cell(min(error, row['max_ulp']))} {unit}") for error, low, high in binade_intervals
    ]


def format_intervals(intervals: Sequence[Interval], axis_index: int) -> list[str]:
    lines = [f"      {'xyz'[axis_index]} in {low:.9g}..{high:.9g}: {text}" for low, high, text in intervals]
    if len(lines) > MAX_INTERVAL_COUNT:
        lines[MAX_INTERVAL_COUNT:] = [f"      and {len(lines) - MAX_INTERVAL_COUNT} more"]
    return ["    failing intervals:", *lines] if lines else []


def format_accuracy_failure(
    row: Row, kernel: Kernel, eval_command: EvalCommand, violations: Sequence[str], limits: Mapping[str, Any]
) -> str:
    """`violations` are the messages of `check`, each of which names its statistic."""
    problem = f"{row['definition'] or row.op} in {row.dtype}" + (f" to {row['out_dtype']}" if row["out_dtype"] else "")
    coverage = format_coverage(row.inputs, row.exhaustive)
    lines = [f"{kernel.label} exceeds the limits for {problem}; evaluated {coverage} on {row.device}"]
    for violation in violations:
        lines.append(f"  {violation}")
        statistic = next((word for word in violation.split() if word in row["examples"]), None)
        if statistic is None:
            continue
        example = row["examples"][statistic]
        lines.append(f"    worst input: {format_input(example['x'])}")
        lines.append(f"    output:      {format_value(example['result'])}")
        lines.append(f"    exact:       {eval_command.describe_exact_value(example['x'])}")
        lines += format_intervals(list_failing_intervals(row, statistic, limits), row["axis"][0])
        lines.append(f"    {eval_command.format_line(example['x'], kernel)}")
    return "\n".join(lines)


def format_diff_failure(diff: Any, kernels: Sequence[Kernel], eval_command: EvalCommand, has_op: bool) -> str:
    coverage = format_coverage(diff["inputs"], diff["exhaustive"])
    devices = " and ".join(dict.fromkeys(diff["devices"]))
    lines = [f"{kernels[0].label} and {kernels[1].label} differ on {diff['differing']:,} of {coverage} ({devices})"]
    # No maximum covers an output that is NaN or infinite.
    example = diff["max_distance"] or diff["examples"][0]
    if diff["max_distance"]:
        lines.append(f"  the largest distance between finite outputs is {example['value']:,}")
    if diff["class_mismatches"]:
        lines.append(f"  an output is NaN or infinite on {diff['class_mismatches']:,} of them")
    lines.append(f"    worst input: {format_input(example['x'])}")
    lines.append(f"    first:       {format_value(example['results'][0])}")
    lines.append(f"    second:      {format_value(example['results'][1])}")
    if has_op:
        lines.append(f"    exact:       {example['exact']}")
    lines += format_intervals([parse_interval(interval, "differ") for interval in diff["intervals"]], diff["axis"][0])
    if has_op:
        lines += dict.fromkeys(f"    {eval_command.format_line(example['x'], kernel)}" for kernel in kernels)
    return "\n".join(lines)
