"""Expectations of many Pauli strings at once.

Write a string as ``i^y X^x Z^z``, for bit masks x and z that share y bits. Its expectation is

    i^y sum_k (-1)^(z . k) conj(psi[k ^ x]) psi[k],

so one pass over a state and one Walsh-Hadamard transform serve all strings with the same x. The
sum is real for even y and imaginary for odd y, so a single real transform of Re + Im gives both.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from qkern.compiled import entry, in_threads, inner
from qkern.compiled.lanes import LANES, get, read, spread, write
from qkern.engines.statevector.tiles import (
    LOCAL_QUBITS,
    Tiling,
    choose_local,
    load,
    make_tiling,
    new_tile,
    next_subset,
)
from qkern.errors import InputError


class _Reading(NamedTuple):
    """The strings that are measured on one tiling, in families that share their x."""

    tiling: Tiling
    families: (
        np.ndarray
    )  # (x, the bits that any of its strings acts on, x among those, start, stop)
    z: np.ndarray  # of each string, among its family's bits; rising within a family
    signs: np.ndarray
    positions: np.ndarray  # in the caller's list


def measure(states: np.ndarray, paulis: tuple[str, ...], out: np.ndarray) -> None:
    """Add the expectations to ``out``, of shape (rows, paulis)."""
    for reading in _plan(paulis, states.shape[2].bit_length() - 1):
        # Threads get whole rows, so that no two of them add to one sum.
        steps = states.size * len(reading.families)
        in_threads(partial(_measure, states, reading, out), len(states), steps)


@lru_cache(maxsize=16)
def _plan(paulis: tuple[str, ...], n_qubits: int) -> list[_Reading]:
    for label in paulis:
        if len(label) != n_qubits or label.strip("IXYZ"):
            raise InputError(f"{label!r} is not a string of {n_qubits} of the letters I, X, Y, Z.")
    letters = np.array(paulis, f"U{n_qubits}").view("U1").reshape(-1, n_qubits)[:, ::-1]
    x, z = np.isin(letters, ["X", "Y"]), np.isin(letters, ["Z", "Y"])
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
    while local.sum() < min(LOCAL_QUBITS, len(local)):
        missing = support & ~local
        local[np.argmax(0.1 ** missing.sum(axis=1) @ missing - local)] = True
    return np.flatnonzero(local).tolist()


def _tabulate(x: np.ndarray, z: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, ...]:
    def as_mask(bits: np.ndarray) -> np.ndarray:
        return bits @ (1 << np.arange(bits.shape[-1]))

    order = np.lexsort((as_mask(z), as_mask(x)))
    x, z = x[order], z[order]
    starts = np.unique(as_mask(x), return_index=True)[1]
    families, compact = [], []
    for start, stop in zip(starts, [*starts[1:], len(x)], strict=True):
        kept = x[start] | z[start:stop].any(axis=0)
        families.append((as_mask(x[start]), as_mask(kept), as_mask(x[start, kept]), start, stop))
        compact.append(as_mask(z[start:stop, kept]))
    signs = np.array([1.0, -1.0, -1.0, 1.0])[(x & z).sum(axis=1) % 4]
    return np.array(families), np.concatenate(compact), signs, positions[order]


@inner
def _correlate(amplitudes: np.ndarray, x: int, kept: int, compact_x: int, out: np.ndarray) -> int:
    """Write Re + Im of ``conj(psi[k ^ x]) psi[k]``, summed over the bits that are not kept."""
    others, k, size = (len(amplitudes) - 1) & ~kept, 0, 0
    while k >= 0:
        if k <= k ^ x:  # the term for k ^ x is this one's conjugate
            real, imaginary, rest = spread(0.0), spread(0.0), 0
            while rest >= 0:
                u, v = get(amplitudes, (k ^ x) | rest), get(amplitudes, k | rest)
                real = real + (u[0] * v[0] + u[1] * v[1])
                imaginary = imaginary + (u[0] * v[1] - u[1] * v[0])
                rest = next_subset(rest, others)
            write(out, size, real + imaginary)
            write(out, size ^ compact_x, real - imaginary)
        k, size = next_subset(k, kept), size + 1
    return size


@inner
def _transform(values: np.ndarray, size: int, wanted: np.ndarray) -> None:
    """A Walsh-Hadamard transform that skips the halves with none of the rising ``wanted``."""
    half = size // 2
    while half:
        done = -1
        for z in wanted:
            start = z & ~(2 * half - 1)
            if start != done:
                for k in range(start, start + half):
                    low, high = read(values, k), read(values, k + half)
                    write(values, k, low + high)
                    write(values, k + half, low - high)
                done = start
        half //= 2


@entry
def _measure(states: np.ndarray, reading: _Reading, out: np.ndarray, first: int, stop: int) -> None:
    """Add the reading's expectations for the rows ``first`` to ``stop``, fibre by fibre."""
    tile, values = new_tile(reading.tiling), new_tile(reading.tiling).amplitudes.reshape(-1, LANES)
    per_row = len(reading.tiling.outside)
    for fibre in range(first * per_row, stop * per_row, LANES):
        used = load(tile, states, reading.tiling, fibre, stop * per_row)
        for family in range(len(reading.families)):
            x, kept, compact_x, start, end = reading.families[family]
            size = _correlate(tile.amplitudes, x, kept, compact_x, values)
            _transform(values, size, reading.z[start:end])
            for k in range(start, end):
                sign, z, position = reading.signs[k], reading.z[k], reading.positions[k]
                for lane in range(used):
                    out[tile.rows[lane], position] += sign * values[z, lane]
