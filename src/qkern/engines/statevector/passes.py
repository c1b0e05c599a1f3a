"""Passes that turn any program into a few sweeps over its states.

Gates become two kinds of operation. A `Mix` is a 2 x 2 matrix on pairs of amplitudes, and stands
for a run of gates on one qubit, or for a two-qubit gate such as CX or the exchange. A `Phase` is a
whole layer of diagonal gates. Operations are then grouped into stages that fit the cache.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from qkern.circuits import GATES, Instruction, Program


class Turn(NamedTuple):
    """The factor ``I + (exp(i angle) - 1) projector`` of a mix."""

    node: int
    projector: np.ndarray


class Term(NamedTuple):
    """The phase ``multiple * angle``, on the amplitudes in which all of ``qubits`` are 1."""

    node: int
    multiple: float
    qubits: frozenset[int]


@dataclass
class Mix:
    qubits: frozenset[int]
    levels: tuple[frozenset[int], frozenset[int]]  # each given by the qubits that are 1 in it
    turns: list[Turn]


@dataclass
class Phase:
    qubits: frozenset[int] = frozenset()
    terms: list[Term] = field(default_factory=list)


Operation = Mix | Phase


def split_prefix(program: Program, *varying: str) -> tuple[list[Instruction], list[Instruction]]:
    """Split off the gates that come before anything depends on the ``varying`` kinds of leaf."""
    varies = program.graph.depends_on(*varying)
    prefix, rest, touched = [], [], set[int]()
    for gate in program.instructions:
        if varies[gate.node] or touched.intersection(gate.qubits):
            rest.append(gate)
            touched.update(gate.qubits)
        else:
            prefix.append(gate)
    return prefix, rest


def fuse(gates: Iterable[Instruction]) -> list[Operation]:
    """Move each gate to the earliest layer that it can reach, of mixes and of phases in turn."""
    mixes: dict[int, list[Mix]] = {}  # by even layer
    phases: dict[int, Phase] = {}  # by odd layer
    layer_of: dict[int, int] = {}
    growing: dict[int, Mix] = {}  # each qubit's last operation, if that mixes it alone
    for gate in gates:
        projector, first = GATES[gate.name].projector, gate.qubits[0]
        if len(gate.qubits) == 1 and first in growing:
            growing[first].turns.append(Turn(gate.node, projector))
            continue
        layer = max(layer_of.get(qubit, 0) for qubit in gate.qubits)
        for qubit in gate.qubits:
            growing.pop(qubit, None)
        if not is_diagonal(gate.name):
            layer += layer % 2
            mixes.setdefault(layer, []).extend(_mixes(gate))
            if len(gate.qubits) == 1:
                growing[first] = mixes[layer][-1]
        else:
            layer |= 1
            phase = phases.setdefault(layer, Phase())
            phase.qubits = phase.qubits.union(gate.qubits)
            phase.terms += _terms(gate)
        layer_of.update(dict.fromkeys(gate.qubits, layer))
    operations: list[Operation] = []
    for layer in sorted([*mixes, *phases]):
        operations += [phases[layer]] if layer % 2 else mixes[layer]
    return operations


class Group(NamedTuple):
    local: frozenset[int]  # the qubits that it mixes
    operations: list[Operation]


def into_stages(operations: list[Operation], n_qubits: int, width: int) -> Iterator[Group]:
    """Split operations into groups that each mix at most ``width`` qubits.

    Each is the largest of those on a window of neighbouring qubits, or on the first to be needed.
    """
    windows = [frozenset(range(start, start + width)) for start in range(n_qubits - width + 1)]
    while True:
        choices = (_take(operations, local, width) for local in [frozenset[int](), *windows])
        group, operations = min(choices, key=lambda choice: len(choice[1]))
        yield group
        if not operations:
            return


def _take(
    operations: list[Operation], local: frozenset[int], width: int
) -> tuple[Group, list[Operation]]:
    """The operations that can run now, as ``local`` grows to ``width``, and those left."""
    taken, left, waiting = list[Operation](), list[Operation](), frozenset[int]()
    for operation in operations:
        needed = local | operation.qubits if isinstance(operation, Mix) else local
        if len(needed) <= width and waiting.isdisjoint(operation.qubits):
            local = needed
            taken.append(operation)
        else:
            waiting |= operation.qubits
            left.append(operation)
    return Group(local, taken), left


def is_diagonal(name: str) -> bool:
    return not _mixed_levels(name)


@cache
def _mixed_levels(name: str) -> list[list[int]]:
    """The pairs of basis states that a gate connects. A diagonal gate has none."""
    return np.argwhere(np.triu(GATES[name].projector, 1)).tolist()


@cache
def _polynomial(name: str) -> list[tuple[int, float]]:
    """A diagonal projector as a polynomial in its qubits' bits: (monomial, coefficient) pairs."""
    gate = GATES[name]
    differences = np.array([[1, 0], [-1, 1]])
    if gate.n_qubits == 2:
        differences = np.kron(differences, differences)
    coefficients = differences @ gate.projector.diagonal().real
    return [(level, value) for level, value in enumerate(coefficients) if level and value]


def _ones(gate: Instruction, level: int) -> frozenset[int]:
    return frozenset(qubit for bit, qubit in enumerate(gate.qubits) if level >> bit & 1)


def _mixes(gate: Instruction) -> Iterator[Mix]:
    for pair in _mixed_levels(gate.name):
        turn = Turn(gate.node, GATES[gate.name].projector[pair][:, pair])
        yield Mix(frozenset(gate.qubits), (_ones(gate, pair[0]), _ones(gate, pair[1])), [turn])


def _terms(gate: Instruction) -> Iterator[Term]:
    for level, multiple in _polynomial(gate.name):
        yield Term(gate.node, multiple, _ones(gate, level))
