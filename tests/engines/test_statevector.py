import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli, Statevector
from scipy.linalg import expm

import qkern as qk
from qkern.circuits import GATES, Gate, Program, assemble
from qkern.circuits.expressions import symbols
from qkern.engines.statevector import subsystems

NO_WEIGHTS = np.zeros(0)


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


def random_case(seed, n, depth, rows, own_weights=False, memory="4GB"):
    rng = np.random.default_rng(seed)
    X, W = rng.normal(size=(rows, 3)), rng.normal(size=(rows, 2) if own_weights else 2)
    gates = random_gates(seed, n, depth, symbols("feature", 3), symbols("weight", 2))
    embedding = qk.Statevector(memory).embed(Program.of(gates, n, 2), X, W)
    pairs = zip(X, np.broadcast_to(W, (rows, 2)), strict=True)
    return embedding, [in_qiskit(random_gates(seed, n, depth, x, w), n) for x, w in pairs]


def random_paulis(rng, n):
    dense = ["".join(rng.choice(list("IXYZ"), n)) for _ in range(4)]
    sparse = ["".join(rng.choice(list("IXYZ"), n, p=[0.7, 0.1, 0.1, 0.1])) for _ in range(12)]
    return dense + sparse


@given(st.integers(0, 2**31), st.integers(1, 6), st.integers(0, 40), st.booleans())
def test_random_programs_match_qiskit(seed, n, depth, own_weights):
    embedding, states = random_case(seed, n, depth, 3, own_weights)
    np.testing.assert_allclose(
        embedding.overlaps(), reference.fidelities(states, states), atol=1e-10
    )
    sizes = list(range(1, n + 1))
    for size, found in zip(sizes, embedding.subsystem_overlaps(None, sizes), strict=True):
        expected = reference.projected(states, states, size, "inner", "sum", None)
        np.testing.assert_allclose(found, expected, atol=1e-10)
        np.testing.assert_allclose(embedding.purities(size), expected.diagonal(), atol=1e-10)


@pytest.mark.parametrize(("n", "rows"), [(2, 19), (9, 9), (11, 5), (12, 3), (13, 2), (14, 3)])
@pytest.mark.parametrize("own_weights", [False, True])
def test_programs_wider_than_a_tile_match_qiskit(n, rows, own_weights, rng):
    embedding, states = random_case(n, n, 150, rows, own_weights)
    found = embedding._states[:, 0] + 1j * embedding._states[:, 1]
    for vector, state in zip(found, states, strict=True):
        phase = np.vdot(state.data, vector)
        np.testing.assert_allclose(vector, phase / abs(phase) * state.data, atol=1e-10)
    paulis = random_paulis(rng, n)
    expected = [[state.expectation_value(Pauli(p)) for p in paulis] for state in states]
    np.testing.assert_allclose(embedding.expectations(paulis), np.real(expected), atol=1e-10)


@pytest.mark.parametrize("costs", [(0, 1), (1, 0)], ids=["paulis", "contraction"])
@pytest.mark.parametrize("memory", ["4GB", "20KB"])
def test_both_routes_agree_with_partial_trace_whole_and_in_blocks(costs, memory, monkeypatch):
    monkeypatch.setattr(subsystems, "costs", lambda *_: costs)
    left, left_states = random_case(1, 4, 40, 17, own_weights=True, memory=memory)
    right, right_states = random_case(2, 4, 40, 12, memory=memory)
    for other, states in (None, left_states), (right, right_states):
        for size in 1, 2, 3, 4:
            expected = reference.projected(left_states, states, size, "inner", "sum", None)
            np.testing.assert_allclose(
                left.subsystem_overlaps(other, [size])[0], expected, atol=1e-10
            )


@pytest.mark.parametrize("size", [1, 2, 11])
def test_wide_subsystems_match_partial_trace(size):
    embedding, states = random_case(3, 12, 120, 2)
    if size == 11:  # a pure state's two parts have equal purities
        expected = reference.projected(states, states, 1, "inner", "sum", None).diagonal()
        np.testing.assert_allclose(embedding.purities(size), expected, atol=1e-10)
    else:
        tensors = [state.data.reshape([2] * 12) for state in states]
        expected = 0
        for kept in combinations(range(12), size):
            a, b = (np.moveaxis(t, kept, range(size)).reshape(2**size, -1) for t in tensors)
            expected += np.trace(a @ a.conj().T @ b @ b.conj().T).real
        assert embedding.subsystem_overlaps(None, [size])[0][0, 1] == pytest.approx(
            expected, abs=1e-10
        )


