"""Expectations of Pauli strings on the card.

That of ``i^y X^x Z^z`` is ``i^y sum_k (-1)^(z . k) conj(psi[k ^ x]) psi[k]``. Each warp of a block
takes other strings over the same run of amplitudes, which it then finds in the cache. Sums are
made in a fixed order, so equal calls give equal results.
"""

import cupy
import numpy as np
from cupyx import jit

from qkern.engines.gpu.card import rawkernel
from qkern.engines.gpu.sweep import THREADS, Array
from qkern.engines.paulis import pauli_bits

WARP = 32
_AMPLITUDES = 1024
_STRINGS = 1024  # in one launch
_LEAST_BLOCKS = 2048

#: The memory that a row's sums take.
SUMS_BYTES = 3 * 16 * _STRINGS


def measure(states: cupy.ndarray, paulis: tuple[str, ...]) -> np.ndarray:
    """The expectations, of shape (rows, paulis), in the host's memory."""
    rows, n_qubits = len(states), states.shape[1].bit_length() - 1
    x, z = (bits @ (1 << np.arange(n_qubits)) for bits in pauli_bits(paulis, n_qubits))
    n_parts = min(-(-_LEAST_BLOCKS // rows), -(-states.shape[1] // _AMPLITUDES))
    order = np.argsort(x, kind="stable")  # Strings with one x read the same amplitudes.
    out = np.empty((rows, len(paulis)))
    for start in range(0, len(paulis), _STRINGS):
        chosen = order[start : start + _STRINGS]
        sums = cupy.zeros((rows, n_parts, len(chosen)), complex)
        masks = cupy.asarray(np.column_stack([x[chosen], z[chosen]]), np.int32)
        _correlate[rows * n_parts, THREADS](states, masks, sums)
        factors = 1j ** np.bitwise_count(x[chosen] & z[chosen])
        out[:, chosen] = (cupy.asnumpy(sums.sum(axis=1)) * factors).real
    return out


@rawkernel()
def _correlate(states: Array, masks: Array, sums: Array) -> None:
    """Add each part's share of the sums over k. ``sums`` has the shape (rows, parts, strings)."""
    totals = jit.shared_memory(np.complex128, THREADS)
    thread, block = np.int32(jit.threadIdx.x), np.int32(jit.blockIdx.x)
    dimension, n_parts = np.int32(states.shape[1]), np.int32(sums.shape[1])
    row, part, lane = block // n_parts, block % n_parts, thread & (WARP - 1)
    state = states[row]
    for start in range(part * _AMPLITUDES, dimension, n_parts * _AMPLITUDES):
        for string in range(thread // WARP, np.int32(len(masks)), THREADS // WARP):
            x, z = masks[string, 0], masks[string, 1]
            total = state[0] * 0
            for step in jit.range(0, _AMPLITUDES, WARP, unroll=True):
                k = start + lane + step
                if k < dimension:
                    term = cupy.conj(state[k ^ x]) * state[k]
                    total += -term if _is_odd(step & z) else term
            totals[thread] = -total if _is_odd((start + lane) & z) else total
            _add_lanes(totals, thread, lane)
            if lane == 0:
                sums[row, part, string] += totals[thread]


@rawkernel(device=True)
def _is_odd(bits: int) -> int:
    """Whether an odd number of the bits is set."""
    for power in jit.range(5, unroll=True):
        bits ^= bits >> (1 << power)
    return bits & 1


@rawkernel(device=True)
def _add_lanes(totals: Array, thread: int, lane: int) -> None:
    """Leave the sum of a warp's totals in its first lane's."""
    half = WARP // 2
    while half:
        jit.syncwarp()
        if lane < half:
            totals[thread] += totals[thread + half]
        half >>= 1
    jit.syncwarp()
