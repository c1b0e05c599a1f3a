"""Which rows a study uses, and how it deals them into folds."""

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from qkern.data.examples import Examples
from qkern.errors import InputError

N_FOLDS = 5
_RARE = 5 * N_FOLDS  # A cap leaves a class this many rows, if it has them.
_TRIES = 20
_LEAST_REGRESSED = 4 * N_FOLDS


def cap_rows(
    examples: Examples, most: int | None, rng: np.random.Generator, *, evenly: bool = False
) -> Examples:
    """A random sample that does not starve a rare class.

    It keeps the classes' proportions, or it takes from them as ``evenly`` as their sizes allow,
    which measures a rare class best.
    """
    if most is None or len(examples) <= most:
        return examples
    counts = np.bincount(examples.labels)
    shares = _shares(counts, most, evenly)
    return examples.sample(np.maximum(shares, np.minimum(counts, _RARE)), rng)


def some_rows(
    labels: np.ndarray, most: int, rng: np.random.Generator, *, evenly: bool
) -> np.ndarray:
    """The positions of such a sample, where a budget forbids even one row more than the most."""
    if len(labels) <= most:
        return np.arange(len(labels))
    counts = np.bincount(labels)
    shares = np.maximum(_shares(counts, most, evenly), counts > 0)
    while shares.sum() > most:
        shares[shares.argmax()] -= 1
    chosen = [
        rng.permutation(np.flatnonzero(labels == label))[:share]
        for label, share in enumerate(shares)
    ]
    return np.sort(np.concatenate(chosen))


def _shares(counts: np.ndarray, total: int, evenly: bool) -> np.ndarray:
    """How many rows each class gives to a sample."""
    shares = np.diff(np.round(np.cumsum([0, *counts]) * total / counts.sum())).astype(int)
    if evenly:
        for done, label in enumerate(np.argsort(counts, kind="stable")):
            shares[label] = min(counts[label], total // (len(counts) - done))
            total -= shares[label]
    return shares


def draw_folds(
    examples: Examples, clusters: np.ndarray, repeats: int, rng: np.random.Generator
) -> list[list[np.ndarray]]:
    """For each repeat, the rows of each fold. Every fold has every class, and parts no cluster."""
    if examples.is_numeric and len(examples) < _LEAST_REGRESSED:
        raise InputError(
            f"Too few rows: a regression needs {_LEAST_REGRESSED}, and there are {len(examples)}."
        )
    for label, name in enumerate(examples.classes.tolist()):
        rows = clusters[examples.labels == label]
        if (count := len(set(rows))) < N_FOLDS:
            unit = "distinct rows" if examples.groups is None else "separate groups"
            if examples.is_numeric:
                raise InputError(
                    f"Too few rows: cross-validation needs {N_FOLDS * len(examples.classes)} "
                    f"{unit} across the range of {examples.label_name!r}, and there are "
                    f"{len(set(clusters))}."
                )
            problem = (
                f"Too few rows: cross-validation needs {N_FOLDS} {unit} of each class, and class "
                f"{name!r} of {examples.label_name!r} has {count}."
            )
            if examples.groups is None and count < len(rows):
                problem += " Copies of a row count as one."
            if examples.classes.dtype.kind == "i" and len(examples.classes) > 5:
                problem += " If the label is a quantity, use --metric r2."
            raise InputError(problem)
    drawn = [_draw(examples, clusters, rng) for _ in range(repeats)]
    if examples.is_numeric and not all(
        np.ptp(examples.y[rows]) for folds in drawn for rows in folds
    ):
        raise InputError(
            f"The label {examples.label_name!r} has one value in nearly all rows, so that R² is "
            "undefined on some folds. Study it as classes, such as zero and not zero."
        )
    return drawn


def _draw(examples: Examples, clusters: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    labels = examples.labels
    for _ in range(_TRIES):
        splitter = StratifiedGroupKFold(N_FOLDS, shuffle=True, random_state=rng.integers(2**31))
        folds = [rows for _, rows in splitter.split(labels, labels, clusters)]
        is_even = max(map(len, folds)) <= len(labels) / 2
        if is_even and all(len(set(labels[rows])) == len(examples.classes) for rows in folds):
            return folds
    raise InputError(
        f"The groups are too few or too uneven to make {N_FOLDS} folds that each hold every class "
        "and at most half of the rows."
    )
