"""The three feature maps in other simulators. Each ``*_states`` returns a function of the rows.

Qubit 0 is the least significant bit throughout. What does not depend on the rows is done ahead.
"""

from functools import reduce
from itertools import combinations

import jax
import numpy as np
import pennylane as qml
import qulacs
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit_machine_learning.kernels import FidelityStatevectorKernel

import qkern as qk

jax.config.update("jax_enable_x64", True)

SWAP = np.eye(4)[[0, 2, 1, 3]]


def gates(feature_map, x):
    """The map as (name, qubits, angle), where an exchange is cos(angle) - i sin(angle) SWAP."""
    if isinstance(feature_map, qk.HamiltonianEvolution):
        rate = 2 * feature_map.time / feature_map.trotter_steps
        step = [("exchange", (j, j + 1), rate * x[j]) for j in range(len(x))]
        return step * feature_map.trotter_steps
    scaled = [feature_map.bandwidth * x[j] for j in range(len(x))]
    factors = [np.pi - value for value in scaled] if isinstance(feature_map, qk.ZZ) else scaled
    layer = [("h", (j,), None) for j in range(len(x))]
    layer += [("rz", (j,), 2 * value) for j, value in enumerate(scaled)]
    layer += [
        ("rzz", (j, k), 2 * factors[j] * factors[k]) for j, k in combinations(range(len(x)), 2)
    ]
    return layer * feature_map.reps


def qubit_states(feature_map):
    states = getattr(feature_map, "initial_state", None)
    return None if states is None else states / np.linalg.norm(states, axis=1, keepdims=True)


def start(feature_map):
    states = qubit_states(feature_map)
    return None if states is None else reduce(np.kron, states[::-1])


def qulacs_states(feature_map, n):
    """One parametric circuit for the diagonal maps, and one dense gate for each exchange."""
    state, initial = qulacs.QuantumState(n), start(feature_map)
    circuit = qulacs.ParametricQuantumCircuit(n)
    for name, qubits, _ in gates(feature_map, np.zeros(n)) if initial is None else []:
        if name == "h":
            circuit.add_H_gate(*qubits)
        elif name == "rz":
            circuit.add_parametric_RZ_gate(*qubits, 0)
        else:
            circuit.add_parametric_multi_Pauli_rotation_gate(list(qubits), [3, 3], 0)

    def diagonal(X):
        angles = [-angle for name, _, angle in gates(feature_map, X.T) if name != "h"]
        for values in np.transpose(angles).tolist():
            for index, value in enumerate(values):
                circuit.set_parameter(index, value)
            state.set_zero_state()
            circuit.update_quantum_state(state)
            yield state.get_vector()

    def hamiltonian(X):
        angles = np.transpose([angle for *_, angle in gates(feature_map, X.T)[: n - 1]])
        angles = angles[..., None, None]
        for matrices in np.cos(angles) * np.eye(4) - 1j * np.sin(angles) * SWAP:
            step = qulacs.QuantumCircuit(n)
            for j, matrix in enumerate(matrices):
                step.add_dense_matrix_gate([j, j + 1], matrix)
            state.load(origin)
            for _ in range(feature_map.trotter_steps):
                step.update_quantum_state(state)
            yield state.get_vector()

    origin = qulacs.QuantumState(n)
    if initial is not None:
        origin.load(initial)
    return lambda X: np.array(list((diagonal if initial is None else hamiltonian)(X)))


def qsim_states(feature_map, n):
    """In single precision, through qsim's own circuits: Cirq's would add to the time."""
    import qsimcirq  # which the lock file leaves out, since it holds other packages back
    from qsimcirq import qsim

    initial = start(feature_map)
    origin = 0 if initial is None else initial.astype(np.complex64).view(np.float32)
    hadamard, signs = np.array([[1, 1], [1, -1]]) / 2**0.5, {"rz": [1, -1], "rzz": [1, -1, -1, 1]}

    def matrix(name, angle):
        if name == "exchange":
            return np.cos(angle) * np.eye(4) - 1j * np.sin(angle) * SWAP
        return hadamard if name == "h" else np.diag(np.exp(-0.5j * angle * np.array(signs[name])))

    def simulate(X, fused, threads):
        options = qsimcirq.QSimOptions(fused, threads).as_dict() | {"s": 0}
        states = np.empty((len(X), 2**n), np.complex64)
        for state, x in zip(states, X, strict=True):
            circuit = qsim.Circuit()
            circuit.num_qubits = n
            for time, (name, qubits, angle) in enumerate(gates(feature_map, x)):
                entries = matrix(name, angle).astype(complex).view(float).ravel().tolist()
                qsim.add_matrix_gate(time, list(qubits), entries, circuit)
            found = qsim.qsim_simulate_fullstate(options | {"c": circuit}, origin)
            state[:] = found.view(np.complex64)
        return states

    return simulate


