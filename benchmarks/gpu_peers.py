"""Two ways to a map's states with cuStateVec. Each returns a function of the rows.

What does not depend on the rows is done ahead, which includes the state before the first feature.
"""

from contextlib import contextmanager
from functools import reduce
from itertools import groupby

import cupy
import numpy as np
from cuquantum import ComputeType, cudaDataType
from cuquantum.bindings import custatevec
from cuquantum.bindings import custatevecEx as extended
from maps import gate_matrix, gates, qubit_states

COMPLEX, BY_ROWS = cudaDataType.CUDA_C_64F, custatevec.MatrixLayout.ROW
DIAGONAL = ("rz", "rzz")
MOST_ANGLES = 1 << 28

turn = cupy.ElementwiseKernel(
    "complex128 amplitude, float64 angle",
    "complex128 turned",
    "double s, c; sincos(angle, &s, &c); turned = amplitude * complex<double>(c, s)",
)


def split_prefix(feature_map, n):
    """The shared state, and how many gates it stands for."""
    qubits, skipped = qubit_states(feature_map), 0
    if qubits is None:
        qubits, skipped = np.full((n, 2), 0.5**0.5), n
    return reduce(cupy.kron, cupy.asarray(qubits[::-1], complex)), skipped


@contextmanager
def updater_states(feature_map, n_features, fused):
    """One row at a time, through the library's own fusion of dense and of diagonal gates."""
    n = feature_map.n_qubits(n_features)
    origin, skipped = split_prefix(feature_map, n)
    layout = extended.configure_state_vector_single_device(COMPLEX, n, n, 0, 0)
    vector = extended.state_vector_create_single_process(layout, 0, 0, 0)
    size = extended.SVUpdaterConfigItem(extended.SVUpdaterConfigName.DENSE_FUSION_SIZE, fused)
    updater = extended.sv_updater_create(extended.configure_sv_updater(COMPLEX, [size]), 0)
    address = extended.state_vector_get_resources_from_device_sub_sv(vector, 0)[1]
    memory = cupy.cuda.UnownedMemory(address, origin.nbytes, owner=None)
    state = cupy.ndarray(2**n, complex, cupy.cuda.MemoryPointer(memory, 0))

    def entries(name, angles, rows):
        matrices = gate_matrix(name, angles)
        matrices = np.broadcast_to(matrices, (rows, *matrices.shape[-2:]))
        if name in DIAGONAL:
            return matrices.diagonal(axis1=1, axis2=2).copy(), extended.MatrixType.DIAGONAL
        return matrices.copy(), extended.MatrixType.DENSE

    def simulate(X):
        listed = [
            (q, *entries(name, a, len(X))) for name, q, a in gates(feature_map, X.T)[skipped:]
        ]
        calls = [(q, values.ctypes.data, values.strides[0], kind) for q, values, kind in listed]
        states = cupy.empty((len(X), 2**n), complex)
        for row in range(len(X)):
            state[:] = origin
            extended.sv_updater_clear(updater)
            for qubits, first, step, kind in calls:
                gate = first + row * step, COMPLEX, kind, BY_ROWS, 0, qubits, len(qubits)
                extended.sv_updater_enqueue_matrix(updater, *gate, 0, 0, 0)
            extended.sv_updater_apply(updater, vector, 0, 0)
            states[row] = state
        return states

    yield simulate
    extended.sv_updater_destroy(updater)
    extended.state_vector_destroy(vector)


