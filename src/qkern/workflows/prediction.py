"""Predictions for a file of new rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from qkern.data.preparation import Preprocessor
from qkern.data.reading import find_column
from qkern.datasets import load_table
from qkern.errors import InputError
from qkern.models import load

_FORMULA = r"^(?=[=+\-@\t\r])(?![+-]?\d+(\.\d+)?$)"


def predict_table(model_path: Path, source: str, keep: Sequence[str] = ()) -> str:
    """CSV with a row for each of the table's: the ``keep`` columns, the class and its scores."""
    model = load(model_path)
    if not hasattr(model, "classes_"):
        raise InputError(f"{model_path} does not hold a fitted classifier.")
    needed, numeric = _columns(model)
    _, table = load_table(
        source, needed, lambda name: bool(needed) and name.casefold() not in numeric
    )
    try:
        kept = table[[find_column(table.columns, name) for name in keep]]
        scores = model.decision_function(_input(table, needed))
    except ValueError as error:
        raise InputError(f"{source}: {error}") from error

    if scores.ndim == 1:
        winners, columns = (scores > 0).astype(int), {f"score_{model.classes_[1]}": scores}
    else:
        winners = scores.argmax(axis=1)
        columns = {f"score_{name}": scores[:, k] for k, name in enumerate(model.classes_)}
    result = pd.DataFrame({"prediction": model.classes_[winners], **columns}).round(8)
    return _as_csv(pd.concat([kept, result], axis=1))


def _columns(model: Any) -> tuple[list[str], set[str]]:
    """The columns that a model knows by name, and which are numbers, with their case folded."""
    first = model[0] if isinstance(model, Pipeline) else model
    if isinstance(first, Preprocessor):
        features = zip(first.columns_, first.categories_, strict=True)
        numeric = [name for name, category in features if category is None]
        needed = list(dict.fromkeys(first.columns_))
    else:
        numeric = needed = list(getattr(first, "feature_names_in_", []))
    return needed, {name.casefold() for name in numeric}


def _input(table: pd.DataFrame, needed: list[str]) -> pd.DataFrame | np.ndarray:
    if not needed:
        return table.to_numpy()
    return table[[find_column(table.columns, name) for name in needed]].set_axis(needed, axis=1)


def _as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    table = table.replace(_FORMULA, "'", regex=True)
    table.columns = table.columns.to_series().replace(_FORMULA, "'", regex=True)
    return table.to_csv(index=False, lineterminator="\n")
