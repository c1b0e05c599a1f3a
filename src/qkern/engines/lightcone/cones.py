"""The gates that an observable depends on: its backward light cone.

Going back through a circuit, the observable spreads from qubit to qubit. On each qubit that it has
reached it has an *axis*: the one Pauli letter that it holds there, or `ANY`. A gate has an axis on
each of its qubits too, such as Z and X for CX. Where the axes agree on every qubit that the two
share, the gate commutes with the observable and is left out.
"""

import heapq
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from qkern.circuits import GATES
from qkern.circuits.program import Layout
from qkern.engines.paulis import PAULI_MATRICES

ANY = "*"
_NO_GATE = -1


class Cone(NamedTuple):
    #: The observable's own qubits come first, then the others as the cone reaches them.
    qubits: tuple[int, ...]
    gates: tuple[int, ...]  # positions in the circuit, in time order


class Wires:
    """A circuit, linked so that finding a cone visits only the gates on the cone's own qubits."""

    def __init__(self, layout: Layout):
        self._gates = layout.gates
        self._last = [_NO_GATE] * layout.n_qubits
        # For each gate, the gate before it on each of its qubits.
        self._previous: list[list[int]] = []
        for position, (_, qubits) in enumerate(layout.gates):
            self._previous.append([self._last[qubit] for qubit in qubits])
            for qubit in qubits:
                self._last[qubit] = position

    def cone(self, observable: Mapping[int, str]) -> Cone:
        """The cone of an observable that has the given axis on each of its qubits."""
        axes, kept = dict(observable), []
        # The positions are negated, so that the heap gives the latest gate first.
        pending = sorted({-self._last[qubit] for qubit in axes})
        seen = set(pending)
        while pending and (position := -heapq.heappop(pending)) != _NO_GATE:
            name, qubits = self._gates[position]
            own = list(zip(qubits, _axes(name), strict=True))
            if any(qubit in axes and not axes[qubit] == axis != ANY for qubit, axis in own):
                kept.append(position)
                for qubit, axis in own:
                    axes[qubit] = axis if axes.get(qubit, axis) == axis else ANY
            for qubit, earlier in zip(qubits, self._previous[position], strict=True):
                if qubit in axes and -earlier not in seen:
                    seen.add(-earlier)
                    heapq.heappush(pending, -earlier)
        return Cone(tuple(axes), tuple(reversed(kept)))

    def shape(self, cone: Cone) -> Layout:
        """A cone as a small circuit, in which the observable's qubits are the highest.

        The outermost qubits meet the fewest gates, and the simulator is quickest with those lowest.
        """
        number = {qubit: index for index, qubit in enumerate(reversed(cone.qubits))}
        gates = (self._gates[position] for position in cone.gates)
        return Layout(
            len(number), tuple((name, tuple(number[q] for q in qubits)) for name, qubits in gates)
        )


@cache
def _axes(name: str) -> tuple[str, ...]:
    """For each qubit of a gate, the Pauli letter there that commutes with it, or `ANY`."""
    gate = GATES[name]
    axes = [ANY] * gate.n_qubits
    for qubit in range(gate.n_qubits):
        above, below = np.eye(2 ** (gate.n_qubits - 1 - qubit)), np.eye(2**qubit)
        for letter, matrix in zip("XYZ", PAULI_MATRICES, strict=True):
            pauli = np.kron(np.kron(above, matrix), below)
            if np.allclose(pauli @ gate.projector, gate.projector @ pauli):
                axes[qubit] = letter
    return tuple(axes)
