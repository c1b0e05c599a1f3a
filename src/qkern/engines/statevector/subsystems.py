"""Two routes to the sum of ``Tr(rho_S rho'_S)`` over all subsets S of K among n qubits.

Where K is small it is an inner product of Pauli expectations. Where K is large, rho_S is the sum
of the 2^(n - K) pure states that the other qubits' values select, and the trace is the sum of the
fidelities among those. Neither route forms a density matrix.
"""

from collections.abc import Iterator
from itertools import combinations
from math import comb

import numpy as np

from qkern.engines.paulis import pauli_counts
from qkern.engines.statevector.overlaps import fidelities


def contracted_overlaps(left: np.ndarray, right: np.ndarray | None, size: int) -> np.ndarray:
    total = np.zeros((len(left), len(left if right is None else right)))
    others = None if right is None else _branches(right, size)
    for branches in _branches(left, size):
        parts = fidelities(branches, None if others is None else next(others))
        count = len(branches) // len(left)
        total += parts.reshape(count, len(left), count, -1).sum(axis=(0, 2))
    return (total + total.T) / 2 if right is None else total


def contracted_purities(states: np.ndarray, size: int) -> np.ndarray:
    total = np.zeros(len(states))
    for branches in _branches(states, size):
        vectors = (branches[:, 0] + 1j * branches[:, 1]).reshape(-1, len(states), 1 << size)
        products = vectors.transpose(1, 0, 2) @ vectors.conj().transpose(1, 2, 0)
        total += (np.abs(products) ** 2).sum(axis=(1, 2))
    return total


def costs(n_qubits: int, size: int, rows: int, pairs: float) -> tuple[float, float]:
    """The rough time of the Pauli route and of contraction, in multiplications at BLAS's speed."""
    subsets, dimension = comb(n_qubits, size), 2**n_qubits
    strings = sum(pauli_counts(n_qubits, size))
    families = sum(comb(n_qubits, weight) for weight in range(size + 1))
    by_paulis = 5e4 * strings + rows * (30 * families * dimension + 50 * strings) + pairs * strings
    each_pair = 4 ** (n_qubits - size) * (3 * 2**size + 100)
    return by_paulis, subsets * (1e6 + rows * 100 * dimension + pairs * each_pair)


def subsets(states: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """For each subset, a view of the states as (other qubits ..., rows, 2, its qubits ...)."""
    n_qubits = states.shape[2].bit_length() - 1
    tensor = states.reshape(len(states), 2, *[2] * n_qubits)
    for traced in combinations(range(2, n_qubits + 2), n_qubits - size):
        yield np.moveaxis(tensor, traced, range(len(traced)))


def _branches(states: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """For each subset, its pure states, as (values of the other qubits x rows, 2, 2^size)."""
    return (view.reshape(-1, 2, 1 << size) for view in subsets(states, size))
