"""Printing to streams whose encoding lacks a character."""

import io
import sys

import numpy as np
import pandas as pd
import pytest

from qkern.cli import app

pytestmark = pytest.mark.usefixtures("_lean_studies")

NAME = "IFN-\N{GREEK SMALL LETTER GAMMA}"
ESCAPED = rb"IFN-\u03b3"


@pytest.fixture
def run_in_cp1252(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    y = np.arange(40) % 2
    table = pd.DataFrame({NAME: rng.normal(size=40) + y, "dose": rng.normal(size=40), "y": y})
    table.to_csv("t.csv", index=False)

    def run(*arguments):
        out, err = (io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2))
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            with pytest.raises(SystemExit) as ending:
                app(list(arguments))
        return ending.value.code, out.buffer.getvalue(), err.buffer.getvalue()

    return run


def test_a_result_names_the_column_by_its_code(run_in_cp1252, tmp_path):
    (tmp_path / "grid.toml").write_text("time = 0.25\nC = 1")
    options = "--protocol", "paper", "--grid", "grid.toml", "--out", NAME
    status, out, _ = run_in_cp1252("study", "t.csv", *options)
    assert status == 0
    assert out.count(ESCAPED) >= 2  # the column and the folder
    status, out, _ = run_in_cp1252("report", NAME)
    assert status == 0
    assert ESCAPED in out


@pytest.mark.parametrize("arguments", [["--label", f"{NAME}2"], [f"--{NAME}"]])
def test_so_does_an_error(arguments, run_in_cp1252):
    status, _, err = run_in_cp1252("study", "t.csv", *arguments)
    assert status == 2
    assert ESCAPED in err
