"""Imported circuits, simulated shots, and the host's share of a job on a sampler.

uv run --group benchmarks python benchmarks/hardware.py
"""

import time

import numpy as np
from qiskit import generate_preset_pass_manager
from qiskit.circuit import library
from qiskit.primitives import BaseSamplerV2, BitArray, DataBin, PrimitiveResult, SamplerPubResult
from qiskit.primitives.containers.sampler_pub import SamplerPub
from qiskit.primitives.primitive_job import PrimitiveJob
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeTorino
from qiskit_machine_learning.kernels import FidelityQuantumKernel, FidelityStatevectorKernel
from qiskit_machine_learning.state_fidelities import ComputeUncompute
from timing import best_time, duration, header, row

import qkern as qk
from qkern.circuits import assembly, imported

rng = np.random.default_rng(0)


def imported_afresh(circuit, X):
    """With nothing left from an earlier call: it is read, assembled and compiled again."""
    assembly._assemble.cache_clear()
    imported._parse.cache_clear()
    return qk.FidelityKernel(qk.from_qiskit(circuit))(X)


def imports():
    header("ZZ map, qubits x rows", "built in", "imported", "ratio")
    for n, rows in (6, 200), (10, 2797), (16, 100):
        X, maps = rng.normal(size=(rows, n)), (qk.ZZ(), qk.from_qiskit(library.zz_feature_map(n)))
        (own, expected), (ours, gram) = (
            best_time(lambda m=m, X=X: qk.FidelityKernel(m)(X)) for m in maps
        )
        np.testing.assert_allclose(gram, expected, atol=1e-10)
        row(f"{n} x {rows:,}", duration(own), duration(ours), f"{ours / own:.2f}")

    header("circuit", "qubits x rows", "qkern, with the import", "Qiskit ML", "speed-up")
    for name, circuit, rows in [
        ("z_feature_map", library.z_feature_map(4), 200),
        ("zz_feature_map", library.zz_feature_map(2), 30),
        ("zz_feature_map", library.zz_feature_map(6), 200),
        ("zz_feature_map", library.zz_feature_map(12), 100),
        (
            "pauli_feature_map, to weight 3",
            library.pauli_feature_map(6, paulis=["X", "YZ", "ZXY"]),
            200,
        ),
        ("efficient_su2", library.efficient_su2(8), 200),
        (
            "excitation_preserving",
            library.z_feature_map(8, 1).compose(library.excitation_preserving(8, reps=1)),
            200,
        ),
    ]:
        X = rng.normal(size=(rows, circuit.num_parameters))
        ours, gram = best_time(lambda c=circuit, X=X: imported_afresh(c, X), 1)
        theirs, expected = best_time(
            lambda c=circuit, X=X: FidelityStatevectorKernel(
                feature_map=c, enforce_psd=False
            ).evaluate(X),
            1,
        )
        np.testing.assert_allclose(gram, expected, atol=1e-10)
        row(
            name,
            f"{circuit.num_qubits} x {rows}",
            duration(ours),
            duration(theirs),
            f"{theirs / ours:.0f}x",
        )


def shots():
    header("kernel", "qubits x rows", "exact", "1,024 shots", "ratio")
    for name, make in ("fidelity", qk.FidelityKernel), ("projected, K = 1", qk.ProjectedKernel):
        for n, rows in (6, 200), (10, 2797), (16, 100):
            X = rng.normal(size=(rows, n))
            exact, sampled = (
                best_time(lambda k=make(qk.IQP(0.3), engine=e), X=X: k(X), 1)[0]  # noqa: B008
                for e in ("auto", qk.Shots())
            )
            row(
                name,
                f"{n} x {rows:,}",
                duration(exact),
                duration(sampled),
                f"{sampled / exact:.1f}",
            )


def mitigation():
    header("noise", "mean error", "mitigated")
    X, exact = rng.normal(size=(20, 3)), qk.FidelityKernel(qk.HamiltonianEvolution(0.25, 3))

    backend = FakeTorino()
    for name, engine in [
        ("Shots: 20% depolarising, 2% readout", qk.Shots(4096, 0, 0.2, 0.02)),
        (
            "Aer, with the noise model of ibm_torino",
            qk.QiskitSampler(SamplerV2.from_backend(backend), backend, 4096),
        ),
    ]:
        kernels = (
            qk.FidelityKernel(exact.feature_map, engine=engine.set_params(mitigate=m))
            for m in (False, True)
        )
        row(name, *(f"{np.abs(kernel(X) - exact(X)).mean():.3f}" for kernel in kernels))


class Instant(BaseSamplerV2):
    """Answers with zeros, and keeps the time of that, so that only the host's work is left."""

    def __init__(self):
        self.own, self.submitted = 0.0, None

    def run(self, pubs, *, shots=None):
        self.submitted = start = time.perf_counter()
        results = []
        for pub in (SamplerPub.coerce(pub, shots or 1024) for pub in pubs):
            register = pub.circuit.cregs[0]
            bits = BitArray(np.zeros((*pub.shape, pub.shots, 1), np.uint8), register.size)
            results.append(
                SamplerPubResult(
                    DataBin(**{register.name: bits}, shape=pub.shape), {"shots": pub.shots}
                )
            )
        job = PrimitiveJob(lambda: PrimitiveResult(results))
        job._submit()
        self.own += time.perf_counter() - start
        return job


def host_times(evaluate):
    sampler, start = Instant(), time.perf_counter()
    evaluate(sampler)
    return sampler.submitted - start, time.perf_counter() - start - sampler.own


def host():
    header(
        "100 rows, ZZ on 6 qubits",
        "until submitted",
        "Qiskit ML",
        "speed-up",
        "with results read",
        "Qiskit ML",
        "speed-up",
    )
    X, circuit = rng.normal(size=(100, 6)), library.zz_feature_map(6)
    for name, make in ("no backend", lambda: None), ("transpiled for ibm_torino", FakeTorino):

        def ours(sampler, backend):
            assembly._assemble.cache_clear()
            qk.FidelityKernel(circuit, engine=qk.QiskitSampler(sampler, backend))(X)

        def theirs(sampler, backend):
            passes = backend and generate_preset_pass_manager(backend=backend, seed_transpiler=0)
            fidelity = ComputeUncompute(sampler, pass_manager=passes)
            FidelityQuantumKernel(
                feature_map=circuit, fidelity=fidelity, enforce_psd=False
            ).evaluate(X)

        backend = make()
        a, b = (
            min(host_times(lambda s, f=f, b=backend: f(s, b)) for _ in range(2))
            for f in (ours, theirs)
        )
        row(
            name,
            *(c for k in (0, 1) for c in (duration(a[k]), duration(b[k]), f"{b[k] / a[k]:.0f}x")),
        )


if __name__ == "__main__":
    for table in imports, shots, mitigation, host:
        table()
