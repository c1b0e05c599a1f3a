"""The statevector engine."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Self

import numpy as np

from qkern.checks import check_choice, check_memory
from qkern.circuits import Program
from qkern.circuits.graph import Gradient
from qkern.circuits.measurement import basis_angles, basis_change
from qkern.engines.base import Engine, Explanation, Job
from qkern.engines.blocks import MOST_WORK, SECONDS_A_PRODUCT, Simulated, parse_size, state_budget
from qkern.engines.paulis import pauli_basis, pauli_counts
from qkern.engines.statevector import subsystems
from qkern.engines.statevector.cotangents import (
    add_cotangents,
    add_purity_cotangents,
    cotangent_bytes,
    pauli_cotangents,
)
from qkern.engines.statevector.mixture import Operator
from qkern.engines.statevector.overlaps import fidelities
from qkern.engines.statevector.paulis import measure
from qkern.engines.statevector.simulation import differentiate, seconds_to_simulate, simulate
from qkern.errors import InputError

_BYTES_AN_AMPLITUDE = 48  # 16 for its two floats, and 32 to work in
_SINGLE_ERROR = 1e-5
_PARTS = 16  # in which a block is simulated on its way to single precision


class Statevector(Engine):
    """Exact simulation of whole states, on all cores.

    It runs any circuit and gives exact gradients. Each further qubit doubles its time and memory.

    Parameters
    ----------
    memory : str or int, default="4GB"
        The most memory that states may take, in bytes or as text such as "500MB". They never get
        over half of the machine's. Rows that do not fit are simulated in blocks. The default allows
        25 qubits.
    precision : {"double", "single"}, default="double"
        The precision in which states are held and multiplied for fidelities. Single precision
        halves their memory and the time of the product, and is within 1e-5.

    Examples
    --------
    >>> import qkern as qk
    >>> engine = qk.Statevector(memory="500MB")
    >>> engine.most_qubits
    22
    >>> qk.FidelityKernel(qk.IQP(), engine=engine)(np.eye(3)).shape
    (3, 3)
    """

    exact = True
    has_gradients = True

    def __init__(self, memory: str | int = "4GB", precision: str = "double"):
        self.memory = memory
        self.precision = precision

    @property
    def most_qubits(self) -> int:
        return max(parse_size(str(self.memory)) // (2 * _BYTES_AN_AMPLITUDE), 1).bit_length() - 1

    def check_width(self, n_qubits: int) -> None:
        if n_qubits > self.most_qubits:
            raise InputError(
                f"{n_qubits} qubits do not fit in the simulator's memory budget of {self.memory}, "
                f"which holds {self.most_qubits}. Each further qubit doubles the memory: use fewer "
                "features, or another engine."
            )

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> States:
        self.check_width(program.n_qubits)
        states = States(program, X, weights, state_budget(self.memory))
        states.single = check_choice("precision", self.precision, ("double", "single")) == "single"
        return states


class States(Simulated):
    """Rows whose states are arrays of shape (rows, 2, 2^n): real parts, then imaginary parts."""

    single = False  # precision, for fidelities
    reason = Explanation.reason

    @property
    def _state_bytes(self) -> int:
        return (_BYTES_AN_AMPLITUDE << self.n_qubits) + 16 * len(self.program.graph.nodes)

    def _simulate(self) -> np.ndarray:
        check_memory(
            f"A block of states of {self.n_qubits} qubits", (16 * len(self)) << self.n_qubits
        )
        return simulate(self.program, self.X, self.weights)

    def explain(self, size: int) -> Explanation:
        error = _SINGLE_ERROR if self.single and size == self.n_qubits else 0.0
        return Explanation("statevector", bond=None, error=error, reason=self.reason)

    def overlaps(self, other: Self | None = None) -> np.ndarray:
        def held(rows: States) -> np.ndarray:
            return rows._keep("single", rows._in_single) if self.single else rows._states

        # An amplitude is two floats, with a little more for the products and to simulate in parts.
        amplitude_bytes = 10 if self.single else 18
        row_bytes = (amplitude_bytes << self.n_qubits) + 16 * len(self.program.graph.nodes)
        return self._compare(
            other, row_bytes, lambda a, b: fidelities(held(a), None if b is None else held(b))
        )

    def purities(self, size: int) -> np.ndarray:
        if size == self.n_qubits:
            return np.ones(len(self))
        by_paulis, row_bytes = self._route(size, len(self), len(self))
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

    def estimate_seconds(self, job: Job, within: float = inf) -> float:
        n, rows = self.n_qubits, len(self)
        if isinstance(job.measured, tuple):
            products = 30.0 * rows * len(job.measured) * 2**n
        elif job.measured == n:
            products = (3 * job.pairs + 60 * rows) * 2**n + 100 * job.pairs
        else:
            self._route(job.measured, rows, job.pairs)  # refuses what would take many hours
            by_paulis, by_contraction = subsystems.costs(n, job.measured, rows, job.pairs)
            # Strings share more of their work than those costs allow for.
            comparing = job.pairs * sum(pauli_counts(n, job.measured))
            products = min(by_paulis / 3 + comparing, by_contraction)
        return seconds_to_simulate(self.program.layout, rows) + SECONDS_A_PRODUCT * products

    def pull_back(
        self, other: Self, size: int, gradient: np.ndarray, on_purities: np.ndarray, by_rows: bool
    ) -> Gradient:
        # For the SVC loss, only the support vectors have a gradient.
        needed = np.flatnonzero(gradient.any(axis=1) | (on_purities != 0))
        partners = np.flatnonzero(gradient.any(axis=0))
        rows = self._take(needed)
        is_same = other is self and np.array_equal(needed, partners)
        columns = rows if is_same else other._take(partners)
        coupling, on_purities = gradient[np.ix_(needed, partners)], on_purities[needed]
        most = max(len(rows), len(columns))
        row_bytes = cotangent_bytes(self.n_qubits, size, most) + 2 * self._state_bytes
        total = self._no_gradient()
        for block, left in rows._blocks(row_bytes):
            adjoints = np.zeros(left._states.shape)
            for others, right in columns._blocks(row_bytes):
                add_cotangents(adjoints, left._states, right._states, coupling[block, others], size)
            if size < self.n_qubits and on_purities.any():
                add_purity_cotangents(adjoints, left._states, on_purities[block], size)
            total.add(needed[block], left._differentiate(adjoints, by_rows))
        return total

    def pull_back_expectations(
        self, paulis: Sequence[str], gradient: np.ndarray, by_rows: bool
    ) -> Gradient:
        total = self._no_gradient()
        for rows, block in self._blocks(2 * self._state_bytes):
            adjoints = pauli_cotangents(block._states, tuple(paulis), gradient[rows])
            total.add(rows, block._differentiate(adjoints, by_rows))
        return total

    def mixture(self, coef: np.ndarray) -> Operator | None:
        dimension = 1 << self.n_qubits
        # The matrix and one update to it get half of the budget, and blocks of states the rest.
        if len(self) < dimension or 2 * 8 * dimension**2 > self.budget // 2:
            return None
        operator = Operator(dimension)
        operator.add(self, coef)
        return operator

    def _differentiate(self, adjoints: np.ndarray, by_rows: bool) -> Gradient:
        return differentiate(self.program, self.X, self.weights, self._states, adjoints, by_rows)

    def _in_single(self) -> np.ndarray:
        out = np.empty((len(self), 2, 1 << self.n_qubits), np.float32)
        step = -(-len(self) // _PARTS)
        for start in range(0, len(self), step):
            out[start : start + step] = self._take(slice(start, start + step))._states
        return out

    def _measure(self, paulis: tuple[str, ...], scales: np.ndarray) -> np.ndarray:
        out = np.zeros((len(self), len(paulis)))
        for rows, block in self._blocks(self._state_bytes):
            measure(block._states, paulis, scales, out[rows])
        return out

    def _features(self, size: int) -> np.ndarray:
        return self._keep_latest(size, lambda: self._measure(*pauli_basis(self.n_qubits, size)))

    def _subsystem_overlaps(self, other: Self | None, size: int) -> np.ndarray:
        if size == self.n_qubits:
            return self.overlaps(other)
        rows, columns = len(self), 0 if other is None else len(other)
        by_paulis, row_bytes = self._route(size, rows + columns, rows * (columns or rows / 2))

        def compare(left: States, right: States | None) -> np.ndarray:
            if not by_paulis:
                others = None if right is None else right._states
                return subsystems.contracted_overlaps(left._states, others, size)
            features = left._features(size)
            return features @ (features if right is None else right._features(size)).T

        return self._compare(other, row_bytes, compare)

    def _route(self, size: int, rows: int, pairs: float) -> tuple[bool, int]:
        """Whether Pauli features are quicker than contraction, and the memory that a row takes."""
        by_paulis, by_contraction = subsystems.costs(self.n_qubits, size, rows, pairs)
        if min(by_paulis, by_contraction) > MOST_WORK:
            raise InputError(
                f"All subsystems of {size} among {self.n_qubits} qubits would take many hours on "
                f"{rows:,} rows. Choose a subsystem_size nearer to 1 or to {self.n_qubits}."
            )
        if by_paulis < by_contraction or size in self._kept:
            return True, 48 * sum(pauli_counts(self.n_qubits, size))
        # Fidelities among a block's branches are held at once, so those are kept to a few thousand.
        return False, max(3 * self._state_bytes, (self.budget << (self.n_qubits - size)) // 4096)
