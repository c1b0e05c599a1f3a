"""Independent answers, from Qiskit and from the papers' formulas."""

from itertools import combinations

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import SparsePauliOp, Statevector, partial_trace
from scipy.linalg import expm

import qkern as qk

HEISENBERG = SparsePauliOp(["XX", "YY", "ZZ"]).to_matrix()


def circuit(feature_map, x):
    if isinstance(feature_map, qk.ZZ):
        if len(x) > 1:
            pairs = feature_map.entanglement
            if not isinstance(pairs, str):
                pairs = {1: [(j,) for j in range(len(x))], 2: pairs}
            template = zz_feature_map(len(x), feature_map.reps, pairs)
            return template.assign_parameters(feature_map.bandwidth * x)
        feature_map = qk.IQP(feature_map.bandwidth, feature_map.reps)
    if isinstance(feature_map, qk.IQP):
        built, c = QuantumCircuit(len(x)), feature_map.bandwidth
        for _ in range(feature_map.reps):
            built.h(range(len(x)))
            for j in range(len(x)):
                built.rz(2 * c * x[j], j)
            for j, k in combinations(range(len(x)), 2):
                built.rzz(2 * c**2 * x[j] * x[k], j, k)
    elif isinstance(feature_map, qk.Covariant):
        built = QuantumCircuit(len(x) // 2)
        for q in range(len(x) // 2):
            built.rz(-2 * x[2 * q + 1], q)
            built.rx(-2 * x[2 * q], q)
    else:
        built = QuantumCircuit(len(x) + 1)
        for q, vector in enumerate(feature_map.pinned(len(x)).initial_state):
            a, b = vector / np.linalg.norm(vector)
            built.unitary([[a, -b.conjugate()], [b, a.conjugate()]], q)
        for _ in range(feature_map.trotter_steps):
            for j in range(len(x)):
                step = feature_map.time / feature_map.trotter_steps
                built.unitary(expm(-1j * step * x[j] * HEISENBERG), [j, j + 1])
    return built


def states(feature_map, X, before=None):
    circuits = (circuit(feature_map, x) for x in X)
    return [Statevector(c if before is None else before.compose(c)) for c in circuits]


def fidelities(left, right):
    return np.array([[abs(a.inner(b)) ** 2 for b in right] for a in left])


def reduced(state, size):
    """The reduced density matrix of each subset of qubits."""
    n = state.num_qubits
    return np.array(
        [partial_trace(state, list(out)).data for out in combinations(range(n), n - size)]
    )


def projected(left, right, size, basis, alpha, gamma):
    """Eqs. 4 to 7 of the hyperparameter study, term by term."""

    def entry(a, b):
        weight = 1 / len(a) if alpha == "mean" else 1
        if basis == "distance":
            return np.exp(-gamma * weight * np.sum(np.abs(a - b) ** 2))
        if basis == "inner":
            return weight * np.einsum("sij,sji", a, b).real
        a, b = (rho / np.sqrt(np.einsum("sij,sji", rho, rho)) for rho in (a, b))
        return np.einsum("sij,sji", a, b).real

    left, right = ([reduced(state, size) for state in side] for side in (left, right))
    return np.array([[entry(a, b) for b in right] for a in left])
