"""Well-calibrated regions of a chip, on which copies of a circuit can run side by side.

A region has the shape of the circuit's two-qubit gates, so that a copy needs no routing of its
own. No coupler joins two regions: there is always an idle qubit between them.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from math import inf
from random import Random
from statistics import median
from typing import Any, NamedTuple

Pair = tuple[int, int]
Region = tuple[int, ...]  # the chip's qubit for each qubit of the circuit

_BROKEN = 0.25  # A qubit or a coupler with a larger error is never used.
#: Errors up to these multiples of the median are accepted. The next multiple is tried if too few
#: regions fit.
_TOLERANCES = (10, 25, inf)
#: A typical circuit has this many gates on a coupler, so a coupler's error counts this many times.
_GATES_A_COUPLER = 4
_CROWDING = 0.1  # extra error that is accepted to leave one more qubit free for other regions
_BREADTH = 2  # partial regions that are followed, of those with the same loose ends
_MOST_PARTS = 600  # partial regions that are followed at once
_MOST_RIVALS = 60  # best regions, among which a tight packing chooses its next
_MOST_MOVES = 100_000  # of the walk that looks for a very long chain
#: The walk restarts after this many moves, since it may be on an island of the chip.
_MOVES_A_TRY = 25_000
_RETREAT = 0.2  # the chance that a move of the walk gives up a qubit


class Shape(NamedTuple):
    """The pairs of a circuit's qubits that share a gate."""

    n_qubits: int
    pairs: frozenset[Pair]

    @staticmethod
    def of(circuit: Any) -> Shape:
        gates = (step for step in circuit.data if len(step.qubits) == 2 and step.name != "barrier")
        pairs = (_pair(circuit.find_bit(qubit).index for qubit in step.qubits) for step in gates)
        return Shape(circuit.num_qubits, frozenset(pairs))

    @property
    def is_chain(self) -> bool:
        """Whether it fits on a line of qubits."""
        steps = enumerate(_steps(self))
        return all(step.partners in ((), (number - 1,)) for number, step in steps)


class Chip(NamedTuple):
    """The calibrated errors of a device. It is plain data, so that it can key a cache."""

    #: A qubit's error is that of its measurement plus that of its worst one-qubit gate.
    qubits: tuple[float, ...]
    couplers: tuple[tuple[Pair, float], ...]

    @staticmethod
    def of(target: Any) -> Chip:
        readout, turning = [0.0] * target.num_qubits, [0.0] * target.num_qubits
        couplers: dict[Pair, float] = {}
        for name in target.operation_names:
            for qubits, calibration in target[name].items():
                error = getattr(calibration, "error", None) or 0.0
                if qubits is None:  # The instruction is offered everywhere, with no calibration.
                    continue
                if len(qubits) == 2:
                    couplers[_pair(qubits)] = max(error, couplers.get(_pair(qubits), 0.0))
                elif name == "measure":
                    readout[qubits[0]] = error
                elif not name.startswith(("measure", "reset")):
                    turning[qubits[0]] = max(error, turning[qubits[0]])
        errors = (first + second for first, second in zip(readout, turning, strict=True))
        return Chip(tuple(errors), tuple(sorted(couplers.items())))


@lru_cache(maxsize=256)
def find_regions(chip: Chip, shape: Shape, wanted: int | None) -> list[Region]:
    """The best ``wanted`` regions, or fewer if no more fit.

    With None, they are as many as fit on the well-calibrated part of the chip.
    """
    found: list[Region] = []
    for tolerance in _TOLERANCES:
        search = _Search(chip, shape, tolerance)
        if len(regions := search.regions(wanted)) > len(found):
            found = regions
        if not found and shape.is_chain:
            found = search.long_chain()
        if len(found) >= (wanted or 1):
            break
    order = [step.qubit for step in _steps(shape)]
    return [
        tuple(qubit for _, qubit in sorted(zip(order, region, strict=True))) for region in found
    ]


class _Step(NamedTuple):
    """One of the circuit's qubits, in the order in which the search places them."""

    qubit: int
    partners: tuple[int, ...]  # earlier steps whose qubits share a gate with this one
    #: The loose ends are this step and the earlier steps that a later one must be next to.
    loose_ends: tuple[int, ...]


@lru_cache(maxsize=256)
def _steps(shape: Shape) -> list[_Step]:
    """A depth-first walk from the least connected qubit, which follows a chain from end to end."""
    neighbours: dict[int, list[int]] = {qubit: [] for qubit in range(shape.n_qubits)}
    for first, second in sorted(shape.pairs):
        neighbours[first].append(second)
        neighbours[second].append(first)
    numbers: dict[int, int] = {}
    pending = sorted(neighbours, key=lambda qubit: (len(neighbours[qubit]), qubit), reverse=True)
    while pending:
        if (qubit := pending.pop()) not in numbers:
            numbers[qubit] = len(numbers)
            pending += neighbours[qubit]
    linked = [[numbers[other] for other in neighbours[qubit]] for qubit in numbers]
    last = [max(others, default=0) for others in linked]
    return [
        _Step(
            qubit,
            partners=tuple(other for other in linked[number] if other < number),
            loose_ends=(*(other for other in range(number) if last[other] > number), number),
        )
        for qubit, number in numbers.items()
    ]


class _Part(NamedTuple):
    """The beginning of a region, or all of it. Sets of qubits are the bits of an integer."""

    score: float  # lower is better
    error: float
    qubits: tuple[int, ...]  # one for each step so far
    taken: int
    claimed: int  # the qubits taken, and those next to them


