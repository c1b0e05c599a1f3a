from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from devices import Recording, assert_native
from qiskit.primitives import StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import SamplerV2 as RuntimeSampler
from qiskit_ibm_runtime.exceptions import RuntimeJobNotFound
from qiskit_ibm_runtime.fake_provider import FakeFractionalBackend, FakeManilaV2
from sklearn.base import clone

import qkern as qk

MAP = qk.HamiltonianEvolution(0.4, 1)
X = np.random.default_rng(1).normal(size=(6, 2))


def fidelity(sampler, *arguments, **options):
    return qk.FidelityKernel(MAP, engine=qk.QiskitSampler(sampler, *arguments, **options))


@pytest.mark.parametrize(
    ("kernel", "training", "test"),
    [
        (qk.FidelityKernel(MAP), 15, 8),
        (qk.FidelityKernel(qk.ZZ(), qk.EfficientSU2(), np.arange(8.0)), 15, 8),
        (qk.ProjectedKernel(MAP), 18, 18),
        (qk.ProjectedKernel(MAP, 2, "inner"), None, None),
    ],
    ids=repr,
)
def test_values_match_the_exact_ones_from_the_fewest_circuits(kernel, training, test):
    for rows, circuits in ((X,), training), ((X[:2], X[2:]), test):
        sampler = Recording()
        sampled = clone(kernel).set_params(engine=qk.QiskitSampler(sampler, shots=8000))
        np.testing.assert_allclose(sampled(*rows), kernel(*rows), atol=0.04)
        assert circuits is None or sampler.circuits == circuits


def test_bits_are_read_in_order_past_one_byte(rng):
    strings = ["I" * (9 - q) + letter + "I" * q for q in (0, 7, 8, 9) for letter in "XYZ"]
    rows, engine = rng.normal(size=(2, 9)), qk.QiskitSampler(AerSampler(seed=0), shots=4000)
    exact, found = (
        qk.FidelityKernel(MAP, engine=e).embed(rows).expectations(strings) for e in ("auto", engine)
    )
    np.testing.assert_allclose(found, exact, atol=0.06)


def test_equal_rows_share_their_circuits_and_need_none_with_each_other():
    sampler = Recording()
    gram = fidelity(sampler)(X[[0, 1, 0, 2]])
    assert (sampler.circuits, gram[0, 2], gram[0, 1]) == (3, 1, gram[2, 1])


@pytest.mark.parametrize("kind", [StatevectorSampler, AerSampler])
def test_a_seeded_sampler_gives_each_circuit_and_job_its_own_noise(kind):
    rows = X[0] + 1e-9 * np.arange(8)[:, None]
    kernel = fidelity(kind(seed=np.int64(1)), max_executions=2048)
    assert len(np.unique(kernel(rows, X[1:2]))) > 4
    np.testing.assert_array_equal(kernel(rows, X[1:2]), kernel(rows, X[1:2]))


def test_jobs_stay_under_the_limit_and_are_all_submitted_first():
    sampler = Recording()
    fidelity(sampler, shots=100, max_executions=650)(X)
    assert [(pub.size, pub.shots) for pub in sampler.pubs] == [(6, 100), (6, 100), (3, 100)]
    assert sampler.events == ["submit"] * 3 + ["wait"] * 3


@pytest.mark.parametrize("backend", [FakeManilaV2(), FakeFractionalBackend()], ids=lambda b: b.name)
def test_one_native_circuit_serves_fitting_and_prediction(backend):
    sampler = Recording()
    kernel = qk.FidelityKernel(qk.ZZ(), engine=qk.QiskitSampler(sampler, backend, 50))
    rows, y = qk.make_ad_hoc(random_state=0)
    model = clone(qk.QuantumSVC(kernel, C=100)).fit(rows[:12], y[:12])
    model.predict(rows[12:14])
    first, second = sampler.pubs
    assert first.circuit is second.circuit
    assert (first.size, second.size) == (66, 2 * len(model.support_))
    assert_native(first.circuit, backend)
    assert "rzz" not in first.circuit.count_ops()


def test_ibm_runtimes_sampler_names_its_backend_and_mitigation_helps():
    sampler, exact = RuntimeSampler(FakeManilaV2()), qk.FidelityKernel(MAP)(X)
    raw, mitigated = (
        np.abs(clone(fidelity(sampler, shots=3000, mitigate=wanted))(X) - exact).mean()
        for wanted in (False, True)
    )
    assert mitigated < raw / 2


def test_a_saved_model_holds_no_sampler_and_asks_for_an_engine(tmp_path):
    model = qk.QuantumSVC(fidelity(Recording(), FakeManilaV2())).fit(X, X[:, 0] > 0.2)
    qk.save(model, tmp_path / "model.qkern")
    with pytest.raises(qk.InputError, match="never saved"):
        qk.load(tmp_path / "model.qkern").predict(X)
    scores = qk.load(tmp_path / "model.qkern", engine="statevector").decision_function(X)
    np.testing.assert_allclose(scores, model.decision_function(X), atol=0.15)


