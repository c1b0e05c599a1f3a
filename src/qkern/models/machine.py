"""What the support vector classifier and regressor share."""

import warnings
from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from qkern.checks import check_number
from qkern.circuits import Ansatz, HamiltonianEvolution
from qkern.circuits.notebook import DrawsCircuit
from qkern.engines import Engine
from qkern.engines.sampled import one_call
from qkern.errors import InputError
from qkern.kernels import FidelityKernel, Kernel
from qkern.kernels.base import batches, checked_gram, weighted_sums
from qkern.kernels.repair import repair_for
from qkern.kernels.scaling import warn_if_unscaled
from qkern.models.measured import Measurements, kept_by, of_rows, remembering
from qkern.svm import RegressionSet, TrainingSet

PRECOMPUTED = "precomputed"
_ASYMMETRY = 1e-5  # Rounding in single precision can explain this share of the largest entry.


class KernelMachine(DrawsCircuit):
    kernel: Callable[..., np.ndarray] | str | None
    C: float
    rescale: bool
    tol: float
    repair: str | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed  # Splits then cut the columns too.
        return tags

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == PRECOMPUTED

    def _solve(
        self, X: np.ndarray, y: np.ndarray, training: TrainingSet | RegressionSet, sign: int
    ) -> None:
        """Set the fitted attributes, with the solver's coefficients times ``sign``."""
        C, tol = (check_number(name, getattr(self, name), positive=True) for name in ("C", "tol"))
        repair_for(self.repair, exact=True)  # It refuses a wrong name before any work is done.
        measurements: Measurements = {}
        with one_call():
            kernel = self._fit_kernel(X, y)
            repair = repair_for(self.repair, getattr(kernel, "exact", True))
            if isinstance(kernel, str):
                gram = _symmetric_copy(X)
            else:
                gram = checked_gram(remembering(kernel, X, measurements), X, None)
                warn_if_unscaled(kernel, X, gram, stacklevel=3)
        scale = 1 / gram.diagonal().mean() if self.rescale else 1.0
        gram = repair.fit_transform(gram) if repair else gram
        convex = bool(repair) or (isinstance(kernel, Kernel) and kernel.definite)
        # Scaling the kernel is the same as scaling C, and spares a copy of the matrix.
        path = training.fit(gram, np.array([C * scale]), tol, convex)
        if not path.converged:
            warnings.warn("The SVM did not converge. Lower C.", ConvergenceWarning, stacklevel=3)

        # The repair's map on new rows is symmetric, so the coefficients can take it in once.
        coef = repair.transform(path.coef[:, 0]) if repair else path.coef[:, 0]
        self.kernel_, self.shape_fit_ = kernel, X.shape
        self.support_ = np.flatnonzero(coef.any(axis=0))
        self.support_vectors_ = np.empty((0, 0)) if isinstance(kernel, str) else X[self.support_]
        self.measurements_ = of_rows(measurements, self.support_)
        self.dual_coef_ = sign * coef[:, self.support_]
        self.intercept_ = sign * path.intercept[:, 0]

    @one_call()
    def _decisions(self, X: ArrayLike) -> np.ndarray:
        """The decision values, with a column for each row of ``dual_coef_``."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=float, reset=False)
        out = np.tile(self.intercept_, (len(rows), 1))
        if not len(self.support_):  # A regression may fit inside its tube without any.
            return out
        coef = self.dual_coef_.T
        if not isinstance(self.kernel_, str):
            kernel = remembering(self.kernel_, self.support_vectors_, kept_by(self))
            return out + weighted_sums(kernel, rows, self.support_vectors_, coef)
        for batch in batches(len(rows), len(coef)):
            out[batch] += rows[batch][:, self.support_] @ coef
        return out

    def _fit_kernel(self, X: np.ndarray, y: np.ndarray) -> Callable[..., np.ndarray] | str:
        """A copy of the kernel, so that later changes to the user's leave the fit as it is."""
        if self._is_precomputed:
            return PRECOMPUTED
        is_function = callable(self.kernel) and not isinstance(self.kernel, Kernel)
        return clone(self.kernel, safe=False) if is_function else pinned_kernel(self.kernel, X)


def _symmetric_copy(gram: np.ndarray) -> np.ndarray:
    """A precomputed training matrix, as the solver needs it."""
    if gram.shape[0] != gram.shape[1]:
        raise InputError(
            'With kernel="precomputed", X must be the square Gram matrix of the training rows, '
            f"but its shape is {gram.shape}."
        )
    symmetric = np.add(gram, gram.T, order="C")
    symmetric /= 2
    if np.abs(symmetric - gram).max() > _ASYMMETRY * np.abs(gram).max():
        warnings.warn(
            "The precomputed Gram matrix is not symmetric, so it is averaged with its transpose.",
            stacklevel=4,
        )
    return symmetric


def engine_of(step: Any) -> Any:
    """The engine of a fitted step's kernel, or None if it has no such kernel."""
    return getattr(getattr(step, "kernel_", None), "engine", None)


def predicting_on(model: Any, engine: Engine | str) -> Any:
    """A copy of a fitted model, whose last step's kernel takes new rows to another engine."""
    if isinstance(model, Pipeline):
        *earlier, (name, last) = model.steps
        return Pipeline([*earlier, (name, predicting_on(last, engine))])
    moved = copy(model)
    moved.kernel_ = copy(model.kernel_).set_params(engine=engine)
    return moved


def pinned_kernel(kernel: Any, X: np.ndarray) -> Any:
    """An estimator's own copy of its kernel, or of the default one."""
    if not isinstance(kernel, Kernel | None):
        raise InputError(f"kernel must be one such as qk.FidelityKernel(qk.IQP()), not {kernel!r}.")
    return (default_kernel(X) if kernel is None else kernel).pinned(X.shape[1])


def default_kernel(X: np.ndarray, ansatz: Ansatz | None = None) -> FidelityKernel:
    time = 0.5 / (float(np.sqrt(X.var(axis=0).sum())) or 1.0)
    return FidelityKernel(HamiltonianEvolution(time).for_width(X.shape[1]), ansatz)
