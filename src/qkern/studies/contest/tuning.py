"""A contest of one round on features that are ready, as an alignment and a circuit search hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qkern.studies.contest.playing import all_settings, play_round
from qkern.studies.contest.rounds import Round
from qkern.studies.families.base import Family, Setting
from qkern.studies.field.entries import Candidate, Role
from qkern.studies.metrics import Metric
from qkern.studies.splits import Fit, Split


class Tuned(NamedTuple):
    """The best setting, and its SVM as fitted on all the training rows."""

    setting: Setting
    model: Any

    def scores(self, X: np.ndarray, y: np.ndarray, *metrics: Metric) -> list[float]:
        is_regression = metrics[0].is_regression
        margins = self.model.predict(X)[None] if is_regression else self.model.margins(X)
        return [float(metric(y, margins[:, None])[0]) for metric in metrics]


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """Training rows, and folds of all or some of them on which settings are chosen."""

    X: np.ndarray
    y: np.ndarray
    folds: Sequence[np.ndarray]
    metric: Metric

    def best(self, families: Sequence[Family]) -> Tuned:
        candidate = Candidate(kind="tuned", side="quantum", role=Role.OWN, families=families)
        rows, stage = np.sort(np.concatenate(self.folds)), Round(self.metric)
        stage.choosing = stage.add_folds([rows.searchsorted(fold) for fold in self.folds])
        tally = play_round(
            stage,
            all_settings(stage, [candidate]),
            splits=lambda _: [(list(range(len(stage.fits))), self._split(rows, stage.fits))],
            run=lambda tasks: {key: task() for key, task in tasks.items()},
        )
        position = int(tally.means(candidate, stage.choosing).argmax())
        (family, setting), everything = candidate.locate(position), np.arange(len(self.y))
        fitted = family.fit(setting, self._split(everything, [Fit(everything, [])]))
        return Tuned(candidate.setting(position), fitted.model[-1])

    def _split(self, rows: np.ndarray, fits: Sequence[Fit]) -> Split:
        return Split(X=self.X[rows], y=self.y[rows], positions=rows, fits=fits, metric=self.metric)
