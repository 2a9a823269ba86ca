"""Stored runs, data frames, notebook display, and the content of the wheel."""

import importlib.metadata
import math
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from ulpscope import UlpscopeError, load_run, measure_accuracy

PUBLISHED_RUN = Path(__file__).parents[2] / "reports/h100"


def test_saved_run_loads_unchanged(tmp_path: Path) -> None:
    row = measure_accuracy(np.sqrt, "sqrt", dtype="f16", name="numpy-sqrt")
    row.run.save(tmp_path / "run")
    assert (tmp_path / "run/README.md").exists()
    run = load_run(tmp_path / "run")
    assert [loaded.fields for loaded in run.rows] == [row.fields]
    assert "sqrt f16: all 65,536 inputs" in str(run)
    assert "numpy-sqrt" in str(run)
    with pytest.raises(UlpscopeError, match="already contains results"):
        run.save(tmp_path / "run")
    run.save(tmp_path / "run", overwrite=True)


def test_damaged_run_is_an_error(tmp_path: Path) -> None:
    with pytest.raises(UlpscopeError, match="does not exist"):
        load_run(tmp_path)
    (tmp_path / "results.json").write_text('{"format": 2}')
    with pytest.raises(UlpscopeError, match="is damaged"):
        load_run(tmp_path)


def test_published_run_converts_to_data_frames() -> None:
    run = load_run(PUBLISHED_RUN)
    pandas_frame, polars_frame = run.to_pandas(), run.to_polars()
    assert pandas_frame.shape == polars_frame.shape
    assert len(polars_frame) == len(run.rows) > 100
    assert polars_frame["max_ulp"].to_list() == [row.max_ulp for row in run.rows]
    assert pandas_frame["max_ulp"].dtype == pandas_frame["worst_x"].dtype == pandas_frame["max_abs"].dtype == float
    assert not any(name.startswith(("Object", "List")) for name in map(str, polars_frame.dtypes))


def test_infinite_statistic_is_a_float() -> None:
    row = measure_accuracy(lambda x: np.full_like(x, np.nan), "x", input_range=(1, 1))
    assert row.to_polars()["max_ulp_ftz"].item() == row.to_pandas()["max_ulp_ftz"].item() == math.inf


def test_html_escapes_names_and_rounds_errors_up() -> None:
    row = measure_accuracy(lambda x: x + x.dtype.type(1), "x+1/3", input_range=(1, 1))
    assert row.max_ulp == pytest.approx(2**24 / 3)
    assert "<td>&lt;lambda&gt;</td>" in row._repr_html_()
    assert "<td>5.593e+06</td>" in row.run._repr_html_()


def test_wheel_contains_the_binary_the_type_marker_and_the_licences() -> None:
    file_names = {file.name for file in importlib.metadata.files("ulpscope") or ()}
    assert {"py.typed", "LICENSE", "NOTICE.txt", "LGPL-3.0.txt", "GPL-3.0.txt"} <= file_names
    # With no environment variables and no home directory, only the wheel's extra can supply NVRTC.
    command = [f"{sysconfig.get_path('scripts')}/ulpscope", "doctor", "--json"]
    doctor = subprocess.run(command, env={"HOME": "/missing", "PATH": "/missing"}, capture_output=True, text=True)
    assert f"{sysconfig.get_path('purelib')}/nvidia/" in doctor.stdout
