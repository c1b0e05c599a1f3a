import gc
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("qkern", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("qkern")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collecting imports the libraries, which is when OpenMP reads its number of threads.

    Aer runs each job in a thread of its own, which a later limit would not reach. What is imported
    stays to the end, so the garbage collector need never look through it.
    """
    with pytest.MonkeyPatch.context() as patch:
        if "PYTEST_XDIST_WORKER" in os.environ:
            patch.setenv("OMP_NUM_THREADS", "1")
        gc.disable()
        try:
            return (yield)
        finally:
            gc.freeze()
            gc.enable()


@pytest.fixture(scope="session", autouse=True)
def _one_blas_thread_for_each_worker():
    """Idle BLAS threads spin, and would take the other worker's core. Commands keep all theirs."""
    with threadpool_limits(1 if "PYTEST_XDIST_WORKER" in os.environ else None):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets beside the checkout, which the project does not ship."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder
