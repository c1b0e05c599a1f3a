"""Fidelities between states on the card, by cuBLAS."""

import cupy
import numpy as np
from cupy.cuda import cublas

_ROWS = 128  # A symmetric matrix is computed in strips this high, from the diagonal on.
_AMPLITUDES = 4096
_MOST_RUNS = 4096
_MOST_SUMS = 1 << 23


def fidelities(left: cupy.ndarray, right: cupy.ndarray | None = None) -> np.ndarray:
    """``|<left|right>|^2`` for all pairs of states, in the host's memory."""
    against = left if right is None else right
    out = np.empty((len(left), len(against)))
    for top in range(0, len(left), _ROWS):
        rows, first = slice(top, top + _ROWS), top if right is None else 0
        products = _inner_products(left[rows], against[first:])
        out[rows, first:] = cupy.asnumpy(cupy.square(cupy.abs(products)))
        if right is None:
            out[rows, rows] = (out[rows, rows] + out[rows, rows].T) / 2
            out[rows.stop :, rows] = out[rows, rows.stop :].T
    return out


def _inner_products(left: cupy.ndarray, right: cupy.ndarray) -> cupy.ndarray:
    """The products in double precision, as sums over short runs of amplitudes.

    The runs are one batch, which fills the card even with a few rows, and their short sums keep
    single precision accurate. `cupy.matmul` would copy the states to make such a batch.
    """
    left, right = cupy.ascontiguousarray(left), cupy.ascontiguousarray(right)
    dimension, run = left.shape[1], min(left.shape[1], _AMPLITUDES)
    n_runs = max(1, min(dimension // run, _MOST_RUNS, _MOST_SUMS // (len(left) * len(right))))
    sums = cupy.zeros((n_runs, len(left), len(right)), left.dtype)
    gemm = cublas.zgemmStridedBatched if left.dtype == complex else cublas.cgemmStridedBatched
    one, handle = np.ones(1, left.dtype), cupy.cuda.get_cublas_handle()
    for start in range(0, dimension, n_runs * run):
        # cuBLAS reads matrices by columns, so it is asked for the transpose.
        gemm(
            handle,
            *(cublas.CUBLAS_OP_C, cublas.CUBLAS_OP_N),
            *(len(right), len(left), run),
            one.ctypes.data,
            *(right[:, start:].data.ptr, dimension, run),
            *(left[:, start:].data.ptr, dimension, run),
            one.ctypes.data,
            *(sums.data.ptr, len(right), sums[0].size),
            min(n_runs, (dimension - start) // run),
        )
    return sums.sum(axis=0, dtype=complex)
