"""Outer splits that the user gives: a splitter, a test set or an order in time."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

from qkern.data.examples import Examples
from qkern.errors import InputError
from qkern.studies.contest.racing import Thinner
from qkern.studies.contest.rounds import Fold, Round
from qkern.studies.contest.sampling import N_FOLDS, draw_folds

Rows = tuple[np.ndarray, np.ndarray]  # to train on, and to test on

_MOST_SPLITS = 100
_BLOCKS = 20  # of a single test set, which the jackknife leaves out in turn
_INNER_STEPS = 3  # forward in time


def outer_splits(cv: Any, examples: Examples, searched: Examples) -> list[Rows]:
    """The training and test rows of each outer split, as positions among the searched rows."""
    everything, times = np.arange(len(searched)), searched.times
    if searched.is_test is not None:
        train, test = everything[~searched.is_test], everything[searched.is_test]
        if not len(test):
            raise InputError("None of the test rows has a label.")
        if times is not None and times[train].max() > times[test].min():
            raise InputError("Some test rows come before the last training row in time.")
        return [(train, test)]
    if times is not None:
        return _forward(everything, times, N_FOLDS)

    is_count = isinstance(cv, Integral)
    if not (is_count or hasattr(cv, "split") or examples.has_label.all()):
        raise InputError("Splits that list rows need every row to have a label.")
    try:
        if is_count and examples.groups is not None:
            cv = GroupKFold(cv) if examples.is_numeric else StratifiedGroupKFold(cv)
        splitter = check_cv(cv, examples.y, classifier=not examples.is_numeric)
        if splitter.get_n_splits(examples.table, examples.y, examples.groups) > _MOST_SPLITS:
            raise ValueError(f"A study takes at most {_MOST_SPLITS}.")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = list(splitter.split(examples.table, examples.y, examples.groups))
        splits = [(examples.positions[train], examples.positions[test]) for train, test in pairs]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"cv cannot split these rows. {error}") from error
    if not splits or any(np.intersect1d(train, test).size for train, test in splits):
        raise InputError(
            "cv must give at least one split, and no test row among its training rows."
        )
    found = (np.flatnonzero(np.isin(searched.positions, rows)) for pair in splits for rows in pair)
    return list(zip(found, found, strict=True))


def lay_out_given(
    finals: Round,
    heats: Round,
    splits: list[Rows],
    searched: Examples,
    clusters: np.ndarray,
    thin: Thinner,
) -> list[str]:
    """Add inner splits to each of the outer ones, and return any notes on them."""
    times, is_single = searched.times, len(splits) == 1
    runs_forward = all(max(train, default=0) < min(test, default=0) for train, test in splits)
    # Of a single split, the first rows are usually for training whether or not time matters.
    if times is None and runs_forward and not is_single:
        times = np.arange(len(searched))
    purged = np.zeros(len(searched), bool)
    for number, (train, test) in enumerate(splits):
        if searched.is_test is not None:  # The model is to be fitted on all the training rows.
            is_shared = np.isin(clusters[test], clusters[train])
            purged[test[is_shared]], test = True, test[~is_shared]
        else:
            is_shared = np.isin(clusters[train], clusters[test])
            purged[train[is_shared]], train = True, train[~is_shared]
        name = "The split" if is_single else f"Split {number + 1}"
        _check_split(finals, searched, (train, test), name)
        blocks = _without_each_block(test, clusters, times, searched.labels) if is_single else []
        testing, *finals.resamples = finals.add(train, [test, *blocks], only_tunes=False)

        final, heat = Fold(0, number, [], [testing]), Fold(0, number, [], [])
        for part, rest in _inner_splits(train, searched, clusters, times, thin.seed):
            final.tuning.extend(finals.add(part, [rest], only_tunes=True))
            tuned, tested = heats.add(thin(part), [thin(rest), thin(test)], only_tunes=True)
            heat.tuning.append(tuned)
            heat.testing.append(tested)
        finals.folds.append(final)
        heats.folds.append(heat)
        finals.choosing += final.tuning if is_single else final.testing
        heats.choosing += heat.tuning
    if not purged.any():
        return []
    side, other = ("Training", "test") if searched.is_test is None else ("Test", "training")
    return [
        f"{side} rows that repeat a {other} row or share its group were left out: {purged.sum():,}."
    ]


def _check_split(finals: Round, rows: Examples, split: Rows, name: str) -> None:
    (train, test), metric = split, finals.metric
    if len(train) < 4 * N_FOLDS or len(test) < 2:
        raise InputError(
            f"{name} has {len(train)} training and {len(test)} test rows, once copies and groups "
            f"are kept on one side. It needs {4 * N_FOLDS} and 2."
        )
    if metric.classes is None:
        if not np.ptp(rows.y[test]):
            raise InputError(f"{name} has only one value of the label among its test rows.")
        return
    if missing := np.delete(metric.classes, np.unique(rows.labels[train])).tolist():
        raise InputError(f"{name} has no row of class {missing[0]!r} to train on.")
    if len(np.unique(rows.labels[test])) < 2 and (metric.ranks or metric.positive is not None):
        raise InputError(f"{name} has only one class among its test rows, too few for this metric.")


def _inner_splits(
    train: np.ndarray, rows: Examples, clusters: np.ndarray, times: np.ndarray | None, seed: int
) -> list[Rows]:
    if times is None:
        (folds,) = draw_folds(rows.take(train), clusters[train], 1, np.random.default_rng(seed))
        return [(np.delete(train, fold), train[fold]) for fold in folds]
    needed = 1 if rows.is_numeric else len(rows.classes)
    steps = [
        (a[~np.isin(clusters[a], clusters[b])], b) for a, b in _forward(train, times, _INNER_STEPS)
    ]
    steps = [
        (a, b) for a, b in steps if len(a) > 1 and len(b) and len(set(rows.labels[a])) >= needed
    ]
    if not steps:
        raise InputError("The earliest rows are too few, or lack a class, to choose settings on.")
    return steps


def _forward(rows: np.ndarray, times: np.ndarray, count: int) -> list[Rows]:
    """Cut the later half of some rows into blocks, each to be predicted from all that came before.

    Rows of the same time stay on one side.
    """
    own = times[rows]
    starts = np.unique(np.sort(own)[len(own) * (count + np.arange(count)) // (2 * count)])
    starts = starts[starts > own.min()]
    if not len(starts):
        raise InputError("Nearly all the rows have the same time, so none can be tested on.")
    ends = [*starts[1:], np.inf]
    return [
        (rows[own < start], rows[(start <= own) & (own < end)])
        for start, end in zip(starts, ends, strict=True)
    ]


def _without_each_block(
    test: np.ndarray, clusters: np.ndarray, times: np.ndarray | None, labels: np.ndarray
) -> list[np.ndarray]:
    """Blocks hold whole groups. They are runs in time, or else have an even share of each class."""
    _, first, units = np.unique(clusters[test], return_index=True, return_inverse=True)
    count = min(_BLOCKS, len(first))
    if count < 3:
        raise InputError("The test rows must hold at least three groups, to give an interval.")
    if times is None:
        shuffled = np.random.default_rng(0).random(len(first))
        blocks = np.lexsort((shuffled, labels[test[first]])).argsort() % count
    else:
        blocks = times[test[first]].argsort(kind="stable").argsort() * count // len(first)
    return [test[blocks[units] != block] for block in range(count)]
