from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from grids import grid_candidate
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import qkern as qk
from qkern.data.clusters import find_clusters
from qkern.data.examples import Examples
from qkern.studies.contest.rounds import Round
from qkern.studies.contest.sampling import cap_rows, draw_folds
from qkern.studies.contest.tally import Tally
from qkern.studies.families.baselines import Boosting, Forest, Logistic
from qkern.studies.metrics import Metric, probability_margins
from qkern.studies.models import recommend
from qkern.studies.results.verdict import half_width, verdict
from qkern.studies.splits import Fit, Split
from qkern.svm import class_scores


@pytest.mark.parametrize(
    ("name", "map_name", "count"),
    [("full", "hamiltonian", 76_050), ("reduced", "hamiltonian", 312), ("quick", "zz", 468)],
)
def test_named_grids_have_their_sizes(name, map_name, count):
    assert len(grid_candidate(name, map_name, 5).settings) == count


def test_the_full_grid_is_table_one():
    settings = grid_candidate("full", "hamiltonian", 5).settings
    spans = settings[["time", "trotter_steps", "subsystem_size", "gamma", "C"]].agg(["min", "max"])
    np.testing.assert_allclose(spans.T, [[2**-6, 64], [1, 81], [1, 6], [1e-3, 1e3], [0.1, 1e5]])


def test_a_users_grid_takes_the_rest_from_quick(tmp_path):
    (tmp_path / "grid.toml").write_text(
        'bandwidth = 0.3\nsubsystem_size = [1, "n"]\nC = [10, 1, 1]'
    )
    settings = grid_candidate(tmp_path / "grid.toml", qk.IQP(), 4).settings
    axes = [settings[name].unique().tolist() for name in ("bandwidth", "subsystem_size", "C")]
    assert axes == [[0.3], [1, 4], [1, 10]]
    assert set(settings["gamma"].dropna()) == set(
        grid_candidate("quick", "iqp", 4).settings["gamma"].dropna()
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("huge", "quick, reduced, full or a TOML file"),
        ({"bandwidth": [1]}, "hamiltonian map must be one of .*time"),
        ({"C": []}, "no values"),
        ({"gamma": [0]}, "gamma must be a positive"),
        ({"subsystem_size": 7}, "On 6 qubits"),
        ({"feature_order": [[0, 1, 2, 3, 3]]}, "each of 0 to 4 once"),
        ({"feature_order": [0, 1, 2, 3, 4]}, "each of 0 to 4 once"),
        ({"feature_order": "some"}, "each of 0 to 4 once"),
        ({"time": range(1, 10_000)}, "over the limit"),
    ],
)
def test_a_bad_grid_is_named(source, message):
    with pytest.raises(qk.InputError, match=message):
        grid_candidate(source, "hamiltonian", 5)


@given(st.integers(0, 2**31), st.integers(2, 4))
def test_metrics_are_scikit_learns(seed, n_classes):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=20)])
    probabilities = rng.dirichlet(np.ones(n_classes), size=(2, len(labels)))
    probabilities[:, 3:6] = probabilities[:, [2]]  # ties
    predicted, margins = probabilities[1].argmax(axis=1), probability_margins(probabilities)
    areas, ranked = [], class_scores(margins, n_classes)[1, :, 1]
    for a, b in combinations(range(n_classes), 2):
        rows = np.isin(labels, [a, b])
        odds = probabilities[1, rows, a] / probabilities[1, rows, b]
        areas.append(metrics.roc_auc_score(labels[rows] == a, odds))
    classes, shares = np.arange(n_classes), rng.dirichlet(np.ones(n_classes))
    weights = {"sample_weight": (shares / np.bincount(labels))[labels]}
    for name, positive, expected in [
        ("accuracy", None, partial(metrics.accuracy_score, labels, predicted)),
        ("balanced_accuracy", None, partial(metrics.balanced_accuracy_score, labels, predicted)),
        ("f1", None, partial(metrics.f1_score, labels, predicted, average="macro")),
        ("f1", 1, partial(metrics.f1_score, labels == 1, predicted == 1)),
        ("roc_auc", None, lambda **_: np.mean(areas)),
        ("average_precision", 1, partial(metrics.average_precision_score, labels == 1, ranked)),
    ]:
        assert Metric(name, classes, positive)(labels, margins)[1] == pytest.approx(expected())
        sampled = Metric(name, classes, positive, shares=shares)
        assert sampled(labels, margins)[1] == pytest.approx(expected(**weights))


