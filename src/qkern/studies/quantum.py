"""The quantum side of a study: all the settings that share one feature map."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from qkern.circuits import FeatureMap
from qkern.diagnostics import ClassicalReferences
from qkern.engines import Shots
from qkern.kernels import FidelityKernel, project
from qkern.studies.grid import Grid
from qkern.studies.views import View

_ENTRIES_AT_ONCE = 2**20  # of Gram matrices that are kept for their geometric differences


def search_map(
    view: View,
    grid: Grid,
    feature_map: FeatureMap,
    shots: Shots | None,
    references: ClassicalReferences | None = None,
) -> np.ndarray:
    """A row for each setting: its held-out scores, then any geometric differences.

    Those are always of exact matrices, since noise alone inflates them a hundredfold.
    """
    exact = _grams(view, grid, feature_map, None)
    sampled = shots and view.score_svms(_grams(view, grid, feature_map, shots), grid.C, shift=True)
    if references is None:
        return view.score_svms(exact, grid.C) if sampled is None else sampled
    scores, differences = [], []
    while batch := list(islice(exact, max(1, _ENTRIES_AT_ONCE // len(view.X) ** 2))):
        differences.append(references.differences(batch).repeat(len(grid.C), axis=0))
        if sampled is None:
            scores.append(view.score_svms(batch, grid.C))
    return np.hstack([np.vstack(scores) if sampled is None else sampled, np.vstack(differences)])


def _grams(
    view: View, grid: Grid, feature_map: FeatureMap, shots: Shots | None
) -> Iterator[np.ndarray]:
    embedding = FidelityKernel(feature_map, engine=shots or "auto").embed(view.X)
    projections = project(embedding, None, grid.subsystem_size)
    while projections:
        projection = projections.pop(0)
        for variant in grid.variants():
            gram = projection.gram(*variant)
            if variant.basis == "inner":
                gram /= gram.diagonal()[: view.n_train].mean()
            yield gram
