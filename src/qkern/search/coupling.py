"""The part of a device that a search is held to."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from qkern.checks import check_count
from qkern.errors import InputError


class Patch(NamedTuple):
    qubits: tuple[int, ...]  # the device's own numbers
    edges: list[tuple[int, int]]  # between positions in `qubits`


def connected_patch(coupling_map: Iterable[Sequence[int]], size: int) -> Patch:
    """Up to ``size`` connected qubits, grown from the lowest. The edges' directions are ignored."""
    edges = _checked_edges(coupling_map)
    chosen = [min(edges)[0]]
    for qubit in chosen:  # The list grows as it is walked, which makes the walk breadth-first.
        neighbours = {other for edge in edges if qubit in edge for other in edge}
        chosen += sorted(neighbours.difference(chosen))[: size - len(chosen)]
    qubits = tuple(sorted(chosen))
    inside = [edge for edge in sorted(edges) if set(edge) <= set(qubits)]
    return Patch(qubits, [(qubits.index(low), qubits.index(high)) for low, high in inside])


def _checked_edges(coupling_map: Iterable[Sequence[int]]) -> set[tuple[int, int]]:
    refusal = InputError(
        "coupling_map must list pairs of different qubits, such as [(0, 1), (1, 2)], or be a "
        f"backend's coupling_map. It is {coupling_map!r}."
    )
    try:
        pairs = [(first, second) for first, second in coupling_map]
    except (TypeError, ValueError) as error:
        raise refusal from error
    if not pairs or any(first == second for first, second in pairs):
        raise refusal
    checked = [[check_count("A qubit of an edge", q, least=0) for q in pair] for pair in pairs]
    return {(min(pair), max(pair)) for pair in checked}
