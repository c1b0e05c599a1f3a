"""A record of the circuits that a device was given, so that none is paid for twice."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

_FILE = "circuits.sqlite"


class Entry(NamedTuple):
    job: str
    result: bytes | None  # None while the job has not been collected


class Journal:
    """Each circuit by its key: its job and its place in that, and then its result.

    Every change is on disk before the method returns. Without a folder, nothing outlives it.
    """

    def __init__(self, folder: Path | None):
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(
            ":memory:" if folder is None else folder / _FILE, timeout=600
        )
        self._database.executescript(
            "CREATE TABLE IF NOT EXISTS circuits "
            "(key BLOB PRIMARY KEY, job TEXT NOT NULL, position INTEGER NOT NULL, result BLOB);"
            "CREATE INDEX IF NOT EXISTS by_job ON circuits (job, position);"
        )

    def close(self) -> None:
        self._database.close()

    def find(self, keys: Sequence[bytes]) -> list[Entry | None]:
        query = "SELECT job, result FROM circuits WHERE key = ?"
        rows = (self._database.execute(query, [key]).fetchone() for key in keys)
        return [row and Entry(*row) for row in rows]

    def submitted(self, job: str, keys: Sequence[bytes]) -> None:
        rows = ((key, job, position) for position, key in enumerate(keys))
        with self._database:
            self._database.executemany(
                "INSERT OR IGNORE INTO circuits VALUES (?, ?, ?, NULL)", rows
            )

    def finished(self, job: str, results: np.ndarray) -> None:
        rows = ((result.tobytes(), job, position) for position, result in enumerate(results))
        with self._database:
            self._database.executemany(
                "UPDATE circuits SET result = ? WHERE job = ? AND position = ? AND result IS NULL",
                rows,
            )

    def forget(self, job: str) -> None:
        with self._database:
            self._database.execute("DELETE FROM circuits WHERE job = ? AND result IS NULL", [job])
