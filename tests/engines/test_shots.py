import numpy as np
import pytest
from qiskit.quantum_info import Pauli
from reference import states
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import qkern as qk
from qkern.engines.sampled.bases import pack

MAP = qk.HamiltonianEvolution(0.4, 2)
X = np.random.default_rng(1).normal(size=(6, 2))


def draws(kernel, repeats, *rows, **device):
    engines = (qk.Shots(random_state=seed, **device) for seed in range(repeats))
    return np.array([kernel.set_params(engine=engine)(*rows) for engine in engines])


def assert_unbiased(samples, expected):
    assert (np.abs(samples.mean(axis=0) - expected) <= 4.5 * stats.sem(samples) + 1e-12).all()


@pytest.mark.parametrize("rows", [(X,), (X[:3], X[3:])], ids=["training", "test"])
def test_fidelities_are_binomial(rows):
    exact, samples = (
        qk.FidelityKernel(MAP)(*rows),
        draws(qk.FidelityKernel(MAP), 1500, *rows, shots=50),
    )
    assert_unbiased(samples, exact)
    np.testing.assert_allclose(samples.var(axis=0), exact * (1 - exact) / 50, 0.2, 1e-12)
    np.testing.assert_allclose(samples * 50, (samples * 50).round(), atol=1e-9)
    is_symmetric = np.array_equal(samples, samples.mT)
    assert is_symmetric == (len(rows) == 1)


def test_entries_are_independent_and_symmetric_across_blocks(rng):
    rows = rng.normal(size=(150, 2))
    exact, (gram,) = qk.FidelityKernel(MAP)(rows), draws(qk.FidelityKernel(MAP), 1, rows)
    np.testing.assert_array_equal(gram, gram.T)
    z = np.triu(gram - exact, 1) / np.sqrt(np.abs(exact * (1 - exact)) / 1024 + 1e-12)
    assert z[np.triu_indices(150, 1)].std() == pytest.approx(1, abs=0.03)
    assert abs(np.corrcoef(z[:32, 100:].ravel(), z[32:64, 100:].ravel())[0, 1]) < 0.1


@pytest.mark.parametrize("size", [1, 2])
def test_projected_kernels_are_unbiased_on_the_diagonal_too(size):
    kernel = qk.ProjectedKernel(MAP, size, "inner")
    exact = kernel(X)
    assert_unbiased(draws(kernel, 400, X, shots=40), exact)


@pytest.mark.parametrize("shots", [30, 300])
def test_strings_that_share_a_basis_share_its_shots(shots):
    """The covariance of two strings in one basis is (<PQ> - <P><Q>) / shots."""
    strings, (state,) = ("IIZ", "IZI", "IZZ", "XII", "YXY"), states(MAP, X[:1])
    embedding = qk.FidelityKernel(MAP, engine=qk.Shots(shots, 0)).embed(
        X[:1].repeat(20_000, axis=0)
    )
    samples, covers = embedding.expectations(strings), pack(strings, 3).covers.astype(float)
    means = np.array([state.expectation_value(Pauli(p)).real for p in strings])
    products = [
        [state.expectation_value(Pauli(p) @ Pauli(q)).real for q in strings] for p in strings
    ]
    shared = covers.T @ covers / np.outer(covers.sum(axis=0), covers.sum(axis=0))
    assert_unbiased(samples, means)
    np.testing.assert_allclose(
        shots * np.cov(samples.T), shared * (products - np.outer(means, means)), atol=0.04
    )


def test_noise_shrinks_each_string_by_its_weight():
    strings, noisy = ("IIZ", "IXY", "ZZX"), qk.Shots(10**9, 0, depolarizing=0.2, readout=0.05)
    exact, found = (
        qk.FidelityKernel(MAP, engine=e).embed(X).expectations(strings) for e in ("auto", noisy)
    )
    np.testing.assert_allclose(found, exact * 0.8 * 0.9 ** np.arange(1, 4), atol=2e-4)


