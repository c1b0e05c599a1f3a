"""Logistic regression, as a study scores it and hands it over."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import fmin_l_bfgs_b
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from qkern.checks import check_number
from qkern.models.margins import MarginClassifier
from qkern.svm import pair_margins


class LogisticClassifier(MarginClassifier, BaseEstimator):
    """scikit-learn's ``LogisticRegression``, with scores in place of its probabilities.

    Weights on the classes would distort those, so a study calibrates the scores instead.
    ``coef_`` has a row for each class, whose last entry is its intercept.
    """

    def __init__(self, C: float = 1.0, class_weight: str | dict[Any, float] | None = None):
        self.C = C
        self.class_weight = class_weight

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        C = check_number("C", self.C, positive=True)
        (self.coef_,) = logistic_path(*self._start_fit(X, y), [C])
        return self

    def margins(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "coef_")
        rows = validate_data(self, X, dtype=float, reset=False)
        return pair_margins(with_intercept(rows) @ self.coef_.T)


def with_intercept(X: np.ndarray) -> np.ndarray:
    return np.pad(X, [(0, 0), (0, 1)], constant_values=1)


def logistic_path(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, Cs: Sequence[float]
) -> Iterator[np.ndarray]:
    """The coefficients at each C. On a small table, most of scikit-learn's time is overhead."""
    X, weights, targets = with_intercept(X), weights / len(y), np.eye(y.max() + 1)[y].T
    is_penalised = np.arange(X.shape[1]) < X.shape[1] - 1

    def loss(flat: np.ndarray, strength: float) -> tuple[float, np.ndarray]:
        coef = flat.reshape(len(targets), -1)
        scores, penalty = coef @ X.T, strength * is_penalised * coef
        scores -= scores.max(axis=0)
        scores -= np.log(np.exp(scores).sum(axis=0))
        value = np.vdot(penalty, coef) / 2 - np.vdot(targets * weights, scores)
        return value, ((np.exp(scores) - targets) * weights @ X + penalty).ravel()

    flat = np.zeros(len(targets) * X.shape[1])
    for C in Cs:
        # Two classes share one weight vector between them, which halves its penalty here.
        strength = (2 if len(targets) == 2 else 1) / (C * len(y))
        flat = fmin_l_bfgs_b(loss, flat, args=(strength,), pgtol=1e-4, maxiter=100)[0]
        yield flat.reshape(len(targets), -1)
