"""From gates to the tables of their stages, which the processor and a graphics card both run."""

import numpy as np

from qkern.circuits import Instruction
from qkern.engines.statevector.passes import Mix, Operation, fuse, into_stages
from qkern.engines.statevector.sweep import PHASE, Stage, slot
from qkern.engines.statevector.tiles import choose_local, make_tiling


def make_stages(
    gates: list[Instruction], n_qubits: int, width: int, lowest: int = 0
) -> list[Stage]:
    """Stages on tiles of ``width`` qubits, among which are always the ``lowest`` few."""
    return [
        _tabulate(operations, choose_local(needed, n_qubits, width), n_qubits)
        for needed, operations in into_stages(fuse(gates), n_qubits, width, lowest)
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
