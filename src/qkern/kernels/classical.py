"""The classical kernels that quantum ones are measured against."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import clone

from qkern.checks import check_choice
from qkern.kernels.base import Kernel, as_rows
from qkern.kernels.decay import decay

CLASSICAL_KERNELS = ("rbf", "linear", "polynomial", "laplacian", "sigmoid")


class ClassicalGrams:
    """Gram matrices of ``X`` against ``Y``, sharing the work that does not depend on gamma.

    The degree is 3 and the offsets are 0, as in scikit-learn's ``SVC``.
    """

    def __init__(self, X: np.ndarray, Y: np.ndarray):
        self._X, self._Y = X, Y

    def gram(self, kernel: str, gamma: float) -> np.ndarray:
        check_choice("A classical kernel", kernel, CLASSICAL_KERNELS)
        if kernel == "rbf":
            left, right = np.vecdot(self._X, self._X), np.vecdot(self._Y, self._Y)
            return decay(self._products, left, right, gamma)
        if kernel == "laplacian":
            return decay(
                self._manhattan_products, np.zeros(len(self._X)), np.zeros(len(self._Y)), gamma
            )
        if kernel == "linear":
            return self._products
        scaled = gamma * self._products
        return np.tanh(scaled) if kernel == "sigmoid" else scaled * scaled * scaled

    @cached_property
    def _products(self) -> np.ndarray:
        return self._X @ self._Y.T

    @cached_property
    def _manhattan_products(self) -> np.ndarray:
        """The Manhattan distances times -1/2, which `decay` takes in place of inner products."""
        return cdist(self._X, self._Y, "cityblock") / -2


class ClassicalKernel(Kernel):
    """One of `CLASSICAL_KERNELS`, or "quadratic", which is ``(1 + gamma x . y)^2``."""

    def __init__(self, name: str = "rbf", gamma: float = 1.0):
        self.name = name
        self.gamma = gamma

    @property
    def exact(self) -> bool:
        return True

    @property
    def definite(self) -> bool:
        return self.name != "sigmoid"

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
        rows = as_rows("X", X)
        return self.among(ClassicalGrams(rows, rows if Y is None else as_rows("Y", Y)))

    def among(self, grams: ClassicalGrams) -> np.ndarray:
        if self.name == "quadratic":
            return np.square(1 + self.gamma * grams.gram("linear", self.gamma))
        return grams.gram(self.name, self.gamma)

    def diag(self, X: ArrayLike) -> np.ndarray:
        return np.array([self(row[None]).item() for row in as_rows("X", X)])

    def pinned(self, n_features: int) -> Self:
        return clone(self)
