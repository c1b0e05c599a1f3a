"""The engine that asks the others how long they would take, and uses the quickest."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf
from typing import NamedTuple, Self

import numpy as np

from qkern.circuits import Program
from qkern.circuits.graph import Gradient
from qkern.engines.base import Embedding, Engine, Explanation, Job, Measured, Mixture
from qkern.engines.lightcone import LightCone
from qkern.engines.lightcone.planning import plan
from qkern.engines.mps import MPS
from qkern.engines.mps.routing import route
from qkern.engines.statevector import Statevector
from qkern.errors import InputError

#: Asked in this order. Those whose estimates cost least come first.
CANDIDATES: dict[str, type[Engine]] = {
    "statevector": Statevector,
    "lightcone": LightCone,
    "mps": MPS,
}

_ALWAYS_DENSE = 10  # Up to this many qubits, statevectors are taken without asking.
_ALWAYS_LISTED = 13  # Up to this many qubits, shots are drawn from the chances of all outcomes.
_ALWAYS_TRAINED = 20  # Up to this many qubits, exact gradients are worth any slowness.
_QUICK_ENOUGH_SECONDS = 2e-3  # Asking another engine would take longer.
_MOST_TRAINED_BOND = 32  # Past this bond, chains train no quicker than statevectors.


class Auto(Engine):
    """The quickest engine for each question, by the engines' own estimates."""

    exact = True
    has_gradients = True

    def differentiates(self, program: Program, measured: Measured | None = None) -> bool:
        """Exact gradients are given up only where steps of SPSA on chains are far quicker."""
        n_qubits = program.n_qubits
        if n_qubits <= _ALWAYS_TRAINED or program.amplitudes:
            return True
        if measured not in (None, n_qubits):
            with suppress(InputError):  # The error says that a light cone is too large.
                plan(program.layout, measured, most_qubits=_ALWAYS_TRAINED)
                return True
        fits = n_qubits <= Statevector().most_qubits
        return fits and bool(route(program).bonds.max() > _MOST_TRAINED_BOND)

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> Embedding:
        if program.n_qubits > _ALWAYS_DENSE and not program.amplitudes:
            return Choosing(program, X, weights)
        states = Statevector().embed(program, X, weights)
        if program.amplitudes:
            states.reason = "A statevector can be written down without its gates."
        else:
            states.reason = f"Statevectors of {program.n_qubits} qubits are small."
        return states


class Choice(NamedTuple):
    name: str
    seconds: float
    findings: list[str]  # a sentence on each engine that was asked


