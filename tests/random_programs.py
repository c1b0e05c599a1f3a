"""Random programs of every gate, with their states from Qiskit."""

import numpy as np
import reference
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from scipy.linalg import expm

from qkern.circuits import GATES, Gate, Program
from qkern.circuits.expressions import symbols


def random_gates(seed, n, depth, x, w):
    """The same circuit for symbols and for numbers. It starts with gates that see no feature."""
    rng = np.random.default_rng(seed)
    names = [name for name, gate in GATES.items() if gate.n_qubits <= n]
    for step in range(depth):
        name, c = str(rng.choice(names)), float(rng.normal())
        angles = [c, c * w[0], w[1], c * x[0], x[0] * x[1] + c, w[1] * x[2] - 40 * x[1]]
        angle = angles[rng.integers(3 if step < depth // 4 else 6)]
        qubits = tuple(rng.permutation(n)[: GATES[name].n_qubits].tolist())
        yield Gate(name, qubits, angle if GATES[name].angle is None else None)


def in_qiskit(gates, n):
    circuit = QuantumCircuit(n)
    for name, qubits, angle in gates:
        if name == "exchange":
            circuit.unitary(expm(-0.25j * angle * reference.HEISENBERG), qubits)
        else:
            getattr(circuit, name)(*([] if angle is None else [angle]), *qubits)
    return Statevector(circuit)


def random_case(engine, seed, n, depth, rows, own_weights=False):
    rng = np.random.default_rng(seed)
    X, W = rng.normal(size=(rows, 3)), rng.normal(size=(rows, 2) if own_weights else 2)
    gates = random_gates(seed, n, depth, symbols("feature", 3), symbols("weight", 2))
    embedding = engine.embed(Program.of(gates, n, 2), X, W)
    pairs = zip(X, np.broadcast_to(W, (rows, 2)), strict=True)
    return embedding, [in_qiskit(random_gates(seed, n, depth, x, w), n) for x, w in pairs]


def random_paulis(rng, n):
    dense = ["".join(rng.choice(list("IXYZ"), n)) for _ in range(4)]
    sparse = ["".join(rng.choice(list("IXYZ"), n, p=[0.7, 0.1, 0.1, 0.1])) for _ in range(12)]
    return dense + sparse
