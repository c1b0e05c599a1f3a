"""A study's folder: its claim, the results of finished tasks, and its findings."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pandas as pd

from qkern.errors import InputError
from qkern.files import PARTIAL, replacing
from qkern.models import load, save
from qkern.studies.protocol import FORMAT_VERSION, Findings
from qkern.studies.summary import Summary

_CLAIM, _LOCK, _PROGRESS = "study.json", ".qkern-lock", ".qkern-progress"
_TRIALS, _CLASSICAL_TRIALS = "trials.parquet", "classical_trials.parquet"
_MODEL, _SUMMARY = "model.qkern", "summary.json"


@dataclass(frozen=True)
class Folder:
    path: Path

    @staticmethod
    def named_after(name: str, identity: dict[str, Any]) -> "Folder":
        """The folder NAME-study, or the first of NAME-study-2 ... that is free for this study."""
        folders = (Folder(Path(f"{name}-study" + f"-{k}" * (k > 1))) for k in count(1))
        return next(folder for folder in folders if not folder._obstacle(identity))

    @contextmanager
    def claimed(self, identity: dict[str, Any]) -> Iterator[None]:
        """Hold the folder for one run of a study. It must be new, empty or that study's own."""
        self._refuse_obstacle(identity)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout as error:
            raise InputError(f"Another qkern is running a study in {self.path}.") from error
        with lock:
            self._refuse_obstacle(identity)
            for leftover in self.path.glob(f".*{PARTIAL}"):
                leftover.unlink()
            self._write_json(_CLAIM, identity)
            try:
                yield
            finally:
                if not self._finished_tasks() and self._contents() <= {_CLAIM, _PROGRESS}:
                    self._drop_progress()  # Nothing was done, so a corrected command may have it.
                    (self.path / _CLAIM).unlink()

    def finished(self) -> dict[int, np.ndarray]:
        """The results that earlier runs kept. One that a power cut damaged is simply run again."""
        results = {}
        for file in self._finished_tasks():
            with suppress(EOFError, ValueError):
                results[int(file.stem)] = np.load(file)
        return results

    def keep(self, index: int, result: np.ndarray) -> None:
        (self.path / _PROGRESS).mkdir(exist_ok=True)
        with (
            replacing(self.path / _PROGRESS / f"{index}.npy") as partial,
            partial.open("wb") as file,
        ):
            np.save(file, result)

    def is_complete(self) -> bool:
        return {_TRIALS, _CLASSICAL_TRIALS, _MODEL, _SUMMARY} <= self._contents()

    def write(self, findings: Findings) -> None:
        for name, table in (
            (_TRIALS, findings.trials),
            (_CLASSICAL_TRIALS, findings.classical_trials),
        ):
            with replacing(self.path / name) as partial:
                table.to_parquet(partial, index=False)
        save(findings.model, self.path / _MODEL)
        self._write_json(_SUMMARY, asdict(findings.summary))
        self._drop_progress()

    def read(self) -> Findings:
        if not self.is_complete():
            raise InputError(f"{self.path} does not hold a finished study.")
        model = load(self.path / _MODEL)
        try:
            fields = json.loads((self.path / _SUMMARY).read_bytes())
            if fields["format_version"] <= FORMAT_VERSION:
                tables = (pd.read_parquet(self.path / n) for n in (_TRIALS, _CLASSICAL_TRIALS))
                return Findings(Summary.from_json(fields), next(tables), next(tables), model)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The study in {self.path} is damaged ({error}).") from error
        raise InputError(f"The study in {self.path} is from a newer qkern. Upgrade to open it.")

    def _obstacle(self, identity: dict[str, Any]) -> str | None:
        if self.path.exists() and not self.path.is_dir():
            return "is a file"
        if not self._contents():
            return None
        try:
            claim = json.loads((self.path / _CLAIM).read_bytes())
            differing = [name for name, value in identity.items() if claim[name] != value]
        except (OSError, KeyError, TypeError, ValueError):
            return "holds other files"
        return (
            f"holds another study, which differs in {', '.join(differing)}" if differing else None
        )

    def _refuse_obstacle(self, identity: dict[str, Any]) -> None:
        if obstacle := self._obstacle(identity):
            raise InputError(
                f"{self.path} {obstacle}. It was left as it is: choose another folder."
            )

    def _contents(self) -> set[str]:
        names = {entry.name for entry in self.path.iterdir()} if self.path.is_dir() else set()
        return {name for name in names if name != _LOCK and not name.endswith(PARTIAL)}

    def _finished_tasks(self) -> list[Path]:
        return list((self.path / _PROGRESS).glob("*.npy"))

    def _drop_progress(self) -> None:
        shutil.rmtree(self.path / _PROGRESS, ignore_errors=True)

    def _write_json(self, name: str, content: dict[str, Any]) -> None:
        with replacing(self.path / name) as partial:
            partial.write_text(json.dumps(content, indent=2) + "\n")
