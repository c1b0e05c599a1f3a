"""Two routes to the sum of ``Tr(rho_S rho'_S)`` over all subsets S of K among n qubits.

Where K is small it is an inner product of Pauli expectations. Where K is large, rho_S is the sum
of the 2^(n - K) pure states that the other qubits' values select, and the trace is the sum of the
fidelities among those. Neither route forms a density matrix.

States have their rows on the first axis and their amplitudes on the last. They may be CuPy's
arrays, which take NumPy's functions.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from math import comb

import numpy as np

from qkern.engines.paulis import pauli_counts


def contracted_overlaps(
    left: np.ndarray, right: np.ndarray | None, size: int, fidelities: Callable[..., np.ndarray]
) -> np.ndarray:
    total = np.zeros((len(left), len(left if right is None else right)))
    others = None if right is None else _branches(right, size)
    for branches in _branches(left, size):
        parts = fidelities(branches, None if others is None else next(others))
        count = len(branches) // len(left)
        total += parts.reshape(count, len(left), count, -1).sum(axis=(0, 2))
    return (total + total.T) / 2 if right is None else total


def contracted_purities(states: np.ndarray, size: int) -> np.ndarray:
    """The states are complex here, of shape (rows, 2^n)."""
    total = np.zeros_like(states, dtype=float, shape=len(states))
    for branches in _branches(states, size):
        vectors = branches.reshape(-1, len(states), 1 << size)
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
    """For each subset, a view of the states as (other qubits ..., rows ..., its qubits ...)."""
    n_qubits = states.shape[-1].bit_length() - 1
    tensor = states.reshape(*states.shape[:-1], *[2] * n_qubits)
    for traced in combinations(range(-n_qubits, 0), n_qubits - size):
        yield np.moveaxis(tensor, traced, tuple(range(len(traced))))


def _branches(states: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """For each subset, its pure states, with a row for each row and value of the other qubits."""
    return (view.reshape(-1, *states.shape[1:-1], 1 << size) for view in subsets(states, size))
