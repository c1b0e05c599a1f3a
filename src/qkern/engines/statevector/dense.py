"""What is asked of whole states, wherever they are held."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from qkern.checks import check_choice
from qkern.engines.blocks import MOST_WORK, Simulated
from qkern.engines.paulis import pauli_basis, pauli_counts
from qkern.engines.statevector import subsystems
from qkern.errors import InputError

SINGLE_ERROR = 1e-5


def is_single(precision: str) -> bool:
    return check_choice("precision", precision, ("double", "single")) == "single"


class Dense(Simulated):
    """Rows whose subsystems are compared by the quicker of the two routes in `subsystems`."""

    most_work = MOST_WORK

    @abstractmethod
    def _measure(self, paulis: tuple[str, ...], scales: np.ndarray) -> np.ndarray:
        """The strings' expectations, each times its scale."""

    @abstractmethod
    def _contracted_overlaps(self, other: Self | None, size: int) -> np.ndarray: ...

    @abstractmethod
    def _contracted_purities(self, size: int) -> np.ndarray: ...

    def expectations(self, paulis: Sequence[str]) -> np.ndarray:
        return self._measure(tuple(paulis), np.ones(len(paulis)))

    def purities(self, size: int) -> np.ndarray:
        if size == self.n_qubits:
            return np.ones(len(self))
        if not self._goes_by_paulis(size, len(self), len(self)):
            return self._contracted_purities(size)
        blocks = self._blocks(self._feature_bytes(size))
        return np.concatenate([np.square(block._features(size)).sum(axis=1) for _, block in blocks])

    def _subsystem_overlaps(self, other: Self | None, size: int) -> np.ndarray:
        if size == self.n_qubits:
            return self.overlaps(other)
        rows, columns = len(self), 0 if other is None else len(other)
        if not self._goes_by_paulis(size, rows + columns, rows * (columns or rows / 2)):
            return self._contracted_overlaps(other, size)

        def compare(left: Dense, right: Dense | None) -> np.ndarray:
            features = left._features(size)
            return features @ (features if right is None else right._features(size)).T

        return self._compare(other, self._feature_bytes(size), compare)

    def _compare_states(
        self, other: Self | None, row_bytes: int, compare: Callable[..., np.ndarray]
    ) -> np.ndarray:
        return self._compare(
            other, row_bytes, lambda a, b: compare(a._states, None if b is None else b._states)
        )

    def _features(self, size: int) -> np.ndarray:
        return self._keep_latest(size, lambda: self._measure(*pauli_basis(self.n_qubits, size)))

    def _goes_by_paulis(self, size: int, rows: int, pairs: float) -> bool:
        """Whether Pauli features are quicker than contraction. It refuses what is hopeless."""
        by_paulis, by_contraction = subsystems.costs(self.n_qubits, size, rows, pairs)
        if min(by_paulis, by_contraction) > self.most_work:
            raise InputError(
                f"All subsystems of {size} among {self.n_qubits} qubits would take many hours on "
                f"{rows:,} rows. Choose a subsystem_size nearer to 1 or to {self.n_qubits}."
            )
        return by_paulis < by_contraction or size in self._kept

    def _feature_bytes(self, size: int) -> int:
        return 48 * sum(pauli_counts(self.n_qubits, size))

    def _branch_bytes(self, size: int) -> int:
        """The memory that a row takes in a contraction."""
        # Fidelities among a block's branches are held at once, so those are kept to a few thousand.
        return max(3 * self._state_bytes, (self.budget << (self.n_qubits - size)) // 4096)
