"""Device times, and the cost of folders and files of every release."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from commands import run
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeGuadalupeV2, FakeManilaV2

import qkern as qk

STORED = Path(__file__).parents[1] / "stored"
OLD_STUDY = STORED / "format-1" / "study"


@pytest.mark.parametrize(
    ("backend", "delay", "jobs"), [("miami", 4e-3, 6), ("berlin", 4e-3, 6), ("torino", 0.25e-3, 1)]
)
def test_times_are_the_backends_and_no_job_nears_three_hours(backend, delay, jobs):
    cost = qk.estimate_cost(qk.FidelityKernel(qk.ZZ()), backend, shape=(140, 2))
    training = cost.stages.loc["training"]
    assert delay < cost.seconds_a_shot < delay + 1e-5
    assert training["seconds"] == pytest.approx(9730 * 1024 * delay, rel=0.03)
    assert training["jobs"] == jobs


def test_a_given_time_replaces_the_backends():
    cost = qk.estimate_cost(
        qk.FidelityKernel(qk.ZZ()), "manila", 100, shape=(5, 2), seconds_a_shot=1
    )
    assert cost.stages.loc["training", "seconds"] == 10 * 100 + 2


def test_twirled_shots_are_paid_for():
    sampler = SamplerV2(FakeManilaV2(), {"twirling": {"enable_gates": True}})
    kernel = qk.FidelityKernel(qk.ZZ(), engine=qk.QiskitSampler(sampler, shots=100))
    assert qk.estimate_cost(kernel, shape=(5, 2)).stages.loc["training", "shots"] == 10 * 128


def test_a_study_of_the_first_release_has_a_cost():
    assert "training, 40 rows" in run("cost", OLD_STUDY, "--backend", "manila").stdout
    cost = qk.estimate_cost(qk.load_study(OLD_STUDY), "manila")
    assert (cost.stages.loc["training", "circuits"], cost.n_qubits) == (780, 4)


def test_a_model_file_of_the_first_release_asks_for_its_rows():
    arguments = "cost", OLD_STUDY / "model.qkern", "--backend", "manila"
    assert "--rows N" in run(*arguments).stderr
    assert "training, 40 rows" in run(*arguments, "--rows", 40).stdout


@pytest.mark.parametrize(
    ("training_rows", "test_rows"), [(32, 8), (40, 25)], ids=["held out", "test file"]
)
def test_an_alignment_of_the_first_release_has_a_cost(tmp_path, training_rows, test_rows):
    shutil.copy(OLD_STUDY / "model.qkern", tmp_path)
    (tmp_path / "alignment.json").write_text(json.dumps({"training": {"steps": 7}}))
    summary = {"training_rows": training_rows, "test_rows": test_rows}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    cost = qk.estimate_cost(tmp_path, "manila", alignment={})  # This model has no weights.
    assert (cost.rows, cost.steps) == (40, 7)


def test_a_studys_shots_come_from_its_summary():
    exact = qk.load_study(STORED / "format-2" / "study")
    sampled = replace(exact, summary=replace(exact.summary, shots=100))
    costs = [qk.estimate_cost(study, "manila") for study in (exact, sampled)]
    assert [(cost.shots, cost.was_sampled) for cost in costs] == [(1024, False), (100, True)]
    assert qk.estimate_cost(sampled, "manila", shots=50).shots == 50


def printed(kernel, backend, shape, **options):
    return " ".join(str(qk.estimate_cost(kernel, backend, shape=shape, **options)).split())


def test_the_advice_names_only_what_can_still_be_changed():
    backend = FakeManilaV2()
    deep = printed(qk.FidelityKernel(qk.HamiltonianEvolution()), backend, (9, 4))
    assert "trotter_steps=1 in the map or a projected kernel" in deep
    projected = printed(qk.ProjectedKernel(qk.IQP(reps=18, entanglement="linear")), backend, (9, 5))
    assert "with reps=1 in the map." in projected
    assert "--minutes" not in deep + projected


def test_a_projected_kernel_is_judged_by_what_reaches_one_qubit():
    backend = FakeGuadalupeV2()
    kernel = qk.ProjectedKernel(qk.IQP(reps=1, entanglement=[(0, 1), (2, 3), (4, 5), (6, 7)]))
    cost = qk.estimate_cost(kernel, backend, shape=(9, 8))
    # Each qubit meets one of the four pairs' gates, which depolarise 4/3 of their error. Its own
    # readout error counts twice, which is as much as the pair's.
    assert cost.fidelity ** (1 / 3) < cost.subsystem_fidelity < cost.fidelity ** (1 / 4)
    assert "Noise would" not in str(replace(cost, fidelity=0.01))
    assert "fewer features" in str(replace(cost, subsystem_fidelity=0.01))


def test_a_long_time_points_to_copies_and_to_a_budgeted_study():
    kernel = qk.FidelityKernel(qk.ZZ())
    text = printed(kernel, "manila", (200, 2))
    assert "qkern study DATA --backend manila --minutes 10" in text
    assert "2 rows' circuits would share each shot" in text
    assert "--copies" not in printed(kernel, "manila", (200, 2), copies="auto")


def test_alignment_is_priced_only_for_weights_or_on_request():
    def stages(ansatz=None, **options):
        kernel = qk.FidelityKernel(qk.ZZ(), ansatz)
        return list(qk.estimate_cost(kernel, "manila", shape=(20, 2), **options).stages.index)

    assert stages() == ["training", "prediction"]
    assert stages(qk.RealAmplitudes()) == stages(alignment={}) == ["alignment", *stages()]


def test_the_command_takes_copies():
    shown = run("cost", OLD_STUDY, "--backend", "guadalupe", "--copies", 2).stdout
    assert "2 copies side by side" in shown
    assert " 390 " in shown  # of the 780 pairs of rows
    assert "alignment" not in shown.lower()


def test_loading_a_studys_folder_says_what_to_load_instead():
    with pytest.raises(qk.InputError, match=r"model\.qkern.*qk\.load_study"):
        qk.load(OLD_STUDY)
