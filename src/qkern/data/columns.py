"""A user's columns as numbers or text, and text as 0/1 features."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from qkern.data.cells import GAPS, type_arrow
from qkern.errors import InputError

MOST_CATEGORIES = 20
LARGEST = 1e30
_TRUTH = {"true": "1", "false": "0"}

Feature = tuple[str, str | None]  # a column, and the value that it stands for if that is text


def as_table(X: Any) -> pd.DataFrame:
    """A frame with text for names, whose columns hold numbers or text. An array's are x0, x1 ..."""
    if not isinstance(X, pd.DataFrame):
        if np.ndim(X) != 2 or hasattr(X, "toarray"):
            raise InputError(f"X must be a dense table of rows and columns: {type(X).__name__}.")
        X = pd.DataFrame(X).add_prefix("x")
    table = X.rename(columns=str).reset_index(drop=True)
    if 0 in table.shape:
        raise InputError(f"X is empty: its shape is {table.shape}.")
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}.")
    for name, dtype in table.dtypes.items():
        if dtype.kind == "m":
            table[name] = table[name].dt.total_seconds()
        elif not (dtype == "str" or (isinstance(dtype, np.dtype) and dtype.kind in "iuf")):
            column = table[name].astype(object)
            kind = pd.api.types.infer_dtype(column.dropna())
            is_numeric = kind in ("integer", "floating", "mixed-integer-float", "decimal", "empty")
            table[name] = column.fillna(np.nan).astype(float if is_numeric else "str")
    return table


def typed_like_a_file(X: Any) -> pd.DataFrame:
    """`as_table`, with text read as in a file: "1.5" is a number, and "?" is a gap."""
    table = as_table(X)
    declared = X.select_dtypes("category").rename(columns=str) if hasattr(X, "columns") else ()
    if len(names := table.select_dtypes(exclude="number").columns):
        text = pa.table({name: pa.array(table[name]) for name in names})
        tidy = {" ".join(name.split()) for name in declared}
        typed = type_arrow(text, tidy.__contains__)
        table[names] = typed.set_axis(names, axis=1)
    return table


def check_finite(table: pd.DataFrame) -> None:
    numbers = table.select_dtypes("number")
    for row, column in np.argwhere(np.abs(numbers.to_numpy(float)) > LARGEST)[:1]:
        raise InputError(
            f"Column {numbers.columns[column]!r} has an infinite or enormous value, "
            f"{numbers.iat[row, column]}, in data row {row + 1}. Correct it or leave it empty."
        )


def spelled(column: pd.Series) -> pd.Series:
    """One spelling for each category, which a file may hold in another case or as a number."""

    def spelling(value: str | float) -> str:
        try:
            return repr(float(value)).removesuffix(".0")
        except ValueError:
            text = " ".join(str(value).casefold().split()).removesuffix(".")
            return _TRUTH.get(text, text)

    return column.map({v: spelling(v) for v in column.dropna().unique() if v not in GAPS})


def common_values(column: pd.Series) -> list[str]:
    return sorted(spelled(column).value_counts().sort_index().nlargest(MOST_CATEGORIES).index)


def encode(
    table: pd.DataFrame, features: Sequence[Feature], levels: Mapping[str, list[str]]
) -> np.ndarray:
    """The features' values, (rows, features), with NaN for gaps.

    A value outside a column's ``levels`` is none of them. Where there are just two, that cannot be
    told from the first, and so it is a gap.
    """
    values = np.empty((len(table), len(features)))
    numeric = {index: name for index, (name, category) in enumerate(features) if category is None}
    numbers = table[list(numeric.values())]
    for name, column in numbers.select_dtypes(exclude="number").items():
        numbers[name] = pd.to_numeric(column, errors="coerce")
        if len(words := column[numbers[name].isna() & ~column.isin(GAPS)].dropna()):
            raise InputError(f"Column {name!r} should hold numbers, but has {words.iloc[0]!r}.")
    check_finite(numbers)
    values[:, list(numeric)] = numbers.to_numpy(float, na_value=np.nan)
    texts = {name: spelled(table[name]) for name in levels}
    for index, (name, category) in enumerate(features):
        if category is not None:
            known = (
                texts[name].isin(levels[name]) if len(levels[name]) == 2 else texts[name].notna()
            )
            values[:, index] = np.where(known, texts[name] == category, np.nan)
    return values


def fences(values: np.ndarray) -> np.ndarray:
    """Bounds, (2, columns): five spans beyond the middle 95% of each column's distinct values.

    A value past them, such as a typing slip or a code like 999999, would flatten its whole column
    once that is standardised.
    """
    bounds = np.outer([-np.inf, np.inf], np.ones(values.shape[1]))
    for index, column in enumerate(values.T):
        distinct = np.unique(column)
        tail = -(-len(distinct) // 40)
        if len(middle := distinct[tail:-tail]) > 1:
            reach = 5 * (middle[-1] - middle[0])
            bounds[:, index] = middle[0] - reach, middle[-1] + reach
    return bounds