@contextmanager
def batched_states(feature_map, n_features, fused):
    """All rows at once, with qkern's shortcuts written by hand around the library's batched call.

    Gates are fused into matrices on so many qubits, and a whole diagonal layer is one product.
    """
    n = feature_map.n_qubits(n_features)
    origin, skipped = split_prefix(feature_map, n)
    handle = custatevec.create()
    layout = list(enumerate(gates(feature_map, np.zeros(n_features))))[skipped:]
    layout = [(number, name, qubits) for number, (name, qubits, _) in layout]
    layers = [
        (True, [number for number, *_ in layer]) if is_diagonal else (False, fuse(layer, n, fused))
        for is_diagonal, layer in groupby(layout, lambda gate: gate[1] in DIAGONAL)
    ]

    def apply(states, matrices, qubits):
        matrices, size = matrices.reshape(-1, *matrices.shape[-2:]), states[0].size
        kinds = custatevec.MatrixMapType
        kind = kinds.BROADCAST if len(matrices) == 1 else kinds.MATRIX_INDEXED
        indices = np.arange(len(states), dtype=np.int32)
        batch = COMPLEX, size.bit_length() - 1, len(states), size, kind, indices.ctypes.data
        gate = matrices.data.ptr, COMPLEX, BY_ROWS, 0, len(matrices)
        work = cupy.empty(
            custatevec.apply_matrix_batched_get_workspace_size(
                handle, *batch, *gate, len(qubits), 0, ComputeType.COMPUTE_64F
            ),
            np.uint8,
        )
        custatevec.apply_matrix_batched(
            *(handle, states.data.ptr, *batch, *gate, qubits, len(qubits), 0, 0, 0),
            *(ComputeType.COMPUTE_64F, work.data.ptr, work.size),
        )

    def product(listed, qubits, rows):
        """Gates as one matrix for each row, made by applying them to the identity's columns."""
        copies = 1 if all(angle is None for *_, angle in listed) else rows
        matrices = cupy.tile(cupy.eye(2 ** len(qubits), dtype=complex), (copies, 1, 1))
        for name, own, angles in listed:
            targets = [len(qubits) + qubits.index(qubit) for qubit in own]
            apply(matrices, cupy.asarray(gate_matrix(name, angles)), targets)
        return matrices

    def simulate(X):
        listed, source = gates(feature_map, X.T), origin
        states = cupy.empty((len(X), 2**n), complex)
        if not layers[0][0]:
            states[:] = origin
        for is_diagonal, layer in layers:
            if is_diagonal:
                shift(source, states, [listed[number] for number in layer], n)
            else:
                for qubits, numbers in layer:
                    apply(states, product([listed[k] for k in numbers], qubits, len(X)), qubits)
            source = states
        return states

    yield simulate
    custatevec.destroy(handle)


def fuse(layer, n, width):
    """Groups of gates, each the largest that can run next on a window of neighbouring qubits."""

    def take(window):
        taken, waiting = [], set()
        for gate in left:
            if waiting.isdisjoint(gate[2]) and set(gate[2]) <= set(window):
                taken.append(gate)
            else:
                waiting.update(gate[2])
        return taken

    left, groups = list(layer), []
    while left:
        taken = max((take(range(low, low + width)) for low in range(n - width + 1)), key=len)
        groups.append((sorted({q for *_, qubits in taken for q in qubits}), [k for k, *_ in taken]))
        left = [gate for gate in left if gate not in taken]
    return groups


def shift(source, states, listed, n):
    """Apply RZ and RZZ gates. Their angle is a quadratic form in the spins, and so one product."""
    rows, half = len(states), n // 2
    forms = np.zeros((rows, n + 1, n + 1))  # Spin n is always 1.
    for _, qubits, angles in listed:
        forms[:, qubits[0], qubits[1] if len(qubits) == 2 else n] = -angles / 2
    forms = cupy.asarray(forms)

    def spins(count):
        return 1.0 - 2 * (cupy.arange(2**count)[:, None] >> cupy.arange(count) & 1)

    low, high = spins(half), cupy.hstack([spins(n - half), cupy.ones((2 ** (n - half), 1))])
    of_low = (low @ forms[:, :half, :half] * low).sum(axis=2)[:, None]
    of_high = (high @ forms[:, half:, half:] * high).sum(axis=2)[:, :, None]
    left = cupy.dstack([high @ forms[:, :half, half:].mT, of_high, cupy.ones_like(of_high)])
    right = cupy.hstack([cupy.tile(low.T, (rows, 1, 1)), cupy.ones_like(of_low), of_low])
    step = max(1, MOST_ANGLES >> n)
    for start in range(0, rows, step):
        part = slice(start, start + step)
        angles = (left[part] @ right[part]).reshape(-1, 2**n)
        turn(source if source.ndim == 1 else source[part], angles, states[part])
