"""Sending a study's tasks to a Dask cluster. Each carries its rows, so no disk need be shared."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

import joblib

from qkern.errors import InputError
from qkern.extras import needing

_SECONDS_TO_CONNECT = 10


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
        with joblib.parallel_config("dask", wait_for_workers_timeout=60):
            yield
