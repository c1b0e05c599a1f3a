"""Compile a program once, and run it on batches of rows."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from qkern.circuits import Instruction, Program
from qkern.circuits.graph import Gradient
from qkern.circuits.program import Layout
from qkern.compiled import in_threads
from qkern.compiled.lanes import LANES
from qkern.engines.statevector.adjoint import unsweep
from qkern.engines.statevector.passes import (
    Mix,
    Operation,
    fuse,
    into_stages,
    is_diagonal,
    split_prefix,
)
from qkern.engines.statevector.sweep import PHASE, Stage, slot, sweep
from qkern.engines.statevector.tiles import LOCAL_QUBITS, by_whole_rows, choose_local, make_tiling


class _Plan(NamedTuple):
    prefix: list[Stage]  # the same for every row, so it runs once
    rest: list[Stage]
    inverse: list[Stage] | None  # undoes the rest at opposite angles, if that has no weights


def simulate(
    program: Program, X: np.ndarray, weights: np.ndarray, start: np.ndarray | None = None
) -> np.ndarray:
    """The states, each up to a phase, as (rows, 2, 2^n): real parts, then imaginary parts.

    A program in which every qubit's first gate depends on the row can go on from ``start``.
    """
    plan = _compile(program, shared_weights=weights.ndim == 1)
    angles = program.graph.evaluate(X, weights)
    if program.amplitudes:
        return _written(angles[list(program.amplitudes)].T)
    states = np.empty((len(X), 2, 1 << program.n_qubits))
    source = _shared_state(plan, program.n_qubits, angles) if start is None else start
    _run(plan.rest, source, states, angles)
    return states


def differentiate(
    program: Program,
    X: np.ndarray,
    weights: np.ndarray,
    states: np.ndarray,
    adjoints: np.ndarray,
    by_rows: bool,
) -> Gradient:
    """The gradient of a loss whose differential is ``2 Re <adjoint|d state>``.

    One backward pass serves every shared weight, and with ``by_rows`` every feature too. The rows'
    adjoints are added up before the prefix, which is therefore walked once. ``adjoints`` is
    overwritten.
    """
    plan, angles = _compile(program, shared_weights=True), program.graph.evaluate(X, weights)
    gradient, opposite = np.zeros(angles.shape), -angles
    wanted = program.varying_nodes if by_rows else program.trainable_nodes

    def run_back(stages: list[Stage], states: np.ndarray, adjoints: np.ndarray) -> None:
        for stage in reversed(stages):
            work = partial(unsweep, states, adjoints, stage, opposite, wanted, gradient)
            by_whole_rows(
                work, stage.tiling, len(states), states.size * (4 + len(stage.operations))
            )

    if program.amplitudes:
        nodes = list(program.amplitudes)
        np.add.at(gradient, nodes, _unwritten(angles[nodes].T, states[:, 0], adjoints[:, 0]).T)
    elif by_rows or plan.inverse is None:
        run_back(plan.rest, states.copy(), adjoints)
    else:
        _run(plan.inverse, adjoints, adjoints, opposite)
    if program.n_weights:
        shared = _shared_state(plan, program.n_qubits, angles)
        run_back(plan.prefix, shared, adjoints.sum(axis=0, keepdims=True))
    return program.graph.pull_back(angles, gradient, X.shape[1], program.n_weights)


def seconds_to_simulate(layout: Layout, rows: int) -> float:
    """A rough time on one core, which is found without compiling the program."""
    mixes = sum(1 for name, _ in layout.gates if not is_diagonal(name))
    each_row = 2.0**layout.n_qubits * (8e-9 + 3.3e-10 * mixes) + 1e-8 * len(layout.gates)
    return 1e-4 + rows * each_row


def _unwritten(amplitudes: np.ndarray, real: np.ndarray, adjoints: np.ndarray) -> np.ndarray:
    """The gradient on amplitudes that `_written` normalised. At a row of zeros it is zero."""
    norms = np.vecdot(amplitudes, real)
    across = adjoints - real * np.vecdot(real, adjoints)[:, None]
    return 2 * across / np.where(norms > 0, norms, np.inf)[:, None]


def _written(amplitudes: np.ndarray) -> np.ndarray:
    """Normalised states. Scaling comes before squaring, so no tiny or huge feature is lost."""
    states = np.zeros((len(amplitudes), 2, amplitudes.shape[1]))
    real = states[:, 0]
    real[:] = amplitudes
    real[~real.any(axis=1), 0] = 1.0
    real /= np.abs(real).max(axis=1, keepdims=True)
    real /= np.sqrt(np.vecdot(real, real))[:, None]
    return states


def _shared_state(plan: _Plan, n_qubits: int, angles: np.ndarray) -> np.ndarray:
    state = np.zeros((1, 2, 1 << n_qubits))
    state[0, 0, 0] = 1.0
    _run(plan.prefix, state, state, angles)
    return state


def _run(stages: list[Stage], source: np.ndarray, target: np.ndarray, angles: np.ndarray) -> None:
    for stage in stages:
        tiles = math.ceil(len(target) * len(stage.tiling.outside) / LANES)
        steps = target.size * (4 + len(stage.operations)) / 2
        in_threads(partial(sweep, source, target, stage, angles), tiles, steps)
        source = target


@lru_cache(maxsize=128)
def _compile(program: Program, *, shared_weights: bool) -> _Plan:
    varying = ["feature"] if shared_weights else ["feature", "weight"]
    (prefix, rest), n = split_prefix(program, *varying), program.n_qubits
    # The prefix has one row, so once that is worth more stages, three qubits make up its lanes.
    narrow = min(LOCAL_QUBITS, n - 3) if n > 7 else LOCAL_QUBITS
    is_fixed = program.n_weights and not any(program.trainable_nodes[gate.node] for gate in rest)
    inverse = _stages(rest[::-1], n, LOCAL_QUBITS) if is_fixed else None
    return _Plan(_stages(prefix, n, narrow), _stages(rest, n, LOCAL_QUBITS), inverse)


def _stages(gates: list[Instruction], n_qubits: int, width: int) -> list[Stage]:
    return [
        _tabulate(operations, choose_local(needed, n_qubits, width), n_qubits)
        for needed, operations in into_stages(fuse(gates), n_qubits, width)
    ]


def _tabulate(operations: list[Operation], local: list[int], n_qubits: int) -> Stage:
    """Write operations as the arrays that compiled code reads."""
    bit = {qubit: position for position, qubit in enumerate(local)}
    headers, nodes = [], list[int]()
    projectors, monomials = list[tuple[float, ...]](), list[tuple[int, int, int]]()
    for operation in operations:
        start = len(nodes)
        if isinstance(operation, Mix):
            levels = [sum(1 << bit[qubit] for qubit in ones) for ones in operation.levels]
            for node, P in operation.turns:
                nodes.append(node)
                projectors.append((P[0, 0].real, P[1, 1].real, P[0, 1].real, P[0, 1].imag))
                monomials.append((0, 0, 0))
        else:
            levels = [PHASE, PHASE]
            for node, multiple, qubits in operation.terms:
                nodes.append(node)
                projectors.append((multiple, 0, 0, 0))
                mask = sum(1 << qubit for qubit in qubits if qubit not in bit)
                bits = [bit[qubit] for qubit in qubits if qubit in bit]
                monomials.append((slot(bits), mask, sum(1 << position for position in bits)))
        headers.append((*levels, start, len(nodes)))
    return Stage(
        make_tiling(local, n_qubits),
        np.array(headers, np.int64).reshape(-1, 4),
        np.array(nodes, np.uint64),
        np.array(projectors, float).reshape(-1, 4),
        np.array(monomials, np.uint64).reshape(-1, 3),
    )
