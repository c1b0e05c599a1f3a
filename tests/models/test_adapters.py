"""Quantum kernels in the rest of scikit-learn, and combined with its kernels."""

import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp
from reference import states
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.svm import OneClassSVM
from sklearn.utils.estimator_checks import check_estimator

import qkern as qk

X, NEW = np.random.default_rng(0).normal(size=(2, 30, 2))
Y = np.sin(X[:, 0]) + X[:, 1]
KERNEL = qk.FidelityKernel(qk.IQP(0.4))


def test_the_gram_transformer_passes_scikit_learns_checks():
    check_estimator(qk.GramTransformer(), on_skip=None)


@pytest.mark.parametrize(
    ("last", "method"),
    [
        (KernelRidge(kernel="precomputed"), "predict"),
        (KernelPCA(2, kernel="precomputed"), "transform"),
        (OneClassSVM(kernel="precomputed"), "decision_function"),
    ],
)
def test_precomputed_estimators_work_in_a_pipeline(last, method):
    found = getattr(make_pipeline(qk.GramTransformer(KERNEL), last).fit(X, Y), method)(NEW)
    np.testing.assert_allclose(
        found, getattr(last.fit(KERNEL(X), Y), method)(KERNEL(NEW, X)), atol=1e-9
    )


def test_a_gaussian_process_has_the_closed_form_mean_and_deviation():
    kernel = qk.ProjectedKernel(qk.IQP(0.4), basis="inner")
    process = GaussianProcessRegressor(qk.GaussianProcessKernel(kernel, 2, "fixed"), alpha=0.1).fit(
        X, Y
    )
    mean, deviation = process.predict(NEW, return_std=True)
    cross = kernel(NEW / 2, X / 2)
    solved = cross @ np.linalg.inv(kernel(X / 2) + 0.1 * np.eye(30))
    np.testing.assert_allclose(mean, solved @ Y, atol=1e-9)
    np.testing.assert_allclose(deviation**2, np.diag(kernel(NEW / 2) - solved @ cross.T), atol=1e-9)


def test_the_length_scale_has_its_gradient_and_is_tuned():
    angle = qk.GaussianProcessKernel(qk.FidelityKernel(qk.Angle()), 2.0)
    half = (X[:, :1] - X[:, 0]) / 4
    np.testing.assert_allclose(
        angle(X[:, :1], eval_gradient=True)[1][..., 0], half * np.sin(2 * half), atol=1e-8
    )
    kernel = ConstantKernel() * qk.GaussianProcessKernel(KERNEL) + WhiteKernel(0.1, "fixed")
    process = GaussianProcessRegressor(kernel).fit(X, Y)
    assert (
        process.log_marginal_likelihood_value_ > process.log_marginal_likelihood(kernel.theta) + 5
    )
    assert process.score(NEW, np.sin(NEW[:, 0]) + NEW[:, 1]) > 0.9


@pytest.mark.parametrize("engine", ["auto", qk.Shots(200, 0)], ids=str)
def test_a_gaussian_process_classifies(engine):
    kernel = 4.0 * qk.GaussianProcessKernel(
        qk.FidelityKernel(qk.IQP(0.4), engine=engine), 1, "fixed"
    )
    model = GaussianProcessClassifier(kernel, optimizer=None).fit(X, X[:, 0] > 0)
    assert model.score(NEW, NEW[:, 0] > 0) > 0.8
    np.testing.assert_array_equal(model.predict_proba(NEW).argmax(axis=1), model.predict(NEW))


def test_sums_and_products_are_those_of_their_matrices():
    other = qk.ProjectedKernel(qk.ZZ(), basis="inner")
    kernel = np.float64(0.5) * KERNEL * other + RBF(2.0) + 1
    expected = 0.5 * KERNEL(X, NEW) * other(X, NEW) + RBF(2.0)(X, NEW) + 1
    np.testing.assert_allclose(kernel(X, NEW), expected)
    np.testing.assert_allclose(kernel.diag(X), kernel(X).diagonal())
    noisy = KERNEL + WhiteKernel(0.5)
    np.testing.assert_allclose(
        [noisy(X).diagonal(), noisy.diag(X), noisy(X, X).diagonal() + 0.5], 1.5
    )
    with pytest.raises(qk.InputError, match="write qkern's first"):
        qk.QuantumSVC(RBF() * KERNEL).fit(X, Y > 0)
    with pytest.raises(qk.InputError, match="cannot be negative"):
        (-1 * KERNEL)(X)


@pytest.mark.parametrize(
    ("outer", "expected"),
    [(None, lambda a, b: rbf_kernel(a, b, 1)), ("laplacian", laplacian_kernel), (Matern(),) * 2],
)
def test_any_outer_kernel_takes_any_observables(outer, expected):
    observables = [SparsePauliOp("IZ"), SparsePauliOp(["XY", "IZ"], [2, -1]), SparsePauliOp("YI")]
    left, right = (
        np.array(
            [
                [state.expectation_value(o).real for o in observables]
                for state in states(qk.IQP(), rows[:4])
            ]
        )
        for rows in (X, NEW)
    )
    for given in observables, ["IZ", {"XY": 2, "IZ": -1}, "YI"]:
        found = qk.ExpectationKernel(qk.IQP(), given, outer)(X[:4], NEW[:4])
        np.testing.assert_allclose(found, expected(left, right), atol=1e-10)


def test_a_subsystem_size_stands_for_the_projected_features_and_trains():
    np.testing.assert_allclose(
        qk.ExpectationKernel(qk.IQP())(X), qk.ProjectedKernel(qk.IQP())(X), atol=1e-10
    )
    kernel = qk.ExpectationKernel(qk.IQP(), ["IZ", "ZI", "XI"], Matern(), qk.RealAmplitudes())
    assert qk.align(kernel, X, Y > 0, 8, steps=3, keep="last").queries == 3 * 2 * 8 * 2
