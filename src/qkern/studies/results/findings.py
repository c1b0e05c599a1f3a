"""Everything that a study found."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from sklearn.pipeline import Pipeline

from qkern.kernels import CLASSICAL_KERNELS
from qkern.studies.results.diagnosis import Diagnosis
from qkern.studies.results.summary import Comparison, Summary

#: The columns of the trials that hold results. The others say which fold and setting a row is.
SCORES = ["test_score", "cv_score"]
DIFFERENCES = {f"gd_{kernel}": kernel for kernel in ("nearest", *CLASSICAL_KERNELS)}


@dataclass(frozen=True, kw_only=True)
class Findings:
    summary: Summary
    trials: pd.DataFrame
    classical_trials: pd.DataFrame
    model: Pipeline | None  # None in the folder of a model that could not be saved
    diagnosis: Diagnosis | None  # None in a folder of format 1, and for a model without a kernel
    classical_model: Pipeline | None = None
    rows: list[int] | None = None  # the model's, if it took a sample
    #: The prepared features and the labels of the rows that a plan measures for training.
    plan_rows: pd.DataFrame | None = None
    controls: dict[str, Comparison] = field(default_factory=dict)
    folder: Path | None = None
