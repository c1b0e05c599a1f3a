"""Ansaetze: the ways to put trainable weights into a feature map."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.base import BaseEstimator

from qkern.checks import check_count
from qkern.circuits.expressions import Expression
from qkern.circuits.feature_maps import MOST_REPS, FeatureMap, Pairs, entangled_pairs
from qkern.circuits.program import Gate, zero_weights
from qkern.errors import InputError

Symbols = Sequence[Expression]


class Ansatz(BaseEstimator, ABC):
    """Weights around a feature map. It takes its width from the map."""

    @abstractmethod
    def neutral_weights(self, n_qubits: int, n_features: int) -> np.ndarray:
        """The untrained weights: angles of 0 and bandwidths of 1."""

    @abstractmethod
    def around(self, feature_map: FeatureMap, x: Symbols, weights: Symbols) -> Iterator[Gate]:
        """The whole circuit in time order, given one symbol for each feature and each weight."""


def check_ansatz(ansatz: object) -> Ansatz:
    if not isinstance(ansatz, Ansatz):
        raise InputError(f"ansatz must be one such as qk.EfficientSU2(), not {ansatz!r}.")
    return ansatz


class _Preparation(Ansatz):
    """A circuit V(weights) before the feature map. After it, V would cancel in a fidelity."""

    @abstractmethod
    def n_weights(self, n_qubits: int) -> int: ...

    @abstractmethod
    def gates(self, n_qubits: int, weights: Symbols) -> Iterator[Gate]: ...

    def neutral_weights(self, n_qubits: int, n_features: int) -> np.ndarray:
        return zero_weights(self.n_weights(n_qubits))

    def around(self, feature_map: FeatureMap, x: Symbols, weights: Symbols) -> Iterator[Gate]:
        yield from self.gates(feature_map.n_qubits(len(x)), weights)
        yield from feature_map.gates(x)


class _RotationsAndChain(_Preparation):
    """Layers of rotations, with a chain of CX from the last qubit to the first between them."""

    _rotations: tuple[str, ...]

    def __init__(self, reps: int = 1):
        self.reps = reps

    def n_weights(self, n_qubits: int) -> int:
        return (check_count("reps", self.reps, 0, MOST_REPS) + 1) * len(self._rotations) * n_qubits

    def gates(self, n_qubits: int, weights: Symbols) -> Iterator[Gate]:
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


class GraphState(_Preparation):
    """RY on each qubit, then CZ on each edge. Weights of pi / 2 give the graph state."""

    def __init__(self, edges: Pairs):
        self.edges = edges

    def n_weights(self, n_qubits: int) -> int:
        return n_qubits

    def gates(self, n_qubits: int, weights: Symbols) -> Iterator[Gate]:
        yield from (Gate("ry", (q,), weights[q]) for q in range(n_qubits))
        yield from (Gate("cz", edge) for edge in entangled_pairs(self.edges, n_qubits))


class Bandwidths(Ansatz):
    """A trainable factor on each feature. Its weights come first, then those of any ``ansatz``."""

    def __init__(self, ansatz: Ansatz | None = None):
        self.ansatz = ansatz

    def neutral_weights(self, n_qubits: int, n_features: int) -> np.ndarray:
        if self.ansatz is None:
            return np.ones(n_features)
        inner = check_ansatz(self.ansatz).neutral_weights(n_qubits, n_features)
        return np.concatenate([np.ones(n_features), inner])

    def around(self, feature_map: FeatureMap, x: Symbols, weights: Symbols) -> Iterator[Gate]:
        scaled = [weight * feature for weight, feature in zip(weights, x, strict=False)]
        if self.ansatz is None:
            return feature_map.gates(scaled)
        return self.ansatz.around(feature_map, scaled, weights[len(x) :])


class Interleaved(Ansatz):
    """Weights between layers of data: ansatz and map, ``layers`` times, with new weights."""

    def __init__(self, ansatz: Ansatz, layers: int = 2):
        self.ansatz = ansatz
        self.layers = layers

    def neutral_weights(self, n_qubits: int, n_features: int) -> np.ndarray:
        layer = check_ansatz(self.ansatz).neutral_weights(n_qubits, n_features)
        weights = zero_weights(len(layer) * check_count("layers", self.layers))
        return weights + np.tile(layer, self.layers)

    def around(self, feature_map: FeatureMap, x: Symbols, weights: Symbols) -> Iterator[Gate]:
        size = len(weights) // self.layers
        for start in range(0, len(weights), size):
            yield from self.ansatz.around(feature_map, x, weights[start : start + size])
