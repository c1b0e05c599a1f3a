"""From a command's DATA and column options to labelled rows."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from qkern.data.cells import Dialect, check_roles, type_cells
from qkern.data.columns import as_categories
from qkern.data.examples import Examples
from qkern.data.layout import guess_header
from qkern.data.names import filler_columns, find_column, with_names
from qkern.data.reading import join_parts, refuse_totals
from qkern.data.spellings import as_level, differ_by_spelling, key
from qkern.datasets import load_parts
from qkern.errors import InputError
from qkern.workflows.new_rows import Needs, read_new_rows


class Table(NamedTuple):
    frame: pd.DataFrame  # the features, the label and any group
    features: list[str]
    label: str
    group: str | None
    order: str | None
    unused: list[str]
    roles: dict[str, str]
    dialect: Dialect
    notes: list[str]  # on how the table was read
    caveats: tuple[str, ...]  # on where it comes from


@dataclass(frozen=True, kw_only=True)
class Source:
    """A file or named data set. The label defaults to the last column with no other use."""

    data: str
    label: str | None = None
    drop: Sequence[str] = ()
    group: str | None = None
    order_by: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    test: str | None = None  # another file, of held-out rows

    def read(self, numeric: bool | None = None) -> Examples:
        """The rows, followed by any test rows."""
        table = self.table(numeric)
        frame, label = table.frame, table.label
        if label in table.roles and numeric is None:
            numeric = table.roles[label] == "number"
        if self.test is not None:
            with blaming(self.test):
                frame = pd.concat([frame, _rows_like(table, self.test)], ignore_index=True)
        # What the reader took for text stays text, whatever it spells.
        features = frame[table.features]
        texts = features.select_dtypes(exclude="number")
        features = features.astype(dict.fromkeys(texts, "category"))
        roles = {
            name: "number" if role == "number" else "category"
            for name, role in table.roles.items()
            if name in table.features
        }
        groups = None if table.group is None else frame[table.group]
        with blaming(self.data):
            examples = Examples.of(
                features, frame[label], groups=groups, numeric=numeric, roles=roles
            )
            if table.order is not None:
                examples = replace(examples, times=_ranks(frame[table.order][examples.has_label]))
        if self.test is not None:
            examples = examples.with_test_rows(len(table.frame))
        return replace(
            examples,
            notes=(*table.caveats, *table.notes, *examples.notes),
            dialect=table.dialect,
            source=Path(self.data).name,
            roles={name: role for name, role in table.roles.items() if name not in table.unused},
            unused=tuple(table.unused),
        )

    def table(self, numeric: bool | None = None) -> Table:
        """Read the table. ``numeric`` says whether the label is known to be a quantity."""
        check_roles(self.roles)
        with blaming(self.data):
            return self._table(numeric)

    def _table(self, numeric: bool | None) -> Table:
        options = (self.label, self.group, self.order_by, *self.drop, *self.roles)
        named = [column for column in options if column is not None]
        find_header = partial(guess_header, expected=named)
        nameless = join_parts(load_parts(self.data, find_header, named, whole=True))
        grid, filler = with_names(nameless), filler_columns(nameless)
        in_file = grid.cells.column_names
        names = [name for place, name in enumerate(in_file) if place not in filler]
        grid = replace(grid, cells=grid.cells.select(names))
        refuse_totals(grid)

        group = None if self.group is None else find_column(names, self.group)
        order = None if self.order_by is None else find_column(names, self.order_by)
        unused = [find_column(names, column) for column in self.drop]
        rest = [name for name in names if name not in (group, order, *unused)]
        if len(rest) < 2:
            raise InputError("It needs a column of labels and at least one of features.")
        label = rest[-1] if self.label is None else find_column(names, self.label)
        if label not in rest:
            raise InputError(f"Column {label!r} is the label, so it cannot have another use.")
        notes = []
        others = [name for name in rest if name in grid.targets and name != label]
        if label in grid.targets and others:
            notes.append(f"The data set's other targets were left out: {', '.join(others)}.")
            unused += others
        roles = {find_column(names, name): role for name, role in self.roles.items()}
        for name in roles:
            if name in unused:
                raise InputError(f"Column {name!r} is left out, so it cannot have a role.")
        if numeric:
            roles.setdefault(label, "number")

        if order is not None:
            roles[order] = "number"

        keys = [label] if group is None else [label, group]
        frame, mark, merges = type_cells(
            grid, roles, keys=keys, unused=set(unused) - {group, order}
        )
        features = [name for name in frame if name not in (*keys, order)]
        layouts = []
        if not any(nameless.cells.column_names):
            whole = in_file[: in_file.index(names[-1]) + 1]
            layouts = [whole, [name for name in whole if name != label], features]
        return Table(
            frame=frame,
            features=features,
            label=label,
            group=group,
            order=order,
            unused=[name for name in names if name in (group, order) or name not in frame],
            roles=roles,
            dialect=Dialect(separator=grid.separator, decimal=mark, layouts=layouts),
            notes=notes + merges,
            caveats=grid.caveats,
        )


def read_table(
    source: str | PathLike[str],
    label: str | None = None,
    drop: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Read a table as the command line does.

    A warning names any spellings of a category that were merged, such as "Male" and "male".

    Parameters
    ----------
    source : str or path
        A file, or ``"openml:ID"``, or a built-in data set: "breast-cancer", "iris", "wine" or the
        synthetic "ad-hoc". A file may be CSV or other delimited text, Excel, Parquet, ARFF, NumPy
        or LIBSVM, and may be gzipped.
    label : str, default=None
        The column to predict. By default it is the last one.
    drop : list of str, default=()
        The columns to leave out.
    roles : dict, default=None
        What some columns hold, by their names: "number", "category" (each value exactly as it is
        written) or "caseless" (categories in any letter case). Other columns are typed by
        their cells.

    Returns
    -------
    table : DataFrame
        The features, and then the label as the last column. Rows with no label are left out.

    Examples
    --------
    >>> import qkern as qk
    >>> table = qk.read_table("iris")
    >>> table.shape, table.columns[-1]
    ((150, 5), 'species')
    """
    dropped = [drop] if isinstance(drop, str) else drop
    table = Source(data=fspath(source), label=label, drop=dropped, roles=roles or {}).table()
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    frame = table.frame[[*table.features, table.label]]
    return frame.dropna(subset=table.label).reset_index(drop=True)


