"""Expectations of many Pauli strings at once.

Write a string as ``i^y X^x Z^z``, for bit masks x and z that share y bits. Its expectation is

    i^y sum_k (-1)^(z . k) conj(psi[k ^ x]) psi[k],

so one pass over a state and one Walsh-Hadamard transform serve all strings with the same x. The
sum is real for even y and imaginary for odd y, so a single real transform of Re + Im gives both.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from qkern.compiled import entry, inner
from qkern.compiled.lanes import LANES, get, read, spread, write
from qkern.engines.paulis import pauli_letters
from qkern.engines.statevector.tiles import (
    LOCAL_QUBITS,
    Tiling,
    by_whole_rows,
    choose_local,
    load,
    make_tiling,
    new_tile,
    next_subset,
)


class _Reading(NamedTuple):
    """The strings that are measured on one tiling, in families that share their x."""

    tiling: Tiling
    # A family's line holds its x, the bits that any of its strings acts on, x among those bits,
    # the start and stop of its strings, and the start and stop of its butterflies.
    families: np.ndarray
    butterflies: np.ndarray  # (start, half, whether the differences are wanted)
    z: np.ndarray  # each string's, among its family's bits
    signs: np.ndarray
    positions: np.ndarray  # each string's place in the caller's list


def measure(
    states: np.ndarray, paulis: tuple[str, ...], scales: np.ndarray, out: np.ndarray
) -> None:
    """Add the expectations, each times its scale, to ``out``, of shape (rows, paulis)."""
    for reading in _plan(paulis, states.shape[2].bit_length() - 1):
        scaled = reading._replace(signs=reading.signs * scales[reading.positions])
        steps = states.size * len(reading.families) / 2
        by_whole_rows(partial(_measure, states, scaled, out), reading.tiling, len(states), steps)


@lru_cache(maxsize=16)
def _plan(paulis: tuple[str, ...], n_qubits: int) -> list[_Reading]:
    letters = pauli_letters(paulis, n_qubits)
    x, z = (letters == 1) | (letters == 2), letters >= 2
    readings, pending = [], np.arange(len(paulis))
    while len(pending):
        support = (x | z)[pending]
        local = choose_local(_cover(support), n_qubits)
        covered = ~np.delete(support, local, axis=1).any(axis=1)
        chosen, pending = pending[covered], pending[~covered]
        tables = _tabulate(x[chosen][:, local], z[chosen][:, local], chosen)
        readings.append(_Reading(make_tiling(local, n_qubits), *tables))
    return readings


def _cover(support: np.ndarray) -> list[int]:
    """Qubits for one tile: the first string's, then greedily those that complete most others."""
    local = support[0].copy()
    while local.sum() < LOCAL_QUBITS and (missing := support & ~local).any():
        local[np.argmax(0.1 ** missing.sum(axis=1) @ missing - local)] = True
    return np.flatnonzero(local).tolist()


def _tabulate(x: np.ndarray, z: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, ...]:
    def as_mask(bits: np.ndarray) -> np.ndarray:
        return bits @ (1 << np.arange(bits.shape[-1]))

    order = np.argsort(as_mask(x))
    x, z = x[order], z[order]
    starts = np.unique(as_mask(x), return_index=True)[1]
    families, compact, butterflies = [], list[int](), list[tuple[int, int, bool]]()
    for start, stop in zip(starts, [*starts[1:], len(x)], strict=True):
        kept = x[start] | z[start:stop].any(axis=0)
        masks, first = map(as_mask, (x[start], kept, x[start, kept])), len(butterflies)
        compact += as_mask(z[start:stop, kept]).tolist()
        # Keep only the parts of the transform that lead to one of the family's strings.
        for half in (1 << bit for bit in reversed(range(kept.sum()))):
            halves = {k & -half for k in compact[start:]}
            butterflies += [(at, half, at + half in halves) for at in {k & ~half for k in halves}]
        families.append((*masks, start, stop, first, len(butterflies)))
    signs = np.array([1.0, -1.0, -1.0, 1.0])[(x & z).sum(axis=1) % 4]
    steps = np.array(butterflies, np.int64).reshape(-1, 3)
    return np.array(families), steps, np.array(compact), signs, positions[order].astype(np.uint64)


@inner
def _correlate(amplitudes: np.ndarray, x: int, kept: int, compact_x: int, out: np.ndarray) -> None:
    """Write Re + Im of ``conj(psi[k ^ x]) psi[k]``, summed over the bits that are not kept."""
    others, k, slot = (len(amplitudes) - 1) & ~kept, 0, 0
    while k >= 0:
        if k <= k ^ x:  # The term for k ^ x is this one's conjugate.
            real, imaginary, rest = spread(0.0), spread(0.0), 0
            while rest >= 0:
                u, v = get(amplitudes, (k ^ x) | rest), get(amplitudes, k | rest)
                real = real + (u[0] * v[0] + u[1] * v[1])
                imaginary = imaginary + (u[0] * v[1] - u[1] * v[0])
                rest = next_subset(rest, others)
            write(out, slot, real + imaginary)
            write(out, slot ^ compact_x, real - imaginary)
        k, slot = next_subset(k, kept), slot + 1


@inner
def _transform(values: np.ndarray, butterflies: np.ndarray) -> None:
    """Apply steps of a Walsh-Hadamard transform."""
    for step in range(len(butterflies)):
        start, half, both = butterflies[step, 0], butterflies[step, 1], butterflies[step, 2]
        for k in range(start, start + half):
            low, high = read(values, k), read(values, k + half)
            write(values, k, low + high)
            if both:
                write(values, k + half, low - high)


@entry
def _measure(states: np.ndarray, reading: _Reading, out: np.ndarray, first: int, stop: int) -> None:
    """Add the reading's expectations, for the fibres ``first`` to ``stop``."""
    tile, values = new_tile(reading.tiling), new_tile(reading.tiling).amplitudes.reshape(-1, LANES)
    sums = np.empty((len(reading.z), LANES))
    for fibre in range(first, stop, LANES):
        used = load(tile, states, reading.tiling, fibre, stop)
        for family in range(len(reading.families)):
            x, kept, compact_x, start, end, first_step, end_step = reading.families[family]
            _correlate(tile.amplitudes, x, kept, compact_x, values)
            _transform(values, reading.butterflies[first_step:end_step])
            for k in range(start, end):
                write(sums, k, spread(reading.signs[k]) * read(values, reading.z[k]))
        for lane in range(used):
            row = out[tile.rows[lane]]
            for k in range(len(sums)):
                row[reading.positions[k]] += sums[k, lane]
