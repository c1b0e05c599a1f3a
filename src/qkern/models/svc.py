"""The quantum support vector classifier."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from qkern.checks import check_choice, check_number
from qkern.circuits import Ansatz, HamiltonianEvolution
from qkern.data.labels import encode_labels, weigh_classes
from qkern.engines import resolve_engine
from qkern.errors import InputError
from qkern.kernels import FidelityKernel, QuantumKernel
from qkern.kernels.repair import REPAIRS, GramRepair
from qkern.svm import TrainingSet, class_scores

ENTRIES_AT_ONCE = 2**24  # of the Gram matrix, at prediction


class QuantumSVC(ClassifierMixin, BaseEstimator):
    """A support vector classifier with a quantum kernel; one against one for many classes.

    Like any kernel method it wants standardised features. Fitting holds the whole Gram matrix.

    Parameters
    ----------
    kernel : a qkern kernel, or any function ``k(X, Y)``, optional
        By default the fidelity kernel of `HamiltonianEvolution`, at a time of
        0.5 / sqrt(sum of the features' variances): about as wide as scikit-learn's default RBF.
        Past 16 qubits it takes one Trotter step.
    C : float
        The penalty on errors.
    class_weight : "balanced" or dict, optional
        Positive factors on C, by class.
    rescale : bool
        Whether to scale the kernel so that the training Gram matrix has trace N, as a study does.
    tol : float
        The largest violation of the KKT conditions that is accepted.
    repair : "auto", "shift", "clip", "flip" or None
        Of the training Gram matrix, as in `GramRepair`. "auto" shifts it if the engine samples.
        Clipping and flipping make every training row a support vector.

    Attributes
    ----------
    classes_ : (classes,) array
    kernel_ : the kernel in use, holding any random initial state that it drew
    shape_fit_ : the shape of the training rows
    support_, support_vectors_ : the positions of the rows that matter, and those rows
    dual_coef_, intercept_ : (pairs of classes, support vectors) and (pairs of classes,) arrays
        With two classes the decision is ``k(X, support_vectors_) @ dual_coef_[0] + intercept_``.
        Positive values favour the later class of a pair.

    Examples
    --------
    >>> import qkern as qk
    >>> model = qk.QuantumSVC(qk.FidelityKernel(qk.IQP(bandwidth=0.3)), C=10)
    >>> model.fit([[0, 0], [0, 1], [2, 0], [2, 1]], ["a", "a", "b", "b"]).predict([[1.8, 0.5]])
    array(['b'], dtype='<U1')
    """

    def __init__(
        self,
        kernel: Callable[..., np.ndarray] | None = None,
        C: float = 1.0,
        class_weight: str | dict[Any, float] | None = None,
        rescale: bool = False,
        tol: float = 1e-6,
        repair: str | None = "auto",
    ):
        self.kernel = kernel
        self.C = C
        self.class_weight = class_weight
        self.rescale = rescale
        self.tol = tol
        self.repair = repair

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(self, X, y, dtype=float)
        C, tol = (check_number(name, getattr(self, name), positive=True) for name in ("C", "tol"))
        classes, labels = encode_labels(targets, len(rows))
        weights = weigh_classes(self.class_weight, classes, labels)

        if self.repair is not None:
            check_choice("repair", self.repair, ("auto", *REPAIRS))
        kernel = self._fit_kernel(rows, targets)
        gram = _gram(kernel, rows, rows)
        scale = 1 / gram.diagonal().mean() if self.rescale else 1.0
        engine = resolve_engine(kernel.engine) if isinstance(kernel, QuantumKernel) else None
        is_sampled = engine is not None and not engine.exact
        method = ("shift" if is_sampled else None) if self.repair == "auto" else self.repair
        repair = method and GramRepair(method)
        gram = repair.fit_transform(gram) if repair else gram
        convex = bool(repair) or (engine is not None and engine.exact)
        # Scaling the kernel is the same as scaling C, and spares a copy of the matrix.
        path = TrainingSet(labels, weights[labels]).fit(gram, np.array([C * scale]), tol, convex)
        if not path.converged:
            warnings.warn("The SVM did not converge. Lower C.", ConvergenceWarning, stacklevel=2)

        # The repair's map on new rows is symmetric, so the coefficients can take it in once.
        coef = repair.transform(path.coef[:, 0]) if repair else path.coef[:, 0]
        self.classes_, self.kernel_, self.shape_fit_ = classes, kernel, rows.shape
        self.support_ = np.flatnonzero(coef.any(axis=0))
        self.support_vectors_ = rows[self.support_]
        self.dual_coef_, self.intercept_ = -coef[:, self.support_], -path.intercept[:, 0]
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores for ``classes_[1]``, (rows,); or with more classes for each, (rows, classes)."""
        scores = class_scores(self.margins(X), len(self.classes_))
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        winners = class_scores(self.margins(X), len(self.classes_)).argmax(axis=1)
        return self.classes_[winners]

    def margins(self, X: ArrayLike) -> np.ndarray:
        """Each pair of classes' decision, (pairs, rows). Positive favours the earlier class."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=float, reset=False)
        margins = [
            _gram(self.kernel_, rows[batch], self.support_vectors_) @ self.dual_coef_.T
            for batch in gen_batches(len(rows), ENTRIES_AT_ONCE // len(self.support_))
        ]
        return -(np.concatenate(margins) + self.intercept_).T

    def _fit_kernel(self, X: np.ndarray, y: np.ndarray) -> Callable[..., np.ndarray]:
        """A copy of the kernel, so that later changes to the user's leave the fit as it is."""
        is_function = callable(self.kernel) and not isinstance(self.kernel, QuantumKernel)
        return clone(self.kernel, safe=False) if is_function else pinned_kernel(self.kernel, X)


def pinned_kernel(kernel: Any, X: np.ndarray) -> QuantumKernel:
    """An estimator's own copy of its kernel, or of the default one."""
    if not isinstance(kernel, QuantumKernel | None):
        raise InputError(f"kernel must be one such as qk.FidelityKernel(qk.IQP()), not {kernel!r}.")
    return (default_kernel(X) if kernel is None else kernel).pinned(X.shape[1])


def default_kernel(X: np.ndarray, ansatz: Ansatz | None = None) -> FidelityKernel:
    time = 0.5 / (float(np.sqrt(X.var(axis=0).sum())) or 1.0)
    return FidelityKernel(HamiltonianEvolution(time).for_width(X.shape[1]), ansatz)


def _gram(kernel: Callable[..., np.ndarray], X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    gram = np.asarray(kernel(X, Y), dtype=float)
    if gram.shape != (len(X), len(Y)) or not np.isfinite(gram.sum()):
        raise InputError(f"The kernel must return a finite array of shape {(len(X), len(Y))}.")
    return gram
