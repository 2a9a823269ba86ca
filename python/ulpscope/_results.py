"""Presents a run's JSON as objects, data frames and HTML. docs/format.md defines the fields."""

from __future__ import annotations

import decimal
import html
import json
import os
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._command import run_command

if TYPE_CHECKING:
    import pandas
    import polars

# The fields whose strings are text. In any other, the string "inf" is a number.
TEXT_FIELDS = frozenset(("op", "path", "definition", "reason", "source", "note", "device"))
# The fields that hold one value for each argument, and become the columns `NAME`, `NAME_1` and `NAME_2`.
INPUT_FIELDS = ("worst_x", "worst_x_normal")
DISPLAY_FIELDS = (
    *("op", "dtype", "path", "source", "device", "status", "inputs", "exhaustive"),
    *("max_ulp", "max_ulp_normal", "misrounded", "wrong_class", "undecided", "tolerance_failures", "reason"),
)


def parse_value(value: str | int) -> float:
    """Parses a stored value of a dtype: a hex float, or an integer."""
    return float.fromhex(value) if isinstance(value, str) else value


def format_cell(value: object) -> str:
    """Rounds floats up to four digits, so that a displayed error is never too small."""
    if isinstance(value, float):
        return f"{float(decimal.Context(4, decimal.ROUND_CEILING).create_decimal(repr(value))):g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)


class Table:
    """The conversions that a run and a row share."""

    def get_rows(self) -> Sequence[Row]:
        raise NotImplementedError

    def to_columns(self) -> dict[str, list[Any]]:
        """Returns the scalar fields and the worst inputs, as one list for each column."""
        records = [row.flatten_fields() for row in self.get_rows()]
        names = dict.fromkeys(name for record in records for name in record)
        return {name: [record.get(name) for record in records] for name in names}

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self.to_columns())

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self.to_columns(), strict=False)

    def _repr_html_(self) -> str:
        columns = self.to_columns()
        names = [name for name in DISPLAY_FIELDS if any(value is not None for value in columns.get(name, ()))]
        lines = ["".join(f"<th>{name}</th>" for name in names)]
        for values in zip(*(columns[name] for name in names), strict=True):
            lines.append("".join(f"<td>{html.escape(format_cell(value))}</td>" for value in values))
        # These classes stop MathJax from typesetting the text between two dollar signs.
        return f'<table class="tex2jax_ignore mathjax_ignore"><tr>{"</tr><tr>".join(lines)}</tr></table>'


class Row(Table):
    """The results of one op, dtype and path. `row[NAME]` returns any stored field.

    The statistics are None unless `status` is "ok".
    """

    def __init__(self, run: Run, fields: dict[str, Any]) -> None:
        self.run = run
        self.fields: dict[str, Any] = {
            name: float(value) if value == "inf" and name not in TEXT_FIELDS else value
            for name, value in fields.items()
        }
        get_field = self.fields.get
        self.op: str = fields["op"]
        self.dtype: str = fields["dtype"]
        self.path: str = fields["path"]
        self.status: str = fields["status"]
        self.device: str = fields["device"]
        self.inputs: int = fields["inputs"]
        self.exhaustive: bool = fields["exhaustive"]
        self.max_ulp: float | None = get_field("max_ulp")
        self.max_ulp_normal: float | None = get_field("max_ulp_normal")
        self.max_abs: float | None = get_field("max_abs")
        self.max_rel: float | None = get_field("max_rel")
        self.misrounded: int | None = get_field("misrounded")
        self.wrong_class: int | None = get_field("wrong_class")
        self.saturated: int | None = get_field("saturated")
        self.underflowed: int | None = get_field("underflowed")
        self.undecided: int | None = get_field("undecided")
        self.tolerance_failures: int | None = get_field("tolerance_failures")
        self.worst_x: tuple[float, ...] | None = tuple(map(parse_value, get_field("worst_x") or ())) or None

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def __repr__(self) -> str:
        fields = (f"{name}={self.fields[name]!r}" for name in DISPLAY_FIELDS if self.fields.get(name) is not None)
        return f"Row({', '.join(fields)})"

    def get_rows(self) -> Sequence[Row]:
        return [self]

    def flatten_fields(self) -> dict[str, Any]:
        record = {name: value for name, value in self.fields.items() if not isinstance(value, (list, dict))}
        for name in INPUT_FIELDS:
            for index, value in enumerate(self.fields.get(name) or ()):
                record[f"{name}_{index}" if index else name] = parse_value(value)
        return record


class Run(Table):
    """The rows of one command. `str(run)` is the table that `ulpscope compare` prints."""

    def __init__(self, json_text: str) -> None:
        self.json_text = json_text
        document = json.loads(json_text)
        self.complete: bool = document["complete"]
        self.environments: list[dict[str, Any]] = document["environments"]
        self.rows = [Row(self, fields) for fields in document["rows"]]

    def __repr__(self) -> str:
        return f"Run({len(self.rows)} rows, complete={self.complete})"

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        return self._run_on_results("print")

    def _run_on_results(self, *arguments: str) -> str:
        with tempfile.TemporaryDirectory(prefix="ulpscope-") as directory:
            Path(directory, "results.json").write_text(self.json_text, encoding="utf-8")
            return run_command([*arguments, directory]).stdout

    def get_rows(self) -> Sequence[Row]:
        return self.rows

    def save(self, output_directory: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a run directory, with its report and plots."""
        self._run_on_results("report", f"--out={os.fspath(output_directory)}", *["--overwrite"] * overwrite)


def load_run(path: str | os.PathLike[str]) -> Run:
    """Opens a run directory or a results.json of any format version."""
    return Run(run_command(["print", "--json", "--", os.fspath(path)]).stdout)
