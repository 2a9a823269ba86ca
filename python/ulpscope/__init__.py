"""Measures the accuracy of elementwise functions against MPFR. The `ulpscope` binary does all evaluation."""

from ._api import assert_accuracy, assert_same_bits, measure_accuracy
from ._errors import AccuracyError, UlpscopeError
from ._results import Row, Run, load_run

__all__ = [
    "AccuracyError",
    "Row",
    "Run",
    "UlpscopeError",
    "assert_accuracy",
    "assert_same_bits",
    "load_run",
    "measure_accuracy",
]
