"""What a protocol lays out: fits, and which of their scores tune and which test."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from qkern.data.examples import Examples
from qkern.studies.metrics import Metric
from qkern.studies.splits import Fit


class Fold(NamedTuple):
    """An outer fold. Its settings are chosen on some runs, and then scored on others."""

    repeat: int
    number: int
    tuning: list[int]
    testing: list[int]


@dataclass
class Round:
    """Fits, whose runs of held-out rows are numbered in the order in which they were added."""

    metric: Metric
    tolerance: float = 1e-6
    fits: list[Fit] = field(default_factory=list)
    folds: list[Fold] = field(default_factory=list)
    choosing: list[int] = field(default_factory=list)  # the runs that choose the final model
    #: With a single test set, that set without each of some blocks in turn, for a jackknife.
    resamples: list[int] = field(default_factory=list)
    fit_of_run: list[int] = field(default_factory=list)

    def add(self, train: np.ndarray, held_out: Sequence[np.ndarray], only_tunes: bool) -> list[int]:
        """Add a fit, and return the numbers of its runs."""
        self.fit_of_run += [len(self.fits)] * len(held_out)
        self.fits.append(Fit(train, held_out, only_tunes))
        return list(range(len(self.fit_of_run) - len(held_out), len(self.fit_of_run)))

    def add_folds(self, folds: Sequence[np.ndarray]) -> list[int]:
        """Add a fit without each fold that only tunes, and return their runs."""
        return [
            self.add(np.concatenate([*folds[:k], *folds[k + 1 :]]), [fold], only_tunes=True)[0]
            for k, fold in enumerate(folds)
        ]

    def outer_fit(self, fold: Fold) -> Fit:
        """A fold's training rows, and its test rows as the only run."""
        fit = self.fits[self.fit_of_run[fold.testing[0]]]
        return Fit(fit.train, fit.held_out[:1])


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """A study's rows and rounds. The fits name rows by their positions among the ``searched``."""

    searched: Examples
    fitted: Examples  # the rows of the final model
    finals: Round
    heats: Round | None = None  # They decide what goes into the finals.
    kind: str  # "folds", "ordered", "own", "test" or "paper"
    #: Every fit's features are prepared on the ``fitted`` rows, and not on its own training rows.
    prepares_once: bool = False
    notes: list[str]
