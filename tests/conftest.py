import gc
import os
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("qkern", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("qkern")


def pytest_configure():
    """Let the workers keep freed memory, which glibc would map afresh for each matrix."""
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(32 * 2**20))
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**30))
    os.environ.setdefault("MALLOC_TOP_PAD_", str(64 * 2**20))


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
def _no_side_figures(monkeypatch):
    """Skip a study's survey of g and its scores against shots, for a test that reads neither."""
    monkeypatch.setattr("qkern.studies.conduct.Study.differences", lambda *_: {})
    monkeypatch.setattr("qkern.studies.conduct.Study.shot_scores", lambda *_: None)


@pytest.fixture
def _lean_studies(_no_side_figures, monkeypatch):
    """Also draw no plots and keep two baselines, for a test of what lies around a study."""
    from qkern.studies.families.baselines import standard_baselines

    def two_baselines(*arguments):
        return dict(islice(standard_baselines(*arguments).items(), 2))

    monkeypatch.setattr("qkern.studies.field.default.standard_baselines", two_baselines)
    monkeypatch.setattr("qkern.reports.figures.illustrate", lambda *_: {})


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
