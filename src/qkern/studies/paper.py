"""The protocol of Egginger, Sakhnenko and Lorenz (their Section III).

It prepares the features on all rows and ranks settings by their test score, so its figures are
optimistic and it gives no verdict. The paper does not state its split: here it is a stratified
2:1, with five-fold cross-validation on the training part.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, train_test_split

from qkern.data.clusters import row_kinds
from qkern.data.examples import Examples
from qkern.diagnostics import ClassicalReferences, NearestKernel, geometric_difference
from qkern.errors import InputError
from qkern.kernels import CLASSICAL_KERNELS, ClassicalGrams
from qkern.studies.conduct import Decision, Study
from qkern.studies.contest.contest import Contest, Run, Stage
from qkern.studies.contest.rounds import Fold, Protocol, Round
from qkern.studies.contest.sampling import N_FOLDS
from qkern.studies.contest.tally import Tally
from qkern.studies.families.base import Family, Preparation
from qkern.studies.families.baselines import BASELINES, ClassicalSVMs
from qkern.studies.features import Features
from qkern.studies.field.circuits import map_candidates
from qkern.studies.field.draft import Draft
from qkern.studies.field.entries import Candidate, Choice, Role
from qkern.studies.metrics import Metric
from qkern.studies.options import FEW_FEATURES, Options
from qkern.studies.results.diagnosis import ShotScores
from qkern.studies.results.examination import score_against_shots, without_shots
from qkern.studies.results.findings import Findings
from qkern.studies.results.summary import Comparison, Standing
from qkern.studies.results.verdict import ranked, wilson_interval
from qkern.studies.splits import Split

_ROWS_OF_A_CLASS = 100
_LEAST_ROWS_OF_A_CLASS = 8  # That leaves a row of the class for each fold.
_ENTRIES_AT_ONCE = 2**20  # of the Gram matrices that wait for their geometric differences


class PaperStudy(Study):
    def arrange(self) -> Contest:
        self.options = options = _with_defaults(self.options)
        protocol = _protocol(options, self.examples)
        features = Features(
            protocol.fitted, options.preparation, min_variance=0.001, best_first=True, clip=False
        )
        draft = Draft(options, self.examples, features, usual_widths=(FEW_FEATURES,))
        maps = map_candidates(draft, keeps_depth=True)
        first = maps[0].families[0]
        prepare = features.preprocessor(first.preparation, protocol.fitted)
        assert prepare is not None
        baselines = _baselines(draft, prepare.transform(protocol.searched.table), first)
        field = draft.finish([*draft.on_engine(maps), *baselines])
        return Contest(protocol, features, field, draft.seed)

    def compare(self, finals: Tally) -> Comparison:
        """The best test scores. Their intervals do not allow for the choice of the best."""
        (fold,), name = finals.round.folds, finals.round.metric.name
        rows, standings = len(finals.round.outer_fit(fold).new_rows), {}
        for candidate in finals.scores:
            score = float(finals.means(candidate, fold.testing).max())
            is_share = name in ("accuracy", "balanced_accuracy")
            interval = wilson_interval(score, rows) if is_share else (None, None)
            standings[candidate] = Standing(candidate.name, candidate.side, score, *interval)
        baselines = {str(c.method): standings[c].score for c in self.contest.side("classical")}
        return Comparison(
            quantum_score=max(standings[c].score for c in self.contest.side("quantum")),
            classical_score=max(baselines.values()),
            baseline_scores=baselines,
            leaderboard=ranked(list(standings.values())),
        )

    def decide(self, run: Run) -> Decision:
        decision, quantum = super().decide(run), self.contest.side("quantum")
        self._differences = {candidate: self._measure(candidate, run) for candidate in quantum}
        return decision

    def differences(self, leader: Candidate) -> dict[Candidate, pd.DataFrame]:
        return self._differences

    def reference(self, X: np.ndarray, gram: np.ndarray) -> NearestKernel:
        gamma = 1 / X.shape[1]
        rbf = ClassicalGrams(X, X).gram("rbf", gamma)
        return NearestKernel("rbf", gamma, geometric_difference(rbf, gram, regularization=None))

    def shot_scores(self, finals: Tally, choice: Choice) -> ShotScores | None:
        ((_, split),) = self.contest.splits(finals.round, choice.locate()[0].preparation)
        folds, seed = replace(split, fits=split.fits[:N_FOLDS]), self.contest.seed
        return score_against_shots(choice, [folds], self.options.sampler, seed, held_out=None)

    def conclude(self, decision: Decision, *, threads: int, progress: bool) -> Findings:
        found = super().conclude(decision, threads=threads, progress=progress)
        return replace(
            found,
            summary=replace(found.summary, fixed_width=True),
            trials=found.trials.drop(columns=["repeat", "fold"]),
            classical_trials=found.classical_trials.drop(columns=["repeat", "fold"]),
        )

    def _measure(self, candidate: Candidate, run: Run) -> pd.DataFrame:
        """For each setting, the unregularised difference from each classical kernel at 1/D."""
        split = self.contest.whole_split(candidate.families[0].preparation)
        grams, gamma = ClassicalGrams(split.X, split.X), 1 / split.X.shape[1]
        references = ClassicalReferences([grams.gram(name, gamma) for name in CLASSICAL_KERNELS])
        number, engine = self.contest.candidates.index(candidate), self.options.sampler
        tasks = {
            f"{number}.{part}": partial(
                _differences, without_shots(family, engine), split, references
            )
            for part, family in enumerate(candidate.families)
        }
        found = run(Stage.DIFFERENCES, tasks)
        values = np.vstack([found[key] for key in tasks])
        return pd.DataFrame(values, columns=[f"gd_{name}" for name in CLASSICAL_KERNELS])


def _differences(family: Family, split: Split, references: ClassicalReferences) -> np.ndarray:
    grams, found = family.grams(split, range(len(family.settings()) // family.path_length)), []
    while batch := list(islice(grams, max(1, _ENTRIES_AT_ONCE // len(split.X) ** 2))):
        found.append(references.differences(batch))
    return np.vstack(found).repeat(family.path_length, axis=0)


def _with_defaults(options: Options) -> Options:
    if options.quantum or options.classical or options.effort != "quick":
        raise InputError("The paper's protocol takes no further models. Use the nested one.")
    if len(options.widths or []) > 1 or (options.repeats or 1) > 1:
        raise InputError("The paper's protocol has one split and one number of features.")
    grid = "quick" if options.grid is None else options.grid
    return replace(options, grid=grid, preprocessing=options.preprocessing or "anova")


def _baselines(draft: Draft, X: np.ndarray, quantum: Family) -> Iterator[Candidate]:
    """Five kernels, at the quantum grid's C and gamma and at the two usual gammas."""
    width, grid = X.shape[1], draft.options.own_grid
    assert grid is not None
    usual = [1 / width, 1 / (width * X.var())]
    gammas = sorted({float(f"{gamma:.12g}") for gamma in [*grid.gammas, *usual]})
    for name in CLASSICAL_KERNELS:
        svms = ClassicalSVMs(
            preparation=Preparation(width),
            labels={"model": name},
            Cs=quantum.Cs,
            name=name,
            gammas=[] if name == "linear" else gammas,
        )
        yield draft.candidate(
            BASELINES[name], width, [svms], side="classical", role=Role.BASELINE, method=name
        )


