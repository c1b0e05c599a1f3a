"""A study's folder: the results of finished tasks, and then its findings."""

import io
import json
import shutil
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from qkern.errors import InputError
from qkern.files import replacing
from qkern.folders import Folder
from qkern.models import load, save
from qkern.studies.results.diagnosis import Diagnosis
from qkern.studies.results.findings import Findings
from qkern.studies.results.migration import upgraded
from qkern.studies.results.records import from_json
from qkern.studies.results.summary import FORMAT_VERSION, Comparison, Summary

_PROGRESS, _SCORES = ".qkern-progress", ".qkern-scores"
_TRIALS, _CLASSICAL_TRIALS = "trials.parquet", "classical_trials.parquet"
_SUMMARY = "summary.json"
_DIAGNOSIS, _CONTROLS, _ROWS = "diagnosis.json", "controls.json", "rows.json"
_PLAN_ROWS, _CHECKSUMS = "plan_rows.parquet", "checksums.json"
REPORT, MODEL, CLASSICAL_MODEL = "report.html", "model.qkern", "classical.qkern"
_CHECKED = (
    *(_TRIALS, _CLASSICAL_TRIALS, _PLAN_ROWS, MODEL, CLASSICAL_MODEL),
    *(_SUMMARY, _DIAGNOSIS, _CONTROLS, _ROWS),
)


class StudyFolder(Folder):
    job = "study"

    def finished(self, search: str) -> dict[str, np.ndarray]:
        """The results that earlier runs kept. A damaged one is left out, and so is run again."""
        results = {}
        for file in (self.path / _PROGRESS / search).glob("*.npy"):
            key, _, checksum = file.stem.partition("-")
            content = file.read_bytes()
            if checksum == _checksum(content):
                results[key] = np.load(io.BytesIO(content))
        return results

    def keep(self, search: str, key: str, result: np.ndarray) -> None:
        """Store a task's result, with its checksum in the file's name."""
        folder = self.path / _PROGRESS / search
        folder.mkdir(parents=True, exist_ok=True)
        content = io.BytesIO()
        np.save(content, result)
        with replacing(folder / f"{key}-{_checksum(content.getvalue())}.npy") as partial:
            partial.write_bytes(content.getvalue())

    def is_complete(self) -> bool:
        return {_TRIALS, _CLASSICAL_TRIALS, _SUMMARY} <= self.contents()

    def write(self, findings: Findings) -> None:
        for name in _CHECKSUMS, *_CHECKED:  # What an earlier run left may be damaged.
            (self.path / name).unlink(missing_ok=True)
        for name, table in (
            (_TRIALS, findings.trials),
            (_CLASSICAL_TRIALS, findings.classical_trials),
            (_PLAN_ROWS, findings.plan_rows),
        ):
            if table is not None:
                with replacing(self.path / name) as partial:
                    table.to_parquet(partial, index=False)
        for name, model, title in (
            (MODEL, findings.model, "model"),
            (CLASSICAL_MODEL, findings.classical_model, "classical model"),
        ):
            try:
                save(model, self.path / name)
            except InputError as error:  # The user's own model is no reason to lose the verdict.
                findings.summary.data.notes.append(f"The {title} is not in the folder. {error}")
        if findings.diagnosis is not None:
            self.write_json(_DIAGNOSIS, asdict(findings.diagnosis))
        if findings.rows is not None:
            self.write_json(_ROWS, {"fitted": findings.rows})
        self.write_json(_SUMMARY, asdict(findings.summary))
        self._seal()

    def write_controls(self, controls: dict[str, Comparison]) -> None:
        self.write_json(_CONTROLS, {name: asdict(found) for name, found in controls.items()})
        self._seal()

    def read(self) -> Findings:
        if not self.is_complete():
            raise InputError(f"{self.path} does not hold a finished study.")
        try:
            if self._json(_SUMMARY)["format_version"] <= FORMAT_VERSION:
                return self._findings()
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.path} is damaged. Delete its {_SUMMARY} to run it again. {error}"
            ) from error
        raise InputError(f"The study in {self.path} is from a newer qkern. Upgrade to open it.")

    def _findings(self) -> Findings:
        self._refuse_changed_files()
        fields, trials, classical = upgraded(
            self._json(_SUMMARY), self._table(_TRIALS), self._table(_CLASSICAL_TRIALS)
        )
        summary = from_json(Summary, fields)
        # A model that was written and has gone is a fault.
        written = {*self._json(_CHECKSUMS), *self.contents()}
        if summary.format_version < 3:
            written.add(MODEL)
        models = {n: load(self.path / n) for n in (MODEL, CLASSICAL_MODEL) if n in written}
        return Findings(
            summary=summary,
            trials=trials,
            classical_trials=classical,
            model=models.get(MODEL),
            classical_model=models.get(CLASSICAL_MODEL),
            diagnosis=from_json(Diagnosis, self._json(_DIAGNOSIS) or None),
            plan_rows=self._table(_PLAN_ROWS) if summary.plan else None,
            rows=self._json(_ROWS).get("fitted"),
            controls=from_json(dict[str, Comparison], self._json(_CONTROLS)),
            folder=self.path,
        )

    def _seal(self) -> None:
        """Record the checksums of the findings, and drop the tasks' results that led to them."""
        self.write_json(_CHECKSUMS, self._checksums())
        shutil.rmtree(self.path / _PROGRESS, ignore_errors=True)

    def _refuse_changed_files(self) -> None:
        recorded = self._json(_CHECKSUMS)  # The folders of qkern 0.2.0 and earlier have none.
        for name, checksum in self._checksums().items():
            if name in recorded and recorded[name] != checksum:
                raise ValueError(f"Its {name} has changed since it was written.")

    def _checksums(self) -> dict[str, str]:
        """JSON counts by its values, so that an editor or Git may change its line ends."""
        checksums = {}
        for name in sorted(self.contents().intersection(_CHECKED)):
            if name.endswith(".json"):
                checksums[name] = _checksum(json.dumps(self._json(name)).encode())
            else:
                checksums[name] = _checksum((self.path / name).read_bytes())
        return checksums

    def _table(self, name: str) -> pd.DataFrame:
        content = io.BytesIO((self.path / name).read_bytes())
        try:
            return pd.read_parquet(content)
        except OSError as error:  # Arrow reports some kinds of damage in this way.
            raise ValueError(f"Its {name} cannot be read: {error}") from error

    def _json(self, name: str) -> dict[str, Any]:
        path = self.path / name
        return json.loads(path.read_bytes()) if path.exists() else {}


class BenchmarkFolder(StudyFolder):
    job = "benchmark"

    def kept_scores(self, key: str) -> dict[str, Any] | None:
        for file in (self.path / _SCORES).glob(f"{key}-*.json"):
            if file.stem == f"{key}-{_checksum(content := file.read_bytes())}":
                return json.loads(content)
        return None

    def keep_scores(self, key: str, scores: dict[str, Any]) -> None:
        content = json.dumps(scores).encode()
        (self.path / _SCORES).mkdir(exist_ok=True)
        with replacing(self.path / _SCORES / f"{key}-{_checksum(content)}.json") as partial:
            partial.write_bytes(content)
        shutil.rmtree(self.path / _PROGRESS / key, ignore_errors=True)


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"
