"""The GPU engine. With ``card`` a test runs on a stand-in, and also on a GPU if there is one."""

import weakref

import joblib
import numpy as np
import pytest
import reference
from cards import needs_card, replacing_cupy, stand_in
from qiskit.quantum_info import Pauli
from random_programs import random_case, random_paulis

import qkern as qk
from qkern.engines import auto, estimate_seconds
from qkern.engines.statevector import subsystems

DEEP = qk.IQP(0.3)


@pytest.fixture(params=["stand-in", pytest.param("real", marks=needs_card)])
def card(request):
    if request.param == "real":
        yield
    else:
        with stand_in():
            yield


@pytest.fixture
def cupy():
    with stand_in() as module:
        yield module


@pytest.fixture
def _no_extra():
    with replacing_cupy({"cupy": None}):
        yield


@pytest.mark.usefixtures("card")
@pytest.mark.parametrize(("n", "depth"), [(1, 9), (2, 0), (3, 30), (5, 60), (7, 60)])
@pytest.mark.parametrize("own_weights", [False, True])
def test_random_programs_match_qiskit(n, depth, own_weights, rng):
    embedding, states = random_case(qk.GPU(), n, n, depth, 3, own_weights)
    gram = embedding.overlaps()
    np.testing.assert_allclose(gram, reference.fidelities(states, states), atol=1e-10)
    np.testing.assert_array_equal(gram, gram.T)
    paulis = random_paulis(rng, n)
    expected = [[state.expectation_value(Pauli(p)) for p in paulis] for state in states]
    np.testing.assert_allclose(embedding.expectations(paulis), np.real(expected), atol=1e-10)


@pytest.mark.usefixtures("card")
@pytest.mark.parametrize("costs", [(0, 1), (1, 0)], ids=["paulis", "contraction"])
@pytest.mark.parametrize("memory", [None, "12KB"])
def test_projected_kernels_match_partial_traces_whole_and_in_blocks(
    costs, memory, monkeypatch, rng
):
    monkeypatch.setattr(subsystems, "costs", lambda *_: costs)
    X, Y = rng.normal(size=(7, 3)), rng.normal(size=(4, 3))
    left, right = reference.states(DEEP, X), reference.states(DEEP, Y)
    for size in 1, 2, 3:
        kernel = qk.ProjectedKernel(DEEP, size, engine=qk.GPU(memory))
        for others, states in (None, left), (Y, right):
            expected = reference.projected(left, states, size, "distance", "mean", 1.0)
            np.testing.assert_allclose(kernel(X, others), expected, atol=1e-10)


@pytest.mark.usefixtures("card")
def test_the_amplitude_map_gives_squared_cosines(rng):
    X = rng.normal(size=(5, 6))
    units = X / np.linalg.norm(X, axis=1, keepdims=True)
    found = qk.FidelityKernel(qk.Amplitude(), engine="gpu")(X)
    np.testing.assert_allclose(found, (units @ units.T) ** 2, atol=1e-10)


@pytest.mark.usefixtures("card")
def test_single_precision_keeps_within_the_error_that_it_states(rng):
    X = rng.normal(size=(3, 6))
    kernel = qk.FidelityKernel(DEEP, engine=qk.GPU(precision="single"))
    states = reference.states(DEEP, X)
    error = np.abs(kernel(X) - reference.fidelities(states, states)).max()
    assert 1e-12 < error < kernel.explain(X).error < 2e-5


@pytest.mark.usefixtures("card")
def test_a_saved_model_opens_without_the_extra_on_another_engine(rng, tmp_path):
    X = rng.normal(size=(12, 2))
    model = qk.QuantumSVC(qk.FidelityKernel(DEEP, engine=qk.GPU("1GB"))).fit(X, X[:, 0] > 0)
    expected = model.decision_function(X)
    qk.save(model, tmp_path / "model.qkern")
    np.testing.assert_array_equal(qk.load(tmp_path / "model.qkern").decision_function(X), expected)
    with replacing_cupy({"cupy": None}):
        moved = qk.load(tmp_path / "model.qkern", engine="auto")
        np.testing.assert_allclose(moved.decision_function(X), expected, atol=1e-10)


@pytest.mark.usefixtures("_no_extra")
def test_without_the_extra_the_message_names_it():
    with pytest.raises(qk.InputError, match=r"GPU engine needs the extra qkern\[gpu\]"):
        qk.FidelityKernel(DEEP, engine="gpu")(np.eye(3))
    with pytest.raises(qk.InputError, match=r"qkern\[gpu\]"):
        qk.study(qk.read_table("iris"), "species", engine="gpu")
    with pytest.raises(qk.InputError, match=r"(?s)No engine can run.*qkern\[gpu\]"):
        qk.ProjectedKernel(qk.IQP(1.0, reps=3))(np.random.default_rng(0).normal(size=(9, 30)))


def test_without_a_card_the_message_names_the_extra_and_auto_does_without(cupy, rng):
    def no_driver():
        raise RuntimeError("cudaErrorInsufficientDriver")

    cupy.cuda.get_device_id = no_driver
    with pytest.raises(qk.InputError, match=r"no card .* qkern\[gpu\] .*InsufficientDriver"):
        qk.FidelityKernel(DEEP, engine="gpu")(np.eye(3))
    assert qk.FidelityKernel(DEEP).explain(rng.normal(size=(1000, 17))).engine == "statevector"


@pytest.mark.usefixtures("cupy")
def test_what_cannot_fit_is_refused_before_any_work():
    with pytest.raises(qk.InputError, match="31 qubits are over the GPU's limit of 30"):
        qk.FidelityKernel(DEEP, engine="gpu")(np.eye(31))
    with pytest.raises(qk.InputError, match=r"28 qubits need 12.9 GB on the GPU, .* take 8 GB"):
        qk.FidelityKernel(DEEP, engine=qk.GPU("8GB"))(np.eye(28))
    with pytest.raises(qk.InputError, match="precision"):
        qk.FidelityKernel(DEEP, engine=qk.GPU(precision="half"))(np.eye(2))
    with pytest.raises(qk.InputError, match="gives no gradients"):
        qk.FidelityKernel(DEEP, engine="gpu").vjp(np.eye(2), None, np.eye(2))


def test_a_card_that_is_too_old_for_the_compiler_is_refused(cupy):
    cupy.cuda.Device().compute_capability = "70"
    with pytest.raises(qk.InputError, match=r"compute capability 7\.5"):
        qk.FidelityKernel(DEEP, engine="gpu")(np.eye(3))


def test_a_full_card_is_a_clear_error_and_auto_turns_to_the_processor(cupy, monkeypatch, rng):
    def full(*_):
        raise RuntimeError("cudaErrorMemoryAllocation: out of memory")

    cupy.zeros = full
    with pytest.raises(qk.InputError, match=r"could not finish \(.*out of memory\)"):
        qk.FidelityKernel(DEEP, engine="gpu")(np.eye(3))
    monkeypatch.setattr(auto, "_GPU_START_SECONDS", 1e-9)
    monkeypatch.setattr(auto, "cores", lambda: 1)
    X = rng.normal(size=(30, 16))
    for size in 1, 16:
        kernel = qk.ProjectedKernel(DEEP, size)
        assert kernel.explain(X).engine == "gpu"
        with pytest.warns(UserWarning, match="processor takes over"):
            found = kernel(X, X[:20])
        np.testing.assert_allclose(found, kernel.set_params(engine="statevector")(X, X[:20]))


