"""Gram matrices for any scikit-learn estimator that takes them precomputed."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from qkern.kernels import Kernel
from qkern.kernels.repair import repair_for
from qkern.models.machine import pinned_kernel


class GramTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """From rows to their Gram matrix against the training rows, for ``kernel="precomputed"``.

    Parameters
    ----------
    kernel, repair
        As for `QuantumSVC`.

    Examples
    --------
    >>> import qkern as qk
    >>> from sklearn.decomposition import KernelPCA
    >>> from sklearn.pipeline import make_pipeline
    >>> pipeline = make_pipeline(qk.GramTransformer(), KernelPCA(2, kernel="precomputed"))
    >>> pipeline.fit(np.eye(5)).transform(np.ones((3, 5))).shape
    (3, 2)
    """

    def __init__(self, kernel: Kernel | None = None, repair: str | None = "auto"):
        self.kernel = kernel
        self.repair = repair

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        self._start(X)
        if self.repair_ and self.repair_.method != "shift":  # which new rows need to know of
            self.repair_.fit(self.kernel_(self.rows_))
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        gram = self._start(X).kernel_(self.rows_)
        return self.repair_.fit_transform(gram) if self.repair_ else gram

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        block = self.kernel_(validate_data(self, X, dtype=float, reset=False), self.rows_)
        return (
            self.repair_.transform(block)
            if self.repair_ and self.repair_.method != "shift"
            else block
        )

    def _start(self, X: ArrayLike) -> Self:
        self.rows_ = validate_data(self, X, dtype=float, copy=True)
        self.kernel_ = pinned_kernel(self.kernel, self.rows_)
        self.repair_ = repair_for(self.repair, self.kernel_.exact)
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.rows_)
