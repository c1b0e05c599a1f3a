"""The loss on sub-samples, as a function of the weights, with a count of its circuits."""

import numpy as np

from qkern.alignment.losses import Loss
from qkern.kernels import QuantumKernel
from qkern.kernels.circuit_counts import CircuitCounts


class Objective:
    """The mean loss over ``batches`` of rows, an array of shape (sub-samples, size)."""

    def __init__(self, kernel: QuantumKernel, X: np.ndarray, labels: np.ndarray, loss: Loss):
        self._kernel, self._X, self._labels, self._loss = kernel, X, labels, loss
        self.counts = CircuitCounts.of(kernel, X.shape[1])
        self.queries = 0

    def values(self, batches: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The loss at each of the (points, P) weights."""
        return self.values_from(batches, self.grams(batches, points))

    def grams(self, batches: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The sub-kernels at each of the (points, P) weights, all on the same rows and in one job.

        Their shape is (points, sub-samples, size, size).
        """
        rows, size = np.tile(batches, (len(points), 1)), batches.shape[1]
        weights = points[0] if len(points) == 1 else points.repeat(batches.size, axis=0)
        parts = self._kernel.embed(self._X[rows.ravel()], weights).split(size)
        self.queries += len(rows) * self.counts.gram(size)
        grams = [self._kernel.gram(part) for part in parts]
        return np.reshape(grams, (len(points), -1, size, size))

    def values_from(self, batches: np.ndarray, grams: np.ndarray) -> np.ndarray:
        """The loss at each point, from its `grams`."""
        labels = self._labels[batches]
        losses = [
            [value for value, _ in map(self._loss, point, labels, strict=True)] for point in grams
        ]
        return np.mean(losses, axis=1)

    def value_and_gradient(
        self, batches: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The exact gradient, which is charged as a device would get it: by parameter shift."""
        total, gradient, size = 0.0, np.zeros(len(weights)), batches.shape[1]
        parts = self._kernel.embed(self._X[batches.ravel()], weights).split(size)
        for part, labels in zip(parts, self._labels[batches], strict=True):
            value, slopes = self._loss(self._kernel.gram(part), labels)
            total, gradient = total + value, gradient + self._kernel.pull_back(part, slopes)
            needed = slopes != 0
            pairs = (np.count_nonzero(needed) - np.count_nonzero(needed.diagonal())) // 2
            shifted = self.counts.gradient(int(needed.any(axis=1).sum()), int(pairs))
            self.queries += self.counts.gram(size) + shifted
        return total / len(batches), gradient / len(batches)
