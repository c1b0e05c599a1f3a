"""From measured frequencies to unbiased estimates, whatever measured them."""

from abc import abstractmethod
from collections.abc import Sequence
from math import comb
from typing import NamedTuple, Self

import numpy as np

from qkern.engines.base import Embedding
from qkern.engines.sampled.bases import Scheme, pack, subsystem_strings
from qkern.errors import InputError

_LEAST_SURVIVAL = 0.02


class Frequencies(NamedTuple):
    """How often compute-uncompute circuits gave all zeros."""

    pairs: np.ndarray  # (rows, other's rows), symmetric among one set of rows
    own: np.ndarray | None  # each row with itself, only where noise is to be mitigated


class Estimates(NamedTuple):
    """The measured expectations of Pauli strings. Both arrays are (rows, strings)."""

    means: np.ndarray
    variances: np.ndarray  # unbiased estimates, of the means' variances

    @staticmethod
    def of(means: np.ndarray, squares: np.ndarray | float, shots: np.ndarray) -> Estimates:
        """From the mean and the mean square of the values that so many shots gave."""
        # One shot shows nothing of its own spread, so all of its square counts as noise.
        spread = squares - np.where(shots > 1, means**2, 0.0)
        return Estimates(means, spread / np.maximum(shots - 1, 1))

    def of_rows(self, rows: np.ndarray | slice) -> Estimates:
        return Estimates(self.means[rows], self.variances[rows])


class Sampled(Embedding):
    """Rows on a device. Each Pauli string is measured once, however often it is asked for."""

    def __init__(self, n_qubits: int, shots: int):
        self.n_qubits, self.shots = n_qubits, shots
        self.measured: dict[tuple[str, ...], Estimates] = {}

    @abstractmethod
    def _frequencies(self, other: Self | None) -> Frequencies: ...

    @abstractmethod
    def _estimates(self, scheme: Scheme) -> Estimates: ...

    def overlaps(self, other: Self | None = None) -> np.ndarray:
        values, own = self._frequencies(other)
        if own is not None:
            _mitigate(values, float(own.mean()), self.n_qubits)
        if other is None:
            np.fill_diagonal(values, 1.0)
        return values

    def expectations(self, paulis: Sequence[str]) -> np.ndarray:
        strings = tuple(paulis)
        if strings not in self.measured:
            self.measured[strings] = self._estimates(pack(strings, self.n_qubits))
        return self.measured[strings].means.copy()

    def features(self, size: int) -> np.ndarray:
        subsystem_strings(self.n_qubits, size)  # refuses too many strings
        return super().features(size)

    def purities(self, size: int) -> np.ndarray:
        """The square of a measured mean is too large by its variance, which is taken off."""
        if size == self.n_qubits:
            return np.ones(len(self))
        strings, scales = subsystem_strings(self.n_qubits, size)
        squares = self.expectations(strings) ** 2 - self.measured[strings].variances
        # A handful of shots can take the estimate below zero; no state goes below twice this.
        return np.maximum(squares @ scales**2, comb(self.n_qubits, size) / 2 ** (size + 1))

    def _subsystem_overlaps(self, other: Self | None, size: int) -> np.ndarray:
        if size == self.n_qubits:
            return self.overlaps(other)
        features = self.features(size)
        if other is not None:
            return features @ other.features(size).T
        products = features @ features.T
        np.fill_diagonal(products, self.purities(size))
        return products


def signs(outcomes: np.ndarray, supports: np.ndarray) -> np.ndarray:
    """The signs, (outcomes, strings), of (outcomes, qubits) bits on each string's qubits."""
    ones = outcomes.astype(np.float32) @ supports.T.astype(np.float32)
    return 1.0 - 2.0 * (ones.astype(np.int32) & 1)


def _mitigate(values: np.ndarray, own: float, n_qubits: int) -> None:
    """Undo ``k -> s k + (1 - s) / 2^n``, with s from the diagonal (Hubregtsen et al., 2022)."""
    floor = 0.5**n_qubits
    if (survival := (own - floor) / (1 - floor)) < _LEAST_SURVIVAL:
        raise InputError(
            f"A row's fidelity with itself was measured as {own:.3g}: too little survives the "
            "noise to be mitigated. Use a shallower circuit, or a projected kernel."
        )
    values -= floor * (1 - survival)
    values /= survival
