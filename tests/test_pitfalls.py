"""What has gone wrong in other libraries, tried on every kind of kernel and estimator."""

import copy
import gc
import pickle
from itertools import product

import joblib
import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import zz_feature_map
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_moons
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qkern as qk

X, NEW = np.random.default_rng(0).normal(size=(2, 24, 2))
Y = (X[:, 0] > 0).astype(int)
TRAINED = {"ansatz": qk.RealAmplitudes()}


def kernels(engine):
    return {
        "fidelity": qk.FidelityKernel(qk.HamiltonianEvolution(0.3, 2), engine=engine, **TRAINED),
        "projected": qk.ProjectedKernel(qk.Pauli(bandwidth=0.3), engine=engine, **TRAINED),
        "inner": qk.ProjectedKernel(qk.Reuploading(), basis="inner", engine=engine),
        "expectation": qk.ExpectationKernel(qk.Angle(), 1, Matern(), engine=engine, **TRAINED),
        "imported": qk.FidelityKernel(zz_feature_map(2), engine=engine, **TRAINED),
        "sum": qk.FidelityKernel(qk.Amplitude(1.0), engine=engine)
        + 2 * qk.FidelityKernel(qk.IQP()),
    }


ESTIMATORS = {
    "svc": qk.QuantumSVC,
    "svr": qk.QuantumSVR,
    "aligned": lambda k=None: qk.AlignedSVC(k, steps=2, random_state=0),
    "pegasos": lambda k=None: qk.PegasosSVC(k, steps=20, random_state=0),
    "gram": lambda k=None: make_pipeline(qk.GramTransformer(k), KernelRidge(kernel="precomputed")),
    "nystroem": lambda k=None: make_pipeline(qk.Nystroem(k, 10, 0), Ridge()),
    "features": lambda k=None: make_pipeline(qk.ProjectedFeatures(k), Ridge()),
    "process": lambda k: GaussianProcessRegressor(
        qk.GaussianProcessKernel(k, 1, "fixed"), alpha=0.1
    ),
}
REFUSED = {
    ("aligned", "sum"),
    ("pegasos", "sum"),
    *(("features", k) for k in ("fidelity", "imported", "sum")),
}
ENGINES = {"exact": "auto", "mps": "mps", "shots": qk.Shots(100, random_state=0)}

each_kernel = pytest.mark.parametrize("name", kernels("auto"))
each_engine = pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)


def answer(model, rows):
    return model.decision_function(rows) if is_classifier(model) else model.predict(rows)


@each_kernel
@each_engine
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_copies_and_repeats_give_the_same_answers(estimator, name, engine, tmp_path):
    model = ESTIMATORS[estimator](kernels(engine)[name])
    if (estimator, name) in REFUSED:
        with pytest.raises(qk.InputError):
            model.fit(X, Y)
        return
    size = len(pickle.dumps(model.fit(X, Y)))
    expected = answer(model, NEW)
    assert len(pickle.dumps(model)) < size + 300  # no states were left behind
    copies = [
        model,
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        clone(model).fit(X, Y),
    ]
    if estimator != "process":
        qk.save(model, tmp_path / "model.qkern")
        copies.append(qk.load(tmp_path / "model.qkern"))
    for other in copies:
        np.testing.assert_array_equal(answer(other, NEW), expected)
    if isinstance(engine, str):
        np.testing.assert_allclose(answer(model, NEW[5:6]), expected[5:6], atol=1e-6)


def test_a_worker_process_gives_the_same_values():
    every = [kernel for engine in ENGINES.values() for kernel in kernels(engine).values()]
    fitted = [ESTIMATORS[name](kernels("auto")["projected"]).fit(X, Y) for name in ESTIMATORS]
    calls = [*every, *(model.predict for model in fitted)]
    for call, found in zip(
        calls, joblib.Parallel(2)(joblib.delayed(call)(X) for call in calls), strict=True
    ):
        np.testing.assert_allclose(found, call(X), atol=1e-12)


def test_grid_search_gives_each_nested_parameter_its_own_value():
    """It follows the test above so as to reuse its worker processes, which are slow to start."""

    def pipeline(time):
        kernel = qk.ProjectedKernel(qk.HamiltonianEvolution(time))
        return make_pipeline(StandardScaler(), qk.QuantumSVC(kernel))

    moons = make_moons(90, noise=0.25, random_state=0)
    times = [0.01, 0.5, 20.0]
    search = GridSearchCV(pipeline(1.0), {"quantumsvc__kernel__feature_map__time": times}, n_jobs=2)
    found = search.fit(*moons).cv_results_["mean_test_score"]
    np.testing.assert_allclose(found, [cross_val_score(pipeline(t), *moons).mean() for t in times])
    assert len(set(found)) == 3


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_each_nested_parameter_takes_its_own_value(estimator):
    def build(time=0.5, steps=9):
        return ESTIMATORS[estimator](
            qk.ProjectedKernel(qk.HamiltonianEvolution(time, steps), **TRAINED)
        )

    (time,), (steps,) = (
        [p for p in build().get_params() if p.endswith(end)]
        for end in ("__time", "__trotter_steps")
    )
    search = (
        GridSearchCV(build(), {time: [0.1, 2], steps: [1, 3]}, cv=2, refit=False)
        .fit(X, Y)
        .cv_results_
    )
    for chosen, score in zip(search["params"], search["mean_test_score"], strict=True):
        assert score == cross_val_score(build(chosen[time], chosen[steps]), X, Y, cv=2).mean()


