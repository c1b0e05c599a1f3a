"""Losses of a Gram matrix and labels. Each gives its value and its gradient in the matrix."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qkern.svm import TrainingSet

Loss = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True)
class SVCLoss:
    """The optimum of the SVM dual, Eq. 2 of Sahin et al., summed over all pairs of classes.

    At the optimum its gradient is ``-beta beta^T / 2``: nothing goes through the solver.
    """

    C: float
    class_weights: np.ndarray
    convex: bool

    def __call__(self, gram: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
        training = TrainingSet(labels, self.class_weights[labels])
        beta = training.fit(gram, np.array([self.C]), 1e-9, self.convex).coef[:, 0]
        gradient = beta.T @ (beta / -2)
        return float(np.abs(beta).sum() + np.vdot(gradient, gram)), gradient


def target_alignment(gram: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    """One minus the cosine between the Gram matrix and the labels' own (Cristianini et al.)."""
    return _misalignment(gram, _target(labels))


def centred_alignment(gram: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    """The same between centred matrices (Cortes et al.), which an offset cannot sway."""
    # The gradient is a sum of centred matrices, so centring it again would change nothing.
    return _misalignment(_centred(gram), _centred(_target(labels)))


def _target(labels: np.ndarray) -> np.ndarray:
    """Inner products of the corners of a regular simplex, one for each class: y y^T for two."""
    return np.where(labels[:, None] == labels, 1.0, -1 / labels.max())


def _centred(matrix: np.ndarray) -> np.ndarray:
    means = matrix.mean(axis=0)
    return matrix - means - means[:, None] + means.mean()


def _misalignment(gram: np.ndarray, target: np.ndarray) -> tuple[float, np.ndarray]:
    length = np.linalg.norm(gram)
    if length < 1e-12:  # all states are equal
        return 1.0, np.zeros(gram.shape)
    gram, target = gram / length, target / np.linalg.norm(target)
    cosine = float(np.vdot(gram, target))
    return 1 - cosine, (cosine * gram - target) / length