class _Search:
    """A beam search for one region after another, among the parts of a chip that are good enough.

    Of the beginnings whose loose ends lie on the same qubits, only the best few are followed. That
    keeps some going in every direction, so that a long chain finds its way around dead ends.
    """

    def __init__(self, chip: Chip, shape: Shape, tolerance: float):
        self._errors, self._steps = chip.qubits, _steps(shape)
        limit = _limit(chip.qubits, tolerance)
        self._good = sum(1 << qubit for qubit, error in enumerate(chip.qubits) if error <= limit)
        self._around = [1 << qubit for qubit in range(len(chip.qubits))]
        self._links: list[dict[int, float]] = [{} for _ in chip.qubits]
        limit = _limit([error for _, error in chip.couplers], tolerance)
        for pair, error in chip.couplers:
            for first, second in pair, pair[::-1]:
                self._around[first] |= 1 << second
                if error <= limit:
                    self._links[first][second] = _GATES_A_COUPLER * error

    def regions(self, wanted: int | None) -> list[Region]:
        """The best regions if enough of those fit, or else the best of a tight packing."""
        if wanted is None:
            tight = self._pack(inf, _CROWDING)
            # A few large regions leave room to choose.
            spacious = self._pack(len(tight), 0.0) if len(tight) <= 2 else []
        else:
            spacious = self._pack(wanted, 0.0)
            tight = self._pack(inf, _CROWDING) if wanted > max(1, len(spacious)) else []
        found = tight if len(tight) > len(spacious) else spacious
        return [part.qubits for part in sorted(found, key=lambda part: part.error)[:wanted]]

    def long_chain(self) -> list[Region]:
        """One path that covers most of the chip, if a random walk of its two ends finds one.

        An end moves on to a free neighbour. If the neighbour is on the path already, the stretch
        after it is turned around, which makes another qubit the end.
        """
        rng, good = Random(0), set(_members(self._good))
        neighbours = [[other for other in links if other in good] for links in self._links]
        path: list[int] = []
        for move in range(_MOST_MOVES if len(good) >= len(self._steps) else 0):
            if len(path) == len(self._steps):
                return [tuple(path)]
            if move % _MOVES_A_TRY == 0 or not path or not neighbours[path[-1]]:
                path = [rng.choice(sorted(good))]
            elif rng.random() < _RETREAT:
                path.pop()
                path.reverse()
            elif (qubit := rng.choice(neighbours[path[-1]])) not in path:
                path.append(qubit)
            else:
                after = path.index(qubit) + 1
                path[after:] = reversed(path[after:])
        return []

    def _pack(self, most: float, crowding: float) -> list[_Part]:
        free, found = self._good, list[_Part]()
        while len(found) < most and (parts := self._candidates(free, crowding)):
            found.append(_least_in_the_way(parts) if crowding else parts[0])
            free &= ~found[-1].claimed
        return found

    def _candidates(self, free: int, crowding: float) -> list[_Part]:
        """Regions among the free qubits, with the lowest score first."""
        if free.bit_count() < len(self._steps):
            return []
        parts = [_Part(0.0, 0.0, (), 0, 0)]
        for step in self._steps:
            rivals = defaultdict(list)
            for part in parts:
                for qubit, coupling in self._places(part, step, free & ~part.taken):
                    error = part.error + self._errors[qubit] + coupling
                    qubits, claimed = (*part.qubits, qubit), part.claimed | self._around[qubit]
                    score = error + crowding * (claimed & free).bit_count()
                    ends = tuple([qubits[number] for number in step.loose_ends])
                    rivals[ends].append(
                        _Part(score, error, qubits, part.taken | 1 << qubit, claimed)
                    )
            parts = sorted(part for alike in rivals.values() for part in sorted(alike)[:_BREADTH])
            del parts[_MOST_PARTS:]
        return parts

    def _places(self, part: _Part, step: _Step, free: int) -> list[tuple[int, float]]:
        """The qubits that a step can take, each with the error of the couplers that it needs."""
        if not step.partners:  # It may go anywhere, but stays close to leave room for the others.
            near = self._around[part.qubits[-1]] & free if part.qubits else 0
            return [(qubit, 0.0) for qubit in _members(near or part.claimed & free or free)]
        links = self._links[part.qubits[step.partners[0]]]
        places = [(qubit, error) for qubit, error in links.items() if free >> qubit & 1]
        for partner in step.partners[1:]:
            links = self._links[part.qubits[partner]]
            places = [(qubit, error + links[qubit]) for qubit, error in places if qubit in links]
        return places


def _least_in_the_way(parts: list[_Part]) -> _Part:
    """Of the best few regions, the one that rules out the fewest others."""
    others = {part.taken for part in parts}
    return min(
        parts[:_MOST_RIVALS], key=lambda part: sum(1 for taken in others if taken & part.claimed)
    )


def _limit(errors: Iterable[float], tolerance: float) -> float:
    """The largest error that is accepted."""
    working = [error for error in errors if 0 < error < _BROKEN]
    return min(_BROKEN, tolerance * median(working)) if working else _BROKEN


def _members(qubits: int) -> list[int]:
    found = []
    while qubits:
        found.append(qubits.bit_length() - 1)
        qubits ^= 1 << found[-1]
    return found


def _pair(qubits: Iterable[int]) -> Pair:
    first, second = sorted(qubits)
    return first, second
