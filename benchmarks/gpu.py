"""Gram matrices on a GPU, beside cuStateVec on the same card and the statevector engine.

    uv run --extra gpu --with cuquantum-python-cu13 python benchmarks/gpu.py [--qubits 16 20]

It needs 80 GB on the card and 64 GB on the host. Target: 2x the fastest peer. Aim: 1,000 rows of
IQP at 20 qubits in under a second. A peer's states are multiplied by qkern's own routine.
"""

import argparse
from functools import partial

import cupy
import gpu_peers
import numpy as np
from maps import drawn_case
from timing import best_time, duration, header, row

import qkern as qk
from qkern.engines.gpu.overlaps import fidelities
from qkern.engines.gpu.simulation import compile_stages, simulate

ROWS = {16: 1000, 20: 1000, 24: 100, 28: 12}
PEERS = {"cuStateVec": gpu_peers.updater_states, "cuStateVec, batched": gpu_peers.batched_states}
FUSED_QUBITS = 3, 4, 5, 6
TUNED_AMPLITUDES = 1 << 28


def on_card(function, budget=1.0):
    """The seconds that a call takes once it is warm. Its result is dropped."""

    def finished():
        function()
        cupy.cuda.Device().synchronize()

    finished()
    return best_time(finished, budget)[0]


def ceilings():
    """The bytes a second of a large copy, and the operations a second of a large product."""
    source, target = cupy.random.random(1 << 29), cupy.empty(1 << 29)
    square = source[: 2 * 8192**2].view(complex).reshape(8192, 8192)
    copying = on_card(partial(cupy.copyto, target, source))
    return 2 * source.nbytes / copying, 8 * 8192**3 / on_card(lambda: square @ square)


def time_peer(build, feature_map, n, X, gram):
    """Its time with its best size of fused gates, which is chosen on some of the rows."""

    def trial(fused):
        with build(feature_map, X.shape[1], fused) as states:
            return on_card(partial(states, X[: min(100, TUNED_AMPLITUDES >> n)]), 0.1)

    with build(feature_map, X.shape[1], min(FUSED_QUBITS, key=trial)) as states:
        np.testing.assert_allclose(fidelities(states(X)), gram, atol=1e-10)
        seconds = best_time(lambda: fidelities(states(X)), 1.0)[0]
    cupy.get_default_memory_pool().free_all_blocks()
    return seconds


def shares(kernel, X, bandwidth, throughput):
    """The time of each half of the work, and the share of the card's ceiling that it reaches."""
    program, weights = kernel.program(X.shape[1]), kernel.weight_vector(X.shape[1])
    run = partial(simulate, program, X, weights, np.dtype(complex))
    simulating, states = on_card(run), run()
    multiplying = on_card(partial(fidelities, states))
    prefix, rest = map(len, compile_stages(program, shared_weights=True))
    # A stage reads and writes each state, but the first reads only the one that the rows share.
    moved = states[0].nbytes * (2 * prefix + 2 + (2 * rest - 1) * len(X))
    needed = 4 * len(X) ** 2 * states.shape[1]  # for one triangle
    return (
        rest,
        duration(simulating),
        f"{moved / simulating / bandwidth:.0%}",
        duration(multiplying),
        f"{states.nbytes / multiplying / bandwidth:.0%}",
        f"{needed / multiplying / throughput:.0%}",
    )


def compare(name, n, limits, with_processor):
    feature_map, X = drawn_case(name, n, ROWS[n])
    # Unscaled, the rows' states would be so nearly orthogonal that any result would agree.
    X /= np.sqrt(n)
    kernel = qk.FidelityKernel(feature_map, engine="gpu")
    kernel(X)
    ours, gram = best_time(partial(kernel, X))
    peers = [time_peer(build, feature_map, n, X, gram) for build in PEERS.values()]
    processor = "-"
    if with_processor:
        on_host = qk.FidelityKernel(feature_map, engine=qk.Statevector("64GB"))
        qk.FidelityKernel(qk.IQP(), engine="statevector")(np.eye(12))  # This loads its loops.
        seconds, expected = best_time(partial(on_host, X), 1.0)
        np.testing.assert_allclose(gram, expected, atol=1e-10)
        processor = duration(seconds)
    case = name, f"{n} x {len(X):,}"
    row(*case, duration(ours), *map(duration, peers), f"{min(peers) / ours:.1f}x", processor)
    detail = shares(kernel, X, *limits)
    cupy.get_default_memory_pool().free_all_blocks()
    return *case, *detail


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--card-only", action="store_true", help="Leave out the processor.")
    options = parser.parse_args()
    limits = ceilings()
    cupy.get_default_memory_pool().free_all_blocks()
    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.get_device_id())["name"].decode()
    print(f"{name}: {limits[0] / 1e12:.2f} TB/s, {limits[1] / 1e12:.1f} TFLOP/s")
    header("map", "qubits x rows", "qkern", *PEERS, "speed-up", "processor")
    details = [
        compare(name, n, limits, with_processor=not options.card_only)
        for n in options.qubits
        for name in ("IQP", "Hamiltonian")
    ]
    halves = "stages", "simulation", "bandwidth", "product", "bandwidth", "throughput"
    header("map", "qubits x rows", *halves)
    for cells in details:
        row(*cells)
