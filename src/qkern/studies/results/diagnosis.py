"""The records of a study's diagnosis, as they are stored in ``diagnosis.json``."""

from dataclasses import dataclass

import numpy as np

from qkern.diagnostics import Concentration
from qkern.diagnostics.spectrum import complexity_of, dimension_of, scaled_gram, spectrum

_LAMBDAS = (1e-3, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0)


@dataclass(frozen=True)
class Profile:
    """One kernel's Gram matrix, at trace N."""

    eigenvalues: list[float]
    dimension: float
    # The labels' model complexity. With many classes, it is the mean over each class
    # against the rest. Its regularisation is the one that gives the lowest bound on the test error,
    # which is training error + sqrt(complexity / N).
    complexity: float
    training_error: float
    regularization: float


@dataclass(frozen=True)
class ShotScores:
    """The quantum score against the number of shots."""

    rows: int
    shots: list[int]
    scores: list[float]
    exact: float
    held_out: bool = False  # If so, `exact` is a held-out score, and the others follow from it.


@dataclass(frozen=True)
class Diagnosis:
    """The recommended kernel beside the classical one that its geometric difference is from."""

    quantum: Profile
    classical: Profile
    concentration: Concentration  # of the overlaps, which a device estimates
    histogram: list[int]  # of those overlaps, in equal bins from 0 to 1
    shot_scores: ShotScores | None


def profile(gram: np.ndarray, labels: np.ndarray) -> Profile:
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
