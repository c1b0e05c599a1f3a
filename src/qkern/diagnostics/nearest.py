"""The classical kernel that is geometrically nearest to a quantum one."""

from dataclasses import dataclass

import numpy as np

from qkern.diagnostics.geometry import GeometricDifference, geometric_difference
from qkern.kernels import ClassicalGrams

_STEP = 10**0.5
_FURTHEST = 12  # steps from gamma = 1 / D


@dataclass(frozen=True)
class NearestKernel:
    kernel: str
    gamma: float | None
    difference: GeometricDifference

    @property
    def rank(self) -> tuple[bool, float]:
        return not self.difference.reliable, self.difference.value


def nearest_classical_kernel(X: np.ndarray, K_quantum: np.ndarray) -> NearestKernel:
    """The smallest reliable geometric difference, over classical kernels and their gamma.

    One classical kernel that comes close is enough to rule out an advantage. The sigmoid kernel
    takes no part, since it is not positive semi-definite.
    """
    grams, centre = ClassicalGrams(X, X), 1 / X.shape[1]

    def measure(kernel: str, gamma: float | None) -> NearestKernel:
        gram = grams.gram(kernel, gamma or centre)
        return NearestKernel(kernel, gamma, geometric_difference(gram, K_quantum))

    def search(kernel: str) -> NearestKernel:
        found = {step: measure(kernel, centre * _STEP**step) for step in (-1, 0, 1)}
        while True:
            best = min(found, key=lambda step: found[step].rank)
            # Only a larger gamma, which conditions the matrix better, can make the result reliable.
            edge = best if found[best].difference.reliable else max(found)
            if min(found) < edge < max(found) or abs(edge) == _FURTHEST:
                return found[best]
            step = edge + (1 if edge == max(found) else -1)
            found[step] = measure(kernel, centre * _STEP**step)

    # Scaled to trace N, these two do not depend on gamma.
    fixed = [measure("linear", None), measure("polynomial", None)]
    return min([search("rbf"), search("laplacian"), *fixed], key=lambda found: found.rank)
