"""Gram matrices, from an engine's answers or from the data alone."""

from qkern.kernels.classical import CLASSICAL_KERNELS, ClassicalGrams
from qkern.kernels.projections import ALPHAS, BASES, project
from qkern.kernels.quantum import FidelityKernel, ProjectedKernel, QuantumKernel, as_rows
from qkern.kernels.repair import GramRepair

__all__ = [
    "ALPHAS",
    "BASES",
    "CLASSICAL_KERNELS",
    "ClassicalGrams",
    "FidelityKernel",
    "GramRepair",
    "ProjectedKernel",
    "QuantumKernel",
    "as_rows",
    "project",
]
