"""A table from Python, as columns of numbers or categories."""

import math
from collections.abc import Mapping
from os import PathLike
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import _safe_indexing  # It is public, despite its name.

from qkern.checks import check_choice
from qkern.data.cells import Dialect, check_roles, read_numbers, read_numeric_text
from qkern.data.grid import Grid
from qkern.errors import InputError

LARGEST = 1e30


def is_frame(X: Any) -> bool:
    return nw.dependencies.is_into_dataframe(X)


def as_frame(X: Any) -> pd.DataFrame:
    """Convert any library's frame, or an array, to a pandas frame whose column names are text.

    An array's columns are named x0, x1 and so on.
    """
    if isinstance(X, str | PathLike):
        raise InputError(f"X must be a table. To read one, use qk.read_table({str(X)!r}).")
    if not is_frame(X):
        if np.ndim(X) != 2 or hasattr(X, "toarray"):
            raise InputError(f"X must be a dense table of rows and columns: {type(X).__name__}.")
        X = pd.DataFrame(X).add_prefix("x")
    elif not isinstance(X, pd.DataFrame):
        X = nw.from_native(X, eager_only=True).to_pandas()
    table = X.rename(columns=str).reset_index(drop=True)
    if 0 in table.shape:
        raise InputError(f"X is empty: its shape is {table.shape}.")
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}.")
    for name, dtype in table.dtypes.items():
        if dtype.kind == "c":
            raise InputError(f"Column {name!r} holds complex numbers. Give each part a column.")
        if dtype.kind == "m":
            table[name] = table[name].dt.total_seconds()
        elif dtype not in (float, int) and dtype != "category":
            kind = pd.api.types.infer_dtype(table[name])
            if kind in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
                table[name] = table[name].astype(object).where(table[name].notna()).astype(float)
    return table


def as_table(X: Any, roles: Mapping[str, str] | None = None) -> tuple[pd.DataFrame, Dialect]:
    """A frame whose columns hold numbers, or are of the type ``category`` and hold text.

    Text that spells numbers is read as in a file: "1.5" is a number, and "?" beside it is a gap.
    Other text is kept exactly as it is.
    """
    table, roles = as_frame(X), roles or {}
    check_roles(roles, ("number", "category"))
    for name in roles:
        check_choice("A column with a role", name, table.columns)
    stated = {name for name, role in roles.items() if role == "category"}
    texts = [n for n in table.select_dtypes(exclude=["number", "category"]) if n not in stated]
    texts += [n for n in table.select_dtypes("category") if roles.get(n) == "number"]
    mark = None
    if texts:
        numbers, mark, _ = read_numeric_text(_as_grid(table[texts]), roles)
        table[list(numbers)] = numbers
    for name in {*table.select_dtypes(exclude="number"), *stated}:
        table[name] = as_categories(table[name])
    return table, Dialect(decimal=mark, layouts=[] if is_frame(X) else [list(table)])


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Some rows of any library's table, in the same form, as scikit-learn's splits take them."""
    return X.take(rows, axis=0) if isinstance(X, np.ndarray) else _safe_indexing(X, rows)


def as_categories(column: pd.Series) -> pd.Categorical:
    """Turn each value into text. Empty text is a gap."""
    try:
        codes, values = column.factorize()
    except TypeError as error:
        raise InputError(f"Column {column.name!r} holds neither numbers nor text.") from error
    renumbered, texts = pd.Index([str(value) or None for value in values], object).factorize()
    return pd.Categorical.from_codes(np.append(renumbered, -1)[codes], texts)


def as_numbers(table: pd.DataFrame, dialect: Dialect) -> np.ndarray:
    """Columns that a model takes as numbers, with NaN for gaps."""
    if texts := list(table.select_dtypes(exclude="number")):
        table = table.assign(**read_numbers(_as_grid(table[texts]), texts, dialect.decimal).frame)
    check_finite(table)
    return table.to_numpy(float)


def _as_grid(table: pd.DataFrame) -> Grid:
    texts = {name: pa.array(as_categories(table[name])).cast(pa.string()) for name in table}
    return Grid.of(pa.table(texts))


def check_finite(table: pd.DataFrame) -> None:
    numbers = table.select_dtypes("number")
    enormous = np.argwhere(np.abs(numbers.to_numpy(float)) > LARGEST)
    if len(enormous):
        row, column = enormous[0]
        raise InputError(
            f"Column {numbers.columns[column]!r} has an infinite or enormous value, "
            f"{numbers.iat[row, column]}, in data row {row + 1}. Correct it or leave it empty."
        )


def fences(values: np.ndarray) -> np.ndarray:
    """Find a lower and an upper bound for each column, as an array of shape (2, columns).

    They lie five spans beyond the middle 95% of the column's distinct values. A value past them,
    such as a typing slip or a code like 999999, would flatten its whole column once that is
    standardised.
    """
    bounds = np.outer([-np.inf, np.inf], np.ones(values.shape[1]))
    for index, column in enumerate(values.T):
        distinct = np.unique(column)
        tail = math.ceil(len(distinct) / 40)
        if len(middle := distinct[tail:-tail]) > 1:
            reach = 5 * (middle[-1] - middle[0])
            bounds[:, index] = middle[0] - reach, middle[-1] + reach
    return bounds
