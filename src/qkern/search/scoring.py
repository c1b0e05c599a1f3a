"""The loss by which a search compares circuits: how unlikely the labels are under each kernel.

It is the negative log marginal likelihood of a Gaussian process with the covariance s (K + noise),
at the best s. Unlike a training score it does not reward a kernel that could fit any labels, and
unlike cross-validation it takes one factoring. For n rows, and targets Y of c columns and norm 1,

    loss = c / 2 * (n log tr(Y^T (K + noise)^-1 Y) + log det(K + noise)).

It is zero for a kernel under which no two rows look alike, and lower is better.
"""

from collections.abc import Sequence
from itertools import chain
from math import ceil

import numpy as np

from qkern.compiled import entry, in_threads
from qkern.engines.statevector.batch import Repertoire
from qkern.limits import cores
from qkern.search.space import Circuit, Space

NOISE = 0.4
_STEPS_WORTH_A_CALL = 1_000_000
_ENTRIES_AT_ONCE = 2**19  # of Gram matrices, which then stay in the cache


class Scorer:
    """Scores a space's circuits on standardised rows ``X``, with ``targets`` of (rows, c)."""

    def __init__(self, space: Space, X: np.ndarray, targets: np.ndarray, parallel: bool = False):
        self._space, self._targets, self._parallel = space, targets, parallel
        self._repertoire = Repertoire(space.placements, space.n_qubits)
        self._factors = np.vstack([X.T, np.ones(len(X))])  # `NO_FEATURE` picks the row of ones.

    def losses(self, circuits: Sequence[Circuit], rows: np.ndarray) -> np.ndarray:
        """Each circuit's loss on some of the rows. It does not depend on the number of threads."""
        targets = self._targets[rows] - self._targets[rows].mean(axis=0)
        losses, norm = np.zeros(len(circuits)), np.linalg.norm(targets)
        if norm == 0:  # All the targets are equal, so these rows cannot tell circuits apart.
            return losses
        steps = len(circuits) * len(rows) ** 2 * (len(rows) + 2**self._space.n_qubits) // 16
        # A call costs as much as a small circuit, so there are as few as cores and memory allow.
        calls = max(1, min(steps // _STEPS_WORTH_A_CALL, cores() if self._parallel else 1))
        size = max(1, min(ceil(len(circuits) / calls), _ENTRIES_AT_ONCE // len(rows) ** 2))
        parts = [slice(start, start + size) for start in range(0, len(circuits), size)]

        def score(start: int, stop: int) -> None:
            for part in parts[start:stop]:
                _likelihoods(self.grams(circuits[part], rows), targets / norm, losses[part])

        if self._parallel:
            in_threads(score, len(parts), steps)
        else:
            score(0, len(parts))
        return losses

    def grams(self, circuits: Sequence[Circuit], rows: np.ndarray) -> np.ndarray:
        """The circuits' Gram matrices on some of the rows, (circuits, rows, rows)."""
        fields = chain.from_iterable(chain.from_iterable(circuits))
        genes = np.fromiter(fields, float).reshape(-1, 4)
        placements, _, firsts, seconds = genes.T.astype(int)
        factors = self._factors[:, rows]
        angles = genes[:, 1, None] * factors[firsts] * factors[seconds]
        return self._repertoire.fidelities(placements, angles, list(map(len, circuits)))


@entry
def _likelihoods(grams: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
    """With the targets as a border of the matrix, its Cholesky factor L ends in (L^-1 Y)^T."""
    n, columns = targets.shape
    bordered = np.zeros((n + columns, n + columns), np.float32)
    for c in range(columns):
        bordered[n + c, n + c] = 2 / NOISE  # keeps the matrix positive definite
        for i in range(n):
            bordered[n + c, i] = bordered[i, n + c] = targets[i, c]
    for k in range(len(grams)):
        for i in range(n):
            for j in range(n):
                bordered[i, j] = grams[k, i, j]
            bordered[i, i] += NOISE
        factor = np.linalg.cholesky(bordered)
        misfit, half_log_determinant = 0.0, 0.0
        for i in range(n):
            half_log_determinant += np.log(factor[i, i])
            for c in range(columns):
                misfit += factor[n + c, i] ** 2
        out[k] = columns * (n / 2 * np.log(misfit) + half_log_determinant)
