"""The scores of one round, and what each outer fold makes of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qkern.studies.contest.rounds import Fold, Round
from qkern.studies.field.entries import Candidate, Choice


@dataclass(frozen=True)
class Tally:
    round: Round
    #: For each candidate, which settings each outer fold takes up, and last the final model's.
    alive: dict[Candidate, np.ndarray]
    scores: dict[Candidate, np.ndarray]  # (settings, runs), with NaN where there is none

    def means(self, candidate: Candidate, runs: Sequence[int]) -> np.ndarray:
        """Each setting's mean over those runs that have a score, or else minus infinity."""
        scores = self.scores[candidate][:, runs]
        counts = np.isfinite(scores).sum(axis=1)
        return np.where(counts > 0, np.nansum(scores, axis=1) / counts.clip(1), -np.inf)

    def winners(self, candidates: Sequence[Candidate]) -> list[Choice]:
        """For each outer fold, the setting among these candidates' that tuned best."""
        choices = []
        for place, fold in enumerate(self.round.folds):
            entrants = []
            for candidate in candidates:
                (alive,) = np.nonzero(self.alive[candidate][place])
                if not len(alive):
                    continue
                means = self.means(candidate, fold.tuning)[alive]
                entrants.append((means.max(), Choice(candidate, int(alive[means.argmax()]))))
            choices.append(max(entrants, key=lambda entrant: entrant[0])[1])
        return choices

    def usual_choice(self, candidate: Candidate) -> Choice:
        """The setting that most outer folds chose."""
        return Counter(self.winners([candidate])).most_common(1)[0][0]

    def test_score(self, choice: Choice, fold: Fold) -> float:
        return float(self.scores[choice.candidate][choice.position, fold.testing[0]])

    def trials(self, candidate: Candidate) -> pd.DataFrame:
        """A row for each outer fold and each setting that it took up, indexed by the setting."""
        places, settings = np.nonzero(self.alive[candidate][:-1])
        folds = self.round.folds
        tuned = np.array([self.means(candidate, fold.tuning) for fold in folds])[places, settings]
        tested = np.array([self.means(candidate, fold.testing) for fold in folds])[places, settings]
        repeats, numbers = np.array([(fold.repeat, fold.number) for fold in folds])[places].T
        table = candidate.settings.iloc[settings].assign(cv_score=tuned, test_score=tested)
        front = {"repeat": repeats, "fold": numbers, "candidate": candidate.name}
        return pd.concat([pd.DataFrame(front, table.index), table], axis=1).replace(-np.inf, np.nan)
