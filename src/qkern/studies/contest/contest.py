"""A field, played through a protocol's rounds."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial

import numpy as np

from qkern.checks import check_memory
from qkern.data.examples import Examples
from qkern.data.preparation import Preprocessor
from qkern.engines.blocks import state_budget
from qkern.studies.contest.playing import Task, all_settings, play_round
from qkern.studies.contest.racing import cheap_contender, starters, survivors
from qkern.studies.contest.rounds import Protocol, Round
from qkern.studies.contest.tally import Tally
from qkern.studies.families.base import Preparation
from qkern.studies.families.kernels import simulation_seconds
from qkern.studies.features import Features
from qkern.studies.field.entries import Candidate, Field, Side
from qkern.studies.splits import Fit, Split

# Only about this many families of each candidate are timed, since that can take a trial run.
_FAMILIES_TIMED = 4
_SOLVER_SECONDS = 1.5e-9  # for each entry of a Gram matrix and each C


class Stage(Enum):
    """A batch of tasks. A folder keeps their results under its name, and its value is a title."""

    SEARCH = "Searching"
    RACE = "Racing"
    FINAL = "Scoring the leaders"
    DIFFERENCES = "Measuring geometric differences"
    CURVES = "Learning from fewer rows"


Run = Callable[[Stage, Mapping[str, Task]], Mapping[str, np.ndarray]]


@dataclass(frozen=True)
class Outcome:
    finals: Tally
    heats: Tally | None


class Contest:
    def __init__(self, protocol: Protocol, features: Features, field: Field, seed: int):
        self.protocol, self.features, self.field, self.seed = protocol, features, field, seed
        self.candidates, self.metric = field.candidates, protocol.finals.metric
        check_memory(f"A search on {len(protocol.searched):,} rows", self.task_bytes)

    def side(self, side: Side) -> list[Candidate]:
        """The candidates that count towards a side's score."""
        return [c for c in self.candidates if c.side == side and c.compared]

    def play(self, run: Run) -> Outcome:
        heats, finals = self.protocol.heats, self.protocol.finals
        if heats is None:
            alive = all_settings(finals, self.candidates)
            return Outcome(self.play_round(finals, alive, run, Stage.SEARCH), None)

        alive = {c: np.tile(starters(c), (len(finals.folds) + 1, 1)) for c in self.candidates}
        raced = self.play_round(heats, alive, run, Stage.RACE)
        runs = [*(fold.tuning for fold in heats.folds), heats.choosing]
        masks = [survivors({c: raced.means(c, own) for c in self.candidates}) for own in runs]
        alive = {c: np.array([mask[c] for mask in masks]) for c in self.candidates}
        for candidate in self.candidates:  # The last race is for the model that is handed over.
            if candidate not in self.side("quantum"):
                alive[candidate][-1] = False
            elif candidate.prefers_cheap:
                scores = raced.means(candidate, heats.choosing)
                alive[candidate][-1] |= cheap_contender(candidate, scores)
        return Outcome(self.play_round(finals, alive, run, Stage.FINAL), raced)

    def play_round(
        self, fits: Round, alive: dict[Candidate, np.ndarray], run: Run, stage: Stage
    ) -> Tally:
        return play_round(fits, alive, partial(self.splits, fits), partial(run, stage))

    def splits(
        self, stage: Round, preparation: Preparation | None
    ) -> list[tuple[list[int], Split]]:
        """A round's fits, by their numbers. In a race, those that only tune share what they can."""
        rows = self.protocol.searched
        if self.protocol.prepares_once:
            prepare = self.features.preprocessor(preparation, self.protocol.fitted)
            whole = self._split(stage, stage.fits, preparation, prepare)
            return [(list(range(len(stage.fits))), whole)]
        selects = preparation is not None and preparation.width < self.features.available
        groups: dict[Hashable, tuple[Preprocessor | None, list[int]]] = {}
        for number, fit in enumerate(stage.fits):
            key: Hashable = number
            shares = fit.only_tunes and self.protocol.heats is not None
            if shares:
                key = "all"
            if key not in groups:
                prepare = self.features.preprocessor(preparation, rows.take(fit.train))
                if shares and selects and prepare is not None:
                    key = number if prepare.pca else tuple(prepare.encoded_names())
                groups.setdefault(key, (prepare, []))
            groups[key][1].append(number)
        return [
            (numbers, self._split(stage, [stage.fits[k] for k in numbers], preparation, prepare))
            for prepare, numbers in groups.values()
        ]

    def split(
        self, fit: Fit, preparation: Preparation | None, rows: Examples | None = None
    ) -> Split:
        """One fit, with features that are prepared on some rows or else on its training rows."""
        rows = self.protocol.searched.take(fit.train) if rows is None else rows
        prepare = self.features.preprocessor(preparation, rows)
        return self._split(self.protocol.finals, [fit], preparation, prepare)

    def whole_split(self, preparation: Preparation | None, size: int | None = None) -> Split:
        """The searched rows or a sample of them, as the final model sees them, with no test."""
        count, rng = len(self.protocol.searched), np.random.default_rng(self.seed)
        fit = Fit(np.sort(rng.permutation(count)[:size]), [])
        return self.split(fit, preparation, self.protocol.fitted)

    def _split(
        self,
        stage: Round,
        fits: Sequence[Fit],
        preparation: Preparation | None,
        prepare: Preprocessor | None,
    ) -> Split:
        used = np.concatenate([rows for fit in fits for rows in (fit.train, *fit.held_out)])
        order, first_uses = np.unique(used, return_index=True)
        if len(fits) == 1:  # With its training rows first, the solver reads one block of a matrix.
            order = used[np.sort(first_uses)]
        rows, place = self.protocol.searched.take(order), np.zeros(len(self.protocol.searched), int)
        place[order] = np.arange(len(order))
        if prepare is None or preparation is None:
            X = rows.as_given
        else:
            X = prepare.transform(rows.table)
            # A feature can be constant in these training rows. Zeros keep the number of qubits.
            X = np.pad(X, [(0, 0), (0, preparation.width - X.shape[1])])
        own = [Fit(place[fit.train], [place[run] for run in fit.held_out]) for fit in fits]
        return Split(
            X=X,
            y=rows.y,
            positions=rows.positions,
            fits=own,
            metric=stage.metric,
            tolerance=stage.tolerance,
            given=None if stage.metric.scorer is None else rows.as_given,
        )

    @cached_property
    def task_bytes(self) -> float:
        """Roughly the memory that one task needs: its states, and a few Gram matrices."""
        rows = len(self.protocol.searched)
        qubits = 1 + max(candidate.width or 0 for candidate in self.side("quantum"))
        state = 24 * min(2**qubits, 10_000 * qubits)  # A wide state is a chain of small bonds.
        matrices = 10 if self.metric.is_regression else 7
        return min(state_budget("4GB"), rows * state) + 8 * matrices * rows**2

    def seconds(self) -> float:
        """A rough estimate of the search's time on one core."""
        n_rows, n_fits, total = len(self.protocol.searched), len(self.protocol.finals.fits), 0.0
        for candidate in self.candidates:
            sample = candidate.families[:: 1 + len(candidate.families) // _FAMILIES_TIMED]
            simulation = sum(simulation_seconds(family, n_rows) for family in sample)
            simulation *= len(candidate.families) / len(sample)
            solving = len(candidate.settings) * n_rows**2 * _SOLVER_SECONDS
            if self.protocol.heats is not None:  # About two kernels reach each fit of the finals.
                simulation *= min(1, 2 / len(candidate.families))
                solving = min(solving, 10 * n_rows**2 * _SOLVER_SECONDS)
            total += simulation * (1 if self.protocol.prepares_once else n_fits) + solving * n_fits
        return total