class Choosing(Embedding):
    """Rows that go to whichever engine suits each question."""

    def __init__(self, program: Program, X: np.ndarray, weights: np.ndarray):
        self._program, self._X, self._weights = program, X, weights
        self.n_qubits = program.n_qubits
        self._embedded: dict[str, Embedding] = {}
        self._latest: tuple[str, Measured] | None = None  # last engine, and what it measured
        self._whole: Choosing | None = None  # the rows that these were split from
        self._part_on: Callable[[str], Embedding | None] = lambda name: None

    def __len__(self) -> int:
        return len(self._X)

    @property
    def held_bytes(self) -> int:
        return sum(rows.held_bytes for rows in self._embedded.values())

    def choose(
        self, job: Job, other: Choosing | None = None, *, differentiable: bool = False
    ) -> Choice:
        """The engine that expects to be quickest. Of equal ones, the first to be asked wins."""
        if self._whole is not None and other is None:  # All the parts are simulated together.
            pairs = job.pairs * len(self._whole) / len(self)
            return self._whole.choose(job._replace(pairs=pairs), differentiable=differentiable)
        sides = [self] if other is None or other is self else [self, other]
        share = job._replace(pairs=job.pairs / len(sides))
        best, least, findings = None, inf, []
        for name, engine in CANDIDATES.items():
            if least < _QUICK_ENOUGH_SECONDS:
                break
            if differentiable and not engine.has_gradients:
                continue
            try:
                seconds = sum(side._on(name).estimate_seconds(share, least) for side in sides)
            except InputError as refusal:
                findings.append(f"{name}: {refusal}")
                continue
            if seconds < least:
                best, least = name, seconds
                findings.append(f"{name}: It takes about {seconds:.2g} s.")
            else:
                findings.append(f"{name}: It takes longer than that.")
        if best is None:
            verb = "differentiate" if differentiable else "run"
            raise InputError("\n".join([f"No engine can {verb} this circuit.", *findings]))
        return Choice(best, least, findings)

    def explain(self, size: int) -> Explanation:
        choice = self.choose(Job(size, pairs=len(self) ** 2 / 2))
        reason = "\n".join([f"For {len(self):,} rows it is the quickest.", *choice.findings])
        return replace(self._using(choice.name, size).explain(size), reason=reason)

    def estimate_seconds(self, job: Job, within: float = inf) -> float:
        return self.choose(job).seconds

    def overlaps(self, other: Self | None = None) -> np.ndarray:
        return self.subsystem_overlaps(other, [self.n_qubits])[0]

    def subsystem_overlaps(self, other: Self | None, sizes: Sequence[int]) -> list[np.ndarray]:
        pairs = len(self) * (len(self) / 2 if other is None else len(other))
        found = []
        for size in sizes:
            name = self.choose(Job(size, pairs), other).name
            right = None if other is None else other._using(name, size)
            found += self._using(name, size).subsystem_overlaps(right, [size])
        return found

    def purities(self, size: int) -> np.ndarray:
        if size == self.n_qubits:
            return np.ones(len(self))
        if self._latest is not None and self._latest[1] == size:  # has done most of the work
            return self._using(*self._latest).purities(size)
        return self._for(size).purities(size)

    def expectations(self, paulis: Sequence[str]) -> np.ndarray:
        return self._for(tuple(paulis)).expectations(paulis)

    def features(self, size: int) -> np.ndarray:
        return self._for(min(size, self.n_qubits - 1)).features(size)

    def distributions(self, bases: np.ndarray) -> Iterator[tuple[slice, int, np.ndarray]] | None:
        if self.n_qubits <= _ALWAYS_LISTED:
            return self._using("statevector", measured=1).distributions(bases)
        return self._for(measured=1).distributions(bases)

    def split(self, size: int) -> Iterator[Choosing]:
        waiting: dict[str, dict[int, Embedding]] = {}

        def take(number: int, name: str) -> Embedding | None:
            """An engine's own part, which is handed over so that its memory goes with it."""
            if name not in waiting:
                waiting[name] = dict(enumerate(self._on(name).split(size)))
            return waiting[name].pop(number, None)

        for number, start in enumerate(range(0, len(self), size)):
            rows = slice(start, start + size)
            weights = self._weights if self._weights.ndim == 1 else self._weights[rows]
            part = Choosing(self._program, self._X[rows], weights)
            part._whole, part._part_on = self, partial(take, number)
            yield part

    def pull_back(
        self, other: Self, size: int, gradient: np.ndarray, on_purities: np.ndarray, by_rows: bool
    ) -> Gradient:
        name = self.choose(Job(size, pairs=gradient.size), other, differentiable=True).name
        left, right = self._using(name, size), other._using(name, size)
        return left.pull_back(right, size, gradient, on_purities, by_rows)

    def pull_back_features(self, size: int, gradient: np.ndarray, by_rows: bool) -> Gradient:
        rows = self._for(min(size, self.n_qubits - 1), differentiable=True)
        return rows.pull_back_features(size, gradient, by_rows)

    def pull_back_expectations(
        self, paulis: Sequence[str], gradient: np.ndarray, by_rows: bool
    ) -> Gradient:
        rows = self._for(tuple(paulis), differentiable=True)
        return rows.pull_back_expectations(paulis, gradient, by_rows)

    def mixture(self, coef: np.ndarray) -> Mixture | None:
        if self.n_qubits > Statevector().most_qubits:
            return None
        found = self._on("statevector").mixture(coef)
        return None if found is None else _OfStatevectors(found)

    def _for(self, measured: Measured, *, differentiable: bool = False) -> Embedding:
        """The rows on the engine that measures each of them soonest."""
        choice = self.choose(Job(measured, pairs=0), differentiable=differentiable)
        return self._using(choice.name, measured)

    def _on(self, name: str) -> Embedding:
        """The rows on an engine, which remembers what it has found out about them."""
        if name not in self._embedded:
            self._embedded[name] = CANDIDATES[name]().embed(self._program, self._X, self._weights)
        return self._embedded[name]

    def _using(self, name: str, measured: Measured) -> Embedding:
        """The rows on the engine that is to answer. Each may fill the memory, so others let go."""
        if self._latest is not None and self._latest[0] != name:
            self._embedded.pop(self._latest[0], None)
        if (part := self._part_on(name)) is not None:
            self._embedded[name] = part
        self._latest = name, measured
        return self._on(name)


class _OfStatevectors(Mixture[Choosing]):
    """A mixture that takes rows for which no engine has been chosen yet."""

    def __init__(self, mixture: Mixture):
        self._mixture = mixture

    def add(self, rows: Choosing, coef: np.ndarray) -> None:
        self._mixture.add(rows._using("statevector", rows.n_qubits), coef)

    def overlaps(self, rows: Choosing) -> np.ndarray:
        return self._mixture.overlaps(rows._using("statevector", rows.n_qubits))
