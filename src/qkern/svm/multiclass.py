"""One-against-one classification, over a path of C."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from qkern.svm.dual import solve_path


@dataclass(frozen=True)
class Path:
    """Fitted SVMs: one for each pair of classes and each C. Positive favours the first class."""

    coef: np.ndarray  # (pairs, C, rows of the Gram matrix)
    intercept: np.ndarray  # (pairs, C)
    converged: bool

    def margins(self, K: np.ndarray) -> np.ndarray:
        """Decision values, (pairs, C, new rows), from ``K`` of shape (rows, new rows)."""
        return self.coef @ K + self.intercept[..., None]


class TrainingSet:
    """Labelled rows, split into pairs of classes once, to be fitted on many Gram matrices.

    Parameters
    ----------
    labels : (n,) array of 0 ... classes - 1, each of which occurs
    weights : (n,) array of positive factors on C
    rows : (n,) array, the rows' positions in the Gram matrices; by default the first n
    """

    def __init__(self, labels: np.ndarray, weights: np.ndarray, rows: np.ndarray | None = None):
        positions = np.arange(len(labels)) if rows is None else rows
        self._pairs = []
        for first, second in combinations(range(labels.max() + 1), 2):
            chosen = (labels == first) | (labels == second)
            signs = np.where(labels[chosen] == first, 1.0, -1.0)
            self._pairs.append(
                (positions[chosen].astype(np.uint32), signs, signs * weights[chosen])
            )

    def fit(self, K: np.ndarray, Cs: np.ndarray, tol: float = 1e-6, convex: bool = True) -> Path:
        """Solve at each of the rising ``Cs``, until no KKT condition is off by more than ``tol``.

        ``convex`` promises that ``K`` is positive semi-definite, which allows warm starts.
        """
        K = np.ascontiguousarray(K, dtype=float)
        coef = np.zeros((len(self._pairs), len(Cs), len(K)))
        intercept = np.empty(coef.shape[:2])
        converged = [
            solve_path(K, *pair, Cs, tol, convex, coef[p], intercept[p])
            for p, pair in enumerate(self._pairs)
        ]
        return Path(coef, intercept, all(converged))


def class_scores(margins: np.ndarray, n_classes: int) -> np.ndarray:
    """Turn margins of shape (pairs, ...) into scores of shape (..., classes). The highest wins.

    With two classes the scores are the margin and its negative. With more, as in scikit-learn,
    they are the votes, plus the summed margins squeezed into (-1/3, 1/3) to settle ties.
    """
    if n_classes == 2:
        return np.stack([margins[0], -margins[0]], axis=-1)
    firsts, seconds = (np.eye(n_classes)[side] for side in np.triu_indices(n_classes, 1))
    by_pair, sides = margins.reshape(len(margins), -1).T, firsts - seconds
    votes, total = (by_pair >= 0) @ sides + seconds.sum(axis=0), by_pair @ sides
    return (votes + total / (3 * (np.abs(total) + 1))).reshape(*margins.shape[1:], n_classes)


def pair_margins(scores: np.ndarray) -> np.ndarray:
    """From (models, rows, classes) scores, such as log probabilities, to each pair's difference."""
    first, second = np.triu_indices(scores.shape[-1], 1)
    return np.moveaxis(scores[..., first] - scores[..., second], -1, 0)
