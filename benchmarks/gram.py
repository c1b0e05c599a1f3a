"""Gram matrices beside Qulacs, PennyLane Lightning, PennyLane with JAX, Qiskit ML and qsim.

    uv run --group benchmarks --with qsimcirq python benchmarks/gram.py [--qubits 6 10] [--single]

Targets: fidelity 5x the fastest peer or within 1.2x of zherk alone (aim 10x); projected 5x (aim
20x). A peer's time is that of its states plus the shared step from states to the matrix.
"""

import argparse
import os
from functools import partial
from itertools import product
from math import comb

import numpy as np
import peers
from scipy.linalg.blas import cherk, zherk
from timing import best_time, duration, header, row

import qkern as qk

ROWS = {6: 200, 10: 2797, 16: 100, 20: 32}
QISKIT_ROWS = {6: 200, 10: 100, 16: 4, 20: 2}
MOST_PROJECTED_QUBITS = 16  # NumPy's partial traces take a quarter of an hour at 20
LEAST_QSIM_QUBITS = 16  # on fewer, its time goes to building circuits
MAPS = {"IQP": qk.IQP(0.3), "ZZ": qk.ZZ(0.3), "Hamiltonian": qk.HamiltonianEvolution()}
PEERS = {
    "Qulacs": peers.qulacs_states,
    "Lightning": peers.lightning_states,
    "JAX": peers.jax_states,
}


def upper_fidelities(states):
    herk = cherk if states.dtype == np.complex64 else zherk
    products = herk(1.0, states.T, trans=2)
    return products.real**2 + products.imag**2


def distance_kernel(states, size):
    features = np.hstack(list(peers.reduced_states(states, size)))
    gram = features @ features.T / comb(states.shape[1].bit_length() - 1, size)
    return np.exp(2 * gram - np.add.outer(gram.diagonal(), gram.diagonal()))


def timed_kernel(kernel, X):
    kernel(X[:2])
    return best_time(partial(kernel, X))


def compare(name, n):
    """The fidelity table's row, and the projected table's rows."""
    n_features = n - (name == "Hamiltonian")
    feature_map = MAPS[name].pinned(n_features)
    X = np.random.default_rng(0).normal(size=(ROWS[n], n_features))
    ours, gram = timed_kernel(qk.FidelityKernel(feature_map), X)

    simulation = {}
    for peer, build in PEERS.items():
        simulate = build(feature_map, n)
        simulate(X if peer == "JAX" else X[:1])  # JAX compiles for each shape
        simulation[peer], states = best_time(partial(simulate, X))
        np.testing.assert_allclose(upper_fidelities(states), np.triu(gram), atol=1e-10)
    multiplying, _ = best_time(partial(upper_fidelities, states))
    blas, _ = best_time(partial(zherk, 1.0, states.T, trans=2))
    fastest = min(simulation.values())

    # Qiskit ML is timed on a few rows and scaled as if linear, which flatters it.
    few = QISKIT_ROWS[n]
    qiskit, part = best_time(partial(peers.qiskit_ml_kernel(feature_map, n, n_features), X[:few]))
    np.testing.assert_allclose(part, gram[:few, :few], atol=1e-10)

    case = name, f"{n} x {len(X):,}"
    times = [
        ours,
        *(time + multiplying for time in simulation.values()),
        qiskit * len(X) / few,
        blas,
    ]
    row(
        *case, *map(duration, times), f"{(fastest + multiplying) / ours:.1f}x", f"{ours / blas:.2f}"
    )

    projected = []
    for size in (1, 2, 3) if n <= MOST_PROJECTED_QUBITS else ():
        ours, gram = timed_kernel(qk.ProjectedKernel(feature_map, size), X)
        traces, expected = best_time(partial(distance_kernel, states, size))
        np.testing.assert_allclose(gram, expected, atol=1e-10)
        peer = fastest + traces
        projected.append((*case, size, duration(ours), duration(peer), f"{peer / ours:.1f}x"))
    return projected


def compare_single(name, n):
    """qsim has only single precision. It gets its best gate fusion and number of threads."""
    n_features = n - (name == "Hamiltonian")
    feature_map = MAPS[name].pinned(n_features)
    X = np.random.default_rng(0).normal(size=(ROWS[n], n_features))
    kernel = qk.FidelityKernel(feature_map, engine=qk.Statevector(precision="single"))
    ours, gram = timed_kernel(kernel, X)
    simulate = peers.qsim_states(feature_map, n)
    settings = min(
        product((2, 3, 4), (1, os.cpu_count())),
        key=lambda pair: best_time(partial(simulate, X[:1], *pair), 0.05)[0],
    )
    theirs, expected = best_time(lambda: upper_fidelities(simulate(X, *settings)), 1.0)
    np.testing.assert_allclose(expected, np.triu(gram), atol=1e-4)
    row(name, f"{n} x {len(X):,}", duration(ours), duration(theirs), f"{theirs / ours:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--maps", nargs="+", choices=MAPS, default=list(MAPS))
    parser.add_argument("--single", action="store_true", help="Print only qsim's table.")
    options = parser.parse_args()
    cases = [(name, n) for n in options.qubits for name in options.maps]
    if not options.single:
        header("map", "qubits x rows", "qkern", *PEERS, "Qiskit ML", "zherk", "speed-up", "/ zherk")
        rows = [cells for case in cases for cells in compare(*case)]
        header("map", "qubits x rows", "K", "qkern", "fastest peer", "speed-up")
        for cells in rows:
            row(*cells)
    header("map", "qubits x rows", "qkern, single", "qsim", "speed-up")
    for name, n in cases:
        if n >= LEAST_QSIM_QUBITS:
            compare_single(name, n)
