"""The classical kernel that is geometrically nearest to a quantum one."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qkern.diagnostics.geometry import GeometricDifference, difference_from
from qkern.diagnostics.spectrum import scaled_gram, spectrum
from qkern.kernels import ClassicalGrams

_STEP = 10**0.5
_FURTHEST = 12  # steps from gamma = 1 / features


@dataclass(frozen=True)
class NearestKernel:
    kernel: str
    gamma: float | None
    difference: GeometricDifference

    @property
    def rank(self) -> tuple[bool, float]:
        return not self.difference.reliable, self.difference.value


class ClassicalFamily:
    """The classical kernels on some rows, to which a quantum kernel is compared.

    ``survey`` is for comparing many quantum kernels. Each classical one is then factored only once,
    and differences are found to about three digits.

    The sigmoid kernel takes no part, since it is not positive semi-definite.
    """

    def __init__(self, X: np.ndarray, survey: bool = False):
        self._grams, self._centre = ClassicalGrams(X, X), 1 / X.shape[1]
        self._spectrum = lru_cache(None if survey else 0)(self._factor)
        self._tol = 1e-3 if survey else 1e-10

    def gram(self, kernel: str, gamma: float | None) -> np.ndarray:
        return self._grams.gram(kernel, gamma or self._centre)

    def nearest(self, K_quantum: np.ndarray) -> NearestKernel:
        """The smallest reliable geometric difference, over the kernels and their gamma.

        One classical kernel that comes close is enough to rule out an advantage.
        """
        quantum = scaled_gram("K_quantum", K_quantum)
        found = [self._search(kernel, quantum) for kernel in ("rbf", "laplacian")]
        # Once they are scaled to trace N, these two do not depend on gamma.
        found += [self._measure(kernel, None, quantum) for kernel in ("linear", "polynomial")]
        return min(found, key=lambda candidate: candidate.rank)

    def _search(self, kernel: str, quantum: np.ndarray) -> NearestKernel:
        def measure(step: int) -> NearestKernel:
            return self._measure(kernel, self._centre * _STEP**step, quantum)

        found = {step: measure(step) for step in (-1, 0, 1)}
        while True:
            best = min(found, key=lambda step: found[step].rank)
            # Only a larger gamma, which conditions the matrix better, can make the result reliable.
            edge = best if found[best].difference.reliable else max(found)
            if min(found) < edge < max(found) or abs(edge) == _FURTHEST:
                return found[best]
            step = edge + (1 if edge == max(found) else -1)
            found[step] = measure(step)

    def _measure(self, kernel: str, gamma: float | None, quantum: np.ndarray) -> NearestKernel:
        values, vectors = self._spectrum(kernel, gamma)
        difference = difference_from(values, vectors, quantum, regularization="auto", tol=self._tol)
        return NearestKernel(kernel, gamma, difference)

    def _factor(self, kernel: str, gamma: float | None) -> tuple[np.ndarray, np.ndarray]:
        return spectrum(scaled_gram("K_classical", self.gram(kernel, gamma)))
