"""Which cones to simulate for some Pauli strings, and how their results combine.

A string whose letters have cones that do not meet is a product of independent *factors*. So among
all pairs of qubits on a chip, only those that lie close together need a cone of their own.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from qkern.circuits import GATES
from qkern.circuits.program import Layout
from qkern.engines.base import Measured
from qkern.engines.lightcone.cones import ANY, Cone, Wires
from qkern.engines.paulis import pauli_counts, pauli_letters
from qkern.errors import InputError

_MOST_STRINGS = 3_000_000

Qubits = tuple[int, ...]


class Batch(NamedTuple):
    """Cones of one shape, in which the same strings are measured. Only their angles differ."""

    shape: Layout
    paulis: tuple[str, ...]  # on the shape's qubits
    gates: np.ndarray  # (gates that take an angle, cones): their positions in the whole circuit
    factors: np.ndarray  # (paulis, cones): the number of the factor that each expectation is


class Plan(NamedTuple):
    batches: list[Batch]
    n_factors: int  # The first factor is the constant 1.
    products: np.ndarray  # (most factors in a string, strings): the factors of each string


def count_strings(n_qubits: int, measured: Measured) -> int:
    """How many Pauli strings are measured. Too many to plan for are refused."""
    if isinstance(measured, tuple):
        return len(measured)
    if (count := sum(pauli_counts(n_qubits, measured))) > _MOST_STRINGS:
        raise InputError(
            f"All subsystems of {measured} among {n_qubits} qubits take over {_MOST_STRINGS:,} "
            "Pauli strings, which is the limit for light cones. Choose a smaller subsystem_size."
        )
    return count


@lru_cache(maxsize=16)
def plan(layout: Layout, measured: Measured, most_qubits: int) -> Plan:
    """The plan for some strings, or for those of `pauli_basis` at a size, in their order."""
    count_strings(layout.n_qubits, measured)
    finder = _finder(layout, most_qubits)
    requests = list(_requests(layout.n_qubits, measured))
    axes = _common_axes(requests) if isinstance(measured, tuple) else {}
    # Each factor has a number, which is looked up by its qubits and then by its word.
    numbers: dict[Qubits, dict[str, int]] = defaultdict(dict)
    n_factors, products = 1, []
    for qubits, words in requests:
        parts = finder.independent_parts(qubits, axes)
        known = [numbers[tuple(qubits[place] for place in part)] for part in parts]
        for pieces in _pieces(words, parts):
            for piece, found in zip(pieces, known, strict=True):
                if piece not in found:
                    found[piece] = n_factors
                    n_factors += 1
            products.append([found[piece] for piece, found in zip(pieces, known, strict=True)])
    width = max(map(len, products), default=0) or 1
    padded = np.array([factors + [0] * (width - len(factors)) for factors in products], int)
    return Plan(_batches(finder, numbers), n_factors, padded.reshape(-1, width).T)


class _Finder:
    """Finds each cone once, and refuses the first that is too large."""

    def __init__(self, layout: Layout, most_qubits: int):
        self.wires, self._most_qubits = Wires(layout), most_qubits
        self._found: dict[tuple[tuple[int, str], ...], Cone] = {}

    def cone(self, observable: dict[int, str]) -> Cone:
        key = tuple(observable.items())
        if key not in self._found:
            self._found[key] = self.wires.cone(observable)
        if (size := len(self._found[key].qubits)) > self._most_qubits:
            named = "qubit" if len(observable) == 1 else "qubits"
            raise InputError(
                f"The light cone of {named} {', '.join(map(str, sorted(observable)))} holds {size} "
                f"qubits, and the memory allows {self._most_qubits}. Use fewer layers, fewer "
                "entangled pairs or smaller subsystems."
            )
        return self._found[key]

    def independent_parts(self, qubits: Qubits, axes: dict[int, str]) -> tuple[Qubits, ...]:
        """The places in ``qubits``, in groups whose cones have no qubit in common."""
        groups: dict[Qubits, set[int]] = {}
        for place, qubit in enumerate(qubits):
            places, reach = [place], set(self.cone({qubit: axes.get(qubit, ANY)}).qubits)
            for met in [group for group in groups if not reach.isdisjoint(groups[group])]:
                places += met
                reach |= groups.pop(met)
            groups[tuple(sorted(places))] = reach
        return tuple(groups)


@lru_cache(maxsize=16)
def _finder(layout: Layout, most_qubits: int) -> _Finder:
    """Plans for one circuit share their cones, and a refusal is not worked out twice."""
    return _Finder(layout, most_qubits)


def _requests(n_qubits: int, measured: Measured) -> Iterator[tuple[Qubits, tuple[str, ...]]]:
    """Runs of strings on the same qubits. A *word* has a string's letter for each of those."""
    if isinstance(measured, tuple):
        for string, letters in zip(measured, pauli_letters(measured, n_qubits), strict=True):
            yield tuple(np.flatnonzero(letters)[::-1].tolist()), (string.replace("I", ""),)
        return
    for weight in range(measured + 1):
        words = tuple(map("".join, product("XYZ", repeat=weight)))
        for qubits in combinations(reversed(range(n_qubits)), weight):
            yield qubits, words


def _common_axes(requests: Iterable[tuple[Qubits, Iterable[str]]]) -> dict[int, str]:
    """For each qubit, the letter that all words have there, or `ANY`."""
    axes: dict[int, str] = {}
    for qubits, words in requests:
        for word in words:
            for qubit, letter in zip(qubits, word, strict=True):
                axes[qubit] = letter if axes.get(qubit, letter) == letter else ANY
    return axes


@lru_cache(maxsize=64)
def _pieces(words: tuple[str, ...], parts: tuple[Qubits, ...]) -> list[list[str]]:
    """Each word's letters in each part."""
    return [["".join(word[place] for place in part) for part in parts] for word in words]


def _batches(finder: _Finder, numbers: dict[Qubits, dict[str, int]]) -> list[Batch]:
    members = defaultdict(list)
    for qubits, factors in numbers.items():
        cone = finder.cone(_common_axes([(qubits, factors)]))
        members[finder.wires.shape(cone), tuple(factors)].append((cone.gates, [*factors.values()]))
    batches = []
    for (shape, words), cones in members.items():
        gates, found = (np.array(table, int).T for table in zip(*cones, strict=True))
        takes_angle = np.array([GATES[name].angle is None for name, _ in shape.gates], bool)
        paulis = tuple(word.ljust(shape.n_qubits, "I") for word in words)
        batches.append(Batch(shape, paulis, gates[takes_angle], found))
    return batches