def test_noisy_fidelities_are_within_the_stated_bound_of_a_real_readout():
    from reference import circuit

    first, (state,) = circuit(MAP, X[0]), states(MAP, X[1:2])
    chances = 0.8 * state.evolve(first.inverse()).probabilities() + 0.2 / 8
    flips = np.bitwise_count(np.arange(8))
    expected, exact = chances @ (0.05**flips * 0.95 ** (3 - flips)), qk.FidelityKernel(MAP)(X)[0, 1]
    for readout, value, bound in (0, chances[0], 1e-4), (0.05, expected, 0.05 * (1 - exact)):
        engine = qk.Shots(10**9, 0, depolarizing=0.2, readout=readout)
        assert qk.FidelityKernel(MAP, engine=engine)(X)[0, 1] == pytest.approx(value, abs=bound)


def test_mitigation_lowers_the_error_under_noise(rng):
    rows, noise = rng.normal(size=(40, 2)), {"shots": 4000, "depolarizing": 0.3, "readout": 0.02}
    for sides in (rows,), (rows[:20], rows[20:]):
        exact = qk.FidelityKernel(MAP)(*sides)
        raw, mitigated = (
            np.abs(
                draws(qk.FidelityKernel(MAP), 1, *sides, mitigate=wanted, **noise) - exact
            ).mean()
            for wanted in (False, True)
        )
        assert mitigated < 0.012 < 0.1 < raw
    with pytest.raises(qk.InputError, match="too little survives"):
        draws(qk.FidelityKernel(MAP), 1, rows, depolarizing=1, mitigate=True)


def test_a_seed_repeats_a_call_but_not_its_noise_on_other_rows():
    kernel = qk.FidelityKernel(MAP, engine=qk.Shots(10_000, random_state=0))
    np.testing.assert_array_equal(kernel(X), kernel(X))
    assert (kernel(X)[0, 1:3] != kernel(X[:5])[0, 1:3]).any()
    kernel.set_params(engine__random_state=None)
    assert (kernel(X) != kernel(X)).any()


@pytest.mark.parametrize("method", ["shift", "clip", "flip"])
@pytest.mark.parametrize("rows", [40, 520])
def test_a_repair_is_what_its_name_says(method, rows, rng):
    (gram,) = draws(qk.FidelityKernel(MAP), 1, rng.normal(size=(rows, 2)), shots=100)
    values, vectors = np.linalg.eigh(gram)
    wanted = {"shift": values - values[0], "clip": values.clip(0), "flip": np.abs(values)}[method]
    repair = qk.GramRepair(method)
    repaired = repair.fit_transform(gram)
    assert values[0] < -0.1 < -1e-10 < np.linalg.eigvalsh(repaired)[0]
    np.testing.assert_allclose(
        repaired, vectors * wanted @ vectors.T, atol=1e-3 * (method == "shift") + 1e-9
    )
    np.testing.assert_allclose(
        repair.transform(gram), gram if method == "shift" else repaired, atol=1e-9
    )


@pytest.mark.parametrize(
    ("repair", "method"), [("auto", "shift"), ("clip", "clip"), ("flip", "flip")]
)
def test_an_estimator_repairs_as_a_pipeline_would(repair, method, rng, tmp_path):
    rows, new = rng.normal(size=(60, 2)), rng.normal(size=(60, 2))
    y, kernel = rows[:, 0] > 0, qk.FidelityKernel(MAP, engine=qk.Shots(100, random_state=0))
    qk.save(qk.QuantumSVC(kernel, repair=repair).fit(rows, y), tmp_path / "model.qkern")
    model = qk.load(tmp_path / "model.qkern", engine="statevector")
    pipeline = make_pipeline(qk.GramRepair(method), SVC(kernel="precomputed", tol=1e-8))
    expected = pipeline.fit(kernel(rows), y).decision_function(qk.FidelityKernel(MAP)(new, rows))
    np.testing.assert_allclose(model.decision_function(new), expected, atol=1e-4)
    assert (len(model.support_) < 60) == (method == "shift")


@pytest.mark.parametrize(
    "options", [{"shots": 0}, {"readout": 2}, {"random_state": -1}, {"engine": qk.Shots()}], ids=str
)
def test_bad_settings_are_named(options):
    with pytest.raises(qk.InputError, match=next(iter(options))):
        qk.FidelityKernel(MAP, engine=qk.Shots(**options))(X)
