"""Hundreds of qubits, many rows, and a memory budget. Each large job has a process of its own.

uv run --group benchmarks python benchmarks/scale.py [published|peers|growth|budget|rows ...]
"""

import multiprocessing
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from timing import best_time, duration, header, row

import qkern as qk


def cutn_qsvm(n):
    circuit, x = QuantumCircuit(n), ParameterVector("x", n)
    for q in range(n):
        circuit.h(q), circuit.rz(x[q], q), circuit.ry(x[q], q)
    for q in range(n - 1):
        circuit.cx(q, q + 1)
    for q in range(n):
        circuit.rz(x[q], q)
    return circuit


def qml_cutensornet(n):
    """Its couplings are read as half-turns, as pytket's are, which entangles the more."""
    circuit, x = QuantumCircuit(n), ParameterVector("x", n)
    circuit.h(range(n))
    for _ in range(2):
        for q in range(n):
            circuit.rz(0.2 * x[q], q)
        for q in range(n - 1):
            circuit.rxx(np.pi * 0.01 * (1 - x[q]) * (1 - x[q + 1]), q, q + 1)
    return circuit


def rows_for(case, rows, n):
    """Narrow enough for cuTN-QSVM's map that no fidelity underflows, which would save work."""
    return np.random.default_rng(0).uniform(0, 0.3 if case is cutn_qsvm else 2, (rows, n))


def apart(job, *arguments):
    """A job's result, and the peak memory of a fresh process that does it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, job, *arguments).result()


def _measured(job, *arguments):
    return *job(*arguments), peak_memory()


def peak_memory():
    """From Linux's own record, since getrusage would count the parent's peak too."""
    kilobytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return f"{int(kilobytes) * 1.024e-3:,.0f} MB"


def timed_gram(case, n, rows, engine="auto", size=None):
    """Import included. The error is against the default tolerance, on the first 200 rows."""
    circuit, X = case(n), rows_for(case, rows, n)

    def kernel(engine):
        return qk.ProjectedKernel(circuit, size or n, "inner", engine=engine)

    qk.ProjectedKernel(case(3), size or 3, engine="mps")(X[:2, :3])  # loads the compiled code
    start = time.perf_counter()
    gram = kernel(engine)(X)
    seconds = time.perf_counter() - start
    found = kernel(engine).explain(X)
    error = (
        "" if engine == "auto" else f"{np.abs(gram[:200, :200] - kernel('mps')(X[:200])).max():.0e}"
    )
    return duration(seconds), found.bond, f"{found.error:.0e}", error


def published():
    header("case", "qubits x rows", "engine", "time", "bond", "bound", "error", "memory")
    for case, n, rows, engine in [
        (cutn_qsvm, 784, 1000, "auto"),
        (qml_cutensornet, 165, 5120, "auto"),
        (qml_cutensornet, 165, 5120, qk.MPS(tolerance=1e-2)),
    ]:
        row(
            case.__name__,
            f"{n} x {rows:,}",
            f"`{engine}`",
            *apart(timed_gram, case, n, rows, engine),
        )


def aer_pairs(circuit, X):
    """Aer's own way to an overlap: one circuit for each pair."""
    from qiskit_aer import AerSimulator

    bound, tests = [circuit.assign_parameters(x) for x in X], []
    for a, b in combinations(bound, 2):
        tests.append(a.compose(b.inverse()))
        tests[-1].save_amplitudes_squared([0], label="p")
    result = (
        AerSimulator(method="matrix_product_state", max_parallel_experiments=0).run(tests).result()
    )
    return np.array([result.data(k)["p"][0] for k in range(len(tests))])


def aer_states(circuit, X):
    """Aer's states once for each row, and then all pairs at once by NumPy."""
    from qiskit_aer import AerSimulator

    bound = [circuit.assign_parameters(x) for x in X]
    for each in bound:
        each.save_matrix_product_state("state")
    result = (
        AerSimulator(method="matrix_product_state", max_parallel_experiments=0).run(bound).result()
    )
    states, (i, j) = [result.data(k)["state"] for k in range(len(X))], np.triu_indices(len(X), 1)
    carried = np.ones((len(i), 1, 1, 1))
    for q in range(circuit.num_qubits):
        own = [np.array(gammas[q]) * [*weights, 1][q] for gammas, weights in states]
        sites = np.zeros((len(X), *np.max([site.shape for site in own], axis=0)), complex)
        for padded, site in zip(sites, own, strict=True):
            padded[:, : site.shape[1], : site.shape[2]] = site
        carried = (sites[i].conj().mT @ carried @ sites[j]).sum(axis=1, keepdims=True)
    return np.abs(carried.ravel()) ** 2


