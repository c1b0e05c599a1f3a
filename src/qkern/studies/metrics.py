"""Scores for many models at once. A study needs far too many to call scikit-learn for each."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

METRICS = {
    "balanced_accuracy": "balanced accuracy",
    "accuracy": "accuracy",
    "f1": "F1",
    "roc_auc": "ROC AUC",
}


@dataclass(frozen=True)
class Metric:
    """A metric by name. F1 is that of ``positive``; without one, it is the mean over classes."""

    name: str
    positive: int | None = None

    @property
    def class_weight(self) -> str | None:
        """Every metric but plain accuracy cares about rare classes, and so must the models."""
        return None if self.name == "accuracy" else "balanced"

    def __call__(self, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Score models, given class scores of shape (..., rows, classes). Each class occurs."""
        classes = np.arange(scores.shape[-1])
        actual = labels[:, None] == classes
        counts = actual.sum(axis=0)
        if self.name == "roc_auc":
            rank_sums = (rankdata(scores, axis=-2) * actual).sum(axis=-2)
            wins = rank_sums - counts * (counts + 1) / 2
            return (wins / (counts * (len(labels) - counts))).mean(axis=-1)
        predicted = scores.argmax(axis=-1)
        hits = (predicted == labels) @ actual.astype(float)
        if self.name == "accuracy":
            return hits.sum(axis=-1) / len(labels)
        if self.name == "balanced_accuracy":
            return (hits / counts).mean(axis=-1)
        f1 = 2 * hits / (counts + (predicted[..., None] == classes).sum(axis=-2))
        return f1.mean(axis=-1) if self.positive is None else f1[..., self.positive]
