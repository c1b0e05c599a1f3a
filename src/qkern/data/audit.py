"""Columns that can make a score look better than it is."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any, Self

import numpy as np
import pandas as pd

from qkern.data.dates import are_dates, are_numbered_dates
from qkern.data.preparation import MOST_CATEGORIES, Preprocessor

_NAMES_AN_ID = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^id[\W_]|^index$|^unnamed: 0$)|[a-z]I[Dd]$")
_NAMES_A_PERSON = re.compile(
    r"(subj(ect)?|patient|person|participant|individual|speaker|respondent|user|customer|client)"
    r"[\W_]*(id|no|nr|num|number|code|name)?[\W_]*",
    re.IGNORECASE,
)
_LEAST_PEOPLE = 10
_MOST_NAMED = 5
_COMMON = 10  # A value in this many rows is a category to learn from.
_GROUP_HINT = " If it marks a patient, a site or a batch, keep its rows together with --group."


class Caution(str):
    """A note on the data that asks the user to look into something."""


def find_identifiers(table: pd.DataFrame, wanted: Collection[str]) -> dict[str, str]:
    """The columns that tell rows apart without describing them, each with a note that says so.

    In a table that is sorted by its label, such a column predicts the label and nothing else.
    """
    found = {}
    for name, column in table.items():
        if name not in wanted and (reason := _why_identifier(name, column.dropna())):
            role = "category" if column.dtype == "category" and "dates" not in reason else "number"
            advice = f"To use it, add --role {name}={role}."
            found[name] = f"Column {name!r} was left out: {reason} {advice}"
    return found if len(found) < table.shape[1] else {}


def names_people(name: str, values: pd.Series) -> bool:
    """Whether a column says whose row it is, by its name and by holding many codes."""
    if not _NAMES_A_PERSON.fullmatch(name) or values.nunique() < _LEAST_PEOPLE:
        return False
    return values.dtype == "category" or not (values.dropna() % 1).any()


def describe_clumps(table: pd.DataFrame, y: np.ndarray) -> list[str]:
    """Notes on columns of codes that each go with one label, as a person's number would."""
    notes: list[str] = []
    for name, column in table.select_dtypes(exclude="float").items():
        codes = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
        count = codes.max() + 1
        label_of = np.empty(count, y.dtype)
        label_of[codes] = y
        # A label that changes only now and then along the codes is a function of a measurement.
        is_erratic = np.count_nonzero(np.diff(label_of)) > count / 5
        if _LEAST_PEOPLE <= count <= len(y) / 2 and is_erratic and (label_of[codes] == y).all():
            notes.append(
                Caution(
                    f"Check {name!r}: all the rows that share one of its {count:,} values have the "
                    "same label." + _GROUP_HINT
                )
            )
    return notes


def _why_identifier(name: str, values: pd.Series) -> str | None:
    if names_people(name, values):
        return "it says whose row it is, as a column for --group does."
    is_text, is_named = values.dtype == "category", _NAMES_AN_ID.search(name)
    if is_text and are_dates(values.array):
        return "it holds dates, which new rows will not share." + _GROUP_HINT
    if not is_text and are_numbered_dates(name, values):
        return "by its name and size it holds dates."
    in_order = not is_text and (values.is_monotonic_increasing or values.is_monotonic_decreasing)
    if not (is_text or is_named or in_order) or (count := values.nunique()) <= MOST_CATEGORIES:
        return None
    hint = _GROUP_HINT if count < len(values) else ""
    if is_text and (is_named or values.value_counts().iloc[0] < _COMMON):
        return "it looks like an ID or free text." + hint
    if is_text or (values % 1).any():
        return None
    if is_named:
        return "it looks like an ID." + hint
    counts_rows = count == len(values) and values.diff().abs().median() == 1
    return "it counts the rows." if counts_rows else None


