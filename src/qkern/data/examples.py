"""Labelled rows, checked and ready to be split."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qkern.data.audit import find_identifiers
from qkern.data.columns import as_table, check_finite
from qkern.errors import InputError

MOST_CLASSES = 30


@dataclass(frozen=True)
class Examples:
    table: pd.DataFrame
    labels: np.ndarray  # positions in `classes`
    classes: np.ndarray
    groups: np.ndarray | None  # the user's, numbered
    identifiers: tuple[str, ...]  # columns that are not to be features
    label_name: str
    notes: tuple[str, ...]  # what was done to the data
    source: str | None = None  # the name of the file or data set
    unused: tuple[str, ...] = ()  # its columns that are neither the label nor in `table`

    @staticmethod
    def of(X: Any, y: Any, groups: Any = None) -> Examples:
        table = as_table(X)
        targets = _as_column("y", y, len(table))
        name = str(getattr(y, "name", None) or "y")
        check_finite(table)
        notes, known = [], targets.notna().to_numpy()
        if not known.all():
            notes.append(f"Rows with no label were left out: {(~known).sum():,}.")
        table = table[known].reset_index(drop=True)
        classes, labels = _classes(name, targets[known])
        if groups is not None:
            groups = _as_column("groups", groups, len(known))[known].factorize()[0]
            groups = np.where(groups < 0, len(groups) + np.arange(len(groups)), groups)
        identifiers = find_identifiers(table)
        notes += identifiers.values()
        return Examples(table, labels, classes, groups, tuple(identifiers), name, tuple(notes))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def features(self) -> pd.DataFrame:
        return self.table.drop(columns=list(self.identifiers))

    def take(self, rows: np.ndarray) -> Examples:
        groups = None if self.groups is None else self.groups[rows]
        table = self.table.iloc[rows].reset_index(drop=True)
        return replace(self, table=table, labels=self.labels[rows], groups=groups)

    def sample(self, counts: np.ndarray, rng: np.random.Generator) -> Examples:
        """So many random rows of each class, in the table's order."""
        chosen = [
            rng.choice(np.flatnonzero(self.labels == label), count, replace=False)
            for label, count in enumerate(counts)
        ]
        return self.take(np.sort(np.concatenate(chosen)))

    def gap_notes(self) -> list[str]:
        gaps = int(self.features.isna().to_numpy().sum())
        return [f"Gaps were filled with the training rows' median: {gaps:,}."] if gaps else []

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the values, which does not depend on the file that they came from."""
        digest = hashlib.sha256(repr([list(self.table), self.classes.tolist()]).encode())
        digest.update(pd.util.hash_pandas_object(self.table, index=False).to_numpy().tobytes())
        for numbers in (self.labels, self.groups):
            digest.update(b"" if numbers is None else numbers.astype("<i8").tobytes())
        return digest.hexdigest()


def _as_column(name: str, values: Any, rows: int) -> pd.Series:
    if np.shape(values) not in ((rows,), (rows, 1)):
        raise InputError(f"{name} must have one value for each of {rows} rows: {np.shape(values)}.")
    return pd.Series(np.asarray(values, dtype=object).ravel(), dtype=object)


def _classes(name: str, targets: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    values = targets.infer_objects().to_numpy()
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise InputError(f"The label {name!r} has an infinite value.")
    if values.dtype.kind == "f" and (values == values.round()).all():
        values = values.astype(int)
    elif values.dtype.kind not in "biu":
        values = values.astype(str).astype(object)
    classes, labels = np.unique(values, return_inverse=True)
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no values"
        raise InputError(f"The label {name!r} has {found}. At least two classes are needed.")
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The label {name!r} has {len(classes):,} different values, and qkern takes up to "
            f"{MOST_CLASSES} classes. Is it a quantity or an ID? Choose the label with --label."
        )
    return classes, labels
