"""Nested cross-validation: the protocol that gives a verdict.

Settings are chosen within each outer fold's training rows, and only then scored on its test rows.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from qkern.data.audit import Caution, describe_clumps, names_people
from qkern.data.clusters import find_clusters
from qkern.data.examples import Examples
from qkern.errors import InputError
from qkern.studies.contest.given import lay_out_given, outer_splits
from qkern.studies.contest.racing import Thinner, heats_for
from qkern.studies.contest.rounds import Fold, Protocol, Round
from qkern.studies.contest.sampling import N_FOLDS, cap_rows, draw_folds
from qkern.studies.metrics import Metric
from qkern.studies.options import USUAL_REPEATS, Options

MOST_FITTED_ROWS = 10_000  # Their Gram matrix and the solver's copy of it take 1.6 GB.


def nested(options: Options, examples: Examples) -> Protocol:
    rng, kind = np.random.default_rng(options.seed), _kind(options, examples)
    examples, notes = _with_groups(examples, by_itself=kind == "folds")
    usual = "r2" if examples.is_numeric else "balanced_accuracy"
    classes = None if examples.is_numeric else examples.classes
    metric = Metric.of(options.scoring or usual, classes, examples.labels)

    is_test = np.zeros(len(examples), bool) if examples.is_test is None else examples.is_test
    own, test = (examples.take(np.flatnonzero(rows)) for rows in (~is_test, is_test))
    # An even sample needs weights to stand for the table, and a user's scorer may take none.
    evenly = metric.class_weight is not None and metric.scorer is None
    searched = cap_rows(own, options.max_rows, rng, evenly=evenly)
    most = MOST_FITTED_ROWS
    if examples.is_numeric:  # The solver of a regression holds each row twice.
        most //= 2
    fitted = cap_rows(own, max(most, len(searched)), rng, evenly=evenly)
    if len(test):
        tested = cap_rows(test, options.max_rows, rng, evenly=evenly)
        kept = np.concatenate([searched.positions, tested.positions])
        searched = examples.take(pd.Index(examples.positions).get_indexer(kept))
    if evenly and len(searched) < len(examples):
        counts = np.bincount((test if len(test) else own).labels, minlength=len(examples.classes))
        metric = replace(metric, shares=counts / counts.sum())

    clusters, on_clusters = find_clusters(searched)
    finals, heats = Round(metric), heats_for(metric)
    thin = Thinner(searched.labels, int(options.seed))
    if kind == "folds":
        for folds in draw_folds(searched, clusters, options.repeats or USUAL_REPEATS, rng):
            _add_repeat(finals, folds)
            _add_heats(heats, folds, thin)
    else:
        splits = outer_splits(options.cv, examples, searched)
        on_clusters = lay_out_given(finals, heats, splits, searched, clusters, thin)
    return Protocol(
        searched=searched,
        fitted=fitted,
        finals=finals,
        heats=heats if options.own_grid is None else None,
        kind=kind,
        notes=[*notes, *examples.gap_notes(), *on_clusters],
    )


def _kind(options: Options, examples: Examples) -> str:
    asked = {"test": examples.is_test, "ordered": examples.times, "own": options.cv}
    kind = next((name for name, given in asked.items() if given is not None), "folds")
    if options.cv is not None and kind != "own":
        raise InputError("Give either cv or test rows, not both.")
    if kind != "folds" and (options.repeats or 1) > 1:
        raise InputError("Only shuffled folds can be repeated, not splits that you give.")
    return kind


def _with_groups(examples: Examples, by_itself: bool) -> tuple[Examples, list[str]]:
    """Unless the user gives groups or splits, a column that names people serves as the groups."""
    if examples.groups is not None:
        if len(np.unique(examples.groups)) == len(examples):
            raise InputError(
                "Every row is in a group of its own, so the groups keep nothing together. If a "
                "name such as 'S01_3' holds both the person and the visit, group by the first "
                "part alone."
            )
        return examples, []
    for name in examples.identifiers:
        column = examples.table[name]
        if names_people(name, column) and column.dropna().duplicated().any():
            if not by_itself:
                return examples, [
                    Caution(
                        f"Check {name!r}: some people have several rows. If the model is meant for "
                        "new people, keep their rows together with --group."
                    )
                ]
            codes = column.factorize()[0]
            groups = np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)
            note = f"Rows that share their {name!r} were kept together, as with --group {name}."
            return replace(examples, groups=groups), [note]
    return examples, describe_clumps(examples.features, examples.y)


def _add_repeat(finals: Round, folds: list[np.ndarray]) -> None:
    """The inner folds of an outer fold are the other outer folds.

    A model that is trained without folds i and j then tunes for both of them, so a repeat takes 15
    fits of each setting in place of 25.
    """

    def without(*left_out: int) -> np.ndarray:
        return np.concatenate([rows for k, rows in enumerate(folds) if k not in left_out])

    repeat = len(finals.folds) // N_FOLDS
    testing = [finals.add(without(k), [fold], only_tunes=False) for k, fold in enumerate(folds)]
    own = [Fold(repeat, k, [], runs) for k, runs in enumerate(testing)]
    for i, j in combinations(range(N_FOLDS), 2):
        on_i, on_j = finals.add(without(i, j), [folds[i], folds[j]], only_tunes=True)
        own[i].tuning.append(on_j)
        own[j].tuning.append(on_i)
    finals.folds += own
    finals.choosing += [run for (run,) in testing]


def _add_heats(heats: Round, folds: list[np.ndarray], thin: Thinner) -> None:
    """Each heat trains on two neighbouring folds, and is scored on each of the other three.

    An outer fold races on the three heats that were not trained on it, and not on their scores on
    itself. So its labels play no part in which settings reach its final.
    """
    own = [Fold(len(heats.folds) // N_FOLDS, k, [], []) for k in range(N_FOLDS)]
    for first in range(N_FOLDS):
        trained, others = np.split((first + np.arange(N_FOLDS)) % N_FOLDS, [2])
        train = thin(np.concatenate([folds[k] for k in trained]))
        runs = heats.add(train, [thin(folds[k]) for k in others], only_tunes=True)
        heats.choosing += runs
        for k, run in zip(others, runs, strict=True):
            own[k].testing.append(run)
            own[k].tuning.extend(other for other in runs if other != run)
    heats.folds += own
