"""Tasks on workers that are few, die or go away."""

import os
import threading
import time
from contextlib import contextmanager
from functools import partial

import dask
import joblib
import pytest
from distributed import Client, LocalCluster, get_worker

import qkern as qk
from qkern.studies.contest import cluster
from qkern.studies.contest.runner import run_each


@pytest.fixture(autouse=True)
def _frequent_checks(monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_BETWEEN_CHECKS", 0.02)


@contextmanager
def dask_cluster(folder, threads=1, processes=False):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder}
    with (
        LocalCluster(
            n_workers=1,
            threads_per_worker=threads,
            processes=processes,
            protocol="tcp",
            scheduler_port=0,
            **settings,
        ) as local,
        Client(local.scheduler_address, timeout=1),
        joblib.parallel_config("dask"),
    ):
        yield local


def run(tasks, keep=lambda key, result: None, n_jobs=-1):
    return run_each(enumerate(tasks), keep, n_jobs=n_jobs, prefer="processes", task_bytes=0)


def test_a_cluster_with_one_thread_runs_the_tasks(tmp_path):
    with dask_cluster(tmp_path) as local:
        results = run([lambda: get_worker().address] * 5)
        assert results == dict.fromkeys(range(5), local.workers[0].address)


def test_the_number_of_jobs_limits_a_cluster(tmp_path):
    def count_running():
        time.sleep(0.05)
        return get_worker().state.executing_count

    with dask_cluster(tmp_path, threads=4):
        assert max(run([count_running] * 6, n_jobs=1).values()) == 1


def test_a_task_that_fails_on_a_cluster_raises_its_own_error(tmp_path):
    with dask_cluster(tmp_path), pytest.raises(ZeroDivisionError):
        run([lambda: 1 / 0])


def test_a_task_that_keeps_killing_its_workers_ends_in_an_error(tmp_path):
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        dask_cluster(tmp_path, processes=True),
        pytest.raises(qk.InputError, match="killed each Dask worker"),
    ):
        run([partial(os._exit, 1)])


def test_losing_every_worker_ends_in_an_error_and_keeps_what_was_done(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_WITHOUT_WORKERS", 0.3)
    kept = []
    with dask_cluster(tmp_path) as local:

        def keep(key, result):
            kept.append(key)
            local.scale(0)

        with pytest.raises(qk.InputError, match="has had no workers"):
            run([partial(time.sleep, 0.05)] * 200, keep)
    assert 0 < len(kept) < 200


def test_workers_that_start_late_are_waited_for(tmp_path):
    with dask_cluster(tmp_path) as local:
        local.scale(0)
        while local.scheduler.workers:
            time.sleep(0.01)
        threading.Timer(0.2, local.scale, [1]).start()
        assert run([lambda: 7]) == {0: 7}


def test_losing_the_scheduler_ends_in_an_error(tmp_path):
    with dask_cluster(tmp_path) as local, pytest.raises(qk.InputError, match="scheduler has gone"):
        run([partial(time.sleep, 0.05)] * 200, lambda key, result: local.close())


def test_a_killed_worker_on_this_machine_ends_in_an_error():
    with pytest.raises(qk.InputError, match="worker process was killed"):
        run([partial(os._exit, 1)] * 2, n_jobs=2)
