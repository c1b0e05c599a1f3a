"""Studies with a budget of device time, and running their plans."""

import io
import re
import shutil
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from commands import run
from devices import Recording, assert_native, estimated_usage, line, usage
from qiskit.providers import BackendV2, Options
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qkern as qk
from qkern.devices.noise import Calibrated, Noise

CHIP = line(5)
QUICK = {"cv": 2, "progress": False}


def band():
    """One qubit has no smaller part to project on, and so its plan takes landmarks."""
    X = np.random.default_rng(0).normal(size=(160, 1))
    return X, np.abs(X[:, 0]) < 0.7, qk.IQP(bandwidth=0.5, reps=1), 0.25


def circle():
    X = np.random.default_rng(0).normal(size=(160, 2))
    return X, np.where(np.hypot(*X.T) < 1.2, "in", "out"), qk.IQP(bandwidth=0.25, reps=1), 0.15


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    """Each table's study of its first 60 rows, and the other 100."""
    found = {}
    for table in band, circle:
        X, y, feature_map, minutes = table()
        folder = tmp_path_factory.mktemp("plan")
        options = {"feature_map": feature_map, "backend": CHIP, "minutes": minutes}
        found[table] = qk.study(X[:60], y[:60], out=folder, **options, **QUICK), X[60:], y[60:]
    return found


@pytest.fixture
def folder(planned, tmp_path):
    return shutil.copytree(planned[circle][0].folder, tmp_path / "plan")


class Paid(BackendV2):
    """A backend that is no simulator, as far as qkern can tell."""

    target, max_circuits, run = CHIP.target, None, None
    _default_options = Options


@pytest.fixture
def paid(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_state_path", lambda _: tmp_path)
    return Paid(name="paid")


@pytest.mark.parametrize("table", [band, circle])
def test_a_device_is_sent_exactly_the_plan_and_nothing_past_the_budget(
    planned, paid, table, tmp_path
):
    result, X, y = planned[table]
    result = qk.load_study(shutil.copytree(result.folder, tmp_path / "plan"))
    plan, sampler = result.summary.plan, Recording()
    assert (plan.landmarks is not None, plan.copies) == ((True, 3) if table is band else (False, 2))
    assert max(point.minutes for point in plan.curve) == plan.minutes >= plan.seconds / 60

    model = qk.run_plan(result, sampler, backend=paid, confirm=False)
    assert model.score(X, y) > 0.8
    assert usage(sampler) == (plan.circuits, plan.jobs, plan.executions)
    assert usage(sampler) == estimated_usage(result, CHIP)
    for pub in sampler.pubs:
        assert_native(pub.circuit, CHIP)

    with pytest.raises(RuntimeError, match="of the budget are left"):
        model.predict(np.random.default_rng(0).normal(size=(2000, X.shape[1])))
    assert usage(sampler)[1] == plan.jobs
    saved = qk.load(result.folder / "measured-paid.qkern", engine="statevector")
    np.testing.assert_array_equal(saved[-1].support_vectors_, model[-1].support_vectors_)
    assert saved.score(X, y) > 0.8
    assert saved[-1].calibration_ is not None


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_nothing_is_sent_without_a_yes(folder, paid, answer, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    sampler = Recording()
    with pytest.raises(qk.InputError, match="Nothing was run"):
        qk.run_plan(folder, sampler, backend=paid)
    assert not sampler.pubs
    assert re.search(r"takes about .* s on paid.*budget of 9.0 s", capsys.readouterr().err, re.S)


def test_a_model_that_was_paid_for_is_not_measured_again(folder, paid, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("y\nYes\n"))
    sampler = Recording()
    first = qk.run_plan(folder, sampler, backend=paid)
    spent = usage(sampler)
    second = qk.run_plan(folder, sampler, backend=paid)
    assert usage(sampler) == spent
    np.testing.assert_array_equal(first[-1].dual_coef_, second[-1].dual_coef_)


def test_a_rehearsal_neither_replaces_a_paid_model_nor_passes_for_one(folder, paid):
    sampler = Recording()
    qk.run_plan(folder, SamplerV2(seed=1), backend=paid)
    qk.run_plan(folder, sampler, backend=paid, confirm=False)
    assert sampler.pubs
    kept = (folder / "measured-paid.qkern").read_bytes()
    qk.run_plan(folder, SamplerV2(seed=2), backend=paid)
    assert (folder / "measured-paid.qkern").read_bytes() == kept


def test_a_rehearsal_on_a_larger_chip_than_the_plans_runs_one_copy(folder):
    sampler, recording = SamplerV2(), Recording()
    sampler.run = recording.run
    qk.run_plan(folder, sampler, backend=line(15))
    assert {pub.circuit.num_clbits for pub in recording.pubs} == {2}


def test_a_sampler_of_an_unknown_kind_is_not_taken_for_a_simulator(folder, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with pytest.raises(qk.InputError, match="Nothing was run"):
        qk.run_plan(folder, Recording(), backend="manila")


class Queued(Recording):
    """Its jobs can be fetched again, and waiting for those in `interrupted` fails once."""

    def __init__(self, *interrupted):
        super().__init__()
        self.jobs, self.interrupted = {}, set(interrupted)

    def run(self, pubs, *, shots=None):
        number, job = len(self.jobs), super().run(pubs, shots=shots)
        self.jobs[job.job_id()], result = job, job.result

        def waiting():
            if number in self.interrupted:
                self.interrupted.remove(number)
                raise ConnectionError("the network is down")
            return result()

        job.result = waiting
        return job


@pytest.mark.filterwarnings("ignore:Circuits that were sent")
def test_interruptions_cost_nothing_even_if_the_device_changes(folder, paid, monkeypatch):
    plan, sampler, X = qk.load_study(folder).summary.plan, Queued(0, 1), circle()[0][60:]
    paid.retrieve_job = sampler.jobs.get

    def measure():
        return qk.run_plan(folder, sampler, backend=paid, confirm=False)

    with pytest.raises(RuntimeError, match=r"network is down\. Run the same command"):
        measure()
    paid.default_rep_delay = 3.5e-4  # A fresh run would now take fewer shots.
    with monkeypatch.context() as patch:
        patch.setattr("qkern.devices.running.save", Mock(side_effect=OSError("the disk is full")))
        with pytest.raises(OSError, match="disk is full"):
            measure()
    paid.default_rep_delay = None
    model = measure()
    with pytest.raises(RuntimeError, match="network is down"):
        model.predict(X)
    model.predict(X)
    assert usage(sampler) == (plan.circuits, plan.jobs, plan.executions)

    with pytest.raises(RuntimeError, match=r"delete .*measured-paid\.json"):
        measure().predict(X + 1)  # The count has outlived the first model.
    (folder / "measured-paid.json").unlink()
    assert len(measure().predict(X + 1)) == 100


def test_a_slower_device_gets_fewer_shots_or_nothing(folder, paid, capsys):
    plan, sampler = qk.load_study(folder).summary.plan, Recording()
    paid.default_rep_delay = 1.0e-1
    with pytest.raises(qk.InputError, match="even at 16 shots"):
        qk.run_plan(folder, sampler, backend=paid, confirm=False)
    assert not sampler.pubs

    paid.default_rep_delay = 3.5e-4
    qk.run_plan(folder, sampler, backend=paid, confirm=False).predict(np.eye(100, 2))
    _, jobs, executions = usage(sampler)
    assert sampler.pubs[0].shots < plan.shots
    assert 2 * jobs + executions * paid.default_rep_delay <= 60 * plan.minutes
    assert "no longer fit" in capsys.readouterr().err


def test_too_many_new_rows_are_refused_before_training(folder, paid, monkeypatch, tmp_path):
    sampler = Recording()
    monkeypatch.setattr("qkern.workflows.measuring.real_backend", lambda name: paid)
    monkeypatch.setattr("qkern.devices.running.runtime_sampler", lambda backend: sampler)
    new = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 2))).add_prefix("x")
    new.to_csv(file := tmp_path / "new.csv", index=False)
    command = "measure", folder, "--device", "paid", "--predict", file, "--yes"
    refused = run(*command)
    assert (refused.exit_code, sampler.pubs) == (2, [])
    assert "With 2,000 new rows" in refused.stderr

    new[:7].to_csv(file, index=False)
    assert len(pd.read_csv(io.StringIO(run(*command).stdout))) == 7
    assert usage(sampler)[1] == 2


@pytest.mark.usefixtures("_lean_studies")
def test_a_budget_that_is_too_small_names_the_least_that_works():
    X, _, feature_map, _ = circle()
    options = {"feature_map": feature_map, "backend": CHIP, **QUICK}
    with pytest.raises(qk.InputError, match=r"No model fits in 0\.01 minutes") as refusal:
        qk.study(X[:60], X[:60, 0], minutes=0.01, **options)
    least = float(re.search(r"--minutes ([\d.]+)\.", str(refusal.value))[1])
    with pytest.raises(qk.InputError, match="No model fits"):
        qk.study(X[:60], X[:60, 0], minutes=least - 0.01, **options)
    result = qk.study(X[:60], X[:60, 0], minutes=least, **options)
    assert result.summary.plan.seconds <= 60 * least
    assert qk.run_plan(result, SamplerV2(seed=0), backend=CHIP).score(X[60:70], X[60:70, 0]) > 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 1}, "both a backend and"),
        ({"backend": CHIP}, "both a backend and"),
        ({"backend": CHIP, "minutes": -1}, "number of minutes"),
        ({"backend": CHIP, "minutes": 1, "shots": 100}, "cannot also take shots"),
        ({"backend": "fezz", "minutes": 1}, "Did you mean fez"),
        ({"backend": line(2), "minutes": 1, "n_features": 2}, "3 qubits"),
    ],
)
def test_a_budget_that_cannot_take_effect_is_refused(options, message):
    with pytest.raises(qk.InputError, match=message):
        qk.study(*circle()[:2], **options)


def test_the_output_sets_the_plans_beside_the_exact_and_the_classical_scores(planned):
    result = planned[circle][0]
    text = " ".join(str(result).split())
    assert "in 0.15 minutes of device time" in text
    assert f"no noise, score {100 * result.summary.plan.exact_score:.1f}" in text
    assert "qk.run_plan(result)" in text
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    assert "figure-budget" in page
    assert "figure-circuit" in page
    assert qk.to_qiskit(result).num_qubits == qk.to_qiskit(result.calibrated_model).num_qubits == 2
    assert result.summary.plan.curve[-1].score == pytest.approx(result.summary.quantum_score)


def test_the_model_of_noise_is_a_little_harsher_than_aer():
    """It charges a qubit with all of its neighbours' gates, whether or not they reach it."""
    device, X = FakeManilaV2(), np.random.default_rng(0).normal(size=(4, 3))
    aer = qk.QiskitSampler(SamplerV2.from_backend(device, seed=0), device, 4000, mitigate=True)
    kernel = qk.ProjectedKernel(qk.IQP(0.3, reps=2, entanglement="linear"))
    model = Calibrated(Noise.of(aer.template(kernel.program(3), in_bases=True)), 10**6, 0)
    exact, on_aer, modelled = (
        qk.ProjectedFeatures(kernel.set_params(engine=engine)).fit_transform(X)[:, 1:].ravel()
        for engine in ("auto", aer, model)
    )
    lost_on_aer, lost = (1 - found @ exact / (exact @ exact) for found in (on_aer, modelled))
    assert 0.03 < lost_on_aer < lost < 2 * lost_on_aer


@pytest.mark.usefixtures("_lean_studies")
def test_the_commands_go_from_a_file_to_a_rehearsed_model(tmp_path):
    X, y, _, _ = circle()
    table = pd.DataFrame(X[:50], columns=["a", "b"]).assign(side=y[:50])
    table.to_csv(data := tmp_path / "table.csv", index=False)
    table[:5].to_csv(new := tmp_path / "new.csv", index=False)
    budget = "--backend", "manila", "--minutes", 0.15, "--map", "iqp", "--repeats", 1
    assert (
        "Score against device time" in run("study", data, *budget, "--out", tmp_path / "p").stdout
    )
    assert "on fake_manila" in run("cost", tmp_path / "p").stdout
    rehearsal = run("measure", tmp_path / "p", "--predict", new, "--keep", "side")
    found = pd.read_csv(io.StringIO(rehearsal.stdout))
    assert int(re.search(r"agree on (\d+)%", rehearsal.stderr)[1]) > 85
    assert (found["prediction"] == found["side"]).sum() >= 4
    assert (tmp_path / "p" / "rehearsed-fake_manila.qkern").exists()
