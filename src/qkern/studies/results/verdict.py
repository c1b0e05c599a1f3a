"""From the finals' scores to the leaderboard, the intervals and the verdict."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from qkern.data.examples import Examples
from qkern.studies.contest.tally import Tally
from qkern.studies.field.entries import Candidate, Role
from qkern.studies.metrics import LEAST_R2, METRICS
from qkern.studies.results.summary import Comparison, FoldResult, Standing, Verdict

#: The axes of the trials that only say which candidate a setting belongs to.
NAMING_AXES = ("model", "features", "n_features")


class Estimate(NamedTuple):
    """A held-out score or a difference of two, and the values whose spread shows its error."""

    value: float
    # One for each outer fold, or for a single test set without each of its blocks.
    replicates: np.ndarray

    def minus(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.replicates - other.replicates)


def half_width(replicates: np.ndarray, test_share: float | None) -> float:
    """Half of a 95% interval, for folds that test on this many rows for each one they train on.

    Folds share training rows, so their scores are not independent. Nadeau and Bengio (Machine
    Learning 52, 2003) add that ratio to the usual 1 / count. Without one, this is the jackknife.
    """
    replicates = replicates[np.isfinite(replicates)]
    count = len(replicates)
    factor = (count - 1) ** 2 / count if test_share is None else 1 / count + test_share
    return float(stats.t.ppf(0.975, count - 1) * np.sqrt(factor * replicates.var(ddof=1)))


def least_half_width(share: float, cases: float) -> float:
    """How closely so many cases can measure a share, however well the folds agree.

    Where two models never differ, they may still do so on 3 in that many new cases.
    """
    share = min(abs(share), 1)
    return max(3 / cases, 1.96 * math.sqrt(share * (1 - share) / cases))


def wilson_interval(score: float, rows: int) -> tuple[float, float]:
    return tuple(stats.binomtest(round(score * rows), rows).proportion_ci(method="wilson"))


def verdict(interval: tuple[float, float]) -> Verdict:
    if interval[0] > 0:
        return Verdict.QUANTUM_BETTER
    return Verdict.CLASSICAL_BETTER if interval[1] < 0 else Verdict.NO_EVIDENCE


class Judge:
    """Scores any set of candidates as one search, which picks its setting in each outer fold."""

    def __init__(self, finals: Tally, rows: Examples):
        self._finals, stage = finals, finals.round
        fits = [stage.outer_fit(fold) for fold in stage.folds]
        tested = np.concatenate([fit.new_rows for fit in fits])
        self._test_share = (
            None if stage.resamples else len(tested) / sum(len(f.train) for f in fits)
        )
        # Balanced scores are as uncertain as their rarest class, and a group counts as one case.
        cases = (np.arange(len(rows)) if rows.groups is None else rows.groups)[tested]
        counts = [len(set(cases[rows.labels[tested] == k])) for k in set(rows.labels[tested])]
        is_balanced = stage.metric.class_weight is not None
        self._cases = len(counts) * min(counts) if is_balanced else len(set(cases))

    def estimate(self, candidates: Sequence[Candidate]) -> Estimate:
        finals, stage = self._finals, self._finals.round
        winners = finals.winners(candidates)
        tested = np.array(list(map(finals.test_score, winners, stage.folds, strict=True)))
        if not stage.resamples:
            return Estimate(float(tested.mean()), tested)
        ((candidate, setting),) = winners
        return Estimate(float(tested.mean()), finals.scores[candidate][setting, stage.resamples])

    def interval(self, estimate: Estimate, unit: float = 1.0) -> tuple[float, float]:
        """The 95% interval. ``unit`` is the size of the scores, which a scorer may choose."""
        metric = self._finals.round.metric
        counts_rows = metric.scorer is None and not metric.is_regression
        least = least_half_width(estimate.value if counts_rows else 0, self._cases) * unit
        reach = max(half_width(estimate.replicates, self._test_share), least)
        return estimate.value - reach, estimate.value + reach

    def score_with_interval(self, candidates: Sequence[Candidate]) -> tuple[float, float, float]:
        """The held-out score, and the low and high ends of its interval."""
        estimate, metric = self.estimate(candidates), self._finals.round.metric
        if metric.scorer is not None:
            low, high = self.interval(estimate, abs(estimate.value))
        else:
            low, high = np.clip(self.interval(estimate), LEAST_R2 if metric.is_regression else 0, 1)
        return estimate.value, float(low), float(high)

    def standing(self, candidate: Candidate) -> Standing:
        score, low, high = self.score_with_interval([candidate])
        usual = candidate.setting(self._finals.usual_choice(candidate).position)
        return Standing(
            name=candidate.name,
            side=candidate.side,
            score=score,
            low=low,
            high=high,
            compared=candidate.compared,
            usual_setting={axis: usual[axis] for axis in usual if axis not in NAMING_AXES},
        )

    def compare(self, all_features: int) -> Comparison:
        everyone = list(self._finals.scores)
        rivals = [c for c in everyone if c.side == "classical" and c.compared]
        circuits = [c for c in everyone if c.side == "quantum" and c.compared]
        quantum = self.estimate(circuits)
        classical, standings = self.estimate(rivals), {c: self.standing(c) for c in everyone}
        unit = 1.0 if self._finals.round.metric.name in METRICS else abs(classical.value)
        interval = self.interval(quantum.minus(classical), unit)

        twins = [c for c in rivals if c.role == Role.TWIN]
        twin = self.estimate(twins) if twins else None
        # Choosing among many classical models can cost a little. That is no win for the other side.
        best_rival = max(standings[c].score for c in rivals)
        is_matched = quantum.value <= max(best_rival, twin.value if twin else -np.inf) + 1e-9
        found = verdict(interval)
        if found == Verdict.QUANTUM_BETTER and is_matched:
            found = Verdict.NO_EVIDENCE

        kinds: dict[str, list[Candidate]] = {}
        for candidate in rivals:
            kinds.setdefault(candidate.method or candidate.kind, []).append(candidate)
        classical_side = [c for c in everyone if c.side == "classical"]
        on_all = [c for c in classical_side if c.width in (all_features, None)]
        return Comparison(
            quantum_score=quantum.value,
            classical_score=classical.value,
            baseline_scores={kind: self.estimate(own).value for kind, own in kinds.items()},
            verdict=found,
            interval=interval,
            classical_score_all_features=None
            if on_all == classical_side
            else self.estimate(on_all).value,
            twin_score=twin and twin.value,
            twin_interval=twin and self.interval(quantum.minus(twin), unit),
            leaderboard=ranked(list(standings.values())),
            folds=self._folds(circuits, rivals),
        )

    def _folds(self, circuits: list[Candidate], rivals: list[Candidate]) -> list[FoldResult]:
        finals = self._finals
        choices = zip(
            finals.round.folds, finals.winners(circuits), finals.winners(rivals), strict=True
        )
        return [
            FoldResult(
                repeat=fold.repeat,
                number=fold.number,
                quantum_choice=quantum.candidate.name,
                quantum=finals.test_score(quantum, fold),
                classical_choice=classical.candidate.name,
                classical=finals.test_score(classical, fold),
            )
            for fold, quantum, classical in choices
        ]


def ranked(standings: list[Standing]) -> list[Standing]:
    """Sort from the highest score down. Of two equal scores, the classical one comes first."""
    return sorted(standings, key=lambda row: (-round(row.score, 9), row.side))
