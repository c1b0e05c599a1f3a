"""Scores for many models at once. A study needs far too many to call scikit-learn for each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn import config_context

from qkern.errors import InputError
from qkern.studies.answers import Answers, computing_config
from qkern.svm import class_scores, pair_margins

METRICS = {
    "balanced_accuracy": "balanced accuracy",
    "accuracy": "accuracy",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "r2": "R²",
}
#: One wild fit can have an R² of minus thousands, and would decide every mean.
LEAST_R2 = -1.0


@dataclass(frozen=True, eq=False)
class Metric:
    """One of `METRICS`, or a scorer of scikit-learn.

    F1 and average precision are those of the ``positive`` class, or else the mean over the classes.
    ROC AUC is the mean over pairs of classes (Hand and Till), which SVMs and probabilistic models
    can rank on equal terms.
    """

    name: str
    classes: np.ndarray | None  # None for a quantity
    positive: int | None = None
    scorer: Callable[..., float] | None = None
    #: The classes' shares of the table, if the rows that are scored were sampled in other shares.
    shares: np.ndarray | None = None
    #: scikit-learn's configuration, for the scorer.
    config: dict[str, Any] = field(default_factory=computing_config)

    @staticmethod
    def of(given: Any, classes: np.ndarray | None, labels: np.ndarray) -> Metric:
        """From a name or a scorer. Of two classes, the rarer is the positive one."""
        if not isinstance(given, str):
            name = getattr(getattr(given, "_score_func", given), "__name__", "score")
            if getattr(given, "_sign", 1) < 0:
                name = f"minus {name}"
            if name in METRICS:  # Those names stand for qkern's own metrics, and their units.
                name = f"your {name}"
            return Metric(name, classes, scorer=given)
        counts = np.bincount(labels)
        if given in ("f1", "average_precision") and len(counts) == 2:
            return Metric(given, classes, positive=int(counts[1] <= counts[0]))
        return Metric(given, classes)

    @property
    def is_regression(self) -> bool:
        return self.classes is None

    @property
    def class_weight(self) -> str | None:
        """Every metric but plain accuracy cares about rare classes, and so must the models."""
        return None if self.name == "accuracy" or self.is_regression else "balanced"

    @property
    def ranks(self) -> bool:
        """Whether it looks at how sure a model is, and not only at what it predicts."""
        return self.name in ("roc_auc", "average_precision")

    def row_weights(self, labels: np.ndarray) -> np.ndarray:
        """Weights under which some rows stand for the whole table."""
        if self.shares is None:
            return np.ones(len(labels))
        return len(labels) * self.shares[labels] / np.bincount(labels)[labels]

    def __call__(self, labels: np.ndarray, margins: np.ndarray, X: Any = None) -> np.ndarray:
        """Score models by their margins, (pairs of classes, models, rows).

        A regression's margins are its predictions, as if for one pair. Only a scorer needs X.
        """
        if self.scorer is not None:
            models = (Answers(self.classes, model, X) for model in margins.swapaxes(0, 1))
            return np.array([self.score_model(model, X, labels) for model in models])
        if self.classes is None:
            errors = np.square(margins[0] - labels).mean(axis=-1)
            return np.maximum(1 - errors / (labels.var() or 1.0), LEAST_R2)
        n_classes, present = len(self.classes), np.unique(labels)
        if self.name == "roc_auc":
            pairs = zip(margins, combinations(range(n_classes), 2), strict=True)
            sides = ((m[:, labels == a], m[:, labels == b]) for m, (a, b) in pairs)
            areas = [_area(higher, lower) for higher, lower in sides if higher.size and lower.size]
            return np.mean(areas, axis=0) if areas else np.full(margins.shape[1], np.nan)

        scores, weights = class_scores(margins, n_classes), self.row_weights(labels)
        if self.positive is not None:
            if self.positive not in present:
                return np.full(len(scores), np.nan)
            present = np.array([self.positive])
        if self.name == "average_precision":
            return np.mean([_precision(scores[..., k], labels == k, weights) for k in present], 0)
        actual, predicted = (labels[:, None] == present) * weights[:, None], scores.argmax(axis=-1)
        hits, counts = (predicted == labels) @ actual, actual.sum(axis=0)
        if self.name == "accuracy":
            return hits.sum(axis=-1) / counts.sum()
        if self.name == "balanced_accuracy":
            return (hits / counts).mean(axis=-1)
        return (2 * hits / (counts + weights @ (predicted[..., None] == present))).mean(axis=-1)

    def score_model(self, model: Any, X: Any, labels: np.ndarray) -> float:
        """By the scorer, for a model that predicts the user's own classes."""
        assert self.scorer is not None
        y = labels if self.classes is None else self.classes[labels]
        try:
            with config_context(**self.config | {"skip_parameter_validation": True}):
                return float(self.scorer(model, X, y))
        except Exception as error:  # The user's code raises whatever it likes.
            raise InputError(
                f"The scorer {self.name} fails on a study's models. They give predictions and "
                f"decision scores, but no probabilities. {error!r}"
            ) from error


def _area(higher: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """For each model, the chance that one of ``higher`` exceeds one of ``lower``; ties half."""
    count = higher.shape[1]
    rank_sums = rankdata(np.hstack([higher, lower]), axis=1)[:, :count].sum(axis=1)
    return (rank_sums - count * (count + 1) / 2) / (count * lower.shape[1])


def _precision(scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each model, the mean over positive rows of the precision at that row's own score."""
    order = np.argsort(-scores, axis=1)
    ends = rankdata(-scores, method="max", axis=1).astype(int)[:, is_positive] - 1
    precisions = (weights * is_positive)[order].cumsum(axis=1) / weights[order].cumsum(axis=1)
    return np.take_along_axis(precisions, ends, axis=1).mean(axis=1)


def probability_margins(probabilities: np.ndarray) -> np.ndarray:
    return pair_margins(np.log(probabilities + 1e-300))
