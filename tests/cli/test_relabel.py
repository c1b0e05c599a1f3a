import io

import numpy as np
import pandas as pd
import pytest
from commands import run
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

import qkern as qk


@pytest.mark.parametrize(
    ("options", "kernel"),
    [
        ("", qk.ProjectedKernel(qk.HamiltonianEvolution(1.0), 5)),
        (
            "--time 2 --subsystem-size 2 --gamma 3",
            qk.ProjectedKernel(qk.HamiltonianEvolution(2.0), 2, gamma=3),
        ),
        ("--map IQP", qk.ProjectedKernel(qk.IQP(0.5), 4)),
    ],
)
def test_the_table_keeps_its_features_and_gets_the_librarys_labels(options, kernel):
    table, original = (
        pd.read_csv(io.StringIO(run("relabel", "iris", *options.split()).stdout)),
        qk.read_table("iris"),
    )
    X = scale(original.iloc[:, :-1])
    pd.testing.assert_frame_equal(table.iloc[:, :-1], original.iloc[:, :-1])
    np.testing.assert_array_equal(table["species"], qk.relabel(rbf_kernel(X), kernel(X), 0))


def test_a_file_is_written_once_and_holds_no_formula(tmp_path, rng):
    table = pd.DataFrame({"=a": rng.random(30), "b": rng.choice(["x", "y"], 30), "y": [0, 1] * 15})
    table.to_csv(tmp_path / "t.csv", index=False)
    assert run("relabel", tmp_path / "t.csv", "--out", tmp_path / "new.csv").exit_code == 0
    assert (tmp_path / "new.csv").read_text().startswith("'=a,b=y,y\n")
    before = (tmp_path / "t.csv").read_bytes()
    assert run("relabel", tmp_path / "t.csv", "--out", tmp_path / "t.csv").exit_code == 2
    assert (tmp_path / "t.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--bandwidth 1", "not 'bandwidth'"),
        ("--subsystem-size 9", "On 5 qubits"),
        ("--gamma 0", "gamma"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    result = run("relabel", "iris", *options.split())
    assert result.exit_code == 2
    assert message in result.stderr
