"""The classical side of a study. Each search gives scores of shape (settings, held-out runs)."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from qkern.kernels import CLASSICAL_KERNELS, ClassicalGrams
from qkern.studies.grid import REGRESSION_C, STANDARD_C, powers
from qkern.studies.metrics import probability_margins
from qkern.studies.views import View


class Baseline(Protocol):
    def settings(self) -> pd.DataFrame: ...

    def __call__(self, view: View) -> np.ndarray: ...


@dataclass(frozen=True)
class KernelSVMs:
    gammas: Sequence[float]
    polynomial_gammas: Sequence[float]
    Cs: Sequence[float]

    def settings(self) -> pd.DataFrame:
        rows = [
            (kernel, gamma, C)
            for kernel in CLASSICAL_KERNELS
            for gamma in self._gammas(kernel)
            for C in self.Cs
        ]
        return pd.DataFrame(rows, columns=["model", "gamma", "C"])

    def __call__(self, view: View) -> np.ndarray:
        grams = ClassicalGrams(view.X[: view.n_train], view.X)
        scores = [
            view.score_svms(
                (grams.gram(kernel, gamma) for gamma in self._gammas(kernel)),
                self.Cs,
                convex=kernel != "sigmoid",
            )
            for kernel in CLASSICAL_KERNELS
        ]
        return np.vstack(scores)

    def _gammas(self, kernel: str) -> Sequence[float]:
        own = {"linear": [float("nan")], "polynomial": self.polynomial_gammas}
        return own.get(kernel, self.gammas)


def standard_svms(n_features: int, regression: bool = False) -> KernelSVMs:
    """For standardised features. With no offset, the polynomial's gamma only rescales C."""
    gammas = [gamma / n_features for gamma in powers(10, -2, 2, per_unit=2)]
    return KernelSVMs(gammas, [1 / n_features], REGRESSION_C if regression else STANDARD_C)


class Logistic:
    Cs = powers(10, -2, 2)

    def settings(self) -> pd.DataFrame:
        return pd.DataFrame({"model": "logistic", "C": self.Cs})

    def __call__(self, view: View) -> np.ndarray:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        def predict(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Iterator[np.ndarray]:
            model = LogisticRegression(class_weight=view.metric.class_weight, warm_start=True)
            for C in self.Cs:
                # Separable rows keep the optimiser going long after its predictions have settled.
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    model.fit(X, y, np.full(len(y), C))  # the same as C, a deprecated keyword
                yield model.predict_proba(new)

        return _score(view, predict)


class Ridge:
    Cs = powers(10, -4, 2)

    def settings(self) -> pd.DataFrame:
        return pd.DataFrame({"model": "ridge", "C": self.Cs})

    def __call__(self, view: View) -> np.ndarray:
        from sklearn import linear_model

        def predict(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
            model = linear_model.Ridge(1 / np.array(self.Cs), solver="svd")
            return model.fit(X, np.tile(y[:, None], len(self.Cs))).predict(new).T[..., None]

        return _score(view, predict)


@dataclass(frozen=True)
class Forest:
    """A random forest, tuned over ``min_samples_split``.

    A tree that stops at nodes of fewer rows is the top of the full tree. So one forest is grown,
    and each setting is a way to read it.
    """

    seed: int
    splits = (2, 5, 10, 20, 40)

    def settings(self) -> pd.DataFrame:
        return pd.DataFrame({"model": "forest", "min_samples_split": self.splits})

    def __call__(self, view: View) -> np.ndarray:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        def predict(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
            if view.metric.is_regression:  # with the usual third of the features a split
                forest = RandomForestRegressor(max_features=-(-X.shape[1] // 3))
            else:
                forest = RandomForestClassifier(class_weight=view.metric.class_weight)
            forest.set_params(random_state=self.seed).fit(X, y)
            return pruned_probabilities(forest, new, self.splits)

        return _score(view, predict)


def pruned_probabilities(forest: Any, X: np.ndarray, splits: Sequence[int]) -> np.ndarray:
    """The forest's probabilities, (splits, rows, classes), if smaller nodes had not been split."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    offsets = np.cumsum([0, *(tree.node_count for tree in trees)])
    values = np.concatenate([tree.value[:, 0] for tree in trees])
    sizes = np.concatenate([tree.n_node_samples for tree in trees])
    parents = np.arange(offsets[-1])
    for offset, tree in zip(offsets, trees, strict=False):
        (inner,) = np.nonzero(tree.children_left >= 0)
        for children in (tree.children_left, tree.children_right):
            parents[offset + children[inner]] = offset + inner
    rows = X.astype(np.float32)
    nodes = np.array([tree.apply(rows) for tree in trees]) + offsets[:-1, None]
    probabilities = []
    for least in sorted(splits):
        climbs = np.where(sizes[parents] < least, parents, np.arange(len(parents)))
        while not np.array_equal(nodes, higher := climbs[nodes]):
            nodes = higher
        probabilities.append(values[nodes].mean(axis=0))
    return np.array(probabilities)


def _score(
    view: View, predict: Callable[[np.ndarray, np.ndarray, np.ndarray], Iterable[np.ndarray]]
) -> np.ndarray:
    """Score the probabilities, or the one value, that ``predict`` gives at each setting."""
    columns = []
    for fit in view.fits:
        scores = np.array(list(predict(view.X[fit.train], view.labels[fit.train], view.X)))
        margins = (
            np.moveaxis(scores, -1, 0) if view.metric.is_regression else probability_margins(scores)
        )
        columns += [view.metric(view.labels[rows], margins[..., rows]) for rows in fit.held_out]
    return np.column_stack(columns)
