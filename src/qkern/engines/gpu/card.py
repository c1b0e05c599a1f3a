"""The graphics card: what it can do, whose turn it is, and how its kernels are compiled."""

import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cupy
import psutil
from cupyx import jit
from filelock import FileLock

from qkern.engines.gpu.engine import CardError
from qkern.errors import InputError

_NO_CARD = (
    "The GPU engine found no card that it can use. The extra qkern[gpu] needs an NVIDIA GPU of "
    "compute capability 7.5 or more, with a driver for CUDA 13."
)
_OLDEST_CAPABILITY = 75
_SHARE_FOR_STATES = 0.9
_MOST_POOLED_BYTES = 1 << 28
_LANES = 128  # of a multiprocessor, on most cards


class Card(NamedTuple):
    bus: str
    room: int  # the most bytes of states
    singles_a_second: float  # multiplications in single precision
    doubles_a_second: float


def current_card() -> Card:
    """The card that CuPy uses in this thread."""
    try:
        return _describe(cupy.cuda.get_device_id())
    except RuntimeError as error:
        raise InputError(f"{_NO_CARD} CUDA says: {error}.") from error


@cache
def _describe(number: int) -> Card:
    device = cupy.cuda.Device(number)
    if cupy.cuda.runtime.is_hip or int(device.compute_capability) < _OLDEST_CAPABILITY:
        raise InputError(_NO_CARD)
    memory, facts = cupy.cuda.runtime.getDeviceProperties(number), device.attributes
    singles = _LANES * facts["MultiProcessorCount"] * 1e3 * facts["ClockRate"]  # in kilohertz
    return Card(
        bus=device.pci_bus_id,
        room=int(_SHARE_FOR_STATES * memory["totalGlobalMem"]),
        singles_a_second=singles,
        doubles_a_second=singles / facts["SingleToDoublePrecisionPerfRatio"],
    )


@contextmanager
def taking_turn() -> Iterator[int]:
    """Wait until no other thread or process of this user computes on the card.

    It yields the bytes that states may take. Each caller can have all of those, because none
    keeps anything on the card after its turn.
    """
    name = f"qkern-{psutil.Process().username()}-{current_card().bus.replace(':', '-')}.lock"
    pool = cupy.cuda.MemoryPool()

    def allocate(size: int) -> Any:
        # The pool would cut small arrays from a large free block, and could not then give it back.
        if size > _MOST_POOLED_BYTES:
            return cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0)
        return pool.malloc(size)

    with FileLock(Path(tempfile.gettempdir(), name)), cupy.cuda.using_allocator(allocate):
        try:
            yield int(_SHARE_FOR_STATES * cupy.cuda.Device().mem_info[0])
        except BaseException as error:
            # A notebook keeps the last traceback, whose frames would hold states on the card.
            traceback.clear_frames(error.__traceback__)
            if isinstance(error, MemoryError | RuntimeError):  # Each CUDA library has its own kind.
                raise CardError(
                    f"The GPU could not finish ({error}). If its memory ran out, stop the other "
                    "programs on it, or use fewer qubits."
                ) from error
            raise
        finally:
            pool.free_all_blocks()


def rawkernel(*, device: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """Compile a Python function for the card. CuPy keeps the result on disk.

    With ``device``, only other such functions can call it.
    """
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # "experimental"
        return jit.rawkernel(device=device)
