"""The tables of every setting that a study scored."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from qkern.studies.contest.contest import Outcome
from qkern.studies.field.entries import Candidate, Side
from qkern.studies.results.findings import DIFFERENCES


def trials_of(
    outcome: Outcome, side: Side, differences: Mapping[Candidate, pd.DataFrame]
) -> pd.DataFrame:
    candidates, tables = [c for c in outcome.finals.scores if c.side == side], []
    for stage, tally in ("final", outcome.finals), ("race", outcome.heats):
        if tally is None:
            continue
        for candidate in candidates:
            table = tally.trials(candidate)
            if outcome.heats:
                table.insert(2, "stage", stage)
            tables.append(table.join(differences[candidate]) if candidate in differences else table)
    trials = pd.concat([table for table in tables if len(table)], ignore_index=True)
    # One candidate's numbers may be another's words.
    for name in trials.select_dtypes(include="object", exclude="string"):
        trials[name] = trials[name].map(str, na_action="ignore")
    last = list(trials.filter(["cv_score", "test_score", *DIFFERENCES]))
    return trials[[*trials.columns.drop(last), *last]]


def axes_of(settings: pd.DataFrame) -> dict[str, list[Any]]:
    return {name: sorted(axis.dropna().unique().tolist()) for name, axis in settings.items()}
