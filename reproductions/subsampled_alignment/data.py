"""The three data sets, each as training and test rows with labels of 0 and 1."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml
from sklearn.decomposition import PCA

import qkern as qk

from .settings import SEED

COSET_EDGES = [(0, 2), (1, 4), (2, 3), (2, 5), (3, 4), (4, 6)]
SYNTHETIC_TRAINING_ROWS = 96
FASHION_ROWS = 2797, 524  # those of the paper's larger BRACS task
FASHION_ID, T_SHIRT, SHIRT = 40996, 0, 6


class Split(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def ad_hoc() -> Split:
    X, y = qk.make_ad_hoc(128, 2, gap=0.2, random_state=SEED)
    return _cut(X, y == 1, SYNTHETIC_TRAINING_ROWS)


def cosets(folder: Path | None) -> Split:
    """The published file, or without a folder generated rows on the same graph."""
    if folder is not None:
        return _cut(*_read(folder / "lce_graph7.csv", 14, "1"), SYNTHETIC_TRAINING_ROWS)
    X, y = qk.make_cosets(COSET_EDGES, 128, random_state=SEED)
    return _cut(X, y == 1, SYNTHETIC_TRAINING_ROWS)


def fashion(folder: Path | None) -> Split:
    """Shirts (1) against T-shirts, in ten whitened principal components of the training rows."""
    if folder is not None:
        train, test = (folder / f"fashion_pca10_{part}.csv" for part in ("train", "test"))
        return Split(*_read(train, 10, "shirt"), *_read(test, 10, "shirt"))
    try:
        pixels, garments = fetch_openml(data_id=FASHION_ID, as_frame=False, return_X_y=True)
    except Exception as error:  # HTTP, JSON, gzip and ARFF failures share no narrower base.
        raise qk.InputError(
            f"OpenML did not deliver data set {FASHION_ID} ({error}). Give a folder with --data."
        ) from error
    garments = garments.astype(int)
    wanted = np.flatnonzero(np.isin(garments, [T_SHIRT, SHIRT]))
    rows = np.random.default_rng(SEED).choice(wanted, sum(FASHION_ROWS), replace=False)
    X, y, X_test, y_test = _cut(pixels[rows] / 255, garments[rows] == SHIRT, FASHION_ROWS[0])
    pca = PCA(10, whiten=True, random_state=SEED).fit(X)
    return Split(pca.transform(X), y, pca.transform(X_test), y_test)


def _cut(X: np.ndarray, y: np.ndarray, training_rows: int) -> Split:
    y = y.astype(int)
    return Split(X[:training_rows], y[:training_rows], X[training_rows:], y[training_rows:])


def _read(path: Path, n_features: int, positive: str) -> tuple[np.ndarray, np.ndarray]:
    try:
        table = pd.read_csv(path, dtype=str)
        X, labels = table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1]
    except (OSError, ValueError) as error:
        raise qk.InputError(f"{path} cannot be read as numbers and a label: {error}") from error
    if X.shape[1] != n_features or labels.nunique() != 2 or positive not in set(labels):
        raise qk.InputError(
            f"{path} must have {n_features} features and then two labels, one of them {positive}."
        )
    return X, (labels == positive).to_numpy(int)
