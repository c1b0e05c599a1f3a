"""Engines by name, and the one that chooses for itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from qkern.checks import check_choice
from qkern.circuits import Program
from qkern.engines.base import Embedding, Engine, Explanation
from qkern.engines.mps import MPS
from qkern.engines.mps.routing import route
from qkern.engines.paulis import pauli_counts
from qkern.engines.statevector import Statevector, subsystems

_ALWAYS_DENSE = 13  # qubits
_TRAINING_ROWS = 16


def resolve_engine(engine: Engine | str) -> Engine:
    """The engine that a name stands for."""
    if isinstance(engine, Engine):
        return engine
    return _NAMED[check_choice("engine", engine, _NAMED)]()


def choose(program: Program, size: int, rows: int, pairs: float) -> tuple[bool, str]:
    """Whether matrix product states suit a job better than statevectors, and why.

    Bonds are judged by the gates alone. That can only overstate them, and so errs towards
    statevectors, whose cost is certain.
    """
    n = program.n_qubits
    if n <= _ALWAYS_DENSE:
        return False, f"Statevectors of {n} qubits are small."
    if program.amplitudes:
        return False, "A statevector can be written down without its gates."
    if n > (most := Statevector().most_qubits):
        return True, f"Statevectors of {n} qubits do not fit in memory, which holds {most}."
    steps, factorings, bonds = route(program)
    # Seconds on two cores, fitted to measurements within a factor of about three.
    dense = 1.5e-9 * rows * 2**n * (4 + len(steps) ** 0.5)
    chain = 2e-5 * (len(steps) + factorings) + 2e-8 * rows * factorings * (20 + np.mean(bonds**3))
    if size == n:
        dense += 1e-10 * pairs * 2**n
        chain += 1e-9 * pairs * (bonds**3).sum()
    else:
        dense += 3e-11 * min(subsystems.costs(n, size, rows, pairs))
        strings = sum(pauli_counts(n, size))
        chain += 1e-4 * n + strings * (3e-11 * pairs + 5e-9 * rows * np.mean(bonds**3))
    return bool(chain < dense), (
        f"The gates allow bonds of up to {bonds.max():,.0f}. For {rows:,} rows that is about "
        f"{chain:.1g} s with matrix product states, against {dense:.1g} s with statevectors."
    )


class Auto(Engine):
    """Statevectors or matrix product states, chosen anew for each question."""

    exact = True

    def check_width(self, n_qubits: int) -> None:
        MPS().check_width(n_qubits)

    def differentiates(self, program: Program) -> bool:
        """Exact gradients are worth some slowness, and so are kept wherever they take seconds."""
        return (
            program.n_qubits <= 20 or not choose(program, program.n_qubits, _TRAINING_ROWS, 128)[0]
        )

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> Embedding:
        if program.n_qubits > _ALWAYS_DENSE:
            return _Either(program, X, weights)
        states = Statevector().embed(program, X, weights)
        states.reason = choose(program, 1, len(X), 0)[1]
        return states


class _Either(Embedding):
    def __init__(self, program: Program, X: np.ndarray, weights: np.ndarray):
        self._rows, self.n_qubits = (program, X, weights), program.n_qubits
        self._embedded: dict[bool, Embedding] = {}

    def __len__(self) -> int:
        return len(self._rows[1])

    @property
    def held_bytes(self) -> int:
        return sum(rows.held_bytes for rows in self._embedded.values())

    def explain(self, size: int) -> Explanation:
        by_chain, reason = self._choice(None, size)
        return replace(self._on(by_chain).explain(size), reason=reason)

    def overlaps(self, other: Self | None = None) -> np.ndarray:
        return self.subsystem_overlaps(other, [self.n_qubits])[0]

    def subsystem_overlaps(self, other: Self | None, sizes: Sequence[int]) -> list[np.ndarray]:
        found = []
        for size in sizes:
            by_chain = self._choice(other, size)[0]
            right = None if other is None else other._on(by_chain)
            found += self._on(by_chain).subsystem_overlaps(right, [size])
        return found

    def purities(self, size: int) -> np.ndarray:
        return self._on(self._choice(None, size)[0]).purities(size)

    def expectations(self, paulis: Sequence[str]) -> np.ndarray:
        return self._on(self._choice(None, 1)[0]).expectations(paulis)

    def features(self, size: int) -> np.ndarray:
        return self._on(self._choice(None, min(size, self.n_qubits - 1))[0]).features(size)

    def distributions(self, bases: np.ndarray) -> Iterator[tuple[slice, int, np.ndarray]] | None:
        return self._on(self._choice(None, 1)[0]).distributions(bases)

    def split(self, size: int) -> Iterator[Embedding]:  # type: ignore[override]
        return self._on(not Auto().differentiates(self._rows[0])).split(size)

    def pull_back(self, size: int, gradient: np.ndarray) -> np.ndarray:
        return self._on(False).pull_back(size, gradient)

    def _choice(self, other: Self | None, size: int) -> tuple[bool, str]:
        rows, columns = len(self), 0 if other is None else len(other)
        return choose(self._rows[0], size, rows + columns, rows * (columns or rows / 2))

    def _on(self, by_chain: bool) -> Embedding:
        if (rows := self._embedded.get(by_chain)) is None:
            rows = (MPS() if by_chain else Statevector()).embed(*self._rows)
            self._embedded = {by_chain: rows}  # one at a time, since each may fill the budget
        return rows


_NAMED: dict[str, type[Engine]] = {"auto": Auto, "statevector": Statevector, "mps": MPS}
