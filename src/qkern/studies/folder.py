"""A study's folder: the results of finished tasks, and then its findings."""

import json
import shutil
from contextlib import suppress
from dataclasses import asdict

import numpy as np
import pandas as pd

from qkern.errors import InputError
from qkern.files import replacing
from qkern.folders import Folder
from qkern.models import load, save
from qkern.studies.protocol import FORMAT_VERSION, Findings
from qkern.studies.summary import Summary

_PROGRESS = ".qkern-progress"
_TRIALS, _CLASSICAL_TRIALS = "trials.parquet", "classical_trials.parquet"
_MODEL, _SUMMARY = "model.qkern", "summary.json"


class StudyFolder(Folder):
    job = "study"

    def finished(self) -> dict[int, np.ndarray]:
        """The results that earlier runs kept. One that a power cut damaged is simply run again."""
        results = {}
        for file in (self.path / _PROGRESS).glob("*.npy"):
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
        return {_TRIALS, _CLASSICAL_TRIALS, _MODEL, _SUMMARY} <= self.contents()

    def write(self, findings: Findings) -> None:
        for name, table in (
            (_TRIALS, findings.trials),
            (_CLASSICAL_TRIALS, findings.classical_trials),
        ):
            with replacing(self.path / name) as partial:
                table.to_parquet(partial, index=False)
        save(findings.model, self.path / _MODEL)
        self.write_json(_SUMMARY, asdict(findings.summary))
        shutil.rmtree(self.path / _PROGRESS, ignore_errors=True)

    def read(self) -> Findings:
        if not self.is_complete():
            raise InputError(f"{self.path} does not hold a finished study.")
        try:
            fields = json.loads((self.path / _SUMMARY).read_bytes())
            if fields["format_version"] <= FORMAT_VERSION:
                tables = (pd.read_parquet(self.path / n) for n in (_TRIALS, _CLASSICAL_TRIALS))
                return Findings(
                    Summary.from_json(fields), next(tables), next(tables), load(self.path / _MODEL)
                )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.path} is damaged. Delete its {_SUMMARY} to run it again. {error}"
            ) from error
        raise InputError(f"The study in {self.path} is from a newer qkern. Upgrade to open it.")
