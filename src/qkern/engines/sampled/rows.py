"""Which circuits a question about some rows takes, each of them once."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from qkern.checks import check_memory
from qkern.circuits.measurement import basis_angles, basis_change
from qkern.engines.base import Explanation
from qkern.engines.sampled.bases import Scheme
from qkern.engines.sampled.embedding import Estimates, Frequencies, Sampled
from qkern.engines.sampled.templates import open_angles

_BYTES_A_CIRCUIT = 800  # for book-keeping


class Link(NamedTuple):
    """An engine's two ways to run row circuits, each of which is a row of angles."""

    compare: Callable[[np.ndarray], np.ndarray]  # gives each circuit's share of all-zero shots
    #: Takes a circuit for each row in each basis, with all of a row's bases together.
    measure: Callable[[np.ndarray, Scheme], Estimates]
    n_qubits: int
    shots: int  # as asked for, though more may be executed
    mitigate: bool


class DeviceRows(Sampled):
    def __init__(self, link: Link, angles: np.ndarray):
        super().__init__(link.n_qubits, link.shots)
        self._link, self._angles = link, angles

    def __len__(self) -> int:
        return len(self._angles)

    def explain(self, size: int) -> Explanation:
        return Explanation(f"Qiskit, with {self.shots:,} shots", None, 0.0)

    def split(self, size: int) -> Iterator[DeviceRows]:
        batch = _Batch(self, size)
        return (_Part(batch, number) for number in range(len(batch.blocks)))

    def _frequencies(self, other: Self | None) -> Frequencies:
        right = None if other is None else other._angles
        return _compare(self._link, [(self._angles, right)])[0]

    def _estimates(self, scheme: Scheme) -> Estimates:
        return _measure(self._link, [self._angles], scheme)[0]


class _Batch:
    """Runs of rows. The first to be asked a question gets it answered for all, in one job."""

    def __init__(self, whole: DeviceRows, size: int):
        self.link = whole._link
        self.blocks = np.split(whole._angles, range(size, len(whole), size))
        self._measured: tuple[Scheme | None, list[Estimates]] = None, []

    @cached_property
    def frequencies(self) -> list[Frequencies]:
        return _compare(self.link, [(block, None) for block in self.blocks])

    def estimates(self, scheme: Scheme) -> list[Estimates]:
        if scheme is not self._measured[0]:
            self._measured = scheme, _measure(self.link, self.blocks, scheme)
        return self._measured[1]


class _Part(DeviceRows):
    def __init__(self, batch: _Batch, number: int):
        super().__init__(batch.link, batch.blocks[number])
        self._batch, self._number = batch, number

    def _frequencies(self, other: Self | None) -> Frequencies:
        if other is not None:
            return super()._frequencies(other)
        pairs, own = self._batch.frequencies[self._number]
        return Frequencies(pairs.copy(), own)

    def _estimates(self, scheme: Scheme) -> Estimates:
        return self._batch.estimates(scheme)[self._number]


def _compare(
    link: Link, blocks: Sequence[tuple[np.ndarray, np.ndarray | None]]
) -> list[Frequencies]:
    """Equal rows share their circuits, and have a fidelity of 1 unless it is to be measured."""
    circuits, layouts = list[np.ndarray](), []
    for left, right in blocks:
        columns = len(left if right is None else right)
        cost = len(left) * columns * (_BYTES_A_CIRCUIT + 32 * left.shape[1]) / (1 + (right is None))
        check_memory(f"Sending {len(left):,} x {columns:,} circuits", cost)
        stacked = left if right is None else np.vstack([left, right])
        states, kinds = np.unique(stacked, axis=0, return_inverse=True)
        rows, others = kinds[: len(left), None], kinds[-columns:]
        # The last column is each row with itself.
        others = np.hstack([np.broadcast_to(others, (len(left), columns)), rows])
        codes = np.minimum(rows, others) * len(states) + np.maximum(rows, others)
        wanted = (rows != others) | link.mitigate
        distinct, where = np.unique(codes[wanted], return_inverse=True)
        layouts.append((wanted, sum(map(len, circuits)) + where))
        circuits.append(np.hstack([states[side] for side in np.divmod(distinct, len(states))]))

    shares = link.compare(np.vstack(circuits))
    found = []
    for wanted, where in layouts:
        values = np.ones(wanted.shape)
        values[wanted] = shares[where]
        found.append(Frequencies(values[:, :-1].copy(), values[:, -1] if link.mitigate else None))
    return found


def _measure(link: Link, blocks: Sequence[np.ndarray], scheme: Scheme) -> list[Estimates]:
    """Every row in every basis. Each counts as a row of its own, so that its noise is its own."""
    rows, n_bases = np.vstack(blocks), len(scheme.bases)
    turns = open_angles(basis_change(link.n_qubits), basis_angles(scheme.bases), np.zeros(0))
    each = _BYTES_A_CIRCUIT + 32 * rows.shape[1]
    check_memory(f"Measuring {len(rows):,} rows in {n_bases:,} bases", len(rows) * n_bases * each)
    circuits = np.hstack([rows.repeat(n_bases, axis=0), np.tile(turns, (len(rows), 1))])
    found, edges = link.measure(circuits, scheme), np.cumsum([0, *map(len, blocks)])
    return [found.of_rows(slice(start, stop)) for start, stop in pairwise(edges)]
