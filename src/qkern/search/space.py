"""The circuits that a search may try, and the small changes that lead from one to another."""

from functools import reduce
from itertools import accumulate, combinations
from operator import mul
from random import Random
from typing import NamedTuple

import numpy as np

from qkern.circuits import GATES, Gate, ImportedMap
from qkern.circuits.expressions import symbols
from qkern.circuits.feature_maps import Pairs

#: Relative frequencies of the gates and of the mutations.
_SHARES = {"rx": 4, "ry": 4, "rz": 3, "h": 1, "cx": 1, "cz": 1, "rxx": 1, "rzz": 1}
_MUTATIONS = {
    "insert": 35,
    "delete": 15,
    "change feature": 12,
    "move feature": 15,
    "rescale": 16,
    "rescale all": 7,
}
_MUTATION_NAMES, _MUTATION_WEIGHTS = list(_MUTATIONS), list(accumulate(_MUTATIONS.values()))
_DIAGONAL = ("rz", "cz", "rzz")
_MOST_GATES_A_QUBIT = 6
_CROSSOVER_CHANCE = 0.15
_ANOTHER_MUTATION_CHANCE = 0.3  # after each change
NO_FEATURE = -1


class Gene(NamedTuple):
    """A gate whose angle is ``scale`` times its features, which are standardised.

    A rotation has one feature for each of its qubits, and a fixed gate has none.
    """

    placement: int  # position in `Space.placements`
    scale: float
    first: int = NO_FEATURE
    second: int = NO_FEATURE

    @property
    def features(self) -> list[int]:
        return [feature for feature in (self.first, self.second) if feature != NO_FEATURE]

    def scaled(self, factor: float) -> Gene:
        if self.first == NO_FEATURE:
            return self
        return Gene(self.placement, self.scale * factor, self.first, self.second)


Circuit = tuple[Gene, ...]


class Space:
    """Circuits on ``n_qubits``, whose two-qubit gates lie on ``edges``: by default, anywhere."""

    def __init__(self, n_features: int, n_qubits: int, edges: Pairs | None = None):
        self.n_features, self.n_qubits = n_features, n_qubits
        edges = list(combinations(range(n_qubits), 2)) if edges is None else edges
        sites: dict[int, list[tuple[int, ...]]] = {
            1: [(qubit,) for qubit in range(n_qubits)],
            2: [*edges, *((second, first) for first, second in edges)],
        }
        self.placements = [(name, on) for name in _SHARES for on in sites[GATES[name].n_qubits]]
        self._weights = list(
            accumulate(_SHARES[name] / len(sites[len(on)]) for name, on in self.placements)
        )
        self._masks = [sum(1 << qubit for qubit in on) for _, on in self.placements]
        self._is_diagonal = [name in _DIAGONAL for name, _ in self.placements]
        self._is_two_qubit = [len(on) == 2 for _, on in self.placements]

    def two_qubit_gates(self, circuit: Circuit) -> int:
        return sum([self._is_two_qubit[gene.placement] for gene in circuit])

    def draw(self, rng: Random) -> Circuit:
        """A random circuit. The more gates it has, the smaller their angles tend to be."""
        while True:
            length = rng.randint(2, 3 * self.n_qubits)
            scale = _factor(rng) * 2 / length**0.5
            if circuit := self._pruned([self._gene(rng, scale) for _ in range(length)]):
                return circuit

    def vary(self, circuit: Circuit, mate: Circuit, rng: Random) -> Circuit:
        """A circuit with one or a few changes, or one that takes some qubits from its ``mate``."""
        while True:
            genes = list(circuit)
            if rng.random() < _CROSSOVER_CHANCE:
                taken = rng.getrandbits(self.n_qubits)
                genes = [gene for gene in circuit if not self._masks[gene.placement] & taken]
                genes += [gene for gene in mate if self._masks[gene.placement] & taken]
            else:
                self._mutate(genes, rng)
            while genes and rng.random() < _ANOTHER_MUTATION_CHANCE:
                self._mutate(genes, rng)
            child = self._pruned(genes)
            if 0 < len(child) <= _MOST_GATES_A_QUBIT * self.n_qubits:
                return child

    def feature_map(self, circuit: Circuit, mean: np.ndarray, deviation: np.ndarray) -> ImportedMap:
        """The circuit as a map, which standardises its features itself."""
        x, gates = symbols("feature", self.n_features), []
        for gene in circuit:
            name, qubits = self.placements[gene.placement]
            if gene.features:
                scale = float(gene.scale / deviation[gene.features].prod())
                centred = [x[j] - float(mean[j]) for j in gene.features]
                gates.append(Gate(name, qubits, reduce(mul, centred) * scale))
            else:
                gates.append(Gate(name, qubits))
        return ImportedMap.of(gates, self.n_qubits, self.n_features, n_weights=0)

    def _gene(self, rng: Random, scale: float) -> Gene:
        (placement,) = rng.choices(range(len(self.placements)), cum_weights=self._weights)
        name, qubits = self.placements[placement]
        if (fixed := GATES[name].angle) is not None:
            return Gene(placement, fixed)
        features = [rng.randrange(self.n_features) for _ in qubits]
        return Gene(placement, rng.choice((-scale, scale)), *features)

    def _mutate(self, genes: list[Gene], rng: Random) -> None:
        at = rng.randrange(len(genes))
        gene = genes[at]
        (mutation,) = rng.choices(_MUTATION_NAMES, cum_weights=_MUTATION_WEIGHTS)
        if mutation == "insert":
            typical = 1.0 if gene.first == NO_FEATURE else gene.scale
            new = self._gene(rng, typical * _factor(rng))
            genes.insert(rng.randint(0, len(genes)), new)
        elif mutation == "delete" or gene.first == NO_FEATURE:
            del genes[at]
        elif mutation == "change feature":
            genes[at] = gene._replace(first=rng.randrange(self.n_features))
        elif mutation == "move feature":
            new = self._gene(rng, genes.pop(at).scale)
            if new.first != NO_FEATURE:
                new = new._replace(first=gene.first)
            genes.insert(rng.randint(0, len(genes)), new)
        elif mutation == "rescale":
            genes[at] = gene.scaled(_factor(rng))
        else:
            factor = _factor(rng) ** 0.5
            genes[:] = [each.scaled(factor) for each in genes]

    def _pruned(self, genes: list[Gene]) -> Circuit:
        """Drop the diagonal gates on qubits that are still 0, and the fixed gates that come last.

        Neither kind changes a fidelity.
        """
        started, moved = [], 0
        for gene in genes:
            mask = self._masks[gene.placement]
            if mask & moved or not self._is_diagonal[gene.placement]:
                started.append(gene)
                moved |= mask
        kept, followed = [], 0
        for gene in reversed(started):
            mask = self._masks[gene.placement]
            if mask & followed or gene.first != NO_FEATURE:
                kept.append(gene)
                followed |= mask
        return tuple(reversed(kept))


def _factor(rng: Random) -> float:
    """A random factor on a scale, mostly between a half and two."""
    return rng.lognormvariate(0, 0.7)
