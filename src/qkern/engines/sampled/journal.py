"""A record of the jobs that a device was given, so that an interrupted call loses none of them."""

import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_FILE = "jobs.sqlite"
#: After this long, the device is no longer the one that was measured.
_RESUMABLE_SECONDS = 7 * 86_400
_TABLES = """
CREATE TABLE IF NOT EXISTS jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    sent REAL NOT NULL,
    request BLOB  -- NULL once the call that made the request has finished
);
CREATE TABLE IF NOT EXISTS circuits (
    job INTEGER NOT NULL,
    position INTEGER NOT NULL,
    key BLOB NOT NULL,
    result BLOB,
    PRIMARY KEY (job, position)
);
CREATE INDEX IF NOT EXISTS by_key ON circuits (key);
CREATE INDEX IF NOT EXISTS by_request ON jobs (request);
"""


class Job(NamedTuple):
    number: int  # the journal's own
    name: str  # the provider's id
    sent: float  # seconds since 1970


class Entry(NamedTuple):
    job: Job
    position: int  # of the circuit in its job
    result: bytes | None  # None while the job has not been collected


class Journal:
    """Each job with the request that it is part of, and the keys and results of its circuits.

    Every change is on disk before the method returns. Without a folder, nothing outlives it.
    """

    def __init__(self, folder: Path | None):
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(
            ":memory:" if folder is None else folder / _FILE, timeout=600
        )
        self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def unfinished(self, request: bytes) -> dict[bytes, Entry]:
        """The circuits, by their keys, that a call which did not finish sent for this request."""
        recent = time.time() - _RESUMABLE_SECONDS
        return self._entries("request = ? AND sent > ?", [request, recent])

    def latest(self, keys: Sequence[bytes]) -> dict[bytes, Entry]:
        """The latest entry of each of these circuits that any call has sent."""
        entries = {}
        for key in keys:
            entries.update(self._entries("key = ?", [key]))
        return entries

    def submitted(self, name: str, request: bytes, keys: Sequence[bytes]) -> Job:
        sent = time.time()
        with self._database:
            (number,) = self._database.execute(
                "INSERT INTO jobs VALUES (NULL, ?, ?, ?) RETURNING number", [name, sent, request]
            ).fetchone()
            self._database.executemany(
                "INSERT INTO circuits VALUES (?, ?, ?, NULL)",
                ((number, position, key) for position, key in enumerate(keys)),
            )
        return Job(number, name, sent)

    def size(self, job: Job) -> int:
        query = "SELECT COUNT(*) FROM circuits WHERE job = ?"
        return self._database.execute(query, [job.number]).fetchone()[0]

    def collected(self, job: Job, results: Sequence[bytes]) -> None:
        with self._database:
            self._database.executemany(
                "UPDATE circuits SET result = ? WHERE job = ? AND position = ?",
                ((result, job.number, position) for position, result in enumerate(results)),
            )

    def forget(self, job: Job) -> None:
        with self._database:
            self._database.execute("DELETE FROM circuits WHERE job = ?", [job.number])
            self._database.execute("DELETE FROM jobs WHERE number = ?", [job.number])

    def finish(self, request: bytes) -> None:
        """The request's call has finished, so that nothing is left to resume."""
        with self._database:
            self._database.execute("UPDATE jobs SET request = NULL WHERE request = ?", [request])

    def _entries(self, condition: str, values: Sequence[object]) -> dict[bytes, Entry]:
        rows = self._database.execute(
            "SELECT key, number, name, sent, position, result "
            f"FROM circuits JOIN jobs ON job = number WHERE {condition} ORDER BY number",
            values,
        )
        return {
            key: Entry(Job(number, name, sent), position, result)
            for key, number, name, sent, position, result in rows
        }