def _protocol(options: Options, examples: Examples) -> Protocol:
    if not (options.cv is None and examples.is_test is None and examples.times is None):
        raise InputError("The paper's protocol makes its own split. Use the nested one for yours.")
    seed = int(options.seed)
    rows, notes = _balanced_rows(examples, np.random.default_rng(seed))
    train, test = train_test_split(
        np.arange(len(rows)), test_size=len(rows) // 3, stratify=rows.labels, random_state=seed
    )
    folds = [train[part] for _, part in StratifiedKFold(N_FOLDS).split(train, rows.labels[train])]
    *runs, tested = np.split(np.arange(len(rows)), np.cumsum(list(map(len, folds))))

    finals = Round(Metric.of(options.scoring or "accuracy", examples.classes, examples.labels))
    finals.choosing = finals.add_folds(runs)
    testing = finals.add(np.concatenate(runs), [tested], only_tunes=True)
    finals.folds.append(Fold(0, 0, finals.choosing, testing))
    return Protocol(
        searched=rows.take(np.concatenate([*folds, test])),
        fitted=rows,
        finals=finals,
        kind="paper",
        prepares_once=True,
        notes=notes,
    )


def _balanced_rows(examples: Examples, rng: np.random.Generator) -> tuple[Examples, list[str]]:
    if examples.is_numeric:
        raise InputError(
            f"The paper's protocol takes two classes, and {examples.label_name!r} is a quantity."
        )
    if len(examples.classes) != 2:
        raise InputError(
            f"The paper's protocol takes two classes, and {examples.label_name!r} has "
            f"{len(examples.classes)}. Use the nested protocol."
        )
    if examples.groups is not None:
        raise InputError("The paper's protocol cannot keep groups together. Use the nested one.")
    gaps = examples.features.dropna(axis=1, how="all").isna()
    incomplete = gaps.any(axis=1).to_numpy()
    repeated = (
        pd.Series(2 * row_kinds(examples.features) + examples.labels).duplicated().to_numpy()
        & ~incomplete
    )
    usable = examples.take(np.flatnonzero(~incomplete & ~repeated))
    count = min(*np.bincount(usable.labels, minlength=2), _ROWS_OF_A_CLASS)
    if count < _LEAST_ROWS_OF_A_CLASS:
        raise InputError(
            f"Too few rows: the paper's protocol needs {_LEAST_ROWS_OF_A_CLASS} complete, distinct "
            f"rows of each class, and one class of {examples.label_name!r} has {count}."
            + (f" Column {gaps.sum().idxmax()!r} has the most gaps." if incomplete.any() else "")
        )
    note = (
        f"As in the paper, {incomplete.sum():,} incomplete and {repeated.sum():,} repeated rows "
        f"were dropped, {count} of each class drawn, and features of variance under 0.001 left out."
    )
    return usable.sample(np.array([count, count]), rng), [note]
