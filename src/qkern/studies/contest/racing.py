"""Racing: score every setting on a few hundred rows at a few C, and only the best on all rows.

The quantum candidates, their twins and the other classical ones race by the same rule.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from qkern.kernels.circuit_counts import CircuitCounts
from qkern.studies.contest.rounds import Round
from qkern.studies.field.entries import Candidate, Role
from qkern.studies.metrics import Metric
from qkern.studies.splits import Fit

HEAT_ROWS = 500
LEADERS = 4  # kernels of each side that go on, besides each candidate's best
_C_STRIDE = 3  # Only every third value of C is raced.
_C_REACH = 2  # values on either side of a kernel's best C that go on with it
_LEAST_OF_A_CLASS = 8


def heats_for(metric: Metric) -> Round:
    """An empty round. A user's scorer is too slow for so many models, so it sits the heats out."""
    if metric.scorer is not None:
        metric = Metric("r2" if metric.is_regression else "balanced_accuracy", metric.classes)
    return Round(metric, tolerance=1e-3)


class Thinner:
    """Takes from any rows those that lie in one random sample, and a few more of a rare class."""

    def __init__(self, labels: np.ndarray, seed: int):
        self.labels, self.seed = labels, seed
        self._ranks = np.random.default_rng([seed, 1]).permutation(len(labels))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        ranks = pd.Series(self._ranks[rows])
        is_early = ranks.groupby(self.labels[rows]).rank() <= _LEAST_OF_A_CLASS
        return rows[(ranks < HEAT_ROWS) | is_early]

    def fit(self, whole: Fit) -> Fit:
        """The same for a fit's training rows, and for all its held-out rows as one run."""
        return Fit(self(whole.train), [self(whole.new_rows)])


def starters(candidate: Candidate) -> np.ndarray:
    """Which of a candidate's settings run in the heats."""
    masks = []
    for family, span in zip(candidate.families, candidate.spans, strict=True):
        place = np.arange(span.stop - span.start) % family.path_length
        is_short = family.path_length <= _C_STRIDE
        masks.append(family.races & (is_short | (place % _C_STRIDE == 1)))
    return np.concatenate(masks)


class _Runner(NamedTuple):
    """One kernel in a race."""

    score: float
    candidate: Candidate
    settings: slice  # the values of C around its best one


def survivors(scores: Mapping[Candidate, np.ndarray]) -> dict[Candidate, np.ndarray]:
    """Which settings go on, given each candidate's mean scores in the heats.

    They are every candidate's best kernel, and each side's leading ones. A kernel takes along the
    values of C around its best. Models that do not race all go on.
    """
    alive = {}
    leaders: dict[Hashable, list[_Runner]] = defaultdict(list)
    for candidate, found in scores.items():
        runners = list(_runners(candidate, found))
        alive[candidate] = _best_of(runners, len(found))
        for family, span in zip(candidate.families, candidate.spans, strict=True):
            if not family.races:
                alive[candidate][span] = True
        for runner in runners:
            side = candidate.side, candidate.role == Role.TWIN, candidate.compared
            axis = candidate.league_axis
            league = None if axis is None else candidate.setting(runner.settings.start)[axis]
            leaders[side, league].append(runner)
    for runners in leaders.values():
        for runner in sorted(runners, key=lambda runner: -runner.score)[:LEADERS]:
            alive[runner.candidate][runner.settings] = True
    return alive


def cheap_contender(candidate: Candidate, scores: np.ndarray) -> np.ndarray:
    """The settings of the best kernel that takes no circuit for each pair of rows.

    It needs far less device time than the others, and so is recommended if it ties with the best.
    """
    runners = []
    for runner in _runners(candidate, scores):
        circuit = candidate.quantum_kernel(runner.settings.start)
        if circuit and CircuitCounts.of(*circuit).bases is not None:
            runners.append(runner)
    return _best_of(runners, len(scores))


def _runners(candidate: Candidate, scores: np.ndarray) -> Iterator[_Runner]:
    for family, span in zip(candidate.families, candidate.spans, strict=True):
        if not family.races:
            continue
        for start in range(span.start, span.stop, family.path_length):
            stop = start + family.path_length
            best = start + int(scores[start:stop].argmax())
            yield _Runner(
                score=scores[best],
                candidate=candidate,
                settings=slice(max(start, best - _C_REACH), min(stop, best + _C_REACH + 1)),
            )


def _best_of(runners: Sequence[_Runner], n_settings: int) -> np.ndarray:
    mask = np.zeros(n_settings, bool)
    if runners:
        mask[max(runners, key=lambda runner: runner.score).settings] = True
    return mask
