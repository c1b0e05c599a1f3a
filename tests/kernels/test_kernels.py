import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from qiskit.circuit.library import efficient_su2, real_amplitudes
from sklearn.base import clone
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

import qkern as qk
from qkern.engines.statevector import engine
from qkern.kernels import ALPHAS, BASES, CLASSICAL_KERNELS, ClassicalGrams
from qkern.kernels.decay import decay

MAPS = [
    qk.HamiltonianEvolution(),
    qk.HamiltonianEvolution(time=32, trotter_steps=1, random_state=5),
    qk.IQP(0.7),
    qk.IQP(2.0, reps=3),
    qk.ZZ(),
    qk.ZZ(0.3, reps=1, entanglement="linear"),
    qk.ZZ(0.3, entanglement="circular"),
    qk.ZZ(0.3, entanglement=[(0, 2), (3, 1)]),
    qk.Covariant(),
]
KERNELS = [
    qk.FidelityKernel(qk.HamiltonianEvolution()),
    qk.FidelityKernel(qk.IQP(0.5), qk.RealAmplitudes(0), np.arange(4.0)),
    *(qk.ProjectedKernel(qk.ZZ(0.4), 2, basis) for basis in BASES),
]


@pytest.mark.parametrize("feature_map", MAPS, ids=repr)
def test_every_kernel_of_every_map_matches_qiskit(feature_map, rng):
    X, Y = rng.normal(size=(3, 4)), rng.normal(size=(2, 4))
    left, right = reference.states(feature_map, X), reference.states(feature_map, Y)
    for rows, states in (None, left), (Y, right):
        found = qk.FidelityKernel(feature_map)(X, rows)
        np.testing.assert_allclose(found, reference.fidelities(left, states), atol=1e-10)
        for size in range(1, left[0].num_qubits + 1):
            for basis in BASES:
                for alpha in ALPHAS:
                    found = qk.ProjectedKernel(feature_map, size, basis, 0.8, alpha)(X, rows)
                    expected = reference.projected(left, states, size, basis, alpha, 0.8)
                    np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize(
    "feature_map", [qk.HamiltonianEvolution(), qk.IQP(0.2), qk.ZZ(0.9)], ids=repr
)
@pytest.mark.parametrize("n_features", [1, 13])
def test_narrow_and_wide_maps_match_qiskit(feature_map, n_features, rng):
    X = 1 + 0.1 * rng.normal(size=(3, n_features))
    states = reference.states(feature_map, X)
    expected = reference.fidelities(states, states)
    np.testing.assert_allclose(qk.FidelityKernel(feature_map)(X), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("ansatz", "template"), [(qk.RealAmplitudes, real_amplitudes), (qk.EfficientSU2, efficient_su2)]
)
@pytest.mark.parametrize("reps", [0, 1, 3])
def test_ansaetze_are_qiskits_with_weights_in_its_order(ansatz, template, reps, rng):
    circuit, X = template(4, reps=reps), rng.normal(size=(3, 4))
    weights = rng.normal(size=circuit.num_parameters)
    states = reference.states(qk.IQP(0.5), X, before=circuit.assign_parameters(weights))
    found = qk.FidelityKernel(qk.IQP(0.5), ansatz(reps), weights)(X)
    np.testing.assert_allclose(found, reference.fidelities(states, states), atol=1e-10)


@pytest.mark.parametrize(
    ("theta", "entries", "loss", "accuracy"),
    [
        (0.1, (0.6708324814, 0.0089641300), 61.218, 0.281),
        (np.pi / 2, (0.6245719748, 0.9540753241), 5.222, 1),
    ],
)
def test_the_covariant_kernel_gives_the_known_values(theta, entries, loss, accuracy, shared_data):
    table = pd.read_csv(shared_data / "lce_graph7.csv").to_numpy()
    X, y = table[:, :-1], table[:, -1]
    graph = qk.GraphState([(0, 2), (1, 4), (2, 3), (2, 5), (3, 4), (4, 6)])
    kernel = qk.FidelityKernel(qk.Covariant(), graph, np.full(7, theta))
    np.testing.assert_allclose(kernel(X)[0, 1:3], entries, atol=1e-10)
    model = qk.QuantumSVC(kernel).fit(X[:96], y[:96])
    (beta,) = model.dual_coef_
    found = np.abs(beta).sum() - beta @ kernel(model.support_vectors_) @ beta / 2
    assert found == pytest.approx(loss, abs=1e-3)
    assert model.score(X[96:], y[96:]) == pytest.approx(accuracy, abs=1e-3)


