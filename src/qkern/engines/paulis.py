"""Pauli strings, such as "IXZ", with qubit 0 on the right.

The sum of ``Tr(rho_S rho'_S)`` over all subsets S of K among n qubits is an inner product of their
expectations: a string of weight w <= K lies in C(n - w, K - w) subsets, and adds 2^-K of its
product to each.
"""

from functools import lru_cache
from itertools import combinations, product
from math import comb

import numpy as np

from qkern.errors import InputError

PAULI_MATRICES = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])  # X, Y, Z


@lru_cache(maxsize=8)
def pauli_basis(n_qubits: int, size: int) -> tuple[tuple[str, ...], np.ndarray]:
    """The strings of weight up to ``size``, and factors that make their inner product the sum."""
    strings = list[str]()
    for weight in range(size + 1):
        for qubits in combinations(range(n_qubits), weight):
            gaps = [
                "I" * (b - a - 1) for a, b in zip((-1, *qubits), (*qubits, n_qubits), strict=True)
            ]
            strings += (("{}".join(gaps)).format(*p) for p in product("XYZ", repeat=weight))
    return tuple(strings), basis_scales(n_qubits, size)


def basis_scales(n_qubits: int, size: int) -> np.ndarray:
    """The factor on each string of `pauli_basis`."""
    return np.repeat(pauli_scales(n_qubits, size), pauli_counts(n_qubits, size))


def pauli_scales(n_qubits: int, size: int) -> np.ndarray:
    """The factor on a string of each weight from 0 to ``size``."""
    return np.sqrt([comb(n_qubits - weight, size - weight) / 2**size for weight in range(size + 1)])


def pauli_counts(n_qubits: int, size: int) -> list[int]:
    """The number of strings of each weight from 0 to ``size``."""
    return [comb(n_qubits, weight) * 3**weight for weight in range(size + 1)]


def pauli_letters(paulis: tuple[str, ...], n_qubits: int) -> np.ndarray:
    """The strings as an array of shape (strings, qubits), with 0, 1, 2, 3 for I, X, Y, Z."""
    for label in paulis:
        if len(label) != n_qubits or label.strip("IXYZ"):
            raise InputError(f"{label!r} is not a string of {n_qubits} of the letters I, X, Y, Z.")
    codes = "".join(paulis).encode().translate(bytes.maketrans(b"IXYZ", bytes(range(4))))
    return np.frombuffer(codes, np.int8).reshape(-1, n_qubits)[:, ::-1]
