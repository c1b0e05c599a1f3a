"""Whether there is a GPU to test on, and a stand-in for CuPy where there is none.

The stand-in runs the card's kernels as the plain Python that they are written in, on small tiles
and with one thread in each block. That checks their arithmetic and their tables, but no races.
"""

import ctypes
import sys
from contextlib import contextmanager, nullcontext
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import qkern as qk


def _has_card():
    try:
        qk.GPU().check_width(1)
    except qk.InputError:
        return False
    return True


HAS_CARD = _has_card()
needs_card = pytest.mark.skipif(not HAS_CARD, reason="It needs an NVIDIA GPU and qkern[gpu].")
ON_CARD = pytest.param("gpu", marks=needs_card)

MEMORY = 80 * 10**9
_H100 = {
    "ClockRate": 1_980_000,
    "MultiProcessorCount": 132,
    "SingleToDoublePrecisionPerfRatio": 2,
}
_CARD_MODULES = "card", "states", "sweep", "simulation", "overlaps", "paulis"


class _Array(np.ndarray):
    @property
    def data(self):
        return SimpleNamespace(ptr=self.ctypes.data)


class _Cupy(SimpleNamespace):
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("asarray", "ascontiguousarray", "zeros"):
            return lambda *given: getattr(np, name)(*given).view(_Array)
        return getattr(np, name)


def _gemm(dtype):
    """cuBLAS's batched C = alpha A^H B + beta C, on matrices that are stored by columns."""
    size = np.dtype(dtype).itemsize

    def batch(address, shape, leading, stride):
        first = np.frombuffer((ctypes.c_byte * size).from_address(address), dtype)
        return as_strided(first, shape, (stride * size, size, leading * size))

    def gemm(_, on_a, on_b, m, n, k, alpha, a, lda, sa, b, ldb, sb, beta, c, ldc, sc, count):
        assert (on_a, on_b) == ("conjugate", "plain")
        left, right = batch(a, (count, k, m), lda, sa), batch(b, (count, k, n), ldb, sb)
        out = batch(c, (count, m, n), ldc, sc)
        alpha, beta = (batch(address, (1, 1, 1), 0, 0) for address in (alpha, beta))
        out[:] = alpha * (left.conj().mT @ right) + beta * out

    return gemm


def _jit():
    block = SimpleNamespace(x=0)

    class Kernel:
        def __init__(self, function):
            self.function = function

        def __getitem__(self, shape):
            def launch(*arguments):
                for number in range(shape[0]):
                    block.x = number
                    self.function(*map(np.asarray, arguments))

            return launch

    return SimpleNamespace(
        rawkernel=lambda device: (lambda function: function) if device else Kernel,
        blockIdx=block,
        threadIdx=SimpleNamespace(x=0),
        range=lambda *bounds, unroll: range(*bounds),
        shared_memory=lambda dtype, size: np.full(size, np.nan, dtype),
        syncthreads=lambda: None,
        syncwarp=lambda: None,
    )


def _cupy():
    device = SimpleNamespace(
        pci_bus_id="stand-in", compute_capability="90", attributes=_H100, mem_info=(MEMORY, MEMORY)
    )
    cuda = SimpleNamespace(
        get_device_id=lambda: 0,
        get_cublas_handle=lambda: 0,
        Device=lambda number=0: device,
        MemoryPool=lambda: SimpleNamespace(free_all_blocks=lambda: None),
        using_allocator=nullcontext,
        runtime=SimpleNamespace(
            is_hip=False,
            getDeviceProperties=lambda _: {"totalGlobalMem": MEMORY},
        ),
        cublas=SimpleNamespace(
            CUBLAS_OP_C="conjugate",
            CUBLAS_OP_N="plain",
            zgemmStridedBatched=_gemm(np.complex128),
            cgemmStridedBatched=_gemm(np.complex64),
        ),
    )
    return _Cupy(
        cuda=cuda,
        asnumpy=np.array,
        empty=lambda shape, dtype: np.full(shape, np.nan, dtype).view(_Array),
    )


@contextmanager
def replacing_cupy(modules):
    """Let the engine import these in place of CuPy's modules. None makes an import fail."""
    package = import_module("qkern.engines.gpu")

    def forget(patch):
        for name in _CARD_MODULES:
            patch.delitem(sys.modules, f"{package.__name__}.{name}", raising=False)
            patch.delattr(package, name, raising=False)

    with pytest.MonkeyPatch.context() as patch:
        forget(patch)
        for name, module in modules.items():
            patch.setitem(sys.modules, name, module)
        try:
            yield
        finally:
            forget(pytest.MonkeyPatch())


@contextmanager
def stand_in():
    cupy = _cupy()
    with replacing_cupy(
        {"cupy": cupy, "cupy.cuda": cupy.cuda, "cupyx": SimpleNamespace(jit=_jit())}
    ):
        from qkern.engines.gpu import overlaps, paulis, sweep

        vars(sweep).update(TILE_QUBITS=4, THREADS=1, _LOW_BITS=2, _LOWS=4)
        vars(paulis).update(THREADS=1, WARP=1, _AMPLITUDES=8, _STRINGS=7, _LEAST_BLOCKS=6)
        vars(overlaps).update(_ROWS=2, _AMPLITUDES=4, _MOST_RUNS=3)
        yield cupy