@pytest.mark.parametrize("kind", [Forest, Boosting])
@pytest.mark.parametrize(("unit", "offset"), [(1e-10, 0), (1, 1e9)])
def test_trees_do_not_mind_a_targets_unit(rng, kind, unit, offset):
    X, fit = rng.normal(size=(150, 2)), Fit(np.arange(100), [np.arange(100, 150)])
    plain, moved = (
        kind(preparation=None, seed=0).score_fit(Split(X, y, X, [fit], Metric("r2", None)), fit)
        for y in (X[:, 0], unit * X[:, 0] + offset)
    )
    assert plain[0] > 0.8
    np.testing.assert_allclose(moved, plain, atol=0.02)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_regression_is_scikit_learns(n_classes, rng):
    X, fit = rng.normal(size=(150, 3)), Fit(np.arange(150), [])
    y = np.digitize(X[:, 0] + rng.normal(size=150), [0.5, 1.2][: n_classes - 1])
    split = Split(X, y, X, [fit], Metric("balanced_accuracy", np.arange(n_classes)))
    models = (
        LogisticRegression(alpha=1 / C, class_weight="balanced", tol=1e-8) for C in Logistic.Cs
    )
    expected = probability_margins(np.array([m.fit(X, y).predict_proba(X) for m in models]))
    np.testing.assert_allclose(
        Logistic(preparation=None).margins(split, fit, X), expected, atol=0.02
    )


def test_folds_partition_the_rows_and_part_no_group_or_equal_rows(rng):
    X, groups = rng.normal(size=(120, 2)), np.arange(120) // 3
    X[100:105] = X[:15:3]
    examples = Examples.of(X, np.arange(120) < 30, groups)
    first, second = draw_folds(examples, find_clusters(examples).numbers, 2, rng)
    assert not all(map(np.array_equal, first, second, strict=True))
    fold_of = np.full(120, -1)
    for number, rows in enumerate(first):
        assert set(examples.labels[rows]) == {0, 1}
        fold_of[rows] = number
    assert sum(map(len, first)) == 120
    assert fold_of.min() == 0
    assert pd.Series(fold_of).groupby(groups).nunique().max() == 1
    np.testing.assert_array_equal(fold_of[100:105], fold_of[:15:3])


def test_lopsided_folds_are_refused(rng):
    examples = Examples.of(rng.normal(size=(100, 1)), np.arange(100) % 2)
    with pytest.raises(qk.InputError, match="too uneven"):
        draw_folds(examples, np.maximum(np.arange(100) // 2, 40), 1, rng)


def test_a_cap_keeps_proportions_but_spares_a_rare_class(rng):
    labels = np.repeat([0, 1, 2], [3000, 1960, 40])
    capped = cap_rows(Examples.of(rng.normal(size=(5000, 1)), labels), 500, rng)
    assert np.bincount(capped.labels).tolist() == [300, 196, 25]


def test_the_interval_is_nadeau_and_bengios():
    differences = np.array([0.0, 0.2] * 5)
    expected = 2.262157 * np.sqrt((1 / 10 + 1 / 4) * (0.1 / 9))  # t from tables, 9 degrees
    assert half_width(differences, test_share=1 / 4) == pytest.approx(expected)
    verdicts = [verdict(interval) for interval in [(0.01, 0.1), (-0.1, -0.01), (-0.1, 0.1), (0, 0)]]
    assert verdicts == ["quantum_better", "classical_better", "no_evidence", "no_evidence"]


def test_the_cheapest_setting_on_the_plateau_is_recommended():
    axes = {"time": 1, "trotter_steps": [1, 3, 9], "basis": "inner", "C": [1, 100]}
    candidate, means = (
        grid_candidate(axes, "hamiltonian", 2),
        np.array([0.5, 0.6, 0.79, 0.795, 0.79, 0.8]),
    )
    scores = {candidate: means[:, None] + [-0.02, 0.02]}
    finals = Tally(Round(Metric("r2", None), choosing=[0, 1]), {candidate: np.ones((1, 6))}, scores)
    choice, plateau = recommend(candidate, finals, 100)
    setting = candidate.setting(choice.position)
    assert (setting["trotter_steps"], setting["C"], plateau.size) == (3, 1, 4)
    assert plateau.values["trotter_steps"] == [3, 9]
    assert "gamma" not in setting
