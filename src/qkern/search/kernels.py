"""From training rows to the kernels that a search finds on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import helmert

from qkern.circuits import ImportedMap
from qkern.circuits.feature_maps import Pairs
from qkern.compiled import one_blas_thread
from qkern.data.labels import encode_labels, standardised
from qkern.search.evolution import evolve
from qkern.search.scoring import Scorer
from qkern.search.space import Space

DEFAULT_QUBITS = 6


class Found(NamedTuple):
    feature_map: ImportedMap
    loss: float  # on the rows that the map was chosen on
    features: tuple[int, ...]  # the columns that the map reads


def find_maps(
    X: np.ndarray,
    y: ArrayLike,
    numeric: bool,
    evaluations: int,
    rng: np.random.Generator,
    *,
    n_qubits: int = DEFAULT_QUBITS,
    edges: Pairs | None = None,
    parallel: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> list[Found]:
    """The finalists of a search, with the best first. Their maps take ``X`` in its own units."""
    mean, deviation = X.mean(axis=0), X.std(axis=0)
    deviation[np.ptp(X, axis=0) == 0] = 1.0
    targets, strata = as_targets(y, len(X), numeric)
    space = Space(X.shape[1], n_qubits, edges)
    scorer = Scorer(space, (X - mean) / deviation, targets, parallel=parallel)
    with one_blas_thread():
        finalists = evolve(space, scorer, strata, evaluations=evaluations, rng=rng, advance=advance)
    return [
        Found(
            feature_map=space.feature_map(circuit, mean, deviation),
            loss=loss,
            features=tuple(sorted({feature for gene in circuit for feature in gene.features})),
        )
        for loss, circuit in finalists
    ]


def as_targets(y: ArrayLike, n_rows: int, numeric: bool) -> tuple[np.ndarray, np.ndarray]:
    """Columns to regress on, and each row's stratum. Classes become the corners of a simplex."""
    if numeric:
        return standardised(y, n_rows)[:, None], np.zeros(n_rows, int)
    classes, labels = encode_labels(y, n_rows)
    return helmert(len(classes)).T[labels], labels
