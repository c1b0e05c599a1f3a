"""Sending a study's tasks to a Dask cluster. Each carries its rows, so no disk need be shared."""

import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from qkern.errors import InputError
from qkern.extras import needing

_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 60.0
_SECONDS_BETWEEN_CHECKS = 0.5


@dataclass(frozen=True)
class Cluster:
    """Runs tasks through a Dask client.

    joblib's own back end for Dask does not serve. It runs tasks in this process if the cluster has
    one thread, and waits for ever once a task has been given up or the workers have gone.
    """

    client: Any

    def run[Result](self, calls: Iterator[Callable[[], Result]], n_jobs: int) -> Generator[Result]:
        """The results as they arrive. A positive ``n_jobs`` limits how many tasks run at once."""
        from distributed import KilledWorker

        executor = self.client.get_executor(pure=False)
        running: set[Future[Result]] = set()
        try:
            while True:
                threads = self._wait_for_threads()
                # Two tasks for each thread make sure that no thread waits for one.
                most = n_jobs if n_jobs > 0 else 2 * threads
                running.update(map(executor.submit, islice(calls, max(0, most - len(running)))))
                if not running:
                    return
                ended, running = wait(running, _SECONDS_BETWEEN_CHECKS, FIRST_COMPLETED)
                for future in ended:
                    yield future.result()
        except KilledWorker as error:
            raise InputError(
                "A task killed each Dask worker that tried it, most likely because memory ran out. "
                "Give the workers more memory or fewer threads, and see their logs."
            ) from error
        except CancelledError as error:
            raise InputError("The Dask scheduler has gone, or has cancelled the tasks.") from error
        finally:
            for future in running:
                future.cancel()

    def _wait_for_threads(self) -> int:
        """How many threads the workers have. If there are none, wait a while for some to start."""
        deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        while not (threads := self._count_threads()):
            if time.monotonic() > deadline:
                raise InputError(
                    f"The Dask cluster has had no workers for {_SECONDS_WITHOUT_WORKERS:g} "
                    "seconds. Start some, and try again."
                )
            time.sleep(_SECONDS_BETWEEN_CHECKS)
        return threads

    def _count_threads(self) -> int:
        try:
            return sum(self.client.nthreads().values())
        except (AttributeError, OSError, RuntimeError) as error:
            # Which error is raised depends on how far the client has closed.
            raise InputError("The Dask scheduler has gone.") from error


def active_cluster() -> Cluster | None:
    """The cluster of the client that joblib's back end holds, if it holds one."""
    client = getattr(get_active_backend()[0], "client", None)
    return None if client is None else Cluster(client)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Make the cluster at an address, if there is one, joblib's back end."""
    if address is None:
        yield
        return
    with needing("dask", "A cluster"):
        from distributed import Client

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        for worker, found in client.run(version, "qkern", on_error="return").items():
            if found != version("qkern"):
                has = f"qkern {found}" if isinstance(found, str) else "no qkern"
                raise InputError(f"Worker {worker} has {has}, and needs {version('qkern')}.")
        with joblib.parallel_config("dask", client=client):
            yield
