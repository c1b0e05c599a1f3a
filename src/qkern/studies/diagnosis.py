"""What Gram matrices say about a study's kernels, beyond their scores. None of it is optimised."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qkern.diagnostics import ClassicalFamily, Concentration, concentration
from qkern.diagnostics.spectrum import complexity_of, dimension_of, scaled_gram, spectrum
from qkern.engines import Embedding
from qkern.kernels import FidelityKernel, project
from qkern.studies.grid import Grid
from qkern.studies.shot_scores import ShotScores

DIAGNOSED_ROWS = 1000
SURVEYED_ROWS = 200
MOST_SURVEYED = 60  # Gram matrices
_LAMBDAS = (1e-3, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0)
_BINS = 50


@dataclass(frozen=True)
class Profile:
    """One kernel's Gram matrix, at trace N."""

    eigenvalues: list[float]
    dimension: float
    # Of the labels; with many classes, the mean of each against the rest. Its regularisation is the
    # one of the lowest bound on the test error, which is training error + sqrt(complexity / N).
    complexity: float
    training_error: float
    regularization: float


@dataclass(frozen=True)
class Diagnosis:
    """The recommended kernel beside the classical one that its geometric difference is from."""

    quantum: Profile
    classical: Profile
    concentration: Concentration  # of the overlaps, which are what a device estimates
    histogram: list[int]  # of those overlaps, in equal bins from 0 to 1
    shot_scores: ShotScores | None

    @staticmethod
    def from_json(fields: dict[str, Any]) -> Diagnosis:
        typed: dict[str, Any] = {side: Profile(**fields[side]) for side in ("quantum", "classical")}
        typed["concentration"] = Concentration(**fields["concentration"])
        typed["shot_scores"] = fields["shot_scores"] and ShotScores(**fields["shot_scores"])
        return Diagnosis(**fields | typed)


def diagnose(
    embedding: Embedding,
    size: int,
    quantum: np.ndarray,
    classical: np.ndarray,
    labels: np.ndarray,
    curve: ShotScores | None,
) -> Diagnosis:
    """From the embedded rows, the subsystem size, and both kernels' Gram matrices."""
    overlaps = project(embedding, None, [size])[0].gram("inner", "mean", 0).clip(0, 1)
    return Diagnosis(
        _profile(quantum, labels),
        _profile(classical, labels),
        concentration(overlaps, size if size < embedding.n_qubits else None),
        np.histogram(overlaps[np.triu_indices(len(embedding), 1)], _BINS, (0, 1))[0].tolist(),
        curve,
    )


def _profile(gram: np.ndarray, labels: np.ndarray) -> Profile:
    values, vectors = spectrum(scaled_gram("K", gram))
    if labels.dtype == float:
        signs = (labels - labels.mean()) / (labels.std() or 1.0)
    else:
        signs = np.where(np.unique(labels)[:, None] == labels, 1, -1)
    along, fits = np.atleast_2d(signs) @ vectors, []
    for ridge in _LAMBDAS:
        error = np.sqrt(np.mean((along * ridge / (values + ridge)) ** 2))
        fits.append((float(complexity_of(values, along, ridge).mean()), float(error), ridge))
    return Profile(
        [float(f"{value:.4g}") for value in values[::-1]],
        dimension_of(values),
        *min(fits, key=lambda fit: fit[1] + np.sqrt(fit[0] / len(values))),
    )


def survey(grid: Grid, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each setting, the geometric difference from the nearest classical kernel.

    It is NaN where it is not reliable, and in a large grid outside a random sample.
    """
    grams = grid.settings().iloc[:: len(grid.C)].reset_index(drop=True)
    chosen = grams.sample(min(len(grams), MOST_SURVEYED), random_state=rng)
    family, found = ClassicalFamily(X, survey=True), pd.Series(np.nan, grams.index)
    for _, sharing in chosen.groupby(list(grid.map_axes)):
        embedding = FidelityKernel(grid.feature_map(sharing.iloc[0])).embed(X)
        for index, setting in sharing.iterrows():
            difference = family.nearest(grid.kernel(setting).gram(embedding)).difference
            found[index] = difference.value if difference.reliable else np.nan
    return found.to_numpy().repeat(len(grid.C))
