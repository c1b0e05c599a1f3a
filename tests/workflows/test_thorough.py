"""Studies with trained kernels."""

import numpy as np
import pandas as pd

import qkern as qk
from qkern.studies.families import trained


def table(seed, n_rows=60):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    return X, (X["a"] + 0.3 * rng.normal(size=n_rows) > 0).astype(int)


def test_trained_kernels_compete_and_are_scored_on_rows_that_they_have_not_seen(
    monkeypatch, tmp_path
):
    monkeypatch.setattr(trained, "STEPS", 4)
    monkeypatch.setattr(trained, "EVALUATIONS", 100)
    sizes, learn = [], trained.Trained.learn

    def counting(self, X, y):
        sizes.append(len(X))
        return learn(self, X, y)

    monkeypatch.setattr(trained.Trained, "learn", counting)
    X, y = table(0)
    held_out = table(1, n_rows=30)
    result = qk.study(X, y, effort="thorough", test=held_out, n_jobs=1, out=tmp_path / "run")

    names = " ".join(result.leaderboard["name"])
    for name in ("trained bandwidths", "trained ansatz", "trained mixture", "circuit search"):
        assert name in names
    # Only the diagnosis, which shows no score, learns from more than the 60 training rows.
    assert [size for size in sizes if size > 60] == [90]
    assert min(sizes) == 48  # an inner fit
    assert result.verdict != "quantum_better"
    np.testing.assert_array_equal(
        qk.load_study(tmp_path / "run").model.predict(X), result.model.predict(X)
    )
