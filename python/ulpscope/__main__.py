"""`python -m ulpscope`: the binary, with `--function` to add an importable callable as the only path."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from pathlib import Path
from typing import Any

from ._command import create_environment, find_binary, run_command
from ._errors import UlpscopeError
from ._kernels import open_kernels
from ._options import Options
from .frontends.user_module import load_user_module


def import_function(location: str) -> Any:
    source, _, name = location.rpartition(":")
    try:
        if not source.endswith(".py"):
            return getattr(importlib.import_module(source), name)
        return getattr(load_user_module(Path(source).absolute()).module, name)
    except Exception as error:
        raise UlpscopeError(
            f"cannot import --function {location}, which must be FILE.py:NAME or MODULE:NAME: {error}"
        ) from None


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m ulpscope", add_help=False, allow_abbrev=False)
    parser.add_argument("--function")
    location = parser.parse_known_args()[0].function
    try:
        if location is None:
            os.execve(find_binary(), ["ulpscope", *sys.argv[1:]], create_environment())
        for option in ("--framework", "--device", "--signature"):
            parser.add_argument(option)
        known, arguments = parser.parse_known_args()
        options = Options(framework=known.framework, device=known.device, signature=known.signature)
        with open_kernels({"function": import_function(location)}, options) as kernel_set:
            completed = run_command([*arguments, *kernel_set.arguments], kernel_set.servers)
    except (UlpscopeError, OSError, ValueError, TypeError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    sys.stdout.write(completed.stdout)
    sys.stderr.write(completed.stderr)
    return completed.returncode


if __name__ == "__main__":
    sys.exit(main())
