"""Running one circuit at many rows of angles, in as few jobs as the device allows.

Nothing here knows what a job measures, so that it serves any of Qiskit's primitives.
"""

import hashlib
import time
import warnings
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from qkern.engines.sampled.calls import one_call
from qkern.engines.sampled.journal import Entry, Job, Journal
from qkern.engines.sampled.ledger import Ledger
from qkern.errors import DeviceError


@dataclass(frozen=True)
class Experiment:
    """One circuit with open angles, and how it is sent and read."""

    name: str  # stands for all that a result depends on, other than the angles
    circuits_a_job: int
    seconds: Callable[[int], float]  # device time, from a number of rows of angles
    submit: Callable[[np.ndarray], Any]  # from rows of angles to the provider's job
    #: From a job's result and its number of rows to the bytes to keep for each row.
    read: Callable[[Any, int], list[bytes]]


@dataclass(frozen=True)
class Device:
    journal: Path | None
    reuse: bool  # takes the results of finished calls from the journal too
    retrieve: Callable[[str], Any] | None  # a job by its id, if jobs outlive the program
    ledger: Ledger | None = None

    def run(self, experiment: Experiment, angles: np.ndarray) -> list[bytes]:
        """The result of each row of angles.

        All jobs are submitted before any is waited for, so that they share one wait in the queue.
        """
        keys = _keys(experiment.name, angles)
        with one_call() as call, closing(Journal(self.journal)) as journal:
            # A call that makes the same request twice gets two measurements.
            content = hashlib.blake2b(b"".join(keys)).digest()
            request = content + call.requests[content].to_bytes(8)
            call.requests[content] += 1
            if self.journal is not None:
                call.when_finished.append(partial(self._finish, request))

            known = journal.latest(keys) if self.reuse else journal.unfinished(request)
            entries, waiting = self._resume(journal, known)
            if entries and not call.has_announced:
                call.has_announced = True
                self._announce(entries.values())

            missing = [row for row, key in enumerate(keys) if key not in entries]
            if self.ledger is not None:
                self.ledger.check(experiment.seconds(len(missing)))
            for start in range(0, len(missing), experiment.circuits_a_job):
                rows = missing[start : start + experiment.circuits_a_job]
                sent = experiment.submit(angles[rows])
                job = journal.submitted(sent.job_id(), request, [keys[row] for row in rows])
                waiting[job] = sent
                if self.ledger is not None:
                    self.ledger.record(experiment.seconds(len(rows)))
                for position, row in enumerate(rows):
                    entries[keys[row]] = Entry(job, position, None)

            results = self._collect(journal, waiting, experiment)
            return [
                results[entry.job][entry.position] if entry.result is None else entry.result
                for entry in (entries[key] for key in keys)
            ]

    def _finish(self, request: bytes) -> None:
        with closing(Journal(self.journal)) as journal:
            journal.finish(request)

    def _resume(
        self, journal: Journal, entries: dict[bytes, Entry]
    ) -> tuple[dict[bytes, Entry], dict[Job, Any]]:
        """The entries that have a result or may still get one, and the jobs that they wait for."""
        waiting = {}
        for job in sorted({entry.job for entry in entries.values() if entry.result is None}):
            fetched = self._fetch(job.name)
            if fetched is None or _is_dead(fetched):
                journal.forget(job)
            else:
                waiting[job] = fetched
        alive = {
            key: entry
            for key, entry in entries.items()
            if entry.result is not None or entry.job in waiting
        }
        return alive, waiting

    def _announce(self, entries: Collection[Entry]) -> None:
        oldest = time.localtime(min(entry.job.sent for entry in entries))
        reason = "reuse=True asks for it" if self.reuse else "the same call did not finish before"
        warnings.warn(
            f"Circuits that were sent as early as {time.strftime('%Y-%m-%d %H:%M', oldest)} are "
            f"not measured again, because {reason}. They come from the journal in {self.journal}.",
            stacklevel=2,
        )

    def _fetch(self, name: str) -> Any:
        if self.retrieve is None:
            return None
        try:
            return self.retrieve(name)
        except Exception as error:  # Each provider has errors of its own.
            if "NotFound" in type(error).__name__:
                return None
            raise DeviceError(
                f"Job {name} is in the journal at {self.journal}, and could not be fetched: {error}"
            ) from error

    def _collect(
        self, journal: Journal, waiting: dict[Job, Any], experiment: Experiment
    ) -> dict[Job, list[bytes]]:
        results, failures = {}, {}
        for job, sent in waiting.items():
            try:
                results[job] = _record(journal, job, sent.result(), experiment)
            except Exception as error:  # The other jobs are paid for, and so are still collected.
                failures[job] = error
        if failures:
            job, cause = next(iter(failures.items()))
            message = (
                f"{len(failures)} of {len(waiting)} jobs gave no result. The cause for job "
                f"{job.name} was: {str(cause).rstrip('.')}."
            )
            if self.journal is not None:
                message += " Run the same command or call again to resume it from the journal."
            raise DeviceError(message) from cause
        return results


def _record(journal: Journal, job: Job, result: Any, experiment: Experiment) -> list[bytes]:
    """Read a job's result and keep it. One that cannot be read is not asked for again."""
    try:
        if result is None:  # Runtime gives the result of a private job only once.
            raise ValueError("The provider no longer has its result.")
        results = experiment.read(result, journal.size(job))
    except Exception:
        journal.forget(job)
        raise
    journal.collected(job, results)
    return results


def _keys(name: str, angles: np.ndarray) -> list[bytes]:
    """A key for each row. Equal rows are numbered, so that each has noise of its own."""
    shared, seen, keys = hashlib.blake2b(name.encode()).digest(), Counter[bytes](), []
    for row in angles:
        content = hashlib.blake2b(shared + row.tobytes(), digest_size=20).digest()
        keys.append(content + seen[content].to_bytes(4))
        seen[content] += 1
    return keys


def _is_dead(job: Any) -> bool:
    """IBM Runtime's status is text, and Qiskit's an enumeration."""
    status = job.status()
    return getattr(status, "name", status) in ("ERROR", "CANCELLED")
