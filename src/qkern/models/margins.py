"""What the classifiers of a study share: a decision for each pair of classes."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import validate_data

from qkern.data.labels import encode_labels, weigh_classes
from qkern.svm import class_scores


class MarginClassifier(ClassifierMixin, ABC):
    class_weight: str | dict[Any, float] | None
    classes_: np.ndarray

    @abstractmethod
    def margins(self, X: ArrayLike) -> np.ndarray:
        """(pairs of classes, rows). A positive margin favours the earlier class of its pair."""

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Score how strongly each row belongs to each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The new rows.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a positive score favours ``classes_[1]``. With more, there is a score
            for each class, and the highest wins.
        """
        scores = class_scores(self.margins(X), len(self.classes_))
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The new rows.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The predicted labels.
        """
        winners = class_scores(self.margins(X), len(self.classes_)).argmax(axis=1)
        return self.classes_[winners]

    def _start_fit(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The checked rows, each one's position among the classes, and its weight."""
        rows, targets = validate_data(self, X, y, dtype=float)
        self.classes_, labels = encode_labels(targets, len(rows))
        self.calibration_: Any = None
        return rows, labels, weigh_classes(self.class_weight, self.classes_, labels)[labels]
