"""Prepared rows, with the fits that every candidate model is to make on them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from qkern.kernels.repair import lacking
from qkern.studies.metrics import Metric
from qkern.svm import RegressionSet, TrainingSet

EPSILON = 0.1  # of a regression, in deviations of its target


class Fit(NamedTuple):
    """Train on some rows, and score on each of some runs of others."""

    train: np.ndarray
    held_out: Sequence[slice]


def runs_of(parts: Sequence[np.ndarray]) -> list[slice]:
    """Where each part lies, once they are joined."""
    return [slice(*edges) for edges in pairwise(np.cumsum([0, *map(len, parts)]))]


@dataclass(frozen=True)
class View:
    """Features that were prepared without the test rows. Only the first rows are trained on."""

    X: np.ndarray
    labels: np.ndarray  # or numeric targets
    n_train: int
    fits: Sequence[Fit]
    metric: Metric

    @staticmethod
    def of_folds(
        X: np.ndarray,
        labels: np.ndarray,
        folds: Sequence[np.ndarray],
        metric: Metric,
        test: np.ndarray | None = None,
    ) -> View:
        """A fit without each fold, scored on it; then one on all folds, scored on any test rows."""
        parts = [*folds] if test is None else [*folds, test]
        runs, n_train = runs_of(parts), sum(map(len, folds))
        fits = [Fit(np.delete(np.arange(n_train), run), [run]) for run in runs]
        order = np.concatenate(parts)
        return View(X[order], labels[order], n_train, fits, metric)

    def score_svms(
        self,
        grams: Iterable[np.ndarray],
        Cs: Sequence[float],
        convex: bool = True,
        shift: bool = False,
    ) -> np.ndarray:
        """The scores of each Gram matrix at each C, (grams x C, held-out runs).

        A Gram matrix has a column for each row of ``X``, and at least the training rows. With
        ``shift``, each fit repairs its own part of it, as `QuantumSVC` does under shots.
        """
        path_Cs = np.array(Cs, dtype=float)
        runs = [rows for fit in self.fits for rows in fit.held_out]
        margins = []
        for gram in grams:
            paths = [
                training.fit(_shifted(gram, fit.train) if shift else gram, path_Cs, convex=convex)
                for training, fit in zip(self._training_sets, self.fits, strict=True)
            ]
            margins.append(
                [
                    path.margins(gram[:, rows])
                    for path, fit in zip(paths, self.fits, strict=True)
                    for rows in fit.held_out
                ]
            )
        scores = [
            self.metric(self.labels[rows], np.concatenate(parts, axis=1))
            for rows, parts in zip(runs, zip(*margins, strict=True), strict=True)
        ]
        return np.column_stack(scores)

    @cached_property
    def _training_sets(self) -> list[TrainingSet | RegressionSet]:
        sets = list[TrainingSet | RegressionSet]()
        for fit in self.fits:
            labels = self.labels[fit.train]
            if self.metric.is_regression:
                sets.append(RegressionSet(labels, EPSILON, labels.std() or 1.0, fit.train))
            else:
                weights = compute_sample_weight(self.metric.class_weight, labels)
                sets.append(TrainingSet(labels, weights, fit.train))
        return sets


def _shifted(gram: np.ndarray, rows: np.ndarray) -> np.ndarray:
    shifted = gram.copy()
    shifted[rows, rows] += lacking(gram[np.ix_(rows, rows)])
    return shifted
