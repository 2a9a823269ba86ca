"""Shows where the time of one command goes, cold and then warm: `python3 benches/phases.py compare --ops exp`."""

import shlex
import sys
import tempfile
from pathlib import Path

from runner import format_phases, run_command


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        for label in ("Cold", "Warm"):
            outcome = run_command(shlex.join(sys.argv[1:]), Path(name))
            if outcome.status > 1:
                sys.exit(outcome.stderr)
            print(f"{label}:\n\n{format_phases(outcome)}\n")


if __name__ == "__main__":
    main()
