"""Trees that were kept, as plain arrays."""

from functools import partial
from typing import NamedTuple

import numpy as np

from qkern.compiled import entry, in_threads

_ROWS_AT_ONCE = 256  # They pass through each tree together, while that is in the cache.


class Ensemble(NamedTuple):
    """A row's value is ``start`` plus one leaf of each tree. The first nodes are the roots."""

    n_trees: int
    #: Each node's feature and its left child, which the right one follows. A leaf has the feature
    #: -1, and its place among the ``leaves``.
    nodes: np.ndarray
    thresholds: np.ndarray  # A value up to its node's goes left.
    leaves: np.ndarray  # (leaves, outputs)
    start: np.ndarray

    def values(self, X: np.ndarray) -> np.ndarray:
        if not self._is_sound(X.shape[1]):
            raise ValueError("The trees' nodes do not fit together.")
        out = np.tile(self.start.astype(float), (len(X), 1))
        work = partial(_walk, self.n_trees, self.nodes, self.thresholds, self.leaves, X, out)
        in_threads(work, len(X), steps=10 * len(X) * self.n_trees)
        return out

    def _is_sound(self, n_features: int) -> bool:
        """The arrays may come from a file, and compiled code would read past them, or never end."""
        (features, children), count = self.nodes.T, len(self.nodes)
        is_split = features >= 0
        lowest = np.where(is_split, np.arange(count) + 1, 0)
        highest = np.where(is_split, count - 2, len(self.leaves) - 1)
        return (
            0 <= self.n_trees <= count
            and self.thresholds.shape == (count,)
            and self.leaves.shape[1:] == self.start.shape
            and bool(((features < n_features) & (lowest <= children) & (children <= highest)).all())
        )


@entry
def _walk(
    n_trees: int,
    nodes: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    X: np.ndarray,
    out: np.ndarray,
    first: int,
    stop: int,
) -> None:
    for start in range(first, stop, _ROWS_AT_ONCE):
        for root in range(n_trees):
            for row in range(start, min(start + _ROWS_AT_ONCE, stop)):
                node = root
                while nodes[node, 0] >= 0:
                    node = nodes[node, 1] + (X[row, nodes[node, 0]] > thresholds[node])
                for k in range(out.shape[1]):
                    out[row, k] += leaves[nodes[node, 1], k]
