import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import qkern as qk

IRIS, SPECIES = load_iris(return_X_y=True)
MOONS, SIDES = make_moons(90, noise=0.25, random_state=0)


@parametrize_with_checks(
    [
        qk.QuantumSVC(),
        qk.QuantumSVC(qk.ProjectedKernel(qk.IQP(0.3))),
        qk.AlignedSVC(steps=3),
        qk.PegasosSVC(C=10, steps=150),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("X", "y"), [(MOONS, SIDES), (IRIS[20:], SPECIES[20:])], ids=["two", "three"]
)
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 4.0}])
@pytest.mark.parametrize("kernel", [qk.ProjectedKernel(qk.IQP(0.3)), rbf_kernel], ids=["qk", "rbf"])
def test_it_decides_as_scikit_learns_svc(X, y, class_weight, kernel):
    ours = qk.QuantumSVC(kernel, 3.0, class_weight).fit(X, y)
    theirs = SVC(kernel=kernel, C=3.0, class_weight=class_weight, tol=1e-8, break_ties=True).fit(
        X, y
    )
    np.testing.assert_allclose(
        ours.decision_function(X + 0.1), theirs.decision_function(X + 0.1), atol=1e-4
    )
    np.testing.assert_array_equal(ours.predict(X + 0.1), theirs.predict(X + 0.1))


def test_rescale_fits_the_kernel_at_trace_n():
    kernel = qk.ProjectedKernel(qk.HamiltonianEvolution(), 2, "inner", alpha="sum")
    gram = kernel(MOONS) * len(MOONS) / kernel(MOONS).trace()
    expected = SVC(kernel="precomputed", tol=1e-8).fit(gram, SIDES).decision_function(gram)
    found = qk.QuantumSVC(kernel, rescale=True).fit(MOONS, SIDES).decision_function(MOONS)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("scale", [0.001, 1, 1000])
def test_the_default_kernel_suits_any_scale(scale):
    assert cross_val_score(qk.QuantumSVC(), scale * IRIS, SPECIES).mean() > 0.93


def test_renaming_classes_changes_no_prediction():
    names = np.array(["z", "a", "m"])
    by_number = qk.QuantumSVC().fit(IRIS, SPECIES).predict(IRIS + 0.2)
    by_name = qk.QuantumSVC().fit(IRIS, names[SPECIES]).predict(IRIS + 0.2)
    np.testing.assert_array_equal(by_name, names[by_number])


def test_a_fit_is_unmoved_by_later_changes_to_its_kernel_and_by_pickling():
    kernel = qk.FidelityKernel(qk.HamiltonianEvolution())
    model = qk.QuantumSVC(kernel).fit(MOONS, SIDES)
    before = model.decision_function(MOONS)
    kernel.set_params(feature_map__time=9.0)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).decision_function(MOONS), before
    )


def test_prediction_uses_only_support_vectors_and_works_in_batches(monkeypatch):
    shapes = []

    def kernel(X, Y):
        shapes.append((len(X), len(Y)))
        return rbf_kernel(X, Y)

    model = qk.QuantumSVC(kernel, C=10).fit(MOONS, SIDES)
    whole, support = model.decision_function(MOONS), len(model.support_)
    monkeypatch.setattr("qkern.kernels.base.ENTRIES_AT_ONCE", 60 * support)
    np.testing.assert_allclose(model.decision_function(MOONS), whole, atol=1e-12)
    assert shapes == [(90, 90), (90, support), (60, support), (30, support)]
    assert support < 60


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (qk.QuantumSVC(C=0), "C must be a positive"),
        (qk.QuantumSVC(class_weight={0: 0}), "class_weight must be a positive"),
        (qk.QuantumSVC("rbf"), "kernel must be"),
        (qk.QuantumSVC(qk.IQP()), "kernel must be"),
        (qk.QuantumSVC(lambda X, Y: X), "must return a finite array"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(qk.InputError, match=message):
        model.fit(MOONS, SIDES)
