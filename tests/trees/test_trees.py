"""The compiled forests and boosting, beside scikit-learn's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.metrics import log_loss, r2_score
from sklearn.tree import DecisionTreeRegressor

from qkern.trees import boosted_scores, forest_means
from qkern.trees.ensembles import _binned
from qkern.trees.growing import grow, new_tree


@given(st.integers(0, 2**31), st.integers(1, 3))
def test_a_tree_read_at_each_size_is_scikit_learns_with_that_min_samples_split(seed, outputs):
    rng = np.random.default_rng(seed)
    X, y, weights = rng.normal(size=(100, 3)), rng.normal(size=(100, outputs)), 1 + rng.random(100)
    tree, sizes = new_tree(_binned(X, X[:0])[0], outputs, 0.0, 100, 3, 0), np.array([2, 10, 40])
    tree.sums[:] = np.column_stack([y * weights[:, None], weights])
    out = np.zeros((3, 100, outputs))
    grow(tree, np.arange(100), np.arange(100), sizes, out)
    for size, found in zip(sizes, out, strict=True):
        expected = DecisionTreeRegressor(min_samples_split=size).fit(X, y, weights).predict(X)
        np.testing.assert_allclose(found, expected.reshape(100, -1), atol=1e-9)


def three_classes(X, rng):
    return np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=len(X)) / 2, [0, 1.2])


def test_the_forest_is_as_near_to_scikit_learns_as_that_is_to_itself(rng):
    X, new = rng.normal(size=(2, 300, 5))
    y, options = three_classes(X, rng), {"max_features": 2, "seed": 0}
    theirs = [
        RandomForestClassifier(random_state=seed).fit(X, y).predict_proba(new) for seed in (0, 1)
    ]
    (ours,) = forest_means(
        X, np.eye(3)[y], np.ones(300), new, min_samples_splits=[2], **options
    ).values
    assert np.abs(ours - theirs[0]).mean() < 1.15 * np.abs(theirs[1] - theirs[0]).mean()
    weights = 1 / np.bincount(y)[y]
    (balanced,) = forest_means(
        X, np.eye(3)[y], weights, X, min_samples_splits=[999], **options
    ).values
    np.testing.assert_allclose(balanced, 1 / 3, atol=0.01)  # of roots, which are never split


@pytest.mark.parametrize("n_classes", [2, 3, None])
def test_boosting_is_as_good_as_scikit_learns(n_classes, rng):
    X = rng.normal(size=(2600, 5))
    y = three_classes(X, rng).clip(max=n_classes - 1) if n_classes else X[:, 0] + X[:, 1] * X[:, 2]
    targets = np.eye(n_classes)[y[:600], 1:] if n_classes else y[:600, None]
    options = {"regression": not n_classes, "max_features": 5, "rounds": [40], "seed": 0}
    (scores,) = boosted_scores(X[:600], targets, np.ones(600), X[600:], **options).values
    kind = HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor
    theirs = kind(learning_rate=0.15, max_iter=40, max_depth=4).fit(X[:600], y[:600])
    if n_classes:
        ours = log_loss(y[600:], softmax(np.pad(scores, [(0, 0), (1, 0)]), axis=1))
        assert ours < 1.05 * log_loss(y[600:], theirs.predict_proba(X[600:]))
    else:
        assert r2_score(y[600:], scores) > theirs.score(X[600:], y[600:]) - 0.02
