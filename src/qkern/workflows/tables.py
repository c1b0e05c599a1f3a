"""From a command's DATA and column options to labelled rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path

import pandas as pd

from qkern.data.columns import spelled
from qkern.data.examples import Examples
from qkern.data.reading import find_column, select_columns
from qkern.datasets import load_table
from qkern.errors import InputError


@dataclass(frozen=True)
class Source:
    """A file or named data set. The label defaults to the last column with no other use."""

    data: str
    label: str | None
    drop: Sequence[str]
    group: str | None

    def read(
        self, test_data: str | None = None, numeric: bool | None = None
    ) -> tuple[str, Examples, int]:
        """A short name; the rows, followed by any of ``test_data``; and how many come before."""
        name, table, rest, label, group = self.columns()
        used = {*rest, label}
        unused = tuple(column for column in table if column not in used)
        own_rows = int(table[label].count())
        if test_data is not None:
            table = _with_rows_of(test_data, table[[*rest, label, *[group] * bool(group)]], rest)
        with blaming(self.data):
            examples = Examples.of(table[rest], table[label], group and table[group], numeric)
        return name, replace(examples, source=Path(self.data).name, unused=unused), own_rows

    def columns(self) -> tuple[str, pd.DataFrame, list[str], str, str | None]:
        """A short name, the table, and the names of its features, its label and its group."""
        named = [column for column in (self.label, self.group, *self.drop) if column is not None]
        folded = {column.strip().casefold() for column in named}
        name, table = load_table(self.data, named, lambda column: column.casefold() in folded)
        with blaming(self.data):
            group = None if self.group is None else find_column(table.columns, self.group)
            aside = {group, *(find_column(table.columns, column) for column in self.drop)}
            rest = [column for column in table if column not in aside]
            if len(rest) < 2:
                raise InputError("It needs a column of labels and at least one of features.")
            label = rest[-1] if self.label is None else find_column(table.columns, self.label)
            if label in aside:
                raise InputError(f"Column {label!r} is the label, so it cannot have another use.")
        return name, table, [column for column in rest if column != label], label, group


def read_table(
    source: str | PathLike[str], label: str | None = None, drop: Sequence[str] = ()
) -> pd.DataFrame:
    """Read a file, a built-in data set or ``openml:ID`` as the command line does.

    The ``label``, by default the last column, comes last. Rows without one are left out.

    >>> read_table("iris").shape
    (150, 5)
    """
    dropped = [drop] if isinstance(drop, str) else drop
    _, table, features, label, _ = Source(fspath(source), label, dropped, None).columns()
    return table[[*features, label]].dropna(subset=label).reset_index(drop=True)


def _with_rows_of(data: str, table: pd.DataFrame, features: list[str]) -> pd.DataFrame:
    """Append another file's rows, in this table's columns, types and spellings."""
    numeric = {name.casefold() for name in table[features].select_dtypes("number")}
    more = load_table(data, list(table), lambda column: column.casefold() not in numeric)[1]
    with blaming(data):
        more = select_columns(more, list(table))
        for name in table:
            if name.casefold() not in numeric:
                values = table[name].drop_duplicates().dropna()
                usual = dict(zip(spelled(values), values, strict=True))
                more[name] = (
                    spelled(more[name]).map(usual).astype(object).fillna(more[name].astype(object))
                )
            elif more[name].dtype == "str":
                raise InputError(f"Column {name!r} should hold numbers.")
    return pd.concat([table, more], ignore_index=True).infer_objects()


@contextmanager
def blaming(data: str) -> Iterator[None]:
    """Put the name of the data before any complaint."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{data}: {error}") from error
