"""Which circuits a question about some rows takes, each of them once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from qkern.checks import check_memory
from qkern.circuits.measurement import basis_angles, basis_change
from qkern.engines.base import Explanation
from qkern.engines.sampled.bases import Scheme
from qkern.engines.sampled.embedding import Frequencies, Sampled, signs
from qkern.engines.sampled.jobs import Digest
from qkern.engines.sampled.templates import open_angles

_BYTES_A_CIRCUIT = 400  # of book-keeping


class Link(NamedTuple):
    run: Callable[[bool, np.ndarray, Digest], bytes]  # given whether it measures in bases
    n_qubits: int
    shots: int
    mitigate: bool


class DeviceRows(Sampled):
    def __init__(self, link: Link, angles: np.ndarray):
        super().__init__(link.n_qubits, link.shots)
        self._link, self._angles = link, angles

    def __len__(self) -> int:
        return len(self._angles)

    def explain(self, size: int) -> Explanation:
        return Explanation(f"a sampler, with {self.shots:,} shots", None, 0.0)

    def split(self, size: int) -> Iterator[DeviceRows]:
        batch = _Batch(self, size)
        return (_Part(batch, number) for number in range(len(batch.blocks)))

    def _frequencies(self, other: Self | None) -> Frequencies:
        right = None if other is None else other._angles
        return _compare(self._link, [(self._angles, right)])[0]

    def _parities(self, scheme: Scheme) -> np.ndarray:
        return _measure(self._link, [self._angles], scheme)[0]


class _Batch:
    """Runs of rows. The first to be asked a question gets it answered for all, in one job."""

    def __init__(self, whole: DeviceRows, size: int):
        self.link = whole._link
        self.blocks = np.split(whole._angles, range(size, len(whole), size))
        self._measured: tuple[Scheme | None, list[np.ndarray]] = None, []

    @cached_property
    def frequencies(self) -> list[Frequencies]:
        return _compare(self.link, [(block, None) for block in self.blocks])

    def parities(self, scheme: Scheme) -> list[np.ndarray]:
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

    def _parities(self, scheme: Scheme) -> np.ndarray:
        return self._batch.parities(scheme)[self._number]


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

    def count_zeros(bits: np.ndarray) -> np.ndarray:
        return (~bits.any(axis=2)).sum(axis=1, dtype="<i8")

    counts = np.frombuffer(link.run(False, np.vstack(circuits), count_zeros), "<i8")
    found = []
    for wanted, where in layouts:
        values = np.ones(wanted.shape)
        values[wanted] = counts[where] / link.shots
        found.append(Frequencies(values[:, :-1].copy(), values[:, -1] if link.mitigate else None))
    return found


def _measure(link: Link, blocks: Sequence[np.ndarray], scheme: Scheme) -> list[np.ndarray]:
    """Every row in every basis. Each counts as a row of its own, so that its noise is its own."""
    rows, n_bases = np.vstack(blocks), len(scheme.bases)
    turns = open_angles(basis_change(link.n_qubits), basis_angles(scheme.bases), np.zeros(0))
    each = _BYTES_A_CIRCUIT + 32 * rows.shape[1] + 3 * link.shots * -(-link.n_qubits // 8)
    check_memory(f"Measuring {len(rows):,} rows in {n_bases:,} bases", len(rows) * n_bases * each)
    circuits = np.hstack([rows.repeat(n_bases, axis=0), np.tile(turns, (len(rows), 1))])
    packed = np.frombuffer(link.run(True, circuits, np.ascontiguousarray), np.uint8)
    sums = np.zeros((len(rows), len(scheme.supports)))
    for number, shots in enumerate(packed.reshape(len(circuits), link.shots, -1)):
        row, basis = divmod(number, n_bases)
        bits = np.unpackbits(shots, axis=1)[:, : -link.n_qubits - 1 : -1]  # Qiskit's are big-endian
        sums[row, scheme.covers[basis]] += signs(bits, scheme.supports[scheme.covers[basis]]).mean(
            axis=0
        )
    return np.split(sums, np.cumsum([len(block) for block in blocks[:-1]]))
