"""Runs ulpscope as a user does, and measures the whole command. `ULPSCOPE_BINARY` overrides the one on the PATH."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BINARY = os.path.abspath(os.environ["ULPSCOPE_BINARY"]) if "ULPSCOPE_BINARY" in os.environ else "ulpscope"


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    start_time: float
    seconds: float
    # The peak of the largest process.
    memory_mib: int
    # The records of ULPSCOPE_TRACE.
    spans: list[dict[str, Any]]

    def read_rows(self) -> list[dict[str, Any]]:
        """The measured rows of `compare --json`. Raises RuntimeError if the command failed."""
        if self.status != 0:
            raise RuntimeError(f"ulpscope exited with status {self.status}: {self.stderr.strip()[-300:]}")
        return [row for row in json.loads(self.stdout)["rows"] if row["status"] == "ok"]


def has_gpu() -> bool:
    evaluation = subprocess.run([BINARY, "eval", "abs", "1", "--json"], capture_output=True, check=True).stdout
    return not json.loads(evaluation)["rows"][0]["emulated"]


def run_command(command: str, directory: Path, is_cold: bool = False) -> Outcome:
    """Runs `command` in `directory`, which also holds the cache of compiled kernels. `is_cold` uses an empty one."""
    cache_directory, trace_file = directory / "cache", directory / "trace.jsonl"
    if is_cold:
        shutil.rmtree(cache_directory, ignore_errors=True)
    trace_file.write_text("")
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start_time = time.time()
        process = subprocess.Popen(
            [BINARY, *shlex.split(command), *(["--overwrite"] if "--out" in command else [])],
            cwd=directory,
            env={**os.environ, "XDG_CACHE_HOME": str(cache_directory), "ULPSCOPE_TRACE": str(trace_file)},
            stdout=stdout,
            stderr=stderr,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.time() - start_time
        stdout.seek(0)
        stderr.seek(0)
        # A killed worker may leave a part of a line.
        spans = [json.loads(line) for line in trace_file.read_text().splitlines() if line.endswith("}")]
        status = os.waitstatus_to_exitcode(status)
        return Outcome(status, stdout.read(), stderr.read(), start_time, seconds, usage.ru_maxrss >> 10, spans)


def format_phases(outcome: Outcome) -> str:
    """A Markdown table of the spans by name. They nest, and those of different threads overlap."""
    lines = ["| phase | count | total ms | longest ms | from ms | to ms |", "| :-- | --: | --: | --: | --: | --: |"]
    for name in dict.fromkeys(span["name"] for span in sorted(outcome.spans, key=lambda span: span["start"])):
        spans = [span for span in outcome.spans if span["name"] == name]
        durations = [span["end"] - span["start"] for span in spans]
        first, last = min(span["start"] for span in spans), max(span["end"] for span in spans)
        seconds = [sum(durations), max(durations), first - outcome.start_time, last - outcome.start_time]
        lines.append(f"| {name} | {len(spans)} | {' | '.join(f'{1e3 * value:.0f}' for value in seconds)} |")
    return "\n".join([*lines, f"| whole command | 1 | {1e3 * outcome.seconds:.0f} | | | |"])
