"""Tiles: the pieces of a batch of states that compiled code works on, inside the cache.

States are stored as (rows, 2, 2^n): real parts, then imaginary parts. Choose some *local* qubits.
A *fibre* is one row with fixed values of the other qubits, and a tile holds `LANES` fibres side
by side. So the same code is vectorised across rows where states are small, and within a state
where they are large.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from qkern.compiled import entry, in_threads, inner
from qkern.compiled.lanes import LANES, put, read, write

LOCAL_QUBITS = 10  # A tile then takes 128 KB.
_LANE_QUBITS = LANES.bit_length() - 1
_LINE = 8  # amplitudes in a cache line


class Tiling(NamedTuple):
    """An amplitude's index in its state is one of ``inside`` plus one of ``outside``."""

    inside: np.ndarray
    outside: np.ndarray


class Tile(NamedTuple):
    amplitudes: np.ndarray  # (2^local, 2, LANES)
    rows: np.ndarray  # one for each lane
    starts: np.ndarray  # each lane's entry of `Tiling.outside`


def choose_local(needed: Collection[int], n_qubits: int, width: int = LOCAL_QUBITS) -> list[int]:
    """The needed qubits, with as many more as fill a tile.

    In a large state the lowest qubits are left to the lanes if they can be, since the lanes are
    then neighbours in memory and are copied together.
    """
    is_large = n_qubits >= width + _LANE_QUBITS - 1
    lowest = _LANE_QUBITS if is_large and min(needed, default=0) >= _LANE_QUBITS else 0
    spare = [qubit for qubit in range(lowest, n_qubits) if qubit not in needed]
    return sorted([*needed, *spare[: max(0, width - len(needed))]])


def make_tiling(local: list[int], n_qubits: int) -> Tiling:
    def indices(qubits: list[int]) -> np.ndarray:
        values = np.zeros(1, np.uint64)
        for qubit in qubits:
            values = np.concatenate([values, values + (1 << qubit)])
        return values

    return Tiling(indices(local), indices([q for q in range(n_qubits) if q not in local]))


def by_whole_rows(
    work: Callable[[int, int], None], tiling: Tiling, rows: int, steps: float
) -> None:
    """Call ``work(first, stop)`` on runs of fibres, in threads that never share a row's sums."""
    per_row = len(tiling.outside)
    batch = max(per_row, LANES)
    in_threads(
        lambda first, stop: work(first * batch, min(stop * batch, rows * per_row)),
        -(-rows * per_row // batch),
        steps,
    )


@entry
def new_tile(tiling: Tiling) -> Tile:
    size = len(tiling.inside) * 2 * LANES
    memory = np.empty(size + _LINE)
    # Start the tile on a cache line.
    skip = -(memory.ctypes.data // np.uint64(8)) % np.uint64(_LINE)
    amplitudes = memory[skip:][:size].reshape(len(tiling.inside), 2, LANES)
    return Tile(amplitudes, np.empty(LANES, np.uint64), np.empty(LANES, np.uint64))


@inner
def next_subset(subset: int, bits: int) -> int:
    """The next larger subset of some bits, or -1 after the last."""
    return -1 if subset == bits else (subset - bits) & bits


@inner
def _is_run(tile: Tile) -> bool:
    """Whether the lanes are neighbours in one state, so that they can be copied together."""
    first, last = tile.starts[0], tile.starts[LANES - 1]
    return tile.rows[0] == tile.rows[LANES - 1] and first % LANES == 0 and last - first == LANES - 1


@inner
def load(tile: Tile, states: np.ndarray, tiling: Tiling, first: int, stop: int) -> int:
    """Load the fibres from ``first`` on, and return how many. A lone state serves every row."""
    inside, outside = tiling
    for lane in range(LANES):
        fibre = min(first + lane, stop - 1)
        tile.rows[lane] = fibre // len(outside)
        tile.starts[lane] = outside[fibre % len(outside)]
    last_row = np.uint64(len(states) - 1)
    if _is_run(tile):
        row = min(tile.rows[0], last_row)
        real, imaginary = states[row, 0], states[row, 1]
        for z in range(len(inside)):
            at = (tile.starts[0] + inside[z]) // np.uint64(LANES)
            put(tile.amplitudes, z, (read(real, at), read(imaginary, at)))
    else:
        for line in range(0, len(inside), _LINE):
            for lane in range(LANES):
                row, start = min(tile.rows[lane], last_row), tile.starts[lane]
                for z in range(np.uint64(line), np.uint64(min(line + _LINE, len(inside)))):
                    tile.amplitudes[z, 0, lane] = states[row, 0, start + inside[z]]
                    tile.amplitudes[z, 1, lane] = states[row, 1, start + inside[z]]
    return min(LANES, stop - first)


@inner
def store(tile: Tile, states: np.ndarray, tiling: Tiling, used: int) -> None:
    inside = tiling.inside
    if _is_run(tile):
        for part in range(2):
            plane = states[tile.rows[0], part]
            for z in range(len(inside)):
                at = (tile.starts[0] + inside[z]) // np.uint64(LANES)
                write(plane, at, read(tile.amplitudes, 2 * z + part))
        return
    for line in range(0, len(inside), _LINE):
        for lane in range(used):
            row, start = tile.rows[lane], tile.starts[lane]
            for z in range(np.uint64(line), np.uint64(min(line + _LINE, len(inside)))):
                states[row, 0, start + inside[z]] = tile.amplitudes[z, 0, lane]
                states[row, 1, start + inside[z]] = tile.amplitudes[z, 1, lane]