class Provider(Recording):
    """A paid device: its jobs outlive the program, and `trouble` befalls some of them."""

    def __init__(self):
        super().__init__()
        self.jobs, self.trouble = {}, {}
        target = GenericBackendV2(3, seed=0).target
        self.device = SimpleNamespace(name="paid", num_qubits=3, target=target, service=self)

    def run(self, pubs, *, shots=None):
        number, local = len(self.pubs), super().run(pubs, shots=shots)

        def result():
            if number in self.trouble:
                raise self.trouble[number]
            return local.result()

        def status():
            return "ERROR" if isinstance(self.trouble.get(number), ValueError) else "DONE"

        self.jobs[str(number)] = SimpleNamespace(
            job_id=lambda: str(number), result=result, status=status
        )
        return self.jobs[str(number)]

    def job(self, name):
        return self.jobs[name]

    def kernel(self, shots=2000):
        passes = SimpleNamespace(run=lambda circuit: circuit)
        return fidelity(self, self.device, shots, 5 * shots, pass_manager=passes)


@pytest.fixture
def provider(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_state_path", lambda _: tmp_path)
    return Provider()


@pytest.mark.parametrize(
    ("trouble", "raised", "paid"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt, 15),
        (ConnectionError("the network is down"), RuntimeError, 15),
        (ValueError("the job failed"), RuntimeError, 20),
    ],
    ids=["crash", "network", "failed job"],
)
def test_a_second_run_pays_only_for_a_job_that_failed(provider, trouble, raised, paid):
    provider.trouble[1] = trouble
    with pytest.raises(raised):
        provider.kernel()(X)
    if paid == 15:
        provider.trouble.clear()
    np.testing.assert_allclose(provider.kernel()(X), qk.FidelityKernel(MAP)(X), atol=0.05)
    assert provider.circuits == paid


def test_a_device_runs_a_circuit_once_whichever_call_asks_for_it(provider):
    whole = provider.kernel()(X)
    np.testing.assert_array_equal(
        provider.kernel()(X[[4, 1]], X[[0, 5]]), whole[np.ix_([4, 1], [0, 5])]
    )
    assert provider.circuits == 15
    provider.kernel(shots=100)(X[:2])
    provider.kernel().set_params(feature_map__time=0.5)(X[:2])
    assert provider.circuits == 17


def test_an_unseeded_alignment_resumes_for_free(provider):
    kernel = provider.kernel(100).set_params(
        ansatz=qk.RealAmplitudes(), engine__max_executions=9999
    )
    provider.trouble[4] = ConnectionError()
    with pytest.raises(RuntimeError):
        qk.align(kernel, X, X[:, 0] > 0.2, 4, steps=6)
    provider.trouble.clear()
    queries = qk.align(kernel, X, X[:, 0] > 0.2, 4, steps=6).queries
    assert provider.circuits <= queries


def test_a_job_that_the_provider_lost_is_sent_again(provider, monkeypatch):
    provider.trouble[0] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        provider.kernel()(X[:2])
    monkeypatch.setattr(provider, "job", Mock(side_effect=[OSError(), RuntimeJobNotFound("gone")]))
    with pytest.raises(RuntimeError, match="Job 0 is in the journal"):
        provider.kernel()(X[:2])
    provider.kernel()(X[:2])
    assert provider.circuits == 2


def test_one_journal_tells_a_noisy_simulator_from_an_ideal_one(tmp_path):
    noisy, rows = AerSampler.from_backend(FakeManilaV2()), X[0] + [[0], [1e-6]]
    values = [
        fidelity(s, FakeManilaV2(), journal=tmp_path)(rows)[0, 1] for s in (noisy, AerSampler())
    ]
    assert values[0] < 0.95 < values[1]


def test_a_simulator_keeps_no_journal_unless_asked(provider, tmp_path):
    for journal, circuits in ("auto", 30), (tmp_path / "mine", 15):
        assert not list(tmp_path.iterdir())
        sampler = Recording()
        for _ in range(2):
            fidelity(sampler, FakeManilaV2(), 10, journal=journal)(X)
        assert sampler.circuits == circuits


@pytest.mark.parametrize(
    ("engine", "message"),
    [
        (qk.QiskitSampler(FakeManilaV2()), "must be a SamplerV2"),
        (qk.QiskitSampler(Recording(), GenericBackendV2(2)), "has 3 qubits"),
        (qk.QiskitSampler(Recording(), max_executions=10), "max_executions .* at least 1024"),
    ],
)
def test_bad_settings_are_named(engine, message):
    with pytest.raises(qk.InputError, match=message):
        qk.FidelityKernel(MAP, engine=engine)(X)