def test_many_rows_match_a_plain_matrix_product(rng):
    program, X = assemble(qk.IQP(0.4), None, 3), rng.normal(size=(1700, 3))
    whole, part = (qk.Statevector().embed(program, rows, NO_WEIGHTS) for rows in (X, X[:801]))
    vectors = whole._states[:, 0] + 1j * whole._states[:, 1]
    expected, gram = np.abs(vectors.conj() @ vectors.T) ** 2, whole.overlaps()
    np.testing.assert_allclose(gram, expected, atol=1e-12)
    np.testing.assert_array_equal(gram, gram.T)
    np.testing.assert_allclose(part.overlaps(whole), expected[:801], atol=1e-12)


@pytest.mark.parametrize("kind", [qk.FidelityKernel, qk.ProjectedKernel])
def test_states_stay_within_the_memory_budget(kind, rng):
    X = rng.normal(size=(120, 14))  # 31 MB of states
    expected = kind(qk.IQP(0.1))(X), kind(qk.IQP(0.1))(X[:50], X)
    kernel = kind(qk.IQP(0.1), engine=qk.Statevector(memory="12MB"))
    tracemalloc.start()
    found = kernel(X), kernel(X[:50], X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12e6 + 1e6  # the budget is for states, and results and tiles come on top
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-12)


@pytest.mark.parametrize("memory", ["4GB", "20KB"])
def test_a_mixture_is_the_plain_sum_of_fidelities(memory, rng):
    first, first_states = random_case(1, 3, 40, 11, own_weights=True, memory=memory)
    more, more_states = random_case(2, 3, 40, 6, memory=memory)
    new, new_states = random_case(3, 3, 40, 7, memory=memory)
    coef = rng.normal(size=17)
    fidelities = reference.fidelities(new_states, first_states + more_states)
    mixture = first.mixture(coef[:11])
    np.testing.assert_allclose(mixture.overlaps(new), fidelities[:, :11] @ coef[:11], atol=1e-10)
    mixture.add(more, coef[11:])
    np.testing.assert_allclose(mixture.overlaps(new), fidelities @ coef, atol=1e-10)


def test_a_mixture_is_offered_only_where_it_pays_and_fits(rng):
    program, X = assemble(qk.IQP(0.1), None, 9), rng.normal(size=(2000, 9))  # 16 MB of states

    def mixture(rows, memory):
        return qk.Statevector(memory).embed(program, X[:rows], NO_WEIGHTS).mixture(np.ones(rows))

    assert mixture(511, "4GB") is None
    assert mixture(512, "4GB") is not None
    assert mixture(2000, "8MB") is None
    tracemalloc.start()
    found = mixture(2000, "8.4MB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found is not None
    assert peak < 8.4e6


def test_concurrent_callers_get_their_own_answers(rng):
    tables, kernel = rng.normal(size=(8, 40, 12)), qk.ProjectedKernel(qk.ZZ(0.2), 2)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(kernel, tables))
    np.testing.assert_allclose(found, [kernel(X) for X in tables], atol=1e-12)


def test_impossible_work_is_refused_before_it_starts():
    with pytest.raises(qk.InputError, match=r"5000 qubits do not fit .* 4GB, which holds 25"):
        qk.FidelityKernel(qk.IQP(), engine="statevector")(np.zeros((2, 5000)))
    with pytest.raises(qk.InputError, match="all pairs of 5,000 qubits is over the limit"):
        qk.FidelityKernel(qk.IQP())(np.zeros((2, 5000)))
    with pytest.raises(qk.InputError, match="subsystems of 11 among 22 qubits"):
        qk.ProjectedKernel(qk.IQP(), 11)(np.zeros((100, 22)))
    with pytest.raises(qk.InputError, match="Gram matrix of 3,000,000 x 3,000,000 needs"):
        qk.FidelityKernel(qk.IQP())(np.zeros((3_000_000, 1)))
    with pytest.raises(qk.InputError, match="memory must be a size"):
        qk.FidelityKernel(qk.IQP(), engine=qk.Statevector("lots"))([[0.0]])
    with pytest.raises(qk.InputError, match="'XQ' is not a string of 2"):
        qk.FidelityKernel(qk.IQP()).embed(np.zeros((1, 2))).expectations(["XQ"])
