"""A study, from its options and rows to everything that it found."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qkern.compiled import one_blas_thread
from qkern.data.audit import Caution
from qkern.data.examples import Examples
from qkern.diagnostics import ClassicalFamily, NearestKernel
from qkern.engines import Shots
from qkern.folders import Identity
from qkern.progress import progress_bar
from qkern.studies import models
from qkern.studies.contest.contest import Contest, Outcome, Run
from qkern.studies.contest.identity import identity_of
from qkern.studies.contest.nested import nested
from qkern.studies.contest.racing import Thinner
from qkern.studies.contest.tally import Tally
from qkern.studies.features import Features
from qkern.studies.field.default import default_candidates
from qkern.studies.field.draft import Draft
from qkern.studies.field.entries import Candidate, Choice, Role
from qkern.studies.metrics import LEAST_R2
from qkern.studies.options import Options
from qkern.studies.results import examination
from qkern.studies.results.diagnosis import ShotScores
from qkern.studies.results.findings import Findings
from qkern.studies.results.summary import (
    FORMAT_VERSION,
    ClassicalModel,
    Comparison,
    DataRecord,
    Plateau,
    Summary,
)
from qkern.studies.results.trials import axes_of, trials_of
from qkern.studies.results.verdict import Judge

_LIBRARIES = ("qkern", "numpy", "numba", "scikit-learn", "pandas")


class Decision(NamedTuple):
    """What a contest has settled, before any model is fitted for the user."""

    outcome: Outcome
    comparison: Comparison
    choice: Choice
    plateau: Plateau
    classical: Choice


@dataclass
class Study:
    """Nested cross-validation of a field. Making one finds bad input, before any long work."""

    options: Options
    examples: Examples

    def __post_init__(self) -> None:
        self.contest = self.arrange()
        self.notes = [*self.examples.notes, *self.contest.protocol.notes]
        self.notes += [*self.contest.features.notes, *self.contest.field.notes]

    def arrange(self) -> Contest:
        protocol = nested(self.options, self.examples)
        features = Features(protocol.fitted, self.options.preparation)
        draft = Draft(self.options, self.examples, features)
        field = draft.finish(self.enter(draft, min(len(protocol.searched), len(protocol.fitted))))
        return Contest(protocol, features, field, draft.seed)

    def enter(self, draft: Draft, n_trained: int) -> list[Candidate]:
        """The candidates, which may be trained on up to so many rows."""
        return default_candidates(draft)

    def judge(self, finals: Tally) -> Judge:
        return Judge(finals, self.contest.protocol.searched)

    def compare(self, finals: Tally) -> Comparison:
        return self.judge(finals).compare(self.contest.features.available)

    def decide(self, run: Run) -> Decision:
        outcome = self.contest.play(run)
        comparison, finals = self.compare(outcome.finals), outcome.finals
        quantum = _leader(self.contest.side("quantum"), finals, comparison)
        choice, plateau = models.recommend(quantum, finals, len(self.contest.protocol.fitted))
        built_in = [
            c for c in self.contest.candidates if c.side == "classical" and c.role != Role.OWN
        ]
        classical = finals.usual_choice(_leader(built_in, finals, comparison))
        return Decision(outcome, comparison, choice, plateau, classical)

    def reference(self, X: np.ndarray, gram: np.ndarray) -> NearestKernel:
        """The classical kernel that the recommended one is set beside."""
        return ClassicalFamily(X).nearest(gram)

    def differences(self, leader: Candidate) -> dict[Candidate, pd.DataFrame]:
        """Geometric differences for the trials."""
        return {leader: examination.survey(self.contest, leader, self.options.sampler)}

    def shot_scores(self, finals: Tally, choice: Choice) -> ShotScores | None:
        """In each of a few outer folds, on a few hundred of its rows."""
        contest, preparation = self.contest, choice.locate()[0].preparation
        thin = Thinner(contest.protocol.searched.labels, contest.seed)
        splits = [
            contest.split(thin.fit(whole), preparation)
            for whole in map(finals.round.outer_fit, finals.round.folds[:5])
        ]
        held_out = self.judge(finals).estimate([choice.candidate]).value
        engine = self.options.sampler
        return examination.score_against_shots(choice, splits, engine, contest.seed, held_out)

    def conclude(self, decision: Decision, *, threads: int, progress: bool) -> Findings:
        """Fit each side's model, examine the quantum one, and record everything."""
        contest, options = self.contest, self.options
        outcome, comparison, choice, plateau, classical = decision
        counts = np.bincount(self.examples.labels)
        steps: dict[str, Callable[[], Any]] = {
            "models": partial(self._final_models, choice, classical),
            "diagnosis": partial(
                examination.diagnose, contest, choice, options.sampler, self.reference
            ),
            "calibration": partial(models.calibration, contest, choice, counts),
            "classical calibration": partial(models.calibration, contest, classical, counts),
            "differences": partial(self.differences, choice.candidate),
        }
        if choice.candidate.role == Role.MAP:
            steps["shots"] = partial(self.shot_scores, outcome.finals, choice)
        done = _side_by_side("Fitting the models", steps, threads, progress)
        model, influence, rival = done["models"]
        geometry, diagnosis = done["diagnosis"] or (None, None)
        for fitted, step in (model, "calibration"), (rival, "classical calibration"):
            if done[step] is not None:
                fitted.pipeline[-1].calibration_ = done[step]

        preparation, folds = choice.locate()[0].preparation, outcome.finals.round.folds
        shots = options.sampler.shots if isinstance(options.sampler, Shots) else None
        summary = Summary(
            **vars(comparison),
            format_version=FORMAT_VERSION,
            protocol=options.protocol,
            effort=options.effort,
            metric=contest.metric.name,
            field=[*(candidate.entry for candidate in contest.candidates), *contest.field.omitted],
            candidate=choice.candidate.name,
            recommended=choice.candidate.setting(choice.position),
            plateau=plateau,
            geometric_difference=geometry,
            data=self._data_record(outcome.finals, model, takes_features=preparation is not None),
            seed=contest.seed,
            repeats=folds[-1].repeat + 1,
            grid={c.name: axes_of(c.settings) for c in contest.side("quantum")},
            versions={name: version(name) for name in _LIBRARIES},
            preprocessing=options.preparation,
            shots=shots,
            splits=contest.protocol.kind,
            n_splits=folds[-1].number + 1,
            race_metric=None if outcome.heats is None else outcome.heats.round.metric.name,
            fixed_width=options.widths is not None,
            takes_features=preparation is not None,
            takes_table=preparation is None and not choice.locate()[0].takes_measurements,
            standardized=preparation is not None and preparation.standardized,
            influence=influence,
            classical_model=ClassicalModel(classical.candidate.name, rows=len(rival.rows)),
            device_seconds=models.device_seconds(model.pipeline[-1], shots),
        )
        is_test = self.examples.is_test
        offered = len(self.examples) if is_test is None else np.count_nonzero(~is_test)
        return Findings(
            summary=summary,
            trials=trials_of(outcome, "quantum", done["differences"]),
            classical_trials=trials_of(outcome, "classical", {}),
            model=model.pipeline,
            classical_model=rival.pipeline,
            diagnosis=diagnosis and replace(diagnosis, shot_scores=done.get("shots")),
            rows=model.rows.positions.tolist() if len(model.rows) < offered else None,
        )

    def _final_models(
        self, quantum: Choice, classical: Choice
    ) -> tuple[models.FinalModel, dict[str, float], models.FinalModel]:
        """One follows the other, since each may hold a large Gram matrix."""
        model, influence = models.final_model(self.contest, quantum), {}
        if quantum.locate()[0].preparation is not None:
            influence = models.influence(model.pipeline, model.rows, self.contest.seed)
        return model, influence, models.final_model(self.contest, classical)

    def _data_record(
        self, finals: Tally, model: models.FinalModel, *, takes_features: bool
    ) -> DataRecord:
        contest, examples = self.contest, self.examples
        searched, metric = contest.protocol.searched, contest.metric
        names = [str(name) for name in examples.classes]
        counts = dict(zip(names, np.bincount(examples.labels).tolist(), strict=True))
        features, deviation, notes = list(examples.features), 1.0, list(self.notes)
        if takes_features:
            prepare = model.pipeline["prepare"]
            features = prepare.get_feature_names_out().tolist()
            deviation = float(np.sqrt(prepare.transform(searched.table).var(axis=0).mean()))
        if metric.name == "r2" and any(
            LEAST_R2 in self.judge(finals).estimate(contest.side(side)).replicates
            for side in ("quantum", "classical")
        ):
            notes.append(
                Caution(
                    f"Check for unusual rows or groups: on some fold a tuned model had an R² under "
                    f"{LEAST_R2:g}. It counts as {LEAST_R2:g}, so that one wild fit cannot decide "
                    "the answer."
                )
            )
        return DataRecord(
            hash=examples.digest,
            label=examples.label_name,
            classes={} if examples.is_numeric else counts,
            positive_class=None if metric.positive is None else names[metric.positive],
            rows=len(examples),
            rows_searched=len(searched),
            rows_fitted=len(model.rows),
            features_available=contest.features.available,
            features=features,
            notes=list(map(str, notes)),
            cautions=[str(note) for note in notes if isinstance(note, Caution)],
            feature_deviation=round(deviation, 6),
            source=examples.source,
            unused=list(examples.unused),
            grouped=searched.groups is not None,
            roles=dict(examples.roles),
            rows_tested=0 if searched.is_test is None else int(searched.is_test.sum()),
        )

    @cached_property
    def identity(self) -> Identity:
        """Everything that the results depend on. Equal identities mean the same study."""
        return identity_of(self.contest, self.options, self.examples)


def _leader(candidates: list[Candidate], finals: Tally, comparison: Comparison) -> Candidate:
    if len(finals.round.folds) == 1:  # A single test set has no say in a model.
        return finals.winners(candidates)[0].candidate
    by_name = {candidate.name: candidate for candidate in candidates}
    return next(by_name[row.name] for row in comparison.leaderboard if row.name in by_name)


def _side_by_side(
    title: str, steps: dict[str, Callable[[], Any]], threads: int, progress: bool
) -> dict[str, Any]:
    with (
        one_blas_thread(),
        progress_bar(title, len(steps), 0, progress, even=False) as advance,
        ThreadPoolExecutor(threads) as pool,
    ):
        futures = {name: pool.submit(step) for name, step in steps.items()}
        for future in futures.values():
            future.add_done_callback(lambda _: advance())
        return {name: future.result() for name, future in futures.items()}
