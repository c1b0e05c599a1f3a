"""Predictions for a file of new rows."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from sklearn.pipeline import Pipeline

from qkern.data.audit import UnknownValues
from qkern.data.preparation import Preprocessor
from qkern.data.reading import EMPTY_ROWS, select_columns
from qkern.data.writing import as_csv
from qkern.datasets import load_parts
from qkern.errors import InputError
from qkern.models import load

_POSITIONAL = re.compile(r"column\d+")


class Output(NamedTuple):
    csv: str
    notes: list[str]


def predict_table(
    model_path: Path, source: str, keep: Sequence[str], engine: str | None
) -> Iterator[Output]:
    """A row for each of the table's: the ``keep`` columns, the class and its scores; in parts."""
    model = load(model_path, engine)
    try:
        yield from _predictions(model, model_path, source, keep)
    except (AttributeError, LookupError, RecursionError, TypeError) as error:
        # A file can be well formed, and its parts still not fit together.
        raise InputError(f"{model_path}: the model is damaged ({error}).") from error


def _predictions(
    model: Any, model_path: Path, source: str, keep: Sequence[str]
) -> Iterator[Output]:
    last = model[-1] if isinstance(model, Pipeline) else model
    if not (hasattr(last, "predict") and hasattr(last, "n_features_in_")):
        raise InputError(f"{model_path} does not hold a fitted classifier or regressor.")
    first = model[0] if isinstance(model, Pipeline) else model
    preprocessor = first if isinstance(first, Preprocessor) else None
    if preprocessor:
        needed, text = list(dict.fromkeys(first.columns_)), set(first.levels_)
    else:
        needed, text = list(getattr(first, "feature_names_in_", [])), set()
    numeric = {name.casefold() for name in needed if name not in text}

    def is_nominal(name: str) -> bool:
        return bool(needed) and name.casefold() not in numeric and not _POSITIONAL.fullmatch(name)

    written = load_parts(source, needed, verbatim=True) if keep else None
    rows, empty, unknown = 0, 0, UnknownValues()
    for table in load_parts(source, needed, is_nominal):
        empty += table.attrs.get(EMPTY_ROWS, 0)
        copied = table if written is None else next(written)
        try:
            kept = select_columns(copied, keep).astype(object)
            if preprocessor:
                table = _name_by_position(table, preprocessor.all_columns_)
                unknown.count(preprocessor, table)
            features = select_columns(table, needed) if needed else table.to_numpy()
            results = _results(model, features)
            kept = kept.rename(columns={name: f"{name}_kept" for name in results})
        except ValueError as error:
            place = f", after its first {rows:,} rows" * bool(rows)
            raise InputError(f"{source}{place}: {error}") from error
        yield Output(as_csv(pd.concat([kept, results], axis=1), not rows), [])
        rows += len(table)
    skipped = [f"Empty rows before or between the others got no prediction: {empty:,}."] * bool(
        empty
    )
    yield Output("", [*skipped, *unknown.notes()])


def _name_by_position(table: pd.DataFrame, trained: list[str]) -> pd.DataFrame:
    """Without headers, a column's name is its place, which moves if the label's column is gone."""
    if not all(map(_POSITIONAL.fullmatch, [*table, *trained])):
        return table
    if table.shape[1] == len(trained):
        return table.set_axis(trained, axis=1)
    if not set(trained) <= set(table):
        raise InputError(
            f"It has no header and {table.shape[1]} columns. Give it the model's {len(trained)} "
            "columns of features, or all the columns of the training file."
        )
    return table


def _results(model: Any, features: Any) -> pd.DataFrame:
    if not hasattr(model, "classes_"):
        values = pd.DataFrame(model.predict(features))
        return (
            values.set_axis(["prediction"], axis=1)
            if values.shape[1] == 1
            else values.add_prefix("prediction_")
        )
    classes, scores = model.classes_, model.decision_function(features)
    if scores.ndim == 1:
        winners, columns = (scores > 0).astype(int), {f"score_{classes[1]}": scores}
    else:
        winners = scores.argmax(axis=1)
        columns = {f"score_{name}": scores[:, k] for k, name in enumerate(classes)}
    return pd.DataFrame({"prediction": classes[winners], **columns}).round(8)
