"""The studies behind the paper's figures and tables."""

import sys
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import rbf_kernel

import qkern as qk

from .data import FASHION, PHONEME, Data

FULL_GRID = {
    "time": 2.0 ** np.arange(-6, 7),
    "trotter_steps": [1, 3, 9, 27, 81],
    "subsystem_size": "all",
    "basis": ["inner", "inner_normalized", "distance"],
    "gamma": 10.0 ** np.arange(-3, 3.5, 0.5),
}
MAIN_BASES = ["inner", "distance"]

# The paper's figures appear to turn by half the angle of its Eq. 2. So wherever a result depends on
# the time, it is taken at both of these factors.
ANGLES = {"t": 1.0, "t/2": 0.5}
REDUCED_TIMES = np.array([1 / 8, 1 / 4, 1 / 2, 1])
RELABELLED = list(product(("mean", "sum"), (32.0, 0.5), (1, 4, 6)))  # Tables III and V
RELABELLED_ROWS = 200


@dataclass(frozen=True)
class Results:
    main: dict[int, qk.StudyResult]
    variants: dict[tuple[int, str], qk.StudyResult]  # Appendix C, by data set and "A" or "B"
    orders: dict[int, qk.StudyResult]  # Appendix D
    seeds: dict[int, qk.StudyResult]  # several Haar states, on a coarser grid
    summed: qk.StudyResult  # Appendix E: phoneme at alpha = 1
    relabelled: pd.DataFrame  # a row for each of Tables III and V at each angle
    shifted: dict[tuple[str, float], qk.StudyResult]  # of those, Fig. 10's by angle and time


def run(data: dict[int, Data], grid: dict[str, Any], seeds: int, jobs: int) -> Results:
    def study(title: str, rows: Data, axes: dict[str, Any], **options: Any) -> qk.StudyResult:
        print(title, file=sys.stderr)
        return qk.study(*rows, None, axes, "paper", n_jobs=jobs, progress=False, **options)

    main = {
        n: study(f"Data set {n}", rows, grid | {"random_state": list(range(seeds))})
        for n, rows in data.items()
    }
    grid = grid | {"basis": MAIN_BASES}
    variants = {
        (n, "A"): study(f"Variant A of {n}", rows, grid, preprocessing="uncorrelated")
        for n, rows in data.items()
        if _kept(rows, preprocessing="uncorrelated") != _kept(rows)
    }
    if FASHION in data:
        variants[FASHION, "B"] = study("Variant B", data[FASHION], grid, preprocessing="pca")
    permuted = {"time": [REDUCED_TIMES[0] / 2, *REDUCED_TIMES], "feature_order": "all"}
    orders = {n: study(f"Orders of {n}", rows, permuted, n_features=3) for n, rows in data.items()}
    coarse = {
        "time": grid["time"][::3],
        "trotter_steps": [1, 9],
        "subsystem_size": [1, "n"],
        "gamma": grid["gamma"][::3],
        "random_state": [0, 1, 2],
    }
    haar = {n: study(f"Haar states of {n}", rows, coarse) for n, rows in data.items()}
    summed = study("Phoneme at alpha = 1", data[PHONEME], grid | {"alpha": "sum"})

    X, rows, shifted = _prepared(*data[PHONEME]), [], {}
    for (angle, factor), (alpha, time, size) in product(ANGLES.items(), RELABELLED):
        # The labels come from another Haar state than any that the search tries.
        feature_map = qk.HamiltonianEvolution(factor * time, random_state=seeds)
        gram = qk.ProjectedKernel(feature_map, size, alpha=alpha)(X)
        found = study(
            f"Relabelled at {angle} = {factor * time:g}, K = {size}, alpha = {alpha}",
            (X, qk.relabel(rbf_kernel(X), gram, random_state=0)),
            grid | {"alpha": alpha},
            preprocessing="none",
        )
        g = qk.geometric_difference(rbf_kernel(X), gram, regularization=None).value
        scores = found.summary.classical_score, found.summary.quantum_score
        rows.append((angle, alpha, time, size, *scores, scores[1] - scores[0], g))
        if (alpha, size) == ("mean", 6):
            shifted[angle, time] = found
    columns = ["angle", "alpha", "t", "K", "classical", "quantum", "separation", "g"]
    return Results(
        main, variants, orders, haar, summed, pd.DataFrame(rows, columns=columns), shifted
    )


def _kept(rows: Data, **options: Any) -> list[str]:
    one_setting = {"time": 1, "basis": "inner", "C": 1}
    found = qk.study(*rows, None, one_setting, "paper", progress=False, **options)
    return found.summary.data.features


def _prepared(X: pd.DataFrame, y: pd.Series) -> np.ndarray:
    """Distinct rows, as many of each class, prepared as the paper's protocol does."""
    rows = X.drop_duplicates().groupby(y).sample(RELABELLED_ROWS // 2, random_state=0)
    return qk.Preprocessor(5, best_first=True, clip=False).fit_transform(rows, y[rows.index])
