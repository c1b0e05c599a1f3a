import io
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import qkern as qk
from qkern.cli import app

QKERN = Path(sys.executable).with_name("qkern")


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A folder with a messy table, and its study in `run`."""
    folder, rng = tmp_path_factory.mktemp("clinic"), np.random.default_rng(0)
    ill = np.arange(80) < 30
    table = pd.DataFrame(
        {
            "id": [f"P{k:03}" for k in range(80)],
            "Outcome": np.where(ill, "=ill", "well"),
            "dose": np.where(np.arange(80) % 9, rng.normal(size=80) + 3 * ill, np.nan).round(2),
            "[red]sex": rng.choice(["F", "M"], 80),
            "lab": ["n.d.", *rng.random(79).round(3)],
        }
    )
    table.to_csv(folder / "clinic.csv", index=False)
    (folder / "grid.toml").write_text("time = 0.25\nC = 1")
    options = [
        "--label",
        "outcome",
        "--drop",
        "LAB",
        "--grid",
        folder / "grid.toml",
        "--repeats",
        1,
    ]
    result = run(
        "study", folder / "clinic.csv", *options, "--metric", "F1", "--out", folder / "run"
    )
    assert result.exit_code == 0, result.output
    return folder, table, result.stdout


def test_the_answer_comes_first_and_the_rest_below(clinic):
    folder, _, text = clinic
    summary = qk.load_study(folder / "run").summary
    first, second = text.splitlines()[:2]
    assert first == "No evidence that a quantum kernel helps here."
    assert second.endswith(f"{100 * summary.interval[1]:+.1f}).")
    for part in [
        "F1 of class '=ill'",
        "time=0.25",
        "sqrt(N) = 8.9",
        "label 'Outcome'",
        "'id' was left out",
        "'[red]sex'",
        "median: 9.",
        str(folder / "run"),
    ]:
        assert part in text


def test_predict_matches_columns_by_name_and_answers_every_row(clinic):
    folder, table, _ = clinic
    new = table.iloc[::-1, ::-1].drop(columns="Outcome").rename(columns={"dose": "DOSE"})
    new.to_csv(folder / "new.csv", sep=";", decimal=",", index=False)
    result = run("predict", folder / "run/model.qkern", folder / "new.csv", "--keep", "id")
    found, model = pd.read_csv(io.StringIO(result.stdout)), qk.load(folder / "run/model.qkern")
    assert list(found) == ["id", "prediction", "score_well"]
    assert found["id"].tolist() == new["id"].tolist()
    np.testing.assert_allclose(found["score_well"], model.decision_function(table)[::-1], atol=1e-7)
    expected = np.where(model.predict(table) == "well", "well", "'=ill")  # not a formula
    np.testing.assert_array_equal(found["prediction"], expected[::-1])


def test_predict_gives_a_score_for_each_of_three_classes(tmp_path):
    table = pd.DataFrame({"a": [0, 1, 5, 6, 9, 10], "b": [0, 1] * 3})
    qk.save(qk.QuantumSVC(C=100).fit(table, [-1, -1, 0, 0, 1, 1]), tmp_path / "m.qkern")
    table[["b", "a"]].to_csv(tmp_path / "new.csv", index=False)
    lines = run("predict", tmp_path / "m.qkern", tmp_path / "new.csv").stdout.splitlines()
    assert lines[0] == "prediction,score_-1,score_0,score_1"
    assert [line.split(",")[0] for line in lines[1:]] == ["-1", "-1", "0", "0", "1", "1"]


def test_the_default_folder_is_named_after_the_data_and_never_reused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in (
        (0, "breast-cancer-study"),
        (1, "breast-cancer-study-2"),
        (0, "breast-cancer-study"),
    ):
        result = run("study", "breast-cancer", "--protocol", "paper", "--seed", seed)
        assert f"Saved in {name}:" in result.stdout


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "t.csv: the file is empty"),
        ("a,y\n1,x\n2,x\n", [], "t.csv: The label 'y' has only one class, 'x'"),
        ("a,y\n1,x\n2,z\n", [], "Too few rows"),
        ("a,y\n1,x\ninf,z\n", [], "Column 'a' has an infinite"),
        ("a,y\n1,x\n2,z\n", ["--label", "b"], "no column 'b'"),
        ("a,b,y\n1,1,x\n2,1,z\n", ["--label", "y", "--drop", "y"], "is the label"),
        ("y\nx\nz\nx\n", [], "at least one of features"),
        ("a,y\n1,x\n2,z\n", ["--features", "many"], "--features takes"),
        ("a,y\n1,x\n2,z\n", ["--map", "angle"], "hamiltonian, iqp, zz"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(content, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(content)
    result = run("study", "t.csv", *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert list(Path().iterdir()) == [Path("t.csv")]


def test_predict_names_a_missing_column(clinic):
    folder, table, _ = clinic
    table.drop(columns="dose").to_csv(folder / "short.csv", index=False)
    result = run("predict", folder / "run/model.qkern", folder / "short.csv")
    assert result.exit_code == 2
    assert "short.csv: There is no column 'dose'" in result.stderr


def test_a_killed_command_resumes_to_the_same_result(tmp_path):
    grid = tmp_path / "grid.toml"
    grid.write_text('subsystem_size = "all"\ntrotter_steps = [1, 3, 9]')
    arguments = ["study", "breast-cancer", "--protocol", "paper", "--grid", grid, "--out"]
    with subprocess.Popen([QKERN, *arguments, tmp_path / "killed", "--jobs", "1"]) as process:
        while process.poll() is None and len(list(tmp_path.glob("killed/*/*.npy"))) < 3:
            time.sleep(0.01)
        process.kill()
    assert "Resuming" in run(*arguments, tmp_path / "killed").stderr
    run(*arguments, tmp_path / "whole")
    resumed, whole = (qk.load_study(tmp_path / name) for name in ("killed", "whole"))
    pd.testing.assert_frame_equal(resumed.trials, whole.trials, check_exact=True)


def test_help_imports_no_numerical_library():
    code = "import sys, qkern.cli; print(*{'numpy', 'pandas', 'sklearn'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
