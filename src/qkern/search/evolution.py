"""The search itself: an evolution in which most circuits are dropped after a few rows."""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from qkern.alignment.sampling import Subsampler
from qkern.search.scoring import Scorer
from qkern.search.space import Circuit, Space

GENERATION = 32  # circuits
_PROMOTED = 8  # from the screening rows to the search rows
_ELITE = 8  # the best circuits, which breed
_RANDOM_START = 0.25  # share of the evaluations that goes to random circuits
_FROM_FRONT = 0.15  # share of parents that are the best for some count of two-qubit gates
_SCREENING_ROWS, _SEARCH_ROWS, _FINAL_ROWS = 48, 300, 800  # at most
GATE_PRICE = 1.0  # A gate must make the labels e times as likely to be worth keeping.


class Scored(NamedTuple):
    loss: float  # with the price of the gates
    circuit: Circuit


def evolve(
    space: Space,
    scorer: Scorer,
    strata: np.ndarray,
    evaluations: int,
    rng: np.random.Generator,
    advance: Callable[[], None] = lambda: None,
) -> list[Scored]:
    """Try so many different circuits, and return the best few, with the best of all first.

    Among them is the best for each count of two-qubit gates. ``strata`` has each row's class, or
    all zeros, and ``advance`` is called after each generation.
    """
    sampler = Subsampler(strata, rng, even=True)
    # Python's generator is several times as quick as NumPy's for single numbers.
    random = Random(int(rng.integers(2**63)))

    def draw_rows(size: int) -> np.ndarray:
        return sampler.draw(min(max(size, 2 * (strata.max() + 1)), len(strata)))

    def ranked(circuits: Sequence[Circuit], rows: np.ndarray, price: float) -> list[Scored]:
        losses = scorer.losses(circuits, rows).tolist()
        return sorted(
            Scored(loss + price * len(circuit), circuit)
            for loss, circuit in zip(losses, circuits, strict=True)
        )

    search_rows, population = draw_rows(_SEARCH_ROWS), _Population(space)
    tried: set[Circuit] = set()
    while len(tried) < evaluations:
        is_start = len(tried) < _RANDOM_START * evaluations
        circuits = list[Circuit]()
        while len(circuits) < GENERATION and len(tried) < evaluations:
            circuit = space.draw(random) if is_start else population.breed(random)
            if circuit not in tried:
                tried.add(circuit)
                circuits.append(circuit)
        rows = draw_rows(_SCREENING_ROWS)
        if len(rows) < len(search_rows):
            screened = ranked(circuits, rows, GATE_PRICE * len(rows) / len(search_rows))
            circuits = [scored.circuit for scored in screened[:_PROMOTED]]
        population.add(ranked(circuits, search_rows, GATE_PRICE))
        advance()
    return ranked(population.finalists(), draw_rows(_FINAL_ROWS), GATE_PRICE)


class _Population:
    """The best circuits so far, and the best for each count of two-qubit gates."""

    def __init__(self, space: Space):
        self._space = space
        self._elite = list[Scored]()
        self._by_count = dict[int, Scored]()

    def add(self, newcomers: list[Scored]) -> None:
        self._elite = sorted(self._elite + newcomers)[:_ELITE]
        for scored in newcomers:
            count = self._space.two_qubit_gates(scored.circuit)
            self._by_count[count] = min(scored, self._by_count.get(count, scored))

    def breed(self, random: Random) -> Circuit:
        if random.random() < _FROM_FRONT:
            parent = random.choice(list(self._by_count.values()))
        else:  # Squaring the draw favours the better circuits.
            parent = self._elite[int(len(self._elite) * random.random() ** 2)]
        return self._space.vary(parent.circuit, random.choice(self._elite).circuit, random)

    def finalists(self) -> list[Circuit]:
        return [scored.circuit for scored in sorted({*self._elite, *self._by_count.values()})]