@pytest.mark.parametrize("kernel", KERNELS, ids=range(len(KERNELS)))
class TestEveryKernel:
    @given(X=arrays(float, (6, 4), elements=st.floats(-50, 50)))
    def test_is_symmetric_positive_and_at_most_one(self, kernel, X):
        gram = kernel(X)
        np.testing.assert_array_equal(gram, gram.T)
        assert np.linalg.eigvalsh(gram)[0] > -1e-10
        assert gram.max() < 1 + 1e-12

    def test_gives_a_row_the_same_values_alone_and_in_a_batch(self, kernel, rng):
        X = rng.normal(size=(11, 4))
        np.testing.assert_allclose(kernel(X[3:4], X)[0], kernel(X)[3], atol=1e-12)

    def test_leaves_a_square_test_block_unsymmetric(self, kernel, rng):
        X = rng.normal(size=(8, 4))
        np.testing.assert_allclose(kernel(X[:4], X[4:]), kernel(X)[:4, 4:], atol=1e-12)

    def test_copies_with_its_values_and_no_states(self, kernel, rng):
        X, before = rng.normal(size=(5, 4)), pickle.dumps(kernel)
        gram = kernel(X)
        assert pickle.dumps(kernel) == before
        for twin in pickle.loads(before), copy.deepcopy(kernel), clone(kernel):
            np.testing.assert_array_equal(twin(X), gram)

    def test_simulates_once_when_svc_passes_its_rows_twice(self, kernel, rng, monkeypatch):
        calls, simulate = [], engine.simulate
        monkeypatch.setattr(engine, "simulate", lambda *a: calls.append(len(a[1])) or simulate(*a))
        SVC(kernel=kernel).fit(rng.normal(size=(10, 4)), [0, 1] * 5)
        assert calls == [10]


def test_one_row_at_a_time_simulates_the_others_once_and_never_stale(rng, monkeypatch):
    X, simulated, simulate = rng.normal(size=(20, 3)), [], engine.simulate
    monkeypatch.setattr(
        engine,
        "simulate",
        lambda p, rows, w: (simulated.append(len(rows)), simulate(p, rows, w))[1],
    )
    kernel = qk.FidelityKernel(qk.IQP(), qk.RealAmplitudes(0), np.ones(3))
    kernel(X[:1], X), kernel(X[1:2], X.copy())
    assert sorted(simulated) == [1, 1, 20]
    for changed in X[5], kernel.weights:
        changed += 1
        np.testing.assert_allclose(kernel(X[:1], X), kernel(X)[:1], atol=1e-12)


def test_changed_parameters_are_never_served_stale(rng):
    X, kernel = rng.normal(size=(3, 2)), qk.ProjectedKernel(qk.HamiltonianEvolution())
    kernel(X)
    kernel.set_params(feature_map__time=2.0, feature_map__trotter_steps=2, gamma=3.0)
    states = reference.states(qk.HamiltonianEvolution(2.0, 2), X)
    expected = reference.projected(states, states, 1, "distance", "mean", 3.0)
    np.testing.assert_allclose(kernel(X), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        (qk.FidelityKernel(qk.IQP()), [[np.nan]], "NaN, infinite"),
        (qk.FidelityKernel(qk.IQP()), [[1j]], "complex"),
        (qk.FidelityKernel(qk.IQP()), [1.0, 2.0], r"shape \(rows, features\)"),
        (qk.FidelityKernel(qk.IQP()), [["a"]], "table of numbers"),
        (qk.FidelityKernel("iqp"), [[1.0]], "feature_map must be"),
        (qk.FidelityKernel(qk.IQP(reps=0)), [[1.0]], "reps must be"),
        (qk.FidelityKernel(qk.IQP(entanglement="ring")), [[1.0]], "entanglement must be"),
        (qk.FidelityKernel(qk.IQP(), engine="fast"), [[1.0]], "engine must be"),
        (qk.FidelityKernel(qk.Covariant()), [[1.0]], "even number"),
        (qk.FidelityKernel(qk.HamiltonianEvolution(random_state=None)), [[1.0]], "random_state"),
        (qk.FidelityKernel(qk.HamiltonianEvolution(initial_state=[[1, 0]])), [[1.0]], "hold 2"),
        (qk.FidelityKernel(qk.IQP(), qk.EfficientSU2(), [0.0]), [[1.0]], "must be 4 finite"),
        (qk.ProjectedKernel(qk.IQP(), 2), [[1.0]], "subsystem_size must be .* 1 to 1"),
        (qk.ProjectedKernel(qk.IQP(), basis="rbf"), [[1.0]], "basis must be"),
        (qk.ProjectedKernel(qk.IQP(), gamma=-1), [[1.0]], "gamma must be"),
    ],
)
def test_bad_input_is_named(kernel, X, message):
    with pytest.raises(qk.InputError, match=message):
        kernel(X)


@pytest.mark.parametrize("name", CLASSICAL_KERNELS)
def test_classical_kernels_are_scikit_learns(name, rng):
    X, Y = rng.normal(size=(7, 3)), rng.normal(size=(9, 3))
    expected = pairwise_kernels(X, Y, name, filter_params=True, gamma=0.4, coef0=0)
    np.testing.assert_allclose(ClassicalGrams(X, Y).gram(name, 0.4), expected, atol=1e-12)


def test_the_vectorised_exponential_is_numpys():
    distances = np.array([[0, *np.geomspace(1e-18, 1e9, 2000)]])
    found = decay(-distances / 2, np.zeros(1), np.zeros(distances.size), 1.0)
    np.testing.assert_allclose(found, np.exp(-distances), rtol=1e-13, atol=1e-90)
