"""Pegasos (Shalev-Shwartz et al.), and the kernel alignment that Gentinetta et al. build on it.

The decision is ``f(x; w) = sum_s y_s (k(x at w, x_s at w_s) + 1)``, over the rows s that violated
the margin when they were drawn. Each keeps the weights of its own step.
"""

from array import array
from dataclasses import dataclass
from functools import partial

import numpy as np

from qkern.alignment.optimizers import Optimizer, spsa_estimate
from qkern.compiled import one_blas_thread
from qkern.engines import Embedding, Mixture
from qkern.kernels import FidelityKernel, QuantumKernel
from qkern.kernels.circuit_counts import CircuitCounts

_MIXED_AT_ONCE = 32  # Fewer rows wait, since each addition to a mixture passes over all of it.


@dataclass(frozen=True)
class PegasosFit:
    rows: np.ndarray  # positions of the support vectors
    row_weights: np.ndarray  # (support vectors, P)
    coef: np.ndarray
    weights: np.ndarray  # for new rows
    queries: int


class _Terms:
    """Distinct pairs of a row and its weights, each with the sum of its signs."""

    def __init__(self) -> None:
        self.rows: list[int] = []
        self.weights: list[np.ndarray] = []
        self._positions: dict[tuple[int, bytes], int] = {}
        self._coef = array("d")  # Unlike a NumPy array, this grows in place.

    @property
    def coef(self) -> np.ndarray:
        return np.array(self._coef)

    def add(self, row: int, weights: np.ndarray, sign: float) -> bool:
        """Add a sign to a pair, and return whether that pair is new."""
        position = self._positions.setdefault((row, weights.tobytes()), len(self.rows))
        if is_new := position == len(self.rows):
            self.rows.append(row)
            self.weights.append(weights)
            self._coef.append(0.0)
        self._coef[position] += sign
        return is_new


class _KernelSum:
    """``sum_s coef_s k(x, x_s at w_s)``, as its terms arrive.

    Terms are embedded in blocks that merge as they reach one size. So a step meets a logarithmic
    number of blocks, and a row is embedded that many times in all. A sum of fidelities is linear
    in the terms' projectors, so where the engine offers a mixture, full blocks move into that.
    """

    def __init__(self, kernel: QuantumKernel, X: np.ndarray):
        self._kernel, self._X = kernel, X
        self._terms = _Terms()  # those outside the mixture
        self._blocks: list[tuple[int, Embedding]] = []  # (first position, block)
        self._mixture: Mixture | None = None

    def add(self, row: int, weights: np.ndarray, sign: float) -> None:
        terms = self._terms
        if not terms.add(row, weights, sign):
            return
        first = len(terms.rows) & (len(terms.rows) - 1)  # the count without its lowest bit
        block = self._kernel.embed(self._X[terms.rows[first:]], np.array(terms.weights[first:]))
        self._blocks = [kept for kept in self._blocks if kept[0] < first] + [(first, block)]
        is_one_full_block = first == 0 and len(terms.rows) >= _MIXED_AT_ONCE
        if not (is_one_full_block and isinstance(self._kernel, FidelityKernel)):
            return
        if self._mixture is None:
            self._mixture = block.mixture(terms.coef)
        else:
            self._mixture.add(block, terms.coef)
        if self._mixture is not None:
            self._terms, self._blocks = _Terms(), []

    def at(self, row: int, points: np.ndarray) -> np.ndarray:
        """The sum for one row, at each of the (points, P) weights."""
        new = self._kernel.embed(self._X[[row] * len(points)], points)
        total = np.zeros(len(points)) if self._mixture is None else self._mixture.overlaps(new)
        if self._blocks:
            grams = [self._kernel.gram(new, block) for _, block in self._blocks]
            total += np.hstack(grams) @ self._terms.coef
        return total


class _Support:
    """The stored rows, their decision, and the circuits that a device would spend on it."""

    def __init__(self, kernel: QuantumKernel, X: np.ndarray):
        self._counts = CircuitCounts.of(kernel, X.shape[1])
        self._sum, self._offset = _KernelSum(kernel, X), 0.0
        self.terms = _Terms()
        self.queries = 0

    def add(self, row: int, weights: np.ndarray, sign: float) -> None:
        if self.terms.add(row, weights, sign):
            self.queries += self._counts.gram(1)
        self._sum.add(row, weights, sign)
        self._offset += sign

    def decide(self, row: int, points: np.ndarray) -> np.ndarray:
        """The decision for one row, at each of the (points, P) weights."""
        if not self.terms.rows:
            return np.zeros(len(points))
        self.queries += len(points) * self._counts.against(len(self.terms.rows))
        return self._sum.at(row, points) + self._offset


def run_pegasos(
    kernel: QuantumKernel,
    X: np.ndarray,
    signs: np.ndarray,
    *,
    weights: np.ndarray,
    C: float,
    steps: int,
    optimizer: Optimizer | None,
    rng: np.random.Generator,
) -> PegasosFit:
    """Fit the SVM. With an optimiser, each violation also takes an SPSA step on its hinge loss."""
    support = _Support(kernel, X)
    rule = optimizer.new_rule() if optimizer else None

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
    return PegasosFit(
        rows=np.array(support.terms.rows),
        row_weights=np.array(support.terms.weights),
        coef=support.terms.coef * C / steps,
        weights=weights,
        queries=support.queries,
    )