@pytest.mark.parametrize("n_states", [3.1, 3.9, 4.9, 9.5])
def test_blocks_stay_within_the_memory_and_an_interrupt_leaves_none(cupy, n_states, rng):
    arrays, peaks = [], []

    def counted(make):
        def allocate(shape, dtype=float):
            array = make(shape, dtype)
            if array.ndim == 2 and array.shape[1] == 32:
                arrays.append(weakref.ref(array))
            peaks.append(sum(len(found()) for found in arrays if found() is not None))
            return array

        return allocate

    def interrupt(_):
        raise KeyboardInterrupt

    cupy.empty, cupy.zeros = counted(cupy.empty), counted(cupy.zeros)
    rows = qk.FidelityKernel(qk.Angle(), engine="gpu").embed(rng.normal(size=(10, 5)))
    rows.room = int(n_states * rows._state_bytes)
    rows.overlaps()
    assert max(peaks) == int(n_states)
    cupy.asnumpy = interrupt
    with pytest.raises(KeyboardInterrupt) as kept:
        rows.overlaps()
    assert kept.tb is not None
    assert not any(found() is not None for found in arrays)


@pytest.mark.usefixtures("cupy")
@pytest.mark.parametrize(
    ("feature_map", "shape", "size", "engine"),
    [
        (DEEP, (1000, 20), 20, "gpu"),
        (DEEP, (50, 28), 1, "gpu"),
        (qk.HamiltonianEvolution(2.0), (100, 23), 24, "gpu"),
        (DEEP, (100, 14), 14, "statevector"),
        (qk.IQP(0.1, entanglement="linear"), (100, 26), 26, "mps"),
        (qk.IQP(0.1, entanglement="linear"), (100, 26), 1, "lightcone"),
    ],
)
def test_auto_takes_the_card_only_where_it_is_quicker(feature_map, shape, size, engine, rng):
    assert qk.ProjectedKernel(feature_map, size).explain(rng.normal(size=shape)).engine == engine


@pytest.mark.usefixtures("cupy")
def test_a_card_changes_neither_a_studys_field_nor_training():
    from qkern.studies.field.circuits import FIELD_SECONDS, OWN_SECONDS

    kernel, X = qk.FidelityKernel(DEEP), np.ones((400, 17))
    job = kernel.program(17), X, kernel.weight_vector(17), 17
    assert estimate_seconds("gpu", *job) < FIELD_SECONDS < OWN_SECONDS
    assert OWN_SECONDS < estimate_seconds("auto", *job) < estimate_seconds("statevector", *job)
    assert kernel.differentiates(17)


@needs_card
@pytest.mark.parametrize("feature_map", [DEEP, qk.HamiltonianEvolution(1.0)], ids=["iqp", "chain"])
def test_wide_circuits_match_the_processor_whole_and_in_blocks(feature_map, rng):
    X = 0.3 * rng.normal(size=(9, 21))
    for size in 1, feature_map.n_qubits(21):
        expected = qk.ProjectedKernel(feature_map, size, engine="statevector")(X)
        for engine in qk.GPU(), qk.GPU("250MB"):
            found = qk.ProjectedKernel(feature_map, size, engine=engine)(X)
            np.testing.assert_allclose(found, expected, atol=1e-10)
    rows = qk.FidelityKernel(feature_map, engine="gpu").embed(X)
    np.testing.assert_array_equal(rows.overlaps(), rows.overlaps())
    assert rows.held_bytes == X.nbytes


@needs_card
@pytest.mark.parametrize("prefer", ["threads", "processes"])
def test_callers_that_each_fill_the_card_take_turns(prefer, rng):
    from qkern.engines.gpu.card import taking_turn

    n_qubits = 24
    n_rows = qk.GPU()._room() // (16 << n_qubits) + 5
    tables = rng.normal(size=(3, n_rows, n_qubits))
    kernel = qk.FidelityKernel(qk.Angle(0.2), engine="gpu")
    found = joblib.Parallel(3, prefer=prefer)(joblib.delayed(kernel)(X) for X in tables)
    for X, gram in zip(tables, found, strict=True):
        expected = np.cos(0.1 * (X[:, None] - X)).prod(axis=2) ** 2
        np.testing.assert_allclose(gram, expected, atol=1e-10)
    with taking_turn() as free:
        assert free > 0.8 * qk.GPU()._room()
