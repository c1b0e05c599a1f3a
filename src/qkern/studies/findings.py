"""Everything that a study found."""

from dataclasses import dataclass, field

import pandas as pd
from sklearn.pipeline import Pipeline

from qkern.studies.diagnosis import Diagnosis
from qkern.studies.summary import Comparison, Summary


@dataclass(frozen=True)
class Findings:
    summary: Summary
    trials: pd.DataFrame
    classical_trials: pd.DataFrame
    model: Pipeline
    diagnosis: Diagnosis | None  # a folder of format 1 has none
    rows: list[int] | None = field(default=None, kw_only=True)  # of the model, if it took a sample
    controls: dict[str, Comparison] = field(default_factory=dict, kw_only=True)
