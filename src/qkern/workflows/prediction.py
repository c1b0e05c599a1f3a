"""Predictions for a file of new rows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from qkern.data.audit import Surprises
from qkern.data.cells import Dialect
from qkern.data.columns import check_finite
from qkern.data.names import find_column
from qkern.data.preparation import Preprocessor
from qkern.data.spellings import GAPS
from qkern.data.writing import as_csv
from qkern.engines import Engine, Shots
from qkern.engines.sampled.primitive import PrimitiveEngine
from qkern.errors import InputError
from qkern.models import load
from qkern.models.calibration import CalibratedModel
from qkern.models.machine import engine_of, predicting_on
from qkern.models.margins import MarginClassifier
from qkern.models.migrations import layout_notes
from qkern.workflows.new_rows import Needs, Part, read_new_rows
from qkern.workflows.tables import blaming


class Output(NamedTuple):
    csv: str
    notes: list[str]


def predict_table(
    model_path: Path,
    source: str,
    *,
    keep: Sequence[str],
    engine: Engine | str | None,
    shots: int | None,
    probabilities: bool,
) -> Iterator[Output]:
    """Predict the table in parts. Each row has the ``keep`` columns, its class and its scores.

    A study's folder stands for the model that the study advises.
    """
    if model_path.is_dir():
        from qkern.workflows.study import advised_model  # Only a folder needs all of a study.

        model_path, name = advised_model(model_path)
        yield Output("", [f"Predicting with the model that the study advises: {name}."])
    sampling = None if shots is None else Shots(shots, random_state=0, engine=engine or "auto")
    model = load(model_path, engine=sampling or engine)
    last = model[-1] if isinstance(model, Pipeline) else model
    if not (hasattr(last, "predict") and hasattr(last, "n_features_in_")):
        raise InputError(f"{model_path} does not hold a fitted classifier or regressor.")
    for step in model if isinstance(model, Pipeline) else [model]:
        if isinstance(own := engine_of(step), PrimitiveEngine):
            with blaming(str(model_path)):
                own.check_settings()
    try:
        own = engine_of(last)
        if shots is None and isinstance(own, Shots) and not (own.depolarizing or own.readout):
            model = predicting_on(model, own.engine)
        first = model[0] if isinstance(model, Pipeline) else model
        if probabilities and not hasattr(model, "predict_proba"):
            with blaming(str(model_path)):
                model = CalibratedModel(model)
        with blaming(source):
            yield from _predictions(model, first, source, keep)
    except InputError:
        raise
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        # A file can be well formed, and its parts still not fit together.
        raise InputError(f"{model_path}: the model is damaged ({error}).") from error


def _predictions(model: Any, first: Any, source: str, keep: Sequence[str]) -> Iterator[Output]:
    rows, blank, surprises = 0, 0, Surprises()
    for part in read_new_rows(source, _needs(first)):
        if isinstance(first, Preprocessor):
            surprises.count(first, part.frame)
        is_blank = (part.frame.isna() | part.frame.isin(GAPS - _levels(first))).all(axis=1)
        results = _results(model, _features(first, part, is_blank)).mask(is_blank)
        names = part.grid.cells.column_names
        kept = {name: part.grid.cells[find_column(names, name)].to_pylist() for name in keep}
        kept = {f"{name}_kept" if name in results else name: kept[name] for name in kept}
        table = pd.concat([pd.DataFrame(kept, dtype=object), results], axis=1)
        yield Output(as_csv(table, header=not rows), [])
        rows, blank = rows + len(table), blank + int(is_blank.sum())
    notes = surprises.notes()
    if isinstance(first, Preprocessor):
        notes += layout_notes(first, part.grid.cells.num_columns)
    if blank:
        notes.insert(0, f"Rows with none of the model's features got no prediction: {blank:,}.")
    yield Output("", notes)


def _levels(first: Any) -> set[str]:
    """The spellings of gaps that are categories to this model, as "NA" can be from Python."""
    known = {level for levels in getattr(first, "levels_", {}).values() for level in levels}
    return {gap for gap in GAPS if gap in known or gap.casefold() in known}


def _needs(first: Any) -> Needs:
    """What a model's first step knows of its columns."""
    if isinstance(first, Preprocessor):
        names = list(dict.fromkeys(first.columns_))
        numeric = [name for name in names if name not in first.levels_]
        return Needs(names=names, numeric=numeric, dialect=first.dialect_)
    names = list(getattr(first, "feature_names_in_", []))
    return Needs(names=names, numeric=names, dialect=Dialect())


def _features(first: Any, part: Part, is_blank: pd.Series) -> Any:
    """The rows as the model takes them. Only a `Preprocessor` fills gaps."""
    if isinstance(first, Preprocessor):
        return part.frame
    frame = part.frame.mask(is_blank, 0)
    gaps = np.argwhere(frame.isna().to_numpy())
    if len(gaps):
        row, column = gaps[0]
        raise InputError(
            f"{part.grid.where(row)} has a gap in column {frame.columns[column]!r}, and this "
            "model cannot fill it."
        )
    if frame.shape[1] != first.n_features_in_:
        raise InputError(
            f"It has {frame.shape[1]} columns, and the model takes {first.n_features_in_}."
        )
    check_finite(frame)
    return frame if hasattr(first, "feature_names_in_") else frame.to_numpy(float)


def _results(model: Any, features: Any) -> pd.DataFrame:
    if not hasattr(model, "classes_"):
        values = pd.DataFrame(model.predict(features))
        if values.shape[1] == 1:
            return values.set_axis(["prediction"], axis=1)
        return values.add_prefix("prediction_")
    classes = model.classes_
    last = model[-1] if isinstance(model, Pipeline) else model
    if hasattr(model, "predict_proba"):
        kind, scores = "probability", model.predict_proba(features)
    else:
        kind, scores = "score", model.decision_function(features)
    if not isinstance(last, MarginClassifier):
        predictions = model.predict(features)
    elif scores.ndim == 1:  # Its scores give its prediction, and they can be costly.
        predictions = classes[(scores > 0).astype(int)]
    else:
        predictions = classes[scores.argmax(axis=1)]
    names = [f"{kind}_{name}" for name in (classes[1:] if scores.ndim == 1 else classes)]
    results = pd.DataFrame(scores, columns=names).round(8)
    results.insert(0, "prediction", predictions.astype(object))
    return results
