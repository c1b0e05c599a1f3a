"""Forests and boosted trees. Each is fitted once, and read at several settings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qkern.compiled import entry, inner
from qkern.trees.growing import BINS, Tree, grow, new_tree
from qkern.trees.stored import Ensemble

FOREST_TREES = 100
BOOSTED_DEPTH = 4
LEARNING_RATE = 0.15
_SUBSAMPLE = 0.8  # share of the rows that each boosted tree sees


class Grown(NamedTuple):
    values: np.ndarray  # of the new rows: (settings, rows, outputs)
    ensemble: Ensemble | None  # the largest trees, if they were to be kept


def forest_means(
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    new: np.ndarray,
    *,
    max_features: int,
    min_samples_splits: Sequence[int],
    seed: int,
    keep: bool = False,
) -> Grown:
    """A random forest's values for new rows, at each of some rising ``min_samples_splits``.

    The ``targets`` are (rows, outputs). On indicators of classes the values are probabilities.
    Bootstrap samples are drawn by weight.
    """
    draws = np.random.default_rng(seed).multinomial(len(X), weights / weights.sum(), FOREST_TREES)
    sizes = np.array(min_samples_splits)
    out = np.zeros((len(sizes), len(X) + len(new), targets.shape[1]))
    (bins, edges), targets = _binned(X, new), np.ascontiguousarray(targets)
    tree = new_tree(bins, targets.shape[1], 0.0, len(X), max_features, FOREST_TREES if keep else 0)
    _grow_forest(tree, targets, draws, sizes, seed, out)
    kept = _stored(tree, edges, np.zeros(targets.shape[1]), 1 / FOREST_TREES) if keep else None
    return Grown(out[:, len(X) :] / FOREST_TREES, kept)


def boosted_scores(
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    new: np.ndarray,
    *,
    regression: bool,
    max_features: int,
    rounds: Sequence[int],
    seed: int,
    keep: bool = False,
) -> Grown:
    """Gradient boosting's values for new rows, after each of some rising numbers of ``rounds``.

    The ``targets`` are one centred column, for squared error. Or they are indicators of every class
    but the first, for the logistic loss, and the values are then log odds against that class.
    """
    start = np.average(targets, axis=0, weights=weights)
    if not regression:
        start = np.log(start / (1 - start.sum()))
    scores = np.tile(start, (len(X) + len(new), 1))
    out = np.zeros((len(rounds), *scores.shape))
    (bins, edges), targets = _binned(X, new), np.ascontiguousarray(targets)
    tree = new_tree(bins, len(start), 1.0, BOOSTED_DEPTH, max_features, rounds[-1] if keep else 0)
    _boost(tree, targets, weights, regression, np.array(rounds), seed, scores, out)
    return Grown(out[:, len(X) :], _stored(tree, edges, start, 1.0) if keep else None)


def _stored(tree: Tree, edges: np.ndarray, start: np.ndarray, share: float) -> Ensemble:
    n_trees, n_nodes, n_leaves = tree.used.tolist()
    features, _, cuts = tree.nodes[:n_nodes].T
    return Ensemble(
        n_trees=n_trees,
        nodes=tree.nodes[:n_nodes, :2].copy(),
        thresholds=np.where(features < 0, 0.0, edges[features, cuts]),
        leaves=share * tree.leaves[:n_leaves],
        start=start,
    )


def _binned(X: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's bin, (features, rows), and the bins' edges, (features, `BINS`).

    The edges are midpoints at the training rows' quantiles.
    """
    ordered = np.sort(X.T, axis=1)
    places = np.unique(np.linspace(1, len(X) - 1, BINS - 1).astype(int))
    bins = np.empty((X.shape[1], len(X) + len(new)), np.uint8)
    edges = np.zeros((X.shape[1], BINS))
    _bin(ordered, places, np.ascontiguousarray(np.vstack([X, new]).T), bins, edges)
    return bins, edges


@entry
def _bin(
    ordered: np.ndarray,
    places: np.ndarray,
    values: np.ndarray,
    bins: np.ndarray,
    all_edges: np.ndarray,
) -> None:
    for feature, column in enumerate(ordered):
        edges, count, place = all_edges[feature], 0, 0
        for row in range(1, len(column)):  # An edge that falls among equal values moves past them.
            if place < len(places) and row >= places[place] and column[row] > column[row - 1]:
                edges[count] = (column[row] + column[row - 1]) / 2
                count, place = count + 1, place + 1
                while place < len(places) and places[place] <= row:
                    place += 1
        for row in range(values.shape[1]):
            low, high = 0, count
            while low < high:
                middle = (low + high) // 2
                low, high = (
                    (middle + 1, high) if values[feature, row] > edges[middle] else (low, middle)
                )
            bins[feature, row] = low


@entry
def _grow_forest(
    tree: Tree,
    targets: np.ndarray,
    draws: np.ndarray,
    sizes: np.ndarray,
    seed: int,
    out: np.ndarray,
) -> None:
    np.random.seed(seed)  # noqa: NPY002 (Numba keeps one stream for each thread)
    n, n_outputs = targets.shape
    trained, asked = np.arange(n), np.arange(n, tree.bins.shape[1])
    for counts in draws:
        size = 0
        for row in range(n):
            for k in range(n_outputs):
                tree.sums[row, k] = counts[row] * targets[row, k]
            tree.sums[row, n_outputs], trained[size] = counts[row], row
            size += counts[row] > 0
        grow(tree, trained[:size], asked, sizes, out)


@inner
def _logistic_slopes(scores: np.ndarray, target: np.ndarray, out: np.ndarray) -> float:
    """Write the target minus the probabilities, and return a bound on the loss's curvature."""
    top = 0.0
    for k in range(len(scores)):
        top = max(top, scores[k])
    total, curvature = np.exp(-top), 1e-6
    for k in range(len(scores)):
        out[k] = np.exp(scores[k] - top)
        total += out[k]
    for k in range(len(scores)):
        probability = out[k] / total
        out[k] = target[k] - probability
        curvature = max(curvature, probability * (1 - probability))
    return curvature


@entry
def _boost(
    tree: Tree,
    targets: np.ndarray,
    weights: np.ndarray,
    regression: bool,
    rounds: np.ndarray,
    seed: int,
    scores: np.ndarray,
    out: np.ndarray,
) -> None:
    np.random.seed(seed)  # noqa: NPY002
    n, n_outputs = targets.shape
    trained, asked, sizes = np.arange(n), np.arange(len(scores)), np.arange(2, 3)
    current, stage = scores.reshape((1, len(scores), n_outputs)), 0
    for done in range(1, rounds[-1] + 1):
        size = 0
        for row in range(n):
            sums, curvature = tree.sums[row], 1.0
            if regression:
                sums[0] = targets[row, 0] - scores[row, 0]
            else:
                curvature = _logistic_slopes(scores[row], targets[row], sums)
            for k in range(n_outputs):
                sums[k] *= LEARNING_RATE * weights[row]
            sums[n_outputs], trained[size] = curvature * weights[row], row
            size += np.random.random() < _SUBSAMPLE  # noqa: NPY002
        grow(tree, trained[:size], asked, sizes, current)
        if done == rounds[stage]:
            for row in range(len(scores)):
                for k in range(n_outputs):
                    out[stage, row, k] = scores[row, k]
            stage += 1
