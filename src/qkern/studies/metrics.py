"""Scores for many models at once. A study needs far too many to call scikit-learn for each."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.stats import rankdata

from qkern.svm import class_scores

METRICS = {
    "balanced_accuracy": "balanced accuracy",
    "accuracy": "accuracy",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "r2": "R²",
}


@dataclass(frozen=True)
class Metric:
    """A metric by name. F1 is that of ``positive``; without one, it is the mean over classes.

    ROC AUC is the mean over pairs of classes (Hand and Till), which SVMs and probabilistic models
    can rank on equal terms.
    """

    name: str
    positive: int | None = None

    @staticmethod
    def named(name: str, labels: np.ndarray) -> "Metric":
        """Of two classes, F1 takes the rarer as positive."""
        counts = np.bincount(labels)
        return Metric(
            name, int(counts[1] <= counts[0]) if (name, len(counts)) == ("f1", 2) else None
        )

    @property
    def is_regression(self) -> bool:
        return self.name == "r2"

    @property
    def class_weight(self) -> str | None:
        """Every metric but plain accuracy cares about rare classes, and so must the models."""
        return None if self.name in ("accuracy", "r2") else "balanced"

    def __call__(self, labels: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Score models by their margins, (pairs of classes, models, rows). Each class occurs.

        A regression's margins are its predictions, as if for one pair.
        """
        if self.is_regression:
            errors = np.square(margins[0] - labels).mean(axis=-1)
            return 1 - errors / (labels.var() or 1.0)
        classes = np.arange(labels.max() + 1)
        if self.name == "roc_auc":
            pairs = zip(margins, combinations(classes, 2), strict=True)
            areas = [_area(m[:, labels == a], m[:, labels == b]) for m, (a, b) in pairs]
            return np.mean(areas, axis=0)
        actual = labels[:, None] == classes
        counts = actual.sum(axis=0)
        predicted = class_scores(margins, len(classes)).argmax(axis=-1)
        hits = (predicted == labels) @ actual.astype(float)
        if self.name == "accuracy":
            return hits.sum(axis=-1) / len(labels)
        if self.name == "balanced_accuracy":
            return (hits / counts).mean(axis=-1)
        f1 = 2 * hits / (counts + (predicted[..., None] == classes).sum(axis=-2))
        return f1.mean(axis=-1) if self.positive is None else f1[..., self.positive]


def _area(higher: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """For each model, the chance that one of ``higher`` exceeds one of ``lower``; ties half."""
    count = higher.shape[1]
    rank_sums = rankdata(np.hstack([higher, lower]), axis=1)[:, :count].sum(axis=1)
    return (rank_sums - count * (count + 1) / 2) / (count * lower.shape[1])


def probability_margins(probabilities: np.ndarray) -> np.ndarray:
    """From (models, rows, classes) probabilities to margins, which rise with each pair's odds."""
    first, second = np.moveaxis(probabilities, -1, 0)[
        np.array(np.triu_indices(probabilities.shape[-1], 1))
    ]
    return np.log(first + 1e-300) - np.log(second + 1e-300)
