import numpy as np
import pytest
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Operator
from reference import HEISENBERG
from scipy.linalg import expm

import qkern as qk
from qkern.circuits import GATES, Gate, Program, assemble
from qkern.circuits.expressions import symbols
from qkern.circuits.graph import Graph


@pytest.mark.parametrize("name", GATES)
def test_each_gate_is_qiskits_up_to_a_phase(name):
    gate, angle = GATES[name], 0.7
    if name == "exchange":
        expected = expm(-1j * angle * HEISENBERG / 4)
    else:
        kind = get_standard_gate_name_mapping()[name].base_class
        expected = kind(angle) if gate.angle is None else kind()
    P = gate.projector
    matrix = np.eye(len(P)) + (np.exp(1j * (gate.angle or angle)) - 1) * P
    assert Operator(matrix).equiv(Operator(expected))


@pytest.mark.parametrize("name", GATES)
def test_each_gate_is_diagonal_or_mixes_pairs_of_levels(name):
    """The statevector engine has a kernel for each of these two, and for nothing else."""
    P = GATES[name].projector
    partners = np.count_nonzero(P - np.diag(P.diagonal()), axis=1)
    assert partners.max() <= 1
    assert not partners.any() or not P.diagonal()[partners == 0].any()


def test_a_graph_evaluates_all_rows_with_shared_or_own_weights(rng):
    (x, y), (w,) = symbols("feature", 2), symbols("weight", 1)
    angle = (3 - x) * (y - w) + 2 * x * x - 0.5
    graph, position = Graph.of([angle, -w])
    X, W = rng.normal(size=(5, 2)), rng.normal(size=(5, 1))
    for weights in W, W[0]:
        expected = (3 - X[:, 0]) * (X[:, 1] - weights.T[0]) + 2 * X[:, 0] ** 2 - 0.5
        np.testing.assert_allclose(graph.evaluate(X, weights)[position[0]], expected)


def test_repeated_layers_share_their_angles():
    once, thrice = (assemble(qk.ZZ(reps=reps), None, 4) for reps in (1, 3))
    assert len(thrice.instructions) == 3 * len(once.instructions)
    assert len(thrice.graph.nodes) == len(once.graph.nodes)


def test_programs_are_known_by_the_values_of_their_parameters():
    state = np.ones((3, 2), complex)
    first = assemble(qk.HamiltonianEvolution(initial_state=state), None, 2)
    assert assemble(qk.HamiltonianEvolution(initial_state=state.copy()), None, 2) is first
    state[0, 0] = 2
    assert assemble(qk.HamiltonianEvolution(initial_state=state), None, 2) is not first


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        (Gate("toffoli", (0, 1)), "Unknown gate 'toffoli'"),
        (Gate("cx", (0, 0)), "acts on 2 of"),
        (Gate("h", (2,)), "qubits 0 to 1"),
        (Gate("rz", (0,)), "takes an angle"),
        (Gate("h", (0,), 1.0), "takes no angle"),
    ],
)
def test_a_bad_gate_is_refused_by_name(gate, message):
    with pytest.raises(qk.InputError, match=message):
        Program.of([gate], n_qubits=2)


def test_seeded_initial_states_are_haar_distributed():
    states = qk.HamiltonianEvolution().pinned(20_000).initial_state
    a, b = (states / np.linalg.norm(states, axis=1, keepdims=True)).T
    bloch = np.array([2 * (a.conj() * b).real, 2 * (a.conj() * b).imag, abs(a) ** 2 - abs(b) ** 2])
    np.testing.assert_allclose(bloch.mean(axis=1), 0, atol=0.02)
    np.testing.assert_allclose(np.cov(bloch), np.eye(3) / 3, atol=0.01)
