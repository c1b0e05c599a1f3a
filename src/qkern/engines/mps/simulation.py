"""Run a program on a chain of tensors for each row, with the same bonds for all rows of a batch.

The chain is kept canonical around one site, its centre. So what a factoring there leaves out is
exactly the error that it makes in the state.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qkern.circuits import Program
from qkern.compiled import in_threads, one_blas_thread
from qkern.engines.mps.routing import angles_of, route
from qkern.engines.mps.tensors import Factors, factor, product, turn

_BATCH = 256  # rows
_ROUNDING = 4e-15  # what is left of a vector that lies in the span of others


class BondTooLargeError(Exception):
    pass


class Limits(NamedTuple):
    tolerance: float  # in an overlap of two states
    cut_at: float  # the bond to truncate to
    give_up_at: float


@dataclass(frozen=True)
class Chain:
    """Normalised states, with the centre on the first site."""

    sites: list[np.ndarray]  # each (rows, left bond, 2, right bond)
    errors: np.ndarray  # for each row, a bound on its distance from the exact state

    def __len__(self) -> int:
        return len(self.errors)

    def __getitem__(self, rows: slice | np.ndarray) -> Chain:
        return Chain([site[rows] for site in self.sites], self.errors[rows])

    @property
    def bonds(self) -> np.ndarray:
        return np.array([1, *(site.shape[3] for site in self.sites)])

    @property
    def nbytes(self) -> int:
        return sum(site.nbytes for site in self.sites)

    def padded(self, bonds: np.ndarray) -> Chain:
        return _joined([self], bonds)


def simulate(program: Program, X: np.ndarray, weights: np.ndarray, limits: Limits) -> Chain:
    size = _BATCH if route(program).bonds.max() <= _BATCH else 16
    batches = [slice(start, start + size) for start in range(0, len(X), size)]
    chains: dict[int, Chain] = {}

    def work(first: int, stop: int) -> None:
        for number, rows in enumerate(batches[first:stop], first):
            angles = program.graph.evaluate(
                X[rows], weights if weights.ndim == 1 else weights[rows]
            )
            chains[number] = _run(program, angles, limits)

    with one_blas_thread(len(batches) > 1):
        in_threads(work, len(batches), 200.0 * len(X) * len(program.instructions))
    ordered = [chains.pop(number) for number in range(len(batches))]
    return _joined(ordered, np.max([chain.bonds for chain in ordered], axis=0))


def _joined(chains: list[Chain], bonds: np.ndarray) -> Chain:
    if len(chains) == 1 and np.array_equal(chains[0].bonds, bonds):
        return chains[0]
    sites, edges = [], np.cumsum([0, *map(len, chains)])
    for index, parts in enumerate(zip(*(chain.sites for chain in chains), strict=True)):
        sites.append(np.zeros((edges[-1], bonds[index], 2, bonds[index + 1]), complex))
        for start, part in zip(edges, parts, strict=False):
            sites[-1][start : start + len(part), : part.shape[1], :, : part.shape[3]] = part
    return Chain(sites, np.concatenate([chain.errors for chain in chains]))


def _run(program: Program, angles: np.ndarray, limits: Limits) -> Chain:
    steps, factorings, _ = route(program)
    # An overlap is off by at most the sum of both states' errors, and those add up at worst.
    share = max(limits.tolerance / 2 / factorings, _ROUNDING)
    state = _Evolving(program.n_qubits, angles.shape[1], limits._replace(tolerance=share))
    ahead = [step.site for step in reversed(steps) if len(step.projector) == 4]
    for step in steps:
        if len(step.projector) == 2:
            turn(state.sites[step.site], step.projector, angles_of(step, angles))
        else:
            pair = state.merged(ahead.pop())
            turn(pair, step.projector, angles_of(step, angles))
            state.part(pair, step.site, rightwards=bool(ahead) and ahead[-1] > step.site)
    state.move_centre(0)
    first = state.sites[0]
    first /= np.linalg.norm(first.reshape(len(first), -1), axis=1)[:, None, None, None]
    return Chain(state.sites, state.errors)


class _Evolving:
    def __init__(self, n_qubits: int, rows: int, limits: Limits):
        self.sites: list[np.ndarray] = [np.zeros((rows, 1, 2, 1), complex) for _ in range(n_qubits)]
        for site in self.sites:
            site[:, 0, 0] = 1
        self.errors, self._centre, self._limits = np.zeros(rows), 0, limits

    def merged(self, site: int) -> np.ndarray:
        """A site and the next as (rows, left, 4, right), with the centre among them."""
        self.move_centre(min(max(self._centre, site), site + 1))
        a, b = self.sites[site], self.sites[site + 1]
        pair = product(a.reshape(len(a), -1, a.shape[3]), b.reshape(len(b), b.shape[1], -1))
        return pair.reshape(len(a), a.shape[1], 4, b.shape[3])

    def part(self, pair: np.ndarray, site: int, rightwards: bool) -> None:
        rows, left, _, right = pair.shape
        a, b = self._factor(pair.reshape(rows, 2 * left, 2 * right), rightwards)
        self._store(site, a, b, left, right)
        self._centre = site + rightwards

    def move_centre(self, target: int) -> None:
        while self._centre != target:
            rightwards = target > self._centre
            site = self._centre - (not rightwards)
            a, b = self.sites[site], self.sites[site + 1]
            (rows, left, _, bond), right = a.shape, b.shape[3]
            a, b = a.reshape(rows, -1, bond), b.reshape(rows, bond, -1)
            if bond > 1 and rightwards:
                a, rest = self._factor(a, rightwards)
                b = product(rest, b)
            elif bond > 1:
                rest, b = self._factor(b, rightwards)
                a = product(a, rest)
            self._store(site, a, b, left, right)
            self._centre = site + rightwards

    def _factor(self, matrices: np.ndarray, rightwards: bool) -> tuple[np.ndarray, np.ndarray]:
        """Two factors. The one that the centre leaves behind is an isometry."""
        tolerance, cut_at, give_up_at = self._limits
        found: Factors = factor(matrices.mT if rightwards else matrices, tolerance, cut_at)
        if found.basis.shape[1] > give_up_at:
            raise BondTooLargeError
        self.errors += found.error
        return (found.basis.mT, found.coef) if rightwards else (found.coef.mT, found.basis)

    def _store(self, site: int, a: np.ndarray, b: np.ndarray, left: int, right: int) -> None:
        self.sites[site] = np.ascontiguousarray(a).reshape(len(a), left, 2, -1)
        self.sites[site + 1] = np.ascontiguousarray(b).reshape(len(b), -1, 2, right)
