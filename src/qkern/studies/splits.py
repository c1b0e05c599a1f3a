"""Prepared rows, with the fits that candidates are to make on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.class_weight import compute_sample_weight

from qkern.data.columns import take_rows
from qkern.kernels.repair import lacking
from qkern.kernels.scaling import scaled_on_purpose
from qkern.studies.metrics import Metric
from qkern.svm import RegressionSet, TrainingSet

EPSILON = 0.1  # of a regression, in standard deviations of its target


class Fit(NamedTuple):
    """Train on some rows, and score on each of some runs of others."""

    train: np.ndarray
    held_out: Sequence[np.ndarray]
    #: Whether it only serves to choose settings. Its features may then be scaled by another fit's
    #: training rows, which involves no labels, so that the two can share a Gram matrix.
    only_tunes: bool = False

    @property
    def new_rows(self) -> np.ndarray:
        """Those of all its runs, in order."""
        return np.unique(np.concatenate(self.held_out))


class Fitted(NamedTuple):
    model: Pipeline
    train: np.ndarray
    X: Any  # what the model takes for each of the split's rows


@dataclass(frozen=True)
class Split:
    """Rows as one preprocessor gives them. The fits name them by their positions here."""

    X: Any  # an array, or the user's own table for a model that prepares it itself
    y: np.ndarray  # positions among the classes, or numeric targets
    positions: np.ndarray  # among all the rows that have a label
    fits: Sequence[Fit]
    metric: Metric
    tolerance: float = 1e-6  # of the SVM solver
    given: Any = None  # the rows as the user passed them, if a scorer is to see them

    @cached_property
    def trained(self) -> np.ndarray:
        """The rows that any fit trains on."""
        return np.unique(np.concatenate([fit.train for fit in self.fits]))

    def weights(self, fit: Fit) -> np.ndarray:
        return compute_sample_weight(self.metric.class_weight, self.y[fit.train])

    def fitted(self, steps: list[tuple[str, Any]]) -> Fitted:
        """Train a pipeline for the only fit, on the labels as the user wrote them."""
        (fit,), classes = self.fits, self.metric.classes
        X, y = take_rows(self.X, fit.train), self.y[fit.train]
        with scaled_on_purpose():
            model = Pipeline(steps).fit(X, y if classes is None else classes[y])
        return Fitted(model, fit.train, self.X)

    def score(self, fit: Fit, margins: np.ndarray) -> np.ndarray:
        """From (pairs of classes, models, `new_rows`) margins to (models, runs) scores."""
        places = fit.new_rows.searchsorted
        scores = [
            self.metric(self.y[run], margins[..., places(run)], self.for_scorer(run))
            for run in fit.held_out
        ]
        return np.column_stack(scores)

    def for_scorer(self, rows: np.ndarray) -> Any:
        return None if self.given is None else take_rows(self.given, rows)

    def score_svms(
        self,
        grams: Iterable[np.ndarray],
        Cs: Sequence[float],
        wanted: np.ndarray,
        *,
        convex: bool = True,
        shift: bool = False,
    ) -> list[np.ndarray]:
        """For each fit, the scores of the ``wanted`` (Gram matrices, C, fits) on its runs.

        With ``shift``, each fit repairs its own part of a matrix, as `QuantumSVC` does under shots.
        """
        path_Cs, found = np.array(Cs, dtype=float), [list[np.ndarray]() for _ in self.fits]
        new_rows = [fit.new_rows for fit in self.fits]
        for gram, chosen in zip(grams, wanted, strict=True):
            paths = {
                k: self._training_sets[k].fit(
                    _shifted(gram, self.fits[k].train) if shift else gram,
                    path_Cs[chosen[:, k]],
                    self.tolerance,
                    convex,
                )
                for k in np.flatnonzero(chosen.any(axis=0)).tolist()
            }
            # One product for all the fits reads the matrix only once.
            coef = np.concatenate([path.coef for path in paths.values()], axis=1)
            products, start = (coef.reshape(-1, len(gram)) @ gram).reshape(coef.shape), 0
            for k, path in paths.items():
                stop = start + path.coef.shape[1]
                margins = products[:, start:stop, new_rows[k]] + path.intercept[..., None]
                found[k].append(margins)
                start = stop
        return [
            self.score(fit, np.concatenate(parts, 1)) if parts else np.empty((0, len(fit.held_out)))
            for fit, parts in zip(self.fits, found, strict=True)
        ]

    @cached_property
    def _training_sets(self) -> list[TrainingSet | RegressionSet]:
        sets = list[TrainingSet | RegressionSet]()
        for fit in self.fits:
            y = self.y[fit.train]
            if self.metric.is_regression:
                sets.append(RegressionSet(y, EPSILON, y.std() or 1.0, fit.train))
            else:
                sets.append(TrainingSet(y, self.weights(fit), fit.train))
        return sets


def _shifted(gram: np.ndarray, rows: np.ndarray) -> np.ndarray:
    shifted = gram.copy()
    shifted[rows, rows] += lacking(gram[np.ix_(rows, rows)])
    return shifted
