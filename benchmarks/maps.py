"""The three feature maps as plain lists of gates, for other simulators."""

from itertools import combinations

import numpy as np

import qkern as qk

MAPS = {"IQP": qk.IQP(0.3), "ZZ": qk.ZZ(0.3), "Hamiltonian": qk.HamiltonianEvolution()}
SWAP = np.eye(4)[[0, 2, 1, 3]]


def gates(feature_map, x):
    """The map as (name, qubits, angle), where an exchange is cos(angle) - i sin(angle) SWAP."""
    if isinstance(feature_map, qk.HamiltonianEvolution):
        rate = 2 * feature_map.time / feature_map.trotter_steps
        step = [("exchange", (j, j + 1), rate * x[j]) for j in range(len(x))]
        return step * feature_map.trotter_steps
    scaled = [feature_map.bandwidth * x[j] for j in range(len(x))]
    factors = [np.pi - value for value in scaled] if isinstance(feature_map, qk.ZZ) else scaled
    layer = [("h", (j,), None) for j in range(len(x))]
    layer += [("rz", (j,), 2 * value) for j, value in enumerate(scaled)]
    layer += [
        ("rzz", (j, k), 2 * factors[j] * factors[k]) for j, k in combinations(range(len(x)), 2)
    ]
    return layer * feature_map.reps


def qubit_states(feature_map):
    states = getattr(feature_map, "initial_state", None)
    return None if states is None else states / np.linalg.norm(states, axis=1, keepdims=True)


def gate_matrix(name, angle):
    """A gate's matrix, or one for each of an array of angles."""
    if name == "h":
        return np.array([[1, 1], [1, -1]], complex) / 2**0.5
    angle = np.asarray(angle)[..., None, None]
    if name == "exchange":
        return np.cos(angle) * np.eye(4) - 1j * np.sin(angle) * SWAP
    signs = {"rz": [1, -1], "rzz": [1, -1, -1, 1]}[name]
    return np.exp(-0.5j * angle * signs) * np.eye(len(signs))


def drawn_case(name, n_qubits, n_rows):
    """A map on so many qubits, and standard normal rows for it."""
    n_features = n_qubits - (name == "Hamiltonian")
    rows = np.random.default_rng(0).normal(size=(n_rows, n_features))
    return MAPS[name].pinned(n_features), rows
