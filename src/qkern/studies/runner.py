"""Run a study's tasks on all cores, keeping each result as it arrives."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import joblib
import numpy as np
import psutil
from joblib.parallel import get_active_backend

from qkern.compiled import one_blas_thread
from qkern.studies.protocol import Protocol, Task

_WORKER_BYTES = 300e6  # an interpreter with its libraries


def run_tasks(
    protocol: Protocol,
    done: dict[int, np.ndarray],
    keep: Callable[[int, np.ndarray], None],
    n_jobs: int,
) -> list[np.ndarray]:
    """Every task's result, in order. Those not yet ``done`` are run, and passed to ``keep``."""
    count, options = n_jobs, dict[str, Any]()
    if "Dask" not in type(get_active_backend()[0]).__name__:  # whose workers mind their own memory
        room = psutil.virtual_memory().available // (protocol.task_bytes + _WORKER_BYTES)
        count = min(joblib.effective_n_jobs(n_jobs), max(1, int(room)))
        options = {"max_nbytes": None, "initializer": _end_with, "initargs": (os.getpid(),)}
    parallel = joblib.Parallel(
        count,
        prefer=protocol.prefer,
        return_as="generator_unordered",
        batch_size=1,
        **options,
    )
    calls = (
        joblib.delayed(_run)(index, task)
        for index, task in enumerate(protocol.tasks())
        if index not in done
    )
    results = dict(done)
    with one_blas_thread():  # for what goes into making the tasks
        for index, result in parallel(calls):
            results[index] = result
            keep(index, result)
    return [results[index] for index in range(protocol.n_tasks)]


def _end_with(pid: int) -> None:
    """Workers of a killed study would otherwise hold their memory and its output for minutes.

    The study may die while a worker still starts, whose parent is then another process.
    """

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            study = psutil.Process(pid)
            while study.is_running() and study.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run(index: int, task: Task) -> tuple[int, np.ndarray]:
    # BLAS rounds differently on more threads, and results must not depend on the number of jobs.
    with one_blas_thread():
        return index, task()
