"""Fixtures that the test files share."""

import os
import subprocess
from collections.abc import Callable

import pytest

# Leaves GPU memory to the binary and to the other frameworks.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture
def run_eval_line() -> Callable[[str], str]:
    """Returns a function that runs the first `eval` line of a failure message in a shell, and returns its output."""

    def run_first_line(message: str) -> str:
        line = next(line for line in message.splitlines() if " -m ulpscope eval " in line)
        return subprocess.run(line, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout

    return run_first_line
