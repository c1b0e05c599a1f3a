"""Explicit features, on which a linear model trains in time proportional to the rows."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from qkern.alignment.align import Seed
from qkern.checks import check_count, check_memory
from qkern.circuits.notebook import DrawsCircuit
from qkern.engines.sampled import one_call
from qkern.errors import InputError
from qkern.kernels import ExpectationKernel, Kernel, ProjectedKernel
from qkern.kernels.base import weighted_sums
from qkern.models.machine import default_kernel, pinned_kernel
from qkern.models.measured import Measurements, kept_by, of_rows, remembering

_ENTRIES_AT_ONCE = 2**22
_LEAST_EIGENVALUE = 1e-10  # as a share of the largest


class _Features(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DrawsCircuit, ABC):
    kernel_: Any

    @property
    @abstractmethod
    def _n_features_out(self) -> int: ...

    @abstractmethod
    def _features(self, X: np.ndarray) -> np.ndarray: ...

    @one_call()
    def transform(self, X: ArrayLike) -> np.ndarray:
        """Compute the features of some rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        features : ndarray of shape (n_samples, n_features_out)
            The features of each row.
        """
        check_is_fitted(self)
        return self._in_batches(validate_data(self, X, dtype=float, reset=False))

    def _in_batches(self, rows: np.ndarray) -> np.ndarray:
        width = self._n_features_out
        check_memory(f"A table of {len(rows):,} x {width:,} features", 8 * len(rows) * width)
        out = np.empty((len(rows), width))
        # A device is asked for all rows at once, since each request costs it a job.
        size = max(256, _ENTRIES_AT_ONCE // width) if self.kernel_.exact else len(rows)
        for batch in gen_batches(len(rows), size):
            out[batch] = self._features(rows[batch])
        return out


class ProjectedFeatures(_Features):
    """Turn rows into a projected kernel's own features: scaled expectations of Pauli strings.

    Their inner products are the kernel in either inner basis. In the distance basis, the kernel is
    scikit-learn's RBF kernel of them, at the same gamma.

    Parameters
    ----------
    kernel : ProjectedKernel or ExpectationKernel, default=None
        The kernel whose features are computed. By default it is the projected kernel of
        `QuantumSVC`'s default map, on single qubits.

    Attributes
    ----------
    kernel_ : ProjectedKernel or ExpectationKernel
        The kernel in use, which holds any random initial state that it drew.
    shape_fit_ : tuple of two ints
        The shape of the training data.
    n_features_out_ : int
        How many features each row gets.

    Examples
    --------
    >>> import qkern as qk
    >>> kernel = qk.ProjectedKernel(qk.IQP(), subsystem_size=2)
    >>> qk.ProjectedFeatures(kernel).fit_transform(np.eye(3)).shape  # 1 + 3 x 3 + 3 x 9
    (3, 37)
    """

    def __init__(self, kernel: ProjectedKernel | ExpectationKernel | None = None):
        self.kernel = kernel

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Count the features that rows of this width get. Nothing is measured.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : object, default=None
            It is not used, and is accepted so that the transformer fits in a pipeline.

        Returns
        -------
        self : object
            The fitted transformer.
        """
        rows, kernel = validate_data(self, X, dtype=float), self.kernel
        if kernel is None:
            kernel = ProjectedKernel(default_kernel(rows).feature_map)
        if not isinstance(kernel, ProjectedKernel | ExpectationKernel):
            raise InputError(f"{kernel!r} has no features of its own. Use Nystroem.")
        self.kernel_, self.shape_fit_ = kernel.pinned(rows.shape[1]), rows.shape
        # Count them on an exact engine, so that no device is paid for it.
        simulated = copy(self.kernel_).set_params(engine="auto")
        self.n_features_out_ = simulated.features(simulated.embed(rows[:1])).shape[1]
        return self

    @property
    def _n_features_out(self) -> int:
        return self.n_features_out_

    def _features(self, X: np.ndarray) -> np.ndarray:
        return self.kernel_.features(self.kernel_.embed(X))


