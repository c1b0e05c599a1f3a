"""The classical side of a study. Each search gives scores of shape (settings, held-out runs)."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from sklearn.utils import compute_sample_weight

from qkern.kernels import CLASSICAL_KERNELS, ClassicalGrams
from qkern.studies.forest import grow_forest, pruned_means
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
    and each setting is a way to read it. A split tries the usual share of the features: their
    square root, or in a regression a third.
    """

    seed: int
    splits = (2, 5, 10, 20, 40)

    def settings(self) -> pd.DataFrame:
        return pd.DataFrame({"model": "forest", "min_samples_split": self.splits})

    def __call__(self, view: View) -> np.ndarray:
        def predict(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
            weights, width = compute_sample_weight(view.metric.class_weight, y), X.shape[1]
            if not view.metric.is_regression:
                trees = grow_forest(
                    X, np.eye(y.max() + 1)[y], weights, math.isqrt(width), self.seed
                )
                return pruned_means(trees, new, self.splits)
            # Standardised, since trees stop at an absolute impurity.
            mean, unit = y.mean(), y.std() or 1.0
            trees = grow_forest(X, (y[:, None] - mean) / unit, weights, -(-width // 3), self.seed)
            return mean + unit * pruned_means(trees, new, self.splits)

        return _score(view, predict)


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
