"""Run independent tasks on all cores or on a cluster, keeping each result as it arrives."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial

import joblib
import psutil
from joblib.externals.loky.process_executor import TerminatedWorkerError

from qkern.compiled import one_blas_thread
from qkern.errors import InputError
from qkern.limits import free_memory
from qkern.studies.contest.cluster import active_cluster

_WORKER_BYTES = 300e6  # an interpreter with its libraries


def run_each[Key, Result](
    tasks: Iterable[tuple[Key, Callable[[], Result]]],
    keep: Callable[[Key, Result], None],
    *,
    n_jobs: int,
    prefer: str,
    task_bytes: float,
) -> dict[Key, Result]:
    """Run tasks in any order, pass each key and result to ``keep``, and return them all.

    Parameters
    ----------
    tasks : pairs of a key and a function without arguments
        They are taken from the iterable only as workers come free.
    n_jobs : int
        How many tasks run at once, as in joblib.
    prefer : "threads" or "processes"
        Which of them to use on this machine.
    task_bytes : float
        The memory that one task needs. On this machine, no more tasks run at once than fit.
    """
    calls = (partial(_run, key, task) for key, task in tasks)
    if cluster := active_cluster():
        arrivals = cluster.run(calls, n_jobs)
    else:
        arrivals = _run_here(calls, n_jobs, prefer, task_bytes)
    results = {}
    with closing(arrivals), one_blas_thread():  # The limit is for what goes into making the tasks.
        for key, result in arrivals:
            results[key] = result
            keep(key, result)
    return results


def _run_here[Result](
    calls: Iterator[Callable[[], Result]], n_jobs: int, prefer: str, task_bytes: float
) -> Generator[Result]:
    room = free_memory() // (task_bytes + _WORKER_BYTES)
    parallel = joblib.Parallel(
        min(joblib.effective_n_jobs(n_jobs), max(1, int(room))),
        prefer=prefer,
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    try:
        yield from parallel(joblib.delayed(call)() for call in calls)
    except TerminatedWorkerError as error:
        raise InputError(
            "A worker process was killed, most likely because memory ran out. "
            "Try again with fewer jobs or fewer rows."
        ) from error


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


def _run[Key, Result](key: Key, task: Callable[[], Result]) -> tuple[Key, Result]:
    # BLAS rounds differently on more threads, and results must not depend on the number of jobs.
    with one_blas_thread():
        return key, task()
