"""How qkern compiles its inner loops, and runs them on several cores."""

import threading
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from qkern.compiled.caching import ForgivingCache
from qkern.limits import cores

# Sums are not reordered: freshly compiled code would then round otherwise than its cached copy.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_STEPS_WORTH_A_THREAD = 1_000_000
_HOLDING = threading.Lock()
#: The one limit on BLAS's threads, once for each caller that wants it.
_HOLDERS = list[Any]()

# glibc hands large blocks back to the system as they are freed, and the next Gram matrix pays a
# fault for each page. Once it has seen a block of some size freed (up to 32 MB), it keeps them.
np.empty(30_000_000, np.uint8)


def entry(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk.

    Numba's cache watches only the function's own file, and would miss a change to one that it
    calls in another. So its name in the cache carries a checksum of its package and of this one.
    """
    packages = Path(function.__code__.co_filename).parent, Path(__file__).parent
    sources = sorted(source for package in packages for source in package.glob("*.py"))
    checksum = zlib.crc32(b"".join(source.read_bytes() for source in sources))
    function.__qualname__ += f"_{checksum:08x}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's is writable.
        compiled._cache = ForgivingCache(function)  # Numba keeps its own cache in this place.
    return compiled


def inner(function: Callable[..., Any], **options: bool) -> Callable[..., Any]:
    """Compile a function that only compiled code calls, and that allocates nothing.

    It keeps no reference counts, which cost more than the short loops over slices around them.
    """
    unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(_nrt=False, **unwrapped, **_OPTIONS, **options)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile as `inner` does, but into each caller, where constants can unroll its loops."""
    return inner(function, forceinline=True)


@contextmanager
def one_blas_thread(wanted: bool = True) -> Iterator[None]:
    """Hold BLAS to one thread. On more, small products gain nothing, and crawl under load.

    The limit is the whole process's, so it lasts until the last thread that wants it has left.
    """
    if not wanted:
        yield
        return
    with _HOLDING:
        _HOLDERS.append(_HOLDERS[0] if _HOLDERS else _libraries().limit(limits=1))
    try:
        yield
    finally:
        with _HOLDING:
            limit = _HOLDERS.pop()
            if not _HOLDERS:
                limit.restore_original_limits()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def in_threads(work: Callable[[int, int], None], count: int, steps: float) -> None:
    """Call ``work(start, stop)`` on parts of ``range(count)``, which takes about ``steps`` in all.

    Python's threads serve in place of Numba's own, which double the time to compile and are not
    safe under both ``fork`` and concurrent callers. ``NUMBA_NUM_THREADS`` limits their number.
    """
    allowed = min(numba.config.NUMBA_NUM_THREADS, cores())
    threads = min(allowed, count, int(steps // _STEPS_WORTH_A_THREAD))
    if threads <= 1:
        work(0, count)
        return
    # Threads take parts as they come free: for a while after a BLAS call, its pool hogs a core.
    size = -(-count // (8 * threads))
    starts = iter(range(0, count, size))

    def take_parts() -> None:
        for start in starts:
            work(start, min(start + size, count))

    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(take_parts) for _ in range(threads - 1)]
        take_parts()
        for other in others:
            other.result()
