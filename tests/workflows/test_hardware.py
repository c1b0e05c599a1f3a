"""Studies under a shot budget or with an imported circuit, and what they would cost."""

import numpy as np
import pytest
from commands import run
from devices import Recording, assert_native
from qiskit import qasm3
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeNairobiV2

import qkern as qk

X, Y = qk.make_ad_hoc(random_state=0)


@pytest.mark.parametrize(
    ("kind", "mitigate"),
    [(qk.FidelityKernel, False), (qk.FidelityKernel, True), (qk.ProjectedKernel, False)],
)
def test_the_sampler_counts_what_queries_and_the_estimate_say(kind, mitigate):
    backend = FakeNairobiV2()
    sampler = Recording(SamplerV2.from_backend(backend, seed=0) if mitigate else None)
    engine = qk.QiskitSampler(sampler, backend, 100, max_executions=4000, mitigate=mitigate)
    kernel = kind(qk.ZZ(), ansatz=qk.RealAmplitudes(), engine=engine)
    model = qk.AlignedSVC(kernel, subsample_size=4, n_subsamples=2, steps=4, random_state=0)
    before = qk.estimate_cost(model, backend, shape=(12, 2)).stages
    assert not sampler.pubs

    model.fit(X[:12], Y[:12])
    assert before["circuits"][:2].tolist() == [model.queries_, model.fit_queries_]
    assert sampler.circuits == model.queries_ + model.fit_queries_
    model.predict(X[12:15])
    cost = qk.estimate_cost(model, backend, new_rows=3, rate=60)
    total = cost.stages.sum()
    assert (total["circuits"], total["jobs"]) == (sampler.circuits, len(sampler.pubs))
    a_shot = backend.default_rep_delay + sampler.pubs[0].circuit.estimate_duration(backend.target)
    assert total["price"] == pytest.approx(100 * sampler.circuits * a_shot + 2 * len(sampler.pubs))
    for pub in sampler.pubs:
        assert_native(pub.circuit, backend)
        assert (pub.circuit.count_ops()["cx"], pub.circuit.depth()) == (
            cost.two_qubit_gates,
            cost.depth,
        )


def test_the_estimated_fidelity_is_about_what_survives_on_the_noise_model():
    backend = FakeNairobiV2()
    engine = qk.QiskitSampler(SamplerV2.from_backend(backend, seed=0), backend, 4000)
    kernel = qk.FidelityKernel(qk.HamiltonianEvolution(trotter_steps=2), engine=engine)
    estimate = qk.estimate_cost(kernel, backend, shape=(2, 2))
    assert estimate.two_qubit_gates <= 2 * 2 * 2 * 3
    assert kernel(X[:1], X[:1] + 1e-9)[0, 0] == pytest.approx(estimate.fidelity, abs=0.08)


def test_a_budget_turns_down_a_setting_that_needs_exact_values(tmp_path):
    rows = np.random.default_rng(0).normal(size=(200, 3))
    grid = {"time": [1 / 256, 0.25], "basis": "inner", "C": [1, 1e5]}
    exact = qk.study(rows, rows[:, 0] > 0, None, grid, "paper")
    sampled = qk.study(rows, rows[:, 0] > 0, None, grid, "paper", shots=100, out=tmp_path)
    before, after = (s.trials.groupby("time")["cv_score"].max() for s in (exact, sampled))
    assert after[1 / 256] < 0.7 < 0.9 < min(before[1 / 256], after[0.25])
    assert sampled.summary.recommended["time"] == 0.25
    np.testing.assert_array_equal(sampled.trials["gd_rbf"], exact.trials["gd_rbf"])
    assert sampled.model["svc"].kernel.engine.shots == sampled.summary.shots == 100
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "figure-shots" in page
    assert "engine=qk.Shots(" in page
    assert "at 100 shots a circuit" in run("cost", tmp_path, "--backend", "ibm_nairobi").stdout


def test_an_imported_zz_map_studies_like_the_built_in_one():
    grid = {"bandwidth": [0.3, 1], "C": 1}
    own, imported = (
        qk.study(X, Y, None, grid, "paper", feature_map=m) for m in ("zz", zz_feature_map(2))
    )
    np.testing.assert_allclose(
        imported.trials[["cv_score", "gd_rbf"]], own.trials[["cv_score", "gd_rbf"]], 1e-5
    )


@pytest.mark.usefixtures("_lean_studies")
def test_a_qasm_file_goes_through_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    circuit = real_amplitudes(3, reps=1).compose(zz_feature_map(3, reps=1))
    (tmp_path / "Map.qasm").write_text(qasm3.dumps(circuit), encoding="utf-8")
    (tmp_path / "grid.toml").write_text("bandwidth = 0.1\nC = 10")
    options = "--map", "Map.qasm"
    studied = run(
        "study",
        "iris",
        *options,
        "--grid",
        "grid.toml",
        "--repeats",
        1,
        "--shots",
        500,
        "--jobs",
        1,
    )
    assert "imported map, 3 features" in studied.stdout
    assert "500 shots" in studied.stdout
    assert "3 qubits, 6 weights, 5 steps" in run("align", "iris", *options, "--steps", 5).stdout
    (tmp_path / "Map.qasm").unlink()
    assert run("predict", "iris-study/model.qkern", "iris").stdout.count("setosa") > 45
    assert "alignment, 5 steps" in run("cost", "iris-alignment", "--backend", "manila").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cost .", "does not hold a finished study"),
        ("cost m.qkern --backend torin", "Did you mean torino?"),
        ("cost m.qkern --backend armonk", "has 3 qubits"),
        ("cost m.qkern --backend manila --rate -1", "cannot be negative"),
        ("study iris --shots 0", "number of shots"),
        ("study iris --map none.qasm", "none.qasm: the file cannot be read"),
        ("study iris --map bad.qasm", "bad.qasm: this is not OpenQASM 3"),
        ("study iris --map wide.qasm", "takes 6 features, and the data have 4"),
        ("study wine --map wide.qasm --features 3", "takes 6 features, not 3"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    qk.save(qk.QuantumSVC().fit(X, Y), "m.qkern")
    (tmp_path / "bad.qasm").write_text("qubit q; rx(")
    (tmp_path / "wide.qasm").write_text(qasm3.dumps(zz_feature_map(6, 1, "linear")))
    result = run(*arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr
