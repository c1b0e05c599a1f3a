"""The backward pass: undo a stage on states and adjoints, reading off each angle's derivative.

A gate ``I + (exp(i a) - 1) P`` has the derivative ``i P`` times itself. So just after it, the
loss's derivative in ``a`` is ``-2 Im <adjoint|P|state>``.
"""

import numpy as np

from qkern.compiled import entry, inner
from qkern.compiled.lanes import LANES, Complex, Real, dot, get, lane, read, spread, write
from qkern.engines.statevector.sweep import PHASE, Stage, collect, mix, multiply, new_work, tabulate
from qkern.engines.statevector.tiles import Tile, load, new_tile, next_subset, store


@inner
def _slope(adjoint: Complex, state: Complex) -> Real:
    """``-2 Im(conj(adjoint) state)``."""
    return spread(2.0) * (adjoint[1] * state[0] - adjoint[0] * state[1])


@inner
def _turn_slope(states: np.ndarray, adjoints: np.ndarray, stage: Stage, index: int, k: int) -> Real:
    upper, lower, P = stage.operations[index, 0], stage.operations[index, 1], stage.projectors[k]
    total = zero = spread(0.0)
    p00, p11 = (spread(P[0]), zero), (spread(P[1]), zero)
    p01, p10 = (spread(P[2]), spread(P[3])), (spread(P[2]), spread(-P[3]))
    others, z = (len(states) - 1) & ~(upper | lower), 0
    while z >= 0:
        u, v = get(states, z | upper), get(states, z | lower)
        first = _slope(get(adjoints, z | upper), dot(p00, u, p01, v))
        total = total + (first + _slope(get(adjoints, z | lower), dot(p10, u, p11, v)))
        z = next_subset(z, others)
    return total


@inner
def _monomial_slopes(states: np.ndarray, adjoints: np.ndarray, out: np.ndarray) -> None:
    """For each set of bits, the slope of a phase on all the amplitudes that have those bits."""
    for z in range(len(states)):
        write(out, z, _slope(get(adjoints, z), get(states, z)))
    bit = 1
    while bit < len(states):
        for start in range(0, len(states), 2 * bit):
            for z in range(start, start + bit):
                write(out, z, read(out, z) + read(out, z + bit))
        bit *= 2


@inner
def _record(row: np.ndarray, tile: Tile, used: int, mask: int, slopes: Real) -> None:
    """Add to a node's gradient, for the lanes whose other qubits include ``mask``."""
    for index in range(used):
        if tile.starts[index] & mask == mask:
            row[tile.rows[index]] += lane(slopes, index)


@entry
def unsweep(
    states: np.ndarray,
    adjoints: np.ndarray,
    stage: Stage,
    opposite: np.ndarray,
    trainable: np.ndarray,
    gradient: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Undo a stage on the fibres ``first`` to ``stop``, given the ``opposite`` of its angles.

    Adds to ``gradient``, (nodes, rows), at the nodes that are ``trainable``.
    """
    state, adjoint = new_tile(stage.tiling), new_tile(stage.tiling)
    table, work = new_tile(stage.tiling).amplitudes, new_work(stage.tiling)
    for fibre in range(first, stop, LANES):
        used = load(state, states, stage.tiling, fibre, stop)
        load(adjoint, adjoints, stage.tiling, fibre, stop)
        for index in range(len(stage.operations) - 1, -1, -1):
            upper, _, start, end = stage.operations[index]
            summed = False
            for k in range(end - 1, start - 1, -1):
                node, mask = stage.nodes[k], stage.monomials[k, 1]
                if trainable[node] and upper == PHASE:
                    if not summed:
                        _monomial_slopes(state.amplitudes, adjoint.amplitudes, table)
                        summed = True
                    slopes = spread(stage.projectors[k, 0]) * read(table, stage.monomials[k, 2])
                    _record(gradient[node], state, used, mask, slopes)
                elif trainable[node]:
                    slopes = _turn_slope(state.amplitudes, adjoint.amplitudes, stage, index, k)
                    _record(gradient[node], state, used, mask, slopes)
                if upper != PHASE:
                    mix(state, stage, index, k, k + 1, opposite, work)
                    mix(adjoint, stage, index, k, k + 1, opposite, work)
            if upper == PHASE:
                collect(state, stage, index, opposite, work)
                tabulate(work, table)
                multiply(state.amplitudes, table)
                multiply(adjoint.amplitudes, table)
        store(state, states, stage.tiling, used)
        store(adjoint, adjoints, stage.tiling, used)
