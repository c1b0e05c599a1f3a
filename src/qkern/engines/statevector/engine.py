"""The statevector engine, and its embedding that works within a memory budget."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import Self

import numpy as np

from qkern.circuits import Program
from qkern.circuits.measurement import basis_angles, basis_change
from qkern.engines.base import Embedding, Engine, Mixture
from qkern.engines.paulis import pauli_basis, pauli_counts
from qkern.engines.statevector import subsystems
from qkern.engines.statevector.cotangents import add_cotangents, cotangent_bytes
from qkern.engines.statevector.overlaps import fidelities
from qkern.engines.statevector.paulis import measure
from qkern.engines.statevector.simulation import differentiate, simulate
from qkern.errors import InputError

# For each amplitude of a block: its two floats and their sum, on both sides of a Gram matrix.
_BYTES_AN_AMPLITUDE = 48
_MOST_WORK = 1e15  # multiplications: several hours


class Statevector(Engine):
    """Exact simulation in double precision, on all cores.

    Parameters
    ----------
    memory : str or int
        The most that states may take, in bytes or as text such as "500MB". Rows are simulated in
        blocks that fit, again where need be. The default allows 25 qubits.
    """

    exact = True
    differentiable = True

    def __init__(self, memory: str | int = "4GB"):
        self.memory = memory

    def check_width(self, n_qubits: int) -> None:
        most = max(_parse_size(str(self.memory)) // (2 * _BYTES_AN_AMPLITUDE), 1).bit_length() - 1
        if n_qubits > most:
            raise InputError(
                f"{n_qubits} qubits do not fit in the simulator's memory budget of {self.memory}, "
                f"which holds {most}. Each further qubit doubles the memory: use fewer features."
            )

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> _States:
        self.check_width(program.n_qubits)
        return _States(program, X, weights, _parse_size(str(self.memory)))


@cache
def _parse_size(memory: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*) *(?:([KMGT])(I?))?B?", memory.upper())
    if not match:
        raise InputError(f"memory must be a size such as '4GB', not {memory!r}.")
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " KMGT".index(prefix or " "))


class _States(Embedding):
    """Rows to simulate. Only a block that fits the budget ever holds its states or features."""

    def __init__(self, program: Program, X: np.ndarray, weights: np.ndarray, budget: int):
        self.program, self.X, self.weights, self.budget = program, X, weights, budget
        self.n_qubits = program.n_qubits
        self._state_bytes = (_BYTES_AN_AMPLITUDE << self.n_qubits) + 16 * len(program.graph.nodes)
        self._measured: tuple[int, np.ndarray] = -1, np.empty(0)

    def __len__(self) -> int:
        return len(self.X)

    def overlaps(self, other: Self | None = None) -> np.ndarray:
        def compare(left: _States, right: _States | None) -> np.ndarray:
            return fidelities(left._states, None if right is None else right._states)

        return self._compare(other, self._state_bytes, compare)

    def subsystem_overlaps(self, other: Self | None, sizes: Sequence[int]) -> list[np.ndarray]:
        return [self._subsystem_overlaps(other, size) for size in sizes]

    def purities(self, size: int) -> np.ndarray:
        if size == self.n_qubits:
            return np.ones(len(self.X))
        by_paulis, row_bytes = self._route(size, len(self.X), len(self.X))
        parts = [
            np.square(block._features(size)).sum(axis=1)
            if by_paulis
            else subsystems.contracted_purities(block._states, size)
            for _, block in self._blocks(row_bytes)
        ]
        return np.concatenate(parts)

    def expectations(self, paulis: Sequence[str]) -> np.ndarray:
        return self._measure(tuple(paulis), np.ones(len(paulis)))

    def distributions(self, bases: np.ndarray) -> Iterator[tuple[slice, int, np.ndarray]]:
        change = basis_change(self.n_qubits)
        for rows, block in self._blocks(2 * self._state_bytes):
            for number, angles in enumerate(basis_angles(bases)):
                each = np.broadcast_to(angles, (len(block), len(angles)))
                turned = simulate(change, each, np.zeros(0), start=block._states)
                yield rows, number, np.einsum("rpk,rpk->rk", turned, turned)

    def split(self, size: int) -> Iterator[_States]:
        if len(self.X) < self.budget // self._state_bytes:
            self._states = simulate(self.program, self.X, self.weights)
        return (self._take(slice(start, start + size)) for start in range(0, len(self.X), size))

    def pull_back(self, size: int, gradient: np.ndarray) -> np.ndarray:
        coupling = gradient + gradient.T
        needed = np.flatnonzero(coupling.any(axis=1))  # for the SVC loss, the support vectors
        row_bytes = cotangent_bytes(self.n_qubits, size, len(needed)) + 2 * self._state_bytes
        rows, coupling = self._take(needed), coupling[np.ix_(needed, needed)]
        total = np.zeros(self.program.n_weights)
        for block, left in rows._blocks(row_bytes):
            adjoints = np.zeros(left._states.shape)
            for others, right in rows._blocks(row_bytes):
                add_cotangents(adjoints, left._states, right._states, coupling[block, others], size)
            total += differentiate(self.program, left.X, self.weights, left._states, adjoints)
        return total

    def mixture(self, coef: np.ndarray) -> _Operator | None:
        dimension = 1 << self.n_qubits
        # The matrix and one update to it get half of the budget, and blocks of states the rest.
        if len(self.X) < dimension or 2 * 8 * dimension**2 > self.budget // 2:
            return None
        operator = _Operator(dimension)
        operator.add(self, coef)
        return operator

    def _take(self, rows: slice | np.ndarray) -> _States:
        weights = self.weights if self.weights.ndim == 1 else self.weights[rows]
        part = _States(self.program, self.X[rows], weights, self.budget)
        if "_states" in vars(self):
            part._states = self._states[rows]
        return part

    @cached_property
    def _states(self) -> np.ndarray:
        return simulate(self.program, self.X, self.weights)

    def _measure(self, paulis: tuple[str, ...], scales: np.ndarray) -> np.ndarray:
        out = np.zeros((len(self.X), len(paulis)))
        for rows, block in self._blocks(self._state_bytes):
            measure(block._states, paulis, scales, out[rows])
        return out

    def _features(self, size: int) -> np.ndarray:
        if size != self._measured[0]:
            self._measured = size, self._measure(*pauli_basis(self.n_qubits, size))
        return self._measured[1]

    def _subsystem_overlaps(self, other: Self | None, size: int) -> np.ndarray:
        if size == self.n_qubits:
            return self.overlaps(other)
        rows, columns = len(self.X), 0 if other is None else len(other.X)
        by_paulis, row_bytes = self._route(size, rows + columns, rows * (columns or rows / 2))

        def compare(left: _States, right: _States | None) -> np.ndarray:
            if not by_paulis:
                others = None if right is None else right._states
                return subsystems.contracted_overlaps(left._states, others, size)
            features = left._features(size)
            return features @ (features if right is None else right._features(size)).T

        return self._compare(other, row_bytes, compare)

    def _route(self, size: int, rows: int, pairs: float) -> tuple[bool, int]:
        """Whether Pauli features are quicker than contraction, and the memory that a row takes."""
        by_paulis, by_contraction = subsystems.costs(self.n_qubits, size, rows, pairs)
        if min(by_paulis, by_contraction) > _MOST_WORK:
            raise InputError(
                f"All subsystems of {size} among {self.n_qubits} qubits would take many hours on "
                f"{rows:,} rows. Choose a subsystem_size nearer to 1 or to {self.n_qubits}."
            )
        if by_paulis < by_contraction or size == self._measured[0]:
            return True, 48 * sum(pauli_counts(self.n_qubits, size))
        # Fidelities among a block's branches are held at once, so those are kept to a few thousand.
        return False, max(3 * self._state_bytes, (self.budget << self.n_qubits - size) // 4096)

    def _blocks(self, row_bytes: int, first: int = 0) -> Iterator[tuple[slice, _States]]:
        """The rows from ``first`` on, in blocks whose work fits the budget."""
        step = max(1, self.budget // row_bytes - 1)  # the shared prefix takes one state more
        for start in range(first, len(self.X), step):
            rows = slice(start, start + step)
            yield rows, self if step >= len(self.X) else self._take(rows)

    def _compare(
        self,
        other: _States | None,
        row_bytes: int,
        compare: Callable[[_States, _States | None], np.ndarray],
    ) -> np.ndarray:
        """Assemble a matrix from its blocks, computing only half of a symmetric one."""
        against = self if other is None else other
        if max(len(self.X), len(against.X)) < self.budget // row_bytes:
            return compare(self, other)
        out = np.empty((len(self.X), len(against.X)))
        for rows, left in self._blocks(row_bytes):
            if other is None:
                out[rows, rows] = compare(left, None)
            for columns, right in against._blocks(row_bytes, rows.stop if other is None else 0):
                out[rows, columns] = compare(left, right)
                if other is None:
                    out[columns, rows] = out[rows, columns].T
        return out


class _Operator(Mixture[_States]):
    """A Hermitian M as the one real matrix ``R = Re M + Im M``, which halves memory and work.

    For a state ``a + ib``, the projector has ``R = (a + b) a^T + (b - a) b^T``, and
    ``<psi|M|psi> = (a + b)^T R a + (b - a)^T R b``.
    """

    def __init__(self, dimension: int):
        self._matrix = np.zeros((dimension, dimension))

    def add(self, rows: _States, coef: np.ndarray) -> None:
        for block, left, right in self._factors(rows):
            left *= coef[block].repeat(2)[:, None]
            self._matrix += left.T @ right

    def overlaps(self, rows: _States) -> np.ndarray:
        # Line by line: for a few, BLAS's copy of the matrix would take longer than the product.
        halves = [
            np.vecdot(np.matmul(left[:, None], self._matrix)[:, 0], right)
            for _, left, right in self._factors(rows)
        ]
        return np.concatenate(halves).reshape(-1, 2).sum(axis=1)

    def _factors(self, rows: _States) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """For each block, ``a + b, b - a`` and ``a, b``, as two lines for each of its states."""
        for block, part in rows._blocks(4 * rows._state_bytes):
            left = np.array([[1.0, 1.0], [-1.0, 1.0]]) @ part._states
            shape = -1, len(self._matrix)
            yield block, left.reshape(shape), part._states.reshape(shape)
