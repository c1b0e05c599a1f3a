"""The kernels that apply one stage of a program on the card.

States are complex, of shape (rows, 2^n). A block of threads loads one tile into its shared memory,
applies all of the stage's operations there, and stores it. So a stage is one pass over the states.

An amplitude's *position* has the tile's qubits as its low bits, and the tile's number as the rest.
A phase is a quadratic form in those bits, held as a lower triangle. Its terms within the tile make
one table for all tiles. The others are linear in the low bits, and take two short tables a tile.
"""

from functools import cache
from typing import Any

import cupy
import numpy as np
from cupyx import jit

from qkern.engines.gpu.card import rawkernel
from qkern.engines.statevector.sweep import PHASE

TILE_QUBITS = 11  # A tile then takes 32 KB, and every card gives a block 48 KB.
THREADS = 128
_LOW_BITS = 5
_LOWS = 1 << _LOW_BITS
# CuPy would compile Python's own numbers in single precision.
_ZERO, _ONE, _I = np.complex128(0), np.complex128(1), np.complex128(1j)

type Array = Any  # CuPy's, as a kernel sees it


@rawkernel(device=True)
def _task() -> int:
    """The thread's number among all blocks, which may pass 32 bits."""
    return np.int64(jit.blockIdx.x) * THREADS + jit.threadIdx.x


@rawkernel()
def evaluate(
    operations: Array,
    nodes: Array,
    projectors: Array,
    cells: Array,
    angles: Array,
    matrices: Array,
    forms: Array,
) -> None:
    """Work out each row's matrix for each mix, and its form for each phase, in a thread each.

    ``angles`` has the shape (rows, nodes), and ``forms`` starts as zeros.
    """
    task = _task()
    if task >= len(angles) * len(operations):
        return
    row, index = task // len(operations), task % len(operations)
    start, stop = operations[index, 2], operations[index, 3]
    if operations[index, 0] == PHASE:
        form = forms[row, operations[index, 1]]
        for k in range(start, stop):
            form[cells[k, 0], cells[k, 1]] += projectors[k, 0] * angles[row, nodes[k]]
        return
    a, b, c, d = _ONE, _ZERO, _ZERO, _ONE
    for k in range(start, stop):
        w = cupy.exp(_I * angles[row, nodes[k]]) - _ONE
        t00, t11 = _ONE + w * projectors[k, 0], _ONE + w * projectors[k, 1]
        t01 = w * (projectors[k, 2] + _I * projectors[k, 3])
        t10 = w * (projectors[k, 2] - _I * projectors[k, 3])
        a, c = t00 * a + t01 * c, t10 * a + t11 * c
        b, d = t00 * b + t01 * d, t10 * b + t11 * d
    matrix = matrices[row, index]
    matrix[0] = a
    matrix[1] = b
    matrix[2] = c
    matrix[3] = d


@rawkernel()
def tabulate(forms: Array, tables: Array) -> None:
    """Write each phase's factors on the first tile, in a thread each. All tiles share those.

    The shapes are (phases, n, n) and (phases, a tile's amplitudes).
    """
    task = _task()
    if task >= tables.size:
        return
    phase, z = task // tables.shape[1], task % tables.shape[1]
    angle = np.float64(0)
    for high in range(TILE_QUBITS):
        for low in range(high + 1):
            if z >> high & z >> low & 1:
                angle += forms[phase, high, low]
    tables[phase, z] = cupy.exp(_I * angle)


@rawkernel(device=True)
def _place(z: int) -> int:
    """Where a tile keeps amplitude z, so that a mix of low qubits still uses all memory banks.

    It is linear: the place of ``y ^ z`` is that of y, exclusive-or that of z.
    """
    return z ^ (z >> 3 & 1) * 7 ^ (z >> 4 & 1) * 5