class Nystroem(_Features):
    """Turn rows into features whose inner products approximate any kernel.

    Each row is compared only with some landmarks, which are random training rows. So the circuits
    grow in proportion to the rows, and not with their square.

    Parameters
    ----------
    kernel : Kernel, default=None
        The kernel to approximate. By default it is `QuantumSVC`'s default kernel.
    n_components : int, default=500
        How many landmarks to take, at most. On those the approximation is exact.
    random_state : int or Generator, default=None
        It seeds the choice of the landmarks.

    Attributes
    ----------
    kernel_ : Kernel
        The kernel in use, which holds any random initial state that it drew.
    shape_fit_ : tuple of two ints
        The shape of the training data.
    components_ : ndarray of shape (n_landmarks, n_features)
        The landmarks.
    normalization_ : ndarray of shape (n_landmarks, n_features_out)
        It turns a row's kernel values into its features, and leaves out the directions that hold
        only noise or rounding.
    measurements_ : dict
        What a projected kernel on a sampling engine measured of the landmarks, as in `QuantumSVC`.

    Examples
    --------
    >>> import qkern as qk
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> X, y = qk.make_ad_hoc(random_state=0)
    >>> features = qk.Nystroem(qk.FidelityKernel(qk.ZZ()), n_components=50, random_state=0)
    >>> make_pipeline(features, RidgeClassifier(0.01)).fit(X, y).score(X, y)
    1.0
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        n_components: int = 500,
        random_state: Seed = None,
    ):
        self.kernel = kernel
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Choose the landmarks, and compare them with each other.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : object, default=None
            It is not used, and is accepted so that the transformer fits in a pipeline.

        Returns
        -------
        self : object
            The fitted transformer.
        """
        self._fit(validate_data(self, X, dtype=float))
        return self

    @one_call()
    def fit_transform(self, X: ArrayLike, y: object = None) -> np.ndarray:
        """Fit, and compute the training rows' features without measuring the landmarks again.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : object, default=None
            It is not used, and is accepted so that the transformer fits in a pipeline.

        Returns
        -------
        features : ndarray of shape (n_samples, n_features_out)
            The features of each row.
        """
        rows = validate_data(self, X, dtype=float)
        landmarks, gram = self._fit(rows)
        if self.kernel_.exact:
            return self._in_batches(rows)
        out = np.empty((len(rows), self._n_features_out))
        out[landmarks] = gram @ self.normalization_
        if len(others := np.delete(np.arange(len(rows)), landmarks)):
            out[others] = self._in_batches(rows[others])
        return out

    def _fit(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Set the fitted attributes, and give the landmarks' positions and their Gram matrix."""
        count = check_count("n_components", self.n_components)
        landmarks = np.random.default_rng(self.random_state).permutation(len(rows))[:count]
        self.kernel_, self.shape_fit_ = pinned_kernel(self.kernel, rows), rows.shape
        self.components_ = rows[landmarks]
        measurements: Measurements = {}
        gram = remembering(self.kernel_, self.components_, measurements)(self.components_)
        self.measurements_ = of_rows(measurements, np.arange(len(landmarks)))
        values, vectors = np.linalg.eigh(gram)
        # Noise takes as many eigenvalues above zero as below.
        kept = values >= min(max(-values[0], _LEAST_EIGENVALUE * values[-1]), values[-1])
        self.normalization_ = vectors[:, kept] / np.sqrt(values[kept])
        return landmarks, gram

    @property
    def _n_features_out(self) -> int:
        return self.normalization_.shape[1]

    def _features(self, X: np.ndarray) -> np.ndarray:
        kernel = remembering(self.kernel_, self.components_, kept_by(self))
        return weighted_sums(kernel, X, self.components_, self.normalization_)
