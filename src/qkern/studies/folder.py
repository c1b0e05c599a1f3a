"""A study's folder: the results of finished tasks, and then its findings."""

import json
import shutil
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from qkern.errors import InputError
from qkern.files import replacing
from qkern.folders import Folder
from qkern.models import load, save
from qkern.studies.diagnosis import Diagnosis
from qkern.studies.findings import Findings
from qkern.studies.summary import FORMAT_VERSION, Comparison, Summary

_PROGRESS = ".qkern-progress"
_TRIALS, _CLASSICAL_TRIALS = "trials.parquet", "classical_trials.parquet"
_MODEL, _SUMMARY = "model.qkern", "summary.json"
_DIAGNOSIS, _CONTROLS, _ROWS = "diagnosis.json", "controls.json", "rows.json"
REPORT = "report.html"


class StudyFolder(Folder):
    job = "study"

    def finished(self, search: str) -> dict[int, np.ndarray]:
        """The results that earlier runs kept. One that a power cut damaged is simply run again."""
        results = {}
        for file in (self.path / _PROGRESS / search).glob("*.npy"):
            with suppress(EOFError, ValueError):
                results[int(file.stem)] = np.load(file)
        return results

    def keep(self, search: str, index: int, result: np.ndarray) -> None:
        folder = self.path / _PROGRESS / search
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / f"{index}.npy") as partial, partial.open("wb") as file:
            np.save(file, result)

    def is_complete(self) -> bool:
        return {_TRIALS, _CLASSICAL_TRIALS, _MODEL, _SUMMARY} <= self.contents()

    def write(self, findings: Findings) -> None:
        for name, table in (
            (_TRIALS, findings.trials),
            (_CLASSICAL_TRIALS, findings.classical_trials),
        ):
            with replacing(self.path / name) as partial:
                table.to_parquet(partial, index=False)
        save(findings.model, self.path / _MODEL)
        if findings.diagnosis is not None:
            self.write_json(_DIAGNOSIS, asdict(findings.diagnosis))
        if findings.rows is not None:
            self.write_json(_ROWS, {"fitted": findings.rows})
        self.write_json(_SUMMARY, asdict(findings.summary))
        shutil.rmtree(self.path / _PROGRESS, ignore_errors=True)

    def write_controls(self, controls: dict[str, Comparison]) -> None:
        self.write_json(_CONTROLS, {name: asdict(found) for name, found in controls.items()})
        shutil.rmtree(self.path / _PROGRESS, ignore_errors=True)

    def read(self) -> Findings:
        if not self.is_complete():
            raise InputError(f"{self.path} does not hold a finished study.")
        try:
            fields = self._json(_SUMMARY)
            if fields["format_version"] <= FORMAT_VERSION:
                diagnosis, controls = self._json(_DIAGNOSIS), self._json(_CONTROLS)
                return Findings(
                    Summary.from_json(fields),
                    pd.read_parquet(self.path / _TRIALS),
                    pd.read_parquet(self.path / _CLASSICAL_TRIALS),
                    load(self.path / _MODEL),
                    Diagnosis.from_json(diagnosis) if diagnosis else None,
                    rows=self._json(_ROWS).get("fitted"),
                    controls={name: Comparison.from_json(controls[name]) for name in controls},
                )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.path} is damaged. Delete its {_SUMMARY} to run it again. {error}"
            ) from error
        raise InputError(f"The study in {self.path} is from a newer qkern. Upgrade to open it.")

    def _json(self, name: str) -> dict[str, Any]:
        path = self.path / name
        return json.loads(path.read_bytes()) if path.exists() else {}
