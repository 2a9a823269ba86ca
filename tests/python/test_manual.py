"""Runs the manual's Python examples, and its shell examples that need the package.

docs/development.md describes the conventions for an example. tests/suite/manual.rs runs the other shell examples.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[2]
PACKAGE_MARKER = "<!-- needs the Python package -->"
# A code block, with the last nonblank line before it.
CODE_BLOCK = re.compile(r"^(?:(?P<label>[^\n]+)\n+)?```(?P<language>\w+)\n(?P<content>.*?)^```$", re.M | re.S)
FILE_LABEL = re.compile(r"`(\S+)`:")


def list_code_blocks(page: Path) -> list[tuple[str, str, str]]:
    """Returns the label, language and content of each code block."""
    return CODE_BLOCK.findall(page.read_text(encoding="utf-8"))


def is_example(label: str, language: str) -> bool:
    return label == PACKAGE_MARKER or (language == "python" and not FILE_LABEL.fullmatch(label))


def list_pages_with_examples() -> list[Path]:
    pages = [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]
    pages = [page for page in pages if any(is_example(*block[:2]) for block in list_code_blocks(page))]
    assert pages, f"no page in {REPOSITORY_ROOT} has a Python example"
    return pages


def run_example(language: str, content: str, working_directory: Path) -> str:
    """Runs an example with no GPU, asserts its exit status, and returns its standard output."""
    if language == "python":
        command, expected_status = [sys.executable, "-c", content], 0
    else:
        assert content.count("\n") == 1, f"a shell example that needs the package must be one line:\n{content}"
        command, expected_status = ["bash", "-c", content], int(content.partition(" # exits ")[2] or 0)
    search_path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": search_path, "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(command, cwd=working_directory, env=environment, capture_output=True, text=True)
    assert result.returncode == expected_status, f"{content}\n{result.stdout}\n{result.stderr}"
    return result.stdout


@pytest.mark.parametrize("page", list_pages_with_examples(), ids=lambda page: page.name)
def test_examples_pass(page: Path, tmp_path: Path) -> None:
    previous_output = None
    for label, language, content in list_code_blocks(page):
        if file_label := FILE_LABEL.fullmatch(label):
            (tmp_path / file_label[1]).write_text(content, encoding="utf-8")
        elif language == "text" and previous_output is not None:
            # `in` consumes the iterator, so the lines must appear in order.
            output_lines = iter(previous_output.splitlines())
            for expected_line in content.splitlines():
                assert expected_line.strip() == "..." or expected_line in output_lines, previous_output
        previous_output = run_example(language, content, tmp_path) if is_example(label, language) else None
