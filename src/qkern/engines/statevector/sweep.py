"""The compiled loops that apply one stage of a program to tiles."""

import math
from typing import NamedTuple

import numpy as np

from qkern.compiled import entry, inner
from qkern.compiled.lanes import (
    LANES,
    Complex,
    dot,
    get,
    put,
    read,
    spread,
    times,
    total,
    write,
)
from qkern.engines.statevector.tiles import Tile, Tiling, load, new_tile, next_subset, store

PHASE = -1
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in reversed(range(12)))
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(12)))


class Stage(NamedTuple):
    """Operations on one tiling. Each owns the rows ``start`` to ``stop`` of the other tables."""

    tiling: Tiling
    operations: np.ndarray  # (level 0 or PHASE, level 1, start, stop); levels are tile indices
    nodes: np.ndarray  # the angle of each turn or term
    # A turn has P00, P11, Re P01 and Im P01 here, and a term has its multiple.
    projectors: np.ndarray
    # A term has its `slot` here, and the masks of its other and its local bits.
    monomials: np.ndarray


def slot(bits: list[int]) -> int:
    """Number the monomials in at most two local bits: 1, z0, z1, z1 z0, z2, z2 z0, z2 z1 ..."""
    if not bits:
        return 0
    top = max(bits)
    return 1 + top * (top + 1) // 2 + (1 + min(bits) if len(bits) == 2 else 0)


@inner
def _unit(angles: np.ndarray, index: int) -> Complex:
    """Compute exp(i a) for ``a = angles[index]``, as the square of the series for a / 2 mod pi."""
    for lane in range(LANES):
        turns = angles[index, lane] * (0.5 / math.pi)
        angles[index, lane] = (turns - np.rint(turns)) * math.pi
    half = read(angles, index)
    square, cos, sin = half * half, spread(0.0), spread(0.0)
    for k in range(len(_COSINE)):
        cos = cos * square + spread(_COSINE[k])
        sin = sin * square + spread(_SINE[k])
    return times((cos, sin * half), (cos, sin * half))


@inner
def mix(
    tile: Tile,
    stage: Stage,
    index: int,
    start: int,
    stop: int,
    angles: np.ndarray,
    work: np.ndarray,
) -> None:
    """Multiply out some of a mix's turns to [[a, b], [c, d]], and apply that to each pair."""
    upper, lower = stage.operations[index, 0], stage.operations[index, 1]
    one, zero = spread(1.0), spread(0.0)
    a, b, c, d = (one, zero), (zero, zero), (zero, zero), (one, zero)
    for k in range(start, stop):
        for lane in range(LANES):
            work[0, lane] = angles[stage.nodes[k], tile.rows[lane]]
        cos, sin = _unit(work, 0)
        w, P = (cos - one, sin), stage.projectors[k]
        t00 = one + w[0] * spread(P[0]), w[1] * spread(P[0])
        t11 = one + w[0] * spread(P[1]), w[1] * spread(P[1])
        t01 = times(w, (spread(P[2]), spread(P[3])))
        t10 = times(w, (spread(P[2]), spread(-P[3])))
        a, c = dot(t00, a, t01, c), dot(t10, a, t11, c)
        b, d = dot(t00, b, t01, d), dot(t10, b, t11, d)
    amplitudes, z = tile.amplitudes, 0
    others = (len(amplitudes) - 1) & ~(upper | lower)
    while z >= 0:
        u, v = get(amplitudes, z | upper), get(amplitudes, z | lower)
        put(amplitudes, z | upper, dot(a, u, b, v))
        put(amplitudes, z | lower, dot(c, u, d, v))
        z = next_subset(z, others)


@inner
def collect(tile: Tile, stage: Stage, index: int, angles: np.ndarray, out: np.ndarray) -> None:
    """Sum a phase's terms into each lane's coefficient of each monomial in the local bits."""
    for monomial in range(len(out)):
        write(out, monomial, spread(0.0))
    for k in range(stage.operations[index, 2], stage.operations[index, 3]):
        monomial, mask = stage.monomials[k, 0], stage.monomials[k, 1]
        multiple, node = stage.projectors[k, 0], stage.nodes[k]
        for lane in range(LANES):
            if tile.starts[lane] & mask == mask:
                out[monomial, lane] += multiple * angles[node, tile.rows[lane]]


@inner
def _factor(coefficients: np.ndarray, monomial: int) -> Complex:
    """Do what `_unit` does, but skip the series for a pair of qubits that has no term."""
    values = read(coefficients, monomial)
    if total(values * values) == 0:
        return spread(1.0), spread(0.0)
    return _unit(coefficients, monomial)


@inner
def tabulate(coefficients: np.ndarray, table: np.ndarray) -> None:
    """Write exp(i phi(z)), for phi quadratic in the bits of z, with one sine for each monomial.

    The table doubles for each bit j. Its new half is the old one times exp(i (phi(z + 2^j) -
    phi(z))), whose exponent is linear in z, so that this factor is built by doubling too.
    """
    put(table, 0, _unit(coefficients, 0))
    size, monomial = 1, 1
    while size < len(table):
        put(table, size, _unit(coefficients, monomial))
        filled, monomial = 1, monomial + 1
        while filled < size:
            factor = _factor(coefficients, monomial)
            for z in range(size, size + filled):
                put(table, z + filled, times(get(table, z), factor))
            filled, monomial = 2 * filled, monomial + 1
        for z in range(size):
            put(table, size + z, times(get(table, size + z), get(table, z)))
        size *= 2


@inner
def multiply(amplitudes: np.ndarray, table: np.ndarray) -> None:
    for z in range(len(amplitudes)):
        put(amplitudes, z, times(get(amplitudes, z), get(table, z)))


@entry
def new_work(tiling: Tiling) -> np.ndarray:
    """Room for one number in each lane for each `slot`."""
    bits = int(math.log2(len(tiling.inside)) + 0.5)
    return np.empty((1 + bits * (bits + 1) // 2, LANES))


@entry
def sweep(
    source: np.ndarray, target: np.ndarray, stage: Stage, angles: np.ndarray, first: int, stop: int
) -> None:
    """Apply a stage to the tiles ``first`` to ``stop``. ``angles`` has shape (nodes, rows)."""
    tile, table = new_tile(stage.tiling), new_tile(stage.tiling).amplitudes
    work = new_work(stage.tiling)
    for number in range(first, stop):
        used = load(
            tile, source, stage.tiling, number * LANES, len(target) * len(stage.tiling.outside)
        )
        for index in range(len(stage.operations)):
            upper, _, start, end = stage.operations[index]
            if upper == PHASE:
                collect(tile, stage, index, angles, work)
                tabulate(work, table)
                multiply(tile.amplitudes, table)
            else:
                mix(tile, stage, index, start, end, angles, work)
        store(tile, target, stage.tiling, used)
