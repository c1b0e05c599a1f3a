"""A table with new labels that favour a quantum kernel."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qkern.checks import check_count, check_memory
from qkern.circuits import FeatureMap
from qkern.data.writing import as_csv
from qkern.errors import InputError
from qkern.files import replacing
from qkern.reports.words import count, settings_text
from qkern.studies.contest.sampling import cap_rows
from qkern.studies.controls import PLANTED, plant_labels
from qkern.studies.families.base import Preparation
from qkern.studies.field.grid import Grid
from qkern.studies.field.maps import features_for, find_maps
from qkern.studies.options import FEW_FEATURES, check_limits
from qkern.workflows.prediction import Output
from qkern.workflows.tables import Source, blaming


@dataclass(frozen=True, kw_only=True)
class RelabelRequest:
    feature_map: FeatureMap
    setting: dict[str, Any]  # axes of a grid, where None takes the planted control's value
    n_features: int | None
    max_rows: int | None
    seed: int

    def __post_init__(self) -> None:
        check_count("The seed", self.seed, least=0)
        check_limits(self.n_features, self.max_rows)


def relabel_table(source: Source, request: RelabelRequest, out: Path | None) -> Output:
    """The features that a study would keep, in their own units, and the new labels.

    The other columns are left out, since under the new labels a study would choose among them anew.
    """
    if out is not None and out.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"{out}: the table is written as CSV, so name it with .csv.")
    if out is not None and out.exists():
        raise InputError(f"{out} exists. It is left as it is: choose another file.")
    examples = source.read()
    rows = cap_rows(examples, request.max_rows, np.random.default_rng(request.seed))
    check_memory(f"Relabelling {len(rows):,} rows", 64 * len(rows) ** 2)
    with blaming(source.data):
        n_features = features_for(request.feature_map, request.n_features, FEW_FEATURES)
        prepare = rows.preprocessor(n_features=n_features)
        X = prepare.fit_transform(rows.table, rows.y)
    (entry,) = find_maps(request.feature_map)
    usual = {name: value for name, value in PLANTED.items() if name in entry.given.get_params()}
    given = {name: value for name, value in request.setting.items() if value is not None}
    grid = Grid.read(usual | {"basis": "distance", "gamma": PLANTED["gamma"]} | given)
    grid.check_axes({entry.name: entry.given})
    template = entry.given.for_width(X.shape[1])
    (family,) = grid.families(
        template, Preparation(X.shape[1]), labels={}, seed=request.seed, regression=False
    )
    setting = family.labels | family.kernel_settings()[0]
    labels = plant_labels(family.quantum_kernel(0), X, request.seed)

    table = pd.DataFrame(prepare.encode(rows.table), columns=prepare.encoded_names())
    table.insert(table.shape[1], rows.label_name, labels, allow_duplicates=True)
    used = count(len(rows), "row")
    if len(rows) < len(examples):
        used += f" of {len(examples):,}, drawn at random,"
    note = (
        f"{used} and {count(X.shape[1], 'feature')}, with new labels in "
        f"{rows.label_name!r} that favour the {entry.title} at {settings_text(setting)}."
    )
    csv = as_csv(table.convert_dtypes())
    if out is None:
        return Output(csv, [*examples.notes, note])
    with replacing(out) as partial:
        partial.write_bytes(csv.encode())
    return Output("", [*examples.notes, note, f"Saved as {out}."])
