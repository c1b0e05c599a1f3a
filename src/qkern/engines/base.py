"""What every engine offers. Nothing above this package knows which one it has."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from qkern.circuits import Program
from qkern.engines.paulis import pauli_basis

Rows = TypeVar("Rows", bound="Embedding")


@dataclass(frozen=True)
class Explanation:
    """How a Gram matrix is computed."""

    engine: str
    bond: int | None  # the largest, of matrix product states
    error: float  # a bound on that of an overlap, beyond double precision and any sampling
    reason: str = "It was asked for."


class Embedding(ABC):
    """The states of some rows. Nothing is computed until a question is asked.

    Where ``other`` is None the rows are compared with themselves, each pair once.
    """

    n_qubits: int

    @abstractmethod
    def __len__(self) -> int:
        """The number of rows."""

    @property
    def held_bytes(self) -> int:
        """Of what it has computed and holds on to."""
        return 0

    @abstractmethod
    def explain(self, size: int) -> Explanation:
        """How ``subsystem_overlaps(None, [size])`` is computed. It may simulate to find out."""

    @abstractmethod
    def overlaps(self, other: Self | None = None) -> np.ndarray:
        """The fidelities ``|<psi|psi'>|^2``, of shape (rows, other's rows)."""

    @abstractmethod
    def subsystem_overlaps(self, other: Self | None, sizes: Sequence[int]) -> list[np.ndarray]:
        """For each size, ``Tr(rho_S rho'_S)`` summed over all subsets S of that many qubits."""

    @abstractmethod
    def purities(self, size: int) -> np.ndarray:
        """Each row's `subsystem_overlaps` with itself, of shape (rows,)."""

    @abstractmethod
    def expectations(self, paulis: Sequence[str]) -> np.ndarray:
        """Expectations, (rows, paulis), of strings such as "IXZ", with qubit 0 on the right."""

    @abstractmethod
    def split(self, size: int) -> Iterator[Self]:
        """Each run of ``size`` rows on its own. They are computed together, as one job."""

    def features(self, size: int) -> np.ndarray:
        """The scaled expectations of `pauli_basis`, whose inner products are subsystem overlaps."""
        strings, scales = pauli_basis(self.n_qubits, size)
        return self.expectations(strings) * scales

    def distributions(self, bases: np.ndarray) -> Iterator[tuple[slice, int, np.ndarray]] | None:
        """For blocks of rows and each of the (bases, qubits), the chances of all 2^n outcomes.

        None where the engine cannot list them.
        """
        return None

    def pull_back(self, size: int, gradient: np.ndarray) -> np.ndarray:
        """From a gradient on ``subsystem_overlaps(None, [size])`` to one on the shared weights.

        At the size of all qubits those are the fidelities. Differentiable engines provide this.
        """
        raise NotImplementedError

    def mixture(self, coef: np.ndarray) -> "Mixture | None":
        """The rows' weighted sum, if the engine has a form of it that is cheaper than the rows.

        By default it has none, and ``other.overlaps(self) @ coef`` is the way to the same numbers.
        """
        return None


class Mixture(ABC, Generic[Rows]):
    """The operator ``M = sum_s coef_s |psi_s><psi_s|``, at a cost that more terms do not raise."""

    @abstractmethod
    def add(self, rows: Rows, coef: np.ndarray) -> None:
        """Take in more terms. Their coefficients may have either sign."""

    @abstractmethod
    def overlaps(self, rows: Rows) -> np.ndarray:
        """``<psi|M|psi>``, each row's weighted sum of fidelities, of shape (rows,)."""


class Engine(BaseEstimator, ABC):
    """A way to run programs."""

    exact: ClassVar[bool]  # whether its answers are free of sampling and device noise
    mitigate = False  # whether it also measures each row's fidelity with itself

    @abstractmethod
    def check_width(self, n_qubits: int) -> None:
        """Refuse more qubits than the engine can hold, before their program is built."""

    @property
    def keeps_results(self) -> bool:
        """Whether a question that was paid for once is free when it is asked again."""
        return False

    def differentiates(self, program: Program) -> bool:
        """Whether its embeddings of a program give exact gradients in the weights."""
        return False

    @abstractmethod
    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> Embedding:
        """The states of ``X``, with weights shared, (P,), or given for each row, (rows, P)."""
