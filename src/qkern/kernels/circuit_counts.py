"""How many circuits a device would run for a kernel's values and gradients."""

from collections import Counter
from dataclasses import dataclass
from math import comb

from qkern.engines import resolve_engine
from qkern.kernels.quantum import QuantumKernel


@dataclass(frozen=True)
class CircuitCounts:
    """Fidelities take a circuit for each pair of rows; subsystems, one for each row and basis."""

    bases: int | None  # None where whole states are compared
    trainable_gates: int
    mitigated: bool  # whether each row's fidelity with itself is measured too

    @staticmethod
    def of(kernel: QuantumKernel, n_features: int) -> "CircuitCounts":
        program = kernel.program(n_features)
        gates = sum(program.trainable_nodes[gate.node] for gate in program.instructions)
        bases = kernel.count_bases(program.n_qubits)
        return CircuitCounts(bases, int(gates), bool(resolve_engine(kernel.engine).mitigate))

    def gram(self, rows: int) -> int:
        """For the Gram matrix of some rows with themselves."""
        return comb(rows + self.mitigated, 2) if self.bases is None else rows * self.bases

    def against(self, rows: int) -> int:
        """For one new row against rows whose own measurements, if any, are at hand."""
        return rows + self.mitigated if self.bases is None else self.bases

    def prediction(self, new_rows: int, support: int) -> Counter[int]:
        """How many calls of each size a classifier makes. It measures its support vectors anew."""
        if self.bases is None:
            return Counter([new_rows * self.against(support)])
        return Counter([self.gram(new_rows), self.gram(support)])

    def gradient(self, rows: int, pairs: int) -> int:
        """By parameter shift, if the loss depends on so many rows and pairs of them.

        Each trainable gate is shifted both ways, and a fidelity circuit has it in both halves.
        """
        return 2 * self.trainable_gates * (2 * pairs if self.bases is None else rows * self.bases)
