"""How many circuits a device would run for a kernel's values and gradients."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from math import comb

import numpy as np

from qkern.kernels.quantum import QuantumKernel

_MOST_STRINGS = 20_000  # that are worth packing into shared bases


@dataclass(frozen=True)
class CircuitCounts:
    """Fidelities take a circuit for each pair of rows; subsystems, one for each row and basis."""

    bases: int | None  # None where whole states are compared
    trainable_gates: int

    @staticmethod
    def of(kernel: QuantumKernel, n_features: int) -> "CircuitCounts":
        program = kernel.program(n_features)
        size = kernel.measured_qubits(program.n_qubits)
        gates = sum(program.trainable_nodes[gate.node] for gate in program.instructions)
        bases = None if size == program.n_qubits else count_bases(program.n_qubits, size)
        return CircuitCounts(bases, int(gates))

    def gram(self, rows: int) -> int:
        """For the Gram matrix of some rows with themselves."""
        return comb(rows, 2) if self.bases is None else rows * self.bases

    def against(self, rows: int) -> int:
        """For one new row against rows whose own measurements, if any, are at hand."""
        return rows if self.bases is None else self.bases

    def gradient(self, rows: int, pairs: int) -> int:
        """By parameter shift, if the loss depends on so many rows and pairs of them.

        Each trainable gate is shifted both ways, and a fidelity circuit has it in both halves.
        """
        return 2 * self.trainable_gates * (2 * pairs if self.bases is None else rows * self.bases)


@cache
def count_bases(n_qubits: int, size: int) -> int:
    """The number of product bases that between them measure every Pauli string of a weight.

    Each string joins the first basis that agrees with it, and fixes the letters still open there.
    """
    strings = comb(n_qubits, size) * 3**size
    if strings > _MOST_STRINGS:
        return min(strings, 3**n_qubits)
    bases, count = np.zeros((strings, n_qubits), np.int8), 0  # 0 is open; 1, 2, 3 are X, Y, Z
    wanted = list(product(combinations(range(n_qubits), size), product((1, 2, 3), repeat=size)))
    for index in np.random.default_rng(0).permutation(strings):  # in order, they pack half as well
        qubits, letters = wanted[index]
        present = bases[: count + 1, qubits]
        agrees = present == letters
        if not agrees.all(axis=1).any():
            first = int((agrees | (present == 0)).all(axis=1).argmax())
            bases[first, qubits], count = letters, max(count, first + 1)
    return count