def quimb_pairs(circuit, X):
    import quimb.tensor as qtn

    states = []
    for x in X:
        state = qtn.CircuitMPS(circuit.num_qubits, cutoff=1e-20)
        for step in circuit.assign_parameters(x).data:
            state.apply_gate(
                step.name.upper(), *step.params, *(circuit.find_bit(q).index for q in step.qubits)
            )
        states.append(state.psi)
    return np.array([abs(a.overlap(b)) ** 2 for a, b in combinations(states, 2)])


def peers():
    header(
        "case",
        "qubits x rows",
        "qkern",
        "Aer, pairs",
        "Aer, states + NumPy",
        "quimb",
        "speed-up",
        "difference",
    )
    for case in cutn_qsvm, qml_cutensornet:
        circuit, X = case(60), rows_for(case, 200, 60)
        ours, gram = best_time(lambda c=circuit, X=X: qk.FidelityKernel(c)(X))
        times, errors = [], []
        # The two that go pair by pair are timed on 20 rows, and scaled by the rows alone.
        for peer, rows in (aer_pairs, 20), (aer_states, 200), (quimb_pairs, 20):
            peer(circuit, X[:2])
            seconds, values = best_time(lambda p=peer, c=circuit, X=X[:rows]: p(c, X), 0.1)
            times.append(seconds * len(X) / rows)
            errors.append(np.abs(values - gram[np.triu_indices(rows, 1)]).max())
        row(
            case.__name__,
            "60 x 200",
            *map(duration, [ours, *times]),
            f"{min(times) / ours:.0f}x",
            f"{max(errors):.0e}",
        )


def growth():
    header("kernel", "qubits x rows", "time", "memory")
    for name, size, shapes in [
        ("fidelity", None, [(100, 500), (100, 5000), (1000, 500)]),
        ("projected, K = 1", 1, [(100, 500), (100, 5000), (1000, 500)]),
        ("projected, K = 2", 2, [(30, 500), (30, 5000), (300, 500)]),
    ]:
        for n, rows in shapes:
            seconds, *_, memory = apart(timed_gram, cutn_qsvm, n, rows, "auto", size)
            row(name, f"{n:,} x {rows:,}", seconds, memory)


def timed_dense(precision):
    X, engine = np.random.default_rng(0).normal(size=(800, 20)), qk.Statevector("2GB", precision)
    expected = qk.FidelityKernel(qk.IQP(0.05))(X[:4])
    before, start = peak_memory(), time.perf_counter()
    gram = qk.FidelityKernel(qk.IQP(0.05), engine=engine)(X)
    return (
        duration(time.perf_counter() - start),
        f"{np.abs(gram[:4, :4] - expected).max():.0e}",
        before,
    )


def budget():
    header("IQP, 20 qubits x 800 rows, in 2 GB", "time", "error", "memory before", "peak")
    for precision in "double", "single":
        row(precision, *apart(timed_dense, precision))


def timed_fit(name, rows):
    X, y = make_classification(rows + 10_000, 10, n_informative=6, random_state=0)
    kernel = qk.ProjectedKernel(qk.HamiltonianEvolution(0.25), 2 if name == "features" else 1)
    steps = {
        "features": [qk.ProjectedFeatures(kernel), StandardScaler(copy=False), RidgeClassifier()],
        "Nystroem": [qk.Nystroem(kernel, random_state=0), RidgeClassifier()],
    }[name]
    start = time.perf_counter()
    model = make_pipeline(StandardScaler(), *steps).fit(X[:rows], y[:rows])
    seconds = time.perf_counter() - start
    linear = LinearSVC().fit(X[:rows], y[:rows])
    return duration(seconds), *(f"{100 * m.score(X[rows:], y[rows:]):.1f}" for m in (model, linear))


def rows():
    header(
        "10 features, with a ridge classifier",
        "rows",
        "time",
        "accuracy, %",
        "of a linear SVM",
        "memory",
    )
    for name in "features", "Nystroem":
        for count in 10_000, 100_000:
            row(name, f"{count:,}", *apart(timed_fit, name, count))


if __name__ == "__main__":
    for table in published, peers, growth, budget, rows:
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()
