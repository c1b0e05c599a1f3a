"""An untrained, a trained and a classical kernel, tuned on some rows and scored on others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from qkern.data.clusters import find_clusters
from qkern.data.examples import Examples
from qkern.data.preparation import Preprocessor
from qkern.kernels import ClassicalGrams, QuantumKernel
from qkern.models import QuantumSVC
from qkern.studies.baselines import standard_svms
from qkern.studies.folds import cap_rows, draw_folds
from qkern.studies.grid import STANDARD_C
from qkern.studies.metrics import Metric
from qkern.studies.views import View

_MOST_TUNING_ROWS = 1000


@dataclass(frozen=True)
class HeldOutScores:
    f1: float
    roc_auc: float
    balanced_accuracy: float
    settings: dict[str, Any]


class Contest:
    """Prepared training and test rows. Tuning is by balanced accuracy, and never sees the test."""

    def __init__(
        self, train: Examples, test: Examples, fitted: Preprocessor, rng: np.random.Generator
    ):
        self.train, self.X = train, fitted.transform(train.table)
        self.test_rows, self.test_labels = fitted.transform(test.table), test.labels
        self.features = fitted.get_feature_names_out().tolist()
        self.f1 = Metric.named("f1", train.labels)
        tuning = cap_rows(train, _MOST_TUNING_ROWS, rng)
        clusters = find_clusters(tuning).numbers
        (folds,) = draw_folds(tuning, clusters, 1, rng)
        X, metric = fitted.transform(tuning.table), Metric("balanced_accuracy")
        self._view = View.of_folds(X, tuning.labels, folds, metric)

    def tune(self, kernels: list[QuantumKernel]) -> QuantumSVC:
        """The best of these kernels, at its best C, not yet fitted."""
        scores = self._view.score_svms((kernel(self._view.X) for kernel in kernels), STANDARD_C)
        best, C = divmod(int(scores.mean(axis=1).argmax()), len(STANDARD_C))
        return QuantumSVC(kernels[best], STANDARD_C[C], "balanced")

    def score(self, model: QuantumSVC, settings: dict[str, Any]) -> HeldOutScores:
        margins = clone(model).fit(self.X, self.train.labels).margins(self.test_rows)[:, None]
        metrics = self.f1, Metric("roc_auc"), Metric("balanced_accuracy")
        f1, roc_auc, balanced = (float(metric(self.test_labels, margins)[0]) for metric in metrics)
        return HeldOutScores(f1, roc_auc, balanced, settings | {"C": model.C})

    def score_classical(self) -> HeldOutScores:
        search = standard_svms(self.X.shape[1])
        best = search.settings().iloc[search(self._view).mean(axis=1).argmax()].dropna().to_dict()
        kernel: Callable[..., np.ndarray] = partial(_classical, best["model"], best.get("gamma", 1))
        return self.score(QuantumSVC(kernel, best["C"], "balanced"), best)


def _classical(name: str, gamma: float, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return ClassicalGrams(X, Y).gram(name, gamma)


@dataclass(frozen=True)
class AlignmentSummary:
    """What ``qkern align`` found, as it is stored in ``summary.json``."""

    format_version: int
    untrained: HeldOutScores
    trained: HeldOutScores
    classical: HeldOutScores
    queries: int
    fit_queries: int
    full_kernel_queries: int  # for as many steps, at the mean cost of one before and one after
    steps: int
    interrupted: bool
    improved: bool  # whether any checkpoint did better than the starting weights
    n_qubits: int
    weights: list[float]
    label: str
    positive_class: str | None
    training_rows: int
    test_rows: int
    features: list[str]
    notes: list[str]
