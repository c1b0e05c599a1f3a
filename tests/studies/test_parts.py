from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier

import qkern as qk
from qkern.data.clusters import find_clusters
from qkern.data.examples import Examples
from qkern.studies.baselines import Forest
from qkern.studies.folds import cap_rows, draw_folds
from qkern.studies.forest import grow_forest, pruned_means
from qkern.studies.grid import make_grid
from qkern.studies.inference import corrected_interval, recommend, verdict
from qkern.studies.maps import find_map
from qkern.studies.metrics import Metric, probability_margins
from qkern.studies.views import Fit, View


@pytest.mark.parametrize(
    ("name", "map_name", "count"),
    [("full", "hamiltonian", 76_050), ("reduced", "hamiltonian", 312), ("quick", "zz", 468)],
)
def test_named_grids_have_their_sizes(name, map_name, count):
    assert len(make_grid(name, find_map(map_name), 5, 0).settings()) == count


def test_the_full_grid_is_table_one():
    settings = make_grid("full", qk.HamiltonianEvolution(), 5, 0).settings()
    spans = settings[["time", "trotter_steps", "subsystem_size", "gamma", "C"]].agg(["min", "max"])
    np.testing.assert_allclose(spans.T, [[2**-6, 64], [1, 81], [1, 6], [1e-3, 1e3], [0.1, 1e5]])


def test_a_users_grid_takes_the_rest_from_quick(tmp_path):
    (tmp_path / "grid.toml").write_text(
        'bandwidth = 0.3\nsubsystem_size = [1, "n"]\nC = [10, 1, 1]'
    )
    grid = make_grid(tmp_path / "grid.toml", qk.IQP(), 4, 0)
    assert (grid.map_axes, grid.subsystem_size, grid.C) == ({"bandwidth": [0.3]}, [1, 4], [1, 10])
    assert grid.gamma == make_grid("quick", qk.IQP(), 4, 0).gamma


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
        ({"feature_order": "some"}, 'must be "all" or lists'),
        ({"time": range(1, 10_000)}, "over the limit"),
    ],
)
def test_a_bad_grid_is_named(source, message):
    with pytest.raises(qk.InputError, match=message):
        make_grid(source, qk.HamiltonianEvolution(), 5, 0)


@given(st.integers(0, 2**31), st.integers(2, 4))
def test_metrics_are_scikit_learns(seed, n_classes):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=20)])
    probabilities = rng.dirichlet(np.ones(n_classes), size=(2, len(labels)))
    probabilities[:, 3:6] = probabilities[:, [2]]  # ties
    predicted, margins = probabilities[1].argmax(axis=1), probability_margins(probabilities)
    areas = []
    for a, b in combinations(range(n_classes), 2):
        rows = np.isin(labels, [a, b])
        odds = probabilities[1, rows, a] / probabilities[1, rows, b]
        areas.append(metrics.roc_auc_score(labels[rows] == a, odds))
    for metric, expected in [
        (Metric("accuracy"), metrics.accuracy_score(labels, predicted)),
        (Metric("balanced_accuracy"), metrics.balanced_accuracy_score(labels, predicted)),
        (Metric("f1"), metrics.f1_score(labels, predicted, average="macro")),
        (Metric("f1", 1), metrics.f1_score(labels == 1, predicted == 1)),
        (Metric("roc_auc"), np.mean(areas)),
    ]:
        assert metric(labels, margins)[1] == pytest.approx(expected)


def test_a_pruned_forest_is_one_grown_with_that_min_samples_split(rng):
    X = rng.normal(size=(200, 1))  # one feature, so that no random choice of them differs
    y = (X[:, 0] + rng.normal(size=200) > 0).astype(int)
    forests = [
        RandomForestClassifier(10, min_samples_split=split, random_state=0).fit(X, y)
        for split in (2, 10, 40)
    ]
    expected = [forest.predict_proba(X + 0.01) for forest in forests]
    trees = [estimator.tree_ for estimator in forests[0].estimators_]
    np.testing.assert_allclose(pruned_means(trees, X + 0.01, (2, 10, 40)), expected)


def test_the_forest_is_as_near_to_scikit_learns_as_that_is_to_itself(rng):
    X, new = rng.normal(size=(2, 300, 5))
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=300) / 2, [0, 1.2])
    theirs = [
        RandomForestClassifier(random_state=seed).fit(X, y).predict_proba(new) for seed in (0, 1)
    ]
    (ours,) = pruned_means(grow_forest(X, np.eye(3)[y], np.ones(300), 2, 0), new, [2])
    assert np.abs(ours - theirs[0]).mean() < 1.15 * np.abs(theirs[1] - theirs[0]).mean()
    (balanced,) = pruned_means(grow_forest(X, np.eye(3)[y], 1 / np.bincount(y)[y], 2, 0), X, [999])
    np.testing.assert_allclose(balanced, 1 / 3, atol=0.01)  # of roots, which are never split


@pytest.mark.parametrize(("unit", "offset"), [(1e-10, 0), (1, 1e9)])
def test_the_forest_does_not_mind_a_targets_unit(rng, unit, offset):
    X = rng.normal(size=(150, 2))
    fits = [Fit(np.arange(100), [slice(100, 150)])]
    plain, moved = (
        Forest(0)(View(X, y, 100, fits, Metric("r2"))) for y in (X[:, 0], unit * X[:, 0] + offset)
    )
    assert plain[0] > 0.8
    np.testing.assert_allclose(moved, plain, atol=0.02)


def test_folds_partition_the_rows_and_part_no_group_or_equal_rows(rng):
    X, groups = rng.normal(size=(120, 2)), np.arange(120) // 3
    X[100:105] = X[:15:3]
    examples = Examples.of(X, np.arange(120) < 30, groups)
    first, second = draw_folds(examples, find_clusters(examples).numbers, 2, rng)
    assert not all(map(np.array_equal, first, second))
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
    half_width = 2.262157 * np.sqrt((1 / 10 + 1 / 4) * (0.1 / 9))  # t from tables, 9 degrees
    assert corrected_interval(differences, 5) == pytest.approx((0.1 - half_width, 0.1 + half_width))
    verdicts = [verdict(interval) for interval in [(0.01, 0.1), (-0.1, -0.01), (-0.1, 0.1), (0, 0)]]
    assert verdicts == ["quantum_better", "classical_better", "no_evidence", "no_evidence"]


def test_the_cheapest_setting_on_the_plateau_is_recommended():
    axes = {"time": 1, "trotter_steps": [1, 3, 9], "basis": "inner", "C": [1, 100]}
    settings = make_grid(axes, qk.HamiltonianEvolution(), 2, 0).settings()
    means = np.array([0.5, 0.6, 0.79, 0.795, 0.79, 0.8])
    setting, plateau = recommend(settings, means + np.array([[-0.02], [0.02]]), 3, 100)
    assert (setting["trotter_steps"], setting["C"], plateau.size) == (3, 1, 4)
    assert plateau.values["trotter_steps"] == [3, 9]
    assert "gamma" not in setting
