"""Labelled rows, checked and ready to be split."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qkern.data.audit import Caution, find_identifiers
from qkern.data.cells import Dialect
from qkern.data.columns import LARGEST, as_numbers, as_table, check_finite, fences, take_rows
from qkern.data.labels import is_quantity
from qkern.data.preparation import Preprocessor
from qkern.errors import InputError

MOST_CLASSES = 60  # Each pair of classes takes an SVM of its own.
_FEW_CLASSES = 5
_BY_ROW = ("labels", "groups", "positions", "targets", "times", "is_test")


@dataclass(frozen=True)
class Examples:
    """The rows that have a label, with all that is known about them.

    Attributes
    ----------
    labels
        Each row's position in ``classes``. For a quantity, these are bins to stratify by.
    groups
        The number of each row's group, if the user gave groups.
    identifiers
        The columns of ``table`` that must not become features.
    notes
        Sentences that say what was done to the data.
    positions
        Each row's place among all the rows that have a label. A sample keeps these.
    has_label
        Whether each row that the user gave has a label, including the rows that were left out.
    given
        The whole table, exactly as the user passed it.
    targets
        The label's values, if it is a quantity.
    times
        Each row's rank in time, if no model may be trained on the future.
    is_test
        Whether each row is a test row, if the user has set some aside.
    source, roles, unused
        The name of the file or data set, the roles that the user gave its columns, and those of its
        columns that are neither the label nor in ``table``.
    """

    table: pd.DataFrame
    labels: np.ndarray
    classes: np.ndarray
    groups: np.ndarray | None
    identifiers: tuple[str, ...]
    label_name: str
    notes: tuple[str, ...]
    positions: np.ndarray
    dialect: Dialect
    has_label: np.ndarray
    given: Any
    targets: np.ndarray | None = None
    times: np.ndarray | None = None
    is_test: np.ndarray | None = None
    source: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    unused: tuple[str, ...] = ()

    @staticmethod
    def of(
        X: Any,
        y: Any,
        groups: Any = None,
        numeric: bool | None = None,
        roles: Mapping[str, str] | None = None,
    ) -> Examples:
        """Check a table and its labels.

        ``numeric`` says whether ``y`` is a quantity. By default its type and its values decide.
        """
        table, dialect = as_table(X, roles)
        if numeric is None and str(getattr(y, "dtype", "")) == "category":
            numeric = False
        targets = _as_column("y", y, len(table))
        name = str(getattr(y, "name", None) or "y")
        check_finite(table)
        notes, known = [], targets.notna().to_numpy()
        if not known.all():
            notes.append(f"Rows with no label were left out: {(~known).sum():,}.")
        table = table[known].reset_index(drop=True)
        values = targets[known].infer_objects().to_numpy()
        if values.dtype.kind == "f" and (np.abs(values) > LARGEST).any():
            raise InputError(f"The label {name!r} has an infinite or enormous value.")
        quantity = _quantity(name, values, numeric)
        if quantity is None:
            classes, labels = _classes(name, values)
            if numeric is None and values.dtype.kind in "fiu" and len(classes) > _FEW_CLASSES:
                notes.append(
                    Caution(
                        f"Check {name!r}: its {len(classes)} values were taken as classes in no "
                        "order. If it is a quantity, use --metric r2."
                    )
                )
        else:
            notes += _far_out(name, quantity)
            classes = np.arange(1 if groups is not None else np.clip(len(values) // 40, 1, 5))
            labels = quantity.argsort(kind="stable").argsort() * len(classes) // len(values)
        if groups is not None:
            groups = _as_column("groups", groups, len(known))[known].factorize()[0]
            groups = np.where(groups < 0, len(groups) + np.arange(len(groups)), groups)
        identifiers = find_identifiers(table, wanted=roles or ())
        notes += identifiers.values()
        return Examples(
            table=table,
            labels=labels,
            classes=classes,
            groups=groups,
            identifiers=tuple(identifiers),
            label_name=name,
            notes=tuple(notes),
            positions=np.arange(len(table)),
            dialect=dialect,
            has_label=known,
            given=X,
            targets=quantity,
        )

    def preprocessor(self, **options: Any) -> Preprocessor:
        """Make a preprocessor that suits these rows. It is not yet fitted."""
        return Preprocessor(
            ignore=list(self.identifiers),
            regression=self.is_numeric,
            dialect=self.dialect,
            **options,
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_numeric(self) -> bool:
        return self.targets is not None

    @property
    def y(self) -> np.ndarray:
        """What models are to predict: the targets, or the positions of the classes."""
        return self.labels if self.targets is None else self.targets

    @property
    def features(self) -> pd.DataFrame:
        return self.table.drop(columns=list(self.identifiers))

    @property
    def as_given(self) -> Any:
        """These rows, for the user's own code."""
        return take_rows(self.given, np.flatnonzero(self.has_label)[self.positions])

    def take(self, rows: np.ndarray) -> Examples:
        own = {name: getattr(self, name) for name in _BY_ROW}
        taken: dict[str, Any] = {name: v[rows] for name, v in own.items() if v is not None}
        return replace(self, table=self.table.iloc[rows].reset_index(drop=True), **taken)

    def with_test_rows(self, first: int) -> Examples:
        """Set aside the rows that were given from this position on."""
        return replace(self, is_test=np.flatnonzero(self.has_label) >= first)

    def sample(self, counts: np.ndarray, rng: np.random.Generator) -> Examples:
        """Draw ``counts[k]`` random rows of each class k, and keep them in the table's order."""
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
        """A SHA-256 of the values, and of how they were read."""
        digest = hashlib.sha256(
            repr([list(self.table), self.classes.tolist(), self.identifiers, self.dialect]).encode()
        )
        digest.update(pd.util.hash_pandas_object(self.table, index=False).to_numpy().tobytes())
        for numbers in (self.labels, self.groups, self.times, self.is_test):
            digest.update(b"" if numbers is None else numbers.astype("<i8").tobytes())
        digest.update(b"" if self.targets is None else self.targets.astype("<f8").tobytes())
        return digest.hexdigest()


