"""Prints the fraction of each published f64 worst error that the default search reaches.

Further arguments go to `compare`, such as `--seed 1`. The exit status is 1 if a fraction is under the goal.
"""

import csv
import shlex
import sys
import tempfile
from pathlib import Path

from runner import run_command

PUBLISHED_INPUTS = Path(__file__).resolve().parent.parent / "tests/data/published-worst-cases.csv"
GOAL_FRACTION = 0.995


def main() -> None:
    with PUBLISHED_INPUTS.open() as file:
        cases = [case for case in csv.DictReader(file) if case["dtype"] == "f64"]
    # Of an op's cases, the last one is kept, which has the largest error.
    published = dict(sorted((case["op"], float(case["h100_ulp"])) for case in cases))
    options = f"--ops {','.join(published)} --dtype f64 --paths precise --no-timing --json {shlex.join(sys.argv[1:])}"
    with tempfile.TemporaryDirectory() as name:
        outcome = run_command(f"compare {options}", Path(name))
    rows = outcome.read_rows()
    searches = [span["end"] - span["start"] for span in outcome.spans if span["name"] == "search"]
    print("| op | published ULP | found | fraction | sweep s | search s | at |\n| :-- |" + " --: |" * 5 + " :-- |")
    for row, search_seconds in zip(rows, searches, strict=True):
        op, found = row["op"], row["max_ulp"]
        print(
            f"| {op} | {published[op]} | {found:.6g} | {found / published[op]:.2%} | {row['sweep_seconds']:.2f} "
            f"| {search_seconds:.2f} | {' '.join(row['worst_x'])} |"
        )
    reached = {row["op"] for row in rows if row["max_ulp"] >= GOAL_FRACTION * published[row["op"]]}
    if missed := sorted(published.keys() - reached):
        sys.exit(f"under {GOAL_FRACTION:.1%}: {', '.join(missed)}")


if __name__ == "__main__":
    main()
