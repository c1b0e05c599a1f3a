import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from reproductions.hyperparameter_study import data, experiments, figures
from reproductions.hyperparameter_study.report import write_report

GRID = experiments.FULL_GRID | {
    "time": np.array([0.25, 0.5, 2, 32]),
    "trotter_steps": [1, 9],
    "subsystem_size": [1, "n"],
    "gamma": np.array([0.1, 1]),
    "C": [1, 100],
}


def test_a_small_run_judges_every_claim(tmp_path, monkeypatch):
    def rows(count, seed):
        X, y = make_classification(count, 5, flip_y=0, n_redundant=0, random_state=seed)
        return pd.DataFrame(X), pd.Series(y)

    monkeypatch.setattr(experiments, "RELABELLED_ROWS", 30)
    monkeypatch.setattr(figures.Figure, "savefig", lambda _, path, dpi: path.touch())
    results = experiments.run({data.PHONEME: rows(60, 0), data.FASHION: rows(40, 1)}, GRID, 1, 1)
    claims = {row.split(" | ")[0][2:]: row for row in write_report(results, tmp_path).split("\n")}
    for claim in ["g rises with t", "The two inner kernels agree"]:
        assert claim in claims
    assert claims["Dropping correlated features changes four data sets"].endswith(
        "not reproduced |"
    )
    table = results.relabelled.query("t == 0.5").set_index(["alpha", "K", "angle"])["g"].unstack()
    assert (table["t"] > table["t/2"]).all()
    assert len(list(tmp_path.glob("*.png"))) == 9


def test_without_a_folder_data_come_from_openml_and_uci(monkeypatch):
    asked = []

    def read(source):
        asked.append(source)
        return pd.DataFrame({"pixel": range(10), "class": range(10)})

    monkeypatch.setattr(data.qk, "read_table", read)
    monkeypatch.setattr(data.pd, "read_csv", read)
    assert data.load(data.FASHION, None)[1].tolist() == [0, 3]
    assert len(data.load(11, None)[0]) == 10
    assert asked == ["openml:40996", "https://archive.ics.uci.edu/static/public/519/data.csv"]