@rawkernel(device=True)
def _mix(tile: Array, size: int, upper: int, lower: int, matrix: Array, thread: int) -> None:
    a, b, c, d = matrix[0], matrix[1], matrix[2], matrix[3]
    low = (upper | lower) & -(upper | lower)
    high = (upper | lower) ^ low  # zero for a mix of one qubit
    jit.syncthreads()
    for pair in range(thread, size >> (2 if high else 1), THREADS):
        z = pair + (pair & -low)  # This moves the bits from there on up by one.
        z = _place(z + (z & -high))
        first, second = z ^ _place(upper), z ^ _place(lower)
        u, v = tile[first], tile[second]
        tile[first] = a * u + b * v
        tile[second] = c * u + d * v


@rawkernel(device=True)
def _find_slopes(slopes: Array, form: Array, number: int, thread: int) -> None:
    """What each bit adds to a phase beyond its table, given the tile's number."""
    for low in range(thread, np.int32(len(form)), THREADS):
        slope = np.float64(0)
        for high in range(max(low, TILE_QUBITS), np.int32(len(form))):
            if number >> (high - TILE_QUBITS) & 1:
                slope += form[high, low]
        slopes[low] = slope


@rawkernel(device=True)
def _find_factors(factors: Array, slopes: Array, n_qubits: int, number: int, thread: int) -> None:
    """The slopes' factor for each value of the tile's low bits, and then of its high bits."""
    for entry in range(thread, _LOWS + (1 << TILE_QUBITS) // _LOWS, THREADS):
        position = entry if entry < _LOWS else (number << TILE_QUBITS) + (entry - _LOWS) * _LOWS
        angle = np.float64(0)
        for bit in range(n_qubits):
            if position >> bit & 1:
                angle += slopes[bit]
        factors[entry] = cupy.exp(_I * angle)


@rawkernel(device=True)
def _shift(tile: Array, size: int, table: Array, factors: Array, thread: int) -> None:
    for z in range(thread, size, THREADS):
        factor = factors[z & (_LOWS - 1)] * factors[_LOWS + (z >> _LOW_BITS)]
        tile[_place(z)] *= table[z] * factor


@cache
def sweep_for(dtype: np.dtype) -> Any:
    """The kernel for amplitudes of one precision, which its shared memory is declared with."""

    @rawkernel()
    def sweep(
        source: Array,
        target: Array,
        inside: Array,
        outside: Array,
        operations: Array,
        matrices: Array,
        forms: Array,
        tables: Array,
    ) -> None:
        """Apply a stage, with a block for each tile of each row. A lone source serves every row."""
        tile = jit.shared_memory(dtype, 1 << TILE_QUBITS)
        slopes = jit.shared_memory(np.float64, 32)
        factors = jit.shared_memory(dtype, _LOWS + (1 << TILE_QUBITS) // _LOWS)
        thread, block = np.int32(jit.threadIdx.x), np.int32(jit.blockIdx.x)
        size, n_tiles = np.int32(len(inside)), np.int32(len(outside))
        row, number = block // n_tiles, block & (n_tiles - 1)
        start = outside[number]
        before, after = source[min(row, len(source) - 1)], target[row]
        # Unrolled, the loads all wait together. Copies of a small state fill the rest of the tile.
        for first in jit.range(0, 1 << TILE_QUBITS, THREADS, unroll=True):
            tile[_place(first + thread)] = before[start + inside[(first + thread) & (size - 1)]]
        for index in range(np.int32(len(operations))):
            upper, lower = operations[index, 0], operations[index, 1]
            if upper == PHASE:
                form = forms[row, lower]
                _find_slopes(slopes, form, number, thread)
                jit.syncthreads()
                _find_factors(factors, slopes, np.int32(len(form)), number, thread)
                jit.syncthreads()
                _shift(tile, size, tables[row, lower], factors, thread)
            else:
                _mix(tile, size, upper, lower, matrices[row, index], thread)
        jit.syncthreads()
        for z in range(thread, size, THREADS):
            after[start + inside[z]] = tile[_place(z)]

    return sweep
