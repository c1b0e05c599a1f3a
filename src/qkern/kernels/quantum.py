"""Quantum kernels: small objects that are called as ``k(X)`` or ``k(X, Y)``."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from qkern.checks import check_choice, check_count, check_memory, check_number
from qkern.circuits import Ansatz, FeatureMap, assemble
from qkern.engines import Embedding, Engine, resolve_engine
from qkern.errors import InputError
from qkern.kernels.projections import ALPHAS, BASES, project


class QuantumKernel(BaseEstimator, ABC):
    """A similarity between the states ``U(x) V(weights) |0>``. It holds nothing but parameters."""

    feature_map: FeatureMap
    ansatz: Ansatz | None
    weights: ArrayLike | None
    engine: Engine | str

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
        """The Gram matrix, of shape (rows of X, rows of Y). Y defaults to X."""
        left = _as_rows("X", X)
        right = left if Y is None else _as_rows("Y", Y)
        if left.shape[1] != right.shape[1]:
            raise InputError(f"X has {left.shape[1]} features, but Y has {right.shape[1]}.")
        check_memory(
            f"A Gram matrix of {len(left):,} x {len(right):,}", 24 * len(left) * len(right)
        )
        # SVC passes its training rows twice.
        is_symmetric = right is left or np.array_equal(left, right)
        return self._gram(self.embed(left), None if is_symmetric else self.embed(right))

    def embed(self, X: np.ndarray) -> Embedding:
        """The states of the rows of a finite float array."""
        self._check_circuits()
        engine = resolve_engine(self.engine)
        engine.check_width(self.feature_map.n_qubits(X.shape[1]))
        program = assemble(self.feature_map, self.ansatz, X.shape[1])
        weights = np.asarray(() if self.weights is None else self.weights, dtype=float)
        if weights.shape != (program.n_weights,) or not np.isfinite(weights).all():
            raise InputError(
                f"With ansatz={self.ansatz!r} on {program.n_qubits} qubits, weights must be "
                f"{program.n_weights} finite numbers. Their shape is {weights.shape}."
            )
        return engine.embed(program, X, weights)

    def pinned(self, n_features: int) -> Self:
        """A copy whose feature map holds its random draws."""
        self._check_circuits()
        return clone(self).set_params(feature_map=self.feature_map.pinned(n_features))

    def _check_circuits(self) -> None:
        if not isinstance(self.feature_map, FeatureMap):
            raise InputError(f"feature_map must be one such as qk.IQP(), not {self.feature_map!r}.")
        if not isinstance(self.ansatz, Ansatz | None):
            raise InputError(f"ansatz must be one such as qk.EfficientSU2(), not {self.ansatz!r}.")

    @abstractmethod
    def _gram(self, left: Embedding, right: Embedding | None) -> np.ndarray: ...


class FidelityKernel(QuantumKernel):
    """The fidelity kernel ``|<psi(x)|psi(x')>|^2``.

    Parameters
    ----------
    feature_map : FeatureMap
    ansatz : Ansatz, optional
        A circuit that acts before the feature map.
    weights : (P,) array, optional
        The ansatz's weights.
    engine : "auto", "statevector" or an engine such as ``Statevector(memory="8GB")``

    Examples
    --------
    >>> import qkern as qk
    >>> qk.FidelityKernel(qk.IQP(reps=1))([[0.0], [0.5]]).round(3)  # cos^2(x - x')
    array([[1.  , 0.77],
           [0.77, 1.  ]])
    """

    def __init__(
        self,
        feature_map: FeatureMap,
        ansatz: Ansatz | None = None,
        weights: ArrayLike | None = None,
        engine: Engine | str = "auto",
    ):
        self.feature_map = feature_map
        self.ansatz = ansatz
        self.weights = weights
        self.engine = engine

    def _gram(self, left: Embedding, right: Embedding | None) -> np.ndarray:
        return left.overlaps(right)


class ProjectedKernel(QuantumKernel):
    """A kernel on reduced density matrices, from ``G = alpha sum_S Tr(rho_S(x) rho_S(x'))``.

    Parameters
    ----------
    feature_map, ansatz, weights, engine
        As for `FidelityKernel`.
    subsystem_size : int
        The sum runs over all subsets S of this many qubits.
    basis : "distance", "inner" or "inner_normalized"
        ``exp(-gamma (G(x, x) + G(x', x') - 2 G(x, x')))``, or ``G`` itself, or
        ``G(x, x') / sqrt(G(x, x) G(x', x'))``.
    gamma : float
        The bandwidth of the distance basis.
    alpha : "mean" or "sum"
        Whether the subsets are averaged or added.

    Examples
    --------
    >>> import qkern as qk
    >>> qk.ProjectedKernel(qk.IQP(reps=1))([[0.0]], [[0.5]]).round(3)  # exp(-2 sin^2(x - x'))
    array([[0.631]])
    """

    def __init__(
        self,
        feature_map: FeatureMap,
        subsystem_size: int = 1,
        basis: str = "distance",
        gamma: float = 1.0,
        alpha: str = "mean",
        ansatz: Ansatz | None = None,
        weights: ArrayLike | None = None,
        engine: Engine | str = "auto",
    ):
        self.feature_map = feature_map
        self.subsystem_size = subsystem_size
        self.basis = basis
        self.gamma = gamma
        self.alpha = alpha
        self.ansatz = ansatz
        self.weights = weights
        self.engine = engine

    def _gram(self, left: Embedding, right: Embedding | None) -> np.ndarray:
        size = check_count("subsystem_size", self.subsystem_size, most=left.n_qubits)
        basis = check_choice("basis", self.basis, BASES)
        alpha = check_choice("alpha", self.alpha, ALPHAS)
        gamma = check_number("gamma", self.gamma, positive=True)
        return project(left, right, [size])[0].gram(basis, alpha, gamma)


def _as_rows(name: str, values: ArrayLike) -> np.ndarray:
    """Like scikit-learn's ``check_array``, which alone takes as long as a small Gram matrix."""
    try:
        rows = np.asarray(values, dtype=complex if np.iscomplexobj(values) else float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a dense table of numbers: {error}") from error
    if rows.ndim != 2 or rows.size == 0:
        raise InputError(f"{name} must have the shape (rows, features), not {rows.shape}.")
    if rows.dtype != float or not np.isfinite(rows).all():
        raise InputError(f"{name} contains NaN, infinite or complex values.")
    return rows
