"""Rows whose states are simulated on the card."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import inf
from typing import Self

import cupy
import numpy as np

from qkern.circuits import Program
from qkern.engines.base import Explanation, Job
from qkern.engines.blocks import MOST_WORK, SECONDS_A_PRODUCT, state_budget
from qkern.engines.gpu.card import current_card, taking_turn
from qkern.engines.gpu.overlaps import fidelities
from qkern.engines.gpu.paulis import SUMS_BYTES, measure
from qkern.engines.gpu.simulation import simulate, table_bytes
from qkern.engines.paulis import pauli_counts
from qkern.engines.statevector import Statevector, subsystems
from qkern.engines.statevector.dense import SINGLE_ERROR, Dense
from qkern.engines.statevector.passes import is_diagonal

_SINGLE_ERROR_A_GATE = 1e-7
_CORES_A_CARD = 100  # in products of matrices
# What one amplitude costs, in the card's multiplications.
_A_ROW, _A_MIX, _A_STRING, _A_PAIR = 100, 15, 20, 3
_SECONDS_A_CALL = 3e-3


class CardStates(Dense):
    """The states are on the card only during a turn, where they take at most ``room`` bytes.

    Between turns, ``budget`` is for the Pauli features that the host keeps.
    """

    most_work = _CORES_A_CARD * MOST_WORK

    def __init__(
        self, program: Program, X: np.ndarray, weights: np.ndarray, room: int, dtype: np.dtype
    ):
        super().__init__(program, X, weights, state_budget(Statevector().memory))
        self.room, self.dtype = room, dtype

    @property
    def _state_bytes(self) -> int:
        tables = table_bytes(self.program, shared_weights=self.weights.ndim == 1)
        return (self.dtype.itemsize << self.n_qubits) + tables

    def _simulate(self) -> cupy.ndarray:
        return simulate(self.program, self.X, self.weights, self.dtype)

    def explain(self, size: int) -> Explanation:
        error = 0.0
        if self.dtype == np.complex64:
            error = SINGLE_ERROR + _SINGLE_ERROR_A_GATE * len(self.program.instructions)
        return Explanation("gpu", bond=None, error=error)

    def split(self, size: int) -> Iterator[Self]:
        return (part for _, part in self._slices(size))

    def overlaps(self, other: Self | None = None) -> np.ndarray:
        with self._turn(other) as (rows, others):
            return rows._compare_states(others, rows._state_bytes, fidelities)

    def estimate_seconds(self, job: Job, within: float = inf) -> float:
        n, rows, gates = self.n_qubits, len(self), self.program.layout.gates
        on_card = rows * (_A_ROW + _A_MIX * sum(1.0 for name, _ in gates if not is_diagonal(name)))
        on_host = 200.0 * rows * len(gates)
        if isinstance(job.measured, tuple):
            on_card += _A_STRING * rows * len(job.measured)
        elif job.measured == n:
            # Each block that is held has the other rows simulated again.
            fitting = self.room // (self.dtype.itemsize << n)
            on_card = on_card * max(1.0, job.pairs / rows / fitting) + _A_PAIR * job.pairs
            on_host += 100 * job.pairs
        elif self._goes_by_paulis(job.measured, rows, job.pairs):
            strings = sum(pauli_counts(n, job.measured))
            on_card += _A_STRING * rows * strings
            on_host += job.pairs * strings
        else:
            on_host += subsystems.costs(n, job.measured, rows, job.pairs)[1] / _CORES_A_CARD
        card = current_card()
        rate = card.singles_a_second if self.dtype == np.complex64 else card.doubles_a_second
        return _SECONDS_A_CALL + on_card * 2**n / rate + SECONDS_A_PRODUCT * on_host

    def _measure(self, paulis: tuple[str, ...], scales: np.ndarray) -> np.ndarray:
        with self._turn() as (rows, _):
            blocks = rows._blocks(rows._state_bytes + SUMS_BYTES)
            parts = [measure(block._simulate(), paulis) for _, block in blocks]
        return np.concatenate(parts) * scales

    def _contracted_overlaps(self, other: Self | None, size: int) -> np.ndarray:
        compare = partial(subsystems.contracted_overlaps, size=size, fidelities=fidelities)
        with self._turn(other) as (rows, others):
            return rows._compare_states(others, rows._branch_bytes(size), compare)

    def _contracted_purities(self, size: int) -> np.ndarray:
        with self._turn() as (rows, _):
            parts = [
                cupy.asnumpy(subsystems.contracted_purities(block._simulate(), size))
                for _, block in rows._blocks(2 * rows._branch_bytes(size))  # CuPy copies more.
            ]
        return np.concatenate(parts)

    @contextmanager
    def _turn(self, other: Self | None = None) -> Iterator[tuple[Self, Self | None]]:
        """Copies of both sides with the card's budget, whose states end with the turn."""
        with taking_turn() as free:
            rows = self._take(slice(None))
            others = None if other is None else other._take(slice(None))
            sides = [rows] if others is None else [rows, others]
            for side in sides:
                side.budget = min(free, self.room)
            try:
                yield rows, others
            finally:
                for side in sides:
                    side._kept.clear()
