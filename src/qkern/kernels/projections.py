"""From subsystem overlaps to Gram matrices: Eqs. 4 to 7 of Egginger, Sakhnenko and Lorenz."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np

from qkern.checks import check_choice, check_memory
from qkern.engines import Embedding
from qkern.engines.paulis import pauli_counts
from qkern.kernels.decay import decay

BASES = ("inner", "inner_normalized", "distance")
ALPHAS = ("mean", "sum")


@dataclass(frozen=True)
class Projection:
    """What every basis, alpha and gamma at one subsystem size have in common."""

    overlaps: np.ndarray  # summed over the subsystems
    left_purities: np.ndarray
    right_purities: np.ndarray
    n_subsystems: int

    def gram(self, basis: str, alpha: str, gamma: float) -> np.ndarray:
        weight = subsystem_weight(alpha, self.n_subsystems)
        if check_choice("basis", basis, BASES) == "distance":
            return decay(self.overlaps, self.left_purities, self.right_purities, weight * gamma)
        if basis == "inner":
            return weight * self.overlaps
        return self.overlaps / np.sqrt(np.outer(self.left_purities, self.right_purities))

    def pull_back(
        self, gradient: np.ndarray, basis: str, alpha: str, gamma: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Turn a gradient on `gram` into those on the overlaps and on each side's purities."""
        weight = subsystem_weight(alpha, self.n_subsystems)
        left, right = self.left_purities, self.right_purities
        if check_choice("basis", basis, BASES) == "inner":
            return weight * gradient, np.zeros(len(left)), np.zeros(len(right))
        scaled = gradient * self.gram(basis, alpha, gamma)
        by_row, by_column = scaled.sum(axis=1), scaled.sum(axis=0)
        if basis == "distance":
            rate = weight * gamma
            return 2 * rate * scaled, -rate * by_row, -rate * by_column
        on_overlaps = gradient / np.sqrt(np.outer(left, right))
        return on_overlaps, -by_row / (2 * left), -by_column / (2 * right)


def subsystem_weight(alpha: str, n_subsystems: int) -> float:
    """The factor on each subsystem's overlap."""
    return 1 / n_subsystems if check_choice("alpha", alpha, ALPHAS) == "mean" else 1.0


def project(left: Embedding, right: Embedding | None, sizes: Sequence[int]) -> list[Projection]:
    """The projection for each subsystem size. The sizes share their simulation."""
    projections = []
    for size, overlaps in zip(sizes, left.subsystem_overlaps(right, sizes), strict=True):
        if right is None:
            purities = (overlaps.diagonal().copy(),) * 2
        else:
            purities = left.purities(size), right.purities(size)
        projections.append(Projection(overlaps, *purities, comb(left.n_qubits, size)))
    return projections


def subsystem_features(rows: Embedding, size: int, alpha: str) -> np.ndarray:
    """The scaled Pauli expectations whose inner products are the inner basis."""
    count = sum(pauli_counts(rows.n_qubits, size))
    check_memory(f"Measuring {count:,} Pauli strings", count * (300 + 24 * len(rows)))
    return rows.features(size) * subsystem_weight(alpha, comb(rows.n_qubits, size)) ** 0.5
