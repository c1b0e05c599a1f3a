"""Probabilities for a study's classifier, from its decisions on rows that it had not seen."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from qkern.errors import InputError


def fit_calibration(decisions: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Any:
    """Fit Platt's logistic curve to held-out margins, of shape (rows, pairs of classes)."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    steps = [("scale", StandardScaler()), ("curve", LogisticRegression(alpha=0.1, max_iter=1000))]
    return Pipeline(steps).fit(decisions, labels, curve__sample_weight=weights)


class CalibratedModel:
    """A study's model, with probabilities that follow the classes' shares in its table.

    It predicts the likeliest class. The study's own model weighs the classes equally, so it names a
    rare class more readily than this does.
    """

    def __init__(self, model: Any):
        last = model[-1] if isinstance(model, Pipeline) else model
        if getattr(last, "calibration_", None) is None:
            raise InputError(
                "This model holds no calibration. A study of classes stores one with its own "
                "models, from qkern 0.3.0 on. For another model, use CalibratedClassifierCV."
            )
        self.model, self.classes_ = model, last.classes_

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of ``classes_``, (rows, classes)."""
        return self.model[-1].calibration_.predict_proba(margins_of(self.model, X))

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def margins_of(model: Pipeline, X: Any) -> np.ndarray:
    """Get the decisions, of shape (rows, pairs of classes), of a pipeline's final classifier."""
    features = model[:-1].transform(X) if len(model) > 1 else X
    return model[-1].margins(features).T
