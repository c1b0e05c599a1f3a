"""A circuit without its entangling gates, whose kernels a classical computer evaluates directly."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from math import comb, inf
from typing import Self

import numpy as np

from qkern.circuits import Program
from qkern.circuits.amplitudes import in_gates
from qkern.circuits.gates import GATES
from qkern.circuits.graph import Gradient
from qkern.circuits.program import Instruction
from qkern.compiled import entry, in_threads
from qkern.engines.auto import Auto
from qkern.engines.base import Embedding, Engine, Explanation, Job, Measured
from qkern.engines.paulis import pauli_letters


class Unentangled(Engine):
    """Runs a program's twin: its one-qubit gates alone.

    Where only entangling gates carry the features, as in the Hamiltonian map, each of them becomes
    a rotation RY of its first qubit by the same angle. That twin is the angle map.
    """

    exact = True
    has_gradients = True

    def check_width(self, n_qubits: int) -> None:
        """A product of qubits has no limit."""

    def as_run(self, program: Program) -> Program:
        return _twin(program)[0]

    def differentiates(self, program: Program, measured: Measured | None = None) -> bool:
        return Auto().differentiates(self.as_run(program), measured)

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> Products:
        return Products(program, X, weights)


@lru_cache(maxsize=128)
def _twin(program: Program) -> tuple[Program, list[tuple[str, list[int], list[int]]]]:
    """The twin's gates, in layers of one kind on different qubits."""
    program = in_gates(program)
    has_feature = program.graph.depends_on("feature")
    gates = [gate for gate in program.instructions if len(gate.qubits) == 1]
    if not any(has_feature[gate.node] for gate in gates):
        carriers = (gate for gate in program.instructions if has_feature[gate.node])
        gates = [Instruction("ry", gate.qubits[:1], gate.node) for gate in carriers]
    depths, layers = [0] * program.n_qubits, dict[tuple[int, str], list[Instruction]]()
    for gate in gates:
        depths[gate.qubits[0]] += 1
        layers.setdefault((depths[gate.qubits[0]], gate.name), []).append(gate)
    return replace(program, instructions=tuple(gates)), [
        (name, [gate.qubits[0] for gate in layer], [gate.node for gate in layer])
        for (_, name), layer in sorted(layers.items())
    ]


class Products(Embedding):
    """Rows whose states are products of one-qubit states."""

    def __init__(self, program: Program, X: np.ndarray, weights: np.ndarray):
        self._program, self._X, self._weights = program, X, weights
        self.n_qubits = program.n_qubits

    @cached_property
    def vectors(self) -> np.ndarray:
        """Each qubit's expectations of I, X, Y and Z, of shape (qubits, 4, rows)."""
        program, layers = _twin(self._program)
        angles = program.graph.evaluate(self._X, self._weights)
        states = np.zeros((2, self.n_qubits, len(self)), complex)
        states[0] = 1
        for name, qubits, nodes in layers:
            turned = np.einsum("ab,bqr->aqr", GATES[name].projector, states[:, qubits])
            states[:, qubits] += (np.exp(1j * angles[nodes]) - 1) * turned
        coherence, (zero, one) = 2 * states[0].conj() * states[1], np.abs(states) ** 2
        return np.stack([np.ones(zero.shape), coherence.real, coherence.imag, zero - one], axis=1)

    @cached_property
    def _simulated(self) -> Embedding:
        """The same states on an ordinary engine, which gives their gradients."""
        return Auto().embed(_twin(self._program)[0], self._X, self._weights)

    def pull_back(
        self, other: Self, size: int, gradient: np.ndarray, on_purities: np.ndarray, by_rows: bool
    ) -> Gradient:
        return self._simulated.pull_back(other._simulated, size, gradient, on_purities, by_rows)

    def pull_back_expectations(
        self, paulis: Sequence[str], gradient: np.ndarray, by_rows: bool
    ) -> Gradient:
        return self._simulated.pull_back_expectations(paulis, gradient, by_rows)

    def __len__(self) -> int:
        return len(self._X)

    def explain(self, size: int) -> Explanation:
        return Explanation("unentangled", bond=1, error=0.0)

    def estimate_seconds(self, job: Job, within: float = inf) -> float:
        return 1e-9 * job.pairs * self.n_qubits

    def overlaps(self, other: Self | None = None) -> np.ndarray:
        return self._subsystem_overlaps(other, self.n_qubits)

    def purities(self, size: int) -> np.ndarray:
        return np.full(len(self), float(comb(self.n_qubits, size)))

    def expectations(self, paulis: Sequence[str]) -> np.ndarray:
        out = np.ones((len(paulis), len(self)))
        for vectors, letters in zip(
            self.vectors, pauli_letters(tuple(paulis), self.n_qubits).T, strict=True
        ):
            out[letters > 0] *= vectors[letters[letters > 0]]
        return out.T

    def split(self, size: int) -> Iterator[Products]:
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            weights = self._weights[rows] if self._weights.ndim == 2 else self._weights
            yield Products(self._program, self._X[rows], weights)

    @cached_property
    def _features(self) -> np.ndarray:
        return self.vectors.reshape(-1, len(self)) / np.sqrt(2)

    def _subsystem_overlaps(self, other: Self | None, size: int) -> np.ndarray:
        other = other or self
        if size == 1:
            return self._features.T @ other._features
        out = np.empty((len(self), len(other)))
        work = partial(_subset_products, self.vectors, other.vectors, size, out)
        in_threads(work, len(out), steps=out.size * self.n_qubits)
        return out


@entry
def _subset_products(
    left: np.ndarray, right: np.ndarray, size: int, out: np.ndarray, first: int, stop: int
) -> None:
    """Over all subsets of ``size`` qubits, sum the product of their overlaps ``(1 + r . r') / 2``.

    ``sums[k]`` holds that for subsets of k among the qubits so far, where they can still grow to
    the full size.
    """
    n, columns = len(left), out.shape[1]
    sums = np.empty((size + 1, columns))
    for i in range(first, stop):
        sums[:] = 0.0
        sums[0] = 1.0
        for qubit in range(n):
            x, y, z = left[qubit, 1, i] / 2, left[qubit, 2, i] / 2, left[qubit, 3, i] / 2
            xs, ys, zs = right[qubit, 1], right[qubit, 2], right[qubit, 3]
            for k in range(min(qubit + 1, size), max(0, size - n + qubit), -1):
                more, fewer = sums[k], sums[k - 1]
                for j in range(columns):
                    more[j] += fewer[j] * (0.5 + x * xs[j] + y * ys[j] + z * zs[j])
        for j in range(columns):
            out[i, j] = sums[size, j]
