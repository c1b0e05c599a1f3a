"""A program as steps on neighbouring sites of a chain, and the bonds that those can build."""

from functools import cache, lru_cache
from math import pi
from typing import NamedTuple

import numpy as np

from qkern.circuits import GATES, Program

SWAP = -1  # the node of a swap that only carries a qubit to its partner
_MOST_BITS = 40  # A bound on a bond that has more bits than this says nothing.


class Step(NamedTuple):
    """A gate on a site, or on it and the next. Of those two, the next is the low bit."""

    site: int
    node: int
    projector: np.ndarray


class Route(NamedTuple):
    steps: list[Step]
    factorings: int  # an upper bound, with the moves of the centre
    bonds: np.ndarray  # at each cut, the bound that the gates alone give


@lru_cache(maxsize=32)
def route(program: Program) -> Route:
    """A qubit is swapped to its partner and back. Swaps that undo each other are left out."""
    steps: list[Step] = []

    def swap(site: int) -> None:
        if steps and steps[-1][:2] == (site, SWAP):
            steps.pop()
        else:
            steps.append(Step(site, SWAP, _projector("swap", mirrored=False)))

    for name, qubits, node in program.instructions:
        low, high = min(qubits), max(qubits)
        for site in range(low, high - 1):
            swap(site)
        projector = _projector(name, mirrored=qubits[0] < qubits[-1])
        steps.append(Step(max(low, high - 1), node, projector))
        for site in reversed(range(low, high - 1)):
            swap(site)
    sites = [step.site for step in steps if len(step.projector) == 4]
    moves = int(np.abs(np.diff([0, *sites])).sum()) + program.n_qubits
    return Route(steps, len(sites) + moves, _bonds(program))


def angles_of(step: Step, angles: np.ndarray) -> np.ndarray:
    return np.full(angles.shape[1], pi) if step.node == SWAP else angles[step.node]


@cache
def _projector(name: str, mirrored: bool) -> np.ndarray:
    projector = GATES[name].projector.astype(complex)
    return projector[np.ix_([0, 2, 1, 3], [0, 2, 1, 3])] if mirrored else projector


@cache
def _operator_bits(name: str) -> int:
    """The logarithm of how many products of one-qubit operators a gate is the sum of."""
    gate = np.eye(4) + (np.exp(1j) - 1) * GATES[name].projector
    rank = np.linalg.matrix_rank(gate.reshape(2, 2, 2, 2).transpose(0, 2, 1, 3).reshape(4, 4))
    return int(rank - 1).bit_length()


def _bonds(program: Program) -> np.ndarray:
    """A gate multiplies the bonds that it spans, and no bond is over twice its neighbour."""
    bits = [0] * (program.n_qubits + 1)
    for name, qubits, _ in program.instructions:
        cuts = range(min(qubits) + 1, max(qubits) + 1)
        for cut in cuts:
            bits[cut] = min(bits[cut] + _operator_bits(name), bits[cut - 1] + 1, _MOST_BITS)
        for cut in reversed(cuts):
            bits[cut] = min(bits[cut], bits[cut + 1] + 1)
    return 2.0 ** np.array(bits)
