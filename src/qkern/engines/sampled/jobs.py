"""Running one circuit at many rows of angles, in as few jobs as the device allows."""

import hashlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qkern.engines.sampled.journal import Journal
from qkern.engines.sampled.providers import submit
from qkern.engines.sampled.templates import Template

Digest = Callable[[np.ndarray], np.ndarray]  # from (circuits, shots, bytes) to what is kept of each


@dataclass(frozen=True)
class Device:
    sampler: Any
    shots: int
    circuits_a_job: int
    journal: Path | None
    retrieve: Callable[[str], Any] | None  # a job by its id, where jobs outlive the program

    def run(self, template: Template, name: str, angles: np.ndarray, digest: Digest) -> bytes:
        """The digests of all rows, end to end. ``name`` stands for the circuit and the backend.

        All jobs are submitted before any is waited for, so that they share one wait in the queue.
        """
        keys = self._keys(name, angles)
        with closing(Journal(self.journal)) as journal:
            jobs = self._resume(journal, keys)
            rows = {key: row for row, key in enumerate(keys)}
            new = [
                key for key, entry in zip(rows, journal.find(list(rows)), strict=True) if not entry
            ]
            for start in range(0, len(new), self.circuits_a_job):
                batch = new[start : start + self.circuits_a_job]
                values = angles[[rows[key] for key in batch]][:, template.columns]
                job = submit(self.sampler, template.circuit, values, self.shots)
                journal.submitted(job.job_id(), batch)
                jobs[job.job_id()] = job
            self._collect(journal, jobs, digest)
            return b"".join(entry.result for entry in journal.find(keys) if entry and entry.result)

    def _keys(self, name: str, angles: np.ndarray) -> list[bytes]:
        if self.journal is None:
            return [row.to_bytes(8) for row in range(len(angles))]
        shared = hashlib.blake2b(f"{name} {self.shots}".encode()).digest()
        return [hashlib.blake2b(shared + row.tobytes(), digest_size=20).digest() for row in angles]

    def _resume(self, journal: Journal, keys: list[bytes]) -> dict[str, Any]:
        """The jobs of an earlier run that may still deliver. Those that cannot are forgotten."""
        jobs = {}
        for name in {entry.job for entry in journal.find(keys) if entry and entry.result is None}:
            job = self._fetch(name)
            if job is None or _is_dead(job):
                journal.forget(name)
            else:
                jobs[name] = job
        return jobs

    def _fetch(self, name: str) -> Any:
        try:
            return self.retrieve and self.retrieve(name)
        except Exception as error:  # of any provider
            if "NotFound" in type(error).__name__:
                return None
            raise RuntimeError(
                f"Job {name} is in the journal at {self.journal}, and could not be fetched: {error}"
            ) from error

    def _collect(self, journal: Journal, jobs: dict[str, Any], digest: Digest) -> None:
        failures = {}
        for name, job in jobs.items():
            try:
                bits = job.result()[0].data.meas.array
            except Exception as error:  # of any provider; the other jobs are paid for all the same
                failures[name] = error
            else:
                journal.finished(name, digest(bits.reshape(-1, self.shots, bits.shape[-1])))
        if failures:
            name, cause = next(iter(failures.items()))
            kept = f" The rest are kept in {self.journal}: the same call runs only what is missing."
            raise RuntimeError(
                f"{len(failures)} of {len(jobs)} jobs gave no result. Job {name}: {cause}"
                + kept * bool(self.journal)
            ) from cause


def _is_dead(job: Any) -> bool:
    """IBM Runtime's status is text, and Qiskit's an enumeration."""
    status = job.status()
    return getattr(status, "name", status) in ("ERROR", "CANCELLED")
