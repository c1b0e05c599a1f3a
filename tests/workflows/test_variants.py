"""Preprocessing variants, orders of the features, diagnostics and controls."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import MinMaxScaler

import qkern as qk
from qkern.studies.results import folder

X, Y = load_wine(return_X_y=True, as_frame=True)
X, Y = X[Y < 2], Y[Y < 2]
GRID = {"time": [0.25, 1], "gamma": 1, "C": [1, 100]}


def test_variant_a_drops_the_later_of_two_correlated_features():
    strong = np.triu(X.corr().abs() > 0.75, 1).any(axis=0)
    kept = qk.Preprocessor(max_correlation=0.75).fit(X, Y).get_feature_names_out()
    assert 0 < strong.sum() < 5
    assert kept.tolist() == X.columns[~strong].tolist()


def test_variant_b_is_scikit_learns_scaler_and_pca():
    prepare = qk.Preprocessor(3, clip=False, pca=True).fit(X[:100], Y[:100])
    scaler = MinMaxScaler().fit(X[:100])
    expected = PCA(3).fit(scaler.transform(X[:100])).transform(scaler.transform(X))
    np.testing.assert_allclose(prepare.transform(X), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("protocol", "preprocessing", "first", "count"),
    [
        ("paper", "uncorrelated", "alcohol", 2),
        ("nested", "pca", "PC1", 2),
        ("paper", "none", "alcohol", 4),
    ],
)
@pytest.mark.usefixtures("_lean_studies")
def test_each_variant_gives_a_model_that_saves(protocol, preprocessing, first, count, tmp_path):
    options = {"n_features": count, "repeats": 1, "preprocessing": preprocessing}
    result = qk.study(X.iloc[:, :4], Y, None, {"time": 0.1, "C": 10}, protocol, **options)
    assert len(result.summary.data.features) == count
    assert result.summary.data.features[0] == first
    qk.save(result.model, tmp_path / "model.qkern")
    assert qk.load(tmp_path / "model.qkern").score(X, Y) == result.model.score(X, Y) > 0.8


def test_an_order_of_the_features_is_that_of_the_columns():
    rows = X.iloc[:, :3] / X.iloc[:, :3].std()
    orders = GRID | {"feature_order": "all"}
    every = qk.study(rows, Y, None, orders, "paper", preprocessing="none").trials
    one = qk.study(rows.iloc[:, [2, 0, 1]], Y, None, GRID, "paper", preprocessing="none").trials
    assert every["feature_order"].nunique() == 6
    chosen = every[every["feature_order"] == "2 0 1"]
    np.testing.assert_allclose(chosen[["cv_score", "gd_rbf"]], one[["cv_score", "gd_rbf"]], 1e-5)


def test_diagnostics_are_those_of_the_public_functions():
    result = qk.study(X, Y, grid=GRID, n_features=3, repeats=1)
    rows, kernel = result.model["prepare"].transform(X), result.model["svc"].kernel_
    found, g = result.diagnosis, result.summary.geometric_difference
    assert g.kernel in ("rbf", "laplacian")
    classical = pairwise_kernels(rows, metric=g.kernel, gamma=g.gamma)
    for profile, gram in (found.quantum, kernel(rows)), (found.classical, classical):
        np.testing.assert_allclose(profile.eigenvalues, qk.eigenvalues(gram), 1e-3, 1e-10)
        assert profile.dimension == pytest.approx(qk.approximate_dimension(gram))
        assert profile.complexity == pytest.approx(
            qk.model_complexity(gram, Y, profile.regularization)
        )
    assert (
        found.concentration.shots
        == qk.concentration(qk.FidelityKernel(kernel.feature_map)(rows)).shots
    )
    assert sum(found.histogram) == len(X) * (len(X) - 1) // 2
    chosen = pd.Series(result.summary.recommended)
    own = result.trials[(result.trials[chosen.index] == chosen).all(axis=1)]
    np.testing.assert_allclose(own["gd_nearest"], [g.value] * 5, 1e-3)


@pytest.mark.usefixtures("_no_side_figures")
def test_controls_are_added_to_a_finished_study_and_tell_signal_from_none(tmp_path, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(300, 6))
    arguments = rows, rows[:, 0] > 0, None, GRID, "nested"
    plain = qk.study(*arguments, repeats=1, out=tmp_path)
    assert "shuffled labels" not in (tmp_path / "report.html").read_text(encoding="utf-8")

    searches, keep = set(), folder.StudyFolder.keep
    monkeypatch.setattr(
        folder.StudyFolder,
        "keep",
        lambda *given: (searches.add(given[1].split("/")[0]), keep(*given)),
    )
    result = qk.study(*arguments, repeats=1, out=tmp_path, controls=True)
    shuffled, planted = result.controls.values()
    assert searches == {"shuffled", "planted"}
    assert result.summary == plain.summary
    assert (shuffled.verdict, planted.verdict) == ("no_evidence", "quantum_better")
    assert planted.quantum_score > planted.classical_score + 0.1
    assert (
        max(shuffled.quantum_score, shuffled.classical_score) < 0.7 < result.summary.quantum_score
    )
    assert qk.load_study(tmp_path).controls == result.controls
    assert json.loads((tmp_path / "controls.json").read_text()).keys() == searches
    assert "On planted labels" in str(result)
    assert "shuffled labels" in (tmp_path / "report.html").read_text(encoding="utf-8")
