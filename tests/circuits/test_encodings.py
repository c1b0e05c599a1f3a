import numpy as np
import pennylane as qml
import pytest
from numpy.polynomial.chebyshev import chebval
from qiskit.circuit.library import pauli_feature_map
from qiskit.quantum_info import Statevector
from qiskit_aer.primitives import SamplerV2
from reference import fidelities
from sklearn.metrics.pairwise import cosine_similarity

import qkern as qk


@pytest.mark.parametrize("entanglement", ["full", "linear", "circular"])
@pytest.mark.parametrize("paulis", [["Z", "ZZ"], ["Y", "XZ", "ZYX"], ["X", "YIZ", "ZZXY"]], ids=str)
def test_the_pauli_map_is_qiskits(paulis, entanglement, rng):
    X, circuit = rng.normal(size=(3, 4)), pauli_feature_map(4, 2, entanglement, paulis=paulis)
    states = [Statevector(circuit.assign_parameters(0.7 * x)) for x in X]
    gram = qk.FidelityKernel(qk.Pauli(paulis, 0.7, 2, entanglement))(X)
    np.testing.assert_allclose(gram, fidelities(states, states), atol=1e-10)


@pytest.mark.parametrize("rotation", "xy")
def test_angles_give_a_product_of_cosines(rotation, rng):
    X = rng.normal(size=(4, 3))
    expected = np.prod(np.cos(0.4 * (X[:, None] - X)) ** 2, axis=-1)
    np.testing.assert_allclose(qk.FidelityKernel(qk.Angle(0.8, rotation))(X), expected, atol=1e-12)


@pytest.mark.parametrize(("n_features", "n_qubits"), [(1, 1), (2, 1), (5, 3), (8, 3), (784, 10)])
def test_amplitudes_give_the_squared_cosine(n_features, n_qubits, rng):
    X = rng.normal(size=(4, n_features)) * (rng.random((4, n_features)) < 0.7)
    X[:, 0] += 0.1
    assert qk.Amplitude().n_qubits(n_features) == n_qubits
    for offset, rows in (None, X), (2.0, np.hstack([X, np.full((4, 1), 2.0)])):
        for ansatz in None, qk.Bandwidths():  # written down, and prepared by gates
            gram = qk.FidelityKernel(qk.Amplitude(offset), ansatz)(X)
            np.testing.assert_allclose(gram, cosine_similarity(rows) ** 2, atol=1e-10)


def test_amplitudes_are_the_same_states_on_every_engine(rng):
    X = np.vstack([np.zeros(6), 1e-200 * rng.normal(size=6), rng.normal(size=(2, 6))])
    sampler = qk.QiskitSampler(SamplerV2(seed=0), shots=20_000)
    dense, chain, sampled = (
        qk.ProjectedKernel(qk.Amplitude(), engine=e)(X) for e in ("auto", "mps", sampler)
    )
    np.testing.assert_allclose(chain, dense, atol=1e-9)
    np.testing.assert_allclose(sampled, dense, atol=0.02)


def test_reuploading_is_the_circuit_of_its_paper(rng):
    X, weights = rng.normal(size=(3, 2)), rng.normal(size=(2, 2, 3))

    @qml.qnode(qml.device("default.qubit"))
    def state(x):
        for layer, (turns, rings) in enumerate(weights):
            for q in range(3):
                qml.H(q), qml.RZ(x[(3 * layer + q) % 2], q), qml.RY(turns[q], q)
            for q in range(3):
                qml.CRZ(rings[q], [q, (q + 1) % 3])
        return qml.state()

    states = np.array([state(x) for x in X])
    gram = qk.FidelityKernel(qk.Reuploading(qubits=3), weights=weights.ravel())(X)
    np.testing.assert_allclose(gram, np.abs(states.conj() @ states.T) ** 2, atol=1e-10)


def test_a_chebyshev_tower_holds_the_polynomials():
    x = np.linspace(-1, 1, 7)
    found = (
        qk.FidelityKernel(qk.Chebyshev(degree=3))
        .embed(x[:, None])
        .expectations(["IIZ", "IZI", "ZII"])
    )
    np.testing.assert_allclose(found.T, chebval(x, np.eye(7)[:, 2::2]), atol=1e-12)
    with pytest.raises(qk.InputError, match=r"arccos\(3\)"):
        qk.FidelityKernel(qk.Chebyshev())([[3.0]])
    assert qk.FidelityKernel(qk.Chebyshev(squash=True))([[3.0]]).item() == pytest.approx(1)


class Ring(qk.FeatureMap):
    def __init__(self, bandwidth=1.0):
        self.bandwidth = bandwidth

    def gates(self, x):
        for j in range(len(x)):
            yield qk.Gate("ry", (j,), self.bandwidth * np.tanh(x[j]))
        for j in range(len(x)):
            yield qk.Gate("rzz", (j, (j + 1) % len(x)), x[j] * self.bandwidth)


@pytest.mark.usefixtures("_lean_studies")
def test_a_map_of_the_users_own_is_studied_and_saved(tmp_path):
    X, y = qk.make_ad_hoc(random_state=0)
    result = qk.study(X, y, None, {"C": 1}, "paper", feature_map=Ring(), out=tmp_path)
    fresh = qk.study(X, y, None, {"C": 1}, "paper", feature_map=Ring())
    np.testing.assert_allclose(
        result.model.decision_function(X), fresh.model.decision_function(X), atol=1e-9
    )
    with pytest.raises(qk.InputError, match="Save a fitted model"):
        qk.save(qk.FidelityKernel(Ring()), tmp_path / "kernel.qkern")