@pytest.mark.parametrize(
    "model",
    [
        qk.QuantumSVC(),
        qk.QuantumSVR(),
        qk.AlignedSVC(),
        qk.PegasosSVC(),
        *(ESTIMATORS[n]() for n in ("gram", "nystroem", "features")),
    ],
    ids=["svc", "svr", "aligned", "pegasos", "gram", "nystroem", "features"],
)
def test_no_arguments_give_a_sound_model(model):
    rows, scores = np.random.default_rng(0).normal(size=(400, 2)) * 50, []
    for seed in range(3):
        model.set_params(
            **{name: seed for name in model.get_params() if name.endswith("random_state")}
        )
        predicted = model.fit(rows[:150], 1 * (rows[:150, 0] > 0)).predict(rows[150:])
        scores.append(np.mean((predicted > 0.5) == (rows[150:, 0] > 0)))
    assert np.mean(scores) > 0.85


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        pair
        for pair in product(["svc", "aligned", "pegasos"], kernels("auto"))
        if pair not in REFUSED
    ],
)
def test_the_names_of_the_classes_change_nothing(estimator, name):
    model = ESTIMATORS[estimator](kernels("auto")[name])
    expected = model.fit(X, Y).decision_function(NEW)
    for classes in np.array([-1, 1]), np.array(["no", "yes"]):
        np.testing.assert_allclose(model.fit(X, classes[Y]).decision_function(NEW), expected)
    if estimator == "svc":
        three, names = np.digitize(X[:, 0], [-0.4, 0.4]), np.array(["c", "a", "b"])
        assert (
            names[model.fit(X, three).predict(NEW)] == model.fit(X, names[three]).predict(NEW)
        ).all()


@pytest.mark.parametrize("estimator", ["svc", "aligned", "pegasos"])
def test_probabilities_are_left_to_the_calibrator(estimator):
    assert not hasattr(ESTIMATORS[estimator](), "predict_proba")
    model = CalibratedClassifierCV(ESTIMATORS[estimator](), cv=2).fit(X, Y)
    np.testing.assert_array_equal(model.predict_proba(NEW).argmax(axis=1), model.predict(NEW))


@each_kernel
@pytest.mark.parametrize("engine", ["statevector", "mps"])
def test_a_test_row_that_equals_a_training_row_gets_the_diagonal(name, engine):
    kernel = kernels(engine)[name]
    assert kernel(X[3:4], X)[0, 3] == pytest.approx(kernel.diag(X)[3], abs=1e-7)
    assert name in ("inner", "sum") or kernel.diag(X) == pytest.approx(1)


@each_kernel
@each_engine
def test_a_square_test_block_is_left_as_it_is(name, engine):
    for repair in "auto", "shift":
        transformer = qk.GramTransformer(kernels(engine)[name], repair).fit(X)
        block = transformer.transform(NEW)
        np.testing.assert_array_equal(block, transformer.kernel_(NEW, X))
        assert np.abs(block - block.T).max() > 0.1


@each_kernel
@pytest.mark.parametrize("repair", ["auto", "clip", "flip"])
def test_a_sampled_training_matrix_is_symmetric_and_then_definite(name, repair):
    kernel = kernels(ENGINES["shots"])[name]
    raw, repaired = kernel(X), qk.GramTransformer(kernel, repair).fit_transform(X)
    assert raw.dtype == float
    np.testing.assert_allclose(raw, raw.T, atol=1e-12)
    assert np.linalg.eigvalsh(repaired)[0] > -1e-9


@each_engine
def test_circuits_made_and_dropped_in_a_loop_are_never_confused(engine):
    for factor in np.linspace(0.2, 3, 8):
        circuit = QuantumCircuit(1)
        circuit.ry(factor * Parameter("x"), 0)
        value = qk.FidelityKernel(circuit, engine=engine)([[0.0]], [[1.0]]).item()
        assert value == pytest.approx(
            np.cos(factor / 2) ** 2, abs=1e-9 if isinstance(engine, str) else 0.15
        )
        del circuit
        gc.collect(0)


@each_engine
def test_a_gate_that_cannot_run_is_refused_by_name_before_any_work(engine):
    class Warp(qk.FeatureMap):
        def gates(self, x):
            yield qk.Gate("warp", (0,), x[0])

    for estimator in ESTIMATORS.values():
        with pytest.raises(qk.InputError, match="Unknown gate 'warp'"):
            estimator(qk.ProjectedKernel(Warp(), engine=engine, **TRAINED)).fit(X, Y)
