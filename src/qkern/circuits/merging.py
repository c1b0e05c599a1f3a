"""Find the two-qubit rotations that other frameworks spell out, which run faster as one gate."""

from collections import defaultdict
from collections.abc import Iterable

from qkern.circuits.expressions import Expression
from qkern.circuits.program import Gate


def merge_gates(gates: Iterable[Gate]) -> list[Gate]:
    """CX, RZ, CX becomes RZZ; and RXX, RYY and RZZ by one angle become an exchange."""
    kept: list[Gate | None] = []
    latest = defaultdict[int, list[int]](list)  # each qubit's gates, as positions in `kept`

    def last(qubit: int, back: int) -> Gate | None:
        return kept[latest[qubit][-back]] if len(latest[qubit]) >= back else None

    def drop(qubits: tuple[int, ...], counts: tuple[int, int]) -> None:
        for qubit, count in zip(qubits, counts, strict=True):
            for _ in range(count):
                kept[latest[qubit].pop()] = None

    for gate in gates:
        if gate.name == "cx":
            control, target = gate.qubits
            turn, opening = last(target, 1), last(target, 2)
            closes = (
                opening and opening[:2] == gate[:2] and latest[control][-1] == latest[target][-2]
            )
            if closes and turn and turn.name == "rz":
                drop(gate.qubits, counts=(1, 2))
                gate = Gate("rzz", gate.qubits, turn.angle)
        if len(gate.qubits) == 2 and gate.angle is not None:
            first, second = gate.qubits
            trio = [found for found in (last(first, 2), last(first, 1), gate) if found]
            if latest[first][-2:] == latest[second][-2:] and _is_exchange(trio):
                drop(gate.qubits, counts=(2, 2))
                gate = Gate("exchange", gate.qubits, 2 * gate.angle)
        for qubit in gate.qubits:
            latest[qubit].append(len(kept))
        kept.append(gate)
    return [gate for gate in kept if gate]


def _is_exchange(gates: list[Gate]) -> bool:
    if {gate.name for gate in gates} != {"rxx", "ryy", "rzz"}:
        return False
    first, *others = (Expression.of(gate.angle) for gate in gates if gate.angle is not None)
    return all(map(first.is_like, others))
