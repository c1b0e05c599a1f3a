"""From a table with text and gaps to a few standardised features."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import f_classif
from sklearn.utils.validation import check_is_fitted

from qkern.data.reading import find_column
from qkern.errors import InputError

MOST_CATEGORIES = 20
_LARGEST = 1e150  # whose square is still finite


def as_table(X: Any) -> pd.DataFrame:
    """A frame with text for names, whose columns hold numbers or text. An array's are x0, x1 ..."""
    if not isinstance(X, pd.DataFrame):
        if np.ndim(X) != 2:
            raise InputError(
                f"X must be a dense table of rows and columns, not {type(X).__name__}."
            )
        X = pd.DataFrame(X).add_prefix("x")
    table = X.rename(columns=str).reset_index(drop=True)
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}.")
    for name, dtype in table.dtypes.items():
        if not (dtype == "str" or (isinstance(dtype, np.dtype) and dtype.kind in "iuf")):
            column = table[name].astype(object)
            kind = pd.api.types.infer_dtype(column.dropna())
            is_numeric = kind in ("integer", "floating", "mixed-integer-float", "decimal", "empty")
            table[name] = column.fillna(np.nan).astype(float if is_numeric else "str")
    return table


def check_finite(table: pd.DataFrame) -> None:
    numbers = table.select_dtypes("number")
    for row, column in np.argwhere(np.abs(numbers.to_numpy(float)) > _LARGEST)[:1]:
        raise InputError(
            f"Column {numbers.columns[column]!r} has an infinite or enormous value, "
            f"{numbers.iat[row, column]}, in data row {row + 1}. Correct it or leave it empty."
        )


class Preprocessor(TransformerMixin, BaseEstimator):
    """Encode text, fill gaps with the median, standardise, and keep the best features by ANOVA F.

    A text column gives one 0/1 feature for each of its 20 commonest values, or a single one if it
    has two. At prediction, columns are matched by name and only the chosen ones are needed.

    Parameters
    ----------
    n_features : int, optional
        The most features to keep. Constant ones are never kept.
    ignore : list of str
        Columns to leave out.
    min_variance : float
        Leave out features that vary less than this, in their own units.
    best_first : bool
        Order the features by F, in place of the table's order.

    Attributes
    ----------
    columns_, categories_ : lists
        Each feature's column, and the value that it stands for or None if it is a number.
    scores_, fill_, mean_, scale_ : (features,) arrays
    """

    def __init__(
        self,
        n_features: int | None = None,
        ignore: Sequence[str] = (),
        min_variance: float = 0.0,
        best_first: bool = False,
    ):
        self.n_features = n_features
        self.ignore = ignore
        self.min_variance = min_variance
        self.best_first = best_first

    def fit(self, X: Any, y: ArrayLike) -> Self:
        table = as_table(X)
        self.all_columns_ = table.columns.tolist()
        features = [
            (name, category)
            for name, dtype in table.dtypes.items()
            if name not in self.ignore
            for category in (_categories(table[name]) if dtype == "str" else [None])
        ]
        values = _encode(table, features)
        varied = np.flatnonzero(np.fmax.reduce(values) > np.fmin.reduce(values))
        fill = np.nanmedian(values[:, varied], axis=0)
        values = np.where(np.isnan(values[:, varied]), fill, values[:, varied])
        mean, scale = values.mean(axis=0), values.std(axis=0)
        usable = np.flatnonzero((scale**2 >= self.min_variance) & (scale > 1e-14 * np.abs(mean)))
        if not len(usable):
            raise InputError("No column varies enough from row to row to be a feature.")
        with np.errstate(divide="ignore"):  # F is infinite for a copy of the label
            scores = np.abs(f_classif((values - mean)[:, usable] / scale[usable], y)[0])
        ranks = np.argsort(-scores, kind="stable")[: self.n_features]
        ranks = ranks if self.best_first else np.sort(ranks)
        kept = usable[ranks]
        self.columns_, self.categories_ = map(
            list, zip(*(features[index] for index in varied[kept]), strict=True)
        )
        self.scores_, self.fill_ = scores[ranks], fill[kept]
        self.mean_, self.scale_ = mean[kept], scale[kept]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        table = as_table(X)
        if not isinstance(X, pd.DataFrame):
            if table.shape[1] != len(self.all_columns_):
                raise InputError(f"X has {table.shape[1]} columns, not {len(self.all_columns_)}.")
            table.columns = self.all_columns_
        needed, present = list(dict.fromkeys(self.columns_)), table.columns
        table = table[[find_column(present, name) for name in needed]].set_axis(needed, axis=1)
        check_finite(table)
        values = _encode(table, list(zip(self.columns_, self.categories_, strict=True)))
        return (np.where(np.isnan(values), self.fill_, values) - self.mean_) / self.scale_

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        pairs = zip(self.columns_, self.categories_, strict=True)
        names = [column if value is None else f"{column}={value}" for column, value in pairs]
        return np.array(names, dtype=object)


def _spelling(value: str | float) -> str:
    """One spelling for a category, which another file may hold in another case or as a number."""
    try:
        return repr(float(value)).removesuffix(".0")
    except ValueError:
        return " ".join(str(value).casefold().split())


def _spelled(column: pd.Series) -> pd.Series:
    return column.map({value: _spelling(value) for value in column.dropna().unique()})


def _categories(column: pd.Series) -> list[str]:
    counts = _spelled(column).value_counts().sort_index()
    common = sorted(counts.nlargest(MOST_CATEGORIES).index)
    return common[1:] if len(common) == 2 else common


def _encode(table: pd.DataFrame, features: Sequence[tuple[str, str | None]]) -> np.ndarray:
    """The features' values, (rows, features), with NaN for gaps."""
    values = np.empty((len(table), len(features)))
    numeric = {index: name for index, (name, category) in enumerate(features) if category is None}
    numbers = table[list(numeric.values())]
    for name, column in numbers.select_dtypes(exclude="number").items():
        text = column[pd.to_numeric(column, errors="coerce").isna()].dropna()
        if len(text):
            raise InputError(f"Column {name!r} should hold numbers, but has {text.iloc[0]!r}.")
    values[:, list(numeric)] = numbers.to_numpy(float, na_value=np.nan)
    spelled = {name: _spelled(table[name]) for name in {n for n, c in features if c is not None}}
    for index, (name, category) in enumerate(features):
        if category is not None:
            values[:, index] = np.where(spelled[name].isna(), np.nan, spelled[name] == category)
    return values