def describe_columns(fitted: Preprocessor, table: pd.DataFrame, labels: np.ndarray) -> list[str]:
    """Notes on what a preprocessor that keeps all features did, and on columns that may leak."""
    used = table.loc[:, table.columns.isin(fitted.columns_)]
    notes = []
    if unused := [name for name in table if name not in used]:
        notes.append(f"Empty or (nearly) constant columns were left out: {_listed(unused)}.")
    if text := list(fitted.levels_):
        notes.append(f"Text columns became 0/1 features: {_listed(text)}.")
    if many := list(fitted.unknown_values(table)):
        notes.append(
            f"Only the {MOST_CATEGORIES} commonest values count in {_listed(many)}." + _GROUP_HINT
        )
    if extreme := _clipped(fitted, table):
        notes.append(f"Values far outside all others were pulled in: {_listed(extreme, str)}.")
    if ordered := _following_row_order(used.select_dtypes("number")):
        notes.append(
            Caution(
                f"Check {_listed(ordered)}: the rows are sorted by it, so it may record time or "
                "order of entry. Folds are shuffled."
            )
        )
    if dominant := _dominant(fitted, labels):
        notes.append(
            Caution(
                f"Check {_listed(dominant)}: it says far more about the label than any other "
                "column. If it is not known at the time of prediction, it leaks the label: --drop "
                "it."
            )
        )
    return notes


class Surprises:
    """A tally of what new rows hold that a model's training rows did not."""

    def __init__(self) -> None:
        self._rows = 0
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def count(self, fitted: Preprocessor, table: pd.DataFrame) -> Self:
        self._rows += len(table)
        for name, cells in fitted.unknown_values(table).items():
            self._add(f"Column {name!r} has values that the model does not know", cells.tolist())
        values = fitted.encode(table)
        low, high = fitted.range_
        for name, gaps in dict(zip(fitted.columns_, np.isnan(values).T, strict=True)).items():
            if gaps.all() and len(gaps) > 1:
                self._add(f"Column {name!r} has nothing but gaps", [""] * len(gaps))
        is_far = np.maximum(low - values, values - high) > (high - low) / 2
        for index in np.flatnonzero(is_far.any(axis=0)):
            name, span = fitted.columns_[index], f"{low[index]:g} to {high[index]:g}"
            what = f"Column {name!r} has values far outside the training range of {span}"
            self._add(what, values[is_far[:, index], index].tolist())
        return self

    def _add(self, what: str, cells: list[Any]) -> None:
        self._counts[what] += len(cells)
        self._examples.setdefault(what, "" if cells[0] == "" else f", such as {cells[0]!r},")

    def notes(self) -> list[str]:
        return [
            f"{what}{self._examples[what]} in {count:,} of {self._rows:,} new rows."
            for what, count in self._counts.items()
        ]


def _clipped(fitted: Preprocessor, table: pd.DataFrame) -> list[str]:
    is_number = np.array([category is None for category in fitted.categories_])
    names = np.array(fitted.columns_)[is_number].tolist()
    low, high = fitted.bounds_[:, is_number]
    values = table[names].to_numpy(float)
    beyond = np.nan_to_num(np.maximum(low - values, values - high))
    columns = np.flatnonzero(beyond.max(axis=0) > 0)
    return [f"{values[beyond[:, k].argmax(), k]:g} in {names[k]!r}" for k in columns]


def _following_row_order(numbers: pd.DataFrame) -> list[str]:
    ranks = numbers.iloc[:: 1 + len(numbers) // 2000].rank()
    ranks = (ranks - ranks.mean()).fillna(0).to_numpy()
    positions = np.arange(len(ranks)) - (len(ranks) - 1) / 2
    bound = np.linalg.norm(ranks, axis=0) * np.linalg.norm(positions)
    return list(numbers.columns[np.abs(positions @ ranks) > 0.9 * bound])


def explained_share(scores: Any, n_rows: int, n_classes: int) -> Any:
    """Turn F scores into the share of each feature's variance that the label explains.

    The F score of a straight line counts as that of two classes.
    """
    return 1 - 1 / (1 + scores * (n_classes - 1) / (n_rows - n_classes))


def _dominant(fitted: Preprocessor, labels: np.ndarray) -> list[str]:
    """Find the columns that nearly give the label away, or a strong one far ahead of the rest."""
    scores = pd.Series(fitted.scores_, index=fitted.columns_).groupby(level=0).max()
    scores = scores.sort_values(ascending=False)
    explained = explained_share(scores, len(labels), 2 if fitted.regression else labels.max() + 1)
    if (explained > 0.95).any():
        return list(scores.index[explained > 0.95])
    stands_out = len(scores) > 2 and explained.iloc[0] > 0.2 and scores.iloc[0] > 3 * scores.iloc[1]
    return [scores.index[0]] if stands_out else []


def _listed(names: list[str], show: Callable[[str], str] = repr) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(show, names[:_MOST_NAMED])) + more