def _as_column(name: str, values: Any, rows: int) -> pd.Series:
    if np.shape(values) not in ((rows,), (rows, 1)):
        raise InputError(
            f"{name} must have one value for each of {rows} rows, but its shape is "
            f"{np.shape(values)}."
        )
    return pd.Series(np.asarray(values, dtype=object).ravel(), dtype=object)


def _quantity(name: str, values: np.ndarray, numeric: bool | None) -> np.ndarray | None:
    """The values as floats, if they are to be regressed on."""
    if numeric and values.dtype == bool:
        values = values.astype(float)
    if values.dtype.kind not in "fiu":
        numbers = pd.to_numeric(
            pd.Series(values).astype(str).str.replace(",", "."), errors="coerce"
        )
        words = values[numbers.isna().to_numpy()]
        if len(words) and (numeric or (numeric is None and is_quantity(numbers.dropna()))):
            raise InputError(f"The label {name!r} should hold numbers, but has {words[0]!r}.")
        if not numeric:
            return None
        values = as_numbers(pd.DataFrame({name: values}), Dialect())[:, 0]
    distinct = np.unique(values)
    if numeric is None:
        numeric = is_quantity(values)
        if numeric and len(distinct) == len(values) and np.median(np.diff(distinct)) == 1:
            raise InputError(
                f"The label {name!r} counts the rows, like an ID. Choose the label with --label, "
                "or regress on this one with --metric r2."
            )
    if numeric and len(distinct) < 2:
        raise InputError(f"The label {name!r} does not vary.")
    return values.astype(float) if numeric else None


def _far_out(name: str, quantity: np.ndarray) -> list[str]:
    low, high = fences(quantity[:, None])[:, 0]
    beyond = np.maximum(low - quantity, quantity - high)
    if beyond.max() <= 0:
        return []
    return [
        Caution(
            f"Check {name!r}: {quantity[beyond.argmax()]:.10g} lies far outside its other values, "
            "and can decide every score. If it is a slip or a code, leave that cell empty."
        )
    ]


def _classes(name: str, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
            f"{MOST_CLASSES} classes. For a quantity use --metric r2; or choose the label with "
            "--label."
        )
    return classes, labels
