"""Wide tables, long files, a memory budget and a cluster."""

import gzip
import io
import tracemalloc

import numpy as np
import pandas as pd
import psutil
import pytest
from commands import run
from distributed import Client, LocalCluster, get_task_stream
from reading import read_file

import qkern as qk
from qkern.data import delimited, formats
from qkern.data.layout import guess_header
from qkern.data.reading import read_parts
from qkern.studies.results import folder

pytestmark = pytest.mark.usefixtures("_lean_studies")


def test_study_and_align_take_wide_data(tmp_path, rng, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = np.arange(60) % 2
    pd.DataFrame(rng.normal(size=(60, 40)) + y[:, None]).add_prefix("f").assign(y=y).to_csv(
        "t.csv", index=False
    )
    assert run("study", "t.csv", "--features", "all", "--protocol", "paper").exit_code == 0
    result = qk.load_study("t-study")
    assert set(result.trials["subsystem_size"]) == {1, 41}
    assert result.trials.groupby("subsystem_size")["cv_score"].max().min() > 0.9
    aligned = run("align", "t.csv", "--features", "all", "--steps", 3).stdout
    assert "40 qubits, 160 weights, 3 steps" in aligned
    assert "Only neighbours are entangled" in aligned


@pytest.mark.parametrize(("precision", "error"), [("double", 1e-12), ("single", 1e-5)])
def test_states_stay_within_the_budget(precision, error, rng):
    X, budget = rng.normal(size=(90, 14)), 8e6  # for 24 MB of states
    expected = qk.FidelityKernel(qk.IQP(0.1))(X)
    kernel = qk.FidelityKernel(qk.IQP(0.1), engine=qk.Statevector(int(budget), precision))
    kernel(X[:40], X[40:])
    tracemalloc.start()
    gram, peak = kernel(X), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * budget  # the products' scratch is fixed, and small beside a real budget
    np.testing.assert_allclose(gram, expected, atol=error)
    assert (np.abs(gram - expected).max() > 1e-9) == (precision == "single")
    assert kernel.explain(X).error == error * (precision == "single")


@pytest.fixture(scope="module")
def trained():
    """A long table, and the model of its study."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=900).round(3), "kind": rng.choice(["x", "y"], 900)})
    return table, qk.study(table, table["a"] > 0, None, {"time": 0.25, "C": 1}, "paper").model


@pytest.mark.parametrize("name", ["new.csv", "new.csv.gz", "new.parquet"])
def test_predictions_in_parts_are_those_of_the_whole(name, trained, tmp_path, monkeypatch):
    table, model = trained[0].copy(), trained[1]
    qk.save(model, tmp_path / "model.qkern")
    table.insert(0, "id", [f'{k:04}\n"line" two' for k in range(900)])
    table.loc[[5, 800], "kind"] = "new"
    text = "An export\n" + table.to_csv(index=False, sep=";", decimal=",").replace(
        '\n"0700', '\n\n"0700'
    )
    if name.endswith("parquet"):
        table.to_parquet(tmp_path / name)
    else:
        (tmp_path / name).write_bytes(
            gzip.compress(text.encode()) if "gz" in name else text.encode()
        )
    command = "predict", tmp_path / "model.qkern", tmp_path / name, "--keep", "id"
    whole = run(*command)
    monkeypatch.setattr(delimited, "PART_CHARACTERS", 5000)
    monkeypatch.setattr(formats, "PART_CELLS", 500)
    assert len(list(read_parts(tmp_path / name, guess_header))) > 3
    streamed = run(*command)
    assert (streamed.stdout, streamed.stderr) == (whole.stdout, whole.stderr)
    assert pd.read_csv(io.StringIO(streamed.stdout))["id"].dropna().tolist() == table["id"].tolist()
    assert f"in 2 of {900 if name.endswith('parquet') else 901} new rows" in streamed.stderr


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n" + "1,2\n" * 900 + ",\n" * 3000,
        "a,b\n\n" + "1,2\n\n" * 900,
        "a,b\n" + '1,5" nail\n' + '2,"two\nlines"\n' * 600,
        "a,b\n" + "1,x\n" * 600 + '2,"' + 'a ""long"" cell\n' * 300 + '"\n' + "3,y\n" * 600,
        "id,b\n" + "k,1\n" * 198 + "Total,2\n" + "k,3\n" * 900,
        "a;b\n" + "1,250;1\n" * 220 + "0,5;2\n" * 900,
    ],
    ids=["empty end", "double spaced", "inches", "long cell", "not a total", "late decimal"],
)
def test_parts_join_up_to_the_whole_table(text, tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text(text)
    whole = read_file(tmp_path / "t.csv")
    monkeypatch.setattr(delimited, "PART_CHARACTERS", 1000)
    assert len(list(read_parts(tmp_path / "t.csv", guess_header))) > 1
    pd.testing.assert_frame_equal(read_file(tmp_path / "t.csv"), whole)


def test_columns_that_only_their_place_names_are_never_shifted(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text(",1,2\n" * 1500 + "0,1,2\n" * 300)
    monkeypatch.setattr(delimited, "PART_CHARACTERS", 2000)
    for part in read_parts(tmp_path / "t.csv", guess_header):
        assert part.cells[2].unique().to_pylist() == ["2"]


def test_a_fault_in_a_later_part_is_named_by_its_line(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("a,b\n" + "1,2\n" * 3000 + "1,2,3\n" + "1,2\n" * 100)
    monkeypatch.setattr(delimited, "PART_CHARACTERS", 2000)
    with pytest.raises(qk.InputError, match="line 3002 has 3 cells, but the header on line 1"):
        list(read_parts(tmp_path / "t.csv", guess_header))


def test_a_cluster_that_loses_a_worker_gives_the_same_study(tmp_path, monkeypatch):
    options = ["study", "breast-cancer", "--protocol", "paper", "--grid"]
    (tmp_path / "grid.toml").write_text("trotter_steps = [1, 2, 3, 4]\ngamma = 1\nC = [1, 100]")
    run(*options, tmp_path / "grid.toml", "--out", tmp_path / "here")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, **settings) as cluster,
        Client(cluster) as client,
    ):
        victim, kept, keep = (
            psutil.Process(min(client.run(lambda: psutil.Process().pid).values())),
            [],
            folder.StudyFolder.keep,
        )

        def keep_and_kill(*arguments):
            keep(*arguments)
            kept.append(victim.is_running())
            if len(kept) == 10:
                victim.kill()

        monkeypatch.setattr(folder.StudyFolder, "keep", keep_and_kill)
        with get_task_stream(client) as stream:
            result = run(
                *options,
                tmp_path / "grid.toml",
                "--out",
                tmp_path / "there",
                "--scheduler",
                cluster.scheduler_address,
            )
    assert (result.exit_code, kept[0], kept[-1]) == (0, True, False)
    assert len(stream.data) >= len(kept)
    here, there = (qk.load_study(tmp_path / name) for name in ("here", "there"))
    assert here.summary == there.summary
    pd.testing.assert_frame_equal(here.trials, there.trials, check_exact=True)
    pd.testing.assert_frame_equal(here.classical_trials, there.classical_trials, check_exact=True)
