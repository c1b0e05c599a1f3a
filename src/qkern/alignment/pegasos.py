"""Pegasos (Shalev-Shwartz et al.), and the kernel alignment that Gentinetta et al. build on it.

The decision is ``f(x; w) = sum_s y_s (k(x at w, x_s at w_s) + 1)``, over the rows s that violated
the margin when they were drawn. Each keeps the weights of its own step.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from qkern.alignment.optimizers import Optimizer, spsa_estimate
from qkern.compiled import one_blas_thread
from qkern.engines import Embedding
from qkern.kernels import QuantumKernel
from qkern.kernels.circuit_counts import CircuitCounts


@dataclass(frozen=True)
class PegasosFit:
    rows: np.ndarray  # of the support vectors
    row_weights: np.ndarray  # (support vectors, P)
    coef: np.ndarray
    weights: np.ndarray  # for new rows
    queries: int


class _Support:
    """The stored rows, embedded in blocks that merge as they reach one size.

    So a step meets a logarithmic number of blocks, and a row is embedded that many times in all.
    """

    def __init__(self, kernel: QuantumKernel, X: np.ndarray):
        self._kernel, self._X = kernel, X
        self._counts = CircuitCounts.of(kernel, X.shape[1])
        self._blocks: list[tuple[int, Embedding]] = []  # each with its first position
        self._positions: dict[tuple[int, bytes], int] = {}
        self.rows: list[int] = []
        self.weights: list[np.ndarray] = []
        self.coef = np.zeros(0)
        self.queries = 0

    def add(self, row: int, weights: np.ndarray, sign: float) -> None:
        position = self._positions.setdefault((row, weights.tobytes()), len(self.rows))
        if position < len(self.rows):
            self.coef[position] += sign
            return
        self.rows.append(row)
        self.weights.append(weights)
        self.coef = np.append(self.coef, sign)
        self.queries += self._counts.gram(1)
        first = len(self.rows) & (len(self.rows) - 1)  # the count without its lowest bit
        block = self._kernel.embed(self._X[self.rows[first:]], np.array(self.weights[first:]))
        self._blocks = [kept for kept in self._blocks if kept[0] < first] + [(first, block)]

    def decide(self, row: int, points: np.ndarray) -> np.ndarray:
        """The decision for one row, at each of the (points, P) weights."""
        if not self.rows:
            return np.zeros(len(points))
        self.queries += len(points) * self._counts.against(len(self.rows))
        new = self._kernel.embed(self._X[[row] * len(points)], points)
        gram = np.hstack([self._kernel.gram(new, block) for _, block in self._blocks])
        return (gram + 1) @ self.coef


def run_pegasos(
    kernel: QuantumKernel,
    X: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    C: float,
    steps: int,
    optimizer: Optimizer | None,
    rng: np.random.Generator,
) -> PegasosFit:
    """With an optimiser, each violation also takes one SPSA step on the row's hinge loss."""
    support, rule = _Support(kernel, X), optimizer and optimizer.new_rule()

    def hinge(row: int, step: int, points: np.ndarray) -> np.ndarray:
        return 1 - signs[row] * C / step * support.decide(row, points)

    with one_blas_thread():
        for step, row in enumerate(rng.integers(len(X), size=steps).tolist(), start=1):
            if hinge(row, step, weights[None])[0] <= 0:
                continue
            if optimizer and rule:
                losses = partial(hinge, row, step)
                _, gradient = spsa_estimate(losses, weights, optimizer.perturbation, rng)
                weights = weights - optimizer.rate((step - 1) / steps) * rule(gradient)
            support.add(row, weights, signs[row])
    rows, row_weights = np.array(support.rows), np.array(support.weights)
    return PegasosFit(rows, row_weights, support.coef * C / steps, weights, support.queries)
