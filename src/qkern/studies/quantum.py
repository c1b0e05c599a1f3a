"""The quantum side of a study: all the settings that share one feature map."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from qkern.circuits import FeatureMap
from qkern.diagnostics import ClassicalReferences
from qkern.kernels import FidelityKernel, project
from qkern.studies.grid import Grid
from qkern.studies.views import View

_ENTRIES_AT_ONCE = 2**20  # of Gram matrices that are kept for their geometric differences


def search_map(
    view: View, grid: Grid, feature_map: FeatureMap, references: ClassicalReferences | None = None
) -> np.ndarray:
    """A row for each setting: its held-out scores, then any geometric differences."""
    grams = _grams(view, grid, feature_map)
    if references is None:
        return view.score_svms(grams, grid.C)
    parts = []
    while batch := list(islice(grams, max(1, _ENTRIES_AT_ONCE // len(view.X) ** 2))):
        differences = references.differences(batch).repeat(len(grid.C), axis=0)
        parts.append(np.hstack([view.score_svms(batch, grid.C), differences]))
    return np.vstack(parts)


def _grams(view: View, grid: Grid, feature_map: FeatureMap) -> Iterator[np.ndarray]:
    embedding = FidelityKernel(feature_map).embed(view.X)
    projections = project(embedding, None, grid.subsystem_size)
    while projections:
        projection = projections.pop(0)
        for variant in grid.variants():
            gram = projection.gram(*variant)
            if variant.basis == "inner":
                gram /= gram.diagonal()[: view.n_train].mean()
            yield gram
