"""Random forests and boosted trees, as a study scores them and hands them over."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from qkern.checks import check_choice, check_count
from qkern.models.margins import MarginClassifier
from qkern.svm import pair_margins
from qkern.trees import Ensemble, Grown, boosted_scores, forest_means
from qkern.trees.ensembles import FOREST_TREES

# It keeps a unanimous forest's margins finite, and near enough to the others to be calibrated.
_HALF_A_VOTE = 0.5 / FOREST_TREES


class _Trees(BaseEstimator):
    method: str
    size: int
    random_state: int

    @property
    def _is_forest(self) -> bool:
        return check_choice("method", self.method, ("forest", "boosting")) == "forest"

    def _grow(
        self,
        X: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        new: np.ndarray,
        sizes: Sequence[int],
    ) -> Grown:
        """The values of new rows at some sizes. Without any new rows, the trees are kept.

        A forest's split tries the usual share of the features: their square root, or a
        regression's third. Boosting's tries 12, or twice their square root if that is more.
        """
        width, regression = X.shape[1], isinstance(self, RegressorMixin)
        if self._is_forest:
            return forest_means(
                X,
                targets,
                weights,
                new,
                max_features=math.ceil(width / 3) if regression else math.isqrt(width),
                min_samples_splits=sizes,
                seed=self.random_state,
                keep=not len(new),
            )
        return boosted_scores(
            X,
            targets if regression else targets[:, 1:],
            weights,
            new,
            regression=regression,
            max_features=max(12, 2 * math.isqrt(width)),
            rounds=sizes,
            seed=self.random_state,
            keep=not len(new),
        )

    def _store(self, X: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        check_count("random_state", self.random_state, least=0, most=2**32 - 1)
        size = check_count("size", self.size)
        self.trees_: Any = self._grow(X, targets, weights, X[:0], [size]).ensemble

    def _values(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "trees_")
        rows = validate_data(self, X, dtype=float, order="C", reset=False)
        return Ensemble(*self.trees_).values(rows)  # A model file holds it as a plain tuple.


class TreeClassifier(MarginClassifier, _Trees):
    """A random forest or gradient boosting, for classes.

    The ``method`` is "forest" or "boosting". The ``size`` is the least number of rows that a
    forest splits, or boosting's number of trees.
    """

    def __init__(
        self,
        method: str = "boosting",
        size: int = 80,
        class_weight: str | dict[Any, float] | None = None,
        random_state: int = 0,
    ):
        self.method = method
        self.size = size
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels, weights = self._start_fit(X, y)
        self._store(rows, np.eye(len(self.classes_))[labels], weights)
        return self

    def margins(self, X: ArrayLike) -> np.ndarray:
        return self._margins(self._values(X))

    def margins_at(
        self, sizes: Sequence[int], X: np.ndarray, y: np.ndarray, weights: np.ndarray, new: Any
    ) -> np.ndarray:
        """Train once for some rising sizes, keep nothing, and give (pairs, sizes, new rows)."""
        return self._margins(self._grow(X, np.eye(y.max() + 1)[y], weights, new, sizes).values)

    def _margins(self, values: np.ndarray) -> np.ndarray:
        if self._is_forest:
            return pair_margins(np.log(values + _HALF_A_VOTE))
        return pair_margins(np.insert(values, 0, 0.0, axis=-1))


class TreeRegressor(RegressorMixin, _Trees):
    """The same as `TreeClassifier`, for a quantity."""

    def __init__(self, method: str = "boosting", size: int = 80, random_state: int = 0):
        self.method = method
        self.size = size
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, values = validate_data(self, X, y, dtype=float, y_numeric=True)
        targets, self.mean_, self.unit_ = _standardized(values)
        self._store(rows, targets, np.ones(len(rows)))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        values = self._values(X)[:, 0]
        return self.mean_ + self.unit_ * values

    def margins_at(
        self, sizes: Sequence[int], X: np.ndarray, y: np.ndarray, weights: np.ndarray, new: Any
    ) -> np.ndarray:
        """As the classifier's, with the predictions as the margins of one pair."""
        targets, mean, unit = _standardized(y)
        return mean + unit * np.moveaxis(self._grow(X, targets, weights, new, sizes).values, -1, 0)


def _standardized(y: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Trees stop at an absolute gain, so the unit matters."""
    mean, unit = float(y.mean()), float(y.std()) or 1.0
    return (y[:, None] - mean) / unit, mean, unit
