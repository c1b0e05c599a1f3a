"""A random forest of scikit-learn's trees, and the smaller forests that lie within it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import config_context

N_TREES = 100


def grow_forest(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, max_features: int, seed: int
) -> list[Any]:
    """Full trees for (rows, outputs) targets, on bootstrap samples that are drawn by weight.

    On the indicators of classes, squared error is Gini impurity and a leaf's mean is its
    probabilities. scikit-learn's own forest grows such trees, but on a few hundred rows it spends
    three quarters of its time cloning, seeding and checking them.
    """
    from sklearn.tree import DecisionTreeRegressor

    rows, rng = X.astype(np.float32), np.random.RandomState(np.random.MT19937(seed))
    tree = DecisionTreeRegressor(max_features=max_features, random_state=rng)
    draws = rng.multinomial(len(rows), weights / weights.sum(), N_TREES).astype(float)
    with config_context(skip_parameter_validation=True, assume_finite=True):
        return [tree.fit(rows, targets, counts, check_input=False).tree_ for counts in draws]


def pruned_means(trees: Sequence[Any], X: np.ndarray, splits: Sequence[int]) -> np.ndarray:
    """The forest's values, (splits, rows, outputs), if smaller nodes had not been split."""
    offsets = np.cumsum([0, *(tree.node_count for tree in trees)])
    values = np.concatenate([tree.value.reshape(tree.node_count, -1) for tree in trees])
    sizes = np.concatenate([tree.n_node_samples for tree in trees])
    parents = np.arange(offsets[-1])
    for offset, tree in zip(offsets, trees, strict=False):
        (inner,) = np.nonzero(tree.children_left >= 0)
        for children in (tree.children_left, tree.children_right):
            parents[offset + children[inner]] = offset + inner
    rows = X.astype(np.float32)
    nodes = np.array([tree.apply(rows) for tree in trees]) + offsets[:-1, None]
    means = []
    for least in sorted(splits):
        climbs = np.where(sizes[parents] < least, parents, np.arange(len(parents)))
        while not np.array_equal(nodes, higher := climbs[nodes]):
            nodes = higher
        means.append(values[nodes].mean(axis=0))
    return np.array(means)
