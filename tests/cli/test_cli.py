import io
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from commands import run

import qkern as qk

QKERN = Path(sys.executable).with_name("qkern")


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A folder with a messy table, and its study in `run`."""
    folder, rng = tmp_path_factory.mktemp("clinic"), np.random.default_rng(0)
    ill = np.arange(80) < 30
    table = pd.DataFrame(
        {
            "id": [f"{k:05}" for k in range(80)],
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
    found, model = (
        pd.read_csv(io.StringIO(result.stdout), dtype={"id": str}),
        qk.load(folder / "run/model.qkern"),
    )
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


@pytest.mark.usefixtures("_lean_studies")
def test_the_default_folder_is_named_after_the_data_and_never_reused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("grid.toml").write_text('time = 0.25\nbasis = "inner"\nC = 1')
    quick = "--protocol", "paper", "--grid", "grid.toml"
    for seed, name in (
        (0, "breast-cancer-study"),
        (1, "breast-cancer-study-2"),
        (0, "breast-cancer-study"),
    ):
        result = run("study", "breast-cancer", *quick, "--seed", seed)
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
        ("a,y\n1,x\n2,z\n", ["--map", "spiral"], "hamiltonian, iqp, zz"),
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
    grid.write_text('subsystem_size = "all"\ngamma = 1\nC = [1, 100]')
    arguments = ["study", "breast-cancer", "--protocol", "paper", "--grid", grid, "--out"]
    with subprocess.Popen([QKERN, *arguments, tmp_path / "killed", "--jobs", "1"]) as process:
        while process.poll() is None and len(list(tmp_path.glob("killed/**/*.npy"))) < 3:
            time.sleep(0.01)
        process.kill()
    assert "Resuming" in run(*arguments, tmp_path / "killed").stderr
    run(*arguments, tmp_path / "whole")
    resumed, whole = (qk.load_study(tmp_path / name) for name in ("killed", "whole"))
    pd.testing.assert_frame_equal(resumed.trials, whole.trials, check_exact=True)


def test_workers_end_with_a_killed_command(tmp_path):
    """Five jobs run in processes. There is memory for only two, since each is slow to start."""
    code = (
        "import qkern.cli, qkern.studies.contest.runner as r; "
        "r.free_memory = lambda: 2.9 * r._WORKER_BYTES; qkern.cli.app()"
    )
    command = [sys.executable, "-c", code, "study", "wine", "--jobs", "5", "--out", tmp_path]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not list(tmp_path.glob("**/*.npy")):
            time.sleep(0.05)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()

    def is_alive(worker):
        try:
            return worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert len(workers) >= 2
    deadline = time.monotonic() + 10
    while any(map(is_alive, workers)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(map(is_alive, workers))


def test_predict_reports_unknown_values_and_empty_rows(clinic):
    folder = clinic[0]
    (folder / "odd.csv").write_text("[red]sex,dose\nF,1\n,\nAverage,2\n")
    result = run("predict", folder / "run/model.qkern", folder / "odd.csv")
    assert [line == "," for line in result.stdout.splitlines()] == [False, False, True, False]
    assert "got no prediction: 1" in result.stderr
    assert "such as 'Average', in 1 of 3 new rows" in result.stderr


@pytest.mark.usefixtures("_lean_studies")
def test_files_without_headers_are_matched_by_position(tmp_path, rng, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(rng.normal(size=(60, 3)))
    table.insert(0, "label", np.where(table[0] > 0, "+", "-"))
    for name, part in ("all", table), ("features", table.iloc[:, 1:]), ("few", table.iloc[:, 2:]):
        part.to_csv(f"{name}.csv", header=False, index=False)
    run("study", "all.csv", "--label", "column1", "--protocol", "paper", "--out", "run")
    whole, features, few = (
        run("predict", "run/model.qkern", f"{n}.csv") for n in ("all", "features", "few")
    )
    assert features.stdout == whole.stdout
    assert (pd.read_csv(io.StringIO(whole.stdout))["prediction"] == table["label"]).mean() > 0.9
    assert "no header and 2 columns" in few.stderr


def test_align_compares_stores_and_predicts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = qk.make_cosets([(0, 1), (1, 2), (2, 3)], random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(side=np.where(y > 0, "Up", "Down"))
    table[:96].to_csv("cosets.csv", index=False)
    table[96:].replace({"Up": "up"}).iloc[:, ::-1].to_csv("test.csv", index=False)
    circuit = ["--map", "covariant", "--ansatz", "graph", "--edges", "0-1,1-2,2-3"]
    result = run(
        "align",
        "cosets.csv",
        "--test",
        "test.csv",
        *circuit,
        "--optimizer",
        "spsa",
        "-k",
        8,
        "--steps",
        58,
    )
    assert result.stdout.startswith("Balanced accuracy: 100.0% trained")

    summary = json.loads(Path("cosets-alignment/summary.json").read_text())
    history = pd.read_parquet("cosets-alignment/history.parquet")
    assert summary["queries"] == history["queries"].iloc[-1]
    assert summary["full_kernel_queries"] == 58 * 2 * summary["fit_queries"] == 58 * 96 * 95
    assert summary["improved"]
    assert Path("cosets-alignment/loss.png").read_bytes().startswith(b"\x89PNG")
    predicted = run("predict", "cosets-alignment/model.qkern", "test.csv").stdout
    assert pd.read_csv(io.StringIO(predicted))["prediction"].tolist() == table["side"][96:].tolist()


def test_align_leaves_out_test_rows_of_a_training_group(tmp_path, rng, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grades = rng.choice(["1", "2", "X"], 100)
    table = pd.DataFrame({"site": np.arange(100) // 4, "grade": grades, "a": rng.random(100)})
    table["y"] = np.arange(100) % 2
    table[:62].to_csv("train.csv", index=False)
    table[62:].assign(grade=["X", *["2"] * 36, "9"], notes="n.d.").to_csv("test.csv", index=False)
    text = run("align", "train.csv", "--test", "test.csv", "--group", "site", "--steps", 2).stdout
    assert "with 36 held-out rows" in text
    assert "such as '9', in 1 of 36" in text


def test_an_interrupted_rerun_leaves_finished_results(tmp_path, monkeypatch):
    def press(*_):
        raise KeyboardInterrupt

    run("align", "iris", "--steps", 2, "-k", "all", "--out", tmp_path)
    before = (tmp_path / "summary.json").read_text()
    assert json.loads(before)["queries"] == json.loads(before)["full_kernel_queries"]
    monkeypatch.setattr("qkern.alignment.objective.Objective.value_and_gradient", press)
    text = run("align", "iris", "--steps", 2, "-k", "all", "--out", tmp_path).stdout
    assert "interrupted" in text
    assert (tmp_path / "summary.json").read_text() == before


def test_align_holds_out_a_fifth_by_default(tmp_path):
    result = run(
        "align",
        "iris",
        "--kernel",
        "projected",
        "--ansatz",
        "bandwidths",
        "--steps",
        10,
        "--out",
        tmp_path,
    )
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["training_rows"], summary["test_rows"]) == (120, 30)
    assert min(summary[name]["roc_auc"] for name in ("untrained", "trained", "classical")) > 0.95
    assert "F1 is the mean over classes" in result.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-k", 500], "is 500, but the data have only 120 rows"),
        (["-k", 2], "too few to hold all 3 classes"),
        (["--ansatz", "graph"], "goes with --edges"),
        (["--ansatz", "graph", "--edges", "0-9"], "from 0 to 3, not 9"),
        (["--test", "iris"], "share its group were left out: 150"),
        (["--test", "wine"], "wine: There is no column 'sepal length"),
    ],
)
def test_align_names_bad_options(options, message, tmp_path):
    result = run("align", "iris", *options, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert result.exit_code == 2
    assert message in result.stderr


def test_help_imports_no_numerical_library():
    code = "import sys, qkern.cli; print(*{'numpy', 'pandas', 'sklearn'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_a_worker_whose_study_died_while_it_started_ends():
    with subprocess.Popen([sys.executable, "-c", ""]) as study:
        pass
    code = (
        f"import time, qkern.studies.contest.runner as r; r._end_with({study.pid}); time.sleep(30)"
    )
    worker = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)
    assert (worker.returncode, worker.stderr) == (1, b"")
