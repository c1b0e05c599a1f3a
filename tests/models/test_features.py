import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import qkern as qk


@pytest.mark.parametrize("engine", ["statevector", "mps"])
@pytest.mark.parametrize("alpha", ["mean", "sum"])
@pytest.mark.parametrize("basis", ["inner", "inner_normalized", "distance"])
def test_projected_features_give_their_kernel(basis, alpha, engine, rng):
    kernel = qk.ProjectedKernel(qk.HamiltonianEvolution(), 2, basis, 0.7, alpha, engine=engine)
    X = rng.normal(size=(6, 3))
    features = qk.ProjectedFeatures(kernel).fit_transform(X)
    gram = rbf_kernel(features, gamma=0.7) if basis == "distance" else features @ features.T
    np.testing.assert_allclose(gram, kernel(X), atol=1e-9)


def test_nystroem_is_exact_once_its_rows_span_the_kernel(rng):
    kernel, X = qk.FidelityKernel(qk.ZZ()), rng.normal(size=(200, 2))
    features = qk.Nystroem(kernel, 40, random_state=0).fit_transform(X)
    assert features.shape == (200, 16)
    np.testing.assert_allclose(features @ features.T, kernel(X), atol=1e-7)


def test_nystroem_does_not_amplify_shot_noise(rng):
    X, engine = rng.normal(size=(200, 2)), qk.Shots(1000, random_state=0)
    features = qk.Nystroem(qk.FidelityKernel(qk.ZZ(), engine=engine), 100, 0).fit_transform(X)
    assert np.abs(features @ features.T - qk.FidelityKernel(qk.ZZ())(X)).mean() < 0.02


@pytest.mark.parametrize(
    "features", [qk.ProjectedFeatures(), qk.Nystroem(random_state=0)], ids=repr
)
def test_they_are_transformers_that_save_with_a_linear_model(features, tmp_path, rng):
    check_estimator(features, on_skip=None)
    X = rng.normal(size=(80, 3))
    model = make_pipeline(features, LogisticRegression()).fit(X, X[:, 0] > 0)
    qk.save(model, tmp_path / "model.qkern")
    np.testing.assert_array_equal(
        qk.load(tmp_path / "model.qkern").predict_proba(X), model.predict_proba(X)
    )
    assert model.score(X, X[:, 0] > 0) > 0.8


def test_too_many_features_are_refused_before_they_are_listed():
    kernel = qk.ProjectedKernel(qk.IQP(entanglement="linear"), 10)
    with pytest.raises(qk.InputError, match="Pauli strings needs"):
        qk.ProjectedFeatures(kernel).fit(np.eye(100))
