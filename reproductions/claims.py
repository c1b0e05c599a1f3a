"""A paper's claim beside our measurement, and tables of them in Markdown."""

from typing import NamedTuple

import pandas as pd


class Claim(NamedTuple):
    claim: str
    criterion: str
    paper: str
    ours: str
    verdict: str


def verdict(holds: bool) -> str:
    return "reproduced" if holds else "not reproduced"


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy(object)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
