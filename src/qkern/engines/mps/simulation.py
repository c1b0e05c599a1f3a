"""Run a program on a chain of tensors for each row, with the same bonds for all rows of a batch.

The chain is kept canonical around one site, its centre. So what a factoring there leaves out is
exactly the error that it makes in the state.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qkern.circuits import Program
from qkern.compiled import in_threads, one_blas_thread
from qkern.engines.mps.routing import angles_of, route
from qkern.engines.mps.tensors import Factors, factor, product, turn

_ENTRIES_A_BATCH = 2**14  # A bond's square times a batch's rows stays in the cache up to this.
_ROUNDING = 4e-15  # Rounding leaves this much of a vector that lies in the span of others.


class BondTooLargeError(Exception):
    """A bond has passed `Limits.give_up_at`."""


class Limits(NamedTuple):
    tolerance: float  # on an overlap of two states
    cut_at: float  # the bond to truncate to
    give_up_at: float  # the bond past which the simulation stops


@dataclass(frozen=True)
class Chain:
    """Normalised states, with the centre on the first site."""

    sites: list[np.ndarray]  # each (rows, left bond, 2, right bond)
    errors: np.ndarray  # bounds on each row's distance from its exact state
    # For each site, (rows, right bond): the norm of the state's part from each index of it on.
    tails: list[np.ndarray]

    def __len__(self) -> int:
        return len(self.errors)

    def __getitem__(self, rows: slice | np.ndarray) -> Chain:
        sites, tails = ([part[rows] for part in parts] for parts in (self.sites, self.tails))
        return Chain(sites, self.errors[rows], tails)

    @property
    def bonds(self) -> np.ndarray:
        return np.array([1, *(site.shape[3] for site in self.sites)])

    @property
    def nbytes(self) -> int:
        return sum(site.nbytes for site in self.sites)


def batch_size(bond: float) -> int:
    """How many rows are simulated together, if their bonds are expected to reach this."""
    return int(np.clip(_ENTRIES_A_BATCH // bond**2, 2, 256))


def simulate(
    program: Program, X: np.ndarray, weights: np.ndarray, limits: Limits, expected_bond: float
) -> Chain:
    size = batch_size(expected_bond)
    batches = [slice(start, start + size) for start in range(0, len(X), size)]
    chains: dict[int, Chain] = {}

    def work(first: int, stop: int) -> None:
        for number, rows in enumerate(batches[first:stop], first):
            angles = program.graph.evaluate(
                X[rows], weights if weights.ndim == 1 else weights[rows]
            )
            state = Evolving(program, angles, limits)
            for _ in state.steps():
                pass
            chains[number] = state.finish()

    with one_blas_thread(wanted=len(batches) > 1):
        in_threads(work, len(batches), steps=200.0 * len(X) * len(program.instructions))
    return _joined([chains.pop(number) for number in range(len(batches))])


def _joined(chains: list[Chain]) -> Chain:
    if len(chains) == 1:
        return chains[0]
    sites = [_stacked(parts) for parts in zip(*(chain.sites for chain in chains), strict=True)]
    tails = [_stacked(parts) for parts in zip(*(chain.tails for chain in chains), strict=True)]
    return Chain(sites, np.concatenate([chain.errors for chain in chains]), tails)


def _stacked(parts: tuple[np.ndarray, ...]) -> np.ndarray:
    """Arrays joined along their first axis, and padded with zeros along the others."""
    shapes = {part.shape[1:] for part in parts}
    if len(shapes) == 1:
        return np.concatenate(parts)
    out = np.zeros((sum(map(len, parts)), *map(max, *shapes, strict=True)), parts[0].dtype)
    start = 0
    for part in parts:
        out[start : start + len(part), *map(slice, part.shape[1:])] = part
        start += len(part)
    return out


class Evolving:
    """A batch of rows on its way through a program."""

    def __init__(self, program: Program, angles: np.ndarray, limits: Limits):
        self._route, self._angles, rows = route(program), angles, angles.shape[1]
        # An overlap is off by at most the sum of both states' errors, and those add up at worst.
        share = max(limits.tolerance / 2 / self._route.factorings, _ROUNDING)
        self._limits = limits._replace(tolerance=share)
        start = np.zeros((program.n_qubits, rows, 1, 2, 1), complex)
        start[:, :, 0, 0] = 1
        self.sites: list[np.ndarray] = list(start)
        self.errors, self._centre = np.zeros(rows), 0
        # For a site's right bond, each index's squared norm when the centre last crossed leftwards.
        self._squares: dict[int, np.ndarray] = {}
        self.largest_bond = 1
        self.products = 0  # complex multiplications in the factorings so far

    def steps(self) -> Iterator[None]:
        """Apply the gates, with a pause after each one that acts on two sites."""
        ahead = [step.site for step in reversed(self._route.steps) if len(step.projector) == 4]
        for step in self._route.steps:
            if len(step.projector) == 2:
                turn(self.sites[step.site], step.projector, angles_of(step, self._angles))
            else:
                pair = self.merged(ahead.pop())
                turn(pair, step.projector, angles_of(step, self._angles))
                self.part(pair, step.site, rightwards=bool(ahead) and ahead[-1] > step.site)
                yield

    def finish(self) -> Chain:
        self.move_centre(0)
        first = self.sites[0]
        first /= np.linalg.norm(first.reshape(len(first), -1), axis=1)[:, None, None, None]
        return Chain(self.sites, self.errors, list(map(self._tails, range(len(self.sites)))))

    def _tails(self, site: int) -> np.ndarray:
        """Later gates acted only on the left of the bond, and so have not changed these norms."""
        if self.sites[site].shape[3] == 1:
            return np.ones((len(self.errors), 1))
        return np.sqrt(self._squares[site][:, ::-1].cumsum(axis=1))[:, ::-1]

    def merged(self, site: int) -> np.ndarray:
        """A site and the next as (rows, left, 4, right), with the centre among them."""
        self.move_centre(min(max(self._centre, site), site + 1))
        a, b = self.sites[site], self.sites[site + 1]
        pair = product(a.reshape(len(a), -1, a.shape[3]), b.reshape(len(b), b.shape[1], -1))
        return pair.reshape(len(a), a.shape[1], 4, b.shape[3])

    def part(self, pair: np.ndarray, site: int, rightwards: bool) -> None:
        rows, left, _, right = pair.shape
        a, b = self._factor(pair.reshape(rows, 2 * left, 2 * right), site, rightwards)
        self._store(site, a, b, left, right)
        self._centre = site + 1 if rightwards else site

    def move_centre(self, target: int) -> None:
        while self._centre != target:
            rightwards = target > self._centre
            site = self._centre if rightwards else self._centre - 1
            a, b = self.sites[site], self.sites[site + 1]
            (rows, left, _, bond), right = a.shape, b.shape[3]
            a, b = a.reshape(rows, -1, bond), b.reshape(rows, bond, -1)
            if bond > 1 and rightwards:
                a, rest = self._factor(a, site, rightwards)
                b = product(rest, b)
            elif bond > 1:
                rest, b = self._factor(b, site, rightwards)
                a = product(a, rest)
            self._store(site, a, b, left, right)
            self._centre = site + 1 if rightwards else site

    def _factor(
        self, matrices: np.ndarray, site: int, rightwards: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Split each matrix in two. The factor that the centre leaves behind is an isometry."""
        tolerance, cut_at, give_up_at = self._limits
        found: Factors = factor(matrices.mT if rightwards else matrices, tolerance, cut_at)
        self.largest_bond = max(self.largest_bond, found.basis.shape[1])
        self.products += matrices.size * found.basis.shape[1]
        if self.largest_bond > give_up_at:
            raise BondTooLargeError
        self.errors += found.error
        if rightwards:
            return found.basis.mT, found.coef
        self._squares[site] = np.vecdot(found.coef, found.coef).real
        return found.coef.mT, found.basis

    def _store(self, site: int, a: np.ndarray, b: np.ndarray, left: int, right: int) -> None:
        self.sites[site] = np.ascontiguousarray(a).reshape(len(a), left, 2, -1)
        self.sites[site + 1] = np.ascontiguousarray(b).reshape(len(b), -1, 2, right)
