"""Programs: the plain data that an engine runs."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from qkern.circuits.expressions import Expression
from qkern.circuits.gates import GATES
from qkern.circuits.graph import Graph
from qkern.errors import InputError

MOST_GATES = 500_000


class Gate(NamedTuple):
    """One gate of a circuit, as the ``gates`` method of a `FeatureMap` yields it.

    Rotations are R_P(a) = exp(-i a P / 2), and qubit 0 is the least significant bit, as in Qiskit.

    Parameters
    ----------
    name : str
        The gates "h", "x", "y", "z", "cx", "cz" and "swap" take no angle, and "rx", "ry", "rz",
        "rxx", "ryy" and "rzz" take one. All are as in Qiskit. The gate "exchange" takes an angle a,
        and is exp(-i a (XX + YY + ZZ) / 4).
    qubits : tuple of int
        The one or two qubits that it acts on. The control of "cx" comes first.
    angle : float or Expression, default=None
        A number, or a formula in the symbols that ``gates`` is given.

    Examples
    --------
    >>> import qkern as qk
    >>> qk.Gate("rzz", (0, 1), 0.5)
    Gate(name='rzz', qubits=(0, 1), angle=0.5)
    """

    name: str
    qubits: tuple[int, ...]
    angle: Expression | float | None = None


class Instruction(NamedTuple):
    """A gate in a program. Its angle is a node of the program's graph."""

    name: str
    qubits: tuple[int, ...]
    node: int


class Layout(NamedTuple):
    """The name and the qubits of each gate, in time order."""

    n_qubits: int
    gates: tuple[tuple[str, tuple[int, ...]], ...]


@dataclass(frozen=True, eq=False)
class Program:
    """Gates in time order, on all zeros or on `amplitudes`. Qubit 0 is the lowest bit."""

    n_qubits: int
    n_weights: int
    instructions: tuple[Instruction, ...]
    graph: Graph
    amplitudes: tuple[int, ...] = ()  # nodes of a real initial state, not normalised

    @cached_property
    def trainable_nodes(self) -> np.ndarray:
        """For each node of the graph, whether it depends on a weight."""
        return np.array(self.graph.depends_on("weight"), dtype=bool)

    @cached_property
    def varying_nodes(self) -> np.ndarray:
        """For each node of the graph, whether it depends on a weight or a feature."""
        return np.array(self.graph.depends_on("weight", "feature"), dtype=bool)

    @cached_property
    def layout(self) -> Layout:
        """The gates without their angles, which a map keeps at every bandwidth."""
        return Layout(self.n_qubits, tuple((gate.name, gate.qubits) for gate in self.instructions))

    @cached_property
    def gate_nodes(self) -> np.ndarray:
        """The node of each gate's angle."""
        return np.array([gate.node for gate in self.instructions], dtype=int)

    @cached_property
    def digest(self) -> str:
        """A hash that is the same for equal programs, in any process."""
        gates, nodes = list(map(tuple, self.instructions)), list(map(tuple, self.graph.nodes))
        return hashlib.sha256(repr((self.n_qubits, gates, nodes)).encode()).hexdigest()

    @staticmethod
    def of_state(amplitudes: Sequence[Expression | float]) -> Program:
        graph, nodes = Graph.of(list(map(Expression.of, amplitudes)))
        return Program(len(nodes).bit_length() - 1, 0, (), graph, tuple(nodes))

    @staticmethod
    def of(gates: Iterable[Gate], n_qubits: int, n_weights: int = 0) -> Program:
        listed = limited(gates)
        angles = [_checked_angle(gate, n_qubits) for gate in listed]
        graph, nodes = Graph.of(angles)
        instructions = tuple(
            Instruction(gate.name, tuple(map(int, gate.qubits)), node)
            for gate, node in zip(listed, nodes, strict=True)
        )
        return Program(n_qubits, n_weights, instructions, graph)


def limited(gates: Iterable[Gate]) -> list[Gate]:
    if len(listed := list(islice(gates, MOST_GATES + 1))) > MOST_GATES:
        raise InputError(
            f"The circuit unfolds to over {MOST_GATES:,} gates, the limit for one circuit."
        )
    return listed


def zero_weights(count: int) -> np.ndarray:
    if count > MOST_GATES:
        raise InputError(f"The circuit has over {MOST_GATES:,} weights, the limit for one circuit.")
    return np.zeros(count)


def _checked_angle(gate: Gate, n_qubits: int) -> Expression:
    name, qubits, angle = gate
    if not isinstance(qubits, tuple | list):
        raise InputError(
            f"Gate {name!r} takes its qubits as a tuple, such as (0,), not {qubits!r}."
        )
    if name not in GATES:
        raise InputError(f"Unknown gate {name!r}. The gates are {', '.join(GATES)}.")
    kind = GATES[name]
    in_range = {qubit for qubit in qubits if 0 <= qubit < n_qubits}
    if not len(in_range) == len(qubits) == kind.n_qubits:
        raise InputError(
            f"Gate {name!r} acts on {kind.n_qubits} of the qubits 0 to {n_qubits - 1}, "
            f"not on {qubits}."
        )
    if kind.angle is not None and angle is None:
        return Expression.of(kind.angle)
    if kind.angle is None and angle is not None:
        return Expression.of(angle)
    raise InputError(f"Gate {name!r} takes {'an' if angle is None else 'no'} angle.")
