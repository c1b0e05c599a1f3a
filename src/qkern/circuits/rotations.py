"""Rotations about any Pauli string."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import pi

from qkern.circuits.expressions import Expression
from qkern.circuits.program import Gate


def pauli_rotation(letters: Mapping[int, str], angle: Expression | float) -> Iterator[Gate]:
    """exp(-i angle P / 2), given the X, Y or Z of each qubit that P acts on."""

    def to_z(sign: int) -> list[Gate]:
        turned = ((q, letter) for q, letter in letters.items() if letter != "Z")
        return [Gate("h", (q,)) if c == "X" else Gate("rx", (q,), sign * pi / 2) for q, c in turned]

    ladder = [Gate("cx", pair) for pair in pairwise(letters)]
    yield from [*to_z(1), *ladder, Gate("rz", ([*letters][-1],), angle), *ladder[::-1], *to_z(-1)]
