"""Ansaetze: circuits of weights that act before the feature map. After it they would cancel."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from sklearn.base import BaseEstimator

from qkern.checks import check_count
from qkern.circuits.expressions import Expression
from qkern.circuits.feature_maps import Pairs, entangled_pairs
from qkern.circuits.program import Gate


class Ansatz(BaseEstimator, ABC):
    """A circuit whose angles are weights. It is as wide as the feature map that follows it."""

    @abstractmethod
    def n_weights(self, n_qubits: int) -> int: ...

    @abstractmethod
    def gates(self, n_qubits: int, weights: Sequence[Expression]) -> Iterator[Gate]:
        """The gates in time order, given one symbol for each weight."""


class _RotationsAndChain(Ansatz):
    """Layers of rotations, with a chain of CX from the last qubit to the first between them."""

    _rotations: tuple[str, ...]

    def __init__(self, reps: int = 1):
        self.reps = reps

    def n_weights(self, n_qubits: int) -> int:
        return (check_count("reps", self.reps, least=0) + 1) * len(self._rotations) * n_qubits

    def gates(self, n_qubits: int, weights: Sequence[Expression]) -> Iterator[Gate]:
        angles = iter(weights)
        for layer in range(self.reps + 1):
            if layer:
                yield from (Gate("cx", (q, q + 1)) for q in reversed(range(n_qubits - 1)))
            for name in self._rotations:
                yield from (Gate(name, (q,), next(angles)) for q in range(n_qubits))


class RealAmplitudes(_RotationsAndChain):
    """Qiskit's ``real_amplitudes``, with its order of weights: (reps + 1) for each qubit."""

    _rotations = ("ry",)


class EfficientSU2(_RotationsAndChain):
    """Qiskit's ``efficient_su2``, with its order of weights: 2 (reps + 1) for each qubit."""

    _rotations = ("ry", "rz")


class GraphState(Ansatz):
    """RY on each qubit, then CZ on each edge. Weights of pi / 2 give the graph state."""

    def __init__(self, edges: Pairs):
        self.edges = edges

    def n_weights(self, n_qubits: int) -> int:
        return n_qubits

    def gates(self, n_qubits: int, weights: Sequence[Expression]) -> Iterator[Gate]:
        yield from (Gate("ry", (q,), weights[q]) for q in range(n_qubits))
        yield from (Gate("cz", edge) for edge in entangled_pairs(self.edges, n_qubits))
