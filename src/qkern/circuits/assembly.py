"""From a feature map and an ansatz to a program, built once for each set of parameters."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from qkern.circuits.ansaetze import Ansatz
from qkern.circuits.expressions import symbols
from qkern.circuits.feature_maps import FeatureMap
from qkern.circuits.program import Program


def assemble(feature_map: FeatureMap, ansatz: Ansatz | None, n_features: int) -> Program:
    """The program of a map with its ansatz. Equal parameters give the very same object."""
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
    feature_map, ansatz, x = request.feature_map, request.ansatz, symbols("feature", n_features)
    n_qubits = feature_map.n_qubits(n_features)
    if ansatz is None:
        return Program.of(feature_map.gates(x), n_qubits)
    weights = symbols("weight", len(ansatz.neutral_weights(n_qubits, n_features)))
    return Program.of(ansatz.around(feature_map, x, weights), n_qubits, len(weights))
