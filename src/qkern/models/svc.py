"""The quantum support vector classifier."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from qkern.models.machine import KernelMachine
from qkern.models.margins import MarginClassifier
from qkern.svm import TrainingSet


class QuantumSVC(MarginClassifier, KernelMachine):
    """A support vector classifier with a quantum kernel.

    With more than two classes, each pair of classes gets a classifier of its own, and they vote.
    Like any kernel method it wants standardised features. Fitting holds the whole Gram matrix.

    Parameters
    ----------
    kernel : Kernel, callable or "precomputed", default=None
        One of qkern's kernels, or any function ``k(X, Y)``. By default it is the fidelity kernel of
        `HamiltonianEvolution`, at a time of 0.5 / sqrt(sum of the features' variances), which is
        about as wide as scikit-learn's default RBF kernel. Past 16 qubits it takes one Trotter
        step. With "precomputed", `fit` takes the training rows' Gram matrix in place of X, and
        predictions take that of the new rows against the training rows.
    C : float, default=1.0
        The penalty on errors. A larger one fits the training rows more closely.
    class_weight : "balanced" or dict, default=None
        A positive factor on C for each class. "balanced" gives every class the same total weight.
    rescale : bool, default=False
        Whether to scale the kernel so that the diagonal of the training Gram matrix has a mean of
        1, as a study does.
    tol : float, default=1e-6
        The largest violation of the optimality (KKT) conditions that the solver accepts.
    repair : {"auto", "shift", "clip", "flip"} or None, default="auto"
        How a noisy training Gram matrix is made positive semi-definite, as in `GramRepair`. "auto"
        shifts it if the engine samples. Clipping and flipping make every row a support vector.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels of the classes.
    kernel_ : Kernel, callable or "precomputed"
        The kernel in use, which holds any random initial state that it drew.
    shape_fit_ : tuple of two ints
        The shape of the training data.
    support_ : ndarray of shape (n_support,)
        The positions of the support vectors, which are the training rows that predictions use.
    support_vectors_ : ndarray of shape (n_support, n_features)
        Those rows. It is empty with a precomputed kernel.
    measurements_ : dict
        The expectations that a projected or an expectation kernel measured of the support vectors,
        if its engine samples. Predictions on any sampling engine use them, and measure only the
        new rows. An exact engine simulates the support vectors instead.
    dual_coef_ : ndarray of shape (n_pairs_of_classes, n_support)
        The weights of the support vectors. With two classes the decision is
        ``kernel_(X, support_vectors_) @ dual_coef_[0] + intercept_``. Positive values favour the
        later class of a pair.
    intercept_ : ndarray of shape (n_pairs_of_classes,)
        The constant in each decision.
    calibration_ : Pipeline or None
        It turns the margins into probabilities, if a study fitted the model.

    Examples
    --------
    >>> import qkern as qk
    >>> model = qk.QuantumSVC(qk.FidelityKernel(qk.IQP(bandwidth=0.3)), C=10)
    >>> model.fit([[0, 0], [0, 1], [2, 0], [2, 1]], ["a", "a", "b", "b"]).predict([[1.8, 0.5]])
    array(['b'], dtype='<U1')
    """

    def __init__(
        self,
        kernel: Callable[..., np.ndarray] | str | None = None,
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
        """Train the classifier on some rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows, or their square Gram matrix if the kernel is "precomputed".
        y : array-like of shape (n_samples,)
            The class of each row.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        rows, labels, weights = self._start_fit(X, y)
        self._solve(rows, self.classes_[labels], TrainingSet(labels, weights), -1)
        return self

    def margins(self, X: ArrayLike) -> np.ndarray:
        """Give the decision of each pair of classes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The new rows. If the kernel is "precomputed", it is their Gram matrix against the
            training rows.

        Returns
        -------
        margins : ndarray of shape (n_pairs_of_classes, n_samples)
            A positive margin favours the earlier class of its pair.
        """
        return -self._decisions(X).T
