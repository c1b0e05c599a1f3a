"""Quantum kernels: small objects that are called as ``k(X)`` or ``k(X, Y)``."""

from abc import abstractmethod
from copy import copy
from math import comb
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from qkern.checks import check_choice, check_count, check_memory, check_number
from qkern.circuits import Ansatz, FeatureMap, Program, as_feature_map, assemble, neutral_weights
from qkern.circuits.finding import Circuit
from qkern.circuits.fingerprints import is_built_in
from qkern.circuits.graph import Gradient
from qkern.circuits.imported import ImportedMap
from qkern.engines import Embedding, Engine, Explanation, count_bases, resolve_engine
from qkern.engines.base import Measured
from qkern.engines.paulis import pauli_counts
from qkern.engines.sampled import one_call
from qkern.errors import InputError
from qkern.kernels.base import Kernel, as_rows, batches
from qkern.kernels.keeping import kept
from qkern.kernels.projections import ALPHAS, BASES, project, subsystem_features, subsystem_weight
from qkern.kernels.sums import Sums, through_entries, through_features, through_operators

#: For up to this many new rows, folding a model's own rows together takes longer than it saves.
_FEW_ROWS = 16
_MOST_FOLDED_STRINGS = 10**6


class QuantumKernel(Kernel):
    """A similarity between the states ``U(x) V(weights) |0>``."""

    feature_map: FeatureMap
    ansatz: Ansatz | None
    weights: ArrayLike | None
    engine: Engine | str

    @property
    def has_gradient(self) -> bool:
        """Whether it can be differentiated, on an engine that gives gradients."""
        return True

    @property
    def exact(self) -> bool:
        return resolve_engine(self.engine).exact

    def diag(self, X: ArrayLike) -> np.ndarray:
        return np.ones(len(as_rows("X", X)))

    @one_call()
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
        left, right = _both_sides(X, Y)
        check_memory(
            f"A Gram matrix of {len(left):,} x {len(right):,}", 24 * len(left) * len(right)
        )
        if not isinstance(self.feature_map, FeatureMap):  # Import a Qiskit circuit only once.
            return copy(self).set_params(feature_map=as_feature_map(self.feature_map))(left, right)
        # SVC passes its training rows twice.
        is_symmetric = right is left or np.array_equal(left, right)
        if is_symmetric:
            return self.gram(self.embed(left))
        program, weights = self.program(left.shape[1]), self.weight_vector(left.shape[1])
        engine = resolve_engine(self.engine)
        new = engine.embed(program, left, weights)
        if not (engine.exact and 4 * len(left) <= len(right)):
            return self.gram(new, engine.embed(program, right, weights))
        with kept(engine, program, right, weights, self.measured_qubits(program.n_qubits)) as own:
            return self.gram(new, own)

    def vjp(
        self, X: ArrayLike, Y: ArrayLike | None, G: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        """Compute the exact gradients of ``sum(G * kernel(X, Y))``, a vector-Jacobian product.

        One backward pass through each row's circuit gives all of them.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows on the left.
        Y : array-like of shape (n_other_rows, n_features) or None
            The rows on the right. With None the Gram matrix is ``kernel(X)``, in which X stands on
            both sides.
        G : array-like of shape (n_rows, n_other_rows)
            The derivative of a loss with respect to each entry of the Gram matrix.

        Returns
        -------
        dX : ndarray of shape (n_rows, n_features)
            The gradient with respect to X.
        dY : ndarray of shape (n_other_rows, n_features) or None
            The gradient with respect to Y, or None if Y is None.
        dweights : ndarray of shape (n_weights,)
            The gradient with respect to the weights. It is empty if the kernel has none.

        Examples
        --------
        >>> import qkern as qk
        >>> kernel = qk.FidelityKernel(qk.IQP(reps=1))  # cos^2(x - y)
        >>> dX, dY, dweights = kernel.vjp([[0.0]], [[0.5]], [[1.0]])
        >>> dX.round(3), dY.round(3)  # sin(1) and its opposite
        (array([[0.841]]), array([[-0.841]]))
        """
        left, right = _both_sides(X, Y)
        slopes = as_rows("G", G)
        if slopes.shape != (len(left), len(right)):
            raise InputError(
                f"G must have the Gram matrix's shape, {len(left), len(right)}, not {slopes.shape}."
            )
        self.check_gradients()
        if Y is None:
            (own,) = self._gradients(self.embed(left), None, slopes, by_rows=True)
            return own.rows, None, own.weights
        own, theirs = self._gradients(self.embed(left), self.embed(right), slopes, by_rows=True)
        return own.rows, theirs.rows, own.weights + theirs.weights

    def check_gradients(self) -> None:
        """Refuse a kernel or an engine that has no `vjp`."""
        if not self.has_gradient:
            raise InputError("Only an ExpectationKernel with the default outer has gradients.")
        if not resolve_engine(self.engine).has_gradients:
            raise InputError(
                f"The engine {self.engine!r} gives no gradients. Use 'auto', 'statevector' or "
                "'lightcone'."
            )

    def differentiates(self, n_features: int) -> bool:
        """Whether training should use exact gradients, on its engine and rows of this width."""
        program = self.program(n_features)
        measured = self._measured(program.n_qubits)
        return self.has_gradient and resolve_engine(self.engine).differentiates(program, measured)

    def explain(self, X: ArrayLike) -> Explanation:
        """Say which engine computes ``kernel(X)``, and why.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows. Some of them may be simulated to find the answer.

        Returns
        -------
        explanation : Explanation
            It has the ``engine``'s name, the ``reason`` for choosing it, and a bound on the
            ``error`` of an overlap. Matrix product states also give their largest ``bond``, and
            light cones the qubits in their largest ``cone``.

        Examples
        --------
        >>> import qkern as qk
        >>> qk.FidelityKernel(qk.HamiltonianEvolution(trotter_steps=1)).explain(np.eye(40)).engine
        'mps'
        """
        embedding = self.embed(as_rows("X", X))
        return embedding.explain(self.measured_qubits(embedding.n_qubits))

    def embed(self, X: np.ndarray, weights: np.ndarray | None = None) -> Embedding:
        """Hand rows to the engine, which computes nothing until it is asked a question.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            The rows, which must be finite floats. They are not checked.
        weights : ndarray of shape (n_weights,) or (n_rows, n_weights), default=None
            Weights to use in place of the kernel's own, shared by the rows or given for each.

        Returns
        -------
        rows : Embedding
            The rows' states.
        """
        program = self.program(X.shape[1])
        weights = self.weight_vector(X.shape[1]) if weights is None else weights
        return resolve_engine(self.engine).embed(program, X, weights)

    def program(self, n_features: int) -> Program:
        """Assemble the map and the ansatz into the circuit that an engine runs.

        Parameters
        ----------
        n_features : int
            The number of features in a row.

        Returns
        -------
        program : Program
            The gates and their angles, as plain data.
        """
        feature_map = as_feature_map(self.feature_map)
        resolve_engine(self.engine).check_width(feature_map.n_qubits(n_features))
        return assemble(feature_map, self.ansatz, n_features)

    def weight_vector(self, n_features: int) -> np.ndarray:
        """Give the weights that the kernel computes with.

        Parameters
        ----------
        n_features : int
            The number of features in a row.

        Returns
        -------
        weights : ndarray of shape (n_weights,)
            The kernel's ``weights``, checked, or the untrained ones if it was given none.
        """
        feature_map = as_feature_map(self.feature_map)
        neutral = neutral_weights(feature_map, self.ansatz, n_features)
        if self.weights is None:
            return neutral
        weights = np.asarray(self.weights, dtype=float)
        if weights.shape != neutral.shape or not np.isfinite(weights).all():
            raise InputError(
                f"With ansatz={self.ansatz!r} on {feature_map.n_qubits(n_features)} qubits, "
                f"weights must be {len(neutral)} finite numbers. Their shape is {weights.shape}."
            )
        return weights

    def _qkern_circuit(self, fitted_on: int | None) -> Circuit:
        feature_map = as_feature_map(self.feature_map)
        engine = resolve_engine(self.engine)
        is_settled = fitted_on is not None or self.weights is not None
        return Circuit(
            program=lambda width: engine.as_run(assemble(feature_map, self.ansatz, width)),
            n_features=fitted_on or feature_map.search_space().n_features,
            weights=self.weight_vector if is_settled else None,
        )

    def pinned(self, n_features: int) -> Self:
        feature_map = as_feature_map(self.feature_map).pinned(n_features)
        if not is_built_in(feature_map):  # Its gates may read something that changes after a fit.
            resolve_engine(self.engine).check_width(feature_map.n_qubits(n_features))
            feature_map = ImportedMap.like(feature_map, n_features)
        return clone(copy(self).set_params(feature_map=feature_map))

    @abstractmethod
    def measured_qubits(self, n_qubits: int) -> int:
        """The size of the subsystems that are compared."""

    def count_bases(self, n_qubits: int) -> int | None:
        """In how many bases a device measures each row. None where it compares whole states."""
        size = self.measured_qubits(n_qubits)
        return None if size == n_qubits else count_bases(n_qubits, size)

    @abstractmethod
    def gram(self, left: Embedding, right: Embedding | None = None) -> np.ndarray:
        """The Gram matrix of embedded rows."""

    def sums_against(self, support: Embedding, X: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """``gram(embed(X), support) @ coef``, for coefficients of shape (support, outputs)."""
        if self.exact and len(X) > _FEW_ROWS and is_built_in(self):
            sums = self._sums(support, coef, len(X))
            parts = [sums(self.embed(X[batch])) for batch in batches(len(X), len(support))]
        else:
            new = (self.embed(X[batch]) for batch in batches(len(X), len(support)))
            parts = [self.gram(rows, support) @ coef for rows in new]
        return np.concatenate(parts)

    def _weighted_sums(self, X: np.ndarray, Y: np.ndarray, coef: np.ndarray) -> np.ndarray:
        if not self.exact or len(X) <= _FEW_ROWS:
            return super()._weighted_sums(X, Y, coef)
        program, weights = self.program(X.shape[1]), self.weight_vector(X.shape[1])
        size = self.measured_qubits(program.n_qubits)
        with kept(resolve_engine(self.engine), program, Y, weights, size) as support:
            return self.sums_against(support, X, coef)

    def _sums(self, support: Embedding, coef: np.ndarray, n_rows: int) -> Sums:
        """The quickest way to the weighted sums of so many new rows, on an exact engine."""
        return through_entries(self.gram, support, coef)

    def pull_back(self, rows: Embedding, gradient: np.ndarray) -> np.ndarray:
        """Turn a gradient on ``gram(rows)`` into one on the weights."""
        (found,) = self._gradients(rows, None, gradient, by_rows=False)
        return found.weights

    def _gradients(
        self, left: Embedding, right: Embedding | None, gradient: np.ndarray, by_rows: bool
    ) -> list[Gradient]:
        """Turn a gradient on ``gram(left, right)`` into one for each side that is given."""
        size = self.measured_qubits(left.n_qubits)
        on_overlaps, on_left, on_right = self._to_overlaps(left, right, gradient)
        if right is None:
            coupling = on_overlaps + on_overlaps.T
            coupling[np.diag_indices(len(left))] += 2 * (on_left + on_right)
            return [left.pull_back(left, size, coupling, np.zeros(len(left)), by_rows)]
        return [
            left.pull_back(right, size, on_overlaps, on_left, by_rows),
            right.pull_back(left, size, on_overlaps.T, on_right, by_rows),
        ]

    def _to_overlaps(
        self, left: Embedding, right: Embedding | None, gradient: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Turn a gradient on the Gram matrix into those on overlaps and each side's purities."""
        raise NotImplementedError

    def _measured(self, n_qubits: int) -> Measured:
        return self.measured_qubits(n_qubits)


def _both_sides(X: ArrayLike, Y: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    left = as_rows("X", X)
    right = left if Y is None else as_rows("Y", Y)
    if left.shape[1] != right.shape[1]:
        raise InputError(f"X has {left.shape[1]} features, but Y has {right.shape[1]}.")
    return left, right


class FidelityKernel(QuantumKernel):
    """The fidelity kernel ``|<psi(x)|psi(x')>|^2``, the overlap of two rows' states.

    It is 1 for equal rows and 0 for orthogonal states. Features become angles, so standardise them
    first, and tune the map's bandwidth.

    Parameters
    ----------
    feature_map : FeatureMap or qiskit.QuantumCircuit
        The circuit that turns a row into a state. All parameters of a Qiskit circuit are features.
    ansatz : Ansatz, default=None
        Adds trainable weights to the map, as ``EfficientSU2()`` and ``Bandwidths()`` do.
    weights : array-like of shape (n_weights,), default=None
        The values of the map's own weights, if it has any, and then of the ansatz's. `align` trains
        them. By default angles are 0 and bandwidths are 1.
    engine : str or Engine, default="auto"
        What runs the circuits: "auto", "statevector", "mps", or an engine such as
        ``Shots(1024)``. "auto" takes the exact simulator that it expects to be quickest.

    References
    ----------
    Havlíček et al., "Supervised learning with quantum-enhanced feature spaces", Nature 567, 2019.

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

    def measured_qubits(self, n_qubits: int) -> int:
        return n_qubits

    def gram(self, left: Embedding, right: Embedding | None = None) -> np.ndarray:
        return left.overlaps(right)

    def _sums(self, support: Embedding, coef: np.ndarray, n_rows: int) -> Sums:
        return through_operators(support, coef, n_rows) or super()._sums(support, coef, n_rows)

    def _to_overlaps(
        self, left: Embedding, right: Embedding | None, gradient: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return gradient, np.zeros(gradient.shape[0]), np.zeros(gradient.shape[1])


class ProjectedKernel(QuantumKernel):
    """A kernel that compares two states on a few qubits at a time.

    It builds on G(x, x'), the mean of ``Tr(rho_S(x) rho_S(x'))`` over all subsets S of a given
    number of qubits, where rho_S is the reduced density matrix. With small subsets, a device needs
    only a few circuits for each row, where a fidelity takes one for each pair of rows.

    Parameters
    ----------
    feature_map : FeatureMap or qiskit.QuantumCircuit
        The circuit that turns a row into a state. All parameters of a Qiskit circuit are features.
    subsystem_size : int, default=1
        The number of qubits in each subset.
    basis : {"distance", "inner", "inner_normalized"}, default="distance"
        How the kernel is made from G.

        - "distance" gives ``exp(-gamma (G(x, x) + G(x', x') - 2 G(x, x')))``.
        - "inner" gives ``G(x, x')`` itself, which on all qubits is the fidelity kernel.
        - "inner_normalized" gives ``G(x, x') / sqrt(G(x, x) G(x', x'))``.
    gamma : float, default=1.0
        How fast the kernel falls with distance. Only the distance basis uses it.
    alpha : {"mean", "sum"}, default="mean"
        Whether G averages over the subsets or adds them up.
    ansatz : Ansatz, default=None
        Adds trainable weights to the map, as ``EfficientSU2()`` and ``Bandwidths()`` do.
    weights : array-like of shape (n_weights,), default=None
        The values of the map's own weights, if it has any, and then of the ansatz's. `align` trains
        them. By default angles are 0 and bandwidths are 1.
    engine : str or Engine, default="auto"
        What runs the circuits: "auto", "statevector", "lightcone", "mps", or an engine such as
        ``Shots(1024)``. "auto" takes the exact simulator that it expects to be quickest.

    References
    ----------
    Huang et al., "Power of data in quantum machine learning", Nature Communications 12, 2631, 2021.

    Egginger, Sakhnenko and Lorenz, "A Hyperparameter Study for Quantum Kernel Methods",
    Eqs. 4 to 7.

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

    def measured_qubits(self, n_qubits: int) -> int:
        return check_count("subsystem_size", self.subsystem_size, most=n_qubits)

    def gram(self, left: Embedding, right: Embedding | None = None) -> np.ndarray:
        variant, size = self._variant(), self.measured_qubits(left.n_qubits)
        return project(left, right, [size])[0].gram(*variant)

    def _to_overlaps(
        self, left: Embedding, right: Embedding | None, gradient: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (projection,) = project(left, right, [self.measured_qubits(left.n_qubits)])
        return projection.pull_back(gradient, *self._variant())

    def diag(self, X: ArrayLike) -> np.ndarray:
        basis, alpha, _ = self._variant()
        if basis != "inner":
            return super().diag(X)
        rows = self.embed(as_rows("X", X))
        size = self.measured_qubits(rows.n_qubits)
        return rows.purities(size) * subsystem_weight(alpha, comb(rows.n_qubits, size))

    def features(self, rows: Embedding) -> np.ndarray:
        """Vectors whose inner products, or whose RBF kernel in the distance basis, is this one."""
        basis, alpha, _ = self._variant()
        found = subsystem_features(rows, self.measured_qubits(rows.n_qubits), alpha)
        if basis == "inner_normalized":
            return found / np.linalg.norm(found, axis=1, keepdims=True)
        return found

    def _sums(self, support: Embedding, coef: np.ndarray, n_rows: int) -> Sums:
        n_qubits, folded = support.n_qubits, None
        size, is_linear = self.measured_qubits(n_qubits), self._variant()[0] != "distance"
        if is_linear and size == n_qubits:
            folded = through_operators(support, coef, n_rows)
        elif is_linear:
            width = sum(pauli_counts(n_qubits, size))
            # Subsystems of over half the qubits are compared quicker than they are measured.
            if width <= (_MOST_FOLDED_STRINGS if 2 * size <= n_qubits else len(support)):
                folded = through_features(self.features, width, support, coef)
        return folded or super()._sums(support, coef, n_rows)

    def _variant(self) -> tuple[str, str, float]:
        basis = check_choice("basis", self.basis, BASES)
        alpha = check_choice("alpha", self.alpha, ALPHAS)
        return basis, alpha, check_number("gamma", self.gamma, positive=True)
