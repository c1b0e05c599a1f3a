"""How many circuits a device would run for a kernel's values and gradients."""

from collections import Counter
from dataclasses import dataclass
from math import comb

import numpy as np

from qkern.engines import resolve_engine
from qkern.engines.paulis import pauli_letters
from qkern.engines.sampled.timing import Timing, Usage
from qkern.kernels.quantum import QuantumKernel

NEW_ROWS = 100  # Every time and budget covers the prediction of this many rows.
USUAL_SHOTS = 1024
_MOST_SUBSYSTEMS = 200


@dataclass(frozen=True)
class CircuitCounts:
    """Fidelities take a circuit for each pair of rows, and subsystems one for each row and basis.

    These are row circuits. An engine's ``timing`` adds calibrations and packs copies side by side.
    """

    bases: int | None  # None where whole states are compared
    trainable_gates: int
    mitigated: bool  # If true, each row's fidelity with itself is measured too.

    @staticmethod
    def of(kernel: QuantumKernel, n_features: int) -> CircuitCounts:
        program = kernel.program(n_features)
        gates = sum(program.trainable_nodes[gate.node] for gate in program.instructions)
        bases = kernel.count_bases(program.n_qubits)
        return CircuitCounts(bases, int(gates), bool(resolve_engine(kernel.engine).mitigate))

    def gram(self, rows: int) -> int:
        """For the Gram matrix of some rows with themselves."""
        if self.bases is not None:
            return rows * self.bases
        return comb(rows, 2) + (rows if self.mitigated else 0)

    def against(self, rows: int) -> int:
        """For one new row against rows whose own measurements, if any, are at hand."""
        if self.bases is not None:
            return self.bases
        return rows + 1 if self.mitigated else rows

    def prediction(self, new_rows: int, support: int) -> Counter[int]:
        """The requests, by size, that a fitted model makes for some new rows.

        A model keeps what it measured of its support vectors, so only a fidelity needs them again.
        """
        return Counter([new_rows * self.against(support)])

    def training(self, rows: int, landmarks: int | None) -> Counter[int]:
        """The requests, by size, of a fit. With landmarks, they are those of `Nystroem`."""
        if landmarks is None:
            return Counter([self.gram(rows)])
        return Counter([self.gram(landmarks), (rows - landmarks) * self.against(landmarks)])

    def gradient(self, rows: int, pairs: int) -> int:
        """By parameter shift, if the loss depends on so many rows and pairs of them.

        Each trainable gate is shifted both ways, and a fidelity circuit has it in both halves.
        """
        return 2 * self.trainable_gates * (2 * pairs if self.bases is None else rows * self.bases)


def typical_usage(
    kernel: QuantumKernel, shape: tuple[int, int], support: int, shots: int = USUAL_SHOTS
) -> Usage:
    """What a usual device takes to train on rows of this shape, and to predict `NEW_ROWS`."""
    rows, n_features = shape
    counts, program = CircuitCounts.of(kernel, n_features), kernel.program(n_features)
    gates = sum(len(gate.qubits) > 1 for gate in program.instructions)
    if counts.bases is None:  # A fidelity takes one row's circuit and the inverse of another's.
        gates *= 2
    requests = counts.training(rows, landmarks=None) + counts.prediction(NEW_ROWS, support)
    return Timing.typical(gates, shots).usage(requests)


def measured_subsystems(kernel: QuantumKernel, n_qubits: int) -> np.ndarray:
    """The qubits of each subsystem that a kernel measures, as (subsystems, qubits) booleans.

    Subsystems of one size can be countless, so a fixed random sample stands for those.
    """
    measured = kernel._measured(n_qubits)
    if isinstance(measured, tuple):
        supports = np.unique(pauli_letters(measured, n_qubits) > 0, axis=0)
        return supports[supports.any(axis=1)] if supports.any() else supports
    if measured == 1:
        return np.eye(n_qubits, dtype=bool)
    firsts = np.tile(np.arange(n_qubits) < measured, (_MOST_SUBSYSTEMS, 1))
    return np.unique(np.random.default_rng(0).permuted(firsts, axis=1), axis=0)