def apply_in_pennylane(feature_map, x, n, numpy):
    for name, qubits, angle in gates(feature_map, x):
        wires = [n - 1 - qubit for qubit in qubits]
        if name == "h":
            qml.Hadamard(wires)
        elif name == "exchange":
            qml.QubitUnitary(numpy.cos(angle) * np.eye(4) - 1j * numpy.sin(angle) * SWAP, wires)
        else:
            (qml.RZ if name == "rz" else qml.IsingZZ)(angle, wires)


def _qnode(feature_map, n, device, numpy, **options):
    initial = start(feature_map)

    @qml.qnode(qml.device(device, wires=n), **options)
    def circuit(x):
        if initial is not None:
            qml.StatePrep(initial, wires=range(n))
        apply_in_pennylane(feature_map, x, n, numpy)
        return qml.state()

    return circuit


def lightning_states(feature_map, n):
    circuit = _qnode(feature_map, n, "lightning.qubit", np, diff_method=None)
    return lambda X: np.array([circuit(x) for x in X])


def jax_states(feature_map, n):
    # Only with backpropagation does JAX compile the simulation; otherwise it calls back to NumPy.
    circuit = _qnode(feature_map, n, "default.qubit", jax.numpy, diff_method="backprop")
    compiled = jax.jit(jax.vmap(circuit))
    return lambda X: np.asarray(compiled(X))


def jax_gram(feature_map, n):
    """The Gram matrix after `EfficientSU2`, as a function of its weights and the rows."""

    @qml.qnode(qml.device("default.qubit", wires=n), diff_method="backprop")
    def state(x, weights):
        for layer, (ry, rz) in enumerate(weights.reshape(2, 2, n)):
            for q in reversed(range(n - 1)) if layer else ():
                qml.CNOT([n - 1 - q, n - 2 - q])
            for q in range(n):
                qml.RY(ry[q], n - 1 - q)
                qml.RZ(rz[q], n - 1 - q)
        apply_in_pennylane(feature_map, x, n, jax.numpy)
        return qml.state()

    def gram(weights, rows):
        states = jax.vmap(state, (0, None))(rows, weights)
        overlaps = states @ states.conj().T
        return overlaps.real**2 + overlaps.imag**2

    return gram


def qiskit_circuit(feature_map, n, x):
    circuit, states = QuantumCircuit(n), qubit_states(feature_map)
    for qubit, (zero, one) in enumerate([] if states is None else states):
        circuit.u(2 * np.arccos(abs(zero)), np.angle(one / zero), 0, qubit)
    for name, qubits, angle in gates(feature_map, x):
        for gate in ("rxx", "ryy", "rzz") if name == "exchange" else (name,):
            getattr(circuit, gate)(*([] if angle is None else [angle]), *qubits)
    return circuit


def qiskit_ml_kernel(feature_map, n, n_features):
    circuit = qiskit_circuit(feature_map, n, ParameterVector("x", n_features))
    return FidelityStatevectorKernel(feature_map=circuit, enforce_psd=False).evaluate


def reduced_states(states, size):
    """For each subset of qubits, the rows' reduced density matrices, flattened to real vectors."""
    n = states.shape[1].bit_length() - 1
    tensor = states.reshape(len(states), *[2] * n)
    for kept in combinations(range(1, n + 1), size):
        matrices = np.moveaxis(tensor, kept, range(1, size + 1)).reshape(len(states), 2**size, -1)
        density = matrices @ matrices.conj().mT
        # For a Hermitian matrix, Re + Im keeps the inner products in half the numbers.
        yield (density.real + density.imag).reshape(len(states), -1)
