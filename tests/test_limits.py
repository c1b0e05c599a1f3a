"""Guards, budgets and threads within a container, whose control groups are imitated by files."""

import os
import threading
import time
import tracemalloc

import joblib
import numba
import numpy as np
import psutil
import pytest

import qkern as qk
from qkern import limits
from qkern.compiled import in_threads
from qkern.studies.contest.runner import run_each

MB = 10**6


def version_2(group, limit, usage=0, cached=0):
    return {
        f"{group}/memory.max": limit,
        f"{group}/memory.current": usage,
        f"{group}/memory.stat": f"anon 1\ninactive_file {cached}\nactive_file 0",
    }


def version_1(group, limit, usage=0, cached=0):
    return {
        f"memory/{group}/memory.limit_in_bytes": limit,
        f"memory/{group}/memory.usage_in_bytes": usage,
        f"memory/{group}/memory.stat": f"total_inactive_file 0\ntotal_active_file {cached}",
    }


@pytest.fixture
def confine(tmp_path, monkeypatch):
    def confine(memberships, files):
        for name, content in (files | {"memberships": memberships}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(limits, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)
    limits.total_memory.cache_clear()
    yield confine
    limits.total_memory.cache_clear()


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/", version_2(".", 300 * MB, 250 * MB, 50 * MB)),
        ("4:memory:/docker/a\n1:cpu,cpuacct:/\n0::/", version_1(".", 300 * MB, 250 * MB, 50 * MB)),
        ("0::/job/step", version_2("job", 300 * MB, 200 * MB) | version_2("job/step", "max")),
        ("4:memory:/job", version_1(".", 2**63 - 4096) | version_1("job", 300 * MB, 200 * MB)),
    ],
    ids=["container", "container of version 1", "batch job", "batch job of version 1"],
)
def test_the_tightest_group_sets_the_memory(memberships, files, confine):
    confine(memberships, files)
    assert (limits.total_memory(), limits.free_memory()) == (300 * MB, 100 * MB)


def test_without_groups_the_machine_sets_it(confine):
    assert limits.total_memory() == psutil.virtual_memory().total


def test_a_gram_matrix_that_the_container_cannot_hold_is_refused(confine):
    confine("0::/", version_2(".", 200 * MB))
    with pytest.raises(qk.InputError, match=r"0\.2 GB are free"):
        qk.FidelityKernel(qk.Angle())(np.zeros((6000, 1)))


def test_states_are_simulated_in_blocks_that_fit_the_container(confine, rng):
    X = rng.normal(size=(90, 14))  # whose states take 24 MB
    kernel = qk.FidelityKernel(qk.IQP(0.1), engine="statevector")
    confine("0::/", version_2(".", 16 * MB))
    kernel(X[:40], X[40:])  # so that nothing is compiled during the measurement
    tracemalloc.start()
    kernel(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * MB


def test_no_more_workers_start_than_fit_the_container(confine):
    confine("0::/", version_2(".", 500 * MB))
    tasks = enumerate([os.getpid] * 4)
    results = run_each(tasks, lambda *_: None, n_jobs=2, prefer="processes", task_bytes=0)
    assert set(results.values()) == {os.getpid()}


def test_threads_follow_the_quota_of_cores(monkeypatch, request):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 64)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    limits.cores.cache_clear()
    request.addfinalizer(limits.cores.cache_clear)
    threads = set()

    def work(start, stop):
        threads.add(threading.get_ident())
        time.sleep(0.01)

    in_threads(work, 1000, 1e12)
    assert len(threads) == 3
