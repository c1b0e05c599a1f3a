"""The one way to score: candidates play a round as independent tasks."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np

from qkern.studies.contest.rounds import Round
from qkern.studies.contest.tally import Tally
from qkern.studies.families.base import Family, Preparation
from qkern.studies.field.entries import Candidate
from qkern.studies.splits import Split

Task = Callable[[], np.ndarray]
#: A round's splits for some features, each with the numbers of the fits that it holds.
Splits = Callable[[Preparation | None], list[tuple[list[int], Split]]]


def all_settings(stage: Round, candidates: Sequence[Candidate]) -> dict[Candidate, np.ndarray]:
    return {c: np.ones((len(stage.folds) + 1, len(c.settings)), bool) for c in candidates}


def play_round(
    stage: Round,
    alive: dict[Candidate, np.ndarray],
    splits: Splits,
    run: Callable[[Mapping[str, Task]], Mapping[str, np.ndarray]],
) -> Tally:
    """Make each fit with the settings of every outer fold that reads it."""
    fit_of_run, splits = np.array(stage.fit_of_run), cache(splits)
    reads = np.zeros((len(stage.folds) + 1, len(stage.fits)), bool)
    for place, fold in enumerate(stage.folds):
        reads[place, fit_of_run[fold.tuning + fold.testing]] = True
    reads[-1, fit_of_run[stage.choosing]] = True

    tasks, places = dict[str, Task](), {}
    for number, candidate in enumerate(alive):
        wanted = alive[candidate].T @ reads
        for part, (family, span) in enumerate(
            zip(candidate.families, candidate.spans, strict=True)
        ):
            if not wanted[span].any():
                continue
            for fits, split in splits(family.preparation):
                if (own := wanted[span, fits]).any():
                    key = f"{fits[0]}.{number}.{part}"
                    tasks[key] = partial(_score, family, split, own)
                    places[key] = candidate, span, np.isin(fit_of_run, fits)

    scores = {c: np.full((len(c.settings), len(fit_of_run)), np.nan) for c in alive}
    for key, found in run(tasks).items():
        candidate, span, runs = places[key]
        scores[candidate][span, runs] = found
    return Tally(stage, alive, scores)


def _score(family: Family, split: Split, wanted: np.ndarray) -> np.ndarray:
    """(settings, the runs of all the split's fits), with NaN where a setting was not wanted."""
    columns = []
    for found, chosen in zip(family.score(split, wanted), wanted.T, strict=True):
        columns.append(np.full((len(chosen), found.shape[1]), np.nan))
        columns[-1][chosen] = found
    return np.hstack(columns)
