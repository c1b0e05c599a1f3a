"""What every engine offers. Nothing above this package knows which one it has."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from qkern.circuits import GATES, Program
from qkern.circuits.amplitudes import in_gates
from qkern.circuits.graph import Gradient
from qkern.engines.paulis import pauli_basis
from qkern.errors import InputError

MOST_QUBITS = 20_000


@dataclass(frozen=True)
class Explanation:
    """How a Gram matrix is computed."""

    engine: str
    bond: int | None  # the largest, if the engine holds matrix product states
    error: float  # bound on an overlap's error, apart from rounding and any sampling
    reason: str = "It was asked for."
    cone: int | None = None  # qubits in the largest light cone


#: What is measured: all subsystems of a size, or some Pauli strings.
Measured = int | tuple[str, ...]


class NoEstimateError(InputError):
    """An engine does not say how long it takes."""


class Job(NamedTuple):
    """A question to an embedding, as far as its cost goes."""

    measured: Measured  # A size that covers all qubits means that whole states are compared.
    pairs: float  # of rows that are compared


class Embedding(ABC):
    """The states of some rows. Nothing is computed until a question is asked.

    An `Engine` returns one from its ``embed``, and kernels put their questions to it. A new one
    sets ``n_qubits`` and has ``__len__``, `overlaps`, `expectations` and `split`. The other methods
    have defaults that build on those, and can be replaced where an engine has a quicker way.

    Where a method takes ``other``, that is another embedding by the same engine of the same
    program. With None the rows are compared with themselves, each pair once.

    Attributes
    ----------
    n_qubits : int
        The number of qubits in each state.

    Examples
    --------
    >>> import qkern as qk
    >>> rows = qk.FidelityKernel(qk.Angle()).embed(np.array([[0.0], [np.pi / 3]]))
    >>> isinstance(rows, qk.Embedding), len(rows)
    (True, 2)
    >>> rows.overlaps().round(2)
    array([[1.  , 0.75],
           [0.75, 1.  ]])
    >>> rows.expectations(["Z"]).round(2)
    array([[1. ],
           [0.5]])
    """

    n_qubits: int

    @abstractmethod
    def __len__(self) -> int:
        """The number of rows."""

    @property
    def held_bytes(self) -> int:
        """The memory taken by what it has computed and still holds."""
        return 0

    def explain(self, size: int) -> Explanation:
        """How ``subsystem_overlaps(None, [size])`` is computed. It may simulate to find out."""
        return Explanation(type(self).__name__, bond=None, error=0.0)

    @abstractmethod
    def overlaps(self, other: Self | None = None) -> np.ndarray:
        """Compute the fidelity ``|<psi|psi'>|^2`` of each pair of rows.

        Parameters
        ----------
        other : Embedding, default=None
            The rows to compare with. By default these rows are compared with themselves.

        Returns
        -------
        fidelities : ndarray of shape (n_rows, n_other_rows)
            The fidelity of each of these rows with each of the others.
        """

    def subsystem_overlaps(self, other: Self | None, sizes: Sequence[int]) -> list[np.ndarray]:
        """Compute the overlaps that a projected kernel is made from.

        Parameters
        ----------
        other : Embedding or None
            The rows to compare with. With None these rows are compared with themselves.
        sizes : list of int
            The numbers of qubits in a subsystem.

        Returns
        -------
        overlaps : list of ndarray of shape (n_rows, n_other_rows)
            For each size, ``Tr(rho_S rho'_S)`` summed over all subsets S of that many qubits.
        """
        return [self._subsystem_overlaps(other, size) for size in sizes]

    def purities(self, size: int) -> np.ndarray:
        """Compute each row's `subsystem_overlaps` with itself.

        Parameters
        ----------
        size : int
            The number of qubits in a subsystem.

        Returns
        -------
        purities : ndarray of shape (n_rows,)
            ``Tr(rho_S^2)``, summed over all subsets S of that many qubits.
        """
        if size == self.n_qubits:
            return np.ones(len(self))
        return np.square(self.features(size)).sum(axis=1)

    @abstractmethod
    def expectations(self, paulis: Sequence[str]) -> np.ndarray:
        """Compute the expectation values of Pauli strings.

        Parameters
        ----------
        paulis : list of str
            Strings such as "IXZ", with qubit 0 on the right.

        Returns
        -------
        expectations : ndarray of shape (n_rows, n_paulis)
            The expectation of each string in each row's state.
        """

    @abstractmethod
    def split(self, size: int) -> Iterator[Self]:
        """Split the rows into runs. An engine may still compute them together, as one job.

        Parameters
        ----------
        size : int
            The number of rows in each run. The last may have fewer.

        Yields
        ------
        part : Embedding
            The next run of rows.
        """

    def features(self, size: int) -> np.ndarray:
        """Compute vectors whose inner products are the `subsystem_overlaps`.

        Parameters
        ----------
        size : int
            The number of qubits in a subsystem.

        Returns
        -------
        features : ndarray of shape (n_rows, n_strings)
            The scaled expectations of all Pauli strings that act on at most that many qubits.
        """
        strings, scales = pauli_basis(self.n_qubits, size)
        return self.expectations(strings) * scales

    def distributions(self, bases: np.ndarray) -> Iterator[tuple[slice, int, np.ndarray]] | None:
        """List the chances of all 2^n outcomes in each basis, or return None if the engine cannot.

        ``bases`` has the shape (bases, qubits). Each item holds a block of rows, the number of a
        basis, and those rows' chances.
        """
        return None

    def estimate_seconds(self, job: Job, within: float = inf) -> float:
        """About how long a job takes on one core. It raises `InputError` if it cannot be done.

        The estimate comes from counts and never from a clock, so it is the same on every call.
        Once it is sure to pass ``within``, any number over that may be returned.
        """
        raise NoEstimateError(f"{type(self).__name__} gives no estimate of its time.")

    def pull_back(
        self, other: Self, size: int, gradient: np.ndarray, on_purities: np.ndarray, by_rows: bool
    ) -> Gradient:
        """Turn gradients on `subsystem_overlaps` and `purities` into one on the rows and weights.

        The states of ``other`` count as constants, even if they are these. Without ``by_rows``
        only the weights' part of the result is meaningful, which can save time. By default this
        goes through `pull_back_features`.
        """
        own = self.features(size)
        theirs = own if other is self else other.features(size)
        on_features = gradient @ theirs + 2 * on_purities[:, None] * own
        return self.pull_back_features(size, on_features, by_rows)

    def pull_back_features(self, size: int, gradient: np.ndarray, by_rows: bool) -> Gradient:
        """Do what `pull_back` does, starting from a gradient on `features`."""
        strings, scales = pauli_basis(self.n_qubits, size)
        return self.pull_back_expectations(strings, gradient * scales, by_rows)

    def pull_back_expectations(
        self, paulis: Sequence[str], gradient: np.ndarray, by_rows: bool
    ) -> Gradient:
        """Turn a gradient on `expectations` into one on the rows and the weights.

        An engine with ``has_gradients = True`` must provide this.

        Parameters
        ----------
        paulis : list of str
            The Pauli strings that were measured.
        gradient : ndarray of shape (n_rows, n_paulis)
            The derivative of a loss with respect to each expectation.
        by_rows : bool
            Whether the gradient on the rows is wanted, or only that on the weights.

        Returns
        -------
        gradient : Gradient
            The derivatives with respect to the ``rows`` and to the ``weights``.
        """
        raise NoEstimateError(f"{type(self).__name__} gives no gradients.")

    def mixture(self, coef: np.ndarray) -> Mixture | None:
        """The rows' weighted sum, if the engine has a form of it that is cheaper than the rows.

        By default it has none, and ``other.overlaps(self) @ coef`` is the way to the same numbers.
        """
        return None

    def _subsystem_overlaps(self, other: Self | None, size: int) -> np.ndarray:
        if size == self.n_qubits:
            return self.overlaps(other)
        own = self.features(size)
        return own @ (own if other is None else other.features(size)).T


class Mixture[Rows: Embedding](ABC):
    """The operator ``M = sum_s coef_s |psi_s><psi_s|``, at a cost that more terms do not raise."""

    @abstractmethod
    def add(self, rows: Rows, coef: np.ndarray) -> None:
        """Add more terms. Their coefficients may have either sign."""

    @abstractmethod
    def overlaps(self, rows: Rows) -> np.ndarray:
        """``<psi|M|psi>``, each row's weighted sum of fidelities, of shape (rows,)."""


class Engine(BaseEstimator, ABC):
    """A way to run circuits, which any kernel takes as its ``engine``.

    A new one stores its arguments as they are, as any scikit-learn estimator does. It sets
    ``exact``, and its `embed` returns an `Embedding`. It then runs every feature map and kernel.
    The manual's page on scale has a whole engine as an example.

    Attributes
    ----------
    exact : bool
        Whether its answers are free of sampling and device noise. If they are not, estimators
        repair its Gram matrices.
    has_gradients : bool
        Whether its embeddings can pull gradients back. If they cannot, weights are trained by SPSA.

    Examples
    --------
    >>> import qkern as qk
    >>> class Counting(qk.Engine):
    ...     exact = True
    ...
    ...     def embed(self, program, X, weights):
    ...         print(f"{len(X)} rows, {len(program.instructions)} gates")
    ...         return qk.Statevector().embed(program, X, weights)
    >>> gram = qk.FidelityKernel(qk.Angle(), engine=Counting())(np.eye(3))
    3 rows, 3 gates
    """

    exact: ClassVar[bool]
    has_gradients: ClassVar[bool] = False
    mitigate = False  # whether each row's fidelity with itself is measured too

    def check_width(self, n_qubits: int) -> None:
        """Raise `InputError` if the engine cannot hold a circuit, before that is built.

        Parameters
        ----------
        n_qubits : int
            The number of qubits in the circuit.
        """
        if n_qubits > MOST_QUBITS:
            raise InputError(f"{n_qubits:,} qubits are over the limit of {MOST_QUBITS:,}.")

    def as_run(self, program: Program) -> Program:
        """The circuit that the engine computes when it is given this one."""
        return program

    @property
    def keeps_results(self) -> bool:
        """Whether a question that was paid for once is free when it is asked again."""
        return False

    def differentiates(self, program: Program, measured: Measured | None = None) -> bool:
        """Whether training should use exact gradients of what is measured, or of whole states."""
        return self.has_gradients

    @abstractmethod
    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> Embedding:
        """Turn some rows into states.

        Parameters
        ----------
        program : Program
            The circuit, with ``n_qubits`` and ``instructions``. `gate_matrices` evaluates it.
        X : ndarray of shape (n_rows, n_features)
            The rows, which are finite floats.
        weights : ndarray of shape (n_weights,) or (n_rows, n_weights)
            The weights, which are shared by the rows or given for each.

        Returns
        -------
        rows : Embedding
            The rows' states, which need not be computed until a question is asked.
        """

    @staticmethod
    def gate_matrices(
        program: Program, X: np.ndarray, weights: np.ndarray
    ) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
        """Yield the gates that take all zeros to each row's state, in time order.

        Parameters
        ----------
        program : Program
            The circuit.
        X : ndarray of shape (n_rows, n_features)
            The rows.
        weights : ndarray of shape (n_weights,) or (n_rows, n_weights)
            The weights, which are shared by the rows or given for each.

        Yields
        ------
        qubits : tuple of int
            The one or two qubits that the gate acts on.
        matrices : ndarray of shape (n_rows, 2, 2) or (n_rows, 4, 4)
            Each row's unitary, up to a phase. The first of the qubits is its lowest bit.
        """
        program = in_gates(program)
        angles = program.graph.evaluate(X, weights)
        for name, qubits, node in program.instructions:
            projector, change = GATES[name].projector, np.exp(1j * angles[node]) - 1
            yield qubits, np.eye(len(projector)) + change[:, None, None] * projector