def _ranks(times: pd.Series) -> np.ndarray:
    if times.isna().any():
        raise InputError(f"Column {times.name!r} orders the rows, so it cannot have gaps.")
    return np.unique(times, return_inverse=True)[1]


def read_matrix(path: str) -> np.ndarray:
    """A file of numbers, such as a Gram matrix, with or without a header."""
    all_columns = Needs(names=[], numeric=[], dialect=Dialect())
    with blaming(path):
        frame = pd.concat(part.frame for part in read_new_rows(path, all_columns))
    return frame.dropna(how="all").to_numpy(float)


def _rows_like(table: Table, data: str) -> pd.DataFrame:
    """Another file's rows, in this table's columns, types and spellings."""
    numeric = [name for name in table.frame.select_dtypes("number") if name != table.group]
    needs = Needs(names=list(table.frame), numeric=numeric, dialect=table.dialect)
    more = pd.concat([part.frame for part in read_new_rows(data, needs)], ignore_index=True)
    for name in more.columns.difference(numeric):
        known = {str(value): value for value in table.frame[name].dropna().unique()}
        if not (exact := differ_by_spelling(known)):
            known = {key(text): value for text, value in known.items()}
        cells = as_categories(more[name])
        levels = {text: as_level(text, known, exact) for text in cells.categories}
        usual = {
            text: known.get(level, text) for text, level in levels.items() if level is not None
        }
        more[name] = pd.Series(cells).astype(object).map(usual)
    return more.dropna(how="all")


@contextmanager
def blaming(data: str) -> Iterator[None]:
    """Put the name of the data before any complaint."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{data}: {error}") from error
