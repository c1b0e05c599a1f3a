"""Run a program's stages on the card."""

from functools import lru_cache
from typing import NamedTuple

import cupy
import numpy as np

from qkern.circuits import Program
from qkern.engines.gpu import sweep
from qkern.engines.statevector import simulation
from qkern.engines.statevector.passes import split_prefix
from qkern.engines.statevector.stages import make_stages
from qkern.engines.statevector.sweep import PHASE, Stage

_LOWEST_QUBITS = 2  # With these in every tile, memory is read in runs of four amplitudes.


class _CardStage(NamedTuple):
    """A `Stage` as the card reads it."""

    inside: np.ndarray
    outside: np.ndarray
    operations: np.ndarray  # A phase has its number among the phases as its second level.
    nodes: np.ndarray
    projectors: np.ndarray
    cells: np.ndarray  # each term's high and low bit in its phase's form


def simulate(program: Program, X: np.ndarray, weights: np.ndarray, dtype: np.dtype) -> cupy.ndarray:
    """The states, each up to a phase, of shape (rows, 2^n)."""
    if program.amplitudes:  # They are real, and no larger than the rows.
        return cupy.asarray(simulation.simulate(program, X, weights)[:, 0], dtype)
    prefix, rest = compile_stages(program, shared_weights=weights.ndim == 1)
    angles = cupy.ascontiguousarray(cupy.asarray(program.graph.evaluate(X, weights)).T)
    shared = cupy.zeros((1, 1 << program.n_qubits), dtype)
    shared[0, 0] = 1
    _run(prefix, shared, shared, angles[:1])
    states = cupy.empty((len(X), 1 << program.n_qubits), dtype)
    _run(rest, shared, states, angles)
    return states


def table_bytes(program: Program, *, shared_weights: bool) -> int:
    """The memory that a row's angles take, with the matrices, forms and tables of two stages."""
    _, rest = compile_stages(program, shared_weights=shared_weights)
    each_phase = 8 * program.n_qubits**2 + 16 * len(rest[0].inside)
    largest = max(64 * len(stage.operations) + each_phase * _count_phases(stage) for stage in rest)
    return 16 * len(program.graph.nodes) + 2 * largest


def _run(
    stages: list[_CardStage], source: cupy.ndarray, target: cupy.ndarray, angles: cupy.ndarray
) -> None:
    rows, n_qubits = len(target), target.shape[1].bit_length() - 1
    for stage in stages:
        inside, outside, operations, nodes, projectors, cells = map(cupy.asarray, stage)
        matrices = cupy.empty((rows, len(operations), 4), target.dtype)
        forms = cupy.zeros((rows, _count_phases(stage), n_qubits, n_qubits))
        tables = cupy.empty((rows, _count_phases(stage), len(inside)), target.dtype)
        evaluate = sweep.evaluate[_threads(rows * len(operations))]
        evaluate(operations, nodes, projectors, cells, angles, matrices, forms)
        tabulate = sweep.tabulate[_threads(tables.size)]
        tabulate(forms.reshape(-1, n_qubits, n_qubits), tables.reshape(-1, len(inside)))
        apply = sweep.sweep_for(target.dtype)[rows * len(outside), sweep.THREADS]
        apply(source, target, inside, outside, operations, matrices, forms, tables)
        source = target


def _threads(count: int) -> tuple[int, int]:
    """Enough blocks for so many threads, and the size of a block."""
    return count // sweep.THREADS + 1, sweep.THREADS


@lru_cache(maxsize=32)
def compile_stages(program: Program, *, shared_weights: bool) -> list[list[_CardStage]]:
    """The stages of the prefix, which runs once, and those of the rest."""
    shape = program.n_qubits, sweep.TILE_QUBITS, _LOWEST_QUBITS
    return [
        [_for_card(stage) for stage in make_stages(gates, *shape)]
        for gates in split_prefix(program, shared_weights=shared_weights)
    ]


def _for_card(stage: Stage) -> _CardStage:
    inside, outside = stage.tiling
    operations = stage.operations.astype(np.int32)
    is_phase = operations[:, 0] == PHASE
    operations[is_phase, 1] = np.arange(is_phase.sum())
    _, other_bits, local_bits = stage.monomials.T
    positions = np.searchsorted(outside, other_bits) * len(inside) + local_bits.astype(int)
    cells = [(at.bit_length() - 1, (at & -at).bit_length() - 1) for at in positions.tolist()]
    return _CardStage(
        inside=inside.astype(np.int32),
        outside=outside.astype(np.int32),
        operations=operations,
        nodes=stage.nodes.astype(np.int32),
        projectors=stage.projectors,
        cells=np.array(cells, np.int32).reshape(-1, 2),
    )


def _count_phases(stage: _CardStage) -> int:
    return int(np.count_nonzero(stage.operations[:, 0] == PHASE))
