"""From a feature map and an ansatz to a program, built once for each set of parameters."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from qkern.circuits.ansaetze import Ansatz
from qkern.circuits.expressions import symbols
from qkern.circuits.feature_maps import FeatureMap
from qkern.circuits.program import Gate, Program


def assemble(feature_map: FeatureMap, ansatz: Ansatz | None, n_features: int) -> Program:
    """The program of ``U(x) V(weights) |0>``. Equal parameters give the very same object."""
    snapshot = (_freeze(feature_map), _freeze(ansatz))
    return _assemble(_Request(snapshot, feature_map, ansatz), n_features)


@dataclass(frozen=True)
class _Request:
    """Circuits can be changed in place, so a request is known by their parameters' values."""

    snapshot: Hashable
    feature_map: FeatureMap = field(compare=False)
    ansatz: Ansatz | None = field(compare=False)


def _freeze(value: Any) -> Hashable:
    if isinstance(value, FeatureMap | Ansatz):
        return type(value), _freeze(vars(value))
    if isinstance(value, dict):
        return tuple((key, _freeze(item)) for key, item in value.items())
    if isinstance(value, Hashable) and not isinstance(value, tuple):
        return type(value), value
    return tuple(map(_freeze, value.tolist() if isinstance(value, np.ndarray) else value))


@lru_cache(maxsize=128)
def _assemble(request: _Request, n_features: int) -> Program:
    n_qubits, n_weights = request.feature_map.n_qubits(n_features), 0
    gates: list[Gate] = []
    if request.ansatz is not None:
        n_weights = request.ansatz.n_weights(n_qubits)
        gates += request.ansatz.gates(n_qubits, symbols("weight", n_weights))
    gates += request.feature_map.gates(symbols("feature", n_features))
    return Program.of(gates, n_qubits, n_weights)
