"""What every kernel offers, and their sums and products."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from qkern.checks import check_not_negative
from qkern.circuits.fingerprints import is_built_in
from qkern.circuits.notebook import DrawsCircuit
from qkern.engines.sampled import one_call
from qkern.errors import InputError

ENTRIES_AT_ONCE = 2**24  # of a Gram matrix, in a prediction


class Kernel(DrawsCircuit, ABC):
    """A similarity between rows, which is called as ``k(X)`` or ``k(X, Y)``.

    A kernel holds nothing but its parameters. ``+`` and ``*`` combine it with another kernel, with
    any function ``k(X, Y)`` or with a number.
    """

    __array_ufunc__ = None  # makes a NumPy number on the left of + or * defer to the kernel

    @abstractmethod
    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
        """Compute the Gram matrix, which holds the kernel's value for each pair of rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows on the left.
        Y : array-like of shape (n_other_rows, n_features), default=None
            The rows on the right. By default they are those of X.

        Returns
        -------
        gram : ndarray of shape (n_rows, n_other_rows)
            The similarity of each row of X to each row of Y.
        """

    @abstractmethod
    def diag(self, X: ArrayLike) -> np.ndarray:
        """Compute the diagonal of ``kernel(X)``, without the rest of the matrix.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        diagonal : ndarray of shape (n_rows,)
            The kernel's value for each row with itself.
        """

    @abstractmethod
    def pinned(self, n_features: int) -> Self:
        """Copy the kernel, so that neither a seed nor a later change affects its circuits.

        Parameters
        ----------
        n_features : int
            The number of features in a row.

        Returns
        -------
        kernel : Kernel
            A copy whose feature maps hold their random draws.
        """

    @property
    @abstractmethod
    def exact(self) -> bool:
        """Whether its values are free of sampling noise."""

    @property
    def definite(self) -> bool:
        """Whether its Gram matrices are sure to be positive semi-definite."""
        return self.exact

    def _weighted_sums(self, X: np.ndarray, Y: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """What `weighted_sums` returns, by any shorter way that the kernel has."""
        return sums_in_batches(self, X, Y, coef)

    def __add__(self, other: Any) -> KernelSum:
        return KernelSum(self, other)

    def __radd__(self, other: Any) -> KernelSum:
        return KernelSum(other, self)

    def __mul__(self, other: Any) -> KernelProduct:
        return KernelProduct(self, other)

    def __rmul__(self, other: Any) -> KernelProduct:
        return KernelProduct(other, self)


class _Combination(Kernel):
    _combine: ClassVar[np.ufunc]

    def __init__(self, left: Any, right: Any):
        self.left = left
        self.right = right

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
        rows, others = as_rows("X", X), None if Y is None else as_rows("Y", Y)
        return self._of(lambda part: evaluate(part, rows, others))

    def diag(self, X: ArrayLike) -> np.ndarray:
        return self._of(lambda part: diagonal(part, as_rows("X", X)))

    def pinned(self, n_features: int) -> Self:
        parts = {"left": self.left, "right": self.right}
        own = {
            name: part.pinned(n_features)
            for name, part in parts.items()
            if isinstance(part, Kernel)
        }
        return clone(copy(self).set_params(**own))

    @property
    def exact(self) -> bool:
        return all(part.exact for part in (self.left, self.right) if isinstance(part, Kernel))

    @property
    def definite(self) -> bool:
        functions = [part for part in (self.left, self.right) if callable(part)]
        return all(getattr(function, "definite", False) for function in functions)

    @one_call()
    def _of(self, compute: Callable[[Any], np.ndarray]) -> np.ndarray:
        def value(part: Any) -> Any:
            if callable(part):
                return compute(part)
            if not isinstance(part, Real):
                raise InputError(f"A kernel combines with kernels and numbers, not with {part!r}.")
            return check_not_negative("A kernel's factor or offset", part)

        return self._combine(value(self.left), value(self.right))


class KernelSum(_Combination):
    _combine = np.add

    def _weighted_sums(self, X: np.ndarray, Y: np.ndarray, coef: np.ndarray) -> np.ndarray:
        def of(part: Any) -> np.ndarray:
            if callable(part):
                return weighted_sums(part, X, Y, coef)
            return np.tile(part * coef.sum(axis=0), (len(X), 1))

        return of(self.left) + of(self.right) if self.exact else super()._weighted_sums(X, Y, coef)


class KernelProduct(_Combination):
    _combine = np.multiply

    def _weighted_sums(self, X: np.ndarray, Y: np.ndarray, coef: np.ndarray) -> np.ndarray:
        for factor, other in (self.left, self.right), (self.right, self.left):
            if not callable(factor):
                return weighted_sums(other, X, Y, factor * coef)
        return super()._weighted_sums(X, Y, coef)


def evaluate(kernel: Callable[..., np.ndarray], X: np.ndarray, Y: np.ndarray | None) -> np.ndarray:
    """Any function's Gram matrix. scikit-learn's ``WhiteKernel`` shows only where there is no Y."""
    is_alone = Y is None and hasattr(kernel, "diag")
    found = kernel(X) if is_alone else kernel(X, X if Y is None else Y)
    if np.asarray(found).dtype == object:
        raise InputError("In a sum or product with scikit-learn's kernels, write qkern's first.")
    return np.asarray(found, dtype=float)


def checked_gram(
    kernel: Callable[..., np.ndarray], X: np.ndarray, Y: np.ndarray | None
) -> np.ndarray:
    gram, shape = evaluate(kernel, X, Y), (len(X), len(X if Y is None else Y))
    if gram.shape != shape or not np.isfinite(gram.sum()):
        raise InputError(f"The kernel must return a finite array of shape {shape}.")
    return gram


def weighted_sums(
    kernel: Callable[..., np.ndarray], X: np.ndarray, Y: np.ndarray, coef: np.ndarray
) -> np.ndarray:
    """Any function's ``kernel(X, Y) @ coef``, for coefficients of shape (rows of Y, outputs)."""
    if is_built_in(kernel) and isinstance(kernel, Kernel):  # A subclass may override __call__.
        return kernel._weighted_sums(X, Y, coef)
    return sums_in_batches(kernel, X, Y, coef)


def sums_in_batches(
    kernel: Callable[..., np.ndarray], X: np.ndarray, Y: np.ndarray, coef: np.ndarray
) -> np.ndarray:
    parts = [checked_gram(kernel, X[batch], Y) @ coef for batch in batches(len(X), len(Y))]
    return np.concatenate(parts)


def batches(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Runs of rows whose part of a Gram matrix is of a bounded size."""
    size = max(1, ENTRIES_AT_ONCE // n_columns)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def diagonal(kernel: Callable[..., np.ndarray], X: np.ndarray) -> np.ndarray:
    """The diagonal of any function's ``kernel(X, X)``, without the rest of it."""
    if hasattr(kernel, "diag"):
        return kernel.diag(X)
    return np.concatenate(
        [np.diagonal(kernel(part, part)) for part in np.split(X, range(64, len(X), 64))]
    )


def as_rows(name: str, values: ArrayLike) -> np.ndarray:
    """Check a table of rows. scikit-learn's ``check_array`` takes as long as a small kernel."""
    try:
        rows = np.asarray(values, dtype=complex if np.iscomplexobj(values) else float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a dense table of numbers: {error}") from error
    if rows.ndim != 2 or rows.size == 0:
        raise InputError(f"{name} must have the shape (rows, features), not {rows.shape}.")
    if rows.dtype != float or not np.isfinite(rows).all():
        raise InputError(f"{name} contains NaN, infinite or complex values.")
    return rows
