"""The five classical kernels that quantum ones are measured against."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from qkern.kernels.decay import decay

CLASSICAL_KERNELS = ("rbf", "linear", "polynomial", "laplacian", "sigmoid")


class ClassicalGrams:
    """Gram matrices of ``X`` against ``Y``, sharing the work that does not depend on gamma.

    The degree is 3 and the offsets are 0, as in scikit-learn's ``SVC``.
    """

    def __init__(self, X: np.ndarray, Y: np.ndarray):
        self._X, self._Y = X, Y

    def gram(self, kernel: str, gamma: float) -> np.ndarray:
        if kernel == "rbf":
            return decay(self._squared_distances, gamma)
        if kernel == "laplacian":
            return decay(self._manhattan_distances, gamma)
        if kernel == "linear":
            return self._products
        scaled = gamma * self._products
        return np.tanh(scaled) if kernel == "sigmoid" else scaled * scaled * scaled

    @cached_property
    def _products(self) -> np.ndarray:
        return self._X @ self._Y.T

    @cached_property
    def _squared_distances(self) -> np.ndarray:
        norms = np.add.outer(np.square(self._X).sum(axis=1), np.square(self._Y).sum(axis=1))
        return norms - 2 * self._products

    @cached_property
    def _manhattan_distances(self) -> np.ndarray:
        return cdist(self._X, self._Y, "cityblock")
