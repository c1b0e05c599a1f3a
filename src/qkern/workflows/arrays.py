"""From what Python's callers pass to labelled rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from qkern.data.columns import as_frame, is_frame
from qkern.data.examples import Examples
from qkern.data.names import find_column
from qkern.errors import InputError


def examples_of(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    test: Any = None,
    numeric: bool | None = None,
    roles: Mapping[str, str] | None = None,
) -> Examples:
    """The rows from Python, followed by any test rows."""
    group_column = groups if isinstance(groups, str) else None
    X, y, groups = _take_out_named(X, y, groups)
    if test is None:
        return Examples.of(X, y, groups=groups, numeric=numeric, roles=roles)
    if not (isinstance(test, tuple | list) and len(test) in (2, 3)):
        raise InputError("test takes held-out rows as a pair (X, y), or as (X, y, groups).")
    if len(test) == 2:
        has_groups = is_frame(test[0]) and group_column in list(as_frame(test[0]).columns)
        test = *test, group_column if has_groups else None
    more, labels, their_groups = _take_out_named(*test)
    if groups is None and their_groups is not None:
        raise InputError("The test rows have groups, and the training rows have none.")
    table, added = as_frame(X), as_frame(more)
    if is_frame(more):
        added = added[[find_column(added.columns, name) for name in table]]
    if added.shape[1] != table.shape[1] or len(labels) != len(added) or len(y) != len(table):
        raise InputError("The test rows need the columns of X, and each row needs one label.")

    def joined(first: Any, second: Any) -> pd.Series:
        parts = (pd.Series(np.ravel(part), dtype=object) for part in (first, second))
        return pd.concat(parts, ignore_index=True).rename(getattr(first, "name", None))

    both = pd.concat([table, added.set_axis(table.columns, axis=1)], ignore_index=True)
    both = both.astype(dict.fromkeys(table.select_dtypes("category"), "category"))
    if groups is not None:
        groups = joined(groups, [None] * len(added) if their_groups is None else their_groups)
    if numeric is None and str(getattr(y, "dtype", "")) == "category":
        numeric = False
    rows = both if is_frame(X) else both.to_numpy()
    examples = Examples.of(rows, joined(y, labels), groups=groups, numeric=numeric, roles=roles)
    return replace(examples, given=_stacked(X, more, otherwise=rows)).with_test_rows(len(table))


def _stacked(X: Any, more: Any, otherwise: Any) -> Any:
    """Two tables of one kind as one of that kind, with a frame's own labels and index."""
    if isinstance(X, pd.DataFrame) and isinstance(more, pd.DataFrame):
        names = list(map(str, more.columns))
        order = [names.index(find_column(names, str(name))) for name in X]
        return pd.concat([X, more.iloc[:, order].set_axis(X.columns, axis=1)])
    if isinstance(X, np.ndarray) and isinstance(more, np.ndarray):
        return np.concatenate([X, more])
    if isinstance(X, list) and isinstance(more, list):
        return X + more
    return otherwise


def _take_out_named(X: Any, *columns: Any) -> tuple[Any, ...]:
    """The table and the columns, any of which may be given by its name in the table."""
    found = []
    for column in columns:
        if isinstance(column, str):
            frame = as_frame(X)
            name = find_column(frame.columns, column)
            others = np.flatnonzero(frame.columns != name).tolist()
            X, column = _safe_indexing(X if is_frame(X) else frame, others, axis=1), frame[name]
        found.append(column)
    return X, *found
